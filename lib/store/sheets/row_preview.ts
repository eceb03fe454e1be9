import { truncateText } from "../../errors.ts";
import type { CellValue } from "../../values/mod.ts";
import { type Row, serializeRow, type StoredRow } from "./rows.ts";
import type { Column } from "../catalog/sheet.ts";

const MAX_PREVIEW_CHARACTERS = 200;

export function truncateValue<T>(value: T): T | string {
  return typeof value === "string" ? truncateText(value, MAX_PREVIEW_CHARACTERS) : value;
}

/** Returns `value`, or the start of its text or JSON if that has more than `maxLength` characters. */
export function truncateCell(value: CellValue, maxLength: number): CellValue {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > maxLength ? truncateText(text, maxLength) : value;
}

/** Serializes `columns` of a row, with long text truncated. */
export function serializeRowPreview(image: StoredRow, columns: readonly Column[]): Row {
  const row = serializeRow(image, columns);
  for (const { name } of columns) row[name] = truncateValue(row[name]);
  return row;
}

/** Serializes the cells that `row` has. Where `columns` lists an id twice, the later definition is used. */
export function serializePresentCells(row: StoredRow, columns: readonly Column[]): Row {
  const present = columns.filter(({ id }) => row[id] !== undefined);
  return serializeRow(row, [...new Map(present.map((column) => [column.id, column])).values()]);
}
