/** Builds the SELECT of a saved view from the page's filters, search, sort and grouping. It is valid on both engines. */
import { quoteExactIdentifier } from "../db/quoting.ts";
import { formatValue, KardexError } from "../errors.ts";
import type { Column } from "../store/catalog/sheet.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import type { Result } from "../store/result.ts";
import { COMPARISONS, escapeLike } from "../store/selection/conditions.ts";
import { type Clause, parseWhere } from "../store/selection/parse_where.ts";
import { selectRows } from "../store/selection/selection.ts";
import { resolveInput } from "../store/sheets/cells.ts";
import { coerceValue, getColumnType, serializeValue, type StoredValue } from "../values/mod.ts";
import type { Operator } from "../values/operators.ts";
import { createConditions, getSubstringTest } from "./search.ts";

const ROW_COUNT_COLUMN = "row_count";

export interface ViewQueryArgs {
  sheet: string;
  where: [column: string, operator: string, operand?: unknown][];
  search?: string;
  /** A column's name, preceded by + or -. With `group_by`, it must be that column or one of `sum`. */
  order_by?: string;
  group_by?: string;
  /** The date function that is applied to `group_by`. */
  period?: "day" | "month" | "quarter" | "year";
  /** The columns to sum for each group. */
  sum: string[];
}

export interface ViewQuery {
  sql: string;
  /** For a grouped query, the columns that a chart can use as its x and its y. */
  group_column?: string;
  measures?: string[];
}

export function buildViewQuery(request: RequestContext, args: ViewQueryArgs): Promise<Result<ViewQuery>> {
  return runRead(request, async (context) => {
    // This also validates every operator and operand.
    const { target, source } = await selectRows(context, args);
    const quoteName = (name: string): string => quoteExactIdentifier(target.getColumn(name).name);
    const predicates = (parseWhere(args.where) as Clause[]).map((clause) => {
      const column = target.getColumn(clause.column);
      // A relative time has no fixed value.
      const isRelative = resolveInput(clause.operand, column, { now: 0 }) !== clause.operand;
      return (isRelative ? undefined : buildPredicate(column, clause.operator, clause.operand)) ??
        throwNotSavable(clause);
    });
    const columns = target.computed.listReadableColumns();
    if (args.search) predicates.push(buildSearchPredicate(columns, args.search));
    const from = `FROM ${quoteExactIdentifier(source.sheet.slug)}` +
      (predicates.length > 0 ? `\nWHERE ${predicates.join("\n  AND ")}` : "");

    const direction = args.order_by?.startsWith("-") ? " DESC" : "";
    const sortColumn = args.order_by && quoteName(args.order_by.slice(1));
    // In ORDER BY, a bare name means the result column, which for a group is its period or its sum.
    const orderBy = sortColumn ? `ORDER BY ${sortColumn}${direction} NULLS LAST, ` : "ORDER BY ";
    if (args.group_by === undefined) {
      const selectList = columns.map(({ name }) => quoteExactIdentifier(name)).join(", ");
      return target.toResult({ sql: `SELECT ${selectList}\n${from}\n${orderBy}_id` });
    }
    const group = quoteName(args.group_by);
    const selectList = [
      args.period ? `${args.period}(${group}) AS ${group}` : group,
      `count(*) AS ${ROW_COUNT_COLUMN}`,
      ...args.sum.map(quoteName).map((name) => `sum(${name}) AS ${name}`),
    ];
    return target.toResult({
      sql: `SELECT ${selectList.join(", ")}\n${from}\nGROUP BY 1\n${orderBy}1 NULLS LAST`,
      group_column: args.group_by,
      measures: [ROW_COUNT_COLUMN, ...args.sum],
    });
  });
}

