/** Caches in-memory indexes of column values, and keeps them current from the change log. */
import { setTimeout } from "node:timers";
import { type IndexLevel, NameIndex } from "../../match/name_index.ts";
import { fetchAll, fetchBatch, sql } from "../../db/sql.ts";
import { buildColumnList, quoteColumn, quoteTable } from "../sheets/rows.ts";
import { iterateChanges } from "../changelog/reader.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import {
  defineStoreState,
  OwnTransactionRequired,
  type RequestContext,
  runCooperatively,
  type Store,
  type TransactionContext,
} from "../context.ts";
import { readColumnBatches } from "../sheets/column_batches.ts";
import { type Evictable, MemoryBudget } from "./memory_budget.ts";

export const MAX_TOTAL_BYTES = 400 * 2 ** 20;
const SAMPLE_SIZE = 5000;
/** Sampling a sheet of at most this many rows would take as long as indexing it. */
const MAX_UNSAMPLED_ROWS = 100;
/** One cell may hold a megabyte. */
const MAX_PRELOADED_CELLS = 256;
/** The number of distinct values in a column is extrapolated from this many rows. */
const EXTRAPOLATED_ROWS = 50_000;
/** Lets the reply to a first lookup be sent before its index is completed. */
const COMPLETION_DELAY_MS = 100;

interface CachedIndex {
  index: NameIndex;
  /** The sheet's revision and next row id when `index` was last refreshed. */
  revision: number;
  nextRowId: number;
}

interface CacheEntry extends Evictable {
  cached?: CachedIndex;
  /** Serializes refreshes, because two concurrent ones would apply a change twice. */
  queue: Promise<unknown>;
  isEvicted?: true;
}

const getCache = defineStoreState(() => new Map<string, CacheEntry>());
/** Shared by all stores, so that a server with many workspaces uses no more memory than one with a single workspace. */
const PROCESS_BUDGET = new MemoryBudget(MAX_TOTAL_BYTES);
let pendingUpdateCount = 0;

const getCacheKey = (sheet: Sheet, column: Column): string => `${sheet.id} ${column.id}`;

function getCachedIndex(context: TransactionContext, sheet: Sheet, column: Column): NameIndex | undefined {
  return getCache(context.request.store).get(getCacheKey(sheet, column))?.cached?.index;
}

function getCacheEntry(store: Store, sheet: Sheet, column: Column): CacheEntry {
  const cache = getCache(store);
  return cache.getOrInsertComputed(getCacheKey(sheet, column), (key) => ({
    queue: Promise.resolve(),
    evict() {
      this.isEvicted = true;
      if (cache.get(key) === this) cache.delete(key);
    },
  }));
}

/** Tests whether `column` has a cached index at `level`. */
export function isIndexed(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  level: IndexLevel = "names",
): boolean {
  return getCachedIndex(context, sheet, column)?.hasLevel(level) ?? false;
}

/** Estimates the memory that the index of `column` takes at level "names". */
export async function estimateIndexBytes(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
): Promise<number> {
  const cached = getCachedIndex(context, sheet, column);
  if (cached?.hasLevel("names")) return cached.bytes;
  const { rowCount } = await context.getCounters(sheet.id);
  if (rowCount <= MAX_UNSAMPLED_ROWS) return NameIndex.estimateBytes(rowCount, 0);
  const measureSample = async (sampleSize: number): Promise<number[]> =>
    (await fetchAll(
      context.tx,
      sql<number[]>`SELECT count(DISTINCT substr(cell, 1, 200)), coalesce(sum(length(cell)), 0), count(cell)
        FROM (SELECT ${quoteColumn(column)} AS cell FROM ${quoteTable(sheet)} LIMIT ${sampleSize}) AS sample`,
    ))[0];
  const [distinctCount, characterCount, nonEmptyCount] = await measureSample(2 * SAMPLE_SIZE);
  // The rate of new distinct values falls with the row count, so the rate in the sample is an upper bound.
  const rate = rowCount > 2 * SAMPLE_SIZE
    ? (distinctCount - (await measureSample(SAMPLE_SIZE))[0]) / SAMPLE_SIZE
    : 0;
  return NameIndex.estimateBytes(
    distinctCount + rate * (rowCount - 2 * SAMPLE_SIZE),
    characterCount / (nonEmptyCount || 1),
  );
}

/**
 * Returns the index of the text `column`, as of the snapshot of `context` or later. The structures of `level` are
 * built cooperatively; the index builds any others synchronously when it needs them. If the caller will look up
 * only `queries`, it may get a partial index sooner.
 */
export async function getValueIndex(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  level: IndexLevel = "counts",
  queries?: readonly string[],
): Promise<NameIndex> {
  // Uncommitted changes may be rolled back, so they must not enter the shared cache.
  if (context.uncommittedSheetIds?.has(sheet.id)) throw new OwnTransactionRequired();
  // The log has no entries for a computed column, so its index cannot be kept current.
  if (context.touched?.has(sheet.id) || column.computed) {
    const index = new NameIndex();
    await addRows(context, sheet, column, index, 1, Number.MAX_SAFE_INTEGER);
    await runCooperatively(context.request, index.prepare(level, queries));
    return index;
  }

  const entry = getCacheEntry(context.request.store, sheet, column);
  const index = await enqueueUpdate(entry, async () => {
    const index = await refreshIndex(context, sheet, column, entry);
    await runCooperatively(context.request, index.prepare(level, queries));
    return index;
  });
  PROCESS_BUDGET.recordUse(entry, index.bytes);
  if (!index.hasLevel(level)) scheduleCompletion(context.request, entry);
  return index;
}

