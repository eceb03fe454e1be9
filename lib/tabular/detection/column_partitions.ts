/** Splits a worksheet into ranges of columns, so that side-by-side tables are scanned separately. */
import type { Range } from "../a1.ts";
import { clipRow, type Grid, type GridRow } from "../grid.ts";
import {
  countNonEmptyCells,
  getCellKind,
  getCellLabel,
  getNonEmptyColumns,
  hasGap,
  hasValues,
  isValueKind,
} from "./cells.ts";
import { Merges } from "./merges.ts";
import { findTableStart, type TableStart } from "./table_start.ts";
import { classifyTotalLabel } from "./keywords.ts";

export interface ColumnPartition {
  grid: Grid;
  /** An adjacent partition has a table with the same header. */
  hasSameHeaderNeighbor: boolean;
}

/** Consecutive rows that have the same separator columns. */
interface Region {
  top: number;
  bottom: number;
  separators: number[];
  hasSameHeaderNeighbor: boolean;
}

interface Candidate {
  start: TableStart;
  labels: string[];
  headerIndex: number;
  lastIndex: number;
  recordCount: number;
  hasTitle: boolean;
  hasTypedColumns: boolean;
}

const SAMPLE_ROW_COUNT = 100;

export function partitionColumns(grid: Grid): ColumnPartition[] {
  const regions: Region[] = [];
  const merges = new Merges(grid.merges);
  for (const band of splitRowBands(grid.rows)) {
    const used = getUsedColumns(band);
    const last = regions.at(-1);
    const { separators, hasSameHeaderNeighbor } = findSeparatorColumns(
      band,
      used,
      merges,
      last !== undefined && last.separators.length === 0,
    );
    const bottom = band.at(-1)!.index;
    const continues = last &&
      (separators.length > 0
        ? separators.join() === last.separators.join()
        : !last.separators.some((separator) => used[separator]));
    if (continues) last.bottom = bottom;
    else regions.push({ top: band[0].index, bottom, separators, hasSameHeaderNeighbor });
  }
  if (regions.every(({ separators }) => separators.length === 0)) {
    return [{ grid, hasSameHeaderNeighbor: false }];
  }

  return regions.flatMap(({ top, bottom, separators, hasSameHeaderNeighbor }) =>
    [-1, ...separators].map((separator, index): ColumnPartition => ({
      grid: grid.clip({ top, bottom, left: separator + 1, right: separators[index] ?? Infinity }),
      hasSameHeaderNeighbor,
    }))
  );
}

/** Splits `rows` at blank rows. Titles stay with the rows below them. */
function* splitRowBands(rows: readonly GridRow[]): Iterable<readonly GridRow[]> {
  let [from, hasTable] = [0, false];
  for (let index = 1; index <= rows.length; index++) {
    hasTable ||= index - from > 1 && countNonEmptyCells(rows[index - 1]) > 1;
    if (index < rows.length && !(hasTable && hasGap(rows[index - 1], rows[index]))) continue;
    yield rows.slice(from, index);
    [from, hasTable] = [index, false];
  }
}

function getUsedColumns(band: readonly GridRow[]): boolean[] {
  const used: boolean[] = [];
  for (const row of band) for (const column of getNonEmptyColumns(row)) used[column] = true;
  return used;
}

/**
 * Returns the blank columns of `band` that separate tables. With `requiresTypedColumns`, each side must have a header
 * over typed values: below an undivided table, a blank column may be chance.
 */
