package io.fanfold.schema;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Lets Fanfold's own checks see the rows that forced row-level security hides from a table's owner. */
public final class RowSecurity {
    private RowSecurity() {}

    /** Call within a transaction, which then holds an exclusive lock on each of the tables that hides rows. */
    public static void lifted(Session session, Collection<String> tables, Runnable work) {
        List<String> forced = session.texts(
                "SELECT name FROM unnest(?::text[]) name WHERE row_security_active(name::regclass)",
                Quote.array(tables));
        forced.forEach(table -> session.execute("ALTER TABLE " + table + " NO FORCE ROW LEVEL SECURITY"));
        work.run();
        forced.forEach(table -> session.execute("ALTER TABLE " + table + " FORCE ROW LEVEL SECURITY"));
    }

    /** Those of the tables that have rows, hidden or not. Call within a transaction. */
    public static List<String> withRows(Session session, Collection<String> tables) {
        List<String> filled = new ArrayList<>();
        for (String table : tables) {
            if (session.test(
                    "SELECT sum(pg_relation_size(relid)) > 0 FROM (SELECT relid FROM pg_partition_tree(?::regclass) UNION SELECT ?::regclass) parts",
                    table,
                    table)) {
                lifted(
                        session,
                        List.of(table),
                        () -> filled.addAll(
                                session.test("SELECT EXISTS (SELECT FROM " + table + ")")
                                        ? List.of(table)
                                        : List.of()));
            }
        }
        return filled;
    }
}
