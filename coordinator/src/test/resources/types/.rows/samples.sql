CREATE FUNCTION pg_temp.pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
    RETURN choices[1 + floor(random() * cardinality(choices))];

SELECT setseed(:seed / 100.0);

-- The instants of each shard begin later than those of the one before, as when shards are added over time.
INSERT INTO "Samples" (kind, size, small, score, amount, real32, real64, flag, day, clock, zoned_clock, moment, instant, span, token,
                       level, plain, word, caseless, padded, bytes, numbers, during, address, doc, raw, pair, "we""ird ?")
SELECT pg_temp.pick('a', 'b', 'c', 'd', NULL),
       floor(random() * 1000),
       pg_temp.pick('-32768', '-10', '-9', '0', '9', '10', '32767', NULL)::smallint,
       nullif(floor(random() * 20) - 5, 3),
       pg_temp.pick('NaN', 'Infinity', '-Infinity', '0', '0.00', '1', '1.0', '1.05', '1.5', '-1.5', '-1.05', '-0.001', '10', '9.99',
                    '123456789012345678901234567890.123456789', NULL)::numeric,
       pg_temp.pick('NaN', 'Infinity', '-0', '0', '0.1', '1e-30', '3.4e38', '-2.5', NULL)::real,
       pg_temp.pick('NaN', '-Infinity', '-0', '0', '0.1', '0.10000000000000002', '5e-324', '1e20', '-1e300', NULL)::float8,
       pg_temp.pick('t', 'f', NULL)::boolean,
       pg_temp.pick('infinity', '-infinity', '0044-03-15 BC', '0044-01-01 BC', '0100-06-01 BC', '0001-01-01', '1899-12-31', '2024-02-29',
                    '9999-12-31', '10000-01-01', NULL)::date,
       pg_temp.pick('00:00', '10:00', '10:00:00.5', '10:00:00.05', '24:00', NULL)::time,
       pg_temp.pick('10:00+02', '09:00+00', '08:00+00', NULL)::timetz,
       pg_temp.pick('infinity', '-infinity', '0044-03-15 10:00 BC', '0044-03-15 10:00:00.5 BC', '2024-01-01 10:00', '2024-01-01 10:00:00.000001',
                    '2024-01-01 10:00:00.5', '12345-01-01', NULL)::timestamp,
       CASE WHEN n % 50 = 0 THEN pg_temp.pick('infinity', '0044-03-15 10:00+01 BC')::timestamptz
            ELSE timestamptz '2024-01-01' + (:seed * 200 + floor(random() * 600)) * interval '0.25 seconds' END,
       pg_temp.pick('1 month', '30 days', '29 days 25 hours', '-1 second', '0', NULL)::interval,
       CASE WHEN n % 9 > 0 THEN md5(random()::text)::uuid END,
       pg_temp.pick('low', 'mid', 'high', NULL)::level,
       pg_temp.pick('', 'a', 'B', U&'\+01F600', U&'\FF21', E'tab\there', E'line\nbreak\r', 'q"uo''te', E'back\\slash', '\N', 'NULL', '=2+3',
                    E'\x01', ' edge ', NULL),
       pg_temp.pick('a', 'B', 'c', 'D', 'é', 'E', 'ß', 'ss', 'a b', 'a-b', 'the fat cats', NULL),
       pg_temp.pick('a', 'A', 'b', 'B', NULL),
       pg_temp.pick('a', 'a ', E'a\x01', 'ab', '', NULL),
       pg_temp.pick('\x', '\x00', '\x7f', '\x80', '\xff00', NULL)::bytea,
       pg_temp.pick('{}', '{1}', '{1,2}', '{2}', '{10}', '{NULL}', NULL)::integer[],
       pg_temp.pick('empty', '[1,5)', '[2,3)', '(,4)', '[5,9)', '[10,)', NULL)::int4range,
       pg_temp.pick('192.0.2.9', '192.0.2.10', '192.0.2.0/24', '::1', NULL)::inet,
       pg_temp.pick('null', '1', '"x"', '[1, 2]', '{"a": 10, "b": {"c": "x"}}', '{"a": 9, "b": {"c": "Y"}}', NULL)::jsonb,
       pg_temp.pick('{"z": 1,  "a": [true]}', '1.10', NULL)::json,
       pg_temp.pick('(1,a)', '(1,)', '(,)', '(2,"x,y")', NULL)::pair,
       pg_temp.pick('x', '?', '$1', NULL)
FROM generate_series(1, :count) n;

INSERT INTO "sample parts"
SELECT "Id", code, round((random() * 10)::numeric, 2) FROM "Samples", "Kinds" WHERE ("Id" + ascii(code) * size) % 3 = 0;

ANALYZE;