function findSeparatorColumns(
  band: readonly GridRow[],
  used: boolean[],
  merges: Merges,
  requiresTypedColumns: boolean,
): Pick<Region, "separators" | "hasSameHeaderNeighbor"> {
  const spans: Range[] = [];
  used.forEach((_, column) => {
    if (used[column - 1]) spans.at(-1)!.right = column;
    else spans.push({ top: 0, bottom: Infinity, left: column, right: column });
  });
  const separators: number[] = [];
  let hasSameHeaderNeighbor = false;
  if (spans.length < 2) return { separators, hasSameHeaderNeighbor };

  let left: Candidate | undefined;
  for (const [index, span] of spans.entries()) {
    const described = describeCandidate(band, span, merges);
    const candidate = requiresTypedColumns && !described?.hasTypedColumns ? undefined : described;
    const previous: Range | undefined = spans[index - 1];
    const gap = previous ? span.left - previous.right - 1 : 0;
    const isSeparate = left
      ? (candidate && areSeparate(left, candidate)) || isSideBlock(band, span, gap, left)
      : previous && candidate && isSideBlock(band, previous, gap, candidate);
    if (isSeparate) separators.push(span.left - 1);
    else if (left) continue;
    hasSameHeaderNeighbor ||= left !== undefined && left.labels.join() === candidate?.labels.join();
    left = candidate;
  }
  return { separators, hasSameHeaderNeighbor };
}

/** Describes the table in `span`, or returns undefined if it has no header or no records. */
function describeCandidate(band: readonly GridRow[], span: Range, merges: Merges): Candidate | undefined {
  if (span.left === span.right) return undefined;
  const rows = clipRows(band, span);
  const start = findTableStart(rows.slice(0, SAMPLE_ROW_COUNT), merges);
  const header = start.header.at(-1);
  const isRecord = (row: GridRow): boolean =>
    countNonEmptyCells(row) > 1 && !classifyTotalLabel(getCellLabel(row.cells[span.left]));
  const records = rows.slice(start.bodyIndex).filter(isRecord);
  if (!header || records.length === 0) return undefined;
  return {
    start,
    labels: getNonEmptyColumns(header).map((column) => getCellLabel(header.cells[column]).toLowerCase()),
    headerIndex: header.index,
    lastIndex: records.at(-1)!.index,
    recordCount: records.length,
    hasTitle: start.headerIndex > 0,
    hasTypedColumns: start.profile.countTypeMismatches(header) > 0,
  };
}

/**
 * Whether the blank column between `left` and `right` is more than spacing: `right` has row labels of its own, and
 * differs in its header row, title or length.
 */
function areSeparate(left: Candidate, right: Candidate): boolean {
  const { profile } = right.start;
  const [first] = profile.columns;
  const differsInLength = left.lastIndex !== right.lastIndex;
  const isUnbroken = right.lastIndex - right.headerIndex <= right.recordCount + 1;
  const repeatsKey = left.labels[0] === right.labels[0];
  const hasNames = profile.isDenseColumn(first) &&
    (!isValueKind(profile.kinds[first]) || profile.kinds[first] === "date");
  if (!hasNames) return repeatsKey && left.start.header.length === 1 && (differsInLength || right.hasTitle);
  if (repeatsKey || left.headerIndex !== right.headerIndex || (left.hasTitle && right.hasTitle)) return true;
  return differsInLength && isUnbroken && right.recordCount > 1;
}

/**
 * Whether `span`, which is `gap` blank columns away from `table`, holds a list or key-value lines of its own. Its
 * rows are contiguous and do not line up with the table's, whereas remarks about records are scattered.
 */
function isSideBlock(band: readonly GridRow[], span: Range, gap: number, table: Candidate): boolean {
  const rows = clipRows(band, span);
  const [first, last] = [rows[0].index, rows.at(-1)!.index];
  // The row after the last record may be the table's total.
  const isAligned = first <= table.headerIndex + 1 &&
    (last === table.lastIndex || last === table.lastIndex + 1);
  if (rows.length < 2 || last - first > rows.length || isAligned) return false;
  if (span.left === span.right) return gap > 1;
  const headerRow = rows.find(({ index }) => index === table.headerIndex);
  const hasColumnLabels = headerRow !== undefined && countNonEmptyCells(headerRow) > 1 &&
    !hasValues(headerRow);
  return !hasColumnLabels && rows.every(({ cells }) => getCellKind(cells[span.left]) === "text");
}

function clipRows(band: readonly GridRow[], span: Range): GridRow[] {
  return band.flatMap((row) => clipRow(row, span) ?? []).filter((row) => countNonEmptyCells(row) > 0);
}
