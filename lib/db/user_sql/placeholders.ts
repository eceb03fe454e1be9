import { formatCount, KardexError } from "../../errors.ts";
import type { StoredValue } from "../../values/column_type.ts";
import type { Dialect, Fragment } from "../driver.ts";
import { TextEditor } from "./editor.ts";
import { flattenTokens, type Token, tokenize } from "./tokens.ts";

/** A list for `?` and `?2`, or an object for `:name`. */
export type SqlParams = StoredValue[] | Record<string, StoredValue>;

/** Returns the value of each placeholder among `tokens`. A missing value is an error: SQLite would read it as NULL. */
export function resolvePlaceholders(tokens: readonly Token[], params: SqlParams): Map<Token, StoredValue> {
  const values = new Map<Token, StoredValue>();
  let maxPosition = 0;
  for (const token of tokens) {
    if (token.kind !== "placeholder") continue;
    const { text } = token;
    const position = text === "?" ? maxPosition + 1 : text[0] === "?" ? Number(text.slice(1)) : 0;
    maxPosition = Math.max(maxPosition, position);
    const key = Array.isArray(params) ? position - 1 : Object.hasOwn(params, text) ? text : text.slice(1);
    if (!Object.hasOwn(params, key)) {
      throw new KardexError(
        "validation",
        `The placeholder ${text} has no value. Send params as an object for :name, or as a list for ?.`,
        { reason: "missing_param" },
      );
    }
    values.set(token, Reflect.get(params, key));
  }
  if (Array.isArray(params) && params.length > maxPosition) {
    throw new KardexError(
      "validation",
      `params has ${formatCount(params.length, "value")}, but sql has ${
        formatCount(maxPosition, "placeholder")
      }.`,
      { reason: "extra_param" },
    );
  }
  return values;
}

/** Replaces each `?` in `sql` with a constant. On PostgreSQL it is untyped, and takes its type as a parameter would. */
export function inlineParams(dialect: Dialect, { sql, params }: Fragment): string {
  if (params.length === 0) return sql;
  const editor = new TextEditor(sql);
  for (const [token, value] of resolvePlaceholders(flattenTokens(tokenize(sql, dialect.engine)), params)) {
    const isQuoted = typeof value === "string" || (value !== null && dialect.engine === "postgres");
    editor.replace(token, isQuoted ? dialect.quoteLiteral(String(value)) : String(value));
  }
  return editor.render({ start: 0, end: sql.length });
}
