/** The queries on the change log. No code outside this directory reads `_changes`. */
import type { Tx } from "../../db/driver.ts";
import {
  buildInList,
  buildLimit,
  fetchAll,
  fetchBatch,
  joinPredicates,
  rawSql,
  type Sql,
  sql,
} from "../../db/sql.ts";
import type { StoredValue } from "../../values/mod.ts";
import { hashKey, UNKNOWN_KEY_HASH } from "./checksum.ts";
import { type Column, ID, type Sheet } from "../catalog/sheet.ts";
import { type TransactionContext, yieldToEventLoop } from "../context.ts";
import { BATCH_SIZE, iterateIdBatches, LONG_ROW_BYTES, MAX_BATCH_BYTES } from "../sheets/batches.ts";
import { fetchBoundedPage } from "../sheets/bounded_page.ts";
import {
  CHANGE_CELLS,
  CHANGE_COLUMN_LIST,
  type ChangeOf,
  type ChangeRecord,
  comparePositions,
  decodeChange,
  type LoggedChange,
  type LogPosition,
  type RowChange,
  type SchemaChange,
} from "./changes.ts";

const MAX_APPENDS_PER_QUERY = 100;
const MAX_SORTED_CHANGES = 5000;

/** Selects the changes that satisfy every given property. */
export interface ChangeFilter {
  /** The caller must have checked access to this sheet. Without it, only sheets in the caller's scope match. */
  sheetId?: number;
  /** One row's updates, deletions and restorations, and its append. Requires `sheetId`. */
  row?: { id: number; append: ChangeOf<"append"> };
  /** Finds the changes of `sheetId` through its index, and not by reading the log in order. See `hasFewChanges`. */
  usesSheetIndex?: boolean;
  op?: number;
  /** Exclusive. */
  afterOp?: number;
  /** Inclusive. */
  throughOp?: number;
  /** Matches an operation's actor or claimed actor. */
  actor?: string;
  kinds?: readonly LoggedChange["kind"][];
}

export type LogOrder = "oldest_first" | "newest_first";

export interface ChangePage {
  /** The default is `oldest_first`. */
  order?: LogOrder;
  /** The page starts with the change that follows this position in `order`. */
  cursor?: LogPosition;
  limit: number;
  offset?: number;
  /** Whether the page is one batch of an iteration. */
  isBatch?: boolean;
}

/** How many changes of one kind an operation made to one sheet. */
export interface ChangeCount {
  op: number;
  sheetId: number;
  kind: LoggedChange["kind"];
  /** Distinct rows, or entries for a change of schema. */
  count: number;
}

/** Reads one page of the changes that match `filter`. `isTruncated` is true if long cells made it end before `limit`. */
export async function readChanges(
  context: TransactionContext,
  filter: ChangeFilter,
  { order = "oldest_first", cursor, limit, offset = 0, isBatch }: ChangePage,
): Promise<{ changes: LoggedChange[]; isTruncated: boolean }> {
  const [comparison, direction] = (order === "oldest_first" ? [">", "ASC"] : ["<", "DESC"]).map(rawSql);
  let predicate: Sql;
  if (!cursor) predicate = buildPredicate(context, filter);
  else if (filter.op !== undefined) {
    predicate = sql`${buildPredicate(context, filter)} AND seq ${comparison} ${cursor.seq}`;
  } else {
    // The cursor replaces the bound that it implies, so that the engine seeks to the cursor and not to the bound.
    const isAscending = order === "oldest_first";
    const bound = isAscending ? "afterOp" : "throughOp";
    const isImplied = isAscending
      ? cursor.op > (filter.afterOp ?? 0)
      : cursor.op <= (filter.throughOp ?? Infinity);
    const remaining = buildPredicate(context, isImplied ? { ...filter, [bound]: undefined } : filter);
    predicate = sql`(op, seq) ${comparison} (${cursor.op}, ${cursor.seq}) AND ${remaining}`;
  }
  const { rows, isTruncated } = await fetchBoundedPage({
    cells: CHANGE_CELLS,
    limit,
    maxBytes: isBatch || context.request.maxResponseBytes ? MAX_BATCH_BYTES : Infinity,
    fetch: (selectList, limit) =>
      (isBatch ? fetchBatch : fetchAll)(
        context.tx,
        sql`SELECT ${selectList} FROM _changes WHERE ${predicate}
          ORDER BY op ${direction}, seq ${direction} ${buildLimit(limit)} OFFSET ${offset}`,
      ),
  });
  return { changes: (rows as ChangeRecord[]).map(decodeChange), isTruncated };
}

