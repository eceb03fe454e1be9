/** The rules for a sheet's definition, which are checked at each change to it. */
import { formatValue, KardexError } from "../../errors.ts";
import { normalize } from "../../match/normalize.ts";
import { getColumnType } from "../../values/mod.ts";
import {
  getColumnById,
  getColumnDefinitions,
  getKeyColumn,
  MAX_COLUMNS,
  type Sheet,
} from "../catalog/sheet.ts";
import { canAccessSheet, defineStoreState, type TransactionContext } from "../context.ts";
import { getSheetNames } from "../sheets/sheet_context.ts";

/** For each definition, its name and aliases with their normalized forms, which every new name is compared with. */
const getNameCache = defineStoreState(() => new WeakMap<Sheet, { name: string; normalized: string }[]>());

/** Returns a string that is equal for two definitions if they compare keys in the same way. */
export function getKeySignature(sheet: Sheet): string {
  return [sheet.keyColumn, getKeyColumn(sheet)?.type, sheet.uniqueKey, sheet.keyMatch].join();
}

export function assertColumnCount(columnCount: number): void {
  if (columnCount > 0 && columnCount <= MAX_COLUMNS) return;
  throw new KardexError(
    "validation",
    `A sheet has from 1 to ${MAX_COLUMNS} columns; this one would have ${columnCount}.`,
    { reason: "invalid_column_count" },
  );
}

export function validateDefinition(sheet: Sheet): void {
  if (sheet.view) return;
  const definitions = getColumnDefinitions(sheet);
  assertColumnCount(definitions.length);
  if (sheet.columns.length === 0) {
    throw new KardexError("validation", "A sheet needs at least one column that is not a formula.", {
      reason: "invalid_column_count",
    });
  }
  const names = new Set<string>();
  for (const { name } of definitions) {
    if (names.has(name.toLowerCase())) {
      throw new KardexError(
        "conflict",
        `Sheet ${formatValue(sheet.name)} already has a column ${formatValue(name)}.`,
        { reason: "column_exists", column: name },
      );
    }
    names.add(name.toLowerCase());
  }
  if (sheet.uniqueKey && sheet.keyColumn === null) {
    throw new KardexError("validation", "unique_key needs a key_column.", { reason: "key_column_required" });
  }
  const key = getKeyColumn(sheet);
  if (key && getColumnType(key).shape !== "scalar") {
    throw new KardexError("validation", `A column of type ${key.type} cannot be the key_column.`, {
      reason: "invalid_key_type",
      column: key.name,
    });
  }
  if ([sheet.keyColumn, sheet.timeColumn].some((id) => id !== null && !getColumnById(sheet, id))) {
    throw new KardexError(
      "conflict",
      `The key or time column of sheet ${formatValue(sheet.name)} has been dropped. Undo that first.`,
      { reason: "column_dropped" },
    );
  }
}

/** Throws if `after` changes the table or the primary key of a sheet that a config file declared. */
export function assertEntityUnchanged(before: Sheet, after: Sheet): void {
  const getIdentity = (sheet: Sheet): string => {
    const key = getKeyColumn(sheet);
    return [getKeySignature(sheet), key?.name, key?.required, sheet.slug, sheet.dropped].join();
  };
  if (before.entity === null || getIdentity(before) === getIdentity(after)) return;
  throw new KardexError(
    "refused",
    `Sheet ${formatValue(before.name)} is declared in a config file, which fixes its table and primary key.`,
    { reason: "entity_declared" },
  );
}

/** Throws if a name, slug or alias of `sheet` would also resolve to another sheet. */
export function assertNamesUnused({ request, catalog }: TransactionContext, sheet: Sheet): void {
  const normalizedNames = new Set([sheet.name, ...sheet.aliases].map(normalize));
  const exactNames = getSheetNames(sheet);
  const nameCache = getNameCache(request.store);
  for (const other of [...catalog.live, ...catalog.views]) {
    if (other.id === sheet.id) continue;
    const otherNames = nameCache.getOrInsertComputed(
      other,
      () => [other.name, ...other.aliases].map((name) => ({ name, normalized: normalize(name) })),
    );
    const usedName = otherNames.find(({ normalized }) => normalizedNames.has(normalized))?.name ??
      getSheetNames(other).find((name) => exactNames.includes(name));
    if (usedName === undefined) continue;
    const reason = "sheet_exists";
    if (!canAccessSheet(request, other.id)) {
      throw new KardexError("conflict", "That name is taken.", { reason });
    }
    const problem = usedName === other.name
      ? "already exists"
      : `already has the name ${formatValue(usedName)}`;
    throw new KardexError(
      "conflict",
      `Sheet ${formatValue(other.name)} ${problem}. Use that sheet, or choose another name.`,
      { reason, suggestions: [other.name] },
    );
  }
}
