package io.fanfold.lifecycle;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.locality.StatementRouter;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Relation;
import io.fanfold.schema.RowSecurity;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.SystemSchema;
import io.fanfold.schema.Table;
import io.fanfold.script.History;
import io.fanfold.script.Route;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs on one database the scripts that another has run and it has not, in the same order and with the same inputs.
 *
 * <p>A new shard needs only their schema, so a statement that fails on its rows is skipped, and rows that stand in the
 * way of DDL are deleted. A database that was restored keeps its rows, and each statement on sharded rows must pass.
 */
final class Replay {
    private static final String OBJECTS = """
            SELECT format('%s %s', _fanfold.name_of(relation), name) FROM unnest(?::regclass[]) relation, LATERAL (
                SELECT attname FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
                UNION SELECT conname FROM pg_constraint WHERE conrelid = relation AND contype <> 'n'
                UNION SELECT tgname FROM pg_trigger WHERE tgrelid = relation AND NOT tgisinternal AND tgname NOT LIKE 'fanfold%'
                UNION SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = relation) objects (name)
            """;

    /** What the database's sharded rows are. */
    enum Rows {
        /** Only the scripts' own, which will be cleared away. */
        DISPOSABLE,
        /** Only the scripts' own, which a cluster of format 1 left to its first shard to make. */
        FOUNDING,
        /** The users'. */
        KEPT
    }

    private final Session source;
    private final ScriptSession target;
    private final Session session;
    private final int seed;
    private final Rows rows;
    private final boolean firstShard;
    private final Layout layout;
    private @Nullable FanfoldException skipped;

    /** @param firstShard whether it took the scripts' own rows before the history said who did */
    Replay(Session source, ScriptSession target, int seed, Rows rows, boolean firstShard) {
        this.source = source;
        this.target = target;
        this.seed = seed;
        this.rows = rows;
        this.firstShard = firstShard;
        session = target.session();
        layout = Layout.stored(source);
    }

    static Optional<FanfoldException> attempt(ScriptSession database, Script script, Statement statement) {
        if (statement.startsWithAny("savepoint", "release", "rollback", "set", "reset")) {
            // Releasing our savepoint would release the script's.
            database.run(script, statement);
            return Optional.empty();
        }
        return database.session().attempt(() -> database.run(script, statement));
    }

    /** Call within a transaction. With foreign keys off, the order of the tables does not matter. */
    static void clear(Session session, Collection<String> tables) {
        RowSecurity.lifted(
                session,
                tables,
                () -> session.execute("SET LOCAL session_replication_role = replica; "
                        + tables.stream()
                                .map(table -> "DELETE FROM " + table + "; ")
                                .collect(joining())
                        + "SET LOCAL session_replication_role = origin"));
    }

    /** Each script commits by itself, so a replay that is killed goes on where it was. */
    void run() {
        for (History.Entry entry : History.read(source).missingFrom(History.read(session))) {
            Optional<Script> script = entry.script(source);
            session.transaction(() -> {
                target.reset();
                script.ifPresent(present -> run(entry, present));
                target.reset();
                History.add(session, entry, script.map(Script::text).orElse(null));
            });
        }
        String tables = Quote.array(
                Catalog.read(source).tables().values().stream().map(Table::sql).toList());
        if (skipped != null && !session.texts(OBJECTS, tables).containsAll(source.texts(OBJECTS, tables))) {
            throw skipped;
        }
    }

    private void run(History.Entry entry, Script script) {
        Map<Integer, List<String>> inputs = ScriptInputs.of(source, entry);
        if (rows == Rows.DISPOSABLE) {
            session.execute("SET LOCAL session_replication_role = replica");
        }
        for (int number = 0; number < script.statements().size(); number++) {
            Statement statement =
                    script.statements().get(number).withoutConcurrently().at(entry.time());
            if (!statement.isMaintenance()) {
                load(entry, number, inputs.getOrDefault(number, List.of()));
                if (rows == Rows.KEPT
                        && seed != SystemSchema.REFERENCE_SEED
                        && !StatementRouter.isDeclaration(statement)) {
                    runOnKeptRows(entry, script, statement, number);
                } else {
                    runForSchema(script, statement);
                }
            }
        }
    }

    private void load(History.Entry entry, int number, List<String> tables) {
        for (String table : tables) {
            target.runAside(() -> Optional.ofNullable(Relation.readAll(session).get(table))
                    .ifPresent(relation -> {
                        if (rows == Rows.DISPOSABLE) {
                            clear(session, List.of(relation.sql()));
                        }
                        ScriptInputs.load(source, entry, number, session, relation);
                    }));
        }
    }

    private void runForSchema(Script script, Statement statement) {
        Optional<FanfoldException> failure = attempt(target, script, statement);
        if (failure.filter(e -> Roles.DONE_ELSEWHERE.contains(e.code())).isPresent()
                && !StatementRouter.declarations(statement).others()) {
            return;
        }
        boolean declares = !statement.isQuery() || StatementRouter.declaresWithin(statement);
        if (failure.isPresent() && declares && rows == Rows.DISPOSABLE && !Locks.isLockFailure(failure.get())) {
            target.runAside(() -> clear(
                    session,
                    Relation.readAll(session).values().stream()
                            .filter(relation -> !layout.unmanaged().contains(relation.name()))
                            .map(Relation::sql)
                            .toList()));
            failure = attempt(target, script, statement);
        }
        if (failure.isPresent() && (!statement.isQuery() || Locks.isLockFailure(failure.get()))) {
            throw failure.get();
        } else if (failure.isPresent() && declares && skipped == null) {
            skipped = failure.get();
        }
    }

    private void runOnKeptRows(History.Entry entry, Script script, Statement statement, int number) {
        Interleaving interleaving = Interleaving.of(source);
        Route route = target.aside(() -> {
            Catalog catalog = Catalog.amidMigration(session, layout);
            Seeds.installCounters(session, catalog, seed, Seeds.Positions.NONE);
            interleaving.follow(interleaving.wanted(), session, seed);
            return entry.route(number)
                    .orElseGet(() -> new StatementRouter(
                                    session, catalog, layout, table -> new StatementRouter.Contents.Equal())
                            .route(script, statement)
                            .route());
        });
        Set<String> sequences = target.aside(() -> Sequence.readAll(session).keySet());
        if (route == Route.EVERYWHERE) {
            runForSchema(script, statement);
        } else if (route == Route.EACH_SHARD
                || (route == Route.ONE_SHARD && (entry.home() == null ? firstShard : entry.home() == seed))) {
            target.run(script, statement);
        }
        target.runAside(() ->
                interleaving.renumber(session, seed, Catalog.amidMigration(session, layout), sequences, Set.of()));
    }
}
