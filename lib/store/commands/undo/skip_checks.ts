/**
 * Constraints are enforced as an operation ends, when a violation can only fail it. With `on_conflict: "skip"`,
 * these checks predict the violations that later work causes, so that only the rows concerned are left out.
 */
import { TRUE } from "../../../db/sql.ts";
import { formatStoredValue, isBlank, type StoredValue } from "../../../values/mod.ts";
import { type Column, getKeyColumn, ID } from "../../catalog/sheet.ts";
import type { RowChange } from "../../changelog/changes.ts";
import { buildNormalizedKeyPredicate, getKeyMatchMode, normalizeKey } from "../../sheets/keys.ts";
import { buildInPredicate, readRowIds, type StoredRow } from "../../sheets/rows.ts";
import { UndoConflict } from "./conflict.ts";
import { getCellChanges } from "./cell_replay.ts";
import { UNDO_ACTION } from "./undo_state.ts";
import { createReferenceConflict, writesCell } from "./references.ts";
import type { RowHistory, SheetHistory } from "./sheet_history.ts";
import type { Parts, UndoRun } from "./undo_run.ts";

/** A write that an undo is about to make to one row. */
export interface RowWrite extends Parts {
  row: RowHistory;
  /** The new cells, or null if the row is removed. */
  values: StoredRow | null;
}

type Violations = Map<RowWrite, UndoConflict>;

/** Rejects the `writes` that would violate a constraint of the sheet, and returns the others. */
export async function rejectViolations<Write extends RowWrite>(
  run: UndoRun,
  history: SheetHistory,
  writes: Write[],
): Promise<Write[]> {
  // A row that is left can make another write invalid, so repeat until none is rejected.
  while (run.skipsConflicts && writes.length > 0) {
    const violations: Violations = new Map();
    findBlankRequiredCells(history, writes, violations);
    await findDuplicateKeys(history, writes, violations);
    await findReferencedKeys(run, history, writes, violations);
    await findMissingTargets(run, history, writes, violations);
    if (violations.size === 0) break;
    for (const [write, conflict] of violations) run.rejectParts(write, conflict);
    writes = writes.filter((write) => !violations.has(write));
  }
  return writes;
}

function findBlankRequiredCells(
  history: SheetHistory,
  writes: readonly RowWrite[],
  violations: Violations,
): void {
  for (const { id, name, type } of history.sheet.columns.filter(({ required }) => required)) {
    for (const write of writes) {
      const { values, row } = write;
      if (!values || !(id in values) || !isBlank(values[id], type)) continue;
      const details = { rowId: row.id, column: name };
      violations.set(write, new UndoConflict("value_required", `column ${name} is now required`, details));
    }
  }
}

async function findDuplicateKeys(
  history: SheetHistory,
  writes: readonly RowWrite[],
  violations: Violations,
): Promise<void> {
  const { operation, sheet } = history;
  const key = getKeyColumn(sheet);
  if (!key || !sheet.uniqueKey) return;
  const toComparable = (value: StoredValue): StoredValue =>
    getKeyMatchMode(sheet, key) === "exact" ? value : normalizeKey(key, value);
  const keyWrites = writes.filter(({ values }) => (values?.[key.id] ?? null) !== null);
  if (keyWrites.length === 0) return;

  const normalizedKeys = keyWrites.map(({ values }) => normalizeKey(key, values![key.id]));
  const holderIds = await readRowIds(operation, sheet, buildNormalizedKeyPredicate(sheet, normalizedKeys));
  const holders = (await history.readRows(holderIds, [ID, key])).filter((row) =>
    !willChange(history, row, key)
  );
  const takenKeys = new Set(holders.map(({ current }) => toComparable(current![key.id])));
  for (const write of keyWrites) {
    const value = write.values![key.id];
    if (!takenKeys.has(toComparable(value))) continue;
    const details = { rowId: write.row.id, column: key.name };
    violations.set(
      write,
      new UndoConflict("duplicate_key", `another row has the key ${formatStoredValue(value, key)}`, details),
    );
  }
}

