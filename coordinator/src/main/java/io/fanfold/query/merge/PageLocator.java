package io.fanfold.query.merge;

import io.fanfold.fanout.Row;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the keys of a page at any depth while reading few of the keys before it.
 *
 * <p>Each shard is a sorted list with random access. The keys read so far are <em>marks</em>, and between them lie
 * <em>gaps</em> of known length. Merging the marks bounds each one's rank: it has at least the rows up to each shard's
 * last earlier mark before it, and at most those up to each shard's next later one. So one mark is the last that is
 * certainly before the page, another the first that is certainly at or past its end, and only the gaps between those two
 * matter. Each round reads further into the shards that have not reached the page, or else splits the gaps that matter.
 * When none is left, the ranks between the two marks are exact.
 *
 * <p>Shards whose rows interleave evenly need one round. Otherwise the number of rounds grows with the logarithm of
 * the depth, and a shard is read little further than its part of the depth.
 */
public final class PageLocator {
    /** Reading this many keys in a row costs about as much as another round. */
    private static final int CHEAP_RUN = 400;

    private static final int PARTS_OF_A_GAP = 8;
    /** How many standard deviations from an even interleaving the first reading of a shard allows for. */
    private static final double MARGIN = 2.5;

    private final long offset;
    private final int limit;
    private final long needed;
    private final Merge merge;
    private final List<Shard> shards = new ArrayList<>();
    private List<Row> page = List.of();

    /** The rows from a position on. The first row has position 1. */
    public record Probe(long position, int count) {}

    /** Reads on all shards at once. The answer has, for each shard and each of its probes, the rows that exist there. */
    @FunctionalInterface
    public interface Reader {
        List<List<List<Row>>> read(List<List<Probe>> probes);
    }

    private static final class Shard {
        final NavigableMap<Long, Row> marks = new TreeMap<>();
        /** No row beyond this position exists, or can be on the page. */
        long end;
        /** The marks' positions between a 0 and {@code end + 1}, so that gap {@code g} lies between {@code g} and {@code g + 1}. */
        long[] edges = {};

        long gapLength(int gap) {
            return edges[gap + 1] - edges[gap] - 1;
        }
    }

    /** What one merge of the marks shows. Each array has, for each shard, how many of its marks come up to a point. */
    private static final class Survey {
        final List<Row> page = new ArrayList<>();
        int[] beforePage;
        int[] throughPage;
        int lastSource = -1;
        /** The earliest point at which a shard's marks run out, if that is before the page's end. */
        int @Nullable [] frontier;

        Survey(int shards) {
            beforePage = new int[shards];
            throughPage = new int[shards];
        }
    }

    public PageLocator(int shardCount, long offset, int limit, Merge merge) {
        this.offset = offset;
        this.limit = limit;
        this.merge = merge;
        needed = offset + limit;
        for (int i = 0; i < shardCount; i++) {
            Shard shard = new Shard();
            shard.end = needed;
            shards.add(shard);
        }
    }

    /** The keys of the page, in order. */
    public List<Row> locate(Reader reader) {
        List<List<Probe>> probes = Collections.nCopies(shards.size(), firstProbes());
        while (probes.stream().anyMatch(own -> !own.isEmpty())) {
            probes = advance(probes, reader.read(probes));
        }
        return page;
    }

    /**
     * Reads one run from each shard, where the page is if the shards interleave evenly. Empty if they do not.
     *
     * @param reader gives each shard's rows of that run
     */
    public Optional<List<Row>> guess(Function<Probe, List<List<Row>>> reader) {
        List<Probe> first = firstProbes();
        Probe run = first.get(first.size() - 1);
        List<List<Probe>> open = advance(
                Collections.nCopies(shards.size(), List.of(run)),
                reader.apply(run).stream().map(List::of).toList());
        return open.stream().allMatch(List::isEmpty) ? Optional.of(page) : Optional.empty();
    }

    private List<Probe> firstProbes() {
        return reach(shards.get(0), 0, (double) needed / shards.size());
    }

    /** Takes one round's answers, and returns the next round's probes. With none left, {@link #page} is right. */
    private List<List<Probe>> advance(List<List<Probe>> probes, List<List<List<Row>>> answers) {
        record(probes, answers);
        if (shards.stream().mapToLong(shard -> shard.end).sum() <= offset) {
            page = List.of();
            return List.of();
        }
        Survey survey = survey();
        page = survey.page;
        return survey.frontier == null ? splits(survey) : extensions(survey.frontier);
    }

