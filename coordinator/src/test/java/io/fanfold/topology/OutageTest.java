package io.fanfold.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.local.LocalPostgres;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.testing.Tripwire;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OutageTest {
    @Test
    void aDeadOrFrozenShardCostsOnlyItsOwnRows() {
        LocalPostgres fragile = TestServers.newServers(1).get(0);
        try (TestCluster cluster = new TestCluster(
                Schemas.LIBRARY,
                TestServers.newDatabase(""),
                List.of(TestServers.newDatabase(""), fragile.url()),
                TestServers.clusterFile())) {
            List.of(0, 1).forEach(shard -> cluster.onShard(shard, "INSERT INTO members (name) VALUES ('a'), ('b')"));
            fragile.kill();
            Api api = cluster.api();

            assertThat(api.get("/v1/feeds/members").refused(503, "shard s1").header("Retry-After"))
                    .isEqualTo("1");
            assertThat(api.get("/rest/v1/members?id=eq.1").expect(200).json()).hasSize(1);
            IntStream.range(0, 10).forEach(i -> api.insert("members", "{'name': 'c'}"));
            assertThat(api.ids("members", "{'count': 500}")).allMatch(id -> Ids.seedOf(id) == 0);
            api.insert("branches", "{'code': 'east', 'name': 'East'}");
            api.delete("/rest/v1/branches?code=eq.east").refused(503, "shard s1");
            api.get("/ready").expect(200);
            assertThat(api.shard("s1").get("state").asText()).isEqualTo("unreachable");
            JsonNode partial = api.feed("members?partial=allow&size=1");
            assertThat(partial.get("missing_shards").toString()).isEqualTo("[\"s1\"]");

            fragile.start();
            api.awaitState("s1", "active");
            assertThat(api.feed("members?count=exact&partial=allow")
                            .get("total")
                            .asInt())
                    .isEqualTo(14);
            assertThat(api.feed("members?cursor=" + partial.get("next_cursor").asText())
                            .get("missing_shards"))
                    .isEqualTo(partial.get("missing_shards"));

            fragile.freeze();
            assertThat(api.feed("members?partial=allow").get("items")).hasSize(12);
            api.get("/v1/feeds/members").expect(503);
            fragile.thaw();
            api.awaitState("s1", "active");
        } finally {
            fragile.stop();
        }
    }

    @Test
    void aShardThatFailsBeforeAtOrAfterItsFirstRowNeverShortensAnAnswer() throws IOException {
        try (Tripwire wire = new Tripwire(TestServers.newDatabase(""));
                TestCluster cluster = new TestCluster(
                        Schemas.LIBRARY,
                        TestServers.newDatabase(""),
                        List.of(TestServers.newDatabase(""), wire.url()),
                        TestServers.clusterFile())) {
            List.of(0, 1)
                    .forEach(shard -> cluster.onShard(
                            shard,
                            "INSERT INTO members (name) SELECT repeat('x', 1000) FROM generate_series(1, 30000)"));
            Api api = cluster.api();

            wire.set("DECLARE", Tripwire.Moment.INSTEAD, () -> {});
            api.get("/v1/feeds/members?page=100").refused(503, "shard s1");
            wire.set("COPY", Tripwire.Moment.ANSWER_LOST, () -> {});
            api.get("/rest/v1/members").refused(503, "shard s1");

            InputStream body = Api.CLIENT
                    .sendAsync(api.request("/rest/v1/members").build(), HttpResponse.BodyHandlers.ofInputStream())
                    .join()
                    .body();
            cluster.onShard(
                    1,
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%'");
            assertThatThrownBy(body::readAllBytes).isInstanceOf(IOException.class);
        }
    }

    @Test
    void withTheStoreDownReadsIdsAndSingleShardWritesGoOn() {
        LocalPostgres reference = TestServers.newServers(1).get(0);
        try (TestCluster cluster = new TestCluster(
                Schemas.LIBRARY,
                reference.url(),
                List.of(TestServers.newDatabase(""), TestServers.newDatabase("")),
                TestServers.clusterFile())) {
            List.of(0, 1).forEach(shard -> cluster.onShard(shard, "INSERT INTO members (name) VALUES ('a')"));
            Api api = cluster.api();
            await().until(() -> cluster.sum("SELECT count(*) FROM _fanfold.seeds WHERE ceiling = 0") == 0);
            reference.kill();
            TestServers.clusterFile()
                    .ifPresent(file -> TestServers.foundationDb().freeze());
            try {
                assertThat(api.ids("members", "{'count': 100000}")).hasSize(100_000);
                api.insert("members", "{'name': 'b'}");
                api.patch("/rest/v1/members?name=eq.b", "{\"credit\": 1}").expect(204);
                assertThat(api.feed("members").get("items")).hasSize(3);
                assertThat(api.feed("branches").get("items")).hasSize(2);
                api.patch("/rest/v1/members?name=eq.a", "{\"credit\": 1}").refused(503, "metadata store");
                api.patch("/admin/v1/shards/s0", "{\"priority\": 1}").refused(503, "metadata store");
            } finally {
                TestServers.clusterFile()
                        .ifPresent(file -> TestServers.foundationDb().thaw());
                reference.start();
            }
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> api.patch("/rest/v1/members?name=eq.a", "{\"credit\": 1}")
                                    .status()
                            == 204);
        } finally {
            reference.stop();
        }
    }
}
