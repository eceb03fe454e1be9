/** Counts the ways in which reads access each sheet, and keeps an index for those that repeat. */
import { setTimeout } from "node:timers/promises";
import { KardexError } from "../../errors.ts";
import { type Column, CREATED_BY, ID, type Sheet, UPDATED_BY } from "../catalog/sheet.ts";
import {
  createTransactionContext,
  defineStoreState,
  type RequestContext,
  type TransactionContext,
} from "../context.ts";
import { quoteTable } from "../sheets/rows.ts";
import {
  type AdaptiveIndex,
  createIndex,
  dropIndexes,
  findLongColumnIds,
  hasColumn,
  type IndexTerm,
  listIndexes,
  listIndexesUnusedSince,
  markIndexUsed,
  MAX_INDEX_COLUMNS,
} from "./index_registry.ts";

/** A scan of a smaller sheet takes about a millisecond. */
export const MIN_INDEXED_ROWS = 10_000;
export const MAX_INDEXES_PER_SHEET = 8;
const MIN_USE_COUNT = 3;
/** An unindexed jump in a sorted sheet of this many rows is noticeably slow. */
export const MIN_EAGER_ROWS = 100_000;
const MAX_PATTERNS_PER_SHEET = 200;
/** How often the use of one pattern is written to the database. */
const REFRESH_INTERVAL_MS = 5 * 60_000;
/** An index that was used more recently is not replaced, so that many patterns cannot cause continuous builds. */
const MIN_IDLE_MS_FOR_EVICTION = 2 * REFRESH_INTERVAL_MS;
const MAX_IDLE_MS = 7 * 24 * 3_600_000;

export interface SortKey {
  column: Column;
  isDescending: boolean;
}

/** How one query reads one sheet. */
export interface AccessPattern {
  /** The columns that must equal one value. */
  equalities: Column[];
  /** The columns that must be in a range or a list. */
  ranges: Column[];
  groupBy: Column[];
  orderBy: SortKey[];
  /** Any other columns that are read from every candidate row. */
  otherColumns: Column[];
}

export interface SheetAccess {
  sheet: Sheet;
  pattern: AccessPattern;
  /** Is equal for accesses that need the same index. */
  key: string;
  /** Whether this one access justifies the index. */
  isEager: boolean;
}

export interface GridRequest extends RequestContext {
  /** Set if the rows are for a scrollable grid, where a sort is followed by more reads in the same order. */
  readonly isForGrid?: boolean;
}

/** An index serves a pattern if it starts with `keys` and also has the columns of `included`. */
interface IndexRequirement {
  keys: IndexTerm[];
  included: IndexTerm[];
}

interface PatternUsage {
  useCount: number;
  refreshedAt: number;
}

const getState = defineStoreState(() => ({
  /** A change to a sheet's definition, which may drop its indexes, also resets its counts. */
  usageBySheet: new WeakMap<Sheet, Map<string, PatternUsage>>(),
  maintenanceQueue: Promise.resolve(),
}));

/** Resolves once the index maintenance that earlier reads have scheduled is complete. */
export function waitForIndexMaintenance({ store }: RequestContext): Promise<void> {
  return getState(store).maintenanceQueue;
}

/** Returns undefined if no index should be kept for reading `sheet` by `pattern`. */
export async function toSheetAccess(
  context: TransactionContext,
  sheet: Sheet,
  pattern: AccessPattern,
): Promise<SheetAccess | undefined> {
  const { store, caller, isForGrid = false }: GridRequest = context.request;
  if (store.readOnly || caller.spansProcesses || sheet.view || sheet !== context.catalog.get(sheet.id)) {
    return undefined;
  }
  const requirement = getIndexRequirement(sheet, pattern);
  if (!requirement) return undefined;
  const { rowCount } = await context.getCounters(sheet.id);
  if (rowCount < MIN_INDEXED_ROWS) return undefined;
  const { equalities, ranges, otherColumns, orderBy } = pattern;
  const isPlainSort = orderBy.length > 0 && equalities.length + ranges.length + otherColumns.length === 0;
  const isEager = isForGrid && isPlainSort && rowCount >= MIN_EAGER_ROWS;
  return { sheet, pattern, key: JSON.stringify([sheet.id, requirement]), isEager };
}

