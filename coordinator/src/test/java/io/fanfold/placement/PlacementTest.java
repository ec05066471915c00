package io.fanfold.placement;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Parallel;
import io.fanfold.schema.Ids;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementTest {
    private static final SchemaFolder SCHEMA =
            Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, n integer)");

    @ParameterizedTest
    @CsvSource({"1, 1000", "1, 20", "3, 100"})
    void anEmptyShardCatchesUpWithoutBeingFlooded(int coordinators, int batch) {
        try (TestCluster cluster = new TestCluster(SCHEMA, 4)) {
            List.of(0, 1, 2)
                    .forEach(shard ->
                            cluster.onShard(shard, "INSERT INTO t (n) SELECT 0 FROM generate_series(1, 20000)"));
            List<Api> apis =
                    Stream.generate(cluster::newCoordinator).limit(coordinators).toList();
            await().until(() -> apis.get(0).shard("s2").at("/rows/t").asLong() == 20_000);
            assertThat(apis.get(0).shard("s3").at("/share/t").asDouble()).isBetween(0.74, 0.76);

            Parallel.each(apis, api -> insert(api, 12_000 / coordinators, batch));
            assertThat(cluster.onEachShard("SELECT count(*) FROM t").get(3))
                    .isBetween(8000L, 9000L + coordinators * batch);
            Parallel.each(apis, api -> insert(api, 28_000 / coordinators, batch));

            assertThat(cluster.onEachShard("SELECT count(*) FROM t")).allMatch(rows -> Math.abs(rows - 25_000) <= 500);
        }
    }

    @Test
    void rowsAndIdsFollowPrioritiesAndZeroTakesEffectAtOnce() {
        try (TestCluster cluster = new TestCluster(SCHEMA, 3)) {
            Api api = cluster.api();
            Api other = cluster.newCoordinator("--placement=random");
            api.patch("/admin/v1/shards/s2", "{\"priority\": 200}").expect(200);

            insert(api, 4000, 10);
            assertThat(cluster.onEachShard("SELECT round(count(*) / 40.0) FROM t"))
                    .containsExactly(25L, 25L, 50L);
            assertThat(seeds(api.ids("t", "{'count': 100000}")).get(2)).isBetween(49_000L, 51_000L);
            assertThat(seeds(other.ids("t", "{'count': 100000}")).get(2)).isBetween(35_000L, 65_000L);
            assertThat(seeds(api.ids("t", "{'count': 5000, 'same_shard': true}")))
                    .hasSize(1);

            long early = other.ids("t", "{'count': 200}").stream()
                    .filter(id -> Ids.seedOf(id) == 2)
                    .findFirst()
                    .orElseThrow();
            long before = cluster.onEachShard("SELECT count(*) FROM t").get(2);
            api.patch("/admin/v1/shards/s2", "{\"priority\": 0}").expect(200);
            insert(other, 30, 1);
            assertThat(seeds(api.ids("t", "{'count': 1000}"))).containsOnlyKeys(0, 1);
            api.insert("t", "{'id': " + early + "}");
            assertThat(cluster.onEachShard("SELECT count(*) FROM t").get(2)).isEqualTo(before + 1);
        }
    }

    @Property(tries = 200, seed = "3")
    void noShardTakesMoreThanItsCapAndAllEndLevel(@ForAll Random random) {
        int[] priorities = IntStream.range(0, 2 + random.nextInt(7))
                .map(i -> 1 + random.nextInt(1000))
                .toArray();
        double total = Arrays.stream(priorities).sum();
        List<Leveller.Account> accounts = Arrays.stream(priorities)
                .mapToObj(priority -> new Leveller.Account(random.nextInt(2) * priority, 0))
                .toList();
        int[] taken = new int[priorities.length];

        IntStream.range(0, 1000).forEach(i -> taken[Leveller.place(accounts, priorities, 1)]++);
        IntStream.range(0, 100_000).forEach(i -> Leveller.place(accounts, priorities, 1));

        double rows = accounts.stream().mapToDouble(account -> account.rows).sum();
        for (int i = 0; i < priorities.length; i++) {
            double share = priorities[i] / total;
            assertThat((double) taken[i]).isLessThanOrEqualTo(1000 * Math.min(3 * share, Math.max(0.9, share)) + 2);
            assertThat(accounts.get(i).rows / rows).isBetween(share - 0.005, share + 0.005);
        }
    }

    private static Map<Integer, Long> seeds(List<Long> ids) {
        return ids.stream().collect(Collectors.groupingBy(Ids::seedOf, Collectors.counting()));
    }

    private static void insert(Api api, int rows, int batch) {
        String body = Stream.generate(() -> "{\"n\": 1}").limit(batch).collect(joining(",", "[", "]"));
        IntStream.range(0, rows / batch)
                .forEach(i -> api.post("/rest/v1/t", body).expect(201));
    }
}
