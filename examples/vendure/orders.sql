-- The buyer of each paid order. The flows make the buyer's number their email address.
SELECT split_part("emailAddress", '@', 1)
FROM "order" JOIN customer ON customer.id = "customerId"
WHERE state = 'PaymentSettled';
