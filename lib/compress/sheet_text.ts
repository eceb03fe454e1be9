/** The input of the encoders: the display text and position of each non-blank cell. */
import type { Range } from "../tabular/a1.ts";
import { forEachCell, type Grid, type GridRow } from "../tabular/grid.ts";

/** The non-blank cells of one row, or of one column, in order. */
export interface Line {
  index: number;
  positions: number[];
  values: string[];
}

const NUMERIC_DATE = /^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b/;
const UNSIGNED = /^[^-−(\d]*\d(?:[^-−]|(?<=E)-)*$/;

/** The result shares the `positions` of the line `above` if they are equal, as they mostly are. */
export function toLine(grid: Grid, row: GridRow, above?: Line): Line {
  const positions: number[] = [];
  forEachCell(row, (_cell, column) => positions.push(column));
  const isLikeAbove = positions.length === above?.positions.length &&
    positions.every((column, index) => column === above.positions[index]);
  const values = positions.map((column) => {
    const cell = row.cells[column];
    return typeof cell === "string" ? cell : getDisplayText(grid, row, column);
  });
  return { index: row.index, positions: isLikeAbove ? above.positions : positions, values };
}

export function toLines(grid: Grid): Line[] {
  return grid.rows.map((row) => toLine(grid, row));
}

/** Returns the cell's formatted text, unless the format hides the value or its sign, or makes a date ambiguous. */
function getDisplayText(grid: Grid, row: GridRow, column: number): string {
  const cell = row.cells[column];
  const displayed = grid.display(row, column).trim();
  // Some formats mark a negative number by colour alone.
  if (typeof cell === "number" && cell < 0 && UNSIGNED.test(displayed)) return `-${displayed}`;
  if (typeof cell !== "object") return displayed || String(cell);
  return !displayed || (cell.kind === "date" && NUMERIC_DATE.test(displayed)) ? cell.text : displayed;
}

export function countCells(lines: readonly Line[]): number {
  return lines.reduce((count, line) => count + line.values.length, 0);
}

/** A model-independent estimate: a token for every four UTF-16 code units. */
export function estimateTokens(characters: number): number {
  return Math.ceil(characters / 4);
}

/**
 * Returns the length of the plain-text baseline: every cell of `area`, with " | " between cells and LF
 * between rows. `gaps` overrides the number of separators, for rows of unequal width.
 */
export function getRawLength(lines: readonly Line[], area: Range, gaps?: number): number {
  const height = area.bottom - area.top + 1;
  let length = Math.max(height - 1, 0) + " | ".length * (gaps ?? height * (area.right - area.left));
  for (const { values } of lines) {
    for (const value of values) length += value.length;
  }
  return length;
}
