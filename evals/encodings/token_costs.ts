/** What real worksheets cost in o200k tokens: as a plain dump, in `anchor`, and in `auto`. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { encodeAnchor } from "../../lib/compress/anchor.ts";
import { PAGE_BYTES } from "../../lib/compress/compress_file.ts";
import { compressGrid } from "../../lib/compress/compress_grid.ts";
import { openWorksheet } from "../../lib/compress/open_worksheet.ts";
import { countCells, type Line, toLines } from "../../lib/compress/sheet_text.ts";
import { parseRange, type Range } from "../../lib/tabular/a1.ts";
import type { Grid } from "../../lib/tabular/grid.ts";

export interface TokenCost {
  file: string;
  raw: number;
  anchor: number;
  auto: number;
}

const DENSE_SHARE = 0.5;
const DENSE_CELLS = 100;

/** Measures each dense worksheet (at least 100 cells, filling half its range) in the manifest of `directory`. */
export async function measureDenseCosts(directory: string): Promise<TokenCost[]> {
  const manifest: { file: string; worksheet: string | null }[] = JSON.parse(
    readFileSync(join(directory, "manifest.json"), "utf8"),
  );
  const costs: TokenCost[] = [];
  for (const { file, worksheet } of manifest) {
    const { grid } = await openWorksheet(join(directory, file), { worksheet: worksheet ?? undefined });
    const lines = toLines(grid);
    const area = grid.bounds!;
    const size = (area.bottom - area.top + 1) * (area.right - area.left + 1);
    if (countCells(lines) < Math.max(DENSE_CELLS, size * DENSE_SHARE)) continue;
    const [raw, anchor] = [countTokens(renderPlainDump(lines, area)), countTokens(encodeAnchor(lines))];
    costs.push({ file, raw, anchor, auto: measurePagedCost(grid) });
  }
  return costs;
}

function renderPlainDump(lines: Line[], { top, left, bottom, right }: Range): string {
  const rows = Array.from({ length: bottom - top + 1 }, () => Array<string>(right - left + 1).fill(""));
  for (const { index, positions: places, values } of lines) {
    places.forEach((column, position) => rows[index - top][column - left] = values[position]);
  }
  return rows.map((row) => row.join(" | ")).join("\n");
}

/** Sums the tokens over the pages that the tool returns. */
function measurePagedCost(grid: Grid, range?: Range): number {
  const { compressed, next_range } = compressGrid(grid, { range, maxBytes: PAGE_BYTES });
  return countTokens(compressed) + (next_range ? measurePagedCost(grid, parseRange(next_range)) : 0);
}
