-- Vendure keeps no counter of a coupon's uses, and counts the orders that have the coupon.
SELECT "usageLimit" - (
  SELECT count(*) FROM "order" JOIN order_promotions_promotion ON "orderId" = id WHERE state = 'PaymentSettled'
) FROM promotion;
