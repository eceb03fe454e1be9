import type { StoredValue } from "../../../values/mod.ts";
import { type Column, getColumnById, ID, type Sheet } from "../../catalog/sheet.ts";
import {
  type ChangeOf,
  comparePositions,
  type LoggedChange,
  type LogPosition,
  type RowChange,
} from "../../changelog/changes.ts";
import {
  iterateChanges,
  iterateHistoryBatches,
  readAppends,
  readRowChanges,
  readSchemaChanges,
} from "../../changelog/reader.ts";
import type { Operation } from "../../operation.ts";
import { buildIdPredicate, getRowId, readStoredRows, type StoredRow } from "../../sheets/rows.ts";
import { UNDO_ACTION, type UndoState } from "./undo_state.ts";

/** The actions whose updates of a column that they also define are a fill, a conversion or the emptying before a drop. */
const SCHEMA_ACTIONS = new Set(["add_column", "update_column", "drop", "declare"]);

export interface RowHistory {
  id: number;
  /** Undefined if the row is not in the table. */
  current: StoredRow | undefined;
  append: ChangeOf<"append">;
  /** From the horizon on, oldest first, including those that the running undo has made. */
  changes: RowChange[];
}

/** The log of one sheet, as an undo needs it. */
export class SheetHistory {
  /** Oldest first, as committed before the running undo. */
  readonly settingsChanges: readonly ChangeOf<"sheet">[];
  readonly #changesByColumn: Map<number, ChangeOf<"column">[]>;
  readonly #renames = new Map<ChangeOf<"column">, Map<string, StoredValue>>();

