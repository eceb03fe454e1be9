import { formatValue } from "../../errors.ts";
import type { ColumnType } from "../column_type.ts";
import { coerceDate, fromSerialCell, toSerialCell } from "../dates.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, RANGE_MENU_OPERATORS, TEXT_OPERATORS } from "../operators.ts";
import { parseDate, toInstant } from "../parsing/dates.ts";
import { isWhitespace } from "../text.ts";

export const datetimeType: ColumnType = {
  storage: "text",
  shape: "scalar",
  settings: [],
  isBlank: isWhitespace,
  coerce(value, _settings, context) {
    const parsed = coerceDate(value, context, "2026-09-30T14:00:00Z");
    if (parsed.truncated) context.warning ??= `${formatValue(value)} was cut to whole milliseconds`;
    return toInstant(parsed);
  },
  serialize: null,
  isSerializedInSql: true,
  formatText: String,
  parseText: (text) => text,

  operators: [...EQUALITY_OPERATORS, ...ORDER_OPERATORS, ...TEXT_OPERATORS],
  isOrdered: true,
  /** A date without a time covers all instants of that day in UTC. */
  coerceRange(operand) {
    const parsed = typeof operand === "string" ? parseDate(operand) : undefined;
    if (!parsed || parsed.time !== undefined) return undefined;
    return [`${parsed.date}T00:00:00.000Z`, `${parsed.date}T23:59:59.999Z`];
  },
  keyNormalizer: null,
  mergeValues: null,

  isFreeText: false,
  isSearchable: false,
  isNumeric: false,
  timeResolution: "millisecond",
  getSumScale: null,
  toAxisPosition: (stored) => Date.parse(stored as string),
  statistics: "sql_range",
  getChoices: () => undefined,

  cellParser: "calendar",
  isJudged: false,
  getJsonSchema: () => ({ type: "string", format: "date-time" }),
  spreadsheet: {
    toCell: toSerialCell,
    fromCell: fromSerialCell,
    getSheetsFormat: () => ({ type: "DATE_TIME", pattern: "yyyy-mm-dd hh:mm:ss" }),
    getXlsxFormat: () => 'yyyy-mm-dd hh:mm:ss "UTC"',
    headerNote: "Times are in UTC.",
  },
  display: {
    label: "time in UTC",
    formatValue: (value) => String(value).replace("T", " ").replace(/(?:\.000)?Z$/, ""),
    editor: "datetime_picker",
    menuOperators: RANGE_MENU_OPERATORS,
  },
};
