/** Storage of open conflicts: spreadsheet edits that need a user's decision before they can be merged. */
import type { Tx } from "../db/driver.ts";
import { buildInList, execute, fetchAll, rawSql, type Sql, sql } from "../db/sql.ts";
import type { Cell } from "../store/sheets/mirror_state.ts";
import type { Cells } from "./cells.ts";

interface ConflictBase {
  /** 0 if the conflict refers to no stored row. */
  rowId: number;
  reason: string;
}

export type CellConflict = ConflictBase & {
  kind: "both_changed" | "invalid_value";
  columnId: number;
  base: Cell;
  sheet: Cell;
};

export type RowConflict = ConflictBase & {
  kind: "deleted_in_sheet" | "deleted_locally" | "invalid_row";
  label: string;
  base: Cells | null;
  sheet: Cells | null;
};

/** A user's value that was overwritten and has no cell to be restored to. */
export type OverwrittenConflict = ConflictBase & { kind: "overwritten"; header: string; sheet: Cell };

export type NewConflict = CellConflict | RowConflict | OverwrittenConflict;
export type OpenConflict<Kind extends NewConflict = NewConflict> = Kind & {
  id: number;
  sheetId: number;
  at: string;
};

export async function readConflicts(
  tx: Tx,
  predicate: Sql,
  page?: { limit: number; offset: number },
): Promise<OpenConflict[]> {
  const limitClause = rawSql(page ? `LIMIT ${page.limit} OFFSET ${page.offset}` : "");
  const rows = await fetchAll(
    tx,
    sql<[number, number, number, string, string]>`
      SELECT id, sheet_id, row_id, kind, detail FROM _mirror_conflicts WHERE ${predicate} ORDER BY id ${limitClause}`,
  );
  return rows.map(([id, sheetId, rowId, kind, detail]) => ({
    ...JSON.parse(detail),
    id,
    sheetId,
    rowId,
    kind,
  }));
}

export async function countConflicts(tx: Tx, predicate: Sql): Promise<number> {
  const [[count]] = await fetchAll(
    tx,
    sql<[number]>`SELECT count(*) FROM _mirror_conflicts WHERE ${predicate}`,
  );
  return count;
}

/** Inserts `conflicts`. Ids are never reused, so a stale resolve_conflict call cannot affect a newer conflict. */
export async function openConflicts(
  tx: Tx,
  sheetId: number,
  conflicts: readonly NewConflict[],
): Promise<void> {
  if (conflicts.length === 0) return;
  const [[lastId]] = await fetchAll(tx, sql<[number]>`SELECT last_conflict FROM _mirror`);
  await execute(tx, sql`UPDATE _mirror SET last_conflict = ${lastId + conflicts.length}`);
  const timestamp = new Date().toISOString();
  for (const [index, { rowId, kind, ...detail }] of conflicts.entries()) {
    const [id, json] = [lastId + index + 1, JSON.stringify({ ...detail, at: timestamp })];
    await execute(
      tx,
      sql`INSERT INTO _mirror_conflicts VALUES (${id}, ${sheetId}, ${rowId}, ${kind}, ${json})`,
    );
  }
}

export async function closeConflicts(tx: Tx, ids: readonly number[]): Promise<void> {
  if (ids.length === 0) return;
  await execute(tx, sql`DELETE FROM _mirror_conflicts WHERE ${buildInList(sql`id`, "integer", ids)}`);
}

/** Deletes the cell conflicts of `rowId`, which the resolution of a row conflict supersedes. */
export function closeCellConflicts(tx: Tx, sheetId: number, rowId: number): Promise<void> {
  return execute(
    tx,
    sql`DELETE FROM _mirror_conflicts
      WHERE sheet_id = ${sheetId} AND row_id = ${rowId} AND kind IN ('both_changed', 'invalid_value')`,
  );
}

/** Reassigns conflicts from `fromRowId` to `toRowId`, after a deleted row was reinserted under a new id. */
export function moveConflicts(tx: Tx, sheetId: number, fromRowId: number, toRowId: number): Promise<void> {
  return execute(
    tx,
    sql`UPDATE _mirror_conflicts SET row_id = ${toRowId} WHERE sheet_id = ${sheetId} AND row_id = ${fromRowId}`,
  );
}

/** One sheet's open conflicts, indexed by cell and by row. */
export class SheetConflicts {
  readonly #cells = new Map<number, Map<number, OpenConflict<CellConflict>>>();
  /** Row conflicts by label. */
  readonly rows: Map<string, OpenConflict<RowConflict>> = new Map();

  static async read(tx: Tx, sheetId: number): Promise<SheetConflicts> {
    const conflicts = new SheetConflicts();
    for (const conflict of await readConflicts(tx, sql`sheet_id = ${sheetId}`)) {
      if ("label" in conflict) conflicts.rows.set(conflict.label, conflict);
      if (!("columnId" in conflict)) continue;
      conflicts.#cells.getOrInsertComputed(conflict.rowId, () => new Map()).set(conflict.columnId, conflict);
    }
    return conflicts;
  }

  getCellConflict(rowId: number, columnId: number): OpenConflict<CellConflict> | undefined {
    return this.#cells.get(rowId)?.get(columnId);
  }

  getCellConflicts(rowId: number): OpenConflict<CellConflict>[] {
    return [...this.#cells.get(rowId)?.values() ?? []];
  }
}
