package io.fanfold.lifecycle;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps the rows that a script inserts into sharded tables from appearing once for each shard.
 *
 * <p>The reference database runs the script first, with empty sharded tables. Rows that appear there do not come from
 * other sharded rows, so every shard would make the same ones. The first shard keeps them, and the others drop them.
 * Rows that a script derives from sharded rows appear only on the shards, and stay where they are made.
 *
 * @param counts the rows that appeared on the reference database, by table
 */
record ShardedRows(Map<String, Long> counts) {
    private static final String DROPPED = "fanfold.dropped_rows";

    static ShardedRows madeOn(Session reference, List<String> tables) {
        Map<String, Long> counts = new HashMap<>();
        tables.forEach(table -> counts.put(table, reference.number("SELECT count(*) FROM " + table)));
        counts.values().removeIf(count -> count == 0);
        return new ShardedRows(counts);
    }

    static void clear(Session session, Collection<String> tables) {
        if (!tables.isEmpty()) {
            // With foreign keys off, the order of the tables does not matter.
            session.execute("SET LOCAL session_replication_role = replica; "
                    + tables.stream()
                            .map(table -> "DELETE FROM " + table + "; ")
                            .collect(joining())
                    + "SET LOCAL session_replication_role = DEFAULT");
        }
    }

    /** Before the script, on a shard that is not the first. Returns the tables that do not exist yet. */
    List<String> dropInserts(Session shard) {
        List<String> created = new ArrayList<>();
        shard.execute("SET LOCAL " + DROPPED + " = 0");
        for (String table : counts.keySet()) {
            if (shard.test("SELECT to_regclass(?) IS NULL", table)) {
                created.add(table);
            } else {
                shard.execute("""
                        CREATE OR REPLACE FUNCTION _fanfold.drop_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                            PERFORM set_config('%1$s', (current_setting('%1$s')::bigint + 1)::text, true);
                            RETURN NULL;
                        END $$;
                        CREATE TRIGGER fanfold_drop_row BEFORE INSERT ON %2$s FOR EACH ROW EXECUTE FUNCTION _fanfold.drop_row()
                        """.formatted(DROPPED, table));
            }
        }
        return created;
    }

    /** After the script. Fails if it also derived rows for these tables, which cannot be told from the others. */
    void finishDropping(Session shard, List<String> created) {
        shard.execute("DROP FUNCTION IF EXISTS _fanfold.drop_row CASCADE");
        long dropped = shard.number("SELECT current_setting('" + DROPPED + "')")
                + sum(madeOn(shard, created).counts());
        if (dropped > sum(counts)) {
            throw ErrorCode.MIGRATION_FAILED
                    .error("The script inserts both rows of its own and rows made from sharded rows into "
                            + String.join(", ", counts.keySet()))
                    .withHint("Split it into two files, one for each kind.");
        }
        clear(shard, created);
    }

    private static long sum(Map<String, Long> counts) {
        return counts.values().stream().mapToLong(Long::longValue).sum();
    }
}
