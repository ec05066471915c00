package io.fanfold.write;

import static io.fanfold.database.Quote.literal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.apple.foundationdb.subspace.Subspace;
import io.fanfold.Coordinator;
import io.fanfold.cli.TestFlags;
import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.metadata.Keys;
import io.fanfold.metadata.Span;
import io.fanfold.metadata.Ticks;
import io.fanfold.testing.Api;
import io.fanfold.testing.Backups;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.testing.Tripwire;
import io.fanfold.topology.Cluster;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** Parts of a write that come back in doubt when the write is long over, or when the store has lost its decision. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class InDoubtTest {
    private static final String PREPARED = "FROM pg_prepared_xacts WHERE database = current_database()";

    private final List<LocalPostgres> servers = new ArrayList<>(TestServers.newServers(1));
    private final LocalPostgres server = servers.get(0);
    private final List<Tripwire> wires = List.of(
            new Tripwire(TestServers.newDatabase("")),
            new Tripwire(server.url()),
            new Tripwire(TestServers.newDatabase("")));
    private final TestCluster cluster = new TestCluster(
            Schemas.of("sharded: [t]\nreference: [r]", """
                    CREATE TABLE t (id bigserial PRIMARY KEY, n integer);
                    CREATE TABLE r (id serial PRIMARY KEY);
                    """),
            wires.get(2).url(),
            List.of(wires.get(0).url(), wires.get(1).url()),
            TestServers.clusterFile());
    private final Cluster opened = cluster.open();
    private final Api api = cluster.api();

    @BeforeEach
    void reset() {
        List.of(0, 1).forEach(shard -> cluster.onShard(shard, "DELETE FROM t; INSERT INTO t (n) VALUES (0)"));
        until(() -> write(0).status() == 204);
    }

    @AfterAll
    void stop() throws IOException {
        try (opened) {
            cluster.close();
        } finally {
            servers.forEach(LocalPostgres::stop);
        }
        for (Tripwire wire : wires) {
            wire.close();
        }
    }

    /** Last, because it leaves the shard's first server behind. */
    @Test
    @Order(Integer.MAX_VALUE)
    void aStandbyWithThePrepareAloneGetsItsPartMonthsLater() {
        Backups.Standby standby = Backups.standby(server);
        servers.add(standby.server());
        CompletableFuture<Void> cut =
                wires.get(1).set("PREPARE TRANSACTION", Tripwire.Moment.AFTER, standby::fallBehind);
        write(1).expect(204);
        cut.join();
        age(85 * Ticks.DAY, this::receiptsAreGone);

        server.kill();
        api.patch("/admin/v1/shards/s1", "{\"url\": \"" + standby.promote().url() + "\"}")
                .expect(200);

        until(() -> api.get("/rest/v1/t?select=n").text().equals("[{\"n\":1},{\"n\":1}]"));
    }

    @Test
    void aPartWhoseDecisionIsLostWaitsForTheOtherAndFollowsIt() {
        String name = writeAndNamePart(0, 1);
        loseDecisions();
        server.kill();
        try (Cli coordinator = cluster.cli("serve")) {
            bringBack(name, 1);

            coordinator.awaitOutput(name + " stays prepared on shard s0").awaitOutput("may have committed on shard s1");
        } finally {
            server.start();
        }

        awaitFinished();
        assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(1L, 1L);
    }

    @Test
    void aPartOlderThanAllRecordsStaysAndIsReported() {
        String name = writeAndNamePart(0, 1);
        age(Decisions.KEPT_TICKS + 1, () -> count(Keys::decisionRuns) == 0 && receiptsAreGone());
        try (Cli coordinator = cluster.cli("serve")) {
            bringBack(name, 1);

            coordinator.awaitOutput("too old for its outcome to be known").awaitOutput("PREPARED '" + name + "'");
        }

        cluster.onShard(0, "COMMIT PREPARED " + literal(name));
        assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(1L, 1L);
    }

    @Test
    void aCoordinatorThatWakesAfterItsAbortWasCollectedCannotCommit() {
        String[] key = {"Idempotency-Key", "slept"};
        CompletableFuture<Void> woken = wires.get(1).set("PREPARE TRANSACTION", Tripwire.Moment.AFTER, () -> {
            awaitFinished();
            age(Decisions.KEPT_TICKS + 1, () -> count(Keys::decisionRuns) == 0);
        });

        write(1, key).refused(504, "FF017");

        woken.join();
        assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(0L, 0L);
        assertThat(write(1, key).expect(204).header("Idempotent-Replayed")).isNull();
        assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(1L, 1L);
    }

    @Test
    void aWriteThatWasRolledBackBehindItsCoordinatorIsNotAcknowledged() {
        CompletableFuture<Void> overruled = wires.get(1).set("PREPARE TRANSACTION", Tripwire.Moment.AFTER, () -> {
            try (Session session = cluster.connect(1)) {
                session.execute("ROLLBACK PREPARED " + literal(session.text("SELECT gid " + PREPARED)));
            }
        });

        write(1).refused(504, "FF017", "lost the decision");

        overruled.join();
    }

    @Test
    void aPartThatSomeoneElseIsCommittingIsWaitedFor() {
        try (Session admin = cluster.connect(1);
                Session other = cluster.connect(1)) {
            CompletableFuture<Void> busy = wires.get(1).set("PREPARE TRANSACTION", Tripwire.Moment.AFTER, () -> {
                requireStandby(admin, "absent");
                String commit = "COMMIT PREPARED " + literal(admin.text("SELECT gid " + PREPARED));
                until(() -> other.test("SELECT current_setting('synchronous_standby_names') <> ''"));
                // Commits begin to wait when the checkpointer has seen the setting.
                admin.execute("CHECKPOINT");
                long pid = other.number("SELECT pg_backend_pid()");
                new Thread(() -> other.execute(commit)).start();
                until(() -> admin.test("SELECT wait_event = 'SyncRep' FROM pg_stat_activity WHERE pid = ?", pid));
                Runnable releaseOnRetry = () ->
                        wires.get(1).set("COMMIT PREPARED", Tripwire.Moment.BEFORE, () -> requireStandby(admin, ""));
                wires.get(1).set("COMMIT PREPARED", Tripwire.Moment.AFTER, releaseOnRetry);
            });

            write(1).expect(204);

            assertThat(cluster.onEachShard("SELECT n FROM t")).containsExactly(1L, 1L);
            busy.join();
        }
    }

    @Test
    void aReferenceWriteThatIsLeftToRecoveryNamesTheShardsThatLackIt() {
        CompletableFuture<Void> lost = wires.get(2).set("COMMIT PREPARED", Tripwire.Moment.INSTEAD, () -> {});

        Api.Reply reply =
                api.post("/rest/v1/r", "{}", "Idempotency-Key", "left").expect(201);

        lost.join();
        assertThat(reply.header("Fanfold-Lagging-Shards")).isEqualTo("s0, s1");
        until(() -> cluster.sum("SELECT count(*) FROM r") == 2);
    }

    @Test
    void decisionsShrinkToRunsAndAreCollected() {
        age(Decisions.KEPT_TICKS + 1, () -> count(Keys::decisionRuns) == 0);
        long tick = opened.store().run(Ticks::now);
        UUID origin = UUID.randomUUID();
        List<TransactionId> ids = LongStream.range(0, 50)
                .mapToObj(sequence -> new TransactionId(tick, origin, sequence))
                .toList();
        TransactionId formatOne = TransactionId.ofFormatOne(UUID.randomUUID());
        for (TransactionId id : ids) {
            if (id.sequence() != 10) {
                opened.store().write(transaction -> Decisions.decide(transaction, id, () -> id.sequence() != 20));
            }
        }
        opened.store().write(transaction -> Decisions.decide(transaction, formatOne, () -> false));
        for (int n = 0; n < 20; n++) {
            write(n).expect(204);
        }

        age(1, () -> true);

        assertThat(count(Keys::decisionRuns))
                .as("four of those above, and one of the writes")
                .isEqualTo(5);
        assertThat(ids.stream()
                        .map(id -> opened.store().run(transaction -> Decisions.commits(transaction, id)))
                        .map(commit -> commit.map(yes -> yes ? "c" : "a").orElse("?")))
                .containsExactly(("c".repeat(10) + "?" + "c".repeat(9) + "a" + "c".repeat(29)).split(""));
        assertThat(count(Keys::formatOneDecisions)).isOne();

        age(Decisions.KEPT_TICKS, () -> count(Keys::decisionRuns) == 0 && receiptsAreGone());

        assertThat(count(Keys::formatOneDecisions)).isZero();
    }

    private Api.Reply write(int n, String... headers) {
        return api.patch("/rest/v1/t?n=gte.0", "{\"n\": " + n + "}", headers);
    }

    /** Returns the name that the shard's part had. */
    private String writeAndNamePart(int shard, int n) {
        CompletableFuture<String> name = new CompletableFuture<>();
        wires.get(shard).set("PREPARE TRANSACTION", Tripwire.Moment.AFTER, () -> {
            try (Session session = cluster.connect(shard)) {
                name.complete(session.text("SELECT gid " + PREPARED));
            }
        });
        write(n).expect(204);
        return name.join();
    }

    /** Leaves shard 0 as a backup would that ended between this part's PREPARE and its COMMIT. */
    private void bringBack(String name, int n) {
        cluster.onShard(0, "UPDATE t SET n = 0; DELETE FROM _fanfold.receipts");
        cluster.onShard(0, "BEGIN; UPDATE t SET n = " + n + "; PREPARE TRANSACTION " + literal(name));
    }

    private void loseDecisions() {
        opened.store()
                .write(transaction ->
                        transaction.clear(Span.of(transaction.keys().decisions())));
    }

    /** Lets ticks pass, and starts a coordinator, which collects at once, until it has folded the decisions. */
    private void age(long ticks, Callable<Boolean> collected) {
        opened.store().write(transaction -> Ticks.advance(transaction, Ticks.now(transaction), ticks));
        Coordinator collector = new Coordinator(cluster.open(), TestFlags.settings());
        try (collector) {
            until(() -> count(Keys::decisions) == 0 && collected.call());
        }
    }

    private boolean receiptsAreGone() {
        return cluster.sum("SELECT count(*) FROM _fanfold.receipts") == 0;
    }

    private int count(Function<Keys, Subspace> layer) {
        return opened.store()
                .run(transaction -> transaction.read(Span.of(layer.apply(transaction.keys()))))
                .size();
    }

    private void awaitFinished() {
        until(() -> cluster.sum("SELECT count(*) " + PREPARED) == 0);
    }

    private static void requireStandby(Session admin, String name) {
        admin.execute("ALTER SYSTEM SET synchronous_standby_names = " + literal(name));
        admin.execute("SELECT pg_reload_conf()");
    }

    private static void until(Callable<Boolean> condition) {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(25))
                .atMost(Duration.ofSeconds(60))
                .until(condition);
    }
}
