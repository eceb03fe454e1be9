import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { coerceDate, fromSerialCell, toSerialCell } from "../dates.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, RANGE_MENU_OPERATORS, TEXT_OPERATORS } from "../operators.ts";
import { isWhitespace } from "../text.ts";

export const dateType: ColumnType = {
  storage: "text",
  shape: "scalar",
  settings: [],
  isBlank: isWhitespace,
  coerce(value, _settings, context) {
    const { date, time } = coerceDate(value, context, "2026-09-30");
    if (time) throw new CoercionError(`has a time of day; send ${date}, or use a datetime column`);
    return date;
  },
  serialize: null,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS, ...TEXT_OPERATORS],
  isOrdered: true,
  coerceRange: () => undefined,
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: false,
  isNumeric: false,
  timeResolution: "day",
  getSumScale: null,
  toAxisPosition: (stored) => Date.parse(stored as string),
  statistics: "day_range",
  getChoices: () => undefined,

  cellParser: "calendar",
  isJudged: false,
  getJsonSchema: () => ({ type: "string", format: "date" }),
  spreadsheet: {
    toCell: toSerialCell,
    fromCell: fromSerialCell,
    getSheetsFormat: () => ({ type: "DATE", pattern: "yyyy-mm-dd" }),
    getXlsxFormat: () => "yyyy-mm-dd",
    headerNote: null,
  },
  display: { label: "date", formatValue: String, editor: "date_picker", menuOperators: RANGE_MENU_OPERATORS },
};
