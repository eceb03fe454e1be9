import type { GridRow } from "../grid.ts";
import { countNonEmptyCells, getCellLabel, getNonEmptyColumns, hasValues } from "./cells.ts";
import { countContiguousRows, MAX_PREAMBLE_ROWS, type TableStart } from "./table_start.ts";
import { isNotesHeading, startsLikeNote } from "./keywords.ts";

/**
 * Whether the first contiguous rows of `window` are key-value lines or a legend, rather than a table. `previousWidth`
 * is the column count of the table above, or 0, and `heading` is the row above `window`.
 */
export function isMetadataBlock(
  window: readonly GridRow[],
  start: TableStart,
  previousWidth: number,
  heading?: GridRow,
): boolean {
  const length = countContiguousRows(window);
  const rows = window.slice(0, length).filter((row) => countNonEmptyCells(row) > 1);
  const width = Math.max(0, ...rows.map(countNonEmptyCells));
  // A header above a single column of dates or numbers is a table whose other columns are still empty.
  const body = window.slice(start.bodyIndex, length);
  const isUnfilledTable = start.header.length > 0 && start.header[0] === rows[0] && rows.length === 1 &&
    body.length > 2 && body.slice(0, 3).every((row) => start.profile.matchesTypes(row));
  if (isUnfilledTable) return false;
  if (previousWidth > 0 && rows.length < 2) return true;
  const isUnderHeading = isNotesHeading(window[0]) || (heading !== undefined && isNotesHeading(heading));
  if (isUnderHeading && width === 2 && previousWidth > width) return true;
  const following = window.slice(length).find((row) => countNonEmptyCells(row) > width);
  const precedesWiderTable = following !== undefined &&
    (!hasValues(following) || countNonEmptyCells(following) > 2 * width);
  if (rows.length > MAX_PREAMBLE_ROWS || !(precedesWiderTable || previousWidth > width)) return false;

  const isKeyed = (row: GridRow): boolean =>
    getCellLabel(row.cells[getNonEmptyColumns(row)[0]]).endsWith(":");
  if (start.header.length === 0 || rows.some(isKeyed) || startsLikeNote(rows[0])) return true;
  const { profile } = start;
  const records = window.slice(start.bodyIndex, length).filter((row) => countNonEmptyCells(row) > 1);
  if (profile.typed.length === 0) return records.length < 2 || (precedesWiderTable && width === 2);
  const isUniform = records.every((row) => profile.matchesTypes(row));
  return !isUniform || (width === 2 && records.length < 2);
}
