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
CREATE OR REPLACE FUNCTION _fanfold.guard_key() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    mode text := current_setting('fanfold.guard', true);
BEGIN
    IF mode = 'off' OR TG_OP = 'UPDATE' AND NOT EXISTS (
        SELECT FROM unnest(TG_ARGV[1:]) key WHERE to_jsonb(OLD) -> key IS DISTINCT FROM to_jsonb(NEW) -> key
    ) THEN
        RETURN NULL;
    END IF;
    IF mode = 'collect' AND TG_OP <> 'TRUNCATE' THEN
        INSERT INTO _fanfold.released (relation, old_row, new_row) VALUES (TG_ARGV[0], to_json(OLD), to_json(NEW));
        RETURN NULL;
    END IF;
    RAISE USING ERRCODE = '23503',
        MESSAGE = format('Rows on the shards may refer to %s, so SQL cannot delete its rows or change their keys', TG_TABLE_NAME),
        HINT = 'Use DELETE or PATCH in the Fanfold API, which checks every shard, or a migration.';
END $$;

-- Filled and emptied within one transaction.
CREATE TABLE IF NOT EXISTS _fanfold.released (position bigserial, relation text NOT NULL, old_row json NOT NULL, new_row json);
