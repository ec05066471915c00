package io.fanfold.database;

import io.fanfold.error.FanfoldException;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.LoggerFactory;

/** Has the server end a session that goes silent, and keeps it from going silent for as long as this process runs. */
public final class Heartbeat {
    /** To be set again after anything that may have reset it. */
    public static final String TIMEOUTS =
            "SET idle_session_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'; SET tcp_user_timeout = '10s'";

    private static final long INTERVAL_NANOS = 1_000_000_000L;

    private Heartbeat() {}

    public static Session start(Session session) {
        session.begunWith(TIMEOUTS);
        Thread thread = new Thread(() -> beat(session), "fanfold heartbeat on " + session.label());
        thread.setDaemon(true);
        thread.start();
        return session;
    }

    /** The driver runs one statement at a time. An empty one takes no snapshot, and passes in a failed transaction. */
    private static void beat(Session session) {
        try {
            while (true) {
                LockSupport.parkNanos(INTERVAL_NANOS);
                session.execute("");
            }
        } catch (FanfoldException closed) {
            LoggerFactory.getLogger(Heartbeat.class).trace("The session has ended", closed);
        }
    }
}
