package io.fanfold.schema;

import static java.util.Objects.requireNonNull;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import java.math.BigInteger;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One of the user's sequences, as one database has it.
 *
 * <p>One that sharded rows draw from is interleaved: with a stride of three, the shard of seed 1 takes the second, fifth
 * and eighth value from where the reference database's stands. So values are unique, and stay about as small as on one
 * database, with no shard asking another.
 *
 * @param last the value that was last handed out if {@code called}, and otherwise the next one
 * @param table the table that owns it, by its name in SQL
 */
public record Sequence(
        String sql,
        long increment,
        long min,
        long max,
        boolean cycles,
        long last,
        boolean called,
        @Nullable String table,
        @Nullable String column) {
    private static final String ALL = """
            FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid AND (relpersistence <> 't' OR relnamespace = pg_my_temp_schema())
                AND pg_has_role(relowner, 'USAGE')
            JOIN pg_namespace n ON n.oid = relnamespace AND nspname <> '_fanfold'
            LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i', 'e')
            LEFT JOIN pg_attribute ON refclassid = 'pg_class'::regclass AND (attrelid, attnum) = (refobjid, refobjsubid)
            WHERE deptype IS DISTINCT FROM 'e'
            """;

    public static Map<String, Sequence> readAll(Session session) {
        String query = session.text("""
                SELECT coalesce(string_agg(format('SELECT %1$L, %s, %s, %s, %L::boolean, last_value, is_called, %L, %L FROM %1$s',
                    (pg_identify_object('pg_class'::regclass, c.oid, 0)).identity, seqincrement, seqmin, seqmax, seqcycle,
                    (pg_identify_object('pg_class'::regclass, attrelid, 0)).identity, attname), '; '), '')
                """ + ALL);
        return session
                .resultsOnce(
                        query,
                        row -> new Sequence(
                                row.getString(1),
                                row.getLong(2),
                                row.getLong(3),
                                row.getLong(4),
                                row.getBoolean(5),
                                row.getLong(6),
                                row.getBoolean(7),
                                row.getString(8),
                                row.getString(9)))
                .stream()
                .flatMap(List::stream)
                .collect(Collectors.toMap(Sequence::sql, sequence -> sequence));
    }

    /** Keeps other sessions from drawing until this transaction ends, and makes a rollback undo what it draws or sets. */
    public static void lock(Session session, Collection<String> names) {
        session.execute(session.text(
                "SELECT coalesce(string_agg(format('ALTER SEQUENCE %I.%I CACHE %s', nspname, relname, seqcache), '; '), '') "
                        + ALL + " AND c.oid IN (SELECT to_regclass(unnest(?::text[])))",
                Quote.array(names)));
    }

    /** Whether it is the counter of a sharded table's IDs, which {@link Seeds} looks after. */
    public boolean isCounter(Catalog catalog) {
        return catalog.sharded().stream()
                .anyMatch(owner -> owner.sql().equals(table) && Objects.equals(owner.idColumn(), column));
    }

    /** Whether it hands out just its own part of what {@code source} would. */
    public boolean isInterleaved(Sequence source, int stride, int seed) {
        BigInteger step = BigInteger.valueOf(source.increment * stride);
        BigInteger ahead = next(increment).subtract(source.first(seed));
        return increment == source.increment * stride
                && ahead.signum() != -step.signum()
                && ahead.remainder(step).signum() == 0;
    }

    /** Makes it do so, from past all that it has handed out. */
    public void interleave(Session session, Sequence source, int stride, int seed) {
        BigInteger step = BigInteger.valueOf(source.increment * stride);
        BigInteger first = source.first(seed);
        BigInteger passed = BigInteger.valueOf(last).subtract(first);
        BigInteger next = !called || passed.signum() == -step.signum()
                ? first
                : first.add(passed.divide(step).add(BigInteger.ONE).multiply(step));
        String bounds = "";
        if (cycles) {
            // It must come round to a value of its own.
            BigInteger end = BigInteger.valueOf(step.signum() > 0 ? source.min : source.max);
            BigInteger own = end.add(first.subtract(end).remainder(step));
            bounds = (step.signum() > 0 ? " MINVALUE " : " MAXVALUE ") + own + " START " + own + " RESTART " + own;
        }
        session.execute("ALTER SEQUENCE " + sql + " INCREMENT " + step + bounds);
        restart(session, next);
    }

    /** Moves the reference database's sequence past all that the shards' have handed out, and returns it so. */
    public Sequence movedPast(Session reference, Collection<Sequence> others) {
        BigInteger next = next(increment);
        for (Sequence other : others) {
            next = !other.called
                    ? next
                    : increment > 0 ? next.max(other.next(increment)) : next.min(other.next(increment));
        }
        restart(reference, next);
        return requireNonNull(readAll(reference).get(sql));
    }

    /** Sets the sequence of the same name on another database to where this one stands. */
    public void copyTo(Session other) {
        other.update("SELECT setval(to_regclass(?), ?, ?)", sql, last, called);
    }

    private void restart(Session session, BigInteger next) {
        BigInteger within = next.max(BigInteger.valueOf(min)).min(BigInteger.valueOf(max));
        if (within.equals(next)) {
            session.execute("ALTER SEQUENCE " + sql + " RESTART " + next);
        } else {
            session.update("SELECT setval(?, ?, true)", sql, within.longValueExact());
        }
    }

    private BigInteger first(int seed) {
        return next(increment).add(BigInteger.valueOf(increment * seed));
    }

    private BigInteger next(long step) {
        return BigInteger.valueOf(last).add(BigInteger.valueOf(called ? step : 0));
    }
}
