/** Turns the values of one result column into columns. */
import { Buffer } from "node:buffer";
import { formatCount, formatValue, formatValueList, KardexError } from "../../errors.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import type { StoredValue } from "../../values/mod.ts";
import type { Pivot } from "../catalog/view.ts";
import { createNameAllocator } from "./column_names.ts";
import { type ResultColumn, type ResultRows, serializeResultCell } from "./result_values.ts";

const MAX_PIVOT_COLUMNS = 500;
const MAX_PIVOT_CELLS = 1_000_000;
const MAX_PIVOT_CHARACTERS = 50_000_000;
const NULL_HEADER = "(empty)";

/**
 * Returns one row for each combination of `pivot.rows`, in order of first appearance, and one column for each value of
 * `pivot.column`, in ascending order. Numbers that fall in the same cell are summed.
 */
export async function pivotRows(
  pages: AsyncIterable<ResultRows>,
  pivot: Pivot,
): Promise<ResultRows & { warnings: string[] }> {
  let table: PivotTable | undefined;
  for await (const { columns, rows } of pages) {
    table ??= new PivotTable(columns, pivot);
    for (const row of rows) table.addRow(row);
  }
  return (table as PivotTable).build();
}

/** Returns the index of the result column `name`, which the argument `argumentName` gave. */
export function findResultColumn(
  columns: readonly { name: string }[],
  name: string,
  argumentName: string,
): number {
  const names = columns.map((column) => column.name);
  const index = names.includes(name)
    ? names.indexOf(name)
    : names.findIndex((other) => other.toLowerCase() === name.toLowerCase());
  if (index >= 0) return index;
  throw new KardexError(
    "validation",
    `${argumentName} names ${formatValue(name)}, but the query's result columns are ${
      formatValueList(names)
    }.`,
    { reason: "unknown_column", column: name, suggestions: suggestSimilar(name, names) },
  );
}

class PivotTable {
  readonly #keyIndexes: number[];
  readonly #headerIndex: number;
  readonly #valueIndex: number;
  /** The cells of each row by header, keyed by the JSON of the row's key values. */
  readonly #rows = new Map<string, Map<StoredValue, StoredValue>>();
  readonly #headers = new Set<StoredValue>();
  #summedCount = 0;
  #characterCount = 0;

  constructor(readonly columns: ResultColumn[], pivot: Pivot) {
    this.#keyIndexes = pivot.rows.map((name) => findResultColumn(columns, name, "pivot.rows"));
    this.#headerIndex = findResultColumn(columns, pivot.column, "pivot.column");
    this.#valueIndex = findResultColumn(columns, pivot.value, "pivot.value");
    if (new Set([...this.#keyIndexes, this.#headerIndex, this.#valueIndex]).size < pivot.rows.length + 2) {
      throw new KardexError(
        "validation",
        "pivot.rows, pivot.column and pivot.value must name different columns.",
        {
          reason: "invalid_pivot",
        },
      );
    }
  }

  addRow(row: readonly StoredValue[]): void {
    const key = JSON.stringify(this.#keyIndexes.map((index) => row[index]));
    const [header, value] = [row[this.#headerIndex], row[this.#valueIndex]];
    if (!this.#rows.has(key)) this.#characterCount += key.length;
    if (typeof value === "string") this.#characterCount += value.length;
    const cells = this.#rows.getOrInsertComputed(key, () => new Map());
    this.#headers.add(header);
    this.#assertWithinLimits();
    if (value === null) return;
    const previous = cells.get(header);
    cells.set(header, previous === undefined ? value : this.#addValues(previous, value, key, header));
  }

  build(): ResultRows & { warnings: string[] } {
    const allocateName = createNameAllocator();
    const keyColumns = this.#keyIndexes.map((index) => ({
      ...this.columns[index],
      name: allocateName(this.columns[index].name),
    }));
    const headers = [...this.#headers].sort(compareHeaders);
    const valueColumn = this.columns[this.#valueIndex];
    const cellColumns = headers.map((header) => ({
      ...valueColumn,
      name: allocateName(this.#formatHeader(header)),
    }));
    const rows = [...this.#rows].map((
      [key, cells],
    ) => [...JSON.parse(key), ...headers.map((header) => cells.get(header) ?? null)]);
    const warnings = this.#summedCount === 0 ? [] : [
      `pivot added ${formatCount(this.#summedCount, "value")} of ${
        formatValue(valueColumn.name)
      } to cells that already ` +
      "had one. For another aggregate than a sum, use GROUP BY in sql.",
    ];
    return { columns: [...keyColumns, ...cellColumns], rows, warnings };
  }

  #addValues(previous: StoredValue, value: StoredValue, key: string, header: StoredValue): number {
    const { name, valueType } = this.columns[this.#valueIndex];
    if (typeof previous !== "number" || typeof value !== "number" || valueType === "boolean") {
      throw new KardexError(
        "validation",
        `The pivot has several values of ${formatValue(name)} for the row ${
          formatValueList(JSON.parse(key))
        } and the ` +
          `column ${formatValue(header)}, and can sum only numbers. Aggregate them in sql with GROUP BY.`,
        { reason: "invalid_pivot", column: name },
      );
    }
    this.#summedCount++;
    const sum = previous + value;
    // Rounding to 15 digits of the larger term removes the binary error, even where the terms cancel.
    const places = 14 - Math.floor(Math.log10(Math.max(Math.abs(previous), Math.abs(value), Math.abs(sum))));
    return Number.isInteger(sum) || places < 0 || places > 100 ? sum : Number(sum.toFixed(places));
  }

  #formatHeader(header: StoredValue): string {
    const value = serializeResultCell(header, this.columns[this.#headerIndex]);
    if (value === null || value === "") return NULL_HEADER;
    return typeof value === "string" ? value : JSON.stringify(value);
  }

  #assertWithinLimits(): void {
    const headerCount = this.#headers.size;
    const isTooWide = headerCount > MAX_PIVOT_COLUMNS;
    const cellCount = this.#rows.size * (headerCount + this.#keyIndexes.length);
    if (!isTooWide && cellCount <= MAX_PIVOT_CELLS && this.#characterCount <= MAX_PIVOT_CHARACTERS) return;
    const problem = isTooWide
      ? `pivot.column has more than ${MAX_PIVOT_COLUMNS} distinct values`
      : `The pivot has more than ${MAX_PIVOT_CELLS} cells or ${MAX_PIVOT_CHARACTERS} characters`;
    throw new KardexError("refused", `${problem}. Filter or group the rows in sql.`, {
      reason: "pivot_too_large",
    });
  }
}

/** Orders numbers by value, then text by code point, then null. */
function compareHeaders(a: StoredValue, b: StoredValue): number {
  if (a === null || b === null) return a === null ? 1 : -1;
  if (typeof a === "number") return typeof b === "number" ? a - b : -1;
  return typeof b === "number" ? 1 : Buffer.compare(Buffer.from(a), Buffer.from(b));
}
