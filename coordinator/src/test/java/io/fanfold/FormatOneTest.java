package io.fanfold;

import static io.fanfold.testing.FormatOneCluster.TOLD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import io.fanfold.testing.FormatOneCluster;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** This release's coordinator on a cluster that format 1 stored. The tests that change its rows come last. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FormatOneTest {
    private static final Duration LONG = Duration.ofSeconds(60);
    private static final int READS = 1;
    private static final int WRITES = 2;

    private final TestCluster cluster = FormatOneCluster.upgraded();
    private final Api api = cluster.api();

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    @Order(READS)
    void rowsReadTheSame() {
        assertRowsAsTold(api);
    }

    @Test
    @Order(READS)
    void pageCursorsContinue() {
        String feed = TOLD.at("/feed/query").asText() + "&cursor=";
        JsonNode first = TOLD.at("/feed/pages/0");
        JsonNode second = TOLD.at("/feed/pages/1");

        assertThat(api.feed(feed + first.get("next_cursor").asText()).get("items"))
                .isEqualTo(second.get("items"));
        assertThat(api.feed(feed + second.get("prev_cursor").asText()).get("items"))
                .isEqualTo(first.get("items"));
        assertThat(api.feed(feed + second.get("next_cursor").asText())
                        .get("items")
                        .findValuesAsText("id"))
                .containsExactly("1000000000003", "1000000000201", "1", "4");
    }

    @Test
    @Order(READS)
    void theChangeFeedContinues() {
        JsonNode changes = api.get(
                        "/admin/v1/changes?cursor=" + TOLD.get("change_cursor").asText())
                .expect(200)
                .json()
                .get("changes");

        for (String field : List.of("/type", "/cursor", "/version", "/shard/name", "/shard/priority")) {
            assertThat(changes.valueStream().map(change -> change.at(field)))
                    .startsWith(TOLD.at("/changes/changes/0" + field), TOLD.at("/changes/changes/1" + field));
        }
    }

    @Test
    @Order(READS)
    void anIdempotencyKeyReplays() {
        JsonNode request = TOLD.get("keyed_request");
        String path = request.get("path").asText();
        String[] headers = {"Idempotency-Key", request.get("key").asText(), "Prefer", "return=representation"};

        Api.Reply again = api.post(path, request.get("body").asText(), headers).expect(201);

        assertThat(again.text()).isEqualTo(request.get("answer").asText());
        assertThat(again.header("Idempotent-Replayed")).isEqualTo("true");
        api.post(path, "{\"customer\": \"another\"}", headers).refused(422, "FF016");
        assertRowsAsTold(api);
    }

    @Test
    @Order(READS)
    void aFinishedExportDownloads() throws IOException {
        String path = "/v1/exports/" + TOLD.at("/export/id").asText();

        assertThat(api.get(path).expect(200).json().properties())
                .containsAll(TOLD.get("export").properties());
        assertThat(api.get(path + "/file").expect(200).response().body())
                .isEqualTo(Files.readAllBytes(FormatOneCluster.exportFile()));
    }

    @Test
    @Order(WRITES)
    void idsHandedOutCanBeInsertedAndNeverComeAgain() {
        for (long id : unused("orders").toList()) {
            api.insert("orders", "{'id': %d, 'customer': 'late'}".formatted(id));
        }
        for (long id : unused("order_items").toList()) {
            api.insert(
                    "order_items",
                    "{'id': %d, 'order_id': %d, 'product_id': 1, 'quantity': 7}"
                            .formatted(id, Ids.first(Ids.seedOf(id))));
        }

        assertThat(cluster.onEachShard("SELECT count(*) FROM orders WHERE customer = 'late'"))
                .containsExactly(2L, 2L);
        assertThat(cluster.onEachShard("SELECT count(*) FROM order_items WHERE quantity = 7"))
                .containsExactly(2L, 2L);
        assertOnlyNewIds(api);
    }

    @Test
    @Order(WRITES)
    void writesGoOnWithTheSchemasTriggersAndDefaults() {
        JsonNode order = api.insert("orders", "{'customer': 'eve'}").get(0);
        long product = api.insert("products", "{'name': 'Cup', 'price': 3}")
                .at("/0/id")
                .asLong();
        api.insert(
                "order_items", "{'order_id': %s, 'product_id': %d, 'quantity': 1}".formatted(order.get("id"), product));
        JsonNode changed = api.patch(
                        "/rest/v1/orders?customer=eq.zo%C3%AB",
                        "{\"note\": \"seen\"}", "Prefer", "return=representation")
                .expect(200)
                .json();

        assertThat(product).isGreaterThan(3);
        assertThat(order.get("invoice").asText()).matches("INV-\\d+");
        assertThat(changed.findValuesAsText("id")).containsExactlyInAnyOrder("3", "1000000000002");
        assertThat(changed.findValuesAsText("updated_at"))
                .doesNotContainAnyElementsOf(TOLD.at("/rows/orders").findValuesAsText("updated_at"));
        api.post("/rest/v1/orders", "[" + "{\"customer\": \"greedy\"},".repeat(50) + "{\"customer\": \"greedy\"}]")
                .refused(400, "at most 50 orders");
    }

    @Test
    @Order(WRITES + 1)
    void aNewShardJoins() {
        JsonNode before = api.get("/rest/v1/orders").expect(200).json();

        String name = cluster.addShard(api, TestServers.newDatabase(""));
        api.awaitState(name, "active");

        assertThat(api.get("/rest/v1/orders").expect(200).json()).isEqualTo(before);
        assertThat(api.shard(name).get("seeds")).isEqualTo(Api.parse("[2]"));
        long id = await().atMost(LONG)
                .until(
                        () -> api.ids("orders", "{'count': 30}").stream()
                                .filter(each -> Ids.seedOf(each) == 2)
                                .findFirst(),
                        found -> found.isPresent())
                .orElseThrow();
        api.insert("orders", "{'id': %d, 'customer': 'newcomer'}".formatted(id));
        api.insert("order_items", "{'order_id': %d, 'product_id': 3, 'quantity': 1}".formatted(id));
        assertThat(cluster.onEachShard("SELECT count(*) FROM orders WHERE customer = 'newcomer'"))
                .containsExactly(0L, 0L, 1L);
        assertThat(api.get("/admin/v1/shards").json().findValuesAsText("schema_drift"))
                .containsExactly("false", "false", "false");
    }

    @Test
    void storedDecisionsAndMarksCountAfterARestore() {
        try (TestCluster restored = FormatOneCluster.restored()) {
            // An older backup of this shard: both writes are in doubt, and its counters have handed nothing out.
            restored.onShard(1, """
                    UPDATE order_items SET quantity = 2 WHERE quantity = 3;
                    SELECT setval('orders_id_seq', 1000000000001, false), setval('order_items_id_seq', 1000000000001, false)
                    """);
            prepare(restored, "committed", "UPDATE order_items SET quantity = 3 WHERE quantity = 2");
            prepare(restored, "aborted", "UPDATE order_items SET quantity = 99 WHERE quantity = 1");

            Api through = restored.api();

            await().atMost(LONG)
                    .until(() ->
                            restored.sum("SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()")
                                    == 0);
            assertRowsAsTold(through);
            assertOnlyNewIds(through);
            through.insert("products", "{'name': 'Cup', 'price': 3}");
            await().atMost(LONG)
                    .untilAsserted(() -> assertThat(restored.onEachShard("SELECT count(*) FROM products"))
                            .containsExactly(4L, 4L));
        }
    }

    private static void prepare(TestCluster cluster, String decision, String change) {
        cluster.onShard(
                1,
                "BEGIN; %s; PREPARE TRANSACTION 'fanfold_%s_1'"
                        .formatted(change, TOLD.get("decisions").get(decision).asText()));
    }

    private static void assertRowsAsTold(Api through) {
        TOLD.get("rows")
                .forEachEntry((table, rows) -> assertThat(
                                through.get("/rest/v1/" + table).expect(200).json())
                        .as(table)
                        .isEqualTo(rows));
    }

    private static void assertOnlyNewIds(Api through) {
        List<Long> orders = through.ids("orders", "{'count': 5000}");
        for (int seed = 0; seed < 2; seed++) {
            int own = seed;
            assertThat(orders.stream().filter(id -> Ids.seedOf(id) == own).min(Long::compare))
                    .hasValueSatisfying(lowest -> assertThat(lowest).isGreaterThan(highestTold("orders", own)));
            assertThat(through.ids("order_items", "{'count': 5, 'parent_id': " + Ids.first(seed) + "}"))
                    .hasSize(5)
                    .allMatch(id -> id > highestTold("order_items", own));
        }
    }

    private static long highestTold(String table, int seed) {
        return Stream.concat(
                        unused(table),
                        TOLD.get("rows").get(table).findValues("id").stream().map(JsonNode::asLong))
                .filter(id -> Ids.seedOf(id) == seed)
                .max(Long::compare)
                .orElseThrow();
    }

    private static Stream<Long> unused(String table) {
        return TOLD.get("unused_ids").get(table).valueStream().map(JsonNode::asLong);
    }
}
