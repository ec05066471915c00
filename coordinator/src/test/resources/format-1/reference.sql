SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA _fanfold;

CREATE FUNCTION _fanfold.arm(wanted regclass, seen text, mark bigint, new_ceiling bigint) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '2s'
    AS $$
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

CREATE FUNCTION _fanfold.check_issued(wanted regclass, lowest bigint, highest bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION _fanfold.check_store(wanted uuid, writing boolean) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT CASE
        WHEN id <> wanted THEN _fanfold.refuse('FF018', 'The metadata has moved to FoundationDB. Restart with --fdb-cluster-file.')
        WHEN writing AND kind = 'moving' THEN _fanfold.refuse('FF018', 'The metadata is moving to FoundationDB.')
        ELSE true END
    FROM _fanfold.store
$$;

CREATE FUNCTION _fanfold.check_view(seen_epoch bigint, seen_revision bigint, epoch bigint, revision bigint) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    AS $$
BEGIN
    IF seen_epoch < epoch THEN
        RAISE USING ERRCODE = 'FF001', MESSAGE = 'the coordinator''s shard map is out of date';
    ELSIF seen_revision <> revision THEN
        RAISE USING ERRCODE = 'FF001', MESSAGE = 'the schema is not the one that the coordinator knows',
            HINT = 'A migration is under way. If none is, run fanfold migrate to finish it.';
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION _fanfold.commit_metadata(store_id uuid, begins bytea[], ends bytea[], counts bigint[], versions bigint[], operations text[], keys bytea[], operands bytea[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION _fanfold.expect(wanted_cluster uuid, wanted_seed integer) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT CASE WHEN (cluster, seed) = (wanted_cluster, wanted_seed) THEN true ELSE _fanfold.refuse('FF003',
        format('This database has seed %s of cluster %s, not seed %s of cluster %s', seed, cluster, wanted_seed, wanted_cluster)) END
    FROM _fanfold.node
$$;

CREATE FUNCTION _fanfold.fence(seen_epoch bigint, seen_revision bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
            SELECT _fanfold.check_view(seen_epoch, seen_revision, 2, 2)
        $$;

CREATE FUNCTION _fanfold.guard_copy() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF current_setting('fanfold.guard', true) = 'off' THEN
        RETURN NULL;
    END IF;
    RAISE USING ERRCODE = 'FF002',
        MESSAGE = format('%s is a copy of a reference table: write to the reference database, not to a shard', TG_TABLE_NAME),
        HINT = 'Write through the Fanfold API, or by SQL on the reference database.';
END $$;

CREATE FUNCTION _fanfold.guard_key() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION _fanfold.incarnation(counter regclass) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), oid, counter::oid)
    FROM pg_database WHERE datname = current_database()
$$;

CREATE FUNCTION _fanfold.name_of(relation regclass) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE WHEN nspname = 'public' THEN relname::text ELSE nspname || '.' || relname END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation
$$;

CREATE FUNCTION _fanfold.raise_fence(new_epoch bigint, new_revision bigint) RETURNS void
    LANGUAGE plpgsql
    AS $_$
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
END $_$;

CREATE FUNCTION _fanfold.refuse(state text, reason text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE USING ERRCODE = state, MESSAGE = reason;
END $$;

CREATE FUNCTION _fanfold.reserve(wanted regclass, blocks integer) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION public.limit_orders() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF (SELECT count(*) FROM orders WHERE customer = NEW.customer) >= 50 THEN
        RAISE 'A customer can have at most 50 orders';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION public.touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    NEW.updated_at := now();
    RETURN NEW;
END $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE _fanfold.metadata (
    key bytea NOT NULL,
    value bytea NOT NULL,
    version bigint NOT NULL
);

CREATE TABLE _fanfold.node (
    single boolean DEFAULT true NOT NULL,
    format integer NOT NULL,
    cluster uuid NOT NULL,
    seed integer NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    copied_in text,
    CONSTRAINT node_single_check CHECK (single)
);

CREATE TABLE _fanfold.released (
    "position" bigint NOT NULL,
    relation text NOT NULL,
    old_row json NOT NULL,
    new_row json
);

CREATE SEQUENCE _fanfold.released_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE _fanfold.released_position_seq OWNED BY _fanfold.released."position";

CREATE TABLE _fanfold.schema_files (
    name text NOT NULL,
    content text NOT NULL
);

CREATE TABLE _fanfold.seeds (
    relation regclass NOT NULL,
    seed integer NOT NULL,
    counter regclass NOT NULL,
    incarnation text,
    ceiling bigint DEFAULT 0 NOT NULL
);

CREATE TABLE _fanfold.store (
    single boolean DEFAULT true NOT NULL,
    id uuid NOT NULL,
    kind text NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    CONSTRAINT store_single_check CHECK (single)
);

CREATE TABLE _fanfold.tables (
    relation regclass NOT NULL,
    sharded boolean NOT NULL,
    parent regclass
);

CREATE TABLE public.fanfold_schema_history (
    installed_rank integer NOT NULL,
    version character varying(50),
    description character varying(200) NOT NULL,
    type character varying(20) NOT NULL,
    script character varying(1000) NOT NULL,
    checksum integer,
    installed_by character varying(100) NOT NULL,
    installed_on timestamp without time zone DEFAULT now() NOT NULL,
    execution_time integer NOT NULL,
    success boolean NOT NULL
);

CREATE SEQUENCE public.invoice_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE public.order_items (
    id bigint NOT NULL,
    order_id bigint NOT NULL,
    product_id integer NOT NULL,
    quantity integer NOT NULL
);

CREATE SEQUENCE public.order_items_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.order_items_id_seq OWNED BY public.order_items.id;

CREATE TABLE public.orders (
    id bigint NOT NULL,
    customer text NOT NULL,
    invoice text DEFAULT ('INV-'::text || nextval('public.invoice_seq'::regclass)) NOT NULL,
    note text,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    nth integer
);

CREATE SEQUENCE public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.orders_id_seq OWNED BY public.orders.id;

CREATE TABLE public.products (
    id integer NOT NULL,
    name text NOT NULL,
    price numeric(8,2) NOT NULL
);

CREATE SEQUENCE public.products_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.products_id_seq OWNED BY public.products.id;

ALTER TABLE ONLY _fanfold.released ALTER COLUMN "position" SET DEFAULT nextval('_fanfold.released_position_seq'::regclass);

ALTER TABLE ONLY public.order_items ALTER COLUMN id SET DEFAULT nextval('public.order_items_id_seq'::regclass);

ALTER TABLE ONLY public.orders ALTER COLUMN id SET DEFAULT nextval('public.orders_id_seq'::regclass);

ALTER TABLE ONLY public.products ALTER COLUMN id SET DEFAULT nextval('public.products_id_seq'::regclass);

INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000100000002', '\x3042e30cc27e874404ba43fe9a99cdb7c9017b2274797065223a22534348454d415f4d49475241544544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a312c2265706f6368223a302c226e6578745f73656564223a302c22666f756e646564223a66616c73657d2c227368617264223a6e756c6c7d00', 1);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b6572003042e30cc27e874404ba43fe9a99cdb7c9', '\x', 1);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000200000003', '\x30661734a2d4fe4093889f3c2bb8fc9667017b2274797065223a2253484152445f4144444544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a322c2265706f6368223a302c226e6578745f73656564223a312c22666f756e646564223a66616c73657d2c227368617264223a7b226e616d65223a2273686172642d30222c227365656473223a5b305d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32353132372f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22434f5059494e47222c22666f756e646572223a747275652c226572726f72223a6e756c6c2c2276657273696f6e223a327d7d00', 2);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b65720030661734a2d4fe4093889f3c2bb8fc9667', '\x', 2);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026d6170000268656164657200', '\x7b22666f726d6174223a312c2276657273696f6e223a392c2265706f6368223a342c226e6578745f73656564223a322c22666f756e646564223a747275657d', 18);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026d617000027368617264000273686172642d3100', '\x7b226e616d65223a2273686172642d31222c227365656473223a5b315d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32333130392f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3135302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414354495645222c22666f756e646572223a66616c73652c226572726f72223a6e756c6c2c2276657273696f6e223a397d', 18);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000300000003', '\x300bcbf937558844ceb284a2782308f715017b2274797065223a2253484152445f4144444544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a332c2265706f6368223a302c226e6578745f73656564223a322c22666f756e646564223a66616c73657d2c227368617264223a7b226e616d65223a2273686172642d31222c227365656473223a5b315d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32333130392f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22434f5059494e47222c22666f756e646572223a66616c73652c226572726f72223a6e756c6c2c2276657273696f6e223a337d7d00', 3);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b657200300bcbf937558844ceb284a2782308f715', '\x', 3);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000001200000003', '\x309e3253bc31dc4f62ba757ae93642857e017b2274797065223a2253484152445f4348414e474544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a392c2265706f6368223a342c226e6578745f73656564223a322c22666f756e646564223a747275657d2c227368617264223a7b226e616d65223a2273686172642d31222c227365656473223a5b315d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32333130392f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3135302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414354495645222c22666f756e646572223a66616c73652c226572726f72223a6e756c6c2c2276657273696f6e223a397d7d00', 18);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b657200309e3253bc31dc4f62ba757ae93642857e', '\x', 18);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400027369676e616c00', '\x0900000000000000', 18);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000400000003', '\x3008d4a82c377549399b4fd8ad17a194ae017b2274797065223a2253484152445f4348414e474544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a342c2265706f6368223a312c226e6578745f73656564223a322c22666f756e646564223a747275657d2c227368617264223a7b226e616d65223a2273686172642d31222c227365656473223a5b315d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32333130392f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414e4e4f554e434544222c22666f756e646572223a66616c73652c226572726f72223a6e756c6c2c2276657273696f6e223a347d7d00', 4);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b6572003008d4a82c377549399b4fd8ad17a194ae', '\x', 4);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002726571756573742d6c6f67001401640a632923900b3e17c107adb19e2c67196941644e63a5eb62617c3a0422016500', '\x', 19);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002726571756573740001640a632923900b3e17c107adb19e2c67196941644e63a5eb62617c3a042201650014', '\x7b2272657175657374223a227064702f7541553149532b684f496d7a4c6e4d49326d50484168567a2f52497a38694e7847576e6f6771553d222c22737461747573223a3230312c2268656164657273223a7b22507265666572656e63652d4170706c696564223a2272657475726e3d726570726573656e746174696f6e222c22436f6e74656e742d52616e6765223a222a2f2a222c22436f6e74656e742d54797065223a226170706c69636174696f6e2f6a736f6e3b20636861727365743d7574662d38227d7d', 19);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002726571756573740001640a632923900b3e17c107adb19e2c67196941644e63a5eb62617c3a04220165001501', '\x5b7b226964223a313030303030303030313030312c22637573746f6d6572223a22646565222c22696e766f696365223a22494e562d37222c226e6f7465223a2273656e74207477696365222c22757064617465645f6174223a22323032372d30312d30345431313a35363a30352e3335353735312b30303a3030222c226e7468223a6e756c6c7d5d', 19);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000500000003', '\x30193a67cc8e57431dbdcec0605783d911017b2274797065223a2253484152445f4348414e474544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a352c2265706f6368223a322c226e6578745f73656564223a322c22666f756e646564223a747275657d2c227368617264223a7b226e616d65223a2273686172642d30222c227365656473223a5b305d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32353132372f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414e4e4f554e434544222c22666f756e646572223a747275652c226572726f72223a6e756c6c2c2276657273696f6e223a357d7d00', 5);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b65720030193a67cc8e57431dbdcec0605783d911', '\x', 5);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026578706f727400026f72646572001430855e7099e6534b40bad2712b73fe218e', '\x', 20);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026578706f727400026a6f620030855e7099e6534b40bad2712b73fe218e', '\x7b226964223a2238353565373039392d653635332d346234302d626164322d373132623733666532313865222c2273657175656e6365223a302c2272657175657374223a7b227461626c65223a226f7264657273222c227175657279223a226f726465723d637573746f6d6572222c22666f726d6174223a22435356222c22736570617261746f72223a222c222c22726177223a66616c73657d2c227374617465223a22444f4e45222c22726f7773223a31322c22657374696d617465645f726f7773223a313132302c226572726f72223a6e756c6c2c22636c61696d223a2263633937636536312d313038632d343666322d396264632d653666343336343065646230222c22617474656d707473223a312c22656e6465645f7469636b223a307d', 22);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000600000003', '\x3016bf5a0ddcc4460a8c6fa5dc162e0ea6017b2274797065223a2253484152445f4348414e474544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a362c2265706f6368223a332c226e6578745f73656564223a322c22666f756e646564223a747275657d2c227368617264223a7b226e616d65223a2273686172642d31222c227365656473223a5b315d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32333130392f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414354495645222c22666f756e646572223a66616c73652c226572726f72223a6e756c6c2c2276657273696f6e223a367d7d00', 6);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b6572003016bf5a0ddcc4460a8c6fa5dc162e0ea6', '\x', 6);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026465636973696f6e0030486e1e71ed1545bf858216b8c1ed285d', '\x66616c7365', 24);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026d617000027368617264000273686172642d3000', '\x7b226e616d65223a2273686172642d30222c227365656473223a5b305d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32353132372f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414354495645222c22666f756e646572223a747275652c226572726f72223a6e756c6c2c2276657273696f6e223a377d', 7);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000000700000003', '\x30c3ca3201a4c649cb8819d7f43385dd48017b2274797065223a2253484152445f4348414e474544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a372c2265706f6368223a342c226e6578745f73656564223a322c22666f756e646564223a747275657d2c227368617264223a7b226e616d65223a2273686172642d30222c227365656473223a5b305d2c2275726c223a22706f737467726573716c3a2f2f66616e666f6c64403132372e302e302e313a32353132372f66616e666f6c64222c227265666572656e63655f75726c223a6e756c6c2c227072696f72697479223a3130302c22726561645f6f6e6c79223a66616c73652c227068617365223a22414354495645222c22666f756e646572223a747275652c226572726f72223a6e756c6c2c2276657273696f6e223a377d7d00', 7);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b65720030c3ca3201a4c649cb8819d7f43385dd48', '\x', 7);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002746f6b656e003053da4debe0e34325a5fb79f4919fb57c', '\x00000000000000190000', 25);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026964730014026f726465725f6974656d735f69645f73657100', '\x1805f5e100', 13);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026964730014026f72646572735f69645f73657100', '\x1805f5e100', 14);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002696473001501026f726465725f6974656d735f69645f73657100', '\x19e8da9af100', 15);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002696473001501026f72646572735f69645f73657100', '\x19e8da9af100', 16);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002706f736974696f6e003053da4debe0e34325a5fb79f4919fb57c', '\x000000000000001200000003', 25);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c640002666565640002656e7472790033000000000000001100000002', '\x301ad535c846594e5a808a87060ebf10e9017b2274797065223a22534348454d415f4d49475241544544222c22686561646572223a7b22666f726d6174223a312c2276657273696f6e223a382c2265706f6368223a342c226e6578745f73656564223a322c22666f756e646564223a747275657d2c227368617264223a6e756c6c7d00', 17);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026665656400026d61726b657200301ad535c846594e5a808a87060ebf10e9', '\x', 17);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026578706f727400027369676e616c00', '\x0100000000000000', 20);
INSERT INTO _fanfold.metadata VALUES ('\x0266616e666f6c6400026465636973696f6e0030a17f2eee7d79420fbd71a7c0ac436186', '\x74727565', 26);

