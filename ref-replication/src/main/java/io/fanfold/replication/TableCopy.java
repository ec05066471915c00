package io.fanfold.replication;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.identifiers;
import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Heap;
import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Table;
import java.util.ArrayList;
import java.util.List;

/** Compares the reference tables of two databases, and makes them equal by changing only the rows that differ. */
public final class TableCopy {
    private static final int BATCH_BYTES = 1 << 20;

    /** Not temporary tables, because a migration's transaction could then not be prepared. */
    private static final String UNSTAGE = "DROP TABLE IF EXISTS _fanfold.staged, _fanfold.gone";

    private TableCopy() {}

    /** How the copy of a table differs from its source, in rows. */
    public record Difference(String table, long missing, long extra, long changed) {
        public String describe() {
            return table + ": " + missing + " missing, " + extra + " extra, " + changed + " changed";
        }

        public boolean isEmpty() {
            return missing + extra + changed == 0;
        }
    }

    /** A short text that two databases agree on just when the table has the same rows in both. */
    public static String digest(Session session, String table) {
        return session.text(
                "SELECT concat(count(*), ':', sum(('x' || left(md5(ROW(t.*)::text), 16))::bit(64)::bigint)) FROM "
                        + table + " t");
    }

    /** Call within a transaction on both. */
    public static List<Difference> compare(Session source, Session copy, Catalog catalog) {
        List<Difference> differences = catalog.reference().stream()
                .map(table -> stage(source, copy, table))
                .toList();
        copy.execute(UNSTAGE);
        return differences;
    }

    /** Call within a transaction on both. Refuses to remove a row that sharded rows there refer to. */
    public static List<Difference> repair(Session source, Session copy, Catalog catalog) {
        // As when replication applies a change: no foreign key, cascade or user's trigger takes part.
        copy.execute("SET LOCAL session_replication_role = replica");
        List<Difference> differences = new ArrayList<>();
        for (Table table : catalog.reference()) {
            Difference difference = stage(source, copy, table);
            differences.add(difference);
            if (!difference.isEmpty()) {
                apply(copy, catalog, table);
            }
        }
        copy.execute(UNSTAGE + "; SET LOCAL session_replication_role = origin");
        return differences;
    }

    /** A query for the stored columns of each row, as the text of a record. */
    public static String rowsAsText(Table table) {
        return "SELECT ROW(" + identifiers(table.relation().storedColumns()) + ")::text FROM " + table.sql();
    }

    /**
     * Puts rows in the place of those with the same keys, with no trigger or foreign key taking part. Call within a
     * transaction on both.
     *
     * @param query gives the rows on {@code source}, as {@link #rowsAsText} does
     */
    public static void load(Session source, String query, Session target, Table table) {
        transfer(source, query, target, table);
        ApplyWorker.prepareSchema(target, List.of(table));
        String role = target.text("SHOW session_replication_role");
        target.execute("""
                SET LOCAL session_replication_role = replica;
                DELETE FROM %1$s t USING _fanfold.staged s WHERE %2$s;
                INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE SELECT * FROM _fanfold.staged;
                SET LOCAL session_replication_role = %4$s; %5$s
                """.formatted(
                        table.sql(),
                        table.relation().primaryKey().isEmpty() ? "true" : sameKey(table),
                        identifiers(table.relation().storedColumns()),
                        role,
                        UNSTAGE));
    }

    /** In batches rather than by COPY, in which no timeout would end the session of a coordinator that freezes. */
    private static void transfer(Session source, String query, Session target, Table table) {
        target.execute(UNSTAGE + "; CREATE UNLOGGED TABLE _fanfold.staged AS SELECT "
                + identifiers(table.relation().storedColumns()) + " FROM " + table.sql() + " LIMIT 0");
        long largest = source.number("SELECT coalesce(max(octet_length(text)), 1) FROM (" + query + ") rows (text)");
        Heap.requireRoomFor(largest, "A row of " + table.name());
        long batch = 1 + BATCH_BYTES / largest;
        source.execute("DECLARE fanfold_rows NO SCROLL CURSOR FOR " + query);
        while (true) {
            List<String> rows = source.resultsOnce("FETCH " + batch + " FROM fanfold_rows", row -> row.getString(1))
                    .get(0);
            if (rows.isEmpty()) {
                source.execute("CLOSE fanfold_rows");
                return;
            }
            target.execute("INSERT INTO _fanfold.staged SELECT * FROM unnest(" + literal(Quote.array(rows))
                    + "::_fanfold.staged[])");
        }
    }

    private static Difference stage(Session source, Session copy, Table table) {
        if (digest(source, table.sql()).equals(digest(copy, table.sql()))) {
            return new Difference(table.name(), 0, 0, 0);
        }
        transfer(source, rowsAsText(table), copy, table);
        copy.execute("ANALYZE _fanfold.staged");
        return copy.list(
                        """
                SELECT count(*) FILTER (WHERE t.%1$s IS NULL), count(*) FILTER (WHERE s.%1$s IS NULL),
                       count(*) FILTER (WHERE s.%1$s IS NOT NULL AND t.%1$s IS NOT NULL)
                FROM _fanfold.staged s FULL JOIN %2$s t ON %3$s WHERE %4$s IS NOT TRUE
                """.formatted(
                                        identifier(table.relation().primaryKey().get(0)),
                                        table.sql(),
                                        sameKey(table),
                                        sameRow(table)),
                        row -> new Difference(table.name(), row.getLong(1), row.getLong(2), row.getLong(3)))
                .get(0);
    }

    private static void apply(Session copy, Catalog catalog, Table table) {
        List<String> columns = table.relation().storedColumns();
        String differs =
                "NOT EXISTS (SELECT FROM _fanfold.staged s WHERE " + sameKey(table) + " AND " + sameRow(table) + ")";
        ApplyWorker.prepareSchema(copy, List.of(table));
        // Blocks foreign key checks, which would miss a row between its deletion and its return.
        copy.execute("""
                LOCK %1$s IN EXCLUSIVE MODE;
                CREATE UNLOGGED TABLE _fanfold.gone AS SELECT * FROM %1$s t WHERE %2$s;
                DELETE FROM %1$s t WHERE %2$s;
                INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE
                SELECT * FROM _fanfold.staged s WHERE NOT EXISTS (SELECT FROM %1$s t WHERE %4$s)
                """.formatted(table.sql(), differs, identifiers(columns), sameKey(table)));
        Referrer.of(catalog, table).forEach(referrer -> referrer.refuseOrphans(copy, "_fanfold.gone"));
    }

    private static String sameKey(Table table) {
        List<String> key = table.relation().primaryKey();
        return "(" + Referrer.columns("s", key) + ") = (" + Referrer.columns("t", key) + ")";
    }

    // By text, because some types have no equality, and others call 1.0 and 1.00 equal.
    private static String sameRow(Table table) {
        List<String> columns = table.relation().storedColumns();
        return "(ROW(" + Referrer.columns("s", columns) + ")::text = ROW(" + Referrer.columns("t", columns)
                + ")::text)";
    }
}
