package io.fanfold.lifecycle;

import static java.util.Objects.requireNonNull;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Publication;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.replication.Slot;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.Table;
import io.fanfold.script.Script;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One commit of a migration: the next script, and as many more as it takes for the schema to keep the rules again. So a
 * schema that breaks one is never served, and a script holds its locks no longer than it must.
 */
final class MigrationStep {
    private static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(30);

    private final Cluster cluster;
    private final Session reference;
    private final String layoutText;
    private final Layout layout;
    private final Consumer<String> report;
    /** Under steady load, a script that has lost a deadlock would lose it again, unless it takes its locks first. */
    private boolean locksFirst;

    private boolean mayPrepare = true;

    /** @param reference holds the schema lock */
    MigrationStep(Cluster cluster, Session reference, String layoutText, Consumer<String> report) {
        this.cluster = cluster;
        this.reference = reference;
        this.layoutText = layoutText;
        this.report = report;
        layout = Layout.parse(layoutText);
    }

    /**
     * Commits some of the scripts, or with none just the layout, and returns how many.
     *
     * @param scripts can all run in a transaction
     * @param last whether the tables must match the layout after the last of them
     */
    int run(List<Script> scripts, boolean last) {
        int[] done = new int[1];
        Locks.retrying(report, () -> {
            try {
                done[0] = attempt(scripts, last);
            } catch (FanfoldException e) {
                locksFirst |= e.code().equals("40P01");
                if (!e.code().equals(MigrationTransaction.UNPREPARABLE)) {
                    throw e;
                }
                mayPrepare = false;
                done[0] = attempt(scripts, last);
            }
        });
        cluster.update(MapChange.Type.SCHEMA_MIGRATED, map -> Optional.empty());
        cluster.map().serving().forEach(shard -> ShardUpkeep.run(cluster, shard, reference, false));
        return done[0];
    }

    private int attempt(List<Script> scripts, boolean last) {
        ShardMap map = cluster.map();
        List<Shard> shards = map.serving();
        try (MigrationTransaction transaction = new MigrationTransaction(cluster, reference, shards)) {
            SchemaCheck before = SchemaCheck.ofServed(reference, layout);
            Set<Long> stranded = RowChanges.filled(reference, before.catalog());
            Set<String> published =
                    Set.copyOf(reference.texts("SELECT relation::oid FROM _fanfold.tables WHERE NOT sharded"));
            Map<Shard, Set<Long>> frozen = begin(transaction, shards, before);
            ScriptRun run = new ScriptRun(transaction, layout, map.header());
            int done = 0;
            SchemaCheck schema = scripts.isEmpty() ? schemaToCommit(before, last, true) : null;
            while (schema == null) {
                Script script = scripts.get(done++);
                report.accept("Running " + script.name());
                run.run(script);
                boolean forced = done == scripts.size() || script.addsEnumValue();
                schema = forced || !shards.isEmpty()
                        ? schemaToCommit(before, last && done == scripts.size(), forced)
                        : null;
            }
            checkRows(transaction, schema.catalog(), stranded, frozen);
            long revision = Fence.read(reference).revision() + 1;
            install(transaction, run, schema, revision, last && done == scripts.size());
            if (!published.equals(
                    Set.copyOf(reference.texts("SELECT relation::oid FROM _fanfold.tables WHERE NOT sharded")))) {
                // The subscriptions would skip a new table's changes. With no slots, writes wait until they are made
                // anew.
                shards.forEach(shard -> Slot.drop(reference, cluster.slotName(shard.seed())));
            }
            transaction.commit(revision, mayPrepare);
            return done;
        }
    }

