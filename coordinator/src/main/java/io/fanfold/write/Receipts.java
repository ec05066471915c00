package io.fanfold.write;

import io.fanfold.database.Session;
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

    static String insert(TransactionId id) {
        return "INSERT INTO _fanfold.receipts VALUES (" + id.tick() + ", '" + id.origin() + "', " + id.sequence() + ")";
    }

    static boolean exists(Session session, TransactionId id) {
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
