package io.fanfold.http;

import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.util.Map;

/** {@code /health} says that the process runs, and {@code /ready} that it is worth sending requests to. */
public record ProbeApi(Topology topology) {
    public void addTo(Router router) {
        router.add(
                HandlerType.GET,
                "/health",
                Tokens.Access.OPEN,
                exchange -> exchange.sendJson(200, Map.of("status", "ok")));
        router.add(HandlerType.GET, "/ready", Tokens.Access.OPEN, this::ready);
    }

    /** A cluster with no shard yet is ready, because its first shard is added through this API. */
    private void ready(Exchange exchange) throws IOException {
        View view = topology.view();
        if (topology.eviction().isPresent()) {
            throw topology.eviction().orElseGet(view::noShard);
        } else if (!view.nodes().isEmpty() && view.reachableShards().isEmpty()) {
            throw view.noShard();
        }
        exchange.sendJson(200, Map.of("status", "ready"));
    }
}
