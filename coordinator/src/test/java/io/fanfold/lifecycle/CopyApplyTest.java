package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.schema.Ids;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.Cluster;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Whatever a reference table is like, and however a server is set, the copies equal it or no read uses them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CopyApplyTest {
    private static final String LAYOUT = "{sharded: [orders], reference: [products, rates]}";
    private static final SchemaFolder SCHEMA = Schemas.of(LAYOUT, """
            CREATE FUNCTION inner_check(text) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT $1 <> ''bad''';
            CREATE FUNCTION outer_check(text) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT inner_check($1)';
            CREATE FUNCTION indexed(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN inner_check($1); END';
            CREATE FUNCTION of_domain(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN inner_check($1); END';
            CREATE DOMAIN label AS text CHECK (of_domain(VALUE));
            CREATE TABLE products (id integer PRIMARY KEY, name label CHECK (outer_check(name)), doc jsonb, tags text[],
                until timestamptz CHECK (until > clock_timestamp()));
            CREATE INDEX ON products (indexed(name));
            CREATE TABLE rates (id integer PRIMARY KEY) PARTITION BY RANGE (id);
            CREATE TABLE rates_all PARTITION OF rates DEFAULT;
            CREATE TABLE orders (id bigserial PRIMARY KEY, product_id integer REFERENCES products, day date, body text, tags text[]);
            """);

    private final List<DatabaseUrl> databases = List.of(
            database(
                    "DateStyle = 'German'",
                    "synchronous_commit = off",
                    "default_text_search_config = english",
                    "idle_session_timeout = 900"),
            database(
                    "statement_timeout = 300",
                    "idle_session_timeout = 900",
                    "idle_in_transaction_session_timeout = 900"),
            database(
                    "default_text_search_config = simple",
                    "array_nulls = off",
                    "transform_null_equals = on",
                    "search_path = elsewhere, public"));
    private final TestCluster cluster =
            new TestCluster(SCHEMA, databases.get(0), databases.subList(1, 3), TestServers.clusterFile());
    private final Api api = cluster.api();

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void everyShardAnswersWithTheReferenceDatabasesSettings() {
        for (int seed = 0; seed < 2; seed++) {
            long id = api.ids("orders", "{'count': 1, 'parent_id': " + Ids.first(seed) + "}")
                    .get(0);
            api.insert("orders", "{'id': " + id + ", 'day': '03.04.2024', 'body': 'cats', 'tags': '{NULL}'}");
        }

        assertThat(api.get("/rest/v1/orders?select=day,tags,count()&body=fts.cat")
                        .expect(200)
                        .text())
                .isEqualTo("[{\"day\":\"2024-04-03\",\"tags\":[null],\"count\":2}]");
    }

    @Test
    void aServersTimeoutsEndNoExport() {

        try (TestCluster own = new TestCluster(
                        SCHEMA,
                        TestServers.newDatabase(""),
                        List.of(database("statement_timeout = 300")),
                        TestServers.clusterFile());
                Session shard = own.connect(0)) {
            Api idle = own.newCoordinator("--no-export-worker");
            String job = idle.post("/v1/exports", "{\"table\": \"orders\"}")
                    .expect(202)
                    .header("Location");
            shard.execute("BEGIN; LOCK orders");
            own.api();
            await().atMost(Duration.ofSeconds(30))
                    .until(
                            () -> shard.test(
                                    "SELECT pg_stat_clear_snapshot() IS NOT NULL AND EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()"
                                            + " AND query LIKE '%COPY (SELECT%' AND wait_event_type = 'Lock' AND query_start < clock_timestamp() - interval '1 s')"));
            shard.execute("COMMIT");

            await().until(() -> idle.get(job).json().get("state").asText().equals("done"));
        }
    }

    @Test
    void aServersTimeoutsEndNoMigration() {
        cluster.migrate(Schemas.plus(SCHEMA, LAYOUT, "SELECT pg_sleep(1); COMMENT ON TABLE orders IS 'slow'"));

        assertThat(cluster.sum("SELECT count(obj_description('orders'::regclass))"))
                .isEqualTo(2);
    }

    @Test
    void aRowCanBeNamedAsSoonAsItIsWrittenAndKeepsItsValuesUnderANewKey() {
        for (int id = 100; id < 120; id++) {
            assertThat(api.post("/rest/v1/products", "{\"id\": " + id + ", \"name\": \"good\", \"tags\": [null]}")
                            .expect(201)
                            .header("Fanfold-Lagging-Shards"))
                    .isNull();
            api.insert("orders", "{'product_id': " + id + "}");
        }
        cluster.onReference("INSERT INTO products (id, doc, tags) VALUES (1, 'null', '[0:1]={a,NULL}')");

        api.patch("/rest/v1/products?id=eq.1", "{\"id\": 2}").expect(204);

        assertThat(cluster.onEachShard("SELECT count(*) FROM products WHERE id = 2 AND doc = 'null'"))
                .containsOnly(1L);
        assertCopiesAreEqual();
    }

    @Test
    void aPartitionCannotBeTruncatedByItself() {
        api.insert("rates", "{'id': 1}");

        assertThatThrownBy(() -> cluster.onReference("TRUNCATE rates_all"))
                .hasMessageContaining("would not reach the shards");
        assertThatThrownBy(() -> cluster.onReference("TRUNCATE rates; TRUNCATE rates_all"))
                .hasMessageContaining("would not reach the shards");
        cluster.onReference("TRUNCATE rates");

        await().until(() -> cluster.sum("SELECT count(*) FROM rates") == 0);
    }

    @Test
    void aCopyThatHasStoppedAnswersNoReadAndTheCauseIsShown() {
        api.insert("products", "{'id': 50, 'name': 'old'}");
        cluster.onShard(
                1,
                "INSERT INTO orders (product_id) VALUES (50); ALTER TABLE products ADD CONSTRAINT by_hand CHECK (name <> 'new')");

        Api.Reply write =
                api.patch("/rest/v1/products?id=eq.50", "{\"name\": \"new\"}").expect(204);

        assertThat(write.header("Fanfold-Lagging-Shards")).isEqualTo("s1");
        String embed = "/rest/v1/orders?select=products(name)&product_id=eq.50";
        cluster.newCoordinator().get(embed).refused(503, "shard s1 is out of date");
        api.get("/rest/v1/orders?product_id=eq.50").expect(200);
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> assertThat(
                                api.shard("s1").at("/replication/error").asText())
                        .contains("by_hand"));
        cluster.onShard(1, "ALTER TABLE products DROP CONSTRAINT by_hand");
        await().atMost(Duration.ofSeconds(30))
                .until(() -> api.get(embed).text().equals("[{\"products\":{\"name\":\"new\"}}]"));
    }

    @Test
    void aCheckThatHeldAtTheSourceStopsNoCopy() {
        cluster.onShard(0, "ALTER SUBSCRIPTION fanfold DISABLE");
        await().until(() -> api.shard("s0").at("/replication/state").asText().equals("stopped"));
        cluster.onReference(
                "INSERT INTO products (id, until) VALUES (60, clock_timestamp() + '300 ms'); SELECT pg_sleep(0.3)");

        cluster.onShard(0, "ALTER SUBSCRIPTION fanfold ENABLE");

        await().atMost(Duration.ofSeconds(30))
                .until(() -> cluster.sum("SELECT count(*) FROM products WHERE id = 60") == 2);
    }

    private void assertCopiesAreEqual() {
        try (Cluster opened = cluster.open()) {
            assertThat(Copies.verify(opened).values()).allMatch(List::isEmpty);
        }
    }

    private static DatabaseUrl database(String... settings) {
        DatabaseUrl url = TestServers.newDatabase("");
        try (Session session = TestServers.database(url).connect()) {
            Arrays.stream(settings)
                    .forEach(setting -> session.execute("ALTER DATABASE " + url.database() + " SET " + setting));
        }
        return url;
    }
}
