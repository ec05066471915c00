package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.Cluster;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Scripts as people write and dump them, and what a shard that joins later makes of them. */
class ScriptFormsTest {
    private static final String LAYOUT = "{sharded: [notes, events], reference: [tags]}";
    private static final SchemaFolder START = Schemas.of(LAYOUT, """
            CREATE TABLE tags (id serial PRIMARY KEY, name text NOT NULL, updated_at timestamptz, token uuid DEFAULT gen_random_uuid() UNIQUE);
            CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at := now(); RETURN NEW; END';
            CREATE TRIGGER touch BEFORE UPDATE ON tags FOR EACH ROW EXECUTE FUNCTION touch();
            CREATE TABLE notes (id bigserial PRIMARY KEY, token uuid REFERENCES tags (token) ON DELETE CASCADE, body text);
            CREATE TABLE events (id bigserial, kind integer, PRIMARY KEY (id, kind)) PARTITION BY LIST (kind);
            CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
            INSERT INTO tags (name) VALUES ('first');
            INSERT INTO notes (token, body) SELECT token, 'welcome' FROM tags;
            """);

    private final TestCluster cluster = new TestCluster(START, 2);
    private SchemaFolder applied = START;

    @AfterEach
    void stop() {
        cluster.close();
    }

    @Test
    void dumpsRolesAndConcurrentCommandsPassAndReplay() {
        String role = "author_" + cluster.reference().url().database();
        apply(
                """
                \\restrict abc
                SET statement_timeout = 0;
                SELECT pg_catalog.set_config('search_path', '', false);
                SET row_security = off;
                COPY public.tags (id, name) FROM stdin;
                7\tdumped
                \\.
                SELECT pg_catalog.setval('public.tags_id_seq', 7, true);
                \\unrestrict abc
                """,
                "/* header */ BEGIN; CREATE ROLE " + role + "; GRANT ALL ON tags, notes TO " + role + "; SET ROLE "
                        + role
                        + "; UPDATE tags SET name = upper(name); UPDATE notes SET body = current_user; NOTIFY pgrst; COMMIT",
                "DO $$ BEGIN CREATE ROLE " + role + "_2; EXCEPTION WHEN duplicate_object THEN NULL; END $$; GRANT "
                        + role + " TO " + role + "_2; ALTER ROLE " + role
                        + " SET work_mem = 999; GRANT SELECT ON notes TO " + role + "_2",
                "REINDEX TABLE CONCURRENTLY notes",
                "SET lock_timeout = '5s'; ALTER TABLE events DETACH PARTITION events_0 CONCURRENTLY",
                "DROP TABLE events_0; CREATE TYPE mood AS ENUM ('a')",
                "ALTER TYPE mood ADD VALUE 'b'",
                "ALTER TABLE notes ADD mood mood DEFAULT 'b'",
                "VACUUM notes");
        cluster.join(TestServers.newDatabase(""));

        Api api = cluster.api();
        assertThat(api.insert("tags", "{'name': 'next'}").at("/0/id").asInt()).isEqualTo(8);
        assertThat(api.get("/rest/v1/notes?select=body,mood,tags(name)").text())
                .isEqualTo("[{\"body\":\"" + role + "\",\"mood\":\"b\",\"tags\":{\"name\":\"FIRST\"}}]");
        assertCopiesAreEqual();
    }

    @Test
    void aShardJoinsWhateverRowsTheScriptsFound() {
        cluster.api().insert("tags", "[{'name': 'api'}, {'name': 'gone'}]");
        apply("""
                INSERT INTO tags (name) VALUES ((SELECT name || '2' FROM tags WHERE name = 'api'));
                DO $$ DECLARE found_id integer; BEGIN SELECT id INTO STRICT found_id FROM tags WHERE name = 'api'; END $$;
                ALTER TABLE tags ADD owner integer;
                UPDATE tags SET owner = (SELECT id FROM tags WHERE name = 'api');
                ALTER TABLE tags ALTER owner SET NOT NULL;
                DO $$ DECLARE tag record; BEGIN
                    FOR tag IN SELECT id FROM tags LOOP
                        EXECUTE format('CREATE TABLE events_%1$s PARTITION OF events FOR VALUES IN (%1$s)', tag.id);
                    END LOOP;
                END $$;
                ALTER TABLE tags ADD CONSTRAINT short CHECK (length(name) < 4) NOT VALID;
                """, "CREATE INDEX ON events_3 (id)");
        cluster.api().delete("/rest/v1/tags?name=eq.gone").expect(204);
        repeatable("CREATE FUNCTION old() RETURNS integer RETURN 1");
        apply("ALTER TABLE notes ADD n integer DEFAULT old()");
        repeatable("ALTER FUNCTION old RENAME TO renamed");

        cluster.join(TestServers.newDatabase(""));

        assertThat(cluster.onEachShard("SELECT count(*) FROM pg_partition_tree('events')"))
                .containsExactly(6L, 6L, 6L);
        assertThat(cluster.onEachShard("SELECT count(*) FROM notes")).containsExactly(1L, 0L, 0L);
        assertCopiesAreEqual();
    }

