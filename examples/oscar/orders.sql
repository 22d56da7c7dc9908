-- The buyer of each paid order. The flow makes the buyer's number their email address.
SELECT split_part(guest_email, '@', 1)
FROM order_order JOIN payment_source ON order_id = order_order.id
WHERE amount_debited = total_incl_tax;
