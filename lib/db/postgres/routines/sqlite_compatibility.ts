/**
 * Routines that make a query give the same result as on SQLite. A name with a leading underscore replaces a built-in
 * function that behaves differently; `user_sql/translate.ts` substitutes it.
 */
import { defineAggregate, defineFunction } from "./define.ts";

const NUMERIC_TYPES = ["bigint", "numeric", "float8"];

function defineOperator(symbol: string, left: string, right: string, expression: string): string[] {
  const name = `"_${left} ${symbol} ${right}"`;
  return [
    defineFunction(`${name}(a ${left}, b ${right})`, "boolean", expression),
    `DO $$ BEGIN CREATE OPERATOR ${symbol} (function = ${name}, leftarg = ${left}, rightarg = ${right});
     EXCEPTION WHEN duplicate_function THEN END $$`,
  ];
}

export function buildCompatibilityRoutines(): string[] {
  return [
    ...buildSumRoutines(),
    ...buildCastRoutines(),
    ...buildTextRoutines(),
    ...buildBooleanRoutines(),
  ];
}

/** Floats are summed as their shortest decimal forms, so rounding errors do not accumulate. A sum of integers is an integer. */
function buildSumRoutines(): string[] {
  return [
    defineFunction("_exact(x float8)", "numeric", "x::text::numeric"),
    defineFunction("_exact(x numeric)", "numeric", "x"),
    ...["bigint", "integer"].map((type) => defineFunction(`_exact(x ${type})`, "bigint", "x::bigint")),
    defineFunction("_exact(x boolean)", "bigint", "x::integer::bigint"),
    defineAggregate("_sum(bigint)", "sfunc = int8pl, combinefunc = int8pl, stype = bigint"),
    defineAggregate(
      "_sum(numeric)",
      "sfunc = numeric_add, combinefunc = numeric_add, stype = numeric, finalfunc = float8",
    ),
  ];
}

/** A cast to an integer truncates the fraction, and reads the leading digits of text. */
function buildCastRoutines(): string[] {
  return [
    ...["numeric", "float8"].map((type) =>
      defineFunction(`_integer(x ${type})`, "bigint", "trunc(x)::bigint")
    ),
    ...["bigint", "integer", "boolean"].map((type) =>
      defineFunction(`_integer(x ${type})`, "bigint", "_exact(x)")
    ),
    defineFunction(
      "_integer(x text)",
      "bigint",
      "CASE WHEN x IS NOT NULL THEN coalesce(substring(x FROM '^\\s*[-+]?[0-9]+')::bigint, 0) END",
    ),
  ];
}

/** A negative `start` counts from the end. A number compared with text is converted to text. `_c_text` sorts by code point. */
function buildTextRoutines(): string[] {
  const start = "(CASE WHEN start < 0 THEN length(x) + start + 1 ELSE start END)::int";
  return [
    `DO $$ BEGIN CREATE DOMAIN _c_text AS text COLLATE "C"; EXCEPTION WHEN duplicate_object THEN END $$`,
    defineFunction("_substr(x text, start bigint)", "text", `substr(x, ${start})`),
    defineFunction("_substr(x text, start bigint, size bigint)", "text", `substr(x, ${start}, size::int)`),
    ...NUMERIC_TYPES.map((type) => defineFunction(`norm(x ${type})`, "text", "norm(x::text)")),
    ...["=", "<>"].flatMap((symbol) => defineOperator(symbol, "text", "bigint", `a ${symbol} b::text`)),
    defineFunction(
      "_joined(list text, x anycompatible, glue text)",
      "text",
      "coalesce(list || glue || x::text, list, x::text)",
    ),
    defineFunction(
      "_joined(list text, x anycompatible)",
      "text",
      "coalesce(list || ',' || x::text, list, x::text)",
    ),
    defineAggregate("group_concat(anycompatible)", "sfunc = _joined, stype = text"),
    defineAggregate("group_concat(anycompatible, text)", "sfunc = _joined, stype = text"),
  ];
}

/** SQLite stores a boolean as 1 or 0, so it can be compared with integers and aggregated. */
function buildBooleanRoutines(): string[] {
  return [
    ...["=", "<>"].flatMap((symbol) => defineOperator(symbol, "boolean", "bigint", `a::integer ${symbol} b`)),
    defineAggregate("min(boolean)", "sfunc = booland_statefunc, stype = boolean"),
    defineAggregate("max(boolean)", "sfunc = boolor_statefunc, stype = boolean"),
  ];
}
