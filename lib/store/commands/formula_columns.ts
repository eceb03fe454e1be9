/** Adds, changes and removes formula columns, and converts between them and stored columns. */
import { TRUE } from "../../db/sql.ts";
import { formatCount, formatValue, KardexError } from "../../errors.ts";
import { convertValue } from "../../values/convert.ts";
import {
  type Column,
  type Formula,
  getColumnDefinitions,
  ID,
  type Sheet,
  withFormula,
} from "../catalog/sheet.ts";
import { changeSettings, insertColumn, removeColumn } from "../mutations/schema.ts";
import type { Operation } from "../operation.ts";
import { locateStoredRow, toValidationError } from "../sheets/cells.ts";
import type { ColumnSpec } from "../sheets/column_spec.ts";
import { alterFormula, bindExpressions, defineFormula } from "../sheets/formula_spec.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { findNonNullRowIds, getRowId, readRowIds } from "../sheets/rows.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { applyUpdatePlan, PerRowUpdatePlan } from "./update/update_plan.ts";

/** Binds `formula`, and adds it to `sheet` or replaces the one with its id. */
export function saveFormula(operation: Operation, sheet: Sheet, formula: Formula): Promise<Sheet> {
  const { formulas } = bindExpressions(operation, withFormula(sheet, formula.id, formula));
  return changeSettings(operation, sheet, { formulas });
}

export function removeFormula(operation: Operation, sheet: Sheet, formula: Formula): Promise<Sheet> {
  return changeSettings(operation, sheet, { formulas: withFormula(sheet, formula.id, null).formulas });
}

/** Applies `changes` to `definition`, which is a formula or becomes one, and returns its name. */
export async function changeFormula(
  operation: Operation,
  target: SheetContext,
  definition: Column | Formula,
  changes: Partial<ColumnSpec>,
): Promise<string> {
  const otherColumns = getColumnDefinitions(target.sheet).filter((other) => other !== definition);
  let formula: Formula;
  if ("expression" in definition) formula = alterFormula(definition, changes, otherColumns);
  else {
    const { name, label, description, options, scale, currency, type } = definition;
    const spec = { name: label ?? name, description, options, scale, currency, type };
    formula = alterFormula({ ...defineFormula(definition.id, spec, []), name, label }, changes, otherColumns);
    await assertReplaceable(operation, target.sheet, definition);
    target.sheet = await removeColumn(operation, target.sheet, definition);
  }
  target.sheet = await saveFormula(operation, target.sheet, formula);
  return formula.name;
}

/** Replaces `formula` with a stored column that has its id and its current values. */
export async function storeFormulaValues(
  operation: Operation,
  target: SheetContext,
  formula: Formula,
): Promise<Column> {
  const { sheet } = target;
  const computedColumn = target.computed.getFormulaColumn(formula);
  const { computed: _computed, ...column } = computedColumn;
  const plan = new PerRowUpdatePlan();
  const ids = await readRowIds(operation, sheet, TRUE);
  for await (const rows of readRowBatches(operation, sheet, ids, [ID, computedColumn])) {
    for (const row of rows) {
      const [id, value = null] = [getRowId(row), row[column.id]];
      try {
        plan.add(
          id,
          null,
          { [column.id]: convertValue(value, column.type, column) },
          () => locateStoredRow(id),
        );
      } catch (error) {
        throw toValidationError(error, locateStoredRow(id), column, value);
      }
    }
  }
  target.sheet = await insertColumn(operation, await removeFormula(operation, sheet, formula), column);
  await applyUpdatePlan(operation, target.sheet, plan);
  return column;
}

/** Throws if replacing the stored `column` with a formula would discard values or a role. */
async function assertReplaceable(operation: Operation, sheet: Sheet, column: Column): Promise<void> {
  const { length } = await findNonNullRowIds(operation, sheet, column);
  if (length === 0 && column.id !== sheet.keyColumn && column.id !== sheet.timeColumn) return;
  const problem = length > 0
    ? `has stored values in ${formatCount(length, "row")}`
    : "is the key or time column";
  throw new KardexError(
    "refused",
    `Column ${
      formatValue(column.name)
    } ${problem}, so it cannot become a formula. Add the formula under another ` +
      "name, or drop the column first.",
    { reason: "column_not_replaceable", column: column.name },
  );
}
