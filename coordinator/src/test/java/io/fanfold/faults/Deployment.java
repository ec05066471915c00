package io.fanfold.faults;

import static io.fanfold.schema.SystemSchema.REFERENCE_SEED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.local.Ports;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/** The cluster of a fault run: a server for each database, and two coordinators and a worker in processes of their own. */
final class Deployment implements AutoCloseable {
    /** The shards that stay. Others come and go. */
    static final int SHARDS = 3;

    static final int PROCESSES = 3;
    /** Accounts with the numbers {@code n} from 0, which no client changes. */
    static final int FIXED_ROWS = 3000;

    private static final String LAYOUT = "sharded: [accounts, entries]\nreference: [labels]";

    private final List<LocalPostgres> started = new ArrayList<>(TestServers.newServers(1 + SHARDS));
    private final Map<Integer, LocalPostgres> servers = new HashMap<>();
    private final SortedMap<Integer, DatabaseUrl> databases = new TreeMap<>();
    private final List<Integer> ports = List.of(Ports.free(), Ports.free());
    private final Cli[] processes = new Cli[PROCESSES];
    private final TestCluster cluster;
    private SchemaFolder schema = Schemas.of(LAYOUT, """
            CREATE TABLE labels (id serial PRIMARY KEY, write bigint, note text);
            CREATE TABLE accounts (id bigserial PRIMARY KEY, write bigint, note text, n integer, scripts integer NOT NULL DEFAULT 1);
            CREATE TABLE entries (id bigserial PRIMARY KEY, write bigint, note text, account_id bigint NOT NULL REFERENCES accounts);
            """);

    Deployment() {
        IntStream.rangeClosed(0, SHARDS).forEach(i -> place(REFERENCE_SEED + i, started.get(i)));
        for (int seed : databases.keySet()) {
            // With this default, a crash loses what Fanfold has not made durable itself.
            execute(seed, "ALTER DATABASE postgres SET synchronous_commit = off");
        }
        cluster = new TestCluster(
                schema,
                databases.get(REFERENCE_SEED),
                List.copyOf(databases.tailMap(0).values()),
                TestServers.clusterFile());
        for (int seed = 0; seed < SHARDS; seed++) {
            execute(
                    seed,
                    "INSERT INTO accounts (n) SELECT generate_series(%d, %d, %d)"
                            .formatted(seed, FIXED_ROWS - 1, SHARDS));
        }
        Parallel.each(IntStream.range(0, PROCESSES).boxed().toList(), this::launch);
    }

    static void until(String what, Callable<Boolean> condition) {
        await(what)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .atMost(Duration.ofSeconds(120))
                .until(condition);
    }

    TestCluster cluster() {
        return cluster;
    }

    Api anyCoordinator(Random random) {
        return new Api(ports.get(random.nextInt(ports.size())), Api.DATA);
    }

    Api admin() {
        return new Api(ports.get(0), Api.ADMIN);
    }

    Cli process(int index) {
        return processes[index];
    }

    void launch(int index) {
        Cli process = index < ports.size()
                ? cluster.cli("serve", "--no-export-worker", "--port=" + ports.get(index))
                : cluster.cli("worker");
        processes[index] = process.awaitOutput("ready");
    }

    LocalPostgres server(int seed) {
        return servers.get(seed);
    }

    void stopAtEnd(LocalPostgres server) {
        started.add(server);
    }

    void place(int seed, LocalPostgres server) {
        servers.put(seed, server);
        databases.put(seed, server.url());
    }

    /** By seed, for a fault to add to and remove from. */
    SortedMap<Integer, DatabaseUrl> databases() {
        return databases;
    }

    Session connect(int seed) {
        return TestServers.database(databases.get(seed)).connect();
    }

    void execute(int seed, String sql) {
        try (Session session = connect(seed)) {
            session.execute(sql);
        }
    }

    SchemaFolder schema() {
        return schema;
    }

    /** Adds a script to the folder, and returns the column that it adds. Each fixed row counts the scripts that ran on it. */
    String addScript() {
        String column = "added_" + schema.scripts().size();
        schema = Schemas.plus(schema, LAYOUT, """
                ALTER TABLE accounts ADD COLUMN %s text;
                UPDATE accounts SET scripts = scripts + 1 WHERE n >= 0;
                """.formatted(column));
        return column;
    }

    /** Waits until nothing is in doubt and every copy equals its source, and returns the rows that clients have written. */
    List<History.Row> settledRows() {
        await().pollDelay(Duration.ZERO).atMost(Duration.ofSeconds(120)).untilAsserted(() -> {
            assertThat(onEach("SELECT string_agg(gid, ' ') FROM pg_prepared_xacts")
                            .values())
                    .as("prepared transactions")
                    .containsOnlyNulls();
            Map<Integer, String> labels = onEach(
                    "SELECT count(*) || ' rows, ' || md5(string_agg(id || ':' || write, ',' ORDER BY id)) FROM labels");
            assertThat(labels.values()).as("the copies %s", labels).containsOnly(labels.get(REFERENCE_SEED));
        });
        List<History.Row> rows = new ArrayList<>();
        for (int seed : databases.keySet()) {
            try (Session session = connect(seed)) {
                for (String table : seed == REFERENCE_SEED ? List.of("labels") : List.of("accounts", "entries")) {
                    rows.addAll(session.list(
                            "SELECT write, id FROM " + table + " WHERE write IS NOT NULL",
                            row -> new History.Row(row.getLong(1), table, row.getLong(2), seed)));
                }
            }
        }
        return rows;
    }

    /** The shards on which some script has not run exactly once. */
    List<Integer> shardsOutOfStep() {
        String query = "SELECT count(*) FROM accounts WHERE n >= 0 AND scripts <> "
                + schema.scripts().size();
        return IntStream.range(0, SHARDS)
                .filter(seed -> !text(seed, query).equals("0"))
                .boxed()
                .toList();
    }

    @Override
    public void close() {
        try {
            cluster.close();
        } finally {
            started.forEach(LocalPostgres::stop);
        }
    }

    private Map<Integer, String> onEach(String query) {
        Map<Integer, String> values = new TreeMap<>();
        databases.keySet().forEach(seed -> values.put(seed, text(seed, query)));
        return values;
    }

    private String text(int seed, String query) {
        try (Session session = connect(seed)) {
            return session.text(query);
        }
    }
}