/** Counts one read, and schedules the maintenance that is due. The read does not wait for it. */
export function recordAccess(
  { store, caller }: RequestContext,
  { sheet, pattern, key, isEager }: SheetAccess,
): void {
  const state = getState(store);
  const now = store.clock();
  const usages = state.usageBySheet.getOrInsertComputed(sheet, () => new Map());
  if (usages.size > MAX_PATTERNS_PER_SHEET) usages.clear();
  const usage = usages.getOrInsert(key, { useCount: 0, refreshedAt: -Infinity });
  if (now - usage.refreshedAt > MAX_IDLE_MS) usage.useCount = 0;
  if (isEager) usage.useCount = Math.max(usage.useCount, MIN_USE_COUNT - 1);
  if (++usage.useCount !== MIN_USE_COUNT && now - usage.refreshedAt < REFRESH_INTERVAL_MS) return;
  usage.refreshedAt = now;
  const isRepeated = usage.useCount >= MIN_USE_COUNT;
  state.maintenanceQueue = state.maintenanceQueue
    // The read's response is sent first, and a store that is closed at once starts no build.
    .then(() => setTimeout(1))
    .then(() => maintainIndexes({ store, caller }, sheet, pattern, isRepeated))
    .catch((error) => {
      // After an expected failure, such as a closed or full database, a later read schedules another attempt.
      if (!(error instanceof KardexError)) console.error("kardex: index maintenance failed:", error);
    });
}

/** Returns undefined if no new index would help `pattern`. The columns with `excludedIds` are left out. */
function getIndexRequirement(
  sheet: Sheet,
  { equalities, ranges, groupBy, orderBy, otherColumns }: AccessPattern,
  excludedIds: ReadonlySet<number> = new Set(),
): IndexRequirement | undefined {
  const isUnique = ({ id }: Column): boolean => id === ID.id || id === sheet.keyColumn;
  if (equalities.some(isUnique) || ranges.includes(ID)) return undefined;
  // The length of an actor's name is not checked before a write.
  const isIndexable = (column: Column): boolean =>
    !column.computed && !excludedIds.has(column.id) && ![ID, CREATED_BY, UPDATED_BY].includes(column);
  const sortById = (columns: Column[]): Column[] => columns.filter(isIndexable).sort((a, b) => a.id - b.id);
  const toAscending = (column: Column): SortKey => ({ column, isDescending: false });

  const sortKeys = groupBy.length > 0 ? groupBy.map(toAscending) : orderBy;
  const unindexableIndex = sortKeys.findIndex(({ column }) => !isIndexable(column));
  const usableSortKeys = unindexableIndex < 0 ? sortKeys : sortKeys.slice(0, unindexableIndex);
  const rangeKeys = usableSortKeys.length > 0 ? [] : sortById(ranges).slice(0, 1).map(toAscending);
  const directions = new Map<Column, boolean>();
  for (const key of [...sortById(equalities).map(toAscending), ...usableSortKeys, ...rangeKeys]) {
    if (directions.size < MAX_INDEX_COLUMNS) directions.getOrInsert(key.column, key.isDescending);
  }
  if (directions.size === 0) return undefined;

  const remaining = new Set([...ranges, ...otherColumns].filter((c) => c !== ID && !directions.has(c)));
  // An index that lacks one of these columns saves no table lookups by having the others.
  const canCover = directions.size + remaining.size <= MAX_INDEX_COLUMNS &&
    remaining.values().every(isIndexable);
  const included = canCover ? sortById([...remaining]) : [];
  const isSorted = groupBy.length === 0 && usableSortKeys.length > 0;
  const [first] = directions.keys();
  const hasPermanentIndex = isUnique(first) || first.references !== null;
  if (hasPermanentIndex && !isSorted && directions.size + included.length === 1) return undefined;

  // A page is ordered by `_id` last.
  if (groupBy.length === 0 && rangeKeys.length === 0) directions.set(ID, false);
  return {
    keys: Array.from(directions, ([{ id }, isDescending]) => ({ columnId: id, isDescending })),
    included: included.map(({ id }) => ({ columnId: id, isDescending: false })),
  };
}

