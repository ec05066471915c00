package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.ids.Counters;
import io.fanfold.replication.Slot;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Seeds;
import io.fanfold.script.History;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;

/** Brings a serving shard level with the reference database, after whatever has happened to it or to a migration. */
final class ShardUpkeep {
    private ShardUpkeep() {}

    /**
     * Call with the shard's lock or the schema lock held by {@code reference}. Returns whether its schema was behind.
     *
     * @param asked whether to run scripts on a shard that was restored. It may have been so as to undo them.
     */
    static boolean run(Cluster cluster, Shard shard, Session reference, boolean asked) {
        boolean behind;
        boolean sound;
        try (Session session = cluster.connect(shard)) {
            MigrationTransaction.recover(reference, session);
            long revision = Fence.read(session).revision();
            long wanted = Fence.read(reference).revision();
            behind = revision < wanted;
            if (revision > wanted) {
                throw SourceCheck.markRewound(reference);
            } else if (behind
                    && !asked
                    && !MigrationTransaction.isUnfinished(reference, revision)
                    && !History.read(reference)
                            .missingFrom(History.read(session))
                            .isEmpty()) {
                throw ErrorCode.CONFLICT
                        .error("Shard " + shard.name() + " lacks scripts that the reference database has run")
                        .withHint("Run fanfold migrate.");
            }
            new Counters(cluster.store()).arm(session, shard.seed());
            if (behind) {
                catchUp(cluster, shard, reference, session);
            }
            sound = Subscription.isSound(session);
        }
        Slot slot = Slot.readAll(reference).get(cluster.slotName(shard.seed()));
        if (slot == null || slot.lost() || !sound) {
            Copies.rebuild(cluster, shard, reference);
        }
        return behind;
    }

    private static void catchUp(Cluster cluster, Shard shard, Session reference, Session session) {
        cluster.subscription(shard).drop();
        Seeds.Positions counters = Seeds.Positions.read(session);
        boolean first = cluster.map().serving().get(0).seed() == shard.seed();
        new Replay(
                        reference,
                        new ScriptSession(session, cluster.database(shard)),
                        shard.seed(),
                        Replay.Rows.KEPT,
                        first)
                .run();
        Interleaving interleaving = Interleaving.of(reference);
        session.transaction(() -> {
            session.execute(ScriptSession.LOCK_BRIEFLY);
            ShardSchema.of(reference).install(session, shard.seed(), counters);
            interleaving.follow(interleaving.wanted(), session, shard.seed());
        });
    }
}
