package io.fanfold.replication;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.Table;
import java.util.List;

/** What PostgreSQL's apply worker needs of a shard so that it stores every change just as the source did. */
public final class ApplyWorker {
    private static final String PARTS = """
            parts AS (SELECT c.*, root FROM unnest(?::regclass[]) root,
                      LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) tree (part) JOIN pg_class c ON c.oid = part)
            """;

    /** The user's functions that a write to the tables calls, through checks, indexes, generated columns and domains. */
    private static final String UNPINNED = "WITH RECURSIVE " + PARTS + """
            , used (class, object) AS (
                SELECT 'pg_class'::regclass::oid, oid FROM parts
                UNION
                SELECT next.* FROM used, LATERAL (
                    SELECT refclassid, refobjid FROM pg_depend WHERE (classid, objid) = (class, object) AND refclassid <> 'pg_class'::regclass
                    UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE class = 'pg_class'::regclass AND indrelid = object
                    UNION ALL SELECT 'pg_attrdef'::regclass, d.oid FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                              WHERE class = 'pg_class'::regclass AND adrelid = object AND attgenerated <> ''
                    UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
                              WHERE contype = 'c' AND object = CASE class WHEN 'pg_type'::regclass THEN contypid WHEN 'pg_class'::regclass THEN conrelid END) next)
            SELECT format('ALTER FUNCTION %s SET search_path FROM CURRENT', p.oid::regprocedure)
            FROM used JOIN pg_proc p ON class = 'pg_proc'::regclass AND p.oid = object JOIN pg_language l ON l.oid = prolang
            WHERE lanname NOT IN ('c', 'internal') AND pg_has_role(proowner, 'USAGE')
              AND NOT EXISTS (SELECT FROM unnest(proconfig) setting WHERE setting LIKE 'search_path=%')
            """;

    /** A check can fail on a row that the source holds if it was never validated, or depends on more than the row. */
    private static final String DOUBTFUL_CHECKS = "WITH " + PARTS + """
            SELECT format('ALTER TABLE %1$s DROP CONSTRAINT %2$I, ADD CONSTRAINT %2$I CHECK (%3$s OR %4$s) %5$s NOT VALID',
                          conrelid::regclass, conname, bypass, pg_get_expr(conbin, conrelid), CASE WHEN connoinherit THEN 'NO INHERIT' END)
            FROM pg_constraint k JOIN parts ON parts.oid = conrelid,
                 (VALUES ($$current_setting('session_replication_role'::text) = 'replica'::text$$)) replica (bypass)
            WHERE contype = 'c' AND coninhcount = 0 AND strpos(pg_get_expr(conbin, conrelid), bypass) = 0
              AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
              AND (NOT convalidated OR conbin::text ~ 'SQLVALUEFUNCTION' OR EXISTS (
                  SELECT FROM regexp_matches(conbin::text, 'funcid (\\d+)', 'g') called JOIN pg_proc p ON p.oid = called[1]::oid
                  WHERE provolatile <> 'i' OR p.oid >= 16384))
            """;

    private static final String OBSTACLES = "WITH " + PARTS + """
            SELECT DISTINCT array_position(?::regclass[], root), reason, remedy FROM parts, LATERAL (
                SELECT 'its replica identity is NOTHING, so updates and deletes cannot be replicated', 'Set REPLICA IDENTITY DEFAULT'
                WHERE relreplident = 'n' OR relreplident = 'i' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = parts.oid AND indisreplident)
                UNION ALL
                SELECT format('replication finds its rows by %s, but cannot carry that generated column', attname),
                       'Give it a primary key of plain columns, and REPLICA IDENTITY DEFAULT'
                FROM pg_attribute WHERE attrelid = parts.oid AND attgenerated <> '' AND NOT attisdropped AND (relreplident = 'f' OR EXISTS (
                    SELECT FROM pg_index WHERE indrelid = parts.oid AND (indisprimary OR indisreplident) AND attnum = ANY (indkey)))
                UNION ALL
                SELECT 'replication cannot write to it while row-level security applies to its owner or to Fanfold''s role',
                       'Use NO FORCE ROW LEVEL SECURITY, or give the role BYPASSRLS'
                WHERE row_security_active(parts.oid) OR relrowsecurity AND relforcerowsecurity
                  AND current_setting('server_version_num')::integer >= 160000
                  AND NOT (SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE oid = relowner)
                UNION ALL
                SELECT format('its trigger %s would fire again on every copy', tgname), 'Use ENABLE TRIGGER, without ALWAYS or REPLICA'
                FROM pg_trigger WHERE tgrelid = parts.oid AND tgenabled IN ('A', 'R')) obstacle (reason, remedy)
            ORDER BY 1, 2
            """;

    private ApplyWorker() {}

    /** Why changes of the reference tables could not be applied on this database, or on one with its schema. */
    public static List<SchemaRules.Violation> violations(Session session, Catalog catalog) {
        return session.list(
                OBSTACLES,
                row -> {
                    String table = catalog.reference().get(row.getInt(1) - 1).name();
                    return new SchemaRules.Violation(
                            SchemaRules.Rule.REPLICATION, table, table, row.getString(2), row.getString(3));
                },
                names(catalog.reference()),
                names(catalog.reference()));
    }

    /** The worker has an empty search path, and runs checks that the source has already passed. Call within a transaction. */
    public static void prepareSchema(Session shard, List<Table> tables) {
        shard.texts(UNPINNED, names(tables)).forEach(shard::execute);
        shard.texts(DOUBTFUL_CHECKS, names(tables)).forEach(shard::execute);
    }

    /** The worker reads values as text, with the settings of the subscription's owner. */
    static void prepareSettings(Session shard) {
        shard.texts("""
                SELECT format('ALTER ROLE CURRENT_USER IN DATABASE %I SET %s FROM CURRENT', current_database(), name)
                FROM pg_settings WHERE name IN ('array_nulls', 'lc_monetary', 'xmloption') AND setting <> reset_val
                """).forEach(shard::execute);
    }

    private static String names(List<Table> tables) {
        return Quote.array(tables.stream().map(Table::sql).toList());
    }
}
