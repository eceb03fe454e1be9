/** Decides whether a row is the header of a new table, given the `profile` of the table above it. */
import type { GridRow } from "../grid.ts";
import {
  countNonEmptyCells,
  getCellLabel,
  getNonEmptyColumns,
  hasValues,
  isNumericHeader,
  isValueKind,
} from "./cells.ts";
import type { Merges } from "./merges.ts";
import type { TableProfile } from "./table_profile.ts";
import { countContiguousRows, findTableStart } from "./table_start.ts";
import { isPlaceholder } from "./keywords.ts";

interface BoundaryContext {
  /** A possible title precedes the row, and the table above has a title too. */
  isTitled: boolean;
  previous: GridRow;
  merges: Merges;
}

/** Tests a row with no gap above it: it must be all text, and the rows below must differ from `profile`. */
export function startsAdjacentTable(profile: TableProfile, [row, ...below]: readonly GridRow[]): boolean {
  if (below.length < 2 || profile.countTypeMismatches(row) < profile.typed.length || hasValues(row)) {
    return false;
  }
  return below.slice(0, 2).every((other) =>
    hasValues(other) && profile.countTypeMismatches(other) > 0 &&
    countNonEmptyCells(other) !== profile.columns.length
  );
}

/** Tests the first of `rows`, which follows a blank row or a total. */
export function startsSeparatedTable(
  profile: TableProfile,
  rows: readonly GridRow[],
  { isTitled, previous, merges }: BoundaryContext,
): boolean {
  const [row, next] = rows;
  const nonEmptyColumns = getNonEmptyColumns(row);
  if (
    countNonEmptyCells(next) < 2 && !hasValues(next) && nonEmptyColumns.length * 2 <= profile.columns.length
  ) return false;
  if (!nonEmptyColumns.some((column) => profile.columns.includes(column))) {
    return countNonEmptyCells(next) > 1;
  }
  if (profile.matchesTypes(row)) {
    return isNumericHeader(row) && !isNumericHeader(next) && !isNumericHeader(previous);
  }

  if (
    profile.isSparseTable && profile.countTypeMismatches(row) === 0 &&
    nonEmptyColumns.every((column) => profile.columns.includes(column))
  ) return false;

  const hasSameExtent = nonEmptyColumns[0] === profile.columns[0] &&
    nonEmptyColumns.at(-1) === profile.columns.at(-1);
  const filledTypedColumns = profile.typed.filter((column) => nonEmptyColumns.includes(column));
  const couldBeRecord = filledTypedColumns.length === 0 && !hasValues(next) &&
    (hasSameExtent || countNonEmptyCells(next) !== nonEmptyColumns.length);
  if (couldBeRecord && !isTitled) return false;

  const start = findTableStart(rows, merges);
  if (start.header.length === 0 || start.bodyIndex >= rows.length) return false;
  if (filledTypedColumns.length > 0) {
    const isRecord = profile.matchesTypes(next) &&
      filledTypedColumns.every((column) => isPlaceholder(getCellLabel(row.cells[column])));
    return !isRecord && !rows.slice(0, start.headerIndex).some((above) => profile.matchesTypes(above));
  }
  if (start.headerIndex > 0) return false;

  const hasOtherValues = start.profile.typed.some((column) =>
    !isValueKind(profile.kinds[column]) && profile.kinds[column] !== "blank"
  );
  if (hasOtherValues || (isTitled && profile.typed.length === 0)) return true;
  const rowRun = rows.slice(0, countContiguousRows(rows));
  return !hasSameExtent && rowRun.length > 2 &&
    rowRun.every((other) => getNonEmptyColumns(other).join() === nonEmptyColumns.join());
}
