/** The statistics that `describe_sheet` gives for a column. */
import { fetchAll, sql } from "../../db/sql.ts";
import { truncateText } from "../../errors.ts";
import { HashChains, NO_ID } from "../../match/hash_chains.ts";
import type { IndexLevel, NameIndex } from "../../match/name_index.ts";
import { ValueTable } from "../../match/value_table.ts";
import { mixHash } from "../../match/words.ts";
import { type CellValue, getColumnType, serializeValue } from "../../values/mod.ts";
import type { Counters } from "../catalog/counters.ts";
import type { Column, Formula, Sheet } from "../catalog/sheet.ts";
import { defineStoreState, runCooperatively, type TransactionContext } from "../context.ts";
import { loadValueIndex, RowSource } from "../selection/row_source.ts";
import { readColumnBatches } from "../sheets/column_batches.ts";
import { readSourceRevision } from "../sheets/computed_columns.ts";
import { quoteColumn, quoteTable } from "../sheets/rows.ts";

const MAX_TOP_VALUES = 5;
const VALUES_PER_STEP = 5000;
const GROUPS_PER_STEP = 500;
const MAX_VARIANT_GROUPS = 3;
const MAX_VALUE_CHARACTERS = 60;

export interface ColumnStats {
  nulls: number;
  distinct: number;
  min?: CellValue;
  max?: CellValue;
  top?: { value: CellValue; count: number }[];
  /** Some groups of values that are equal when normalized, and the number of such groups. */
  variants?: string[][];
  variant_groups?: number;
}

interface StatsInput extends Counters {
  context: TransactionContext;
  sheet: Sheet;
  column: Column;
}

/** Keyed by definition, so an entry is released when the catalog is replaced. */
const getStatsCache = defineStoreState(() =>
  new WeakMap<Column | Formula, { revision: number; stats: ColumnStats }>()
);

export async function getColumnStats(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
): Promise<ColumnStats> {
  const counters = await context.getCounters(sheet.id);
  const cache = getStatsCache(context.request.store);
  const formula = column.computed?.formula;
  const revision = formula ? await readSourceRevision(context, sheet.id) : counters.revision;
  const usesClock = formula &&
    context.catalog.dependencies.getSources([{ sheetId: sheet.id, columnId: column.id }]).usesClock;
  const cached = cache.get(formula ?? column);
  if (cached?.revision === revision && !usesClock) return cached.stats;
  const stats = await computeStats({ ...counters, context, sheet, column });
  cache.set(formula ?? column, { revision, stats });
  return stats;
}

/** The engines count distinct values by sorting, which is slow, so most types are counted in memory. */
async function computeStats(input: StatsInput): Promise<ColumnStats> {
  const { context, sheet, column, rowCount } = input;
  const isKey = column.id === sheet.keyColumn;
  const isUnique = isKey && !input.hasDuplicateKeys;
  const { statistics, keyNormalizer } = getColumnType(column);
  const loadIndex = (level?: IndexLevel): Promise<NameIndex> =>
    loadValueIndex(new RowSource(context, sheet), column, level);
  const runJob = <T>(job: Generator<void, T>): Promise<T> => runCooperatively(context.request, job);
  switch (statistics) {
    case "top_values_and_variants": {
      // For a unique key, the range says more than the top values.
      if (isUnique) return await readRangeStats(input, true);
      const stats = await runJob(computeTextStats(await loadIndex("variants"), rowCount));
      return isKey && stats.distinct === rowCount - stats.nulls && !stats.variants
        ? await readRangeStats(input, true)
        : stats;
    }
    case "top_values": {
      const index = await loadIndex();
      const counts = keyNormalizer
        ? (await runJob(regroupCounts(index, (value) => [keyNormalizer.normalize(value)]))).counts
        : index.entries();
      const stats = await runJob(computeTopValues(counts, rowCount));
      for (const entry of stats.top ?? []) entry.value = serializeValue(entry.value as string, column.type);
      return stats;
    }
    case "top_elements": {
      const { counts, cellCount } = await runJob(
        regroupCounts(await loadIndex(), (list) => serializeValue(list, column.type) as string[]),
      );
      return { ...await runJob(computeTopValues(counts, rowCount)), nulls: rowCount - cellCount };
    }
    case "day_range":
      return computeDayRange(await loadIndex(), rowCount);
    case "numeric_range":
      return await computeNumericRange(input);
    case "true_false_counts":
      return await readBooleanStats(input);
    case "sql_range":
      return await readRangeStats(input, isUnique);
    case "counts_only": {
      const { nulls, distinct } = await readRangeStats(input, isUnique);
      return { nulls, distinct };
    }
  }
}

/** Adds the count of each value in `index` to each of the keys that `getKeys` returns for it. */
function* regroupCounts(
  index: NameIndex,
  getKeys: (value: string) => string[],
): Generator<void, { counts: Iterable<[key: string, count: number]>; cellCount: number }> {
  const entries = index.entries();
  const totals = new ValueTable();
  totals.reserve(index.size);
  let [valueCount, cellCount] = [0, 0];
  for (const [value, count] of entries) {
    for (const key of getKeys(value)) totals.add(key, count);
    cellCount += count;
    if (++valueCount % VALUES_PER_STEP === 0) yield;
  }
  return { counts: totals.entries(), cellCount };
}

