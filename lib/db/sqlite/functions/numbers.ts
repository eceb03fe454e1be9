import type { DatabaseSync, SQLOutputValue } from "node:sqlite";
import { formatValue, KardexError } from "../../../errors.ts";
import { DECIMAL_DIGITS, GUARD_PLACES, MAX_ROUND_PLACES } from "../../function_rules.ts";

const NUMERIC_TEXT = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*$/i;

/** SQLite's mathematical functions, which Deno's build omits. */
const MATH_FUNCTIONS: Record<string, (x: number, y: number) => number> = {
  floor: Math.floor,
  ceil: Math.ceil,
  ceiling: Math.ceil,
  trunc: Math.trunc,
  sqrt: Math.sqrt,
  exp: Math.exp,
  ln: Math.log,
  log10: Math.log10,
  pow: Math.pow,
  power: Math.pow,
  mod: (x, y) => x % y,
};

/** `node:sqlite` takes a function's argument count from the `length` of its callback. */
export function registerNumberFunctions(db: DatabaseSync): void {
  for (const [name, compute] of Object.entries(MATH_FUNCTIONS)) {
    const apply = (x: unknown, y: unknown): number | null =>
      typeof x === "number" && typeof y === "number" ? compute(x, y) : null;
    db.function(name, { deterministic: true }, compute.length === 1 ? (x) => apply(x, 0) : apply);
  }
  const options = { deterministic: true, useBigIntArguments: true };
  const round = (x: SQLOutputValue, places: SQLOutputValue): number | null =>
    x === null || places === null ? null : roundDecimal(toNumber(x, "round"), toNumber(places, "round"));
  db.function("_round", options, round);
  db.function("_round", options, (x) => round(x, 0));
  db.function("_decimal", options, (x) => {
    if (typeof x !== "number") return x;
    return Number.isInteger(x) ? x : Number(x.toPrecision(DECIMAL_DIGITS));
  });
  // SQLite's own conversion reads the longest numeric prefix, so that "4,200.00" is 4. This one rejects such text.
  db.function("_number", options, (x, operation) => {
    if (typeof x === "string") toNumber(x, String(operation));
    return x;
  });
}

/** Converts the argument `value` of `operation` to a number, and rejects text that is not entirely a number. */
export function toNumber(value: SQLOutputValue, operation: string): number {
  if (typeof value !== "string" || NUMERIC_TEXT.test(value)) return Number(value);
  throw new KardexError(
    "validation",
    `${operation} needs a number, but got the text ${
      formatValue(value)
    }. Change a text column's type to number ` +
      "with update_column; for dates, use days_between() or add_days().",
    { reason: "text_as_number" },
  );
}

/** Rounds the decimal that `value` represents to `places`, with halves away from zero. See `function_rules.ts`. */
export function roundDecimal(value: number, places: number): number {
  places = Math.max(-MAX_ROUND_PLACES, Math.min(Math.trunc(places), MAX_ROUND_PLACES));
  const magnitude = Math.abs(value);
  let scaled = magnitude * 10 ** places;
  if (scaled > Number.MAX_SAFE_INTEGER) return value;

  const isNearHalf = Math.abs(scaled % 1 - 0.5) < 1e-7 + scaled * 1e-14;
  if (isNearHalf) {
    const decimal = scaled < 10 ** (DECIMAL_DIGITS - 1)
      ? Number(magnitude.toPrecision(DECIMAL_DIGITS))
      : magnitude;
    const [digits, exponent] = decimal.toExponential().split("e");
    scaled = Number(`${digits}e${Number(exponent) + places}`);
    if (decimal !== magnitude) scaled = Number(scaled.toFixed(GUARD_PLACES));
  }
  const units = Math.sign(value) * Math.round(scaled) + 0;
  // A power of ten is exact only up to 1e22.
  return places >= 0 && places <= 22 ? units / 10 ** places : Number(`${units}e${-places}`);
}
