package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.topology.Shard;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Advisory locks on the reference database. They end with their session, so a killed process frees them. */
final class Locks {
    private static final String SCHEMA = "(1717658214, 2)";
    private static final int SHARDS = 1717658215;

    private Locks() {}

    /** Excludes every other migration, join, removal and repair until the session is closed. */
    static Session schema(Database reference, Consumer<String> report) {
        Session session = reference.connect();
        // Polling, because a waiting statement would hold a snapshot, which CREATE INDEX CONCURRENTLY waits for.
        for (int tries = 0; !session.test("SELECT pg_try_advisory_lock" + SCHEMA); tries++) {
            if (tries == 10) {
                report.accept("Waiting for another migration or a join to end");
            }
            LockSupport.parkNanos(50_000_000);
        }
        return session;
    }

    /** Runs {@code work} with migrations and other work on this shard kept out; false if they are under way. */
    static boolean tryOnShard(Database reference, Shard shard, Consumer<Session> work) {
        try (Session session = reference.connect()) {
            boolean locked = session.test("SELECT pg_try_advisory_lock_shared" + SCHEMA + " AND pg_try_advisory_lock("
                    + SHARDS + ", " + shard.seed() + ")");
            if (locked) {
                work.accept(session);
            }
            return locked;
        }
    }

    /** As {@link #tryOnShard}, but waits a while and then fails. */
    static void onShard(Database reference, Shard shard, Consumer<Session> work) {
        for (int tries = 0; !tryOnShard(reference, shard, work); tries++) {
            if (tries == 100) {
                throw ErrorCode.CONFLICT
                        .error("A migration, join or repair is at work on shard " + shard.name())
                        .withHint("Try again later.");
            }
            LockSupport.parkNanos(200_000_000);
        }
    }
}
