/** The column statistics of a table, computed from a sample of its first records. */
import type { DecimalMark } from "../../values/mod.ts";
import { parseNumberText } from "../file_numbers.ts";
import type { GridRow } from "../grid.ts";
import {
  type CellKind,
  getCellKind,
  getCellLabel,
  getCellNumber,
  getCellQuantity,
  getCellUnit,
  getNonEmptyColumns,
  isBlankCell,
  isValueKind,
} from "./cells.ts";

const DENSE_FILL_RATIO = 0.6;
/** The reciprocal of the finest step that is distinguished. */
const STEP_RESOLUTION = 1000;

export class TableProfile {
  /** Columns that the header or any sampled record uses, in order. */
  readonly columns: number[];
  /** The most frequent kind in each column. */
  readonly kinds: CellKind[] = [];
  /** Columns of numbers, dates or booleans. */
  readonly typed: number[];
  /** The dense columns that identify a record: names, dates and a leading id. */
  readonly descriptors: number[];
  /** Columns that a total might add up: numbers, durations, and numbers with a unit. */
  readonly amounts: number[];
  /** For each of `amounts`, the greatest common divisor of its values. */
  readonly steps: number[];
  /** Columns in which most records have a sum formula, so that such a formula marks no total. */
  readonly sumColumns: number[];
  readonly #decimal: DecimalMark | undefined;
  /** Indexed by column: its values are durations, or numbers with one unit. */
  readonly #hasUnit: boolean[] = [];
  readonly #isConstant: boolean[] = [];
  /** `typed`, ordered with the number columns first, since they are the fastest to test. */
  readonly #numbersFirst: number[];
  readonly #fillRatios: number[] = [];
  readonly #maxLengths: number[] = [];
  readonly #patterns: Set<string>[] = [];

  constructor(records: readonly GridRow[], labelled: readonly number[] = []) {
    const used = new Set([...labelled, ...records.flatMap(getNonEmptyColumns)]);
    this.columns = [...used].sort((a, b) => a - b);
    for (const column of this.columns) {
      const cells = records.map((row) => row.cells[column]).filter((cell) => !isBlankCell(cell));
      this.kinds[column] = getMostFrequentKind(cells.map(getCellKind));
      this.#fillRatios[column] = cells.length / Math.max(1, records.length);
      const labels = cells.map(getCellLabel);
      this.#maxLengths[column] = Math.max(0, ...labels.map(({ length }) => length));
      this.#patterns[column] = new Set(labels.map(getDigitPattern));
      this.#isConstant[column] = labels.length > 1 && labels.every((label) => label === labels[0]);
      const unit = column === this.columns[0] ? undefined : getCellUnit(cells[0]);
      this.#hasUnit[column] = unit !== undefined && this.kinds[column] !== "number" &&
        cells.every((cell) => getCellUnit(cell) === unit);
    }
    this.typed = this.columns.filter((column) => isValueKind(this.kinds[column]));
    this.#numbersFirst = this.typed.toSorted((a, b) =>
      Number(this.kinds[b] === "number") - Number(this.kinds[a] === "number")
    );

    const denseColumns = this.columns.filter((column) => this.isDenseColumn(column));
    const names = denseColumns.filter((column) =>
      (this.kinds[column] === "text" || this.kinds[column] === "date") && !this.#hasUnit[column]
    );
    this.descriptors = denseColumns.filter((column) =>
      names.includes(column) || (column === denseColumns[0] && column < names[0])
    );
    this.amounts = this.columns.filter((column) =>
      (this.kinds[column] === "number" || this.#hasUnit[column]) && !this.descriptors.includes(column)
    );
    this.#decimal = records.some((row) => this.amounts.some((column) => hasDecimalComma(row, column)))
      ? ","
      : undefined;
    this.steps = this.amounts.map((_, index) => {
      const units = records.map((row) =>
        Math.round(Math.abs(this.getAmount(row, index) ?? 0) * STEP_RESOLUTION)
      );
      return (units.filter(Number.isSafeInteger).reduce(computeGcd, 0) || 1) / STEP_RESOLUTION;
    });
    this.sumColumns = this.amounts.filter((column) =>
      records.filter(({ formulas }) => formulas?.[column] === "column_sum").length >
      DENSE_FILL_RATIO * records.length
    );
  }

  /** Returns the value of `row` in the column `amounts[index]`. */
  getAmount({ cells }: GridRow, index: number): number | undefined {
    const column = this.amounts[index];
    return this.#hasUnit[column]
      ? getCellQuantity(cells[column])
      : getCellNumber(cells[column], this.#decimal);
  }

  getAmounts(row: GridRow): (number | undefined)[] {
    return this.amounts.map((_, index) => this.getAmount(row, index));
  }

  isConstantColumn(column: number): boolean {
    return this.#isConstant[column];
  }

  /** Whether at least half of the columns are sparse, so that a row with few cells is no evidence of layout. */
  get isSparseTable(): boolean {
    return this.columns.filter((column) => this.isDenseColumn(column)).length * 2 <= this.columns.length;
  }

  get hasBlanks(): boolean {
    return this.descriptors.some((column) => this.#fillRatios[column] < 1);
  }

  isDenseColumn(column: number): boolean {
    return this.#fillRatios[column] > DENSE_FILL_RATIO;
  }

  /** Whether `row` has a value of the expected kind, or a null marker, in any typed column. */
  matchesTypes(row: GridRow): boolean {
    return this.#numbersFirst.some((column) => {
      const kind = getCellKind(row.cells[column]);
      return kind === this.kinds[column] || kind === "missing";
    });
  }

  /** Counts the text cells of `row` in typed columns. */
  countTypeMismatches(row: GridRow): number {
    return this.typed.filter((column) => getCellKind(row.cells[column]) === "text").length;
  }

  /** Whether `row` is only a code, such as "INV-12" or an IP address, that differs from its column's in its digits. */
  isLoneCode(row: GridRow): boolean {
    const [column, ...others] = getNonEmptyColumns(row);
    const label = getCellLabel(row.cells[column]);
    return others.length === 0 && /^\S*\d\S*$/.test(label) &&
      this.#patterns[column]?.has(getDigitPattern(label));
  }

  /** Whether a cell of `row` is a sentence that is much longer than the other values of its column. */
  hasProse(row: GridRow): boolean {
    return getNonEmptyColumns(row).some((column) => {
      const text = getCellLabel(row.cells[column]);
      return text.length > Math.max(30, 1.5 * (this.#maxLengths[column] ?? 0)) && text.split(" ").length > 5;
    });
  }
}

function getMostFrequentKind(kinds: CellKind[]): CellKind {
  const count = (expected: CellKind): number => kinds.filter((kind) => kind === expected).length;
  const candidates: CellKind[] = ["number", "date", "boolean", "text"];
  const best = candidates.reduce((a, b) => count(b) > count(a) ? b : a);
  return count(best) > 0 ? best : "blank";
}

function getDigitPattern(label: string): string {
  return label.replace(/\d+/g, "0");
}

function computeGcd(a: number, b: number): number {
  return b === 0 ? a : computeGcd(b, a % b);
}

function hasDecimalComma({ cells }: GridRow, column: number): boolean {
  const cell = cells[column];
  return typeof cell === "string" && parseNumberText(cell)?.decimal === ",";
}
