import type { PhysicalColumn } from "../../db/driver.ts";
import type { Sql } from "../../db/sql.ts";
import { getColumnType, type StoredValue, type TypeName } from "../../values/mod.ts";
import type { ViewDefinition } from "./view.ts";

export const STATUSES = ["active", "draft", "deprecated", "archived"] as const;
export const KEY_MATCHES = ["exact", "normalized"] as const;
export const MAX_COLUMNS = 1000;

export interface Column {
  /** Never reused within a sheet. Columns are listed in order of id. System columns have negative ids. */
  readonly id: number;
  readonly name: string;
  readonly label: string | null;
  readonly type: TypeName;
  readonly description: string | null;
  readonly required: boolean;
  readonly options: readonly string[] | null;
  readonly default: StoredValue;
  readonly scale: number | null;
  /** An ISO 4217 code. */
  readonly currency: string | null;
  /** Present if the values are not stored: the SQL that computes them in one call, and the formula if it is one. */
  readonly computed?: { readonly sql: Sql; readonly formula?: Formula };
  /** The id of the sheet whose key this column's values must be. */
  readonly references: number | null;
  /**
   * Null if a caller declared the type. `inferred` if import chose it from values, so that later imports may widen it.
   * `pending` if import created the column without values, so that the first ones decide it.
   */
  readonly typeOrigin: "inferred" | "pending" | null;
}

/** Binds a name in an expression, from `start` to `end`, to a column, or with a null `columnId` to a sheet. */
export interface Binding {
  readonly start: number;
  readonly end: number;
  readonly sheetId: number;
  readonly columnId: number | null;
}

/** An expression as its author wrote it. `bindings` decide what its names mean, so that a rename changes nothing here. */
export interface BoundExpression {
  readonly text: string;
  /** Null only in a draft whose names have not been resolved yet. */
  readonly bindings: readonly Binding[] | null;
  /** Whether `text` itself calls `today()` or `now()`. */
  readonly usesClock: boolean;
}

/** A column that is computed on read. It takes its id from the same sequence as the stored columns. */
export interface Formula
  extends Pick<Column, "id" | "name" | "label" | "description" | "options" | "scale" | "currency"> {
  readonly expression: BoundExpression;
  /** A null type, like null `options`, `scale` or `currency`, is inferred from the expression. */
  readonly type: TypeName | null;
}

export interface Check {
  readonly name: string;
  readonly expression: BoundExpression;
  readonly message: string | null;
}

export interface SheetSettings {
  readonly slug: string;
  readonly name: string;
  readonly description: string | null;
  readonly aliases: readonly string[];
  readonly status: (typeof STATUSES)[number];
  readonly keyColumn: number | null;
  readonly uniqueKey: boolean;
  readonly keyMatch: (typeof KEY_MATCHES)[number] | null;
  readonly timeColumn: number | null;
  readonly mirror: boolean;
  /** The entity's name, if a config file declared the sheet. The keys of such a sheet cannot change. */
  readonly entity: string | null;
  readonly dropped: boolean;
  /** Set if this is a saved view, which has no table and no stored columns. */
  readonly view: ViewDefinition | null;
  /** In order of id. As settings, formulas are logged and undone without touching the sheet's table or rows. */
  readonly formulas: readonly Formula[];
  readonly checks: readonly Check[];
}

export interface Sheet extends SheetSettings {
  readonly id: number;
  /** The stored columns. `getReadableColumns` adds the formula columns. */
  readonly columns: readonly Column[];
}

export const COLUMN_DEFAULTS = {
  label: null,
  description: null,
  required: false,
  options: null,
  default: null,
  scale: null,
  currency: null,
  references: null,
  typeOrigin: null,
} as const;

export const ID = defineSystemColumn(-1, "_id", "integer");
export const VERSION = defineSystemColumn(-2, "_version", "integer");
export const CREATED_AT = defineSystemColumn(-3, "_created_at", "datetime");
export const CREATED_BY = defineSystemColumn(-4, "_created_by", "text");
export const UPDATED_AT = defineSystemColumn(-5, "_updated_at", "datetime");
export const UPDATED_BY = defineSystemColumn(-6, "_updated_by", "text");
export const SYSTEM_COLUMNS: readonly Column[] = [
  ID,
  VERSION,
  CREATED_AT,
  CREATED_BY,
  UPDATED_AT,
  UPDATED_BY,
];

function defineSystemColumn(id: number, name: string, type: TypeName): Column {
  return { ...COLUMN_DEFAULTS, id, name, type, required: true };
}

export function getAllColumns(sheet: Sheet): Column[] {
  return [...sheet.view ? [] : SYSTEM_COLUMNS, ...sheet.columns];
}

export function getColumnById(sheet: Sheet, id: number | null): Column | undefined {
  return id === null
    ? undefined
    : (id < 0 ? SYSTEM_COLUMNS : sheet.columns).find((column) => column.id === id);
}

export function getKeyColumn(sheet: Sheet): Column | undefined {
  return getColumnById(sheet, sheet.keyColumn);
}

export function getSheetSettings({ id: _id, columns: _columns, ...settings }: Sheet): SheetSettings {
  return settings;
}

/** Returns a copy of `sheet` in which column `id` is added or replaced, or removed if `column` is null. */
export function withColumn(sheet: Sheet, id: number, column: Column | null): Sheet {
  return { ...sheet, columns: replaceById(sheet.columns, id, column) };
}

/** As `withColumn`, for a formula column. */
export function withFormula(sheet: Sheet, id: number, formula: Formula | null): Sheet {
  return { ...sheet, formulas: replaceById(sheet.formulas, id, formula) };
}

/** Returns the definitions of the stored and the formula columns, whose names must all differ. */
export function getColumnDefinitions(sheet: Sheet): (Column | Formula)[] {
  return [...sheet.columns, ...sheet.formulas];
}

function replaceById<T extends { id: number }>(items: readonly T[], id: number, item: T | null): T[] {
  const others = items.filter((each) => each.id !== id);
  return item ? [...others, item].sort((a, b) => a.id - b.id) : others;
}

/** Returns the table that holds each row's normalized key, if the key's type has a normalized form. */
export function getKeyTableName(sheet: Sheet): string | undefined {
  const key = getKeyColumn(sheet);
  return key && getColumnType(key).keyNormalizer ? `_keys_${sheet.id}` : undefined;
}

/** A dropped sheet keeps its table, under a name that no slug can have. */
export function getTableName(sheet: Sheet): string {
  return sheet.dropped ? `_dropped_${sheet.id}` : sheet.slug;
}

export function toPhysicalColumn(column: Column): PhysicalColumn {
  return { name: column.name, storage: getColumnType(column).storage };
}
