/** Inserts, updates and deletes rows. Each function sets the audit columns, logs, and schedules constraint checks. */
import { execute, sql } from "../../db/sql.ts";
import type { StoredValue } from "../../values/mod.ts";
import {
  type Column,
  getAllColumns,
  getTableName,
  ID,
  type Sheet,
  toPhysicalColumn,
  UPDATED_AT,
  UPDATED_BY,
  VERSION,
} from "../catalog/sheet.ts";
import type { Change } from "../changelog/changes.ts";
import { addChecksums, combineRowHashes, hashRows } from "../changelog/checksum.ts";
import { dropIndexesBeforeWrite } from "../indexes/index_registry.ts";
import type { Operation } from "../operation.ts";
import { iterateBatches, measureRow } from "../sheets/batches.ts";
import { addKeyEntries, type Key, type KeyEntry, normalizeKey } from "../sheets/keys.ts";
import { buildIdPredicate, getCellKey, getRowId, quoteTable, type StoredRow } from "../sheets/rows.ts";
import { KeyChanges, markCellWritten, markKeyToCheck } from "./key_changes.ts";

/** The system columns that `editRows` needs in each row. */
export const UPDATE_AUDIT_COLUMNS: readonly Column[] = [ID, VERSION, UPDATED_AT, UPDATED_BY];

const [VERSION_KEY, UPDATED_AT_KEY, UPDATED_BY_KEY] = [VERSION, UPDATED_AT, UPDATED_BY].map(getCellKey);

export interface RowEdit {
  /** The current row, with at least `UPDATE_AUDIT_COLUMNS` and the edited columns. */
  row: StoredRow;
  /** The new values; null empties a cell. */
  values: StoredRow;
}

/** What a duplicate lookup has already found out about the keys of new rows. */
export interface CheckedKeys {
  /** One for each row. */
  normalizedKeys: readonly (Key | null)[];
  /** Whether any of them equals another, in the sheet or in the batch. */
  hasDuplicates: boolean;
}

export function getInsertAuditValues(
  { record: { timestamp, actor } }: Operation,
): Record<string, StoredValue> {
  return {
    _version: 1,
    _created_at: timestamp,
    _created_by: actor,
    _updated_at: timestamp,
    _updated_by: actor,
  };
}

/** Inserts `rows`, whose values are in the order of the sheet's columns. Returns the first of their consecutive ids. */
export async function insertRows(
  operation: Operation,
  sheet: Sheet,
  rows: readonly StoredValue[][],
  checkedKeys?: CheckedKeys,
): Promise<number> {
  const state = await operation.touch(sheet.id);
  const firstId = state.counters.nextRowId;
  if (rows.length === 0) return firstId;
  const columns = sheet.columns.map(toPhysicalColumn);
  const constants = getInsertAuditValues(operation);
  await dropIndexesBeforeWrite(operation.tx, sheet, rows, (row, _, columnIndex) => row[columnIndex]);
  await operation.tx.insert({ table: getTableName(sheet), columns, rows, constants }, firstId);

  const entries: KeyEntry[] = [];
  sheet.columns.forEach((column, columnIndex) => {
    const isKey = column.id === sheet.keyColumn;
    if (!isKey && !column.required && column.references === null) return;
    rows.forEach((row, rowIndex) => {
      const value = row[columnIndex];
      markCellWritten(state, column, value, firstId + rowIndex);
      if (!isKey || value === null) return;
      entries.push([
        checkedKeys?.normalizedKeys[rowIndex] ?? normalizeKey(column, value),
        firstId + rowIndex,
      ]);
      if (checkedKeys?.hasDuplicates ?? true) markKeyToCheck(state, sheet, value);
    });
  });
  await addKeyEntries(operation, sheet, entries);
  await logAppend(operation, sheet, [hashRows(sheet.columns, rows)]);
  return firstId;
}

