package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Heartbeat;
import io.fanfold.database.Session;
import io.fanfold.metadata.MetadataStores;
import io.fanfold.replication.Guards;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.SystemSchema;
import io.fanfold.script.History;
import io.fanfold.script.Script;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/** {@code fanfold migrate}: brings the reference database and every shard to a schema folder. */
public final class ClusterMigration {
    private final Cluster cluster;
    private final Session reference;
    private final SchemaFolder folder;
    private final Consumer<String> report;

    private ClusterMigration(Cluster cluster, Session reference, SchemaFolder folder, Consumer<String> report) {
        this.cluster = cluster;
        this.reference = reference;
        this.folder = folder;
        this.report = report;
    }

    public static void run(
            Database reference, Optional<Path> fdbClusterFile, SchemaFolder folder, Consumer<String> report) {
        try (Session lock = Locks.schema(reference, report)) {
            if (SystemSchema.identity(lock).isEmpty()) {
                new ServerChecks().source(reference, lock).unused(lock).pass("This cannot be the reference database");
                lock.transaction(() -> {
                    SystemSchema.install(
                            lock, new SystemSchema.Identity(UUID.randomUUID(), SystemSchema.REFERENCE_SEED));
                    Guards.define(lock);
                    MetadataStores.create(lock, fdbClusterFile);
                });
            }
            try (Cluster cluster = Cluster.open(reference, fdbClusterFile)) {
                lock.execute(cluster.reference().settings().sql() + "; " + Heartbeat.TIMEOUTS);
                new ClusterMigration(cluster, lock, folder, report).run();
            }
        }
    }

    /** Whether the user's sequences have no place yet for some seed of the map. */
    static boolean isStrideShort(Session reference, ShardMap map) {
        Interleaving interleaving = Interleaving.of(reference);
        return interleaving.stride() < map.header().nextSeed()
                && !interleaving.wanted().isEmpty();
    }

    /** Makes that place, by a migration with no script. A shard that is restored to before it is then fenced off. */
    static void widenStride(Cluster cluster) {
        try (Session reference = cluster.reference().connect()) {
            if (!isStrideShort(reference, cluster.map())) {
                return;
            }
        }
        try (Session reference = Locks.schema(cluster.reference(), line -> {})) {
            ShardMap map = MapRecovery.run(cluster);
            if (isStrideShort(reference, map)) {
                SourceCheck.run(cluster, reference);
                map.serving().forEach(shard -> ShardUpkeep.run(cluster, shard, reference, false));
                new MigrationStep(
                                cluster, reference, Layout.storedText(reference).orElseThrow(), line -> {})
                        .run(List.of(), false);
            }
        }
    }

    private void run() {
        ShardMap map = MapRecovery.run(cluster);
        History.fillTexts(reference, folder.scripts());
        SourceCheck.catchUp(cluster, reference, folder.scripts(), report);
        List<Script> pending = History.read(reference).pending(reference, folder.scripts());
        pending.forEach(Script::refuseMixed);
        SourceCheck.run(cluster, reference);
        for (Shard shard : map.serving()) {
            if (ShardUpkeep.run(cluster, shard, reference, true)) {
                report.accept("Shard " + shard.name() + " was behind, and has caught up");
            }
        }
        if (pending.size() > 1) {
            Locks.retrying(report, () -> Rehearsal.run(cluster, reference, pending, folder.layout(), true));
        }
        if (!pending.isEmpty() || hasLayoutChanged()) {
            runAll(pending);
        } else if (!areCountersIntact(map)) {
            // What a schema of format 1 breaks is no reason to leave these as they are.
            new MigrationStep(cluster, reference, folder.layoutText(), report).run(List.of(), false);
        }
        Problems.find(reference)
                .forEach(problem -> report.accept("Warning: " + problem.problem() + ". " + problem.remedy()));
        reference.texts("""
                SELECT DISTINCT ev_class::regclass::text FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
                JOIN _fanfold.tables ON relation = refobjid AND sharded WHERE ev_type = '1' ORDER BY 1
                """).forEach(view -> report.accept("Note: view " + view + " works on each shard by itself"));
        int shards = map.serving().size();
        report.accept("The schema is at version " + History.read(reference).version()
                + " on the reference database and " + shards + (shards == 1 ? " shard" : " shards"));
    }

    private void runAll(List<Script> pending) {
        List<Script> rest = pending;
        do {
            List<Script> together =
                    rest.stream().takeWhile(Script::isTransactional).toList();
            int done = 0;
            if (together.isEmpty() && !rest.isEmpty()) {
                Script script = rest.get(done++);
                boolean last = rest.size() == 1;
                Locks.retrying(report, () -> Rehearsal.run(cluster, reference, List.of(script), folder.layout(), last));
                report.accept("Running " + script.name());
                new NonTransactionalScript(cluster, script).run(reference);
            }
            done += new MigrationStep(cluster, reference, folder.layoutText(), report)
                    .run(together, done + together.size() == rest.size());
            rest = rest.subList(done, rest.size());
        } while (!rest.isEmpty());
    }

    private boolean hasLayoutChanged() {
        return !Layout.storedText(reference).equals(Optional.of(folder.layoutText()))
                || !new SchemaRules(Relation.readAll(reference), folder.layout())
                        .catalog()
                        .equals(Catalog.read(reference));
    }

    /** Of IDs and of the user's sequences, which somebody may have altered by hand. */
    private boolean areCountersIntact(ShardMap map) {
        Catalog catalog = Catalog.read(reference);
        Interleaving interleaving = new Interleaving(reference, map.header().nextSeed());
        List<Sequence> sequences = interleaving.wanted();
        return map.serving().stream().allMatch(shard -> {
            try (Session session = cluster.connect(shard)) {
                return Seeds.areIntact(session, catalog, shard.seed())
                        && interleaving
                                .misfits(sequences, session, shard.seed())
                                .isEmpty();
            }
        });
    }
}
