import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { describeChart } from "../../lib/compress/charts.ts";
import { compressGrid, type CompressOptions } from "../../lib/compress/compress_grid.ts";
import { buildSheetQaPrompt, detectEncoding } from "../../lib/compress/sheet_qa.ts";
import { formatAddress, parseRange } from "../../lib/tabular/a1.ts";
import { Grid } from "../../lib/tabular/grid.ts";
import { type Cells, DECODERS } from "./decoders.ts";

const EDGE_CASE_VALUES = [
  "",
  "",
  "",
  "aa",
  "aa",
  "bb",
  "^",
  "\\^",
  "=2",
  "1,200",
  "a|b",
  "\\",
  "x\ny",
  "\t",
  " ",
  "12",
  "😀",
];
const cell = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom(...EDGE_CASE_VALUES) },
  fc.string({ unit: "binary" }),
);
const row = fc.oneof(
  fc.array(cell, { maxLength: 7 }),
  fc.constantFrom<string[]>([], ["title"], ["id", "name", "sum"]),
);
const sheets = fc.record({
  rows: fc.array(row, { maxLength: 40, size: "max" }),
  top: fc.constantFrom(0, 0, 7, 998),
  left: fc.constantFrom(0, 0, 2, 24),
});

function getCells(rows: string[][], top = 0, left = 0): Cells {
  const pairs = rows.flatMap((values, row) =>
    values.map((value, index) => [formatAddress(top + row, left + index), value])
  );
  return Object.fromEntries(pairs.filter(([, value]) => value !== ""));
}

function getText(rows: string[][], encoding: CompressOptions["encoding"]) {
  return compressGrid(Grid.of(rows), { encoding }).compressed;
}

for (const encoding of ["table", "anchor", "invertedIndex", "auto"] as const) {
  Deno.test(`${encoding} decodes back to the grid, whole and page by page`, async () => {
    const maxBytes = fc.constantFrom(Infinity, 700, 1000);
    const property = fc.property(sheets, maxBytes, ({ rows, top, left }, maxBytes) => {
      const grid = Grid.of(rows, top, left);
      const pairs = [];
      let next: string | null = null;
      do {
        const page = compressGrid(grid, { encoding, maxBytes, range: next ? parseRange(next) : undefined });
        assert.equal(page.omitted, null);
        assert.ok(Buffer.byteLength(JSON.stringify(page.compressed)) <= maxBytes);
        pairs.push(...Object.entries(DECODERS[page.encoding](page.compressed)));
        next = page.next_range;
      } while (next);
      assert.deepEqual(pairs.sort(), Object.entries(getCells(rows, top, left)).sort());
    });
    await fc.assert(property, { seed: 5, numRuns: 250 });
  });
}

Deno.test("auto is the shorter of table and anchor, and every encoding is recognised from its text", async () => {
  const property = fc.property(sheets, ({ rows }) => {
    const [table, anchor] = [getText(rows, "table"), getText(rows, "anchor")];
    assert.equal(getText(rows, "auto").length, Math.min(table.length, anchor.length));
    if (table === "") return;
    assert.equal(detectEncoding(table), "table");
    assert.equal(detectEncoding(anchor), "anchor");
    assert.equal(detectEncoding(getText(rows, "formatAggregation")), "formatAggregation");
    const inverted = getText(rows, "invertedIndex");
    assert.deepEqual(DECODERS[detectEncoding(inverted)!](inverted), getCells(rows));
  });
  await fc.assert(property, { seed: 6, numRuns: 200 });
  const diagonal = Array.from({ length: 30 }, (_, index) => [...Array(index).fill(""), "x"]);
  assert.equal(compressGrid(Grid.of(diagonal)).encoding, "anchor");
});

Deno.test("table gives the header once and shortens repeats", () => {
  const header = ["Name", "City", "Age"];
  const rows = [header, ["Ann", "Oslo", "41"], ["Bob", "Oslo"], [], ["Later"], header, ["Cy", "", "^"]];
  assert.equal(getText(rows, "table"), "1,Name,City,Age\n2,Ann,Oslo,41\n3,Bob,^\n5,Later\n6=1\n7,Cy,,\\^");
  assert.equal(getText([["", "1,200", "", "3,400"]], "table"), "columns: B,D\n1|1,200|3,400");
});

Deno.test("table does not write a record that comes twice as a repeated header", () => {
  const spaced = [["Mon", "tea", "hot"], [], ["Mon", "tea", "hot"]];
  const opening = [["Mon", "tea", "3"], ["Tue"], [], ["Mon", "tea", "3"], ["Wed"]];
  for (const rows of [spaced, opening]) assert.doesNotMatch(getText(rows, "table"), /=/);
});

