package io.fanfold.export;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Session;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.Cluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ExportFaultTest {
    private static final String JOB = "{'table': 't', 'query': 'select=n&order=n', 'raw': true}";
    private static final String WAITING =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%' AND wait_event_type = 'Lock'";

    private final TestCluster cluster = new TestCluster(
            Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, n integer, wide text)"), 2);
    private final Api api = cluster.newCoordinator("--no-export-worker");

    @BeforeEach
    void fill() {
        List.of(0, 1)
                .forEach(shard -> cluster.onShard(shard, "DELETE FROM t; INSERT INTO t (n) VALUES (" + shard + ")"));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"KILL", "STOP"})
    void anotherWorkerRedoesTheJobAndTheFirstCannotPublish(String signal) {
        String job = ExportTest.submit(api, JOB);
        try (Cli first = startBlocked(worker -> worker.signal(signal))) {
            api.get(job + "/file").refused(409, "running");
            cluster.onShard(0, "UPDATE t SET n = 5");
            try (Cli second = cluster.cli("worker")) {
                ExportTest.awaitState(api, job, "done");
                second.signal("KILL");
            }
            first.signal("CONT");

            await().during(Duration.ofSeconds(1))
                    .untilAsserted(
                            () -> assertThat(api.get(job + "/file").expect(200).text())
                                    .isEqualTo("n\r\n1\r\n5\r\n"));
        }
    }

    @Test
    void cancellingStopsTheStatementsAndADeadShardFailsTheJob() {
        String cancelled = ExportTest.submit(api, JOB);
        startBlocked(worker -> {
                    assertThat(api.delete(cancelled).json().get("state").asText())
                            .isEqualTo("cancelled");
                    await().until(() -> cluster.sum(WAITING) == 0);
                })
                .close();

        String failed = ExportTest.submit(api, JOB);
        try (Cli worker = startBlocked(
                running -> cluster.onShard(1, WAITING.replace("count(*)", "pg_terminate_backend(pid, 5000)")))) {
            assertThat(ExportTest.awaitState(api, failed, "failed").get("error").asText())
                    .as(worker::output)
                    .contains("shard s1");
        }
    }

    @Test
    void aFullDiskFailsTheJobWithTheCause() {
        Assumptions.assumeTrue(Files.exists(Path.of("/dev/full")));
        String job = ExportTest.submit(api, JOB);
        try (Cluster opened = cluster.open();
                Cli worker = startBlocked(running -> {
                    ExportFolder folder = new ExportFolder(TestServers.folder().resolve("exports"), opened.id());
                    Job claimed = opened.store()
                            .run(transaction -> ExportQueue.find(transaction, UUID.fromString(job.substring(12))))
                            .orElseThrow();
                    try {
                        Files.createSymbolicLink(folder.create(claimed), Path.of("/dev/full"));
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                })) {
            assertThat(ExportTest.awaitState(api, job, "failed").get("error").asText())
                    .as(worker::output)
                    .contains("No space left on device");
        }
    }

    @Test
    void rowsOfAMegabyteFitASmallHeap() {
        List.of(0, 1)
                .forEach(
                        shard -> cluster.onShard(
                                shard,
                                "INSERT INTO t (n, wide) SELECT n, repeat(md5(n::text), 32768) FROM generate_series(1, 200) n"));
        try (Cli worker = cluster.cli("worker")) {
            // The order by text in JSON is one that PostgreSQL must rank.
            Stream.of("'query': 'order=n'", "'query': 'order=n->>0', 'format': 'xlsx'")
                    .map(options -> ExportTest.submit(api, "{'table': 't', " + options + "}"))
                    .toList()
                    .forEach(job -> assertThat(ExportTest.awaitState(api, job, "done")
                                    .get("rows")
                                    .asInt())
                            .as(worker::output)
                            .isEqualTo(402));
        }
    }

    /** Starts a worker, and acts while its job waits for a lock on the second shard. */
    private Cli startBlocked(Consumer<Cli> action) {
        try (Session lock = cluster.connect(1)) {
            lock.execute("BEGIN; LOCK t");
            Cli worker = cluster.cli("worker");
            await().atMost(Duration.ofSeconds(60)).until(() -> cluster.sum(WAITING) == 1);
            action.accept(worker);
            return worker;
        }
    }
}
