-- Oscar allocates a unit at the checkout, and takes it out of the stock when it is shipped.
SELECT num_in_stock - num_allocated FROM partner_stockrecord;
