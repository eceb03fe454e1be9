/** Compares the three SheetCompressor encodings with the golden corpus of mythopoeic/sheet-compressor. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Chart } from "../../lib/compress/charts.ts";
import { compressFile } from "../../lib/compress/compress_file.ts";
import { encodeRows } from "../../lib/compress/encodings.ts";
import { pruneRows } from "../../lib/compress/prune.ts";
import { estimateTokens, getRawLength, toLines } from "../../lib/compress/sheet_text.ts";
import { Grid } from "../../lib/tabular/grid.ts";

export interface Comparison {
  name: string;
  actual: string | number;
  expected: string | number;
}

interface CorpusInput {
  rows: string[][];
  origin: { row: number; col: number };
  charts?: Chart[];
}

const EXAMPLE = "aetherium-576x23-sparse.xlsx";
const EXAMPLE_RAW_TOKENS = 10_110;
const EXAMPLE_TOKENS = { anchor: 807, invertedIndex: 456, formatAggregation: 160 };
const COMPARED = ["anchor", "invertedIndex", "formatAggregation"] as const;

export function compareCorpus(data: string): Comparison[] {
  const corpus = join(data, "corpus");
  return readdirSync(corpus).sort().flatMap((name) => compareCase(join(corpus, name), name));
}

function compareCase(directory: string, name: string): Comparison[] {
  const read = (...path: string[]): string => readFileSync(join(directory, ...path), "utf8");
  const estimate = (of: string, characters: number): Comparison => ({
    name: `${name}: ${of} tokens`,
    actual: estimateTokens(characters),
    expected: Number(read("golden", `${of}.tokenEstimate.txt`)),
  });
  const { rows, origin, charts }: CorpusInput = JSON.parse(read("input.json"));
  const [top, left] = [origin.row - 1, origin.col - 1];
  const width = Math.max(0, ...rows.map((row) => row.length));
  const area = { top, left, bottom: top + rows.length - 1, right: left + width - 1 };
  const lines = toLines(Grid.of(rows, top, left));
  const gaps = rows.reduce((sum, row) => sum + Math.max(row.length - 1, 0), 0);

  const encodings = COMPARED.flatMap((encoding) => {
    const { text } = encodeRows(encoding === "anchor" ? pruneRows(lines, area) : lines, encoding, charts);
    const expected = read("golden", `${encoding}.string.txt`);
    return [{ name: `${name}: ${encoding} text`, actual: text, expected }, estimate(encoding, text.length)];
  });
  return [...encodings, estimate("rawBaseline", getRawLength(lines, area, gaps))];
}

/** The example workbook, read as `compress_spreadsheet` reads it. */
export async function compareExample(data: string): Promise<Comparison[]> {
  const path = join(data, EXAMPLE);
  const { rawBaselineTokens } = await compressFile(path);
  const comparisons = [{ name: `${EXAMPLE}: raw`, actual: rawBaselineTokens, expected: EXAMPLE_RAW_TOKENS }];
  for (const encoding of COMPARED) {
    const { tokenEstimate } = await compressFile(path, { encoding, prune: encoding === "anchor" });
    comparisons.push({
      name: `${EXAMPLE}: ${encoding}`,
      actual: tokenEstimate,
      expected: EXAMPLE_TOKENS[encoding],
    });
  }
  return comparisons;
}
