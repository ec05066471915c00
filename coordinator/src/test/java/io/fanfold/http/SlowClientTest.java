package io.fanfold.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.RawClient;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SlowClientTest {
    private static final Duration LONG = Duration.ofSeconds(25);
    private static final String OK = "HTTP/1.1 200";
    private static final String STREAMS =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%' AND state = 'active'";

    private final TestCluster cluster = new TestCluster(
            Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, n int, body text)"), 2);
    private final List<RawClient> clients = new ArrayList<>();
    private Cli process;
    private Api api;

    @BeforeAll
    void start() {
        List.of(0, 1)
                .forEach(shard -> cluster.onShard(
                        shard, "INSERT INTO t (n, body) SELECT n, repeat('x', 3000) FROM generate_series(1, 8000) n"));
        process = cluster.cli("serve", "--request-timeout=5m");
        api = process.api();
    }

    @AfterEach
    void hangUp() {
        clients.forEach(RawClient::close);
        clients.clear();
        await().atMost(LONG).until(() -> cluster.sum(STREAMS) == 0);
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void slowReadersAndStalledUploadsLeaveTheOthersServed() {
        List<RawClient> readers = reading(4, "/rest/v1/t");
        List<RawClient> uploads = open(260, () -> RawClient.post(api, "/rest/v1/t", 1000, "[{"));
        await().atMost(LONG)
                .until(() -> uploads.stream().filter(RawClient::hasAnswer).count() >= 8);

        assertThat(api.feed("t?size=5").get("items")).hasSize(5);
        assertThat(api.get("/rest/v1/t?select=n").expect(200).json()).hasSize(16_000);
        api.delete("/rest/v1/t?id=eq." + api.insert("t", "{'n': 0}").at("/0/id"))
                .expect(204);

        assertThat(uploads.stream().filter(RawClient::hasAnswer).map(RawClient::readToEnd))
                .allSatisfy(answer -> assertThat(answer).startsWith("HTTP/1.1 503"));
        assertThat(readers)
                .allSatisfy(reader -> assertThat(reader.readToEnd().length()).isGreaterThan(16_000 * 3000));
    }

    @Test
    void withEveryStreamTakenAReadThatFitsAPageIsServed() {
        reading(16, "/rest/v1/t");

        assertThat(api.get("/rest/v1/t?select=n&n=lte.1000").expect(200).json()).hasSize(2000);
    }

    @Test
    void stalledBodiesGiveTheirMemoryToASmallRead() {
        String start = "[" + " ".repeat(1 << 20);
        open(30, () -> RawClient.post(api, "/rest/v1/t", 2 << 20, start));

        assertThat(api.feed("t?size=100").get("items")).hasSize(100);
        assertThat(api.get("/rest/v1/t?limit=300").expect(200).json()).hasSize(300);
    }

    @Test
    void unfinishedAndLongUrlsDoNotFillTheHeap() {
        String start = "GET /health?" + "x".repeat(250_000);
        open(800, () -> new RawClient(api, start));
        for (int i = 0; i < 3; i++) {
            assertThat(open(1, () -> new RawClient(api, start + " HTTP/1.1\r\nHost: localhost\r\n\r\n"))
                            .get(0)
                            .readToEnd())
                    .contains("Connection: close");
        }

        api.get("/v1/feeds/t").expect(200);
        assertThat(process.output()).doesNotContain("OutOfMemory");
    }

    @Test
    void stalledClientsEndAtTheTimeoutAndASteadyReaderDoesNot() {
        Api strict = cluster.newCoordinator("--request-timeout=3s");
        RawClient download = open(1, () -> RawClient.get(strict, "/rest/v1/t")).get(0);
        assertThat(download.read(OK.length())).isEqualTo(OK);
        CompletableFuture<Integer> steady =
                CompletableFuture.supplyAsync(() -> readSteadily(strict), task -> new Thread(task).start());
        RawClient upload =
                open(1, () -> RawClient.post(strict, "/rest/v1/t", 1000, "[")).get(0);
        RawClient trickle =
                open(1, () -> RawClient.post(strict, "/rest/v1/t", 1000, "[")).get(0);
        RawClient head = open(1, () -> new RawClient(strict, "GET /hea")).get(0);

        await().atMost(LONG).until(() -> trickle.send(" ").hasAnswer() && upload.hasAnswer());
        assertThat(steady.join()).isGreaterThan(16_000 * 3000);
        await().atMost(LONG).until(() -> cluster.sum(STREAMS) == 0);

        assertThat(upload.readToEnd()).startsWith("HTTP/1.1 504").contains("did not send the body");
        assertThat(download.readToEnd().length()).isLessThan(16_000 * 3000);
        await().atMost(LONG).until(() -> head.readToEnd().isEmpty());
    }

    @Test
    void aBurstOfConnectionsIsQueuedAndAPausedUploadSurvivesTheDrain() {
        Cli stopping = cluster.cli("serve");
        Api old = stopping.api();
        RawClient upload = open(1, () -> RawClient.post(old, "/v1/ids/t", 11, "{\"count\""))
                .get(0);
        RawClient idle = open(1, () -> new RawClient(old, "")).get(0);
        stopping.signal("STOP");
        List<RawClient> burst = open(300, () -> RawClient.get(old, "/health"));
        stopping.signal("CONT");
        assertThat(burst).allSatisfy(client -> assertThat(client.readToEnd()).startsWith(OK));

        stopping.signal("TERM");
        assertThat(idle.readToEnd()).isEmpty();

        assertThat(upload.send(":1}").readToEnd()).startsWith(OK).contains("ids");
        stopping.exits(143);
    }

    /** Reads at 200 kB/s for five seconds and then at full speed, and returns the length. */
    private static int readSteadily(Api from) {
        try (RawClient client = RawClient.get(from, "/rest/v1/t")) {
            int length = 0;
            for (int i = 0; i < 50; i++) {
                length += client.read(20_000).length();
                LockSupport.parkNanos(100_000_000);
            }
            return length + client.readToEnd().length();
        }
    }

    /** Clients that have had the start of their answer, and read no further for now. */
    private List<RawClient> reading(int count, String path) {
        return open(count, () -> {
            RawClient client = RawClient.get(api, path);
            assertThat(client.read(OK.length())).isEqualTo(OK);
            return client;
        });
    }

    private List<RawClient> open(int count, Supplier<RawClient> client) {
        List<RawClient> opened = Stream.generate(client).limit(count).toList();
        clients.addAll(opened);
        return opened;
    }
}
