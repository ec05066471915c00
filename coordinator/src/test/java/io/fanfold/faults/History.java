package io.fanfold.faults;

import static io.fanfold.schema.SystemSchema.REFERENCE_SEED;
import static java.util.stream.Collectors.groupingBy;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** What the clients of a fault run were told, and the checker that holds it against what the databases have. */
final class History {
    /** Stands for the metadata store where a seed says what has lost data. */
    static final int STORE = REFERENCE_SEED - 1;

    final AtomicInteger pages = new AtomicInteger();
    final AtomicInteger exports = new AtomicInteger();
    private final AtomicLong clock = new AtomicLong();
    private final Map<Long, Write> writes = new ConcurrentHashMap<>();
    private final Map<Id, Long> owners = new ConcurrentHashMap<>();
    private final Set<Long> deleted = ConcurrentHashMap.newKeySet();
    private final Queue<Loss> losses = new ConcurrentLinkedQueue<>();
    private final Queue<String> violations = new ConcurrentLinkedQueue<>();

    enum Outcome {
        REFUSED,
        UNKNOWN,
        ACKNOWLEDGED
    }

    /**
     * One request, or with a key, two tries of it.
     *
     * @param number the moment before it was sent, which its rows carry
     * @param seeds the databases that must each have one row of it; empty if the client was not told which one has
     * @param copied whether its row was on the shards' copies too, from which a restored source gets it back
     */
    record Write(
            long number,
            String table,
            Set<Integer> seeds,
            long answered,
            Outcome outcome,
            boolean keyed,
            boolean copied) {}

    /** A row that a database has. */
    record Row(long number, String table, long id, int seed) {}

    private record Id(String table, long value) {}

    /** A database went back: it has what was committed before {@code from}, and nothing more came after {@code to}. */
    private record Loss(int seed, long from, long to) {}

    /** A moment after all earlier ones. */
    long now() {
        return clock.incrementAndGet();
    }

    void add(Write write) {
        writes.put(write.number(), write);
    }

    /** An ID that went to a request, or that its row has. It must never be another's, whatever is lost meanwhile. */
    void addId(String table, long id, long request) {
        if (owners.computeIfAbsent(new Id(table, id), first -> request) != request) {
            violations.add("repeated ID " + id + " of " + table);
        }
    }

    /** Call once the server has stopped. */
    void addLoss(int seed, long from) {
        losses.add(new Loss(seed, from, now()));
    }

    void addDeletion(long number) {
        deleted.add(number);
    }

    void addViolation(String violation) {
        violations.add(violation);
    }

    /** The fixed rows are numbered from 0 with no gap, so the right content of any page is known. */
    void checkPage(List<String> numbers, int first, int size) {
        pages.incrementAndGet();
        if (!numbers.equals(
                IntStream.range(first, first + size).mapToObj(Integer::toString).toList())) {
            violations.add("wrong page at " + first);
        }
    }

    /** A read did not find an acknowledged write. */
    void checkUnseen(Write write) {
        if (!deleted.contains(write.number()) && write.seeds().stream().noneMatch(seed -> mayLose(seed, write))) {
            violations.add("unseen write " + write.number());
        }
    }

    /** Oldest first. */
    List<Write> acknowledgedSince(long moment) {
        return writes.values().stream()
                .filter(write -> write.outcome() == Outcome.ACKNOWLEDGED && write.number() > moment)
                .sorted((one, other) -> Long.compare(one.number(), other.number()))
                .toList();
    }

    boolean storeWentBackSince(long moment) {
        return losses.stream().anyMatch(loss -> loss.seed() == STORE && moment < loss.to());
    }

    /** Whether the database went back to before the write's answer, after the write was sent. */
    boolean mayLose(int seed, Write write) {
        return !write.copied()
                && losses.stream()
                        .anyMatch(loss ->
                                loss.seed() == seed && write.answered() > loss.from() && write.number() < loss.to());
    }

    /** Call while no write is under way, with all rows that writes have made. */
    List<String> check(List<Row> rows) {
        rows.forEach(row -> addId(row.table(), row.id(), row.number()));
        Map<Long, List<Row>> byNumber = rows.stream().collect(groupingBy(Row::number));
        Set<String> found = new TreeSet<>(violations);
        byNumber.keySet().stream().filter(n -> !writes.containsKey(n)).forEach(n -> found.add("unsent write " + n));
        writes.forEach((number, write) -> fault(
                        write,
                        byNumber.getOrDefault(number, List.of()).stream()
                                .map(Row::seed)
                                .toList())
                .ifPresent(fault -> found.add(fault + " write " + number)));
        return List.copyOf(found);
    }

    @Override
    public String toString() {
        return "%d writes sent, %d acknowledged, %d IDs, %d pages, %d exports"
                .formatted(writes.size(), acknowledgedSince(0).size(), owners.size(), pages.get(), exports.get());
    }

    /** @param stored the seed of each row that it has made */
    private Optional<String> fault(Write write, List<Integer> stored) {
        List<Integer> kept =
                write.seeds().stream().filter(seed -> !mayLose(seed, write)).toList();
        if (stored.isEmpty()) {
            boolean lost =
                    write.outcome() == Outcome.ACKNOWLEDGED && !kept.isEmpty() && !deleted.contains(write.number());
            return lost ? Optional.of("lost") : Optional.empty();
        } else if (write.outcome() == Outcome.REFUSED) {
            return Optional.of("refused");
        }
        int times = write.seeds().size() <= 1
                ? stored.size()
                : stored.stream()
                        .mapToInt(seed -> Collections.frequency(stored, seed))
                        .max()
                        .orElseThrow();
        if (times > (lostItsKeyBetweenTries(write) ? 2 : 1)) {
            return Optional.of("repeated");
        }
        return kept.stream().anyMatch(seed -> Collections.frequency(stored, seed) < times)
                ? Optional.of("half")
                : Optional.empty();
    }

    private boolean lostItsKeyBetweenTries(Write write) {
        return write.keyed()
                && losses.stream()
                        .anyMatch(loss ->
                                loss.seed() == STORE && write.number() < loss.to() && write.answered() > loss.to());
    }
}
