package io.fanfold.ids;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** No ID comes twice, whatever a script, a setting or a crash does to a counter. */
class CounterTest {
    private static final String LAYOUT = "sharded: [notes, drafts]";
    private static final SchemaFolder START = Schemas.of(LAYOUT, """
            CREATE TABLE notes (id bigserial PRIMARY KEY);
            CREATE UNLOGGED TABLE drafts (id bigserial PRIMARY KEY);
            """);

    private final Map<String, Set<Long>> seen = Map.of("notes", new HashSet<>(), "drafts", new HashSet<>());

    @Test
    void notAfterOneBackendIsKilled() throws IOException {
        LocalPostgres server = TestServers.newServers(1).get(0);
        try (TestCluster cluster =
                new TestCluster(START, TestServers.newDatabase(""), List.of(server.url()), TestServers.clusterFile())) {
            cluster.onShard(0, "ALTER DATABASE postgres SET synchronous_commit = off");
            Cli first = cluster.cli("serve");
            seen.keySet().forEach(table -> take(first.api(), table));
            first.close();

            try (Session victim = cluster.connect(0)) {
                ProcessHandle.of(victim.number("SELECT pg_backend_pid()"))
                        .orElseThrow()
                        .destroyForcibly();
                await().until(() -> !victim.connection().isValid(1));
            }
            String crashed = "SELECT count(*) FROM _fanfold.seeds WHERE incarnation <> _fanfold.incarnation(counter)";
            await().atMost(Duration.ofSeconds(60)).ignoreExceptions().until(() -> cluster.sum(crashed) == 2);

            assertThatThrownBy(() -> insertBySql(cluster, "drafts")).hasMessageContaining("may have been set back");
            seen.keySet().forEach(table -> take(cluster.api(), table));
            insertBySql(cluster, "drafts");
        } finally {
            server.stop();
        }
    }

    @Test
    void notAfterAScriptOrAnOperatorSetsACounterBackOrReplacesIt() {
        try (TestCluster cluster = new TestCluster(START, 1)) {
            Api api = cluster.api();
            SchemaFolder applied = START;
            take(api, "notes");
            for (String script : List.of(
                    "TRUNCATE notes RESTART IDENTITY",
                    "SELECT setval('notes_id_seq', 1)",
                    "CREATE SEQUENCE other; ALTER TABLE notes ALTER id SET DEFAULT nextval('other'); DROP SEQUENCE notes_id_seq",
                    "CREATE TABLE swapped (id bigserial PRIMARY KEY); INSERT INTO swapped SELECT id FROM notes; DROP TABLE notes; ALTER TABLE swapped RENAME TO notes",
                    "INSERT INTO notes SELECT last_value + 5 FROM swapped_id_seq")) {
                applied = Schemas.plus(applied, LAYOUT, script);
                cluster.migrate(applied);
                seen.get("notes").add(cluster.sum("SELECT coalesce(max(id), 0) FROM notes"));
                insertBySql(cluster, "notes");
                take(cluster.newCoordinator(), "notes");
            }

            cluster.onShard(0, "SELECT setval('swapped_id_seq', 1)");

            insertBySql(cluster, "notes");
            take(api, "notes");
        }
    }

    @Test
    void idleTablesCostTheStoreNoCommitAndALostMarkComesBack() {
        String tables = IntStream.range(0, 20).mapToObj(i -> "t" + i).collect(joining(", "));
        SchemaFolder schema = Schemas.of(
                "sharded: [" + tables + "]",
                tables.replaceAll("(t\\d+),?", "CREATE TABLE $1 (id bigint PRIMARY KEY);"));
        try (TestCluster cluster = new TestCluster(
                        schema, TestServers.newDatabase(""), List.of(TestServers.newDatabase("")), Optional.empty());
                Session reference = cluster.reference().connect()) {
            cluster.api();
            await().until(() -> cluster.sum("SELECT min(ceiling) FROM _fanfold.seeds") > 0);
            String commits = "SELECT version FROM _fanfold.store";
            long before = reference.number(commits);

            // The feed's subscriber may renew itself meanwhile.
            await().during(Duration.ofMillis(2500)).until(() -> reference.number(commits) - before <= 2);

            String mark = " FROM _fanfold.metadata WHERE position('ids' IN key) > 0";
            String value = reference.text("DELETE" + mark + " RETURNING value");
            await().until(() -> reference.texts("SELECT value" + mark).equals(List.of(value)));
        }
    }

    private void take(Api api, String table) {
        List<Long> ids = api.ids(table, "{'count': 50000}");
        assertThat(ids.stream().filter(id -> !seen.get(table).add(id)).count())
                .as("repeated IDs of " + table)
                .isZero();
    }

    private void insertBySql(TestCluster cluster, String table) {
        try (Session session = cluster.connect(0)) {
            session.execute("SET application_name = psql");
            assertThat(seen.get(table).add(session.number("INSERT INTO " + table + " DEFAULT VALUES RETURNING id")))
                    .isTrue();
        }
    }
}