function* computeTopValues(
  counts: Iterable<[value: string, count: number]>,
  rowCount: number,
): Generator<void, ColumnStats> {
  const top: { value: string; count: number }[] = [];
  let [nulls, distinct] = [rowCount, 0];
  for (const [value, count] of counts) {
    nulls -= count;
    if (++distinct % VALUES_PER_STEP === 0) yield;
    const last = top[MAX_TOP_VALUES - 1];
    if (last && (count < last.count || (count === last.count && value > last.value))) continue;
    top.push({ value, count });
    top.sort((a, b) => b.count - a.count || (a.value < b.value ? -1 : 1)).splice(MAX_TOP_VALUES);
  }
  return { nulls, distinct, top: top.map(({ value, count }) => ({ value: truncate(value), count })) };
}

function* computeTextStats(index: NameIndex, rowCount: number): Generator<void, ColumnStats> {
  const entries = index.entries();
  const groups = yield* index.findVariantGroups();
  let firstGroups: string[][] = [];
  for (let start = 0; start < groups.length; start += GROUPS_PER_STEP) {
    const sortedGroups = groups.slice(start, start + GROUPS_PER_STEP).map((group) => group.toSorted());
    firstGroups = [...firstGroups, ...sortedGroups].sort().slice(0, MAX_VARIANT_GROUPS);
    yield;
  }
  return {
    ...yield* computeTopValues(entries, rowCount),
    ...(groups.length > 0 && {
      variants: firstGroups.map((group) => group.slice(0, MAX_TOP_VALUES).map(truncate)),
      variant_groups: groups.length,
    }),
  };
}

function computeDayRange(index: NameIndex, rowCount: number): ColumnStats {
  const counts = [...index.entries()];
  const days = counts.map(([day]) => day).sort();
  return {
    nulls: counts.reduce((remainder, [, count]) => remainder - count, rowCount),
    distinct: days.length,
    ...(days.length > 0 && { min: days[0], max: days.at(-1) }),
  };
}

async function computeNumericRange(
  { context, sheet, column, rowCount, nextRowId }: StatsInput,
): Promise<ColumnStats> {
  // The distinct numbers. Sorting a million would block the thread.
  const numbers = new Float64Array(rowCount + 1);
  const bits = new Int32Array(numbers.buffer);
  const chains = new HashChains();
  chains.reserve(rowCount);
  let [nulls, min, max] = [rowCount, Infinity, -Infinity];
  for await (const { cells } of readColumnBatches<number>(context, sheet, column, 1, nextRowId)) {
    for (const cell of cells) {
      if (cell === null) continue;
      nulls--;
      // Adding 0 turns -0 into 0.
      numbers[chains.size] = cell + 0;
      const hash = mixHash(mixHash(mixHash(0, bits[2 * chains.size]), bits[2 * chains.size + 1]), 0);
      let id = chains.getLastId(hash);
      while (id !== NO_ID && numbers[id] !== cell) id = chains.getPreviousId(id);
      if (id !== NO_ID) continue;
      chains.add(hash);
      min = Math.min(min, cell);
      max = Math.max(max, cell);
    }
  }
  const range = chains.size > 0 &&
    { min: serializeValue(min, column.type), max: serializeValue(max, column.type) };
  return { nulls, distinct: chains.size, ...range };
}

async function readBooleanStats({ context, sheet, column, rowCount }: StatsInput): Promise<ColumnStats> {
  const cell = quoteColumn(column);
  const [[valueCount, trueCount]] = await fetchAll(
    context.tx,
    sql<number[]>`SELECT count(${cell}), count(CASE WHEN ${cell} THEN 1 END) FROM ${quoteTable(sheet)}`,
  );
  const top = [{ value: false, count: valueCount - trueCount }, { value: true, count: trueCount }]
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
  return { nulls: rowCount - valueCount, distinct: top.length, top };
}

async function readRangeStats(
  { context, sheet, column, rowCount }: StatsInput,
  isUnique: boolean,
): Promise<ColumnStats> {
  const cell = quoteColumn(column);
  const [[valueCount, distinct, min, max]] = await fetchAll(
    context.tx,
    sql<[number, number, string, string]>`SELECT count(*), count(${isUnique ? cell : sql`DISTINCT ${cell}`}),
      min(${cell}), max(${cell}) FROM ${quoteTable(sheet)} WHERE ${cell} IS NOT NULL`,
  );
  return {
    nulls: rowCount - valueCount,
    distinct,
    ...(valueCount > 0 && { min: truncate(min), max: truncate(max) }),
  };
}

function truncate(text: string): string {
  return truncateText(text, MAX_VALUE_CHARACTERS);
}
