import {
  DefaultLogger,
  dummyPaymentHandler,
  LogLevel,
  type StockAllocationStrategy,
  type VendureConfig,
} from "@vendure/core";

process.env.VENDURE_DISABLE_TELEMETRY = "true";

// By default Vendure checks the stock before the payment, and allocates the unit only after it.
const allocateBeforePayment: StockAllocationStrategy = {
  shouldAllocateStock: (_context, _from, to) => to === "ArrangingPayment",
};

/** Vendure's defaults, on the PostgreSQL server that DATABASE_URL names. */
export function config(port: number, createTables: boolean): VendureConfig {
  return {
    apiOptions: { hostname: "127.0.0.1", port },
    authOptions: { tokenMethod: "bearer" },
    dbConnectionOptions: { type: "postgres", url: process.env.DATABASE_URL, synchronize: createTables },
    orderOptions: process.env.ALLOCATE === "before-payment" ? { stockAllocationStrategy: allocateBeforePayment } : {},
    paymentOptions: { paymentMethodHandlers: [dummyPaymentHandler] },
    logger: new DefaultLogger({ level: LogLevel.Error }),
  };
}
