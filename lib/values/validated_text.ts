import type { ColumnType } from "./column_type.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, TEXT_OPERATORS } from "./operators.ts";
import { TEXT_CELLS } from "./spreadsheet.ts";
import { isWhitespace } from "./text.ts";

/** Returns the members that all types of validated, single-line text share. `jsonFormat` is a JSON Schema format. */
export function defineValidatedText(
  label: string,
  jsonFormat: string,
): Omit<ColumnType, "coerce" | "keyNormalizer"> {
  return {
    storage: "text",
    shape: "scalar",
    settings: [],
    isBlank: isWhitespace,
    serialize: null,
    isSerializedInSql: true,
    formatText: String,
    parseText: (text) => text,

    operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS, ...TEXT_OPERATORS],
    isOrdered: true,
    coerceRange: () => undefined,
    mergeValues: null,

    isFreeText: false,
    isSearchable: true,
    isNumeric: false,
    timeResolution: null,
    getSumScale: null,
    toAxisPosition: null,
    statistics: "top_values",
    getChoices: () => undefined,

    cellParser: "label",
    isJudged: false,
    getJsonSchema: () => ({ type: "string", format: jsonFormat }),
    spreadsheet: TEXT_CELLS,
    display: {
      label,
      formatValue: String,
      editor: "line",
      menuOperators: ["contains", "eq", "ne", "starts_with"],
    },
  };
}
