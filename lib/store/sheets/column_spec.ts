/** Validates a column's specification from a caller, and converts it to a definition. */
import { formatValue, KardexError } from "../../errors.ts";
import { normalize } from "../../match/normalize.ts";
import { coerceValue, getColumnType, type StoredValue, type TypeName } from "../../values/mod.ts";
import { MAX_SCALE } from "../../values/numbers.ts";
import { isCurrencyCode } from "../../values/parsing/currencies.ts";
import { createColumnName, isReservedColumn, validateName, validateText } from "../catalog/identifiers.ts";
import { type Column, COLUMN_DEFAULTS } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { toValidationError } from "./cells.ts";
import { requireKeyColumn } from "./keys.ts";
import { findSheet } from "./sheet_context.ts";

export interface ColumnSpec {
  name: string;
  type?: TypeName;
  description?: string | null;
  required?: boolean;
  options?: readonly string[] | null;
  default?: unknown;
  label?: string | null;
  scale?: number | null;
  currency?: string | null;
  formula?: string | null;
  /** A sheet's name. */
  references?: string | null;
  /** Set by import. No tool accepts it. */
  typeOrigin?: Column["typeOrigin"];
}

export type NamedColumn = Pick<Column, "name" | "label">;

/** The properties that stored columns and formulas share. */
type CommonProperties = Pick<Column, "name" | "label" | "description" | "options" | "scale" | "currency">;

/** Defines column `id`. Without `spec.type`, options imply select, a scale or currency implies number, and the default is text. */
export function defineColumn(
  context: TransactionContext,
  id: number,
  spec: ColumnSpec,
  otherColumns: readonly NamedColumn[],
): Column {
  const type = spec.type ??
    (spec.options?.length ? "select" : typeof spec.scale === "number" || spec.currency ? "number" : "text");
  return alterColumn(context, { ...COLUMN_DEFAULTS, id, name: "", type }, spec, otherColumns);
}

/** Returns `column` with `changes` applied; null clears a property. The default comes only from `changes`. */
export function alterColumn(
  context: TransactionContext,
  column: Column,
  changes: Partial<ColumnSpec>,
  otherColumns: readonly NamedColumn[],
): Column {
  const { type = column.type, required, references } = changes;
  const { settings } = getColumnType({ type });
  const altered: Column = {
    ...column,
    type,
    options: settings.includes("options") ? column.options : null,
    scale: settings.includes("scale") ? column.scale : null,
    currency: settings.includes("currency") ? column.currency : null,
    ...parseCommonProperties(changes, otherColumns),
    ...(required !== undefined && { required }),
    ...(references !== undefined && { references: resolveReferencedSheet(context, references) }),
    ...([changes.type, changes.default, changes.options, references].some((change) => change !== undefined) &&
      { typeOrigin: changes.typeOrigin ?? null }),
  };
  validateTypeSettings(altered);
  return { ...altered, default: coerceDefault(altered, changes.default) };
}

/** Validates and returns those of the `CommonProperties` that `changes` gives. */
export function parseCommonProperties(
  { name, label, description, options, scale, currency }: Partial<ColumnSpec>,
  otherColumns: readonly NamedColumn[],
): Partial<CommonProperties> {
  return {
    ...(name !== undefined && deriveNameAndLabel(name, otherColumns)),
    ...(label !== undefined && { label: label === null ? null : validateName(label, "The label") }),
    ...(description !== undefined && { description: validateText(description, "The description") }),
    ...(options !== undefined && { options: validateOptions(options) }),
    ...(scale !== undefined && { scale }),
    ...(currency !== undefined && { currency: currency?.trim().toUpperCase() || null }),
  };
}

function deriveNameAndLabel(
  requestedName: string,
  otherColumns: readonly NamedColumn[],
): Pick<Column, "name" | "label"> {
  const label = validateName(requestedName, "A column's name");
  if (isReservedColumn(label)) {
    throw new KardexError(
      "validation",
      `${formatValue(label)} is reserved for a system column. Choose another name.`,
      { reason: "reserved_name", column: label },
    );
  }
  const existing = otherColumns.find((other) =>
    [other.name, other.label].some((name) => name?.toLowerCase() === label.toLowerCase())
  );
  if (existing) {
    throw new KardexError(
      "conflict",
      `There is already a column ${formatValue(existing.name)}. Use it, or choose another name.`,
      { reason: "column_exists", column: existing.name },
    );
  }
  const name = createColumnName(label, new Set(otherColumns.map((other) => other.name.toLowerCase())));
  return { name, label: name === label ? null : label };
}

function validateOptions(options: readonly string[] | null): string[] | null {
  if (!options?.length) return null;
  const byNormalizedForm = new Map<string, string>();
  for (const option of options.map((option) => validateName(option, "An option"))) {
    const variant = byNormalizedForm.getOrInsert(normalize(option), option);
    if (variant === option) continue;
    throw new KardexError(
      "validation",
      `The options ${formatValue(variant)} and ${formatValue(option)} differ only in spelling. Keep one.`,
      { reason: "duplicate_option" },
    );
  }
  return [...byNormalizedForm.values()];
}

function resolveReferencedSheet(context: TransactionContext, name: string | null): number | null {
  if (!name) return null;
  const sheet = findSheet(context, name);
  requireKeyColumn(sheet, "references needs a key to refer to");
  return sheet.id;
}

export function validateTypeSettings(column: Column): void {
  const { name, type, options, scale, currency } = column;
  const { settings } = getColumnType(column);
  const createError = (problem: string, reason: string): KardexError =>
    new KardexError("validation", `Column ${formatValue(name)}: ${problem}.`, { reason, column: name });
  if (settings.includes("options") && !options) {
    throw createError(`type ${type} needs options`, "options_required");
  }
  const unsupported = (["options", "scale", "currency"] as const).find((key) =>
    column[key] !== null && !settings.includes(key)
  );
  if (unsupported) {
    throw createError(
      `type ${type} takes no ${unsupported}; remove it or change the type`,
      "unsupported_setting",
    );
  }
  if (scale !== null && scale > MAX_SCALE) {
    throw createError(`scale is ${scale}, and the limit is ${MAX_SCALE}`, "scale_too_large");
  }
  if (currency !== null && !isCurrencyCode(currency)) {
    throw createError(
      `currency ${formatValue(currency)} is not an ISO 4217 code such as "USD" or "EUR"`,
      "invalid_currency",
    );
  }
}

function coerceDefault(column: Column, value: unknown): StoredValue {
  try {
    return value === "" ? null : coerceValue(value, column);
  } catch (error) {
    throw toValidationError(error, "The default", column, value);
  }
}
