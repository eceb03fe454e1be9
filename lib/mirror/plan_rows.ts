/** Plans the writes that make a tab's rows equal to the sheet's. Each differing cell is written once. */
import { Buffer } from "node:buffer";
import type { Cell, CellWrite, RowWrite } from "../store/sheets/mirror_state.ts";
import { TRUE } from "../db/sql.ts";
import { readRowBatches } from "../store/sheets/batches.ts";
import { getRowId, readRowIds, type StoredRow } from "../store/sheets/rows.ts";
import { type Column, ID, type Sheet } from "../store/catalog/sheet.ts";
import type { TransactionContext } from "../store/context.ts";
import { MAX_BATCH_BYTES } from "./batch_sender.ts";
import { isSameCell, isTooLong, matchesStoredValue, toCell } from "./cells.ts";
import type { SheetConflicts } from "./conflicts.ts";
import type { Grid } from "./google/client.ts";
import { generateTemporaryIds, isFormula, isTemporaryId, type Layout, type TabRow } from "./layout.ts";
import type { BaseRow, TabState } from "./state.ts";

/** The approximate JSON overhead of a cell. It only bounds the plan's memory; BatchSender measures the real size. */
const CELL_OVERHEAD_BYTES = 36;

/** A tab after its users' edits have been merged, so that it equals its base. */
export interface MergedTab {
  layout: Layout;
  base: ReadonlyMap<string, BaseRow>;
  conflicts: SheetConflicts;
  newRows: readonly TabRow[];
  /** The tab's FORMULA rendering, if it was read. */
  formulas?: Grid;
}

export class RowPlan {
  readonly writes: RowWrite[] = [];
  /** The number of rows left for a later batch. */
  deferredRowCount = 0;
  truncatedCells: TabState["truncatedCells"] = null;
  /** Whether a cell is rewritten with an equivalent value. Without `formulas`, that could overwrite a formula. */
  rewritesEquivalentCells = false;
  #bytes = 0;
  readonly #present: Map<string, TabRow>;
  /** The mirrored columns. `column` is null for a dropped column. */
  readonly #columns: [id: number, index: number, column: Column | null][];

