/** Finds rows by key in any of its variants, and maintains the table of normalized keys. */
import type { PhysicalColumn, Tx } from "../../db/driver.ts";
import {
  buildInList,
  buildRowsSelect,
  execute,
  fetchAll,
  fetchBatch,
  rawSql,
  Sql,
  sql,
} from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import { type Column, getKeyColumn, getKeyTableName, type Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { createRowError, type RowLocation } from "./cells.ts";
import { buildInPredicate, quoteColumn, quoteTable } from "./rows.ts";

export type Key = string | number;

/** One exact key, and the rows that hold it. */
export interface KeyMatch {
  key: Key;
  rowCount: number;
  firstId: number;
}

export type KeyEntry = [normalizedKey: Key, rowId: number];

const MIN_KEYS_FOR_RANGE_TEST = 50;
/** JavaScript orders text by UTF-16 code unit and the engines by code point. The orders differ only in this range. */
const ORDERED_DIFFERENTLY = /[\ud800-\uffff]/;
const KEY_TABLE_COLUMNS: PhysicalColumn[] = [
  { name: "norm", storage: "text" },
  { name: "row_id", storage: "integer" },
];

/** Returns the form that all variants of `value` share. */
export function normalizeKey<T extends StoredValue>(column: Column, value: T): T | string {
  const { keyNormalizer } = getColumnType(column);
  return keyNormalizer && value !== null ? keyNormalizer.normalize(String(value)) : value;
}

/** The SQL counterpart of `normalizeKey`. `expression` must have no parameters. */
export function buildNormalizedKey(column: Column, expression: Sql = quoteColumn(column)): Sql {
  const { keyNormalizer } = getColumnType(column);
  if (!keyNormalizer) return expression;
  return new Sql((dialect, params) => keyNormalizer.buildSql(expression.render(dialect, params)));
}

/** Returns how the values of `columns` are compared when rows of `sheet` are matched. Null means undecided. */
export function getKeyMatchMode(sheet: Sheet, ...columns: readonly Column[]): Sheet["keyMatch"] {
  const isAlwaysNormalized = (column: Column): boolean =>
    getColumnType(column).keyNormalizer?.isAlwaysApplied ?? true;
  return columns.every(isAlwaysNormalized) ? "normalized" : sheet.keyMatch;
}

/** Returns the key column, or throws an error that starts with `purpose`. */
export function requireKeyColumn(sheet: Sheet, purpose: string): Column {
  const key = getKeyColumn(sheet);
  if (key) return key;
  throw new KardexError(
    "validation",
    `${purpose}, but sheet ${formatValue(sheet.name)} has no key_column. Set one with annotate.`,
    { reason: "key_column_required" },
  );
}

/** Matches the rows whose normalized key is one of `normalizedKeys`. */
export function buildNormalizedKeyPredicate(sheet: Sheet, normalizedKeys: readonly StoredValue[]): Sql {
  const table = getKeyTableName(sheet);
  if (!table) return buildInPredicate(getKeyColumn(sheet) as Column, normalizedKeys);
  return sql`_id IN (SELECT row_id FROM ${rawSql(table)} WHERE ${
    buildInList(sql`norm`, "text", normalizedKeys)
  })`;
}

/** Returns the stored variants of each of `normalizedKeys` that has any. */
export async function findKeyMatches(
  { tx }: TransactionContext,
  sheet: Sheet,
  normalizedKeys: readonly Key[],
): Promise<Map<Key, KeyMatch[]>> {
  if (await isKeyRangeEmpty(tx, sheet, normalizedKeys)) return new Map();
  const column = getKeyColumn(sheet) as Column;
  const rows = await fetchAll(
    tx,
    sql<[Key, number, number]>`SELECT ${quoteColumn(column)}, count(*), min(_id) FROM ${quoteTable(sheet)}
      WHERE ${buildNormalizedKeyPredicate(sheet, normalizedKeys)} GROUP BY 1`,
  );
  const matches = rows.map(([key, rowCount, firstId]) => ({ key, rowCount, firstId }));
  return Map.groupBy(matches, ({ key }) => normalizeKey(column, key));
}

/** Tests whether no stored key lies between the least and greatest of `normalizedKeys`, as with new serial numbers. */
async function isKeyRangeEmpty(tx: Tx, sheet: Sheet, normalizedKeys: readonly Key[]): Promise<boolean> {
  const table = getKeyTableName(sheet);
  // Only a clustered key table answers a range query without a scan.
  if (!table || normalizedKeys.length < MIN_KEYS_FOR_RANGE_TEST || !tx.dialect.clustered) return false;
  const first = normalizedKeys.reduce((a, b) => b < a ? b : a);
  const last = normalizedKeys.reduce((a, b) => b > a ? b : a);
  if (ORDERED_DIFFERENTLY.test(`${first}${last}`)) return false;
  const found = await fetchBatch(
    tx,
    sql`SELECT 1 FROM ${rawSql(table)} WHERE norm BETWEEN ${first} AND ${last} LIMIT 1`,
  );
  return found.length === 0;
}

export async function addKeyEntries(
  { tx }: TransactionContext,
  sheet: Sheet,
  entries: readonly KeyEntry[],
): Promise<void> {
  const table = getKeyTableName(sheet);
  if (table && entries.length > 0) await tx.insert({ table, columns: KEY_TABLE_COLUMNS, rows: entries });
}

export async function removeKeyEntries(
  { tx }: TransactionContext,
  sheet: Sheet,
  entries: readonly KeyEntry[],
): Promise<void> {
  const table = getKeyTableName(sheet);
  if (!table || entries.length === 0) return;
  await execute(
    tx,
    sql`DELETE FROM ${rawSql(table)} WHERE (norm, row_id) IN (${
      buildRowsSelect(KEY_TABLE_COLUMNS, entries)
    })`,
  );
}

/** Returns the error for a `key` that equals `otherKey` only when normalized, on a sheet with no `key_match`. */
export function createKeyMatchError(
  sheet: Sheet,
  location: RowLocation,
  key: Key,
  otherKey: Key,
): KardexError {
  return createRowError(
    "refused",
    location,
    `${formatValue(key)} equals ${
      formatValue(otherKey)
    } only when case, accents and punctuation are ignored, ` +
      `so they may be different things. Annotate sheet ${
        formatValue(sheet.name)
      } with key_match "normalized" ` +
      '(the same) or "exact" (different), then retry.',
    { reason: "key_match_undecided" },
  );
}
