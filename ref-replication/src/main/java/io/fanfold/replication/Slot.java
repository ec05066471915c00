package io.fanfold.replication;

import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Database;
import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.SystemSchema;
import java.time.Duration;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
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

    /** Each new slot has a suffix of its own, so that a former primary that comes back cannot read its successor's changes. */
    private static final String NAME = "regexp_replace(slot_name, '_x[0-9a-f]+$', '')";

    /** Slot names are shared by all databases of a server, so they carry the cluster. */
    public static String nameFor(SystemSchema.Identity shard) {
        return "fanfold_" + shard.cluster().toString().replace("-", "") + "_" + shard.seed();
    }

    static String withNewSuffix(String name) {
        return name + "_x"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
    }

    public static Map<String, Slot> readAll(Session reference) {
        return reference
                .list(
                        """
                        SELECT %s, active, wal_status = 'lost', greatest(pg_current_wal_flush_lsn() - confirmed_flush_lsn, 0),
                               greatest(pg_current_wal_lsn() - restart_lsn, 0)
                        FROM pg_replication_slots WHERE database = current_database()
""".formatted(NAME),
                        row -> new Slot(
                                row.getString(1), row.getBoolean(2), row.getBoolean(3), row.getLong(4), row.getLong(5)))
                .stream()
                .collect(Collectors.toMap(Slot::name, slot -> slot, (one, other) -> one.active() ? one : other));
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
                    SELECT unnest(?::text[]) EXCEPT SELECT %s FROM pg_replication_slots WHERE active AND confirmed_flush_lsn >= ?::pg_lsn
""".formatted(NAME), Quote.array(wanted.get()), target);
            long waited = System.nanoTime() - start;
            if (behind.isEmpty() || waited > patience.toNanos()) {
                return behind;
            }
            LockSupport.parkNanos(Math.min(POLL_NANOS + waited / 8, 50_000_000));
        }
    }

    /** Brings to disk, and so into {@link #awaitCaughtUp}, what others have committed with {@code synchronous_commit = off}. */
    public static void flush(Database reference) {
        try (Session session = reference.connect()) {
            session.execute("SELECT pg_logical_emit_message(true, 'fanfold', '')");
        }
    }

    /** Drops the slot if it exists, ending the sender that holds it. */
    public static void drop(Session reference, String name) {
        reference.execute("""
                DO $$ BEGIN
                    FOR attempt IN 1 .. 20 LOOP
                        BEGIN
                            PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE %1$s = %2$s AND active;
                            PERFORM pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE %1$s = %2$s;
                            RETURN;
                        EXCEPTION WHEN object_in_use OR undefined_object THEN
                            -- The sender has yet to end, or the shard's worker has come back.
                            IF attempt = 20 THEN RAISE; END IF;
                            PERFORM pg_sleep(attempt * 0.01);
                        END;
                    END LOOP;
                END $$
                """.formatted(NAME, literal(name)));
    }
}
