/** The counterparts of `sqlite/functions/numbers.ts` and `sqlite/functions/statistics.ts`. */
import {
  DECIMAL_DIGITS,
  GUARD_PLACES,
  INVALID_PERCENTILE_ADVICE,
  MAX_ROUND_PLACES,
} from "../../function_rules.ts";
import { buildRaise, defineAggregate, defineFunction, defineProceduralFunction } from "./define.ts";

export function buildNumberRoutines(): string[] {
  return [...buildRoundingRoutines(), ...buildPercentileRoutines()];
}

/** A cast from float8 to numeric keeps 15 significant digits. A cast through text keeps all of them. */
function buildRoundingRoutines(): string[] {
  const places = `(CASE WHEN abs(places) > ${MAX_ROUND_PLACES} THEN sign(places) * ${MAX_ROUND_PLACES}
    ELSE places END)::int`;
  const decimal = `CASE WHEN abs(x) >= 10::float8 ^ (${DECIMAL_DIGITS - 1} - ${places}) THEN x::text::numeric
    WHEN x::numeric::float8 = x THEN x::numeric ELSE round(x::numeric, ${places} + ${GUARD_PLACES}) END`;
  return [
    defineFunction(
      "_round(x float8, places bigint DEFAULT 0)",
      "float8",
      `round(${decimal}, ${places})::float8`,
    ),
    defineFunction(
      "_decimal(x float8)",
      "float8",
      "CASE WHEN x = trunc(x) THEN x ELSE x::numeric::float8 END",
    ),
  ];
}

/**
 * `array_append` extends an aggregate's state in place, but takes one argument. So `percentile(x, p)` is translated to
 * `percentile(_percentile_input(x, p))`, which packs both into a point.
 */
function buildPercentileRoutines(): string[] {
  return [
    defineFunction(
      "_median(numbers float8[])",
      "float8",
      "percentile_cont(0.5) WITHIN GROUP (ORDER BY x) FROM unnest(numbers) x",
    ),
    defineAggregate("median(float8)", "sfunc = array_append, stype = float8[], finalfunc = _median"),
    defineProceduralFunction(
      "_percentile_input(x float8, p float8)",
      "point",
      `BEGIN
        IF p NOT BETWEEN 0 AND 100 THEN ${
          buildRaise("invalid_percentile", "p", INVALID_PERCENTILE_ADVICE)
        } END IF;
        RETURN point(x, CASE WHEN p > 1 THEN p / 100 ELSE p END);
      END`,
    ),
    defineFunction(
      "_percentile(inputs point[])",
      "float8",
      `percentile_cont((SELECT max(pair[1]) FROM unnest(inputs) pair)) WITHIN GROUP (ORDER BY pair[0])
       FROM unnest(inputs) pair`,
    ),
    defineAggregate("percentile(point)", "sfunc = array_append, stype = point[], finalfunc = _percentile"),
  ];
}