/** Logs and counts rows that have been inserted under the sheet's next ids. `rowHashes` has one hash for each. */
export async function logAppend(
  operation: Operation,
  sheet: Sheet,
  rowHashes: readonly Int32Array[],
): Promise<void> {
  const { counters } = await operation.touch(sheet.id);
  const rowId = counters.nextRowId;
  let checksum = 0;
  for (const hashes of rowHashes) {
    checksum = addChecksums(checksum, combineRowHashes(hashes, counters.nextRowId));
    counters.nextRowId += hashes.length;
    counters.rowCount += hashes.length;
  }
  operation.observer?.onAppend(sheet, rowId, rowHashes);
  await operation.log([{
    kind: "append",
    sheetId: sheet.id,
    rowId,
    lastRowId: counters.nextRowId - 1,
    checksum,
  }]);
}

/**
 * Applies `edits` to distinct rows, and updates each edit's `row` in place. Returns the number of changed rows.
 * With `writesUnchanged`, a value is written even if it is equal, which is needed after a change of storage class.
 */
export async function editRows(
  operation: Operation,
  sheet: Sheet,
  edits: readonly RowEdit[],
  writesUnchanged: boolean = false,
): Promise<number> {
  await operation.touch(sheet.id);
  const columns = sheet.columns.filter(({ id }) => edits.some(({ values }) => values[id] !== undefined));
  const measureEdit = ({ row, values }: RowEdit): number =>
    measureRow(row, columns) + measureRow(values, columns);
  let changedCount = 0;
  for await (const batch of iterateBatches(operation, edits, columns.length, measureEdit)) {
    changedCount += await editBatch(operation, sheet, columns, batch, writesUnchanged);
  }
  return changedCount;
}

/** `columns` are those that any of `edits` sets. */
async function editBatch(
  operation: Operation,
  sheet: Sheet,
  columns: Column[],
  edits: readonly RowEdit[],
  writesUnchanged: boolean,
): Promise<number> {
  const state = await operation.touch(sheet.id);
  const { timestamp, actor } = operation.record;
  const changes: Change[] = [];
  const updatesByColumnSet = new Map<string, { columns: Column[]; rows: StoredValue[][] }>();
  const keys = new KeyChanges(operation, sheet, state);
  for (const { row, values } of edits) {
    const changedColumns = columns.filter(({ id }) =>
      values[id] !== undefined && (writesUnchanged || values[id] !== (row[id] ?? null))
    );
    if (changedColumns.length === 0) continue;

    const rowId = getRowId(row);
    const before: StoredRow = {
      [VERSION_KEY]: row[VERSION_KEY],
      [UPDATED_AT_KEY]: row[UPDATED_AT_KEY],
      [UPDATED_BY_KEY]: row[UPDATED_BY_KEY],
    };
    const after: StoredRow = {};
    const cells: StoredValue[] = [rowId, ++(row[VERSION_KEY] as number)];
    for (const column of changedColumns) {
      const { id } = column;
      before[id] = row[id] ?? null;
      cells.push(after[id] = row[id] = values[id]);
      if (id === sheet.keyColumn) keys.change(rowId, before[id], after[id]);
      markCellWritten(state, column, after[id], rowId);
    }
    row[UPDATED_AT_KEY] = timestamp;
    row[UPDATED_BY_KEY] = actor;
    changes.push({ kind: "update", sheetId: sheet.id, rowId, before, after });
    const columnSet = changedColumns.length === columns.length
      ? "all"
      : changedColumns.map(({ id }) => id).join();
    updatesByColumnSet.getOrInsert(columnSet, { columns: changedColumns, rows: [] }).rows.push(cells);
  }

  if (!operation.skipsWrites) {
    await dropIndexesBeforeWrite(operation.tx, sheet, edits, ({ values }, { id }) => values[id]);
  }
  const [table, constants] = [getTableName(sheet), { _updated_at: timestamp, _updated_by: actor }];
  for (const { columns, rows } of operation.skipsWrites ? [] : updatesByColumnSet.values()) {
    await operation.tx.update({
      table,
      columns: [VERSION, ...columns].map(toPhysicalColumn),
      rows,
      constants,
    });
  }
  for (const { columns } of updatesByColumnSet.values()) {
    const revisions = [VERSION, UPDATED_AT, UPDATED_BY, ...columns].map(({ id }) => [id, operation.number]);
    state.counters.cellRevisions = { ...state.counters.cellRevisions, ...Object.fromEntries(revisions) };
  }
  await keys.store();
  await operation.log(changes);
  return changes.length;
}

