CREATE TABLE branches (code text PRIMARY KEY, name text NOT NULL);
CREATE TABLE shelves (id serial PRIMARY KEY, branch text NOT NULL REFERENCES branches ON DELETE CASCADE, label text);
INSERT INTO branches VALUES ('north', 'North'), ('south', 'South');

CREATE TABLE members (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL CONSTRAINT name_not_blank CHECK (name <> ''),
    card text UNIQUE,
    branch text DEFAULT 'north' REFERENCES branches,
    sponsor_id bigint REFERENCES members,
    credit numeric NOT NULL DEFAULT 0,
    profile jsonb
);

CREATE TABLE loans (
    id bigint PRIMARY KEY,
    member_id bigint NOT NULL REFERENCES members ON DELETE CASCADE,
    shelf_id integer REFERENCES shelves,
    title text NOT NULL
);

CREATE TABLE fines (
    loan_id bigint REFERENCES loans ON DELETE CASCADE,
    number integer,
    payer_id bigint NOT NULL REFERENCES members,
    PRIMARY KEY (loan_id, number)
);

CREATE TABLE events (id bigserial, day date NOT NULL, what text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE events_new PARTITION OF events DEFAULT;

CREATE VIEW busy_members AS SELECT member_id FROM loans GROUP BY member_id HAVING count(*) > 3;
