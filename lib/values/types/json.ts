import { CoercionError } from "../coercion_error.ts";
import type { CellValue, ColumnType } from "../column_type.ts";
import { validateExactNumber } from "../numbers.ts";
import { EQUALITY_OPERATORS, TEXT_OPERATORS } from "../operators.ts";
import { isPlainObject, MAX_JSON_DEPTH, tryParseJson } from "../parsing/json.ts";
import { TEXT_CELLS } from "../spreadsheet.ts";
import { validateCellText } from "../text.ts";

export const jsonType: ColumnType = {
  storage: "text",
  shape: "document",
  settings: [],
  isBlank: () => false,
  coerce(value) {
    assertJsonValue(value, 0);
    return validateCellText(JSON.stringify(value));
  },
  serialize: (stored) => JSON.parse(stored as string),
  isSerializedInSql: true,
  formatText,
  parseText,

  operators: [...EQUALITY_OPERATORS, ...TEXT_OPERATORS],
  isOrdered: false,
  coerceRange: () => undefined,
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: false,
  isNumeric: false,
  timeResolution: null,
  getSumScale: null,
  toAxisPosition: null,
  statistics: "counts_only",
  getChoices: () => undefined,

  cellParser: "document",
  isJudged: true,
  getJsonSchema: () => ({}),
  spreadsheet: {
    ...TEXT_CELLS,
    // Import keeps cells in the Text format as text, instead of parsing them.
    getXlsxFormat: () => undefined,
    toCell: formatText,
    fromCell: (cell) => typeof cell === "string" ? parseText(cell) : cell,
  },
  display: { label: "json", formatValue: formatText, editor: "code", menuOperators: ["contains"] },
};

/** A string is quoted too, so that "1" and 1 differ. */
function formatText(value: CellValue): string {
  return JSON.stringify(value);
}

function parseText(text: string): unknown {
  const value = tryParseJson(text);
  if (value === undefined) throw new CoercionError("is not JSON; put text in double quotes");
  return value;
}

function assertJsonValue(value: unknown, depth: number): void {
  if (value === null || typeof value === "string" || typeof value === "boolean") return;
  if (typeof value === "number") return void validateExactNumber(value);
  if (!Array.isArray(value) && !isPlainObject(value)) throw new CoercionError("is not a JSON value");
  if (depth >= MAX_JSON_DEPTH) {
    throw new CoercionError(`is nested deeper than the limit of ${MAX_JSON_DEPTH} levels`);
  }
  for (const child of Object.values(value)) assertJsonValue(child, depth + 1);
}
