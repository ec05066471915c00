package io.fanfold.http;

import io.fanfold.lifecycle.Problems;
import io.fanfold.lifecycle.ShardAdmin;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

public record ShardApi(ShardAdmin admin, Topology topology, ShardViews views) {
    private static final String ALL = "/admin/v1/shards";
    private static final String ONE = ALL + "/{name}";
    private static final Pattern ETAG = Pattern.compile("(?:W/)?\"?(\\d{1,18})\"?");

    record NewShard(
            @Nullable String name,
            @Nullable String url,
            @Nullable String referenceUrl,
            @Nullable Integer priority) {}

    public void addTo(Router router) {
        router.add(
                HandlerType.GET,
                ALL,
                Tokens.Access.ADMIN,
                exchange -> exchange.sendJson(200, views.fresh(topology.view().map())));
        router.add(
                HandlerType.GET,
                ONE,
                Tokens.Access.ADMIN,
                exchange -> send(exchange, 200, topology.view().map(), name(exchange)));
        router.add(HandlerType.POST, ALL, Tokens.Access.ADMIN, this::add);
        router.add(HandlerType.PATCH, ONE, Tokens.Access.ADMIN, this::change);
        router.add(HandlerType.DELETE, ONE, Tokens.Access.ADMIN, this::remove);
        router.add(HandlerType.GET, "/admin/v1/problems", Tokens.Access.ADMIN, this::problems);
    }

    private void problems(Exchange exchange) throws IOException {
        View view = topology.view();
        exchange.sendJson(
                200,
                Problems.find(
                        admin.cluster(),
                        view.reachableShards().stream().map(view::shardOf).toList()));
    }

    private void add(Exchange exchange) throws IOException {
        NewShard shard = exchange.body(NewShard.class);
        String name = Objects.requireNonNullElse(shard.name(), "");
        topology.reconcile(exchange.allowance());
        ShardMap map =
                admin.add(name, new ShardAdmin.Settings(shard.url(), shard.referenceUrl(), shard.priority(), null));
        exchange.context().header("Location", ALL + "/" + name);
        send(exchange, 202, map, name);
    }

    private void change(Exchange exchange) throws IOException {
        ShardAdmin.Settings settings = exchange.body(ShardAdmin.Settings.class);
        topology.reconcile(exchange.allowance());
        send(exchange, 200, admin.change(name(exchange), settings, expectedVersion(exchange)), name(exchange));
    }

    private void remove(Exchange exchange) throws IOException {
        topology.reconcile(exchange.allowance());
        ShardViews.ShardView last =
                views.of(List.of(topology.view().map().shard(name(exchange)))).get(0);
        topology.accept(admin.remove(name(exchange), expectedVersion(exchange)));
        exchange.sendJson(200, last);
    }

    private void send(Exchange exchange, int status, ShardMap map, String name) throws IOException {
        topology.accept(map);
        Shard shard = map.shard(name);
        exchange.context().header("ETag", "\"" + shard.version() + "\"");
        exchange.sendJson(status, views.of(List.of(shard)).get(0));
    }

    private static String name(Exchange exchange) {
        return exchange.context().pathParam("name");
    }

    private static OptionalLong expectedVersion(Exchange exchange) {
        String header = exchange.header("If-Match").strip();
        Matcher tag = ETAG.matcher(header);
        return header.isEmpty() || header.equals("*")
                ? OptionalLong.empty()
                : OptionalLong.of(tag.matches() ? Long.parseLong(tag.group(1)) : -1);
    }
}
