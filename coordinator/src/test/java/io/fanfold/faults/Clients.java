package io.fanfold.faults;

import static io.fanfold.faults.Deployment.FIXED_ROWS;
import static io.fanfold.faults.Deployment.SHARDS;
import static io.fanfold.schema.SystemSchema.REFERENCE_SEED;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Parallel;
import io.fanfold.faults.History.Outcome;
import io.fanfold.faults.History.Write;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The load of a fault run. Each client repeats one shape of request, so the statements are warm within a second. */
final class Clients implements AutoCloseable {
    private static final List<String> RETURNING = List.of("Prefer", "return=representation");
    private static final int RECENT = 500;

    private final Deployment deployment;
    private final History history;
    private final ReadWriteLock pause = new ReentrantReadWriteLock(true);
    private final List<Write> accounts = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Void> load;
    private volatile boolean running = true;

    /** @param rows what the answer returned */
    private record Try(Outcome outcome, List<JsonNode> rows, boolean lagging) {}

    Clients(Deployment deployment, History history, long seed) {
        this.deployment = deployment;
        this.history = history;
        List<Consumer<Random>> clients = List.of(
                pausable(this::insertEntries),
                pausable(this::insertEntries),
                pausable(this::insertAccount),
                pausable(this::insertLabel),
                pausable(this::findAccount),
                this::takeIds,
                this::readPage,
                this::export);
        load = CompletableFuture.runAsync(
                () -> Parallel.each(
                        IntStream.range(0, clients.size()).boxed().toList(),
                        i -> repeat(clients.get(i), new Random(seed + i))),
                task -> new Thread(task).start());
    }

    /** Waits until writes of every kind, and to every shard, have been acknowledged anew. */
    void awaitProgress() {
        long start = history.now();
        Deployment.until("writes go on", () -> {
            List<Write> writes = history.acknowledgedSince(start);
            Set<Integer> seeds =
                    writes.stream().flatMap(write -> write.seeds().stream()).collect(toSet());
            return IntStream.range(REFERENCE_SEED, SHARDS).allMatch(seeds::contains)
                    && writes.stream()
                                    .filter(write -> write.table().equals("accounts"))
                                    .count()
                            > 20;
        });
    }

    /** Runs {@code work} while no write is under way. */
    <T> T whilePaused(Supplier<T> work) {
        pause.writeLock().lock();
        try {
            return work.get();
        } finally {
            pause.writeLock().unlock();
        }
    }

    @Override
    public void close() {
        running = false;
        load.join();
    }

    private Consumer<Random> pausable(Consumer<Random> client) {
        return random -> {
            pause.readLock().lock();
            try {
                client.accept(random);
            } finally {
                pause.readLock().unlock();
            }
        };
    }

    private void repeat(Consumer<Random> client, Random random) {
        while (running) {
            try {
                client.accept(random);
                LockSupport.parkNanos(20_000_000);
            } catch (UncheckedIOException coordinatorGone) {
                LockSupport.parkNanos(50_000_000);
            }
        }
    }

    /** A row on each of two shards; half of the time with a key, and then twice. */
    private void insertEntries(Random random) {
        long number = history.now();
        int shard = random.nextInt(SHARDS);
        List<Integer> seeds = List.of(shard, (shard + 1) % SHARDS);
        String rows = seeds.stream()
                .map(seed -> row(number, ", \"account_id\": " + (Ids.first(seed) + 10)))
                .collect(joining(",", "[", "]"));
        boolean keyed = random.nextBoolean();
        List<Outcome> outcomes = new ArrayList<>();
        for (int tries = keyed ? 2 : 1; tries > 0; tries--) {
            Try sent =
                    insert(random, "entries", rows, keyed ? List.of("Idempotency-Key", "write-" + number) : List.of());
            sent.rows().forEach(row -> history.addId("entries", row.get("id").asLong(), number));
            outcomes.add(sent.outcome());
        }
        history.add(new Write(
                number, "entries", Set.copyOf(seeds), history.now(), Collections.max(outcomes), keyed, false));
    }

    /** One row with a text column, returned, on the shard that the coordinator picks. */
    private void insertAccount(Random random) {
        long number = history.now();
        Try sent = insert(random, "accounts", row(number, ""), List.of());
        sent.rows().forEach(row -> history.addId("accounts", row.get("id").asLong(), number));
        Set<Integer> seeds = sent.rows().stream()
                .map(row -> Ids.seedOf(row.get("id").asLong()))
                .collect(toSet());
        Write write = new Write(number, "accounts", seeds, history.now(), sent.outcome(), false, false);
        history.add(write);
        if (sent.outcome() == Outcome.ACKNOWLEDGED) {
            accounts.add(write);
        }
    }

