/**
 * Decimal arithmetic on doubles, which both engines compute alike. Where the scales of the operands are known, the
 * operands become whole numbers of units, and the result is exact up to 15 digits. Otherwise the result is
 * approximate, and is rounded to 15 significant digits before it is compared or returned.
 */
import type { ValueRules } from "../values/mod.ts";
import { createTypeError } from "./errors.ts";
import { applySql, callSql, castSql, INTEGER, type Term, type ValueType } from "./term.ts";

/** Powers of ten are exact doubles up to 10^22. */
const MAX_UNIT_SCALE = 18;
/**
 * An operation that can give a scaled number of any size gives null from this many units. Sums and products of scaled
 * numbers then cannot overflow, which PostgreSQL would report as an error.
 */
const MAX_UNITS = 1e100;
/** A sum of unscaled numbers saturates here, since a rollup takes a null sum for an empty one. */
const MAX_SUM = 1e308;
const UNSCALED: ValueType = { kind: "number" };
const APPROXIMATE: ValueType = { kind: "number", encoding: "approximate" };

/** Creates the term for the finite, decimal number that `text` spells. */
export function createNumberLiteral(text: string): Term {
  const value = Number(text);
  const [, fraction = "", exponent = "0"] = /^-?\d*\.?(\d*)(?:e(.*))?$/i.exec(text) as RegExpExecArray;
  const scale = Math.max(0, fraction.length - Number(exponent));
  const units = Math.round(value * 10 ** scale);
  const isFixed = scale <= MAX_UNIT_SCALE && Number.isSafeInteger(units);
  const type: ValueType = isFixed ? { kind: "number", scale, encoding: "units" } : UNSCALED;
  const term = applySql(
    type,
    [],
    (_args, { dialect }) => dialect.cast(`(${isFixed ? units : value})`, "real"),
  );
  return { ...term, literal: value };
}

/** Returns `term` as the double nearest to its decimal value. */
export function toPlainNumber(term: Term): Term {
  const { encoding, ...type } = term.type;
  if (encoding === "approximate") return callSql(type, "_decimal", [term]);
  if (encoding === undefined) return term;
  return type.scale ? applySql(type, [term], ([units]) => `(${units} / 1e${type.scale})`) : { ...term, type };
}

/** Returns `term` in units of `scale` decimal places, rounding halves away from zero. `scale` may be negative. */
export function toUnits(term: Term, scale: number): Term {
  const { scale: ownScale, encoding, rules } = term.type;
  const type: ValueType = { kind: "number", scale, encoding: "units", rules };
  if (ownScale === undefined) {
    return nullIfOutside(roundToWhole(callSql(type, "_decimal", [shiftDecimalPoint(term, scale)]), type));
  }
  const units = encoding === "units" || ownScale === 0
    ? term
    : roundToWhole(shiftDecimalPoint(term, ownScale), type);
  const shifted = shiftDecimalPoint(units, scale - ownScale);
  return scale < ownScale ? roundToWhole(shifted, type) : { ...shifted, type };
}

export function roundNumber(term: Term, places: number): Term {
  const units = toUnits(term, places);
  return places >= 0 ? units : { ...shiftDecimalPoint(units, -places), type: { ...units.type, scale: 0 } };
}

/** Casts `term`, a whole number, to an SQL integer. It is null unless it is strictly between `min` and `max`. */
export function toSqlInteger(term: Term, min: number = -(2 ** 53), max: number = 2 ** 53): Term {
  return castSql(nullIfOutside(toPlainNumber(term), min, max), "integer", INTEGER);
}

/** Returns `term` rounded to a whole number by the SQL function `sqlName`. */
export function roundDirectionally(term: Term, sqlName: "floor" | "ceil"): Term {
  return nullIfOutside(callSql(INTEGER, sqlName, [toPlainNumber(term)]));
}

export function negateNumber(term: Term): Term {
  const negated = applySql(term.type, [term], ([value]) => `(0 - ${value})`);
  return typeof term.literal === "number" ? { ...negated, literal: -term.literal } : negated;
}

export function addNumbers(left: Term, right: Term, offset: number): Term {
  const rules = getCommonUnit([left, right], offset);
  const scale = getCommonScale([left, right]);
  if (scale === undefined) return callSql({ ...APPROXIMATE, rules }, "_add", [left, right].map(toOperand));
  const units = [toUnits(left, scale), toUnits(right, scale)];
  return applySql({ ...units[0].type, rules }, units, ([a, b]) => `(${a} + ${b})`);
}

