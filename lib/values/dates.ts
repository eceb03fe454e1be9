/** Coercion shared by the date and datetime types. */
import { CoercionError } from "./coercion_error.ts";
import type { CellValue, CoercionContext, SpreadsheetCell } from "./column_type.ts";
import { DAY_MS, parseDate, type ParsedDate } from "./parsing/dates.ts";

/** Day 0 of spreadsheets' serial numbers. */
const SERIAL_EPOCH = Date.UTC(1899, 11, 30);

/** Parses `value`, or throws a `CoercionError` that shows `example`. */
export function coerceDate(value: unknown, context: CoercionContext, example: string): ParsedDate {
  const text = value instanceof Date ? value.toJSON() : value;
  const parsed = typeof text === "string" ? parseDate(text, context.dateOrder) : undefined;
  if (!parsed) throw new CoercionError(`is not a date; send one such as "${example}"`);
  return parsed;
}

/** Returns the serial number of the ISO 8601 `value`, or `value` itself if it precedes the epoch. */
export function toSerialCell(value: CellValue): SpreadsheetCell {
  const serial = (Date.parse(value as string) - SERIAL_EPOCH) / DAY_MS;
  return serial > 0 ? serial : value as string;
}

/** Returns a numeric `cell` as ISO 8601 text, and any other cell unchanged. */
export function fromSerialCell(cell: SpreadsheetCell): unknown {
  if (typeof cell !== "number") return cell;
  const instant: string | null = new Date(SERIAL_EPOCH + Math.round(cell * DAY_MS)).toJSON();
  if (instant === null) throw new CoercionError("is not a date");
  return instant.replace("T00:00:00.000Z", "");
}
