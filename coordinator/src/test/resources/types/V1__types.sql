CREATE TYPE level AS ENUM ('low', 'mid', 'high');
CREATE TYPE pair AS (a integer, b text);
CREATE DOMAIN score AS integer CHECK (VALUE > -100);
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

CREATE TABLE "Kinds" (code text PRIMARY KEY, "Label" text COLLATE "en-US-x-icu");
INSERT INTO "Kinds" VALUES ('a', 'Zebra'), ('b', 'apple'), ('c', NULL), ('d', 'Émile');

CREATE TABLE secrets (id bigint PRIMARY KEY, kind text REFERENCES "Kinds", word text);

CREATE TABLE "Samples" (
    "Id" bigserial PRIMARY KEY,
    kind text REFERENCES "Kinds",
    size integer NOT NULL DEFAULT 0,
    small smallint,
    score score,
    amount numeric,
    real32 real,
    real64 double precision,
    flag boolean,
    day date,
    clock time,
    zoned_clock timetz,
    moment timestamp,
    instant timestamptz NOT NULL DEFAULT '2024-01-01',
    span interval,
    token uuid,
    level level,
    plain text COLLATE "C",
    word text COLLATE "en-US-x-icu",
    caseless text COLLATE caseless,
    padded char(4),
    bytes bytea,
    numbers integer[],
    during int4range,
    address inet,
    doc jsonb,
    raw json,
    pair pair,
    "we""ird ?" varchar(20),
    doubled integer GENERATED ALWAYS AS (size * 2) STORED
);

CREATE INDEX ON "Samples" (instant, "Id");
CREATE INDEX ON "Samples" (score, "Id");
CREATE INDEX ON "Samples" (word, "Id");
CREATE INDEX ON "Samples" (level, amount DESC);

CREATE TABLE "sample parts" (
    sample bigint REFERENCES "Samples" ON DELETE CASCADE,
    kind text REFERENCES "Kinds",
    weight numeric(6, 2),
    PRIMARY KEY (sample, kind)
);
