package io.fanfold.http;

import static java.util.Objects.requireNonNull;

import io.fanfold.fanout.Node;
import io.fanfold.lifecycle.Keeper;
import io.fanfold.placement.Placement;
import io.fanfold.schema.Table;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Shards as the admin API shows them: the map's entry with what this coordinator has seen of the shard. */
public record ShardViews(Topology topology, Placement placement, Keeper keeper) {
    /** @param schemaDrift whether its schema is another than the reference database's */
    record ShardView(
            String name,
            List<Integer> seeds,
            String url,
            @Nullable String referenceUrl,
            int priority,
            boolean readOnly,
            String state,
            Map<String, Long> rows,
            Map<String, Double> share,
            Keeper.Replication replication,
            boolean schemaDrift,
            @Nullable String error,
            long version) {}

    /** The shards of {@code map}, with sizes and lag that are read now. */
    List<ShardView> fresh(ShardMap map) {
        topology.accept(map);
        placement.poll(topology.view());
        keeper.pollSlots();
        return of(map.shards());
    }

    List<ShardView> of(List<Shard> shards) {
        View view = topology.view();
        Map<String, Map<Node, Double>> shares = new TreeMap<>();
        view.catalog().sharded().stream()
                .filter(Table::isRoot)
                .forEach(table -> shares.put(table.name(), placement.shares(view, table)));
        return shards.stream()
                .map(shard -> {
                    Node node = view.nodes().get(shard.seed());
                    Map<String, Long> rows = new TreeMap<>();
                    Map<String, Double> share = new TreeMap<>();
                    for (Table table : view.catalog().sharded()) {
                        rows.put(table.name(), node == null ? 0 : placement.rows(table, node));
                        share.put(
                                table.name(),
                                node == null
                                        ? 0
                                        : requireNonNull(shares.get(view.catalog()
                                                        .rootOf(table)
                                                        .name()))
                                                .getOrDefault(node, 0.0));
                    }
                    return new ShardView(
                            shard.name(),
                            shard.seeds(),
                            shard.url(),
                            shard.referenceUrl(),
                            shard.priority(),
                            shard.readOnly(),
                            shard.joining() ? "joining" : node == null || node.isReachable() ? "active" : "unreachable",
                            rows,
                            share,
                            keeper.replication(shard),
                            keeper.hasDrifted(shard),
                            shard.error(),
                            shard.version());
                })
                .toList();
    }
}
