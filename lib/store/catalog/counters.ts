/** The per-sheet numbers in `_counters`, which every write to the sheet updates. */
import type { Tx } from "../../db/driver.ts";
import { execute, fetchAll, sql } from "../../db/sql.ts";

export interface Counters {
  /** The last operation that changed the sheet. */
  revision: number;
  rowCount: number;
  nextRowId: number;
  nextColumnId: number;
  /** False only if no two rows have the same normalized key, which lets reads skip that check. */
  hasDuplicateKeys: boolean;
  cellRevisions: CellRevisions;
}

/** The last operations that changed stored rows. They let `as_of` skip the log for what has not changed since. */
export interface CellRevisions {
  /** The last that may have changed anything, such as a restoration of rows. */
  readonly all: number;
  readonly deletion?: number;
  /** By column id, the last update after `all`. */
  readonly [columnId: number]: number;
}

/** Counters by sheet id, valid for a snapshot whose last operation is `op`. */
export interface CounterCache {
  op: number;
  bySheet: Map<number, Counters>;
}

/** Reads the stored counters, through `cache` if given. A running operation stores its own only when it finishes. */
export async function readCounters(
  tx: Tx,
  sheetId: number,
  cache?: CounterCache,
): Promise<Readonly<Counters>> {
  const cached = cache?.bySheet.get(sheetId);
  if (cached) return cached;
  const [[revision, rowCount, nextRowId, nextColumnId, hasDuplicateKeys, cellRevisions]] = await fetchAll(
    tx,
    sql<
      [number, number, number, number, number, string]
    >`SELECT revision, row_count, next_row_id, next_column_id, repeated_keys, cell_revisions
      FROM _counters WHERE sheet_id = ${sheetId}`,
  );
  const counters = {
    revision,
    rowCount,
    nextRowId,
    nextColumnId,
    hasDuplicateKeys: hasDuplicateKeys === 1,
    cellRevisions: JSON.parse(cellRevisions),
  };
  cache?.bySheet.set(sheetId, counters);
  return counters;
}

/** Whether a row that is still stored may have had another value in the column after operation `op`. */
export function isColumnChangedSince(revisions: CellRevisions, columnId: number, op: number): boolean {
  return (revisions[columnId] ?? revisions.all) > op;
}

/** Whether a row may have been deleted or restored after operation `op`. */
export function isRowSetChangedSince(revisions: CellRevisions, op: number): boolean {
  return (revisions.deletion ?? revisions.all) > op;
}

export function createCounters(tx: Tx, sheetId: number): Promise<void> {
  return execute(tx, sql`INSERT INTO _counters VALUES (${sheetId}, 0, 0, 1, 1, 0, '{"all":0}')`);
}

export function storeCounters(tx: Tx, sheetId: number, counters: Counters): Promise<void> {
  const { revision, rowCount, nextRowId, nextColumnId, hasDuplicateKeys, cellRevisions } = counters;
  return execute(
    tx,
    sql`UPDATE _counters SET revision = ${revision}, row_count = ${rowCount}, next_row_id = ${nextRowId},
      next_column_id = ${nextColumnId}, repeated_keys = ${Number(hasDuplicateKeys)}, cell_revisions = ${
        JSON.stringify(cellRevisions)
      } WHERE sheet_id = ${sheetId}`,
  );
}
