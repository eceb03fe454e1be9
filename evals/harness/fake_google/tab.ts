/** One tab of the fake spreadsheet, with methods that simulate a user's actions. Indexes are 0-based. */
import type { Json } from "../client.ts";

export type Entry = string | number | boolean;

/** Immutable. For a formula, `value` is the result that the test supplied. */
export interface FakeCell {
  value?: Entry;
  formula?: string;
  note?: string;
  numberFormat?: Json;
  bold?: boolean;
  /** The drop-down's options, after parsing as user input. */
  options?: Entry[];
}

/** Keeps its identity when it is moved. */
export interface FakeRow {
  cells: (FakeCell | undefined)[];
}

export class Tab {
  hidden = false;
  frozenRows = 0;
  /** The indexes of the columns that have a type in a Table. */
  typedColumns: number[] = [];
  /** Whether the tab has a protected range that the API caller may not edit. */
  hasForeignProtection = false;
  rows: FakeRow[] = [];

  constructor(public id: number, public title: string, rowCount = 1000, public columnCount = 26) {
    this.insertRows(0, rowCount);
  }

  /** Returns the values as the API does: without trailing blank rows and cells, and with "" for other blanks. */
  values(formulas = false): Entry[][] {
    const rows = this.rows.map(({ cells }) => {
      const row = Array.from(cells, (cell) => (formulas ? cell?.formula : undefined) ?? cell?.value ?? "");
      return row.slice(0, row.findLastIndex((value) => value !== "") + 1);
    });
    return rows.slice(0, rows.findLastIndex((row) => row.length > 0) + 1);
  }

  /** The last of the frozen rows. */
  get headerRow(): number {
    return Math.max(0, this.frozenRows - 1);
  }

  column(header: string): number {
    return this.rows[this.headerRow].cells.findIndex((cell) => cell?.value === header);
  }

  /** The index of the first row with this value under this header. */
  find(header: string, value: Entry): number {
    const column = this.column(header);
    return this.rows.findIndex(({ cells }) => cells[column]?.value === value);
  }

  /** The rows under the header that hold more than an id, by header and without their blanks. */
  records(): Record<string, Entry>[] {
    const [header, ...rows] = this.values().slice(this.headerRow);
    return rows
      .map((row) =>
        Object.fromEntries(row.flatMap((value, index) => value === "" ? [] : [[header[index] ?? "", value]]))
      )
      .filter((record) => Object.keys(record).some((name) => name !== "_id"));
  }

  cell(row: number, header: string): FakeCell {
    return this.rows[row].cells[this.column(header)] ?? {};
  }

  patch(row: number, column: number, changes: FakeCell): void {
    this.rows[row].cells[column] = { ...this.rows[row].cells[column], ...changes };
  }

  type(row: number, column: number | string, value: Entry, formula?: string): void {
    const index = typeof column === "string" ? this.column(column) : column;
    this.patch(row, index, { value: value === "" ? undefined : value, formula });
  }

  /** Types into the row that has this `_id`. */
  edit(id: number, values: Record<string, Entry>): void {
    this.fill(this.find("_id", id), values);
  }

  fill(row: number, values: Record<string, Entry>): void {
    for (const [header, value] of Object.entries(values)) this.type(row, header, value);
  }

  addRow(values: Record<string, Entry>, index = this.values().length): void {
    this.insertRows(index);
    this.fill(index, values);
  }

  addColumn(header: string, index = this.columnCount): void {
    const { headerRow } = this;
    this.#eachRow((cells) => cells.splice(index, 0, undefined));
    this.columnCount++;
    this.type(headerRow, index, header);
  }

  insertRows(index: number, count = 1): void {
    if (index < this.frozenRows) this.frozenRows += count;
    this.rows = this.rows.slice(0, index).concat(
      Array.from({ length: count }, () => ({ cells: [] })),
      this.rows.slice(index),
    );
  }

  deleteRows(index: number, count = 1): void {
    this.rows.splice(index, count);
  }

  moveRow(from: number, to: number): void {
    this.rows.splice(to, 0, ...this.rows.splice(from, 1));
  }

  deleteColumn(index: number): void {
    this.#eachRow((cells) => cells.splice(index, 1));
    this.columnCount--;
  }

  moveColumn(from: number, to: number): void {
    this.#eachRow((cells) => cells.splice(to, 0, ...cells.splice(from, 1)));
  }

  /** Simulates Format > Convert to table, with a column type for each of `typedHeaders`. */
  convertToTable(typedHeaders: string[]): void {
    this.typedColumns = typedHeaders.map((header) => this.column(header));
  }

  /** Sorts the rows under the header. Blanks come last either way, and numbers before text. */
  sort(column: number, descending = false): void {
    const body = this.rows.splice(this.headerRow + 1);
    const { filled = [], blank = [] } = Object.groupBy(
      body,
      ({ cells }) => cells[column]?.value === undefined ? "blank" : "filled",
    );
    filled.sort((first, second) => {
      const [a, b] = [first, second].map(({ cells }) => cells[column]?.value as Entry);
      const order = typeof a !== typeof b ? (typeof a === "number" ? -1 : 1) : a < b ? -1 : Number(a > b);
      return descending ? -order : order;
    });
    this.rows = this.rows.concat(filled, blank);
  }

  copy(id: number, title: string): Tab {
    const rows = this.rows.map(({ cells }) => ({ cells: [...cells] }));
    return Object.assign(new Tab(id, title, 0), this, { id, title, rows });
  }

  /** Returns a function that restores the tab's current state. */
  checkpoint(): () => void {
    const saved = { ...this, rows: [...this.rows] };
    const cells = this.rows.map((row) => [...row.cells]);
    return () => {
      Object.assign(this, saved);
      this.rows.forEach((row, index) => row.cells = cells[index]);
    };
  }

  #eachRow(change: (cells: FakeRow["cells"]) => void): void {
    for (const { cells } of this.rows) {
      cells.length = this.columnCount;
      change(cells);
    }
  }
}
