// One instance of the shop. Run: node dist/shop.js PORT
import { bootstrap } from "@vendure/core";
import { config } from "./config.js";

await bootstrap(config(Number(process.argv[2]), false));
