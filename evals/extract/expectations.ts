/** Grades an extraction of the dealer-group workbook against its ground-truth orders. */
import { ORDER_LABELS, REGIONS, type SampleOrder } from "../../lib/compress/sample_orders.ts";
import { formatCount } from "../../lib/errors.ts";
import { sumRevenue } from "../examples/workbooks.ts";

export type ExtractedOrder = Record<string, unknown>;

export interface Verdict {
  name: string;
  passed: boolean;
  detail: string;
}

const FIELDS = Object.keys(ORDER_LABELS) as (keyof SampleOrder)[];
const TOTAL_TOLERANCE = 0.005;

export function gradeExtraction(orders: ExtractedOrder[], revenue: number, truth: SampleOrder[]): Verdict[] {
  const expectedById = new Map<unknown, SampleOrder>(truth.map((order) => [order.order_id, order]));
  const regions = [...new Set(orders.map((order) => String(order.region)))].sort();
  const ids = new Set(orders.map((order) => order.order_id));
  const incomplete = orders.filter((order) => FIELDS.some((field) => (order[field] ?? "") === ""));
  const altered = orders.filter((order) =>
    FIELDS.some((field) => order[field] !== expectedById.get(order.order_id)?.[field])
  );
  const inconsistent = orders.filter(({ qty, unit_price, total }) =>
    !isNear(Number(qty) * Number(unit_price), Number(total))
  );
  const sum = sumRevenue(orders.map(({ total }) => ({ total: Number(total) })));
  const none = (name: string, wrong: ExtractedOrder[]): Verdict => {
    const first = wrong[0] ? `, first ${wrong[0].order_id}` : "";
    const detail = `${wrong.length} of ${formatCount(orders.length, "order")} wrong${first}`;
    return { name, passed: orders.length > 0 && wrong.length === 0, detail };
  };
  return [
    {
      name: "all four regions",
      passed: regions.join() === REGIONS.toSorted().join(),
      detail: regions.join(", ") || "none",
    },
    {
      name: "the exact count",
      passed: orders.length === truth.length && ids.size === truth.length,
      detail: `${formatCount(orders.length, "order")} with ${
        formatCount(ids.size, "id")
      }, of ${truth.length}`,
    },
    none("every required field", incomplete),
    none("values from the sheet", altered),
    {
      name: "consistent totals",
      passed: inconsistent.length === 0 && isNear(revenue, sum) && isNear(revenue, sumRevenue(truth)),
      detail: `revenue ${revenue} of ${sumRevenue(truth)}; ${inconsistent.length} not qty times unit_price`,
    },
  ];
}

function isNear(a: number, b: number): boolean {
  return Math.abs(a - b) < TOTAL_TOLERANCE;
}