Deno.test("table bounds ditto chains, and omits row numbers only when they cost more than the baseline", () => {
  const repeating = Array.from({ length: 200 }, (_, index) => [`n${index}`, "open", "north", "2026", "yes"]);
  const lines = getText(repeating, "table").split("\n");
  assert.equal(lines.filter((line) => line.includes("open")).length, 8);
  assert.ok(lines.every((line, index) => line.startsWith(`${index + 1},`)));

  const distinct = Array.from({ length: 200 }, (_, index) => [`a${index}`, `b${index}`]);
  const thinned = getText(distinct, "table");
  assert.ok(thinned.startsWith("1,a0,b0\n,a1,b1\n,a2,b2\n,a3,b3\n5,a4,b4\n"));
  assert.deepEqual(DECODERS.table(thinned), getCells(distinct));
});

Deno.test("invertedIndex extends rectangles right, then down", () => {
  const rows = [["x", "x", "y"], ["x", "x", "x"], ["x", "y", "x"]];
  assert.equal(getText(rows, "invertedIndex"), "A1:B2|C2:C3|A3,x\nC1|B3,y");
});

Deno.test("formatAggregation classifies values, detects years from context, and reports the omitted values", () => {
  const rows = [
    ["Fiscal year", "Units", "", "Mixed"],
    ["2024", "2024", "1999", "-$5.10"],
    ["2025", "2025", "2000", "9:30 pm"],
    [".5", "1e-3", "12%", "3/4/26"],
    ["TRUE", "a@b.c"],
  ];
  const { compressed, omitted, warnings } = compressGrid(Grid.of(rows), { encoding: "formatAggregation" });
  assert.deepEqual(compressed.split("\n"), [
    "IntNum: B2:B3",
    "FloatNum: A4",
    "ScientificNum: B4",
    "PercentageNum: C4",
    "CurrencyData: D2",
    "DateData: D4",
    "TimeData: D3",
    "YearData: A2:A3,C2:C3",
    "EmailData: B5",
    "Boolean: A5",
    "Text: A1:B1,D1",
  ]);
  assert.deepEqual(omitted, { values: 17 });
  assert.match(warnings[0], /leaves out all values/);
});

Deno.test("anchor prunes only when asked, and says what it dropped", () => {
  const grid = Grid.of([["a", "b", "c"], ...Array(99).fill(["yes", "yes", "yes"])]);
  assert.equal(compressGrid(grid, { encoding: "anchor" }).compressed.split("\n").length, 100);
  const answers = Array.from({ length: 99 }, (_, index) => Array(3).fill(`answer ${index}`));
  const pruned = compressGrid(Grid.of([["a", "b", "c"], ...answers]), { prune: true });
  assert.equal(pruned.encoding, "anchor");
  assert.equal(pruned.compressed.split("\n").length, 5);
  assert.deepEqual(pruned.omitted, { cells: 285, rows: 95, row_ranges: ["6:100"] });
  assert.match(pruned.warnings[0], /95 of 100 rows/);
  assert.match(compressGrid(grid, { encoding: "table", prune: true }).warnings[0], /only to anchor/);
});

Deno.test("an oversized cell is truncated and marked, and an oversized row is refused", () => {
  const page = compressGrid(Grid.of([["id", "é".repeat(5000)], ["next"]]), { maxBytes: 1000 });
  assert.match(page.compressed, /^1,id,é+…\[cut: \d+ more characters\]$/);
  assert.deepEqual([page.omitted, page.next_range], [{ cut_cells: 1 }, "A2:B2"]);
  const wide = Grid.of([Array(900).fill("value")]);
  assert.throws(() => compressGrid(wide, { maxBytes: 1000 }), /fewer columns with range/);
});

Deno.test("an empty grid has no ratio", () => {
  const { compressed, tokenEstimate, rawBaselineTokens, savingsRatio } = compressGrid(Grid.of([]));
  assert.deepEqual([compressed, tokenEstimate, rawBaselineTokens, savingsRatio], ["", 0, 0, null]);
});

Deno.test("a chart's labels are escaped", () => {
  const chart = { anchorRange: "E2:I9", title: 'The "best"\n', series: ["a,b", "[c]"], axes: { y: "" } };
  assert.equal(
    describeChart({ type: "pie", ...chart }),
    String.raw`CHART(pie)@E2:I9 title="The \"best\"\n" series=[a\,b,[c\]] yAxis=""`,
  );
});

Deno.test("sheet_qa leaves placeholders and fences in cells as they are", () => {
  const text = "1,{question},{{encoding_text}},$&,```";
  const prompt = buildSheetQaPrompt(text, "Why $1 and {encoding_text}?");
  assert.ok(prompt.endsWith(`\`\`\`\`\n${text}\n\`\`\`\`\n\nQuestion: Why $1 and {encoding_text}?`));
  assert.match(prompt, /in the table encoding/);
  assert.match(buildSheetQaPrompt(text, "?", "anchor"), /in the anchor encoding/);
});
