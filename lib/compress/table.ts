/**
 * The `table` encoding, lossless and read row by row:
 *
 *     columns: B,C,D     only when they are not simply A, B, C…
 *     2,Name,City,Age    the row's number, then its cells
 *     3,Ann,Oslo,41
 *     4,Bob,^,38         ^ repeats the cell above
 *     9=2                a header that comes again
 */
import { formatColumnLetters } from "../tabular/a1.ts";
import { createEscaper } from "./escape.ts";
import { countCells, type Line } from "./sheet_text.ts";

export const DITTO = "^";
/** Every line at this interval is written without ditto marks, which bounds how far a reader must look back. */
export const FULL_LINE_INTERVAL = 25;
/** The interval between numbered rows, used when numbering every row would cost more than the baseline. */
const SPARSE_NUMBERING_INTERVAL = 5;
const ALWAYS_NUMBERED_ROWS = 100;

interface Body {
  /** The text after each row's number. */
  texts: string[];
  /** Estimated tokens saved relative to the plain-text baseline, excluding row numbers. */
  tokensSaved: number;
}

export function encodeTable(rows: readonly Line[]): string {
  const columns = getUsedColumns(rows);
  const { texts, tokensSaved } = encodeBody(rows, columns);
  const numbersAll = rows.length <= ALWAYS_NUMBERED_ROWS || tokensSaved >= estimateNumberingTokens(rows);
  const lines = rows.map(({ index }, position) => {
    const follows = rows[position - 1]?.index === index - 1 && !texts[position].startsWith("=");
    const numbered = numbersAll || !follows || (index + 1) % SPARSE_NUMBERING_INTERVAL === 0;
    return numbered ? `${index + 1}${texts[position]}` : texts[position];
  });
  const startsAtA = columns.every((column, position) => column === position);
  if (!startsAtA) lines.unshift(`columns: ${columns.map(formatColumnLetters).join(",")}`);
  return lines.join("\n");
}

function encodeBody(rows: readonly Line[], columns: number[]): Body {
  const separator = chooseSeparator(rows);
  const escape = createEscaper(separator);
  const outputPositions: number[] = [];
  columns.forEach((column, position) => outputPositions[column] = position);
  const repeatedHeaders = findRepeatedHeaders(rows);
  const valueAbove: string[] = [];
  const rowOfValueAbove: number[] = [];
  let tokensSaved = 0;

  const texts = rows.map(({ index, positions, values }, lineIndex) => {
    const header = repeatedHeaders.get(index);
    if (header !== undefined) return `=${header + 1}`;
    const mayDitto = lineIndex % FULL_LINE_INTERVAL !== 0;
    let text = "";
    let previous = -1;
    for (let itemIndex = 0; itemIndex < positions.length; itemIndex++) {
      const position = outputPositions[positions[itemIndex]];
      const value = values[itemIndex];
      const repeats = mayDitto && value.length > 1 && rowOfValueAbove[position] === index - 1 &&
        valueAbove[position] === value;
      text += position - previous === 1 ? separator : separator.repeat(position - previous);
      text += repeats ? DITTO : value === DITTO ? `\\${DITTO}` : escape(value);
      // The baseline uses a token for the space before a digit, and one for each blank cell.
      if (repeats || (position > 0 && value[0] >= "0" && value[0] <= "9")) tokensSaved++;
      valueAbove[position] = value;
      rowOfValueAbove[position] = index;
      previous = position;
    }
    tokensSaved += columns.length - positions.length;
    return text;
  });
  return { texts, tokensSaved };
}

/** Assumes one token per three digits, plus the separator after the number. */
function estimateNumberingTokens(rows: readonly Line[]): number {
  const digits = String(rows[rows.length - 1].index + 1).length;
  return rows.length * (Math.ceil(digits / 3) + 1.5);
}

function getUsedColumns(rows: readonly Line[]): number[] {
  const used: number[] = [];
  for (const { positions } of rows) {
    for (const column of positions) used[column] = column;
  }
  return used.filter(() => true);
}

/** Commas use fewer tokens than "|", unless many values, such as "1,200", contain commas to escape. */
function chooseSeparator(rows: readonly Line[]): string {
  let withCommas = 0;
  for (const { values } of rows) {
    for (const value of values) if (value.includes(",")) withCommas++;
  }
  return withCommas * 5 > countCells(rows) ? "|" : ",";
}

/** Maps the index of each repeated header row to the index of its first occurrence. */
function findRepeatedHeaders(rows: readonly Line[]): Map<number, number> {
  const firstByContent = new Map<string, number>();
  const repeats = new Map<number, number>();
  rows.forEach(({ index, positions, values }, position) => {
    const before = rows[position - 1];
    const opensBlock = before?.index !== index - 1 || before.values.length === 1;
    if (!opensBlock || values.length < 3) return;
    // Never abbreviate a repeated data row, because readers exclude headers from counts.
    if (rows[position + 1]?.index !== index + 1 || values.some(isNumberLike)) return;
    const content = JSON.stringify([positions, values]);
    const first = firstByContent.get(content);
    if (first === undefined) firstByContent.set(content, index);
    else repeats.set(index, first);
  });
  return repeats;
}

function isNumberLike(value: string): boolean {
  return /\d/.test(value) && !/\p{L}/u.test(value);
}
