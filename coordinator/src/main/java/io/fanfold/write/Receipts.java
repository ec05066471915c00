package io.fanfold.write;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.metadata.Ticks;

/**
 * A row that each part of a write inserts, and that therefore exists exactly if that part has committed. A store that
 * was restored or failed over may have lost a decision which some databases have followed; their receipts tell.
 */
final class Receipts {
    /** An hour longer than a transaction can be decided. */
    private static final long KEPT_TICKS = Ticks.DAY + 12;

    private static final int EXPIRY_PAGE = 10_000;

    private Receipts() {}

    /** A database of format 1, or one restored from a backup of it, has no such table. */
    static void install(Session session) {
        if (session.test("SELECT to_regclass('_fanfold.receipts') IS NULL")) {
            session.execute("""
                    DO $$ BEGIN
                        PERFORM pg_advisory_xact_lock(1717658214, 100);
                        CREATE TABLE IF NOT EXISTS _fanfold.receipts (
                            tick bigint, origin uuid, sequence bigint, PRIMARY KEY (tick, origin, sequence));
                    END $$
                    """);
        }
    }

    static String insert(TransactionId id) {
        return "INSERT INTO _fanfold.receipts VALUES (" + id.tick() + ", '" + id.origin() + "', " + id.sequence() + ")";
    }

    /** Fails on a server that is still replaying its log, where the receipt may be yet to come. */
    static boolean exists(Session session, TransactionId id) {
        if (session.test("SELECT pg_is_in_recovery()")) {
            throw ErrorCode.UNREACHABLE.error("The server of " + session.label() + " is in recovery");
        }
        return session.test(
                "SELECT true FROM _fanfold.receipts WHERE (tick, origin, sequence) = (?, ?, ?)",
                id.tick(),
                id.origin(),
                id.sequence());
    }

    /** Removes a page of the receipts that are too old, and says whether there may be more. */
    static boolean expire(Session session, long now) {
        return session.update("""
                        DELETE FROM _fanfold.receipts WHERE ctid = ANY (ARRAY(
                            SELECT ctid FROM _fanfold.receipts WHERE tick < ? ORDER BY tick LIMIT ? FOR UPDATE SKIP LOCKED))
                        """, now - KEPT_TICKS, EXPIRY_PAGE) == EXPIRY_PAGE;
    }
}
