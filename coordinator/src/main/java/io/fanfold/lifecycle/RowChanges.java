package io.fanfold.lifecycle;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.RowSecurity;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** How many rows of the sharded tables a session has changed so far, by the server's own count, which triggers cannot hide. */
record RowChanges(Map<Long, Long> byPartition) {
    private static final String LEAVES = """
            FROM unnest(?::regclass[]) root, LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) tree (part)
            JOIN pg_class c ON c.oid = part AND relkind = 'r'
            """;

    static RowChanges read(Session session, Catalog catalog) {
        return new RowChanges(session
                .list("""
                        SELECT c.oid, pg_stat_get_xact_tuples_inserted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid)
                        """ + LEAVES, row -> Map.entry(row.getLong(1), row.getLong(2)), Quote.array(catalog.shardedSql()))
                .stream()
                .filter(table -> table.getValue() > 0)
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    /** The tables and partitions that have rows. Truncating or dropping one is not counted, but shows here. */
    static Set<Long> filled(Session session, Catalog catalog) {
        List<String> leaves = session.texts("SELECT c.oid::regclass " + LEAVES, Quote.array(catalog.shardedSql()));
        return Set.copyOf(session.list(
                "SELECT unnest(?::regclass[])::oid",
                row -> row.getLong(1),
                Quote.array(RowSecurity.withRows(session, leaves))));
    }

    /** Whether there are changes that {@code earlier} did not have. */
    boolean since(RowChanges earlier) {
        return !earlier.byPartition.entrySet().containsAll(byPartition.entrySet());
    }
}
