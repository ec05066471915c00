package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fanfold.fanout.Node;
import io.fanfold.lifecycle.Keeper;
import io.fanfold.topology.Topology;
import io.javalin.http.HandlerType;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** {@code /metrics}: requests by route, and statements and health by shard. */
public final class Metrics {
    private static final Duration[] BUCKETS = LongStream.of(1, 5, 25, 100, 500, 2500, 10_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final Topology topology;
    private final Keeper keeper;
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<Outcome, Timer> requests = new ConcurrentHashMap<>();
    private final Map<Node, List<Meter>> nodes = new HashMap<>();

    private record Outcome(String method, String route, int status) {}

    public Metrics(Topology topology, Keeper keeper) {
        this.topology = topology;
        this.keeper = keeper;
        new JvmMemoryMetrics().bindTo(registry);
    }

    public void addTo(Router router) {
        router.add(
                HandlerType.GET,
                "/metrics",
                Tokens.Access.READ,
                exchange -> exchange.send(200, "text/plain; version=0.0.4; charset=utf-8", scrape().getBytes(UTF_8)));
    }

    /** @param route the pattern, so that a client cannot make up new series */
    void record(String method, String route, int status, long nanos) {
        requests.computeIfAbsent(
                        new Outcome(method, route, status),
                        outcome -> Timer.builder("fanfold.http.requests")
                                .tags("method", method, "route", route, "status", Integer.toString(status))
                                .serviceLevelObjectives(BUCKETS)
                                .register(registry))
                .record(nanos, TimeUnit.NANOSECONDS);
    }

    private synchronized String scrape() {
        List<Node> current = topology.view().databases();
        for (Node gone : Set.copyOf(nodes.keySet())) {
            if (!current.contains(gone)) {
                requireNonNull(nodes.remove(gone)).forEach(registry::remove);
            }
        }
        current.forEach(node -> nodes.computeIfAbsent(node, this::register));
        return registry.scrape();
    }

    private List<Meter> register(Node node) {
        Tags shard = Tags.of("shard", node.name());
        Function<Function<Keeper.Replication, @Nullable Long>, Supplier<Number>> replication =
                figure -> () -> topology.view()
                        .map()
                        .find(node.name())
                        .map(keeper::replication)
                        .map(figure)
                        .map(Long::doubleValue)
                        .orElse(Double.NaN);
        return List.of(
                Gauge.builder("fanfold.shard.up", () -> node.isReachable() ? 1 : 0)
                        .tags(shard)
                        .register(registry),
                Gauge.builder("fanfold.shard.connections.borrowed", node::borrowed)
                        .tags(shard)
                        .register(registry),
                Gauge.builder("fanfold.shard.replication.lag.bytes", replication.apply(Keeper.Replication::lagBytes))
                        .tags(shard)
                        .register(registry),
                Gauge.builder(
                                "fanfold.shard.retained.wal.bytes",
                                replication.apply(Keeper.Replication::retainedWalBytes))
                        .tags(shard)
                        .register(registry),
                FunctionCounter.builder(
                                "fanfold.shard.errors",
                                node.tally(),
                                tally -> tally.errors().sum())
                        .tags(shard)
                        .register(registry),
                FunctionTimer.builder(
                                "fanfold.shard.statements",
                                node.tally(),
                                tally -> tally.statements().sum(),
                                tally -> tally.nanos().sum(),
                                TimeUnit.NANOSECONDS)
                        .tags(shard)
                        .register(registry));
    }
}
