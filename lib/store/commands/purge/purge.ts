/** Erases rows permanently. It is the only operation that rewrites the log, and it cannot be undone. */
import { formatCount, formatValueList, KardexError } from "../../../errors.ts";
import { getAllColumns, getKeyTableName, getTableName, type Sheet } from "../../catalog/sheet.ts";
import { eraseFromLog, LOG_VALUE_TABLES } from "../../changelog/erase.ts";
import { iterateHistoryBatches } from "../../changelog/reader.ts";
import type { RequestContext } from "../../context.ts";
import { eraseRows } from "../../mutations/rows.ts";
import { dropStagedTables } from "../../mutations/staging.ts";
import type { Operation } from "../../operation.ts";
import { deleteSheetPlans } from "../../plans/plans.ts";
import { redactSheetProposals } from "../../plans/proposals.ts";
import type { Result } from "../../result.ts";
import { listClauses, parseWhere, type Where } from "../../selection/parse_where.ts";
import { MIRROR_TABLES, purgeMirrorState } from "../../sheets/mirror_state.ts";
import { readRowBatches } from "../../sheets/batches.ts";
import { type Row } from "../../sheets/rows.ts";
import {
  findDroppedSheets,
  findSheetOrDropped,
  getColumnNames,
  matchNames,
  SheetContext,
} from "../../sheets/sheet_context.ts";
import { defineCommand, type WriteArgs } from "../../transaction/command.ts";
import { redactIdempotentResponses } from "../../transaction/idempotency.ts";
import { runCommand } from "../../transaction/runner.ts";
import { readSample, SAMPLE_SIZE } from "../many_rows.ts";
import { type PurgeSelection, selectRowsToPurge } from "./select_rows.ts";

/** The internal tables that can hold cell values. They are rewritten with the sheet's own. */
const SCRUBBED_TABLES: readonly string[] = [
  ...LOG_VALUE_TABLES,
  "_replies",
  "_plans",
  "_proposals",
  ...MIRROR_TABLES,
];

export interface PurgeArgs extends WriteArgs {
  sheet: string;
  where: Where;
  dry_run: boolean;
}

export interface PurgeResult {
  dry_run: boolean;
  op: number | null;
  /** Rows in the sheet. */
  rows: number;
  /** Deleted or merged rows, and rows of dropped sheets. */
  deleted_rows: number;
  /** In a dry run, some of the rows in the sheet. */
  sample: Row[];
}

const purgeCommand = defineCommand<PurgeArgs, Result<PurgeResult> & { tables: string[] }>({
  action: "purge",
  isPlannable: false,
  isDryRun: (args) => args.dry_run,
  async apply(operation, { sheet: name, where, dry_run }) {
    const droppedSheet = operation.catalog.all.values().find((sheet) =>
      !sheet.view &&
      sheet.dropped && getTableName(sheet) === name
    );
    const target = new SheetContext(droppedSheet ?? findSheetOrDropped(operation, name));
    assertNoFormulaFilter(target.sheet, where);
    const predecessors = droppedSheet ? [] : findCompatibleDroppedSheets(operation, target, where);

    const selection = await selectRowsToPurge(operation, target, where);
    const data: PurgeResult = {
      dry_run,
      op: operation.resultOp,
      rows: selection.liveIds.length,
      deleted_rows: selection.deletedIds.length,
      sample: dry_run
        ? await readSample(operation, target.sheet, selection.liveIds.slice(0, SAMPLE_SIZE))
        : [],
    };
    await eraseSheetRows(operation, target, selection);
    for (const sheet of predecessors) {
      const predecessor = new SheetContext(sheet);
      const selection = await selectRowsToPurge(operation, predecessor, where);
      await eraseSheetRows(operation, predecessor, selection);
      data.deleted_rows += selection.liveIds.length + selection.deletedIds.length;
      target.warnings.push(...predecessor.warnings.map((warning) => `In ${getTableName(sheet)}: ${warning}`));
    }
    // Staged rows have no sheet or ids yet, so they cannot be matched, and all are dropped.
    if (!dry_run) await dropStagedTables(operation.tx);

    const tables = [target.sheet, ...predecessors].flatMap((
      sheet,
    ) => [getTableName(sheet), getKeyTableName(sheet) ?? []]);
    return { ...target.toResult(data), tables: tables.flat() };
  },
});

