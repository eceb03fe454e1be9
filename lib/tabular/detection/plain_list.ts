/**
 * A plain list is typical program output: a header in the first row, then records of equal length with no blank rows.
 * In a plain list, layout alone does not make a row a note, a section header or a total.
 */
import type { GridRow } from "../grid.ts";
import { countNonEmptyCells, hasGap } from "./cells.ts";
import type { Merges } from "./merges.ts";
import type { TableStart } from "./table_start.ts";

/** Whether `window` starts a plain list. Workbook rows have no field count, so a workbook needs a frozen header. */
export function startsPlainList(
  window: readonly GridRow[],
  { header, profile }: TableStart,
  merges: Merges,
  freezesFirstRow: boolean,
): boolean {
  const [first] = header;
  if (header.length !== 1 || first.index !== 0 || countNonEmptyCells(first) !== profile.columns.length) {
    return false;
  }
  return (first.fieldCount !== undefined || freezesFirstRow) &&
    window.every((row, index) =>
      index === 0 ||
      (continuesPlainList(window[index - 1], row) && merges.getHorizontalMerges(row).length === 0)
    );
}

export function continuesPlainList(above: GridRow, row: GridRow): boolean {
  return row.fieldCount === above.fieldCount && !hasGap(above, row);
}
