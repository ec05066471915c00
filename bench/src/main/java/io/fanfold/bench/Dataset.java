package io.fanfold.bench;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.lifecycle.ClusterMigration;
import io.fanfold.lifecycle.ShardAdmin;
import io.fanfold.schema.Ids;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.topology.Cluster;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/** The orders on Fanfold's shards, and the same rows in each peer that keeps its own. Loading is skipped where it was done before. */
record Dataset(Database reference, List<Database> shards, long rows, SchemaFolder schema) {
    private static final List<String> SHARDED = List.of("orders", "order_items", "new_orders");

    void loadShards() {
        ClusterMigration.run(
                reference, Optional.empty(), isLoaded(shards.get(0)) ? schema : tablesOnly(), System.err::println);
        try (Cluster cluster = Cluster.open(reference, Optional.empty())) {
            ShardAdmin admin = new ShardAdmin(cluster);
            shards.stream()
                    .filter(shard -> cluster.map().find(shard.label()).isEmpty())
                    .forEach(shard -> admin.add(
                            shard.label(), new ShardAdmin.Settings(shard.url().toString(), null, null, null)));
            Parallel.each(cluster.map().shards(), admin::join);
        }
        List<Database> empty = shards.stream().filter(shard -> !isLoaded(shard)).toList();
        Parallel.each(empty, this::generate);
        ClusterMigration.run(reference, Optional.empty(), schema, System.err::println);
        Parallel.each(empty, Dataset::settle);
    }

    /** Fills a plain PostgreSQL, or a Citus coordinator, which gets one shard for each of its workers. */
    void loadCopy(Database copy) {
        if (isLoaded(copy)) {
            return;
        }
        try (Session session = copy.connect()) {
            boolean citus = session.test("SELECT true FROM pg_extension WHERE extname = 'citus'");
            session.execute(String.join("", tablesOnly().scripts().values())
                    + "ALTER TABLE order_items DROP CONSTRAINT order_items_order_id_fkey");
            if (citus) {
                session.execute("""
                        ALTER TABLE order_items DROP CONSTRAINT order_items_pkey, ADD PRIMARY KEY (order_id, id);
                        SELECT set_config('citus.shard_count', count(*)::text, false) FROM citus_get_active_worker_nodes();
                        SELECT create_reference_table('countries'), create_distributed_table('orders', 'id'),
                               create_distributed_table('order_items', 'order_id'), create_distributed_table('new_orders', 'id')
                        """);
            }
            SHARDED.forEach(table -> shards.forEach(shard -> transfer(shard, session, table)));
            schema.scripts().tailMap("V2").values().forEach(session::execute);
        }
        settle(copy);
    }

    /** Foreign partitions over the shards, in two schemas: {@code near} fetches few rows at a time, and {@code far} many. */
    void linkForeign(Database hub, String password) {
        StringBuilder sql = new StringBuilder(
                "DROP SCHEMA IF EXISTS near, far CASCADE; DROP EXTENSION IF EXISTS postgres_fdw CASCADE;"
                        + " CREATE EXTENSION postgres_fdw; DROP TABLE IF EXISTS countries, orders, order_items, new_orders;");
        tablesOnly().scripts().values().forEach(sql::append);
        for (int i = 0; i < shards.size(); i++) {
            DatabaseUrl url = shards.get(i).url();
            sql.append("""
                    CREATE SERVER s%1$d FOREIGN DATA WRAPPER postgres_fdw OPTIONS
                        (host '%2$s', port '%3$d', dbname '%4$s', async_capable 'true', batch_size '1000', parallel_commit 'true',
                         application_name 'fanfold');
                    CREATE USER MAPPING FOR CURRENT_USER SERVER s%1$d OPTIONS (user '%5$s', password %6$s);
                    """.formatted(i, url.host(), url.port(), url.database(), url.user(), literal(password)));
        }
        Map.of("near", 50, "far", 5000).forEach((name, fetchSize) -> {
            sql.append("CREATE SCHEMA " + name + ";");
            for (String table : SHARDED) {
                sql.append("CREATE TABLE %s.%s (LIKE public.%2$s INCLUDING DEFAULTS) PARTITION BY RANGE (%s);"
                        .formatted(name, table, table.equals("order_items") ? "order_id" : "id"));
                for (int i = 0; i < shards.size(); i++) {
                    sql.append(
                            ("CREATE FOREIGN TABLE %1$s.%2$s_%3$d PARTITION OF %1$s.%2$s FOR VALUES FROM (%4$d) TO (%5$d)"
                                            + " SERVER s%3$d OPTIONS (schema_name 'public', table_name '%2$s', fetch_size '%6$d');")
                                    .formatted(name, table, i, i * Ids.PER_SEED, (i + 1) * Ids.PER_SEED, fetchSize));
                }
            }
        });
        // Otherwise the planner fetches every row and sorts here, rather than merging sorted streams.
        run(
                hub,
                sql + "ANALYZE countries; ALTER DATABASE "
                        + identifier(hub.url().database()) + " SET enable_sort = off");
    }

    void clearInserts(List<Database> copies) {
        Stream.concat(shards.stream(), copies.stream()).forEach(database -> run(database, "TRUNCATE new_orders"));
    }

    private void generate(Database shard) {
        int index = shards.indexOf(shard);
        run(shard, String.format(Locale.ROOT, """
            SET session_replication_role = replica;
            SELECT setseed(%1$d / 1000.0);
            INSERT INTO orders (created_at, status, customer, country_code, total, paid_at)
            SELECT at, CASE WHEN r < 0.0001 THEN 'disputed' WHEN r < 0.4 THEN 'paid' WHEN r < 0.8 THEN 'shipped' ELSE 'pending' END,
                   (ARRAY['a', 'B', 'c', 'D', 'é', 'Ö', 'z'])[1 + floor(random() * 7)] || 'ustomer ' || floor(random() * 500000),
                   'C' || floor(random() * 20), round((random() * 500)::numeric, 2), at + %3$d * interval '2 years'
            FROM (SELECT timestamptz '2025-01-01' + floor(random() * 31536000000) * interval '1 ms' AS at, random() AS r
                  FROM generate_series(1, %2$d) ORDER BY 1) times;
            INSERT INTO order_items (order_id, quantity)
            SELECT id, n FROM (SELECT id FROM orders ORDER BY id DESC LIMIT 100000) recent, generate_series(1, 2) n;
            """, index, rows / shards.size(), index == shards.size() - 1 ? 1 : 0));
    }

    private SchemaFolder tablesOnly() {
        return new SchemaFolder(schema.layoutText(), schema.scripts().headMap("V2"));
    }

    private static boolean isLoaded(Database database) {
        try (Session session = database.connect()) {
            return session.test("SELECT to_regclass('orders') IS NOT NULL")
                    && session.test("SELECT true FROM orders LIMIT 1");
        }
    }

    private static void settle(Database database) {
        run(database, "VACUUM (FREEZE, ANALYZE) orders, order_items, countries");
        run(database, "CHECKPOINT");
    }

    private static void run(Database database, String sql) {
        try (Session session = database.connect()) {
            session.execute(sql);
        }
    }

    private static void transfer(Database shard, Session target, String table) {
        try (Session source = shard.connect();
                OutputStream in = new PGCopyOutputStream(
                        target.connection().unwrap(PGConnection.class), "COPY " + table + " FROM STDIN")) {
            source.connection().unwrap(PGConnection.class).getCopyAPI().copyOut("COPY " + table + " TO STDOUT", in);
        } catch (SQLException | IOException e) {
            throw new IllegalStateException(e);
        }
    }
}
