/** The data of the small chart above each column. */
import { joinSql, sql } from "../db/sql.ts";
import type { Column } from "../store/catalog/sheet.ts";
import { type RequestContext, runRead } from "../store/context.ts";
import type { Result } from "../store/result.ts";
import { type SelectionArgs, selectRows } from "../store/selection/selection.ts";
import { type CellValue, getColumnType, serializeValue } from "../values/mod.ts";

const MAX_SAMPLE_ROWS = 5000;
const MAX_SAMPLE_CELLS = 100_000;
const MAX_BINS = 16;
const MAX_TOP_VALUES = 8;
/** Longer texts are compared by a prefix of this length. */
const PREFIX_LENGTH = 80;
/** Fibonacci hashing spreads the sample evenly over the ids. Taking every nth row would alias with cycles in the data. */
const HASH = { factor: 2_654_435_761, range: 2 ** 32 };

type Cell = string | number;

export interface TopValue {
  value: CellValue;
  count: number;
  /** Set if `value` may be only a prefix. */
  is_prefix?: true;
}

interface Histogram {
  bins: number[];
  min: CellValue;
  max: CellValue;
}

/** `singletons` is the number of values that occur once. */
export type Distribution =
  & { column: string; blanks: number }
  & (Histogram | { top: TopValue[]; distinct: number; singletons: number });

export interface Distributions {
  rows: number;
  /** The number of rows in the sample. Every count is of these. */
  sampled: number;
  columns: Distribution[];
}

export function getDistributions(
  request: RequestContext,
  args: SelectionArgs,
): Promise<Result<Distributions>> {
  return runRead(request, async (context) => {
    const { target, source, predicate } = await selectRows(context, args);
    const columns = target.computed.listReadableColumns();
    const rowCount = await source.count(predicate);
    const fraction = Math.min(1, Math.min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS / columns.length) / rowCount);
    const selectList = columns.map((column) =>
      isUnbounded(column)
        ? sql`substr(${source.getColumnSql(column)}, 1, ${PREFIX_LENGTH})`
        : source.getColumnSql(column)
    );
    const sample = await source.fetchAll(sql`SELECT ${joinSql(selectList)} FROM ${source.from}
       WHERE (_id * ${HASH.factor}) % ${HASH.range} < ${Math.ceil(fraction * HASH.range)} AND ${predicate}`);
    return target.toResult({
      rows: rowCount,
      sampled: sample.length,
      columns: columns.map((column, index) => {
        const cells = sample.map((row) => row[index]).filter((cell) => cell !== null);
        return {
          column: column.name,
          blanks: sample.length - cells.length,
          ...summarizeCells(column, cells),
        };
      }),
    });
  });
}

/** Whether values of `column` can be very long. */
function isUnbounded(column: Column): boolean {
  const { isFreeText, shape } = getColumnType(column);
  return isFreeText || shape === "document";
}

function summarizeCells(
  column: Column,
  cells: Cell[],
): Histogram | { top: TopValue[]; distinct: number; singletons: number } {
  const { toAxisPosition } = getColumnType(column);
  if (toAxisPosition && cells.length > 0) return computeHistogram(column, cells, cells.map(toAxisPosition));

  const values = Array.from(Map.groupBy(cells, (cell) => cell), ([cell, { length }]) => ({
    value: isUnbounded(column) ? cell : serializeValue(cell, column.type),
    count: length,
    ...(isUnbounded(column) && String(cell).length >= PREFIX_LENGTH && { is_prefix: true as const }),
  }));
  return {
    top: values.sort((a, b) => b.count - a.count).slice(0, MAX_TOP_VALUES),
    distinct: values.length,
    singletons: values.filter(({ count }) => count === 1).length,
  };
}

/** `positions` are the axis positions of `cells`. */
function computeHistogram(column: Column, cells: Cell[], positions: number[]): Histogram {
  const [low, high] = [Math.min(...positions), Math.max(...positions)];
  // A small range of integers gets one bin for each.
  const isDiscrete = getColumnType(column).storage === "integer" || low === high;
  const bins = new Array<number>(isDiscrete ? Math.min(MAX_BINS, high - low + 1) : MAX_BINS).fill(0);
  for (const position of positions) {
    // Halved, since the difference of two finite numbers can overflow.
    const fraction = (position / 2 - low / 2) / (high / 2 - low / 2) || 0;
    bins[Math.min(bins.length - 1, Math.floor(fraction * bins.length))]++;
  }
  const [min, max] = [low, high].map((position) =>
    serializeValue(cells[positions.indexOf(position)], column.type)
  );
  return { bins, min, max };
}
