/** SheetCompressor's structural anchors: keeps rows and columns near a change, and drops uniform runs. */
import type { Range } from "../tabular/a1.ts";
import type { Line } from "./sheet_text.ts";

const ANCHOR_RADIUS = 4;
const MAX_SEARCHED_VALUES = 32;
const NUMBER = /^-?\d+(?:\.\d+)?$/;

export function pruneRows(rows: readonly Line[], area: Range): Line[] {
  const keptRows = findIndexesNearAnchors(rows, area.top, area.bottom);
  const keptColumns = findIndexesNearAnchors(transpose(rows), area.left, area.right);
  const isKept = (column: number): boolean => keptColumns.has(column);
  return rows.filter((row) => keptRows.has(row.index)).map((row) =>
    row.positions.every(isKept) ? row : {
      index: row.index,
      positions: row.positions.filter(isKept),
      values: row.values.filter((_, position) => isKept(row.positions[position])),
    }
  ).filter((row) => row.values.length > 0);
}

function findIndexesNearAnchors(lines: readonly Line[], first: number, last: number): Set<number> {
  const kept = new Set<number>();
  let nextIndex = -Infinity;
  const areDistinct = lines.map(({ values }) => isHalfDistinct(values));
  lines.forEach((line, position) => {
    const { index } = line;
    const [before, after] = [lines[position - 1], lines[position + 1]];
    // An adjacent blank line counts as a change of type, but the boundary of the range does not.
    const changesBefore = index > first && before?.index !== index - 1;
    // Between two anchors, a change would keep nothing more.
    const isBetweenAnchors = areDistinct[position] && areDistinct[position + 1];
    const changesAfter = index < last &&
      (after?.index !== index + 1 || (!isBetweenAnchors && hasDifferentTypes(line, after)));
    if (!changesBefore && !changesAfter && !areDistinct[position]) return;
    nextIndex = Math.max(nextIndex, index - Number(changesBefore) - ANCHOR_RADIUS);
    while (nextIndex <= index + Number(changesAfter) + ANCHOR_RADIUS) kept.add(nextIndex++);
  });
  return kept;
}

function isHalfDistinct(values: readonly string[]): boolean {
  // For a few values, searching is faster than hashing.
  if (values.length <= MAX_SEARCHED_VALUES) {
    let count = 0;
    return values.some((value, index) => values.indexOf(value) === index && ++count * 2 >= values.length);
  }
  const distinct = new Set<string>();
  return values.some((value) => distinct.add(value).size * 2 >= values.length);
}

function hasDifferentTypes(a: Line, b: Line): boolean {
  if (a.positions.length !== b.positions.length) return true;
  return a.positions.some((position, index) => {
    return position !== b.positions[index] || NUMBER.test(a.values[index]) !== NUMBER.test(b.values[index]);
  });
}

function transpose(rows: readonly Line[]): Line[] {
  const columns: Line[] = [];
  for (const { index, positions, values } of rows) {
    positions.forEach((position, itemIndex) => {
      const column = columns[position] ??= { index: position, positions: [], values: [] };
      column.positions.push(index);
      column.values.push(values[itemIndex]);
    });
  }
  return columns.filter(Boolean);
}
