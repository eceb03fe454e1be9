/** `unique_key`: no two rows may have the same key. */
import { fetchAll, rawSql, sql } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { formatStoredValue } from "../../values/mod.ts";
import { type Column, getKeyColumn, getKeyTableName, type Sheet } from "../catalog/sheet.ts";
import type { Operation } from "../operation.ts";
import {
  createKeyMatchError,
  findKeyMatches,
  getKeyMatchMode,
  type Key,
  type KeyMatch,
  normalizeKey,
} from "../sheets/keys.ts";
import { iterateBatches } from "../sheets/batches.ts";
import { buildInPredicate, quoteColumn, quoteTable, readRowIds } from "../sheets/rows.ts";

/** Also updates `hasDuplicateKeys` of the sheets that allow duplicates. */
export async function enforceUniqueKeys(operation: Operation): Promise<void> {
  for (const [sheetId, { keysToCheck, counters }] of operation.touched) {
    if (keysToCheck !== "all" && keysToCheck.size === 0) continue;
    const sheet = operation.catalog.get(sheetId);
    const key = getKeyColumn(sheet);
    if (keysToCheck === "all") counters.hasDuplicateKeys = false;
    if (!key) continue;

    const normalizedKeys = keysToCheck === "all"
      ? await findDuplicateKeys(operation, sheet, key)
      : [...keysToCheck].map((value) => normalizeKey(key, value));
    for await (const batch of iterateBatches(operation, normalizedKeys)) {
      for (const variants of (await findKeyMatches(operation, sheet, batch)).values()) {
        if (variants.length === 1 && variants[0].rowCount === 1) continue;
        counters.hasDuplicateKeys = true;
        if (sheet.uniqueKey) await assertDistinct(operation, sheet, key, variants);
      }
    }
  }
}

/** Returns the normalized keys that several rows hold. Without `unique_key`, one of them is enough. */
async function findDuplicateKeys({ tx }: Operation, sheet: Sheet, key: Column): Promise<Key[]> {
  const keyTable = getKeyTableName(sheet);
  const [table, name] = keyTable ? [rawSql(keyTable), sql`norm`] : [quoteTable(sheet), quoteColumn(key)];
  const rows = await fetchAll(
    tx,
    sql<[Key]>`SELECT ${name} FROM ${table} WHERE ${name} IS NOT NULL GROUP BY 1 HAVING count(*) > 1
      ${rawSql(sheet.uniqueKey ? "" : "LIMIT 1")}`,
  );
  return rows.flat();
}

/** Throws unless `variants`, which share a normalized form, count as different keys. */
async function assertDistinct(
  operation: Operation,
  sheet: Sheet,
  key: Column,
  variants: KeyMatch[],
): Promise<void> {
  const duplicate = variants.find(({ rowCount }) => rowCount > 1);
  const mode = getKeyMatchMode(sheet, key);
  if (!duplicate && mode === "exact") return;
  const [first, second] = variants.toSorted((a, b) => a.firstId - b.firstId);
  const rowIds = await readRowIds(
    operation,
    sheet,
    buildInPredicate(key, variants.map((variant) => variant.key)),
  );
  const step = operation.findStep(sheet.id, rowIds.slice(-2));
  if (!duplicate && mode === null) {
    throw createKeyMatchError(sheet, { label: "The key", step }, second.key, first.key);
  }
  const { key: value, firstId } = duplicate ?? first;
  throw new KardexError(
    "conflict",
    `Sheet ${formatValue(sheet.name)} needs a unique ${key.name}, but ` +
      `${formatStoredValue(value, key)} would be in row _id ${firstId} and in another. ` +
      "Use another key, or update or merge that row.",
    { reason: "duplicate_key", column: key.name, rowId: firstId, step, data: { value } },
  );
}
