import type { StorageClass } from "../values/column_type.ts";

/**
 * The SQL that differs between engines. Arguments and results are SQL text, and numbers are doubles. Each function
 * uses each argument once, so the text grows linearly with the expression.
 *
 * The compiler also calls these functions, which both engines define: `_decimal`, `_add`, `_remove_error`,
 * `_number_text`, `lower_any`, `upper_any`, `norm`, and the date functions.
 */
export interface ExpressionSyntax {
  cast(value: string, storage: StorageClass): string;
  /** Rounds to a whole number, halves away from zero. */
  roundHalfAway(value: string): string;
  /** Never raises an overflow error, which would make a whole sheet unreadable. */
  multiply(left: string, right: string): string;
  /** As `multiply`. Null if `divisor` is zero. */
  divide(dividend: string, divisor: string): string;
  /** An aggregate that adds doubles without accumulating rounding error. The result may exceed a double's range. */
  sumUnbounded(value: string): string;
  /** `value` if it is between `min` and `max` inclusive, and otherwise the nearer one. Null gives null or `max`. */
  clamp(value: string, min: number, max: number): string;
  /** The least or greatest of two or more `values`, ignoring nulls. */
  pickExtreme(extreme: "least" | "greatest", values: readonly string[]): string;
  /** `substr`, where a negative start counts from the end. The numbers are integers, and a length is not negative. */
  substring(args: readonly string[]): string;
  /** Whether `text` matches `pattern`, which has `patternLength` characters. Both are in lower case, and backslash escapes. */
  matchPattern(text: string, pattern: string, patternLength: number): string;
  /** Whether the JSON array `list` has the string `element`. False if `list` is null. */
  hasElement(list: string, element: string): string;
  /** Returns `value`, which depends only on the column `key`. The engine may compute it once per key in a statement. */
  memoize(key: string, value: string): string;
}

/** The part of a database dialect that the compiler uses. */
export interface ExpressionDialect extends ExpressionSyntax {
  quoteIdentifier(name: string): string;
  quoteLiteral(text: string): string;
}
