/** What `update_rows` and `delete_rows` share: a dry run by default, and `expected_count`. */
import { formatCount, KardexError } from "../../errors.ts";
import type { Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import type { Operation } from "../operation.ts";
import { getOutputColumns } from "../sheets/computed_columns.ts";
import { buildIdPredicate, getRowId, readStoredRows, type Row, serializeRow } from "../sheets/rows.ts";
import type { WriteArgs } from "../transaction/command.ts";

export const SAMPLE_SIZE = 5;
/** A larger dry run computes its changes without writing them, so that it neither blocks other writers nor fills the WAL. */
export const MAX_DRY_RUN_ROWS = 10_000;
export const MAX_DRY_RUN_CHARACTERS = 16_000_000;

export interface ManyRowsArgs extends WriteArgs {
  sheet: string;
  dry_run?: boolean;
  expected_count?: number;
}

export interface ManyRowsResult {
  dry_run: boolean;
  matched: number;
  /** The first matching rows, as a real update leaves them or else as they were. A dry run adds `_after` to each. */
  sample: Row[];
  op: number | null;
  plan_id?: string;
}

/** Throws unless `matched` equals `expectedCount`. A real write needs one, unless it has a preview or a `limit`. */
export function assertExpectedCount(
  operation: Operation,
  expectedCount: number | undefined,
  matched: number,
  hasLimit: boolean = false,
): void {
  if (expectedCount === undefined) {
    if (operation.isDryRun || operation.isPreviewed || hasLimit) return;
    throw new KardexError(
      "validation",
      "expected_count is required when dry_run is false. Call with dry_run: true, then pass the returned " +
        "data.matched as expected_count, or its plan_id to apply.",
      { reason: "expected_count_required" },
    );
  }
  if (expectedCount === matched) return;
  throw new KardexError(
    "conflict",
    `This matches ${
      formatCount(matched, "row")
    }, not the expected_count of ${expectedCount}. Nothing was changed.`,
    { reason: "count_mismatch", data: { matched } },
  );
}

/** Reads and serializes the rows with `ids`, in that order. */
export async function readSample(
  context: TransactionContext,
  sheet: Sheet,
  ids: readonly number[],
): Promise<Row[]> {
  const columns = getOutputColumns(context, sheet);
  const rows = await readStoredRows(context, sheet, buildIdPredicate(ids), columns);
  const rowsById = new Map(rows.map((row) => [getRowId(row), row]));
  return ids.flatMap((id) => rowsById.has(id) ? [serializeRow(rowsById.get(id)!, columns)] : []);
}
