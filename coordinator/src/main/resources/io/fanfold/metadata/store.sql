-- One row: where the cluster's metadata is. Its kind is postgresql, moving or foundationdb.
CREATE TABLE _fanfold.store (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    id uuid NOT NULL,
    kind text NOT NULL,
    version bigint NOT NULL DEFAULT 0
);

CREATE TABLE _fanfold.metadata (key bytea PRIMARY KEY, value bytea NOT NULL, version bigint NOT NULL);

CREATE FUNCTION _fanfold.check_store(wanted uuid, writing boolean) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE
        WHEN id <> wanted THEN _fanfold.refuse('FF018', 'The metadata has moved to FoundationDB. Restart with --fdb-cluster-file.')
        WHEN writing AND kind = 'moving' THEN _fanfold.refuse('FF018', 'The metadata is moving to FoundationDB.')
        ELSE true END
    FROM _fanfold.store
$$;

-- Commits a transaction whose writes the client has buffered, or returns false if a span that it read has changed.
-- The row lock puts commits in one order, and no client can hold it: it is taken and released within this call.
CREATE FUNCTION _fanfold.commit_metadata(
    store_id uuid, begins bytea[], ends bytea[], counts bigint[], versions bigint[], operations text[], keys bytea[], operands bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    this bigint;
    stamp bytea;
    counter bytea;
BEGIN
    UPDATE _fanfold.store SET version = version + 1 RETURNING version INTO this;
    PERFORM _fanfold.check_store(store_id, true);
    IF EXISTS (
        SELECT FROM unnest(begins, ends, counts, versions) seen (first, last, count, version),
        LATERAL (SELECT count(*), coalesce(max(m.version), 0) AS version FROM _fanfold.metadata m
                 WHERE key >= first AND key < last) present
        WHERE (seen.count, seen.version) <> (present.count, present.version)
    ) THEN
        RETURN false;
    END IF;
    stamp := int8send(this) || '\x0000'::bytea;
    FOR i IN 1 .. cardinality(operations) LOOP
        CASE operations[i]
            WHEN 'CLEAR' THEN
                DELETE FROM _fanfold.metadata WHERE key >= keys[i] AND key < operands[i];
                CONTINUE;
            WHEN 'APPEND' THEN
                keys[i] := keys[i] || stamp || substr(int4send(i), 3);
            WHEN 'STAMP' THEN
                operands[i] := stamp;
            WHEN 'INCREMENT' THEN
                counter := coalesce((SELECT value FROM _fanfold.metadata WHERE key = keys[i]), int8send(0));
                FOR position IN 0 .. 7 LOOP
                    counter := set_byte(counter, position, (get_byte(counter, position) + 1) % 256);
                    EXIT WHEN get_byte(counter, position) <> 0;
                END LOOP;
                operands[i] := counter;
                NOTIFY fanfold_metadata;
            WHEN 'SET' THEN
                NULL;
        END CASE;
        INSERT INTO _fanfold.metadata VALUES (keys[i], operands[i], this)
        ON CONFLICT (key) DO UPDATE SET value = excluded.value, version = this;
    END LOOP;
    -- A decision to commit must not be lost in a crash.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN true;
END $$;
