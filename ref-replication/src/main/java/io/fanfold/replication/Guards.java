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

    /** Makes a shard refuse every direct write to its copies, and a direct insert while its counter is in doubt. */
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
        for (Table table : catalog.sharded()) {
            for (String part : table.idColumn() == null ? List.<String>of() : withPartitions(shard, table)) {
                // Coordinators bring their IDs along, and pay only for the condition.
                wanted.put(
                        new Trigger("fanfold_counter", part),
                        "BEFORE INSERT ON " + part
                                + " WHEN (current_setting('application_name') <> 'fanfold' OR pg_trigger_depth() > 0) EXECUTE FUNCTION _fanfold.guard_counter()");
            }
        }
        install(shard, wanted);
    }

    /** Makes the reference database log each change of a reference table, and refuse those that would not reach the shards whole. */
    public static void installAtSource(Session reference, Catalog catalog) {
        Map<Trigger, String> wanted = new HashMap<>();
        for (Table table : catalog.tables().values()) {
            List<String> parts = withPartitions(reference, table);
            for (String part : parts) {
                String writes = " INSERT OR UPDATE OR DELETE OR TRUNCATE ON " + part + " EXECUTE FUNCTION _fanfold.";
                if (table.sharded()) {
                    wanted.put(new Trigger("fanfold_sharded", part), "BEFORE" + writes + "guard_sharded()");
                    continue;
                }
                wanted.put(new Trigger("fanfold_source", part), "BEFORE" + writes + "guard_source()");
                wanted.put(new Trigger("fanfold_log", part), "AFTER" + writes + "guard_source()");
                if (table.relation().partitioned()) {
                    String truncate = " TRUNCATE ON " + part + " EXECUTE FUNCTION _fanfold.guard_partition()";
                    wanted.put(new Trigger("fanfold_partition", part), "BEFORE" + truncate);
                    if (part.equals(parts.get(0))) {
                        wanted.put(new Trigger("fanfold_partition_end", part), "AFTER" + truncate);
                    }
                }
            }
            List<String> keys = Referrer.of(catalog, table).stream()
                    .flatMap(referrer -> referrer.key().targetColumns().stream())
                    .distinct()
                    .toList();
            if (!table.sharded() && !keys.isEmpty()) {
                String call = " EXECUTE FUNCTION _fanfold.guard_key(" + literal(table.name()) + ", "
                        + keys.stream().map(Quote::literal).collect(joining(", ")) + ")";
                wanted.put(
                        new Trigger("fanfold_key", parts.get(0)),
                        "AFTER UPDATE OR DELETE ON " + table.sql() + " FOR EACH ROW" + call);
                parts.forEach(
                        part -> wanted.put(new Trigger("fanfold_truncate", part), "BEFORE TRUNCATE ON " + part + call));
            }
        }
        install(reference, wanted);
    }

    /** The functions and tables behind the guards, which a database needs before it has any of the user's tables. */
    public static void define(Session session) {
        session.execute(FUNCTIONS);
    }

    private record Trigger(String name, String table) {}

    private static void install(Session session, Map<Trigger, String> wanted) {
        Map<Trigger, String> present = new HashMap<>();
        session.list("""
                        SELECT tgname, tgrelid::regclass::text, CASE tgenabled WHEN 'O' THEN coalesce(obj_description(t.oid, 'pg_trigger'), '') ELSE '' END
                        FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid WHERE tgparentid = 0 AND pronamespace = '_fanfold'::regnamespace
                        """, row -> Map.entry(new Trigger(row.getString(1), row.getString(2)), row.getString(3)))
                .forEach(trigger -> present.put(trigger.getKey(), trigger.getValue()));
        present.keySet().stream()
                .filter(trigger -> !wanted.containsKey(trigger))
                .forEach(trigger -> session.execute("DROP TRIGGER " + trigger.name() + " ON " + trigger.table()));
        // Making a trigger stops the table's writes, so its comment says whether it is as it should be.
        wanted.forEach((trigger, definition) -> {
            if (!definition.equals(present.get(trigger))) {
                session.execute("CREATE OR REPLACE TRIGGER %1$s %2$s; COMMENT ON TRIGGER %1$s ON %3$s IS %4$s"
                        .formatted(trigger.name(), definition, trigger.table(), literal(definition)));
            }
        });
    }

    private static List<String> withPartitions(Session session, Table table) {
        return session.texts(
                "SELECT ?::regclass::text UNION ALL SELECT relid::text FROM pg_partition_tree(?::regclass) WHERE level > 0",
                table.sql(),
                table.sql());
    }
}
