/** The currency that a symbol means when the column does not specify one. */
export const SYMBOL_CURRENCIES: Readonly<Record<string, string>> = {
  "$": "USD",
  "US$": "USD",
  "€": "EUR",
  "£": "GBP",
  "¥": "JPY",
  "₹": "INR",
};

/** Local symbols that `Intl` does not give for English. */
const LOCAL_SYMBOLS: Readonly<Record<string, readonly string[]>> = {
  CHF: ["Fr"],
  CNY: ["元"],
  INR: ["Rs"],
  JPY: ["円"],
  KRW: ["원"],
  RUB: ["руб"],
  TWD: ["元"],
};

let currencyCodes: Set<string> | undefined;
const symbolsByCode = new Map<string, readonly string[]>();

/** Whether `code` is an ISO 4217 code, in upper case. */
export function isCurrencyCode(code: string): boolean {
  currencyCodes ??= new Set(Intl.supportedValuesOf("currency"));
  return currencyCodes.has(code);
}

/** Returns the symbol of the currency `code` in English text, such as "€" or "CA$", or else `code` itself. */
export function getCurrencySymbol(code: string): string {
  return getSymbols(code)[0];
}

/** Whether `symbol` can denote the currency `code`: "$", "C$" and "CAD" all can denote CAD. */
export function isMarkOfCurrency(symbol: string, code: string): boolean {
  // The usual cases avoid `Intl.NumberFormat`, whose first use takes tens of milliseconds.
  if (symbol === code || SYMBOL_CURRENCIES[symbol] === code) return true;
  const symbols = getSymbols(code);
  if (symbols.includes(symbol.replace(/\.$/, ""))) return true;
  const [, prefix, sign] = /^([A-Z]{1,2})(\p{Sc})$/u.exec(symbol) ?? [];
  return prefix !== undefined && code.startsWith(prefix) && symbols.includes(sign);
}

function getSymbols(code: string): readonly string[] {
  let symbols = symbolsByCode.get(code);
  if (!symbols) {
    symbols = (["symbol", "narrowSymbol"] as const).map((currencyDisplay) =>
      new Intl.NumberFormat("en", { style: "currency", currency: code, currencyDisplay }).formatToParts(0)
        .find(({ type }) => type === "currency")?.value ?? code
    ).concat(LOCAL_SYMBOLS[code] ?? []);
    symbolsByCode.set(code, symbols);
  }
  return symbols;
}
