package io.fanfold.lifecycle;

import static java.util.Objects.requireNonNull;

import io.fanfold.database.Database;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Guards;
import io.fanfold.replication.Publication;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Migrations;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/**
 * One transactional script on every database, committed only if all of them can.
 *
 * <p>The reference database runs it first and keeps its transaction open, with the reference tables locked and
 * unpublished. Each shard then runs it too, which changes its copies alike, and proves that by digest. The shards
 * commit when all are through, and the reference database last, so a run that dies between is found and resumed.
 */
final class ScriptRun implements Migrations.Hooks {
    /**
     * Statements queue up behind a migration that waits for a lock, so it waits briefly and is tried again. It outlasts
     * PostgreSQL's check for deadlocks, which ends a request that was waiting first; requests are repeated.
     */
    private static final String LOCK_BRIEFLY = "SET LOCAL lock_timeout = '1500ms'";

    private static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(30);

    private final Cluster cluster;
    private final List<Shard> shards;
    private final SchemaFolder folder;
    private final boolean last;
    private final BiConsumer<Database, Migrations.Hooks> runner;
    /** Under steady load, a script that has lost a deadlock would lose it again, unless it takes its locks first. */
    private final AtomicBoolean deadlocked = new AtomicBoolean();

    private List<String> sequencePositions = List.of();

    /**
     * @param folder the scripts through this one
     * @param last whether the tables must match {@code fanfold.yaml} afterwards
     * @param runner runs the script on a shard, unless it has run there
     */
    ScriptRun(
            Cluster cluster,
            List<Shard> shards,
            SchemaFolder folder,
            boolean last,
            BiConsumer<Database, Migrations.Hooks> runner) {
        this.cluster = cluster;
        this.shards = shards;
        this.folder = folder;
        this.last = last;
        this.runner = runner;
    }

    @Override
    public void before(Migrations.Step step) {
        Session reference = step.session();
        reference.execute(LOCK_BRIEFLY);
        Guards.suspend(reference);
        Publication.withdraw(reference);
        Copies.awaitCaughtUp(cluster, shards, reference, CATCH_UP_PATIENCE);
        sequencePositions = Publication.sequencePositions(reference);
    }

    @Override
    public void after(Migrations.Step step) {
        Session reference = step.session();
        reference.execute(
                LOCK_BRIEFLY + "; DELETE FROM _fanfold.tables WHERE relation NOT IN (SELECT oid FROM pg_class)");
        Map<String, Relation> relations = Relation.readAll(reference);
        Catalog known = Catalog.read(reference);
        Catalog catalog = last ? new SchemaRules(relations, folder.layout()).catalog() : known;
        if (!shards.isEmpty()) {
            refuseChangedRoles(known, catalog);
        }
        Layout layout = folder.layout().spelledAs(relations.keySet());
        List<String> shardedTables = tables(relations, catalog.sharded(), layout.sharded());
        ShardedRows made = ShardedRows.madeOn(reference, shardedTables);
        // Until a shard exists, a later script may still refer to these rows.
        if (last || !shards.isEmpty()) {
            ShardedRows.clear(reference, made.counts().keySet());
        }
        Map<String, String> digests = new HashMap<>();
        tables(relations, catalog.reference(), layout.reference())
                .forEach(table -> digests.put(table, TableCopy.digest(reference, table)));
        Fence fence = new Fence(0, Fence.read(reference).revision() + 1);
        catalog.save(reference);
        folder.save(reference);
        Guards.installAtSource(reference, catalog);
        Publication.publish(reference);
        fence.raise(reference);
        runOnShards(new Outcome(catalog, made, digests, ServerChecks.collationVersions(reference), fence));
    }

    /** What the script did on the reference database, for the shards to match. */
    private record Outcome(
            Catalog catalog, ShardedRows made, Map<String, String> digests, List<String> collations, Fence fence) {}

