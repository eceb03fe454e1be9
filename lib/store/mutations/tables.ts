/** The DDL that keeps a sheet's tables and indexes consistent with its definition. */
import type { Tx } from "../../db/driver.ts";
import { execute, joinSql, quoteIdentifier, rawSql, Sql, sql } from "../../db/sql.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import {
  type Column,
  getColumnById,
  getKeyColumn,
  getKeyTableName,
  getTableName,
  ID,
  type Sheet,
  SYSTEM_COLUMNS,
  toPhysicalColumn,
} from "../catalog/sheet.ts";
import { dropIndexes, hasColumn, listIndexes } from "../indexes/index_registry.ts";
import { buildNormalizedKey } from "../sheets/keys.ts";
import { buildColumnList, quoteColumn, quoteTable } from "../sheets/rows.ts";

const AUDIT_COLUMNS = SYSTEM_COLUMNS.filter((column) => column !== ID);
/** With `MAX_COLUMNS`, this stays within PostgreSQL's 1,600 columns, which include dropped ones. */
const MAX_DROPPED_COLUMNS = 500;

/** Users' columns come first, because SQLite decodes a row from the left. */
export function createTable(tx: Tx, table: string, columns: readonly Column[]): Promise<void> {
  return createStagingTable(tx, table, [...columns, ...AUDIT_COLUMNS]);
}

/** Creates a table of `_id` and `columns`, without audit columns. */
export function createStagingTable(tx: Tx, table: string, columns: readonly Column[]): Promise<void> {
  const id = sql`${buildColumnDefinition(ID)} ${rawSql(tx.dialect.primaryKey())}`;
  return execute(
    tx,
    sql`CREATE TABLE ${quoteIdentifier(table)} (${joinSql([id, ...columns.map(buildColumnDefinition)])})`,
  );
}

/** Adds the audit columns with `auditValues` as defaults, which both engines store once instead of in every row. */
export async function addAuditColumns(
  tx: Tx,
  table: string,
  auditValues: Record<string, StoredValue>,
): Promise<void> {
  for (const column of AUDIT_COLUMNS) {
    const value = auditValues[column.name];
    const literal = rawSql(typeof value === "string" ? tx.dialect.quoteLiteral(value) : String(value));
    await execute(
      tx,
      sql`ALTER TABLE ${quoteIdentifier(table)} ADD COLUMN ${
        buildColumnDefinition(column)
      } DEFAULT ${literal}`,
    );
  }
}

export function renameTable(tx: Tx, oldName: string, newName: string): Promise<void> {
  return execute(tx, sql`ALTER TABLE ${quoteIdentifier(oldName)} RENAME TO ${quoteIdentifier(newName)}`);
}

/**
 * Alters the table of `before` to match `after`. Without `before`, the table exists and needs only its indexes.
 * A column whose storage class changes becomes empty.
 */
export async function alterTable(tx: Tx, before: Sheet | undefined, after: Sheet): Promise<void> {
  if (before && getTableName(before) !== getTableName(after)) {
    // SQLite finds an index's statistics by the name that its table had when they were collected.
    await dropIndexes(tx, await listIndexes(tx, before));
    await renameTable(tx, getTableName(before), getTableName(after));
  }
  const [oldIndexIds, newIndexIds] = [getIndexedColumnIds(before), getIndexedColumnIds(after)];
  for (const id of oldIndexIds.difference(newIndexIds)) await tx.run(`DROP INDEX ${getIndexName(after, id)}`);
  const wasRebuilt = before !== undefined && await alterColumns(tx, before, after);
  for (const id of wasRebuilt ? newIndexIds : newIndexIds.difference(oldIndexIds)) {
    const column = toPhysicalColumn(getColumnById(after, id)!);
    await tx.run(tx.dialect.createIndex(getIndexName(after, id), getTableName(after), column));
  }

  if (before?.keyColumn === after.keyColumn && getKeyColumn(before)?.type === getKeyColumn(after)?.type) {
    return;
  }
  const [oldKeyTable, newKeyTable] = [before && getKeyTableName(before), getKeyTableName(after)];
  if (oldKeyTable) await execute(tx, sql`DROP TABLE ${rawSql(oldKeyTable)}`);
  for (const statement of newKeyTable ? tx.dialect.createKeyTable(newKeyTable) : []) await tx.run(statement);
  await fillKeyTable(tx, after, 1);
}

