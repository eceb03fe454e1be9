import type { ColumnType } from "../column_type.ts";
import { EQUALITY_OPERATORS, TEXT_OPERATORS } from "../operators.ts";
import { coerceOption } from "../options.ts";
import { TEXT_CELLS } from "../spreadsheet.ts";
import { isWhitespace } from "../text.ts";

export const selectType: ColumnType = {
  storage: "text",
  shape: "scalar",
  settings: ["options"],
  isBlank: isWhitespace,
  coerce: (value, { options }) => coerceOption(value, options ?? []),
  serialize: null,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...TEXT_OPERATORS],
  isOrdered: false,
  coerceRange: () => undefined,
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: true,
  isNumeric: false,
  timeResolution: null,
  getSumScale: null,
  toAxisPosition: null,
  statistics: "top_values",
  getChoices: ({ options }) => options ?? undefined,

  cellParser: "label",
  isJudged: true,
  getJsonSchema: ({ options }) => ({ type: "string", ...(options && { enum: options }) }),
  spreadsheet: TEXT_CELLS,
  display: { label: "select", formatValue: String, editor: "dropdown", menuOperators: ["eq", "ne"] },
};
