package io.fanfold.lifecycle;

import static java.util.Objects.requireNonNull;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.locality.StatementRouter;
import io.fanfold.locality.StatementRouter.Routing;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.RowSecurity;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.Table;
import io.fanfold.script.History;
import io.fanfold.script.Route;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Runs scripts within a {@link MigrationTransaction}, a statement at a time, each where {@link StatementRouter} sends it.
 *
 * <p>A statement on reference tables runs on every copy too, so that foreign keys act on the sharded rows. Where the
 * time or chance makes a copy differ, it gets the reference database's rows before any sharded row is made from it.
 */
final class ScriptRun {
    private final MigrationTransaction transaction;
    private final Session reference;
    private final Layout layout;
    private final Interleaving interleaving;
    private final boolean founded;
    private final Map<Shard, Seeds.Positions> counters = new ConcurrentHashMap<>();
    private final Map<Shard, RowChanges> changesAtSync = new ConcurrentHashMap<>();
    private final UnservedTables unserved;
    private Catalog catalog;
    private @Nullable StatementRouter router;
    private boolean copiesMayDiffer;
    private boolean countersMayLag = true;

    ScriptRun(MigrationTransaction transaction, Layout layout, ShardMap.Header map) {
        this.transaction = transaction;
        this.layout = layout;
        reference = transaction.reference().session();
        interleaving = new Interleaving(reference, map.nextSeed());
        founded = map.founded();
        unserved = new UnservedTables(transaction);
        catalog = Catalog.read(reference);
        transaction.onShards((shard, database) -> {
            counters.put(shard, Seeds.Positions.read(database.session()));
            changesAtSync.put(shard, RowChanges.read(database.session(), catalog));
        });
    }

    Seeds.Positions counters(Shard shard) {
        return requireNonNull(counters.get(shard));
    }

    void run(Script script) {
        Optional<Shard> home = transaction.shards().keySet().stream().min(Comparator.comparing(Shard::readOnly));
        StringBuilder routes = new StringBuilder();
        for (Statement statement : script.statements()) {
            routes.append(run(script, statement, routes.length(), home).letter());
        }
        transaction.all().forEach(database -> {
            run(script, database, "SET CONSTRAINTS ALL IMMEDIATE");
            database.reset();
            History.add(
                    database.session(),
                    script,
                    routes.toString(),
                    home.map(Shard::seed).orElse(null));
        });
        router = null;
        unserved.forget();
        if (!transaction.shards().isEmpty()) {
            catalog = Catalog.amidMigration(reference, layout);
            syncCopies(script.name());
        }
    }

    /** Leaves the sequences of the final schema unique across shards. */
    void finish(SchemaCheck schema) {
        interleaving.restart(
                interleaving.wanted(schema.catalog(), schema.referenceSequences(), Set.of()), sessionsBySeed());
        reference.update("UPDATE _fanfold.node SET stride = ?", interleaving.stride());
    }

    private Route run(Script script, Statement statement, int number, Optional<Shard> home) {
        boolean alone = transaction.shards().isEmpty();
        if (statement.createsRole()) {
            transaction.all().forEach(database -> Replay.createRole(database.database(), script, statement));
            return Route.EVERYWHERE;
        }
        boolean declares = StatementRouter.isDeclaration(statement) || (alone && !statement.isQuery());
        Routing routing = declares ? Routing.DECLARATION : route(script, statement, number);
        if (routing.route() == Route.ONE_SHARD && home.isPresent()) {
            requireNonNull(transaction.shards().get(home.get())).run(script, statement);
        } else if (routing.route() == Route.EACH_SHARD && !alone) {
            runOnEachShard(script, statement, routing);
        } else {
            runEverywhere(script, statement, !declares && !alone && routing.changesSchema());
            copiesMayDiffer = true;
        }
        if (routing.changesSchema()) {
            router = null;
            countersMayLag = true;
        }
        if (routing.changesSchema() || routing.touchesUnserved()) {
            unserved.forget();
        }
        return routing.route();
    }

    private Routing route(Script script, Statement statement, int number) {
        Routing[] result = {Routing.DECLARATION};
        transaction.aside(() -> {
            if (router == null) {
                catalog = Catalog.amidMigration(reference, layout);
                router = new StatementRouter(reference, catalog, layout, unserved::contents);
            }
            Routing routing = router.route(script, statement);
            refuse(script, statement, routing);
            if (routing.route() != Route.EVERYWHERE && copiesMayDiffer) {
                syncCopies(script.name());
            }
            if (countersMayLag || routing.touchesUnserved()) {
                prepareCounters(router.rules().referenceSequences(), routing);
            }
            if (routing.setsSequences()) {
                transaction.onShards((shard, database) -> Sequence.lock(
                        database.session(), Sequence.readAll(database.session()).keySet()));
            }
            routing.inputs().forEach(table -> ScriptInputs.record(reference, number, catalog.table(table)));
            result[0] = routing;
        });
        return result[0];
    }

