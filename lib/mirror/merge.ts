/** Merges users' edits into the sheet, and records a conflict for each edit that cannot be applied. */
import { formatValue, KardexError } from "../errors.ts";
import { createResult } from "../store/result.ts";
import { readRowBatches } from "../store/sheets/batches.ts";
import { getRowId, type StoredRow } from "../store/sheets/rows.ts";
import { type Column, getColumnById, getColumnDefinitions, type Sheet } from "../store/catalog/sheet.ts";
import type { RequestContext } from "../store/context.ts";
import type { Operation } from "../store/operation.ts";
import { editRows, insertRows, type RowEdit } from "../store/mutations/rows.ts";
import { defineCommand } from "../store/transaction/command.ts";
import { runCommand } from "../store/transaction/runner.ts";
import { CoercionError, type StoredValue } from "../values/mod.ts";
import { type Cells, fromCell, isTooLong, matchesStoredValue } from "./cells.ts";
import { closeConflicts, type NewConflict, openConflicts, SheetConflicts } from "./conflicts.ts";
import type { Edit } from "./edits.ts";
import { isBlank } from "./layout.ts";
import { type BaseRow, readBase, storeBase } from "./state.ts";

export const SPREADSHEET_ACTOR = "spreadsheet";

type EditOf<Kind> = Extract<Edit, { kind: Kind }>;

export interface MergeTask {
  request: RequestContext;
  sheet: Sheet;
  /** The tab's headers by column id, used to name dropped columns in conflicts. */
  headers: Record<number, string>;
  conflicts: SheetConflicts;
  /** Throws StaleStateError if the state from which the edits were computed has changed. */
  assertCurrent(operation: Operation): Promise<void>;
}

/**
 * Applies `edits` as one operation. If a constraint rejects it, bisects `edits` until each offending edit is
 * isolated, and records that edit as a conflict with `rejectionReason`.
 */
export async function mergeEdits(
  task: MergeTask,
  edits: readonly Edit[],
  rejectionReason?: string,
): Promise<void> {
  const command = defineCommand({
    action: "spreadsheet_edit",
    isPlannable: false,
    async apply(operation) {
      await task.assertCurrent(operation);
      await new Merge(operation, task, rejectionReason ?? getWriteBlockReason(task.sheet)).apply(edits);
      return createResult(null);
    },
  });
  try {
    await runCommand(task.request, command, {});
  } catch (error) {
    if (!(error instanceof KardexError) || error.code === "unavailable" || rejectionReason !== undefined) {
      throw error;
    }
    const parts = splitEdits(edits);
    if (parts.length === 1) return await mergeEdits(task, edits, error.message);
    for (const part of parts) await mergeEdits(task, part);
  }
}

/** Inserts `rows` and returns the first id. Constraint errors do not name their ids, which a rollback discards. */
export async function insertTabRows(
  operation: Operation,
  sheet: Sheet,
  rows: StoredValue[][],
): Promise<number> {
  const firstId = await insertRows(operation, sheet, rows);
  (await operation.touch(sheet.id)).appends.push({ firstId, locateRow: () => "The spreadsheet row" });
  return firstId;
}

/** Returns why the sheet accepts no writes, or undefined if it does. */
export function getWriteBlockReason({ dropped, status, name }: Sheet): string | undefined {
  return dropped || status === "archived"
    ? `Sheet ${formatValue(name)} is ${dropped ? "dropped" : status}.`
    : undefined;
}

/**
 * Converts `cells` to stored values in column order, with `corrections` overriding them. Returns the first
 * coercion error instead of throwing it.
 */
export function toStoredValues(
  sheet: Sheet,
  cells: Cells,
  corrections: StoredRow = {},
): StoredValue[] | CoercionError {
  const row: StoredValue[] = [];
  for (const column of sheet.columns) {
    const cell = cells[column.id] ?? "";
    const given = cell === "" && column.default !== null ? column.default : fromCell(cell, column);
    const stored = column.id in corrections ? corrections[column.id] : given;
    if (stored instanceof CoercionError) return new CoercionError(formatCoercionError(column, cell, stored));
    row.push(stored);
  }
  return row;
}

