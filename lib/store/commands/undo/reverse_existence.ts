/** Reverts or reapplies appends and deletions. A row exists while its append is applied and no deletion of it is. */
import { getColumnById, ID, SYSTEM_COLUMNS } from "../../catalog/sheet.ts";
import type { ChangeOf } from "../../changelog/changes.ts";
import { readMergesInto } from "../../changelog/reader.ts";
import { createIdRange } from "../../changelog/rewind.ts";
import { removeRows, restoreRows } from "../../mutations/rows.ts";
import { getRowId, type StoredRow } from "../../sheets/rows.ts";
import { replayCell } from "./cell_replay.ts";
import { UndoConflict } from "./conflict.ts";
import type { RowHistory, SheetHistory } from "./sheet_history.ts";
import { rejectViolations, type RowWrite } from "./skip_checks.ts";
import type { UndoRun } from "./undo_run.ts";
import type { UndoState } from "./undo_state.ts";

type ExistenceChange = ChangeOf<"append" | "delete">;

interface ExistenceWrite extends RowWrite {
  changes: [ExistenceChange];
}

/** `changes` are all appends or all deletions. */
export async function reverseExistence(
  run: UndoRun,
  history: SheetHistory,
  changes: readonly ExistenceChange[],
): Promise<void> {
  const { state, reversal } = run;
  const isRemoval = (changes[0].kind === "append") === reversal.isRevert;
  const writeRows = isRemoval ? removeReversedRows : restoreReversedRows;
  const changesById = new Map<number, ExistenceChange>();
  for (const change of changes) {
    const rowIds = change.kind === "append" ? createIdRange(change.rowId, change.lastRowId) : [change.rowId];
    for (const rowId of rowIds) {
      if (state.isSelected(change, getPartId(change, rowId))) changesById.set(rowId, change);
    }
  }
  for await (const rows of history.readRowBatches([...changesById.keys()])) {
    const writes = rows.map((row): ExistenceWrite => {
      const change = changesById.get(row.id)!;
      return { row, changes: [change], partId: getPartId(change, row.id), values: null };
    });
    await writeRows(run, history, writes);
  }
}

/** Throws if `row` is merged into another row, which may then hold its values. */
export function assertNotMerged(state: UndoState, row: RowHistory): void {
  const merge = row.changes.findLast((change) =>
    change.kind === "delete" && change.after && state.isApplied(change)
  );
  if (!merge) return;
  throw new UndoConflict("row_merged", `merged row _id ${row.id} into _id ${getRowId(merge.after!)}`, {
    rowId: row.id,
    laterOp: merge.op,
  });
}

function getPartId(change: ExistenceChange, rowId: number): number {
  return change.kind === "append" ? rowId : 0;
}

async function removeReversedRows(
  run: UndoRun,
  history: SheetHistory,
  candidates: ExistenceWrite[],
): Promise<void> {
  const { operation, state, reversal } = run;
  const { sheet } = history;
  const merges = await readMergesInto(operation.tx, sheet.id, candidates.map(({ row }) => row.id));
  const mergesByKeptId = Map.groupBy(merges, ({ after }) => getRowId(after!));
  const keptIds = new Set(candidates.flatMap((write) => getKeptId(write) ?? []));
  const keptRows = new Map((await history.readRows([...keptIds])).map((row) => [row.id, row]));

  const removable = run.filterReversible(candidates, (write) => {
    const { row, changes: [change] } = write;
    const rowId = row.id;
    if (!row.current) {
      if (change.kind === "append") assertNotMerged(state, row);
      return false;
    }
    const edit = history.findLaterEdit(row, change);
    if (edit) throw new UndoConflict("row_changed", `changed row _id ${rowId}`, { rowId, laterOp: edit.op });
    const merge = mergesByKeptId.get(rowId)?.find((other) => state.isLaterWork(other, 0, change));
    if (merge) {
      const description = `merged row _id ${merge.rowId} into _id ${rowId}`;
      throw new UndoConflict("row_merged", description, { rowId, laterOp: merge.op });
    }
    // A redo of a merge needs the kept row, unless that was already deleted when the merge was reverted.
    const kept = keptRows.get(getKeptId(write)!);
    const deletionOp = kept?.changes.at(-1)?.op ?? Infinity;
    if (kept && !kept.current && deletionOp > state.getLastStatusChange(change.op)) {
      const description = `row _id ${kept.id}, into which _id ${rowId} was merged, has since been deleted`;
      throw new UndoConflict("row_deleted", description, { rowId: kept.id });
    }
    return true;
  });

  const writes = await rejectViolations(run, history, removable);
  if (writes.length === 0) return;
  const keptByRowId = new Map<number, StoredRow>();
  for (const write of writes) {
    const keptId = getKeptId(write);
    if (keptId !== undefined) {
      keptByRowId.set(write.row.id, keptRows.get(keptId)!.current ?? { [ID.id]: keptId });
    }
  }
  await removeRows(operation, sheet, writes.map(({ row }) => row.current!), keptByRowId);
  run.report.getCounts(reversal.requestedOp, sheet.id).added += writes.length;
}

