-- The code that runs when a table's rows are read or written: the table, what it is, its name, its SQL, and why that SQL
-- may not tell all.
WITH RECURSIVE types (relation, type) AS (
    SELECT attrelid, atttypid FROM pg_attribute WHERE attrelid >= 16384 AND atttypid >= 16384 AND NOT attisdropped
    UNION
    SELECT relation, greatest(typbasetype, typelem) FROM types JOIN pg_type t ON t.oid = type
), attached (relation, kind, name, sql, unreadable) AS (
    SELECT tgrelid, 'trigger', tgname,
           format('SELECT %s(), %s', tgfoid::regproc, substring(pg_get_triggerdef(t.oid) FROM ' WHEN (\(.*\)) EXECUTE FUNCTION ')),
           CASE WHEN coalesce(tgoldtable, tgnewtable) IS NOT NULL THEN 'has a transition table, which holds one shard''s rows of a write' END
    FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
    WHERE NOT tgisinternal AND tgenabled <> 'D' AND pronamespace::regnamespace::text <> '_fanfold'
    UNION ALL
    SELECT attrelid, 'default of', attname,
           'SELECT ' || coalesce(pg_get_expr(adbin, adrelid), format('nextval(%L)', pg_get_serial_sequence(attrelid::regclass::text, attname))), NULL
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE atthasdef OR attidentity <> ''
    UNION ALL
    SELECT conrelid, 'check', conname, 'SELECT ' || pg_get_expr(conbin, conrelid), NULL FROM pg_constraint WHERE contype = 'c'
    UNION ALL
    SELECT relation, 'domain', typname,
           concat_ws(', ', 'SELECT 1', pg_get_expr(typdefaultbin, 0), pg_get_expr(conbin, 0)), NULL
    FROM types JOIN pg_type t ON t.oid = type AND typtype = 'd' LEFT JOIN pg_constraint ON contypid = t.oid
    UNION ALL
    SELECT polrelid, 'policy', polname, concat_ws(', ', 'SELECT 1', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)), NULL
    FROM pg_policy
    UNION ALL
    SELECT ev_class, 'rule', rulename, substring(pg_get_ruledef(oid) FROM ' DO (?:INSTEAD )?(.*)'), NULL
    FROM pg_rewrite WHERE ev_type <> '1' AND ev_class >= 16384
)
SELECT DISTINCT CASE WHEN nspname = 'public' THEN relname::text ELSE nspname || '.' || relname END, kind, name, sql, unreadable
FROM attached JOIN pg_class c ON c.oid = coalesce(pg_partition_root(relation), relation) JOIN pg_namespace n ON n.oid = relnamespace
ORDER BY 1, 2, 3