export function formatCoercionError(column: Column, cell: unknown, error: CoercionError): string {
  return `Column ${formatValue(column.name)}: ${formatValue(cell)} ${error.message}.`;
}

function splitEdits(edits: readonly Edit[]): (readonly Edit[])[] {
  const half = Math.ceil(edits.length / 2);
  if (edits.length > 1) return [edits.slice(0, half), edits.slice(half)];
  const [edit] = edits;
  return edit.kind === "cells" ? edit.columnIds.map((id) => [{ ...edit, columnIds: [id] }]) : [edits];
}

/** The merge within one operation. If `rejectionReason` is set, each write becomes a conflict instead. */
class Merge {
  readonly #base = new Map<string, BaseRow | null>();
  readonly #opened: NewConflict[] = [];
  readonly #closed: number[] = [];
  readonly #updates: RowEdit[] = [];
  readonly #inserts: { label: string; cells: Cells; row: StoredValue[] }[] = [];

  constructor(readonly operation: Operation, readonly task: MergeTask, readonly rejectionReason?: string) {}

  async apply(edits: readonly Edit[]): Promise<void> {
    const { operation, task: { sheet } } = this;
    const known = edits.flatMap((edit) => "base" in edit ? [edit.base] : []);
    // Reread the base: after bisection, earlier operations may have merged other cells of the same row.
    const current = await readBase(operation.tx, sheet.id, known.map(({ label }) => label));
    const local = new Map<number, StoredRow>();
    for await (
      const rows of readRowBatches(operation, sheet, sheet.dropped ? [] : known.map(({ rowId }) => rowId))
    ) {
      for (const row of rows) local.set(getRowId(row), row);
    }

    for (const edit of edits) {
      if (edit.kind === "added") this.#mergeAddedRow(edit);
      else if (edit.kind === "withdrawn") this.#closeRowConflict(edit.label);
      else if (edit.kind === "returned") this.#mergeReturnedRow(edit);
      else if (edit.kind === "removed") this.#mergeRemovedRow(edit, local.get(edit.base.rowId));
      else {
        const base = current.get(edit.base.label) ?? edit.base;
        this.#mergeChangedRow({ ...edit, base }, local.get(base.rowId));
      }
    }

    if (this.#updates.length > 0) await editRows(operation, sheet, this.#updates);
    if (this.#inserts.length > 0) {
      const firstId = await insertTabRows(operation, sheet, this.#inserts.map(({ row }) => row));
      for (const [index, { label, cells }] of this.#inserts.entries()) {
        this.#base.set(label, { label, rowId: firstId + index, cells });
        const dropped = Object.keys(cells).map(Number).filter((id) =>
          !getColumnDefinitions(sheet).some((column) => column.id === id)
        );
        for (const id of dropped) this.#recordOverwrittenEdit(firstId + index, id, cells[id]);
      }
    }
    await storeBase(operation.tx, sheet.id, this.#base);
    await closeConflicts(operation.tx, this.#closed);
    await openConflicts(operation.tx, sheet.id, this.#opened);
  }

  #mergeAddedRow({ label, cells }: EditOf<"added">): void {
    this.#closeRowConflict(label);
    const row = this.rejectionReason === undefined
      ? toStoredValues(this.task.sheet, cells)
      : new CoercionError(this.rejectionReason);
    if (!(row instanceof CoercionError)) return void this.#inserts.push({ label, cells, row });
    this.#opened.push({
      kind: "invalid_row",
      rowId: 0,
      label,
      base: null,
      sheet: cells,
      reason: row.message,
    });
  }

  #mergeReturnedRow({ base, label }: EditOf<"returned">): void {
    const open = this.#closeRowConflict(base.label);
    if (open?.kind === "deleted_locally") this.#opened.push({ ...open, label });
    this.#base.set(base.label, null).set(label, { ...base, label });
  }

  #mergeRemovedRow({ base, emptied }: EditOf<"removed">, local: StoredRow | undefined): void {
    this.#closeRowConflict(base.label);
    const { label, rowId, cells } = base;
    // A blank base means that the row was deleted locally. If that deletion was undone, the row is resent.
    if (!local || isBlank(cells ?? {})) {
      return void this.#base.set(label, emptied ? { ...base, cells: {} } : null);
    }
    const reason = "A person deleted the row in the spreadsheet.";
    this.#opened.push({ kind: "deleted_in_sheet", rowId, label, base: cells, sheet: null, reason });
  }

