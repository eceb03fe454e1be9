import { withColumn } from "../catalog/sheet.ts";
import { enforceDependents } from "../constraints/dependents.ts";
import { changeSettings, removeColumn } from "../mutations/schema.ts";
import type { Result } from "../result.ts";
import { findNonNullRowIds } from "../sheets/rows.ts";
import { findSheetOrView, openSheetToWrite, SheetContext } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { removeFormula } from "./formula_columns.ts";
import { assertCanChangeViews } from "./save_view.ts";
import { withDetails } from "../warning_details.ts";

export interface DropArgs extends WriteArgs {
  sheet: string;
  column?: string;
  dry_run?: boolean;
}

export interface DropResult {
  dry_run: boolean;
  op: number | null;
  /** The number of the sheet's rows, or of the column's non-empty stored cells. */
  rows: number;
}

export const dropCommand = defineCommand<DropArgs, Result<DropResult>>({
  action: "drop",
  isDryRun: (args) => args.dry_run ?? true,
  async apply(operation, args) {
    const outcome = { dry_run: operation.isDryRun, op: operation.resultOp };
    if (args.column === undefined) {
      const sheet = findSheetOrView(operation, args.sheet);
      if (sheet.view) assertCanChangeViews(operation.request);
      const { rowCount } = await operation.getCounters(sheet.id);
      await changeSettings(operation, sheet, { dropped: true });
      return new SheetContext(sheet).toResult({ ...outcome, rows: rowCount });
    }
    const target = openSheetToWrite(operation, args.sheet);
    const column = target.getDefinition(args.column);
    if ("expression" in column) {
      await removeFormula(operation, target.sheet, column);
      return target.toResult({ ...outcome, rows: 0 });
    }
    // A later step of a batch may still remove the dependents.
    if (!operation.stepActions && column.id !== target.sheet.keyColumn) {
      enforceDependents(
        operation,
        operation.catalog.withSheet(withColumn(target.sheet, column.id, null), operation.number),
      );
    }
    const { length } = await findNonNullRowIds(operation, target.sheet, column);
    await removeColumn(operation, target.sheet, column);
    if (column.id === target.sheet.keyColumn) {
      target.warnings.push(
        withDetails(
          operation.request,
          `${column.name} is the key_column, so the sheet is left without one.`,
          { reason: "key_column_dropped", column },
        ),
      );
    }
    return target.toResult({ ...outcome, rows: length });
  },
});
