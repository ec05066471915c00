package io.fanfold.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.testing.Tripwire;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A write across two shards, whose coordinator is killed or frozen at each step of the commit. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TwoPhaseCommitTest {
    private final List<Tripwire> wires =
            List.of(new Tripwire(TestServers.newDatabase("")), new Tripwire(TestServers.newDatabase("")));
    private final TestCluster cluster = new TestCluster(
            Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, n integer)"),
            TestServers.newDatabase(""),
            wires.stream().map(Tripwire::url).toList(),
            TestServers.clusterFile());
    private final Api survivor = cluster.api();
    private Cli victim;
    private int round;

    @AfterAll
    void stop() throws IOException {
        cluster.close();
        for (Tripwire wire : wires) {
            wire.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "STOP, 1, PREPARE TRANSACTION, BEFORE, false",
        "STOP, 1, PREPARE TRANSACTION, AFTER, false",
        "STOP, 0, COMMIT PREPARED, INSTEAD, true",
        "STOP, 1, COMMIT PREPARED, INSTEAD, true",
        "KILL, 1, UPDATE, INSTEAD, false",
        "KILL, 1, PREPARE TRANSACTION, INSTEAD, false",
        "KILL, 1, PREPARE TRANSACTION, ANSWER_LOST, false",
        "KILL, 0, COMMIT PREPARED, INSTEAD, true",
        "KILL, 1, COMMIT PREPARED, INSTEAD, true"
    })
    void noHalfWriteRemains(String signal, int shard, String statement, Tripwire.Moment moment, boolean commits) {
        int before = ++round * 10;
        List.of(0, 1)
                .forEach(each -> cluster.onShard(each, "DELETE FROM t; INSERT INTO t (n) VALUES (" + before + ")"));
        victim = victim == null ? cluster.cli("serve") : victim;
        Api api = victim.api();
        String[] key = {"Idempotency-Key", "round-" + round};
        Function<Api, Api.Reply> write =
                through -> through.patch("/rest/v1/t?n=gte.0", "{\"n\": " + (before + 1) + "}", key);

        CompletableFuture<Void> sprung = wires.get(shard).set(statement, moment, () -> victim.signal(signal));
        CompletableFuture<Integer> status =
                CompletableFuture.supplyAsync(() -> write.apply(api).status()).exceptionally(lost -> 0);
        sprung.join();

        long expected = commits ? before + 1 : before;
        await().pollDelay(Duration.ofMillis(300))
                .atMost(Duration.ofSeconds(20))
                .until(() ->
                        cluster.sum("SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()") == 0);
        assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(expected, expected);
        if (signal.equals("STOP")) {
            victim.signal("CONT");
            assertThat(status.join())
                    .as("the woken coordinator tells the truth")
                    .isEqualTo(commits ? 204 : 503);
            assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(expected, expected);
        } else {
            victim = null;
        }
        assertThat(write.apply(survivor).expect(204).header("Idempotent-Replayed"))
                .isEqualTo(commits ? "true" : null);
        assertThat(cluster.onEachShard("SELECT n FROM t")).containsOnly(before + 1L);
    }
}