/** Finds the writes that would take a key away from rows that refer to it. */
async function findReferencedKeys(
  run: UndoRun,
  { operation, sheet }: SheetHistory,
  writes: readonly RowWrite[],
  violations: Violations,
): Promise<void> {
  const key = getKeyColumn(sheet);
  if (!key) return;
  const writesByKey = Map.groupBy(
    writes.filter(({ row, values }) => row.current?.[key.id] !== undefined && (!values || key.id in values)),
    ({ row }) => row.current![key.id],
  );
  if (writesByKey.size === 0) return;

  for (const { sheet: source, column, target } of operation.catalog.foreignKeys) {
    if (target.id !== sheet.id) continue;
    const history = await run.getSheetHistory(source.id);
    const referrerIds = await readRowIds(
      operation,
      source,
      buildInPredicate(column, [...writesByKey.keys()]),
    );
    for await (const referrer of history.iterateRows(referrerIds, column.id)) {
      if (willChange(history, referrer, column)) continue;
      const value = referrer.current![column.id];
      // A reference that an undo has written follows its row to a new key.
      const followsKey =
        referrer.changes.findLast((change) => writesCell(change, column.id))?.action === UNDO_ACTION;
      for (const write of writesByKey.get(value)!) {
        if (followsKey && write.values) continue;
        const details = { rowId: write.row.id, column: write.values ? key.name : undefined };
        violations.set(
          write,
          new UndoConflict("row_referenced", `a row refers to ${formatStoredValue(value, key)}`, details),
        );
      }
    }
  }
}

/** Finds the writes that would bring back a reference to a row that no longer exists. */
async function findMissingTargets(
  run: UndoRun,
  history: SheetHistory,
  writes: readonly RowWrite[],
  violations: Violations,
): Promise<void> {
  for (const column of history.sheet.columns) {
    const referring = writes.filter(({ values }) => (values?.[column.id] ?? null) !== null);
    const checkTarget = referring.length > 0 && await createTargetCheck(run, history, column);
    if (!checkTarget) continue;
    for (const write of referring) {
      const conflict = await checkTarget(write.row);
      if (conflict) violations.set(write, conflict);
    }
  }
}

/** Throws if the values of `column`, which is about to become a live reference, include one to a missing row. */
export async function assertTargetsExist(run: UndoRun, history: SheetHistory, column: Column): Promise<void> {
  const checkTarget = run.skipsConflicts && await createTargetCheck(run, history, column);
  if (!checkTarget) return;
  for await (
    const row of history.iterateRows(await readRowIds(run.operation, history.sheet, TRUE), column.id)
  ) {
    const conflict = await checkTarget(row);
    if (conflict) throw conflict;
  }
}

/** Returns a function that finds the conflict in a row's cell of `column`, or undefined if no cell can have one. */
async function createTargetCheck(
  run: UndoRun,
  history: SheetHistory,
  column: Column,
): Promise<((row: RowHistory) => Promise<UndoConflict | undefined>) | undefined> {
  const traceCell = column.references !== null && await run.references.createTracer(history, column);
  if (!traceCell) return undefined;
  const target = await run.getSheetHistory(column.references!);
  return async (row) => {
    const { value, trace } = await traceCell(row);
    if (!trace || trace.currentKeys.length === 1) return undefined;
    const targetRows = await target.readRows(trace.rowIds, [ID]);
    const willReturn = targetRows.some((targetRow) =>
      willChange(target, targetRow, getKeyColumn(target.sheet)!)
    );
    return willReturn ? undefined : createReferenceConflict(history, row.id, column, value);
  };
}

/** Whether the active reversal has yet to remove or restore `row`, or to write its cell of `column`, and can. */
function willChange(history: SheetHistory, row: RowHistory, column: Column): boolean {
  const { state } = history;
  const getPartId = ({ kind }: RowChange): number => kind === "update" ? column.id : 0;
  const changes = getCellChanges(row, column.id);
  const pending = changes.findLast((change) => state.isPending(change, getPartId(change)));
  if (!pending) {
    return state.isPending(row.append, row.id) &&
      (history.findLaterEdit(row, row.append)?.op ?? 0) <= row.append.op;
  }
  return !changes.some((other) =>
    other.op > pending.op && (other.kind === "delete" || history.isDirectWrite(other, column.id)) &&
    state.isApplied(other, getPartId(other))
  );
}
