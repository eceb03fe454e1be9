import type { SheetSchema } from "../../schema.ts";
import { fetchPages, MAX_PAGE_SIZE } from "../api.ts";
import { capitalize, getRowName } from "../format.ts";
import { type Row, type RowList, toRowPage } from "../grid/rows.ts";
import { type Arguments, createPageError, type Reply } from "../reply.ts";
import { applyPlan, callWriteTool, type Planned, type WriteResult } from "../writes.ts";

/**
 * Calls `tool`, which takes no row versions, only if `rows` are unchanged since they were displayed. The versions are
 * checked after a dry run, and its plan fails if the rows change later, so no concurrent write goes unnoticed.
 */
export async function applyIfRowsUnchanged(
  schema: SheetSchema,
  rows: Row[],
  tool: string,
  args: Arguments,
): Promise<Reply<WriteResult>> {
  const { slug: sheet } = schema;
  const preview = await callWriteTool<Planned>(tool, { ...args, sheet, dry_run: true });
  for (let offset = 0; offset < rows.length; offset += MAX_PAGE_SIZE) {
    const expectedRows = rows.slice(offset, offset + MAX_PAGE_SIZE);
    const pages = await fetchPages<RowList>("kardex_query_rows", {
      sheet,
      where: { _id: expectedRows.map(({ id }) => id) },
      columns: ["_id"],
      limit: expectedRows.length,
    });
    const versions = new Map(
      pages.flatMap((page) => toRowPage(page).rows).map(({ id, version }) => [id, version]),
    );
    const changedRow = expectedRows.find(({ id, version }) => versions.get(id) !== version);
    if (!changedRow) continue;
    const rowName = capitalize(getRowName(schema, changedRow.cells, `row ${changedRow.id}`));
    throw createPageError(`${rowName} has changed since it was shown, so nothing was written.`);
  }
  return await applyPlan(preview.data);
}
