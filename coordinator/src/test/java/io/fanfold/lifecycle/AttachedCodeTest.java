package io.fanfold.lifecycle;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Triggers, defaults, policies and sequences hold across shards, or are refused with the remedy. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AttachedCodeTest {
    private static final String LAYOUT = "sharded: [orders, audit]\nreference: [products]\nunmanaged: [counters]\n";
    private static final String TABLES = """
            CREATE TABLE products (id serial PRIMARY KEY, price integer);
            CREATE TABLE counters (n integer);
            CREATE TABLE audit (id bigserial PRIMARY KEY, n integer);
            CREATE SEQUENCE invoice_seq;
            CREATE TABLE orders (id bigserial PRIMARY KEY, audit integer, invoice text DEFAULT 'INV-' || lpad(nextval('invoice_seq')::text, 3, '0'), n serial);
            CREATE FUNCTION seats() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM orders';
            CREATE VIEW sold AS SELECT * FROM orders;
            """;

    private final Database scratch = TestServers.database(TestServers.newDatabase(""));

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            products | INSERT INTO audit (n) VALUES (1)                              | writes to audit, whose rows are not on the reference | false
            products | IF EXISTS (SELECT FROM orders) THEN RAISE 'used'; END IF      | reads orders, whose rows are not on the reference    | false
            orders   | UPDATE products SET price = 1                                 | writes to products, of which a shard has only a copy | false
            orders   | NEW.n := nextval('products_id_seq')                           | a sequence of its own                                | false
            orders   | IF (SELECT count(*) FROM orders) >= 5 THEN RAISE 'full'; END IF | shard_local: [work]                                | true
            orders   | UPDATE audit SET n = n + 1                                    | shard_local: [work]                                  | true
            orders   | UPDATE counters SET n = n + 1 RETURNING n INTO NEW.n          | writes to counters                                   | true
            orders   | NEW.n := seats()                                              | shard_local: [seats]                                 | true
            orders   | PERFORM FROM sold                                             | reads orders                                         | true
            orders   | EXECUTE TG_ARGV[0]                                            | cannot read                                          | true
            orders   | NEW.audit := (SELECT max(price) FROM products); RAISE NOTICE 'from orders' |                                         | true
            orders   | DECLARE n int; comment text := seats(); BEGIN END             | shard_local: [seats]                                 | true
            orders   | UPDATE orders SET n = (SELECT 1 FROM products) WHERE NEW.id = id AND n < 0 |                                         | true
            orders   | UPDATE orders SET audit = 1 WHERE id = NEW.id                 |                                                      | true
            products | INSERT INTO counters VALUES (1); UPDATE products SET price = 1 |                                                     | true
            """)
    void aTriggerIsLocalOrRefused(String table, String body, String cause, boolean canBeVouchedFor) {
        String trigger =
                "CREATE FUNCTION work() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + body + "; RETURN NEW; END $$;"
                        + " CREATE TRIGGER fired BEFORE INSERT ON " + table + " FOR EACH ROW EXECUTE FUNCTION work()";

        if (cause == null) {
            assertThat(violations(trigger, LAYOUT)).isEmpty();
        } else {
            assertThat(violations(trigger, LAYOUT)).contains("trigger fired", cause);
        }
        assertThat(violations(trigger, LAYOUT + "shard_local: [public.work()]").isEmpty())
                .isEqualTo(canBeVouchedFor);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ALTER TABLE orders ALTER n SET DEFAULT seats()                                       | default of n
            ALTER TABLE orders ADD CONSTRAINT few CHECK (seats() < 5)                            | check few
            CREATE FUNCTION f(int) RETURNS bool RETURN seats() > 0; CREATE OPERATOR @@@ (function = f, rightarg = int); ALTER TABLE audit ADD CHECK (@@@ n) | function seats
            CREATE DOMAIN seat AS bigint DEFAULT seats(); ALTER TABLE audit ADD s seat           | domain seat
            CREATE POLICY own ON audit USING (n IN (SELECT n FROM orders))                       | shard_local: [own]
            CREATE RULE log AS ON DELETE TO orders DO UPDATE audit SET n = 0                     | rule log
            CREATE TRIGGER t BEFORE UPDATE ON orders FOR EACH ROW WHEN (seats() > 1) EXECUTE FUNCTION suppress_redundant_updates_trigger() | trigger t
            CREATE TRIGGER t AFTER INSERT ON orders REFERENCING NEW TABLE AS rows EXECUTE FUNCTION suppress_redundant_updates_trigger()    | transition table
            ALTER TABLE products REPLICA IDENTITY NOTHING                                        | replica identity is NOTHING
            ALTER TABLE products ADD g int GENERATED ALWAYS AS (1) STORED, REPLICA IDENTITY FULL | generated column
            ALTER TABLE products DROP id, ADD id int GENERATED ALWAYS AS (price) STORED PRIMARY KEY | generated column
            CREATE TRIGGER t BEFORE UPDATE ON products FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger(); ALTER TABLE products ENABLE ALWAYS TRIGGER t | fire again
            """)
    void soIsAllElseThatRunsOnRowsOrStopsReplication(String script, String cause) {
        assertThat(violations(script, LAYOUT)).contains(cause);
    }

    @Test
    void migrateRefusesATriggerUntilItIsListedAndTheReferenceDatabaseTakesNoShardedRow() {
        SchemaFolder start = Schemas.of(LAYOUT, TABLES);
        String trigger = """
                CREATE FUNCTION work() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN EXECUTE ''INSERT INTO audit (n) VALUES (1)''; RETURN NEW; END';
                CREATE TRIGGER fired AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION work();
                CREATE TRIGGER fired AFTER INSERT ON products FOR EACH ROW EXECUTE FUNCTION work();
                """;
        try (TestCluster cluster = new TestCluster(start, 2)) {
            assertThat(cluster.cli("migrate", "--schema=" + Schemas.write(Schemas.plus(start, LAYOUT, trigger)))
                            .exits(1))
                    .contains("shard_local: [work]");
            cluster.migrate(Schemas.plus(start, LAYOUT + "shard_local: work", trigger));

            cluster.api().insert("orders", "{}");
            cluster.api().post("/rest/v1/products", "{}").refused(409, "audit is sharded");

            assertThat(cluster.sum("SELECT count(*) FROM audit")).isOne();
            for (String sql : List.of(
                    "INSERT INTO orders DEFAULT VALUES",
                    "UPDATE orders SET n = 1",
                    "DELETE FROM orders",
                    "TRUNCATE orders")) {
                assertThatThrownBy(() -> cluster.onReference(sql)).hasMessageContaining("orders is sharded");
            }
        }
    }

    @Test
    void sequencesGiveNoValueTwiceThroughJoinsAndScripts() {
        SchemaFolder schema = Schemas.of(LAYOUT, TABLES + "INSERT INTO orders DEFAULT VALUES");
        try (TestCluster cluster = new TestCluster(schema, 2)) {
            String insert = "INSERT INTO orders (audit) SELECT generate_series(1, 20)";
            IntStream.range(0, 2).forEach(shard -> cluster.onShard(shard, insert));
            cluster.join(TestServers.newDatabase(""));
            IntStream.range(0, 3).forEach(shard -> cluster.onShard(shard, insert));
            assertThatThrownBy(() -> cluster.migrate(
                            Schemas.plus(schema, LAYOUT, "SELECT setval('invoice_seq', 1); SELECT 1 / 0")))
                    .hasMessageContaining("division by zero");
            IntStream.range(0, 3).forEach(shard -> cluster.onShard(shard, insert));

            cluster.migrate(Schemas.plus(schema, LAYOUT, """
                    ALTER SEQUENCE invoice_seq RESTART 500;
                    ALTER TABLE orders ADD added integer GENERATED ALWAYS AS IDENTITY, ADD drawn bigint;
                    CREATE SEQUENCE falling INCREMENT -5;
                    UPDATE orders SET drawn = nextval('falling');
                    ALTER TABLE orders ALTER drawn SET DEFAULT nextval('falling');
                    """));
            IntStream.range(0, 3).forEach(shard -> cluster.onShard(shard, insert));

            JsonNode orders = cluster.api().get("/rest/v1/orders").json();
            for (String column : List.of("invoice", "n", "added", "drawn")) {
                assertThat(orders.findValuesAsText(column))
                        .as(column)
                        .hasSize(221)
                        .doesNotHaveDuplicates();
            }
            assertThat(orders.findValuesAsText("invoice")).contains("INV-001", "INV-002", "INV-500", "INV-559");
        }
    }

    private String violations(String script, String layout) {
        try (Session session = scratch.connect()) {
            session.execute("BEGIN; " + TABLES + script);
            return SchemaCheck.of(session, Layout.parse(layout)).violations().stream()
                    .map(Object::toString)
                    .collect(joining("\n"));
        }
    }
}
