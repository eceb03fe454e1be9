/** The rows of a caller's SELECT, as the input of a write. */
import { type CellValue, getColumnType } from "../../values/mod.ts";
import { tryParseJson } from "../../values/parsing/json.ts";
import { getLastOp } from "../changelog/operations.ts";
import type { RequestContext } from "../context.ts";
import type { Operation } from "../operation.ts";
import { type SqlArgs, type SqlRows, streamSql } from "../queries/run_sql.ts";
import { MemoryLimit } from "../sheets/memory_limit.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";

export interface SelectedRows extends Omit<SqlRows, "rows"> {
  query: SqlArgs;
  /** The last operation before the query began. */
  afterOp: number;
  pages: CellValue[][][];
}

/** Runs `query` and buffers its rows. Commands call it in `prepare`, so that a slow query blocks no other writer. */
export async function runSelect(request: RequestContext, query: SqlArgs): Promise<SelectedRows> {
  const afterOp = await request.store.driver.read(getLastOp);
  const selected: SelectedRows = { query, afterOp, columns: [], origins: [], tables: [], pages: [] };
  const memoryLimit = new MemoryLimit("The SELECT's rows");
  for await (const { rows, ...header } of streamSql(request, query)) {
    Object.assign(selected, header);
    selected.pages.push(rows);
    for (const row of rows) for (const cell of row) memoryLimit.addCell(cell);
  }
  return selected;
}

/** Returns `selected` if nothing was written since its query ran, and otherwise runs it again under the write lock. */
export async function refreshSelectedRows(
  operation: Operation,
  selected: SelectedRows,
): Promise<SelectedRows> {
  return selected.afterOp === operation.number - 1
    ? selected
    : await runSelect(operation.request, selected.query);
}

/** Returns a function that converts the cells at `indexes` of a selected row to `{column: value}` for `target`. */
export function createRowConverter(
  target: SheetContext,
  { columns, origins }: SelectedRows,
  indexes: readonly number[],
): (row: CellValue[]) => Record<string, CellValue> {
  // SQL gives JSON as text, unless the result column is a plain copy of a JSON column.
  const jsonTextIndexes = new Set(
    indexes.filter((index) =>
      getColumnType(target.getUserColumn(columns[index])).shape !== "scalar" &&
      (!origins[index] || getColumnType(origins[index]).shape === "scalar")
    ),
  );
  return (row) => {
    const values: Record<string, CellValue> = {};
    for (const index of indexes) {
      const cell = row[index];
      const isJsonText = typeof cell === "string" && jsonTextIndexes.has(index);
      values[columns[index]] = isJsonText ? tryParseJson(cell, cell) as CellValue : cell;
    }
    return values;
  };
}
