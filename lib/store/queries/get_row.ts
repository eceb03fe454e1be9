import { formatValue, KardexError } from "../../errors.ts";
import { CREATED_AT, CREATED_BY, type Sheet, UPDATED_AT, UPDATED_BY, VERSION } from "../catalog/sheet.ts";
import type { LoggedChange } from "../changelog/changes.ts";
import { type HistoryEntry, serializeChanges } from "../changelog/history_entries.ts";
import { readOperations } from "../changelog/operations.ts";
import { findAppend, readRecentRowChanges } from "../changelog/reader.ts";
import { readOptimistically, type RequestContext, type TransactionContext } from "../context.ts";
import type { Result } from "../result.ts";
import { serializeWholeRow } from "../sheets/computed_columns.ts";
import { addConflictWarnings } from "../sheets/mirror_warnings.ts";
import { buildIdPredicate, getRowId, readStoredRows, type Row, type StoredRow } from "../sheets/rows.ts";
import { openSheet } from "../sheets/sheet_context.ts";

const MAX_RECENT_CHANGES = 10;

export function getRow(
  request: RequestContext,
  args: { sheet: string; id: number },
): Promise<Result<{ row: Row; history: HistoryEntry[] }>> {
  return readOptimistically(request, async (context) => {
    const target = openSheet(context, args.sheet);
    const { sheet } = target;
    const storedRow = await requireRow(context, sheet, args.id);

    const unchangedRow = storedRow[VERSION.id] === 1 ? storedRow : undefined;
    const changes: LoggedChange[] = unchangedRow
      ? []
      : await readRecentRowChanges(context.tx, sheet.id, args.id, MAX_RECENT_CHANGES);
    if (changes.length < MAX_RECENT_CHANGES) changes.push((await findAppend(context.tx, sheet.id, args.id))!);
    else {
      target.warnings.push(
        `history shows only this row's last ${MAX_RECENT_CHANGES} changes; kardex_history has them all.`,
      );
    }

    await addConflictWarnings(context, target, () => [args.id]);
    const row = await serializeWholeRow(context, sheet, storedRow, [
      CREATED_AT,
      CREATED_BY,
      UPDATED_AT,
      UPDATED_BY,
    ]);
    return target.toResult({ row, history: await serializeChanges(context, changes, args.id, unchangedRow) });
  });
}

/** Reads the row `id`, or throws an error that names the operation that deleted or merged it. */
export async function requireRow(context: TransactionContext, sheet: Sheet, id: number): Promise<StoredRow> {
  const [row] = await readStoredRows(context, sheet, buildIdPredicate([id]));
  if (row) return row;
  const [deletion] = await readRecentRowChanges(context.tx, sheet.id, id, 1);
  let cause = "";
  if (deletion) {
    const outcome = deletion.after ? `merged into _id ${getRowId(deletion.after)}` : "deleted";
    // The running operation has no record yet.
    const record = (await readOperations(context.tx, [deletion.op])).get(deletion.op);
    const author = record
      ? `by ${formatValue(record.actor)} in operation ${record.op}`
      : `in step ${deletion.step}`;
    cause = `: it was ${outcome} ${author}`;
  }
  throw new KardexError(
    "not_found",
    `Sheet ${formatValue(sheet.name)} has no row with _id ${id}${cause}. ` +
      (deletion ? "See history with its row_id." : "Find the _id with query_rows."),
    {
      reason: "row_not_found",
      rowId: id,
    },
  );
}
