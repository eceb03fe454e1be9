import { encodeAnchor } from "./anchor.ts";
import { type Chart, describeChart } from "./charts.ts";
import { encodeFormatAggregation } from "./format_aggregation.ts";
import { encodeInvertedIndex } from "./inverted_index.ts";
import type { Encoding } from "./names.ts";
import type { Line } from "./sheet_text.ts";
import { encodeTable } from "./table.ts";

export interface Encoded {
  encoding: Encoding;
  text: string;
}

const ENCODERS: Record<Encoding, (rows: readonly Line[]) => string> = {
  table: encodeTable,
  anchor: encodeAnchor,
  invertedIndex: encodeInvertedIndex,
  formatAggregation: encodeFormatAggregation,
};

/** Encodes `rows`, then one line per chart. `auto` selects the shorter of `table` and `anchor`. */
export function encodeRows(
  rows: readonly Line[],
  requestedEncoding: Encoding | "auto",
  charts: readonly Chart[] = [],
): Encoded {
  const { encoding, text } = requestedEncoding === "auto"
    ? encodeShortest(rows)
    : { encoding: requestedEncoding, text: ENCODERS[requestedEncoding](rows) };
  return { encoding, text: [text, ...charts.map(describeChart)].filter(Boolean).join("\n") };
}

function encodeShortest(rows: readonly Line[]): Encoded {
  const table = encodeTable(rows);
  if (table.length > getMinAnchorLength(rows)) {
    const anchor = encodeAnchor(rows);
    if (anchor.length < table.length) return { encoding: "anchor", text: anchor };
  }
  return { encoding: "table", text: table };
}

/** Returns a lower bound of the anchor encoding's length, which avoids encoding a dense sheet twice. */
function getMinAnchorLength(rows: readonly Line[]): number {
  let length = -1;
  for (const { values } of rows) {
    for (const value of values) length += value.length + "A1,|".length;
  }
  return length;
}
