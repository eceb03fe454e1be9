/** The type rules and SQL of each scalar function. */
import { formatValue } from "../errors.ts";
import { getColumnType } from "../values/mod.ts";
import { MAX_SCALE } from "../values/numbers.ts";
import { isTimeZone } from "../values/parsing/time_zones.ts";
import { roundDirectionally, roundNumber, toSqlInteger } from "./arithmetic.ts";
import {
  coerceLiteral,
  convertToText,
  requireKind,
  requireTemporal,
  unifyForEquality,
  unifyTerms,
} from "./conversions.ts";
import { createTypeError } from "./errors.ts";
import { unifyForOrder } from "./operators.ts";
import {
  applySql,
  BOOLEAN,
  callSql,
  castSql,
  createTextLiteral,
  DATE,
  DATETIME,
  INTEGER,
  type Term,
  TEXT,
  type ValueType,
} from "./term.ts";

/** A call that is being checked. `subject` names the function in messages. */
interface Call {
  args: Term[];
  subject: string;
  offset: number;
}

export interface FunctionDefinition {
  arity: [min: number, max: number];
  /** Whether the result depends on the current time. */
  usesClock?: true;
  apply(call: Call): Term;
}

/** SQLite's limit on a function's arguments can be as low as 127. */
const MAX_ARGUMENTS = 100;
/** More than the length of any cell, and than the days between any two dates. */
const MAX_COUNT = 10_000_000;

const NOW: Term = applySql(
  DATETIME,
  [],
  (_args, { dialect, now }) => dialect.cast(dialect.quoteLiteral(now), "text"),
);

export const FUNCTIONS: ReadonlyMap<string, FunctionDefinition> = new Map(Object.entries(
  {
    coalesce: {
      arity: [2, MAX_ARGUMENTS],
      apply({ args, subject, offset }) {
        const values = unifyTerms(args, subject, offset);
        return callSql(values[0].type, "coalesce", values);
      },
    },
    nullif: {
      arity: [2, 2],
      apply({ args, subject, offset }) {
        const [value] = unifyTerms(args, subject, offset);
        const operands = unifyForEquality(args, subject, offset);
        // The operands of the equality may be case-folded, and the result must not be.
        const render = ([a, b, result]: string[]): string =>
          `CASE WHEN ${a} = ${b} THEN NULL ELSE ${result} END`;
        return applySql(value.type, [...operands, value], render);
      },
    },
    least: defineExtreme("least"),
    greatest: defineExtreme("greatest"),

    abs: {
      arity: [1, 1],
      apply(call) {
        const number = getNumber(call, 0);
        return callSql(number.type, "abs", [number]);
      },
    },
    round: {
      arity: [1, 2],
      apply(call) {
        const places = call.args.length === 1 ? 0 : call.args[1].literal;
        if (typeof places === "number" && Number.isInteger(places) && Math.abs(places) <= MAX_SCALE) {
          return roundNumber(getNumber(call, 0), places);
        }
        throw createTypeError(
          call.offset,
          `round() needs a literal from -${MAX_SCALE} to ${MAX_SCALE} as its places`,
        );
      },
    },
    floor: { arity: [1, 1], apply: (call) => roundDirectionally(getNumber(call, 0), "floor") },
    ceil: { arity: [1, 1], apply: (call) => roundDirectionally(getNumber(call, 0), "ceil") },

    lower: defineTextFunction("lower_any", 1),
    upper: defineTextFunction("upper_any", 1),
    trim: defineTextFunction("trim", 1),
    norm: defineTextFunction("norm", 1),
    replace: defineTextFunction("replace", 3),
    length: {
      arity: [1, 1],
      apply: (call) => castSql(callSql(INTEGER, "length", [getText(call, 0)]), "real"),
    },
    substr: {
      arity: [2, 3],
      apply(call) {
        const args = [
          getText(call, 0),
          getCount(call, 1),
          ...call.args.length > 2 ? [getCount(call, 2, -1)] : [],
        ];
        return applySql(TEXT, args, (sql, { dialect }) => dialect.substring(sql));
      },
    },
    has: {
      arity: [2, 2],
      apply({ args: [list, { literal }], offset }) {
        const { rules } = list.type;
        if (!rules || getColumnType(rules).shape !== "list" || typeof literal !== "string") {
          throw createTypeError(offset, "has() needs a multi_select column and one literal option");
        }
        const option = coerceLiteral(literal, { ...rules, type: "select" }, offset) as string;
        const operands = [list, createTextLiteral(option)];
        return applySql(
          BOOLEAN,
          operands,
          ([elements, element], { dialect }) => dialect.hasElement(elements, element),
        );
      },
    },

    now: { arity: [0, 0], usesClock: true, apply: () => NOW },
    today: {
      arity: [0, 1],
      usesClock: true,
      apply: (call) => truncateToPeriod({ ...call, args: [NOW, ...call.args] }, "day", DATE),
    },
    days_between: {
      arity: [2, 2],
      apply: (call) =>
        castSql(callSql(INTEGER, "days_between", [getTemporal(call, 0), getTemporal(call, 1)]), "real"),
    },
    add_days: {
      arity: [2, 2],
      apply(call) {
        const start = getTemporal(call, 0);
        return callSql(start.type, "add_days", [start, getCount(call, 1)]);
      },
    },
    year: { arity: [1, 2], apply: (call) => castSql(truncateToPeriod(call, "year", INTEGER), "real") },
    quarter: { arity: [1, 2], apply: (call) => truncateToPeriod(call, "quarter", TEXT) },
    month: { arity: [1, 2], apply: (call) => truncateToPeriod(call, "month", TEXT) },
    week: { arity: [1, 2], apply: (call) => truncateToPeriod(call, "week", TEXT) },
    day: { arity: [1, 2], apply: (call) => truncateToPeriod(call, "day", DATE) },
  } satisfies Record<string, FunctionDefinition>,
));

