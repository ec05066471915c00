CREATE INDEX ON orders (status, created_at, id);
CREATE INDEX ON orders (customer, id);
CREATE INDEX ON orders (total DESC, created_at, id);
CREATE INDEX ON orders (paid_at, id);
CREATE INDEX ON order_items (order_id);