  #mergeChangedRow({ base, cells, columnIds }: EditOf<"cells">, local: StoredRow | undefined): void {
    const { label, rowId } = base;
    const before = base.cells ?? {};
    const open = this.#closeRowConflict(label);
    // An edit of a row that a local deletion cleared is a new row.
    if (!local && isBlank(before)) return void this.#base.set(label, null);
    if (!local || open?.kind === "deleted_locally") {
      // The row conflict supersedes the conflicts on the edited cells.
      this.#closed.push(
        ...columnIds.flatMap((id) => this.task.conflicts.getCellConflict(rowId, id)?.id ?? []),
      );
      const reason = "A person changed the row in the spreadsheet, and it was deleted here.";
      this.#opened.push({
        kind: "deleted_locally",
        rowId,
        label,
        base: open?.base ?? before,
        sheet: cells,
        reason,
      });
      return void this.#base.set(label, { ...base, cells });
    }

    const values: StoredRow = {};
    const seen = { ...before };
    for (const id of columnIds) {
      const cell = seen[id] = cells[id] ?? "";
      const stored = this.#mergeCell(local, id, before[id] ?? "", cell);
      if (stored !== undefined) values[id] = stored;
    }
    this.#base.set(label, { ...base, cells: seen });
    if (Object.keys(values).length > 0) this.#updates.push({ row: local, values });
  }

  /** Returns the value to store for one edited cell, or undefined if it is unchanged or conflicts. */
  #mergeCell(
    local: StoredRow,
    columnId: number,
    seen: Cells[number],
    sheet: Cells[number],
  ): StoredValue | undefined {
    const rowId = getRowId(local);
    const column = getColumnById(this.task.sheet, columnId);
    if (!column) {
      if (sheet !== "") this.#recordOverwrittenEdit(rowId, columnId, sheet);
      return undefined;
    }
    const open = this.task.conflicts.getCellConflict(rowId, columnId);
    if (open) this.#closed.push(open.id);
    if (matchesStoredValue(sheet, local[columnId], column)) return undefined;

    const conflict = { rowId, columnId, base: open?.base ?? seen, sheet };
    const stored = fromCell(sheet, column);
    if (stored instanceof CoercionError) {
      this.#opened.push({
        ...conflict,
        kind: "invalid_value",
        reason: formatCoercionError(column, sheet, stored),
      });
    } else if (!matchesStoredValue(conflict.base, local[columnId], column)) {
      this.#opened.push({
        ...conflict,
        kind: "both_changed",
        reason: "The cell was changed here and in the spreadsheet.",
      });
    } else if (isTooLong(local[columnId])) {
      const reason =
        "The spreadsheet showed only the start of this cell's value, and the edit would replace all of it.";
      this.#opened.push({ ...conflict, kind: "invalid_value", reason });
    } else if (this.rejectionReason !== undefined) {
      this.#opened.push({ ...conflict, kind: "invalid_value", reason: this.rejectionReason });
    } else return stored;
    return undefined;
  }

  /** For an edit of a cell that has no stored column. The next batch replaces or clears the cell. */
  #recordOverwrittenEdit(rowId: number, columnId: number, sheet: Cells[number]): void {
    const reason = this.task.sheet.formulas.some(({ id }) => id === columnId)
      ? "A person typed over a formula column. The computed value was put back."
      : "A person changed this cell as its column was being dropped.";
    this.#opened.push({ kind: "overwritten", rowId, header: this.task.headers[columnId], sheet, reason });
  }

  #closeRowConflict(label: string): ReturnType<SheetConflicts["rows"]["get"]> {
    const open = this.task.conflicts.rows.get(label);
    if (open) this.#closed.push(open.id);
    return open;
  }
}