  private constructor(
    readonly operation: Operation,
    readonly state: UndoState,
    readonly sheetId: number,
    schemaChanges: readonly LoggedChange[],
  ) {
    this.settingsChanges = schemaChanges.filter((change) => change.kind === "sheet");
    this.#changesByColumn = Map.groupBy(
      schemaChanges.filter((change) => change.kind === "column"),
      getChangedColumnId,
    );
  }

  static async load(operation: Operation, state: UndoState, sheetId: number): Promise<SheetHistory> {
    const changes = (await readSchemaChanges(operation.tx, sheetId))
      .filter(({ op }) => op >= state.horizonOp && op < operation.number).reverse();
    const history = new SheetHistory(operation, state, sheetId, changes);
    for (const change of changes) {
      if (change.kind === "column") await history.#loadRenames(change);
    }
    return history;
  }

  /** The sheet's definition at this point of the undo. */
  get sheet(): Sheet {
    return this.operation.catalog.get(this.sheetId);
  }

  /** Returns the committed changes to a column's definition from the horizon on, oldest first. */
  getColumnChanges(columnId: number): readonly ChangeOf<"column">[] {
    return this.#changesByColumn.get(columnId) ?? [];
  }

  /** Returns the last committed change that removed a column from the table. */
  findLastRemoval(columnId: number): ChangeOf<"column"> | undefined {
    return this.getColumnChanges(columnId).findLast(({ after }) => after === null);
  }

  /** Returns a column's definition just after `position`, or undefined if it did not exist then. */
  getColumnAt(columnId: number, position: LogPosition): Column | undefined {
    const next = this.getColumnChanges(columnId).find((change) => comparePositions(change, position) > 0);
    if (next) return next.before ?? undefined;
    return getColumnById(this.operation.startCatalog.get(this.sheetId), columnId);
  }

  /** Returns the values that `change` renamed, each with its replacement. */
  getRenames(change: ChangeOf<"column">): ReadonlyMap<string, StoredValue> {
    const loaded = this.getColumnChanges(getChangedColumnId(change))
      .find((other) => comparePositions(other, change) === 0);
    return this.#renames.get(loaded ?? change) ?? new Map();
  }

  /** Returns the change of definition that caused a cell of `update`, or undefined if a caller wrote that cell. */
  findCause(update: ChangeOf<"update">, columnId: number): ChangeOf<"column"> | undefined {
    if (!SCHEMA_ACTIONS.has(update.action)) return undefined;
    const sameStep = this.getColumnChanges(columnId).filter((change) => isSameStep(change, update));
    return sameStep.findLast(({ seq }) => seq < update.seq) ?? sameStep[0];
  }

  /** Whether `change` is an original operation's write of a cell of the column, and not a side effect of its definition. */
  isDirectWrite(change: RowChange, columnId: number): change is ChangeOf<"update"> {
    return change.kind === "update" && change.action !== UNDO_ACTION && columnId in change.after &&
      !this.findCause(change, columnId);
  }

  /** Returns the last applied write to any cell of `row` that follows `change`. */
  findLaterEdit(row: RowHistory, change: LoggedChange): RowChange | undefined {
    return row.changes.findLast((other) =>
      other.kind === "update" &&
      Object.keys(other.after).map(Number).some((columnId) =>
        this.isDirectWrite(other, columnId) && this.state.isLaterWork(other, columnId, change)
      )
    );
  }

  /** Yields, in batches, the updates by which the redefinition `change` converted its column's cells. */
  async *iterateConversions(change: ChangeOf<"column">): AsyncGenerator<ChangeOf<"update">[]> {
    const columnId = getChangedColumnId(change);
    const filter = { sheetId: this.sheetId, op: change.op };
    for await (const changes of iterateChanges(this.operation, filter, { cursor: change })) {
      const conversions = changes.filter((other): other is ChangeOf<"update"> =>
        other.kind === "update" && columnId in other.after &&
        this.findCause(other, columnId)?.seq === change.seq
      );
      yield conversions;
      if (conversions.length < changes.length) return;
    }
  }

  /** Reads the histories of the rows `rowIds`, in that order. `columns` limits the cells of `current`. */
  async readRows(rowIds: readonly number[], columns?: readonly Column[]): Promise<RowHistory[]> {
    if (rowIds.length === 0) return [];
    const { operation, sheetId } = this;
    const rows = await readStoredRows(operation, this.sheet, buildIdPredicate(rowIds), columns);
    const rowsById = new Map(rows.map((row) => [getRowId(row), row]));
    const changes = await readRowChanges(operation.tx, sheetId, rowIds, this.state.horizonOp - 1);
    const changesById = Map.groupBy(changes.reverse(), ({ rowId }) => rowId);
    const appends = await readAppends(operation.tx, sheetId, rowIds);
    return rowIds.map((id) => ({
      id,
      current: rowsById.get(id),
      append: appends.get(id)!,
      changes: changesById.get(id) ?? [],
    }));
  }

  /** Like `readRows`, for any number of rows. Each batch is read after the caller has handled the one before. */
  async *readRowBatches(
    rowIds: readonly number[],
    columns?: readonly Column[],
  ): AsyncGenerator<RowHistory[]> {
    const batches = iterateHistoryBatches(
      this.operation,
      this.sheet,
      rowIds,
      this.state.horizonOp - 1,
      columns,
    );
    for await (const ids of batches) yield await this.readRows(ids, columns);
  }

  /** Yields the histories of the rows `rowIds`. `current` has only the cell of `columnId`, if that column exists. */
  async *iterateRows(rowIds: readonly number[], columnId: number): AsyncGenerator<RowHistory> {
    const columns = [ID, ...this.sheet.columns.filter(({ id }) => id === columnId)];
    for await (const rows of this.readRowBatches(rowIds, columns)) yield* rows;
  }

  /** A renamed value that is not an option is logged only in the updates of the rows that held it. */
  async #loadRenames(change: ChangeOf<"column">): Promise<void> {
    const { before, after, renames, action } = change;
    if (!before || !after || !SCHEMA_ACTIONS.has(action) || (!renames && before.type !== after.type)) return;
    const replacements = new Map<string, StoredValue>(renames);
    if (replacements.size === 0) {
      for await (const conversions of this.iterateConversions(change)) {
        for (const update of conversions) {
          const value = update.before[after.id];
          if (typeof value === "string") replacements.set(value, update.after[after.id]);
        }
      }
    }
    this.#renames.set(change, replacements);
  }
}

function getChangedColumnId({ before, after }: ChangeOf<"column">): number {
  return (before ?? after)!.id;
}

export function isSameStep(a: LoggedChange, b: LoggedChange): boolean {
  return a.op === b.op && a.step === b.step;
}
