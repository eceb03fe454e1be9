import { formatValue } from "../../errors.ts";
import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { EQUALITY_OPERATORS, ORDER_OPERATORS, RANGE_MENU_OPERATORS } from "../operators.ts";
import { formatDuration, parseDuration } from "../parsing/durations.ts";
import { isWhitespace } from "../text.ts";

const DAY_SECONDS = 86_400;
/** About 3,000 years. Below it, a spreadsheet's 15-digit count of days still resolves a millisecond. */
const MAX_SECONDS = 1e11;
const ELAPSED_TIME_FORMAT = "[h]:mm:ss";

/** Stored as seconds, to the millisecond. */
export const durationType: ColumnType = {
  storage: "real",
  shape: "scalar",
  settings: [],
  isBlank: isWhitespace,
  coerce(value, _settings, context) {
    const seconds = typeof value === "string" ? parseDuration(value) : value;
    if (typeof seconds !== "number") {
      throw new CoercionError(
        'is not a duration; send one such as "1:02:03", "31:30" (h:mm), "2h 30m" or "90s"',
      );
    }
    if (!(Math.abs(seconds) < MAX_SECONDS)) {
      throw new CoercionError(`is over the limit of ${MAX_SECONDS} seconds`);
    }
    const rounded = Math.round(seconds * 1000) / 1000 + 0;
    if (Math.abs(rounded - seconds) > 1e-6) {
      context.warning ??= `${formatValue(value)} was rounded to whole milliseconds`;
    }
    return rounded;
  },
  serialize: (stored) => formatDuration(stored as number),
  isSerializedInSql: false,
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
  getSumScale: () => 3,
  toAxisPosition: Number,
  statistics: "numeric_range",
  getChoices: () => undefined,

  cellParser: "elapsed_time",
  isJudged: false,
  getJsonSchema: () => ({ type: "string", description: "h:mm:ss" }),
  spreadsheet: {
    toCell: (value) => (parseDuration(value as string) as number) / DAY_SECONDS,
    fromCell: (cell) => typeof cell === "number" ? Math.round(cell * DAY_SECONDS * 1000) / 1000 : cell,
    getSheetsFormat: () => ({ type: "TIME", pattern: ELAPSED_TIME_FORMAT }),
    getXlsxFormat: () => ELAPSED_TIME_FORMAT,
    headerNote: "Type a duration as h:mm:ss.",
  },
  display: {
    label: "duration, h:mm:ss",
    formatValue: String,
    editor: "line",
    menuOperators: RANGE_MENU_OPERATORS,
  },
};
