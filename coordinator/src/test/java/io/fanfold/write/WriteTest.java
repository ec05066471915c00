package io.fanfold.write;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.Ticks;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.topology.Cluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class WriteTest {
    private static final String MEMBERS = "/rest/v1/members";

    private final TestCluster cluster = new TestCluster(Schemas.LIBRARY, 3);
    private final Api api = cluster.api();
    /** A member on each shard. */
    private final List<Long> members = new ArrayList<>();

    @BeforeEach
    void fill() {
        members.clear();
        for (int shard = 0; shard < 3; shard++) {
            try (Session session = cluster.connect(shard)) {
                session.execute("DELETE FROM fines; DELETE FROM members; DELETE FROM events");
                members.add(session.number(
                        "INSERT INTO members (name, credit) VALUES ('m" + shard + "', " + shard + ") RETURNING id"));
            }
        }
        cluster.gather();
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aBulkInsertGoesToOneShardAndReturnsItsRowsInOrder() {
        JsonNode rows = api.insert(
                "members",
                "[{'name': 'z', 'credit': 0.1000000000000000000001, 'profile': {'a': [1.10]}},"
                        + " {'credit': 1e2, 'name': 'a\\u0027); DROP TABLE members; --', 'profile': null}]");

        assertThat(rows.findValuesAsText("name")).containsExactly("z", "a'); DROP TABLE members; --");
        assertThat(rows.findValuesAsText("credit")).containsExactly("0.1000000000000000000001", "100");
        assertThat(rows.findValues("id").stream()
                        .map(id -> Ids.seedOf(id.asLong()))
                        .distinct())
                .hasSize(1);
        assertThat(api.get(MEMBERS + "?id=eq." + rows.at("/0/id")).json().get(0))
                .isEqualTo(rows.get(0));
    }

    @Test
    void childrenGoWithTheirParents() {
        JsonNode loans = api.insert(
                "loans",
                "[{'member_id': %d, 'title': 'c'}, {'member_id': '%d', 'title': 'a'}, {'member_id': %1$d, 'title': 'b'}]"
                        .formatted(members.get(2), members.get(0)));
        api.insert(
                "fines", "{'loan_id': %s, 'number': 1, 'payer_id': %d}".formatted(loans.at("/0/id"), members.get(2)));
        JsonNode sponsored = api.insert("members", "{'name': 'n', 'sponsor_id': " + members.get(1) + "}");

        assertThat(loans.findValuesAsText("title")).containsExactly("c", "a", "b");
        assertThat(cluster.onEachShard("SELECT count(*) FROM loans")).containsExactly(1L, 0L, 2L);
        assertThat(cluster.onEachShard("SELECT count(*) FROM fines")).containsExactly(0L, 0L, 1L);
        assertThat(Ids.seedOf(sponsored.at("/0/id").asLong())).isEqualTo(1);
        api.post(
                        "/rest/v1/fines",
                        "{\"loan_id\": %s, \"number\": 2, \"payer_id\": %d}"
                                .formatted(loans.at("/0/id"), members.get(0)))
                .refused(409, "different shards", "payer_id");
        api.patch("/rest/v1/loans?title=eq.a", "{\"member_id\": " + members.get(1) + "}")
                .refused(409, "do not move");
    }

    @Test
    void aPartitionedTableTakesIdsAndRows() {
        JsonNode events = api.insert("events", "[{'day': '2020-01-01'}, {'day': '2025-01-01'}]");

        assertThat(api.get("/rest/v1/events?id=eq." + events.at("/1/id")).json().findValuesAsText("day"))
                .containsExactly("2025-01-01");
    }

    @Test
    void updatesUpsertsAndDeletesEqualOnePostgres() {
        long fresh = api.ids("members", "{'count': 1}").get(0);

        Api.Reply patched = api.patch(
                MEMBERS + "?credit=gte.1&select=name,credit&order=name.desc",
                "{\"credit\": 7.50}",
                "Prefer",
                "return=representation,count=exact");
        api.post(
                        MEMBERS,
                        "[{\"id\": %d, \"name\": \"merged\"}, {\"id\": %d, \"name\": \"new\"}]"
                                .formatted(members.get(0), fresh),
                        "Prefer",
                        "resolution=merge-duplicates")
                .expect(201);
        api.post(
                        MEMBERS,
                        "{\"id\": %d, \"name\": \"ignored\"}".formatted(members.get(1)),
                        "Prefer",
                        "resolution=ignore-duplicates")
                .expect(201);
        api.delete(MEMBERS + "?name=eq.m2").expect(204);

        assertThat(patched.expect(200).text())
                .isEqualTo("[{\"name\":\"m2\",\"credit\":7.50},{\"name\":\"m1\",\"credit\":7.50}]");
        assertThat(patched.header("Content-Range")).isEqualTo("0-1/2");
        cluster.oracle().execute("""
                UPDATE members SET credit = 7.50 WHERE credit >= 1; UPDATE members SET name = 'merged' WHERE name = 'm0';
                INSERT INTO members (id, name) OVERRIDING SYSTEM VALUE VALUES (%d, 'new'); DELETE FROM members WHERE name = 'm2'
                """.formatted(fresh));
        cluster.assertEqualsOracle(api);
    }

    @Test
    void missingKeysAreNullOrDefaultAsAsked() {
        String rows = "[{\"name\": \"a\", \"branch\": \"south\"}, {\"name\": \"b\"}]";

        assertThat(api.post(MEMBERS + "?columns=\"name\",\"branch\"", rows, "Prefer", "return=representation")
                        .json()
                        .findValuesAsText("branch"))
                .containsExactly("south", "null");
        assertThat(api.post(
                                MEMBERS + "?columns=name,branch,id",
                                rows,
                                "Prefer",
                                "return=representation, missing=default")
                        .json()
                        .findValuesAsText("branch"))
                .containsExactly("south", "north");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            POST   | nothing           | {}                                                     | 404 | no table "nothing"
            POST   | busy_members      | {}                                                     | 404 | no table
            POST   | members           | {"name": "a"                                           | 400 | not valid JSON
            POST   | members           | {"name": "a"} {"name": "b"}                            | 400 | goes on
            POST   | members           | ``                                                     | 400 | JSON object
            POST   | members           | [{"name": "a"}, 5]                                     | 400 | JSON object
            POST   | members           | {"nmae": "a"}                                          | 400 | no column "nmae"
            POST   | members           | [{"name": "a"}, {"name": "b", "card": "1"}]            | 400 | keys must match
            POST   | members           | [{"name": "a"}, {"name": ""}]                          | 400 | name_not_blank
            POST   | members           | {"card": "1"}                                          | 400 | "name"
            POST   | members           | {"name": "a", "credit": "lots"}                        | 400 | "lots"
            POST   | members           | {"name": "\\u0000"}                                    | 400 | \\u0000
            POST   | members           | {"name": "a", "branch": "west"}                        | 409 | members_branch_fkey
            POST   | members           | [{"name": "a", "card": "1"}, {"name": "b", "card": "1"}] | 409 | members_card_key
            POST   | members           | {"id": 1900000000000, "name": "a"}                     | 400 | never handed out
            POST   | members           | {"id": 77000000000001, "name": "a"}                    | 400 | never handed out
            POST   | members           | {"id": 0, "name": "a"}                                 | 400 | never handed out
            POST   | members           | {"id": 1.5, "name": "a"}                               | 400 | whole number
            POST   | loans             | {"member_id": 77000000000001, "title": "a"}            | 409 | loans_member_id_fkey
            PATCH  | members           | {"name": "a"}                                          | 400 | needs a filter
            DELETE | members           | ``                                                     | 400 | needs a filter
            DELETE | members?credit=gte.0&limit=1 | ``                                          | 400 | PGRST127
            PUT    | members?id=eq.1   | {}                                                     | 400 | PGRST127
            POST   | rpc/anything      | {}                                                     | 400 | PGRST127
            """)
    void refusesWithTheCauseAndWritesNothing(String method, String path, String body, int status, String cause) {
        api.send(method, "/rest/v1/" + path, body).refused(status, cause);

        cluster.assertEqualsOracle(api);
    }

    @Test
    void aFailureOnTheLastShardUndoesTheOthers() {
        api.post(
                        "/rest/v1/loans",
                        "[{\"member_id\": %d, \"title\": \"a\"}, {\"member_id\": %d, \"title\": null}]"
                                .formatted(members.get(0), members.get(2)))
                .refused(400, "title");
        api.patch(MEMBERS + "?credit=gte.0", "{\"name\": \"x\"}", "Accept", "application/vnd.pgrst.object+json")
                .refused(406, "3 rows");
        api.delete(MEMBERS + "?credit=gte.0", "Prefer", "handling=strict, max-affected=2")
                .refused(400, "PGRST124");
        api.delete(MEMBERS + "?credit=gte.0", "Prefer", "tx=rollback").refused(400, "PGRST127");
        api.post(MEMBERS + "?on_conflict=card", "{\"name\": \"a\"}", "Prefer", "resolution=merge-duplicates")
                .refused(400, "which shard");

        cluster.assertEqualsOracle(api);
    }

    @Test
    void aDrawnIdThatIsInUseIsDrawnAgainAndAnIdInStockIsRefused() {
        String loan = "{'member_id': " + members.get(1) + ", 'title': 'mine'}";
        long last = api.insert("loans", loan).at("/0/id").asLong();
        api.post(
                        "/rest/v1/loans",
                        "{\"id\": %d, \"member_id\": %d, \"title\": \"a\"}".formatted(last + 1, members.get(1)))
                .refused(400, "never handed out");
        cluster.onShard(
                1,
                "INSERT INTO loans SELECT %d + n, %d, NULL, 'squatter' FROM generate_series(1, 50) n"
                        .formatted(last, members.get(1)));

        api.post("/rest/v1/loans", loan.replace('\'', '"'), "Prefer", "resolution=merge-duplicates")
                .expect(201);

        assertThat(cluster.sum("SELECT count(*) FROM loans WHERE title = 'squatter'"))
                .isEqualTo(50);
        assertThat(cluster.sum("SELECT count(*) FROM loans WHERE title = 'mine'"))
                .isEqualTo(2);
    }

    @Test
    void aKeyedWriteHappensOnceThroughAnyCoordinator() {
        List<Api> coordinators = List.of(api, cluster.newCoordinator());
        String[] headers = {"Idempotency-Key", UUID.randomUUID().toString(), "Prefer", "return=representation"};
        String body =
                IntStream.range(0, 1500).mapToObj(i -> "{\"name\": \"once\"}").collect(joining(",", "[", "]"));
        Set<String> answers = ConcurrentHashMap.newKeySet();

        Parallel.each(
                List.of(0, 1, 2, 3),
                i -> answers.add(coordinators
                        .get(i % 2)
                        .post(MEMBERS, body, headers)
                        .expect(201)
                        .text()));

        assertThat(answers).hasSize(1);
        assertThat(cluster.sum("SELECT count(*) FROM members WHERE name = 'once'"))
                .isEqualTo(1500);
        assertThat(api.post(MEMBERS, body, headers).header("Idempotent-Replayed"))
                .isEqualTo("true");
        api.post(MEMBERS, "{\"name\": \"other\"}", headers).refused(422, "another request");
    }

    @Test
    void aKeyExpiresAfterItsTicks() {
        String[] headers = {"Idempotency-Key", "ageing"};
        api.post(MEMBERS, "{\"name\": \"a\"}", headers).expect(201);
        try (Cluster opened = cluster.open()) {
            MetadataStore store = opened.store();
            long start = store.run(Ticks::now);
            store.write(transaction -> Ticks.advance(transaction, start, Ticks.DAY));
            store.run(IdempotencyKey::expire);
            api.post(MEMBERS, "{\"name\": \"b\"}", headers).expect(422);

            store.write(transaction -> Ticks.advance(transaction, start + Ticks.DAY, 1));
            store.run(IdempotencyKey::expire);
        }
        api.post(MEMBERS, "{\"name\": \"b\"}", headers).expect(201);
    }

    @Test
    void aReadOnlyShardTakesNoWriteThroughAnyCoordinator() {
        Api other = cluster.newCoordinator();
        api.patch("/admin/v1/shards/s1", "{\"read_only\": true}").expect(200);
        try {
            other.patch(MEMBERS + "?credit=gte.0", "{\"name\": \"x\"}").refused(409, "s1 is read-only");
            other.post("/rest/v1/loans", "{\"member_id\": " + members.get(1) + ", \"title\": \"a\"}")
                    .refused(409, "read-only");
            other.patch(MEMBERS + "?name=eq.m0", "{\"name\": \"m0\"}").expect(204);
            cluster.assertEqualsOracle(other);
        } finally {
            api.patch("/admin/v1/shards/s1", "{\"read_only\": false}").expect(200);
        }
    }

    @Test
    void aWriteThatWaitsWhileTheFenceRisesIsRefused() {
        String loan = "{\"member_id\": " + members.get(0) + ", \"title\": \"a\"}";
        IntStream.range(0, 20).forEach(i -> api.post("/rest/v1/loans", loan).expect(201));
        try (Session raising = cluster.connect(0)) {
            raising.execute("BEGIN");
            new Fence(cluster.view().fence().epoch() + 1, 0).raise(raising);
            CompletableFuture<Api.Reply> write = CompletableFuture.supplyAsync(() -> api.post("/rest/v1/loans", loan));
            await().until(() -> raising.test("SELECT true FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"));
            raising.execute("COMMIT");

            write.join().refused(503, "out of date");
        } finally {
            List.of(0, 100)
                    .forEach(priority -> api.patch("/admin/v1/shards/s0", "{\"priority\": " + priority + "}")
                            .expect(200));
        }
        assertThat(cluster.sum("SELECT count(*) FROM loans")).isEqualTo(20);
    }

    @Test
    void csvGoesInAndComesOutWithNullApartFromEmptyText() {
        String csv = "name,card,profile\r\n\"a,\"\"b\"\"\",,\"{\"\"k\"\": 1}\"\r\n=2+3,\"\",\r\n";

        Api.Reply reply = api.post(
                MEMBERS + "?select=name,card,profile",
                "\uFEFF" + csv.replace("name,", " NAME,") + "\r\n  \r\n",
                "Content-Type",
                "text/csv",
                "Accept",
                "text/csv",
                "Prefer",
                "return=representation");

        assertThat(reply.expect(201).text()).isEqualTo(csv);
        api.post(MEMBERS, "name;card\na;b", "Content-Type", "text/csv").refused(400, "commas");
        api.post(MEMBERS, "name,card\na", "Content-Type", "text/csv").refused(400, "Line 2");
        api.post(MEMBERS, "name,profile\na,\"1, \"\"credit\"\": 5\"", "Content-Type", "text/csv")
                .refused(400, "not valid");
    }

    @Test
    void rangesAndCountsAreAsInPostgrest() {
        Api.Reply part = api.get(MEMBERS + "?order=name", "Range", "1-1", "Prefer", "count=exact")
                .expect(206);
        Api.Reply head = api.send("HEAD", MEMBERS, "", "Prefer", "count=exact").expect(200);

        assertThat(part.json().findValuesAsText("name")).containsExactly("m1");
        assertThat(List.of(part.header("Content-Range"), head.header("Content-Range")))
                .containsExactly("1-1/3", "0-2/3");
        assertThat(api.get(MEMBERS + "?limit=0").expect(200).header("Content-Range"))
                .isEqualTo("*/*");
        assertThat(api.get(MEMBERS + "?offset=9", "Prefer", "count=exact")
                        .refused(416, "only 3 rows")
                        .header("Content-Range"))
                .isEqualTo("*/3");
        assertThat(api.post(MEMBERS, "{\"name\": \"a\"}", "Prefer", "return=headers-only")
                        .header("Location"))
                .matches("/rest/v1/members\\?id=eq\\.\\d+");
        api.get(MEMBERS, "Accept", "text/xml").refused(406, "text/xml");
    }
}
