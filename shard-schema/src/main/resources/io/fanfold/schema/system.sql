-- The system schema, the same on the reference database and on every shard. Run on an earlier format, it adds what that lacks.
CREATE SCHEMA IF NOT EXISTS _fanfold;

-- One row. The reference database has seed -1. The epoch counts changes of the shard map, the revision of the schema.
CREATE TABLE IF NOT EXISTS _fanfold.node (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    format integer NOT NULL,
    cluster uuid NOT NULL,
    seed integer NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    revision bigint NOT NULL DEFAULT 0,
    created timestamptz NOT NULL DEFAULT now(),
    -- The incarnation of the server in which its reference tables were last checked against the other databases'.
    copied_in text
);

-- These concern the reference database alone.
ALTER TABLE _fanfold.node
    -- A shard has changes of the reference tables that this database has lost.
    ADD IF NOT EXISTS rewound boolean NOT NULL DEFAULT false,
    -- The sharded tables here hold the rows that the scripts made, until the first shard takes them.
    ADD IF NOT EXISTS holds_rows boolean NOT NULL DEFAULT false,
    -- False for a schema of format 1, until a migration has held its triggers to the rules.
    ADD IF NOT EXISTS rules_checked boolean NOT NULL DEFAULT false,
    -- How many seeds the user's sequences are interleaved for.
    ADD IF NOT EXISTS stride integer NOT NULL DEFAULT 0;

-- One row: the newest shard map that this database has been told of, from which a restored store gets it back.
CREATE TABLE IF NOT EXISTS _fanfold.shard_map (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    version bigint NOT NULL,
    map text NOT NULL
);

CREATE TABLE IF NOT EXISTS _fanfold.tables (relation regclass PRIMARY KEY, sharded boolean NOT NULL, parent regclass);

-- The counter may hand out IDs up to the ceiling, for as long as the server is the incarnation that was armed.
CREATE TABLE IF NOT EXISTS _fanfold.seeds (
    relation regclass,
    seed integer,
    counter regclass NOT NULL,
    incarnation text,
    ceiling bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (relation, seed)
);

-- The highest ID that a coordinator has taken. A counter below it has been set back.
ALTER TABLE _fanfold.seeds ADD IF NOT EXISTS reserved bigint NOT NULL DEFAULT 0;

CREATE TABLE IF NOT EXISTS _fanfold.schema_files (name text PRIMARY KEY, content text NOT NULL);

CREATE TABLE IF NOT EXISTS public.fanfold_schema_history (
    installed_rank integer CONSTRAINT fanfold_schema_history_pk PRIMARY KEY,
    version varchar(50),
    description varchar(200) NOT NULL,
    type varchar(20) NOT NULL,
    script varchar(1000) NOT NULL,
    checksum integer,
    installed_by varchar(100) NOT NULL,
    installed_on timestamp NOT NULL DEFAULT now(),
    execution_time integer NOT NULL,
    success boolean NOT NULL
);

ALTER TABLE public.fanfold_schema_history
    ADD IF NOT EXISTS content text, ADD IF NOT EXISTS routes text, ADD IF NOT EXISTS home integer;

-- The reference rows that a script's statement read, as text. Each table also has a row with a null.
CREATE TABLE IF NOT EXISTS _fanfold.script_inputs (
    script_rank integer NOT NULL, statement integer NOT NULL, relation text NOT NULL, content text
);

-- A row for each part of a write that spans databases, which exists exactly if that part has committed.
CREATE TABLE IF NOT EXISTS _fanfold.receipts (tick bigint, origin uuid, sequence bigint, PRIMARY KEY (tick, origin, sequence));

-- On the reference database, whose commit decides a migration. The shards of an unfinished one could not be prepared.
CREATE TABLE IF NOT EXISTS _fanfold.migrations (id uuid PRIMARY KEY, revision bigint NOT NULL, unfinished boolean NOT NULL);

CREATE OR REPLACE FUNCTION _fanfold.name_of(relation regclass) RETURNS text STABLE LANGUAGE sql AS $$
    SELECT CASE WHEN nspname = 'public' THEN relname::text ELSE nspname || '.' || relname END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation
$$;

