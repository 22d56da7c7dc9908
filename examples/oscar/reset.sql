TRUNCATE order_order, basket_basket, django_session CASCADE;
UPDATE partner_stockrecord SET num_in_stock = :stock, num_allocated = 0;
