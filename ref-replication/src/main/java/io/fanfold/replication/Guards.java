package io.fanfold.replication;

import static io.fanfold.database.Quote.literal;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Quote;
import io.fanfold.database.Resource;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Table;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Triggers that refuse the writes which replication would carry out wrongly, or not at all. */
public final class Guards {
    private static final String FUNCTIONS = Resource.read(Guards.class, "guards.sql");

    private Guards() {}

    /** Lets the rest of this transaction write past the guards. The caller keeps the copies equal. */
    public static void suspend(Session session) {
        session.execute("SET LOCAL fanfold.guard = 'off'");
    }

    /** Makes a shard refuse every direct write to its copies. */
    public static void installOnShard(Session shard, Catalog catalog) {
        Map<Trigger, String> wanted = new HashMap<>();
        for (Table table : catalog.reference()) {
            for (String part : withPartitions(shard, table)) {
                wanted.put(
                        new Trigger("fanfold_copy", part),
                        "BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON " + part
                                + " EXECUTE FUNCTION _fanfold.guard_copy()");
            }
        }
        install(shard, wanted);
    }

    /** Makes the reference database refuse to drop, by plain SQL, a key that sharded rows can refer to. */
    public static void installAtSource(Session reference, Catalog catalog) {
        Map<Trigger, String> wanted = new HashMap<>();
        for (Table table : catalog.reference()) {
            List<String> keys = Referrer.of(catalog, table).stream()
                    .flatMap(referrer -> referrer.key().targetColumns().stream())
                    .distinct()
                    .toList();
            if (keys.isEmpty()) {
                continue;
            }
            String call = " EXECUTE FUNCTION _fanfold.guard_key(" + literal(table.name()) + ", "
                    + keys.stream().map(Quote::literal).collect(joining(", ")) + ")";
            List<String> parts = withPartitions(reference, table);
            wanted.put(
                    new Trigger("fanfold_key", parts.get(0)),
                    "AFTER UPDATE OR DELETE ON " + table.sql() + " FOR EACH ROW" + call);
            parts.forEach(
                    part -> wanted.put(new Trigger("fanfold_truncate", part), "BEFORE TRUNCATE ON " + part + call));
        }
        install(reference, wanted);
    }

    private record Trigger(String name, String table) {}

    private static void install(Session session, Map<Trigger, String> wanted) {
        session.execute(FUNCTIONS);
        session.list("""
                        SELECT tgname, tgrelid::regclass::text FROM pg_trigger
                        WHERE tgparentid = 0 AND tgfoid IN ('_fanfold.guard_copy'::regproc, '_fanfold.guard_key'::regproc)
                        """, row -> new Trigger(row.getString(1), row.getString(2))).stream()
                .filter(trigger -> !wanted.containsKey(trigger))
                .forEach(trigger -> session.execute("DROP TRIGGER " + trigger.name() + " ON " + trigger.table()));
        wanted.forEach((trigger, definition) ->
                session.execute("CREATE OR REPLACE TRIGGER " + trigger.name() + " " + definition));
    }

    private static List<String> withPartitions(Session session, Table table) {
        return session.texts(
                "SELECT ?::regclass::text UNION ALL SELECT relid::text FROM pg_partition_tree(?::regclass) WHERE level > 0",
                table.sql(),
                table.sql());
    }
}