INSERT INTO _fanfold.node VALUES (true, 1, 'ed3ef7d2-fe25-4279-83e3-b2e3f5517c95', -1, 2, 2, '2027-01-04 11:56:00.928365+00', NULL);

INSERT INTO _fanfold.schema_files VALUES ('fanfold.yaml', 'sharded: [orders, order_items]
reference: [products]
');
INSERT INTO _fanfold.schema_files VALUES ('V1__shop.sql', 'CREATE TABLE products (id serial PRIMARY KEY, name text NOT NULL, price numeric(8, 2) NOT NULL);

CREATE SEQUENCE invoice_seq;

CREATE TABLE orders (
    id bigserial PRIMARY KEY,
    customer text NOT NULL,
    invoice text NOT NULL DEFAULT ''INV-'' || nextval(''invoice_seq''),
    note text,
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE order_items (
    id bigserial PRIMARY KEY,
    order_id bigint NOT NULL REFERENCES orders,
    product_id integer NOT NULL REFERENCES products,
    quantity integer NOT NULL
);

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.updated_at := now();
    RETURN NEW;
END $$;

CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();

CREATE FUNCTION limit_orders() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) FROM orders WHERE customer = NEW.customer) >= 50 THEN
        RAISE ''A customer can have at most 50 orders'';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER limit_orders BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION limit_orders();

INSERT INTO products (name, price) VALUES (''Tea'', 4.50), (''Pot'', 19.00);
');
INSERT INTO _fanfold.schema_files VALUES ('V2__number_orders.sql', 'ALTER TABLE orders ADD COLUMN nth integer;

UPDATE orders SET nth = numbered.nth
FROM (SELECT id, row_number() OVER (PARTITION BY customer ORDER BY id) AS nth FROM orders) numbered
WHERE numbered.id = orders.id;
');

INSERT INTO _fanfold.store VALUES (true, '4179f275-79e9-4fb0-b26f-bab551f0ac82', 'postgresql', 26);

INSERT INTO _fanfold.tables VALUES ('public.order_items', true, 'public.orders');
INSERT INTO _fanfold.tables VALUES ('public.orders', true, NULL);
INSERT INTO _fanfold.tables VALUES ('public.products', false, NULL);

INSERT INTO public.fanfold_schema_history VALUES (1, '1', 'shop', 'SQL', 'V1__shop.sql', 113178563, 'fanfold', '2027-01-04 11:56:01.548987', 82, true);
INSERT INTO public.fanfold_schema_history VALUES (2, '2', 'number orders', 'SQL', 'V2__number_orders.sql', -544801446, 'fanfold', '2027-01-04 11:56:04.642946', 192, true);

INSERT INTO public.products VALUES (1, 'Tea', 4.50);
INSERT INTO public.products VALUES (2, 'Pot', 19.00);
INSERT INTO public.products VALUES (3, 'Crème brûlée torch', 32.25);

SELECT pg_catalog.setval('_fanfold.released_position_seq', 1, false);

SELECT pg_catalog.setval('public.invoice_seq', 1, false);

SELECT pg_catalog.setval('public.order_items_id_seq', 1, false);

SELECT pg_catalog.setval('public.orders_id_seq', 1, false);

SELECT pg_catalog.setval('public.products_id_seq', 3, true);

ALTER TABLE ONLY _fanfold.metadata
    ADD CONSTRAINT metadata_pkey PRIMARY KEY (key);

ALTER TABLE ONLY _fanfold.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (single);

ALTER TABLE ONLY _fanfold.schema_files
    ADD CONSTRAINT schema_files_pkey PRIMARY KEY (name);

ALTER TABLE ONLY _fanfold.seeds
    ADD CONSTRAINT seeds_pkey PRIMARY KEY (relation, seed);

ALTER TABLE ONLY _fanfold.store
    ADD CONSTRAINT store_pkey PRIMARY KEY (single);

ALTER TABLE ONLY _fanfold.tables
    ADD CONSTRAINT tables_pkey PRIMARY KEY (relation);

ALTER TABLE ONLY public.fanfold_schema_history
    ADD CONSTRAINT fanfold_schema_history_pk PRIMARY KEY (installed_rank);

ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.products
    ADD CONSTRAINT products_pkey PRIMARY KEY (id);

CREATE INDEX fanfold_schema_history_s_idx ON public.fanfold_schema_history USING btree (success);

CREATE TRIGGER fanfold_key AFTER DELETE OR UPDATE ON public.products FOR EACH ROW EXECUTE FUNCTION _fanfold.guard_key('products', 'id');

CREATE TRIGGER fanfold_truncate BEFORE TRUNCATE ON public.products FOR EACH STATEMENT EXECUTE FUNCTION _fanfold.guard_key('products', 'id');

CREATE TRIGGER limit_orders BEFORE INSERT ON public.orders FOR EACH ROW EXECUTE FUNCTION public.limit_orders();

CREATE TRIGGER touch BEFORE UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION public.touch();

ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);

ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_product_id_fkey FOREIGN KEY (product_id) REFERENCES public.products(id);

CREATE PUBLICATION fanfold WITH (publish = 'insert, update, delete, truncate', publish_via_partition_root = true);

ALTER PUBLICATION fanfold ADD TABLE ONLY public.products;
