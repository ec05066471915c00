package io.fanfold.faults;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Parallel;
import io.fanfold.local.LocalPostgres;
import io.fanfold.local.Ports;
import io.fanfold.schema.Ids;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * Clients write and read while shards, coordinators, a worker and the metadata store are killed and frozen.
 * {@code -Dfaults.count} and {@code -Dfaults.seed} make a longer or another run.
 */
class FaultRunTest {
    private static final int SHARDS = 3;
    private static final int FIXED_ROWS = 3000;
    private static final long SEED = Long.getLong("faults.seed", 1);
    private static final SchemaFolder SCHEMA = Schemas.of("sharded: [accounts, entries]", """
            CREATE TABLE accounts (id bigserial PRIMARY KEY, n integer);
            CREATE TABLE entries (id bigserial PRIMARY KEY, account_id bigint NOT NULL REFERENCES accounts, n bigint NOT NULL);
            """);

    private final History history = new History();
    private final List<LocalPostgres> servers = TestServers.newServers(1 + SHARDS);
    private final TestCluster cluster = new TestCluster(
            SCHEMA,
            servers.get(0).url(),
            servers.stream().skip(1).map(LocalPostgres::url).toList(),
            TestServers.clusterFile());
    private final List<Integer> ports = List.of(Ports.free(), Ports.free());
    private final Cli[] processes = new Cli[3];
    private final AtomicBoolean running = new AtomicBoolean(true);
    private final AtomicLong numbers = new AtomicLong();

    @AfterEach
    void stop() {
        try {
            cluster.close();
        } finally {
            servers.forEach(LocalPostgres::stop);
        }
    }

    @Test
    void nothingIsLostHalvedRepeatedOrWrong() {
        IntStream.range(0, SHARDS)
                .forEach(shard -> cluster.onShard(
                        shard,
                        "INSERT INTO accounts (n) SELECT generate_series(%d, %d, %d)"
                                .formatted(shard, FIXED_ROWS - 1, SHARDS)));
        Parallel.each(List.of(0, 1, 2), this::launch);
        List<BiConsumer<Api, Random>> clients =
                List.of(this::write, this::write, this::takeIds, this::read, this::export);
        CompletableFuture<Void> load = CompletableFuture.runAsync(
                () -> Parallel.each(
                        IntStream.range(0, clients.size()).boxed().toList(),
                        i -> repeat(clients.get(i), new Random(SEED + i))),
                task -> new Thread(task).start());
        try {
            injectFaults(new Random(SEED));
        } finally {
            running.set(false);
        }
        load.join();
        await().atMost(Duration.ofSeconds(60)).until(() -> cluster.sum("SELECT count(*) FROM pg_prepared_xacts") == 0);

        System.out.printf(
                "Fault run: %d writes sent, %d acknowledged, %d IDs, %d pages, %d exports%n",
                history.sent.size(),
                history.acknowledged.size(),
                history.ids.size(),
                history.pages.get(),
                history.exports.get());
        assertThat(history.check(cluster, SHARDS)).isEmpty();
        assertThat(List.of(history.acknowledged.size(), history.ids.size(), history.pages.get(), history.exports.get()))
                .allMatch(count -> count > 0);
        assertThatPlantedFaultsAreCaught();
    }

    private void assertThatPlantedFaultsAreCaught() {
        List<Long> victims = history.acknowledged.stream().limit(2).toList();
        cluster.sum("WITH gone AS (DELETE FROM entries WHERE n = " + victims.get(0)
                + " RETURNING 1) SELECT count(*) FROM gone");
        int holder = cluster.onEachShard("SELECT count(*) FROM entries WHERE n = " + victims.get(1))
                .indexOf(1L);
        cluster.onShard(holder, "DELETE FROM entries WHERE n = " + victims.get(1));
        long id = history.ids.element();
        cluster.onShard(Ids.seedOf(id), "INSERT INTO accounts VALUES (" + id + "); DELETE FROM accounts WHERE n = 4");
        cluster.onShard(1, "DELETE FROM accounts WHERE n = 4");
        history.checkPage(cluster.api().feed("accounts?order=n").get("items").findValuesAsText("n"), 0, 20);

        assertThat(history.check(cluster, SHARDS))
                .containsExactlyInAnyOrder(
                        "lost write " + victims.get(0),
                        "half write " + victims.get(1),
                        "repeated ID " + id,
                        "wrong page at 0");
    }

