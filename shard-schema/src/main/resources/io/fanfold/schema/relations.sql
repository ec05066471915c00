-- One JSON document for each of the user's tables, in the shape of the Relation record.
WITH RECURSIVE names AS (
    SELECT c.oid, c.relkind, c.relpersistence, c.relispartition,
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
), columns AS (
    SELECT a.attrelid, a.attnum, json_build_object(
        'name', a.attname,
        'type', json_build_object(
            'sql', format_type(t.oid, types.modifier),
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
            'labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)),
        'nullable', NOT a.attnotnull,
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
