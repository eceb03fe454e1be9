/** What is known, without running a query, about the values of an expression. */
import { type Engine, parseWordSet } from "./tokens.ts";

export type ValueType =
  | "null"
  | "boolean"
  | "integer"
  | "number"
  | "text"
  /** Text of the form 2026-09-30. */
  | "date"
  /** Text of the stored form 2026-09-30T14:00:00.000Z. */
  | "datetime"
  /** Text that is a stored datetime in some rows, and may have another form in others. */
  | "mixed_datetime"
  /** One of PostgreSQL's own date and time types. */
  | "native_time"
  | "unknown";

export interface ValueInfo {
  type: ValueType;
  /** The table column that the values are copied from. For a compound query, that of its first SELECT. */
  origin?: { table: string; column: string };
  /** The name of a column of text whose values the expression can pass on unchanged. */
  textColumn?: string;
}

export const UNKNOWN: ValueInfo = { type: "unknown" };

/** The functions that return one of their arguments. */
export const CHOICE_FUNCTIONS: ReadonlySet<string> = parseWordSet("coalesce ifnull min max least greatest");
/** The functions that return their first argument, of this row or another. */
export const FIRST_ARGUMENT_FUNCTIONS: ReadonlySet<string> = parseWordSet(
  "nullif lag lead first_value last_value nth_value",
);

const COMMON_RESULT_TYPES = indexByName({
  integer:
    `count length instr year days_between row_number rank dense_rank ntile unixepoch json_array_length`,
  number:
    `sum total avg median percentile stddev round abs floor ceil ceiling trunc sqrt exp ln log10 pow power mod
    julianday percent_rank cume_dist`,
  text:
    `lower upper trim ltrim rtrim substr substring replace norm concat concat_ws format printf strftime to_char
    group_concat string_agg quarter month week`,
  date: "today day",
  datetime: "datetime",
});
const RESULT_TYPES: Record<Engine, ReadonlyMap<string, ValueType>> = {
  sqlite: indexByName({ date: "date current_date", datetime: "now current_timestamp" }),
  postgres: indexByName({
    native_time:
      `now current_timestamp current_date localtimestamp date date_trunc date_bin make_date make_timestamp
      to_date to_timestamp`,
  }),
};
const CAST_TYPES = indexByName({
  integer: "int integer bigint smallint int4 int8",
  number: "real float float8 double numeric decimal",
  text: "text varchar",
});
const NATIVE_TIME_TYPES = parseWordSet("date timestamp timestamptz interval");

function indexByName(namesByType: Partial<Record<ValueType, string>>): ReadonlyMap<string, ValueType> {
  return new Map(
    Object.entries(namesByType).flatMap(([type, names]) =>
      [...parseWordSet(names)].map((name) => [name, type as ValueType] as const)
    ),
  );
}

export function getFunctionResultType(name: string, engine: Engine): ValueType {
  return RESULT_TYPES[engine].get(name) ?? COMMON_RESULT_TYPES.get(name) ?? "unknown";
}

export function getCastResultType(typeName: string, engine: Engine): ValueType {
  if (engine === "postgres" && NATIVE_TIME_TYPES.has(typeName)) return "native_time";
  return CAST_TYPES.get(typeName) ?? "unknown";
}

export function isNumeric({ type }: ValueInfo): boolean {
  return type === "integer" || type === "number";
}

export function isDatetimeText({ type }: ValueInfo): boolean {
  return type === "datetime" || type === "mixed_datetime";
}

export function isText(value: ValueInfo): boolean {
  return value.type === "text" || value.type === "date" || isDatetimeText(value);
}

/** Describes an expression whose value is that of any one of `alternatives`. */
export function mergeAlternatives(alternatives: readonly ValueInfo[]): ValueInfo {
  const values = alternatives.filter(({ type }) => type !== "null");
  const textColumn = values.find((value) => value.textColumn !== undefined)?.textColumn;
  const types = new Set(values.map(({ type }) => type));
  if (types.size <= 1) return { type: values[0]?.type ?? "null", textColumn };
  if (values.some(isDatetimeText)) return { type: "mixed_datetime", textColumn };
  if (types.has("native_time")) return { type: "native_time", textColumn };
  return { type: values.every(isNumeric) ? "number" : values.every(isText) ? "text" : "unknown", textColumn };
}