/** Deletes `rows`, which must have all columns. In a merge, `keptRows` maps each id to the updated row that replaces it. */
export async function removeRows(
  operation: Operation,
  sheet: Sheet,
  rows: readonly StoredRow[],
  keptRows?: ReadonlyMap<number, StoredRow>,
): Promise<void> {
  if (operation.skipsWrites) await operation.touch(sheet.id);
  else await eraseRows(operation, sheet, rows, keptRows);
  await operation.log(rows.map((before): Change => {
    const rowId = getRowId(before);
    const kept = keptRows?.get(rowId);
    return {
      kind: "delete",
      sheetId: sheet.id,
      rowId,
      before,
      after: kept ? { [ID.id]: getRowId(kept) } : null,
    };
  }));
}

/** Like `removeRows`, without logging. Only a purge may call it directly. */
export async function eraseRows(
  operation: Operation,
  sheet: Sheet,
  rows: readonly StoredRow[],
  keptRows?: ReadonlyMap<number, StoredRow>,
): Promise<void> {
  const state = await operation.touch(sheet.id);
  const keys = new KeyChanges(operation, sheet, state);
  const { keyColumn } = sheet;
  for (const row of keyColumn === null ? [] : rows) {
    const rowId = getRowId(row);
    keys.remove(rowId, row[keyColumn!] ?? null, keptRows?.get(rowId)?.[keyColumn!] ?? null);
  }
  await execute(
    operation.tx,
    sql`DELETE FROM ${quoteTable(sheet)} WHERE ${buildIdPredicate(rows.map(getRowId))}`,
  );
  await keys.store();
  state.counters.rowCount -= rows.length;
  state.counters.cellRevisions = { ...state.counters.cellRevisions, deletion: operation.number };
}

/** Inserts `deletedRows` again under their old ids, with their versions incremented. */
export async function restoreRows(
  operation: Operation,
  sheet: Sheet,
  deletedRows: readonly StoredRow[],
): Promise<void> {
  const state = await operation.touch(sheet.id);
  const keys = new KeyChanges(operation, sheet, state);
  const columns = getAllColumns(sheet);
  const rows = deletedRows.map((row): StoredRow => ({
    ...row,
    [VERSION_KEY]: row[VERSION_KEY] as number + 1,
    [UPDATED_AT_KEY]: operation.record.timestamp,
    [UPDATED_BY_KEY]: operation.record.actor,
  }));
  for (const row of rows) {
    if (sheet.keyColumn !== null) keys.add(getRowId(row), row[sheet.keyColumn] ?? null);
    for (const column of sheet.columns) markCellWritten(state, column, row[column.id] ?? null, getRowId(row));
  }
  await dropIndexesBeforeWrite(operation.tx, sheet, rows, (row, { id }) => row[id]);
  await operation.tx.insert({
    table: getTableName(sheet),
    columns: columns.map(toPhysicalColumn),
    rows: rows.map((row) => columns.map((column) => row[column.id] ?? null)),
  });
  await keys.store();
  state.counters.rowCount += rows.length;
  state.counters.cellRevisions = { all: operation.number };
  await operation.log(
    rows.map((after): Change => ({ kind: "restore", sheetId: sheet.id, rowId: getRowId(after), after })),
  );
}