/** Yields the changes that match `filter` in batches, and serves other requests between batches. */
export async function* iterateChanges(
  context: TransactionContext,
  filter: ChangeFilter,
  { order, cursor }: Pick<ChangePage, "order" | "cursor"> = {},
): AsyncGenerator<LoggedChange[]> {
  while (true) {
    const { changes, isTruncated } = await readChanges(context, filter, {
      order,
      cursor,
      limit: BATCH_SIZE,
      isBatch: true,
    });
    cursor = changes.at(-1);
    if (changes.length > 0) yield changes;
    if (changes.length < BATCH_SIZE && !isTruncated) return;
    await yieldToEventLoop(context.request);
  }
}

export async function countChanges(context: TransactionContext, filter: ChangeFilter): Promise<number> {
  const [[count]] = await fetchAll(
    context.tx,
    sql<[number]>`SELECT count(*) FROM _changes WHERE ${buildPredicate(context, filter)}`,
  );
  return count;
}

/** Whether sorting all changes of the sheet is quicker than passing those of other sheets, which may be millions. */
export async function hasFewChanges(tx: Tx, sheetId: number): Promise<boolean> {
  const excess = await fetchBatch(
    tx,
    sql`SELECT 1 FROM _changes WHERE sheet_id = ${sheetId} LIMIT 1 OFFSET ${MAX_SORTED_CHANGES}`,
  );
  return excess.length === 0;
}

/** Returns the numbers of the operations that have a change matching `filter`: one page, or all oldest first. */
export async function listChangedOps(
  context: TransactionContext,
  filter: ChangeFilter,
  { order, limit, offset = 0 }: Omit<ChangePage, "cursor"> = { limit: Number.MAX_SAFE_INTEGER },
): Promise<number[]> {
  const rows = await fetchAll(
    context.tx,
    sql<[number]>`SELECT DISTINCT op FROM _changes WHERE ${buildPredicate(context, filter)}
      ORDER BY op ${rawSql(order === "newest_first" ? "DESC" : "ASC")} ${buildLimit(limit)} OFFSET ${offset}`,
  );
  return rows.flat();
}

export async function countChangedOps(context: TransactionContext, filter: ChangeFilter): Promise<number> {
  const [[count]] = await fetchAll(
    context.tx,
    sql<[number]>`SELECT count(DISTINCT op) FROM _changes WHERE ${buildPredicate(context, filter)}`,
  );
  return count;
}

/** Returns, by operation, the ids of the sheets that `ops` changed, whatever the caller's scope. */
export async function listChangedSheets(tx: Tx, ops: readonly number[]): Promise<Map<number, number[]>> {
  const rows = await fetchAll(
    tx,
    sql<[number, number]>`SELECT DISTINCT op, sheet_id + 0 FROM _changes
      WHERE ${buildInList(sql`op`, "integer", ops)} ORDER BY 1, 2`,
  );
  const sheetIdsByOp = new Map<number, number[]>();
  for (const [op, sheetId] of rows) sheetIdsByOp.getOrInsert(op, []).push(sheetId);
  return sheetIdsByOp;
}

/** Counts the changes of the operations `ops` by sheet and kind, whatever the caller's scope, in log order. */
export async function countChangesByKind(tx: Tx, ops: readonly number[]): Promise<ChangeCount[]> {
  const rows = await fetchAll(
    tx,
    sql<[number, number, ChangeCount["kind"], number]>`
      SELECT op, sheet_id, kind, CAST(CASE
        WHEN kind = 'append' THEN sum(last_row_id - row_id + 1)
        WHEN max(row_id) = 0 THEN count(*)
        ELSE count(DISTINCT row_id) END AS BIGINT)
      FROM _changes WHERE ${buildInList(sql`op`, "integer", ops)}
      GROUP BY op, sheet_id, kind ORDER BY op, min(seq)`,
  );
  return rows.map(([op, sheetId, kind, count]) => ({ op, sheetId, kind, count }));
}

/** Returns the first row id that an operation after `afterOp` appended to the sheet, if any did. */
export async function findFirstAppendedId(
  tx: Tx,
  sheetId: number,
  afterOp: number,
): Promise<number | undefined> {
  // Row ids rise with operation numbers, so this reads only the later appends, newest first.
  const [[lastEarlierId] = [0]] = await fetchAll(
    tx,
    sql<[number]>`SELECT last_row_id FROM _changes
      WHERE sheet_id = ${sheetId} AND last_row_id > 0 AND op + 0 <= ${afterOp} ORDER BY last_row_id DESC LIMIT 1`,
  );
  return (await findAppend(tx, sheetId, lastEarlierId + 1))?.rowId;
}

