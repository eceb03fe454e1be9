/** The interface that each file in `types/` implements. Code outside `values/` reads these members, never a type's name. */
import type { Operator } from "./operators.ts";

/** A cell in its database form. Booleans are 1 and 0, dates and JSON are text, and null is an empty cell. */
export type StoredValue = string | number | null;

/** A cell in its API form. */
export type CellValue = string | number | boolean | null | CellValue[] | { [key: string]: CellValue };

/** A cell in a spreadsheet, where dates and durations are counts of days. */
export type SpreadsheetCell = string | number | boolean;

export type StorageClass = "text" | "integer" | "real" | "boolean";
export type DecimalMark = "." | ",";
export type DateOrder = "dmy" | "mdy" | "ymd";

/** The parts of a column's definition that restrict its values. */
export interface TypeSettings {
  options?: readonly string[] | null;
  scale?: number | null;
  /** An ISO 4217 code. */
  currency?: string | null;
}

/** Parse options, and state shared by the values of one column in one batch. */
export interface CoercionContext {
  /** Detected from a whole column of a file. If absent, it is detected for each value. */
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
  /** Parse "12%" as 0.12. False in tool calls, where it could also mean 12. */
  allowPercent?: boolean;
  /** The time that "now" and "today" mean, in milliseconds since the epoch. Absent for the cells of a file or spreadsheet. */
  now?: number;
  /** The first currency seen; a different one is rejected. */
  currency?: string;
  /** The first value that is valid only with a decimal comma. */
  decimalCommaExample?: string;
  /** The first value, such as "1,200", that is valid with either decimal mark. */
  ambiguousExample?: string;
  /** The first warning for the caller. */
  warning?: string;
}

/** Maps the variants of a key to one form. The function and the SQL function must agree. */
export interface KeyNormalizer {
  normalize(text: string): string;
  /** Returns the SQL, for both engines, that normalizes `expression`. It may use `expression` several times. */
  buildSql(expression: string): string;
  /** True if variants are always equal. If false, the sheet's `key_match` decides. */
  readonly isAlwaysApplied: boolean;
}

export interface SpreadsheetForm {
  /** Converts a non-null `value` to a cell. */
  toCell(value: CellValue): SpreadsheetCell;
  /** Converts a non-empty `cell` to an input of `coerce`. May throw a `CoercionError`. */
  fromCell(cell: SpreadsheetCell): unknown;
  /** Returns a `NumberFormat` of the Google Sheets API, or undefined for the automatic format. */
  getSheetsFormat(settings: TypeSettings): { type: string; pattern: string } | undefined;
  /** Returns an xlsx format code, or undefined for the General format. */
  getXlsxFormat(settings: TypeSettings): string | undefined;
  /** A sentence for the note on the column's header. */
  readonly headerNote: string | null;
}

export interface DisplayForm {
  /** The type's name in a form's hint. */
  readonly label: string;
  /** Formats a non-null `value` for reading. The result need not parse back. */
  formatValue(value: CellValue, settings: TypeSettings): string;
  /** The kind of control that edits a value. */
  readonly editor:
    | "textarea"
    | "line"
    | "decimal"
    | "date_picker"
    | "datetime_picker"
    | "checkbox"
    | "dropdown"
    | "checklist"
    | "code";
  /** The operators that a filter menu offers, the default first. */
  readonly menuOperators: readonly Operator[];
}

/** Every member is required, so a new type cannot inherit a behaviour by omission. */
export interface ColumnType {
  // Storage and conversion

  readonly storage: StorageClass;
  /** The form of an API value: a primitive, a list of options, or any JSON. Only a scalar can be a key. */
  readonly shape: "scalar" | "list" | "document";
  /** The settings that a column may have. If `options` is listed, it is mandatory. */
  readonly settings: readonly (keyof TypeSettings)[];
  /** Whether the input `text` means an empty cell. */
  isBlank(text: string): boolean;
  /** Converts a non-blank input `value` to its stored form, or throws a `CoercionError`. */
  coerce(value: unknown, settings: TypeSettings, context: CoercionContext): StoredValue;
  /** Converts a stored value to its API form. Null if the two forms are the same. */
  readonly serialize: ((stored: string | number) => CellValue) | null;
  /** Whether a result of callers' SQL is given in the API form rather than the stored form. */
  readonly isSerializedInSql: boolean;
  /** Formats a non-null `value` as lossless text, for CSV, the clipboard or an editor. */
  formatText(value: CellValue): string;
  /** The inverse of `formatText`: converts `text` to an input of `coerce`. May throw a `CoercionError`. */
  parseText(text: string): unknown;

  // Comparison

  readonly operators: readonly Operator[];
  /** Whether the order of stored values is meaningful. */
  readonly isOrdered: boolean;
  /**
   * Returns the first and last stored value that a filter's `operand` covers, such as the instants of a day.
   * For an operand between two stored values, `first` is greater than `last`. Undefined means: use `coerce`.
   */
  coerceRange(
    operand: unknown,
    settings: TypeSettings,
    context: CoercionContext,
  ): [first: string | number, last: string | number] | undefined;
  /** Null if equal keys always have the same stored value. */
  readonly keyNormalizer: KeyNormalizer | null;
  /** Combines the non-empty stored values of merged rows. Null if one of them has to be chosen. */
  readonly mergeValues:
    | ((values: readonly (string | number)[], settings: TypeSettings) => StoredValue)
    | null;

  // Classification

  /** Accepts any string as it is, so values may have spelling variants or be only whitespace. */
  readonly isFreeText: boolean;
  /** Whether fuzzy search reads the column by default. */
  readonly isSearchable: boolean;
  /** Whether API values are numbers. */
  readonly isNumeric: boolean;
  /** The resolution of a type whose stored values are ISO 8601 points in time; otherwise null. */
  readonly timeResolution: "day" | "millisecond" | null;
  /** Returns the decimal places of stored values, or null if they are not fixed. Null if the type has no sum. */
  readonly getSumScale: ((settings: TypeSettings) => number | null) | null;
  /** Maps a stored value onto a numeric axis, for histograms and `time_column`. Null for a categorical type. */
  readonly toAxisPosition: ((stored: string | number) => number) | null;
  /** The statistics that `describe_sheet` computes. */
  readonly statistics:
    | "top_values_and_variants"
    | "top_values"
    | "top_elements"
    | "true_false_counts"
    | "numeric_range"
    | "day_range"
    | "sql_range"
    | "counts_only";
  /** Returns all valid values (for a list, elements) as text, or undefined if they cannot be enumerated. */
  getChoices(settings: TypeSettings): readonly string[] | undefined;

  // Interfaces

  /** How a file's cell is prepared for `coerce`, on import and when a model's answer is verified. */
  readonly cellParser:
    | "verbatim"
    | "label"
    | "amount"
    | "calendar"
    | "elapsed_time"
    | "primitive"
    | "document";
  /** Whether a model may choose a value by judgement, rather than copy it from a cell. */
  readonly isJudged: boolean;
  /** Returns the JSON Schema of a non-null API value. */
  getJsonSchema(settings: TypeSettings): Record<string, unknown>;
  readonly spreadsheet: SpreadsheetForm;
  readonly display: DisplayForm;
}
