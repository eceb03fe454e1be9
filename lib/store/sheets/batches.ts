/** Divides long work into batches, whose limits bound its memory and the wait of other calls. */
import { fetchAll, type Sql, sql, sumSql } from "../../db/sql.ts";
import { getColumnType } from "../../values/mod.ts";
import { type Column, getAllColumns, type Sheet } from "../catalog/sheet.ts";
import { type TransactionContext, yieldToEventLoop } from "../context.ts";
import { buildIdPredicate, quoteColumn, quoteTable, readStoredRows, type StoredRow } from "./rows.ts";

export const BATCH_SIZE = 800;
const MAX_BATCH_CELLS = 6400;
export const MAX_BATCH_BYTES = 2_000_000;
/** A full batch of shorter rows is within `MAX_BATCH_BYTES`, so their sizes need not be known. */
export const LONG_ROW_BYTES = Math.floor(MAX_BATCH_BYTES / BATCH_SIZE);
/** Up to this many rows are read without measuring them first. */
const MAX_UNMEASURED_ROWS = 8;
const ROWS_PER_MEASUREMENT = 20 * BATCH_SIZE;

/** Builds a SELECT of the id and the size in bytes of those of the rows `ids` that are long. */
export type SizeQuery = (ids: readonly number[]) => Sql<[id: number, bytes: number]>;

/** Yields `items` in batches, and lets other calls run between them. `cellsPerItem` and `getBytes` size the batches. */
export async function* iterateBatches<T>(
  context: TransactionContext,
  items: readonly T[],
  cellsPerItem: number = 1,
  getBytes: (item: T) => number = () => 0,
): AsyncGenerator<T[]> {
  const maxSize = Math.min(BATCH_SIZE, Math.ceil(MAX_BATCH_CELLS / cellsPerItem));
  for (let start = 0, end = 0; start < items.length; start = end) {
    if (start > 0) await yieldToEventLoop(context.request);
    const maxEnd = Math.min(items.length, start + maxSize);
    for (let bytes = 0; end < maxEnd && bytes < MAX_BATCH_BYTES; end++) bytes += getBytes(items[end]);
    yield items.slice(start, end);
  }
}

/** Yields `ids` in batches whose `columns`, with whatever `extraQuery` measures, can be read at once. */
export function iterateIdBatches(
  context: TransactionContext,
  sheet: Sheet,
  ids: readonly number[],
  columns: readonly Column[] = sheet.columns,
  extraQuery?: SizeQuery,
): AsyncGenerator<number[]> {
  return iterateTableIdBatches(context, quoteTable(sheet), ids, columns, extraQuery);
}

/** Like `iterateIdBatches`, for any `table` that has `_id` and `columns`. */
export async function* iterateTableIdBatches(
  context: TransactionContext,
  table: Sql,
  ids: readonly number[],
  columns: readonly Column[],
  extraQuery?: SizeQuery,
): AsyncGenerator<number[]> {
  const queries = ids.length > MAX_UNMEASURED_ROWS ? [buildSizeQuery(table, columns), extraQuery] : [];
  for (let start = 0; start < ids.length; start += ROWS_PER_MEASUREMENT) {
    const measuredIds = ids.slice(start, start + ROWS_PER_MEASUREMENT);
    const bytesById = new Map<number, number>();
    for (const query of queries) {
      for (const [id, bytes] of query ? await fetchAll(context.tx, query(measuredIds)) : []) {
        bytesById.set(id, bytes + (bytesById.get(id) ?? 0));
      }
    }
    yield* iterateBatches(context, measuredIds, columns.length, (id) => bytesById.get(id) ?? 0);
  }
}

/** Neither engine reads a long value to find its length. Returns undefined if none of `columns` can be long. */
function buildSizeQuery(table: Sql, columns: readonly Column[]): SizeQuery | undefined {
  const texts = columns.filter((column) => column.id > 0 && getColumnType(column).storage === "text");
  if (texts.length === 0) return undefined;
  const bytes = sumSql(texts.map((column) => sql`coalesce(octet_length(${quoteColumn(column)}), 0)`));
  return (ids) =>
    sql`SELECT _id, ${bytes} FROM ${table} WHERE ${buildIdPredicate(ids)} AND ${bytes} > ${LONG_ROW_BYTES}`;
}

/** Returns the total length of the text that `row` has in `columns`. */
export function measureRow(row: StoredRow, columns: readonly Column[]): number {
  let length = 0;
  for (const { id } of columns) if (typeof row[id] === "string") length += row[id].length;
  return length;
}

/**
 * Yields each of `batches` with its result of `read`. The engine reads the next batch while the caller handles this
 * one, so the caller must not change what a later batch reads.
 */
export async function* prefetchBatches<Batch, Result>(
  batches: AsyncIterable<Batch>,
  read: (batch: Batch) => Promise<Result>,
): AsyncGenerator<[batch: Batch, result: Result]> {
  let previous: Promise<[Batch, Result]> | undefined;
  for await (const batch of batches) {
    const current = read(batch).then((result): [Batch, Result] => [batch, result]);
    // If the caller stops early, nothing awaits `current`.
    current.catch(() => {});
    if (previous) yield await previous;
    previous = current;
  }
  if (previous) yield await previous;
}

/** Yields `columns` of the rows with `ids`, in batches. The caller may change only rows that it has been given. */
export async function* readRowBatches(
  context: TransactionContext,
  sheet: Sheet,
  ids: readonly number[],
  columns: readonly Column[] = getAllColumns(sheet),
): AsyncGenerator<StoredRow[]> {
  const read = (batch: number[]): Promise<StoredRow[]> =>
    readStoredRows(context, sheet, buildIdPredicate(batch), columns);
  for await (const [, rows] of prefetchBatches(iterateIdBatches(context, sheet, ids, columns), read)) {
    yield rows;
  }
}
