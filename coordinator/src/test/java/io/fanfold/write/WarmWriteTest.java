package io.fanfold.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Session;
import io.fanfold.schema.Fence;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.topology.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Writes whose statements have run so often that the server keeps them, and the driver knows their columns. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class WarmWriteTest {
    private static final int WARM = 8;
    private static final Duration LONG = Duration.ofSeconds(60);
    private static final String[] RETURNING = {"Prefer", "return=representation"};
    private static final String GATE = "(7, 7)";

    private final TestCluster cluster =
            new TestCluster(Schemas.of("sharded: [notes, drafts]\nreference: [tags]", """
                    CREATE TABLE notes (id bigserial PRIMARY KEY, body text, n integer,
                        next bigint REFERENCES notes DEFERRABLE INITIALLY DEFERRED, CHECK (n > 0));
                    CREATE TABLE drafts (id bigserial PRIMARY KEY, discarded boolean NOT NULL DEFAULT false);
                    CREATE TABLE tags (id serial PRIMARY KEY, body text, discarded boolean NOT NULL DEFAULT false);
                    """), 1);
    private final Api api = cluster.newCoordinator("--pool-size=1");

    WarmWriteTest() {
        String triggers = """
                CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN
                    PERFORM pg_advisory_xact_lock_shared%s;
                    RETURN NULL;
                END $$;
                CREATE FUNCTION discard() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN
                    EXECUTE format('UPDATE %%I SET discarded = true WHERE id = $1', TG_TABLE_NAME) USING OLD.id;
                    RETURN NULL;
                END $$;
                """.formatted(GATE);
        cluster.onShard(0, triggers + gateOn("notes") + discardOn("drafts"));
        cluster.onReference(triggers + discardOn("tags"));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    Stream<Named<Supplier<Api.Reply>>> writes() {
        String path = "/rest/v1/notes";
        String row = "{\"body\": \"text\"}";
        Supplier<String> ownId =
                () -> "{\"id\": " + api.ids("notes", "{'count': 1}").get(0) + ", \"body\": \"text\"}";
        return Stream.of(
                Named.of("one row", () -> api.post(path, row)),
                Named.of("one row, returned", () -> api.post(path, row, RETURNING)),
                Named.of("one row with its ID, returned", () -> api.post(path, ownId.get(), RETURNING)),
                Named.of("one row as CSV", () -> api.post(path, row, "Accept", "text/csv", RETURNING[0], RETURNING[1])),
                Named.of("two rows, returned", () -> api.post(path, "[" + row + "," + row + "]", RETURNING)),
                Named.of(
                        "an upsert",
                        () -> api.post(
                                path, ownId.get(), "Prefer", "return=representation, resolution=merge-duplicates")),
                Named.of(
                        "with a key",
                        () -> api.post(
                                path,
                                row,
                                "Idempotency-Key",
                                UUID.randomUUID().toString(),
                                RETURNING[0],
                                RETURNING[1])),
                Named.of("an update", () -> api.patch(path + "?body=eq.text", row, RETURNING)),
                Named.of("a delete", () -> {
                    cluster.onShard(
                            0, "SET session_replication_role = replica; INSERT INTO notes (body) VALUES ('gone')");
                    return api.delete(path + "?body=eq.gone", RETURNING);
                }));
    }

    @ParameterizedTest
    @MethodSource("writes")
    void theFenceCannotRiseUntilTheWriteHasCommitted(Supplier<Api.Reply> write) {
        api.insert("notes", "{'body': 'text'}");
        warm(write);
        try (Session gate = cluster.connect(0)) {
            gate.execute("SELECT pg_advisory_lock" + GATE);
            CompletableFuture<Api.Reply> slow = start(write, gate, "classid = 7");

            assertThat(gate.test("SELECT pg_try_advisory_lock(1717658214, 1)"))
                    .as("the fence's lock is free")
                    .isFalse();

            gate.execute("SELECT pg_advisory_unlock_all()");
            assertThat(slow.join().status()).isBetween(200, 204);
        }
    }

    @ParameterizedTest
    @MethodSource("writes")
    void aWriteThatWaitedForTheFenceMeetsTheNewOne(Supplier<Api.Reply> write) {
        api.insert("notes", "{'body': 'text'}");
        warm(write);
        try (Cluster opened = cluster.open();
                Session fence = cluster.connect(0)) {
            fence.execute("BEGIN; SELECT pg_advisory_xact_lock(1717658214, 1)");
            CompletableFuture<Api.Reply> waiting = start(write, fence, "classid = 1717658214 AND mode = 'ShareLock'");
            String rows = "SELECT string_agg(xmin::text, ',' ORDER BY id) FROM notes";
            String before = fence.text(rows);
            long epoch = opened.change("s0", shard -> shard.taking(shard.priority(), true))
                    .header()
                    .epoch();
            new Fence(epoch, 0).raise(fence);
            fence.execute("COMMIT");

            assertThat(waiting.join().json().get("code").asText()).isIn("FF002", "FF010");
            assertThat(fence.text(rows)).isEqualTo(before);
        } finally {
            api.patch("/admin/v1/shards/s0", "{\"read_only\": false}").expect(200);
        }
    }

    @Test
    void aWriteThatMatchesNothingMeetsTheFenceToo() {
        List<Supplier<Api.Reply>> writes = List.of(
                () -> api.delete("/rest/v1/notes?body=eq.absent", RETURNING),
                () -> api.patch("/rest/v1/notes?id=in.()", "{\"n\": 1}"));
        writes.forEach(this::warm);
        try (Session shard = cluster.connect(0)) {
            String original = shard.text("SELECT pg_get_functiondef('_fanfold.fence'::regproc)");
            shard.execute("""
                    CREATE OR REPLACE FUNCTION _fanfold.fence(seen_epoch bigint, seen_revision bigint) RETURNS boolean
                    IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'the fence was asked'; END $$
                    """);
            try {
                writes.forEach(write -> write.get().refused(400, "the fence was asked"));
            } finally {
                shard.execute(original);
            }
        }
    }

    @Test
    void aFailureAtAnyStatementIsTheAnswer() {
        long missing = api.ids("notes", "{'count': 1}").get(0);
        long count = cluster.sum("SELECT count(*) FROM notes");
        for (int i = 0; i < WARM; i++) {
            api.post("/rest/v1/notes", "{\"n\": 0}", RETURNING).refused(400, "notes_n_check");
            api.post("/rest/v1/notes", "{\"id\": 900000000000}", RETURNING).refused(400, "never handed out");
            api.post("/rest/v1/notes", "{\"next\": " + missing + "}", RETURNING).refused(409, "notes_next_fkey");
            api.post("/rest/v1/notes", "[{\"next\": " + missing + "}, {\"next\": null}]")
                    .refused(409, "notes_next_fkey");
            api.post("/rest/v1/notes", "{\"next\": " + missing + "}", "Idempotency-Key", "refused")
                    .refused(409, "notes_next_fkey");
        }
        assertThat(cluster.sum("SELECT count(*) FROM notes")).isEqualTo(count);
    }

    @Test
    void whatATriggerWritesInPlaceOfTheRowIsCommitted() {
        String draft = api.insert("drafts", "{}").at("/0/id").asText();
        String tag = api.insert("tags", "{'body': 'old'}").at("/0/id").asText();

        api.delete("/rest/v1/drafts?id=eq." + draft).expect(204);
        api.delete("/rest/v1/tags?id=eq." + tag).expect(204);

        assertThat(cluster.sum("SELECT count(*) FROM drafts WHERE discarded")).isOne();
        assertThat(cluster.sum("SELECT count(*) FROM tags WHERE discarded")).isOne();
    }

    @Test
    void aShardIsNotRemovedUnderASlowInsert() {
        try (TestCluster own = new TestCluster(
                Schemas.of("sharded: [notes]", "CREATE TABLE notes (id bigserial PRIMARY KEY, body text)"), 2)) {
            Api through = own.newCoordinator("--pool-size=1");
            through.patch("/admin/v1/shards/s0", "{\"priority\": 0}").expect(200);
            Supplier<Api.Reply> insert = () -> through.post("/rest/v1/notes", "{\"body\": \"text\"}", RETURNING);
            own.onShard(1, "ALTER TABLE notes ADD CHECK (pg_advisory_xact_lock_shared" + GATE + "::text = '')");
            warm(insert);
            try (Session gate = own.connect(1)) {
                gate.execute("DELETE FROM notes");
                gate.execute("SELECT pg_advisory_lock" + GATE);
                CompletableFuture<Api.Reply> slow = start(insert, gate, "classid = 7");

                Api.Reply removal = through.delete("/admin/v1/shards/s1");
                gate.execute("SELECT pg_advisory_unlock_all()");

                assertThat(removal.status()).isGreaterThanOrEqualTo(400);
                assertThat(through.get("/rest/v1/notes").expect(200).json())
                        .isEqualTo(slow.join().expect(201).json());
            }
        }
    }

    private void warm(Supplier<Api.Reply> write) {
        for (int i = 0; i < WARM; i++) {
            Api.Reply reply = write.get();
            assertThat(reply.status()).as(reply.text()).isBetween(200, 204);
        }
    }

    /** Returns once the write waits for an advisory lock. */
    private static CompletableFuture<Api.Reply> start(Supplier<Api.Reply> write, Session holder, String lock) {
        CompletableFuture<Api.Reply> reply = CompletableFuture.supplyAsync(write, task -> new Thread(task).start());
        await().pollInterval(Duration.ofMillis(10))
                .atMost(LONG)
                .until(() -> holder.test("SELECT true FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
                        + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND "
                        + lock));
        return reply;
    }

    private static String gateOn(String table) {
        return "CREATE TRIGGER gate AFTER INSERT OR UPDATE OR DELETE ON " + table
                + " FOR EACH ROW EXECUTE FUNCTION gate();";
    }

    private static String discardOn(String table) {
        return "CREATE TRIGGER discard BEFORE DELETE ON " + table + " FOR EACH ROW EXECUTE FUNCTION discard();";
    }
}
