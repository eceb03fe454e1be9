/** Converts cells to and from the tab-separated text that spreadsheets exchange. */
import Papa from "papaparse";
import { guardFormula, unguardFormula } from "../../../tabular/formula_guard.ts";
import { type Column, formatCount, toPlainText } from "../format.ts";
import { createPageError } from "../reply.ts";
import { showToast } from "../toasts.tsx";
import type { RowCache } from "./row_cache.ts";
import type { Row } from "./rows.ts";
import type { Area } from "./selection.ts";

/** The most rows that one tool call can write. */
export const MAX_SELECTED_ROWS = 10_000;

export function assertRowLimit(rowCount: number): void {
  if (rowCount <= MAX_SELECTED_ROWS) return;
  const limit = formatCount(MAX_SELECTED_ROWS, "row");
  throw createPageError(`That is ${formatCount(rowCount, "row")}. The limit is ${limit} at a time.`);
}

export async function getSelectedRows(
  cache: RowCache,
  { top, bottom }: Pick<Area, "top" | "bottom">,
): Promise<Row[]> {
  assertRowLimit(bottom - top);
  return await cache.fetchRange(top, bottom);
}

/** Copies `columns` of the rows in `area`, and returns those rows. `fetchFullRow` fetches a truncated row. */
export async function copyCells(
  event: ClipboardEvent,
  cache: RowCache,
  area: Area,
  columns: Column[],
  fetchFullRow?: (row: Row) => Promise<Row>,
): Promise<Row[]> {
  event.preventDefault();
  const cachedRows = cache.getCachedRange(area.top, area.bottom);
  if (cachedRows?.every((row) => !row.isTruncated)) {
    event.clipboardData?.setData("text/plain", toTsv(cachedRows, columns));
    return cachedRows;
  }

  const rows = await getSelectedRows(cache, area);
  for (const [index, row] of rows.entries()) {
    if (!row.isTruncated) continue;
    if (!fetchFullRow) throw createPageError("A selected row is too long to have been sent whole.");
    rows[index] = await fetchFullRow(row);
  }
  if (!isSecureContext) throw createPageError("Copying rows that are off screen needs HTTPS.");
  await navigator.clipboard.writeText(toTsv(rows, columns));
  showToast({ text: `Copied ${formatCount(rows.length, "row")}.` });
  return rows;
}

export function parsePastedCells(event: ClipboardEvent): string[][] {
  const pasted = event.clipboardData?.getData("text/plain") ?? "";
  const text = pasted.replace(/\r?\n$/, "");
  if (text === "") return pasted === "" ? [] : [[""]];
  const { data, errors } = Papa.parse<string[]>(text, { delimiter: "\t" });
  // Spreadsheets do not escape quotes in cells that contain no tab or line break.
  const cells = errors.length === 0 ? data : text.split(/\r?\n/).map((line) => line.split("\t"));
  return cells.map((line) => line.map(unguardFormula));
}

function toTsv(rows: Row[], columns: Column[]): string {
  const formatField = (row: Row, column: Column): string => {
    const value = row.cells.get(column.name);
    const text = toPlainText(value, column);
    if (typeof value === "number") return text;
    return /[\t\r\n]|^"/.test(text) ? `"${guardFormula(text).replaceAll('"', '""')}"` : guardFormula(text);
  };
  const lines = rows.map((row) => columns.map((column) => formatField(row, column)).join("\t"));
  // An empty last line needs a terminator, or it would be parsed as absent.
  return lines.join("\n") + (lines.at(-1) === "" ? "\n" : "");
}
