package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.compression.Gzip;
import io.javalin.util.JavalinException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Javalin and Jetty, set up for a {@link Router}. Closing lets the requests under way finish. */
public final class HttpServer implements AutoCloseable {
    /** Enough for a filter with 10,000 IDs. */
    private static final int LARGEST_HEAD = 256 << 10;

    /** A connection keeps its parser's buffers, so after a head of this size it is closed. */
    private static final int LARGEST_KEPT_HEAD = 8 << 10;

    private static final int HEAP_PER_CONNECTION = 64 << 10;
    /** With Java's 50, the kernel drops part of a burst of connections, and their clients try again seconds later. */
    private static final int ACCEPT_QUEUE = 4096;

    private static final Duration DRAIN = Duration.ofSeconds(30);

    private final Javalin javalin;
    private final Connections connections;

    /** @param corsOrigins the origins whose pages may call the API; none by default */
    public record Settings(
            String host,
            int port,
            Tokens tokens,
            Optional<Keystore> keystore,
            List<String> corsOrigins,
            boolean accessLog) {}

    /** A PKCS #12 file with the server's key and certificates. */
    public record Keystore(Path file, char[] password) {}

    public HttpServer(Settings settings, Router router) {
        javalin = Javalin.create(config -> {
            config.startup.showJavalinBanner = false;
            config.startup.showOldJavalinVersionWarning = false;
            config.startup.startupWatcherEnabled = false;
            config.http.prefer405over404 = true;
            config.http.compressionStrategy = new CompressionStrategy(null, new Gzip(1));
            // More threads than places, so that a request over the limit is refused at once rather than queued.
            config.jetty.threadPool = new QueuedThreadPool(Router.MOST_CONCURRENT_REQUESTS + 64, 8);
            config.jetty.modifyHttpConfiguration(http -> {
                http.setRequestHeaderSize(LARGEST_HEAD);
                http.setSendServerVersion(false);
                // This cache takes 100 KB for each connection.
                http.setHeaderCacheSize(0);
                http.addCustomizer(HttpServer::closeAfterLargeHead);
            });
            config.jetty.modifyServer(server -> {
                server.setStopTimeout(DRAIN.toMillis());
                server.insertHandler(new GracefulHandler());
                server.setErrorHandler(new JsonErrors());
            });
            config.jetty.addConnector((server, http) -> connector(server, http, settings));
            if (!settings.corsOrigins().isEmpty()) {
                config.bundledPlugins.enableCors(cors -> cors.addRule(rule -> {
                    settings.corsOrigins().forEach(rule::allowHost);
                    List.of("Content-Range", "Location", "ETag", "Retry-After", "Preference-Applied", "X-Request-Id")
                            .forEach(rule::exposeHeader);
                }));
            }
            router.install(config.routes);
        });
        try {
            javalin.start(settings.host(), settings.port());
        } catch (JavalinException e) {
            throw ErrorCode.MISCONFIGURED
                    .error("Cannot listen on " + settings.host() + ":" + settings.port())
                    .withDetails(String.valueOf(e.getCause()))
                    .withHint("If another program has that port, choose one with --port.")
                    .causedBy(e);
        }
        connections =
                new Connections((ServerConnector) javalin.jettyServer().server().getConnectors()[0], router.timeout());
    }

    public int port() {
        return javalin.port();
    }

    @Override
    public void close() {
        try (connections) {
            javalin.stop();
        }
    }

    private static ServerConnector connector(Server server, HttpConfiguration http, Settings settings) {
        ServerConnector connector = settings.keystore()
                .map(keystore -> secure(server, http, keystore))
                .orElseGet(() -> new ServerConnector(server, new HttpConnectionFactory(http)));
        connector.setHost(settings.host());
        connector.setPort(settings.port());
        connector.setAcceptQueueSize(ACCEPT_QUEUE);
        // Jetty's way to close idle connections is a short timeout on all of them, which also ends requests under way.
        connector.setShutdownIdleTimeout(-1);
        connector.addBean(
                new NetworkConnectionLimit((int) (Runtime.getRuntime().maxMemory() / HEAP_PER_CONNECTION), connector));
        return connector;
    }

    private static Request closeAfterLargeHead(Request request, HttpFields.Mutable responseHeaders) {
        int length = Objects.requireNonNullElse(request.getHttpURI().getPathQuery(), "")
                .length();
        for (HttpField header : request.getHeaders()) {
            length += header.getName().length() + header.getValue().length();
        }
        if (length > LARGEST_KEPT_HEAD) {
            responseHeaders.put(HttpFields.CONNECTION_CLOSE);
        }
        return request;
    }

    private static ServerConnector secure(Server server, HttpConfiguration http, Keystore keystore) {
        SslContextFactory.Server tls = new SslContextFactory.Server();
        tls.setKeyStorePath(keystore.file().toAbsolutePath().toString());
        tls.setKeyStorePassword(new String(keystore.password()));
        // Probes and load balancers call by address, which the certificate does not name.
        http.addCustomizer(new SecureRequestCustomizer(false));
        return new ServerConnector(server, tls, new HttpConnectionFactory(http));
    }

    /** What Jetty refuses by itself gets the same kind of body as every other error. */
    private static final class JsonErrors extends ErrorHandler {
        @Override
        public boolean errorPageForMethod(String method) {
            return true;
        }

        @Override
        protected void generateResponse(
                Request request, Response response, int status, String message, Throwable cause, Callback callback) {
            FanfoldException error = status == 414 || status == 431
                    ? ErrorCode.TOO_LARGE.error(
                            "The URL and the headers can have at most " + (LARGEST_HEAD >> 10) + " KB")
                    : (status == 503 ? ErrorCode.OVERLOADED : ErrorCode.BAD_PARAMETER)
                            .error("The request was refused: " + message);
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, Exchange.JSON);
            response.write(true, ByteBuffer.wrap(Router.ErrorBody.of(error)), callback);
        }
    }
}