/** If `sheet` is small, caches the missing indexes of `columns` with one statement. `context` must be that of a read. */
export async function preloadIndexes(
  context: TransactionContext,
  sheet: Sheet,
  columns: readonly Column[],
): Promise<void> {
  const missingColumns = columns.filter((column) =>
    !column.computed && !getCachedIndex(context, sheet, column)
  );
  if (missingColumns.length === 0) return;
  const { revision, nextRowId, rowCount } = await context.getCounters(sheet.id);
  if (rowCount * missingColumns.length > MAX_PRELOADED_CELLS) return;
  const rows = await fetchBatch(
    context.tx,
    sql<[number, ...(string | null)[]]>`SELECT _id, ${buildColumnList(missingColumns)}
      FROM ${quoteTable(sheet)} ORDER BY _id`,
  );
  missingColumns.forEach((column, columnIndex) => {
    const index = new NameIndex();
    for (const [id, ...cells] of rows) if (cells[columnIndex] !== null) index.addRow(cells[columnIndex], id);
    const entry = getCacheEntry(context.request.store, sheet, column);
    entry.cached ??= { index, revision, nextRowId };
    PROCESS_BUDGET.recordUse(entry, entry.cached.index.bytes);
  });
}

function enqueueUpdate<T>(entry: CacheEntry, update: () => Promise<T>): Promise<T> {
  pendingUpdateCount++;
  const completion = entry.queue.then(update).finally(() => pendingUpdateCount--);
  entry.queue = completion.catch(() => {});
  return completion;
}

/** Completes the partial index of `entry` once no other index is being updated. The timer keeps no process alive. */
function scheduleCompletion({ store, caller }: RequestContext, entry: CacheEntry): void {
  const request = { store, caller };
  const completeIndex = async (): Promise<void> => {
    const index = entry.cached?.index;
    if (!index || entry.isEvicted) return;
    await runCooperatively(request, index.prepare("names"));
    PROCESS_BUDGET.recordUse(entry, index.bytes);
  };
  setTimeout(() => {
    if (pendingUpdateCount > 0) scheduleCompletion(request, entry);
    // After a failure, the next lookup builds the index and reports the error.
    else enqueueUpdate(entry, completeIndex).catch(() => {});
  }, COMPLETION_DELAY_MS).unref();
}

/** Yields uncached indexes for `query` of consecutive rows of `column`, each of about `maxBytes`, that cover it. */
export async function* iteratePartitionIndexes(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  query: string,
  maxBytes: number,
): AsyncGenerator<NameIndex> {
  let index = new NameIndex();
  for await (const batch of readColumnBatches<string>(context, sheet, column, 1, Number.MAX_SAFE_INTEGER)) {
    if (index.preparedBytes > maxBytes) {
      await runCooperatively(context.request, index.prepare("names", [query]));
      yield index;
      index = new NameIndex();
    }
    await runCooperatively(context.request, index.addRows(batch.cells, batch.ids));
  }
  await runCooperatively(context.request, index.prepare("names", [query]));
  yield index;
}

async function refreshIndex(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  entry: CacheEntry,
): Promise<NameIndex> {
  const { revision, nextRowId } = await context.getCounters(sheet.id);
  let cached = entry.cached;
  if (cached && cached.revision >= revision) return cached.index;

  // If the refresh fails part way, the next caller rebuilds the index.
  entry.cached = undefined;
  if (!cached || !await applyLoggedChanges(context, sheet, column, cached)) {
    cached = { index: new NameIndex(), revision: 0, nextRowId: 1 };
  }
  await addRows(context, sheet, column, cached.index, cached.nextRowId, nextRowId);
  entry.cached = { index: cached.index, revision, nextRowId };
  return cached.index;
}

/** Applies the changes logged since `revision` to the rows in `index`. Returns false if it must be rebuilt instead. */
async function applyLoggedChanges(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  { index, revision, nextRowId }: CachedIndex,
): Promise<boolean> {
  for await (const changes of iterateChanges(context, { sheetId: sheet.id, afterOp: revision })) {
    for (const change of changes) {
      if (change.kind === "purge") return false;
      if (change.kind === "column" && change.before?.id === column.id) {
        if (change.before.type !== change.after?.type) return false;
      }
      if (change.kind !== "update" && change.kind !== "delete" && change.kind !== "restore") continue;
      if (change.rowId >= nextRowId) continue;
      const before = change.kind === "restore" ? null : change.before[column.id];
      const after = change.after?.[column.id];
      if (typeof before === "string") index.remove(before);
      if (typeof after === "string") index.addRow(after, change.rowId);
    }
  }
  return true;
}

async function addRows(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  index: NameIndex,
  firstId: number,
  endId: number,
): Promise<void> {
  let readCount = index.size === 0 ? 0 : Infinity;
  for await (const batch of readColumnBatches<string>(context, sheet, column, firstId, endId)) {
    await runCooperatively(context.request, index.addRows(batch.cells, batch.ids));
    if (readCount < EXTRAPOLATED_ROWS && (readCount += batch.ids.length) >= EXTRAPOLATED_ROWS) {
      index.reserve(Math.ceil((await context.getCounters(sheet.id)).rowCount * index.size / readCount));
    }
  }
}