    private void insertLabel(Random random) {
        long number = history.now();
        Try sent = insert(random, "labels", row(number, ""), List.of());
        boolean copied = sent.outcome() == Outcome.ACKNOWLEDGED && !sent.lagging();
        if (copied) {
            // Nothing could know the key of a row that only a lost reference database had.
            history.addId("labels", sent.rows().get(0).get("id").asLong(), number);
        }
        history.add(new Write(number, "labels", Set.of(REFERENCE_SEED), history.now(), sent.outcome(), false, copied));
        LockSupport.parkNanos(100_000_000);
    }

    /** Asks all shards for a recent row, which an answer that leaves a shard out, or that is too old, would lack. */
    private void findAccount(Random random) {
        int count = accounts.size();
        if (count > 0) {
            Write write = accounts.get(count - 1 - random.nextInt(Math.min(count, RECENT)));
            Api.Reply reply = deployment.anyCoordinator(random).get("/rest/v1/accounts?write=eq." + write.number());
            if (succeeded(reply) && reply.json().isEmpty()) {
                history.checkUnseen(write);
            }
        }
    }

    private void takeIds(Random random) {
        Api.Reply reply = deployment
                .anyCoordinator(random)
                .post("/v1/ids/accounts", "{\"count\": " + (1 + random.nextInt(200)) + "}");
        if (succeeded(reply)) {
            reply.json().get("ids").forEach(id -> history.addId("accounts", id.asLong(), history.now()));
        }
    }

    private void readPage(Random random) {
        int page = random.nextInt(random.nextBoolean() ? 3 : FIXED_ROWS / 20);
        Api.Reply reply =
                deployment.anyCoordinator(random).get("/v1/feeds/accounts?n=gte.0&order=n&page=" + (page + 1));
        if (succeeded(reply)) {
            history.checkPage(reply.json().get("items").findValuesAsText("n"), page * 20, 20);
        }
    }

    private void export(Random random) {
        long start = history.now();
        Api api = deployment.anyCoordinator(random);
        Api.Reply job = api.post("/v1/exports", "{\"table\": \"accounts\", \"query\": \"select=n&n=gte.0&order=n\"}");
        while (isKnown(job, start)
                && running
                && Set.of("queued", "running").contains(job.json().get("state").asText())) {
            LockSupport.parkNanos(100_000_000L + random.nextInt(200_000_000));
            job = api.get("/v1/exports/" + job.json().get("id").asText());
        }
        if (job.json().path("state").asText().equals("done")) {
            Api.Reply file = api.get("/v1/exports/" + job.json().get("id").asText() + "/file");
            if (isKnown(file, start)) {
                history.checkPage(file.text().lines().skip(1).toList(), 0, FIXED_ROWS);
                history.exports.incrementAndGet();
            }
        }
    }

    /** A store that went back may have lost the job, or its end. */
    private boolean isKnown(Api.Reply export, long start) {
        return !(Set.of(404, 409).contains(export.status()) && history.storeWentBackSince(start)) && succeeded(export);
    }

    private Try insert(Random random, String table, String rows, List<String> key) {
        List<String> headers = new ArrayList<>(RETURNING);
        headers.addAll(key);
        Api.Reply reply;
        try {
            reply = deployment.anyCoordinator(random).post("/rest/v1/" + table, rows, headers.toArray(String[]::new));
        } catch (UncheckedIOException coordinatorGone) {
            return new Try(Outcome.UNKNOWN, List.of(), false);
        }
        if (succeeded(reply)) {
            return new Try(
                    Outcome.ACKNOWLEDGED,
                    reply.json().valueStream().toList(),
                    reply.header("Fanfold-Lagging-Shards") != null);
        }
        boolean open = reply.json().path("code").asText().equals("FF017");
        return new Try(open ? Outcome.UNKNOWN : Outcome.REFUSED, List.of(), false);
    }

    private static String row(long number, String moreFields) {
        return "{\"write\": " + number + ", \"note\": \"Write number " + number + "\"" + moreFields + "}";
    }

    /** Under faults the only errors may be "not now" and "unknown". */
    private boolean succeeded(Api.Reply reply) {
        if (reply.status() >= 300 && reply.status() != 503 && reply.status() != 504) {
            history.addViolation("unexpected answer " + reply.status() + " " + reply.text());
        }
        return reply.status() < 300;
    }
}
