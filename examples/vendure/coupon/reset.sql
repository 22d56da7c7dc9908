TRUNCATE "order", session CASCADE;
UPDATE promotion SET "usageLimit" = :stock;
