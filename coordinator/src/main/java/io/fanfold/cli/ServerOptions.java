package io.fanfold.cli;

import io.fanfold.Coordinator;
import io.fanfold.error.ErrorCode;
import io.fanfold.http.HttpServer;
import io.fanfold.http.Tokens;
import io.fanfold.placement.Placement;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The settings of a coordinator, however it is started. */
final class ServerOptions {
    @Option(
            names = "--host",
            defaultValue = "127.0.0.1",
            description = "The address to listen on. Default: ${DEFAULT-VALUE}.")
    private String host;

    @Option(
            names = "--port",
            defaultValue = "8080",
            description = "The port to listen on; 0 picks a free one. Default: ${DEFAULT-VALUE}.")
    private int port;

    @Option(
            names = "--token",
            description = "The bearer token for data. Other users can see a flag, so prefer FANFOLD_TOKEN.")
    private @Nullable String token;

    @Option(names = "--admin-token", description = "The bearer token for everything.")
    private @Nullable String adminToken;

    @Option(names = "--read-token", description = "A bearer token that can only read. Optional.")
    private @Nullable String readToken;

    @Option(
            names = "--pool-size",
            defaultValue = "16",
            description = "Connections to each shard for requests. Default: ${DEFAULT-VALUE}.")
    private int poolSize;

    @Option(
            names = "--request-timeout",
            defaultValue = "30s",
            paramLabel = "TIME",
            description = "When a request's statements are cancelled. Default: ${DEFAULT-VALUE}.")
    private Duration requestTimeout;

    @Option(
            names = "--placement",
            defaultValue = "balanced",
            paramLabel = "POLICY",
            description = "balanced levels the shards; random goes by priority alone. Default: ${DEFAULT-VALUE}.")
    private Placement.Policy placement;

    @Option(
            names = "--change-history",
            defaultValue = "24h",
            paramLabel = "TIME",
            description = "How long the change feed keeps a change at least. Default: ${DEFAULT-VALUE}.")
    private Duration changeHistory;

    @Option(
            names = "--max-retained-wal-mb",
            defaultValue = "4096",
            paramLabel = "MB",
            description = "The WAL that one shard's slot may retain before it is dropped. Default: ${DEFAULT-VALUE}.")
    private long mostRetainedWalMegabytes;

    @Option(
            names = "--tls-keystore",
            paramLabel = "FILE",
            description = "Serve HTTPS with the key and certificates of this PKCS #12 file.")
    private @Nullable Path keystore;

    @Option(
            names = "--tls-password",
            defaultValue = "",
            description = "That file's password. Prefer FANFOLD_TLS_PASSWORD.")
    private String keystorePassword;

    @Option(
            names = "--cors-origin",
            split = ",",
            paramLabel = "ORIGIN",
            description = "Let pages of these origins call the API. Default: none.")
    private List<String> corsOrigins = new ArrayList<>();

    @Option(names = "--access-log", description = "Log every request, not only those that fail with 5xx.")
    private boolean accessLog;

    @Option(names = "--no-export-worker", description = "Leave export jobs to dedicated workers.")
    private boolean noExportWorker;

    @Mixin
    private ExportFolderOption exports;

    /**
     * @param folder holds the default export folder
     * @param missingToken supplies a token that was not given, by the name of its variable
     */
    Coordinator.Settings settings(Path folder, UnaryOperator<String> missingToken) {
        if (port < 0 || port > 65_535 || poolSize < 1 || requestTimeout.isZero() || mostRetainedWalMegabytes < 1) {
            throw ErrorCode.MISCONFIGURED.error(
                    "--port must be from 0 to 65535, and --pool-size, --request-timeout and --max-retained-wal-mb above 0");
        }
        Tokens tokens = new Tokens(
                adminToken == null ? missingToken.apply("FANFOLD_ADMIN_TOKEN") : adminToken.strip(),
                token == null ? missingToken.apply("FANFOLD_TOKEN") : token.strip(),
                Optional.ofNullable(readToken).map(String::strip));
        if (keystore != null && !Files.isReadable(keystore)) {
            throw ErrorCode.MISCONFIGURED.error("Cannot read the keystore " + keystore);
        } else if (!corsOrigins.stream().allMatch(origin -> origin.matches("https?://[\\w.-]+(:\\d{1,5})?"))) {
            throw ErrorCode.MISCONFIGURED.error("--cors-origin must look like https://app.example.com");
        }
        HttpServer.Settings http = new HttpServer.Settings(
                host,
                port,
                tokens,
                Optional.ofNullable(keystore)
                        .map(file -> new HttpServer.Keystore(file, keystorePassword.toCharArray())),
                corsOrigins,
                accessLog);
        return new Coordinator.Settings(
                http,
                poolSize,
                requestTimeout,
                placement,
                changeHistory,
                mostRetainedWalMegabytes << 20,
                exports.orElse(folder),
                !noExportWorker);
    }

    String url(Coordinator coordinator) {
        return (keystore == null ? "http://" : "https://") + (host.contains(":") ? "[" + host + "]" : host) + ":"
                + coordinator.port();
    }
}