/** Adds the keys of the rows from `firstId` on to the key table, if the sheet has one. */
export async function fillKeyTable(tx: Tx, sheet: Sheet, firstId: number): Promise<void> {
  const [table, key] = [getKeyTableName(sheet), getKeyColumn(sheet)];
  if (!table || !key) return;
  await execute(
    tx,
    sql`INSERT INTO ${rawSql(table)} SELECT ${buildNormalizedKey(key)}, _id FROM ${quoteTable(sheet)}
      WHERE _id >= ${firstId} AND ${quoteColumn(key)} IS NOT NULL ORDER BY 1`,
  );
}

/** Returns true if it had to rebuild the table, which drops its indexes. */
async function alterColumns(tx: Tx, before: Sheet, after: Sheet): Promise<boolean> {
  if (before.columns === after.columns) return false;
  const table = quoteTable(after);
  const kept = after.columns.flatMap((column) => {
    const old = getColumnById(before, column.id);
    return old && getColumnType(old).storage === getColumnType(column).storage ? [{ old, column }] : [];
  });

  const onlyAppends = before.columns.every((old, index) =>
    kept[index]?.old === old && after.columns[index].id === old.id
  );
  if (onlyAppends) {
    for (const { old, column } of kept) {
      if (tx.dialect.quoteIdentifier(old.name) === tx.dialect.quoteIdentifier(column.name)) continue;
      await execute(
        tx,
        sql`ALTER TABLE ${table} RENAME COLUMN ${quoteColumn(old)} TO ${quoteColumn(column)}`,
      );
    }
    for (const column of after.columns.slice(kept.length)) {
      await execute(tx, sql`ALTER TABLE ${table} ADD COLUMN ${buildColumnDefinition(column)}`);
    }
    return false;
  }

  const removed = before.columns.filter((old) => !after.columns.includes(old));
  if (
    removed.length === 1 && before.columns.length > after.columns.length && await canDropColumn(tx, after)
  ) {
    await dropIndexes(tx, (await listIndexes(tx, before)).filter((index) => hasColumn(index, removed[0].id)));
    await execute(tx, sql`ALTER TABLE ${table} DROP COLUMN ${quoteColumn(removed[0])}`);
    return false;
  }

  await dropIndexes(tx, await listIndexes(tx, before));
  await createTable(tx, "_rebuilt", after.columns);
  await execute(
    tx,
    sql`INSERT INTO _rebuilt (${buildColumnList([...SYSTEM_COLUMNS, ...kept.map(({ column }) => column)])})
      SELECT ${buildColumnList([...SYSTEM_COLUMNS, ...kept.map(({ old }) => old)])} FROM ${table}`,
  );
  await execute(tx, sql`DROP TABLE ${table}`);
  await renameTable(tx, "_rebuilt", getTableName(after));
  return true;
}

async function canDropColumn(tx: Tx, sheet: Sheet): Promise<boolean> {
  const query = tx.dialect.countDroppedColumns?.(getTableName(sheet));
  return query === undefined || (await tx.all<[number]>(query))[0][0] < MAX_DROPPED_COLUMNS;
}

function getIndexName(sheet: Sheet, columnId: number): string {
  return `_index_${sheet.id}_${columnId}`;
}

/** The key and the foreign keys are indexed. */
function getIndexedColumnIds(sheet: Sheet | undefined): Set<number> {
  const columns = sheet?.columns.filter((column) =>
    column.id === sheet.keyColumn || column.references !== null
  );
  return new Set(columns?.map((column) => column.id));
}

function buildColumnDefinition(column: Column): Sql {
  return new Sql((dialect) =>
    `${dialect.quoteIdentifier(column.name)} ${dialect.getColumnType(getColumnType(column).storage)}`
  );
}
