/** The outbox has no table: it is the part of the change log after each tab's `syncedRevision`. */
import { countChangedRows } from "../store/changelog/reader.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import { canAccessSheet, type TransactionContext } from "../store/context.ts";
import { readSourceRevision } from "../store/sheets/computed_columns.ts";
import { readTabs, type TabState } from "./state.ts";

export interface MirroredSheet {
  sheet: Sheet;
  /** Undefined until the sheet is bound to a spreadsheet. */
  state?: TabState;
  isBehind: boolean;
}

/** Returns the mirrored sheets in the caller's scope, including dropped sheets whose tabs are not yet cleared. */
export async function listMirroredSheets(context: TransactionContext): Promise<MirroredSheet[]> {
  const { request, catalog, tx } = context;
  const states = await readTabs(tx);
  const mirrored: MirroredSheet[] = [];
  for (const sheet of catalog.all.values()) {
    if (!sheet.mirror || !canAccessSheet(request, sheet.id)) continue;
    const state = states.get(sheet.id);
    const revision = await readSourceRevision(context, sheet.id);
    const isBehind = !state || state.syncedRevision < revision ||
      state.syncedStateVersion < state.decisions ||
      state.misplacedWrites !== null || state.batch !== null;
    if (!sheet.dropped || (state?.shape && isBehind)) mirrored.push({ sheet, state, isBehind });
  }
  return mirrored;
}

/** Counts the distinct rows that await sending. Returns at least 1 if anything, such as a header, is pending. */
export async function countPendingRows(
  context: TransactionContext,
  { sheet, state, isBehind }: MirroredSheet,
): Promise<number> {
  if (!isBehind) return 0;
  const rowCount = state?.syncedRevision
    ? await countChangedRows(context.tx, sheet.id, state.syncedRevision)
    : (await context.getCounters(sheet.id)).rowCount;
  return Math.max(1, rowCount);
}
