package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Heartbeat;
import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Guards;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import java.util.List;

/** A session in whose transaction the user's statements run, with Fanfold's own work between them. */
record ScriptSession(Session session, Database database) {
    /**
     * Statements queue up behind a migration that waits for a lock, so it waits briefly and is tried again. It outlasts
     * PostgreSQL's check for deadlocks, which ends a request that was waiting first; requests are repeated.
     */
    static final String LOCK_BRIEFLY = "SET LOCAL lock_timeout = '1500ms'";

    /** What a script may set that would get in the way of that work. Setting the first resets the second. */
    private static final List<String> OWN_SETTINGS = List.of(
            "session_authorization",
            "role",
            "session_replication_role",
            "extra_float_digits",
            "standard_conforming_strings",
            "row_security");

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
    void aside(Runnable work) {
        List<String> values = session.texts("SELECT current_setting(unnest(?::text[]))", Quote.array(OWN_SETTINGS));
        session.execute(
                "SET LOCAL SESSION AUTHORIZATION DEFAULT; SET LOCAL ROLE NONE; SET LOCAL extra_float_digits = 3;"
                        + " SET LOCAL standard_conforming_strings = on; SET LOCAL row_security = on");
        work.run();
        // The role goes last, as it may not be allowed to set the rest.
        for (int i : new int[] {5, 4, 3, 2, 0, 1}) {
            session.update(
                    "SELECT set_config(?, ?, true) WHERE current_setting(?) <> ?",
                    OWN_SETTINGS.get(i),
                    values.get(i),
                    OWN_SETTINGS.get(i),
                    values.get(i));
        }
    }

    private void applySettings() {
        session.execute(database.settings().sql() + "; " + Heartbeat.TIMEOUTS + "; " + LOCK_BRIEFLY);
        Guards.suspend(session);
    }
}
