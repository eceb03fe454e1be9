/** The tool calls that read a sheet. */
import type { SearchResult } from "../../search.ts";
import type { SheetSchema } from "../../schema.ts";
import { callTool, fetchPages } from "../api.ts";
import type { Column } from "../format.ts";
import { type ReadRows, type Row, type RowList, toRowPage } from "../grid/rows.ts";
import { createPageError } from "../reply.ts";

/** The arguments that select rows, as `query_rows`, `count_rows` and `export` take them. */
export type RowFilter = { sheet: string; as_of?: string; where: unknown[] };

export async function fetchSchema(sheet: string, as_of?: string, signal?: AbortSignal): Promise<SheetSchema> {
  return (await callTool<SheetSchema>("view_outline", { sheet, as_of }, signal)).data;
}

export async function searchSheet(
  sheet: string,
  query: string,
  as_of?: string,
  signal?: AbortSignal,
): Promise<SearchResult> {
  return (await callTool<SearchResult>("view_search", { sheet, query, as_of }, signal)).data;
}

/** Returns a reader of the rows that match `filter`. A row whose response lacks any of `columns` is fetched again. */
export function createRowReader(filter: RowFilter, orderBy: string | undefined, columns: Column[]): ReadRows {
  return async (offset, limit, signal) => {
    const args = { ...filter, order_by: orderBy && [orderBy], offset, limit };
    const page = toRowPage(await callTool("kardex_query_rows", args, signal), offset);
    for (const [index, row] of page.rows.entries()) {
      if (row.isTruncated && !columns.every(({ name }) => row.cells.has(name))) {
        page.rows[index] = await fetchFullRow(filter.sheet, row, filter.as_of);
      }
    }
    return page;
  };
}

/** Returns the rows with `ids` that exist, in `_id` order. */
export async function fetchRowsById(sheet: string, ids: number[], signal: AbortSignal): Promise<Row[]> {
  if (ids.length === 0) return [];
  const pages = await fetchPages<RowList>("kardex_query_rows", {
    sheet,
    where: { _id: ids },
    limit: ids.length,
  }, signal);
  return pages.flatMap((page) => toRowPage(page).rows);
}

/** Returns the row `id` without truncation, or undefined if it does not exist. */
export async function fetchRow(
  sheet: string,
  id: number,
  as_of?: string,
  signal?: AbortSignal,
): Promise<Row | undefined> {
  return toRowPage(await callTool("view_whole_row", { sheet, id, as_of }, signal)).rows[0];
}

/** Returns `row`, fetched again if it is truncated. A truncated value must never be edited, copied or merged. */
export async function fetchFullRow(sheet: string, row: Row, as_of?: string): Promise<Row> {
  const fullRow = row.isTruncated ? await fetchRow(sheet, row.id, as_of) : row;
  if (!fullRow) throw createPageError("This row has been deleted.");
  return fullRow;
}