export async function purgeRows(request: RequestContext, args: PurgeArgs): Promise<Result<PurgeResult>> {
  const { tables, ...result } = await runCommand(request, purgeCommand, args);
  // This runs even if nothing matched, so that repeating a purge finishes one that was interrupted here.
  if (!args.dry_run) await request.store.driver.eraseDeletedData([...SCRUBBED_TABLES, ...tables]);
  return result;
}

/** Throws if `where` names a formula column of `sheet`. The log has no formula values, so deleted rows would be missed. */
function assertNoFormulaFilter(sheet: Sheet, where: Where): void {
  for (const clause of listClauses(parseWhere(where))) {
    const [column] = matchNames([...getAllColumns(sheet), ...sheet.formulas], clause.column, getColumnNames);
    if (!column || !("expression" in column)) continue;
    throw new KardexError(
      "validation",
      `${column.name} is a formula column, which has no value in deleted rows, so a purge cannot filter on it. ` +
        "Filter on a stored column, or on _id.",
      { reason: "formula_in_purge_filter", column: column.name },
    );
  }
}

/** Returns the dropped sheets with the name of `target` in which `where` has the same meaning, and warns of the others. */
function findCompatibleDroppedSheets(operation: Operation, target: SheetContext, where: Where): Sheet[] {
  const filteredColumns = listClauses(parseWhere(where)).map((clause) => target.getColumn(clause.column));
  return findDroppedSheets(operation, target.sheet.name).filter((sheet) => {
    if (sheet.id === target.sheet.id) return false;
    const isCompatible = filteredColumns.every(({ name, type, options }) =>
      options === null && sheet.columns.some((column) => column.name === name && column.type === type)
    );
    if (!isCompatible) {
      target.warnings.push(
        `A dropped sheet of this name was left as it is. To purge it, name it as ${getTableName(sheet)}.`,
      );
    }
    return isCompatible;
  });
}

/** Erases the selected rows of `target`, and warns of where their values may remain. */
async function eraseSheetRows(
  operation: Operation,
  { sheet, warnings }: SheetContext,
  { liveIds, deletedIds, relatedIds }: PurgeSelection,
): Promise<void> {
  if (relatedIds.length > 0) {
    warnings.push(
      `${formatCount(relatedIds.length, "other row")} (_id ${
        formatValueList(relatedIds)
      }) matched in an earlier ` +
        "version, or had an erased row merged in, and may still hold its values. Purge those by _id if they are " +
        "about the same subject.",
    );
  }
  for (const { sheet: source, column, target } of operation.catalog.foreignKeys) {
    if (target.id !== sheet.id) continue;
    warnings.push(
      `The history of ${source.slug}.${column.name} may still hold the erased keys. Purge those rows there too.`,
    );
  }

  // These may hold the subject's values in their arguments even if no stored row does.
  await deleteSheetPlans(operation.tx, sheet.id);
  await redactSheetProposals(operation.tx, sheet.id);

  const ids = [...liveIds, ...deletedIds].sort((a, b) => a - b);
  if (ids.length === 0) return;
  await redactIdempotentResponses(operation.tx);
  for await (const batch of iterateHistoryBatches(operation, sheet, ids)) {
    await eraseFromLog(operation, sheet, batch);
    await purgeMirrorState(operation, sheet, batch);
  }
  for await (const rows of readRowBatches(operation, sheet, liveIds)) await eraseRows(operation, sheet, rows);
  await operation.touch(sheet.id);
  await operation.log([{ kind: "purge", sheetId: sheet.id, after: { rows: ids.length } }]);
}
