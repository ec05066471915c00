package io.fanfold.topology;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Node;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Ids;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The cluster as one coordinator saw it at one moment. It may be stale, which its {@link #fence} lets the databases tell.
 *
 * @param nodes the serving shards by seed
 */
public record View(
        ShardMap map, Catalog catalog, Fence fence, Node reference, SortedMap<Integer, Node> nodes, CopyLag copies) {
    /** In the order of their seeds. */
    public List<Node> shards() {
        return List.copyOf(nodes.values());
    }

    /** The reference database, and then the shards. */
    public List<Node> databases() {
        return Stream.concat(Stream.of(reference), nodes.values().stream()).toList();
    }

    public List<Node> reachableShards() {
        return nodes.values().stream().filter(Node::isReachable).toList();
    }

    public Shard shardOf(Node node) {
        return map.shard(node.name());
    }

    /** The shard that holds this ID's row, if any shard can. */
    public Optional<Node> home(long id) {
        return Optional.ofNullable(nodes.get(Ids.seedOf(id)));
    }

    /**
     * A shard to ask about IDs that belong to none. It will not have their rows, but its fence tells whether that is
     * because this view is stale.
     */
    public Node standIn() {
        return nodes.values().stream().filter(Node::isReachable).findFirst().orElseThrow(this::noShard);
    }

    /** A shard to read a reference table from while the reference database is down. */
    public Node copyHolder() {
        return reachableShards().stream()
                .filter(node -> !copies.isStale(node.seed()))
                .findFirst()
                .orElseGet(this::standIn);
    }

    /** The shards whose copies are stale, unless no other could take their place. The caller may add to the set. */
    public Set<Node> avoidableStaleShards() {
        Set<Node> stale = shards().stream()
                .filter(node -> copies.isStale(node.seed()))
                .collect(Collectors.toCollection(HashSet::new));
        return stale.containsAll(reachableShards()) ? new HashSet<>() : stale;
    }

    public FanfoldException noShard() {
        return nodes.isEmpty()
                ? ErrorCode.NO_SHARD
                        .error("The cluster has no shard yet")
                        .withHint("Add one with POST /admin/v1/shards.")
                : ErrorCode.UNREACHABLE.error("No shard can be reached");
    }
}
