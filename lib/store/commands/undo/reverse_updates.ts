/** Reverts or reapplies writes to cells. */
import { getColumnById } from "../../catalog/sheet.ts";
import type { ChangeOf } from "../../changelog/changes.ts";
import { editRows, type RowEdit, UPDATE_AUDIT_COLUMNS } from "../../mutations/rows.ts";
import type { StoredRow } from "../../sheets/rows.ts";
import { replayCell } from "./cell_replay.ts";
import { UndoConflict } from "./conflict.ts";
import { assertNotMerged } from "./reverse_existence.ts";
import type { RowHistory, SheetHistory } from "./sheet_history.ts";
import { rejectViolations, type RowWrite } from "./skip_checks.ts";
import type { UndoRun } from "./undo_run.ts";

/** The reversal of `changes` to one cell. `partId` is the column id. */
interface CellWrite extends RowWrite {
  changes: ChangeOf<"update">[];
  values: StoredRow;
}

export async function reverseUpdates(
  run: UndoRun,
  history: SheetHistory,
  updates: readonly ChangeOf<"update">[],
): Promise<void> {
  const { state } = run;
  const cellsByRow = new Map<number, Map<number, ChangeOf<"update">[]>>();
  for (const update of updates) {
    for (const columnId of Object.keys(update.after).map(Number)) {
      // Cells that a change of definition wrote are recomputed when that change is reversed.
      if (!state.isSelected(update, columnId) || history.findCause(update, columnId)) continue;
      cellsByRow.getOrInsertComputed(update.rowId, () => new Map()).getOrInsert(columnId, []).push(update);
    }
  }
  // Other columns would shorten the batches, and `rejectViolations` follows a chain of keys only within one batch.
  const columnIds = new Set(cellsByRow.values().flatMap((cells) => cells.keys()));
  const columns = [...UPDATE_AUDIT_COLUMNS, ...history.sheet.columns.filter(({ id }) => columnIds.has(id))];
  for await (const rows of history.readRowBatches([...cellsByRow.keys()], columns)) {
    const cells = rows.flatMap((row) =>
      Array.from(cellsByRow.get(row.id)!, ([partId, changes]): CellWrite => ({
        row,
        partId,
        changes,
        values: {},
      }))
    );
    await reverseCells(run, history, cells);
  }
}

async function reverseCells(run: UndoRun, history: SheetHistory, cells: CellWrite[]): Promise<void> {
  const { operation, reversal } = run;
  const { sheet } = history;
  const reversible = run.filterReversible(cells, (cell) => computeCell(run, history, cell));

  const edits = new Map<RowHistory, RowEdit>();
  const writes = await rejectViolations(run, history, reversible);
  for (const { row, partId, values } of writes) {
    edits.getOrInsertComputed(row, () => ({ row: row.current!, values: {} })).values[partId] = values[partId];
    run.report.getCounts(reversal.requestedOp, sheet.id).updatedIds.add(row.id);
  }
  for (const [columnId, columnWrites] of Map.groupBy(writes, ({ partId }) => partId)) {
    run.references.mark(history, getColumnById(sheet, columnId)!, columnWrites.map(({ row }) => row.id));
  }
  if (edits.size > 0) await editRows(operation, sheet, [...edits.values()]);
}

/** Sets `cell.values`. Returns false if the cell is not in the table, so that only its status changes. */
function computeCell(run: UndoRun, history: SheetHistory, cell: CellWrite): boolean {
  const { state } = run;
  const { row, partId: columnId, changes: [change] } = cell;
  const column = getColumnById(history.sheet, columnId);
  const details = { rowId: row.id, column: (column ?? history.getColumnAt(columnId, change))?.name };
  const laterWrite = row.changes.findLast((other) =>
    history.isDirectWrite(other, columnId) && state.isLaterWork(other, columnId, cell.changes.at(-1)!)
  );
  if (laterWrite) {
    const description = `changed ${details.column} of row _id ${row.id}`;
    throw new UndoConflict("cell_changed", description, { ...details, laterOp: laterWrite.op });
  }

  if (!column) {
    const removal = history.findLastRemoval(columnId);
    if (!removal || !isBlockedByRemoval(run, change.op, removal.op, state.isApplied(removal))) return false;
    throw new UndoConflict("column_dropped", `dropped column ${details.column}`, {
      ...details,
      laterOp: removal.op,
    });
  }
  if (!row.current) {
    assertNotMerged(state, row);
    const deletion = row.changes.findLast(({ kind }) => kind === "delete")!;
    // Once older work has been undone, the row may not be restorable as it was deleted, and then requiring that
    // first would leave the update and the deletion each waiting for the other.
    const isRestorable = !state.committedReversals.some(({ op, targetOp }) =>
      op > deletion.op && targetOp < deletion.op
    );
    if (!isBlockedByRemoval(run, change.op, deletion.op, isRestorable)) return false;
    throw new UndoConflict("row_deleted", `deleted row _id ${row.id}`, { ...details, laterOp: deletion.op });
  }
  cell.values[columnId] = replayCell(history, row, column, { isLossless: true }).value;
  return true;
}

/** Whether the removal of a cell's row or column by `removalOp` prevents reversing `op`'s write to the cell. */
function isBlockedByRemoval(run: UndoRun, op: number, removalOp: number, blocksRevert: boolean): boolean {
  if (removalOp === run.operation.number) return false;
  // A write that was reverted after the removal changed no table then, and its redo need not either.
  return run.reversal.isRevert ? blocksRevert : run.state.getLastStatusChange(op) <= removalOp;
}
