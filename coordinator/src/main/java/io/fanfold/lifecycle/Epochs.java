package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.schema.Fence;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.time.Duration;

/** Writes the shard map's epoch to databases, after which they refuse coordinators with an older map. */
final class Epochs {
    private Epochs() {}

    /** Gives up after a short wait for the writes under way, because new writes queue up behind it. */
    static long raise(Session session, long epoch) {
        if (Fence.read(session).epoch() < epoch) {
            session.transaction(() -> {
                session.execute("SET LOCAL lock_timeout = '2s'");
                new Fence(epoch, 0).raise(session);
            });
        }
        return epoch;
    }

    static void raise(Cluster cluster, Shard shard, long epoch) {
        try (Session session = cluster.identity(shard.seed()).connect(cluster.database(shard), Duration.ofSeconds(5))) {
            raise(session, epoch);
        }
    }
}
