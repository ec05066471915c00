INSERT INTO countries VALUES
    ('BR', 'Brazil'), ('CA', 'Canada'), ('DE', 'Germany'), ('FR', 'France'), ('GB', 'United Kingdom'),
    ('IN', 'India'), ('JP', 'Japan'), ('NG', 'Nigeria'), ('TR', 'Türkiye'), ('US', 'United States');

INSERT INTO products (name, price)
SELECT material || ' ' || thing, 4.99 + 3 * m + 7 * t
FROM unnest(ARRAY['Oak', 'Steel', 'Glass', 'Bamboo', 'Copper']) WITH ORDINALITY a (material, m),
     unnest(ARRAY['lamp', 'shelf', 'bowl', 'stool', 'clock', 'tray', 'vase', 'frame']) WITH ORDINALITY b (thing, t)
ORDER BY m, t;
