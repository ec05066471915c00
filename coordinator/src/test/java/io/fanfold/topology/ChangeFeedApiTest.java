package io.fanfold.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.local.LocalFoundationDb;
import io.fanfold.metadata.ChangeFeed;
import io.fanfold.metadata.FeedCollector;
import io.fanfold.metadata.FeedCursor;
import io.fanfold.query.Feed;
import io.fanfold.query.syntax.Parameter;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

class ChangeFeedApiTest {
    private static final String CHANGES = "/admin/v1/changes?cursor=";

    @Test
    void aClientGetsTheStateAndThenEveryChangeAsJsonOrAsEvents() {
        try (TestCluster cluster = new TestCluster(Schemas.SHOP, 1)) {
            Api api = cluster.api();
            Api other = cluster.newCoordinator();
            String start = other.get("/admin/v1/state")
                    .expect(200)
                    .json()
                    .get("cursor")
                    .asText();
            api.patch("/admin/v1/shards/s0", "{\"priority\": 1}").expect(200);
            try (Stream<String> lines = Api.CLIENT
                    .sendAsync(
                            other.request("/admin/v1/changes", "Accept", "text/event-stream", "Last-Event-ID", start)
                                    .build(),
                            HttpResponse.BodyHandlers.ofLines())
                    .join()
                    .body()) {
                api.patch("/admin/v1/shards/s0", "{\"priority\": 2}").expect(200);

                JsonNode polled = other.get(CHANGES + start).expect(200).json();
                assertThat(polled.get("changes").findValuesAsText("priority")).containsExactly("1", "2");
                assertThat(lines.filter(line -> line.startsWith("data: "))
                                .limit(2)
                                .map(line -> Api.parse(line.substring(6)))
                                .toList())
                        .isEqualTo(polled.get("changes").valueStream().toList());
                assertThat(other.get(CHANGES + polled.get("cursor").asText())
                                .json()
                                .get("changes"))
                        .isEmpty();
                await().until(() -> other.shard("s0").get("priority").asInt() == 2);
            }
            api.get(CHANGES + "nonsense").refused(400, "not a cursor");
        }
    }

    @Test
    void aTrimmedCursorGets410AndTheWrongStoreIsRefused() {
        try (TestCluster cluster = new TestCluster(Schemas.SHOP, 1);
                Cluster opened = cluster.open()) {
            String old = new FeedCursor(opened.store().id(), ChangeFeed.START).toString();
            new FeedCollector(opened.store(), Duration.ZERO).poll();

            cluster.api().get(CHANGES + old).refused(410, "no longer kept");
            cluster.api().get(CHANGES + old, "Accept", "text/event-stream").refused(410, "/admin/v1/state");
            cluster.api().get(CHANGES).expect(200);
            assertThatThrownBy(() -> Cluster.open(
                            cluster.reference(),
                            TestServers.FOUNDATIONDB ? Optional.empty() : Optional.of(Path.of("fdb.cluster"))))
                    .hasMessageContaining("This cluster keeps its metadata in");
            assertThatThrownBy(() -> Cluster.open(TestServers.database(cluster.shardUrl(0)), Optional.empty()))
                    .hasMessageContaining("is a shard");
        }
    }

    @Test
    void aCoordinatorThatMissedAJoinNeverAnswersWithoutTheNewRows() {
        try (TestCluster cluster = new TestCluster(Schemas.LIBRARY, 1)) {
            Cli frozen = cluster.cli("serve");
            Api stale = frozen.api();
            IntStream.range(0, 20).forEach(i -> stale.feed("members"));
            View old = cluster.view();
            frozen.signal("STOP");
            cluster.api().awaitState(cluster.addShard(cluster.api(), TestServers.newDatabase("")), "active");
            long id = cluster.onEachShard("INSERT INTO members (name) VALUES ('a') RETURNING id")
                    .get(1);
            List<CompletableFuture<HttpResponse<String>>> waiting = Stream.of(
                            "/v1/feeds/members", "/rest/v1/members?id=eq." + id)
                    .map(path ->
                            Api.CLIENT.sendAsync(stale.request(path).build(), HttpResponse.BodyHandlers.ofString()))
                    .toList();
            frozen.signal("CONT");

            waiting.forEach(answer -> assertThat(answer.join().body()).contains(Long.toString(id)));
            // The woken coordinator may have heard of the join first, so the fence is also tried with a view that
            // cannot have.
            try (Allowances allowances = new Allowances(Duration.ofSeconds(5), 1 << 20);
                    Allowance allowance = allowances.open()) {
                for (String query : List.of("", "id=eq." + id, "id=in.()")) {
                    assertThatThrownBy(() -> new Feed("members", Parameter.parse(query)).read(old, allowance))
                            .hasMessageContaining("out of date");
                }
            }
        }
    }

    @Test
    @EnabledIfSystemProperty(named = "test.store", matches = "foundationdb")
    void aRunningClusterMovesToFoundationDb() {
        Path file = TestServers.clusterFile().orElseThrow();
        try (TestCluster cluster = new TestCluster(
                Schemas.LIBRARY, TestServers.newDatabase(""), List.of(TestServers.newDatabase("")), Optional.empty())) {
            Api old = cluster.api();
            old.patch("/admin/v1/shards/s0", "{\"priority\": 7}").expect(200);
            String[] keyed = {"Idempotency-Key", "before the move", "Prefer", "return=representation"};
            String first = old.post("/rest/v1/members", "{\"name\": \"a\"}", keyed)
                    .expect(201)
                    .text();
            String cursor = old.get(CHANGES).json().get("cursor").asText();

            assertThat(cluster.cli("metadata", "move", "--fdb-cluster-file=" + file)
                            .exits(0))
                    .contains("Moved");

            cluster.useClusterFile(file);
            Api moved = cluster.newCoordinator();
            assertThat(moved.shard("s0").get("priority").asInt()).isEqualTo(7);
            assertThat(moved.post("/rest/v1/members", "{\"name\": \"a\"}", keyed)
                            .text())
                    .isEqualTo(first);
            moved.get(CHANGES + cursor).refused(410, "another metadata store");
            old.patch("/admin/v1/shards/s0", "{\"priority\": 8}").refused(503, "has moved");
            await().until(() -> old.get("/ready").status() == 503);
            moved.awaitState(cluster.addShard(moved, TestServers.newDatabase("")), "active");
            old.get("/v1/feeds/members").refused(503, "has moved");
            try (LocalFoundationDb another = new LocalFoundationDb(TestServers.newPath())) {
                assertThatThrownBy(() -> Cluster.open(cluster.reference(), Optional.of(another.clusterFile())))
                        .hasMessageContaining("does not hold");
            }
        }
    }
}
