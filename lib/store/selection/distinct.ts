/** Counts the distinct values of a column, exactly and when normalized. */
import { type Sql, sql } from "../../db/sql.ts";
import { getColumnType } from "../../values/mod.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import { buildNormalizedKey, getKeyMatchMode } from "../sheets/keys.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import type { RowSource } from "./row_source.ts";

/** Normalizing more distinct values than this, only to warn of variants, would cost more than the answer. */
export const MAX_VARIANT_CHECK_VALUES = 10_000;

export interface DistinctCounts {
  exact: number;
  normalized: number;
}

/** Returns whether variants in `column` are one value ("normalized") or several ("exact"). Null means undecided. */
export function getMatchMode({ sheet }: RowSource, column: Column): Sheet["keyMatch"] {
  const { keyNormalizer } = getColumnType(column);
  if (!keyNormalizer) return "exact";
  return column.id === sheet.keyColumn || keyNormalizer.isAlwaysApplied
    ? getKeyMatchMode(sheet, column)
    : null;
}

/** Returns the expression by which rows are grouped for `column`. */
export function buildGroupingKey(source: RowSource, column: Column): Sql {
  const cell = source.getColumnSql(column);
  return getMatchMode(source, column) === "normalized" ? buildNormalizedKey(column, cell) : cell;
}

/** Counts the values of `column` in the rows that match `predicate`, as `chooseDistinctCount` does. */
export async function countDistinct(
  source: RowSource,
  target: SheetContext,
  column: Column,
  predicate: Sql,
): Promise<number> {
  return chooseDistinctCount(source, target, column, await readDistinctCounts(source, column, predicate));
}

/** If the match mode is undecided and there are too many values to check, `normalized` equals `exact`. */
export async function readDistinctCounts(
  source: RowSource,
  column: Column,
  predicate: Sql,
): Promise<DistinctCounts> {
  const cell = source.getColumnSql(column);
  const rows = sql`${source.from} WHERE ${predicate}`;
  const mode = getMatchMode(source, column);
  if (mode === "exact") {
    const [[count]] = await source.fetchAll(
      sql<[number]>`SELECT count(cell) FROM (SELECT DISTINCT ${cell} AS cell FROM ${rows}) AS cells`,
    );
    return { exact: count, normalized: count };
  }
  const maxCount = mode === null ? MAX_VARIANT_CHECK_VALUES : Number.MAX_SAFE_INTEGER;
  const [[exact, normalized]] = await source.fetchAll(
    sql<[number, number]>`SELECT exact, CASE WHEN exact > ${maxCount} THEN exact
      ELSE (SELECT count(DISTINCT ${buildNormalizedKey(column, sql`cell`)}) FROM _cells) END
      FROM (SELECT count(cell) AS exact FROM _cells) AS counts`,
    [sql`_cells AS MATERIALIZED (SELECT DISTINCT ${cell} AS cell FROM ${rows})`],
  );
  return { exact, normalized };
}

/** Returns the normalized count if variants are one value. Otherwise returns the exact count, and warns if the two differ. */
export function chooseDistinctCount(
  source: RowSource,
  target: SheetContext,
  column: Column,
  counts: DistinctCounts,
): number {
  if (getMatchMode(source, column) === "normalized") return counts.normalized;
  addVariantWarning(target, column, counts);
  return counts.exact;
}

export function addVariantWarning(
  target: SheetContext,
  column: Column,
  { exact, normalized }: DistinctCounts,
): void {
  const warning = `${column.name} has ${exact} values as spelt, which this goes by, ` +
    `but ${normalized} when case, accents and punctuation are ignored.`;
  if (exact !== normalized && !target.warnings.includes(warning)) target.warnings.push(warning);
}
