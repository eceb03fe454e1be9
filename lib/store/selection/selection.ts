/** The arguments that the read tools share: `sheet`, `as_of`, `latest_by`, `where` and `order_by`. */
import { joinPredicates, joinSql, rawSql, type Sql, sql } from "../../db/sql.ts";
import { type Column, ID } from "../catalog/sheet.ts";
import type { PointInTime } from "../changelog/point_in_time.ts";
import type { TransactionContext } from "../context.ts";
import type { SortKey } from "../indexes/adaptive_indexes.ts";
import { openSheetOrView, type SheetContext } from "../sheets/sheet_context.ts";
import { openRowSource } from "./as_of.ts";
import { compileFilter, type Filter } from "./filter.ts";
import { buildLatestPredicate, type LatestArgs } from "./latest.ts";
import type { Where } from "./parse_where.ts";
import type { RowSource } from "./row_source.ts";

export interface SelectionArgs extends LatestArgs {
  sheet: string;
  where?: Where;
  as_of?: PointInTime;
}

/** The rows of `source` that match `predicate`. */
export interface Selection extends Filter {
  target: SheetContext;
  source: RowSource;
}

export interface OrderBy {
  clause: Sql;
  columns: Column[];
  keys: SortKey[];
}

export async function selectRows(context: TransactionContext, args: SelectionArgs): Promise<Selection> {
  const target = openSheetOrView(context, args.sheet);
  // `latest_by` compares rows that the filter does not match.
  const source = await openRowSource(context, target, args.as_of, args.latest_by ? undefined : args.where);
  const latest = await buildLatestPredicate(source, target, args);
  const filter = await compileFilter(source, target, args.where);
  const predicate = latest ? joinPredicates([latest, filter.predicate], "AND") : filter.predicate;
  return { ...filter, target, source, predicate };
}

/** Compiles `terms` such as `["-amount", "name"]`. Nulls come last in both directions, and `_id` breaks ties. */
export function compileOrderBy(
  source: RowSource,
  target: SheetContext,
  terms: readonly string[] = [],
): OrderBy {
  // A column that is named again cannot change the order.
  const directions = new Map<Column, string>();
  for (const term of terms) {
    const [, sign, name, word] = /^([+-]?)([^]*?)(?: (asc|desc))?$/i.exec(term.trim()) as RegExpExecArray;
    directions.getOrInsert(
      target.getColumn(name),
      sign === "-" || word?.toLowerCase() === "desc" ? "DESC" : "ASC",
    );
  }
  const columns = [...directions.keys()];
  directions.getOrInsert(ID, "ASC");
  const clauses = [...directions].map(([column, direction]) =>
    sql`${source.getColumnSql(column)} ${rawSql(column.id < 0 ? direction : `${direction} NULLS LAST`)}`
  );
  const keys = columns.map((column) => ({ column, isDescending: directions.get(column) === "DESC" }));
  return { clause: sql`ORDER BY ${joinSql(clauses)}`, columns, keys };
}