CREATE OR REPLACE FUNCTION _fanfold.refuse(state text, reason text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = state, MESSAGE = reason;
END $$;

-- Run on each new connection, so that a wrong URL cannot pass another database off as this one.
CREATE OR REPLACE FUNCTION _fanfold.expect(wanted_cluster uuid, wanted_seed integer) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN (cluster, seed) = (wanted_cluster, wanted_seed) THEN true ELSE _fanfold.refuse('FF003',
        format('This database has seed %s of cluster %s, not seed %s of cluster %s', seed, cluster, wanted_seed, wanted_cluster)) END
    FROM _fanfold.node
$$;

-- Every request's statements call fence(). It is immutable, so the planner evaluates it and a cached plan pays nothing; replacing
-- the function discards those plans. A new epoch waits for the writes, which hold this lock shared. A migration must not: they
-- may be waiting for its own locks.
CREATE OR REPLACE FUNCTION _fanfold.raise_fence(new_epoch bigint, new_revision bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF new_epoch > (SELECT epoch FROM _fanfold.node) THEN
        PERFORM pg_advisory_xact_lock(1717658214, 1);
    END IF;
    UPDATE _fanfold.node SET epoch = greatest(epoch, new_epoch), revision = greatest(revision, new_revision)
    RETURNING epoch, revision INTO new_epoch, new_revision;
    EXECUTE format($definition$
        CREATE OR REPLACE FUNCTION _fanfold.fence(seen_epoch bigint, seen_revision bigint) RETURNS boolean
        IMMUTABLE PARALLEL SAFE LANGUAGE sql AS $body$
            SELECT _fanfold.check_view(seen_epoch, seen_revision, %s, %s)%s
        $body$
    $definition$, new_epoch, new_revision, (SELECT ' AND _fanfold.check_source()' FROM _fanfold.node WHERE seed = -1));
END $$;

CREATE OR REPLACE FUNCTION _fanfold.check_view(seen_epoch bigint, seen_revision bigint, epoch bigint, revision bigint)
RETURNS boolean IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
BEGIN
    IF seen_epoch < epoch THEN
        RAISE USING ERRCODE = 'FF001', MESSAGE = 'the coordinator''s shard map is out of date';
    ELSIF seen_revision <> revision THEN
        RAISE USING ERRCODE = 'FF001', MESSAGE = 'the schema is not the one that the coordinator knows',
            HINT = 'A migration is under way. If none is, run fanfold migrate to finish it.';
    END IF;
    RETURN true;
END $$;

-- Differs after a restart, a crash, a failover, or a restore of the database or the table: whatever can rewind a counter.
-- Recovery from a backend's crash keeps the postmaster's start time, but resets the statistics.
CREATE OR REPLACE FUNCTION _fanfold.incarnation(counter regclass) RETURNS text STABLE LANGUAGE sql AS $$
    SELECT concat_ws('/', extract(epoch FROM pg_postmaster_start_time()),
                     (SELECT extract(epoch FROM stats_reset) FROM pg_stat_archiver), oid, counter::oid)
    FROM pg_database WHERE datname = current_database()
$$;

-- A reference database that has restarted may be a restored one. Until it is known to have all that the shards' copies
-- have, it would show old rows and give their keys out again. No plan outlives a restart, so this may be folded too.
CREATE OR REPLACE FUNCTION _fanfold.check_source() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT rewound FROM _fanfold.node) THEN
        RAISE USING ERRCODE = 'FF001', HINT = 'Run fanfold reference repair to bring them back.',
            MESSAGE = 'the shards have changes of the reference tables that the reference database has lost';
    ELSIF (SELECT copied_in IS DISTINCT FROM _fanfold.incarnation('_fanfold.node') FROM _fanfold.node) THEN
        RAISE USING ERRCODE = 'FF001', HINT = 'A running coordinator does that, and so does fanfold reference repair.',
            MESSAGE = 'the reference tables have yet to be checked against the shards after a restart';
    END IF;
    RETURN true;
END $$;

-- The first IDs of blocks of 1000, or null if the counter must be armed first. The sequence has CACHE 1000, so a
-- session's first nextval takes a whole block atomically, with no lock that a direct insert could wait for.
CREATE OR REPLACE FUNCTION _fanfold.reserve(wanted regclass, blocks integer) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    state _fanfold.seeds;
    starts bigint[];
BEGIN
    SELECT s.* INTO STRICT state FROM _fanfold.seeds s JOIN _fanfold.node USING (seed) WHERE relation = wanted FOR UPDATE OF s;
    IF state.incarnation IS DISTINCT FROM _fanfold.incarnation(state.counter) THEN
        RETURN NULL;
    END IF;
    IF (SELECT seqcache <> 1000 OR seqincrement <> 1 OR seqcycle FROM pg_sequence WHERE seqrelid = state.counter) THEN
        RAISE USING ERRCODE = 'FF003', HINT = 'Run fanfold migrate to set it right.',
            MESSAGE = format('The sequence %s no longer has INCREMENT 1 CACHE 1000 NO CYCLE', state.counter);
    END IF;
    FOR block IN 1 .. blocks LOOP
        DISCARD SEQUENCES;
        starts[block] := nextval(state.counter);
        IF starts[block] <= state.reserved THEN
            state.incarnation := NULL;
        END IF;
        state.reserved := greatest(state.reserved, starts[block] + 999);
    END LOOP;
    DISCARD SEQUENCES;
    UPDATE _fanfold.seeds SET incarnation = state.incarnation, reserved = state.reserved
    WHERE (relation, seed) = (state.relation, state.seed);
    RETURN CASE WHEN state.incarnation IS NOT NULL AND state.reserved <= state.ceiling THEN starts END;
END $$;

-- Lets the counter run to a new ceiling. In a new incarnation it first jumps past all that it may have handed out.
CREATE OR REPLACE FUNCTION _fanfold.arm(wanted regclass, seen text, mark bigint, new_ceiling bigint) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
DECLARE
    state _fanfold.seeds;
BEGIN
    SELECT s.* INTO STRICT state FROM _fanfold.seeds s JOIN _fanfold.node USING (seed) WHERE relation = wanted FOR UPDATE OF s;
    IF seen <> _fanfold.incarnation(state.counter) THEN
        RETURN;
    END IF;
    IF (state.incarnation IS DISTINCT FROM seen OR state.reserved > coalesce(pg_sequence_last_value(state.counter), 0)) AND mark > 0 THEN
        -- Locks direct inserts out, and makes every session forget the block that it holds.
        EXECUTE format('ALTER SEQUENCE %s CACHE 1000', state.counter);
        PERFORM setval(state.counter, greatest(mark, state.reserved, pg_sequence_last_value(state.counter)));
    END IF;
    UPDATE _fanfold.seeds SET incarnation = seen, ceiling = greatest(ceiling, new_ceiling)
    WHERE (relation, seed) = (state.relation, state.seed);
END $$;

-- Fails unless this shard's counter has passed the IDs that a client brings.
CREATE OR REPLACE FUNCTION _fanfold.check_issued(wanted regclass, lowest bigint, highest bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    state _fanfold.seeds;
    first bigint;
BEGIN
    SELECT s.* INTO STRICT state FROM _fanfold.seeds s JOIN _fanfold.node USING (seed) WHERE relation = wanted;
    first := state.seed * 1000000000000 + 1;
    IF lowest >= first AND highest <= pg_sequence_last_value(state.counter) THEN
        RETURN;
    ELSIF state.ceiling > 0 AND state.incarnation IS DISTINCT FROM _fanfold.incarnation(state.counter) THEN
        RAISE USING ERRCODE = 'FF001', MESSAGE = 'the ID counter has yet to be checked after a restart';
    END IF;
    RAISE USING ERRCODE = 'FF008', HINT = 'Leave the ID out, or take IDs from POST /v1/ids/{table}.',
        MESSAGE = format('The ID %s of %s was never handed out', CASE WHEN lowest < first THEN lowest ELSE highest END, _fanfold.name_of(wanted));
END $$;

-- Before an insert that draws its own IDs: waits a little for a coordinator to move a counter that may have been rewound.
CREATE OR REPLACE FUNCTION _fanfold.guard_counter() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = '' AS $$
DECLARE
    state _fanfold.seeds;
    reached bigint;
BEGIN
    FOR attempt IN 1 .. 60 LOOP
        SELECT * INTO state FROM _fanfold.seeds WHERE relation = coalesce(pg_partition_root(TG_RELID), TG_RELID) AND ceiling > 0;
        IF NOT FOUND OR current_setting('fanfold.guard', true) = 'off' THEN
            RETURN NULL;
        END IF;
        -- pg_sequence_last_value would take a lock that keeps the coordinator out.
        EXECUTE format('SELECT last_value FROM %s', state.counter) INTO reached;
        IF state.incarnation = _fanfold.incarnation(state.counter) AND reached >= state.reserved THEN
            RETURN NULL;
        END IF;
        PERFORM pg_sleep(0.05);
    END LOOP;
    RAISE USING ERRCODE = 'FF001', HINT = 'A running coordinator does that within a second, and so does fanfold migrate.',
        MESSAGE = format('The ID counter of %s may have been set back, and has yet to be moved past all that it handed out', TG_TABLE_NAME);
END $$;
