package io.fanfold.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Session;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads of schemas that are unusual: names like ours, constraints that do not hold, and what PostgREST reads into them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DialectTest {
    private static final String LAYOUT = """
            sharded: [games, moves, paints, owners, pets, crowd, loose]
            reference: [match, count, fanfold.shard]
            """;
    private static final SchemaFolder SCHEMA = Schemas.of(LAYOUT, """
            CREATE COLLATION "what? {fn x}" FROM "POSIX";
            CREATE TYPE "kind? {d 'x'}" AS ENUM ('?', '{');
            CREATE TABLE count (id integer PRIMARY KEY);
            CREATE TABLE match (id integer PRIMARY KEY, name text, count_id integer REFERENCES count);
            INSERT INTO count VALUES (1);
            INSERT INTO match VALUES (1, 'b', 1), (2, 'a', NULL);
            CREATE TABLE games (
                id bigserial PRIMARY KEY, "left" integer REFERENCES match, "like" integer, "order" text, "select" text,
                e text, t text, c0 text, k1 text COLLATE "what? {fn x}", n "kind? {d 'x'}");
            CREATE TABLE moves (id bigserial PRIMARY KEY, game bigint REFERENCES games, eq integer, e integer, t1 integer);

            CREATE DOMAIN colour AS integer;
            CREATE FUNCTION to_name(colour) RETURNS json IMMUTABLE RETURN to_json('#' || to_hex($1));
            CREATE FUNCTION from_name(json) RETURNS colour IMMUTABLE RETURN 0;
            CREATE FUNCTION from_text(text) RETURNS colour IMMUTABLE RETURN 0;
            CREATE CAST (colour AS json) WITH FUNCTION to_name AS IMPLICIT;
            CREATE CAST (json AS colour) WITH FUNCTION from_name AS IMPLICIT;
            CREATE CAST (text AS colour) WITH FUNCTION from_text AS IMPLICIT;
            CREATE TABLE paints (id bigserial PRIMARY KEY, name text, colour colour DEFAULT 255, match_id integer REFERENCES match);
            CREATE FUNCTION match(paints) RETURNS SETOF match ROWS 1 STABLE LANGUAGE sql AS 'SELECT * FROM match WHERE false';

            CREATE TABLE owners (id bigserial PRIMARY KEY, name text);
            CREATE TABLE pets (id bigserial PRIMARY KEY, owner bigint, name text);
            ALTER TABLE pets ADD FOREIGN KEY (owner) REFERENCES owners NOT VALID;
            CREATE TABLE crowd (id bigserial PRIMARY KEY, n integer);
            CREATE TABLE loose (id bigserial PRIMARY KEY, n integer, owner bigint REFERENCES owners);
            CREATE SCHEMA fanfold;
            CREATE TABLE fanfold.shard (id integer PRIMARY KEY);
            """);

    private final TestCluster cluster = new TestCluster(SCHEMA, 3);
    private final Api api = cluster.api();

    @BeforeAll
    void fill() {
        for (int shard = 0; shard < 3; shard++) {
            cluster.onShard(shard, """
                    INSERT INTO games ("left", "like", "order", "select", e, t, c0, k1, n)
                    SELECT 1 + i % 2, i, 'o' || i, 's' || i, 'e', 't', 'c' || i % 2, 'k' || i % 3, '?' FROM generate_series(1, 70) i;
                    INSERT INTO moves (game, eq, e, t1) SELECT id, i, 1, 2 FROM games, generate_series(1, 2) i;
                    """);
        }
        cluster.gather();
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            games?select=match(name)              | SELECT json_build_object('name', name) AS match FROM games g JOIN match m ON m.id = "left" ORDER BY g.id
            games?select=id,match()&order=match(name).desc | SELECT g.id FROM games g JOIN match m ON m.id = "left" ORDER BY name DESC, g.id DESC
            games?select=like.sum()               | SELECT sum("like") FROM games
            games?select=id&order=like.desc,id    | SELECT id FROM games ORDER BY "like" DESC, id
            games?select=id&select=eq.s3          | SELECT id FROM games WHERE "select" = 's3' ORDER BY id
            games?select=id&order=gt.description  | SELECT id FROM games ORDER BY id
            games?select=id&order=like(any).{o3}  | SELECT id FROM games WHERE "order" = 'o3' ORDER BY id
            games?select=moves(eq,e,t1)&moves.order=eq.desc&limit=1 | SELECT '[{"eq":2,"e":1,"t1":2},{"eq":1,"e":1,"t1":2}]'::json AS moves
            games?select=c0,k1,n,count()          | SELECT c0, k1, n, count(*) FROM games GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
            games?select=e,t,k1&order=k1,n&offset=160&limit=5 | SELECT e, t, k1 FROM games ORDER BY k1, n, id OFFSET 160 LIMIT 5
            match?select=id,"count"()&count=is.null | SELECT 2 AS id
            games?select=order,match(count())&limit=1 | SELECT 'o1' AS "order", '{"count":1}'::json AS match
            moves?select=eq,games(match())&limit=1  | SELECT 1 AS eq
            moves?select=eq,games!inner(match!inner("count"!inner())) | SELECT eq FROM moves m JOIN games g ON g.id = game WHERE "left" = 1 ORDER BY m.id
            moves?select=games(match()),count()   | SELECT count(*) FROM moves
            games?select=id&limit=9223372036854775807 | SELECT id FROM games ORDER BY id
            """)
    void answersAsOnePostgres(String request, String query) {
        assertThat(api.get("/rest/v1/" + request).expect(200).json()).isEqualTo(cluster.expected(query));
    }

    @Test
    void aTableNamedLikeASchemaOfTheApiLeavesItAlone() {
        JsonNode schemas = api.get("/openapi.json").json().at("/components/schemas");

        assertThat(schemas.at("/fanfold.shard/properties").has("priority")).isTrue();
        assertThat(schemas.findValuesAsText("title")).contains("fanfold.shard");
    }

    @ParameterizedTest
    @ValueSource(longs = {107_374_182, 107_374_184, 300_000_000, 999_999_999_999L, Long.MAX_VALUE})
    void aPageFarPastTheEndIsEmpty(long page) {
        JsonNode feed = api.feed("games?order=k1&count=exact&page=" + page);

        assertThat(feed.get("items")).isEmpty();
        assertThat(List.of(feed.get("page").asLong(), feed.get("total").asLong()))
                .containsExactly(page, 210L);
        assertThat(api.feed("games?size=10000&page=" + page).has("total")).isFalse();
        assertThat(api.get("/rest/v1/games?offset=" + page + "00").expect(200).json())
                .isEmpty();
    }

    @Test
    void aPlannedCountAddsNothingForShardsWithoutRows() {
        cluster.onShard(0, "INSERT INTO crowd (n) SELECT generate_series(1, 15); ANALYZE crowd");
        cluster.onShard(1, "ANALYZE crowd");
        assertThat(api.get("/rest/v1/crowd", "Prefer", "count=planned")
                        .expect(200)
                        .header("Content-Range"))
                .isEqualTo("0-14/15");

        for (int shard = 0; shard < 3; shard++) {
            cluster.onShard(
                    shard,
                    "INSERT INTO crowd (n) SELECT generate_series(1001, 2000) + 1000 * %d; ANALYZE crowd"
                            .formatted(shard));
        }
        assertThat(api.feed("crowd?count=planned&page=100&order=n").get("total").asLong())
                .isEqualTo(3015);
        assertThat(api.feed("crowd?count=planned&n=eq.1500").get("total").asLong())
                .isEqualTo(1);
    }

    @Test
    void whatPostgrestWouldConvertOrOverrideIsRefused() {
        api.post("/rest/v1/paints", "{\"name\": \"blue\"}").expect(201);

        api.get("/rest/v1/paints").refused(400, "PGRST127", "\"colour\"", "json");
        api.get("/rest/v1/paints", "Accept", "text/csv").refused(400, "PGRST127");
        api.get("/rest/v1/paints?select=name&colour=eq.255").refused(400, "PGRST127", "\"colour\"", "text");
        api.post("/rest/v1/paints", "{\"colour\": 255}").refused(400, "PGRST127", "\"colour\"", "json");
        api.get("/rest/v1/paints?select=name,match(name)").refused(400, "PGRST127", "function");
        api.get("/rest/v1/paints?select=name,match_id(name)").refused(400, "PGRST127", "function");
        assertThat(api.get("/rest/v1/paints?select=name,colour::int&colour=not.is.null")
                        .text())
                .isEqualTo("[{\"name\":\"blue\",\"colour\":255}]");
        api.delete("/rest/v1/paints?name=eq.blue").expect(204);
    }

    @Test
    void aForeignKeyThatIsNotValidPromisesNothingAboutShards() {
        long owner;
        try (Session session = cluster.connect(0)) {
            owner = session.number("INSERT INTO owners (name) VALUES ('o') RETURNING id");
        }
        api.insert("pets", "{'owner': " + owner + ", 'name': 'near'}");
        String embedding = "/rest/v1/owners?select=pets(name)&id=eq." + owner;
        assertThat(api.get(embedding).text()).isEqualTo("[{\"pets\":[{\"name\":\"near\"}]}]");

        // A row from before the key.
        cluster.onShard(
                2,
                "SET session_replication_role = replica; INSERT INTO pets (owner, name) VALUES (" + owner + ", 'far')");

        assertThat(api.get("/rest/v1/pets?owner=eq." + owner).json().findValuesAsText("name"))
                .containsExactly("near", "far");
        api.get(embedding).refused(409, "pets_owner_fkey", "another shard");
        api.get("/rest/v1/pets?select=name,owners(name)").refused(409, "pets_owner_fkey");
        api.delete("/rest/v1/pets?owner=eq." + owner).expect(204);
        assertThat(cluster.sum("SELECT count(*) FROM pets")).isZero();
    }

    @Test
    void theLooseConstraintsOfPostgres18HideNoRow() {
        assumeTrue(cluster.oracle().number("SHOW server_version_num") >= 180_000);
        for (int shard = 0; shard < 3; shard++) {
            cluster.onShard(shard, "INSERT INTO loose (n) VALUES (1), (NULL), (2), (NULL)");
        }
        cluster.migrate(Schemas.plus(SCHEMA, LAYOUT, """
                ALTER TABLE loose ADD CONSTRAINT filled NOT NULL n NOT VALID, ADD twice integer GENERATED ALWAYS AS (2 * n) VIRTUAL;
                ALTER TABLE loose ALTER CONSTRAINT loose_owner_fkey NOT ENFORCED;
                """));
        cluster.onShard(2, "INSERT INTO loose (n, owner) VALUES (3, 77)");

        for (String order : List.of("n", "n.desc", "n.nullsfirst", "twice")) {
            List<String> walked = new ArrayList<>();
            for (String cursor = ""; cursor != null; ) {
                JsonNode page = api.feed("loose?size=2&order=" + order + "&cursor=" + cursor);
                walked.addAll(page.get("items").findValuesAsText("twice"));
                cursor = page.get("next_cursor").textValue();
            }
            assertThat(walked).as(order).hasSize(13).containsOnly("2", "4", "6", "null");
            assertThat(walked.get(0)).isEqualTo(order.contains(".") ? "null" : "2");
        }
        assertThat(api.get("/rest/v1/loose?owner=eq.77").json()).hasSize(1);
        assertThat(api.insert("loose", "{'n': 4}").at("/0/twice").asInt()).isEqualTo(8);
        api.post("/rest/v1/loose", "[{\"n\": 1}, {\"n\": null}]").refused(400, "Row 2, column \"n\"");
    }
}
