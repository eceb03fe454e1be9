/** Carries out one reversal: an operation's entries are reverted newest first, or reapplied oldest first. */
import type { ChangeOf, LoggedChange } from "../../changelog/changes.ts";
import { iterateChanges } from "../../changelog/reader.ts";
import { insertReversal, type Reversal } from "../../changelog/reversals.ts";
import { createIdRange } from "../../changelog/rewind.ts";
import { UndoConflict } from "./conflict.ts";
import { reverseColumnChange } from "./reverse_columns.ts";
import { reverseExistence } from "./reverse_existence.ts";
import { assertSheetLive, dropSheet, restoreSheet, reverseSettingsChange } from "./reverse_settings.ts";
import { reverseUpdates } from "./reverse_updates.ts";
import type { SheetHistory } from "./sheet_history.ts";
import type { UndoRun } from "./undo_run.ts";

/** `sheetIds` are the sheets that `reversal.targetOp` changed. */
export async function executeReversal(
  run: UndoRun,
  reversal: Reversal,
  sheetIds: readonly number[],
): Promise<void> {
  const { operation, state } = run;
  const { targetOp, isRevert } = reversal;
  run.reversal = reversal;
  state.beginReversal(reversal);
  const firstStep = run.beginStep();

  // A sheet that the operation created is dropped or restored with its rows in it, so undoing a large import is
  // quick. It goes first and returns last, since the operation may have given it the name of another sheet.
  const createdIds = new Set<number>();
  for (const sheetId of sheetIds) {
    const history = await run.getSheetHistory(sheetId);
    const creation = history.settingsChanges.find(({ before }) => before === null);
    if (!creation || !state.isSelected(creation)) continue;
    const isWhole = !isRevert ||
      await attemptChange(run, creation, () => dropCreatedSheet(run, history, creation, sheetIds));
    if (isWhole) createdIds.add(sheetId);
  }

  if (createdIds.size < sheetIds.length) {
    const order = isRevert ? "newest_first" : "oldest_first";
    for await (const changes of iterateChanges(operation, { op: targetOp }, { order })) {
      for (const group of groupChanges(changes)) {
        if (!createdIds.has(group[0].sheetId)) await reverseGroup(run, group);
      }
    }
  }

  for (const sheetId of isRevert ? [] : createdIds) {
    const history = await run.getSheetHistory(sheetId);
    const isDroppedByTarget = history.settingsChanges.some(({ op, after }) =>
      op === targetOp && after.dropped
    );
    run.beginStep();
    if (isDroppedByTarget) continue;
    // Its rows cannot be skipped separately from it, so a conflict here is never skipped.
    await restoreSheet(run, history);
  }
  await insertReversal(operation.tx, state.finishReversal(operation.number, firstStep));
}

async function dropCreatedSheet(
  run: UndoRun,
  history: SheetHistory,
  creation: ChangeOf<"sheet">,
  sheetIds: readonly number[],
): Promise<void> {
  const { sheet } = history;
  const isReferenced = run.operation.catalog.foreignKeys.some((foreignKey) =>
    foreignKey.target.id === sheet.id && !sheetIds.includes(foreignKey.sheet.id)
  );
  if (isReferenced) {
    throw new UndoConflict("sheet_referenced", `another sheet now refers to sheet ${sheet.slug}`);
  }
  await dropSheet(run, history, creation);
}

/** Splits `changes` into groups of consecutive row changes of one sheet and kind. A change of schema is a group. */
function* groupChanges(changes: readonly LoggedChange[]): Generator<LoggedChange[]> {
  for (let start = 0, end = 1; start < changes.length; start = end++) {
    const { kind, sheetId } = changes[start];
    const isSchemaChange = kind === "sheet" || kind === "column";
    while (!isSchemaChange && changes[end]?.kind === kind && changes[end].sheetId === sheetId) end++;
    yield changes.slice(start, end);
  }
}

async function reverseGroup(run: UndoRun, group: LoggedChange[]): Promise<void> {
  const [first] = group;
  const history = await run.getSheetHistory(first.sheetId);
  run.state.enterGroup(group);
  run.beginStep();
  if (first.kind === "sheet" || first.kind === "column") {
    if (!run.state.isSelected(first)) return;
    await attemptChange(run, first, async () => {
      if (first.kind === "sheet") return await reverseSettingsChange(run, history, first);
      assertSheetLive(history);
      await reverseColumnChange(run, history, first);
    });
  } else if (history.sheet.dropped) rejectGroup(run, history, group);
  else if (first.kind === "update") await reverseUpdates(run, history, group as ChangeOf<"update">[]);
  else await reverseExistence(run, history, group as ChangeOf<"append" | "delete">[]);
}

/** Runs `reverse` for the schema change `change`. Returns false if it was skipped. */
async function attemptChange(
  run: UndoRun,
  change: LoggedChange,
  reverse: () => Promise<void>,
): Promise<boolean> {
  try {
    await reverse();
    return true;
  } catch (error) {
    run.rejectParts({ changes: [change], partId: 0 }, error);
    return false;
  }
}

/** Rejects every selected part of the row changes `group`, whose sheet is dropped. */
function rejectGroup(run: UndoRun, { sheet }: SheetHistory, group: readonly LoggedChange[]): void {
  const { state } = run;
  const parts = group.flatMap((change) =>
    listPartIds(change).filter((partId) => state.isSelected(change, partId)).map((partId) => ({
      change,
      partId,
    }))
  );
  if (parts.length === 0) return;
  const conflict = new UndoConflict("sheet_dropped", `sheet ${sheet.slug} has since been dropped`);
  run.rejectParts({ changes: [parts[0].change], partId: parts[0].partId }, conflict);
  for (const { change, partId } of parts) state.skipPart(change, partId);
}

function listPartIds(change: LoggedChange): number[] {
  if (change.kind === "append") return createIdRange(change.rowId, change.lastRowId);
  return change.kind === "update" ? Object.keys(change.after).map(Number) : [0];
}
