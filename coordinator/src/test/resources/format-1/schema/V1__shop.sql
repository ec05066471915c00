CREATE TABLE products (id serial PRIMARY KEY, name text NOT NULL, price numeric(8, 2) NOT NULL);

CREATE SEQUENCE invoice_seq;

CREATE TABLE orders (
    id bigserial PRIMARY KEY,
    customer text NOT NULL,
    invoice text NOT NULL DEFAULT 'INV-' || nextval('invoice_seq'),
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
        RAISE 'A customer can have at most 50 orders';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER limit_orders BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION limit_orders();

INSERT INTO products (name, price) VALUES ('Tea', 4.50), ('Pot', 19.00);
