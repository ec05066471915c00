package io.fanfold.ids;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class IdTest {
    @Test
    void noIdComesTwiceFromCoordinatorsAndDirectInserts() {
        try (TestCluster cluster = new TestCluster(Schemas.LIBRARY, 2)) {
            Cli paused = cluster.cli("serve");
            List<Api> apis = List.of(cluster.api(), paused.api());
            Queue<Long> all = new ConcurrentLinkedQueue<>(apis.get(1).ids("members", "{'count': 10}"));
            paused.signal("STOP");
            all.addAll(apis.get(0).ids("members", "{'count': 100000}"));
            paused.signal("CONT");

            Parallel.each(
                    List.of(0, 1, 2, 3, 4, 5),
                    client -> IntStream.range(0, 15).forEach(i -> {
                        if (client < 4) {
                            all.addAll(apis.get(client % 2).ids("members", "{'count': " + (1 + i * 331) + "}"));
                            return;
                        }
                        try (Session session = cluster.connect(client % 2)) {
                            all.addAll(session.list(
                                    "INSERT INTO members (name) SELECT 'a' FROM generate_series(1, 1100) RETURNING id",
                                    row -> row.getLong(1)));
                        }
                    }));

            assertThat(Set.copyOf(all).size()).isEqualTo(all.size());
            assertThatThrownBy(() -> cluster.onShard(
                            1, "INSERT INTO members (id, name) OVERRIDING SYSTEM VALUE VALUES (5, 'a')"))
                    .hasMessageContaining("fanfold_seed");
        }
    }

    @Test
    void aChildTakesItsParentsSeedAndBadRequestsAreRefused() {
        try (TestCluster cluster = new TestCluster(Schemas.LIBRARY, 2)) {
            Api api = cluster.api();

            assertThat(api.ids("loans", "{'count': 3, 'parent_id': 1000000000001}"))
                    .hasSize(3)
                    .allMatch(id -> Ids.seedOf(id) == 1);
            api.post("/v1/ids/loans", "{\"count\": 3}").refused(400, "parent_id");
            api.post("/v1/ids/loans", "{\"count\": 3, \"parent_id\": 9000000000001}")
                    .refused(400, "No shard holds");
            api.post("/v1/ids/fines", "{\"count\": 3}").refused(400, "takes no IDs");
            api.post("/v1/ids/branches", "{\"count\": 3}").refused(400, "reference table");
            api.post("/v1/ids/members", "{\"count\": 100001}").refused(400, "100000");
            api.post("/v1/ids/members", "{\"count\": 1.5}").refused(400, "\"count\"");
            api.post("/v1/ids/members", "{\"cuont\": 1}").refused(400, "cuont");
            api.post("/v1/ids/members", "{count").refused(400, "not valid JSON");
        }
    }

    @Test
    void aShardThatIsKilledOrRestoredGivesNoIdAgainAndKnowsItsSize() throws IOException {
        LocalPostgres server = TestServers.newServers(1).get(0);
        try (TestCluster cluster = new TestCluster(
                Schemas.LIBRARY, TestServers.newDatabase(""), List.of(server.url()), TestServers.clusterFile())) {
            Api api = cluster.api();
            cluster.onShard(0, "INSERT INTO members (name) SELECT 'a' FROM generate_series(1, 5000)");
            List<Long> all = new ArrayList<>(api.ids("members", "{'count': 3000}"));
            server.kill();
            Path backup = TestServers.newPath();
            new ProcessBuilder("cp", "-a", server.dataFolder().toString(), backup.toString())
                    .start()
                    .onExit()
                    .join();
            server.start();
            api.awaitState("s0", "active");
            await().atMost(Duration.ofSeconds(20))
                    .until(() -> api.shard("s0").at("/rows/members").asLong() == 5000);
            all.addAll(api.ids("members", "{'count': 50000}"));
            long held = all.get(all.size() - 1);
            api.insert("branches", "{'code': 'east', 'name': 'Added after the backup'}");

            server.stop();
            Files.move(server.dataFolder(), TestServers.newPath());
            Files.move(backup, server.dataFolder());
            server.start();

            Api fresh = cluster.newCoordinator();
            fresh.insert("members", "{'id': " + held + ", 'name': 'an ID from before the restore'}");
            all.addAll(fresh.ids("members", "{'count': 100000}"));
            all.add(cluster.sum("INSERT INTO members (name) VALUES ('direct') RETURNING id"));
            assertThat(Set.copyOf(all).size()).isEqualTo(all.size());
            await().atMost(Duration.ofSeconds(20)).until(() -> cluster.sum("SELECT count(*) FROM branches") == 3);
        } finally {
            server.stop();
        }
    }
}
