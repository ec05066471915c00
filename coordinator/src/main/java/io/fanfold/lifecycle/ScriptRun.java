package io.fanfold.lifecycle;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.locality.StatementRouter;
import io.fanfold.locality.StatementRouter.Effect;
import io.fanfold.locality.StatementRouter.Routing;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.Table;
import io.fanfold.script.History;
import io.fanfold.script.Route;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs scripts within a {@link MigrationTransaction}, a statement at a time, each where {@link StatementRouter} sends it. */
final class ScriptRun {
    private static final int SHOWN_CHARACTERS = 300;

    private final MigrationTransaction transaction;
    private final Session reference;
    private final Layout layout;
    private final Interleaving interleaving;
    private final boolean founded;
    private final Map<Shard, Seeds.Positions> counters = new ConcurrentHashMap<>();
    private final UnservedTables unserved;
    private final CopySync copies;
    /** The reference tables that have not changed since they were recorded as inputs of this script. */
    private final Set<String> recorded = new HashSet<>();

    private Catalog catalog;
    private @Nullable StatementRouter router;
    private boolean countersMayLag = true;

    ScriptRun(MigrationTransaction transaction, Layout layout, ShardMap.Header map) {
        this.transaction = transaction;
        this.layout = layout;
        reference = transaction.reference().session();
        interleaving = new Interleaving(reference, map.nextSeed());
        founded = map.founded();
        unserved = new UnservedTables(transaction);
        copies = new CopySync(transaction);
        catalog = Catalog.read(reference);
        transaction.onShards((shard, database) -> counters.put(shard, Seeds.Positions.read(database.session())));
    }

    /** Where the shard's ID counters stood before the first script. */
    Seeds.Positions counters(Shard shard) {
        return requireNonNull(counters.get(shard));
    }

    void run(Script script) {
        Optional<Shard> home = transaction.shards().keySet().stream().min(Comparator.comparing(Shard::readOnly));
        StringBuilder routes = new StringBuilder();
        String time = History.now(reference);
        for (Statement statement : script.statements()) {
            try {
                routes.append(
                        run(script, statement.at(time), routes.length(), home).letter());
            } catch (FanfoldException e) {
                FanfoldException placed =
                        e.kind() == ErrorCode.MIGRATION_FAILED ? e : script.failure(statement, reference, e);
                throw e.code().equals("23503") && transaction.shards().size() > 1 && e.hint() == null
                        ? placed.withHint(
                                "If that row exists, it is on another shard. Rows do not move; insert a child with SELECT from its parent's table.")
                        : placed;
            }
        }
        Statement end = new Statement(
                "SET CONSTRAINTS ALL IMMEDIATE", (int) script.text().lines().count(), "", null);
        transaction.all().forEach(database -> {
            database.run(script, end);
            database.reset();
            History.add(
                    database.session(),
                    script,
                    time,
                    routes.toString(),
                    home.map(Shard::seed).orElse(null));
        });
        forgetSchema();
        recorded.clear();
        if (home.isPresent()) {
            catalog = Catalog.amidMigration(reference, layout);
            copies.run(script, catalog);
        }
    }

    /** Leaves the sequences of the final schema unique across shards. */
    void finish(SchemaCheck schema) {
        interleaving.restart(interleaving.wanted(schema.catalog(), schema.sequences(), Set.of()), sessionsBySeed());
        reference.update("UPDATE _fanfold.node SET stride = ?", interleaving.stride());
    }

    private Route run(Script script, Statement statement, int number, Optional<Shard> home) {
        if (Roles.runOutside(transaction, script, statement)) {
            return Route.EVERYWHERE;
        }
        boolean declares = home.isEmpty() ? !statement.isQuery() : StatementRouter.isDeclaration(statement);
        Routing routing = declares ? Routing.DECLARATION : route(script, statement, number);
        if (home.isEmpty()) {
            // With no shard yet, the reference database is one PostgreSQL with all the rows.
            transaction.reference().run(script, statement);
        } else if (routing.route() == Route.ONE_SHARD) {
            requireNonNull(transaction.shards().get(home.get())).run(script, statement);
        } else if (routing.route() == Route.EACH_SHARD) {
            runOnEachShard(script, statement, routing);
        } else if (routing.route() == Route.EVERYWHERE) {
            copies.expectChange(catalog);
            runEverywhere(script, statement, !declares && routing.may(Effect.CHANGES_SCHEMA));
        }
        if (routing.route() == Route.EVERYWHERE || !routing.proven()) {
            recorded.clear();
        }
        if (routing.may(Effect.CHANGES_SCHEMA)) {
            forgetSchema();
        } else if (routing.may(Effect.CHANGES_UNSERVED_TABLE)) {
            unserved.forget();
        }
        return routing.route();
    }

