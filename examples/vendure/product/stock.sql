SELECT "stockOnHand" - "stockAllocated" FROM stock_level;
