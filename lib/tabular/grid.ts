/** The in-memory form of a worksheet in any format. Table detection, compression and extraction operate on it. */
import { intersectRanges, type Range } from "./a1.ts";

/** A value that is not a string, a number or a boolean. */
export interface TaggedCell {
  kind: "date" | "time" | "duration" | "error" | "json";
  /** "2026-09-30" or "2026-09-30T14:00:00" for a date, "14:00:00" for a time or a duration, "#N/A", or JSON. */
  text: string;
}

/** A formula cell is its cached value. Every cell of a delimited file is a string, untrimmed and never "". */
export type Cell = string | number | boolean | TaggedCell;

/** A `column_sum` only adds up other cells of its own column, as the formula of a total does. */
export type FormulaKind = "column_sum" | "other";

/** What a workbook attaches to a cell besides its value. A footnote is a superscript marker after the text. */
export const ANNOTATION_KINDS = ["link", "comment", "footnote"] as const;
export type AnnotationKind = (typeof ANNOTATION_KINDS)[number];

export interface Annotation {
  kind: AnnotationKind;
  column: number;
  text: string;
}

export interface GridRow {
  /** The row of the worksheet, from 0. */
  index: number;
  /** By column of the worksheet, from 0. A blank cell is a hole or undefined. */
  cells: (Cell | undefined)[];
  /** The number format of each number or date that has one, by column. Rows may share one array. */
  formats?: (string | undefined)[];
  /** The kind of each cell's formula, by column. Absent if the row has no formula. */
  formulas?: (FormulaKind | undefined)[];
  annotations?: Annotation[];
  /** The number of fields in the row of a delimited or JSON file, including empty ones. */
  fieldCount?: number;
  /** Values of rows above were copied into `cells`, so they differ from the file. */
  isFilled?: boolean;
}

/** Formats `cell` with the spreadsheet number `format`. */
export type Formatter = (cell: Cell, format: string) => string;

const MAX_DENSE_ROW_LENGTH = 1024;

/** A sparse grid: only non-blank rows are stored, so memory does not depend on the cells' addresses. */
export class Grid {
  /** The bounding range of all cells, or undefined if the grid is empty. */
  readonly bounds: Range | undefined;

  constructor(
    /** In ascending order, none of them blank. */
    readonly rows: readonly GridRow[],
    /** A merged range has its value in its top left cell. */
    readonly merges: readonly Range[] = [],
    private readonly formatter?: Formatter,
    /** The used range that the file declares. It may be the whole worksheet, so never allocate from it. */
    readonly declared?: Range,
    /** Exactly the first row is frozen. */
    readonly freezesFirstRow = false,
  ) {
    this.bounds = computeBounds(rows);
  }

  /** Creates a grid from `values`, with the first cell at `top` and `left`. "" and null are blank. */
  static of(values: readonly (readonly (Cell | null | undefined)[])[], top = 0, left = 0): Grid {
    const rows = values.map((row, offset): GridRow => {
      const cells: Cell[] = [];
      row.forEach((cell, column) => {
        if (cell !== "" && cell !== null && cell !== undefined) cells[left + column] = cell;
      });
      return { index: top + offset, cells };
    });
    return new Grid(rows.filter((row) => row.cells.length > 0));
  }

  /** Returns a grid with this grid's merges and settings, and with `rows`. */
  withRows(rows: readonly GridRow[]): Grid {
    return new Grid(rows, this.merges, this.formatter, this.declared, this.freezesFirstRow);
  }

  /** Returns the row at `index`, or undefined if it is blank. */
  row(index: number): GridRow | undefined {
    const row = this.rows[this.#findLowerBound(index)];
    return row?.index === index ? row : undefined;
  }

  /** Returns a cell as a spreadsheet program displays it, such as "$1,200.50", or "" if it is blank. */
  display(row: GridRow, column: number): string {
    const cell = row.cells[column];
    const format = row.formats?.[column];
    return cell !== undefined && format && this.formatter ? this.formatter(cell, format) : getCellText(cell);
  }

  /** Returns the part of the grid inside `range`. Cells keep their indexes. */
  clip(range: Range): Grid {
    const rows = this.rows.slice(this.#findLowerBound(range.top), this.#findLowerBound(range.bottom + 1))
      .flatMap((row) => clipRow(row, range) ?? []);
    return new Grid(
      rows,
      this.merges.flatMap((merge) => intersectRanges(merge, range) ?? []),
      this.formatter,
    );
  }

  #findLowerBound(index: number): number {
    let [low, high] = [0, this.rows.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.rows[middle].index < index) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Returns `cell` as text with no number format applied, or "" if it is blank. */
export function getCellText(cell: Cell | undefined): string {
  if (typeof cell === "object") return cell.text;
  return cell === undefined ? "" : String(cell);
}

/** Calls `visit` for each non-empty cell of a row. Very wide rows are iterated by key, to skip their holes. */
export function forEachCell({ cells }: GridRow, visit: (cell: Cell, column: number) => void): void {
  if (cells.length > MAX_DENSE_ROW_LENGTH) {
    for (const [column, cell] of Object.entries(cells)) if (cell !== undefined) visit(cell, Number(column));
    return;
  }
  for (let column = 0; column < cells.length; column++) {
    const cell = cells[column];
    if (cell !== undefined) visit(cell, column);
  }
}

/** Returns `row` without its cells outside the range's columns, or undefined if none remain. */
export function clipRow(row: GridRow, { left, right }: Range): GridRow | undefined {
  if (left === 0 && row.cells.length <= right + 1) return row;
  const cells: Cell[] = [];
  forEachCell(row, (cell, column) => {
    if (column >= left && column <= right) cells[column] = cell;
  });
  return cells.length > 0 ? { ...row, cells } : undefined;
}

function computeBounds(rows: readonly GridRow[]): Range | undefined {
  if (rows.length === 0) return undefined;
  let [left, right] = [Infinity, 0];
  for (const { cells } of rows) {
    let [first, last] = [0, cells.length - 1];
    while (first < left && first < last && cells[first] === undefined) first++;
    while (last > right && cells[last] === undefined) last--;
    left = Math.min(left, first);
    right = Math.max(right, last);
  }
  return { top: rows[0].index, left, bottom: rows[rows.length - 1].index, right };
}
