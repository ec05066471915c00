package io.fanfold.replication;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SystemSchema;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * One shard's replication slot on the reference database.
 *
 * @param lagBytes WAL that the shard has yet to confirm
 * @param retainedBytes WAL that the server keeps for this slot
 */
public record Slot(String name, boolean active, boolean lost, long lagBytes, long retainedBytes) {
    private static final long POLL_NANOS = 500_000;

    /** Slot names are shared by all databases of a server, so they carry the cluster. */
    public static String nameFor(SystemSchema.Identity shard) {
        return "fanfold_" + shard.cluster().toString().replace("-", "") + "_" + shard.seed();
    }

    public static Map<String, Slot> readAll(Session reference) {
        return reference
                .list(
                        """
                        SELECT slot_name, active, wal_status = 'lost', greatest(pg_current_wal_flush_lsn() - confirmed_flush_lsn, 0),
                               greatest(pg_current_wal_lsn() - restart_lsn, 0)
                        FROM pg_replication_slots WHERE database = current_database()
                        """,
                        row -> new Slot(
                                row.getString(1), row.getBoolean(2), row.getBoolean(3), row.getLong(4), row.getLong(5)))
                .stream()
                .collect(Collectors.toMap(Slot::name, slot -> slot));
    }

    /**
     * Waits until the shards behind these slots have applied all that the reference database has committed.
     *
     * @param wanted the slots; asked again while waiting, so that a shard that dies can drop out
     * @return the slots that are still behind when the time is up
     */
    public static List<String> awaitCaughtUp(
            Session reference, Supplier<Collection<String>> wanted, Duration patience) {
        String target = reference.text("SELECT pg_current_wal_flush_lsn()");
        long start = System.nanoTime();
        while (true) {
            List<String> behind = reference.texts("""
                    SELECT unnest(?::text[]) EXCEPT
                    SELECT slot_name FROM pg_replication_slots WHERE active AND confirmed_flush_lsn >= ?::pg_lsn
                    """, Quote.array(wanted.get()), target);
            long waited = System.nanoTime() - start;
            if (behind.isEmpty() || waited > patience.toNanos()) {
                return behind;
            }
            LockSupport.parkNanos(Math.min(POLL_NANOS + waited / 8, 50_000_000));
        }
    }

    /** Drops the slot if it exists, ending the sender that holds it. */
    public static void drop(Session reference, String name) {
        for (int attempt = 1; ; attempt++) {
            try {
                reference.update("""
                        SELECT pg_terminate_backend(active_pid, 2000) FROM pg_replication_slots WHERE slot_name = ? AND active;
                        SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ?
                        """, name, name);
                return;
            } catch (FanfoldException e) {
                // The shard's worker may reconnect between the two statements.
                if (!e.code().equals("55006") || attempt == 5) {
                    throw e;
                }
            }
        }
    }
}
