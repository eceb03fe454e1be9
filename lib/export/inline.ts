/** An export without a file: as many whole rows as fit in one response. */
import { KardexError } from "../errors.ts";
import { getJsonSize, MAX_RESPONSE_BYTES } from "../response_size.ts";
import type { CellValue } from "../values/mod.ts";
import type { ExportSource } from "./source.ts";

export interface InlinePage {
  text: string;
  rows: number;
  total: number;
}

/** The response limit, less a margin for the envelope and its warnings. */
const MAX_TEXT_BYTES = MAX_RESPONSE_BYTES - 4000;

export async function renderInlinePage(
  source: ExportSource,
  write: (source: ExportSource) => AsyncIterable<string>,
  offset: number,
): Promise<InlinePage> {
  const { candidates, total } = await collectCandidates(source, offset);
  const render = async (rows: number, onGuarded?: ExportSource["onGuarded"]): Promise<string> => {
    const batches = ReadableStream.from([candidates.slice(0, rows)]);
    return (await Array.fromAsync(write({ ...source, batches, onGuarded }))).join("");
  };
  let [fittingCount, overflowingCount] = [-1, candidates.length + 1];
  for (
    let rows = candidates.length;
    overflowingCount - fittingCount > 1;
    rows = (fittingCount + overflowingCount) >> 1
  ) {
    if (getJsonSize(await render(rows)) <= MAX_TEXT_BYTES) fittingCount = rows;
    else overflowingCount = rows;
  }
  if (fittingCount < Math.min(1, candidates.length)) {
    throw new KardexError(
      "validation",
      `Row ${offset + 1} is too long for a reply. Set path to export to a file.`,
      { reason: "row_too_large" },
    );
  }
  return { text: await render(fittingCount, source.onGuarded), rows: fittingCount, total };
}

/** Reads the rows of `source` from `offset` on, until their text certainly exceeds the limit. */
async function collectCandidates(
  source: ExportSource,
  offset: number,
): Promise<{ candidates: CellValue[][]; total: number }> {
  const candidates: CellValue[][] = [];
  let [readCount, characters] = [0, 0];
  for await (const batch of source.batches) {
    for (const row of batch) {
      if (readCount++ < offset || characters > MAX_TEXT_BYTES) continue;
      candidates.push(row);
      characters += row.reduce<number>(
        (sum, cell) => sum + 1 + (typeof cell === "string" ? cell.length : 0),
        0,
      );
    }
    if (characters > MAX_TEXT_BYTES && source.total !== undefined) break;
  }
  return { candidates, total: source.total ?? readCount };
}
