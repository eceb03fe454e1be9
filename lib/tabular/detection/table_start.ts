/** Finds the header and the first record of a table, and profiles its records. */
import { parseMonthName } from "../../values/parsing/dates.ts";
import type { GridRow } from "../grid.ts";
import {
  countNonEmptyCells,
  findLastGap,
  getCellKind,
  getCellLabel,
  getCellNumber,
  getNonEmptyColumns,
  hasGap,
  hasValues,
  isBlankCell,
  isNumericHeader,
  isPeriod,
  isValueCell,
  isYear,
} from "./cells.ts";
import { extendHeader, findMainHeader, MAX_HEADER_ROWS, namesRowLabels } from "./header.ts";
import type { Merges } from "./merges.ts";
import { findSeries } from "./series.ts";
import { TableProfile } from "./table_profile.ts";
import { hasTotalKeyword, isSeparatorRow } from "./keywords.ts";

/** Indexes refer to the `window` that was searched. */
export interface TableStart {
  /** The rows before this are titles and notes. */
  headerIndex: number;
  /** Empty when there is none. */
  header: GridRow[];
  /** The index of the first record. The rows between the header and it describe the columns. */
  bodyIndex: number;
  profile: TableProfile;
  /** In a cross-table, the columns whose labels are written only in the first row of their group, outermost first. */
  groupColumns?: number[];
}

const SAMPLE_RECORD_COUNT = 60;
export const MAX_PREAMBLE_ROWS = 25;

/** Counts the rows at the start of `window` up to the first gap that follows a possible table. */
export function countContiguousRows(window: readonly GridRow[]): number {
  let [wideRows, maxWidth, valued] = [0, 0, false];
  for (const [index, row] of window.entries()) {
    if (wideRows >= 2 && hasGap(window[index - 1], row)) {
      const next = window.slice(index).find((other) => countNonEmptyCells(other) > 1);
      const headerAwaitsRecords = !valued && wideRows <= MAX_HEADER_ROWS && next && hasValues(next);
      if (!headerAwaitsRecords) return index;
    }
    const cellCount = countNonEmptyCells(row);
    if (cellCount < 2) continue;
    // A header more than twice as wide as the rows above it means that they are a preamble.
    if (cellCount > 2 * maxWidth && !hasValues(row)) [wideRows, valued] = [0, false];
    maxWidth = Math.max(maxWidth, cellCount);
    wideRows++;
    valued ||= hasValues(row);
  }
  return window.length;
}

export function findTableStart(window: readonly GridRow[], merges: Merges): TableStart {
  const series = findSeries(window);
  if (series) return createTableStart(window, series.headerIndex, series.headerIndex + 1, series.bodyIndex);
  const rowRun = window.slice(0, countContiguousRows(window));
  const wideRows = rowRun.filter((row) => countNonEmptyCells(row) > 1);
  if (wideRows.length === 0) return findSingleColumnStart(window);

  const estimate = estimateProfile(wideRows);
  const firstRecord = findFirstRecord(rowRun, estimate);
  const main = findMainHeader(rowRun.slice(0, firstRecord), estimate, firstRecord !== undefined);
  if (main === undefined) {
    const bodyIndex = rowRun.findIndex((row) =>
      countNonEmptyCells(row) > 1 && (estimate.matchesTypes(row) || firstRecord === undefined)
    );
    return createTableStart(window, Math.max(0, bodyIndex), Math.max(0, bodyIndex));
  }

  const { top, end, bodyIndex } = extendHeader(rowRun, main, firstRecord ?? main + 2, estimate, merges);
  const stubCount = Number(
    end === bodyIndex && end < (firstRecord ?? 0) && namesRowLabels(window, top, end, estimate),
  );
  const start = createTableStart(window, top, end + stubCount, bodyIndex + stubCount);
  return { ...start, groupColumns: findGroupColumns(start, rowRun.slice(start.bodyIndex)) };
}

