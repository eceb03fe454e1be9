/** Reverts or reapplies the addition, redefinition or drop of a column, and recomputes its cells. */
import { TRUE } from "../../../db/sql.ts";
import { formatValue } from "../../../errors.ts";
import { convertValue } from "../../../values/convert.ts";
import { CoercionError, type StoredValue } from "../../../values/mod.ts";
import { type Column, getColumnById } from "../../catalog/sheet.ts";
import { type ChangeOf, comparePositions } from "../../changelog/changes.ts";
import { editRows, UPDATE_AUDIT_COLUMNS } from "../../mutations/rows.ts";
import { insertColumn, removeColumn, replaceColumn } from "../../mutations/schema.ts";
import { readRowBatches } from "../../sheets/batches.ts";
import {
  buildInPredicate,
  findNonNullRowIds,
  getRowId,
  readRowIds,
  type StoredRow,
} from "../../sheets/rows.ts";
import { convertsValues, getCellChanges, hasSameValueRules, replayCell } from "./cell_replay.ts";
import { runSchemaMutation, UndoConflict } from "./conflict.ts";
import { reverseProperties } from "./reverse_settings.ts";
import { isSameStep, type RowHistory, type SheetHistory } from "./sheet_history.ts";
import { assertTargetsExist } from "./skip_checks.ts";
import type { UndoRun } from "./undo_run.ts";

type ColumnChange = ChangeOf<"column">;

export async function reverseColumnChange(
  run: UndoRun,
  history: SheetHistory,
  change: ColumnChange,
): Promise<void> {
  const [from, to] = run.reversal.isRevert ? [change.after, change.before] : [change.before, change.after];
  const removal = history.findLastRemoval((from ?? to)!.id);
  // The definition may have changed between an undo of the drop and its redo.
  if (from === null) return await restoreColumn(run, history, removal!.before!);
  const column = getColumnById(history.sheet, from.id);
  if (!column) {
    const laterOp = removal?.op;
    const description = laterOp ? `dropped column ${from.name}` : `column ${from.name} no longer exists`;
    throw new UndoConflict("column_dropped", description, { column: from.name, laterOp });
  }
  if (to === null) await removeReversedColumn(run, history, change, column);
  else await redefineColumn(run, history, change, column, from, to);
}

async function restoreColumn(run: UndoRun, history: SheetHistory, column: Column): Promise<void> {
  const { operation } = run;
  const values = new Map<number, StoredValue>();
  for await (const row of history.iterateRows(await readRowIds(operation, history.sheet, TRUE), column.id)) {
    const { value } = replayCell(history, row, column);
    if (value !== null) values.set(row.id, value);
  }
  await assertTargetsExist(run, history, column);
  const sheet = await runSchemaMutation(() => insertColumn(operation, history.sheet, column));
  for await (const rows of readRowBatches(operation, sheet, [...values.keys()], UPDATE_AUDIT_COLUMNS)) {
    const edits = rows.map((row) => ({ row, values: { [column.id]: values.get(getRowId(row))! } }));
    await editRows(operation, sheet, edits);
  }
  reportCells(run, history, column, [...values.keys()]);
}

async function removeReversedColumn(
  run: UndoRun,
  history: SheetHistory,
  change: ColumnChange,
  column: Column,
): Promise<void> {
  const { operation, state } = run;
  const { sheet } = history;
  const details = { column: column.name };
  const hasRole = ({ keyColumn, timeColumn }: Pick<typeof sheet, "keyColumn" | "timeColumn">): boolean =>
    keyColumn === column.id || timeColumn === column.id;
  const later = [
    ...history.getColumnChanges(column.id),
    ...history.settingsChanges.filter(({ before, after }) => hasRole(after) && !(before && hasRole(before))),
  ].find((other) => state.isLaterWork(other, 0, change));
  if (later || hasRole(sheet)) {
    const description = later
      ? `redefined column ${column.name} or given it a role`
      : `column ${column.name} is now the key or time column`;
    throw new UndoConflict("column_changed", description, { ...details, laterOp: later?.op });
  }

  const rowIds = await findNonNullRowIds(operation, sheet, column);
  for await (const row of history.iterateRows(rowIds, column.id)) {
    const { value, origin } = replayCell(history, row, column);
    if (value === null || !origin || comparePositions(origin, change) <= 0) continue;
    const description = `filled column ${column.name} in row _id ${row.id}`;
    throw new UndoConflict("column_filled", description, { ...details, rowId: row.id, laterOp: origin.op });
  }
  await runSchemaMutation(() => removeColumn(operation, sheet, column));
  reportCells(run, history, column, rowIds);
}

