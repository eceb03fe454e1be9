/** The fields of extract_orders, and its totals, which are computed here rather than by the model. */
import { formatCount } from "../errors.ts";
import type { ExtractedRecord, Field } from "./fields.ts";

export const ORDER_FIELDS: readonly Field[] = [
  { name: "order_id", type: "text", description: "The order's number or reference" },
  { name: "order_date", type: "date" },
  { name: "dealership", type: "text", description: "The dealer that took the order" },
  { name: "region", type: "text", description: "The region's name alone; it may stand in a banner" },
  { name: "make", type: "text", description: "The vehicle's manufacturer" },
  { name: "model", type: "text", description: "The vehicle's model" },
  { name: "qty", type: "integer", description: "How many were ordered" },
  { name: "unit_price", type: "number" },
  { name: "total", type: "number", description: "The amount of this one order" },
  { name: "status", type: "text" },
];

export interface PricedOrders {
  orders: ExtractedRecord[];
  total_revenue: number;
  warnings: string[];
}

/** Amounts are summed as integer ten-thousandths, to avoid floating-point rounding errors. */
const FIXED_POINT_SCALE = 10_000;
const TOTAL_TOLERANCE = 0.005;

export function computeOrderTotals(records: ExtractedRecord[]): PricedOrders {
  const computed: number[] = [];
  const differing: number[] = [];
  const unpriced: number[] = [];
  let units = 0;
  const orders = records.map((order) => {
    const { _row, qty, unit_price: price, total: given } = order;
    const product = typeof qty === "number" && typeof price === "number"
      ? Math.round(qty * price * FIXED_POINT_SCALE) / FIXED_POINT_SCALE
      : undefined;
    const total = typeof given === "number" ? given : product;
    if (total === undefined) unpriced.push(_row);
    else if (given === null) computed.push(_row);
    else if (product !== undefined && Math.abs(total - product) > TOTAL_TOLERANCE) differing.push(_row);
    units += Math.round((total ?? 0) * FIXED_POINT_SCALE);
    return { ...order, total: total ?? null };
  });
  const notes: [rows: number[], text: string][] = [
    [unpriced, "there is no total, so total_revenue has nothing from it"],
    [computed, "the sheet gives no total, so qty times unit_price is used"],
    [differing, "the sheet's total is not qty times unit_price; the sheet's total is used"],
  ];
  const warnings = notes.filter(([rows]) => rows.length > 0)
    .map(([rows, text]) => `For ${formatCount(rows.length, "order")}, first in row ${rows[0]}, ${text}.`);
  return { orders, total_revenue: units / FIXED_POINT_SCALE, warnings };
}