function defineExtreme(extreme: "least" | "greatest"): FunctionDefinition {
  return {
    arity: [2, MAX_ARGUMENTS],
    apply({ args, subject, offset }) {
      const values = unifyForOrder(args, subject, offset);
      return applySql(values[0].type, values, (sql, { dialect }) => dialect.pickExtreme(extreme, sql));
    },
  };
}

function defineTextFunction(sqlName: string, argumentCount: number): FunctionDefinition {
  return {
    arity: [argumentCount, argumentCount],
    apply: (call) => callSql(TEXT, sqlName, call.args.map((_, index) => getText(call, index))),
  };
}

/** In UTC, a year, month or day is a prefix of the stored text, which is much faster to take than a function call. */
function truncateToPeriod(call: Call, period: string, type: ValueType): Term {
  const time = getTemporal(call, 0);
  if (call.args.length === 1) {
    const prefixLength = { year: 4, month: 7, day: 10 }[period];
    if (prefixLength) return applySql(type, [time], ([text]) => `substr(${text}, 1, ${prefixLength})`);
    return callSql(type, period, [time]);
  }
  const { literal: zone } = call.args[1];
  if (typeof zone === "string" && isTimeZone(zone)) return callSql(type, period, [time, call.args[1]]);
  const found = zone === undefined ? "" : `, not ${formatValue(zone)}`;
  throw createTypeError(
    call.offset,
    `${call.subject} needs a literal IANA time zone such as 'Europe/Paris'${found}`,
  );
}

function getNumber({ args, subject, offset }: Call, index: number): Term {
  return requireKind(args[index], "number", subject, offset);
}

function getText({ args, subject, offset }: Call, index: number): Term {
  return convertToText(args[index], subject, offset);
}

function getTemporal({ args, subject, offset }: Call, index: number): Term {
  return requireTemporal(args[index], subject, offset);
}

/** Returns the argument at `index` as an SQL integer, which is null unless it is above `min`. */
function getCount(call: Call, index: number, min: number = -MAX_COUNT): Term {
  return toSqlInteger(roundNumber(getNumber(call, index), 0), min, MAX_COUNT);
}

/** What to write in place of common functions of spreadsheets and SQL dialects. */
export const FUNCTION_REPLACEMENTS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    "CASE WHEN condition THEN a ELSE b END": ["if", "iif", "ifs", "switch"],
    "coalesce(value, fallback)": ["ifnull", "nvl"],
    "a || b": ["concat", "concatenate"],
    "substr(text, start, length)": ["left", "right", "mid"],
    "days_between(start, end)": ["datediff", "datedif", "date_diff", "days", "julianday"],
    "add_days(day, count)": ["dateadd", "date_add"],
    "year(), quarter(), month(), week() or day()": ["date_trunc", "strftime", "date"],
    "a rollup with a filter, as in sum(invoices.amount) filter (where invoices.paid)": [
      "sumif",
      "sumifs",
      "countif",
      "countifs",
    ],
    "a lookup through a references column, as in vendor.region": ["vlookup", "xlookup", "lookup"],
  }).flatMap(([replacement, names]) => names.map((name): [string, string] => [name, replacement])),
);
