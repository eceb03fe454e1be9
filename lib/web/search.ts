/** Converts the page's search text to a filter, so that pages, counts, totals and downloads cover the same rows. */
import { buildInList, buildLike, buildNormalized, joinPredicates, type Sql, sql } from "../db/sql.ts";
import { formatValue, KardexError } from "../errors.ts";
import { normalize } from "../match/normalize.ts";
import type { Column } from "../store/catalog/sheet.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import { ColumnSearch } from "../store/queries/column_search.ts";
import { findRows } from "../store/queries/find_rows.ts";
import { createResult, type Result } from "../store/result.ts";
import { escapeLike } from "../store/selection/conditions.ts";
import { compileFilter } from "../store/selection/filter.ts";
import type { RowSource } from "../store/selection/row_source.ts";
import { type SelectionArgs, selectRows } from "../store/selection/selection.ts";
import { type CellValue, coerceValue, CoercionError, getColumnType, serializeValue } from "../values/mod.ts";
import type { Operator } from "../values/operators.ts";

/** Half of a filter's limit, which leaves room for the user's own conditions. */
const MAX_CONDITIONS = 100;
const MAX_LISTED_IDS = 100_000;
/** Fewer digits would occur in most numbers. */
const DIGIT_RUN = /^\d{3,}$/;

type Condition = [column: string, operator: Operator, operand?: unknown];
type SubstringTest = { isNormalized: boolean; pattern: string };
type SearchArgs = Pick<SelectionArgs, "sheet" | "as_of"> & { query: string };

export interface SearchResult {
  /** `exact`: one name equals the query. `found`: cells contain or equal it. `close`: they only resemble it. */
  status: "exact" | "found" | "close" | "none";
  /** A filter that selects every matching row. */
  where: { $or: Condition[] };
  /** With `close`, the most similar value. */
  nearest?: string;
  suggestions: string[];
}

export async function searchSheet(request: RequestContext, args: SearchArgs): Promise<Result<SearchResult>> {
  const { where, isFound, hasIndexes } = await runRead(request, async (context) => {
    const { source, target } = await selectRows(context, args);
    const columns = target.computed.listReadableColumns();
    const conditions = columns.flatMap((column) => createConditions(column, args.query));
    // A filter needs at least one branch, and an empty list matches nothing.
    const noMatch: Condition = [columns[0].name, "in", []];
    const compile = async (branches: Condition[]): Promise<Sql> =>
      (await compileFilter(source, target, { $or: [noMatch, ...branches] })).predicate;

    // Matches that no filter operator expresses, or that exceed the number of conditions, are listed by id.
    const listedConditions = conditions.slice(0, MAX_CONDITIONS);
    const listedPredicate = await compile(listedConditions);
    const otherPredicates = columns.flatMap((column) => buildSubstringPredicates(source, column, args.query));
    for (const condition of conditions.slice(MAX_CONDITIONS)) {
      otherPredicates.push(await compile([condition]));
    }
    // A view's rows have no ids that a filter could name.
    const ids = source.sheet.view ? [] : await source.readIds(
      sql`NOT coalesce(${listedPredicate}, 1 = 0) AND ${joinPredicates(otherPredicates, "OR")}`,
    );
    const firstMatches = ids.length > 0
      ? ids
      : await source.fetchAll(sql`SELECT 1 FROM ${source.from} WHERE ${listedPredicate} LIMIT 1`);
    return {
      where: { $or: [noMatch, ...listedConditions, ...toIdConditions(ids, args.query)] },
      isFound: firstMatches.length > 0,
      hasIndexes: args.as_of === undefined && !source.sheet.view,
    };
  });

  const lookup = hasIndexes
    ? await findRows(request, { sheet: args.sheet, query: args.query, limit: 1 })
    : undefined;
  const { status, entities: [bestEntity] = [] } = lookup?.data ?? {};
  if (isFound) return createResult({ status: status === "exact" ? status : "found", where, suggestions: [] });
  if (!bestEntity) return createResult({ status: "none", where, suggestions: lookup?.suggestions ?? [] });
  return createResult({
    status: "close",
    where: { $or: [...where.$or, ...toIdConditions(await findSimilarRowIds(request, args), args.query)] },
    nearest: bestEntity.matches[0].value,
    suggestions: [],
  });
}

function toIdConditions(ids: number[], query: string): Condition[] {
  if (ids.length <= MAX_LISTED_IDS) return ids.length > 0 ? [["_id", "in", ids]] : [];
  throw new KardexError(
    "refused",
    `${
      formatValue(query)
    } matches over ${MAX_LISTED_IDS} rows in other spellings. Type more of it, or use a filter.`,
    { reason: "search_too_broad" },
  );
}

/** Returns conditions for the cells of `column` that contain `query`, or equal it as an amount, date or duration. */
export function createConditions(column: Column, query: string): Condition[] {
  const { operators, toAxisPosition, isNumeric, timeResolution } = getColumnType(column);
  const conditions: Condition[] = operators.includes("contains") ? [[column.name, "contains", query]] : [];
  if (!toAxisPosition) return conditions;
  // A date stands for its whole day, and 03/04/2026 for both of its readings.
  const type = timeResolution ? "date" : column.type;
  const values = new Set<CellValue>();
  for (const dateOrder of ["dmy", "mdy"] as const) {
    try {
      const value = serializeValue(coerceValue(query, { ...column, type }, { dateOrder }), type);
      // A statement lists an amount as negative where its reader thinks of it as positive.
      if (isNumeric) values.add(-(value as number));
      values.add(value);
    } catch (error) {
      if (!(error instanceof CoercionError)) throw error;
    }
  }
  return values.size > 0 ? [...conditions, [column.name, "in", [...values]]] : conditions;
}

/**
 * Returns the LIKE pattern for text in `column` that contains `query` when normalized, or for integers that contain
 * its digits. Returns undefined if `column` has neither.
 */
export function getSubstringTest(column: Column, query: string): SubstringTest | undefined {
  const { isSearchable, isNumeric, storage } = getColumnType(column);
  const normalized = normalize(query);
  if (isSearchable && normalized !== "") {
    return { isNormalized: true, pattern: `%${escapeLike(normalized)}%` };
  }
  const isDigitSearch = isNumeric && storage === "integer" && DIGIT_RUN.test(query);
  return isDigitSearch ? { isNormalized: false, pattern: `%${query}%` } : undefined;
}

function buildSubstringPredicates(source: RowSource, column: Column, query: string): Sql[] {
  const test = getSubstringTest(column, query);
  if (!test) return [];
  const cell = source.getColumnSql(column);
  return [buildLike(test.isNormalized ? buildNormalized(cell) : sql`CAST(${cell} AS TEXT)`, test.pattern)];
}

/** Returns the ids of all rows that have a value which the matcher finds for `query`. */
function findSimilarRowIds(request: RequestContext, args: SearchArgs): Promise<number[]> {
  return runRead(request, async (context) => {
    const { source } = await selectRows(context, args);
    const columns = source.sheet.columns.filter((column) => getColumnType(column).isSearchable);
    const rowHits = await new ColumnSearch(context, args.query).findRowHits(source.sheet, columns);
    const predicates = Array.from(
      Map.groupBy(rowHits, ({ column }) => column),
      ([column, hits]) => buildInList(source.getColumnSql(column), "text", hits.map(({ hit }) => hit.value)),
    );
    return await source.readIds(joinPredicates(predicates, "OR"));
  });
}
