/** Synthetic vehicle orders, for the `sample-orders` resource and the example workbooks. */

export interface SampleOrder {
  order_id: string;
  /** `YYYY-MM-DD`. */
  order_date: string;
  dealership: string;
  region: string;
  make: string;
  model: string;
  qty: number;
  unit_price: number;
  total: number;
  status: string;
}

export const ORDER_LABELS: Record<keyof SampleOrder, string> = {
  order_id: "Order ID",
  order_date: "Order Date",
  dealership: "Dealership",
  region: "Region",
  make: "Make",
  model: "Model",
  qty: "Qty",
  unit_price: "Unit Price",
  total: "Total",
  status: "Status",
};

// "Total Motors" tests that a data row is not mistaken for a total row.
const DEALERSHIPS: Record<string, string[]> = {
  North: ["Lakeshore Auto", "Pine Ridge Motors", "Ironwood Cars"],
  South: ["Bayou Motors", "Magnolia Auto Mall", "Total Motors"],
  East: ["Harbor Point Autos", "Liberty Cars, Inc.", "Old Mill Motors"],
  West: ["Canyon Road Motors", "Pacific Auto Plaza", "Sierra Trucks & Cars"],
};

export const REGIONS: readonly string[] = Object.keys(DEALERSHIPS);

const VEHICLES: [make: string, model: string, listPrice: number][] = [
  ["Toyota", "Corolla", 23_500],
  ["Toyota", "RAV4", 31_200],
  ["Honda", "Civic", 25_400],
  ["Honda", "CR-V", 32_100],
  ["Ford", "F-150", 44_900],
  ["Ford", "Escape", 29_800],
  ["Subaru", "Outback", 33_600],
  ["Kia", "Sorento", 34_700],
];

const STATUSES = ["Delivered", "Delivered", "Delivered", "Shipped", "Pending", "Cancelled"];
const QUANTITIES = [1, 1, 1, 1, 2, 2, 3, 5];

export const SAMPLE_YEAR = 2026;

/** A deterministic generator: the same seed produces the same orders. */
export class OrderGenerator {
  #state: number;
  #orderCount = 0;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** Returns an integer from `low` to `high`, inclusive. */
  nextInteger(low: number, high: number): number {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0;
    return low + Math.floor((this.#state / 2 ** 32) * (high - low + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.nextInteger(0, items.length - 1)];
  }

  /** Returns `count` orders of `month` (1 to 12) in date order, from `region` or from random regions. */
  generateMonth(month: number, count: number, region?: string): SampleOrder[] {
    const days = Array.from({ length: count }, () => this.nextInteger(1, 28)).sort((a, b) => a - b);
    return days.map((day) => this.#generateOrder(month, day, region ?? this.pick(REGIONS)));
  }

  #generateOrder(month: number, day: number, region: string): SampleOrder {
    const [make, model, listPrice] = this.pick(VEHICLES);
    const qty = this.pick(QUANTITIES);
    const unitPrice = listPrice + this.nextInteger(-6_000, 10_000) / 4;
    return {
      order_id: `ORD-${10_001 + this.#orderCount++}`,
      order_date: new Date(Date.UTC(SAMPLE_YEAR, month - 1, day)).toISOString().slice(0, 10),
      dealership: this.pick(DEALERSHIPS[region]),
      region,
      make,
      model,
      qty,
      unit_price: unitPrice,
      total: qty * unitPrice,
      status: this.pick(STATUSES),
    };
  }
}

/** The 120 orders of the `sample-orders` ledger. */
export function generateSampleOrders(): SampleOrder[] {
  const source = new OrderGenerator(120);
  return [1, 2, 3].flatMap((month) => source.generateMonth(month, 40));
}
