/** Detects users' edits by comparing a tab with its base (the last known cell values). */
import { formatCount, formatValueList } from "../errors.ts";
import { type Cells, FORMULA_ERROR, isSameCell } from "./cells.ts";
import type { SheetConflicts } from "./conflicts.ts";
import {
  getContentKey,
  isBlank,
  isFormula,
  isTemporaryId,
  type Layout,
  type TabRow,
  TabSyncError,
} from "./layout.ts";
import type { Grid } from "./google/client.ts";
import type { BaseRow } from "./state.ts";

/** Matches an aggregate over one column of the same tab, such as =SUM(C2:C40). */
const TOTAL_FORMULA =
  /^=[^!]*\b(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|COUNT|MIN|MAX)\w*\([^!]*\b([A-Z]{1,3})\$?\d*:\$?\1(?![A-Z])/;
/** Matches a formula that generates a sequence number, such as =MAX(B2:B40)+1. */
const SEQUENCE_FORMULA = /\)\s*\+\s*1$/;

export type Edit =
  /** The cells in `columnIds` differ from the base. */
  | { kind: "cells"; base: BaseRow; cells: Cells; columnIds: number[] }
  /** A base row was deleted or, if `emptied`, all its cells were cleared. */
  | { kind: "removed"; base: BaseRow; emptied: boolean }
  /** A base row reappeared unchanged, under `label`. */
  | { kind: "returned"; base: BaseRow; label: string }
  | { kind: "added"; label: string; cells: Cells }
  /** A new row with an invalid_row conflict was removed. */
  | { kind: "withdrawn"; label: string };

/** Returns the non-blank rows below the header whose labels are not in `base`. */
export function findNewRows(layout: Layout, base: ReadonlyMap<string, BaseRow>): TabRow[] {
  return layout.rows.filter(({ rowIndex: index, label, cells }) =>
    index > layout.headerRow && !base.has(label) && !isBlank(cells)
  );
}

/**
 * Returns whether a new row holds data. It does not if it is a total, or has only unchecked checkboxes and
 * filled-down formulas that evaluate to 0 or an error. `formulas` is the tab read with the FORMULA render
 * option.
 */
export function isRecord({ rowIndex, cells }: TabRow, layout: Layout, formulas: Grid): boolean {
  let hasData = false;
  for (const [id, index] of layout.columns) {
    const value = cells[id] ?? "";
    const entered = formulas[rowIndex]?.[index];
    const isComputed = isFormula(entered, value);
    if (isComputed && isTotal(entered, rowIndex + 1)) return false;
    const awaitsData = isComputed && (value === 0 || FORMULA_ERROR.test(String(value)));
    hasData ||= value !== "" && value !== false && !awaitsData && !layout.formulaIds.has(id);
  }
  return hasData;
}

/** An aggregate that references its own row, such as a running balance, is not a total. */
function isTotal(formula: string, rowNumber: number): boolean {
  const ownRow = new RegExp(`\\b[A-Z]{1,3}\\$?${rowNumber}\\b`);
  return TOTAL_FORMULA.test(formula) && !ownRow.test(formula) && !SEQUENCE_FORMULA.test(formula);
}

