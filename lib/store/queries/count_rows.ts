import { joinSql, sql } from "../../db/sql.ts";
import { formatCount, formatValue, KardexError } from "../../errors.ts";
import type { StoredValue } from "../../values/mod.ts";
import { type Column, getKeyColumn } from "../catalog/sheet.ts";
import { type RequestContext, runRead } from "../context.ts";
import {
  getPageCounts,
  MAX_PAGE_ROWS,
  type PageArgs,
  type PageCounts,
  parsePagination,
  type Result,
} from "../result.ts";
import { recordSelectionAccess } from "../selection/access_pattern.ts";
import { countDistinct } from "../selection/distinct.ts";
import { type Selection, type SelectionArgs, selectRows } from "../selection/selection.ts";
import {
  aggregateGroups,
  computeTotals,
  type Group,
  type GroupAggregate,
  resolveGroupTerm,
  serializeGroup,
  type Sums,
} from "./groups.ts";
import { countKeys } from "./key_counts.ts";
import { ColumnSum } from "./sums.ts";

/** With a sum of every column, this stays within PostgreSQL's 1,664 result columns. */
const MAX_GROUP_BY_COLUMNS = 500;

export interface CountArgs extends SelectionArgs, PageArgs {
  distinct?: string;
  group_by?: string[];
  sum?: string[];
}

export interface Counts {
  /** The number of rows or, with `distinct`, of that column's values. */
  count: number;
  rows: number;
  /** Null on a sheet without a key. */
  distinct_keys: number | null;
  sums?: Sums;
  groups?: Group[];
}

export function countRows(
  request: RequestContext,
  args: CountArgs,
): Promise<Result<Counts> & Partial<PageCounts>> {
  return runRead(request, async (context) => {
    assertGroupByCount(args.group_by?.length ?? 0);
    const selection = await selectRows(context, args);
    const { target, source, predicate } = selection;
    const page = parsePagination(args, MAX_PAGE_ROWS);
    const distinct = args.distinct === undefined ? undefined : target.getColumn(args.distinct);
    const groupBy = (args.group_by ?? []).map((term) => resolveGroupTerm(target, term));
    const summedColumns = new Set(args.sum?.map((name) => target.getColumn(name)));
    const sums = [...summedColumns].map((column) => new ColumnSum(source, column));

    const grouped = groupBy.length > 0
      ? await aggregateGroups(selection, groupBy, sums, distinct, page)
      : undefined;
    // If the page holds every group, the totals need no second scan.
    const parts = grouped && grouped.groups.length === grouped.total
      ? grouped.groups
      : [await aggregateAll(selection, sums)];
    const rowCount = parts.reduce((total, part) => total + part.rowCount, 0);

    const key = getKeyColumn(source.sheet);
    const valueCount = distinct && distinct !== key
      ? await countDistinct(source, target, distinct, predicate)
      : null;
    const keyCount = key ? await countDistinctKeys(selection, key, rowCount) : null;
    const data: Counts = {
      count: distinct ? valueCount ?? keyCount as number : rowCount,
      rows: rowCount,
      distinct_keys: keyCount,
      ...(sums.length > 0 && { sums: computeTotals(sums, parts) }),
    };
    await selection.addDiagnostics(rowCount);
    await recordSelectionAccess(selection, args.where, {
      groupBy,
      otherColumns: [...summedColumns, ...distinct ? [distinct] : []],
    });
    if (!grouped) return target.toResult(data);

    const { groups, total } = grouped;
    data.groups = groups.map((group) => serializeGroup(group, groupBy, sums));

    return { ...target.toResult(data), ...getPageCounts(page.offset, groups.length, total) };
  });
}

function assertGroupByCount(count: number): void {
  if (count <= MAX_GROUP_BY_COLUMNS) return;
  throw new KardexError(
    "validation",
    `group_by has ${count} items, and the limit is ${MAX_GROUP_BY_COLUMNS}.`,
    {
      reason: "too_many_group_columns",
    },
  );
}

async function aggregateAll(
  { source, predicate }: Selection,
  sums: ColumnSum[],
): Promise<Pick<GroupAggregate, "rowCount" | "sums">> {
  if (sums.length === 0) return { rowCount: await source.count(predicate), sums: [] };
  const [[rowCount, ...totals]] = await source.fetchAll(
    sql<[number, ...StoredValue[]]>`SELECT count(*), ${joinSql(sums.map((sum) => sum.aggregate))}
      FROM ${source.from} WHERE ${predicate}`,
  );
  return { rowCount, sums: totals };
}

/** Warns if the count differs from `rowCount`. */
async function countDistinctKeys(selection: Selection, key: Column, rowCount: number): Promise<number> {
  const keyCount = await countKeys(selection, key, rowCount);
  if (keyCount !== rowCount) {
    selection.target.warnings.push(
      `These ${formatCount(rowCount, "row")} hold ${keyCount} distinct values of the key ${
        formatValue(key.name)
      }: ` +
        "rows are not entities here.",
    );
  }
  return keyCount;
}
