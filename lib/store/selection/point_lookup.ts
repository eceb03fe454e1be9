import { coerceValue, getColumnType, type StoredValue, tryCoerce } from "../../values/mod.ts";
import type { Column } from "../catalog/sheet.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { listClauses, parseWhere, type Where } from "./parse_where.ts";

/**
 * If `where` requires `column` to equal one of a list of values, returns those in their stored form. Every matching
 * row then has one of them, so a caller may restrict its source to such rows before it applies the filter.
 */
export function findEqualityValues(
  target: SheetContext,
  where: Where | undefined,
  column: Column,
): StoredValue[] | undefined {
  const conditions = parseWhere(where);
  // A fuzzy condition depends on the values of all rows, and a time may be relative or stand for a whole day.
  if (
    listClauses(conditions).some(({ operator }) => operator === "fuzzy") ||
    getColumnType(column).timeResolution !== null
  ) {
    return undefined;
  }
  const clause = conditions.filter((condition) => "column" in condition).find(({ operator, column: name }) =>
    (operator === "eq" || operator === "in") && target.getColumn(name).id === column.id
  );
  if (!clause) return undefined;
  // Compiling the filter reports an invalid operand.
  const values = tryCoerce(() => [clause.operand].flat().map((operand) => coerceValue(operand, column)));
  return values?.includes(null) ? undefined : values;
}
