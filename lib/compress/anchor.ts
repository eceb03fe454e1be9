import { formatColumnLetters } from "../tabular/a1.ts";
import { escapeValue } from "./escape.ts";
import type { Line } from "./sheet_text.ts";

/** Encodes each cell with its address, one line per row: `B7,Oslo|C7,1\,200`. */
export function encodeAnchor(rows: readonly Line[]): string {
  const letters: string[] = [];
  return rows.map(({ index, positions, values }) => {
    const afterLetters = `${index + 1},`;
    return positions.map((column, position) => {
      return (letters[column] ??= formatColumnLetters(column)) + afterLetters + escapeValue(values[position]);
    }).join("|");
  }).join("\n");
}
