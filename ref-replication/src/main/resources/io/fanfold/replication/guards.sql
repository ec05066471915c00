-- On a shard. The apply worker fires no ordinary trigger, so only people meet this.
CREATE OR REPLACE FUNCTION _fanfold.guard_copy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('fanfold.guard', true) = 'off' THEN
        RETURN NULL;
    END IF;
    RAISE USING ERRCODE = 'FF002',
        MESSAGE = format('%s is a copy of a reference table: write to the reference database, not to a shard', TG_TABLE_NAME),
        HINT = 'Write through the Fanfold API, or by SQL on the reference database.';
END $$;

-- On the reference database. The arguments are the table and the columns that sharded rows refer to. The apply worker
-- checks no foreign key, so a key may go only when a coordinator is there to check the shards.
CREATE OR REPLACE FUNCTION _fanfold.guard_key() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = '' AS $$
DECLARE
    mode text := current_setting('fanfold.guard', true);
    as_text text;
BEGIN
    IF mode = 'off' OR TG_OP = 'UPDATE' AND NOT EXISTS (
        SELECT FROM unnest(TG_ARGV[1:]) key WHERE to_jsonb(OLD) -> key IS DISTINCT FROM to_jsonb(NEW) -> key
    ) THEN
        RETURN NULL;
    END IF;
    IF mode = 'collect' AND TG_OP <> 'TRUNCATE' THEN
        -- As text, which keeps every value, and in the order of the table's columns, which a partition's may not have.
        SELECT format('to_json(ROW(%s)::text)', string_agg('(%1$s).' || replace(quote_ident(attname), '%', '%%'), ', ' ORDER BY attnum))
        INTO as_text FROM pg_attribute
        WHERE attrelid = coalesce(pg_partition_root(TG_RELID), TG_RELID) AND attnum > 0 AND NOT attisdropped;
        EXECUTE format('INSERT INTO _fanfold.released (relation, old_row, new_row) VALUES ($1, %s, %s)',
            format(as_text, '$2'), CASE TG_OP WHEN 'UPDATE' THEN format(as_text, '$3') ELSE 'NULL' END)
        USING TG_ARGV[0], OLD, NEW;
        RETURN NULL;
    END IF;
    RAISE USING ERRCODE = '23503',
        MESSAGE = format('Rows on the shards may refer to %s, so SQL cannot delete its rows or change their keys', TG_TABLE_NAME),
        HINT = 'Use DELETE or PATCH in the Fanfold API, which checks every shard, or a migration.';
END $$;

-- Filled and emptied within one transaction.
CREATE TABLE IF NOT EXISTS _fanfold.released (position bigserial, relation text NOT NULL, old_row json NOT NULL, new_row json);

-- On the partitions of a reference table.
CREATE OR REPLACE FUNCTION _fanfold.guard_partition() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- Truncating the whole table is replicated, and fires the table's own triggers before and after its partitions'.
    IF TG_RELID = pg_partition_root(TG_RELID) THEN
        PERFORM set_config('fanfold.truncating_' || TG_RELID, TG_WHEN, true);
        RETURN NULL;
    ELSIF current_setting('fanfold.guard', true) = 'off'
        OR current_setting('fanfold.truncating_' || pg_partition_root(TG_RELID)::oid, true) = 'BEFORE' THEN
        RETURN NULL;
    END IF;
    RAISE USING ERRCODE = 'FF002', HINT = 'Use DELETE, or a migration.',
        MESSAGE = format('%s is a partition of a reference table, and truncating it would not reach the shards', TG_TABLE_NAME);
END $$;

-- On the reference database's sharded tables, whose rows no request sees. Foreign keys' actions pass, and so does
-- clearing away rows that have got there.
CREATE OR REPLACE FUNCTION _fanfold.guard_sharded() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = '' AS $$
DECLARE
    passes boolean := current_setting('fanfold.guard', true) = 'off'
        OR pg_trigger_depth() > 1 AND (TG_OP <> 'INSERT' OR NOT (SELECT rules_checked FROM _fanfold.node));
BEGIN
    IF passes IS NOT TRUE AND TG_OP IN ('DELETE', 'TRUNCATE') THEN
        EXECUTE format('SELECT EXISTS (SELECT FROM %s)', TG_RELID::regclass) INTO passes;
    END IF;
    IF passes THEN
        RETURN NULL;
    END IF;
    RAISE USING ERRCODE = 'FF002', HINT = 'Write through the Fanfold API, or by SQL on a shard.',
        MESSAGE = format('%s is sharded: its rows are on the shards, not on the reference database', TG_TABLE_NAME);
END $$;

-- A row for each statement that changed a reference table, replicated with the change. It tells how far a copy has got,
-- and whether it has what the source has lost. The sequences are where the reference tables' stood.
CREATE TABLE IF NOT EXISTS _fanfold.reference_log (
    position bigserial PRIMARY KEY, token uuid NOT NULL DEFAULT gen_random_uuid(), sequences jsonb
);

CREATE TABLE IF NOT EXISTS _fanfold.reference_sequences (relation regclass PRIMARY KEY);

CREATE OR REPLACE FUNCTION _fanfold.log_change() RETURNS void LANGUAGE sql SET search_path = '' AS $$
    INSERT INTO _fanfold.reference_log (sequences)
    SELECT jsonb_object_agg(relation, pg_sequence_last_value(relation))
    FROM _fanfold.reference_sequences JOIN pg_sequence ON seqrelid = relation
$$;

-- Around each statement on a reference table. After a restart it waits a little for a coordinator's check.
CREATE OR REPLACE FUNCTION _fanfold.guard_source() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = '' AS $$
BEGIN
    IF current_setting('fanfold.guard', true) = 'off' THEN
        RETURN NULL;
    ELSIF TG_WHEN = 'AFTER' THEN
        PERFORM _fanfold.log_change();
        RETURN NULL;
    END IF;
    FOR attempt IN 1 .. 60 LOOP
        IF (SELECT NOT rewound AND copied_in = _fanfold.incarnation('_fanfold.node') FROM _fanfold.node) THEN
            RETURN NULL;
        END IF;
        EXIT WHEN (SELECT rewound FROM _fanfold.node);
        PERFORM pg_sleep(0.05);
    END LOOP;
    EXECUTE 'SELECT _fanfold.check_source()';
    RETURN NULL;
END $$;
