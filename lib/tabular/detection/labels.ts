/** Builds column labels from a header of one or more rows. */
import type { GridRow } from "../grid.ts";
import { getCellLabel, getNonEmptyColumns } from "./cells.ts";
import type { Merges } from "./merges.ts";

export function buildHeaderLabels(header: readonly GridRow[], merges: Merges): (string | undefined)[] {
  const parts: string[][] = [];
  header.forEach((row, level) => {
    const rowLabels = propagateLabels(row, header.slice(level + 1), header.slice(0, level), merges);
    rowLabels.forEach((label, column) => {
      if ((parts[column] ??= []).at(-1) !== label) parts[column].push(label);
    });
  });
  // The last row of a cross-table's header names the row labels. The cells above those name the other header rows.
  if (header.length > 1 && isStubRow(header.at(-1)!, header.slice(0, -1))) {
    const { cells } = header.at(-1)!;
    for (const column of getNonEmptyColumns(header.at(-1)!)) parts[column] = [getCellLabel(cells[column])];
  }
  return parts.map((labels) => labels.join(" / "));
}

/** Whether `row` has only leading cells, and the header rows `above` it label at least two columns after those. */
export function isStubRow(row: GridRow, above: readonly GridRow[]): boolean {
  const columns = getNonEmptyColumns(row);
  const headerColumns = new Set(above.flatMap(getNonEmptyColumns));
  const first = Math.min(columns[0], ...headerColumns);
  return columns.every((column, index) => column === first + index) &&
    [...headerColumns].filter((column) => column >= first + columns.length).length > 1;
}

export function countDuplicateLabels(labels: readonly (string | undefined)[]): number {
  const named = labels.filter(Boolean);
  return named.length - new Set(named).size;
}

/**
 * Returns the labels of `row` by column. A group's label applies to the columns of its merged range. If `row` has no
 * merges, as in CSV, it applies to the following columns that have a label in `below`, up to the next label.
 */
function propagateLabels(row: GridRow, below: GridRow[], above: GridRow[], merges: Merges): string[] {
  const labels: string[] = [];
  const nonEmptyColumns = getNonEmptyColumns(row);
  for (const column of nonEmptyColumns) labels[column] = getCellLabel(row.cells[column]);
  const hasLabel = (rows: GridRow[], column: number): boolean =>
    rows.some(({ cells }) => getCellLabel(cells[column]) !== "");

  const merged = merges.getHorizontalMerges(row);
  for (const { left, right } of merged) {
    for (let column = left + 1; column <= right; column++) {
      if (labels[left] && hasLabel(below, column)) labels[column] = labels[left];
    }
  }
  if (merged.length > 0) return labels;

  for (const start of nonEmptyColumns.filter((column) => hasLabel(below, column))) {
    for (
      let column = start + 1;
      !labels[column] && hasLabel(below, column) && !hasLabel(above, column);
      column++
    ) {
      labels[column] = labels[start];
    }
  }
  return labels;
}
