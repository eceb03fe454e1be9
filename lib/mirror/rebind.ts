/** Binds a sheet to a new tab, in the same spreadsheet or another. The old tab is not modified. */
import type { Tx } from "../db/driver.ts";
import { sql } from "../db/sql.ts";
import { formatCount, formatValue, KardexError } from "../errors.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import { isSameCell } from "./cells.ts";
import { countConflicts, openConflicts, type OverwrittenConflict } from "./conflicts.ts";
import { ID_HEADER } from "./layout.ts";
import type { Lease } from "./lease.ts";
import { bindTab, readBase, readTabs, type TabState, unbindTab, updateTab } from "./state.ts";

/** Marks the tabs of `sheets` as retired. The next cycle recovers any unconfirmed batch, then replaces them. */
export function retireTabs(lease: Lease, sheets: readonly Sheet[]): Promise<void> {
  return lease.commit(async (tx) => {
    const states = await readTabs(tx);
    for (const { id, name } of sheets) {
      const conflictCount = await countConflicts(tx, sql`sheet_id = ${id}`);
      if (conflictCount > 0) {
        const conflicts = formatCount(conflictCount, "open conflict");
        throw new KardexError(
          "refused",
          `Cannot replace the tab of sheet ${
            formatValue(name)
          }: it has ${conflicts}. Resolve them first (see list_conflicts).`,
          { reason: "open_conflicts" },
        );
      }
      const shape = states.get(id)?.shape;
      if (shape) await updateTab(tx, id, { shape: { ...shape, retired: true } });
      else await unbindTab(tx, id);
    }
  });
}

/** Resets the binding of `sheetId`. Overwritten values that were not yet restored are saved as conflicts. */
export async function replaceTab(tx: Tx, sheetId: number, spreadsheetId: string): Promise<void> {
  const state = (await readTabs(tx, sheetId)).get(sheetId) as TabState;
  await openConflicts(tx, sheetId, await findUnrepairedEdits(tx, state));
  await unbindTab(tx, sheetId);
  await bindTab(tx, sheetId, spreadsheetId);
}

/** Returns conflicts for overwritten user values, excluding ids, mirrored headers and values equal to the base. */
async function findUnrepairedEdits(
  tx: Tx,
  { sheetId, shape, misplacedWrites }: TabState,
): Promise<OverwrittenConflict[]> {
  if (!shape || !misplacedWrites) return [];
  const reason = "This value was overwritten, and its tab was replaced before it could be restored.";
  const columnIds = new Map(Object.entries(shape.headers).map(([id, header]) => [header, Number(id)]));
  const base = new Map(Array.from((await readBase(tx, sheetId)).values(), (row) => [row.rowId, row.cells]));
  const edits: OverwrittenConflict[] = [];
  for (const { rowId, foundBy, hits } of misplacedWrites.rows) {
    for (const { column, before } of hits) {
      const header = String(misplacedWrites.header[column] ?? "");
      const isKnown = foundBy === "header"
        ? before === "" || before === ID_HEADER || columnIds.has(String(before))
        : column === misplacedWrites.idColumn ||
          isSameCell(before, base.get(rowId)?.[columnIds.get(header) ?? 0]);
      if (!isKnown) edits.push({ kind: "overwritten", rowId, header, sheet: before, reason });
    }
  }
  return edits;
}