    /** Each six faults kill and freeze a shard, a process of Fanfold's and the store once each, in a random order. */
    private void injectFaults(Random random) {
        List<Integer> kinds = new ArrayList<>(List.of(0, 1, 2, 3, 4, 5));
        for (int fault = 0; fault < Integer.getInteger("faults.count", kinds.size()); fault++) {
            if (fault % kinds.size() == 0) {
                Collections.shuffle(kinds, random);
            }
            int before = history.acknowledged.size();
            await("writes go on").atMost(Duration.ofSeconds(90)).until(() -> history.acknowledged.size() > before + 10);
            int kind = kinds.get(fault % kinds.size());
            Runnable recover = strike(kind / 2, kind % 2 == 0, random.nextInt(3));
            LockSupport.parkNanos(random.nextLong(fault < kinds.size() ? 3_000_000_000L : 9_000_000_000L));
            recover.run();
        }
    }

    private Runnable strike(int target, boolean kill, int index) {
        if (target == 0) {
            processes[index].signal(kill ? "KILL" : "STOP");
            return kill ? () -> launch(index) : () -> processes[index].signal("CONT");
        } else if (target == 1 && TestServers.FOUNDATIONDB) {
            TestServers.foundationDb().freeze();
            return kill ? TestServers.foundationDb()::restart : TestServers.foundationDb()::thaw;
        }
        LocalPostgres server = servers.get(target == 1 ? 0 : 1 + index);
        if (kill) {
            server.kill();
            return server::start;
        }
        server.freeze();
        return server::thaw;
    }

    private void launch(int index) {
        Cli process = index < ports.size()
                ? cluster.cli("serve", "--no-export-worker", "--port=" + ports.get(index))
                : cluster.cli("worker");
        processes[index] = process.awaitOutput("ready");
    }

    private void repeat(BiConsumer<Api, Random> client, Random random) {
        while (running.get()) {
            try {
                client.accept(new Api(ports.get(random.nextInt(ports.size())), Api.DATA), random);
                LockSupport.parkNanos(15_000_000);
            } catch (UncheckedIOException coordinatorGone) {
                LockSupport.parkNanos(50_000_000);
            }
        }
    }

    private void write(Api api, Random random) {
        long n = numbers.incrementAndGet();
        int shard = random.nextInt(SHARDS);
        String rows = IntStream.of(shard, (shard + 1) % SHARDS)
                .mapToObj(seed -> "{\"account_id\": " + (Ids.first(seed) + 10) + ", \"n\": " + n + "}")
                .collect(joining(",", "[", "]"));
        history.sent.add(n);
        boolean keyed = random.nextBoolean();
        Api.Reply reply = keyed
                ? api.post("/rest/v1/entries", rows, "Idempotency-Key", "write-" + n)
                : api.post("/rest/v1/entries", rows);
        if (keyed) {
            reply = new Api(ports.get(random.nextInt(ports.size())), Api.DATA)
                    .post("/rest/v1/entries", rows, "Idempotency-Key", "write-" + n);
        }
        if (succeeded(reply)) {
            history.acknowledged.add(n);
        } else if (!keyed && reply.status() == 503) {
            history.refused.add(n);
        }
    }

    private void takeIds(Api api, Random random) {
        Api.Reply reply = api.post("/v1/ids/accounts", "{\"count\": " + (1 + random.nextInt(200)) + "}");
        if (succeeded(reply)) {
            reply.json().get("ids").forEach(id -> history.ids.add(id.asLong()));
        }
        succeeded(api.post("/rest/v1/accounts", "{}"));
    }

    private void read(Api api, Random random) {
        int page = random.nextInt(random.nextBoolean() ? 3 : FIXED_ROWS / 20);
        Api.Reply reply = api.get("/v1/feeds/accounts?n=gte.0&order=n&page=" + (page + 1));
        if (succeeded(reply)) {
            history.checkPage(reply.json().get("items").findValuesAsText("n"), page * 20, 20);
        }
    }

    private void export(Api api, Random random) {
        Api.Reply job = api.post("/v1/exports", "{\"table\": \"accounts\", \"query\": \"select=n&n=gte.0&order=n\"}");
        while (succeeded(job)
                && running.get()
                && Set.of("queued", "running").contains(job.json().get("state").asText())) {
            LockSupport.parkNanos(100_000_000L + random.nextInt(200_000_000));
            job = api.get("/v1/exports/" + job.json().get("id").asText());
        }
        if (job.json().path("state").asText().equals("done")) {
            Api.Reply file = api.get("/v1/exports/" + job.json().get("id").asText() + "/file");
            if (succeeded(file)) {
                history.checkPage(file.text().lines().skip(1).toList(), 0, FIXED_ROWS);
                history.exports.incrementAndGet();
            }
        }
    }

    /** Under faults the only errors may be "not now" and "unknown". */
    private boolean succeeded(Api.Reply reply) {
        if (reply.status() >= 300 && reply.status() != 503 && reply.status() != 504) {
            history.violations.add("unexpected answer " + reply.text());
        }
        return reply.status() < 300;
    }
}