/** Returns the leading label columns of a cross-table that are blank below the first row of each group. */
function findGroupColumns({ header, profile }: TableStart, body: readonly GridRow[]): number[] {
  const { columns, kinds, amounts } = profile;
  const records = body.filter((row) =>
    profile.matchesTypes(row) &&
    !hasTotalKeyword(row)
  );
  const getLabels = (column: number): string[] => records.map(({ cells }) => getCellLabel(cells[column]));
  const innermost = columns.find((column) => !getLabels(column).includes(""));
  const outer = columns.filter((column) => column < innermost!);
  if (
    innermost === undefined || outer.length === 0 || amounts.filter((column) => column > innermost).length < 2
  ) {
    return [];
  }
  const startsGroups = outer.every((column, level) => {
    const labels = getLabels(column);
    const parentLabels = level > 0 ? getLabels(outer[level - 1]) : [];
    return labels[0] !== "" && (kinds[column] !== "number" || labels.filter(Boolean).every(isYear)) &&
      labels.every((label, index) => label === "" ? !parentLabels[index] : label !== labels[index - 1]);
  });
  const labelsRecur = new Set(getLabels(innermost)).size * 2 <= records.length &&
    getLabels(innermost).every((label, index, labels) => label !== labels[index - 1]) &&
    getLabels(outer.at(-1)!).filter(Boolean).length > 1;
  const periodCount = amounts.map((column) => header[0].cells[column])
    .filter((cell) =>
      isPeriod(cell) || (getCellLabel(cell).length > 2 && parseMonthName(getCellLabel(cell)) > 0)
    ).length;
  const isCrossTable = header.length > 1 || isNumericHeader(header[0]) || periodCount > 1 || labelsRecur;
  return startsGroups && isCrossTable && kinds[innermost] !== "date" ? outer : [];
}

export function createTableStart(
  window: readonly GridRow[],
  headerIndex: number,
  headerEnd: number,
  bodyIndex = headerEnd,
): TableStart {
  const header = window.slice(headerIndex, headerEnd);
  const labelled = header.flatMap(getNonEmptyColumns);
  const profile = new TableProfile(sampleRecords(window.slice(bodyIndex), labelled), labelled);
  return { headerIndex, header, bodyIndex, profile };
}

/** Returns the first records of `body`, without possible totals and labels, and stops before another table. */
function sampleRecords(body: readonly GridRow[], labelled: number[]): GridRow[] {
  const rows: GridRow[] = [];
  for (const [index, row] of body.entries()) {
    if (rows.length === SAMPLE_RECORD_COUNT) break;
    const isDelimited = rows.length > 0 && hasGap(body[index - 1], row) &&
      !(hasValues(row) && countNonEmptyCells(row) > 1);
    if (isDelimited && !new TableProfile(rows, labelled).isSparseTable) break;
    const isTotal = hasTotalKeyword(row);
    if (countNonEmptyCells(row) > 1 && !isTotal && !isSeparatorRow(row)) rows.push(row);
  }
  return rows.length > 0 ? rows : body.slice(0, SAMPLE_RECORD_COUNT);
}

/** Profiles `wideRows` before the header is known, starting at the first row that has typed values. */
function estimateProfile(wideRows: GridRow[]): TableProfile {
  const maxWidth = Math.max(...wideRows.map(countNonEmptyCells));
  const full = wideRows.filter((row) => countNonEmptyCells(row) * 2 > maxWidth);
  const rows = (full.length > 1 ? full : wideRows).slice(0, SAMPLE_RECORD_COUNT);
  const first = rows.findIndex((row, index) => hasValues(row) || (index > 0 && isNumericHeader(row)));
  const records = first >= 0 && first < MAX_PREAMBLE_ROWS ? rows.slice(first) : rows;
  const valued = records.filter((row) => row.cells.some(isValueCell));
  return new TableProfile(valued.length * 3 >= records.length ? valued : records);
}

