sharded: [orders, order_items]
reference: [products]
