package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Parallel;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MigrationTest {
    private static final String LAYOUT = "{sharded: [notes], reference: [tags]}";
    private static final SchemaFolder START =
            Schemas.of(LAYOUT, """
            BEGIN;
            CREATE TABLE tags (id serial PRIMARY KEY, name text NOT NULL);
            CREATE TABLE notes (id bigserial PRIMARY KEY, tag_id integer REFERENCES tags, body text);
            CREATE VIEW long_notes AS SELECT id FROM notes;
            INSERT INTO tags (name) VALUES ('first');
            COMMIT;
            """, "INSERT INTO notes (tag_id, body) VALUES (1, 'welcome')");

    private final TestCluster cluster = new TestCluster(START, 2);
    private final Api api = cluster.api();

    @AfterEach
    void stop() {
        cluster.close();
    }

    @Test
    void scriptsThatChangeRowsWorkAsOnOneDatabaseAndReplayOnALaterShard() {
        cluster.onShard(1, "INSERT INTO notes (body) VALUES ('far')");
        api.insert("tags", "{'name': 'by API'}");

        List<String> report = cluster.migrate(Schemas.plus(
                START,
                "{sharded: [notes, revisions], reference: [labels, colours]}",
                """
                ALTER TABLE tags RENAME TO labels;
                ALTER TABLE labels ADD rank integer;
                INSERT INTO labels (name) VALUES ('by script');
                UPDATE labels SET rank = id * 10;
                CREATE TABLE colours (name text PRIMARY KEY);
                INSERT INTO colours VALUES ('red');
                INSERT INTO notes (tag_id, body) VALUES (3, 'once');
                """,
                """
                CREATE TABLE revisions (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note_id bigint NOT NULL REFERENCES notes, body text);
                INSERT INTO revisions (note_id, body) SELECT id, upper(body) FROM notes;
                ALTER TABLE notes RENAME body TO text;
                """,
                "CREATE INDEX CONCURRENTLY ON revisions (note_id)"));
        await().ignoreExceptions().until(() -> api.get("/rest/v1/revisions").status() == 200);
        api.insert("labels", "{'name': 'after', 'rank': 1}");
        api.insert("colours", "{'name': 'blue'}");
        cluster.join(TestServers.newDatabase(""));

        assertThat(report).contains("Note: view long_notes works on each shard by itself");
        assertThat(api.get("/rest/v1/notes?select=text,labels(rank),revisions(body)&order=text")
                        .text()
                        .replace("\"", ""))
                .isEqualTo(
                        "[{text:far,labels:null,revisions:[{body:FAR}]},{text:once,labels:{rank:30},revisions:[{body:ONCE}]},"
                                + "{text:welcome,labels:{rank:10},revisions:[{body:WELCOME}]}]");
        assertThat(cluster.onEachShard("SELECT coalesce(max(id), 0) / 1000000000000 FROM revisions"))
                .containsExactly(0L, 1L, 0L);
        assertThat(cluster.onEachShard("SELECT (SELECT sum(rank) FROM labels) + (SELECT count(*) FROM colours)"))
                .containsOnly(63L);
        assertThat(cluster.onEachShard("SELECT count(*) FROM pg_indexes WHERE tablename = 'revisions'"))
                .containsOnly(2L);
    }

    @Test
    void aScriptThatCannotHoldEverywhereIsRolledBackEverywhereAndCanBeResumed() {
        cluster.onShard(1, "INSERT INTO notes (body) VALUES (NULL)");
        String add = "ALTER TABLE tags ADD extra float8; ";
        Map<String, String> causes = Map.of(
                add + "UPDATE tags SET extra = (SELECT count(*) FROM notes)",
                "writes to the reference table tags",
                "-- fanfold: shard-local\n" + add + "UPDATE tags SET extra = (SELECT count(*) FROM notes)",
                "would make the copies of tags differ",
                add + "COMMIT; SELECT 1",
                "cannot commit halfway",
                add + "INSERT INTO notes (body) SELECT body FROM notes UNION ALL SELECT 'x'",
                "UNION",
                "-- fanfold: shard-local\n" + add
                        + "INSERT INTO notes (body) SELECT body FROM notes UNION ALL SELECT 'x'",
                "Split it",
                add + "ALTER TABLE notes ADD UNIQUE (body)",
                "no single shard",
                add + "ALTER TABLE notes ALTER body SET NOT NULL",
                "shard s1");

        causes.forEach((script, cause) -> {
            assertThatThrownBy(() -> cluster.migrate(Schemas.plus(START, LAYOUT, script)))
                    .isInstanceOfSatisfying(
                            FanfoldException.class,
                            e -> assertThat(e.describe()).contains(cause));
            assertThat(cluster.sum("SELECT count(*) FROM information_schema.columns WHERE column_name = 'extra'"))
                    .isZero();
            api.insert("tags", "{'name': 'replication goes on'}");
        });
        assertThat(cluster.onEachShard("SELECT count(*) FROM tags")).containsOnly(1L + causes.size());

        cluster.onShard(1, "DELETE FROM notes");
        SchemaFolder next = Schemas.plus(START, LAYOUT, add + "ALTER TABLE notes ALTER body SET NOT NULL");
        Queue<String> lines = new ConcurrentLinkedQueue<>();
        Parallel.each(List.of(1, 2), run -> lines.addAll(cluster.migrate(next)));
        assertThat(lines)
                .filteredOn(line -> line.startsWith("Running"))
                .as("two runs do not interleave")
                .hasSize(1);
        assertThatThrownBy(() -> cluster.migrate(Schemas.plus(START, LAYOUT, add)))
                .isInstanceOfSatisfying(
                        FanfoldException.class, e -> assertThat(e.describe()).contains("checksum mismatch"));
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.1, 1.3})
    void aScriptThatDeadlocksWithSteadyWritesGetsThroughAndFailsNone(double secondsBetweenTables) {
        CompletableFuture<List<String>> migration = CompletableFuture.supplyAsync(() -> cluster.migrate(Schemas.plus(
                START,
                LAYOUT,
                "ALTER TABLE tags ADD a integer; SELECT pg_sleep(" + secondsBetweenTables
                        + "); ALTER TABLE notes ADD b integer")));
        while (!migration.isDone()) {
            api.insert("notes", "{'tag_id': 1}");
        }

        assertThat(migration.join())
                .filteredOn(line -> line.contains("trying again"))
                .hasSizeLessThan(4);
    }
}