    private void record(List<List<Probe>> probes, List<List<List<Row>>> answers) {
        for (int i = 0; i < shards.size(); i++) {
            Shard shard = shards.get(i);
            for (int p = 0; p < probes.get(i).size(); p++) {
                Probe probe = probes.get(i).get(p);
                long position = probe.position();
                for (Row row : answers.get(i).get(p)) {
                    shard.marks.put(position++, row);
                }
                if (position < probe.position() + probe.count()) {
                    shard.end = Math.min(shard.end, position - 1);
                }
            }
            shard.edges = new long[shard.marks.size() + 2];
            int edge = 1;
            for (long position : shard.marks.keySet()) {
                shard.edges[edge++] = position;
            }
            shard.edges[edge] = shard.end + 1;
        }
    }

    private Survey survey() {
        Survey survey = new Survey(shards.size());
        int[] passed = survey.throughPage;
        long atLeast = 0;
        long atMost = shards.stream().mapToLong(shard -> shard.edges[1] - 1).sum();
        Iterator<Row> marks = merge.of(
                shards.stream().map(shard -> List.copyOf(shard.marks.values())).toList());
        while (atLeast < needed && marks.hasNext()) {
            Row mark = marks.next();
            Shard shard = shards.get(mark.source());
            int gap = passed[mark.source()]++;
            atLeast += shard.gapLength(gap) + 1;
            if (atMost < offset) {
                survey.beforePage[mark.source()]++;
            } else if (atLeast > offset && atLeast <= needed) {
                survey.page.add(mark);
            }
            atMost += shard.gapLength(gap + 1) + 1;
            if (atLeast >= needed) {
                survey.lastSource = mark.source();
            } else if (survey.frontier == null && shard.end == needed && gap + 1 == shard.marks.size()) {
                survey.frontier = passed.clone();
            }
        }
        return survey;
    }

    /** Shares what is missing at the frontier among the shards, in proportion to what each has given so far. */
    private List<List<Probe>> extensions(int[] frontier) {
        double given = 0;
        double givenByOpen = 0;
        for (int i = 0; i < frontier.length; i++) {
            given += shards.get(i).edges[frontier[i]];
            givenByOpen += shards.get(i).end == needed ? shards.get(i).edges[frontier[i]] : 0;
        }
        List<List<Probe>> probes = new ArrayList<>();
        for (int i = 0; i < frontier.length; i++) {
            Shard shard = shards.get(i);
            long from = shard.edges[frontier[i]];
            probes.add(shard.end == needed ? reach(shard, from, (needed - given) * from / givenByOpen) : List.of());
        }
        return probes;
    }

    /** Probes beyond a shard's marks: dense where the page is expected to end, and ever sparser before that. */
    private List<Probe> reach(Shard shard, long from, double rows) {
        long known = shard.marks.isEmpty() ? 0 : shard.marks.lastKey();
        long margin = (long) (MARGIN * Math.sqrt(rows)) + 1;
        long high = Math.min(shard.end, from + (long) Math.ceil(rows) + margin);
        long low = Math.max(known + 1, high - 2 * margin - limit / shards.size());
        if (high <= known) {
            return List.of();
        }
        Deque<Probe> probes = new ArrayDeque<>();
        if (high - low < Math.max(CHEAP_RUN, limit)) {
            probes.add(new Probe(low, (int) (high - low + 1)));
        } else {
            probes.addAll(spaced(low - 1, high));
            probes.add(new Probe(high, 1));
        }
        for (long distance = 4 * margin; low - distance > known + 1; distance *= 4) {
            probes.addFirst(new Probe(low - distance, 1));
        }
        // A shard's first key shows whether its rows come before the page at all.
        if (known == 0 && probes.getFirst().position() > 1) {
            probes.addFirst(new Probe(1, 1));
        }
        return List.copyOf(probes);
    }

    private List<List<Probe>> splits(Survey survey) {
        List<List<Probe>> all = new ArrayList<>();
        for (int i = 0; i < shards.size(); i++) {
            Shard shard = shards.get(i);
            List<Probe> probes = new ArrayList<>();
            for (int gap = survey.beforePage[i];
                    gap <= survey.throughPage[i] - (i == survey.lastSource ? 1 : 0);
                    gap++) {
                long length = shard.gapLength(gap);
                if (length > Math.max(CHEAP_RUN / 3, limit)) {
                    probes.addAll(spaced(shard.edges[gap], shard.edges[gap + 1]));
                } else if (length > 0) {
                    probes.add(new Probe(shard.edges[gap] + 1, (int) length));
                }
            }
            all.add(probes);
        }
        return all;
    }

    private static List<Probe> spaced(long after, long before) {
        return IntStream.range(1, PARTS_OF_A_GAP)
                .mapToObj(part -> new Probe(after + (before - after) * part / PARTS_OF_A_GAP, 1))
                .toList();
    }
}
