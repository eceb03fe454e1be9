/** The type rules and SQL of each rollup function. */
import { divideNumbers, nullIfOverflowed, sumNumbers } from "./arithmetic.ts";
import { requireKind, unifyForEquality } from "./conversions.ts";
import { unifyForOrder } from "./operators.ts";
import { applySql, callSql, castSql, INTEGER, type Term } from "./term.ts";

export interface AggregateDefinition {
  /** Returns the SQL aggregate over `value`. */
  apply(value: Term, call: { subject: string; offset: number; isDistinct: boolean }): Term;
  /** Converts the aggregate's `result`, which may be null over no rows, to the rollup's value. */
  finish?(result: Term): Term;
}

export const AGGREGATES: ReadonlyMap<string, AggregateDefinition> = new Map(Object.entries(
  {
    sum: {
      finish: (result) => nullIfOverflowed(replaceNullWithZero(result)),
      apply: (value, { subject, offset }) => sumNumbers(requireKind(value, "number", subject, offset)),
    },
    count: {
      finish: replaceNullWithZero,
      apply: (value, { subject, offset, isDistinct }) =>
        isDistinct
          ? countValues(unifyForEquality([value], subject, offset)[0], "DISTINCT ")
          : countValues(value),
    },
    avg: {
      apply(value, { subject, offset }) {
        const number = requireKind(value, "number", subject, offset);
        const average = divideNumbers(nullIfOverflowed(sumNumbers(number)), countValues(number));
        return { ...average, type: { ...average.type, rules: number.type.rules } };
      },
    },
    min: defineExtreme("min"),
    max: defineExtreme("max"),
  } satisfies Record<string, AggregateDefinition>,
));

function defineExtreme(sqlName: string): AggregateDefinition {
  return {
    apply(value, { subject, offset }) {
      const values = unifyForOrder([value], subject, offset);
      return callSql(values[0].type, sqlName, values);
    },
  };
}

function replaceNullWithZero(term: Term): Term {
  return applySql(term.type, [term], ([sql]) => `coalesce(${sql}, 0)`);
}

function countValues(value: Term, modifier: string = ""): Term {
  return castSql(applySql(INTEGER, [value], ([sql]) => `count(${modifier}${sql})`), "real");
}
