-- Orders :first to :last, at random times of the past year, each with one or two items.
WITH made AS (
    INSERT INTO orders (created_at, status, customer, country_code, total, note)
    SELECT date_trunc('second', now() - random() * interval '365 days'),
           (ARRAY['pending', 'paid', 'paid', 'paid', 'shipped', 'shipped', 'cancelled'])[1 + n % 7]::order_status,
           'Customer ' || n * 7919::bigint % 50000,
           (SELECT array_agg(code) FROM countries)[1 + floor(random() * 10)],
           round((10 + random() * 490)::numeric, 2),
           CASE WHEN n % 10 = 0 THEN 'Leave it at the door' END
    FROM generate_series(:first, :last) n
    RETURNING id
)
INSERT INTO order_items (order_id, product_id, quantity)
SELECT id, 1 + floor(random() * 40), 1 + floor(random() * 3)
FROM made, generate_series(1, CASE WHEN id % 4 = 0 THEN 2 ELSE 1 END);
