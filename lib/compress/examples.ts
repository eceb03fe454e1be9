import { Grid } from "../tabular/grid.ts";
import { encodeAnchor } from "./anchor.ts";
import { generateSampleOrders, ORDER_LABELS, type SampleOrder } from "./sample_orders.ts";
import { toLines } from "./sheet_text.ts";

export interface BundledExample {
  name: string;
  description: string;
  /** In the anchor encoding. */
  text(): string;
}

export const EXAMPLES: readonly BundledExample[] = [{
  name: "sample-orders",
  description: "A made-up ledger of 120 vehicle orders, in the anchor encoding",
  text() {
    const fields = Object.keys(ORDER_LABELS) as (keyof SampleOrder)[];
    const rows = [ORDER_LABELS, ...generateSampleOrders()].map((row) => fields.map((field) => row[field]));
    return encodeAnchor(toLines(Grid.of(rows)));
  },
}];
