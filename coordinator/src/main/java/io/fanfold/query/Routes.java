package io.fanfold.query;

import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.NodeFailure;
import io.fanfold.query.plan.Source;
import io.fanfold.topology.View;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Runs a read on the databases that hold its rows, and on others where an outage allows that. */
public final class Routes {
    private Routes() {}

    public static <T> T read(View view, Source source, Function<List<Node>, T> work) {
        return read(view, source, false, new HashSet<>(), work);
    }

    /**
     * @param partial whether to go on without shards that cannot be reached
     * @param missing the names of the shards to leave out, to which those are added
     */
    static <T> T read(View view, Source source, boolean partial, Set<String> missing, Function<List<Node>, T> work) {
        List<Node> nodes = source.route(view, missing);
        while (true) {
            try {
                if (source.readsReference()) {
                    nodes.forEach(view.copies()::require);
                }
                return work.apply(nodes);
            } catch (FanfoldException e) {
                Node failed = NodeFailure.in(e).orElseThrow(() -> e);
                if (failed.equals(view.reference()) && !view.reachableShards().isEmpty()) {
                    // Every shard has a copy of a reference table.
                    nodes = List.of(view.copyHolder());
                } else if (partial && source.table().sharded() && missing.add(failed.name())) {
                    nodes = source.route(view, missing);
                } else {
                    throw e;
                }
            }
        }
    }
}
