-- One JSON document for each of the user's tables, in the shape of the Relation record.
WITH RECURSIVE names AS (
    SELECT c.oid, c.reltype, c.relkind, c.relpersistence, c.relispartition,
           CASE WHEN n.nspname = 'public' THEN c.relname::text ELSE n.nspname || '.' || c.relname END AS name,
           format('%I.%I', n.nspname, c.relname) AS sql
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '_fanfold')
      AND c.relname NOT IN ('fanfold_schema_history', 'flyway_schema_history')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
), types AS (
    SELECT attrelid, attnum, atttypid AS type, atttypmod AS modifier
    FROM pg_attribute
    WHERE attrelid IN (SELECT oid FROM names WHERE NOT relispartition) AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attrelid, attnum, t.typbasetype, t.typtypmod FROM types JOIN pg_type t ON t.oid = type AND t.typtype = 'd'
), collations AS (
    SELECT c.oid, c.oid::regcollation::text AS sql,
           CASE c.collprovider
               WHEN 'd' THEN d.datlocprovider = 'b' OR d.datlocprovider = 'c' AND d.datcollate IN ('C', 'POSIX')
               ELSE c.collprovider = 'b' OR c.collprovider = 'c' AND c.collcollate IN ('C', 'POSIX')
           END AS by_code_point
    FROM pg_collation c, pg_database d
    WHERE d.datname = current_database()
), dated_types AS (
    SELECT unnest('{date, timestamp, timestamptz}'::regtype[])::oid AS type
    UNION
    SELECT container FROM dated_types JOIN (
        SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
        UNION ALL SELECT typarray, oid FROM pg_type WHERE typarray <> 0
        UNION ALL SELECT unnest(ARRAY[rngtypid, rngmultitypid]), rngsubtype FROM pg_range) c (container, part) ON part = type
), date_order AS (
    -- Month first is PostgreSQL's default, so it is somebody's choice only where a setting spells it out.
    SELECT current_setting('DateStyle') !~ 'MDY' OR coalesce((
        SELECT setting ~* '\m(MDY|US|NonEuro)' FROM pg_db_role_setting, unnest(setconfig) setting
        WHERE setting ~* '^DateStyle='
          AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
          AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
        ORDER BY setrole DESC, setdatabase DESC LIMIT 1), false) AS settled
), representations AS (
    SELECT castsource, casttarget FROM pg_cast WHERE castcontext = 'i' AND castmethod = 'f'
), row_functions AS MATERIALIZED (
    SELECT t.oid AS owner, CASE WHEN n.nspname = 'public' THEN proname::text ELSE n.nspname || '.' || proname END AS name
    FROM pg_proc p
    JOIN names t ON t.reltype = p.proargtypes[0]
    JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE pronargs = 1 AND prorettype IN (SELECT reltype FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f'))
), columns AS (
    SELECT a.attrelid, a.attnum, json_build_object(
        'name', a.attname,
        'type', json_build_object(
            'sql', format_type(t.oid, types.modifier),
            'unbounded_sql', format_type(t.oid, -1),
            'kind', CASE
                WHEN t.typtype = 'e' THEN 'ENUM'
                WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN 'OTHER'
                WHEN t.typname IN ('int2', 'int4', 'int8') THEN 'INTEGER'
                WHEN t.typname IN ('float4', 'float8') THEN 'FLOAT'
                WHEN t.typname IN ('text', 'varchar') THEN 'TEXT'
                WHEN t.typname = 'bpchar' THEN 'PADDED_TEXT'
                WHEN t.typname = 'bool' THEN 'BOOLEAN'
                WHEN t.typname IN ('numeric', 'date', 'time', 'timestamp', 'timestamptz', 'uuid', 'json', 'jsonb', 'bytea')
                    THEN upper(t.typname)
                ELSE 'OTHER' END,
            'collation', l.sql,
            'code_point_order', coalesce(l.by_code_point, false),
            'labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
            'guesses_dates', t.oid IN (SELECT type FROM dated_types) AND NOT (SELECT settled FROM date_order),
            'domain', CASE WHEN a.atttypid <> t.oid THEN json_build_object(
                'sql', format_type(a.atttypid, NULL),
                'casts_to_json', (a.atttypid, 'json'::regtype::oid) IN (TABLE representations),
                'casts_from_json', ('json'::regtype::oid, a.atttypid) IN (TABLE representations),
                'casts_from_text', ('text'::regtype::oid, a.atttypid) IN (TABLE representations)) END),
        'nullable', NOT a.attnotnull OR EXISTS (
            SELECT FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND a.attnum = ANY (conkey) AND NOT convalidated),
        'may_dangle', EXISTS (
            SELECT FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'f' AND a.attnum = ANY (conkey) AND NOT convalidated),
        'embedding_functions', ARRAY(SELECT name FROM row_functions WHERE owner = a.attrelid ORDER BY name),
        'default_sql', CASE
            WHEN a.attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence(a.attrelid::regclass::text, a.attname))
            WHEN a.attgenerated = '' THEN coalesce(pg_get_expr(d.adbin, d.adrelid),
                (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type WHERE oid = a.atttypid)) END,
        'sequence', coalesce(pg_get_serial_sequence(a.attrelid::regclass::text, a.attname),
            (SELECT min(refobjid::regclass::text) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
             WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid)),
        'generated', a.attgenerated <> '',
        'always_identity', a.attidentity = 'a',
        'indexed', EXISTS (
            SELECT FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
            WHERE i.indrelid = a.attrelid AND m.amname = 'btree' AND a.attnum = ANY (i.indkey[0:i.indnkeyatts - 1]))
    ) AS document
    FROM types
    JOIN pg_type t ON t.oid = types.type AND t.typtype <> 'd'
    JOIN pg_attribute a USING (attrelid, attnum)
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    LEFT JOIN collations l ON l.oid = a.attcollation
), constraints AS (
    SELECT k.*,
           ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY u (number, position)
                 JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY position) AS columns,
           ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY u (number, position)
                 JOIN pg_attribute ON (attrelid, attnum) = (confrelid, number) ORDER BY position) AS target_columns
    FROM pg_constraint k
    WHERE conparentid = 0 AND conrelid IN (SELECT oid FROM names)
), unique_keys AS (
    SELECT coalesce(pg_partition_root(i.indrelid), i.indrelid) AS owner, c.relname, json_build_object(
        'name', c.relname,
        'columns', equal.columns,
        'total', i.indisunique AND i.indpred IS NULL AND cardinality(equal.columns) = i.indnkeyatts
            AND i.indrelid = coalesce(pg_partition_root(i.indrelid), i.indrelid),
        'nulls_collide', i.indnullsnotdistinct,
        'deferrable', NOT i.indimmediate) AS document
    FROM pg_index i
    JOIN pg_class c ON c.oid = i.indexrelid AND NOT c.relispartition
    LEFT JOIN pg_constraint x ON x.conindid = i.indexrelid AND x.conexclop IS NOT NULL,
    LATERAL (SELECT ARRAY(
        SELECT attname FROM unnest(i.indkey[0:i.indnkeyatts - 1]) WITH ORDINALITY u (number, position)
        JOIN pg_attribute ON (attrelid, attnum) = (i.indrelid, number)
        WHERE x.oid IS NULL OR (SELECT oprname FROM pg_operator WHERE oid = x.conexclop[position]) = '='
        ORDER BY position) AS columns) equal
    WHERE (i.indisunique OR i.indisexclusion) AND i.indrelid IN (SELECT oid FROM names)
)
SELECT json_build_object(
    'name', name,
    'sql', sql,
    'columns', ARRAY(SELECT document FROM columns WHERE attrelid = t.oid ORDER BY attnum),
    'primary_key', coalesce((SELECT columns FROM constraints WHERE conrelid = t.oid AND contype = 'p'), '{}'),
    'foreign_keys', ARRAY(
        SELECT json_build_object('name', conname, 'columns', columns, 'target', target.name, 'target_columns', target_columns)
        FROM constraints JOIN names target ON target.oid = coalesce(pg_partition_root(confrelid), confrelid)
        WHERE coalesce(pg_partition_root(conrelid), conrelid) = t.oid AND contype = 'f' ORDER BY conname),
    'unique_keys', ARRAY(SELECT document FROM unique_keys WHERE owner = t.oid ORDER BY relname),
    'partitioned', relkind = 'p',
    'inherits', relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent)),
    'unlogged', relpersistence <> 'p')
FROM names t
WHERE NOT relispartition
