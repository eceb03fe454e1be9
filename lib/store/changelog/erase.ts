/** Removes rows from the change log. Only a purge may do this. */
import { buildInList, execute, sql } from "../../db/sql.ts";
import type { Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { getRowId } from "../sheets/rows.ts";
import { addChecksums, computeRowChecksum } from "./checksum.ts";
import { readAppends } from "./reader.ts";
import { readRowsAsAppended } from "./rewind.ts";

/** The log's tables that hold cell values. */
export const LOG_VALUE_TABLES: readonly string[] = ["_changes"];

/**
 * Deletes the entries of the rows `rowIds`, and subtracts the rows from their appends' checksums. The rows must not
 * yet have been erased from the table of `sheet`.
 */
export async function eraseFromLog(
  context: TransactionContext,
  sheet: Sheet,
  rowIds: readonly number[],
): Promise<void> {
  const { tx } = context;
  const appends = await readAppends(tx, sheet.id, rowIds);
  const rows = await readRowsAsAppended(context, sheet, rowIds);
  for (const [append, erased] of Map.groupBy(rows, (row) => appends.get(getRowId(row))!)) {
    const checksum = erased.reduce(
      (sum, row) => addChecksums(sum, -computeRowChecksum(row)),
      append.checksum,
    );
    await execute(
      tx,
      sql`UPDATE _changes SET checksum = ${checksum} WHERE op = ${append.op} AND seq = ${append.seq}`,
    );
  }
  await execute(
    tx,
    sql`DELETE FROM _changes
      WHERE sheet_id = ${sheet.id} AND last_row_id = 0 AND ${buildInList(sql`row_id`, "integer", rowIds)}`,
  );
}
