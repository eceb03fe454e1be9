/** Uses a batch's snapshot to verify that each write hit its intended cells, and records the result. */
import type { Tx } from "../db/driver.ts";
import { type MisplacedWrites, redactMisplacedWrites, type RowWrite } from "../store/sheets/mirror_state.ts";
import { isSameCell } from "./cells.ts";
import { type NewConflict, openConflicts } from "./conflicts.ts";
import type { Grid } from "./google/client.ts";
import { findHeaderRow, getCellLabel, ID_HEADER, isFormula } from "./layout.ts";
import { type BaseRow, type Batch, readBase, storeBase, type TabState, updateTab } from "./state.ts";
import { TabReconciler, type UnrecoverableCell } from "./tab_reconciler.ts";

export interface BatchVerification {
  reconciler: TabReconciler;
  /** The writes whose target cells had the expected row id, header and previous value. */
  verifiedWrites: RowWrite[];
  /** Whether every column was at the index that the batch expected. */
  sameColumns: boolean;
}

/** `snapshot` is the tab's content immediately before the writes of `batch`. */
export function verifyBatch(
  batch: Batch,
  snapshot: Grid,
  misplacedWrites: MisplacedWrites | null,
): BatchVerification {
  const reconciler = new TabReconciler(snapshot, misplacedWrites);
  const { intended } = reconciler;
  const headerRow = findHeaderRow(intended);
  const header = intended[headerRow] ?? [];
  const isColumnUnmoved = (column: number): boolean =>
    (header[column] ?? "") === (batch.header[column] ?? "");
  const rowsByLabel = Map.groupBy(intended.slice(headerRow + 1), (row) => getCellLabel(row[batch.idColumn]));

  const hitIntendedCells = ({ at: index, label, rowId, cells }: RowWrite): boolean => {
    if (batch.kind === "create" || batch.kind === "repair") return batch.kind === "create";
    if (!isColumnUnmoved(batch.idColumn) || !cells.every(([column]) => isColumnUnmoved(column))) return false;
    const newLabel = getCellLabel(cells.find(([column]) => column === batch.idColumn)?.[2] ?? "");
    if (newLabel !== "" && rowsByLabel.has(newLabel)) return false;
    if (index === null) return true;
    if (label === ID_HEADER) return index === headerRow;
    const row = intended[index] ?? [];
    if (getCellLabel(row[batch.idColumn]) !== label) return false;
    // Any unlabelled row may receive a temporary id, but a stored row's label must be unique in the tab.
    if (index < headerRow || (rowId !== 0 && rowsByLabel.get(label)?.length !== 1)) return false;
    return cells.every(([column, expected]) => expected === null || isSameCell(row[column], expected));
  };

  const verifiedWrites = new Set(batch.rows.filter(hitIntendedCells));
  // appendCells is the last request of a batch, so replay appends after positional writes.
  for (const write of batch.rows) {
    if (write.at !== null) reconciler.recordWrite(write, verifiedWrites.has(write));
  }
  for (const write of batch.rows) {
    if (write.at === null) reconciler.recordWrite(write, verifiedWrites.has(write));
  }
  return {
    reconciler,
    verifiedWrites: [...verifiedWrites],
    sameColumns: [...batch.header.keys()].every(isColumnUnmoved),
  };
}

/**
 * Updates the base from the verified writes and clears the pending batch. Returns whether the tab is up to
 * date. `formulas` is the snapshot's FORMULA rendering.
 */
