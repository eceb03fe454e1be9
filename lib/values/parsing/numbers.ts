import type { DecimalMark } from "../column_type.ts";
import { CoercionError } from "../coercion_error.ts";
import { isCurrencyCode, SYMBOL_CURRENCIES } from "./currencies.ts";

export interface ParsedNumber {
  value: number;
  /** The currency symbol or code, as written. */
  symbol?: string;
  /** The ISO code that `symbol` usually means, or else `symbol` itself. */
  currency?: string;
  percent: boolean;
  /** The decimal mark that the text implies; "either" if both are valid, as in "1,200". */
  decimal?: DecimalMark | "either";
}

const MAX_EXACT_DIGITS = 15;
const SAFE_EXPONENT = 280;
const POWERS_OF_TEN = Array.from({ length: MAX_EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const [ZERO, MINUS] = ["0", "-"].map((character) => character.charCodeAt(0));
/** The most common money formats, which skip the general parser. */
const POINT_AMOUNT = /^(-?)([$€£]?)([1-9]\d{0,2}(?:,\d{3}){0,3}|0)(\.)(\d\d)$/;
const COMMA_AMOUNT = /^(-?)([$€£]?)([1-9]\d{0,2}(?:\.\d{3}){0,3}|0)(,)(\d\d)$/;
const SCIENTIFIC = /^(\d+(?:[.,]\d*)?|[.,]\d+)[eE]([+-]?\d{1,4})$/;
const CURRENCY = String.raw`[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Fr\.?|Rs\.?|руб\.?|[円元원]`;
const DECORATED = new RegExp(
  String.raw`^([+-])?\s*(${CURRENCY})?\s*([+-])?\s*([\d.,](?:[\d.,'’ ]*\d)?(?:[eE][+-]?\d+)?\.?)` +
    String.raw`\s*(%)?\s*(${CURRENCY})?\s*(-)?$`,
  "u",
);
const BRACKETED = new RegExp(String.raw`^(${CURRENCY})?\s*\((.*)\)\s*(${CURRENCY})?$`, "u");
/** "80.–" and "80,-" are whole amounts: the dash means zero cents, not a minus sign. */
const NO_CENTS = /(?<=\d[.,])[-—]{1,2}(?!\d)/;
const AMBIGUOUS_SEPARATOR = /^[1-9]\d{0,2}[.,]\d{3}$/;
/** Thousands in threes, or the Indian lakh grouping, with one kind of separator throughout. */
const GROUPED = /^[1-9]\d{0,2}([.,'’ ])(?:\d{3}\1)*\d{3}$|^[1-9]\d?(?:,\d{2})+,\d{3}$/;
const MAX_NUMBER_LENGTH = 400;

/**
 * Parses `text` as a formatted number, with the decimal mark `decimal` if given. Returns undefined if it is not a
 * number. Throws a `CoercionError` if a double would round it.
 */
export function parseNumber(text: string, decimal?: DecimalMark): ParsedNumber | undefined {
  const plain = parsePlainNumber(text, decimal ?? ".");
  if (plain !== undefined) {
    const mark = decimal ?? ".";
    const detectedMark = !text.includes(mark)
      ? undefined
      : AMBIGUOUS_SEPARATOR.test(text.replace("-", ""))
      ? "either"
      : mark;
    return { value: plain, percent: false, decimal: detectedMark };
  }
  const amount = (decimal === "," ? undefined : POINT_AMOUNT.exec(text)) ??
    (decimal === "." ? undefined : COMMA_AMOUNT.exec(text));
  if (amount) {
    const [, sign, symbol, whole, mark, cents] = amount;
    const value = Number(`${sign}${whole.replace(/\D/g, "")}.${cents}`) || 0;
    const currency = SYMBOL_CURRENCIES[symbol];
    return { value, symbol: symbol || undefined, currency, percent: false, decimal: mark as DecimalMark };
  }
  // Normalizing would turn the footnote mark of "12¹" into a digit.
  if (text.length > MAX_NUMBER_LENGTH || /\p{No}/u.test(text)) return undefined;

  let normalized = text.normalize("NFKC").replace(/[−–]/g, "-").replace(NO_CENTS, "00").replace(/\s+/g, " ")
    .trim();
  normalized = normalized.replace(/^(-?(?:US|AU|CA?|NZ|HK)) \$/, "$1$$");
  const bracketed = BRACKETED.exec(normalized);
  if (bracketed) normalized = `-${bracketed[1] ?? ""}${bracketed[2].trim()}${bracketed[3] ?? ""}`;

  const parts = DECORATED.exec(normalized);
  if (!parts) return undefined;
  const [, outerSign, before, innerSign, digits, percent, after, trailingSign] = parts;
  const signs = [outerSign, innerSign, trailingSign].filter(Boolean);
  const symbol = before ?? after;
  if (signs.length > 1 || (before && after) || (symbol && (percent || !isCurrency(symbol)))) return undefined;

  const parsedDigits = parseDigits(digits, decimal);
  if (!parsedDigits) return undefined;
  const magnitude = toExactNumber(parsedDigits.mantissa, parsedDigits.exponent - (percent ? 2 : 0));
  return {
    value: signs[0] === "-" && magnitude !== 0 ? -magnitude : magnitude,
    symbol,
    currency: symbol && (SYMBOL_CURRENCIES[symbol] ?? symbol),
    percent: Boolean(percent),
    decimal: parsedDigits.decimal,
  };
}

/**
 * Parses `text` if it is an optional minus and up to 15 digits with at most one `decimal` mark. The digits and the
 * power of ten are both exact doubles, so their quotient is the double nearest to the decimal.
 */
export function parsePlainNumber(text: string, decimal: DecimalMark): number | undefined {
  const start = text.charCodeAt(0) === MINUS ? 1 : 0;
  const last = text.length - 1;
  if (last < start || last - start >= MAX_EXACT_DIGITS) return undefined;
  let digits = 0;
  let decimalPlaces = 0;
  for (let index = start; index <= last; index++) {
    const digit = text.charCodeAt(index) - ZERO;
    if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
    else if (digit + ZERO === decimal.charCodeAt(0) && decimalPlaces === 0 && index > start && index < last) {
      decimalPlaces = last - index;
    } else return undefined;
  }
  const magnitude = decimalPlaces === 0 ? digits : digits / POWERS_OF_TEN[decimalPlaces];
  return start === 1 && magnitude !== 0 ? -magnitude : magnitude;
}

function isCurrency(symbol: string): boolean {
  return !/^[A-Z]{3}$/.test(symbol) || isCurrencyCode(symbol);
}

interface ParsedDigits {
  /** Digits with at most one dot. */
  mantissa: string;
  exponent: number;
  decimal: ParsedNumber["decimal"];
}

function parseDigits(text: string, knownMark?: DecimalMark): ParsedDigits | undefined {
  const scientific = SCIENTIFIC.exec(text);
  if (scientific) {
    return { mantissa: scientific[1].replace(",", "."), exponent: Number(scientific[2]), decimal: undefined };
  }
  const detectedMark = detectDecimalMark(text);
  const mark = knownMark ?? (detectedMark === "," ? "," : ".");
  const [whole, fraction = "", ...extra] = text.split(mark);
  if (extra.length > 0 || !/^\d*$/.test(fraction) || whole + fraction === "") return undefined;
  if (!/^\d*$/.test(whole) && !GROUPED.test(whole)) return undefined;
  return { mantissa: `${whole.replace(/\D/g, "")}.${fraction}`, exponent: 0, decimal: detectedMark };
}

function detectDecimalMark(digits: string): ParsedNumber["decimal"] {
  if (AMBIGUOUS_SEPARATOR.test(digits)) return "either";
  const marks = digits.match(/[.,]/g);
  if (!marks) return undefined;
  const last = marks[marks.length - 1] as DecimalMark;
  const repeated = marks.indexOf(last) < marks.length - 1;
  if (!repeated) return last;
  return last === "." ? "," : ".";
}

function toExactNumber(mantissa: string, exponent: number): number {
  const value = Number(`${mantissa}e${exponent}`);
  if (mantissa.length <= MAX_EXACT_DIGITS && Math.abs(exponent) < SAFE_EXPONENT) return value;
  const inputDigits = getSignificantDigits(mantissa);
  const roundTripsAt = (digits?: number): boolean =>
    inputDigits === getSignificantDigits(value.toExponential(digits).split("e")[0]);
  // Programs print a double with 17 digits, as in 0.10000000000000001, which loses nothing.
  const isExact = Number.isFinite(value) &&
    (roundTripsAt() ||
      (!Number.isInteger(value) && inputDigits.length <= 100 && roundTripsAt(inputDigits.length - 1)));
  if (!isExact) throw new CoercionError("has more digits than a number keeps; use a text column");
  return value;
}

function getSignificantDigits(mantissa: string): string {
  return mantissa.replace(".", "").replace(/^0+|0+$/g, "");
}