    private void runOnShards(Outcome outcome) {
        Map<Shard, CompletableFuture<Void>> ready = new HashMap<>();
        shards.forEach(shard -> ready.put(shard, new CompletableFuture<>()));
        CompletableFuture<Void> allReady =
                CompletableFuture.allOf(ready.values().toArray(CompletableFuture<?>[]::new));
        Parallel.each(shards, shard -> {
            CompletableFuture<Void> own = requireNonNull(ready.get(shard));
            try {
                runner.accept(cluster.database(shard), new OnShard(shard, outcome, () -> {
                    own.complete(null);
                    allReady.join();
                }));
                own.complete(null);
            } catch (RuntimeException e) {
                if (e instanceof FanfoldException failure && failure.code().equals("40P01")) {
                    deadlocked.set(true);
                }
                // A shard that was ready only rolls back; the one that failed reports why.
                if (own.completeExceptionally(e) || !allReady.isCompletedExceptionally()) {
                    throw e;
                }
            }
        });
    }

    private final class OnShard implements Migrations.Hooks {
        private final Shard shard;
        private final Outcome outcome;
        private final Runnable awaitOthers;
        private final boolean dropsOwnRows;
        private List<String> created = List.of();
        private Map<String, Long> counters = Map.of();

        OnShard(Shard shard, Outcome outcome, Runnable awaitOthers) {
            this.shard = shard;
            this.outcome = outcome;
            this.awaitOthers = awaitOthers;
            dropsOwnRows =
                    !shard.equals(shards.get(0)) && !outcome.made().counts().isEmpty();
        }

        @Override
        public void before(Migrations.Step step) {
            Session session = step.session();
            session.execute(cluster.identity(shard.seed()).check() + "; " + LOCK_BRIEFLY);
            Guards.suspend(session);
            if (deadlocked.get()) {
                // Sharded tables first, which is the order in which requests take them.
                session.texts("SELECT relation FROM _fanfold.tables ORDER BY sharded DESC, parent IS NULL")
                        .forEach(table -> session.execute("LOCK " + table));
            }

            sequencePositions.forEach(session::execute);
            counters = Seeds.positions(session);
            if (dropsOwnRows) {
                created = outcome.made().dropInserts(session);
            }
        }

        @Override
        public void after(Migrations.Step step) {
            Session session = step.session();
            session.execute(LOCK_BRIEFLY);
            if (dropsOwnRows) {
                outcome.made().finishDropping(session, created);
            }
            outcome.digests().forEach((table, digest) -> {
                if (!TableCopy.digest(session, table).equals(digest)) {
                    throw ErrorCode.MIGRATION_FAILED
                            .error(step.script() + " would make the copy of " + table + " on " + session.label()
                                    + " differ from the reference database's, so it was rolled back")
                            .withHint(
                                    "What a script writes to a reference table cannot depend on sharded rows, the time or"
                                            + " chance. Write such values through the API afterwards, or check the copies with"
                                            + " fanfold reference verify.");
                }
            });
            outcome.catalog().save(session);
            new ServerChecks().collations(session, outcome.collations()).pass("The migration was rolled back");
            Seeds.disarmRewound(session, counters);
            Seeds.install(session, outcome.catalog(), shard.seed());
            Guards.installOnShard(session, outcome.catalog());
            outcome.fence().raise(session);
            awaitOthers.run();
        }
    }

    private static void refuseChangedRoles(Catalog known, Catalog wanted) {
        for (Table table : known.tables().values()) {
            Table now = wanted.tables().get(table.name());
            if (now != null && now.sharded() != table.sharded()) {
                throw ErrorCode.SCHEMA_REFUSED
                        .error(table.name() + " cannot change between sharded and reference, because rows do not move")
                        .withHint("Create a new table, and copy the rows through the API.");
            }
        }
    }

    /** The tables that have this role now, or will have it when the last script has run. */
    private static List<String> tables(Map<String, Relation> relations, List<Table> now, Set<String> later) {
        return Stream.concat(now.stream().map(Table::name), later.stream())
                .distinct()
                .flatMap(name -> Stream.ofNullable(relations.get(name)))
                .map(Relation::sql)
                .toList();
    }
}
