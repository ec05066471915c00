package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Guards;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.RowSecurity;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.SystemSchema;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** Takes a new shard from an empty database to one that takes rows. Every step can be repeated after a kill. */
final class ShardJoin {
    private static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(30);

    private ShardJoin() {}

    /**
     * A failure is noted in the map, and thrown.
     *
     * @param locked runs work with the shard's lock held by the session that it hands over
     */
    static void run(Cluster cluster, String name, Consumer<Consumer<Session>> locked) {
        // A store that was restored may list as joining a shard that has long been full of rows.
        if (MapRecovery.run(cluster).find(name).filter(Shard::joining).isEmpty()) {
            return;
        }
        try {
            ClusterMigration.widenStride(cluster);
            locked.accept(reference -> cluster.map()
                    .find(name)
                    .filter(Shard::joining)
                    .ifPresent(shard -> join(cluster, shard, reference)));
        } catch (FanfoldException e) {
            String error = e.describe().substring(0, Math.min(e.describe().length(), 2000));
            if (cluster.map()
                    .find(name)
                    .filter(shard -> shard.joining() && !error.equals(shard.error()))
                    .isPresent()) {
                cluster.change(name, current -> current.in(current.phase(), current.joining() ? error : null));
            }
            throw e;
        }
    }

    private static void join(Cluster cluster, Shard shard, Session reference) {
        SourceCheck.run(cluster, reference);
        if (shard.phase() == Shard.Phase.COPYING) {
            copy(cluster, shard, reference);
            advance(cluster, shard, reference, Shard.Phase.ANNOUNCED);
        } else {
            ShardUpkeep.run(cluster, shard, reference, false);
        }
        if (shard.founder()) {
            releaseRows(reference);
        }
        cluster.announce(reference, cluster.map());
        Copies.awaitCaughtUp(cluster, List.of(shard), reference, CATCH_UP_PATIENCE);
        advance(cluster, shard, reference, Shard.Phase.ACTIVE);
    }

    /** From now on the reference database's sharded tables are empty. */
    static void releaseRows(Session reference) {
        reference.transaction(() -> {
            if (reference.update("UPDATE _fanfold.node SET holds_rows = false WHERE holds_rows") > 0) {
                Replay.clear(reference, Catalog.read(reference).shardedSql());
            }
        });
    }

    private static void advance(Cluster cluster, Shard shard, Session reference, Shard.Phase phase) {
        // A process that was frozen has lost its lock with this session, and must not go on.
        reference.execute("SELECT");
        cluster.change(shard.name(), current -> current.in(phase, null));
    }

    private static void copy(Cluster cluster, Shard shard, Session reference) {
        try (Session session = cluster.database(shard).connect()) {
            if (SystemSchema.identity(session).isEmpty()) {
                new ServerChecks().unused(session).pass("The shard cannot join");
                session.transaction(() -> {
                    SystemSchema.install(session, cluster.identity(shard.seed()));
                    Guards.define(session);
                });
            }
        }
        Interleaving interleaving = Interleaving.of(reference);
        List<Sequence> sequences = interleaving.wanted();
        if (shard.seed() >= interleaving.stride() && !sequences.isEmpty()) {
            throw ErrorCode.CONFLICT.error("The sequences have no place for this shard yet");
        }
        cluster.subscription(shard).drop();
        boolean takesRows = shard.founder() && reference.test("SELECT holds_rows FROM _fanfold.node");
        try (Session session = cluster.connect(shard)) {
            // Only a shard that has served has an epoch.
            Replay.Rows rows = Fence.read(session).epoch() > 0
                    ? Replay.Rows.KEPT
                    : shard.founder() && !takesRows ? Replay.Rows.FOUNDING : Replay.Rows.DISPOSABLE;
            new Replay(
                            reference,
                            new ScriptSession(session, cluster.database(shard)),
                            shard.seed(),
                            rows,
                            shard.founder())
                    .run();
            ShardSchema schema = ShardSchema.of(reference);
            session.transaction(() -> {
                session.execute(ScriptSession.LOCK_BRIEFLY);
                if (rows == Replay.Rows.DISPOSABLE) {
                    Replay.clear(session, schema.catalog().shardedSql());
                }
                if (rows == Replay.Rows.DISPOSABLE && takesRows) {
                    takeRows(reference, session, schema.catalog());
                }
                Copies.requireApplicable(session, schema.catalog());
                schema.install(session, shard.seed(), Seeds.Positions.NONE);
                interleaving.follow(sequences, session, shard.seed());
            });
        }
        Copies.rebuild(cluster, shard, reference);
    }

    /** Before there was a shard, the scripts ran on the reference database as on one PostgreSQL. */
    private static void takeRows(Session reference, Session shard, Catalog catalog) {
        reference.rehearse(() -> RowSecurity.lifted(
                reference,
                catalog.shardedSql(),
                () -> RowSecurity.lifted(shard, catalog.shardedSql(), () -> {
                    for (Table table : catalog.sharded()) {
                        shard.execute("ALTER TABLE " + table.sql() + " DROP CONSTRAINT IF EXISTS fanfold_seed");
                        TableCopy.load(reference, TableCopy.rowsAsText(table), shard, table);
                    }
                })));
    }
}
