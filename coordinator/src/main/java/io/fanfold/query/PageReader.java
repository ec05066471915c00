package io.fanfold.query;

import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Link;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.merge.Merge;
import io.fanfold.query.merge.PageLocator;
import io.fanfold.query.plan.ReadPlan;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Reads a window of a plan's rows from some databases, by whichever plan moves least. */
public record PageReader(ReadPlan plan, List<Node> nodes, Count count, Allowance allowance) {
    public static final int LARGEST_PAGE = 10_000;
    static final String SNAPSHOT = "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ; ";

    /** The base plan is the faster one while it moves no more than this many rows from each shard. */
    private static final int SHALLOW = 150;

    /** Up to here, skipping whole rows costs less than opening a cursor over the keys. */
    private static final int GUESSABLE_OFFSET = 8000;

    /** {@code FETCH} and {@code MOVE} take 32-bit positions. */
    private static final int DEEPEST_CURSOR = Integer.MAX_VALUE;

    private record Runs(List<List<Row>> rows, OptionalLong total) {}

    /** @param basePlan whether to use the base plan however deep the window is */
    public Page read(long offset, int limit, boolean basePlan) {
        boolean shallow = offset + limit <= SHALLOW;
        if (basePlan && !shallow) {
            return streamed(offset, limit);
        } else if (offset + limit > DEEPEST_CURSOR && nodes.size() > 1) {
            return counted(offset, limit);
        }
        try (Lease lease = new Lease(nodes, Lane.REQUEST, allowance)) {
            if (nodes.size() == 1 && !basePlan) {
                Runs only = select(lease, offset, limit);
                return new Page(only.rows().get(0), only.total(), "one database");
            } else if (shallow) {
                Runs all = select(lease, 0, (int) offset + limit);
                return new Page(merge(plan, lease).window(all.rows(), offset, limit), all.total(), "base");
            }
            return guessed(lease, offset, limit).orElseGet(() -> located(lease, offset, limit));
        }
    }

    /** The same window of whole rows from each database. */
    private Runs select(Lease lease, long offset, int limit) {
        Sql select = plan.select(OptionalLong.of(limit)).add(offset == 0 ? "" : " OFFSET " + offset);
        Sql sql = count == Count.NONE
                ? select
                : new Sql(SNAPSHOT)
                        .add(count.statement(plan.source()))
                        .add(select)
                        .add("; COMMIT");
        List<List<List<Row>>> results = lease.each(link -> link.query(sql));
        List<List<Row>> runs = new ArrayList<>();
        results.forEach(result -> runs.add(result.get(result.size() - 1)));
        return new Runs(runs, count.total(results));
    }

    /** One statement a shard. It is not tried where a miss would cost a sort, nor by ID, which never interleaves. */
    private Optional<Page> guessed(Lease lease, long offset, int limit) {

        if (offset > GUESSABLE_OFFSET || !plan.keys().get(0).value().indexed() || plan.startsWithSeed()) {
            return Optional.empty();
        }
        List<Runs> read = new ArrayList<>();
        return new PageLocator(nodes.size(), offset, limit, merge(plan, lease))
                .guess(run -> {
                    read.add(select(lease, run.position() - 1, run.count()));
                    return read.get(0).rows();
                })
                .map(rows -> new Page(rows, read.get(0).total(), "guessed"));
    }

    /** A window this deep is nearly always past the end, which a count shows without sorting anything. */
    private Page counted(long offset, int limit) {
        OptionalLong total = new PageReader(plan, nodes, Count.EXACT, allowance)
                .read(0, 0, false)
                .total();
        return total.orElseThrow() > offset
                ? streamed(offset, limit)
                : new Page(List.of(), count == Count.NONE ? OptionalLong.empty() : total, "counted");
    }

    private Page streamed(long offset, int limit) {
        try (RowStream stream =
                new RowStream(plan, nodes, count, Lane.STREAM, allowance, offset, OptionalLong.of(limit))) {
            List<Row> rows = new ArrayList<>();
            stream.forEachRemaining(row -> {
                allowance.charge(row.bytes());
                rows.add(row);
            });
            return new Page(rows, stream.total(), "base");
        }
    }

    /** Each shard keeps a scrollable cursor over its keys, so it sorts at most once. Only the page's rows are read whole. */
    private Page located(Lease lease, long offset, int limit) {
        ReadPlan keys = plan.keysOnly();
        Sql opening = new Sql(SNAPSHOT)
                .add(count.statement(plan.source()))
                .add("DECLARE keys SCROLL CURSOR FOR ")
                .add(keys.select(OptionalLong.of(offset + limit)))
                .add("; ");
        List<List<List<Row>>> firstResults = new ArrayList<>();
        List<Row> found = new PageLocator(nodes.size(), offset, limit, merge(keys, lease)).locate(probes -> {
            boolean first = firstResults.isEmpty();
            List<List<List<Row>>> results =
                    lease.each(link -> probe(link, first ? opening : new Sql(), probes.get(link.index())));
            if (first) {
                firstResults.addAll(results);
            }
            return !first
                    ? results
                    : results.stream()
                            .map(result -> result.subList(count.results(), result.size()))
                            .toList();
        });
        List<Iterator<Row>> whole = lease.each(link -> {
            List<Row> own =
                    found.stream().filter(row -> row.source() == link.index()).toList();
            List<List<Row>> results = link.query(
                    own.isEmpty()
                            ? new Sql("COMMIT")
                            : plan.selectByKey(keys, own).add("; COMMIT"));
            return own.isEmpty()
                    ? Collections.<Row>emptyIterator()
                    : results.get(0).iterator();
        });
        return new Page(
                found.stream().map(key -> whole.get(key.source()).next()).toList(),
                count.total(firstResults),
                "located");
    }

    private static List<List<Row>> probe(Link link, Sql opening, List<PageLocator.Probe> probes) {
        Sql sql = new Sql().add(opening);
        for (PageLocator.Probe probe : probes) {
            sql.add(
                    probe.count() == 1
                            ? "FETCH ABSOLUTE " + probe.position() + " FROM keys; "
                            : "MOVE ABSOLUTE " + (probe.position() - 1) + " IN keys; FETCH " + probe.count()
                                    + " FROM keys; ");
        }
        return sql.isEmpty() ? List.of() : link.queryOnce(sql);
    }

    private static Merge merge(ReadPlan plan, Lease lease) {
        return Merge.by(
                plan,
                lease.allowance(),
                sql -> lease.on(lease.link(0), link -> link.query(sql)).get(0));
    }
}
