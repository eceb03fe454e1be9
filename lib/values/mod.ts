/** The registry of column types. Tool calls, imports and mirrored edits all convert cells through it. */
import { formatValue } from "../errors.ts";
import type { CellValue, CoercionContext, ColumnType, StoredValue, TypeSettings } from "./column_type.ts";
import { booleanType } from "./types/boolean.ts";
import { dateType } from "./types/date.ts";
import { datetimeType } from "./types/datetime.ts";
import { durationType } from "./types/duration.ts";
import { emailType } from "./types/email.ts";
import { integerType } from "./types/integer.ts";
import { jsonType } from "./types/json.ts";
import { multiSelectType } from "./types/multi_select.ts";
import { numberType } from "./types/number.ts";
import { selectType } from "./types/select.ts";
import { textType } from "./types/text.ts";
import { urlType } from "./types/url.ts";

export * from "./column_type.ts";
export { CoercionError, tryCoerce } from "./coercion_error.ts";

export const COLUMN_TYPES = {
  text: textType,
  number: numberType,
  integer: integerType,
  boolean: booleanType,
  date: dateType,
  datetime: datetimeType,
  select: selectType,
  multi_select: multiSelectType,
  email: emailType,
  url: urlType,
  duration: durationType,
  json: jsonType,
} as const;

export type TypeName = keyof typeof COLUMN_TYPES;
export const TYPE_NAMES = Object.keys(COLUMN_TYPES) as [TypeName, ...TypeName[]];

/** The part of a column's definition that decides which values are valid. */
export interface ValueRules extends TypeSettings {
  type: TypeName;
}

export function getColumnType(column: { readonly type: TypeName }): ColumnType {
  return COLUMN_TYPES[column.type];
}

/** Whether the input `value` means an empty cell in a column of `type`. */
export function isBlank(value: unknown, type: TypeName): boolean {
  return typeof value === "string"
    ? COLUMN_TYPES[type].isBlank(value)
    : value === null || value === undefined;
}

/** Returns the stored form of `value`, or throws a `CoercionError`. Pass one `context` for a column's whole batch. */
export function coerceValue(value: unknown, rules: ValueRules, context: CoercionContext = {}): StoredValue {
  return isBlank(value, rules.type) ? null : getColumnType(rules).coerce(value, rules, context);
}

/** Returns the API form of `stored`. */
export function serializeValue(stored: StoredValue, type: TypeName): CellValue {
  const { serialize } = COLUMN_TYPES[type];
  return stored === null || !serialize ? stored : serialize(stored);
}

/** Formats `stored`, a cell of `column`, for a message. */
export function formatStoredValue(stored: StoredValue, column: { readonly type: TypeName }): string {
  return formatValue(serializeValue(stored, column.type));
}