    @Test
    void nothingOfARefusedSchemaStays() {
        cluster.onShard(1, "INSERT INTO notes (body) VALUES ('twin'), ('twin')");
        String harmless = "ALTER TABLE tags ADD harmless integer";
        String unique = "CREATE UNIQUE INDEX broken ON notes (body) WHERE body <> 'twin'";
        String concurrently = "CREATE INDEX CONCURRENTLY harmless ON notes (token)";
        Map<List<String>, String> causes = Map.of(
                List.of(unique, harmless), "no single shard",
                List.of(harmless, concurrently, unique), "no single shard",
                List.of(unique.replace("INDEX", "INDEX CONCURRENTLY")), "no single shard",
                List.of("CREATE TABLE broken ()", concurrently), "not listed",
                List.of(unique, "DROP INDEX broken; " + harmless + "; UPDATE notes SET body = 1 / (length(body) - 4)"),
                        "division by zero",
                List.of("CREATE UNIQUE INDEX CONCURRENTLY broken ON notes ((id / 1000), body)"), "no single shard",
                List.of(concurrently + "; CREATE INDEX CONCURRENTLY broken ON notes ((1 / (length(body) - 4)))"),
                        "division by zero",
                List.of(harmless + "; DO $$ BEGIN EXECUTE format('CREATE INDEX %I ON notes (body)', now()); END $$"),
                        "joins later");

        causes.forEach((scripts, cause) -> {
            assertRefused(cause, scripts.toArray(String[]::new));
            String left =
                    "SELECT count(*) FROM pg_class c LEFT JOIN pg_attribute ON attrelid = c.oid WHERE 'harmless' IN (relname, attname) OR relname = 'broken'";
            assertThat(cluster.sum(left)).as("%s", scripts).isZero();
            try (Session reference = cluster.reference().connect()) {
                assertThat(reference.number(left)).as("%s", scripts).isZero();
            }
        });

        apply(unique, "DROP INDEX broken");
    }

    @Test
    void aReadOnlyShardKeepsItsRows() {
        cluster.onShard(1, "INSERT INTO notes (token) SELECT token FROM tags; INSERT INTO events (kind) VALUES (0)");
        cluster.api().patch("/admin/v1/shards/s1", "{\"read_only\": true}").expect(200);

        for (String script : List.of(
                "DELETE FROM notes",
                "TRUNCATE notes",
                "UPDATE notes SET body = 'x'",
                "DELETE FROM tags",
                "DROP TABLE events_0")) {
            assertRefused("shard s1, which is read-only", script);
        }
        apply(
                "ALTER TABLE notes ALTER body TYPE varchar(9); INSERT INTO notes (body) VALUES ('more'); DELETE FROM notes WHERE body = 'welcome'");

        assertThat(cluster.onEachShard("SELECT (SELECT count(*) FROM notes) + (SELECT count(*) FROM events)"))
                .containsExactly(1L, 2L);
    }

    private void apply(String... scripts) {
        applied = Schemas.plus(applied, LAYOUT, scripts);
        cluster.migrate(applied);
    }

    private void repeatable(String script) {
        SortedMap<String, String> scripts = new TreeMap<>(applied.scripts());
        scripts.put("R__functions.sql", script);
        applied = new SchemaFolder(LAYOUT, scripts);
        cluster.migrate(applied);
    }

    private void assertRefused(String cause, String... scripts) {
        assertThatThrownBy(() -> cluster.migrate(Schemas.plus(applied, LAYOUT, scripts)))
                .as("%s", List.of(scripts))
                .isInstanceOfSatisfying(
                        FanfoldException.class, e -> assertThat(e.describe()).contains(cause));
    }

    private void assertCopiesAreEqual() {
        try (Cluster opened = cluster.open()) {
            assertThat(Copies.verify(opened).values()).hasSize(3).allMatch(List::isEmpty);
        }
    }
}
