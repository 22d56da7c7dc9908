TRUNCATE "order", session CASCADE;
UPDATE stock_level SET "stockOnHand" = :stock, "stockAllocated" = 0;
