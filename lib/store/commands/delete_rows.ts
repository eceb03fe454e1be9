import { removeRows } from "../mutations/rows.ts";
import type { Result } from "../result.ts";
import { compileWriteFilter } from "../selection/filter.ts";
import type { Where } from "../selection/parse_where.ts";
import { RowSource } from "../selection/row_source.ts";
import { readRowBatches } from "../sheets/batches.ts";
import { openSheetToWrite } from "../sheets/sheet_context.ts";
import { defineCommand } from "../transaction/command.ts";
import {
  assertExpectedCount,
  type ManyRowsArgs,
  type ManyRowsResult,
  MAX_DRY_RUN_ROWS,
  readSample,
  SAMPLE_SIZE,
} from "./many_rows.ts";

export const deleteRowsCommand = defineCommand<ManyRowsArgs & { where?: Where }, Result<ManyRowsResult>>({
  action: "delete_rows",
  isDryRun: (args) => args.dry_run ?? true,
  async apply(operation, args) {
    const target = openSheetToWrite(operation, args.sheet);
    const { sheet } = target;
    const source = new RowSource(operation, sheet);
    const filter = await compileWriteFilter(source, target, args.where);
    const ids = await source.readIds(filter.predicate);
    assertExpectedCount(operation, args.expected_count, ids.length);
    await filter.addDiagnostics(ids.length);

    const sample = await readSample(operation, sheet, ids.slice(0, SAMPLE_SIZE));
    for (const row of operation.isDryRun ? sample : []) row._after = null;
    if (ids.length > MAX_DRY_RUN_ROWS) operation.skipWritesInDryRun();
    for await (const rows of readRowBatches(operation, sheet, ids)) await removeRows(operation, sheet, rows);
    return target.toResult({
      dry_run: operation.isDryRun,
      matched: ids.length,
      sample,
      op: operation.resultOp,
    });
  },
});
