/** PostgreSQL's side of compiled expressions. `sqlite/expressions.ts` must give the same results. */
import type { ExpressionSyntax } from "../../expression/dialect.ts";

/** Casts to the column types of `dialect.ts`. "C" orders text by code point, as SQLite does. */
export const postgresExpressionSyntax: ExpressionSyntax = {
  cast(value, storage) {
    if (storage === "text") return `((${value})::text COLLATE "C")`;
    return `(${value})::${{ integer: "bigint", real: "float8", boolean: "boolean" }[storage]}`;
  },
  matchPattern: (text, pattern) => `(${text} LIKE ${pattern} ESCAPE '\\')`,
  roundHalfAway: (value) => `_round_half_away(${value})`,
  multiply: (left, right) => `_multiply(${left}, ${right})`,
  divide: (dividend, divisor) => `_divide(${dividend}, ${divisor})`,
  sumUnbounded: (value) => `sum(_exact(${value}))`,
  clamp: (value, min, max) => `greatest(least(${value}, ${max}), ${min})`,
  pickExtreme: (extreme, values) => `${extreme}(${values.join(", ")})`,
  substring: (args) => `_substr(${args.join(", ")})`,
  hasElement: (list, element) => `coalesce(jsonb_exists((${list})::jsonb, ${element}), false)`,
  memoize: (_key, value) => value,
};