/** Returns the row that was kept, if `write` reapplies a merge. */
function getKeptId({ changes: [change] }: ExistenceWrite): number | undefined {
  return change.kind === "delete" ? change.after?.[ID.id] as number | undefined : undefined;
}

async function restoreReversedRows(
  run: UndoRun,
  history: SheetHistory,
  candidates: ExistenceWrite[],
): Promise<void> {
  const { operation, reversal } = run;
  const { sheet } = history;
  const restorable = run.filterReversible(candidates, (write) => {
    const { row, changes: [change] } = write;
    // A purged row has no deletion in the log.
    const deletion = row.changes.findLast((other) => other.kind === "delete");
    if (row.current || !deletion) return false;
    if (isRemovedByOtherChange(run.state, row, change)) {
      if (change.kind === "delete") run.report.unrestoredRowIds.push(row.id);
      return false;
    }
    write.values = replayRow(history, row, deletion);
    return true;
  });

  const writes = await rejectViolations(run, history, restorable);
  if (writes.length === 0) return;
  await restoreRows(operation, sheet, writes.map(({ values }) => values!));
  for (const column of sheet.columns) {
    run.references.mark(history, column, writes.values().map(({ row }) => row.id));
  }
  run.report.getCounts(reversal.requestedOp, sheet.id).deleted += writes.length;
}

/** Whether `row` must stay out of the table even with `change` reversed. */
function isRemovedByOtherChange(state: UndoState, row: RowHistory, change: ExistenceChange): boolean {
  const removingOps = row.changes.filter((other) => other.kind === "delete" && state.isApplied(other))
    .map(({ op }) => op);
  if (!state.isApplied(row.append, row.id)) removingOps.push(row.append.op);
  // The row existed when `change` was made, so only later changes of status count. Format 1 could restore a row regardless.
  return removingOps.some((op) => state.getLastStatusChange(op) >= change.op);
}

/** Computes the cells of a deleted row under the sheet's present definition. `deletion` is its last deletion. */
function replayRow(history: SheetHistory, row: RowHistory, deletion: ChangeOf<"delete">): StoredRow {
  const { sheet, state } = history;
  for (const columnId of Object.keys(deletion.before).map(Number)) {
    if (getColumnById(sheet, columnId)) continue;
    const column = history.getColumnAt(columnId, deletion);
    const removal = history.findLastRemoval(columnId);
    // If this undo removed the column, the value was to go with it.
    if (!column || !removal) continue;
    const { value, origin } = replayCell(history, row, column);
    if (value === null || (origin?.kind === "column" && !state.isApplied(removal))) continue;
    throw new UndoConflict(
      "column_dropped",
      `dropped column ${column.name}, in which row _id ${row.id} had a value`,
      {
        rowId: row.id,
        column: column.name,
        laterOp: removal.op,
      },
    );
  }
  const values: StoredRow = {};
  for (const { id } of SYSTEM_COLUMNS) values[id] = deletion.before[id];
  for (const column of sheet.columns) {
    values[column.id] = replayCell(history, row, column, { isLossless: true }).value;
  }
  return values;
}
