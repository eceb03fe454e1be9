/** Rewrites a caller's SELECT so that rounding, clocks, datetime comparisons and series are correct on both engines. */
import type { StoredValue } from "../../values/column_type.ts";
import type { Dialect } from "../driver.ts";
import type { QueryAnalysis, SeriesSource } from "./analyzer.ts";
import { alignOperands, createTextColumnError, type OperandEditor } from "./comparisons.ts";
import { TextEditor } from "./editor.ts";
import type { Expression } from "./expressions.ts";
import { parseWordSet } from "./tokens.ts";
import { CHOICE_FUNCTIONS, isNumeric, isText } from "./value_types.ts";
import { quoteExactIdentifier } from "../quoting.ts";

const NUMERIC_AGGREGATES = parseWordSet("sum avg total median percentile stddev");
const COMPARING_FUNCTIONS = parseWordSet("min max least greatest nullif");
const CLOCK_FUNCTIONS = parseWordSet("now current_timestamp");
const STORED_DATETIME_FORMAT = "'%Y-%m-%dT%H:%M:%fZ'";

/**
 * Returns the statement with a `?` for each placeholder, and their values in order. `now` is the time of the clock
 * functions, in the stored form.
 */
export function rewriteQuery(
  analysis: QueryAnalysis,
  dialect: Dialect,
  now: string,
): { sql: string; params: StoredValue[] } {
  return new Rewriter(analysis, dialect, now).rewrite();
}

/** Whether the result of the query depends on when it runs. */
export function usesClock({ expressions }: QueryAnalysis): boolean {
  return expressions.some(({ form, name, value }) =>
    form === "call" ? /^(?:now|today|current_\w+)$/.test(name) : value === "now"
  );
}

class Rewriter implements OperandEditor {
  readonly #editor: TextEditor;
  /** The values of the placeholders, by offset. */
  readonly #params = new Map<number, StoredValue>();
  readonly #isSqlite: boolean;

  constructor(readonly analysis: QueryAnalysis, readonly dialect: Dialect, readonly now: string) {
    this.#editor = new TextEditor(analysis.sql);
    this.#isSqlite = dialect.engine === "sqlite";
  }

