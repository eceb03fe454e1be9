/** Conversions between stored values and spreadsheet cells. */
import type { Cell } from "../store/sheets/mirror_state.ts";
import type { Column } from "../store/catalog/sheet.ts";
import {
  type CellValue,
  coerceValue,
  CoercionError,
  getColumnType,
  serializeValue,
  type StoredValue,
} from "../values/mod.ts";

export const MAX_CELL_LENGTH = 50_000;
const TRUNCATION_MARKER = "…[cut: too long for a spreadsheet cell]";
export const FORMULA_ERROR = /^#(?:NULL!|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|N\/A|ERROR!)(?: \(.*\))?$/s;

/** A row's cells by column id. An absent entry is a blank cell. */
export type Cells = Record<number, Cell>;

export function isTooLong(value: StoredValue | Cell | undefined): value is string {
  return typeof value === "string" && value.length > MAX_CELL_LENGTH;
}

export function toCell(stored: StoredValue | undefined, column: Column): Cell {
  if (stored === null || stored === undefined) return "";
  const cell = getColumnType(column).spreadsheet.toCell(serializeValue(stored, column.type));
  if (!isTooLong(cell)) return cell;
  return cell.slice(0, MAX_CELL_LENGTH - TRUNCATION_MARKER.length).toWellFormed() + TRUNCATION_MARKER;
}

/** Coerces `cell` to the stored form of `column`. Returns the coercion error instead of throwing it. */
export function fromCell(cell: Cell, column: Column): StoredValue | CoercionError {
  try {
    return coerceValue(toInputValue(cell, column), column);
  } catch (error) {
    if (error instanceof CoercionError) return error;
    throw error;
  }
}

/** Compares two cells. Numbers are compared to 15 significant digits, the precision that Google guarantees. */
export function isSameCell(a: Cell = "", b: Cell = ""): boolean {
  return a === b ||
    (typeof a === "number" && typeof b === "number" && a.toPrecision(15) === b.toPrecision(15));
}

/** Returns whether `cell` equals `stored` or coerces to it, as "1,200" does to 1200. */
export function matchesStoredValue(cell: Cell, stored: StoredValue | undefined, column: Column): boolean {
  return cell === toCell(stored, column) || fromCell(cell, column) === (stored ?? null);
}

/** Returns the API form of `cell` as a value of `column`, or `cell` unchanged if it cannot be coerced. */
export function serializeCell(cell: Cell, column: Column | undefined): CellValue {
  if (cell === "") return null;
  if (!column) return cell;
  const stored = fromCell(cell, column);
  return stored instanceof CoercionError ? cell : serializeValue(stored, column.type);
}

function toInputValue(cell: Cell, column: Column): unknown {
  if (cell === "") return null;
  if (typeof cell === "string") {
    if (FORMULA_ERROR.test(cell)) throw new CoercionError("is a formula error");
    if (cell.endsWith(TRUNCATION_MARKER)) throw new CoercionError("is a truncated copy of a longer value");
  }
  return getColumnType(column).spreadsheet.fromCell(cell);
}
