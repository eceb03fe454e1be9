import { formatValue, formatValueList } from "../../errors.ts";
import type { Resolution } from "../../match/resolution.ts";
import { normalize } from "../../match/normalize.ts";
import { getTopCandidates } from "../../match/search.ts";
import { generateSingleEditVariants } from "../../match/edit_distance.ts";
import { resolveAmong } from "../../match/suggest.ts";
import { getColumnType } from "../../values/mod.ts";
import { findKeyMatches, type Key } from "../sheets/keys.ts";
import { type Column, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { getValueIndex, isIndexed } from "./value_indexes.ts";

/** A batch with more new keys is a bulk load, which is not checked. */
export const MAX_CHECKED_KEYS = 50;
/** A write blocks all other writers, so it builds an index only for a sheet of at most this many rows. */
const MAX_INDEXED_ROWS = 20_000;
const MAX_KEY_LENGTH = 100;
const TWO_WORDS = /[a-z]{3} [a-z]{3}/i;

/** Tests whether `key` is a name or a title. Similar ids and email addresses are not typos of each other. */
function isName(key: string): boolean {
  return key.length <= MAX_KEY_LENGTH && !key.includes("@") && (!/\d/.test(key) || TWO_WORDS.test(key));
}

/** Resolves `key` without a name index, by looking up each of its single-edit variants in the key table. */
async function resolveByProbing(context: TransactionContext, sheet: Sheet, key: string): Promise<Resolution> {
  const keyMatches = await findKeyMatches(context, sheet, generateSingleEditVariants(normalize(key)));
  return resolveAmong(key, [...keyMatches.values()].flat().map((keyMatch) => keyMatch.key as string));
}

async function findSimilarKeys(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  key: string,
): Promise<string[]> {
  const canIndex = isIndexed(context, sheet, column) ||
    (await context.getCounters(sheet.id)).rowCount <= MAX_INDEXED_ROWS;
  const resolution = canIndex
    ? (await getValueIndex(context, sheet, column, "names")).resolve(key, 3)
    : await resolveByProbing(context, sheet, key);
  return getTopCandidates(resolution).map(({ value }) => value);
}

/**
 * Adds a warning to `target` for each of `newKeys` that resolves to a stored key. Call it before changing the sheet.
 */
export async function warnOfSimilarKeys(
  context: TransactionContext,
  target: SheetContext,
  newKeys: readonly Key[],
): Promise<void> {
  const { sheet } = target;
  const column = getKeyColumn(sheet);
  if (!column || !getColumnType(column).isFreeText) return;
  if (newKeys.length > MAX_CHECKED_KEYS || context.touched?.has(sheet.id)) return;
  for (const key of (newKeys as string[]).filter(isName)) {
    const similarKeys = await findSimilarKeys(context, sheet, column, key);
    if (similarKeys.length > 0) {
      target.warnings.push(
        `The new ${column.name} ${formatValue(key)} is close to the stored ${formatValueList(similarKeys)}.`,
      );
    }
  }
}
