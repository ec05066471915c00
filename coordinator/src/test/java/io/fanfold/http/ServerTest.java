package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Samples;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ServerTest {
    private final TestCluster cluster = Samples.cluster(50, 50);
    private final Api api = cluster.api();

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void eachTokenReachesOnlyWhatItShould() {
        List.of("/health", "/ready", "/").forEach(path -> api.as("").get(path).expect(200));
        for (String path : List.of("/v1/feeds/Kinds", "/rest/v1/Kinds", "/v1/exports", "/metrics", "/openapi.json")) {
            api.as("").get(path).refused(401, "bearer token");
            api.as("wrong").get(path).refused(401, "not valid");
            api.as(Api.READ).get(path).expect(200);
        }
        for (String path : List.of("/admin/v1/shards", "/admin/v1/shards/s0", "/admin/v1/changes", "/admin/v1/state")) {
            api.as(Api.DATA).get(path).refused(403, "admin token");
            assertThat(api.get(path).expect(200).text()).doesNotContain(TestServers.password());
        }
        for (String call : List.of(
                "POST /rest/v1/Kinds",
                "PATCH /rest/v1/Kinds?code=eq.a",
                "DELETE /rest/v1/Kinds?code=eq.a",
                "POST /v1/ids/Samples")) {
            api.as(Api.READ).send(call.split(" ")[0], call.split(" ")[1], "{}").refused(403, "cannot write");
        }
        api.get("/nowhere").refused(404, "/nowhere");
        assertThat(api.post("/v1/feeds/Kinds", "").refused(405, "POST").header("Allow"))
                .isEqualTo("GET, HEAD");
        assertThat(new Cli(
                                Map.of("FANFOLD_TOKEN", ""),
                                List.of(
                                        "serve",
                                        "--reference-url=" + cluster.reference().url()))
                        .exits(1))
                .contains("FANFOLD_TOKEN is not set");
    }

    @Test
    void aRangeInAnotherUnitIsIgnored() {
        JsonNode all = api.get("/rest/v1/Samples").json();

        for (String range : List.of("bytes=0-", "bytes=0-1,5-6", "bytes=-5", "pages=x")) {
            assertThat(api.get("/rest/v1/Samples", "Range", range).expect(200).json())
                    .isEqualTo(all);
        }
        assertThat(api.get("/rest/v1/Samples", "Range", "Items=0-1").json()).hasSize(2);
        api.get("/rest/v1/Samples", "Range", "items=x").refused(416);
    }

    @Test
    void theVariablesOfAKubernetesServiceAreNoFlags() {
        Map<String, String> pod = Map.of(
                "FANFOLD_PORT", "tcp://10.0.0.1:8080",
                "FANFOLD_PORT_8080_TCP", "tcp://10.0.0.1:8080",
                "FANFOLD_PORT_8080_TCP_PORT", "8080",
                "FANFOLD_SERVICE_HOST", "10.0.0.1",
                "FANFOLD_SERVICE_PORT", "8080",
                "FANFOLD_TOKEN", "");

        assertThat(new Cli(
                                pod,
                                List.of(
                                        "serve",
                                        "--reference-url=" + cluster.reference().url()))
                        .exits(1))
                .contains("FANFOLD_TOKEN is not set");
        assertThat(new Cli(
                                Map.of("FANFOLD_PORT", "eighty"),
                                List.of(
                                        "serve",
                                        "--reference-url=" + cluster.reference().url()))
                        .exits(2))
                .contains("eighty");
    }

    @Test
    void metricsAndOpenApiDescribeThisCluster() {
        Api.Reply page = api.get("/v1/feeds/Samples", "X-Request-Id", "mine-1", "Origin", "https://app.example.com");
        JsonNode description = api.get("/openapi.json").json();

        assertThat(page.header("X-Request-Id")).isEqualTo("mine-1");
        assertThat(page.header("Access-Control-Allow-Origin")).isNull();
        await().untilAsserted(
                        () -> assertThat(api.get("/metrics").text())
                                .contains(
                                        "fanfold_shard_up{shard=\"s1\"} 1.0",
                                        "fanfold_shard_statements_seconds_count{shard=\"s0\"}",
                                        "fanfold_http_requests_seconds_count{method=\"GET\",route=\"/v1/feeds/{table}\",status=\"200\"}"));
        assertThat(description.get("paths").fieldNames())
                .toIterable()
                .contains("/rest/v1/sample%20parts", "/v1/ids/Samples")
                .doesNotContain("/v1/ids/Kinds");
        assertThat(description
                        .at("/components/schemas/Samples/properties/level/enum")
                        .toString())
                .isEqualTo("[\"low\",\"mid\",\"high\",null]");
        assertThat(description.toString()).doesNotContain("secrets", "x-filters");
        description
                .findValuesAsText("$ref")
                .forEach(link -> assertThat(description.at(link.substring(1)).isMissingNode())
                        .as(link)
                        .isFalse());
    }

    @Test
    void gzipCorsAndTlsWorkWhenAskedFor() throws Exception {
        Path keystore = TestServers.newPath();
        new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=localhost",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        keystore.toString(),
                        "-storepass",
                        "changeit")
                .start()
                .waitFor();
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(KeyStore.getInstance(keystore.toFile(), "changeit".toCharArray()));
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        Api secure = cluster.newCoordinator(
                "--tls-keystore=" + keystore, "--tls-password=changeit", "--cors-origin=https://app.example.com");

        HttpResponse<InputStream> response = HttpClient.newBuilder()
                .sslContext(tls)
                .build()
                .send(
                        secure.request("/", "Accept-Encoding", "gzip", "Origin", "https://app.example.com")
                                .uri(URI.create("https://127.0.0.1:" + secure.port() + "/rest/v1/Samples"))
                                .build(),
                        HttpResponse.BodyHandlers.ofInputStream());

        assertThat(new String(new GZIPInputStream(response.body()).readAllBytes(), UTF_8))
                .isEqualTo(api.get("/rest/v1/Samples").text());
        assertThat(response.headers().firstValue("Access-Control-Allow-Origin")).hasValue("https://app.example.com");
        assertThatThrownBy(() -> secure.get("/health")).isInstanceOf(UncheckedIOException.class);
    }

    @Test
    void limitsHoldInASmallHeapAndSigtermDrains() {
        Cli process = cluster.cli("serve", "--access-log");
        Api small = process.api();
        small.post("/rest/v1/Samples", "[" + "{},".repeat(100_001) + "{}]").refused(413, "100000 rows");
        small.post("/rest/v1/Samples", "{\"doc\": " + "[".repeat(5000)).refused(400, "nesting");
        small.get("/v1/feeds/Samples?or=" + "(or".repeat(2000)).refused(400, "nested");
        small.get("/v1/feeds/Samples?size=in.(" + "1,".repeat(10_001) + "1)").refused(400, "10000 values");
        small.get("/v1/feeds/Samples?word=eq." + "x".repeat(270_000)).refused(414, "256 KB");
        small.get("/v1/feeds/Samples?Id=in.(" + "1000000000001,".repeat(9999) + "1)")
                .expect(200);
        String large = "{\"size\": -1, \"plain\": \"" + "x".repeat(15 << 20) + "\"}";
        Parallel.each(
                List.of(1, 2, 3, 4, 5, 6),
                i -> assertThat(status(() -> small.post("/rest/v1/Samples", large)))
                        .isIn(0, 201, 413, 503));
        List.of(0, 1)
                .forEach(
                        shard -> cluster.onShard(
                                shard,
                                "INSERT INTO \"Samples\" (size, plain) SELECT -1, repeat('x', 1 << 20) FROM generate_series(1, 150)"));
        small.get("/v1/feeds/Samples?size=eq.-1&size=140").refused(413, "fewer rows");
        small.delete("/rest/v1/Samples?size=eq.-1").expect(204);

        try (Session lock = cluster.connect(0)) {
            lock.execute("BEGIN; LOCK \"Samples\"");
            List<CompletableFuture<Integer>> calls = IntStream.range(0, Router.MOST_CONCURRENT_REQUESTS + 20)
                    .mapToObj(i -> Api.CLIENT
                            .sendAsync(
                                    small.request("/v1/feeds/Samples").build(), HttpResponse.BodyHandlers.discarding())
                            .thenApply(HttpResponse::statusCode))
                    .toList();
            await().until(() ->
                    calls.stream().filter(call -> call.getNow(0) == 503).count() >= 20);
            small.get("/health").expect(200);
            process.signal("TERM");
            await().until(() -> status(() -> small.get("/health")) != 200);
            lock.execute("COMMIT");

            assertThat(calls.stream().map(CompletableFuture::join))
                    .containsOnly(200, 503)
                    .filteredOn(status -> status == 200)
                    .hasSizeGreaterThanOrEqualTo(16);
        }
        assertThat(process.exits(143))
                .contains("GET /v1/feeds/Samples 200")
                .doesNotContain(TestServers.password(), Api.ADMIN, "OutOfMemory");
    }

    /** Zero if the connection broke. */
    private static int status(Supplier<Api.Reply> call) {
        try {
            return call.get().status();
        } catch (UncheckedIOException e) {
            return 0;
        }
    }
}