/** Changes the properties of `column` that differ between `from` and `to`, the two sides of `change`. */
async function redefineColumn(
  run: UndoRun,
  history: SheetHistory,
  change: ColumnChange,
  column: Column,
  from: Column,
  to: Column,
): Promise<void> {
  const { operation, state } = run;
  const subject = `column ${column.name}`;
  const details = { column: column.name };
  const laterChanges = history.getColumnChanges(column.id).filter((other) =>
    state.isLaterWork(other, 0, change)
  );
  const next = { ...column, ...reverseProperties(column, from, to, laterChanges, subject, details) };

  // Values, options and the default are expressed in the column's type, so a change of type is ordered with them all.
  if (dependsOnType(history, change)) {
    const later = laterChanges.find((other) =>
      other.before && other.after && dependsOnType(history, other) &&
      (changesType(other) || changesType(change))
    );
    if (later) {
      throw new UndoConflict("column_changed", `redefined ${subject}`, { ...details, laterOp: later.op });
    }
    const isConsistent = column.type === from.type &&
      (!changesType(change) || (hasSameValueRules(next, to) && next.default === to.default));
    if (!isConsistent) {
      throw new UndoConflict("column_changed", `${subject} has since been redefined`, details);
    }
    assertValidDefault(next);
  }

  if (next.references !== column.references) await assertTargetsExist(run, history, next);

  const values = convertsValues(history, change)
    ? await recomputeCells(run, history, change, column, next)
    : new Map();
  const conversion = { ids: [...values.keys()], convert: (row: StoredRow) => values.get(getRowId(row)) };
  await runSchemaMutation(() => replaceColumn(operation, history.sheet, column, next, conversion));
  reportCells(run, history, next, conversion.ids);
  if (next.references !== column.references) run.references.mark(history, next, "all");
}

/** Returns, by row id, the values of the cells that must be written when `column` becomes `next`. */
async function recomputeCells(
  run: UndoRun,
  history: SheetHistory,
  change: ColumnChange,
  column: Column,
  next: Column,
): Promise<Map<number, StoredValue>> {
  const { operation, sheet } = history;
  const rowIds = new Set(
    hasSameValueRules(column, next)
      ? await readRowIds(operation, sheet, buildInPredicate(column, [...history.getRenames(change)].flat()))
      : await findNonNullRowIds(operation, sheet, column),
  );
  for await (const conversions of history.iterateConversions(change)) {
    for (const { rowId } of conversions) rowIds.add(rowId);
  }

  const values = new Map<number, StoredValue>();
  for await (const row of history.iterateRows([...rowIds], column.id)) {
    if (!row.current) continue;
    checkConvertedCell(run, history, change, row, column);
    const { value } = replayCell(history, row, next);
    const current = row.current[column.id] ?? null;
    if (value !== current || (value !== null && next.type !== column.type)) values.set(row.id, value);
  }
  return values;
}

/** Reports a conflict if `change` converted the cell of `row`, and later work has changed that cell again. */
function checkConvertedCell(
  run: UndoRun,
  history: SheetHistory,
  change: ColumnChange,
  row: RowHistory,
  { id, name }: Column,
): void {
  const updates = getCellChanges(row, id).filter((other) => other.kind === "update");
  if (!updates.some((update) => isSameStep(update, change))) return;
  const later = updates.findLast((update) => {
    const cause = history.findCause(update, id);
    return run.state.isLaterWork(cause ?? update, cause ? 0 : id, change);
  });
  // A redo accepts the later work that the revert left in place.
  if (!later || (!run.reversal.isRevert && later.op < run.state.getLastStatusChange(change.op))) return;
  const details = { rowId: row.id, column: name, laterOp: later.op };
  const conflict = new UndoConflict("cell_changed", `changed ${name} of row _id ${row.id}`, details);
  if (!run.skipsConflicts || history.findCause(later, id)) throw conflict;
  // The replay keeps the later value, so the rest of the column can be reversed.
  run.report.addSkipped(run.reversal.requestedOp, history.sheetId, conflict);
}

function changesType({ before, after }: ColumnChange): boolean {
  return before!.type !== after!.type;
}

function dependsOnType(history: SheetHistory, change: ColumnChange): boolean {
  return convertsValues(history, change) || change.before!.default !== change.after!.default;
}

function assertValidDefault(column: Column): void {
  try {
    convertValue(column.default, column.type, column);
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    const description = `the default of column ${column.name}, ${
      formatValue(column.default)
    }, ${error.message}`;
    throw new UndoConflict("invalid_value", description, { column: column.name });
  }
}

function reportCells(run: UndoRun, history: SheetHistory, column: Column, rowIds: readonly number[]): void {
  const { updatedIds } = run.report.getCounts(run.reversal.requestedOp, history.sheetId);
  for (const rowId of rowIds) updatedIds.add(rowId);
  run.references.mark(history, column, rowIds);
}
