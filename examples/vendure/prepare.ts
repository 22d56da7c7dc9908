// Creates Vendure's tables, the one product that is on sale, and a coupon.
import {
  bootstrap,
  LanguageCode,
  Populator,
  ProductService,
  ProductVariantService,
  PromotionService,
  RequestContextService,
} from "@vendure/core";
import { config } from "./config.js";

// Three tickets are on sale, or else three uses of the coupon.
const stockOnHand = process.env.SALE === "coupon" ? 1_000_000 : 3;

const app = await bootstrap(config(0, true));
await app.get(Populator).populateInitialData({
  defaultLanguage: LanguageCode.en,
  defaultZone: "Europe",
  countries: [{ code: "GB", name: "United Kingdom", zone: "Europe" }],
  taxRates: [{ name: "Standard", percentage: 20 }],
  shippingMethods: [{ name: "Post", price: 100 }],
  paymentMethods: [
    {
      name: "card",
      handler: { code: "dummy-payment-handler", arguments: [{ name: "automaticSettle", value: "true" }] },
    },
  ],
  collections: [],
});

const context = await app.get(RequestContextService).create({ apiType: "admin" });
const translations = [{ languageCode: LanguageCode.en, name: "Ticket", slug: "ticket", description: "" }];
const product = await app.get(ProductService).create(context, { translations });
await app
  .get(ProductVariantService)
  .create(context, [{ productId: product.id, sku: "ticket", price: 1000, stockOnHand, translations }]);
await app.get(PromotionService).createPromotion(context, {
  enabled: true,
  couponCode: "HALF",
  usageLimit: 3,
  conditions: [],
  actions: [{ code: "order_percentage_discount", arguments: [{ name: "discount", value: "50" }] }],
  translations,
});
await app.close();
