/**
 * A reference means a row, although it stores that row's key. A key that changes is cascaded only to the references
 * that exist at the time, so one that undo brings back is traced to the present key of the row that it meant.
 */
import { formatStoredValue, type StoredValue } from "../../../values/mod.ts";
import { type Column, getColumnById } from "../../catalog/sheet.ts";
import { comparePositions, isRowChange, type LoggedChange, type RowChange } from "../../changelog/changes.ts";
import { iterateChanges } from "../../changelog/reader.ts";
import type { Operation } from "../../operation.ts";
import { editRows, type RowEdit, UPDATE_AUDIT_COLUMNS } from "../../mutations/rows.ts";
import { findNonNullRowIds } from "../../sheets/rows.ts";
import { getCellChanges, replayCell } from "./cell_replay.ts";
import { UndoConflict } from "./conflict.ts";
import { compareSteps, KeyHistory, type KeyTrace, type StepPosition } from "./key_history.ts";
import type { RowHistory, SheetHistory } from "./sheet_history.ts";
import { UNDO_ACTION, type UndoState } from "./undo_state.ts";

interface MarkedColumn {
  history: SheetHistory;
  columnId: number;
  rowIds: Set<number> | "all";
}

export class ReferenceTracer {
  /** Whether a key has been written since the marked cells were last retargeted. */
  hasWrittenKeys: boolean = false;
  readonly #markedColumns = new Map<string, MarkedColumn>();
  readonly #scannedColumns = new Set<string>();
  readonly #keyHistories = new Map<string, KeyHistory>();

  constructor(private readonly getSheetHistory: (sheetId: number) => Promise<SheetHistory>) {}

  /** Marks cells of `column` for `retargetMarked`. */
  mark(history: SheetHistory, column: Column, rowIds: Iterable<number> | "all"): void {
    this.hasWrittenKeys ||= column.id === history.sheet.keyColumn;
    // A column that is not a reference now is marked whole if this undo makes it one.
    if (column.references === null) return;
    const marked = this.#markedColumns.getOrInsert(`${history.sheetId}:${column.id}`, {
      history,
      columnId: column.id,
      rowIds: new Set(),
    });
    if (rowIds === "all") marked.rowIds = "all";
    else if (marked.rowIds !== "all") { for (const rowId of rowIds) marked.rowIds.add(rowId); }
  }

  /**
   * Marks the references that earlier undos wrote into sheets that refer to one that `operation` has changed. They
   * followed the keys and merges of that time, with no cascade in the log that `operation` could have reversed.
   */
  async markEarlierWrites(operation: Operation, state: UndoState): Promise<void> {
    const undoOps = new Set(state.committedReversals.map(({ op }) => op));
    for (const { sheet, column, target } of undoOps.size > 0 ? operation.catalog.foreignKeys : []) {
      const markKey = `${sheet.id}:${column.id}`;
      if (!operation.touched.has(target.id) || this.#scannedColumns.has(markKey)) continue;
      this.#scannedColumns.add(markKey);
      const history = await this.getSheetHistory(sheet.id);
      for (const op of undoOps) {
        for await (const changes of iterateChanges(operation, { sheetId: sheet.id, op })) {
          const written = changes.filter(isRowChange).filter((change) => writesCell(change, column.id));
          this.mark(history, column, written.map(({ rowId }) => rowId));
        }
      }
    }
  }

  /** Sets each marked cell to the present key of the row that it refers to. */
  async retargetMarked(): Promise<void> {
    this.hasWrittenKeys = false;
    // A reference column can itself be a key, so a pass can invalidate earlier ones. A chain is no longer than the list.
    for (let pass = 0; pass < this.#markedColumns.size; pass++) {
      let changedCount = 0;
      for (const marked of this.#markedColumns.values()) changedCount += await this.#retargetColumn(marked);
      if (changedCount === 0) return;
    }
  }

  /**
   * Returns a function that replays a row's cell of the reference `column`, and traces the rows that held its value.
   * Returns undefined if the referenced sheet has released no key, so that every value still means the same row.
   */
  async createTracer(
    history: SheetHistory,
    column: Column,
  ): Promise<((row: RowHistory) => Promise<{ value: StoredValue; trace?: KeyTrace }>) | undefined> {
    const { operation, state } = history;
    const { id: targetId, keyColumn, dropped } = operation.catalog.get(column.references!);
    if (keyColumn === null || dropped) return undefined;
    const keys = this.#keyHistories.getOrInsertComputed(
      `${targetId}:${keyColumn}`,
      () => new KeyHistory(operation, targetId, keyColumn, state.horizonOp),
    );
    await keys.refresh();
    if (!keys.hasReleasedKeys) return undefined;

    const bindings = listBindingChanges(history, await this.getSheetHistory(targetId), column);
    const traces = new Map<string, KeyTrace | undefined>();
    return async (row) => {
      // A cascade does not change which row is meant.
      const { value, origin } = replayCell(history, row, column, {
        ignores: (write) => keys.isCascade(write, column.id),
      });
      const position = value === null ? undefined : findTraceStart(history, row, column.id, origin, bindings);
      if (!position) return { value };
      const cacheKey = `${position.op}:${position.step}:${value}`;
      if (!traces.has(cacheKey)) traces.set(cacheKey, await keys.traceKey(value, position));
      return { value, trace: traces.get(cacheKey) };
    };
  }

  async #retargetColumn({ history, columnId, rowIds }: MarkedColumn): Promise<number> {
    const { operation, sheet } = history;
    const column = getColumnById(sheet, columnId);
    if (sheet.dropped || !column || column.references === null) return 0;
    const traceCell = await this.createTracer(history, column);
    if (!traceCell) return 0;

    const allIds = rowIds === "all" ? await findNonNullRowIds(operation, sheet, column) : [...rowIds];
    const edits: RowEdit[] = [];
    for await (const rows of history.readRowBatches(allIds, [...UPDATE_AUDIT_COLUMNS, column])) {
      for (const row of rows) {
        if (!row.current) continue;
        const { value, trace } = await traceCell(row);
        if (trace && trace.currentKeys.length !== 1) {
          throw createReferenceConflict(history, row.id, column, value);
        }
        edits.push({ row: row.current, values: { [columnId]: trace?.currentKeys[0] ?? value } });
      }
    }
    return await editRows(operation, sheet, edits);
  }
}

