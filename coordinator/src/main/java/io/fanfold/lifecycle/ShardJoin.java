package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Guards;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Migrations;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.SystemSchema;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.time.Duration;
import java.util.List;

/** Takes a new shard from an empty database to one that takes rows. Every step can be repeated after a kill. */
final class ShardJoin {
    private static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(30);

    private ShardJoin() {}

    /** Call with the shard's lock held by {@code reference}. A failure is noted in the map, and thrown. */
    static void run(Cluster cluster, String name, Session reference) {
        ShardMap map = cluster.map();
        Shard shard = map.find(name).filter(Shard::joining).orElse(null);
        if (shard == null) {
            return;
        }
        try {
            if (shard.phase() == Shard.Phase.COPYING) {
                copy(cluster, shard, reference);
                map = cluster.change(name, current -> current.in(Shard.Phase.ANNOUNCED, null));
            } else {
                Copies.healIfNeeded(cluster, shard, reference);
            }
            long epoch = Epochs.raise(reference, map.header().epoch());
            Parallel.each(map.serving(), other -> Epochs.raise(cluster, other, epoch));
            Copies.awaitCaughtUp(cluster, List.of(shard), reference, CATCH_UP_PATIENCE);
            cluster.change(name, current -> current.in(Shard.Phase.ACTIVE, null));
        } catch (FanfoldException e) {
            String error = e.describe().substring(0, Math.min(e.describe().length(), 2000));
            if (!error.equals(shard.error())) {
                cluster.change(name, current -> current.in(current.phase(), error));
            }
            throw e;
        }
    }

    private static void copy(Cluster cluster, Shard shard, Session reference) {
        Database database = cluster.database(shard);
        try (Session session = database.connect()) {
            if (SystemSchema.identity(session).isEmpty()) {
                new ServerChecks().unused(session).pass("The shard cannot join");
                session.transaction(() -> SystemSchema.install(session, cluster.identity(shard.seed())));
            }
        }
        replay(cluster, shard, reference, SchemaFolder.load(reference).orElseThrow(), shard.founder());
    }

    /** Runs the scripts that the shard lacks by itself, and then takes the reference rows from the source. */
    static void replay(Cluster cluster, Shard shard, Session reference, SchemaFolder folder, boolean keepsRows) {
        Subscription subscription = cluster.subscription(shard);
        subscription.drop();
        new Migrations(cluster.database(shard), folder).run(new Migrations.Hooks() {
            @Override
            public void before(Migrations.Step step) {
                step.session().execute("SET fanfold.guard = 'off'");
                if (!keepsRows) {
                    // A script may name rows that came through the API, which are not here yet. Its rows are dropped
                    // anyway.
                    step.session().execute("SET session_replication_role = replica");
                }
            }
        });
        Catalog catalog = Catalog.read(reference);
        try (Session session = cluster.connect(shard)) {
            session.transaction(() -> {
                session.execute("SET LOCAL lock_timeout = '2s'");
                catalog.save(session);
                new ServerChecks()
                        .collations(session, ServerChecks.collationVersions(reference))
                        .pass("The shard cannot join");
                if (!keepsRows) {
                    ShardedRows.clear(
                            session, catalog.sharded().stream().map(Table::sql).toList());
                }
                Seeds.install(session, catalog, shard.seed());
                Guards.installOnShard(session, catalog);
                new Fence(0, Fence.read(reference).revision()).raise(session);
            });
        }
        subscription.rebuild(catalog);
    }
}
