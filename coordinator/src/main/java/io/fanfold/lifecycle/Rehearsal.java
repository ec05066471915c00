package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.locality.StatementRouter;
import io.fanfold.replication.Publication;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.Sequence;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import io.fanfold.topology.Cluster;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Runs scripts on the reference database alone, holds the result against the rules, and rolls back. So a schema that is
 * refused leaves nothing behind, also where its scripts could not have shared a transaction.
 */
final class Rehearsal {
    private Rehearsal() {}

    /** @param last whether the tables must match the layout afterwards */
    static void run(Cluster cluster, Session reference, List<Script> scripts, Layout layout, boolean last) {
        ScriptSession database = new ScriptSession(reference, cluster.reference());
        reference.rehearse(() -> {
            database.reset();
            Set<SchemaRules.Violation> known =
                    SchemaCheck.ofServed(reference, layout).violations();
            Publication.withdraw(reference);
            Sequence.lock(reference, Sequence.readAll(reference).keySet());
            for (Script script : scripts) {
                for (Statement statement : script.statements()) {
                    if (statement.isMaintenance()
                            || (statement.isQuery()
                                    && !StatementRouter.declaresWithin(statement)
                                    && !isCall(statement))) {
                        continue;
                    }
                    Optional<FanfoldException> failure =
                            Replay.attempt(database, script, statement.withoutConcurrently());
                    if (failure.filter(Locks::isLockFailure).isPresent()) {
                        throw failure.get();
                    } else if (failure.isPresent()
                            && !StatementRouter.declarations(statement).roles()) {
                        // It may only lack rows, or an enum's value that a commit would have made usable. The real run
                        // will tell.
                        return;
                    }
                }
                database.reset();
            }
            (last
                            ? SchemaCheck.of(reference, layout)
                            : SchemaCheck.ofServed(reference, layout).apartFrom(known))
                    .require();
        });
    }

    private static boolean isCall(Statement statement) {
        return statement.startsWithAny("select", "call", "do");
    }
}
