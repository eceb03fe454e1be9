/** Creates and drops adaptive indexes together with their rows in `_adaptive_indexes`. None of this is logged. */
import { ADAPTIVE_INDEX_PREFIX, type Tx } from "../../db/driver.ts";
import { execute, fetchAll, rawSql, type Sql, sql } from "../../db/sql.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import { type Column, getColumnById, getTableName, ID, type Sheet } from "../catalog/sheet.ts";
import { quoteColumn } from "../sheets/rows.ts";

/** Besides `_id`. This many values of `MAX_VALUE_BYTES` fit in a PostgreSQL b-tree entry, of at most 2,704 bytes. */
export const MAX_INDEX_COLUMNS = 4;
const MAX_VALUE_BYTES = 640;

export interface IndexTerm {
  columnId: number;
  isDescending: boolean;
}

export interface AdaptiveIndex {
  name: string;
  terms: IndexTerm[];
  /** In milliseconds since the epoch. */
  usedAt: number;
}

/** Returns the indexes that match `predicate`, the least recently used first. */
async function readIndexes(tx: Tx, predicate: Sql): Promise<AdaptiveIndex[]> {
  const rows = await fetchAll(
    tx,
    sql<[string, string, number]>`SELECT name, terms, used_at FROM _adaptive_indexes
      WHERE ${predicate} ORDER BY used_at, name`,
  );
  return rows.map(([name, terms, usedAt]) => ({ name, terms: JSON.parse(terms), usedAt }));
}

export function listIndexes(tx: Tx, sheet: Sheet): Promise<AdaptiveIndex[]> {
  return readIndexes(tx, sql`sheet_id = ${sheet.id}`);
}

/** Returns the indexes of all sheets that were last used before `time`. */
export function listIndexesUnusedSince(tx: Tx, time: number): Promise<AdaptiveIndex[]> {
  return readIndexes(tx, sql`used_at < ${time}`);
}

/** Returns the column names of each index of `sheet`, with "-" before a descending one, as in `order_by`. */
export async function describeIndexes(tx: Tx, sheet: Sheet): Promise<string[][]> {
  return (await listIndexes(tx, sheet)).map(({ terms }) =>
    terms.filter(({ columnId }) => columnId !== ID.id).map(({ columnId, isDescending }) =>
      (isDescending ? "-" : "") + getColumnById(sheet, columnId)!.name
    )
  ).sort();
}

export async function createIndex(tx: Tx, sheet: Sheet, terms: IndexTerm[], usedAt: number): Promise<void> {
  const suffixes = terms.map(({ columnId, isDescending }) => `${columnId}${isDescending ? "d" : ""}`);
  const name = `${ADAPTIVE_INDEX_PREFIX}${sheet.id}_${suffixes.join("_").replaceAll("-", "s")}`;
  const columns = terms.map(({ columnId, isDescending }) => ({
    name: getColumnById(sheet, columnId)!.name,
    isDescending,
  }));
  for (const statement of tx.dialect.createOrderedIndex(name, getTableName(sheet), columns)) {
    await tx.run(statement);
  }
  await execute(
    tx,
    sql`INSERT INTO _adaptive_indexes (sheet_id, name, terms, used_at)
      VALUES (${sheet.id}, ${name}, ${JSON.stringify(terms)}, ${usedAt})`,
  );
}

export function markIndexUsed(tx: Tx, { name }: AdaptiveIndex, usedAt: number): Promise<void> {
  return execute(tx, sql`UPDATE _adaptive_indexes SET used_at = ${usedAt} WHERE name = ${name}`);
}

export async function dropIndexes(tx: Tx, indexes: readonly AdaptiveIndex[]): Promise<void> {
  for (const { name } of indexes) {
    await execute(tx, sql`DROP INDEX IF EXISTS ${rawSql(name)}`);
    await execute(tx, sql`DELETE FROM _adaptive_indexes WHERE name = ${name}`);
  }
}

/** Returns the ids of those `columns` that have a value in `table` that is too long to index. */
export async function findLongColumnIds(
  tx: Tx,
  table: Sql,
  columns: readonly Column[],
): Promise<Set<number>> {
  const ids = new Set<number>();
  for (const column of columns.filter((column) => getColumnType(column).storage === "text")) {
    const rows = await fetchAll(
      tx,
      sql`SELECT 1 FROM ${table} WHERE octet_length(${quoteColumn(column)}) > ${MAX_VALUE_BYTES} LIMIT 1`,
    );
    if (rows.length > 0) ids.add(column.id);
  }
  return ids;
}

/** Call before writing `rows` to `sheet`. Drops each index in which the engine might refuse their `getValue`. */
export async function dropIndexesBeforeWrite<Row>(
  tx: Tx,
  sheet: Sheet,
  rows: readonly Row[],
  getValue: (row: Row, column: Column, columnIndex: number) => StoredValue | undefined,
): Promise<void> {
  if (!tx.dialect.limitsIndexEntrySize) return;
  const longColumns = sheet.columns.filter((column, columnIndex) =>
    rows.some((row) => isTooLong(getValue(row, column, columnIndex)))
  );
  if (longColumns.length === 0) return;
  const indexes = await listIndexes(tx, sheet);
  await dropIndexes(tx, indexes.filter((index) => longColumns.some(({ id }) => hasColumn(index, id))));
}

/** As `dropIndexesBeforeWrite`, before the rows of `table` are copied to `sheet`. */
export async function dropIndexesBeforeCopy(tx: Tx, sheet: Sheet, table: Sql): Promise<void> {
  if (!tx.dialect.limitsIndexEntrySize) return;
  const indexes = await listIndexes(tx, sheet);
  const indexedColumns = sheet.columns.filter(({ id }) => indexes.some((index) => hasColumn(index, id)));
  const longIds = [...await findLongColumnIds(tx, table, indexedColumns)];
  await dropIndexes(tx, indexes.filter((index) => longIds.some((id) => hasColumn(index, id))));
}

export function hasColumn({ terms }: AdaptiveIndex, id: number): boolean {
  return terms.some(({ columnId }) => columnId === id);
}

function isTooLong(value: StoredValue | undefined): boolean {
  // A UTF-16 code unit takes one to three bytes in UTF-8.
  if (typeof value !== "string" || value.length * 3 <= MAX_VALUE_BYTES) return false;
  return value.length > MAX_VALUE_BYTES || new TextEncoder().encode(value).length > MAX_VALUE_BYTES;
}
