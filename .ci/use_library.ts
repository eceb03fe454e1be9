/** A program outside the checkout, with no configuration, that uses the npm package's library and its types. */
import { KardexError, SheetStore } from "kardex";

await using store = await SheetStore.open("library.db");
await store.importFile({ sheet: "stock", text: "part,price\nHex bolt,0.35\nWing nut,0.20\n" });
const { data } = await store.runSql({ sql: "SELECT part FROM stock ORDER BY price" });
// @ts-expect-error: the result's type has no such property.
const missing = data.missing;
// @ts-expect-error: the argument's type requires `sheet`.
const error = await store.query({ limit: 1 }).catch((error) => error);
console.log(JSON.stringify(data.rows), missing, error instanceof KardexError);
