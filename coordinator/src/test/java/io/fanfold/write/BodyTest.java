package io.fanfold.write;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.database.Quote;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the cells of JSON and CSV bodies become, and what a client is told about those that are wrong. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BodyTest {
    private static final String[] CSV = {"Content-Type", "text/csv"};
    private static final String[] DEFAULTS = {"Prefer", "missing=default, return=representation"};
    private static final List<String> LONG_NAMES = IntStream.range(10, 30)
            .mapToObj(i -> "a_column_whose_name_is_nearly_as_long_as_postgresql_allows_" + i)
            .toList();
    private static final String SCHEMA =
            """
            CREATE DOMAIN grade AS integer NOT NULL DEFAULT 1 CHECK (VALUE < 7);
            CREATE DOMAIN birthday AS date;
            CREATE TABLE notes (id bigserial PRIMARY KEY, a text, b text, doc jsonb, raw json, tags text[], "NULL" text, " a" text);
            CREATE TABLE items (
                id bigserial PRIMARY KEY, s text NOT NULL, n integer DEFAULT 7, code varchar(3), grade grade, doc jsonb);
            CREATE TABLE odd (
                id bigserial PRIMARY KEY, e jsonb, r text, t text, a text, value text,
                "has?" boolean DEFAULT ('{"k?": 1}'::jsonb ? 'k?' AND '{"a": 1}'::jsonb ?| '{a}'),
                escape text DEFAULT '{fn now()} ''?'' "', digits text DEFAULT 5, exact numeric DEFAULT sqrt(4::float8),
                short varchar(3) DEFAULT repeat('x', 4));
            CREATE TABLE days (
                id bigserial PRIMARY KEY, day date, moment timestamptz, born birthday, list date[], during daterange, word text);
            CREATE TABLE wide (id bigserial PRIMARY KEY, %s);
            """.formatted(LONG_NAMES.stream().map(name -> name + " text").collect(joining(", ")));

    private final TestCluster cluster =
            new TestCluster(Schemas.of("sharded: [notes, items, odd, days, wide]", SCHEMA), 2);
    private final Api api = cluster.api();

    @BeforeEach
    void empty() {
        for (int shard = 0; shard < 2; shard++) {
            cluster.onShard(shard, "DELETE FROM notes; DELETE FROM items; DELETE FROM odd; DELETE FROM days");
        }
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void anUpdateGivesMissingColumnsTheirDefaultsWhenAsked() {
        api.insert("items", "{'s': 'x', 'n': 1, 'grade': 5}");
        String path = "/rest/v1/items?s=not.is.null&select=s,n,grade&columns=";

        assertThat(api.patch(path + "s,n,grade", "{\"s\": \"y\"}", DEFAULTS).text())
                .isEqualTo("[{\"s\":\"y\",\"n\":7,\"grade\":1}]");
        assertThat(api.patch(path + "s,n", "{\"s\": \"z\"}", "Prefer", "return=representation")
                        .text())
                .isEqualTo("[{\"s\":\"z\",\"n\":null,\"grade\":1}]");
        assertThat(api.patch(path + "n", "{}", DEFAULTS).text()).isEqualTo("[{\"s\":\"z\",\"n\":7,\"grade\":1}]");
        assertThat(api.patch(path + "s,n", "s\nw", "Content-Type", "text/csv", DEFAULTS[0], DEFAULTS[1])
                        .text())
                .isEqualTo("[{\"s\":\"w\",\"n\":7,\"grade\":1}]");
    }

    @Test
    void defaultsAndNamesOfAnyKindKeepTheirMeaning() {
        api.post("/rest/v1/odd", """
                        [{"e": {"digits": 1}, "r": "r", "t": "t", "a": "a", "value": "v", "short": "s"},
                         {"has?": false, "escape": "x", "digits": "y", "exact": 0.12345678901234567890123, "short": "s"}]
                        """, DEFAULTS).expect(201);

        cluster.oracle().execute("""
                INSERT INTO odd (e, r, t, a, value, short) VALUES ('{"digits": 1}', 'r', 't', 'a', 'v', 's');
                INSERT INTO odd ("has?", escape, digits, exact, short) VALUES (false, 'x', 'y', 0.12345678901234567890123, 's')
                """);
        String columns = "e,r,t,a,value,\"has?\",escape,digits,exact";
        assertThat(api.get("/rest/v1/odd?select=" + columns).json())
                .isEqualTo(cluster.expected("SELECT " + columns + " FROM odd ORDER BY id"));
        api.post("/rest/v1/odd?columns=short", "{}", DEFAULTS).refused(400, "too long");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a,b,doc", "a", "doc", "\"NULL\"", "\" a\",a", "a,b,doc,raw,tags,\"NULL\",\" a\""})
    void aCsvThatIsPostedBackGivesTheSameRows(String columns) {
        cluster.onShard(0, """
                INSERT INTO notes (a, b, doc, raw, tags, "NULL", " a") VALUES
                    ('NULL', 'x', null, null, null, 'NULL', 'p'), ('', '', null, null, '{}', '', ''),
                    ('y', 'z', 'null', 'null', '{NULL,"NULL","a,b"}', null, null), (null, null, null, null, null, null, null),
                    (' ', '  ', '""', ' {"a": 1,  "a": 2} ', null, ' ', ' '), (E'\\r\\n"', E'\\\\.', '"NULL"', '1e400', null, '😀', E'\\t'),
                    (null, null, null, null, null, null, null)
                """);
        String stored = "SELECT string_agg(row(%s)::text, ' ' ORDER BY id) FROM notes".formatted(columns);
        String before;
        try (var session = cluster.connect(0)) {
            before = session.text(stored);
        }
        String csv = api.get("/rest/v1/notes?select=" + columns, "Accept", "text/csv")
                .expect(200)
                .text();
        empty();

        api.post("/rest/v1/notes", csv, CSV).expect(201);

        assertThat(cluster.sum("SELECT count(*) FROM (" + stored + ") q (text) WHERE text = " + Quote.literal(before)))
                .as(csv)
                .isEqualTo(1);
    }

    @Test
    void linesThatCannotBeRowsAreSkipped() {
        api.post("/rest/v1/items", "\n,\ns,n\n\na,NULL\n,\n  \nb,2\n,,,\n\n", CSV)
                .expect(201);
        api.post("/rest/v1/items", "s\n\nc\n\n", CSV).expect(201);

        assertThat(api.get("/rest/v1/items?select=s,n&order=s").text())
                .isEqualTo("[{\"s\":\"a\",\"n\":null},{\"s\":\"b\",\"n\":2},{\"s\":\"c\",\"n\":7}]");
    }

    /** As in PostgREST. */
    @Test
    void nullInAJsonBodyIsSqlNull() {
        api.insert("notes", "[{'doc': null}, {'doc': 'null'}]");

        assertThat(api.get("/rest/v1/notes?select=doc::text").json().findValues("doc"))
                .hasToString("[null, \"\\\"null\\\"\"]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            n     | "lots"   | lots    | 22P02    | integer
            n     | 1e99     | 1e99    | 22P02    | integer
            code  | "long"   | long    | 22001    | too long
            s     | null     | NULL    | 23502    | not-null
            grade | 9        | 9       | 23514    | grade_check
            grade | null     | NULL    | 23502    | does not allow null
            id    | "first"  | first   | 22P02    | whole number
            """)
    void aBadCellIsNamedByRowAndColumn(String column, String json, String csv, String code, String cause) {
        List<String> columns = column.equals("id") ? List.of("s", "id") : List.of("s", "n", "code", "grade");
        List<Long> ids = api.ids("items", "{'count': 300}");
        IntFunction<String> good = row -> column.equals("id") ? ids.get(row - 1).toString() : "1";
        String objects = rows(
                300,
                row -> columns.stream()
                        .map(name -> '"' + name + "\": " + (row == 217 && name.equals(column) ? json : good.apply(row)))
                        .collect(joining(", ", "{", "}")));
        String lines = IntStream.rangeClosed(1, 300)
                .mapToObj(row -> columns.stream()
                        .map(name -> row == 217 && name.equals(column) ? csv : good.apply(row))
                        .collect(joining(",")))
                .collect(joining("\n", String.join(",", columns) + "\n\n", ""));

        api.post("/rest/v1/items", objects).refused(400, code, cause, "Row 217, column \"" + column + "\"");
        api.post("/rest/v1/items", lines, CSV)
                .refused(400, code, cause, "Row 217 (line 219), column \"" + column + "\"");

        assertThat(cluster.sum("SELECT count(*) FROM items")).isZero();
    }

    @Test
    void badKeysAndOtherFaultsOfARowNameItToo() {
        String items = "/rest/v1/items";
        api.post(items, "[{\"s\": \"a\"}, {\"s\": \"b\", \"nn\": 1}]").refused(400, "PGRST204", "Row 2", "\"nn\"");
        api.post(items, "[{\"s\": \"a\"}, {\"s\": \"b\", \"n\": 1}]").refused(400, "must match", "Row 2", "\"n\"");
        api.post(items, "[{\"s\": \"a\"}, 5]").refused(400, "Row 2");
        api.post(items, "[{\"s\": \"a\"}, {\"s\": \"\\u0000\"}]").refused(400, "Row 2 ");
        api.post(items, "[{\"s\": \"a\"}, {\"grade\": 2}]", DEFAULTS).refused(400, "Row 2, column \"s\"");
        api.post(items, "s,doc\na,1\n\"b\nc\",{", CSV).refused(400, "Row 2 (line 3), column \"doc\"");
        api.post(items, "n, s\n1, a", CSV).refused(400, "Row 1 (line 2), column \"s\"", "spaces");
        api.post(items, "s,n\na,1\nNULL,NULL", CSV).refused(400, "Row 2 (line 3), column \"s\"");
        api.post(items, "s,n\na,1\nb\0,2", CSV).refused(400, "Row 2 (line 3), column \"s\"", "NUL");
        api.post(items, "s,n\na,1\n\"b\"c,2", CSV).refused(400, "not valid CSV", "line 3");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            day    | 03.04.2024                 | 03.04.2024
            moment | 3/4/2024 10:00             | 3/4/2024
            born   | 03-04-24                   | 03-04-24
            list   | {2024-01-01,03/04/2024}    | 03/04/2024
            during | [03.04.2024,2025-01-01)    | 03.04.2024
            """)
    void aDateWhoseDayAndMonthCouldBeSwappedIsRefused(String column, String value, String date) {
        String[] words = {"column \"" + column + "\"", date, "2024-", "SET DateStyle"};
        String escaped = value.replace("/", "\\/");

        api.post("/rest/v1/days", "[{\"%s\": null}, {\"%1$s\": \"%s\"}]".formatted(column, escaped))
                .refused(400, words)
                .refused(400, "Row 2");
        api.post("/rest/v1/days", column + "\n\"" + value + "\"", CSV).refused(400, words);
        api.patch("/rest/v1/days?id=gt.0", "{\"%s\": \"%s\"}".formatted(column, escaped))
                .refused(400, words);
        api.get("/rest/v1/days?" + column + "=eq." + Api.encode(value)).refused(400, words);
        api.delete("/rest/v1/days?or=(" + column + ".in.(\"" + Api.encode(value) + "\"))")
                .refused(400, words);
    }

    @Test
    void otherDatesAndTextThatLooksLikeOnePass() {
        api.post("/rest/v1/days", "{\"list\": [[\"2024-01-01\"], [\"03.04.2024\"]]}")
                .refused(400, "03.04.2024");
        api.post("/rest/v1/days", "day,word\n2024-03-04,03.04.2024\n03/13/2024,\n3 Apr 2024,\n05/05/2024,", CSV)
                .expect(201);

        assertThat(api.get("/rest/v1/days?day=gt.2024-01-02").json().findValuesAsText("day"))
                .containsExactly("2024-03-04", "2024-03-13", "2024-04-03", "2024-05-05");
    }

    @Test
    void monthFirstIsSettledOnceTheDatabaseSaysSo() {
        String database = "ALTER DATABASE " + cluster.reference().url().database();
        cluster.onReference(database + " SET DateStyle = 'ISO, MDY'");
        Api settled = cluster.newCoordinator();
        cluster.onReference(database + " RESET DateStyle");

        assertThat(settled.insert("days", "{'day': '03.04.2024'}").findValuesAsText("day"))
                .containsExactly("2024-03-04");
    }

    @Test
    void aKeyedCsvIsTheSameRequestAsItsJson() {
        api.post("/rest/v1/items", "s,doc\na,[1]\n", "Content-Type", "text/csv", "Idempotency-Key", "csv")
                .expect(201);

        assertThat(api.post("/rest/v1/items", "[{\"s\":\"a\",\"doc\":[1]}]", "Idempotency-Key", "csv")
                        .header("Idempotent-Replayed"))
                .isEqualTo("true");
        api.post("/rest/v1/items", "s,doc\na,[2]\n", "Content-Type", "text/csv", "Idempotency-Key", "csv")
                .expect(422);
    }

    @Test
    void largeBodiesAreStoredOrRefusedInASmallHeap() {
        String header = String.join(",", LONG_NAMES) + "\n";
        String csv = header + ("x,".repeat(19) + "y\n").repeat(100_000);
        String pairs = "€" + "😀".repeat(500_000) + "x".repeat(14_000_000);
        ExecutorService clients = Executors.newCachedThreadPool();
        try (Cli process = cluster.cli("serve", "--request-timeout=85s")) {
            Api small = process.api();

            small.post("/rest/v1/wide", csv, CSV).expect(201);
            small.post("/rest/v1/notes", "a\n" + pairs, CSV).expect(201);
            small.post("/rest/v1/notes", "{\"a\": \"" + pairs + "\"}", "Idempotency-Key", "large")
                    .expect(201);
            small.post("/rest/v1/notes", "a\n" + "\1".repeat(16_000_000), CSV).refused(413);
            small.post("/rest/v1/notes", "a\na" + ",".repeat(16_000_000), CSV).refused(400, "Line 2");
            String keys = IntStream.range(0, 1_300_000)
                    .mapToObj(i -> "\"" + i + "\":1")
                    .collect(joining(",", "{", "}"));
            small.post("/rest/v1/notes", keys).refused(400, "no column \"0\"");
            small.post("/rest/v1/notes?columns=b", keys).expect(201);
            small.post("/rest/v1/wide", rows(100_000, row -> "{}"), "Prefer", "return=representation")
                    .refused(413);
            small.post("/rest/v1/items", rows(100_000, row -> "{\"s\": \"€" + "x".repeat(150) + "\"}"))
                    .expect(201);
            String tiny = rows(100_000, row -> row < 100_000 ? "{}" : "5");
            IntStream.range(0, 60)
                    .mapToObj(i -> CompletableFuture.supplyAsync(() -> small.post("/rest/v1/notes", tiny), clients))
                    .toList()
                    .forEach(reply -> assertThat(reply.join().status()).isIn(400, 503));

            assertThat(cluster.sum("SELECT count(*) FROM wide WHERE " + LONG_NAMES.get(19) + " = 'y'"))
                    .isEqualTo(100_000);
            assertThat(
                            cluster.sum(
                                    "SELECT count(*) FROM notes WHERE a = '€' || repeat('😀', 500000) || repeat('x', 14000000)"))
                    .isEqualTo(2);
            small.get("/rest/v1/wide?limit=1").expect(200);
        } finally {
            clients.shutdownNow();
        }
    }

    private static String rows(int count, IntFunction<String> row) {
        return IntStream.rangeClosed(1, count).mapToObj(row).collect(joining(",", "[", "]"));
    }
}