/** Counts the rows of the sheet that were appended, updated, deleted or restored after `afterOp`, each once. */
export async function countChangedRows(tx: Tx, sheetId: number, afterOp: number): Promise<number> {
  const firstAppendedId = await findFirstAppendedId(tx, sheetId, afterOp) ?? Number.MAX_SAFE_INTEGER;
  const [[changedCount, lastAppendedId]] = await fetchAll(
    tx,
    sql<[number, number | null]>`
      SELECT count(DISTINCT CASE WHEN row_id > 0 AND row_id < ${firstAppendedId} THEN row_id END), max(last_row_id)
      FROM _changes WHERE op > ${afterOp} AND sheet_id + 0 = ${sheetId}`,
  );
  return changedCount + (lastAppendedId ? lastAppendedId - firstAppendedId + 1 : 0);
}

/** Yields `rowIds` in batches whose `columns`, with their changes after `afterOp`, can be read at once. */
export function iterateHistoryBatches(
  context: TransactionContext,
  sheet: Sheet,
  rowIds: readonly number[],
  afterOp: number = 0,
  columns?: readonly Column[],
): AsyncGenerator<number[]> {
  const bytes = sql`sum(coalesce(octet_length(old_image), 0) + coalesce(octet_length(new_image), 0))`;
  return iterateIdBatches(
    context,
    sheet,
    rowIds,
    columns,
    (
      ids,
    ) => sql`SELECT row_id, ${bytes} FROM _changes WHERE ${buildRowChangesPredicate(sheet.id, ids, afterOp)}
      GROUP BY row_id HAVING ${bytes} > ${LONG_ROW_BYTES}`,
  );
}

function buildRowChangesPredicate(sheetId: number, rowIds: readonly number[], afterOp: number): Sql {
  // The range bounds the index scan when PostgreSQL's statistics predate a large operation.
  const [minId, maxId] = getBounds(rowIds);
  return sql`sheet_id = ${sheetId} AND last_row_id = 0 AND row_id BETWEEN ${minId} AND ${maxId}
    AND ${buildInList(sql`row_id`, "integer", rowIds)} AND op + 0 > ${afterOp}`;
}

/** Reads the updates, deletions and restorations of the rows `rowIds` after `afterOp`, newest first. */
export async function readRowChanges(
  tx: Tx,
  sheetId: number,
  rowIds: readonly number[],
  afterOp: number,
): Promise<RowChange[]> {
  const changes = await selectChanges<RowChange>(tx, buildRowChangesPredicate(sheetId, rowIds, afterOp));
  return changes.sort((a, b) => comparePositions(b, a));
}

/** Reads the last `limit` updates, deletions and restorations of one row, newest first. */
export function readRecentRowChanges(
  tx: Tx,
  sheetId: number,
  rowId: number,
  limit: number,
): Promise<RowChange[]> {
  return selectChanges(
    tx,
    sql`sheet_id = ${sheetId} AND last_row_id = 0 AND row_id = ${rowId} AND row_id > 0
      ORDER BY op DESC, seq DESC ${buildLimit(limit)}`,
  );
}

/** Reads every change to the sheet's definition, and every purge of it, newest first. */
export async function readSchemaChanges(tx: Tx, sheetId: number): Promise<SchemaChange[]> {
  const changes = await selectChanges<SchemaChange>(
    tx,
    sql`sheet_id = ${sheetId} AND last_row_id = 0 AND row_id = 0`,
  );
  return changes.sort((a, b) => comparePositions(b, a));
}

/** Reads the deletions by which other rows were merged into the rows `keptIds`. */
export function readMergesInto(
  tx: Tx,
  sheetId: number,
  keptIds: readonly number[],
): Promise<ChangeOf<"delete">[]> {
  const images = keptIds.map((id) => JSON.stringify({ [ID.id]: id }));
  return selectChanges(
    tx,
    sql`kind = 'delete' AND new_image IS NOT NULL AND ${buildInList(sql`new_image`, "text", images)}
      AND sheet_id + 0 = ${sheetId}`,
  );
}

/**
 * Returns at most `limit` ids that include those of the rows that gave up one of the normalized keys `keys` after
 * `afterOp`, by an update or a deletion.
 */
export async function findRowsThatReleasedKeys(
  tx: Tx,
  sheetId: number,
  keys: readonly StoredValue[],
  afterOp: number,
  limit: number,
): Promise<number[]> {
  const hashes = buildInList(sql`key_hash`, "integer", [UNKNOWN_KEY_HASH, ...keys.map(hashKey)]);
  const rows = await fetchAll(
    tx,
    sql<[number]>`SELECT row_id FROM _changes
      WHERE sheet_id = ${sheetId} AND key_hash IS NOT NULL AND ${hashes} AND op > ${afterOp} ${
        buildLimit(limit)
      }`,
  );
  return rows.flat();
}

