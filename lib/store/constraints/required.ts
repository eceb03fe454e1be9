/** `required`: a column may hold neither null nor only whitespace. */
import { sql } from "../../db/sql.ts";
import { formatCount, formatValue, formatValueList, KardexError } from "../../errors.ts";
import { getColumnType } from "../../values/mod.ts";
import { type Column, getColumnById, type Sheet } from "../catalog/sheet.ts";
import type { Operation, PendingSheetState } from "../operation.ts";
import { createRowError } from "../sheets/cells.ts";
import { quoteColumn, readRowIds } from "../sheets/rows.ts";

/** The characters that `String.prototype.trim` removes. */
const WHITESPACE =
  " \t\n\v\f\r\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a" +
  "\u2028\u2029\u202f\u205f\u3000\ufeff";
/** Below every row id. It means that the column's definition changed, so that every row is checked. */
export const ALL_ROWS = 0;

/** Schedules a check of `column` in the rows from `rowId` on. */
export function markPossiblyEmpty(state: PendingSheetState, column: Column, rowId: number): void {
  if (!column.required) return;
  state.possiblyEmptyFrom.set(column.id, Math.min(rowId, state.possiblyEmptyFrom.get(column.id) ?? rowId));
}

export async function enforceRequired(operation: Operation): Promise<void> {
  for (const [sheetId, { possiblyEmptyFrom }] of operation.touched) {
    for (const [columnId, firstId] of possiblyEmptyFrom) {
      const sheet = operation.catalog.get(sheetId);
      const column = getColumnById(sheet, columnId);
      if (!column?.required || sheet.dropped) continue;
      const name = quoteColumn(column);
      const cell = getColumnType(column).isFreeText ? sql`nullif(trim(${name}, ${WHITESPACE}), '')` : name;
      const ids = await readRowIds(operation, sheet, sql`_id >= ${firstId} AND ${cell} IS NULL`);
      if (ids.length > 0) throw createRequiredError(operation, sheet, column, ids, firstId === ALL_ROWS);
    }
  }
}

function createRequiredError(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  ids: number[],
  isRedefined: boolean,
): KardexError {
  const details = { reason: "value_required", column: column.name };
  if (!isRedefined) {
    const code = operation.isUndo ? "conflict" : "validation";
    return createRowError(code, operation.locateRow(sheet.id, ids[0]), "a value is required.", details);
  }
  return new KardexError(
    operation.isUndo ? "conflict" : "refused",
    `Column ${formatValue(column.name)} cannot be required: it is empty in ${
      formatCount(ids.length, "row")
    } ` +
      `(_id ${formatValueList(ids)}). Fill those first, or add the column with a default.`,
    { ...details, rowId: ids[0], step: operation.findStep(sheet.id, [ALL_ROWS]) },
  );
}
