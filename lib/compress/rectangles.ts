import { formatColumnLetters } from "../tabular/a1.ts";
import { countCells, type Line } from "./sheet_text.ts";

/** Rectangles by number, from 1. A worksheet may have a million, so they are not objects. */
interface Rectangles extends Record<"tops" | "bottoms" | "lefts" | "rights", Int32Array> {
  /** The first rectangle of each value. */
  firsts: Map<string, number>;
  /** The next rectangle with the same value, or 0. */
  successors: Int32Array;
}

/** Calls `visit` with each distinct value of `rows` and the A1 ranges that contain it, joined by `separator`. */
export function forEachValueRanges(
  rows: readonly Line[],
  separator: string,
  visit: (value: string, ranges: string) => void,
): void {
  const { firsts, successors, tops, bottoms, lefts, rights } = coverWithRectangles(rows);
  const letters: string[] = [];
  const rowNumbers = rows.map(({ index }) => String(index + 1));
  const formatCorner = (line: number, column: number): string =>
    (letters[column] ??= formatColumnLetters(column)) + rowNumbers[line];
  firsts.forEach((first, value) => {
    let ranges = "";
    for (let id = first; id > 0; id = successors[id]) {
      if (id !== first) ranges += separator;
      ranges += formatCorner(tops[id], lefts[id]);
      if (bottoms[id] > tops[id] || rights[id] > lefts[id]) {
        ranges += `:${formatCorner(bottoms[id], rights[id])}`;
      }
    }
    visit(value, ranges);
  });
}

/**
 * Covers equal values with rectangles, extending each to the right and then down. Values and rectangles are in
 * row-major order, and tops and bottoms are indexes of `rows`. Runs in linear time, by extending all open rectangles
 * one row at a time.
 */
function coverWithRectangles(rows: readonly Line[]): Rectangles {
  const capacity = countCells(rows) + 1;
  const [tops, bottoms, lefts, rights, successors, lasts] = Array.from(
    { length: 6 },
    () => new Int32Array(capacity),
  );
  const firsts = new Map<string, number>();
  const latestFromColumn: { id: number; value: string }[] = [];
  let lastId = 0;
  rows.forEach((row, line) => {
    const { positions, values } = row;
    const followsDirectly = line > 0 && rows[line - 1].index === row.index - 1;
    for (let index = 0; index < positions.length; index++) {
      const column = positions[index];
      const value = values[index];
      const above = latestFromColumn[column] ??= { id: 0, value };
      if (
        followsDirectly && above.id > 0 && bottoms[above.id] === line - 1 &&
        isFilledWith(row, index, rights[above.id], above.value)
      ) {
        bottoms[above.id] = line;
        index += rights[above.id] - column;
      } else if (
        lastId > 0 && tops[lastId] === line && rights[lastId] === column - 1 && values[index - 1] === value
      ) {
        rights[lastId]++;
      } else {
        above.id = ++lastId;
        above.value = value;
        tops[lastId] = bottoms[lastId] = line;
        lefts[lastId] = rights[lastId] = column;
        const first = firsts.getOrInsert(value, lastId);
        if (first !== lastId) successors[lasts[first]] = lastId;
        lasts[first] = lastId;
      }
    }
  });
  return { firsts, successors, tops, bottoms, lefts, rights };
}

/** Whether every cell of `row` is `value`, from the one at index `start` to the column `right`. */
function isFilledWith({ positions, values }: Line, start: number, right: number, value: string): boolean {
  const end = start + right - positions[start];
  if (positions[end] !== right) return false;
  for (let index = start; index <= end; index++) {
    if (values[index] !== value) return false;
  }
  return true;
}
