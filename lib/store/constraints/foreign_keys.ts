/** `references`: every value of such a column must be a key of the sheet that it names. */
import { type Sql, sql } from "../../db/sql.ts";
import { formatCount, formatValue, formatValueList, KardexError } from "../../errors.ts";
import { formatStoredValue, getColumnType } from "../../values/mod.ts";
import type { ForeignKey } from "../catalog/catalog.ts";
import { type Column, getKeyColumn } from "../catalog/sheet.ts";
import { canAccessSheet } from "../context.ts";
import { suggestValues } from "../indexes/suggest_values.ts";
import type { Operation } from "../operation.ts";
import { createRowError } from "../sheets/cells.ts";
import { findKeyMatches, type Key, normalizeKey } from "../sheets/keys.ts";
import { iterateBatches } from "../sheets/batches.ts";
import { buildInPredicate, findNonNullRowIds, quoteColumn, quoteTable, readRowIds } from "../sheets/rows.ts";

export async function enforceForeignKeys(operation: Operation): Promise<void> {
  const { catalog, startCatalog, touched } = operation;
  const unchanged = catalog === startCatalog
    ? undefined
    : new Set(startCatalog.foreignKeys.map(getSignature));
  for (const foreignKey of catalog.foreignKeys) {
    if (unchanged?.has(getSignature(foreignKey)) === false) {
      await verifyDefinition(operation, foreignKey);
      continue;
    }
    for (const [step, keys] of touched.get(foreignKey.target.id)?.orphanedKeys ?? []) {
      await verifyRemovedKeys(operation, foreignKey, [...keys], step);
    }
    const written = touched.get(foreignKey.sheet.id)?.referencesToCheck.get(foreignKey.column.id);
    if (written) await verifyWrittenValues(operation, foreignKey, written);
  }
}

/** Matches the rows whose value in `foreignKey.column` is not a key of the target. */
export function buildDanglingPredicate({ sheet, column, target }: ForeignKey): Sql {
  const value = sql`${quoteTable(sheet)}.${quoteColumn(column)}`;
  return sql`${value} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ${quoteTable(target)} AS _target
    WHERE _target.${quoteColumn(getKeyColumn(target) as Column)} = ${value})`;
}

/** Returns the error for the rows `ids`, whose references the operation would break. */
export function createReferencedRowError(
  operation: Operation,
  foreignKey: ForeignKey,
  ids: number[],
  step: number = operation.currentStep.step,
): KardexError {
  return createForeignKeyError(
    operation,
    foreignKey,
    ids,
    "row_referenced",
    (subject) =>
      `${subject} refers to what this would remove from ${formatValue(foreignKey.target.name)}. ` +
      "Change or delete those first.",
    step,
  );
}

/** A foreign key must be verified again if any of these properties changes. */
function getSignature({ sheet, column, target }: ForeignKey): string {
  const targetKey = getKeyColumn(target);
  return [sheet.id, column.id, column.type, target.id, target.dropped, targetKey?.id, targetKey?.type].join();
}

/** Verifies a new or redefined foreign key, over all rows. */
async function verifyDefinition(operation: Operation, foreignKey: ForeignKey): Promise<void> {
  const { sheet, column, target } = foreignKey;
  const targetName = canAccessSheet(operation.request, target.id)
    ? formatValue(target.name)
    : "another sheet";
  const createError = createForeignKeyError.bind(undefined, operation, foreignKey);
  const key = target.dropped ? undefined : getKeyColumn(target);
  if (!key) {
    const change = target.dropped ? "be dropped" : "go without a key_column";
    throw createError(
      await findNonNullRowIds(operation, sheet, column),
      "sheet_referenced",
      (subject) => `Sheet ${targetName} cannot ${change} while ${subject} refers to it.`,
    );
  }
  if (getColumnType(key).storage !== getColumnType(column).storage) {
    throw createError(
      [],
      "reference_type_mismatch",
      (subject) => `${subject} refers to ${targetName}, whose key is ${key.type}; both need the same type.`,
    );
  }
  const ids = await readRowIds(operation, sheet, buildDanglingPredicate(foreignKey));
  if (ids.length === 0) return;
  throw createError(
    ids,
    "reference_not_found",
    (subject) => `${subject} refers to no key of ${targetName}. Correct those first.`,
  );
}

async function verifyRemovedKeys(
  operation: Operation,
  foreignKey: ForeignKey,
  keys: Key[],
  step: number,
): Promise<void> {
  const predicate = sql`${buildInPredicate(foreignKey.column, keys)} AND ${
    buildDanglingPredicate(foreignKey)
  }`;
  const ids = await readRowIds(operation, foreignKey.sheet, predicate);
  if (ids.length > 0) throw createReferencedRowError(operation, foreignKey, ids, step);
}

async function verifyWrittenValues(
  operation: Operation,
  { sheet, column, target }: ForeignKey,
  written: Set<Key>,
): Promise<void> {
  const key = getKeyColumn(target) as Column;
  for await (const values of iterateBatches(operation, [...written])) {
    const matches = await findKeyMatches(operation, target, values.map((value) => normalizeKey(key, value)));
    for (const value of values) {
      const variants = (matches.get(normalizeKey(key, value)) ?? []).map((match) => match.key);
      if (variants.includes(value)) continue;
      // A cascade or a later step may have replaced the value since.
      const ids = await readRowIds(operation, sheet, buildInPredicate(column, [value]));
      if (ids.length === 0) continue;

      const isVisible = canAccessSheet(operation.request, target.id);
      const expected = isVisible
        ? `a ${key.name} of sheet ${formatValue(target.name)}`
        : "a key of the sheet that it refers to";
      const findSuggestions = async (): Promise<string[]> =>
        variants.length > 0 ? variants.map(String) : await suggestValues(operation, target, key, value);
      throw createRowError(
        operation.isUndo ? "conflict" : "validation",
        operation.locateRow(sheet.id, ids[0]),
        `${formatStoredValue(value, column)} is not ${expected}. Use a stored key, or add it there first.`,
        {
          reason: "reference_not_found",
          column: column.name,
          suggestions: isVisible ? await findSuggestions() : [],
          data: { value },
        },
      );
    }
  }
}

/** `formatMessage` gets a phrase for the referencing column and the rows `ids`, which names nothing outside the caller's scope. */
function createForeignKeyError(
  operation: Operation,
  { sheet, column, target }: ForeignKey,
  ids: number[],
  reason: string,
  formatMessage: (subject: string) => string,
  step: number | undefined = operation.findStep(sheet.id, ids.slice(0, 1)) ?? operation.findStep(target.id),
): KardexError {
  const details = { reason, step: operation.stepActions && step };
  const code = operation.isUndo ? "conflict" : "refused";
  if (!canAccessSheet(operation.request, sheet.id)) {
    return new KardexError(code, formatMessage("a sheet outside this token's scope"), details);
  }
  const rows = ids.length === 0 ? "" : ` (${formatCount(ids.length, "row")}: _id ${formatValueList(ids)})`;
  return new KardexError(code, formatMessage(`${sheet.slug}.${column.name}${rows}`), {
    ...details,
    data: { sheet: sheet.slug, column: column.name, rows: ids.length },
  });
}