  rewrite(): { sql: string; params: StoredValue[] } {
    const { analysis } = this;
    for (const [token, value] of analysis.placeholderValues) {
      if (token.text !== "?") this.#editor.replace(token, "?");
      this.#params.set(token.start, value);
    }
    for (const series of analysis.series) this.#rewriteSeries(series);
    for (const expression of analysis.expressions) this.#rewriteExpression(expression);
    for (const { expression } of this.#isSqlite ? [] : analysis.outputs) {
      if (expression?.form === "call" && CLOCK_FUNCTIONS.has(expression.name)) {
        this.wrap(expression, "_instant(", ")");
      }
    }
    // A result column is named after its source text, which must not show the edits.
    const editedItems = analysis.unaliasedItems.filter(({ expression }) => this.#editor.isEdited(expression));
    for (const { expression, name } of editedItems) {
      this.wrap(expression, "", ` AS ${quoteExactIdentifier(name)}`);
    }
    return { sql: this.#editor.render(analysis), params: [...this.#params.values()] };
  }

  setConstant(constant: Expression, value: string): void {
    if (constant.operands.length > 0) this.setConstant(constant.operands[0], value);
    else if (this.#params.has(constant.start)) this.#params.set(constant.start, value);
    else this.#editor.replace(constant, this.dialect.quoteLiteral(value));
  }

  wrap(operand: Expression, prefix: string, suffix: string): void {
    this.#editor.wrap(operand, prefix, suffix);
  }

  #rewriteExpression(expression: Expression): void {
    const { form, name, operands } = expression;
    if (form === "comparison" || (form === "call" && COMPARING_FUNCTIONS.has(name) && operands.length > 1)) {
      alignOperands(name, operands, this);
    } else if (form === "choice" || (form === "call" && CHOICE_FUNCTIONS.has(name))) {
      // PostgreSQL needs one type for `coalesce(until, now())`.
      const nativeTimes = expression.type === "mixed_datetime"
        ? operands.filter(({ type }) => type === "native_time")
        : [];
      for (const operand of nativeTimes) this.wrap(operand, "_instant(", ")");
    } else if (form === "arithmetic") {
      for (const operand of operands) {
        if (isText(operand) || operand.textColumn !== undefined) {
          this.#requireNumber(operand, `The operator ${name}`);
        }
      }
    } else if (form === "call") this.#rewriteCall(expression);
  }

  #rewriteCall(call: Expression): void {
    const { name, operands, start, argumentsStart = call.end } = call;
    const head = { start, end: argumentsStart };
    const nowLiteral = this.dialect.quoteLiteral(this.now);
    if (NUMERIC_AGGREGATES.has(name) && operands.length > 0) this.#checkAggregateInput(name, operands[0]);
    else if (name === "round") this.#editor.replace(head, "_round(");
    else if (name === "today") {
      this.#editor.replace(head, `day(${nowLiteral}${operands.length > 0 ? ", " : ""}`);
    } else if (CLOCK_FUNCTIONS.has(name) && operands.length === 0) {
      this.#editor.replace(call, this.#isSqlite ? `(${nowLiteral})` : `CAST(${nowLiteral} AS timestamptz)`);
    } else if (name === "datetime") {
      const opening = this.#isSqlite ? `strftime(${STORED_DATETIME_FORMAT}, ` : "datetime(";
      this.#editor.replace(head, opening + (operands.length === 0 ? nowLiteral : ""));
      if (operands[0]?.value === "now") this.setConstant(operands[0], this.now);
    } else if (name === "year" && this.#isSqlite) {
      // The cast gives the result integer affinity, so that it also equals '2026', as on PostgreSQL.
      this.wrap(call, "CAST(", " AS INTEGER)");
    }
  }

  #checkAggregateInput(name: string, input: Expression): void {
    if (input.textColumn !== undefined) throw createTextColumnError(`${name}()`, input.textColumn);
    if (input.form === "cast" && input.type === "number" && input.operands.some(isText)) {
      this.#requireNumber(input.operands[0], `${name}()`);
    } else if (!isNumeric(input) && input.type !== "boolean") this.#requireNumber(input, `${name}()`);
  }

  /** Makes SQLite reject text that is not a number, as PostgreSQL does, where it would read a numeric prefix. */
  #requireNumber(operand: Expression, operation: string): void {
    if (!this.#isSqlite) return;
    const subject = operand.textColumn === undefined
      ? operation
      : `${operation} on the column "${operand.textColumn}"`;
    this.wrap(operand, "_number(", `, ${this.dialect.quoteLiteral(subject)})`);
  }

  /** Deno's SQLite has no series table, so `_series` returns the values as a JSON array. */
  #rewriteSeries(
    { start, argumentGroup, end, alias, columnName, isLateral, references }: SeriesSource,
  ): void {
    const head = { start, end: argumentGroup.start + 1 };
    const tail = { start: argumentGroup.end - 1, end };
    const [quotedAlias, quotedColumn] = [quoteExactIdentifier(alias), quoteExactIdentifier(columnName)];
    if (!this.#isSqlite) return this.#editor.replace(tail, `) AS ${quotedAlias} (${quotedColumn})`);
    // A subquery hides the other columns of json_each, but cannot read the preceding FROM items.
    this.#editor.replace(
      head,
      `${isLateral ? "" : `(SELECT value AS ${quotedColumn} FROM `}json_each(_series(`,
    );
    this.#editor.replace(tail, `))${isLateral ? "" : ")"} AS ${quotedAlias}`);
    for (const reference of isLateral ? references : []) {
      this.#editor.replace(reference, `${quotedAlias}.value`);
    }
  }
}
