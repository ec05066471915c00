package io.fanfold.schema;

import io.fanfold.database.Session;
import java.util.ArrayList;
import java.util.List;

/** Finds what a schema holds that works, but on each shard by itself. */
public final class SingleShardObjects {
    private SingleShardObjects() {}

    /** One line for each view, function, trigger and sequence that touches a sharded table. */
    public static List<String> describe(Session session, Catalog catalog) {
        List<String> lines = new ArrayList<>(session.texts("""
                SELECT DISTINCT 'view ' || ev_class::regclass FROM pg_rewrite r
                JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
                JOIN _fanfold.tables ON relation = refobjid AND sharded
                UNION
                SELECT 'function ' || p.oid::regprocedure FROM pg_proc p
                JOIN pg_namespace n ON n.oid = pronamespace AND nspname !~ '^(pg_|information_schema$|_fanfold$)'
                JOIN _fanfold.tables ON sharded JOIN pg_class c ON c.oid = relation
                WHERE coalesce(pg_get_function_sqlbody(p.oid), prosrc) ~* ('\\m' || regexp_replace(relname, '\\W', '.', 'g') || '\\M')
                UNION
                SELECT 'trigger ' || tgname || ' on ' || tgrelid::regclass FROM pg_trigger
                JOIN _fanfold.tables ON relation = tgrelid AND sharded WHERE NOT tgisinternal
                ORDER BY 1
                """));
        for (Table table : catalog.sharded()) {
            table.relation().columns().stream()
                    .filter(column ->
                            column.sequence() != null && !column.name().equals(table.idColumn()))
                    .forEach(column -> lines.add("sequence behind " + table.name() + "." + column.name()));
        }
        return lines;
    }
}
