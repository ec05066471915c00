package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.topology.Shard;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Advisory locks on the reference database. They end with their session, so a process that is killed or frozen frees them. */
final class Locks {
    private static final String SCHEMA = "(1717658214, 2)";
    private static final int SHARDS = 1717658215;

    private static final int TABLE_LOCK_TRIES = 30;

    private Locks() {}

    static boolean isLockFailure(FanfoldException failure) {
        return Set.of("55P03", "40P01").contains(failure.code());
    }

    /** Repeats a step that gave up waiting for a table's lock. */
    static void retrying(Consumer<String> report, Runnable step) {
        for (int tries = 1; ; tries++) {
            try {
                step.run();
                return;
            } catch (FanfoldException e) {
                if (!isLockFailure(e) || tries == TABLE_LOCK_TRIES) {
                    throw e;
                }
                report.accept("A table is in use; trying again");
                LockSupport.parkNanos(tries * 100_000_000L);
            }
        }
    }

    /** Excludes every other migration, join, removal and repair until the session is closed. */
    static Session schema(Database reference, Consumer<String> report) {
        Session session = reference.connectWithHeartbeat();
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
    static boolean tryOnShard(Database reference, int seed, Consumer<Session> work) {
        try (Session session = reference.connectWithHeartbeat()) {
            boolean locked = session.test("SELECT pg_try_advisory_lock_shared" + SCHEMA + " AND pg_try_advisory_lock("
                    + SHARDS + ", " + seed + ")");
            if (locked) {
                work.accept(session);
            }
            return locked;
        }
    }

    /** As {@link #tryOnShard}, but waits a while and then fails. */
    static void onShard(Database reference, Shard shard, Consumer<Session> work) {
        for (int tries = 0; !tryOnShard(reference, shard.seed(), work); tries++) {
            if (tries == 100) {
                throw ErrorCode.CONFLICT
                        .error("A migration, join or repair is at work on shard " + shard.name())
                        .withHint("Try again later.");
            }
            LockSupport.parkNanos(200_000_000);
        }
    }
}
