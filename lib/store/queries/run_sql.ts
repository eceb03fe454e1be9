/** `run_sql`: a caller's SELECT, over the sheets that the caller can access. */
import type { Column } from "../catalog/sheet.ts";
import type { Pivot } from "../catalog/view.ts";
import { type RequestContext, runRead } from "../context.ts";
import { recordAccess } from "../indexes/adaptive_indexes.ts";
import { createResult, getPageCounts, type ListResult, type PageArgs, parsePagination } from "../result.ts";
import { getSqlConflictWarnings } from "../sheets/mirror_warnings.ts";
import type { RowList } from "../sheets/rows.ts";
import { listSheetAccesses } from "../sql/access_patterns.ts";
import { CallerQuery, type SqlArgs } from "../sql/caller_query.ts";
import { pivotRows } from "../sql/pivot.ts";
import { type ResultRows, serializeResultCell } from "../sql/result_values.ts";

export type { SqlArgs };

export interface RunSqlArgs extends SqlArgs, PageArgs {
  pivot?: Pivot;
}

/** A page of a query's rows. */
export interface SqlRows extends RowList {
  /** For each result column, the sheet column that it is copied from, if any. */
  origins: (Column | undefined)[];
  /** For each result column, the sheet column of which it is a sum, minimum or maximum, if any. */
  aggregatedOrigins?: (Column | undefined)[];
  /** If true, a column may also hold values that do not come from its origin. */
  hasUnion?: boolean;
  /** The slugs of the sheets of `origins`. */
  tables: (string | undefined)[];
}

export async function runSql(request: RequestContext, args: RunSqlArgs): Promise<ListResult<RowList>> {
  const page = parsePagination(args);
  const [query, warnings, accesses] = await runRead(request, async (context) => {
    const query = await CallerQuery.prepare(context, args);
    return [query, await getSqlConflictWarnings(context, args.sql), await listSheetAccesses(query)] as const;
  });
  let result: ResultRows & { total: number };
  if (args.pivot) {
    const { columns, rows, warnings: pivotWarnings } = await pivotRows(query.streamPages(), args.pivot);
    warnings.push(...pivotWarnings);
    result = { columns, rows: rows.slice(page.offset, page.offset + page.limit), total: rows.length };
  } else result = await query.readPage(page);
  // A new index can reorder rows that the SQL leaves unordered, so paging through rows must not cause one.
  for (const access of page.offset === 0 ? accesses : []) {
    if (result.total <= page.limit || access.pattern.groupBy.length > 0) recordAccess(request, access);
  }
  return {
    ...createResult(serializeRows(result), warnings),
    ...getPageCounts(page.offset, result.rows.length, result.total),
  };
}

/** Yields all of a query's rows from one snapshot, in at least one page. */
export async function* streamSql(request: RequestContext, args: SqlArgs): AsyncGenerator<SqlRows> {
  const query = await runRead(request, (context) => CallerQuery.prepare(context, args));
  for await (const page of query.streamPages()) {
    yield {
      ...serializeRows(page),
      origins: page.columns.map(({ origin }) => origin?.column),
      aggregatedOrigins: page.columns.map(({ aggregatedOrigin }) => aggregatedOrigin?.column),
      hasUnion: query.analysis.mentionedNames.has("union"),
      tables: page.columns.map(({ origin }) => origin?.sheet.slug),
    };
  }
}

function serializeRows({ columns, rows }: ResultRows): RowList {
  return {
    columns: columns.map(({ name }) => name),
    rows: rows.map((row) => row.map((cell, index) => serializeResultCell(cell, columns[index]))),
  };
}
