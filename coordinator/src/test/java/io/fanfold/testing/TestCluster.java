package io.fanfold.testing;

import static io.fanfold.database.Quote.identifiers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.Coordinator;
import io.fanfold.cli.TestFlags;
import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.fanout.Node;
import io.fanfold.lifecycle.ClusterMigration;
import io.fanfold.lifecycle.ShardAdmin;
import io.fanfold.metadata.ChangeFeed;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.Shard;
import io.fanfold.topology.View;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.postgresql.PGConnection;

/** A cluster on real databases, with coordinators in this JVM and one PostgreSQL, the oracle, to compare it with. */
public final class TestCluster implements AutoCloseable {
    private final Database reference;
    private final List<DatabaseUrl> shards = new ArrayList<>();
    private final List<Coordinator> coordinators = new ArrayList<>();
    private final List<Cli> processes = new CopyOnWriteArrayList<>();
    private Optional<Path> clusterFile;
    private SchemaFolder schema;
    private Session oracle;
    private Api api;

    /** With all databases on the shared server. */
    public TestCluster(SchemaFolder schema, int shardCount) {
        this(
                schema,
                TestServers.newDatabase(""),
                Stream.generate(() -> TestServers.newDatabase(""))
                        .limit(shardCount)
                        .toList(),
                TestServers.clusterFile());
    }

    public TestCluster(
            SchemaFolder schema, DatabaseUrl referenceUrl, List<DatabaseUrl> shardUrls, Optional<Path> clusterFile) {
        this(schema, referenceUrl, clusterFile);
        migrate(schema);
        try (Cluster cluster = open()) {
            cluster.map().shards().forEach(shard -> shards.add(DatabaseUrl.parse(shard.url())));
            ShardAdmin admin = new ShardAdmin(cluster);
            for (DatabaseUrl url : shardUrls) {
                admin.add(
                        "s" + shards.size(),
                        new ShardAdmin.Settings(
                                url.toString(),
                                TestServers.fromWithin(referenceUrl).toString(),
                                null,
                                null));
                shards.add(url);
            }
            Parallel.each(cluster.map().shards(), admin::join);
        }
    }

    private TestCluster(SchemaFolder schema, DatabaseUrl referenceUrl, Optional<Path> clusterFile) {
        this.schema = schema;
        this.clusterFile = clusterFile;
        reference = new Database(Database.REFERENCE_LABEL, referenceUrl, any -> Optional.of(TestServers.password()));
    }

    /** A cluster that is there already, with the default store. Nothing runs on it. */
    static TestCluster existing(SchemaFolder schema, DatabaseUrl referenceUrl, List<DatabaseUrl> shardUrls) {
        TestCluster cluster = new TestCluster(schema, referenceUrl, Optional.empty());
        cluster.shards.addAll(shardUrls);
        return cluster;
    }

    public Cluster open() {
        return Cluster.open(reference, clusterFile);
    }

    public Database reference() {
        return reference;
    }

    public DatabaseUrl shardUrl(int index) {
        return shards.get(index);
    }

    public void useOracle(Session session) {
        oracle = session;
    }

    /** The first coordinator's view as it is now. */
    public View view() {
        api();
        return coordinators.get(0).topology().view();
    }

    public void useClusterFile(Path file) {
        clusterFile = Optional.of(file);
    }

    /** Returns what the command would print. */
    public List<String> migrate(SchemaFolder folder) {
        List<String> lines = new ArrayList<>();
        ClusterMigration.run(reference, clusterFile, folder, lines::add);
        schema = folder;
        return lines;
    }

    /** A client of the first coordinator, with the admin token. */
    public synchronized Api api() {
        if (api == null) {
            api = newCoordinator();
        }
        return api;
    }

    /** @param flags as {@code serve} takes them */
    public Api newCoordinator(String... flags) {
        Coordinator coordinator = new Coordinator(open(), TestFlags.settings(flags));
        coordinators.add(coordinator);
        return new Api(coordinator.port(), Api.ADMIN);
    }

    /** Runs a command of this cluster in a process of its own. */
    public Cli cli(String... words) {
        List<String> all = new ArrayList<>(List.of(words));
        all.add("--reference-url=" + reference.url());
        clusterFile.ifPresent(file -> all.add("--fdb-cluster-file=" + file));
        Cli process = new Cli(Map.of(), all);
        processes.add(process);
        return process;
    }

    /** Adds a shard through the API, and does not wait for it. */
    public String addShard(Api through, DatabaseUrl url) {
        String name = "s" + shards.size();
        through.post(
                        "/admin/v1/shards",
                        "{\"name\": \"%s\", \"url\": \"%s\", \"reference_url\": \"%s\"}"
                                .formatted(name, url, TestServers.fromWithin(reference.url())))
                .expect(202);
        shards.add(url);
        return name;
    }

