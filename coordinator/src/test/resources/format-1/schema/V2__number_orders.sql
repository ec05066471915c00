ALTER TABLE orders ADD COLUMN nth integer;

UPDATE orders SET nth = numbered.nth
FROM (SELECT id, row_number() OVER (PARTITION BY customer ORDER BY id) AS nth FROM orders) numbered
WHERE numbered.id = orders.id;
