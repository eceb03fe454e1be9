import { normalize } from "../../match/normalize.ts";
import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { validateExactNumber } from "../numbers.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, TEXT_OPERATORS } from "../operators.ts";
import { TEXT_CELLS } from "../spreadsheet.ts";
import { foldCase, validateCellText } from "../text.ts";

/** Punctuation distinguishes email addresses, so they ignore only case. The result is stored in key tables. */
function normalizeTextKey(text: string): string {
  if (!text.includes("@")) return normalize(text);
  const trimmed = text.replace(/^ +|(?<! ) +$/g, "");
  return !trimmed.includes(" ") && /.@./su.test(trimmed) ? foldCase(trimmed) : normalize(text);
}

function buildNormalizedTextKey(expression: string): string {
  const trimmed = `trim(${expression})`;
  return `CASE WHEN ${trimmed} LIKE '%_@_%' AND ${trimmed} NOT LIKE '% %' THEN lower_any(${trimmed})
    ELSE norm(${expression}) END`;
}

export const textType: ColumnType = {
  storage: "text",
  shape: "scalar",
  settings: [],
  isBlank: (text) => text === "",
  coerce(value) {
    if (typeof value === "number") return String(validateExactNumber(value));
    if (typeof value === "string") return validateCellText(value);
    throw new CoercionError("is not text; send a string, or use a boolean or json column");
  },
  serialize: null,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS, ...TEXT_OPERATORS],
  isOrdered: true,
  coerceRange: () => undefined,
  keyNormalizer: { normalize: normalizeTextKey, buildSql: buildNormalizedTextKey, isAlwaysApplied: false },
  mergeValues: null,

  isFreeText: true,
  isSearchable: true,
  isNumeric: false,
  timeResolution: null,
  getSumScale: null,
  toAxisPosition: null,
  statistics: "top_values_and_variants",
  getChoices: () => undefined,

  cellParser: "verbatim",
  isJudged: false,
  getJsonSchema: () => ({ type: "string" }),
  spreadsheet: {
    ...TEXT_CELLS,
    fromCell: (cell) => typeof cell === "boolean" ? String(cell).toUpperCase() : cell,
  },
  display: {
    label: "text",
    formatValue: String,
    editor: "textarea",
    menuOperators: ["contains", "eq", "ne", "normalized_eq", "fuzzy", "starts_with"],
  },
};