/** Returns SQL that selects the rows in which the page's search finds `query`, other than by similarity. */
function buildSearchPredicate(columns: readonly Column[], query: string): string {
  const predicates = columns.flatMap((column) => {
    const cell = quoteExactIdentifier(column.name);
    const test = getSubstringTest(column, query);
    const text = test?.isNormalized ? `norm(${cell})` : `CAST(${cell} AS TEXT)`;
    return [
      ...createConditions(column, query).map(([, operator, operand]) =>
        buildPredicate(column, operator, operand)
      ),
      ...test ? [`${text} LIKE ${toLiteral(test.pattern)} ESCAPE '\\'`] : [],
    ];
  });
  return `(${predicates.join("\n    OR ") || "1 = 0"})`;
}

function throwNotSavable({ column, operator, operand }: Clause): never {
  throw new KardexError(
    "validation",
    `The filter ${column} ${operator} ${formatValue(operand)} cannot be saved in a view. Remove it first.`,
    { reason: "filter_not_savable", column },
  );
}

/** Returns SQL that selects the same rows as the filter's condition on `column`, or undefined if there is none. */
function buildPredicate(column: Column, operator: Operator, operand: unknown): string | undefined {
  const type = getColumnType(column);
  const cell = quoteExactIdentifier(column.name);
  const coerceOperand = (): StoredValue => coerceValue(operand, column);
  const getBounds = (): string[] =>
    (type.coerceRange(operand, column, {}) ?? [coerceOperand(), coerceOperand()]).map(toLiteral);

  const buildEquality = (): string => {
    if (type.storage === "boolean") return `${cell} = ${coerceOperand() ? "TRUE" : "FALSE"}`;
    // Email addresses are equal if they differ only in case.
    if (type.keyNormalizer?.isAlwaysApplied) return buildLike(cell, escapeLike(String(coerceOperand())));
    const [first, last] = getBounds();
    return first === last ? `${cell} = ${first}` : `${cell} BETWEEN ${first} AND ${last}`;
  };

  switch (operator) {
    case "is_null":
      return `${cell} IS NULL`;
    case "is_not_null":
      return `${cell} IS NOT NULL`;
    case "eq":
      return buildEquality();
    case "in":
      return `(${
        (operand as unknown[]).map((item) => buildPredicate(column, "eq", item)).join(" OR ") || "1 = 0"
      })`;
    case "ne":
      return `(${cell} IS NULL OR NOT (${buildEquality()}))`;
    case "gt":
    case "gte":
    case "lt":
    case "lte":
      return `${cell} ${COMPARISONS[operator]} ${
        getBounds()[operator === "gt" || operator === "lte" ? 1 : 0]
      }`;
    case "contains":
      return buildLike(cell, `%${escapeLike(String(operand))}%`);
    case "starts_with":
      return buildLike(cell, `${escapeLike(String(operand))}%`);
    case "normalized_eq":
      return `norm(${cell}) = norm(${toLiteral(String(operand))})`;
    case "has_any":
    case "has_all": {
      // A list is stored as a JSON array. With commas for its brackets, each element is between two commas.
      const list = `',' || substr(${cell}, 2, length(${cell}) - 2) || ','`;
      const tests = (serializeValue(coerceOperand(), column.type) as string[])
        .map((option) => `replace(${list}, ${toLiteral(`,${JSON.stringify(option)},`)}, '') <> (${list})`);
      return `(${tests.join(operator === "has_any" ? " OR " : " AND ")})`;
    }
    default:
      return undefined;
  }
}

/** A LIKE that ignores case. SQLite's `lower` folds only ASCII, so the pattern's other letters are replaced one by one. */
function buildLike(cell: string, pattern: string): string {
  const lowerPattern = pattern.toLowerCase();
  const letters = new Set(lowerPattern.match(/(?!\p{ASCII})\p{Ll}/gu));
  const lowerCell = letters.values().reduce(
    (text, letter) => `replace(${text}, ${toLiteral(letter.toUpperCase())}, ${toLiteral(letter)})`,
    `lower(${cell})`,
  );
  return `${lowerCell} LIKE ${toLiteral(lowerPattern)} ESCAPE '\\'`;
}

function toLiteral(value: StoredValue): string {
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
}