    private void refuse(Script script, Statement statement, Routing routing) {
        if (routing.doubt() != null
                && !script.shardLocal()
                && transaction.shards().size() > 1) {
            throw script.refusal(
                            statement, "this statement may need the rows of several shards, as it " + routing.doubt())
                    .withDetails(statement
                            .sql()
                            .substring(0, Math.min(statement.sql().length(), 300)))
                    .withHint(
                            "Nothing of the script was kept. Relate sharded rows by their IDs, or do this through the API. If it is right for each"
                                    + " shard to run it on its own rows alone, add the line \"" + Script.MARKER
                                    + "\" to the script.");
        } else if (routing.route() == Route.ONE_SHARD && transaction.shards().isEmpty() && founded) {
            throw script.refusal(statement, "no shard is there to take these rows")
                    .withHint("Add a shard first.");
        }
    }

    private void prepareCounters(Set<String> referenceSequences, Routing routing) {
        transaction.onShards(
                (shard, database) -> Seeds.installCounters(database.session(), catalog, shard.seed(), counters(shard)));
        if (!transaction.shards().isEmpty()) {
            Set<String> filled = routing.route() == Route.EACH_SHARD ? routing.fills() : Set.of();
            interleaving.restart(interleaving.wanted(catalog, referenceSequences, filled), sessionsBySeed());
        }
        countersMayLag = false;
    }

    private void runEverywhere(Script script, Statement statement, boolean mayAddSerial) {
        Set<String> sequences = new HashSet<>();
        if (mayAddSerial) {
            transaction
                    .reference()
                    .aside(() -> sequences.addAll(Sequence.readAll(reference).keySet()));
        }
        transaction.reference().run(script, statement);
        transaction.onShards((shard, database) -> database.run(script, statement));
        if (mayAddSerial) {
            transaction.aside(() -> {
                if (!sequences.containsAll(Sequence.readAll(reference).keySet())) {
                    Catalog now = Catalog.amidMigration(reference, layout);
                    transaction.onShards((shard, database) ->
                            interleaving.renumber(database.session(), shard.seed(), now, sequences));
                }
            });
        }
    }

    /** The reference database has no sharded rows, so what the statement makes there it would make once for each shard. */
    private void runOnEachShard(Script script, Statement statement, Routing routing) {
        List<String> filled = new ArrayList<>();
        transaction.reference().aside(() -> filled.addAll(RowSecurity.withRows(reference, catalog.shardedSql())));
        runEverywhere(script, statement, routing.changesSchema());
        transaction.aside(() -> {
            catalog = routing.changesSchema() ? Catalog.amidMigration(reference, layout) : catalog;
            if (!filled.containsAll(RowSecurity.withRows(reference, catalog.shardedSql()))) {
                throw script.refusal(
                                statement,
                                "this statement inserts rows that are not made from sharded rows, and each shard would have them")
                        .withHint("Split it: insert such rows with a plain INSERT of their own.");
            }
            for (Table table : routing.doubt() == null ? List.<Table>of() : catalog.reference()) {
                if (transaction.all().stream()
                                .map(database -> TableCopy.digest(database.session(), table.sql()))
                                .distinct()
                                .count()
                        > 1) {
                    throw script.refusal(
                                    statement, "this statement would make the copies of " + table.name() + " differ")
                            .withHint(
                                    "What a script writes to a reference table cannot depend on sharded rows. Write such values through the API.");
                }
            }
            noteChanges();
        });
    }

    private void syncCopies(String script) {
        List<String> digests = catalog.reference().stream()
                .map(table -> TableCopy.digest(reference, table.sql()))
                .toList();
        Set<Shard> differing = ConcurrentHashMap.newKeySet();
        transaction.onShards((shard, database) -> {
            if (!digests.equals(catalog.reference().stream()
                    .map(table -> TableCopy.digest(database.session(), table.sql()))
                    .toList())) {
                differing.add(shard);
            }
        });
        for (Shard shard : differing) {
            Session copy = requireNonNull(transaction.shards().get(shard)).session();
            boolean cascaded = RowChanges.read(copy, catalog).since(requireNonNull(changesAtSync.get(shard)));
            if (TableCopy.repair(reference, copy, catalog).stream()
                    .anyMatch(difference -> cascaded && difference.missing() + difference.extra() > 0)) {
                throw ErrorCode.MIGRATION_FAILED
                        .error(
                                script
                                        + " changes sharded rows through foreign keys to reference rows that the time or chance picks, so it was rolled back")
                        .withHint("Name those reference rows by their values.");
            }
        }
        noteChanges();
        copiesMayDiffer = false;
    }

    private void noteChanges() {
        transaction.onShards(
                (shard, database) -> changesAtSync.put(shard, RowChanges.read(database.session(), catalog)));
    }

    private Map<Integer, Session> sessionsBySeed() {
        return transaction.shards().entrySet().stream()
                .collect(Collectors.toMap(
                        shard -> shard.getKey().seed(),
                        shard -> shard.getValue().session()));
    }

    private static void run(Script script, ScriptSession database, String sql) {
        int line = script.statements().isEmpty()
                ? 1
                : script.statements().get(script.statements().size() - 1).line();
        database.run(script, new Statement(sql, line, "", null));
    }
}
