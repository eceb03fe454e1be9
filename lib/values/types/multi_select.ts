import { formatValue } from "../../errors.ts";
import type { CellValue, ColumnType, StoredValue } from "../column_type.ts";
import { EQUALITY_OPERATORS, LIST_OPERATORS } from "../operators.ts";
import { coerceOption, findOption } from "../options.ts";
import { tryParseJson } from "../parsing/json.ts";
import { TEXT_CELLS } from "../spreadsheet.ts";
import { isWhitespace } from "../text.ts";

const SEPARATOR = /[,;\n]/;

/** Stored as a JSON array in the order of the column's options, so that equal sets have equal text. */
export const multiSelectType: ColumnType = {
  storage: "text",
  shape: "list",
  settings: ["options"],
  isBlank: isWhitespace,
  coerce(value, settings) {
    const options = settings.options ?? [];
    const elements = splitElements(value, options);
    const selected = elements.map((element) =>
      coerceOption(element, options, element === value ? "is" : `contains ${formatValue(element)}, which is`)
    );
    return storeElements(selected, options);
  },
  serialize: parseElements,
  isSerializedInSql: true,
  formatText,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...LIST_OPERATORS, "contains"],
  isOrdered: false,
  coerceRange: () => undefined,
  keyNormalizer: null,
  mergeValues: (values, { options }) => storeElements(values.flatMap(parseElements), options ?? []),

  isFreeText: false,
  isSearchable: false,
  isNumeric: false,
  timeResolution: null,
  getSumScale: null,
  toAxisPosition: null,
  statistics: "top_elements",
  getChoices: ({ options }) => options ?? undefined,

  cellParser: "label",
  isJudged: true,
  getJsonSchema: ({ options }) => ({
    type: "array",
    items: { type: "string", ...(options && { enum: options }) },
  }),
  spreadsheet: { ...TEXT_CELLS, toCell: formatText, headerNote: "Separate several options with commas." },
  display: {
    label: "any of the options",
    formatValue: (value) => (value as string[]).join(", "),
    editor: "checklist",
    menuOperators: LIST_OPERATORS,
  },
};

function parseElements(stored: string | number): string[] {
  return JSON.parse(stored as string);
}

function storeElements(selected: readonly string[], options: readonly string[]): StoredValue {
  const unique = new Set(selected);
  return unique.size === 0 ? null : JSON.stringify(options.filter((option) => unique.has(option)));
}

/** Accepts a list, the JSON text of a list, one option, or options separated by commas or semicolons. */
function splitElements(value: unknown, options: readonly string[]): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (typeof value !== "string" || options.includes(value)) return [value];
  const parsed = tryParseJson(value);
  if (Array.isArray(parsed)) return parsed;
  const parts = value.split(SEPARATOR).map((part) => part.trim()).filter((part) => part !== "");
  // Normalization drops commas, so the parts are tried first: "New, York" must not become the option "New York".
  const isList = parts.every((part) => findOption(part, options) !== undefined);
  return isList || findOption(value, options) === undefined ? parts : [value];
}

/** Falls back to JSON if splitting the joined text would give other elements. */
function formatText(value: CellValue): string {
  const elements = value as string[];
  const isAmbiguous = elements.some((element) => SEPARATOR.test(element) || element.startsWith("["));
  return isAmbiguous ? JSON.stringify(elements) : elements.join(", ");
}
