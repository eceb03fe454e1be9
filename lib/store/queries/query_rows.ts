import { buildLimit, type Sql, sql } from "../../db/sql.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import { type Column, ID, VERSION } from "../catalog/sheet.ts";
import type { Chart } from "../catalog/view.ts";
import { readOptimistically, type RequestContext } from "../context.ts";
import { getPageCounts, type ListResult, type PageArgs, parsePagination, resolveTotal } from "../result.ts";
import { recordSelectionAccess } from "../selection/access_pattern.ts";
import { findDeepPageIds } from "../selection/deep_page.ts";
import { findLeadingPageIds } from "../selection/leading_page.ts";
import type { Where } from "../selection/parse_where.ts";
import { PastRowSource } from "../selection/past_source.ts";
import {
  compileOrderBy,
  type OrderBy,
  type Selection,
  type SelectionArgs,
  selectRows,
} from "../selection/selection.ts";
import { fetchBoundedPage } from "../sheets/bounded_page.ts";
import { addConflictWarnings } from "../sheets/mirror_warnings.ts";
import { buildIdPredicate, type RowList, serializeRows } from "../sheets/rows.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";

export interface QueryArgs extends SelectionArgs, PageArgs {
  columns?: string[];
  order_by?: string[];
}

export function queryRows(
  request: RequestContext,
  args: QueryArgs,
): Promise<ListResult<RowList & { chart?: Chart }>> {
  return readOptimistically(request, async (context) => {
    const page = parsePagination(args);
    const selection = await selectRows(context, args);
    const { target, source, predicate } = selection;
    const columns = resolveOutputColumns(target, args.columns);
    const order = compileOrderBy(source, target, args.order_by);
    const { rows, pageSize } = await readPage(selection, args.where, columns, order, page);
    const total = await resolveTotal(page, pageSize, () => source.count(predicate));
    await selection.addDiagnostics(total);
    await addConflictWarnings(context, target, () => rows.map(([id]) => id as number));
    await recordSelectionAccess(selection, args.where, { orderBy: order.keys });
    const chart = target.sheet.view?.chart;
    return {
      ...target.toResult({ ...serializeRows(columns, rows), ...(chart && { chart }) }),
      ...getPageCounts(page.offset, rows.length, total),
    };
  });
}

/** `rows` are fewer than `pageSize`, which is an upper bound, if the others would not fit in the response. */
async function readPage(
  selection: Selection,
  where: Where | undefined,
  columns: Column[],
  order: OrderBy,
  { limit, offset }: Required<PageArgs>,
): Promise<{ rows: StoredValue[][]; pageSize: number }> {
  const { source, predicate } = selection;
  const buildClauses = (limit: number): Sql =>
    sql`FROM ${source.from} WHERE ${predicate} ${order.clause} ${buildLimit(limit)} OFFSET ${offset}`;
  // Sorting ids and then fetching the page is faster than sorting whole rows, or rebuilding all their earlier cells.
  const rebuildsAllRows = source instanceof PastRowSource && source.query !== undefined && !source.rowIds;
  const knownIds = source.query ? undefined : await findDeepPageIds(selection, order, { limit, offset }) ??
    (order.columns.length === 0 ? await findLeadingPageIds(selection, where, { limit, offset }) : undefined);
  const selectsIdsFirst = rebuildsAllRows || (!source.query && order.columns.length > 0);
  const ids = knownIds === undefined && selectsIdsFirst
    ? (await source.fetchAll(sql<[number]>`SELECT _id ${buildClauses(limit)}`)).flat()
    : knownIds;
  const pageSource = rebuildsAllRows
    ? await PastRowSource.rebuild(source.context, source.target, source.past, ids)
    : source;
  const { rows, isTruncated } = await fetchBoundedPage({
    cells: columns.map((column) => {
      const value = source.getColumnSql(column);
      if (column.id < 0 || getColumnType(column).storage !== "text") return { value };
      // The SQL of a view may give a column of another type than the one that it is presented as.
      return {
        value,
        size: source.sheet.view ? sql`octet_length(CAST(${value} AS TEXT))` : sql`octet_length(${value})`,
      };
    }),
    limit,
    maxBytes: source.context.request.maxResponseBytes ?? Infinity,
    fetch: (selectList, limit) =>
      pageSource.fetchAll(
        ids
          ? sql`SELECT ${selectList} FROM ${pageSource.from} WHERE ${
            buildIdPredicate(ids.slice(0, limit))
          } ${order.clause}`
          : sql`SELECT ${selectList} ${buildClauses(limit)}`,
      ),
  });
  return { rows, pageSize: ids?.length ?? (isTruncated ? limit : rows.length) };
}

/** A sheet's `_id` and `_version` always come first, since an update needs them. */
function resolveOutputColumns(target: SheetContext, names: string[] = []): Column[] {
  const columns = names.length === 0
    ? target.computed.listReadableColumns()
    : names.map((name) => target.getColumn(name));
  return [...new Set([...target.sheet.view ? [] : [ID, VERSION], ...columns])];
}
