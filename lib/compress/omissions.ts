/** Describes what a compressed page omits, as `omitted` fields and as warnings. */
import { formatCount, formatValue } from "../errors.ts";
import { formatAddress } from "../tabular/a1.ts";
import type { GridRow } from "../tabular/grid.ts";
import { countCells, type Line } from "./sheet_text.ts";

export interface Omitted {
  /** Non-blank cells that pruning dropped. */
  cells?: number;
  /** Non-blank rows that pruning dropped entirely, and their first ranges, such as "6:196". */
  rows?: number;
  row_ranges?: string[];
  /** Cells reported by value class only. */
  values?: number;
  /** Numbers that the workbook's formats display rounded. */
  rounded_numbers?: number;
  /** Cells truncated to fit in one response. */
  cut_cells?: number;
  charts?: number;
}

export interface Omission {
  omitted: Omitted;
  warning: string;
}

const MAX_LISTED_RANGES = 20;

export function describePrunedCells(all: readonly Line[], kept: readonly Line[]): Omission | undefined {
  const cells = countCells(all) - countCells(kept);
  if (cells === 0) return undefined;
  const keptRows = new Set(kept.map((row) => row.index));
  const rowRuns: [first: number, last: number][] = [];
  all.forEach(({ index }, position) => {
    if (keptRows.has(index)) return;
    if (position === 0 || keptRows.has(all[position - 1].index)) rowRuns.push([index, index]);
    else rowRuns[rowRuns.length - 1][1] = index;
  });
  const rows = all.length - kept.length;
  const ranges = rowRuns.slice(0, MAX_LISTED_RANGES).map(([first, last]) => `${first + 1}:${last + 1}`);
  return {
    omitted: { cells, rows, row_ranges: ranges },
    warning:
      `Pruning left out ${formatCount(cells, "cell")}, including ${rows} of ${
        formatCount(all.length, "row")
      }. ` +
      "Counts and sums from this text would be wrong; call again without prune for every cell.",
  };
}

export function describeOmittedValues(rows: readonly Line[]): Omission | undefined {
  const values = countCells(rows);
  if (values === 0) return undefined;
  const warning = `formatAggregation leaves out all values (${formatCount(values, "cell")}); ` +
    "it shows only their kinds.";
  return { omitted: { values }, warning };
}

/** `lines` holds the display text of the leading elements of `rows`. */
export function describeRoundedNumbers(
  rows: readonly GridRow[],
  lines: readonly Line[],
): Omission | undefined {
  let count = 0;
  let example = "";
  lines.forEach(({ index, positions, values }, lineIndex) => {
    const { cells, formats } = rows[lineIndex];
    positions.forEach((column, position) => {
      const cell = cells[column];
      if (typeof cell !== "number" || !formats?.[column] || isExactDisplay(values[position], cell)) return;
      if (count++ === 0) {
        example = `${formatAddress(index, column)} shows ${formatValue(values[position])} for ${cell}`;
      }
    });
  });
  if (count === 0) return undefined;
  return {
    omitted: { rounded_numbers: count },
    warning: `The workbook's formats round ${formatCount(count, "number")}: ${example}. ` +
      "kardex_import reads the full values.",
  };
}

function isExactDisplay(text: string, value: number): boolean {
  // The second condition covers formats that insert punctuation between digits, such as phone numbers.
  const hasDecimals = text.split(".").length === 2;
  if (value === 0 || (!hasDecimals && text.replace(/\D/g, "") === String(value))) return true;
  // Compare only the digits, ignoring the format's signs, units and parentheses.
  const digits = Number(/[\d.]+(?:E[+-]\d+)?/.exec(text.replace(/[,\s]|(?<!\d)\.(?!\d)/g, ""))?.[0]);
  const displayed = text.includes("%") ? digits / 100 : digits;
  return Math.abs(displayed - Math.abs(value)) <= Math.abs(value) * 1e-12;
}

export function describeTruncatedCells(row: Line, truncated: Line): Omission {
  const count = row.values.filter((value, index) => value !== truncated.values[index]).length;
  return {
    omitted: { cut_cells: count },
    warning:
      `Row ${row.index + 1} is too long for one reply, so ${formatCount(count, "cell")} had to be cut, ` +
      "as marked. kardex_import reads them whole.",
  };
}

export function describeOmittedCharts(charts: number): Omission | undefined {
  if (charts === 0) return undefined;
  return {
    omitted: { charts },
    warning: `Omitted ${formatCount(charts, "chart")} to stay within the response size limit.`,
  };
}
