package io.fanfold.query.plan;

import io.fanfold.fanout.Node;
import io.fanfold.fanout.Sql;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Table;
import io.fanfold.topology.View;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The rows that a query is about.
 *
 * @param conditions each preceded by {@code AND}
 * @param readsReference whether the table, an embed or the table's own code reads a reference table
 * @param seeds the only seeds that those rows can have, if the filters name their IDs
 */
public record Source(Table table, Fence fence, Sql conditions, Optional<Set<Integer>> seeds, boolean readsReference) {
    /** From {@code FROM} through the conditions, which start with the fence. */
    public Sql from() {
        return new Sql(" FROM " + table.sql() + " " + ReadPlan.ALIAS + " WHERE " + fence.condition()).add(conditions);
    }

    /** The databases that can hold the rows, apart from those left out, in the order of their seeds. */
    public List<Node> route(View view, Set<String> leftOut) {
        if (!table.sharded()) {
            return List.of(view.reference());
        }
        List<Node> nodes = new ArrayList<>();
        for (Node node : view.nodes().values()) {
            if (!leftOut.contains(node.name())
                    && (seeds.isEmpty() || seeds.get().contains(node.seed()))) {
                nodes.add(node);
            }
        }
        if (nodes.isEmpty()) {
            nodes.add(view.reachableShards().stream()
                    .filter(node -> !leftOut.contains(node.name()))
                    .findFirst()
                    .orElseThrow(view::noShard));
        }
        return nodes;
    }
}