export function multiplyNumbers(left: Term, right: Term): Term {
  const scale = (left.type.scale ?? Infinity) + (right.type.scale ?? Infinity);
  if (scale > MAX_UNIT_SCALE) {
    return applySql(
      APPROXIMATE,
      [left, right].map(toOperand),
      ([a, b], { dialect }) => dialect.multiply(a, b),
    );
  }
  const units = [left, right].map((term) => toUnits(term, term.type.scale as number));
  return nullIfOutside(
    applySql({ kind: "number", scale, encoding: "units" }, units, ([a, b]) => `(${a} * ${b})`),
  );
}

export function divideNumbers(dividend: Term, divisor: Term): Term {
  // A quotient of whole units has one rounding error, where a quotient of decimal fractions has three.
  const scale = getCommonScale([dividend, divisor]);
  const operands = [dividend, divisor].map((term) =>
    scale === undefined ? toOperand(term) : toUnits(term, scale)
  );
  return applySql(APPROXIMATE, operands, ([a, b], { dialect }) => dialect.divide(a, b));
}

export function computeRemainder(dividend: Term, divisor: Term, offset: number): Term {
  const scale = getCommonScale([dividend, divisor]);
  if (scale === undefined) {
    throw createTypeError(offset, "% needs integers or numbers with a scale; apply round() to its operands");
  }
  const operands = [dividend, divisor].map((term) =>
    toSqlInteger({ ...toUnits(term, scale), type: INTEGER })
  );
  const type: ValueType = { kind: "number", scale, encoding: "units" };
  return castSql(applySql(type, operands, ([a, b]) => `(${a} % nullif(${b}, 0))`), "real");
}

/** Creates the aggregate that adds `term` over rows. It is null or 0 if no row has a value. Pass it to `nullIfOverflowed`. */
export function sumNumbers(term: Term): Term {
  const { scale, rules } = term.type;
  if (scale !== undefined) {
    const units = toUnits(term, scale);
    return callSql(units.type, "sum", [units]);
  }
  const sum = applySql(
    UNSCALED,
    [term],
    ([value], { dialect }) =>
      dialect.cast(dialect.clamp(`coalesce(${dialect.sumUnbounded(value)}, 0)`, -MAX_SUM, MAX_SUM), "real"),
  );
  const magnitude = applySql(UNSCALED, [term], ([value]) => `max(abs(${value}))`);
  return callSql({ ...APPROXIMATE, rules }, "_remove_error", [sum, magnitude]);
}

export function nullIfOverflowed(sum: Term): Term {
  return sum.type.scale === undefined ? nullIfOutside(sum, -MAX_SUM, MAX_SUM) : sum;
}

/** Returns the greatest scale of `terms`, or undefined if one has none. */
export function getCommonScale(terms: readonly Term[]): number | undefined {
  const scale = Math.max(0, ...terms.map(({ type }) => type.scale ?? Infinity));
  return scale === Infinity ? undefined : scale;
}

/** Returns the currency or duration that `terms` have. Throws if they have different ones. */
export function getCommonUnit(terms: readonly Term[], offset: number): ValueRules | undefined {
  const units = terms.flatMap(({ type }) => type.rules ?? []);
  const names = new Set(units.map(({ type, currency }) => currency ?? type));
  if (names.size <= 1) return units[0];
  throw createTypeError(
    offset,
    `${[...names].join(" and ")} cannot be combined; multiply one by a rate first`,
  );
}

/** An approximate operand keeps its extra digits, so that 10 / 3 * 3 is 10. */
function toOperand(term: Term): Term {
  return term.type.encoding === "approximate" ? term : toPlainNumber(term);
}

function shiftDecimalPoint(term: Term, places: number): Term {
  if (places === 0) return term;
  return applySql(term.type, [term], ([value], { dialect }) => {
    if (term.type.scale === undefined) {
      return places > 0 ? dialect.multiply(value, `1e${places}`) : dialect.divide(value, `1e${-places}`);
    }
    return places > 0 ? `(${value} * 1e${places})` : `(${value} / 1e${-places})`;
  });
}

/** Returns `term` where it is strictly between `min` and `max`, and otherwise null. */
function nullIfOutside(term: Term, min: number = -MAX_UNITS, max: number = MAX_UNITS): Term {
  return applySql(
    term.type,
    [term],
    ([value], { dialect }) => `nullif(nullif(${dialect.clamp(value, min, max)}, ${max}), ${min})`,
  );
}

function roundToWhole(term: Term, type: ValueType): Term {
  return applySql(type, [term], ([value], { dialect }) => dialect.roundHalfAway(value));
}