function findServingIndex(
  indexes: AdaptiveIndex[],
  { keys, included }: IndexRequirement,
): AdaptiveIndex | undefined {
  return indexes.findLast((index) =>
    JSON.stringify(index.terms.slice(0, keys.length)) === JSON.stringify(keys) &&
    included.every(({ columnId }) => hasColumn(index, columnId))
  );
}

/** Records that the index for `pattern` is in use or, if `isRepeated`, builds it. Also drops the expired indexes. */
async function maintainIndexes(
  request: RequestContext,
  sheet: Sheet,
  pattern: AccessPattern,
  isRepeated: boolean,
): Promise<void> {
  const { driver, clock } = request.store;
  const now = Math.floor(clock());
  const serving = findServingIndex(
    await driver.read((tx) => listIndexes(tx, sheet)),
    getIndexRequirement(sheet, pattern)!,
  );
  if (serving && now - serving.usedAt >= REFRESH_INTERVAL_MS) {
    await driver.write((tx) => markIndexUsed(tx, serving, now));
  }
  if ((await driver.read((tx) => listIndexesUnusedSince(tx, now - MAX_IDLE_MS))).length > 0) {
    await driver.write(
      async (tx) => await dropIndexes(tx, await listIndexesUnusedSince(tx, now - MAX_IDLE_MS)),
      { workload: "bulk" },
    );
  }
  if (serving || !isRepeated) return;

  // On PostgreSQL a drop blocks readers until it commits, so it does not share a transaction with the build.
  const runStep = (): Promise<"evicted" | void> =>
    driver.write(
      async (tx) => await buildIndexOrEvict(await createTransactionContext(request, tx), sheet, pattern, now),
      { workload: "bulk" },
    );
  if (await runStep() === "evicted") await runStep();
}

/** Builds the index for `pattern` unless it exists. At the limit, drops the least recently used index instead. */
async function buildIndexOrEvict(
  { tx, catalog, getCounters }: TransactionContext,
  sheet: Sheet,
  pattern: AccessPattern,
  now: number,
): Promise<"evicted" | void> {
  if (JSON.stringify(catalog.all.get(sheet.id)) !== JSON.stringify(sheet)) return;
  const indexes = await listIndexes(tx, sheet);
  const isFull = indexes.length >= MAX_INDEXES_PER_SHEET;
  if (isFull && now - indexes[0].usedAt < MIN_IDLE_MS_FOR_EVICTION) return;

  const { equalities, ranges, groupBy, orderBy, otherColumns } = pattern;
  const usedColumns = new Set(
    [equalities, ranges, groupBy, orderBy.map((key) => key.column), otherColumns].flat(),
  );
  const storedColumns = sheet.columns.filter((column) => usedColumns.has(column));
  const requirement = getIndexRequirement(
    sheet,
    pattern,
    await findLongColumnIds(tx, quoteTable(sheet), storedColumns),
  );
  if (!requirement) return;
  const serving = findServingIndex(indexes, requirement);
  if (serving) return await markIndexUsed(tx, serving, now);
  if (!isFull) {
    await tx.expectFullScan?.((await getCounters(sheet.id)).rowCount);
    return await createIndex(tx, sheet, [...requirement.keys, ...requirement.included], now);
  }
  await dropIndexes(tx, [indexes[0]]);
  return "evicted";
}
