/** The two example workbooks, each with its ground-truth orders. */
import { type Cell, type CellValue, type MergeRange, type WriteSheet, writeXlsx } from "hucre";
import {
  generateSampleOrders,
  ORDER_LABELS,
  OrderGenerator,
  REGIONS,
  SAMPLE_YEAR,
  type SampleOrder,
} from "../../lib/compress/sample_orders.ts";

export interface Example {
  /** An xlsx file. */
  bytes: Uint8Array;
  /** In worksheet order, with each status as written in its cell. */
  orders: SampleOrder[];
}

type Field = keyof SampleOrder;

const ALL_FIELDS = Object.keys(ORDER_LABELS) as Field[];
const BLOCK_FIELDS = ALL_FIELDS.filter((field) => field !== "region");
const MONTHS = ["January", "February", "March"];
const MONEY_FORMAT = '"$"#,##0.00';

class Layout {
  readonly #rows: CellValue[][] = [];
  readonly #cells = new Map<string, Partial<Cell>>();
  readonly #merges: MergeRange[] = [];

  constructor(readonly fields: Field[]) {}

  addBlankRows(rows = 1): void {
    for (let row = 0; row < rows; row++) this.#rows.push([]);
  }

  addNote(text: string): void {
    this.#rows.push([text]);
  }

  addSectionHeader(text: string): void {
    this.#mergeNextRow(this.fields.length);
    this.#add([text], true);
  }

  addHeader(): void {
    this.#add(this.fields.map((field) => ORDER_LABELS[field]), true);
  }

  addOrder(order: SampleOrder): void {
    const values = { ...order, order_date: new Date(order.order_date) };
    this.#add(this.fields.map((field) => values[field]), false);
  }

  addTotal(label: string, orders: SampleOrder[]): void {
    const values: Partial<Record<Field, CellValue>> = {
      order_id: label,
      qty: orders.reduce((sum, order) => sum + order.qty, 0),
      total: sumRevenue(orders),
    };
    this.#mergeNextRow(this.fields.indexOf("qty"));
    this.#add(this.fields.map((field) => values[field] ?? null), true);
  }

  toWorksheet(name: string): WriteSheet {
    const columns = this.fields.map((field) => ({ width: field === "dealership" ? 24 : 15 }));
    return { name, columns, rows: this.#rows, cells: this.#cells, merges: this.#merges };
  }

  #mergeNextRow(width: number): void {
    const row = this.#rows.length;
    this.#merges.push({ startRow: row, endRow: row, startCol: 0, endCol: width - 1 });
  }

  #add(values: CellValue[], bold: boolean): void {
    values.forEach((value, column) => {
      const isMoney = typeof value === "number" && this.fields[column] !== "qty";
      if (value === null || !(bold || isMoney)) return;
      const style = { font: { bold }, numFmt: isMoney ? MONEY_FORMAT : undefined };
      this.#cells.set(`${this.#rows.length},${column}`, { value, style });
    });
    this.#rows.push(values);
  }
}

/** Prices are multiples of 0.25, so their floating-point sum is exact. */
export function sumRevenue(orders: readonly { total: number }[]): number {
  return orders.reduce((sum, order) => sum + order.total, 0);
}

/** A plain ledger: one header, then 120 orders, on the worksheet "Orders". */
export async function buildSampleOrdersWorkbook(): Promise<Example> {
  const orders = generateSampleOrders();
  const layout = new Layout(ALL_FIELDS);
  layout.addHeader();
  for (const order of orders) layout.addOrder(order);
  return { bytes: await writeXlsx({ sheets: [layout.toWorksheet("Orders")] }), orders };
}

/**
 * A formatted report on the worksheet "Q1 Orders": a title, then four regions of three months each. The
 * region appears only in a section header. Each month repeats the column header and ends in a subtotal.
 */
export async function buildDealerGroupWorkbook(seed = 7): Promise<Example> {
  const generator = new OrderGenerator(seed);
  const layout = new Layout(BLOCK_FIELDS);
  const orders: SampleOrder[] = [];
  layout.addSectionHeader("Crossroads Dealer Group: Vehicle Orders");
  layout.addSectionHeader(`First quarter ${SAMPLE_YEAR}, all regions`);
  for (const region of REGIONS) {
    layout.addBlankRows(generator.nextInteger(1, 3));
    layout.addSectionHeader(`Region: ${region}`);
    const regionOrders = MONTHS.flatMap((_, index) => addMonth(layout, generator, region, index + 1));
    layout.addTotal(`${region} Region Total`, regionOrders);
    orders.push(...regionOrders);
  }
  layout.addBlankRows(2);
  layout.addTotal("GRAND TOTAL", orders);
  layout.addBlankRows();
  layout.addNote("Prices are in US dollars and exclude tax. Cancelled orders are included in the totals.");
  layout.addNote("Confidential: for internal use only.");
  return { bytes: await writeXlsx({ sheets: [layout.toWorksheet("Q1 Orders")] }), orders };
}

function addMonth(layout: Layout, generator: OrderGenerator, region: string, month: number): SampleOrder[] {
  const orders = generator.generateMonth(month, generator.nextInteger(34, 44), region).map((order) => {
    const { status } = order;
    return { ...order, status: generator.pick([status, status, status.toUpperCase(), status.toLowerCase()]) };
  });
  layout.addSectionHeader(`${MONTHS[month - 1]} ${SAMPLE_YEAR}`);
  layout.addHeader();
  const blankRowAfter = generator.nextInteger(0, orders.length * 3);
  orders.forEach((order, index) => {
    layout.addOrder(order);
    if (index === blankRowAfter) layout.addBlankRows();
  });
  layout.addTotal(`${MONTHS[month - 1]} Subtotal`, orders);
  layout.addBlankRows(generator.nextInteger(1, 2));
  return orders;
}