/** Whether `change` puts a value in its row's cell of the column. */
export function writesCell(change: RowChange, columnId: number): boolean {
  return change.kind !== "delete" && columnId in change.after;
}

export function createReferenceConflict(
  { sheet }: SheetHistory,
  rowId: number,
  column: Column,
  value: StoredValue,
): UndoConflict {
  return new UndoConflict(
    "referenced_row_missing",
    `${sheet.slug}.${column.name} of row _id ${rowId} referred to ${formatStoredValue(value, column)}, ` +
      "and the row with that key has since been deleted or lost its key",
    { rowId, column: column.name },
  );
}

interface BindingChanges {
  /** The last applied change that made the column's values refer to the present key column. */
  lastBinding?: LoggedChange;
  /** The changes, oldest first, from which keys were no longer cascaded to the column. */
  unbindings: LoggedChange[];
}

function listBindingChanges(history: SheetHistory, target: SheetHistory, column: Column): BindingChanges {
  const retargetings = history.getColumnChanges(column.id)
    .filter(({ before, after }) => before && after && before.references !== after.references);
  const keyChanges = target.settingsChanges
    .filter(({ before, after }) => before && before.keyColumn !== after.keyColumn);
  const drops = history.settingsChanges.filter(({ after }) => after.dropped);
  const all = [...retargetings, ...keyChanges].sort(comparePositions);
  return {
    lastBinding: all.findLast((change) => history.state.isApplied(change)),
    unbindings: [
      ...retargetings.filter(({ before }) => before!.references === column.references),
      ...keyChanges.filter(({ before }) => before!.keyColumn === target.sheet.keyColumn),
      ...drops,
    ].sort(comparePositions),
  };
}

/**
 * Returns the latest position at which the value set by `origin` was in the table and subject to cascades, or
 * undefined if it still is.
 */
function findTraceStart(
  { state }: SheetHistory,
  row: RowHistory,
  columnId: number,
  origin: LoggedChange | undefined,
  { lastBinding, unbindings }: BindingChanges,
): StepPosition | undefined {
  const horizon = { op: state.horizonOp, step: 0 };
  const [setAt, boundAt] = [origin, lastBinding].map((change) =>
    change ? { op: change.op, step: change.step + 1 } : horizon
  );
  const earliest = compareSteps(setAt, boundAt) > 0 ? setAt : boundAt;
  const previous = row.changes.findLast((change) => compareSteps(change, setAt) < 0);
  if (previous?.kind === "delete" && origin?.kind === "column") return earliest;

  const ends = [
    getCellChanges(row, columnId).find((change) => compareSteps(change, setAt) >= 0),
    unbindings.find((change) => compareSteps(change, earliest) >= 0),
  ].filter((change) => change !== undefined)
    // An undo cascades nothing between its steps, so only its start is a consistent state.
    .map(({ op, step, action }) => ({ op, step: action === UNDO_ACTION ? 0 : step }));
  const [end] = ends.sort(compareSteps);
  return end && (compareSteps(end, earliest) > 0 ? end : earliest);
}
