/** Reads a sheet's stored rows, and serializes them. */
import {
  buildInList,
  buildJsonArray,
  buildRowsSelect,
  fetchAll,
  joinSql,
  quoteIdentifier,
  type Sql,
  sql,
} from "../../db/sql.ts";
import { type CellValue, getColumnType, serializeValue, type StoredValue } from "../../values/mod.ts";
import {
  type Column,
  getAllColumns,
  getTableName,
  ID,
  type Sheet,
  toPhysicalColumn,
} from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";

/** Stored values by column id. A missing property is an empty cell. */
export type StoredRow = Record<number, StoredValue>;

/** A row in its API form. */
export type Row = { _id: number; _version: number; [column: string]: CellValue };

export interface RowList {
  columns: string[];
  rows: CellValue[][];
}

/** Returns the property of `column` in a `StoredRow`, for loops. V8 finds a negative number much more slowly than its string. */
export function getCellKey({ id }: Column): number {
  return (id < 0 ? String(id) : id) as number;
}

const ID_KEY = getCellKey(ID);

export function getRowId(row: StoredRow): number {
  return row[ID_KEY] as number;
}

export function quoteTable(sheet: Sheet): Sql {
  return quoteIdentifier(getTableName(sheet));
}

/** Returns the SQL for the value of `column`: its quoted name, or the expression that computes it. */
export function quoteColumn(column: Column): Sql {
  return column.computed?.sql ?? quoteIdentifier(column.name);
}

export function buildColumnList(columns: readonly Column[]): Sql {
  return joinSql(columns.map(quoteColumn));
}

export function buildIdPredicate(ids: readonly number[]): Sql {
  return ids.length === 1 ? sql`_id = ${ids[0]}` : buildInPredicate(ID, ids);
}

export function buildInPredicate(column: Column, values: readonly StoredValue[]): Sql {
  return buildInList(quoteColumn(column), getColumnType(column).storage, values);
}

/** Builds a SELECT of `rows`, which are in no table. */
export function buildRowsSource(columns: readonly Column[], rows: Iterable<StoredRow>): Sql {
  const cells = Array.from(rows, (row) => columns.map((column) => row[column.id] ?? null));
  return buildRowsSelect(columns.map(toPhysicalColumn), cells);
}

/** Reads `columns` of the rows that match `predicate`, in order of id. */
export async function readStoredRows(
  { tx }: TransactionContext,
  sheet: Sheet,
  predicate: Sql,
  columns: readonly Column[] = getAllColumns(sheet),
): Promise<StoredRow[]> {
  const rows = await fetchAll(
    tx,
    sql`SELECT ${buildColumnList(columns)} FROM ${quoteTable(sheet)} WHERE ${predicate} ORDER BY _id`,
  );
  const keys = columns.map(getCellKey);
  return rows.map((cells) => {
    const row: StoredRow = {};
    for (let index = 0; index < cells.length; index++) {
      if (cells[index] !== null) row[keys[index]] = cells[index];
    }
    return row;
  });
}

/** Returns the sorted ids of the rows that match `predicate`. A write reads them first, so its edits cannot change the set. */
export async function readRowIds(
  { tx }: TransactionContext,
  sheet: Sheet,
  predicate: Sql,
): Promise<number[]> {
  return parseIdArray(await fetchAll(tx, selectIdArray(quoteTable(sheet), predicate)));
}

/** Selects one JSON array of ids. The engine sorts them, and `+ 0` keeps that from deciding which index it uses. */
export function selectIdArray(from: Sql, predicate: Sql): Sql<[string]> {
  return sql`SELECT ${buildJsonArray(sql`_id`)}
    FROM (SELECT _id FROM ${from} WHERE ${predicate} ORDER BY _id + 0) AS _sorted`;
}

export function parseIdArray([[json]]: [string][]): number[] {
  const ids: number[] = JSON.parse(json);
  // SQL does not guarantee the order of an aggregate's input.
  return ids.every((id, index) => index === 0 || ids[index - 1] < id) ? ids : ids.sort((a, b) => a - b);
}

export function findNonNullRowIds(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
): Promise<number[]> {
  return readRowIds(context, sheet, sql`${quoteColumn(column)} IS NOT NULL`);
}

export function serializeRow(stored: StoredRow, columns: readonly Column[]): Row {
  const row: Record<string, CellValue> = {};
  for (const column of columns) row[column.name] = serializeValue(stored[column.id] ?? null, column.type);
  return row as Row;
}

/** Converts `rows` to their API form in place. */
export function serializeRows(columns: readonly Column[], rows: StoredValue[][]): RowList {
  columns.forEach((column, index) => {
    if (!getColumnType(column).serialize) return;
    for (const row of rows) (row as CellValue[])[index] = serializeValue(row[index], column.type);
  });
  return { columns: columns.map((column) => column.name), rows };
}
