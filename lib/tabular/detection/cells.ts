/** Classifies cells and rows before the columns' types are known. */
import { getDateFormatHints, isIsoDate, parseMonthName } from "../../values/parsing/dates.ts";
import type { DecimalMark } from "../../values/mod.ts";
import { parsePlainNumber } from "../../values/parsing/numbers.ts";
import { getSignedValue, parseNumberText } from "../file_numbers.ts";
import { type Cell, forEachCell, getCellText, type GridRow } from "../grid.ts";

/** `missing` is an error cell or a null marker such as "n/a". */
export type CellKind = "blank" | "missing" | "number" | "date" | "boolean" | "text";

const NULL_MARKER =
  /^(?:[-–—−.…:?*_]{1,3}|\p{Sc}\s*-|-\s*\p{Sc}|n\.?\/?[ad]\.?|n\.[ps]\.|null|\(null\)|\\N|none|nil|nan|nat|<na>|missing|\[[a-z]{1,2}\]|#N\/?[A-Z]|#[A-Z/0_]+[!?])$/iu;
const LONG_DIGITS = /^\d{16,}$/;
const DIGIT = /[\d０-９]/;
const CLOCK = /^(\d{1,5}):(\d\d)(?::(\d\d))?$/;
/** A number with a unit, such as "2,5 h" or "12kg". */
const MEASUREMENT = /^(-?\d[\d.,]{0,30}) ?([\p{L}°][\p{L}²³/]{0,7})\.?$/u;
const PERIOD =
  /^(?:(?:\p{L}{3,9}\.?|[QH]\d)[- ]){0,2}(?:1[6-9]|2[01])\d\d(?:[-/ ]?[QHMW]?\d\d?|[- ]\p{L}{3,9})?$/u;
const MAX_VALUE_LENGTH = 80;

export function isBlankCell(cell: Cell | undefined): boolean {
  if (typeof cell !== "string") return cell === undefined;
  const first = cell.charCodeAt(0);
  return (first <= 32 || first >= 160) && cell.trim() === "";
}

export function isNullMarker(text: string): boolean {
  return NULL_MARKER.test(text);
}

/** Returns the unit of a `cell` such as "2,5 h", ":" for one such as "1:30", and otherwise undefined. */
export function getCellUnit(cell: Cell | undefined): string | undefined {
  const label = getCellLabel(cell);
  return CLOCK.test(label) ? ":" : MEASUREMENT.exec(label)?.[2];
}

/** Returns the number of a `cell` that has a unit. A clock time is converted to minutes. */
export function getCellQuantity(cell: Cell | undefined): number | undefined {
  const text = getCellText(cell).trim();
  const clock = CLOCK.exec(text);
  if (clock) return Number(clock[1]) * 60 + Number(clock[2]) + Number(clock[3] ?? 0) / 60;
  return getCellNumber(MEASUREMENT.exec(text)?.[1] ?? cell);
}

export function getCellKind(cell: Cell | undefined): CellKind {
  if (cell === undefined) return "blank";
  if (typeof cell === "number") return "number";
  if (typeof cell === "boolean") return "boolean";
  if (typeof cell === "object") {
    return cell.kind === "error" ? "missing" : cell.kind === "json" ? "text" : "date";
  }
  if (parsePlainNumber(cell, ".") !== undefined) return "number";
  if (isIsoDate(cell)) return "date";

  const text = cell.trim();
  if (text === "") return "blank";
  if (text.length > MAX_VALUE_LENGTH) return "text";
  if (isNullMarker(text)) return "missing";
  if (!DIGIT.test(text)) return /^(?:true|false)$/i.test(text) ? "boolean" : "text";
  if (CLOCK.test(text) || getDateFormatHints(text)) return "date";
  return parseNumberText(text) || LONG_DIGITS.test(text) ? "number" : "text";
}

export function isValueKind(kind: CellKind | undefined): boolean {
  return kind === "number" || kind === "date" || kind === "boolean";
}

export function isValueCell(cell: Cell | undefined): boolean {
  return isValueKind(getCellKind(cell));
}

export function getCellNumber(cell: Cell | undefined, decimal?: DecimalMark): number | undefined {
  if (typeof cell !== "string") return typeof cell === "number" ? cell : undefined;
  const plain = parsePlainNumber(cell, decimal ?? ".");
  if (plain !== undefined) return plain;
  const parsed = parseNumberText(cell, decimal);
  return parsed && getSignedValue(parsed, "Dr");
}

/** Returns the text of `cell`, trimmed and with each run of whitespace collapsed to one space. */
export function getCellLabel(cell: Cell | undefined): string {
  return getCellText(cell).replace(/\s{2,}|[^\S ]/g, " ").trim();
}

export function getNonEmptyColumns(row: GridRow): number[] {
  const columns: number[] = [];
  forEachCell(row, (cell, column) => {
    if (!isBlankCell(cell)) columns.push(column);
  });
  return columns;
}

export function countNonEmptyCells(row: GridRow): number {
  return getNonEmptyColumns(row).length;
}

export function joinRowText(row: GridRow, separator = " "): string {
  return getNonEmptyColumns(row).map((column) => getCellLabel(row.cells[column])).join(separator);
}

export function isYear(cell: Cell | undefined): boolean {
  return /^(?:1[89]|2[01])\d\d$/.test(getCellLabel(cell));
}

/** Whether `cell` is a date, or a period such as "2024", "2024-03", "2024 Q1" or "Mar-2024". */
export function isPeriod(cell: Cell | undefined): boolean {
  if (getCellKind(cell) === "date") return true;
  const label = getCellLabel(cell);
  return PERIOD.test(label) && (label.match(/\p{L}{3,}/gu) ?? []).every((word) => parseMonthName(word) > 0);
}

/** Whether the numbers in `row` are column labels: a sequence of years, or 1, 2, 3 after a text cell. */
export function isNumericHeader(row: GridRow): boolean {
  const cells = row.cells.filter((cell) => getCellKind(cell) === "number");
  if (cells.length < 2 || row.cells.some((cell) => getCellKind(cell) === "date")) return false;
  const numbers = cells.map((cell) => getCellNumber(cell) ?? NaN);
  const steps = numbers.slice(1).map((number, position) => number - numbers[position]);
  if (cells.every(isYear)) {
    const isMonotonic = steps.every((step) => step >= 0) || steps.every((step) => step <= 0);
    return cells.length > 3 || (isMonotonic && steps.every((step) => Math.abs(step) <= 25));
  }
  return cells.length > 3 && getCellKind(row.cells[0]) !== "number" && numbers[0] <= 1 &&
    steps.every((step) => step === 1);
}

/** Whether `row` has a number, date or boolean and is not a numeric header. */
export function hasValues(row: GridRow): boolean {
  return row.cells.some(isValueCell) && !isNumericHeader(row);
}

export function hasGap(above: GridRow, below: GridRow): boolean {
  return below.index > above.index + 1;
}

/** Returns the index of the last of `rows` that follows a blank row, or -1. */
export function findLastGap(rows: readonly GridRow[]): number {
  return rows.findLastIndex((row, index) => index > 0 && hasGap(rows[index - 1], row));
}
