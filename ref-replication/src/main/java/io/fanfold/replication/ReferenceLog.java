package io.fanfold.replication;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import java.util.Collection;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The newest entries of one database's log of changes to the reference tables.
 *
 * <p>Each change adds an entry with a random token, which is replicated with it. So a copy with an entry that the source
 * lacks has a change that the source has lost, and must not be made equal to it unasked.
 */
public record ReferenceLog(SortedMap<Long, Entry> entries) {
    /** A query for how far a database has got. */
    public static final String POSITION = "SELECT coalesce(max(position), 0) FROM _fanfold.reference_log";

    private static final int KEPT = 1000;

    public record Entry(String token, @Nullable String sequences) {}

    public static ReferenceLog read(Session session) {
        SortedMap<Long, Entry> entries = new TreeMap<>();
        session.list(
                        "SELECT position, token, sequences FROM _fanfold.reference_log WHERE position > (" + POSITION
                                + ") - " + KEPT,
                        row -> Map.entry(row.getLong(1), new Entry(row.getString(2), row.getString(3))))
                .forEach(entry -> entries.put(entry.getKey(), entry.getValue()));
        return new ReferenceLog(entries);
    }

    /** Adds an entry for a change that the guards have not seen. */
    public static void append(Session reference) {
        reference.execute("SELECT _fanfold.log_change()");
    }

    /** Says which sequences' positions each entry records. */
    public static void track(Session reference, Collection<String> sequences) {
        reference.update(
                "DELETE FROM _fanfold.reference_sequences; INSERT INTO _fanfold.reference_sequences SELECT unnest(?::regclass[])",
                Quote.array(sequences));
    }

    /** Removes old entries, unless a migration has the log. */
    public static boolean trim(Session reference) {
        boolean due =
                reference.test("SELECT max(position) - min(position) > " + 2 * KEPT + " FROM _fanfold.reference_log");
        if (due) {
            reference.transaction(() -> reference.attempt(
                    () -> reference.execute("LOCK _fanfold.reference_log IN ROW EXCLUSIVE MODE NOWAIT;"
                            + " DELETE FROM _fanfold.reference_log WHERE position <= (" + POSITION + ") - " + KEPT)));
        }
        return due;
    }

    /** Whether this log has a change that the other lacks, as far back as the other reaches. */
    public boolean exceeds(ReferenceLog other) {
        long reach = other.entries.isEmpty() ? 0 : other.entries.lastKey() - KEPT + 1;
        return entries.tailMap(reach).entrySet().stream()
                .anyMatch(entry -> !entry.getValue().equals(other.entries.get(entry.getKey())));
    }

    /** Makes this the log of the session's database. */
    public void replace(Session session) {
        session.update(
                "DELETE FROM _fanfold.reference_log; INSERT INTO _fanfold.reference_log SELECT * FROM unnest(?::bigint[], ?::uuid[], ?::jsonb[])",
                Quote.array(entries.keySet().stream().map(String::valueOf).toList()),
                Quote.array(entries.values().stream().map(Entry::token).toList()),
                Quote.array(entries.values().stream().map(Entry::sequences).toList()));
    }

    /** Moves the reference database's sequences, and the log's own, past every value that these changes drew. */
    public void advanceSequences(Session reference) {
        reference.update(
                """
                SELECT setval(seqrelid, furthest) FROM pg_sequence, LATERAL (
                    SELECT CASE WHEN seqincrement > 0 THEN max(value::bigint) ELSE min(value::bigint) END
                    FROM unnest(?::jsonb[]) positions, jsonb_each_text(positions) WHERE to_regclass(key) = seqrelid) drawn (furthest)
                WHERE furthest IS NOT NULL AND (sign(furthest::numeric - pg_sequence_last_value(seqrelid)) = sign(seqincrement)) IS NOT FALSE;
                SELECT setval(name, greatest(?, pg_sequence_last_value(name), 1)) FROM to_regclass('_fanfold.reference_log_position_seq') name
                """,
                Quote.array(entries.values().stream().map(Entry::sequences).toList()),
                entries.isEmpty() ? 0 : entries.lastKey());
    }
}
