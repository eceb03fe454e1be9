import { getCurrentTime } from "../context.ts";
import { cascadeKeyChanges } from "../mutations/key_cascade.ts";
import { editRows } from "../mutations/rows.ts";
import { requireRow } from "../queries/get_row.ts";
import type { Result } from "../result.ts";
import { CellReader, locateStoredRow } from "../sheets/cells.ts";
import { serializeWholeRow } from "../sheets/computed_columns.ts";
import { addConflictWarnings } from "../sheets/mirror_warnings.ts";
import type { Row } from "../sheets/rows.ts";
import { openSheetToWrite } from "../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../transaction/command.ts";
import { assertVersion } from "./update/update_plan.ts";

export interface UpdateRowArgs extends WriteArgs {
  sheet: string;
  id: number;
  values: Record<string, unknown>;
  expected_version: number;
}

export const updateRowCommand = defineCommand<UpdateRowArgs, Result<{ op: number; row: Row }>>({
  action: "update_row",
  isSmall: () => true,
  async apply(operation, args) {
    const target = openSheetToWrite(operation, args.sheet);
    const { sheet } = target;
    const reader = new CellReader(target, getCurrentTime(operation.request));
    const values = reader.readChanges(args.values, () => locateStoredRow(args.id));
    reader.reportWarnings();

    let row = await requireRow(operation, sheet, args.id);
    assertVersion(sheet, row, args.expected_version);
    await editRows(operation, sheet, [{ row, values }]);
    if (sheet.keyColumn !== null && sheet.keyColumn in values) {
      // The cascade changes this row too if it refers to its own key.
      await cascadeKeyChanges(operation);
      row = await requireRow(operation, sheet, args.id);
    }
    await addConflictWarnings(operation, target, () => [args.id]);
    return target.toResult({ op: operation.number, row: await serializeWholeRow(operation, sheet, row) });
  },
});
