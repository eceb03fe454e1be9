import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { coerceNumber, createPrecisionError } from "../numbers.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, RANGE_MENU_OPERATORS } from "../operators.ts";
import { UNFORMATTED_CELLS } from "../spreadsheet.ts";
import { isWhitespace } from "../text.ts";

export const integerType: ColumnType = {
  storage: "integer",
  shape: "scalar",
  settings: [],
  isBlank: isWhitespace,
  coerce: (value, _settings, context) => validateInteger(coerceNumber(value, context)),
  serialize: null,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS],
  isOrdered: true,
  coerceRange(operand, _settings, context) {
    const bound = coerceNumber(operand, context);
    return [validateInteger(Math.ceil(bound)), validateInteger(Math.floor(bound))];
  },
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: false,
  isNumeric: true,
  timeResolution: null,
  getSumScale: () => 0,
  toAxisPosition: Number,
  statistics: "numeric_range",
  getChoices: () => undefined,

  cellParser: "amount",
  isJudged: false,
  getJsonSchema: () => ({ type: "integer" }),
  spreadsheet: UNFORMATTED_CELLS,
  // No thousands separators, since many integers are years, codes and ids.
  display: { label: "integer", formatValue: String, editor: "decimal", menuOperators: RANGE_MENU_OPERATORS },
};

function validateInteger(value: number): number {
  if (!Number.isInteger(value)) {
    throw new CoercionError("is not a whole number; use a number column for fractions");
  }
  if (!Number.isSafeInteger(value)) throw createPrecisionError();
  return value + 0;
}