export async function finalizeBatch(
  tx: Tx,
  state: TabState,
  verification: BatchVerification,
  formulas: Grid,
): Promise<boolean> {
  const { sheetId } = state;
  const batch = state.batch as Batch;
  const { reconciler, verifiedWrites, sameColumns } = verification;
  const allVerified = verifiedWrites.length === batch.rows.length;
  await storeBase(tx, sheetId, await computeBaseChanges(tx, sheetId, batch, verifiedWrites));

  const misplacedWrites = allVerified && !state.misplacedWrites
    ? null
    : getRemainingMisplacedWrites(reconciler, await readBase(tx, sheetId));
  await openConflicts(tx, sheetId, [
    ...reconciler.unrecoverableCells.map(toUnrecoverableConflict),
    ...findOverwrittenFormulas(misplacedWrites, formulas),
  ]);

  let { shape } = state;
  if (batch.kind === "create") shape = batch.shape;
  if (batch.kind === "headers" && shape) {
    // The title is set by tab id and cannot be misplaced. Headers and styles are resent unless verified.
    const headers = allVerified ? batch.shape.headers : shape.headers;
    await removeBaseColumns(
      tx,
      sheetId,
      Object.keys(shape.headers).filter((id) => !(id in headers)).map(Number),
    );
    const styles = allVerified && sameColumns ? batch.shape.styles : shape.styles;
    shape = { ...shape, ...batch.shape, headers, styles };
  }
  const delivers = allVerified && misplacedWrites === null ? batch.delivers : null;
  await updateTab(tx, sheetId, {
    batch: null,
    problem: null,
    digest: null,
    shape,
    misplacedWrites,
    syncedRevision: delivers?.revision,
    syncedStateVersion: delivers?.decisions,
  });
  return delivers !== null;
}

/** Returns the misplaced writes that still need repair, with the values of purged rows redacted. */
export function getRemainingMisplacedWrites(
  reconciler: TabReconciler,
  base: ReadonlyMap<string, BaseRow>,
): MisplacedWrites | null {
  const misplacedWrites = reconciler.getMisplacedWrites((label) => base.get(label)?.rowId ?? 0);
  if (misplacedWrites) {
    redactMisplacedWrites(
      misplacedWrites,
      new Set([...base.values()].flatMap(({ rowId, cells }) => cells ? [] : [rowId])),
    );
  }
  return misplacedWrites;
}

export function toUnrecoverableConflict({ rowId, header, value }: UnrecoverableCell): NewConflict {
  const reason =
    "This value was overwritten while the tab was being rearranged, and its cell cannot be located. " +
    "Re-enter it if you need it.";
  return { kind: "overwritten", rowId, header, sheet: value, reason };
}

async function computeBaseChanges(
  tx: Tx,
  sheetId: number,
  batch: Batch,
  verifiedWrites: RowWrite[],
): Promise<Map<string, BaseRow | null>> {
  const known = await readBase(
    tx,
    sheetId,
    verifiedWrites.filter(({ at: index }) => index !== null).map(({ label }) => label),
  );
  const changes = new Map<string, BaseRow | null>();
  for (const { at: index, label, rowId, cells } of verifiedWrites) {
    const row: BaseRow | undefined = index === null ? { label, rowId, cells: {} } : known.get(label);
    if (!row) continue;
    for (const [column, , value] of cells) {
      if (column === batch.idColumn) row.label = getCellLabel(value ?? "");
      else if (value === null) row.cells = null;
      else if (row.cells && value === "") delete row.cells[batch.columnIds[column]];
      else if (row.cells) row.cells[batch.columnIds[column]] = value;
    }
    if (index !== null) changes.set(label, null);
    changes.set(row.label, row);
  }
  return changes;
}

/** Removes `columnIds` from the base. Otherwise a restored column would appear to have been cleared by a user. */
async function removeBaseColumns(tx: Tx, sheetId: number, columnIds: number[]): Promise<void> {
  if (columnIds.length === 0) return;
  const changes = new Map<string, BaseRow>();
  for (const row of (await readBase(tx, sheetId)).values()) {
    for (const id of columnIds) {
      if (row.cells?.[id] === undefined) continue;
      delete row.cells[id];
      changes.set(row.label, row);
    }
  }
  await storeBase(tx, sheetId, changes);
}

/**
 * Returns a conflict for each overwritten formula. A repair restores only the formula's value, because its
 * references may be wrong at the cell's new position.
 */
function findOverwrittenFormulas(misplacedWrites: MisplacedWrites | null, formulas: Grid): NewConflict[] {
  const reason =
    "This formula was overwritten while the tab was being rearranged. Only its computed value is restored.";
  return (misplacedWrites?.rows ?? []).flatMap(({ at: index, rowId, cells, hits }) =>
    hits.flatMap(({ column, before }): NewConflict[] => {
      const sheet = formulas[index]?.[column];
      if (!isFormula(sheet, before) || sheet === cells[column]) return [];
      return [{
        kind: "overwritten",
        rowId,
        header: String(misplacedWrites?.header[column] ?? ""),
        sheet,
        reason,
      }];
    })
  );
}
