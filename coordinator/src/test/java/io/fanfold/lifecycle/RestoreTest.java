package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.schema.Ids;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Backups;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Each procedure under "Backup and restore" in the manual, with its commands. */
class RestoreTest {
    private static final String LAYOUT = "{sharded: [orders], reference: [products]}";
    private static final SchemaFolder START = Schemas.of(LAYOUT, """
            CREATE TABLE products (id serial PRIMARY KEY, name text);
            CREATE TABLE orders (id bigserial PRIMARY KEY, product_id integer REFERENCES products ON DELETE CASCADE, note text, number serial);
            INSERT INTO products (name) VALUES ('first');
            """);
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final LocalPostgres server = TestServers.newServers(1).get(0);
    private final List<LocalPostgres> servers = new ArrayList<>(List.of(server));
    private TestCluster cluster;

    @AfterEach
    void stop() {
        try {
            cluster.close();
        } finally {
            servers.forEach(LocalPostgres::stop);
        }
    }

    @Test
    void aRestoredReferenceDatabaseReusesNoKeyAndGetsItsRowsSchemaAndMapBack() {
        cluster = new TestCluster(START, server.url(), List.of(TestServers.newDatabase("")), TestServers.clusterFile());
        Backups.Backup backup = Backups.take(server);
        Cli first = cluster.cli("serve");
        first.api().insert("products", "[{'name': 'second'}, {'name': 'deleted'}]");
        first.api().delete("/rest/v1/products?id=eq.3").expect(204);
        cluster.migrate(Schemas.plus(START, LAYOUT, "ALTER TABLE products ADD colour text DEFAULT 'red'"));
        cluster.join(TestServers.newDatabase(""));
        IntStream.range(0, 2)
                .forEach(shard ->
                        cluster.onShard(shard, "INSERT INTO orders (product_id) SELECT 2 FROM generate_series(1, 50)"));
        first.api().patch("/admin/v1/shards/s0", "{\"read_only\": true}").expect(200);
        first.close();

        backup.restore();

        assertThatThrownBy(() -> cluster.onReference("INSERT INTO products (name) VALUES ('blind')"))
                .hasMessageContaining("yet to be checked");
        Api api = cluster.api();
        await().atMost(PATIENCE)
                .untilAsserted(
                        () -> assertThat(api.get("/admin/v1/problems").text()).contains("fanfold reference repair"));
        api.post("/rest/v1/products", "{}").refused(503, "fanfold reference repair");
        api.get("/rest/v1/products").refused(503, "has lost");
        assertThat(status(api).exits(1)).contains("fanfold reference repair");
        assertThat(cluster.onEachShard("SELECT count(*) FROM products")).containsExactly(2L, 2L);

        assertThat(cluster.cli("reference", "repair").exits(0)).contains("reference, products: 1 missing");

        cluster.join(TestServers.newDatabase(""));
        await().atMost(PATIENCE)
                .until(() -> api.get("/rest/v1/products?select=colour").status() == 200);
        assertThat(api.insert("products", "{'name': 'new'}").at("/0/id").asInt())
                .isGreaterThan(3);
        cluster.onShard(2, "INSERT INTO orders (product_id) SELECT 2 FROM generate_series(1, 50)");
        JsonNode orders = api.get("/rest/v1/orders?select=id,number,products(name,colour)")
                .expect(200)
                .json();
        assertThat(orders.findValuesAsText("id")).hasSize(150).doesNotHaveDuplicates();
        assertThat(orders.findValuesAsText("number")).doesNotHaveDuplicates();
        assertThat(orders.findValuesAsText("name")).containsOnly("second");
        assertThat(api.get("/admin/v1/shards").json().findValuesAsText("read_only"))
                .containsExactly("true", "false", "false");
        assertThat(cluster.onEachShard("SELECT count(*) FROM products")).containsOnly(3L);
    }

    @Test
    void coordinatorsGoOnThroughARestoreThatLosesOnlyMetadataOrIsMeantToUndo() {
        cluster = new TestCluster(START, server.url(), List.of(TestServers.newDatabase("")), TestServers.clusterFile());
        Api api = cluster.api();
        Backups.Backup backup = Backups.take(server);
        api.patch("/admin/v1/shards/s0", "{\"read_only\": true}").expect(200);
        api.patch("/admin/v1/shards/s0", "{\"read_only\": false, \"priority\": 7}")
                .expect(200);
        cluster.onReference(
                "CREATE TABLE _fanfold.filler AS SELECT generate_series(1, 500000); DROP TABLE _fanfold.filler");

        backup.restore();

        await().atMost(PATIENCE)
                .ignoreExceptions()
                .until(() -> api.get("/admin/v1/state")
                                .json()
                                .at("/shards/0/priority")
                                .asInt()
                        == 7);
        await().atMost(PATIENCE)
                .until(() -> api.shard("s0").at("/replication/state").asText().equals("streaming"));
        api.patch("/rest/v1/products?id=eq.1", "{\"name\": \"mistake\"}").expect(204);
        api.insert("orders", "{'product_id': 1}");
        assertThat(api.feed("orders?select=products(name)").findValuesAsText("name"))
                .containsExactly("mistake");

        backup.restore();
        cluster.cli("reference", "repair", "--source=reference").exits(0);

        assertThat(cluster.sum("SELECT count(*) FROM products WHERE name = 'first'"))
                .isOne();
        await().atMost(PATIENCE).until(() -> api.get("/rest/v1/products").text().contains("first"));
    }

