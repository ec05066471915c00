package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Heartbeat;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Guards;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import java.util.function.Supplier;

/** A session in whose transaction the user's statements run, with Fanfold's own work between them. */
record ScriptSession(Session session, Database database) {
    /**
     * Statements queue up behind a migration that waits for a lock, so it waits briefly and is tried again. It outlasts
     * PostgreSQL's check for deadlocks, which ends a request that was waiting first; requests are repeated.
     */
    static final String LOCK_BRIEFLY = "SET LOCAL lock_timeout = '1500ms'";

    /**
     * Gives the statement that restores what a script may have set, and then sets what Fanfold's work needs. The role is
     * restored last, because it may not be allowed to set the rest.
     */
    private static final String STEP_ASIDE = """
            SELECT string_agg(format('SELECT set_config(%1$L, %2$L, true) WHERE current_setting(%1$L) <> %2$L', name, current_setting(name)), '; ')
            FROM unnest('{session_replication_role, extra_float_digits, standard_conforming_strings, row_security, session_authorization, role}'::text[]) name;
            SET LOCAL SESSION AUTHORIZATION DEFAULT; SET LOCAL ROLE NONE;
            SET LOCAL extra_float_digits = 3; SET LOCAL standard_conforming_strings = on; SET LOCAL row_security = on
            """;

    /** Each script starts as on a new connection. */
    void reset() {
        session.execute("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; DISCARD TEMP");
        applySettings();
    }

    void run(Script script, Statement statement) {
        try {
            statement.run(session);
        } catch (FanfoldException e) {
            throw script.failure(statement, session, e);
        }
        if (statement.startsWith("reset all")) {
            applySettings();
        }
    }

    /** Does Fanfold's work under its own role and settings, and then gives the script its own back. */
    <T> T aside(Supplier<T> work) {
        String restore = session.text(STEP_ASIDE);
        T result = work.get();
        session.execute(restore);
        return result;
    }

    void runAside(Runnable work) {
        aside(() -> {
            work.run();
            return true;
        });
    }

    private void applySettings() {
        session.execute(database.settings().sql() + "; " + Heartbeat.TIMEOUTS + "; " + LOCK_BRIEFLY);
        Guards.suspend(session);
    }
}
