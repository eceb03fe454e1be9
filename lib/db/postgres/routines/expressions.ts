/** The functions that compiled expressions call. `sqlite/expressions.ts` documents their counterparts. */
import { DECIMAL_DIGITS, MAX_ADDEND } from "../../function_rules.ts";
import { defineFunction } from "./define.ts";

export function buildExpressionRoutines(): string[] {
  return [
    // The built-in round() of a float8 takes halves to the even neighbour.
    defineFunction(
      "_round_half_away(x float8)",
      "float8",
      "CASE WHEN abs(x - trunc(x)) = 0.5 THEN trunc(x) + sign(x) ELSE round(x) END",
    ),
    defineFunction("_multiply(a float8, b float8)", "float8", guardRange("a * b", "+")),
    defineFunction("_divide(a float8, b float8)", "float8", guardRange("a / nullif(b, 0)", "-")),
    defineFunction(
      "_remove_error(total float8, magnitude float8)",
      "float8",
      `CASE WHEN abs(total) >= magnitude OR total = trunc(total) THEN total
        ELSE _round(total, ${DECIMAL_DIGITS - 1} - floor(log(magnitude))::bigint) END`,
    ),
    defineFunction(
      "_add(a float8, b float8)",
      "float8",
      `CASE WHEN greatest(abs(a), abs(b)) <= ${MAX_ADDEND} THEN _remove_error(a + b, greatest(abs(a), abs(b))) END`,
    ),
    defineFunction(
      "_number_text(x float8, places bigint)",
      "text",
      `round(_exact(x), greatest(places::int, scale(_exact(x))))::text COLLATE "C"`,
    ),
  ];
}

/** Gives NULL on overflow and 0 on underflow, where `operation` would raise an error. `sign` combines the logarithms. */
function guardRange(operation: string, sign: "+" | "-"): string {
  const exponent = `log(abs(a)) ${sign} log(abs(b))`;
  return `CASE WHEN a = 0 OR b = 0 OR (abs(a) BETWEEN 1e-150 AND 1e150 AND abs(b) BETWEEN 1e-150 AND 1e150)
    THEN ${operation} WHEN ${exponent} < -323 THEN 0 WHEN ${exponent} < 308.25 THEN ${operation} END`;
}
