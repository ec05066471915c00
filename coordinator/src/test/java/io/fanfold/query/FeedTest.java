package io.fanfold.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FeedTest {
    private final TestCluster cluster = new TestCluster(Schemas.TYPES, 2);
    private final Api api = cluster.api();

    @BeforeEach
    void empty() {
        List.of(0, 1).forEach(shard -> cluster.onShard(shard, "TRUNCATE \"Samples\" CASCADE"));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void theBasePlanAsksEachShardForOneRowMoreThanThePagesSoFar() {
        put("size", "(1), (3)", "(2), (4)");

        JsonNode first = api.feed("Samples?order=size&size=2&explain=true");
        JsonNode last = api.feed("Samples?order=size&size=2&page=2&explain=true");

        assertThat(first.at("/explain/statements").findValuesAsText("sql"))
                .hasSize(2)
                .allMatch(sql -> sql.endsWith("LIMIT 3"));
        assertThat(last.at("/explain/statements").findValuesAsText("sql"))
                .hasSize(2)
                .allMatch(sql -> sql.endsWith("LIMIT 5"));
        assertThat(last.at("/explain/statements").findValuesAsText("rows")).containsExactly("2", "2");
        assertThat(first.get("has_next").asBoolean()).isTrue();
        assertThat(last.get("items").findValuesAsText("size")).containsExactly("3", "4");
        assertThat(last.get("has_next").asBoolean())
                .as("an exactly full last page")
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            word  | ('a'), ('D')       | ('B'), ('c')       | word                  | a B c D
            plain | (U&'\\+01F600')    | (U&'\\FF21')       | plain                 | Ａ 😀
            score | (1), (NULL)        | (2)                | score.asc.nullsfirst  | null 1 2
            score | (1), (NULL)        | (2)                | score.asc             | 1 2 null
            score | (1), (NULL)        | (2)                | score.desc            | null 2 1
            score | (1), (NULL)        | (2)                | score.desc.nullslast  | 2 1 null
            score | (5), (NULL)        | (NULL)             | score                 | 5 null null
            level | ('high')           | ('low'), ('mid')   | level                 | low mid high
            """)
    void ordersAsPostgresDoesByNumberAndByCursor(String column, String a, String b, String order, String expected) {
        put(column, a, b);

        assertThat(api.feed("Samples?order=" + order).get("items").findValuesAsText(column))
                .containsExactly(expected.split(" "));
        assertThat(walk("Samples?size=1&order=" + order, column)).containsExactly(expected.split(" "));
    }

    @Test
    void aSortColumnNeedNotBeSelected() {
        put("size, word", "(1, 'z')", "(2, 'a')");

        assertThat(api.feed("Samples?select=size&order=word").get("items"))
                .isEqualTo(Api.parse("[{\"size\": 2}, {\"size\": 1}]"));
    }

    @Test
    void tiedRowsComeOnceEach() {
        put("size", "(1), (2), (3)", "(4), (5), (6)");

        assertThat(walk("Samples?size=2&order=instant.desc", "size")).containsExactly("6", "5", "4", "3", "2", "1");
        assertThat(IntStream.rangeClosed(1, 3)
                        .mapToObj(page -> api.feed("Samples?size=2&order=instant.desc&page=" + page))
                        .flatMap(page -> page.get("items").findValuesAsText("size").stream()))
                .containsExactly("6", "5", "4", "3", "2", "1");
    }

    @Test
    void aColumnNamedLikeAnOptionCanBeFiltered() {
        put("size", "(1), (2)", "(2), (2)");

        assertThat(api.feed("Samples?size=eq.2&size=2&count=exact").get("total").asInt())
                .isEqualTo(3);
    }

    @Test
    void idsGoOnlyToTheirShards() {
        put("size", "(1)", "(2)");
        long id = api.feed("Samples?size=eq.2").at("/items/0/Id").asLong();

        assertThat(api.feed("Samples?explain=true&Id=eq." + id)
                        .at("/explain/shards")
                        .toString())
                .isEqualTo("[\"s1\"]");
        assertThat(api.feed("sample%20parts?explain=true&sample=in.(" + id + ")")
                        .at("/explain/shards")
                        .toString())
                .isEqualTo("[\"s1\"]");
        assertThat(api.feed("Samples?Id=eq.777000000000001").get("items")).isEmpty();
    }

    @Test
    void nowMeansTheTimeOfEachRequest() {
        String request = "Samples?instant=lte.now";
        IntStream.range(0, 20).forEach(i -> api.feed(request));
        put("instant", "(now())", "(now())");

        assertThat(api.feed(request).get("items")).hasSize(2);
    }

    @Test
    void embedsFilterAndOrderAsJoinsDo() {
        put("size, kind", "(1, 'a'), (2, 'b')", "(3, 'd'), (4, NULL)");
        List.of(0, 1)
                .forEach(
                        shard -> cluster.onShard(
                                shard,
                                "INSERT INTO \"sample parts\" SELECT \"Id\", code, size + ascii(code) - 97 FROM \"Samples\", \"Kinds\" WHERE size < 4 AND code < 'c'"));
        Function<String, String> items =
                query -> api.feed("Samples?" + query).get("items").toString().replace("\"", "");

        assertThat(items.apply("select=size,k:kind(Label)&order=k(Label).desc.nullslast"))
                .isEqualTo(
                        "[{size:1,k:{Label:Zebra}},{size:3,k:{Label:Émile}},{size:2,k:{Label:apple}},{size:4,k:null}]");
        assertThat(items.apply("select=size,p:sample parts!inner(weight)&p.weight=gte.3&p.order=weight.desc&p.limit=1"))
                .isEqualTo("[{size:2,p:[{weight:3.00}]},{size:3,p:[{weight:4.00}]}]");
        assertThat(items.apply("select=size,p:sample parts()&p=is.null")).isEqualTo("[{size:4}]");
        assertThat(items.apply("select=p:sample parts(count),Kinds!sample parts(code)&size=eq.1"))
                .isEqualTo("[{p:[{count:2}],Kinds:[{code:a},{code:b}]}]");
        assertThat(api.feed("Kinds?order=Label&count=planned").get("items").findValuesAsText("code"))
                .containsExactly("b", "d", "a", "c");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            nothing                                   | 404 | no table "nothing"
            secrets                                   | 404 | no table "secrets"
            _fanfold.node                             | 404 | no table
            Kinds?select=*,secrets(*)                 | 400 | No foreign key
            Kinds?select=*,Samples!kind(*)            | 400 | spread over the shards
            Samples?select=kind(*,sample parts(*))    | 400 | spread over the shards
            Samples?select=Kinds(*)                   | 300 | More than one
            Samples?colour=eq.red                     | 400 | no column "colour"
            Samples?order=colour                      | 400 | no column "colour"
            Samples?select=Id,colour                  | 400 | no column "colour"
            Samples?select=Id::regclass               | 400 | regclass
            Samples?select=count()                    | 400 | Aggregates
            Samples?other.size=eq.1                   | 400 | not embedded
            Samples?page=0                            | 400 | page must be
            Samples?page=two                          | 400 | page must be
            Samples?page=1&page=2                     | 400 | given twice
            Samples?size=10001                        | 400 | size must be
            Samples?limit=5                           | 400 | page and size
            Samples?count=all                         | 400 | exact or planned
            Samples?score=eq.many                     | 400 | "many"
            Samples?Id=eq.99999999999999999999        | 400 | out of range
            Samples?level=eq.top                      | 400 | "top"
            Samples?word=eq.%00                       | 400 | NUL
            Samples?word=eq.%FF                       | 400 | UTF-8
            Samples?word=red                          | 400 | an operator
            Samples?or=(size.eq.1                     | 400 | expected ")"
            Samples?order=size.down                   | 400 | asc or desc
            Samples?order=raw                         | 400 | ordering operator
            Samples?cursor=AAAA                       | 400 | damaged
            """)
    void refusesWithTheCause(String request, int status, String cause) {
        api.get("/v1/feeds/" + request).refused(status, cause);
    }

    @Test
    void aCursorIsBoundToItsQuery() {
        put("size", "(1), (2)", "(3)");
        String cursor = api.feed("Samples?size=1&order=size&flag=is.null&score=is.null")
                .get("next_cursor")
                .asText();

        assertThat(api.feed("Samples?score=is.null&flag=is.null&select=size&order=size&cursor=" + cursor)
                        .get("items"))
                .hasSize(2);
        api.get("/v1/feeds/Samples?order=size.desc&flag=is.null&score=is.null&cursor=" + cursor)
                .refused(400, "another query");
        api.get("/v1/feeds/Samples?order=size&cursor=" + cursor).refused(400, "another query");
        api.get("/v1/feeds/Samples?order=size&cursor=" + cursor.substring(0, 12) + "x" + cursor.substring(13))
                .refused(400, "damaged");
        api.get("/v1/feeds/Samples?page=2&cursor=" + cursor).refused(400, "only one");
    }

    @Test
    void fiftyFeedsShareOneConnectionToEachShard() {
        put("word", "('a'), ('c')", "('b')");
        Api narrow = cluster.newCoordinator("--pool-size=1");

        Parallel.each(
                IntStream.range(0, 50).boxed().toList(),
                i -> assertThat(narrow.feed("Samples?order=word&size=" + (i % 2 == 0 ? 3 : 500))
                                .get("items"))
                        .hasSize(3));
    }

    @Test
    void theShardsWorkAtTheSameTimeAndTheDeadlineCancelsThem() {
        Api hasty = cluster.newCoordinator("--request-timeout=1500ms");
        String waiting =
                "SELECT count(*) FROM pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                        + " AND pid IN (SELECT pid FROM pg_stat_activity WHERE query LIKE '%LIMIT 21')";
        try (Session a = cluster.connect(0);
                Session b = cluster.connect(1)) {
            List.of(a, b).forEach(session -> session.execute("BEGIN; LOCK \"Samples\""));
            CompletableFuture<Api.Reply> reply = CompletableFuture.supplyAsync(() -> hasty.get("/v1/feeds/Samples"));

            await().until(() -> cluster.onEachShard(waiting).equals(List.of(1L, 1L)));
            reply.join().refused(504, "1.5 s");
            await().until(() -> cluster.sum(waiting) == 0);
        }
        hasty.feed("Samples");
    }

    @Test
    void aDeepPageAndALongReadFitASmallHeap() {
        try (TestCluster big = new TestCluster(
                Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, n integer, pad text)"), 2)) {
            Parallel.each(
                    List.of(0, 1),
                    shard -> big.onShard(
                            shard,
                            "INSERT INTO t (n, pad) SELECT 2 * n + " + shard
                                    + ", repeat('x', 250) FROM generate_series(0, 505000) n"));
            Api small = big.cli("serve").api();

            for (String plan : List.of("", "&plan=base")) {
                assertThat(small.feed("t?order=n&size=10&page=100000" + plan)
                                .get("items")
                                .findValuesAsText("n"))
                        .isEqualTo(IntStream.range(999_990, 1_000_000)
                                .mapToObj(Integer::toString)
                                .toList());
            }
            AtomicLong lines = new AtomicLong();
            Api.CLIENT
                    .sendAsync(
                            small.request("/rest/v1/t", "Accept", "text/csv").build(),
                            HttpResponse.BodyHandlers.ofLines())
                    .join()
                    .body()
                    .forEach(line -> lines.incrementAndGet());
            assertThat(lines).hasValue(1 + 2 * 505_001);
        }
    }

    private void put(String columns, String onFirst, String onSecond) {
        cluster.onShard(0, "INSERT INTO \"Samples\" (" + columns + ") VALUES " + onFirst);
        cluster.onShard(1, "INSERT INTO \"Samples\" (" + columns + ") VALUES " + onSecond);
    }

    private List<String> walk(String request, String column) {
        JsonNode page = api.feed(request);
        List<String> values = new ArrayList<>(page.get("items").findValuesAsText(column));
        while (page.get("has_next").asBoolean()) {
            page = api.feed(request + "&cursor=" + page.get("next_cursor").asText());
            values.addAll(page.get("items").findValuesAsText(column));
        }
        return values;
    }
}
