/** Converts definitions to their API form. Unset properties are omitted, to save tokens. */
import { type CellValue, serializeValue, type TypeName } from "../../values/mod.ts";
import { canAccessSheet, type TransactionContext } from "../context.ts";
import { type Column, type Formula, getColumnById, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import type { Chart, Pivot } from "../catalog/view.ts";

export type SerializedColumn = {
  name: string;
  type: TypeName;
  label?: string;
  description?: string;
  required?: true;
  options?: string[];
  default?: CellValue;
  scale?: number;
  currency?: string;
  formula?: string;
  references?: string;
};

export type SerializedSettings = {
  name: string;
  slug: string;
  description: string | null;
  status: Sheet["status"];
  key_column: string | null;
  aliases?: string[];
  unique_key?: true;
  key_match?: "exact" | "normalized";
  time_column?: string;
  mirror?: true;
  kind?: "view";
  sql?: string;
  pivot?: Pivot;
  chart?: Chart;
};

export type SerializedCheck = { name: string; expression: string; message?: string };

export function serializeColumn({ request, catalog }: TransactionContext, column: Column): SerializedColumn {
  const { name, type, required, references, computed } = column;
  return {
    name,
    type,
    ...serializeCommonProperties(column),
    ...(required && { required }),
    ...(column.default !== null && { default: serializeValue(column.default, type) }),
    ...(computed?.formula && { formula: catalog.formatExpression(computed.formula.expression) }),
    ...(references !== null && canAccessSheet(request, references) &&
      { references: catalog.get(references).slug }),
  };
}

/** Serializes what `formula` declares, without what is inferred. Returns null if it is outside the caller's scope. */
export function serializeFormula(
  { request, catalog }: TransactionContext,
  formula: Formula,
): Partial<SerializedColumn> | null {
  const { name, type, expression } = formula;
  if (!catalog.isInScope(expression, request.caller.sheetIds)) return null;
  return { name, ...(type && { type }), ...serializeCommonProperties(formula), formula: expression.text };
}

/** Returns the checks of `sheet` that are in the caller's scope, as a property that is absent if there are none. */
export function serializeChecks(
  { request, catalog }: TransactionContext,
  sheet: Sheet,
): { checks?: SerializedCheck[] } {
  const checks = sheet.checks.filter(({ expression }) =>
    catalog.isInScope(expression, request.caller.sheetIds)
  )
    .map(({ name, expression, message }) => ({
      name,
      expression: catalog.formatExpression(expression),
      ...(message !== null && { message }),
    }));
  return checks.length > 0 ? { checks } : {};
}

function serializeCommonProperties(
  { label, description, options, scale, currency }: Column | Formula,
): Omit<SerializedColumn, "name" | "type"> {
  return {
    ...(label !== null && { label }),
    ...(description !== null && { description }),
    ...(options && { options: [...options] }),
    ...(scale !== null && { scale }),
    ...(currency && { currency }),
  };
}

export function serializeSettings(sheet: Sheet): SerializedSettings {
  const { name, slug, description, status, aliases, uniqueKey, keyMatch, mirror, view } = sheet;
  const time = getColumnById(sheet, sheet.timeColumn);
  return {
    name,
    slug,
    description,
    status,
    key_column: getKeyColumn(sheet)?.name ?? null,
    ...(aliases.length > 0 && { aliases: [...aliases] }),
    ...(uniqueKey && { unique_key: uniqueKey }),
    ...(keyMatch && { key_match: keyMatch }),
    ...(time && { time_column: time.name }),
    ...(mirror && { mirror }),
    ...(view && { kind: "view", sql: view.sql }),
    ...(view?.pivot && { pivot: view.pivot }),
    ...(view?.chart && { chart: view.chart }),
  };
}
