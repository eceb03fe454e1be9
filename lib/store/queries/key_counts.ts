/** Counts the distinct keys of a selection. Normalizing is slow, so it is done only for keys that have duplicates. */
import { buildLimit, fetchAll, joinPredicates, rawSql, sql } from "../../db/sql.ts";
import { type Column, getKeyTableName, type Sheet } from "../catalog/sheet.ts";
import { defineStoreState } from "../context.ts";
import { chooseDistinctCount, countDistinct, readDistinctCounts } from "../selection/distinct.ts";
import type { RowSource } from "../selection/row_source.ts";
import type { Selection } from "../selection/selection.ts";
import { buildNormalizedKeyPredicate } from "../sheets/keys.ts";

/** Up to this many rows, or this fraction of the sheet, normalizing all selected keys is faster than finding the duplicates. */
export const SMALL_SELECTION_ROWS = 5000;
const SMALL_FRACTION = 0.1;
const MAX_LISTED_DUPLICATES = 2000;

const getDuplicateKeyCache = defineStoreState(() =>
  new WeakMap<Sheet, { revision: number; keys?: string[] }>()
);

/** `rowCount` is the number of selected rows. */
export async function countKeys(selection: Selection, key: Column, rowCount: number): Promise<number> {
  const { source, target, predicate } = selection;
  if (!await source.mayHaveDuplicateKeys()) return rowCount - await countKeylessRows(selection, key);
  const duplicateKeys = await listDuplicateKeys(source, rowCount);
  if (!duplicateKeys) return await countDistinct(source, target, key, predicate);

  const duplicates = joinPredicates(
    [buildNormalizedKeyPredicate(source.sheet, duplicateKeys), predicate],
    "AND",
  );
  const uniqueCount = rowCount - await countKeylessRows(selection, key) - await source.count(duplicates);
  const { exact, normalized } = await readDistinctCounts(source, key, duplicates);
  return chooseDistinctCount(source, target, key, {
    exact: uniqueCount + exact,
    normalized: uniqueCount + normalized,
  });
}

async function countKeylessRows({ source, predicate }: Selection, key: Column): Promise<number> {
  // The key's index answers this at once, whatever the filter would cost.
  const isKeyless = sql`${source.getColumnSql(key)} IS NULL`;
  if (key.required || await source.count(isKeyless) === 0) return 0;
  return await source.count(joinPredicates([isKeyless, predicate], "AND"));
}

/** Returns the normalized keys that several rows hold, or undefined if listing them would not speed up a count of `rowCount` rows. */
async function listDuplicateKeys(
  { context, sheet, query }: RowSource,
  rowCount: number,
): Promise<string[] | undefined> {
  const table = getKeyTableName(sheet);
  if (!table || query) return undefined;
  const { revision, rowCount: sheetRowCount } = await context.getCounters(sheet.id);
  if (rowCount <= Math.max(SMALL_SELECTION_ROWS, SMALL_FRACTION * sheetRowCount)) return undefined;
  const cache = getDuplicateKeyCache(context.request.store);
  const cached = cache.get(sheet);
  if (cached?.revision === revision) return cached.keys;

  const groups = await fetchAll(
    context.tx,
    sql<[string, number]>`SELECT norm, count(*) FROM ${rawSql(table)}
      GROUP BY norm HAVING count(*) > 1 ${buildLimit(MAX_LISTED_DUPLICATES)}`,
  );
  const duplicateRowCount = groups.reduce((total, [, count]) => total + count, 0);
  const areFew = groups.length < MAX_LISTED_DUPLICATES && duplicateRowCount < SMALL_FRACTION * sheetRowCount;
  const keys = areFew ? groups.map(([key]) => key) : undefined;
  cache.set(sheet, { revision, keys });
  return keys;
}
