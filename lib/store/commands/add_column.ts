import { TRUE } from "../../db/sql.ts";
import { type Column, getColumnDefinitions, type Sheet } from "../catalog/sheet.ts";
import { fillColumn, insertColumn } from "../mutations/schema.ts";
import type { Operation } from "../operation.ts";
import type { Result } from "../result.ts";
import { type ColumnSpec, defineColumn } from "../sheets/column_spec.ts";
import { defineFormula } from "../sheets/formula_spec.ts";
import { readRowIds } from "../sheets/rows.ts";
import { openSheetToWrite } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { saveFormula } from "./formula_columns.ts";

export interface AddColumnArgs extends WriteArgs {
  sheet: string;
  column: ColumnSpec;
}

export const addColumnCommand = defineCommand<AddColumnArgs, Result<{ op: number; name: string }>>({
  action: "add_column",
  async apply(operation, args) {
    const target = openSheetToWrite(operation, args.sheet);
    const { name } = await (args.column.formula ? appendFormula : appendColumn)(
      operation,
      target.sheet,
      args.column,
    );
    return target.toResult({ op: operation.number, name });
  },
});

async function appendFormula(
  operation: Operation,
  sheet: Sheet,
  spec: ColumnSpec,
): Promise<{ name: string }> {
  const { nextColumnId } = await operation.getCounters(sheet.id);
  const formula = defineFormula(nextColumnId, spec, getColumnDefinitions(sheet));
  await saveFormula(operation, sheet, formula);
  return formula;
}

/** Adds the stored column that `spec` describes, and gives existing rows its default. */
export async function appendColumn(operation: Operation, sheet: Sheet, spec: ColumnSpec): Promise<Column> {
  const { nextColumnId } = await operation.getCounters(sheet.id);
  const column = defineColumn(operation, nextColumnId, spec, getColumnDefinitions(sheet));
  const altered = await insertColumn(operation, sheet, column);
  if (column.default !== null) {
    await fillColumn(operation, altered, column, await readRowIds(operation, altered, TRUE), column.default);
  }
  return column;
}