    /** Adds a shard and joins it, in one try: any failure is thrown. No coordinator's second try can hide one. */
    public void join(DatabaseUrl url) {
        String name = "s" + shards.size();
        try (Cluster cluster = open()) {
            ShardAdmin admin = new ShardAdmin(cluster);
            ShardAdmin.Settings settings = new ShardAdmin.Settings(
                    url.toString(), TestServers.fromWithin(reference.url()).toString(), null, null);
            Shard added = admin.add(name, settings).shard(name);
            shards.add(url);
            admin.join(added);
            List<ChangeFeed.Entry> changes = cluster.store()
                    .run(transaction -> ChangeFeed.readAfter(transaction, ChangeFeed.horizon(transaction)));
            assertThat(changes)
                    .extracting(entry -> MapChange.of(entry).shard())
                    .as("the errors that any try has noted")
                    .noneMatch(shard -> shard != null && shard.name().equals(name) && shard.error() != null);
            assertThat(cluster.map().shard(name).phase()).isEqualTo(Shard.Phase.ACTIVE);
        }
    }

    public Session connect(int shard) {
        return TestServers.database(shards.get(shard)).connect();
    }

    public void onShard(int shard, String sql) {
        try (Session session = connect(shard)) {
            session.execute(sql);
        }
    }

    public void onReference(String sql) {
        try (Session session = reference.connect()) {
            session.execute(sql);
        }
    }

    /** The query's one value on each shard. */
    public List<Long> onEachShard(String query) {
        return IntStream.range(0, shards.size())
                .mapToObj(shard -> {
                    try (Session session = connect(shard)) {
                        return session.number(query);
                    }
                })
                .toList();
    }

    public long sum(String query) {
        return onEachShard(query).stream().mapToLong(Long::longValue).sum();
    }

    /** One PostgreSQL with the same migrations. */
    public synchronized Session oracle() {
        if (oracle == null) {
            Database database = TestServers.database(TestServers.newDatabase(""));
            oracle = database.connect();
            schema.scripts().values().forEach(oracle::execute);
        }
        return oracle;
    }

    /** The query's rows on the oracle, as {@code to_json} renders them. */
    public JsonNode expected(String query) {
        return Api.parse(oracle().resultsOnce(
                        "SELECT coalesce(json_agg(q), '[]') FROM (" + query + ") q", row -> row.getString(1))
                .get(0)
                .get(0));
    }

    /** Makes the oracle hold all the rows of the cluster. */
    public void gather() {
        try (Session source = reference.connect()) {
            oracle().transaction(() -> {
                oracle.execute("SET LOCAL session_replication_role = replica");
                for (Table table : Catalog.read(source).tables().values()) {
                    oracle.execute("DELETE FROM " + table.sql());
                    for (int shard = 0; shard < (table.sharded() ? shards.size() : 1); shard++) {
                        try (Session from = table.sharded() ? connect(shard) : reference.connect()) {
                            copy(from, table);
                        }
                    }
                }
            });
        }
    }

    /** Asserts that the cluster serves just the rows that the oracle has, and that every copy of a reference table does. */
    public void assertEqualsOracle(Api through) {
        try (Session source = reference.connect()) {
            for (Table table : Catalog.read(source).tables().values()) {
                assertThat(through.get("/rest/v1/" + Api.encode(table.name()).replace("+", "%20"))
                                .expect(200)
                                .json())
                        .as(table.name())
                        .isEqualTo(expected("SELECT * FROM " + table.sql() + " ORDER BY "
                                + identifiers(table.relation().primaryKey())));
                for (int shard = 0; !table.sharded() && shard < shards.size(); shard++) {
                    try (Session copy = connect(shard)) {
                        await().atMost(Duration.ofSeconds(30))
                                .untilAsserted(() -> assertThat(TableCopy.digest(copy, table.sql()))
                                        .isEqualTo(TableCopy.digest(source, table.sql())));
                    }
                }
            }
        }
    }

    /** Stops everything, and asserts that no connection, transaction or thread was left behind. */
    @Override
    public void close() {
        processes.forEach(Cli::close);
        try {
            for (Coordinator coordinator : coordinators) {
                View view = coordinator.topology().view();
                await("borrowed connections")
                        .pollDelay(Duration.ZERO)
                        .pollInterval(Duration.ofMillis(7))
                        .until(() -> view.reference().borrowed()
                                        + view.shards().stream()
                                                .mapToInt(Node::borrowed)
                                                .sum()
                                == 0);
            }
        } finally {
            Parallel.each(coordinators, Coordinator::close);
            Optional.ofNullable(oracle).ifPresent(Session::close);
        }
        try (Cluster cluster = open()) {
            Parallel.each(cluster.map().serving(), shard -> {
                cluster.subscription(shard).drop();
                try (Session session = cluster.connect(shard)) {
                    await("open transactions").pollDelay(Duration.ZERO).until(() -> !session.test("""
                            SELECT true FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'
                            UNION SELECT true FROM pg_prepared_xacts WHERE database = current_database()
                            """));
                }
            });
        }
    }

    private void copy(Session from, Table table) {
        String columns = identifiers(table.relation().storedColumns());
        try {
            ByteArrayOutputStream rows = new ByteArrayOutputStream();
            from.connection()
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY (SELECT " + columns + " FROM " + table.sql() + ") TO STDOUT", rows);
            oracle.connection()
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn(
                            "COPY " + table.sql() + " (" + columns + ") FROM STDIN",
                            new ByteArrayInputStream(rows.toByteArray()));
        } catch (SQLException | IOException e) {
            throw new IllegalStateException(e);
        }
    }
}
