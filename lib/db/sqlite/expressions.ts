/** SQLite's side of compiled expressions. `postgres/expressions.ts` must give the same results. */
import { computeSha256 } from "../../hash.ts";
import type { DatabaseSync, SQLOutputValue } from "node:sqlite";
import type { ExpressionSyntax } from "../../expression/dialect.ts";
import { SLOW_HINT } from "../driver.ts";
import { DECIMAL_DIGITS, MAX_ADDEND } from "../function_rules.ts";
import { roundDecimal } from "./functions/numbers.ts";

/** Values that sort after and before every number and text. They stand in for NULL, which min() and max() propagate. */
const SENTINELS = { least: "x''", greatest: "-9e999" };
/** LIKE can take time proportional to its pattern's length times the text's, so a longer pattern is marked as slow. */
export const MAX_FAST_PATTERN_LENGTH = 64;

export const sqliteExpressionSyntax: ExpressionSyntax = {
  cast: (value, storage) => `CAST(${value} AS ${storage === "boolean" ? "integer" : storage})`,
  roundHalfAway: (value) => `round(${value})`,
  multiply: (left, right) => nullIfInfinite(`${left} * ${right}`),
  divide: (dividend, divisor) => nullIfInfinite(`${dividend} / ${divisor}`),
  sumUnbounded: (value) => `sum(${value})`,
  clamp: (value, min, max) => `max(min(${value}, ${max}), ${min})`,
  pickExtreme(extreme, values) {
    const operands = values.map((value) => `coalesce(${value}, ${SENTINELS[extreme]})`);
    return `nullif(${extreme === "least" ? "min" : "max"}(${operands.join(", ")}), ${SENTINELS[extreme]})`;
  },
  substring: (args) => `substr(${args.join(", ")})`,
  matchPattern: (text, pattern, patternLength) =>
    `(${patternLength > MAX_FAST_PATTERN_LENGTH ? SLOW_HINT : ""}${text} LIKE ${pattern} ESCAPE '\\')`,
  // The inner SELECT keeps a column called "value" or "key" from being taken for json_each's own.
  hasElement: (list, element) =>
    `(${element} IN (SELECT value FROM (SELECT ${list} AS _list), json_each(_list)))`,
  memoize(key, value) {
    const cacheId = parseInt(computeSha256(value, "hex").slice(0, 12), 16);
    // SQLite runs an uncorrelated subquery once per execution, so no statement reads the entries of an earlier one.
    return `CASE WHEN _is_cached((SELECT _clear_caches(${cacheId})), ${key}) THEN _get_cached(${cacheId}, ${key})
      ELSE _set_cached(${cacheId}, ${key}, ${value}) END`;
  },
};

export function registerExpressionFunctions(db: DatabaseSync): void {
  const options = { deterministic: true };
  const decimalFormats: Intl.NumberFormat[] = [];
  db.function("upper_any", options, (text) => text === null ? null : String(text).toUpperCase());
  db.function("_add", options, (left, right) => {
    if (typeof left !== "number" || typeof right !== "number") return null;
    const magnitude = Math.max(Math.abs(left), Math.abs(right));
    return magnitude > MAX_ADDEND ? null : removeCancellationError(left + right, magnitude);
  });
  db.function(
    "_remove_error",
    options,
    (sum, magnitude) => sum === null ? null : removeCancellationError(sum as number, magnitude as number),
  );
  db.function("_number_text", options, (value, minPlaces) => {
    if (value === null) return null;
    const format = decimalFormats[minPlaces as number] ??= new Intl.NumberFormat("en-US", {
      useGrouping: false,
      signDisplay: "negative",
      minimumFractionDigits: minPlaces as number,
      maximumFractionDigits: 100,
    });
    return format.format(value as number);
  });
  registerCacheFunctions(db);
}

/** The functions behind `memoize`. */
function registerCacheFunctions(db: DatabaseSync): void {
  const caches = new Map<SQLOutputValue, Map<SQLOutputValue, SQLOutputValue>>();
  db.function("_clear_caches", (cacheId) => {
    caches.clear();
    return cacheId;
  });
  db.function("_is_cached", (cacheId, key) => Number(caches.get(cacheId)?.has(key) ?? false));
  db.function("_get_cached", (cacheId, key) => caches.get(cacheId)?.get(key) ?? null);
  db.function("_set_cached", (cacheId, key, value) => {
    caches.getOrInsertComputed(cacheId, () => new Map()).set(key, value);
    return value;
  });
}

/**
 * Rounds `sum` at the 15th digit of `magnitude`, its largest addend. Where addends cancel, their rounding error moves
 * into the leading 15 digits of the sum: 100.3 - 100.2 is 0.09999999999999432.
 */
function removeCancellationError(sum: number, magnitude: number): number {
  if (Math.abs(sum) >= magnitude || Number.isInteger(sum)) return sum;
  return roundDecimal(sum, DECIMAL_DIGITS - 1 - Math.floor(Math.log10(magnitude)));
}

function nullIfInfinite(value: string): string {
  return `nullif(nullif(${value}, 9e999), -9e999)`;
}
