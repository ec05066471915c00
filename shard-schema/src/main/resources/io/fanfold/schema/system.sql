-- Format 1 of the system schema, the same on the reference database and on every shard.
CREATE SCHEMA _fanfold;

-- One row. The reference database has seed -1. The epoch counts changes of the shard map, the revision of the schema.
CREATE TABLE _fanfold.node (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    format integer NOT NULL,
    cluster uuid NOT NULL,
    seed integer NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    revision bigint NOT NULL DEFAULT 0,
    created timestamptz NOT NULL DEFAULT now(),
    -- The incarnation of the server in which the copies of the reference tables were last checked.
    copied_in text
);

CREATE TABLE _fanfold.tables (relation regclass PRIMARY KEY, sharded boolean NOT NULL, parent regclass);

-- The counter may hand out IDs up to the ceiling, for as long as the server is the incarnation that was armed.
CREATE TABLE _fanfold.seeds (
    relation regclass,
    seed integer,
    counter regclass NOT NULL,
    incarnation text,
    ceiling bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (relation, seed)
);

CREATE TABLE _fanfold.schema_files (name text PRIMARY KEY, content text NOT NULL);

CREATE FUNCTION _fanfold.name_of(relation regclass) RETURNS text STABLE LANGUAGE sql AS $$
    SELECT CASE WHEN nspname = 'public' THEN relname::text ELSE nspname || '.' || relname END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation
$$;

CREATE FUNCTION _fanfold.refuse(state text, reason text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = state, MESSAGE = reason;
END $$;

-- Run on each new connection, so that a wrong URL cannot pass another database off as this one.
CREATE FUNCTION _fanfold.expect(wanted_cluster uuid, wanted_seed integer) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN (cluster, seed) = (wanted_cluster, wanted_seed) THEN true ELSE _fanfold.refuse('FF003',
        format('This database has seed %s of cluster %s, not seed %s of cluster %s', seed, cluster, wanted_seed, wanted_cluster)) END
    FROM _fanfold.node
$$;

-- Every request's statements call fence(). It is immutable, so the planner evaluates it and a cached plan pays nothing; replacing
-- the function discards those plans. A new epoch waits for the writes, which hold this lock shared. A migration must not: they
-- may be waiting for its own locks.
CREATE FUNCTION _fanfold.raise_fence(new_epoch bigint, new_revision bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF new_epoch > (SELECT epoch FROM _fanfold.node) THEN
        PERFORM pg_advisory_xact_lock(1717658214, 1);
    END IF;
    UPDATE _fanfold.node SET epoch = greatest(epoch, new_epoch), revision = greatest(revision, new_revision)
    RETURNING epoch, revision INTO new_epoch, new_revision;
    EXECUTE format($definition$
        CREATE OR REPLACE FUNCTION _fanfold.fence(seen_epoch bigint, seen_revision bigint) RETURNS boolean
        IMMUTABLE PARALLEL SAFE LANGUAGE sql AS $body$
            SELECT _fanfold.check_view(seen_epoch, seen_revision, %s, %s)
        $body$
    $definition$, new_epoch, new_revision);
END $$;

CREATE FUNCTION _fanfold.check_view(seen_epoch bigint, seen_revision bigint, epoch bigint, revision bigint)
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

-- Differs after a restart, a failover, or a restore of the database or the table: whatever can rewind a counter.
CREATE FUNCTION _fanfold.incarnation(counter regclass) RETURNS text STABLE LANGUAGE sql AS $$
    SELECT concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), oid, counter::oid)
    FROM pg_database WHERE datname = current_database()
$$;

-- The first IDs of blocks of 1000, or null if the counter must be armed first. The sequence has CACHE 1000, so a
-- session's first nextval takes a whole block atomically, with no lock that a direct insert could wait for.
CREATE FUNCTION _fanfold.reserve(wanted regclass, blocks integer) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    state _fanfold.seeds;
    starts bigint[];
BEGIN
    SELECT s.* INTO STRICT state FROM _fanfold.seeds s JOIN _fanfold.node USING (seed) WHERE relation = wanted;
    IF state.incarnation IS DISTINCT FROM _fanfold.incarnation(state.counter) THEN
        RETURN NULL;
    END IF;
    IF (SELECT seqcache <> 1000 OR seqincrement <> 1 FROM pg_sequence WHERE seqrelid = state.counter) THEN
        RAISE USING ERRCODE = 'FF003', HINT = 'Run fanfold migrate to set it right.',
            MESSAGE = format('The sequence %s no longer has INCREMENT 1 CACHE 1000', state.counter);
    END IF;
    FOR block IN 1 .. blocks LOOP
        DISCARD SEQUENCES;
        starts[block] := nextval(state.counter);
    END LOOP;
    DISCARD SEQUENCES;
    RETURN CASE WHEN starts[blocks] + 999 <= state.ceiling THEN starts END;
END $$;

-- Lets the counter run to a new ceiling. In a new incarnation it first jumps past all that it may have handed out.
CREATE FUNCTION _fanfold.arm(wanted regclass, seen text, mark bigint, new_ceiling bigint) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
DECLARE
    state _fanfold.seeds;
BEGIN
    SELECT s.* INTO STRICT state FROM _fanfold.seeds s JOIN _fanfold.node USING (seed) WHERE relation = wanted FOR UPDATE OF s;
    IF seen <> _fanfold.incarnation(state.counter) THEN
        RETURN;
    END IF;
    IF state.incarnation IS DISTINCT FROM seen AND mark > 0 THEN
        -- Locks direct inserts out, and makes every session forget the block that it holds.
        EXECUTE format('ALTER SEQUENCE %s CACHE 1000', state.counter);
        PERFORM setval(state.counter, greatest(mark, pg_sequence_last_value(state.counter)));
    END IF;
    UPDATE _fanfold.seeds SET incarnation = seen, ceiling = greatest(ceiling, new_ceiling)
    WHERE (relation, seed) = (state.relation, state.seed);
END $$;

-- Fails unless this shard's counter has passed the IDs that a client brings.
CREATE FUNCTION _fanfold.check_issued(wanted regclass, lowest bigint, highest bigint) RETURNS void LANGUAGE plpgsql AS $$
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