export function findEdits(
  layout: Layout,
  base: ReadonlyMap<string, BaseRow>,
  newRows: readonly TabRow[],
  conflicts: SheetConflicts,
): Edit[] {
  const columnIds = [...layout.columns.keys()];
  const present = indexRowsByLabel(layout, base);
  const edits: Edit[] = [];
  const missing: BaseRow[] = [];
  for (const known of base.values()) {
    const row = present.get(known.label);
    const edit = row && diffRow(known, row.cells, columnIds, conflicts);
    if (edit) edits.push(edit);
    if (!row) missing.push(known);
  }
  assertNoPartialSort(edits, present, columnIds.filter((id) => !layout.formulaIds.has(id)));

  // Match missing rows to new rows by content, so that a cleared _id is not a deletion plus an insertion.
  const newRowsByContent = Map.groupBy(newRows, ({ cells }) => getContentKey(cells, columnIds));
  for (const known of missing) {
    const identicalRow = known.cells && newRowsByContent.get(getContentKey(known.cells, columnIds))?.shift();
    if (identicalRow && isTemporaryId(identicalRow.label)) {
      edits.push({ kind: "returned", base: known, label: identicalRow.label });
    }
    if (!identicalRow && conflicts.rows.get(known.label)?.kind !== "deleted_in_sheet") {
      edits.push({ kind: "removed", base: known, emptied: false });
    }
  }

  const unclaimed = new Set([...newRowsByContent.values()].flat());
  for (const { label, cells } of newRows.filter((row) => unclaimed.has(row) && isTemporaryId(row.label))) {
    const rejectedCells = conflicts.rows.get(label)?.sheet;
    if (rejectedCells && getContentKey(rejectedCells, columnIds) === getContentKey(cells, columnIds)) {
      continue;
    }
    edits.push({ kind: "added", label, cells });
  }
  const newLabels = new Set(Array.from(unclaimed, (row) => row.label));
  for (const { kind, label } of conflicts.rows.values()) {
    if (kind === "invalid_row" && !newLabels.has(label)) edits.push({ kind: "withdrawn", label });
  }
  return edits;
}

function diffRow(base: BaseRow, cells: Cells, ids: number[], conflicts: SheetConflicts): Edit | undefined {
  const before = base.cells;
  if (before === null) return isBlank(cells) ? { kind: "removed", base, emptied: true } : undefined;
  const columnIds = ids.filter((id) => !isSameCell(cells[id], before[id]));
  const hasDeletionConflict = conflicts.rows.get(base.label)?.kind === "deleted_in_sheet";
  if (isBlank(cells) && (hasDeletionConflict || columnIds.length > 1)) {
    return hasDeletionConflict ? undefined : { kind: "removed", base, emptied: true };
  }
  if (columnIds.length > 0) return { kind: "cells", base, cells, columnIds };
  return hasDeletionConflict ? { kind: "returned", base, label: base.label } : undefined;
}

function indexRowsByLabel(layout: Layout, base: ReadonlyMap<string, BaseRow>): Map<string, TabRow> {
  const rows = new Map<string, TabRow>();
  for (const row of layout.rows.filter(({ label }) => base.has(label) || isTemporaryId(label))) {
    if (row.rowIndex < layout.headerRow) {
      throw new TabSyncError(
        `Row ${row.rowIndex + 1} is above the header. ` +
          `Move the header, row ${layout.headerRow + 1}, back to the top.`,
      );
    }
    const first = rows.get(row.label);
    if (first) {
      throw new TabSyncError(
        `Rows ${first.rowIndex + 1} and ${row.rowIndex + 1} have the same _id, ${row.label}. ` +
          "Empty the _id of the duplicate to make it a new row, or delete it.",
      );
    }
    rows.set(row.label, row);
  }
  return rows;
}

/** Throws if rows exchanged values. A sort that excludes the _id column would otherwise be merged as edits. */
function assertNoPartialSort(edits: Edit[], present: Map<string, TabRow>, columnIds: number[]): void {
  const rewritten = edits.flatMap((edit) => edit.kind === "cells" && edit.columnIds.length > 1 ? [edit] : []);
  const before = new Set(rewritten.map(({ base }) => getContentKey(base.cells ?? {}, columnIds)));
  const swapped = rewritten.filter(({ cells }) => before.has(getContentKey(cells, columnIds)));
  if (swapped.length < 2) return;
  const numbers = swapped.map(({ base }) => (present.get(base.label) as TabRow).rowIndex + 1);
  throw new TabSyncError(
    `${formatCount(swapped.length, "row")} (${formatValueList(numbers)}) now hold each other's values, ` +
      "as after a sort that left out the _id column. Undo that, and sort whole rows.",
  );
}