    /** Stops replication with the copies level, and returns what the read-only shards must keep. */
    private Map<Shard, Set<Long>> begin(MigrationTransaction transaction, List<Shard> shards, SchemaCheck before) {
        Publication.withdraw(reference);
        Map<String, Sequence> sequences = Sequence.readAll(reference);
        Sequence.lock(reference, sequences.keySet());
        if (!shards.isEmpty()) {
            Slot.flush(cluster.reference());
            Copies.awaitCaughtUp(cluster, shards, reference, CATCH_UP_PATIENCE);
        }
        Map<Shard, Set<Long>> frozen = new ConcurrentHashMap<>();
        transaction.onShards((shard, database) -> {
            Session session = database.session();
            if (locksFirst) {
                // Sharded tables first, which is the order in which requests take them.
                session.texts("SELECT relation FROM _fanfold.tables ORDER BY sharded DESC, parent IS NULL")
                        .forEach(table -> session.execute("LOCK " + table));
            }
            sequences.values().stream()
                    .filter(sequence -> before.sequences().ofReferenceTables().contains(sequence.sql()))
                    .forEach(sequence -> sequence.copyTo(session));
            if (shard.readOnly()) {
                frozen.put(shard, RowChanges.filled(session, before.catalog()));
            }
        });
        return frozen;
    }

    /** Null if the schema breaks a rule and the next script may mend that. */
    private @Nullable SchemaCheck schemaToCommit(SchemaCheck before, boolean last, boolean forced) {
        SchemaCheck listed = SchemaCheck.of(reference, layout);
        if (last) {
            return listed.require();
        } else if (listed.apartFrom(before.violations()).violations().isEmpty()
                && !cluster.map().serving().isEmpty()) {
            return listed;
        }
        return forced
                ? SchemaCheck.ofServed(reference, layout)
                        .apartFrom(before.violations())
                        .require()
                : null;
    }

    private void checkRows(
            MigrationTransaction transaction, Catalog wanted, Set<Long> stranded, Map<Shard, Set<Long>> frozen) {
        Catalog known = Catalog.read(reference);
        if (transaction.shards().isEmpty()) {
            if (!reference.test("SELECT holds_rows FROM _fanfold.node") && stranded.isEmpty()) {
                Replay.clear(reference, wanted.shardedSql());
            }
            return;
        }
        for (Table table : wanted.tables().values()) {
            Table was = known.tables().get(table.name());
            if (was != null && was.sharded() != table.sharded()) {
                throw ErrorCode.SCHEMA_REFUSED
                        .error(table.name() + " cannot change between sharded and reference, because rows do not move")
                        .withHint("Create a new table, and copy the rows through the API.");
            } else if (was == null && !table.sharded() && !transaction.isEqualEverywhere(table.sql())) {
                throw ErrorCode.SCHEMA_REFUSED
                        .error(table.name()
                                + " cannot become a reference table, because the databases have different rows of it")
                        .withHint(
                                "What a script writes to a reference table cannot depend on sharded rows. Fill it through the API.");
            }
        }
        if (!stranded.containsAll(RowChanges.filled(reference, wanted))) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error(
                            "A table that is to be sharded has rows on the reference database, and each shard would have them too")
                    .withHint("Create it empty, under the name that " + Layout.FILE
                            + " lists, and then INSERT its rows.");
        }
        frozen.forEach((shard, filled) -> {
            Session session = requireNonNull(transaction.shards().get(shard)).session();
            if (!RowChanges.read(session, wanted).byPartition().isEmpty()
                    || !RowChanges.filled(session, wanted).equals(filled)) {
                throw ErrorCode.READ_ONLY
                        .error("The migration changes rows on shard " + shard.name()
                                + ", which is read-only, so it was rolled back")
                        .withHint("Run fanfold shard set " + shard.name() + " --read-only false first.");
            }
        });
    }

    private void install(
            MigrationTransaction transaction, ScriptRun run, SchemaCheck schema, long revision, boolean checked) {
        ReferenceLog.track(reference, schema.sequences().ofReferenceTables());
        ReferenceLog.append(reference);
        ReferenceLog log = ReferenceLog.read(reference);
        schema.installAtSource(reference, layoutText);
        reference.update("UPDATE _fanfold.node SET rules_checked = rules_checked OR ?", checked);
        new Fence(0, revision).raise(reference);
        ShardSchema shardSchema = ShardSchema.of(reference);
        transaction.onShards((shard, database) -> {
            if (checked) {
                Copies.requireApplicable(database.session(), schema.catalog());
            }
            log.replace(database.session());
            shardSchema.install(database.session(), shard.seed(), run.counters(shard));
        });
        run.finish(schema);
    }
}
