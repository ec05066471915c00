package io.fanfold.bench;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Json;
import io.fanfold.database.Parallel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Times one workload on all contestants, taking turns so that a noisy moment does not fall on one alone. */
final class Race {
    private static final int ROUNDS = 3;
    /** What takes this long is timed once, after the request that fetched its answer. */
    private static final long SLOW_NANOS = 700_000_000L;

    private final Workload workload;
    private final String token;
    private final long warmUpNanos;
    private final long turnNanos;

    /** One way of asking one contestant. */
    private static final class Entry {
        final Contestant contestant;
        final IntFunction<Client.Call> calls;
        final List<Double> figures = new ArrayList<>();
        List<String> answer = List.of();
        boolean slow;

        Entry(Contestant contestant, IntFunction<Client.Call> calls) {
            this.contestant = contestant;
            this.calls = calls;
        }
    }

    Race(Workload workload, String token, Duration warmUp, Duration turn) {
        warmUpNanos = warmUp.toNanos();
        this.workload = workload;
        this.token = token;
        turnNanos = turn.toNanos() * (workload.clients() == 1 ? 1 : 2);
    }

    /** The best figure of each contestant that could answer. The last contestant's answer is the right one. */
    Map<Contestant, Report.Figure> run(List<Contestant> contestants) {
        List<Entry> entries = contestants.stream()
                .flatMap(this::entries)
                .filter(this::answers)
                .toList();
        // One client leaves the compiler a core, so the code gets as fast as it will in a long run.
        entries.stream().filter(entry -> !entry.slow).forEach(entry -> turn(entry, 1, warmUpNanos));
        for (int round = 0; round < ROUNDS; round++) {
            for (Entry entry : entries) {
                if (!entry.slow || round == 0) {
                    entry.figures.add(turn(entry, workload.clients(), turnNanos));
                }
            }
        }
        List<String> right = entries.get(entries.size() - 1).answer;
        Map<Contestant, Report.Figure> best = new HashMap<>();
        for (Entry entry : entries) {
            boolean agrees = !workload.compared() || agree(entry.answer, right);
            best.merge(
                    entry.contestant,
                    new Report.Figure(percentile(entry.figures, 50), workload.clients() > 1, agrees),
                    Report.Figure::better);
        }
        return best;
    }

    static double percentile(List<Double> values, int percent) {
        return values.stream()
                .sorted()
                .skip((long) (values.size() - 1) * percent / 100)
                .findFirst()
                .orElseThrow();
    }

    private Stream<Entry> entries(Contestant contestant) {
        if (contestant.isFanfold()) {
            return Stream.of(new Entry(contestant, workload.fanfold()));
        }
        return contestant.variants().stream()
                .flatMap(variant -> workload.peer().stream()
                        .map(calls -> new Entry(contestant, n -> {
                            Client.Call call = calls.apply(n);
                            return new Client.Call(call.method(), "/" + variant + call.path(), call.body());
                        })));
    }

    private boolean answers(Entry entry) {
        try (Client client = new Client(entry.contestant.port(), token)) {
            long start = System.nanoTime();
            byte[] body = client.send(entry.calls.apply(7));
            entry.slow =
                    System.nanoTime() - start > SLOW_NANOS && workload.clients() == 1 && !entry.contestant.isFanfold();
            if (workload.compared()) {
                JsonNode json = Json.read(body, JsonNode.class);
                entry.answer = (json.has("items") ? json.get("items") : json)
                        .valueStream()
                        .map(Race::values)
                        .toList();
            }
            return true;
        } catch (IllegalStateException e) {
            if (entry.contestant.isFanfold()) {
                throw e;
            }
            System.err.println(entry.contestant.name() + " cannot do \"" + workload.name() + "\": "
                    + String.valueOf(e.getMessage()).lines().findFirst().orElse(""));
            return false;
        }
    }

    /** A peer's answer has the extra row that tells it whether there is a next page. */
    private static boolean agree(List<String> answer, List<String> right) {
        int common = Math.min(answer.size(), right.size());
        return common > 0
                && Math.abs(answer.size() - right.size()) <= 1
                && answer.subList(0, common).equals(right.subList(0, common));
    }

    private static String values(JsonNode node) {
        return node.isContainerNode() ? node.valueStream().map(Race::values).collect(joining("|")) : node.asText();
    }

    /** Requests a second, or the median milliseconds of a single client. */
    private double turn(Entry entry, int clients, long nanos) {
        Queue<Double> times = new ConcurrentLinkedQueue<>();
        AtomicInteger number = new AtomicInteger(ThreadLocalRandom.current().nextInt(1 << 28));
        long start = System.nanoTime();
        Parallel.each(Collections.nCopies(clients, entry), same -> {
            try (Client client = new Client(entry.contestant.port(), token)) {
                do {
                    long sent = System.nanoTime();
                    client.send(entry.calls.apply(number.incrementAndGet()));
                    times.add((System.nanoTime() - sent) / 1e6);
                } while (System.nanoTime() - start < nanos);
            }
        });
        return clients > 1 ? times.size() * 1e9 / (System.nanoTime() - start) : percentile(List.copyOf(times), 50);
    }
}
