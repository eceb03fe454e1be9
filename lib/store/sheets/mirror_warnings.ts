/** Warnings about unresolved mirror conflicts, which reads attach to their results. */
import { fetchAll, sql } from "../../db/sql.ts";
import { formatCount } from "../../errors.ts";
import { getConflictWarnings } from "./mirror_state.ts";
import { getVisibleSheets, type TransactionContext } from "../context.ts";
import type { SheetContext } from "./sheet_context.ts";

/** Adds a warning to `target` for each of `rowIds` that conflicts with a person's edit in the spreadsheet. */
export async function addConflictWarnings(
  context: TransactionContext,
  target: SheetContext,
  rowIds: () => number[],
): Promise<void> {
  if (target.sheet.mirror) {
    target.warnings.push(...await getConflictWarnings(context, target.sheet, rowIds()));
  }
}

/** Returns a warning for each mirrored sheet with conflicts that `query` names, since the rows that it reads are unknown. */
export async function getSqlConflictWarnings(context: TransactionContext, query: string): Promise<string[]> {
  const warnings: string[] = [];
  for (const { id, slug, mirror } of getVisibleSheets(context)) {
    if (!mirror || !query.toLowerCase().includes(slug)) continue;
    const [[conflictCount]] = await fetchAll(
      context.tx,
      sql<[number]>`SELECT count(*) FROM _mirror_conflicts WHERE sheet_id = ${id}`,
    );
    if (conflictCount === 0) continue;
    const conflicts = formatCount(conflictCount, "open conflict");
    warnings.push(`${slug} has ${conflicts} with people's changes in the spreadsheet. See list_conflicts.`);
  }
  return warnings;
}
