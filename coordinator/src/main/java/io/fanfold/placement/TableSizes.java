package io.fanfold.placement;

import io.fanfold.database.Session;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads how many rows each sharded table has on a shard, from PostgreSQL's statistics and with no scan. */
final class TableSizes {
    private static final String LEAVES = """
            FROM _fanfold.tables t, LATERAL (
                SELECT relid FROM pg_partition_tree(t.relation) WHERE isleaf UNION SELECT t.relation) leaf
            JOIN pg_class c ON c.oid = leaf.relid AND c.relkind = 'r' WHERE t.sharded
            """;
    private static final String SIZES = "SELECT _fanfold.name_of(t.relation), sum(pg_stat_get_live_tuples(c.oid)) "
            + LEAVES + " GROUP BY t.relation";

    /** A crash resets the statistics, and an ANALYZE right after a load counts the loaded rows twice. */
    private static final String DOUBTFUL = "SELECT c.oid::regclass " + LEAVES + """
              AND CASE WHEN coalesce(pg_stat_get_last_analyze_time(c.oid), pg_stat_get_last_autoanalyze_time(c.oid)) IS NULL
                  THEN (SELECT greatest(stats_reset, pg_stat_get_db_stat_reset_time(d.oid)) > created
                        FROM pg_stat_wal, _fanfold.node, pg_database d WHERE datname = current_database())
                       AND pg_relation_size(c.oid) > 0
                  ELSE c.relpages > 0 AND pg_stat_get_live_tuples(c.oid) > 1000
                       + 1.2 * c.reltuples / greatest(c.relpages - 1, 1) * pg_relation_size(c.oid) / current_setting('block_size')::int END
            """;

    private TableSizes() {}

    static Map<String, Long> read(Session shard) {
        return shard.list(SIZES, row -> Map.entry(row.getString(1), row.getLong(2))).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    /** Has PostgreSQL sample the tables whose statistics cannot be right. Returns how many those were. */
    static int correct(Session shard) {
        List<String> doubtful = shard.texts(DOUBTFUL);
        doubtful.forEach(table -> shard.execute("ANALYZE (SKIP_LOCKED) " + table));
        return doubtful.size();
    }
}
