package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.locality.StatementRouter;
import io.fanfold.locality.StatementRouter.Declarations;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import java.util.Set;

/**
 * Statements on roles, which belong to a server. Where several databases of a cluster share one, each would wait for the
 * other's uncommitted change, so there they run at once and outside the migration's transaction.
 */
final class Roles {
    /** Another database of the server has done the same. */
    static final Set<String> DONE_ELSEWHERE = Set.of("42710", "23505", "42704");

    private Roles() {}

    /** False if the statement is for the transaction to run. */
    static boolean runOutside(MigrationTransaction transaction, Script script, Statement statement) {
        Declarations declarations = StatementRouter.declarations(statement);
        if (!declarations.roles()
                || transaction.all().stream()
                                .map(database -> database.session()
                                        .text("SELECT extract(epoch FROM pg_postmaster_start_time())"))
                                .distinct()
                                .count()
                        == transaction.all().size()) {
            return false;
        } else if (declarations.others()) {
            throw script.refusal(
                            statement, "this block changes roles and more, and databases of the cluster share a server")
                    .withHint("Split it: give the statements on roles a block of their own.");
        }
        for (ScriptSession database : transaction.all()) {
            try (Session own = database.database().connect().begunWith("SET lock_timeout = '5s'")) {
                new ScriptSession(own, database.database()).run(script, statement);
            } catch (FanfoldException e) {
                if (!DONE_ELSEWHERE.contains(e.code()) || (e.code().equals("42704") && !statement.startsWith("drop"))) {
                    throw ErrorCode.MIGRATION_FAILED.error(e.getMessage()).withDetails(e.details());
                }
            }
        }
        return true;
    }
}
