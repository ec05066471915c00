package io.fanfold.lifecycle;

import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapCopy;
import io.fanfold.topology.ShardMap;
import java.util.Comparator;

/** Gives a store that was restored the newest shard map back, from the copies that the shards keep. */
final class MapRecovery {
    private MapRecovery() {}

    /** Returns the map as it then is. A join needs every shard to know it, so any one that can be reached will tell. */
    static ShardMap run(Cluster cluster) {
        ShardMap map = cluster.map();
        ShardMap newest = cluster.askReachable(map.shards(), MapCopy::read).values().stream()
                .max(Comparator.comparingLong(copy -> copy.header().version()))
                .orElse(map);
        if (newest.header().version() <= map.header().version()) {
            return map;
        }
        cluster.restore(newest);
        return run(cluster);
    }
}
