CREATE TABLE countries (code text PRIMARY KEY, name text NOT NULL);
INSERT INTO countries SELECT 'C' || n, 'Country ' || n FROM generate_series(0, 19) n;

CREATE TABLE orders (
    id bigint PRIMARY KEY,
    created_at timestamptz NOT NULL,
    status text NOT NULL,
    customer text COLLATE "en-US-x-icu" NOT NULL,
    country_code text NOT NULL,
    total numeric(12, 2) NOT NULL,
    -- The last shard has all the recent values, as a new shard would.
    paid_at timestamptz NOT NULL
);

CREATE TABLE order_items (id bigint PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders, quantity integer NOT NULL);

-- The table that inserts go to, so that they do not change what the reads find.
CREATE TABLE new_orders (
    id bigint PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    status text NOT NULL,
    customer text NOT NULL,
    total numeric(12, 2) NOT NULL
);
CREATE INDEX ON new_orders (created_at, id);
