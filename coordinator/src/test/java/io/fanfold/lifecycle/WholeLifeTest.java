package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Adopt, add two shards, migrate, kill a shard and repair, while clients read and write. */
class WholeLifeTest {
    private static final String LEGACY = """
            CREATE TABLE regions (id serial PRIMARY KEY, name text NOT NULL);
            CREATE TABLE trips (id serial PRIMARY KEY, region_id integer NOT NULL REFERENCES regions, code text UNIQUE, old text);
            CREATE TABLE stops (trip_id integer REFERENCES trips ON DELETE CASCADE, number integer, PRIMARY KEY (trip_id, number));
            CREATE TABLE scratch (note text);
            INSERT INTO regions (name) VALUES ('coast'), ('hills');
            INSERT INTO trips (region_id, code) SELECT 1 + n % 2, 'legacy' || n FROM generate_series(1, 500) n;
            INSERT INTO stops SELECT id, n FROM trips, generate_series(1, 2) n;
            """;
    private static final String CHANGE = """
            ALTER TABLE regions ADD rank integer;
            UPDATE regions SET rank = 1 WHERE id <= 2;
            ALTER TABLE trips DROP old;
            ALTER TABLE trips ADD seats integer NOT NULL DEFAULT 4;
            """;

    private final Queue<String> acknowledged = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean running = new AtomicBoolean(true);
    private final AtomicBoolean outage = new AtomicBoolean();

    @Test
    void endsEqualToOnePostgres() throws IOException {
        TestServers.clientProgram("pg_dump");
        DatabaseUrl existing = TestServers.newDatabase("");
        DatabaseUrl reference = TestServers.newDatabase("");
        Path folder = TestServers.newPath();
        String rowVersions =
                "SELECT md5(string_agg(id || ':' || ctid::text, ',' ORDER BY id)) FROM trips WHERE id <= 500";
        LocalPostgres fragile = TestServers.newServers(1).get(0);
        try (Session legacy = TestServers.database(existing).connect();
                Session oracle =
                        TestServers.database(TestServers.newDatabase("")).connect()) {
            legacy.execute(LEGACY);
            oracle.execute(LEGACY
                    + "ALTER TABLE stops ALTER trip_id TYPE bigint; ALTER TABLE trips ALTER id TYPE bigint;" + CHANGE);
            prepare(legacy, existing, folder);
            String before = legacy.text(rowVersions);
            List<String> adopt = new ArrayList<>(List.of(
                    "adopt", "--name=s0", "--url=" + existing, "--schema=" + folder, "--reference-url=" + reference));
            TestServers.clusterFile().ifPresent(file -> adopt.add("--fdb-cluster-file=" + file));
            assertThat(new Cli(Map.of(), adopt).exits(0)).contains("is now shard s0");
            assertThat(legacy.text(rowVersions)).isEqualTo(before);

            SchemaFolder schema = SchemaFolder.read(folder);
            try (TestCluster cluster = new TestCluster(schema, reference, List.of(), TestServers.clusterFile())) {
                Api api = cluster.api();
                Api second = cluster.newCoordinator();
                CompletableFuture<Void> load = CompletableFuture.runAsync(
                        () -> Parallel.each(
                                List.<Runnable>of(() -> write(api, "a"), () -> write(second, "b"), () -> read(second)),
                                Runnable::run),
                        task -> new Thread(task).start());
                try {
                    live(cluster, api, schema, fragile);
                } finally {
                    running.set(false);
                }
                load.join();

                acknowledged.forEach(oracle::execute);
                assertThat(cluster.onEachShard("SELECT count(*) FROM trips"))
                        .hasSize(3)
                        .allMatch(rows -> rows > 0);
                cluster.useOracle(oracle);
                cluster.assertEqualsOracle(second);
            }
        } finally {
            fragile.stop();
        }
    }

    private static void prepare(Session legacy, DatabaseUrl existing, Path folder) throws IOException {
        Path fixes = TestServers.newPath();
        List<String> look = List.of(
                "adopt",
                "--init",
                "--dry-run",
                "--url=" + existing,
                "--schema=" + folder,
                "--fixes=" + fixes,
                "--pg-bin=" + TestServers.installation().bin());
        assertThat(new Cli(Map.of(), look).exits(1))
                .contains(
                        "trips: id must be bigint",
                        "stops: trip_id must be bigint",
                        "trips_code_key",
                        "ACCESS EXCLUSIVE");
        assertThat(SchemaFolder.read(folder).layout())
                .isEqualTo(new Layout(
                        Set.of("trips", "stops"), Set.of("regions"), Set.of("scratch"), Map.of(), Set.of(), Set.of()));
        legacy.execute(Files.readString(fixes));
        Files.writeString(
                folder.resolve(Layout.FILE), "unique_per_shard: [trips_code_key]\n", StandardOpenOption.APPEND);
        assertThat(new Cli(Map.of(), look).exits(0)).contains("Nothing is in the way");
    }

    private void live(TestCluster cluster, Api api, SchemaFolder schema, LocalPostgres fragile) {
        for (DatabaseUrl url : List.of(TestServers.newDatabase(""), fragile.url())) {
            api.awaitState(cluster.addShard(api, url), "active");
            awaitWrites();
        }
        cluster.migrate(Schemas.plus(schema, schema.layoutText(), CHANGE));
        awaitWrites();
        outage.set(true);
        fragile.kill();
        awaitWrites();
        fragile.start();
        api.awaitState("s2", "active");
        cluster.onShard(1, "SET session_replication_role = replica; UPDATE regions SET name = 'damaged' WHERE id = 1");
        try (Cluster opened = cluster.open()) {
            assertThat(Copies.repair(opened).get("s1"))
                    .singleElement()
                    .satisfies(difference -> assertThat(difference.changed()).isEqualTo(1));
        }
        awaitWrites();
    }

    private void awaitWrites() {
        int target = acknowledged.size() + 30;
        await().atMost(Duration.ofSeconds(40)).until(() -> acknowledged.size() >= target);
    }

    private void write(Api api, String client) {
        for (int n = 0; running.get(); n++) {
            String code = client + n;
            if (n % 10 == 0) {
                JsonNode region = insert(api, "regions", code, "{\"name\": \"" + code + "\"}");
                acknowledged.add("INSERT INTO regions (id, name) VALUES (" + region.get("id") + ", '" + code + "')");
            } else {
                JsonNode trip = insert(api, "trips", code, "{\"region_id\": 1, \"code\": \"" + code + "\"}");
                acknowledged.add(
                        "INSERT INTO trips (id, region_id, code) VALUES (" + trip.get("id") + ", 1, '" + code + "')");
            }
        }
    }

    private JsonNode insert(Api api, String table, String key, String row) {
        while (true) {
            Api.Reply reply =
                    api.post("/rest/v1/" + table, row, "Prefer", "return=representation", "Idempotency-Key", key);
            if (reply.status() < 500 || !outage.get()) {
                return reply.expect(201).json().get(0);
            }
        }
    }

    /** Until a shard is killed, no read may fail. */
    private void read(Api api) {
        while (running.get()) {
            long atLeast = 500
                    + acknowledged.stream().filter(sql -> sql.contains("trips")).count();
            Api.Reply reply = api.get("/v1/feeds/trips?count=exact&select=*,regions(name)");
            if (!outage.get()) {
                assertThat(reply.expect(200).json().get("total").asLong()).isGreaterThanOrEqualTo(atLeast);
            }
            LockSupport.parkNanos(10_000_000);
        }
    }
}
