/** GROUP BY, for `count_rows` and `column_values`. */
import { buildLimit, joinSql, rawSql, sql, TRUE } from "../../db/sql.ts";
import { KardexError } from "../../errors.ts";
import { type CellValue, serializeValue, type StoredValue } from "../../values/mod.ts";
import type { Column } from "../catalog/sheet.ts";
import type { PageArgs } from "../result.ts";
import {
  addVariantWarning,
  buildGroupingKey,
  getMatchMode,
  MAX_VARIANT_CHECK_VALUES,
} from "../selection/distinct.ts";
import type { RowSource } from "../selection/row_source.ts";
import type { Selection } from "../selection/selection.ts";
import { buildNormalizedKey, normalizeKey } from "../sheets/keys.ts";
import { getColumnNames, type SheetContext } from "../sheets/sheet_context.ts";
import type { ColumnSum } from "./sums.ts";

export type Sums = Record<string, number | string>;

export interface Group {
  /** A list when grouped by several columns. */
  value: CellValue;
  count: number;
  sums?: Sums;
}

/** A result row of the GROUP BY query. */
export interface GroupAggregate {
  values: StoredValue[];
  rowCount: number;
  /** The number of rows or, with `distinct`, of that column's values. */
  count: number;
  sums: StoredValue[];
}

/**
 * Returns the column that an item of `group_by` names, or a column for the expression that it is. An expression comes
 * before a name that matches only when normalized, so that `month(issued)` does not mean a column `month_issued`.
 */
export function resolveGroupTerm(target: SheetContext, term: string): Column {
  const isName = /^[\p{L}\p{M}\p{N}_]*$/u.test(term.trim()) ||
    [...target.sheet.columns, ...target.computed.formulas].some((column) =>
      getColumnNames(column).includes(term)
    );
  if (isName) return target.getColumn(term);
  try {
    return target.computed.createExpressionColumn(term);
  } catch (expressionError) {
    if (!(expressionError instanceof KardexError)) throw expressionError;
    try {
      return target.getColumn(term);
    } catch (nameError) {
      const hasOnlyWords = /^[\p{L}\p{M}\p{N}_\s]*$/u.test(term) && expressionError.reason === "syntax_error";
      throw hasOnlyWords ? nameError : expressionError.withPrefix("group_by");
    }
  }
}

/**
 * Returns one `page` of the groups of `selection`, the largest first, and the `total` number of groups. It reads the rows
 * once, and warns if variants of one value form separate groups.
 */
export async function aggregateGroups(
  selection: Selection,
  groupBy: Column[],
  sums: ColumnSum[],
  distinct: Column | undefined,
  page: Required<PageArgs>,
): Promise<{ groups: GroupAggregate[]; total: number }> {
  const { source, target, predicate } = selection;
  // If variants form one group, the least of them represents it.
  const values = groupBy.map((column) =>
    getMatchMode(source, column) === "normalized"
      ? sql`min(${source.getColumnSql(column)})`
      : source.getColumnSql(column)
  );
  const count = distinct ? sql`count(DISTINCT ${buildGroupingKey(source, distinct)})` : sql`count(*)`;
  const cells = [count, sql`count(*)`, ...values, ...sums.map((sum) => sum.aggregate)];
  const names = cells.map((_, index) => rawSql(`c${index}`));
  const valueNames = names.slice(2, 2 + values.length);
  const keys = joinSql(groupBy.map((column) => buildGroupingKey(source, column)));
  const cte = sql`_groups (${joinSql(names)}) AS MATERIALIZED
    (SELECT ${joinSql(cells)} FROM ${source.from} WHERE ${predicate} GROUP BY ${keys})`;

  const checksVariants = groupBy.length === 1 && await mayHaveVariants(source, groupBy[0]);
  // If the page holds every group, they are normalized below, which is faster.
  const normalizedCount = checksVariants
    ? sql`CASE WHEN total BETWEEN ${page.offset === 0 ? page.limit + 1 : 0} AND ${MAX_VARIANT_CHECK_VALUES}
        THEN (SELECT count(DISTINCT ${buildNormalizedKey(groupBy[0], valueNames[0])}) FROM _groups) END`
    : sql`NULL`;
  const order = joinSql([sql`c0 DESC`, ...valueNames.map((name) => sql`${name} NULLS LAST`)]);
  if (predicate === TRUE) await source.expectFullScan();
  // The outer join gives the counts even if the page is empty.
  const rows = await source.fetchAll(
    sql<[number, number, number | null, number | null, number, ...StoredValue[]]>`
      SELECT total, value_count, ${normalizedCount}, ${joinSql(names)}
      FROM (SELECT count(*) AS total, count(${valueNames[0]}) AS value_count FROM _groups) AS counts
      LEFT JOIN (SELECT * FROM _groups ORDER BY ${order} ${
        buildLimit(page.limit)
      } OFFSET ${page.offset}) AS page ON 1 = 1
      ORDER BY ${order}`,
    [cte],
  );
  const groups = rows.flatMap(([, , , count, rowCount, ...cells]) =>
    count === null
      ? []
      : { count, rowCount, values: cells.slice(0, values.length), sums: cells.slice(values.length) }
  );

  const [[total, exact, normalizedInSql]] = rows;
  if (checksVariants) {
    const normalized = groups.length < total ? normalizedInSql ?? exact : new Set(
      groups.flatMap(({ values: [value] }) => value === null ? [] : normalizeKey(groupBy[0], value)),
    ).size;
    addVariantWarning(target, groupBy[0], { exact, normalized });
  }
  return { groups, total };
}

async function mayHaveVariants(source: RowSource, column: Column): Promise<boolean> {
  if (getMatchMode(source, column) !== null) return false;
  return column.id !== source.sheet.keyColumn || await source.mayHaveDuplicateKeys();
}

/** Returns the total of each of `sums` over `groups`, by column name. */
export function computeTotals(sums: ColumnSum[], groups: Pick<GroupAggregate, "sums">[]): Sums {
  return Object.fromEntries(
    sums.map((sum, index) => [sum.column.name, sum.computeTotal(groups.map((group) => group.sums[index]))]),
  );
}

export function serializeGroup(group: GroupAggregate, groupBy: Column[], sums: ColumnSum[]): Group {
  const values = group.values.map((value, index) => serializeValue(value, groupBy[index].type));
  return {
    value: values.length === 1 ? values[0] : values,
    count: group.count,
    ...(sums.length > 0 && { sums: computeTotals(sums, [group]) }),
  };
}