/** Returns at most `limit` rows that gave up a value of a column after `afterOp`, whose text is one of `texts`. */
export async function findRowsThatHeldValues(
  tx: Tx,
  sheetId: number,
  columnId: number,
  texts: readonly string[],
  afterOp: number,
  limit: number,
): Promise<number[]> {
  const formerValue = rawSql(tx.dialect.getJsonProperty("old_image", columnId, "text"));
  const rows = await fetchAll(
    tx,
    sql<[number]>`SELECT DISTINCT row_id FROM _changes WHERE op > ${afterOp} AND sheet_id + 0 = ${sheetId}
      AND row_id > 0 AND ${buildInList(formerValue, "text", texts)} ${buildLimit(limit)}`,
  );
  return rows.flat();
}

/** Reads the appends that created the rows `rowIds`, by row id. */
export async function readAppends(
  tx: Tx,
  sheetId: number,
  rowIds: readonly number[],
): Promise<Map<number, ChangeOf<"append">>> {
  const sortedIds = rowIds.toSorted((a, b) => a - b);
  const appendsById = new Map<number, ChangeOf<"append">>();
  for (let index = 0; index < sortedIds.length;) {
    // Each query reads consecutive appends from the next row's on, but no more than the remaining rows could need.
    const limit = Math.min(sortedIds.length - index, MAX_APPENDS_PER_QUERY);
    const appends = await readAppendsFrom(tx, sheetId, sortedIds[index], limit);
    if (appends.length === 0) break;
    for (const append of appends) {
      while (sortedIds[index] <= append.lastRowId) appendsById.set(sortedIds[index++], append);
    }
  }
  return appendsById;
}

/** Reads at most `limit` appends in order of row id, starting with the one that created the row `firstId`. */
export function readAppendsFrom(
  tx: Tx,
  sheetId: number,
  firstId: number,
  limit: number,
): Promise<ChangeOf<"append">[]> {
  return selectChanges(
    tx,
    sql`sheet_id = ${sheetId} AND last_row_id >= ${firstId} ORDER BY last_row_id ${buildLimit(limit)}`,
    fetchBatch,
  );
}

/** Returns the append that created the row `rowId`. */
export async function findAppend(
  tx: Tx,
  sheetId: number,
  rowId: number,
): Promise<ChangeOf<"append"> | undefined> {
  return rowId < 1 ? undefined : (await readAppendsFrom(tx, sheetId, rowId, 1)).at(0);
}

/** Returns the predicate on `_changes` for `filter`, for the other queries of this directory. */
export function buildPredicate({ request: { caller } }: TransactionContext, filter: ChangeFilter): Sql {
  const { sheetId, row, op, afterOp, throughOp, actor, kinds } = filter;
  const predicates: Sql[] = [];
  if (sheetId === undefined) {
    if (caller.sheetIds) predicates.push(buildInList(sql`sheet_id + 0`, "integer", [...caller.sheetIds]));
  } else if (row) {
    predicates.push(
      sql`sheet_id = ${sheetId} AND last_row_id IN (0, ${row.append.lastRowId})
        AND row_id IN (${row.id}, ${row.append.rowId}) AND (kind = 'append' OR row_id = ${row.id})`,
    );
  } else if (filter.usesSheetIndex) predicates.push(sql`sheet_id = ${sheetId}`);
  else {
    // `+ 0` disables the index by sheet and row, so that the engine reads a range of the primary key in order.
    predicates.push(sql`sheet_id + 0 = ${sheetId}`);
  }
  if (op !== undefined) predicates.push(sql`op = ${op}`);
  if (afterOp !== undefined) predicates.push(sql`op > ${afterOp}`);
  if (throughOp !== undefined) predicates.push(sql`op <= ${throughOp}`);
  if (actor !== undefined) {
    predicates.push(
      sql`op IN (SELECT op FROM _operations WHERE actor = ${actor} OR claimed_actor = ${actor})`,
    );
  }
  if (kinds) predicates.push(buildInList(sql`kind`, "text", kinds));
  return joinPredicates(predicates, "AND");
}

/** `clauses` is a predicate, with any ORDER BY and LIMIT. */
async function selectChanges<Selected extends LoggedChange>(
  tx: Tx,
  clauses: Sql,
  fetch = fetchAll,
): Promise<Selected[]> {
  const rows = await fetch(
    tx,
    sql<ChangeRecord>`SELECT ${CHANGE_COLUMN_LIST} FROM _changes WHERE ${clauses}`,
  );
  return rows.map(decodeChange) as Selected[];
}

function getBounds(ids: readonly number[]): [min: number, max: number] {
  const [first = 0] = ids;
  return [ids.reduce((a, b) => Math.min(a, b), first), ids.reduce((a, b) => Math.max(a, b), first)];
}
