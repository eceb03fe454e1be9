/** A caller's SELECT, resolved against the sheets that the caller can access. */
import type { UserColumn, UserTable } from "../../db/driver.ts";
import type { Expression } from "../../db/user_sql/expressions.ts";
import { analyzeQuery, type QueryAnalysis } from "../../db/user_sql/analyzer.ts";
import type { SqlParams } from "../../db/user_sql/placeholders.ts";
import { rewriteQuery } from "../../db/user_sql/rewriter.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { suggestSimilar } from "../../match/suggest.ts";
import { CoercionError, type StoredValue } from "../../values/mod.ts";
import { validateExactNumber } from "../../values/numbers.ts";
import { validateUnicodeText } from "../../values/text.ts";
import type { Sheet } from "../catalog/sheet.ts";
import { getCurrentTime, type TransactionContext } from "../context.ts";
import type { PageArgs } from "../result.ts";
import { getVisibleSheetsAndViews } from "../sheets/sheet_context.ts";
import type { ResultColumn, ResultRows } from "./result_values.ts";
import { SelectRunner } from "./runner.ts";
import { getValueType, toUserTable } from "./tables.ts";
import { getQueryableColumns, openView } from "./views.ts";

const SCALE_PRESERVING_AGGREGATES = new Set(["sum", "total", "min", "max"]);
const UNIT_PRESERVING_FUNCTIONS = new Set(["round", "abs", "coalesce", "ifnull"]);

export interface SqlArgs {
  sql: string;
  /** A list for `?`, or an object for `:name`. */
  params?: readonly unknown[] | Record<string, unknown>;
}

/** It uses only the catalog of the transaction that prepared it, and so can run after that transaction has ended. */
export class CallerQuery {
  private constructor(
    readonly context: TransactionContext,
    /** The sheets and views that the caller can access, by slug. */
    readonly sheets: ReadonlyMap<string, Sheet>,
    readonly analysis: QueryAnalysis,
    readonly runner: SelectRunner,
  ) {}

  static async prepare(context: TransactionContext, args: SqlArgs): Promise<CallerQuery> {
    const { dialect } = context.tx;
    const sheets = new Map(getVisibleSheetsAndViews(context).map((sheet) => [sheet.slug, sheet]));
    const analysis = analyzeQuery(args.sql, toSqlParams(args.params ?? []), dialect.engine, (name) => {
      const sheet = sheets.get(name);
      const columns = sheet && getQueryableColumns(context, sheet);
      return columns &&
        { name, columns: columns.map((column) => ({ name: column.name, type: getValueType(column) })) };
    });
    const { sql, params } = rewriteQuery(
      analysis,
      dialect,
      new Date(getCurrentTime(context.request)).toISOString(),
    );
    const tables: UserTable[] = [];
    for (const [slug, sheet] of sheets) {
      if (sheet.view && analysis.usedColumns.has(slug)) {
        const { sheet: { columns }, select } = await openView(context, sheet, sheet.view);
        tables.push({ name: slug, columns: columns.map(({ name }) => name), select });
      } else if (!sheet.view && analysis.mentionedNames.has(slug)) tables.push(toUserTable(context, sheet));
    }
    const runner = new SelectRunner(context, { sql, isTrusted: false, tables }, params);
    return new CallerQuery(context, sheets, analysis, runner);
  }

  async readPage(page: Required<PageArgs>): Promise<ResultRows & { total: number }> {
    try {
      const { columns, rows, total } = await this.runner.readPage(page);
      return { columns: this.resolveColumns(columns), rows, total };
    } catch (error) {
      throw this.#addSuggestions(error);
    }
  }

  /** Yields all rows of one snapshot, in at least one page. */
  async *streamPages(): AsyncGenerator<ResultRows> {
    try {
      let columns: ResultColumn[] | undefined;
      for await (const page of this.runner.streamPages()) {
        yield { columns: columns ??= this.resolveColumns(page.columns), rows: page.rows };
      }
    } catch (error) {
      throw this.#addSuggestions(error);
    }
  }

  /** PostgreSQL reports no origin for a column of a derived table, so the analysis supplies it. */
  resolveColumns(columns: UserColumn[]): ResultColumn[] {
    const { outputs } = this.analysis;
    return columns.map(({ name, origin: reportedOrigin }, index) => {
      const output = [outputs[index], ...outputs].find((candidate) =>
        candidate?.name.toLowerCase() === name.toLowerCase()
      );
      return {
        name,
        origin: this.#findSourceColumn(reportedOrigin ?? output?.origin),
        aggregatedOrigin: this.#findSourceColumn(findAggregatedOrigin(output?.expression)),
        valueType: output?.type ?? "unknown",
      };
    });
  }

  #findSourceColumn(source?: { table: string; column: string } | null): ResultColumn["origin"] {
    const sheet = source && this.sheets.get(source.table);
    if (!sheet) return undefined;
    const column = getQueryableColumns(this.context, sheet).find(({ name }) =>
      name.toLowerCase() === source.column.toLowerCase()
    );
    return column && { sheet, column };
  }

  #addSuggestions(error: unknown): unknown {
    if (!(error instanceof KardexError)) return error;
    const { code, message, reason, column, data } = error;
    if (reason === "unknown_table" && typeof data?.table === "string") {
      return new KardexError(code, message, {
        reason,
        suggestions: suggestSimilar(data.table, this.sheets.keys()),
      });
    }
    if (reason !== "unknown_column" || column === undefined) return error;
    const sheets = [...this.analysis.usedColumns.keys()].map((slug) => this.sheets.get(slug) as Sheet);
    const names = new Set(
      sheets.flatMap((sheet) => getQueryableColumns(this.context, sheet)).map(({ name }) => name),
    );
    return new KardexError(code, message, { reason, column, suggestions: suggestSimilar(column, names) });
  }
}

function toSqlParams(params: NonNullable<SqlArgs["params"]>): SqlParams {
  if (Array.isArray(params)) return params.map(toStoredParam);
  return Object.fromEntries(Object.entries(params).map(([name, value]) => [name, toStoredParam(value)]));
}

function toStoredParam(value: unknown): StoredValue {
  if (value === null) return value;
  if (typeof value === "boolean") return Number(value);
  try {
    if (typeof value === "string") return validateUnicodeText(value);
    if (typeof value !== "number") throw new CoercionError("is not text, a number, a boolean or null");
    return validateExactNumber(value);
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    throw new KardexError("validation", `The param ${formatValue(value)} ${error.message}.`, {
      reason: "invalid_param",
    });
  }
}

/** Returns the column that `expression` aggregates, as in `sum(amount)` or `round(coalesce(sum(amount), 0), 2)`. */
function findAggregatedOrigin(expression: Expression | undefined): Expression["origin"] {
  if (expression?.form !== "call") return undefined;
  const [first, ...others] = expression.operands;
  if (SCALE_PRESERVING_AGGREGATES.has(expression.name) && others.length === 0) return first?.origin;
  const preservesUnit = UNIT_PRESERVING_FUNCTIONS.has(expression.name) &&
    others.every(({ form }) => form === "constant");
  return preservesUnit ? findAggregatedOrigin(first) : undefined;
}
