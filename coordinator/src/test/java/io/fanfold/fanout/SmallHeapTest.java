package io.fanfold.fanout;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Parallel;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Reads and exports that would each fill a heap of 256 MB, if nothing bounded them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SmallHeapTest {
    private static final int WIDE = 15_000_000;

    private final TestCluster cluster = new TestCluster(Schemas.of("sharded: [t, parts]", """
                    CREATE TABLE t (id bigserial PRIMARY KEY, kind text, n int, body text, word text COLLATE "und-x-icu");
                    CREATE TABLE parts (id bigserial PRIMARY KEY, t_id bigint NOT NULL REFERENCES t, body text);
                    CREATE INDEX ON t (kind)
                    """), 3);
    private Cli process;
    private Api api;

    @BeforeAll
    void start() {
        Parallel.each(List.of(0, 1, 2), shard -> cluster.onShard(shard, """
                INSERT INTO t (kind, n, body, word) SELECT 'wide', n, repeat('x', %d), n FROM generate_series(1, 2) n;
                INSERT INTO t (kind, n, body) SELECT 'medium', n, repeat('x', 100000) FROM generate_series(1, 200) n;
                INSERT INTO t (kind, n, body) VALUES ('escaped', 1, repeat(chr(1), 12000000));
                INSERT INTO t (kind, n, word) VALUES ('keyed', 1, repeat('ж"', 4000000))
                """.formatted(WIDE)));
        cluster.onShard(0, """
                WITH parent AS (INSERT INTO t (kind) VALUES ('parent') RETURNING id)
                INSERT INTO parts (t_id, body) SELECT id, repeat('x', 1000000) FROM parent, generate_series(1, 100);
                INSERT INTO t (kind, body) VALUES ('huge', repeat(repeat('x', 1000), 270000))
                """);
        process = cluster.cli("serve", "--request-timeout=90s");
        api = process.api();
    }

    @AfterEach
    void theCoordinatorLivesAndHasAllItsMemoryBack() {
        assertThat(process.output()).doesNotContain("OutOfMemory", "failed\n");
        assertThat(api.feed("t?kind=eq.medium&size=120").get("items")).hasSize(120);
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void twoStreamsOfWideRowsAreBothServed() {
        Parallel.each(
                List.of("", "&order=word"),
                order -> assertThat(length("/rest/v1/t?select=body&kind=eq.wide" + order))
                        .isEqualTo(6L * (WIDE + "{'body':''},".length()) + 1));
    }

    @Test
    void twoExportsOfWideRowsAreBothDone() {
        List<String> jobs = Stream.of("csv", "xlsx")
                .map(format -> export("kind=eq.wide", format))
                .toList();

        assertThat(jobs).allSatisfy(job -> {
            assertThat(ended(job).get("error").isNull()).as("%s", ended(job)).isTrue();
            assertThat(ended(job).get("rows").asInt()).isEqualTo(6);
        });
        assertThat(length(jobs.get(0) + "/file")).isGreaterThan(6L * WIDE);
    }

    @Test
    void aRowLargerThanTheHeapFailsOnlyItsRequestOrJob() {
        String job = export("kind=eq.huge", "csv");
        api.get("/rest/v1/t?kind=eq.huge").refused(413, "larger heap");
        api.get("/v1/feeds/t?kind=eq.parent&select=parts(*)").refused(413, "larger heap");

        assertThat(ended(job).get("state").asText()).isEqualTo("failed");
        assertThat(ended(job).get("error").asText()).contains("larger heap");
    }

    @Test
    void rowsThatFitNoPageAreStreamed() {
        for (String window : List.of("", "&limit=600")) {
            assertThat(length("/rest/v1/t?select=body&kind=eq.medium" + window))
                    .isEqualTo(600L * (100_000 + "{'body':''},".length()) + 1);
        }
        assertThat(api.get(
                                "/rest/v1/t?select=body&kind=eq.wide&id=lt.1000&n=eq.1",
                                "Accept",
                                "application/vnd.pgrst.object+json")
                        .expect(200)
                        .text()
                        .length())
                .isEqualTo(WIDE + "{'body':''}".length());
    }

    @Test
    void anAnswerMayBeManyTimesItsRows() {
        assertThat(length("/v1/feeds/t?select=body&kind=eq.escaped")).isGreaterThan(3 * 6 * 12_000_000L);
        api.patch("/rest/v1/t?kind=eq.escaped&select=body", "{\"n\": 2}", "Prefer", "return=representation")
                .refused(413);
        assertThat(cluster.sum("SELECT count(*) FROM t WHERE kind = 'escaped' AND n = 2"))
                .isZero();
    }

    @Test
    void anInsertThatHasCommittedIsNotCalledRefused() {
        String row = "{\"kind\": \"control\", \"body\": \"" + "\\u0001".repeat(1_000_000) + "\"}";
        String copies =
                IntStream.range(0, 15).mapToObj(i -> "copy" + i + ":body").collect(joining(","));

        api.post("/rest/v1/t?select=" + copies, row, "Prefer", "return=representation")
                .refused(504, "FF017", "was committed");

        assertThat(cluster.sum("SELECT count(*) FROM t WHERE kind = 'control'")).isEqualTo(1);
    }

    @Test
    void whatATriggerSaysIsBoundedToo() {
        cluster.onShard(0, """
                CREATE FUNCTION talk() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN
                    IF NEW.n = -1 THEN
                        RAISE '%', 'ж' || repeat(repeat(chr(1), 1000), 13000);
                    END IF;
                    FOR i IN 1 .. 1000000 LOOP
                        RAISE INFO 'again';
                    END LOOP;
                    RETURN NEW;
                END $$;
                CREATE TRIGGER talk BEFORE UPDATE ON t FOR EACH ROW WHEN (NEW.n < 0) EXECUTE FUNCTION talk()
                """);

        assertThat(api.patch("/rest/v1/t?kind=eq.parent", "{\"n\": -1}")
                        .refused(400, "P0001")
                        .text()
                        .length())
                .isLessThan(100_000);
        api.patch("/rest/v1/t?kind=eq.parent", "{\"n\": -2}").refused(413);
    }

    @Test
    void keysAndGroupsThatGoBackToADatabaseAreCounted() {
        api.get("/v1/feeds/t?select=n&kind=eq.keyed&order=word").refused(413);
        api.get("/rest/v1/t?select=word,count()&kind=eq.keyed").refused(413);
    }

    @Test
    void manyLongUrlsAreServedOrAskedToComeBack() {
        List<CompletableFuture<Integer>> calls = IntStream.range(0, 100)
                .mapToObj(i -> Api.CLIENT
                        .sendAsync(
                                api.request("/rest/v1/t?select=n&kind=eq.none&or=("
                                                + ("n.eq." + (1000 + i) + ",").repeat(900) + "body.eq."
                                                + "x".repeat(240_000) + ")")
                                        .build(),
                                HttpResponse.BodyHandlers.discarding())
                        .thenApply(HttpResponse::statusCode))
                .toList();

        assertThat(calls.stream().map(CompletableFuture::join)).contains(200).isSubsetOf(200, 503);
    }

    private String export(String query, String format) {
        return api.post(
                        "/v1/exports",
                        "{\"table\": \"t\", \"query\": \"%s\", \"format\": \"%s\"}".formatted(query, format))
                .expect(202)
                .header("Location");
    }

    private JsonNode ended(String job) {
        return await().pollDelay(Duration.ZERO)
                .atMost(Duration.ofSeconds(120))
                .until(
                        () -> api.get(job).expect(200).json(),
                        view -> view.get("state").asText().matches("done|failed"));
    }

    /** The length of a whole answer, which is not kept. */
    private long length(String path) {
        HttpResponse<InputStream> response = Api.CLIENT
                .sendAsync(api.request(path).build(), HttpResponse.BodyHandlers.ofInputStream())
                .join();
        try (InputStream body = response.body()) {
            assertThat(response.statusCode()).as(process::output).isEqualTo(200);
            return body.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            throw new AssertionError(process.output(), e);
        }
    }
}