  private constructor(sheet: Sheet, readonly tab: MergedTab) {
    const body = tab.layout.rows.filter(({ rowIndex: index }) => index > tab.layout.headerRow);
    this.#present = new Map(body.map((row) => [row.label, row]));
    this.#columns = [...tab.layout.columns].map(([id, index]) => [
      id,
      index,
      sheet.columns.find((column) => column.id === id) ?? null,
    ]);
  }

  static async create(context: TransactionContext, sheet: Sheet, tab: MergedTab): Promise<RowPlan> {
    const plan = new RowPlan(sheet, tab);
    plan.#labelNewRows();
    const unmatched = new Set(tab.base.values());
    const byRowId = new Map(Array.from(unmatched, (known) => [known.rowId, known]));
    const ids = sheet.dropped ? [] : await readRowIds(context, sheet, TRUE);
    for await (const storedRows of readRowBatches(context, sheet, ids, [ID, ...sheet.columns])) {
      for (const storedRow of storedRows) {
        const known = byRowId.get(getRowId(storedRow));
        if (known) plan.#update(known, storedRow);
        else plan.#append(storedRow);
        unmatched.delete(known as BaseRow);
      }
    }
    for (const known of unmatched) plan.#update(known, undefined);
    return plan;
  }

  /** Assigns temporary ids to new rows. A row is stored in a later cycle, when it can be tracked by that id. */
  #labelNewRows(): void {
    const { layout, base, newRows } = this.tab;
    const temporaryIds = generateTemporaryIds((label) => this.#present.has(label) || base.has(label));
    const records = new Set(newRows);
    for (const row of layout.rows) {
      const { rowIndex: index, label } = row;
      if (index < layout.headerRow || base.has(label) || (records.has(row) && isTemporaryId(label))) continue;
      // In a row that is not a record, clear the _id cell only if it looks like an id.
      if (!records.has(row) && !isTemporaryId(label) && !/^\d+$/.test(label)) continue;
      const next = records.has(row) ? temporaryIds.next().value : "";
      this.#add({ at: index, label, rowId: 0, cells: [[layout.idColumn, null, next]] });
      this.deferredRowCount++;
    }
  }

  #append(storedRow: StoredRow): void {
    const rowId = getRowId(storedRow);
    if (this.#present.has(String(rowId))) return void this.deferredRowCount++;
    const cells: CellWrite[] = [[this.tab.layout.idColumn, "", rowId]];
    for (const [, index, column] of this.#columns) {
      const cell = column ? this.#toCell(storedRow, column) : "";
      if (cell !== "") cells.push([index, "", cell]);
    }
    this.#add({ at: null, label: "", rowId, cells });
  }

  /**
   * Plans the writes for a base row. If `storedRow` is undefined the row was deleted: its cells are cleared
   * and its id is kept, because deleting by index races with users' row moves.
   */
  #update({ label, rowId, cells: seen }: BaseRow, storedRow: StoredRow | undefined): void {
    const { layout, conflicts } = this.tab;
    const row = this.#present.get(label);
    if (!row) return;
    // Do not clear a deleted row that has a cell conflict: resolving the conflict may restore the row.
    const isBlocked = conflicts.rows.has(label) ||
      (!storedRow && conflicts.getCellConflicts(rowId).length > 0);
    const cells: CellWrite[] = [];
    for (const [id, index, column] of this.#columns) {
      const current = (seen && isSameCell(seen[id], row.cells[id]) ? seen[id] : row.cells[id]) ?? "";
      let expected: Cell = "";
      if (column) {
        if (isBlocked) continue;
        const conflict = conflicts.getCellConflict(rowId, id);
        if (conflict) expected = conflict.sheet;
        else if (storedRow) {
          expected = this.#toCell(storedRow, column);
          const isEquivalent = current !== expected && matchesStoredValue(current, storedRow[id], column);
          if (isEquivalent && !this.#shouldRewrite(row.rowIndex, index, current, expected)) continue;
        }
      }
      if (current !== expected) cells.push([index, seen && current, expected]);
    }
    if (!storedRow && !isBlocked && cells.length > 0) {
      // Write the blank cells too, so that verification detects a concurrent edit of one.
      for (const [id, index] of this.#columns) if (!(id in row.cells)) cells.push([index, "", ""]);
    }
    if (storedRow && !isBlocked && label !== String(rowId)) {
      if (this.#present.has(String(rowId))) this.deferredRowCount++;
      else cells.push([layout.idColumn, null, rowId]);
    }
    if (cells.length > 0) this.#add({ at: row.rowIndex, label, rowId, cells });
  }

  /** For a cell equivalent to the stored value. Formulas, and numbers that differ only in precision, are kept. */
  #shouldRewrite(rowIndex: number, index: number, current: Cell, expected: Cell): boolean {
    if (typeof current === "number" && typeof expected === "number") return false;
    if (isFormula(this.tab.formulas?.[rowIndex]?.[index], current)) return false;
    this.rewritesEquivalentCells = true;
    return true;
  }

  #toCell(storedRow: StoredRow, column: Column): Cell {
    if (isTooLong(storedRow[column.id])) {
      this.truncatedCells ??= { count: 0, example: `_id ${getRowId(storedRow)}, column ${column.name}` };
      this.truncatedCells.count++;
    }
    return toCell(storedRow[column.id], column);
  }

  #add(write: RowWrite): void {
    if (this.#bytes > MAX_BATCH_BYTES) return void this.deferredRowCount++;
    for (const [, , value] of write.cells) {
      this.#bytes += CELL_OVERHEAD_BYTES + Buffer.byteLength(String(value));
    }
    this.writes.push(write);
  }
}
