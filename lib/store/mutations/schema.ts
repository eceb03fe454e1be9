/** Changes definitions. Each function alters the table, stores the catalog, and logs. */
import { formatCount, formatValue, formatValueList, KardexError } from "../../errors.ts";
import { listSuggestions } from "../../match/suggest.ts";
import { CoercionError, getColumnType, type StoredValue } from "../../values/mod.ts";
import { storeDefinition } from "../catalog/catalog.ts";
import { createCounters } from "../catalog/counters.ts";
import {
  type Column,
  getColumnById,
  getColumnDefinitions,
  getSheetSettings,
  getTableName,
  type Sheet,
  type SheetSettings,
  withColumn,
} from "../catalog/sheet.ts";
import type { Change } from "../changelog/changes.ts";
import { ALL_ROWS, markPossiblyEmpty } from "../constraints/required.ts";
import {
  assertEntityUnchanged,
  assertNamesUnused,
  getKeySignature,
  validateDefinition,
} from "../constraints/schema_rules.ts";
import { assertValuesUnusedByViews } from "../constraints/views.ts";
import type { Operation } from "../operation.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { findNonNullRowIds, getRowId, type StoredRow } from "../sheets/rows.ts";
import { editRows, type RowEdit, UPDATE_AUDIT_COLUMNS } from "./rows.ts";
import { alterTable, createTable, renameTable } from "./tables.ts";

/** Creates `sheet`. If `stagedTable` is given, it becomes the sheet's table, and the caller logs its rows. */
export async function addSheet(operation: Operation, sheet: Sheet, stagedTable?: string): Promise<Sheet> {
  if (operation.request.caller.sheetIds) {
    throw new KardexError(
      "refused",
      `This token is limited to some sheets, and cannot create sheet ${formatValue(sheet.name)}. ` +
        "Use a token that has no sheet scope.",
      {
        reason: "scope_limited",
      },
    );
  }
  validateDefinition(sheet);
  assertNamesUnused(operation, sheet);
  if (stagedTable) await renameTable(operation.tx, stagedTable, getTableName(sheet));
  else if (!sheet.view) await createTable(operation.tx, getTableName(sheet), sheet.columns);
  await createCounters(operation.tx, sheet.id);
  const after = { ...getSheetSettings(sheet), columns: sheet.columns };
  return await redefineSheet(operation, undefined, sheet, {
    kind: "sheet",
    sheetId: sheet.id,
    before: null,
    after,
  });
}

export async function changeSettings(
  operation: Operation,
  sheet: Sheet,
  changes: Partial<SheetSettings>,
): Promise<Sheet> {
  const next = { ...sheet, ...changes };
  const [before, after] = [getSheetSettings(sheet), getSheetSettings(next)];
  if (JSON.stringify(before) === JSON.stringify(after)) return sheet;
  if (!next.dropped) assertNamesUnused(operation, next);
  return await redefineSheet(operation, sheet, next, { kind: "sheet", sheetId: sheet.id, before, after });
}

/** Adds `column` with empty cells. */
export function insertColumn(operation: Operation, sheet: Sheet, column: Column): Promise<Sheet> {
  const change: Change = { kind: "column", sheetId: sheet.id, before: null, after: column };
  return redefineSheet(operation, sheet, withColumn(sheet, column.id, column), change);
}

/** Empties `column`, which puts its values in the log, and then removes it. */
export async function removeColumn(operation: Operation, sheet: Sheet, column: Column): Promise<Sheet> {
  const released = await changeSettings(operation, sheet, {
    ...(sheet.keyColumn === column.id && { keyColumn: null, uniqueKey: false }),
    ...(sheet.timeColumn === column.id && { timeColumn: null }),
  });
  await fillColumn(operation, released, column, await findNonNullRowIds(operation, released, column), null);
  const change: Change = { kind: "column", sheetId: sheet.id, before: column, after: null };
  return await redefineSheet(operation, released, withColumn(released, column.id, null), change);
}

