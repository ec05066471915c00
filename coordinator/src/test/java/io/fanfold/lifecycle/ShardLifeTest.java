package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.literal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.local.LocalPostgres;
import io.fanfold.replication.Slot;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.testing.Tripwire;
import io.fanfold.topology.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class ShardLifeTest {
    private static final String SHARDS = "/admin/v1/shards";

    @Test
    void aDatabaseThatCannotServeIsRefusedByName() {
        LocalPostgres weak = TestServers.newServers(1).get(0);
        try (TestCluster cluster = new TestCluster(Schemas.SHOP, 1);
                Session session = TestServers.database(weak.url()).connect()) {
            Function<Object, Api.Reply> add =
                    url -> cluster.api().post(SHARDS, "{\"name\": \"new\", \"url\": \"" + url + "\"}");
            DatabaseUrl used = TestServers.newDatabase("");
            try (Session other = TestServers.database(used).connect()) {
                other.execute("CREATE TABLE precious (n int)");
            }
            List.of("max_prepared_transactions = 0", "max_logical_replication_workers = 0", "wal_level = replica")
                    .forEach(setting -> session.execute("ALTER SYSTEM SET " + setting));
            weak.start();

            add.apply(weak.url()).refused(409, "max_prepared_transactions", "max_logical_replication_workers");
            add.apply(TestServers.newDatabase("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv'"))
                    .refused(409, "collation", "sv");
            add.apply(TestServers.newDatabase("TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'"))
                    .refused(409, "encoding must be UTF8");
            add.apply(used).refused(409, "already in use", "precious");
            add.apply(cluster.reference().url()).refused(409, "already in use");
            add.apply(cluster.shardUrl(0)).refused(409, "already in use");
            add.apply(used.withDatabase("missing")).refused(400, "Cannot connect", "missing");
            assertThat(add.apply("postgresql://a:hunter2@127.0.0.1/db")
                            .refused(400, "password")
                            .text())
                    .doesNotContain("hunter2");
            assertThat(cluster.api().get(SHARDS).json()).hasSize(1);
            assertThatThrownBy(() -> ClusterMigration.run(
                            TestServers.database(weak.url()), Optional.empty(), Schemas.SHOP, line -> {}))
                    .isInstanceOfSatisfying(
                            FanfoldException.class,
                            e -> assertThat(e.describe()).contains("wal_level"));
        } finally {
            weak.stop();
        }
    }

    @Test
    void aJoinResumesAfterAKillAndServesOnlyWithEveryReferenceRow() throws IOException {
        try (Tripwire wire = new Tripwire(TestServers.newDatabase(""));
                TestCluster cluster = new TestCluster(Schemas.LIBRARY, 1)) {
            AtomicBoolean writing = new AtomicBoolean(true);
            AtomicLong written = new AtomicLong();
            CompletableFuture<Void> writer = CompletableFuture.runAsync(
                    () -> {
                        while (writing.get()) {
                            cluster.onReference("INSERT INTO shelves (branch) VALUES ('north')");
                            written.incrementAndGet();
                        }
                    },
                    task -> new Thread(task).start());
            Cli first = cluster.cli("serve");
            CompletableFuture<Void> killed = wire.set("CREATE SUBSCRIPTION", Tripwire.Moment.INSTEAD, first::close);
            cluster.addShard(first.api(), wire.url());
            killed.join();
            long beforeResuming = written.get();

            cluster.api().awaitState("s1", "active");

            assertThat(cluster.onEachShard("SELECT count(*) FROM shelves").get(1))
                    .isGreaterThanOrEqualTo(beforeResuming);
            writing.set(false);
            writer.join();
            await().until(() ->
                    cluster.onEachShard("SELECT count(*) FROM shelves").equals(List.of(written.get(), written.get())));
        }
    }

    @Test
    void onlyAnEmptyShardCanGoAndItsSlotAndSeedGoWithIt() {
        try (TestCluster cluster = new TestCluster(Schemas.LIBRARY, 2);
                Session reference = cluster.reference().connect()) {
            Api api = cluster.api();
            Function<String, Cli> shard = words -> new Cli(
                    Map.of("FANFOLD_SERVER", "http://127.0.0.1:" + api.port()), List.of(("shard " + words).split(" ")));
            cluster.onShard(1, "INSERT INTO members (name) VALUES ('a')");
            String tag = api.get(SHARDS + "/s1").header("ETag");

            assertThat(shard.apply("remove s1").exits(1)).contains("not empty", "members");
            api.patch(SHARDS + "/s1", "{\"priority\": 1001}").refused(400, "0 to 1000");
            api.patch(SHARDS + "/s1", "{\"url\": \"" + cluster.shardUrl(0) + "\"}")
                    .refused(409, "does not hold the data");
            api.patch(SHARDS + "/s1", "{\"priority\": 5}", "If-Match", tag).expect(200);
            api.patch(SHARDS + "/s1", "{\"priority\": 6}", "If-Match", tag).refused(412, "has changed");
            api.delete(SHARDS + "/s1", "If-Match", tag).expect(412);
            cluster.onShard(1, "DELETE FROM members");
            api.delete(SHARDS + "/s1").expect(200);

            assertThat(Slot.readAll(reference)).hasSize(1);
            assertThat(
                            cluster.onEachShard(
                                    "SELECT count(*) FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())"))
                    .containsExactly(1L, 0L);
            String add = "add s1 " + TestServers.newDatabase("") + " --json --shard-reference-url "
                    + TestServers.fromWithin(cluster.reference().url());
            assertThat(Api.parse(shard.apply(add).exits(0)).get("seeds").toString())
                    .isEqualTo("[2]");
        }
    }

    @Test
    void aShardFailsOverToAStandbyThatLagged() throws IOException {
        String baseBackup = TestServers.clientProgram("pg_basebackup");
        List<LocalPostgres> servers = TestServers.newServers(2);
        LocalPostgres primary = servers.get(0);
        LocalPostgres standby = servers.get(1);
        try (TestCluster cluster = new TestCluster(
                Schemas.LIBRARY, TestServers.newDatabase(""), List.of(primary.url()), TestServers.clusterFile())) {
            Api api = cluster.api();
            api.insert("members", "{'name': 'kept'}");
            standby.stop();
            Files.move(standby.dataFolder(), TestServers.newPath());
            ProcessBuilder backup = new ProcessBuilder(
                    baseBackup,
                    "--checkpoint=fast",
                    "--no-sync",
                    "--dbname=" + primary.url(),
                    "--pgdata=" + standby.dataFolder());
            backup.environment().put("PGPASSWORD", TestServers.password());
            assertThat(backup.start().onExit().join().exitValue()).isZero();
            List<Long> ids = new ArrayList<>(api.ids("members", "{'count': 20000}"));
            api.insert("branches", "{'code': 'late', 'name': 'After the standby stopped'}");
            primary.kill();
            Files.createFile(standby.dataFolder().resolve("standby.signal"));
            standby.start();
            try (Session session = TestServers.database(standby.url()).connect()) {
                session.execute("SELECT pg_promote()");
            }

            api.patch(SHARDS + "/s0", "{\"url\": \"" + standby.url() + "\"}").expect(200);

            api.insert("members", "{'name': 'new', 'branch': 'late'}");
            ids.addAll(cluster.newCoordinator().ids("members", "{'count': 50000}"));
            assertThat(Set.copyOf(ids).size()).isEqualTo(ids.size());
            assertThat(api.feed("members?order=name").get("items").findValuesAsText("name"))
                    .containsExactly("kept", "new");
        } finally {
            servers.forEach(LocalPostgres::stop);
        }
    }

    @Test
    void aRoleThatIsNoSuperuserCanRunACluster() {
        DatabaseUrl server = TestServers.newDatabase("");
        boolean able = TestServers.installation().majorVersion() >= 16;
        try (Session admin = TestServers.database(server).connect()) {
            admin.execute("CREATE ROLE app LOGIN REPLICATION PASSWORD " + literal(TestServers.password())
                    + "; GRANT SET ON PARAMETER session_replication_role TO app"
                    + (able ? "; GRANT pg_create_subscription TO app" : ""));
        }
        Supplier<DatabaseUrl> owned = () -> new DatabaseUrl(
                "app",
                server.host(),
                server.port(),
                TestServers.newDatabase("OWNER app").database());
        try (TestCluster cluster = new TestCluster(
                Schemas.LIBRARY,
                owned.get(),
                able ? List.of(owned.get(), owned.get()) : List.of(),
                TestServers.clusterFile())) {
            Api api = cluster.api();
            if (!able) {
                api.post(SHARDS, "{\"name\": \"a\", \"url\": \"" + owned.get() + "\"}")
                        .refused(409, "pg_create_subscription");
                return;
            }
            api.insert("branches", "[{'code': 'a', 'name': 'A'}, {'code': 'b', 'name': 'B'}]");
            api.insert("members", "{'name': 'one', 'branch': 'a'}");
            api.insert("members", "{'name': 'two', 'branch': 'a'}");
            api.patch("/rest/v1/members?branch=eq.a", "{\"credit\": 1}").expect(204);
            api.delete("/rest/v1/branches?code=eq.b").expect(204);
            cluster.migrate(Schemas.plus(
                    Schemas.LIBRARY,
                    Schemas.LIBRARY.layoutText(),
                    "ALTER TABLE branches ADD open boolean DEFAULT true"));
            try (Cluster opened = cluster.open()) {
                assertThat(Copies.repair(opened).values()).allMatch(List::isEmpty);
            }

            assertThat(api.feed("members?select=credit,branches(open)")
                            .get("items")
                            .toString())
                    .isEqualTo(
                            "[{\"credit\":1,\"branches\":{\"open\":true}},{\"credit\":1,\"branches\":{\"open\":true}}]");
            await().until(() ->
                    api.shard("s1").at("/replication/state").asText().equals("streaming"));
        }
    }
}
