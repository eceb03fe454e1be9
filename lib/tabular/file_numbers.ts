/** Number formats that are accepted in files but not in tool calls, since they need the whole column as context. */
import { CoercionError, type DecimalMark } from "../values/mod.ts";
import { type ParsedNumber, parseNumber } from "../values/parsing/numbers.ts";

import { isCurrencyCode, isMarkOfCurrency, SYMBOL_CURRENCIES } from "../values/parsing/currencies.ts";

/** A debit or credit marker, written after an amount in place of a sign. */
export type AccountSide = "Dr" | "Cr";

export interface FileNumber extends ParsedNumber {
  /** If present, `value` is the absolute amount. */
  side?: AccountSide;
}

/** Requires two decimals, since "12 Dr" may be an address and "5 Cr" five crore. */
const DEBIT_CREDIT_SUFFIX = /^([^-−–(]*\d[.,]\d\d) ?\(?(?:(d[rb])|cr)\.?\)?$/i;
/** Soll and Haben, or débito and crédito. */
const DEBIT_CREDIT_LETTER = /^([^-−–(]*\d,\d\d) ?(?:([SD])|[HC])$/;
/**
 * A number with a footnote marker, or a flag such as "p" for provisional. Excluded are a letter after a small integer
 * (a house number) and a superscript after 10 (an exponent).
 */
const FOOTNOTED =
  /^(?!10[¹²³⁴-⁹])(.{0,40}\d%?)(?: ?(?:[*†‡]{1,3}|[¹²³⁴-⁹]|\[(?:[a-jn-z]|note \d+)\])|(?<=[.,]\d+%?|\d{4})(?: [bepru]{1,2}| ?\([a-jn-zEPR]\)))$/;

/** An amount followed by a note in brackets, such as "250.00 (refunded 40.00)". */
const WITH_NOTE = /^([^([]{0,40}[\d\p{Sc}%]) ?[([](?=[^()[\]]*\p{L}{3})[^()[\]]{3,200}[)\]]$/u;

/**
 * A currency symbol, a common code in either case, or any code that is set off as a unit. Other codes are words too,
 * such as "TOP" and "TRY".
 */
const HEADER_CURRENCY = new RegExp(
  "(?<!\\p{L})(?:[A-Z]{0,2}\\p{Sc}|[元円]|usd|eur|gbp|jpy|chf|inr|USD|EUR|GBP|JPY|CHF|INR|CAD|AUD|NZD|CNY|SEK|NOK|DKK|PLN|CZK|" +
    "(?<=[([]| / )(?!ALL)[A-Z]{3}(?=[)\\]]?$))(?![\\p{L}\\d])",
  "gu",
);

/** Like `parseNumber`, but accepts a debit or credit marker, and returns undefined if `text` would lose digits. */
export function parseNumberText(text: string, decimal?: DecimalMark): FileNumber | undefined {
  try {
    return parseNumber(text, decimal) ?? parseDebitCredit(text, decimal);
  } catch (error) {
    if (error instanceof CoercionError) return undefined;
    throw error;
  }
}

export function parseDebitCredit(text: string, decimal?: DecimalMark): FileNumber | undefined {
  const [, amount, debit] = DEBIT_CREDIT_SUFFIX.exec(text.trim()) ?? DEBIT_CREDIT_LETTER.exec(text.trim()) ??
    [];
  const number = amount === undefined ? undefined : parseNumber(amount, decimal);
  return number && { ...number, side: debit ? "Dr" : "Cr" };
}

/** Returns "12.5" for the `text` "12.5 [p]", or undefined if it has no footnote marker or note. */
export function stripFootnote(text: string): string | undefined {
  return (FOOTNOTED.exec(text) ?? WITH_NOTE.exec(text))?.[1];
}

/** Returns the currency symbol or code that the spreadsheet number `format` displays, if it has one. */
export function getFormatCurrency(format: string): string | undefined {
  const [positiveSection] = format.split(";");
  // `[$€-407]` is a symbol with a locale. `_x` and `*x` are padding, and other brackets are colours and conditions.
  const literal = /\[\$([^\]-]+)/.exec(positiveSection)?.[1] ??
    positiveSection.replace(/\[[^\]]*\]|[_*].|["\\#0?.,()+\s-]/g, "");
  return literal === "" ? undefined : parseNumberText(`1 ${literal}`)?.symbol;
}

/** Returns the one currency symbol or code that `header` names, as in "Amount (EUR)", "Betrag in €" or "price_usd". */
export function getHeaderCurrency(header: string): string | undefined {
  const symbols = header.matchAll(HEADER_CURRENCY)
    .map(([unit]) => parseNumberText(`1 ${unit.toUpperCase()}`)?.symbol).filter(Boolean).toArray();
  return symbols.length === 1 ? symbols[0] : undefined;
}

/** Returns the ISO code of the one currency that all `symbols` denote, if there is one. */
export function resolveCurrency(symbols: readonly string[]): string | undefined {
  const isDenoted = (code: string): boolean => symbols.every((symbol) => isMarkOfCurrency(symbol, code));
  const usual = symbols.map((symbol) => SYMBOL_CURRENCIES[symbol] ?? symbol).filter(isCurrencyCode).find(
    isDenoted,
  );
  if (usual || symbols.length === 0) return usual;
  const candidates = Intl.supportedValuesOf("currency").filter(isDenoted);
  return candidates.length === 1 ? candidates[0] : undefined;
}

export function getSignedValue({ value, side }: FileNumber, negativeSide: AccountSide): number {
  return side === negativeSide ? 0 - value : value;
}
