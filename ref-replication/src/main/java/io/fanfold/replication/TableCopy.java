package io.fanfold.replication;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.identifiers;

import io.fanfold.database.Session;
import io.fanfold.database.SqlErrors;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/** Compares the reference tables of two databases, and makes them equal by changing only the rows that differ. */
public final class TableCopy {
    private TableCopy() {}

    /** How the copy of a table differs from its source, in rows. */
    public record Difference(String table, long missing, long extra, long changed) {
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

    /** Call within a transaction on {@code copy}. */
    public static List<Difference> compare(Session source, Session copy, Catalog catalog) {
        return catalog.reference().stream()
                .map(table -> stage(source, copy, table))
                .toList();
    }

    /** Call within a transaction on {@code copy}. Refuses to remove a row that sharded rows there refer to. */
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
        copy.execute("SET LOCAL session_replication_role = DEFAULT");
        return differences;
    }

    private static Difference stage(Session source, Session copy, Table table) {
        if (digest(source, table.sql()).equals(digest(copy, table.sql()))) {
            return new Difference(table.name(), 0, 0, 0);
        }
        String select = "SELECT " + identifiers(table.relation().storedColumns()) + " FROM " + table.sql();
        copy.execute("DROP TABLE IF EXISTS pg_temp.staged, pg_temp.gone; CREATE TEMP TABLE staged ON COMMIT DROP AS "
                + select + " LIMIT 0");
        transfer(source, "COPY (" + select + ") TO STDOUT", copy, "COPY pg_temp.staged FROM STDIN");
        copy.execute("ANALYZE pg_temp.staged");
        return copy.list(
                        """
                SELECT count(*) FILTER (WHERE t.%1$s IS NULL), count(*) FILTER (WHERE s.%1$s IS NULL),
                       count(*) FILTER (WHERE s.%1$s IS NOT NULL AND t.%1$s IS NOT NULL)
                FROM pg_temp.staged s FULL JOIN %2$s t ON %3$s WHERE %4$s IS NOT TRUE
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
                "NOT EXISTS (SELECT FROM pg_temp.staged s WHERE " + sameKey(table) + " AND " + sameRow(table) + ")";
        // Blocks foreign key checks, which would miss a row between its deletion and its return.
        copy.execute("""
                LOCK %1$s IN EXCLUSIVE MODE;
                CREATE TEMP TABLE gone ON COMMIT DROP AS SELECT * FROM %1$s t WHERE %2$s;
                DELETE FROM %1$s t WHERE %2$s;
                INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE
                SELECT * FROM pg_temp.staged s WHERE NOT EXISTS (SELECT FROM %1$s t WHERE %4$s)
                """.formatted(table.sql(), differs, identifiers(columns), sameKey(table)));
        Referrer.of(catalog, table).forEach(referrer -> referrer.refuseOrphans(copy, "pg_temp.gone"));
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

    private static void transfer(Session source, String copyOut, Session target, String copyIn) {
        try {
            CopyOut out =
                    source.connection().unwrap(PGConnection.class).getCopyAPI().copyOut(copyOut);
            CopyIn in =
                    target.connection().unwrap(PGConnection.class).getCopyAPI().copyIn(copyIn);
            try {
                for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
                    in.writeToCopy(row, 0, row.length);
                }
                in.endCopy();
            } catch (SQLException e) {
                // A connection left in the middle of a COPY would block the rollback.
                source.abort();
                target.abort();
                throw e;
            }
        } catch (SQLException e) {
            throw SqlErrors.translate(source.label() + " or " + target.label(), e);
        }
    }
}
