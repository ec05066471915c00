sharded: [orders, order_items]
reference: [countries, products]