    @Test
    void aDumpFromBeforeEveryJoinFindsItsShardsWhenOneIsAdded() {
        cluster = new TestCluster(START, server.database("old", ""), List.of(), Optional.empty());
        Backups.Dump dump = Backups.dump(cluster.reference().url());
        List.of(0, 1).forEach(shard -> {
            cluster.join(TestServers.newDatabase(""));
            cluster.onShard(shard, "INSERT INTO orders (product_id) VALUES (1)");
        });
        try (Session session = TestServers.database(server.url()).connect()) {
            Parallel.each(List.of(0, 1), shard -> cluster.onShard(shard, "ALTER SUBSCRIPTION fanfold DISABLE"));
            await().until(() -> !session.test("SELECT true FROM pg_replication_slots WHERE active"));
            session.execute("DROP DATABASE old WITH (FORCE)");
        }

        dump.restoreInto(server.database("old", ""));
        Api api = cluster.api();
        new Cli(
                        Map.of("FANFOLD_SERVER", "http://127.0.0.1:" + api.port()),
                        List.of("shard", "add", "s0", cluster.shardUrl(0).toString()))
                .exits(0);
        cluster.cli("reference", "repair").exits(0);

        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(
                                api.feed("orders?select=products(name)").findValuesAsText("name"))
                        .containsExactly("first", "first"));
    }

    @Test
    void aRestoredShardCatchesUpWhenAskedAndGivesNoRowOrIdTwice() {
        cluster = new TestCluster(
                START,
                TestServers.newDatabase(""),
                List.of(TestServers.newDatabase(""), server.url()),
                TestServers.clusterFile());
        Api api = cluster.api();
        cluster.onShard(1, "INSERT INTO orders (product_id) VALUES (1)");
        api.insert("products", "[{'name': 'doomed'}, {'name': 'spared'}]");
        cluster.onShard(1, "INSERT INTO orders (product_id) VALUES (2), (3)");
        SchemaFolder renamed = Schemas.plus(START, LAYOUT, "ALTER SEQUENCE orders_id_seq RENAME TO renamed_seq");
        cluster.migrate(renamed);
        Backups.Backup backup = Backups.take(server);
        String onShard = "{'count': 6000, 'parent_id': " + Ids.first(1) + "}";
        List<Long> ids = new ArrayList<>(api.ids("orders", onShard));
        api.patch("/rest/v1/products?id=eq.1", "{\"name\": \"then\"}").expect(204);
        cluster.onReference("UPDATE products SET name = CASE id WHEN 2 THEN 'spared' ELSE 'doomed' END WHERE id > 1");
        SchemaFolder seeded = Schemas.plus(renamed, LAYOUT, """
                CREATE TEMP TABLE names AS SELECT id, name FROM products;
                DELETE FROM products WHERE name = 'doomed';
                UPDATE orders SET note = (SELECT name FROM names WHERE id = product_id);
                INSERT INTO orders (note) VALUES ('seeded');
                ALTER TABLE orders ADD added serial;
                """);
        cluster.migrate(seeded);
        api.patch("/rest/v1/products?id=eq.1", "{\"name\": \"now\"}").expect(204);

        backup.restore();

        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(
                                api.shard("s1").at("/replication/error").asText())
                        .contains("Run fanfold migrate"));
        assertThat(cluster.cli("migrate", "--schema=" + Schemas.write(seeded)).exits(0))
                .contains("s1 was behind");
        api.awaitState("s1", "active");
        JsonNode orders = api.feed("orders?select=note,added,products(name)").get("items");
        assertThat(orders.findValuesAsText("note")).containsExactly("seeded", "then", "spared");
        assertThat(orders.findValuesAsText("name")).containsExactly("now", "spared");
        assertThat(orders.findValuesAsText("added")).doesNotHaveDuplicates();
        ids.addAll(cluster.newCoordinator().ids("orders", onShard));
        assertThat(Set.copyOf(ids)).hasSize(12_000);
    }

    @Test
    void aStandbyIsRefusedUntilPromotedAndTheOldPrimaryTakesNoWrite() {
        cluster = new TestCluster(START, TestServers.newDatabase(""), List.of(server.url()), TestServers.clusterFile());
        Api api = cluster.api();
        Cli stale = cluster.cli("serve");
        stale.api().insert("orders", "{'note': 'before'}");
        Backups.Standby standby = Backups.standby(server);
        String move = "{\"url\": \"" + standby.server().url() + "\"}";
        servers.add(standby.server());
        api.patch("/admin/v1/shards/s0", move).refused(409, "standby");
        assertThat(api.shard("s0").get("url").asText()).isEqualTo(server.url().toString());
        standby.fallBehind();
        stale.signal("STOP");
        server.kill();
        standby.promote();
        api.patch("/admin/v1/shards/s0", move).expect(200);
        server.start();

        CompletableFuture<Api.Reply> write =
                CompletableFuture.supplyAsync(() -> stale.api().post("/rest/v1/orders", "{\"note\": \"after\"}"));
        stale.signal("CONT");
        write.join().expect(201);
        api.insert("products", "{'name': 'for the new primary'}");

        assertThat(api.feed("orders").findValuesAsText("note")).containsExactly("before", "after");
        assertThat(cluster.sum("SELECT count(*) FROM orders") + cluster.sum("SELECT count(*) FROM products"))
                .as("on the old primary")
                .isEqualTo(2);
    }

    private static Cli status(Api api) {
        return new Cli(Map.of(), List.of("status", "--server=http://127.0.0.1:" + api.port()));
    }
}
