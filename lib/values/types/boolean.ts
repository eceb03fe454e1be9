import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS } from "../operators.ts";
import { UNFORMATTED_CELLS } from "../spreadsheet.ts";
import { isWhitespace } from "../text.ts";

const STORED_VALUES = new Map([
  ...["true", "yes", "y", "1"].map((word): [string, number] => [word, 1]),
  ...["false", "no", "n", "0"].map((word): [string, number] => [word, 0]),
]);

export const booleanType: ColumnType = {
  storage: "boolean",
  shape: "scalar",
  settings: [],
  isBlank: isWhitespace,
  coerce(value) {
    const stored = typeof value === "object"
      ? undefined
      : STORED_VALUES.get(String(value).trim().toLowerCase());
    if (stored === undefined) {
      throw new CoercionError("is not a boolean; send true/false, yes/no, y/n or 1/0");
    }
    return stored;
  },
  serialize: (stored) => stored === 1,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS],
  isOrdered: true,
  coerceRange: () => undefined,
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: false,
  isNumeric: false,
  timeResolution: null,
  getSumScale: null,
  toAxisPosition: null,
  statistics: "true_false_counts",
  getChoices: () => ["true", "false"],

  cellParser: "primitive",
  isJudged: true,
  getJsonSchema: () => ({ type: "boolean" }),
  spreadsheet: UNFORMATTED_CELLS,
  display: { label: "boolean", formatValue: String, editor: "checkbox", menuOperators: ["eq", "ne"] },
};
