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
            SELECT _fanfold.check_view(seen_epoch, seen_revision, 4, 2)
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
    START WITH 1000000000001
    INCREMENT BY 1
    MINVALUE 1000000000001
    MAXVALUE 1999999999999
    CACHE 1000;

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
    START WITH 1000000000001
    INCREMENT BY 1
    MINVALUE 1000000000001
    MAXVALUE 1999999999999
    CACHE 1000;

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

INSERT INTO _fanfold.node VALUES (true, 1, 'ed3ef7d2-fe25-4279-83e3-b2e3f5517c95', 1, 4, 2, '2027-01-04 11:56:02.001568+00', '1799063760.499016/16384/16386');

INSERT INTO _fanfold.seeds VALUES ('public.order_items', 1, 'public.order_items_id_seq', '1799063760.499016/16384/16458', 1000100000000);
INSERT INTO _fanfold.seeds VALUES ('public.orders', 1, 'public.orders_id_seq', '1799063760.499016/16384/16447', 1000100000000);

INSERT INTO _fanfold.tables VALUES ('public.order_items', true, 'public.orders');
INSERT INTO _fanfold.tables VALUES ('public.orders', true, NULL);
INSERT INTO _fanfold.tables VALUES ('public.products', false, NULL);

INSERT INTO public.fanfold_schema_history VALUES (1, '1', 'shop', 'SQL', 'V1__shop.sql', 113178563, 'fanfold', '2027-01-04 11:56:02.113356', 21, true);
INSERT INTO public.fanfold_schema_history VALUES (2, '2', 'number orders', 'SQL', 'V2__number_orders.sql', -544801446, 'fanfold', '2027-01-04 11:56:04.757513', 34, true);

INSERT INTO public.order_items VALUES (1000000000001, 1000000000001, 2, 1);
INSERT INTO public.order_items VALUES (1000000000002, 1000000000002, 3, 3);

INSERT INTO public.orders VALUES (1000000000003, 'ann', 'INV-3', '', '2027-01-04 11:56:04.757513+00', 1);
INSERT INTO public.orders VALUES (1000000000201, 'ann', 'INV-5', NULL, '2027-01-04 11:56:04.757513+00', 2);
INSERT INTO public.orders VALUES (1000000000001, 'bob', 'INV-1', NULL, '2027-01-04 11:56:04.757513+00', 1);
INSERT INTO public.orders VALUES (1000000000004, 'bob', 'INV-4', 'two
lines', '2027-01-04 11:56:04.757513+00', 2);
INSERT INTO public.orders VALUES (1000000000202, 'bob', 'INV-6', NULL, '2027-01-04 11:56:04.757513+00', 3);
INSERT INTO public.orders VALUES (1000000000002, 'zoë', 'INV-2', 'it''s "urgent", really', '2027-01-04 11:56:04.757513+00', 1);
INSERT INTO public.orders VALUES (1000000001001, 'dee', 'INV-7', 'sent twice', '2027-01-04 11:56:05.355751+00', NULL);

INSERT INTO public.products VALUES (1, 'Tea', 4.50);
INSERT INTO public.products VALUES (2, 'Pot', 19.00);
INSERT INTO public.products VALUES (3, 'Crème brûlée torch', 32.25);

SELECT pg_catalog.setval('_fanfold.released_position_seq', 1, false);

SELECT pg_catalog.setval('public.invoice_seq', 7, true);

SELECT pg_catalog.setval('public.order_items_id_seq', 1000000002000, true);

SELECT pg_catalog.setval('public.orders_id_seq', 1000000002000, true);

SELECT pg_catalog.setval('public.products_id_seq', 3, true);

ALTER TABLE ONLY _fanfold.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (single);

ALTER TABLE ONLY _fanfold.schema_files
    ADD CONSTRAINT schema_files_pkey PRIMARY KEY (name);

ALTER TABLE ONLY _fanfold.seeds
    ADD CONSTRAINT seeds_pkey PRIMARY KEY (relation, seed);

ALTER TABLE ONLY _fanfold.tables
    ADD CONSTRAINT tables_pkey PRIMARY KEY (relation);

ALTER TABLE ONLY public.fanfold_schema_history
    ADD CONSTRAINT fanfold_schema_history_pk PRIMARY KEY (installed_rank);

ALTER TABLE public.order_items
    ADD CONSTRAINT fanfold_seed CHECK (((id >= '1000000000000'::bigint) AND (id <= '1999999999999'::bigint))) NOT VALID;

ALTER TABLE public.orders
    ADD CONSTRAINT fanfold_seed CHECK (((id >= '1000000000000'::bigint) AND (id <= '1999999999999'::bigint))) NOT VALID;

ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.products
    ADD CONSTRAINT products_pkey PRIMARY KEY (id);

CREATE INDEX fanfold_schema_history_s_idx ON public.fanfold_schema_history USING btree (success);

CREATE TRIGGER fanfold_copy BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.products FOR EACH STATEMENT EXECUTE FUNCTION _fanfold.guard_copy();

CREATE TRIGGER limit_orders BEFORE INSERT ON public.orders FOR EACH ROW EXECUTE FUNCTION public.limit_orders();

CREATE TRIGGER touch BEFORE UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION public.touch();

ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);

ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_product_id_fkey FOREIGN KEY (product_id) REFERENCES public.products(id);
