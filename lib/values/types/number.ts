import { CoercionError } from "../coercion_error.ts";
import type { ColumnType, TypeSettings } from "../column_type.ts";
import { coerceNumber } from "../numbers.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, RANGE_MENU_OPERATORS } from "../operators.ts";
import { getCurrencySymbol } from "../parsing/currencies.ts";
import { UNFORMATTED_CELLS } from "../spreadsheet.ts";
import { isWhitespace } from "../text.ts";

/** A double distinguishes all decimals of up to 15 digits. */
const MAX_SCALED_UNITS = 1e15;

const formatsByScale = new Map<number, Intl.NumberFormat>();

export const numberType: ColumnType = {
  storage: "real",
  shape: "scalar",
  settings: ["scale", "currency"],
  isBlank: isWhitespace,
  coerce(value, { scale, currency }, context) {
    const number = coerceNumber(value, context, currency);
    return typeof scale === "number" ? validateScale(number, scale, typeof value === "number") : number;
  },
  serialize: null,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS],
  isOrdered: true,
  coerceRange(operand, { currency }, context) {
    // A bound may have more decimal places than the column's scale.
    const bound = coerceNumber(operand, context, currency);
    return [bound, bound];
  },
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: false,
  isNumeric: true,
  timeResolution: null,
  getSumScale: ({ scale }) => scale ?? null,
  toAxisPosition: Number,
  statistics: "numeric_range",
  getChoices: () => undefined,

  cellParser: "amount",
  isJudged: false,
  getJsonSchema: () => ({ type: "number" }),
  spreadsheet: {
    ...UNFORMATTED_CELLS,
    getSheetsFormat(settings) {
      const pattern = getCurrencyPattern(settings);
      if (pattern) return { type: "CURRENCY", pattern };
      return settings.scale
        ? { type: "NUMBER", pattern: `#,##0${getFractionPattern(settings.scale)}` }
        : undefined;
    },
    getXlsxFormat: (settings) =>
      getCurrencyPattern(settings) ?? (settings.scale ? `0${getFractionPattern(settings.scale)}` : undefined),
  },
  display: {
    label: "number",
    formatValue: (value, { scale, currency }) =>
      formatGrouped(value as number, scale ?? 0).replace(/^-?/, (sign) => sign + getCurrencyPrefix(currency)),
    editor: "decimal",
    menuOperators: RANGE_MENU_OPERATORS,
  },
};

/**
 * Returns `value` if it has at most `scale` decimal places, and otherwise throws. If `maybeComputed`, floating-point
 * rounding error is removed first: 100.3 - 100.2 is 0.09999999999999432.
 */
function validateScale(value: number, scale: number, maybeComputed: boolean): number {
  const factor = 10 ** scale;
  const scaled = value * factor;
  const units = Math.round(scaled);
  if (Math.abs(units) >= MAX_SCALED_UNITS) {
    throw new CoercionError(`is too large to keep exactly at scale ${scale}`);
  }
  if (units / factor !== value) {
    const tolerance = Math.min(0.09, Math.max(1e-6, Math.abs(scaled) * 4 * Number.EPSILON));
    const isRoundingError = maybeComputed && Number(value.toPrecision(12)) !== value &&
      Math.abs(scaled - units) <= tolerance;
    if (!isRoundingError) throw new CoercionError(`has more than ${scale} decimal places; round it first`);
  }
  return units / factor + 0;
}

/** Formats `value` with thousands separators and at least `scale` decimal places, in every locale as `coerce` reads it. */
function formatGrouped(value: number, scale: number): string {
  if (String(value).includes("e")) return String(value);
  let format = formatsByScale.get(scale);
  if (!format) {
    format = new Intl.NumberFormat("en-US", { minimumFractionDigits: scale, maximumFractionDigits: 30 });
    formatsByScale.set(scale, format);
  }
  return format.format(value);
}

function getCurrencyPrefix(currency: string | null | undefined): string {
  if (!currency) return "";
  const symbol = getCurrencySymbol(currency);
  return /\p{Sc}$/u.test(symbol) && symbol.length <= 3 ? symbol : `${currency} `;
}

/** Without a scale, the pattern has optional decimal places, so that it hides no digit of an amount. */
function getCurrencyPattern({ currency, scale }: TypeSettings): string | undefined {
  if (!currency) return undefined;
  return `"${getCurrencyPrefix(currency)}"#,##0${
    typeof scale === "number" ? getFractionPattern(scale) : ".00####"
  }`;
}

function getFractionPattern(scale: number): string {
  return scale === 0 ? "" : `.${"0".repeat(scale)}`;
}
