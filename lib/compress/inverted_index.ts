import { escapeValue } from "./escape.ts";
import { forEachValueRanges } from "./rectangles.ts";
import type { Line } from "./sheet_text.ts";

/** Lines are joined in blocks, so that their many pieces are freed before the collector has to copy them. */
const BLOCK_LINES = 1000;

/** Lists each distinct value once, after the ranges that contain it: `A2:A9|C4,open`. */
export function encodeInvertedIndex(rows: readonly Line[]): string {
  const blocks: string[] = [];
  const lines: string[] = [];
  forEachValueRanges(rows, "|", (value, ranges) => {
    if (lines.length === BLOCK_LINES) blocks.push(lines.splice(0).join("\n"));
    lines.push(`${ranges},${escapeValue(value)}`);
  });
  return [...blocks, ...lines].join("\n");
}
