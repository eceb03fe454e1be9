/** Coercion and rounding shared by the numeric types. */
import { formatValue } from "../errors.ts";
import { CoercionError } from "./coercion_error.ts";
import type { CoercionContext } from "./column_type.ts";
import { isMarkOfCurrency } from "./parsing/currencies.ts";
import { type ParsedNumber, parseNumber } from "./parsing/numbers.ts";

export const MAX_SCALE = 9;
/** JavaScript prints numbers from here up with an exponent, so the caller meant a magnitude, not exact digits. */
const MIN_EXPONENT_NOTATION = 1e21;

/** Returns `value`, or throws a `CoercionError` if JSON parsing may have rounded it, as with 9007199254740993. */
export function validateExactNumber(value: number): number {
  if (!Number.isFinite(value)) throw new CoercionError("is not a finite number");
  const magnitude = Math.abs(value);
  if (magnitude > Number.MAX_SAFE_INTEGER && magnitude < MIN_EXPONENT_NOTATION) throw createPrecisionError();
  return value + 0;
}

export function createPrecisionError(): CoercionError {
  return new CoercionError("has more digits than a number keeps; send it as a string to a text column");
}

/** Converts `value` to a number, and records its currency and decimal mark in `context`. `currency` is the column's. */
export function coerceNumber(value: unknown, context: CoercionContext, currency?: string | null): number {
  if (typeof value === "number") return validateExactNumber(value);
  const parsed = typeof value === "string" ? parseNumber(value, context.decimal) : undefined;
  if (!parsed) throw new CoercionError('is not a number; send one such as 1200.5 or "$1,200.50"');
  if (parsed.percent && !context.allowPercent) {
    throw new CoercionError(
      `is a percentage; write ${parsed.value}, or omit "%" if the column holds percentage points`,
    );
  }
  if (currency) {
    if (parsed.symbol && !isMarkOfCurrency(parsed.symbol, currency)) {
      throw new CoercionError(
        `is in ${parsed.currency}, but the column's currency is ${currency}; convert it first`,
      );
    }
  } else if (parsed.currency && parsed.currency !== (context.currency ??= parsed.currency)) {
    throw new CoercionError(
      `is in ${parsed.currency}, but an earlier value is in ${context.currency}; use one currency`,
    );
  }
  if (!context.decimal) recordDecimalMark(value as string, parsed, context);
  return validateExactNumber(parsed.value);
}

/** Throws if the batch has both a decimal comma and a value that is valid with either mark. */
function recordDecimalMark(text: string, { value, decimal }: ParsedNumber, context: CoercionContext): void {
  if (decimal === ",") context.decimalCommaExample ??= text;
  if (decimal === "either") {
    context.ambiguousExample ??= text;
    context.warning ??= `${formatValue(text)} was read the English way, as ${value}`;
  }
  if (context.decimalCommaExample && context.ambiguousExample) {
    const [comma, ambiguous] = [context.decimalCommaExample, context.ambiguousExample].map(formatValue);
    throw new CoercionError(
      `makes the batch ambiguous: ${comma} has a decimal comma, and ${ambiguous} may have one; send plain numbers`,
    );
  }
}

/** Removes floating-point rounding error from a computed `value`: 0.1 + 0.2 gives 0.3. */
export function removeRoundingError(value: number): number {
  if (Number.isInteger(value) || Math.round(value * 1e6) / 1e6 === value) return value;
  // Round only if the 14th and 15th digits are zeros, so that 1/3 keeps all of its digits.
  const rounded = Number(value.toPrecision(15));
  return rounded === Number(value.toPrecision(13)) ? rounded : value;
}
