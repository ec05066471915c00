package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.script.Script;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import org.assertj.core.api.InstanceOfAssertFactories;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A script leaves the rows that it leaves on one PostgreSQL, or is refused and leaves nothing. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DataScriptTest {
    private static final String LAYOUT = "{sharded: [customers, orders, items, stats], reference: [products]}";
    private static final String TABLES = """
            CREATE TABLE products (id serial PRIMARY KEY, email text, n integer);
            CREATE TABLE customers (id bigserial PRIMARY KEY, email text, n integer);
            CREATE TABLE orders (id bigserial PRIMARY KEY, email text, n integer, parent_id bigint REFERENCES orders ON DELETE SET NULL);
            CREATE TABLE items (id bigserial PRIMARY KEY, email text, n integer, order_id bigint NOT NULL REFERENCES orders ON DELETE CASCADE,
                product_id integer REFERENCES products ON DELETE CASCADE);
            CREATE TABLE stats (id bigserial PRIMARY KEY, email text, n bigint);
            CREATE VIEW totals AS SELECT order_id, sum(n) AS n FROM items GROUP BY order_id;
            CREATE VIEW by_email AS SELECT email, count(*) AS n FROM orders GROUP BY email;
            CREATE FUNCTION order_count() RETURNS bigint STABLE LANGUAGE sql RETURN (SELECT count(*) FROM orders);
            CREATE FUNCTION orders_of(customers) RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM orders WHERE email = $1.email';
            CREATE FUNCTION defaulted(n bigint DEFAULT order_count()) RETURNS bigint LANGUAGE sql RETURN n;
            CREATE FUNCTION step(bigint, integer) RETURNS bigint LANGUAGE sql RETURN order_count();
            CREATE AGGREGATE stepped(integer) (sfunc = step, stype = bigint);
            INSERT INTO products (email, n) SELECT 'e' || n, n FROM generate_series(1, 9) n;
            """;

    private final TestCluster cluster = new TestCluster(Schemas.of(LAYOUT, TABLES), 3);
    private SchemaFolder applied = Schemas.of(LAYOUT, TABLES);

    /** Customers and orders that match by email lie on different shards. */
    @BeforeEach
    void fill() {
        for (int shard = 0; shard < 3; shard++) {
            cluster.onShard(shard, """
                    TRUNCATE customers, orders, items, stats;
                    INSERT INTO customers (email, n) SELECT 'e' || n, n %% 7 FROM generate_series(%1$d, 59, 3) n;
                    INSERT INTO orders (email, n) SELECT 'e' || (n + n / 3) %% 60, n %% 5 FROM generate_series(%1$d, 59, 3) n;
                    UPDATE orders SET parent_id = id - 1 WHERE id %% 4 > 1;
                    INSERT INTO items (email, n, order_id, product_id)
                    SELECT 'e' || (o.n + p.id), o.n + p.id, o.id, p.id FROM orders o, products p WHERE p.id <= o.n
                    """.formatted(shard));
        }
        cluster.gather();
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void ordinaryBackfillsNeedNoMarker() {
        assertThat(run("""
                UPDATE orders SET email = upper(email), n = n + 1 WHERE n > 1;
                UPDATE orders o SET n = (SELECT coalesce(sum(n), 0) FROM items WHERE order_id = o.id);
                UPDATE orders o SET n = o.n + s.n FROM (SELECT order_id, count(*) AS n FROM items GROUP BY order_id) s WHERE s.order_id = o.id;
                UPDATE orders SET n = orders.n + totals.n FROM totals WHERE order_id = id;
                UPDATE items i SET n = i.n * p.n FROM products p WHERE p.id = i.product_id;
                UPDATE items SET n = n + (SELECT max(n) FROM products);
                UPDATE items i SET n = i.n + r.rank FROM (SELECT id, row_number() OVER (PARTITION BY order_id ORDER BY n, id) AS rank FROM items) r WHERE r.id = i.id;
                UPDATE orders o SET email = o.email || last.email FROM orders self,
                    LATERAL (SELECT email FROM items WHERE order_id = self.id ORDER BY n DESC, id LIMIT 1) last WHERE self.id = o.id;
                UPDATE orders o SET n = o.n + c.n FROM (SELECT parent_id, count(*) AS n FROM orders GROUP BY 1) c WHERE c.parent_id = o.id;
                WITH RECURSIVE tree AS (SELECT id, 0 AS depth FROM orders WHERE parent_id IS NULL
                    UNION ALL SELECT o.id, depth + 1 FROM orders o JOIN tree ON o.parent_id = tree.id)
                UPDATE orders SET n = n + depth FROM tree WHERE tree.id = orders.id;
                INSERT INTO stats (email, n) SELECT o.email, count(i.id) FROM orders o LEFT JOIN items i ON i.order_id = o.id GROUP BY o.id;
                INSERT INTO stats (email, n) SELECT DISTINCT ON (order_id) email, n FROM items ORDER BY order_id, n, id;
                INSERT INTO stats (email) SELECT email FROM customers UNION ALL SELECT email FROM orders;
                INSERT INTO stats (email, n) SELECT email, n FROM products;
                WITH own AS (INSERT INTO stats (email) VALUES ('own') RETURNING email) INSERT INTO stats (email) SELECT email || '!' FROM own;
                DO $$ BEGIN FOR i IN 1 .. 3 LOOP INSERT INTO stats (n) VALUES (i); END LOOP; END $$;
                COPY stats (email) FROM stdin;
                copied
                \\.
                MERGE INTO items i USING products p ON p.id = i.product_id WHEN MATCHED THEN UPDATE SET n = i.n + p.n;
                CREATE TEMP TABLE doomed AS SELECT id FROM items WHERE n % 5 = 0;
                CREATE TABLE names AS VALUES ('e1', 'first');
                WITH gone AS (DELETE FROM items WHERE id IN (TABLE doomed) RETURNING n) INSERT INTO stats (n) SELECT n FROM gone;
                UPDATE customers SET email = column2 FROM names WHERE column1 = email;
                DROP TABLE names;
                DO $$ BEGIN
                    IF NOT EXISTS (SELECT FROM pg_attribute WHERE attname = 'flag') THEN
                        ALTER TABLE stats ADD flag integer;
                        UPDATE stats SET flag = 1, n = n + 1;
                    END IF;
                    UPDATE orders SET n = n + 1;
                EXCEPTION WHEN duplicate_column THEN NULL;
                END $$;
                SELECT setval(pg_get_serial_sequence('"stats"', 'id'), coalesce(max("id"), 1) + 9, max("id") IS NOT NULL) FROM "stats";
                DELETE FROM orders WHERE id NOT IN (SELECT order_id FROM items);
                DELETE FROM orders o WHERE n % 2 = 0 AND NOT EXISTS (SELECT FROM items WHERE order_id = o.id AND n > 9);
                """)).isEmpty();
        assertThat(run("INSERT INTO products (n) VALUES (1); DELETE FROM products WHERE id = 3; TRUNCATE stats"))
                .isEmpty();
    }

    @Test
    void whatNeedsSeveralShardsIsRefusedWithItsCauseAndItsRemedy() {
        """
        DELETE FROM customers c WHERE NOT EXISTS (SELECT FROM orders o WHERE o.email = c.email) -- subquery
        DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY email LIMIT 5) -- LIMIT
        UPDATE orders o SET n = r.n FROM (SELECT id, row_number() OVER (ORDER BY id) AS n FROM orders) r WHERE r.id = o.id -- window
        INSERT INTO stats (email, n) SELECT email, sum(n) FROM items GROUP BY 1 -- aggregate
        INSERT INTO stats (email) SELECT DISTINCT email FROM items -- DISTINCT
        INSERT INTO stats (n) SELECT count(*) FROM orders GROUP BY parent_id -- null
        INSERT INTO stats (email) SELECT p.email FROM products p LEFT JOIN items i ON i.product_id = p.id -- ID
        INSERT INTO stats (email) SELECT 'once' WHERE NOT EXISTS (TABLE stats) -- subquery
        UPDATE customers c SET n = v.n FROM by_email v WHERE v.email = c.email -- aggregate
        UPDATE customers SET n = order_count() -- order_count
        UPDATE customers c SET n = c.orders_of -- orders_of
        UPDATE customers SET n = defaulted() -- order_count
        UPDATE orders o SET n = (SELECT stepped(n) FROM items WHERE order_id = o.id) -- order_count
        UPDATE customers SET n = nextval(pg_get_serial_sequence('products', 'id')) -- reference table's sequence
        CREATE TEMP TABLE t (rank serial, id bigint); INSERT INTO t (id) SELECT id FROM orders ORDER BY n -- in an order
        DO $$ BEGIN UPDATE orders SET n = 9 WHERE email = 'e1'; IF NOT FOUND THEN DELETE FROM stats; END IF; END $$ -- DO
        DO $$ BEGIN DELETE FROM customers WHERE email NOT IN (SELECT email FROM orders); END $$ -- subquery
        UPDATE customers SET n = (SELECT id FROM products ORDER BY random() LIMIT 1) -- volatile
        DELETE FROM orders WHERE id NOT IN (SELECT parent_id FROM orders) -- subquery
        MERGE INTO stats s USING products p ON p.email = s.email WHEN NOT MATCHED THEN INSERT (email) VALUES (p.email) -- ID
        DO $$ BEGIN IF (SELECT count(*) FROM orders) < 30 THEN DELETE FROM orders; END IF; END $$ -- DO
        DO $$ BEGIN EXECUTE 'DELETE FROM ord' || 'ers'; END $$ -- cannot read
        ALTER TABLE customers ALTER n TYPE bigint USING order_count() -- order_count
        CREATE TEMP TABLE t AS SELECT email FROM orders; DELETE FROM customers WHERE email NOT IN (TABLE t) -- subquery
        SELECT email, count(*) INTO TEMP t FROM orders GROUP BY 1 -- aggregate
        DELETE FROM products p WHERE NOT EXISTS (SELECT FROM items WHERE product_id = p.id) -- reference table products
        """.lines().map(line -> line.split(" -- ", 2)).forEach(
                test -> assertThat(run("UPDATE items SET n = 0; " + test[0]))
                        .as(test[0])
                        .get(InstanceOfAssertFactories.STRING)
                        .contains(test[1], "line 1", Script.MARKER));
    }

    @Test
    void everyShardSeesOneTimeAndDrawsOtherNumbers() {
        applied = Schemas.plus(applied, LAYOUT, """
                BEGIN; CREATE TEMP SEQUENCE counted; UPDATE customers SET email = now(), n = nextval('counted'); COMMIT;
                CREATE TEMP TABLE t AS SELECT id FROM orders;
                ALTER TABLE t ADD number serial;
                UPDATE orders o SET n = number FROM t WHERE t.id = o.id;
                """);
        cluster.migrate(applied);

        JsonNode customers = cluster.api().get("/rest/v1/customers").json();
        assertThat(Set.copyOf(customers.findValuesAsText("email"))).hasSize(1);
        assertThat(customers.findValuesAsText("n")).hasSize(60).doesNotHaveDuplicates();
        assertThat(cluster.api().get("/rest/v1/orders").json().findValuesAsText("n"))
                .hasSize(60)
                .doesNotHaveDuplicates();
    }

    @Test
    void aScriptThatVouchesForItselfRunsOnEachShard() {
        assertThat(run(Script.MARKER + """

                DO $$ DECLARE o record; BEGIN
                    FOR o IN SELECT * FROM orders LOOP EXECUTE format('UPDATE items SET n = %s WHERE order_id = %s', o.n, o.id); END LOOP;
                END $$
                """)).isEmpty();
    }

    @Test
    void generatedScriptsGiveTheSameRowsOrAreRefused() {
        RandomScript generator = new RandomScript(new Random(Long.getLong("scripts.seed", 1)));
        int count = Integer.getInteger("scripts.count", 30);
        int refused = 0;
        for (int i = 0; i < count; i++) {
            if (i % 5 == 4) {
                fill();
            }
            Optional<String> refusal = run(generator.next());
            refusal.ifPresent(cause -> assertThat(cause).contains("may need the rows of several shards"));
            refused += refusal.isPresent() ? 1 : 0;
        }
        assertThat(refused).as("both outcomes are common").isBetween(count / 5, count * 4 / 5);
    }

    /** Returns the refusal, if any. */
    private Optional<String> run(String script) {
        SchemaFolder next = Schemas.plus(applied, LAYOUT, script);
        Optional<String> refusal = Optional.empty();
        try {
            cluster.migrate(next);
            applied = next;
            Script.parse("oracle", script).statements().forEach(statement -> statement.run(cluster.oracle()));
        } catch (FanfoldException e) {
            refusal = Optional.of(e.describe());
        }
        String query = """
                SELECT 'customers' || t::text FROM customers t UNION ALL SELECT 'orders' || t::text FROM orders t
                UNION ALL SELECT 'items' || t::text FROM items t UNION ALL SELECT 'stats' || ROW(email, n)::text FROM stats
                """;
        List<String> rows = new ArrayList<>();
        for (int shard = 0; shard < 3; shard++) {
            try (Session session = cluster.connect(shard)) {
                rows.addAll(session.texts(query));
                assertThat(TableCopy.digest(session, "products"))
                        .as(script)
                        .isEqualTo(TableCopy.digest(cluster.oracle(), "products"));
            }
        }
        assertThat(rows)
                .as(script)
                .containsExactlyInAnyOrderElementsOf(cluster.oracle().texts(query));
        return refusal;
    }
}