    private Routing route(Script script, Statement statement, int number) {
        Routing routing = transaction.reference().aside(() -> router().route(script, statement));
        refuse(script, statement, routing);
        boolean syncs = routing.route() != Route.EVERYWHERE && copies.mayDiffer();
        boolean counts = countersMayLag || !routing.draws().isEmpty();
        if (!transaction.shards().isEmpty() && (syncs || counts || routing.may(Effect.SETS_SEQUENCE))) {
            transaction.aside(() -> {
                if (syncs) {
                    copies.run(script, catalog);
                }
                if (counts) {
                    prepareCounters(routing);
                }
                if (routing.may(Effect.SETS_SEQUENCE)) {
                    transaction.onShards((shard, database) -> Sequence.lock(
                            database.session(),
                            Sequence.readAll(database.session()).keySet()));
                }
            });
        }
        routing.inputs().stream()
                .filter(recorded::add)
                .forEach(table -> transaction
                        .reference()
                        .runAside(() -> ScriptInputs.record(reference, number, catalog.table(table))));
        return routing;
    }

    private StatementRouter router() {
        if (router == null) {
            catalog = Catalog.amidMigration(reference, layout);
            router = new StatementRouter(reference, catalog, layout, unserved::contents);
        }
        return router;
    }

    private void forgetSchema() {
        router = null;
        countersMayLag = true;
        unserved.forget();
    }

    private void refuse(Script script, Statement statement, Routing routing) {
        if (routing.doubt() != null
                && !script.shardLocal()
                && transaction.shards().size() > 1) {
            throw script.refusal(
                            statement, "this statement may need the rows of several shards, as it " + routing.doubt())
                    .withDetails(statement
                            .sql()
                            .substring(0, Math.min(statement.sql().length(), SHOWN_CHARACTERS)))
                    .withHint(
                            "Nothing of the script was kept. Relate sharded rows by their IDs, or do this through the API. If it is right for each"
                                    + " shard to run it on its own rows alone, add the line \"" + Script.MARKER
                                    + "\" to the script.");
        } else if (routing.route() == Route.ONE_SHARD && transaction.shards().isEmpty() && founded) {
            throw script.refusal(statement, "no shard is there to take these rows")
                    .withHint("Add a shard first.");
        }
    }

    private void prepareCounters(Routing routing) {
        if (routing.may(Effect.DRAWS_IDS)) {
            transaction.onShards((shard, database) ->
                    Seeds.installCounters(database.session(), catalog, shard.seed(), counters(shard)));
            countersMayLag = false;
        }
        interleaving.restart(interleaving.wanted(catalog, router().sequences(), routing.draws()), sessionsBySeed());
    }

    private void runEverywhere(Script script, Statement statement, boolean mayAddSerial) {
        Set<String> sequences = mayAddSerial
                ? transaction
                        .reference()
                        .aside(() -> Sequence.readAll(reference).keySet())
                : Set.of();
        transaction.reference().run(script, statement);
        transaction.onShards((shard, database) -> database.run(script, statement));
        if (mayAddSerial) {
            transaction.aside(() -> {
                Map<String, Sequence> after = Sequence.readAll(reference);
                if (!sequences.containsAll(after.keySet())) {
                    Set<String> unused = after.values().stream()
                            .filter(sequence -> !sequence.called())
                            .map(Sequence::sql)
                            .collect(toSet());
                    Catalog now = Catalog.amidMigration(reference, layout);
                    transaction.onShards((shard, database) ->
                            interleaving.renumber(database.session(), shard.seed(), now, sequences, unused));
                }
            });
        }
    }

    /** The reference database has no sharded rows, so what the statement makes there it would make once for each shard. */
    private void runOnEachShard(Script script, Statement statement, Routing routing) {
        Set<Long> filled = transaction.reference().aside(() -> RowChanges.filled(reference, catalog));
        runEverywhere(script, statement, routing.may(Effect.CHANGES_SCHEMA));
        transaction.aside(() -> {
            catalog = routing.may(Effect.CHANGES_SCHEMA) ? Catalog.amidMigration(reference, layout) : catalog;
            if (!filled.containsAll(RowChanges.filled(reference, catalog))) {
                throw script.refusal(
                                statement,
                                "this statement inserts rows that are not made from sharded rows, and each shard would have them")
                        .withHint("Split it: insert such rows with a plain INSERT of their own.");
            }
            for (Table table : routing.proven() ? List.<Table>of() : catalog.reference()) {
                if (!transaction.isEqualEverywhere(table.sql())) {
                    throw script.refusal(
                                    statement, "this statement would make the copies of " + table.name() + " differ")
                            .withHint(
                                    "What a script writes to a reference table cannot depend on sharded rows. Write such values through the API.");
                }
            }
        });
    }

    private Map<Integer, Session> sessionsBySeed() {
        return transaction.shards().entrySet().stream()
                .collect(Collectors.toMap(
                        shard -> shard.getKey().seed(),
                        shard -> shard.getValue().session()));
    }
}
