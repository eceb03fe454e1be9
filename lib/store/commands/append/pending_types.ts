/** A column that import created without values takes its type from the first values that arrive. */
import { fetchAll, joinSql, sql } from "../../../db/sql.ts";
import { formatValue } from "../../../errors.ts";
import { type CoercionContext, CoercionError, getColumnType, type TypeName } from "../../../values/mod.ts";
import { coerceNumber } from "../../../values/numbers.ts";
import { isCurrencyCode } from "../../../values/parsing/currencies.ts";
import { isIsoDate } from "../../../values/parsing/dates.ts";
import { isPlainObject } from "../../../values/parsing/json.ts";
import type { Column, Sheet } from "../../catalog/sheet.ts";
import type { TransactionContext } from "../../context.ts";
import type { Operation } from "../../operation.ts";
import { quoteColumn, quoteTable } from "../../sheets/rows.ts";
import { getColumnNames, matchNames, type SheetContext } from "../../sheets/sheet_context.ts";
import { changeColumn } from "../update_column.ts";

/** Returns those of `columns` whose type is pending and which still have no value. A key keeps its type. */
export async function findUntypedColumns(
  { tx }: TransactionContext,
  sheet: Sheet,
  columns: readonly Column[] = sheet.columns,
): Promise<Column[]> {
  const pending = columns.filter(({ id, typeOrigin }) => typeOrigin === "pending" && id !== sheet.keyColumn);
  if (pending.length === 0) return [];
  const tests = pending.map((column) =>
    sql`(SELECT 1 FROM ${quoteTable(sheet)} WHERE ${quoteColumn(column)} IS NOT NULL LIMIT 1)`
  );
  const [hasValues] = await fetchAll(tx, sql`SELECT ${joinSql(tests)}`);
  return pending.filter((_, index) => hasValues[index] === null);
}

/**
 * Gives each untyped column of `target` the type of its values in `rows`, if they all have one other than text. A
 * number column that import inferred without a currency takes the first one that the values are marked with.
 */
export async function adoptValueTypes(
  operation: Operation,
  target: SheetContext,
  rows: readonly unknown[],
): Promise<void> {
  const { columns } = target.sheet;
  if (columns.every(({ typeOrigin }) => typeOrigin === null)) return;
  const objects = rows.filter(isPlainObject);
  const specs = new Map<Column, { type: TypeName; currency?: string }>();
  for (const name of new Set(objects.flatMap(Object.keys))) {
    const [column] = matchNames(columns, name, getColumnNames);
    if (!column?.typeOrigin || column.currency) continue;
    const isPending = column.typeOrigin === "pending";
    if (!isPending && !getColumnType(column).isNumeric) continue;
    const values = objects.map((row) => row[name] ?? "").filter((value) => value !== "");
    const currency = getMarkedCurrency(values);
    const type = currency ? "number" : isPending && getCommonType(values);
    if (type) specs.set(column, { type, currency });
  }
  const untyped = await findUntypedColumns(operation, target.sheet, [...specs.keys()]);
  for (const [column, { type, currency }] of specs) {
    if (column.typeOrigin === "pending" && !untyped.includes(column)) continue;
    await changeColumn(operation, target, column, { type, currency, typeOrigin: "inferred" });
    const change = currency ? `currency, so it is now in ${currency}` : `values, so it is now ${type}`;
    target.warnings.push(`Column ${formatValue(column.name)} had no ${change}.`);
  }
}

/** Returns the one currency that `values` are marked with, if they are all amounts. */
function getMarkedCurrency(values: readonly unknown[]): string | undefined {
  const context: CoercionContext = {};
  try {
    for (const value of values) coerceNumber(value, context);
  } catch (error) {
    if (error instanceof CoercionError) return undefined;
    throw error;
  }
  return isCurrencyCode(context.currency ?? "") ? context.currency : undefined;
}

function getCommonType(values: readonly unknown[]): TypeName | undefined {
  if (values.length === 0) return undefined;
  if (values.every((value) => typeof value === "number")) return "number";
  if (values.every((value) => typeof value === "boolean")) return "boolean";
  return values.every((value) => typeof value === "string" && isIsoDate(value)) ? "date" : undefined;
}
