package io.fanfold.http;

import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpResponseException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The routes, and what every one of them goes through: the token, the limit on concurrency, the deadline, and errors. */
public final class Router {
    static final int MOST_CONCURRENT_REQUESTS = 256;

    /** Each character of a query string can become a node of its syntax tree, and SQL for every shard. */
    private static final int QUERY_COPIES = 16;

    private static final String REQUEST_ID = "X-Request-Id";
    private static final Pattern CLIENT_ID = Pattern.compile("[\\w.:-]{1,100}");
    private static final Logger LOG = LoggerFactory.getLogger(Router.class);

    private final Tokens tokens;
    private final boolean accessLog;
    private final Metrics metrics;
    private final String idPrefix = UUID.randomUUID().toString().substring(0, 9);
    private final AtomicLong requests = new AtomicLong();
    private final Allowances allowances;
    private final List<Route> routes = new ArrayList<>();
    private final Places places;

    @FunctionalInterface
    interface Endpoint {
        void serve(Exchange exchange) throws IOException;
    }

    private record Route(HandlerType method, String path, Tokens.Access access, Endpoint endpoint) {}

    record ErrorBody(
            String code,
            String message,
            @Nullable String details,
            @Nullable String hint) {
        /** A database quotes a bad value whole, and an error is sent after the request's memory has been given back. */
        private static final int LONGEST_TEXT = 8192;

        static byte[] of(FanfoldException error) {
            return Json.write(new ErrorBody(
                    error.code(),
                    shortened(error.getMessage()),
                    Optional.ofNullable(error.details())
                            .map(ErrorBody::shortened)
                            .orElse(null),
                    Optional.ofNullable(error.hint()).map(ErrorBody::shortened).orElse(null)));
        }

        private static String shortened(String text) {
            return text.codePointCount(0, text.length()) <= LONGEST_TEXT
                    ? text
                    : text.substring(0, text.offsetByCodePoints(0, LONGEST_TEXT)) + "...";
        }
    }

    public Router(HttpServer.Settings settings, Allowances allowances, Metrics metrics) {
        tokens = settings.tokens();
        accessLog = settings.accessLog();
        this.metrics = metrics;
        this.allowances = allowances;
        places = new Places(MOST_CONCURRENT_REQUESTS, allowances);
    }

    Duration timeout() {
        return allowances.timeout();
    }

    /** A GET route answers HEAD too. */
    void add(HandlerType method, String path, Tokens.Access access, Endpoint endpoint) {
        routes.add(new Route(method, path, access, endpoint));
        if (method.equals(HandlerType.GET)) {
            routes.add(new Route(HandlerType.HEAD, path, access, endpoint));
        }
    }

    void install(RoutesConfig config) {
        routes.forEach(route -> config.addHttpHandler(route.method(), route.path(), context -> serve(route, context)));
        config.exception(HttpResponseException.class, Router::unrouted);
    }

    private static void unrouted(HttpResponseException refusal, Context context) {
        if (refusal.getStatus() == 405) {
            // Javalin's only detail is the list of the path's methods.
            context.header("Allow", String.join(", ", refusal.getDetails().values()));
            fail(
                    context,
                    ErrorCode.METHOD_NOT_ALLOWED.error(context.method() + " is not supported on " + context.path()));
        } else {
            fail(context, ErrorCode.UNKNOWN_PATH.error("There is nothing at " + context.path()));
        }
    }

    private void serve(Route route, Context context) {
        long start = System.nanoTime();
        String given = context.header(REQUEST_ID);
        String id = given != null && CLIENT_ID.matcher(given).matches() ? given : idPrefix + requests.incrementAndGet();
        context.header(REQUEST_ID, id).header("X-Content-Type-Options", "nosniff");
        boolean placed = false;
        try (Allowance allowance = allowances.open()) {
            tokens.require(route.access(), context.header("Authorization"));
            if (route.access() != Tokens.Access.OPEN) {
                places.take();
                placed = true;
                allowance.charge((long) QUERY_COPIES
                        * Objects.requireNonNullElse(context.queryString(), "").length());
            }
            route.endpoint().serve(new Exchange(context, allowance));
        } catch (FanfoldException e) {
            if (e.kind().httpStatus() >= 500) {
                LOG.warn(
                        "{} {} {}: {}",
                        id,
                        context.method(),
                        route.path(),
                        ErrorBody.shortened(e.getMessage()).replace('\n', ' '));
            }
            fail(context, e);
        } catch (IOException | UncheckedIOException e) {
            LOG.debug("The client went away", e);
        } catch (RuntimeException e) {
            LOG.error("{} {} {} failed", id, context.method(), route.path(), e);
            fail(context, ErrorCode.INTERNAL.error("Fanfold has a fault; the coordinator's log has it under " + id));
        } finally {
            if (placed) {
                places.giveBack();
            }
            long nanos = System.nanoTime() - start;
            metrics.record(route.method().name(), route.path(), context.statusCode(), nanos);
            if (accessLog) {
                // The query string is left out, because filters hold users' data.
                LOG.info(
                        "{} {} {} {} {} ms",
                        id,
                        context.method(),
                        context.path(),
                        context.statusCode(),
                        nanos / 1_000_000);
            }
        }
    }

    private static void fail(Context context, FanfoldException error) {
        if (context.res().isCommitted()) {
            // Part of the answer is out. Only a broken connection can tell the client that the rest will not come.

            ServletContextRequest.getServletContextRequest(context.req())
                    .getServletChannel()
                    .abort(error);
            return;
        }
        int status = error.kind().httpStatus();
        if (status == 503) {
            context.header("Retry-After", "1");
        } else if (status == 401) {
            context.header("WWW-Authenticate", "Bearer");
        }
        context.res().resetBuffer();
        context.status(status).contentType(Exchange.JSON).result(ErrorBody.of(error));
    }
}
