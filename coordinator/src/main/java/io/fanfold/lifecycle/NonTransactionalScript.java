package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.script.History;
import io.fanfold.script.Route;
import io.fanfold.script.Script;
import io.fanfold.topology.Cluster;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A script that cannot run in a transaction, such as {@code CREATE INDEX CONCURRENTLY}. Each database records it once it
 * is through there, the reference database last, so the next run finishes what a failed one left.
 */
record NonTransactionalScript(Cluster cluster, Script script) {
    private static final String INDEXES = "SELECT indexrelid::regclass FROM pg_index WHERE indexrelid >= 16384";

    void run(Session lock) {
        Map<Database, Set<String>> begun = new ConcurrentHashMap<>();
        try {
            Parallel.each(cluster.map().serving(), shard -> runOn(cluster.database(shard), begun));
            lock.execute("SELECT");
            runOn(cluster.reference(), begun);
        } catch (FanfoldException e) {
            if (script.statements().stream()
                    .allMatch(statement -> statement.isTransactional()
                            || statement.startsWithAny("create index", "create unique index"))) {
                begun.forEach((database, indexes) -> undo(database, indexes, e));
            }
            throw e;
        }
    }

    private void runOn(Database database, Map<Database, Set<String>> begun) {
        try (Session session = database.connect()) {
            if (History.read(session).has(session, script)) {
                return;
            }
            begun.put(database, Set.copyOf(session.texts(INDEXES)));
            script.statements().forEach(statement -> new ScriptSession(session, database).run(script, statement));
            session.execute("RESET SESSION AUTHORIZATION; RESET ROLE");
            History.add(
                    session,
                    script,
                    History.now(session),
                    String.valueOf(Route.EVERYWHERE.letter())
                            .repeat(script.statements().size()),
                    null);
        }
    }

    /** Even an index that is left invalid refuses duplicates, and would make the script fail the next time. */
    private void undo(Database database, Set<String> before, FanfoldException cause) {
        try (Session session = database.connect()) {
            History.retract(session, script);
            session.texts(INDEXES).stream()
                    .filter(index -> !before.contains(index))
                    .forEach(index -> session.execute("DROP INDEX CONCURRENTLY " + index));
        } catch (FanfoldException e) {
            cause.withHint("Drop the script's indexes on " + database.label() + " before you run it again.");
        }
    }
}