function findFirstRecord(rowRun: readonly GridRow[], estimate: TableProfile): number | undefined {
  const denseCount = estimate.columns.filter((column) => estimate.isDenseColumn(column)).length;
  const found = rowRun.findIndex((row, index) => {
    const kinds = estimate.typed.map((column) => getCellKind(row.cells[column]));
    const matchCount =
      kinds.filter((kind, position) => kind === estimate.kinds[estimate.typed[position]]).length;
    const mismatchCount = kinds.filter((kind) => kind !== "blank" && kind !== "missing").length - matchCount;
    if (matchCount === 0 || mismatchCount > matchCount || countNonEmptyCells(row) < 0.75 * denseCount) {
      return false;
    }
    // A metadata row, such as a station's id and position, may precede the header.
    const isAboveHeader = mismatchCount > 0 && estimate.typed.length > 2 && index + 2 < rowRun.length &&
      estimate.countTypeMismatches(rowRun[index + 1]) === estimate.typed.length;
    return !isAboveHeader && !isHeaderOfNumbers(
      row,
      rowRun.slice(index + 1, index + 6),
      estimate,
      rowRun.slice(0, index).every((above) => countNonEmptyCells(above) < 2),
    );
  });
  return found < 0 ? undefined : found;
}

/**
 * Whether the numbers of `row` are column labels, given the rows `below`. `isTop` means that no wide row precedes it.
 */
function isHeaderOfNumbers(row: GridRow, below: GridRow[], estimate: TableProfile, isTop: boolean): boolean {
  if (below.length === 0) return false;
  const valued = estimate.typed.filter((column) => isValueCell(row.cells[column]));
  const yearsBelow = valued.every((column) => below.every(({ cells }) => isYear(cells[column])));
  if (isNumericHeader(row)) return !yearsBelow && !isNumericHeader(below[0]);
  const [first] = estimate.columns;
  const lacksOnlyName = isBlankCell(row.cells[first]) && below.length > 1 &&
    below.every(({ cells }) => getCellKind(cells[first]) === "text");
  if (lacksOnlyName && valued.length > 1 && estimate.kinds[first] === "text" && isTop) return true;
  if (
    isTop &&
    (valued.every((column) => below.every(({ cells }) => isBlankCell(cells[column]))) ||
      isScale(row, below, estimate))
  ) {
    return below.some(hasValues);
  }
  // A single year, as in "Country, 2024".
  const [column] = valued;
  return valued.length === 1 && column > first &&
    /^(?:199\d|20(?!00)[0-3]\d)$/.test(getCellLabel(row.cells[column])) &&
    !below.some(({ cells }) => isYear(cells[column]));
}

/** Whether the numbers of `row` are a scale, such as sizes or ages, while those of the rows `below` are in no order. */
function isScale(row: GridRow, below: GridRow[], { amounts, kinds, columns }: TableProfile): boolean {
  const numberColumns = amounts.filter((column) => getCellKind(row.cells[column]) === "number");
  const getSteps = ({ cells }: GridRow): number[] =>
    numberColumns.slice(1).map((column, index) =>
      getCellNumber(cells[column])! - getCellNumber(cells[numberColumns[index]])!
    );
  const isMonotonic = (steps: number[]): boolean =>
    steps.every((step) => step > 0) || steps.every((step) => step < 0);
  const steps = getSteps(row);
  const hasTextOverNumbers = amounts.some((column) => getCellKind(row.cells[column]) === "text");
  const minStepCount = hasTextOverNumbers || new Set(steps).size === 1 ? 2 : 4;
  return kinds[columns[0]] === "text" && steps.length >= minStepCount && isMonotonic(steps) &&
    below.length > 1 &&
    below.map(getSteps).filter(isMonotonic).length * 2 < below.length &&
    !row.cells.some((cell) => getCellKind(cell) === "date");
}

function findSingleColumnStart(window: readonly GridRow[]): TableStart {
  if (window.length > 1 && isSeparatorRow(window[0])) return createTableStart(window, 1, 2);
  // Titles end at the last gap near the top, unless the whole list is double-spaced.
  const top = window.slice(0, 5);
  const afterGap = findLastGap(top);
  const isTitled = afterGap > 0 && afterGap < window.length - 1 &&
    !hasGap(window[afterGap], window[afterGap + 1]) &&
    !hasValues(window[afterGap]) &&
    top.slice(0, afterGap).every((row) => /\S \S+ \S/.test(getCellLabel(row.cells.at(-1))));
  const headerIndex = isTitled ? afterGap : 0;
  const isRecord = hasValues(window[headerIndex]) && window.length > 1 && hasValues(window[headerIndex + 1]);
  return createTableStart(window, headerIndex, isRecord ? headerIndex : headerIndex + 1);
}
