/** A1 notation. Rows and columns are indexed from 0 in code, and from 1 in A1 text and in messages. */
import { formatValue, KardexError } from "../errors.ts";

/** A rectangle of cells, with both ends included. */
export interface Range {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

const CORNER = /^\$?([A-Z]{1,3})?\$?([1-9]\d{0,9})?$/;

/** Returns "A" for `column` 0 and "AA" for 26. */
export function formatColumnLetters(column: number): string {
  const letter = String.fromCharCode(65 + column % 26);
  return column < 26 ? letter : formatColumnLetters(Math.floor(column / 26) - 1) + letter;
}

/** Returns the column index of an `address` such as "AB12" or "AB". */
export function parseColumnIndex(address: string): number {
  let column = 0;
  for (let index = 0; address.charCodeAt(index) >= 65; index++) {
    column = column * 26 + address.charCodeAt(index) - 64;
  }
  return column - 1;
}

export function formatAddress(row: number, column: number): string {
  return formatColumnLetters(column) + (row + 1);
}

/** Formats a range as "B2:D9", or as "B2" if it is one cell. */
export function formatRange({ top, left, bottom, right }: Range): string {
  const first = formatAddress(top, left);
  return top === bottom && left === right ? first : `${first}:${formatAddress(bottom, right)}`;
}

/** Parses "B2:D9", "B2", "B:D", "2:9" or "B2:D". An omitted end is `Infinity`. */
export function parseRange(text: string): Range {
  const corners = text.toUpperCase().split(":").map((corner) => CORNER.exec(corner.trim()));
  const [first, last = first] = corners;
  if (!first?.[0] || !last?.[0] || corners.length > 2) {
    throw new KardexError(
      "validation",
      `range ${formatValue(text)} is not in A1 form. Send one such as "B2:F40", "B:F" or "2:40".`,
      { reason: "invalid_range" },
    );
  }
  const rows = [first[2] ? Number(first[2]) - 1 : 0, last[2] ? Number(last[2]) - 1 : Infinity];
  const columns = [first[1] ? parseColumnIndex(first[1]) : 0, last[1] ? parseColumnIndex(last[1]) : Infinity];
  return {
    top: Math.min(...rows),
    left: Math.min(...columns),
    bottom: Math.max(...rows),
    right: Math.max(...columns),
  };
}

/** Returns the intersection of `a` and `b`, or undefined if it is empty. */
export function intersectRanges(a: Range, b: Range): Range | undefined {
  const shared = {
    top: Math.max(a.top, b.top),
    left: Math.max(a.left, b.left),
    bottom: Math.min(a.bottom, b.bottom),
    right: Math.min(a.right, b.right),
  };
  return shared.top <= shared.bottom && shared.left <= shared.right ? shared : undefined;
}
