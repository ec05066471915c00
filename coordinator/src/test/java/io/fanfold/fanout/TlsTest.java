package io.fanfold.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.local.LocalPostgres;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.KeyStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Shard s1 is reached by TLS, with a certificate of its own making. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TlsTest {
    private static final String PASSWORD = "changeit";

    private final LocalPostgres server = TestServers.newServers(1).get(0);
    private final Path keystore = TestServers.newPath();
    private final Path certificate = server.dataFolder().resolve("server.crt");
    private TestCluster cluster;

    @BeforeAll
    void startCluster() throws Exception {
        KeyStore keys = newKeys(keystore);
        writePem(certificate, "CERTIFICATE", keys.getCertificate("mykey").getEncoded());
        writePem(
                server.dataFolder().resolve("server.key"),
                "PRIVATE KEY",
                keys.getKey("mykey", PASSWORD.toCharArray()).getEncoded());
        try (Session session = TestServers.database(server.url()).connect()) {
            session.execute("ALTER SYSTEM SET ssl = on");
        }
        server.start();
        cluster = new TestCluster(
                Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, n int, body text)"),
                TestServers.newDatabase(""),
                List.of(
                        TestServers.newDatabase(""),
                        DatabaseUrl.parse(server.url() + "?sslmode=verify-full&channel_binding=require&sslrootcert="
                                + certificate)),
                TestServers.clusterFile());
    }

    @AfterAll
    void stop() {
        try {
            cluster.close();
        } finally {
            server.stop();
        }
    }

    /** The connection is taken before the freeze, because the pool would test one that had been idle. */
    @Test
    void aLargeStatementToAFrozenShardStopsNoDeadline() {
        Node node = cluster.view().shards().get(1);
        Api api = cluster.api();
        try (Allowances allowances = new Allowances(Duration.ofSeconds(2), 64 << 20);
                Allowance first = allowances.open();
                Lease frozen = new Lease(List.of(node), Lane.REQUEST, first)) {
            server.freeze();
            CompletableFuture<?> insert = CompletableFuture.supplyAsync(() -> frozen.link(0)
                    .query(new Sql("INSERT INTO t (body) VALUES (")
                            .bind("x".repeat(15 << 20))
                            .add(")")));
            try {
                assertThat(insert)
                        .failsWithin(Duration.ofSeconds(30))
                        .withThrowableThat()
                        .withCauseInstanceOf(FanfoldException.class);
                try (Allowance second = allowances.open(Duration.ofMillis(200))) {
                    assertThatThrownBy(() -> cluster.view()
                                    .shards()
                                    .get(0)
                                    .errand(second, link -> link.query(new Sql("SELECT pg_sleep(60)"))))
                            .hasMessageContaining("took more than 0.2 s");
                }
            } finally {
                server.thaw();
            }
        }
        api.awaitState("s1", "active");
    }

    @Test
    void rowsAreCountedBeforeTheyArrive() {
        cluster.onShard(1, """
                INSERT INTO t (n, body) VALUES (1, repeat(repeat('x', 1000), 140000)), (2, repeat('x', 15000000))
                """);
        try (Cli process = cluster.cli("serve")) {
            Api small = process.api();

            small.get("/rest/v1/t?n=eq.1").refused(413, "larger heap");
            assertThat(small.get("/rest/v1/t?n=eq.2").expect(200).text().length())
                    .isGreaterThan(15_000_000);
        }
    }

    @Test
    void rootCertificatesMeanWhatTheyDoInLibpq() throws Exception {
        DatabaseUrl url = TestServers.newDatabase(server.url(), "");
        Path other = TestServers.newPath();
        writePem(
                other,
                "CERTIFICATE",
                newKeys(TestServers.newPath()).getCertificate("mykey").getEncoded());
        String connected = "is not the reference database of a cluster";
        String trusting = "-Djavax.net.ssl.trustStore=" + keystore + " -Djavax.net.ssl.trustStorePassword=" + PASSWORD;

        assertThat(start(url + "?sslrootcert=system", "", trusting)).contains(connected);
        assertThat(start(url + "?sslrootcert=system", certificate.toString(), ""))
                .contains(connected);
        assertThat(start(url + "?sslrootcert=system", "", "")).contains("certification path");
        assertThat(start(url + "?sslmode=require&sslrootcert=" + other, "", "")).contains("SSL error");
    }

    private static String start(String url, String bundle, String javaOptions) {
        return new Cli(
                        Map.of("SSL_CERT_FILE", bundle, "JAVA_TOOL_OPTIONS", javaOptions),
                        List.of("worker", "--reference-url=" + url))
                .exits(1);
    }

    private static KeyStore newKeys(Path file) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(), "-keystore", file.toString()));
        command.addAll(
                List.of(("-genkeypair -keyalg EC -dname CN=localhost -ext san=ip:127.0.0.1 -storepass " + PASSWORD)
                        .split(" ")));
        assertThat(new ProcessBuilder(command).start().waitFor()).isZero();
        return KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
    }

    private static void writePem(Path file, String type, byte[] content) throws IOException {
        Files.writeString(
                file,
                "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                        .formatted(type, Base64.getMimeEncoder().encodeToString(content)));
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    }
}
