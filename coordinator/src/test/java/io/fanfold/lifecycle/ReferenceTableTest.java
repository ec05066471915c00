package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.topology.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ReferenceTableTest {
    private final TestCluster cluster = new TestCluster(Schemas.LIBRARY, 3);
    private final Api api = cluster.api();

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aWriteIsOnEveryShardWhenItReturns() {
        for (int i = 0; i < 20; i++) {
            api.insert("branches", "{'code': 'new" + i + "', 'name': 'New'}");
            assertThat(cluster.onEachShard("SELECT count(*) FROM branches WHERE code = 'new" + i + "'"))
                    .containsOnly(1L);
        }
    }

    @Test
    void sqlCannotMakeCopiesDifferOrOrphanRows() {
        for (String sql : List.of(
                "INSERT INTO branches VALUES ('x', 'X')",
                "UPDATE branches SET name = 'X'",
                "DELETE FROM shelves",
                "TRUNCATE branches CASCADE")) {
            assertThatThrownBy(() -> cluster.onShard(1, sql)).hasMessageContaining("write to the reference database");
        }
        for (String sql : List.of(
                "DELETE FROM branches", "UPDATE branches SET code = code || 'x'", "TRUNCATE branches CASCADE")) {
            assertThatThrownBy(() -> cluster.onReference(sql)).hasMessageContaining("Rows on the shards may refer to");
        }
        cluster.onReference("UPDATE branches SET name = 'By SQL' WHERE code = 'south'");
        await().until(() -> cluster.sum("SELECT count(*) FROM branches WHERE name = 'By SQL'") == 3);
    }

    @Test
    void aKeyGoesOnlyIfNoShardRefersToIt() {
        api.insert("branches", "[{'code': 'used', 'name': 'U'}, {'code': 'free', 'name': 'F'}]");
        String shelf = api.insert("shelves", "{'branch': 'used'}").at("/0/id").asText();
        cluster.onShard(
                2,
                "WITH m AS (INSERT INTO members (name) VALUES ('a') RETURNING id)"
                        + " INSERT INTO loans (member_id, shelf_id, title) SELECT id, " + shelf + ", 't' FROM m");

        api.delete("/rest/v1/branches?code=in.(used,free)").refused(409, "loans_shelf_id_fkey", "shard s2");
        api.patch("/rest/v1/shelves?id=eq." + shelf, "{\"id\": 999}").refused(409, "loans_shelf_id_fkey");
        api.patch("/rest/v1/branches?code=eq.free", "{\"code\": \"renamed\"}").expect(204);
        assertThat(cluster.onEachShard("SELECT count(*) FROM branches WHERE code IN ('used', 'renamed')"))
                .containsOnly(2L);
        api.delete("/rest/v1/branches?code=eq.renamed").expect(204);
        assertThat(cluster.sum("SELECT count(*) FROM branches WHERE code IN ('free', 'renamed')"))
                .isZero();
    }

    @Test
    void aDeleteAndAnInsertThatRaceNeverBothWin() {
        for (int i = 0; i < 25; i++) {
            String code = "race" + i;
            int delayMillis = i;
            api.insert("branches", "{'code': '" + code + "', 'name': 'R'}");
            CompletableFuture<Integer> deleted = CompletableFuture.supplyAsync(
                    () -> api.delete("/rest/v1/branches?code=eq." + code).status());
            LockSupport.parkNanos(delayMillis * 500_000L);
            int inserted = api.post("/rest/v1/members", "{\"name\": \"a\", \"branch\": \"" + code + "\"}")
                    .status();

            assertThat(List.of(deleted.join(), inserted)).isIn(List.of(204, 409), List.of(409, 201));
        }
        assertThat(cluster.sum("SELECT count(*) FROM members WHERE branch NOT IN (SELECT code FROM branches)"))
                .isZero();
    }

    @Test
    void verifyFindsAndRepairMendsOnlyWhatDiffers() {
        api.insert("branches", "[{'code': 'v1', 'name': 'V'}, {'code': 'v2', 'name': 'V'}]");
        String untouched = "SELECT xmin::text::bigint FROM branches WHERE code = 'north'";
        List<Long> before = cluster.onEachShard(untouched);
        cluster.onShard(
                1,
                "SET session_replication_role = replica; DELETE FROM branches WHERE code = 'v1';"
                        + " UPDATE branches SET name = 'W' WHERE code = 'v2'; INSERT INTO branches VALUES ('v3', 'stray')");
        cluster.onReference("INSERT INTO branches VALUES ('v3', 'V')");
        await().until(() -> api.shard("s1").at("/replication/apply_errors").asInt() > 0);

        assertThat(cluster.cli("reference", "verify").exits(1))
                .contains("s1, branches: 1 missing, 0 extra, 2 changed")
                .doesNotContain("s0,");
        cluster.cli("reference", "repair").exits(0);

        try (Cluster opened = cluster.open()) {
            assertThat(Copies.verify(opened).values()).allMatch(List::isEmpty);
        }
        assertThat(cluster.onEachShard(untouched)).isEqualTo(before);
    }

    @Test
    void aSlotThatRetainsTooMuchIsDroppedAndHealsByItself() {
        try (TestCluster own = new TestCluster(Schemas.LIBRARY, 1)) {
            Api bounded = own.newCoordinator("--max-retained-wal-mb=8");
            own.onShard(0, "ALTER SUBSCRIPTION fanfold DISABLE");
            await().until(() ->
                    bounded.shard("s0").at("/replication/state").asText().equals("stopped"));

            own.onReference(
                    "INSERT INTO shelves (branch, label) SELECT 'north', repeat('x', 1000) FROM generate_series(1, 10000)");

            await().atMost(Duration.ofSeconds(30)).until(() -> own.sum("SELECT count(*) FROM shelves") == 10_000);
        }
    }
}
