sharded: [orders, order_items, new_orders]
reference: [countries]
