/** Persistent state of each tab, and its base rows. Property names of TabSchema and Batch are stored as JSON. */
import type { PhysicalColumn, Tx } from "../db/driver.ts";
import { buildInList, execute, fetchAll, joinSql, rawSql, sql, TRUE } from "../db/sql.ts";
import type { Cell, MisplacedWrites, RowWrite } from "../store/sheets/mirror_state.ts";
import type { StoredValue } from "../values/mod.ts";
import type { Cells } from "./cells.ts";
import type { Style } from "./styles.ts";

/** A tab's title, headers and styles as last written. */
export interface TabSchema {
  tabId: number;
  /** The sheet name from which `title` was derived. A user may have renamed the tab since. */
  name: string;
  title: string;
  /** By column id. */
  headers: Record<number, string>;
  styles: Record<number, Style>;
  /** Set when the tab is to be replaced. A retired tab is no longer read or written. */
  retired?: true;
}

/** The sheet's revision and the tab's state version (`decisions`) at the time of planning. */
export interface SyncCursor {
  revision: number;
  decisions: number;
}

/** A `batchUpdate` whose outcome is not yet recorded. It is stored before it is sent. */
export interface Batch {
  kind: "create" | "repair" | "headers" | "rows";
  /** Tab ids: the previous fencing tab, this batch's fencing tab (`receipt`), and its snapshot. */
  replaces: number | null;
  receipt: number;
  snapshot: number | null;
  /** The header row at the time of planning, and the column id at each index. */
  header: Cell[];
  idColumn: number;
  columnIds: Record<number, number>;
  rows: RowWrite[];
  /** The state to record if every write is verified. `delivers` is null if more batches must follow. */
  shape: TabSchema;
  delivers: SyncCursor | null;
  /** Set if a user deleted the hidden tabs needed to verify this batch. */
  untraceable?: true;
}

export interface TabState {
  sheetId: number;
  spreadsheetId: string;
  /** Null until the tab has been created. */
  shape: TabSchema | null;
  syncedRevision: number;
  decisions: number;
  syncedStateVersion: number;
  /** A hash of the tab's content, plus the cursor, from the last cycle that found no work. */
  digest: string | null;
  problem: string | null;
  /** The cells longer than MAX_CELL_LENGTH. */
  truncatedCells: { count: number; example: string } | null;
  misplacedWrites: MisplacedWrites | null;
  batch: Batch | null;
}

const FIELDS: [property: keyof TabState, column: string, form?: "json"][] = [
  ["sheetId", "sheet_id"],
  ["spreadsheetId", "spreadsheet_id"],
  ["shape", "shape", "json"],
  ["syncedRevision", "delivered"],
  ["decisions", "decisions"],
  ["syncedStateVersion", "delivered_decisions"],
  ["digest", "digest"],
  ["problem", "problem"],
  ["truncatedCells", "cut_cells", "json"],
  ["misplacedWrites", "strays", "json"],
  ["batch", "batch", "json"],
];

/** Returns tab states by sheet id: all of them, or only that of `sheetId`. */
export async function readTabs(tx: Tx, sheetId?: number): Promise<Map<number, TabState>> {
  const columns = joinSql(FIELDS.map(([, column]) => rawSql(column)));
  const predicate = sheetId === undefined ? TRUE : sql`sheet_id = ${sheetId}`;
  const rows = await fetchAll(
    tx,
    sql`SELECT ${columns} FROM _mirror_tabs WHERE ${predicate} ORDER BY sheet_id`,
  );
  return new Map(rows.map((row) => {
    const entries = FIELDS.map(([property, , form], index) => [
      property,
      form && row[index] !== null ? JSON.parse(row[index] as string) : row[index],
    ]);
    return [row[0] as number, Object.fromEntries(entries)];
  }));
}

export function bindTab(tx: Tx, sheetId: number, spreadsheetId: string): Promise<void> {
  return execute(
    tx,
    sql`INSERT INTO _mirror_tabs (sheet_id, spreadsheet_id, delivered, decisions, delivered_decisions)
      VALUES (${sheetId}, ${spreadsheetId}, 0, 0, 0)`,
  );
}

export function updateTab(tx: Tx, sheetId: number, changes: Partial<TabState>): Promise<void> {
  const assignments = FIELDS.flatMap(([property, column, form]) => {
    const value = changes[property];
    if (value === undefined) return [];
    return sql`${rawSql(column)} = ${form && value !== null ? JSON.stringify(value) : value as StoredValue}`;
  });
  return execute(tx, sql`UPDATE _mirror_tabs SET ${joinSql(assignments)} WHERE sheet_id = ${sheetId}`);
}

/** Invalidates any copy of this tab's state that a running sync has read. */
export function incrementStateVersion(tx: Tx, sheetId: number): Promise<void> {
  return execute(tx, sql`UPDATE _mirror_tabs SET decisions = decisions + 1 WHERE sheet_id = ${sheetId}`);
}

export async function readStateVersion(tx: Tx, sheetId: number): Promise<number | undefined> {
  const [row] = await fetchAll(
    tx,
    sql<[number]>`SELECT decisions FROM _mirror_tabs WHERE sheet_id = ${sheetId}`,
  );
  return row?.[0];
}

export async function unbindTab(tx: Tx, sheetId: number): Promise<void> {
  await execute(tx, sql`DELETE FROM _mirror_rows WHERE sheet_id = ${sheetId}`);
  await execute(tx, sql`DELETE FROM _mirror_tabs WHERE sheet_id = ${sheetId}`);
}

/** A row's last known values in the spreadsheet. Any difference from them is a user's edit. */
export interface BaseRow {
  label: string;
  /** 0 for a user's row that was rejected and must be cleared. */
  rowId: number;
  /** Null for a purged row, which is cleared unconditionally. */
  cells: Cells | null;
}

const BASE_COLUMNS: PhysicalColumn[] = [
  { name: "sheet_id", storage: "integer" },
  { name: "label", storage: "text" },
  { name: "row_id", storage: "integer" },
  { name: "cells", storage: "text" },
];

/** Returns base rows by label: all of them, or only those in `labels`. */
export async function readBase(
  tx: Tx,
  sheetId: number,
  labels?: readonly string[],
): Promise<Map<string, BaseRow>> {
  const predicate = labels ? buildInList(sql`label`, "text", labels) : TRUE;
  const rows = await fetchAll(
    tx,
    sql<[string, number, string | null]>`
      SELECT label, row_id, cells FROM _mirror_rows WHERE sheet_id = ${sheetId} AND ${predicate}`,
  );
  return new Map(
    rows.map(([label, rowId, cells]) => [label, { label, rowId, cells: cells && JSON.parse(cells) }]),
  );
}

/** Replaces the base row of each label in `rows`. A null value deletes it. */
export async function storeBase(
  tx: Tx,
  sheetId: number,
  rows: ReadonlyMap<string, BaseRow | null>,
): Promise<void> {
  if (rows.size === 0) return;
  const predicate = buildInList(sql`label`, "text", [...rows.keys()]);
  await execute(tx, sql`DELETE FROM _mirror_rows WHERE sheet_id = ${sheetId} AND ${predicate}`);
  await tx.insert({
    table: "_mirror_rows",
    columns: BASE_COLUMNS,
    rows: [...rows.values()].flatMap((row) =>
      row ? [[sheetId, row.label, row.rowId, row.cells && JSON.stringify(row.cells)]] : []
    ),
  });
}
