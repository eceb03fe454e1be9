/** Formats values for display. Numbers and dates use a form that kardex parses, regardless of the locale. */
import { truncateText } from "../../errors.ts";
import type { SerializedColumn } from "../../store/sheets/serialize.ts";
import { type CellValue, type ColumnType, getColumnType } from "../../values/mod.ts";
import type { SheetSchema } from "../schema.ts";

/** A column of a SQL result has a name, but no type. */
export type Column = Pick<SerializedColumn, "name"> & Partial<SerializedColumn>;

const MAX_DISPLAY_LENGTH = 300;
const MAX_KEY_LENGTH = 60;

export function findColumnType(column?: Column): ColumnType | undefined {
  return column?.type && getColumnType({ type: column.type });
}

export function getColumnTitle(column: Column): string {
  return column.label ?? column.name;
}

/** Returns the title of the column called `name`, or `name` if `columns` has none. */
export function findColumnTitle(columns: Column[] | undefined, name: string): string {
  return getColumnTitle(columns?.find((column) => column.name === name) ?? { name });
}

/** Whether the values of `column` are quantities, which are right-aligned. */
export function isQuantity(column: Column): boolean {
  return Boolean(findColumnType(column)?.getSumScale);
}

/** Formats `value` without loss, for an editor or the clipboard. */
export function toPlainText(value: CellValue | undefined, column?: Column): string {
  if (value === null || value === undefined) return "";
  return findValueType(value, column)?.formatText(value) ??
    (typeof value === "object" ? JSON.stringify(value) : String(value));
}

export function formatCell(value: CellValue | undefined, column?: Column): string {
  if (value === null || value === undefined) return "";
  const text = findValueType(value, column)?.display.formatValue(value, column!) ?? toPlainText(value);
  return truncateText(text, MAX_DISPLAY_LENGTH);
}

/** Returns the type of `column`, unless `value` has another form, as a value from before a type change may. */
function findValueType(value: CellValue, column?: Column): ColumnType | undefined {
  const type = findColumnType(column);
  const isMismatch = type?.shape === "list" ? !Array.isArray(value) : type?.shape === "scalar" &&
    (typeof value === "object" || type.isNumeric !== (typeof value === "number"));
  return isMismatch ? undefined : type;
}

export function describeColumn(column: Column): string {
  return [
    findColumnType(column)?.display.label,
    column.currency,
    column.required && "required",
    column.references && `a key of ${column.references}`,
    column.default !== undefined && `default ${formatCell(column.default, column)}`,
  ].filter(Boolean).join(" · ");
}

/** Names a row by the key in its `cells`, or returns `fallback` if it has none. */
export function getRowName(
  schema: SheetSchema,
  cells: ReadonlyMap<string, CellValue>,
  fallback: string,
): string {
  return formatKey(cells.get(schema.key_column ?? "")) ?? fallback;
}

/** Returns undefined if `key` is empty. */
export function formatKey(key: CellValue | undefined): string | undefined {
  const text = toPlainText(key);
  return text === "" ? undefined : `“${truncateText(text, MAX_KEY_LENGTH)}”`;
}

export function isEqual(a: CellValue | undefined, b: CellValue | undefined): boolean {
  return a === b || JSON.stringify(a ?? null) === JSON.stringify(b ?? null);
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function formatInteger(value: number): string {
  return value.toLocaleString("en-US");
}

/** "a, b and c". */
export function formatList(items: string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}

/** "1 row", "1,200 rows". */
export function formatCount(count: number, noun: string): string {
  return `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Gives 0% and 100% only when they are exact. */
export function formatPercent(count: number, total: number): string {
  const percent = count / total * 100;
  if (count === 0 || count === total) return `${percent || 0}%`;
  return percent < 1 ? "<1%" : `${Math.min(99, Math.round(percent))}%`;
}

export function formatLocalTime(timestamp: string): string {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function formatRelativeTime(timestamp: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60_000);
  if (minutes < 1) return "just now";
  const formatter = new Intl.RelativeTimeFormat("en", { style: "short" });
  if (minutes < 60) return formatter.format(-minutes, "minute");
  if (minutes < 24 * 60) return formatter.format(-Math.floor(minutes / 60), "hour");
  return formatLocalTime(timestamp);
}
