/**
 * The mirror state that the store itself uses: conflict warnings for reads, and redaction for purge. Property
 * names of these types are stored as JSON.
 */
import { buildInList, execute, fetchAll, type Sql, sql } from "../../db/sql.ts";
import { formatValueList } from "../../errors.ts";
import type { Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { withDetails } from "../warning_details.ts";

export const MIRROR_TABLES: readonly string[] = [
  "_mirror",
  "_mirror_tabs",
  "_mirror_rows",
  "_mirror_conflicts",
];

/** A spreadsheet cell's value. A blank cell is "". */
export type Cell = string | number | boolean;

/** A cell in stored mirror state. Null marks a purged value, and matches any cell. */
export type RecordedCell = Cell | null;

/** The writes of a batch to one row of a tab. */
export interface RowWrite {
  /** The row's index when the tab was read, or null to append. */
  at: number | null;
  /** The text of the row's _id cell when the tab was read. */
  label: string;
  /** 0 if the row corresponds to no stored row. */
  rowId: number;
  cells: CellWrite[];
}

export type CellWrite = [column: number, expected: RecordedCell, value: RecordedCell];

/** A tab row that was hit by writes intended for another row or for a different previous value. */
export interface MisplacedRow {
  at: number;
  rowId: number;
  /** How to locate the row: as the header row, by its unique label, or by its content. */
  foundBy: "header" | "label" | "content";
  /** The row's cells after the writes. */
  cells: RecordedCell[];
  /** The overwritten cells. `from` is the id of the stored row whose value was written there. */
  hits: { column: number; before: Cell; from: number }[];
}

export interface MisplacedWrites {
  /** The header row after the writes. Column indexes refer to it. */
  header: Cell[];
  /** Sample values of each column that has no header, used to locate it after a move. */
  samples: Cell[][];
  idColumn: number;
  rows: MisplacedRow[];
}

/** Returns one warning if any of `rowIds` has an open mirror conflict, and none otherwise. */
export async function getConflictWarnings(
  { tx, request }: TransactionContext,
  sheet: Sheet,
  rowIds: readonly number[],
): Promise<string[]> {
  if (rowIds.length === 0) return [];
  const rows = await fetchAll(
    tx,
    sql<[number]>`SELECT DISTINCT row_id FROM _mirror_conflicts WHERE ${
      buildRowPredicate(sheet, rowIds)
    } ORDER BY row_id`,
  );
  if (rows.length === 0) return [];
  const ids = formatValueList(rows.flat());
  return [
    withDetails(
      request,
      `In conflict with a person's change in the spreadsheet, which is not shown here: _id ${ids}. See list_conflicts.`,
      { reason: "mirror_conflicts", rowCount: rows.length },
    ),
  ];
}

/** Redacts the values of `rowIds` in all mirror state, and marks the rows to be cleared in the spreadsheet. */
export async function purgeMirrorState(
  { tx }: TransactionContext,
  sheet: Sheet,
  rowIds: readonly number[],
): Promise<void> {
  const predicate = buildRowPredicate(sheet, rowIds);
  await execute(tx, sql`UPDATE _mirror_rows SET cells = NULL WHERE ${predicate}`);
  await execute(tx, sql`DELETE FROM _mirror_conflicts WHERE ${predicate}`);
  const [tab] = await fetchAll(
    tx,
    sql<(string | null)[]>`SELECT batch, strays FROM _mirror_tabs WHERE sheet_id = ${sheet.id}`,
  );
  if (!tab) return;

  const purged = new Set(rowIds);
  const [batch, misplacedWrites] = tab.map((json) => json && JSON.parse(json));
  if (batch) redactBatch(batch, purged);
  if (misplacedWrites) redactMisplacedWrites(misplacedWrites, purged);
  const [batchJson, misplacedJson] = [batch, misplacedWrites].map((value) => value && JSON.stringify(value));
  await execute(
    tx,
    sql`UPDATE _mirror_tabs SET batch = ${batchJson}, strays = ${misplacedJson}, decisions = decisions + 1
      WHERE sheet_id = ${sheet.id}`,
  );
}

function buildRowPredicate(sheet: Sheet, rowIds: readonly number[]): Sql {
  return sql`sheet_id = ${sheet.id} AND ${buildInList(sql`row_id`, "integer", rowIds)}`;
}

function redactBatch(batch: { idColumn: number; rows: RowWrite[] }, purged: ReadonlySet<number>): void {
  for (const row of batch.rows.filter(({ rowId }) => purged.has(rowId))) {
    row.cells = row.cells.map((cell) => cell[0] === batch.idColumn ? cell : [cell[0], null, null]);
  }
}

export function redactMisplacedWrites(
  { idColumn, samples, rows }: MisplacedWrites,
  purged: ReadonlySet<number>,
): void {
  if (purged.size > 0) samples.length = 0;
  for (const row of rows) {
    for (const hit of row.hits) if (purged.has(hit.from)) row.cells[hit.column] = null;
    if (!purged.has(row.rowId)) continue;
    row.cells = row.cells.map((cell, column) => column === idColumn ? cell : null);
    for (const hit of row.hits) if (hit.column !== idColumn) hit.before = "";
  }
}