/** Sets `column` to `value` in the rows with `ids`. */
export async function fillColumn(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  ids: number[],
  value: StoredValue,
): Promise<void> {
  const values = { [column.id]: value };
  for await (const rows of readRowBatches(operation, sheet, ids, [...UPDATE_AUDIT_COLUMNS, column])) {
    await editRows(operation, sheet, rows.map((row) => ({ row, values })));
  }
}

export interface Conversion {
  /** The rows to convert. If the storage class changes, they must include every row with a value. */
  ids: number[];
  /** Returns the row's new stored value, or throws a `CoercionError`. */
  convert(row: StoredRow): StoredValue;
  /** The renamed options, as pairs of old and new, which the log records. */
  renames?: [string, string][];
}

/** Replaces the definition of `column` with `next`, and applies `conversion`. Throws, naming the rows, if it fails for any. */
export async function replaceColumn(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  next: Column,
  conversion: Conversion,
): Promise<Sheet> {
  const changesStorage = getColumnType(column).storage !== getColumnType(next).storage;
  const edits = await convertCells(operation, sheet, column, next, conversion, changesStorage);
  const { renames } = conversion;
  if (renames) assertValuesUnusedByViews(operation, sheet, column, renames.map(([value]) => value));
  const change: Change = {
    kind: "column",
    sheetId: sheet.id,
    before: column,
    after: next,
    ...(renames && { renames }),
  };
  const altered = await redefineSheet(operation, sheet, withColumn(sheet, column.id, next), change);
  await editRows(operation, altered, edits, changesStorage);
  return altered;
}

async function convertCells(
  operation: Operation,
  sheet: Sheet,
  column: Column,
  next: Column,
  conversion: Conversion,
  includesUnchanged: boolean,
): Promise<RowEdit[]> {
  const edits: RowEdit[] = [];
  const invalidIds: number[] = [];
  let firstFailure: { value: StoredValue; error: CoercionError } | undefined;
  for await (
    const rows of readRowBatches(operation, sheet, conversion.ids, [...UPDATE_AUDIT_COLUMNS, column])
  ) {
    for (const row of rows) {
      try {
        const value = conversion.convert(row);
        if (includesUnchanged || value !== (row[column.id] ?? null)) {
          edits.push({ row, values: { [column.id]: value } });
        }
      } catch (error) {
        if (!(error instanceof CoercionError)) throw error;
        firstFailure ??= { value: row[column.id], error };
        invalidIds.push(getRowId(row));
      }
    }
  }
  if (!firstFailure) return edits;
  const { value, error: { message, alternatives } } = firstFailure;
  const suggestions = listSuggestions(alternatives);
  const types = column.type === next.type ? "" : ` from ${column.type} to ${next.type}`;
  throw new KardexError(
    "refused",
    `Cannot convert column ${formatValue(column.name)}${types}: ${
      formatCount(invalidIds.length, "row")
    } would ` +
      `be invalid (_id ${formatValueList(invalidIds)}). Row _id ${invalidIds[0]}: ${
        formatValue(value)
      } ${message}.`,
    {
      reason: "conversion_failed",
      column: column.name,
      rowId: invalidIds[0],
      suggestions,
      data: { value: formatValue(value), detail: message, rows: invalidIds.length },
    },
  );
}

async function redefineSheet(
  operation: Operation,
  before: Sheet | undefined,
  after: Sheet,
  change: Change,
): Promise<Sheet> {
  validateDefinition(after);
  if (before) assertEntityUnchanged(before, after);
  const state = await operation.touch(after.id);
  for (const column of getColumnDefinitions(after)) {
    state.counters.nextColumnId = Math.max(state.counters.nextColumnId, column.id + 1);
  }
  if (before && change.kind === "column" && change.after) {
    const previous = getColumnById(before, change.after.id);
    if (!previous?.required) markPossiblyEmpty(state, change.after, ALL_ROWS);
  }
  if (!before || getKeySignature(before) !== getKeySignature(after)) state.keysToCheck = "all";
  if (!after.view) await alterTable(operation.tx, before, after);
  await storeDefinition(operation.tx, before, after);
  operation.catalog = operation.catalog.withSheet(after, operation.number);
  await operation.log([change]);
  return after;
}
