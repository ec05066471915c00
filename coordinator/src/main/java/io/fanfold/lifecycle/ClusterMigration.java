package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.metadata.MetadataStores;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Migrations;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.SingleShardObjects;
import io.fanfold.schema.SystemSchema;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.Shard;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** {@code fanfold migrate}: brings the reference database and every shard to a schema folder, one script at a time. */
public final class ClusterMigration {
    private static final int LOCK_TRIES = 30;
    private static final Set<String> LOCK_FAILURES = Set.of("55P03", "40P01");

    private final Cluster cluster;
    private final SchemaFolder folder;
    private final Consumer<String> report;
    private final List<Shard> shards;

    private ClusterMigration(Cluster cluster, SchemaFolder folder, Consumer<String> report) {
        this.cluster = cluster;
        this.folder = folder;
        this.report = report;
        shards = cluster.map().serving();
    }

    public static void run(
            Database reference, Optional<Path> fdbClusterFile, SchemaFolder folder, Consumer<String> report) {
        try (Session lock = Locks.schema(reference, report)) {
            if (SystemSchema.identity(lock).isEmpty()) {
                new ServerChecks().source(lock).unused(lock).pass("This cannot be the reference database");
                lock.transaction(() -> {
                    SystemSchema.install(
                            lock, new SystemSchema.Identity(UUID.randomUUID(), SystemSchema.REFERENCE_SEED));
                    MetadataStores.create(lock, fdbClusterFile);
                });
            }
            try (Cluster cluster = Cluster.open(reference, fdbClusterFile)) {
                new ClusterMigration(cluster, folder, report).run(lock);
            }
        }
    }

    private void run(Session reference) {
        Migrations migrations = new Migrations(cluster.reference(), folder);
        migrations.validate();
        List<String> pending = migrations.pending();
        long revision = Fence.read(reference).revision();
        Parallel.each(shards, shard -> bringLevel(shard, pending, revision));
        if (revision == 0) {
            migrations.rehearse(session -> new SchemaRules(Relation.readAll(session), folder.layout()).catalog());
        }
        try {
            for (int i = 0; i < pending.size(); i++) {
                SchemaFolder through = folder.without(pending.subList(i + 1, pending.size()));
                report.accept("Running " + pending.get(i));
                runScript(through, through.equals(folder));
            }
            if (!SchemaFolder.load(reference).equals(Optional.of(folder))) {
                untilLocked(
                        report,
                        () -> inTransaction(
                                cluster.reference(),
                                new ScriptRun(cluster, shards, folder, true, ClusterMigration::inTransaction)));
            }
        } finally {
            if (Fence.read(reference).revision() != revision) {
                cluster.update(MapChange.Type.SCHEMA_MIGRATED, map -> Optional.empty());
            }
        }
        shards.forEach(shard -> Copies.healIfNeeded(cluster, shard, reference));
        SingleShardObjects.describe(reference, Catalog.read(reference))
                .forEach(object -> report.accept("Note: " + object + " works on each shard by itself"));
        report.accept("The schema is at version " + Migrations.version(reference) + " on the reference database and "
                + shards.size() + (shards.size() == 1 ? " shard" : " shards"));
    }

    private void runScript(SchemaFolder through, boolean last) {
        BiConsumer<Database, Migrations.Hooks> runner =
                (database, around) -> new Migrations(database, through).run(around);
        ScriptRun together = new ScriptRun(cluster, shards, through, last, runner);
        Migrations.Hooks hooks = new Migrations.Hooks() {
            @Override
            public void before(Migrations.Step step) {
                if (step.transactional()) {
                    together.before(step);
                } else {
                    Parallel.each(shards, shard -> runner.accept(cluster.database(shard), new Migrations.Hooks() {}));
                }
            }

            @Override
            public void after(Migrations.Step step) {
                if (step.transactional()) {
                    together.after(step);
                }
            }
        };
        untilLocked(report, () -> runner.accept(cluster.reference(), hooks));
    }

    /** A shard that was restored from a backup may lack scripts that the others have run, and replication may be down. */
    private void bringLevel(Shard shard, List<String> pending, long revision) {
        try (Session reference = cluster.reference().connect();
                Session session = cluster.connect(shard)) {
            long own = Fence.read(session).revision();
            if (own < revision) {
                report.accept("Shard " + shard.name() + " is behind, and catches up");
                ShardJoin.replay(cluster, shard, reference, folder.without(pending), true);
            } else if (own == revision) {
                Copies.healIfNeeded(cluster, shard, reference);
            }
        }
    }

    /** Repeats a step that gave up waiting for a lock. */
    static void untilLocked(Consumer<String> report, Runnable step) {
        for (int tries = 1; ; tries++) {
            try {
                step.run();
                return;
            } catch (FanfoldException e) {
                if (!LOCK_FAILURES.contains(e.code()) || tries == LOCK_TRIES) {
                    throw e;
                }
                report.accept("A table is in use; trying again");
                LockSupport.parkNanos(tries * 100_000_000L);
            }
        }
    }

    /** A change of {@code fanfold.yaml} alone goes through the same steps as a script. */
    private static void inTransaction(Database database, Migrations.Hooks hooks) {
        try (Session session = database.connect()) {
            Migrations.Step step = new Migrations.Step(Layout.FILE, session, true);
            session.transaction(() -> {
                hooks.before(step);
                hooks.after(step);
            });
        }
    }
}
