import assert from "node:assert/strict";
import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as XLSX from "@e965/xlsx";
import * as fc from "fast-check";
import { strFromU8, unzipSync } from "fflate";
import { chooseFormat, TEXT_WRITERS } from "../../lib/export/formats.ts";
import { guardFormula, unguardFormula } from "../../lib/tabular/formula_guard.ts";
import { writeWorkbook } from "../../lib/export/xlsx.ts";
import type { ExportColumn, ExportSource } from "../../lib/export/source.ts";
import { writeFileAtomically } from "../../lib/export/atomic_file.ts";
import type { CellValue } from "../../lib/values/mod.ts";

function source(columns: ExportColumn[], rows: CellValue[][], name = "Data"): ExportSource {
  return { name, columns, batches: ReadableStream.from([rows.slice(0, 1), [], rows.slice(1)]) };
}

async function readText(chunks: AsyncIterable<string>) {
  return (await Array.fromAsync(chunks)).join("");
}

async function renderXlsx(from: ExportSource) {
  return await new Response(ReadableStream.from(writeWorkbook(1, (write) => write(0, from)))).bytes();
}

function createTemporaryDirectory() {
  const path = mkdtempSync(join(tmpdir(), "kardex-export-"));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true }) };
}

const COLUMNS: ExportColumn[] = [
  { name: "note", type: "text" },
  { name: "2024", type: "number", scale: 2 },
  { name: "paid", type: "boolean" },
  { name: "day", type: "date" },
  { name: "extra", type: "json" },
];
const ROWS: CellValue[][] = [
  ['=hyperlink("x")', -5, true, "2026-09-30", { a: [1] }],
  ["a|b\n<i>*c*</i>", null, false, "1850-01-02", "1"],
];

Deno.test("each text format writes what its readers expect", async () => {
  assert.equal(
    await readText(TEXT_WRITERS.csv(source(COLUMNS, ROWS))),
    'note,2024,paid,day,extra\n"\'=hyperlink(""x"")",-5.00,true,2026-09-30,"{""a"":[1]}"\n' +
      '"a|b\n<i>*c*</i>",,false,1850-01-02,"""1"""\n',
  );
  assert.equal(
    await readText(TEXT_WRITERS.tsv(source(COLUMNS.slice(0, 2), [["a\tb", 1]]))),
    'note\t2024\n"a\tb"\t1.00\n',
  );
  const objects = ROWS.map((row) => Object.fromEntries(COLUMNS.map(({ name }, index) => [name, row[index]])));
  assert.deepEqual(JSON.parse(await readText(TEXT_WRITERS.json(source(COLUMNS, ROWS)))), objects);
  assert.deepEqual(JSON.parse(await readText(TEXT_WRITERS.json(source(COLUMNS, [])))), []);
  const lines = (await readText(TEXT_WRITERS.jsonl(source(COLUMNS, ROWS)))).trimEnd().split("\n");
  assert.deepEqual(lines.map((line) => JSON.parse(line)), objects);
  assert.ok(lines[0].startsWith('{"note":'));
  assert.equal(
    await readText(
      TEXT_WRITERS.markdown(source(COLUMNS.slice(0, 2), [[ROWS[1][0], 1], ["order_id _x_ [a](b)", null]])),
    ),
    "| note | 2024 |\n| --- | ---: |\n| a\\|b<br>\\<i>\\*c\\*\\</i> | 1 |\n| order_id \\_x\\_ \\[a\\](b) |  |\n",
  );
});

Deno.test("JSON refuses two columns of one name rather than lose one", async () => {
  await assert.rejects(
    readText(TEXT_WRITERS.jsonl(source([{ name: "a" }, { name: "a" }], [[1, 2]]))),
    /named "a"/,
  );
});

Deno.test("the formula guard leaves no formula at a cell's start, and can be undone", async () => {
  const texts = fc.string({
    unit: fc.constantFrom("'", "=", "+", "-", "@", "\t", "\r", " ", "a", "1", "＝"),
  });
  const property = fc.property(texts, (text) => {
    assert.doesNotMatch(guardFormula(text), /^(?:[\t\r]|\s*[=+\-@＝])/);
    assert.equal(unguardFormula(guardFormula(text)), text);
  });
  await fc.assert(property, { seed: 4, numRuns: 500 });
});

Deno.test("xlsx has typed cells, a frozen header and no formulas, as another library reads it", async () => {
  const bytes = await renderXlsx(
    source(COLUMNS, [...ROWS, ["_x0041_ \u0001", 1, null, null, null]], "'Q1/Q2: [draft]'"),
  );
  const workbook = XLSX.read(bytes);
  assert.deepEqual(workbook.SheetNames, ["Q1 Q2   draft"]);
  const sheet = workbook.Sheets[workbook.SheetNames[0]];
  const shown = ["A2", "B2", "C2", "D2", "D3", "A4"].map((address) => [sheet[address].t, sheet[address].w]);
  assert.deepEqual(shown, [
    ["s", '=hyperlink("x")'],
    ["n", "-5.00"],
    ["b", "TRUE"],
    ["n", "2026-09-30"],
    ["s", "1850-01-02"],
    ["s", "_x0041_ \u0001"],
  ]);
  const xml = strFromU8(unzipSync(bytes)["xl/worksheets/sheet1.xml"]);
  assert.match(xml, /<pane ySplit="1" [^>]*state="frozen"/);
  assert.doesNotMatch(xml, /<f[ >]/);
});

Deno.test("xlsx refuses a cell that a spreadsheet could not open", async () => {
  await assert.rejects(
    renderXlsx(source([{ name: "body" }], [["ok"], ["x".repeat(40_000)]])),
    /Row 2 .*"body".*csv/,
  );
});

Deno.test("the format comes from the argument or the extension, and they may not disagree", () => {
  const chosen = [[undefined, "a.XLSX"], [undefined, "a.md"], ["ndjson", "a.txt"], [undefined, undefined]]
    .map(([asked, path]) => chooseFormat(asked, path));
  assert.deepEqual(chosen, ["xlsx", "markdown", "jsonl", "csv"]);
  assert.throws(() => chooseFormat(undefined, "a.pdf"), /csv, tsv, json/);
  assert.throws(() => chooseFormat("csv", "a.xlsx"), /would be opened as xlsx/);
});

Deno.test("a write that fails halfway leaves the old file and no temporary file", async () => {
  using directory = createTemporaryDirectory();
  const path = join(directory.path, "out.csv");
  async function* failing() {
    yield "half";
    throw new Error("the source broke");
  }
  await assert.rejects(writeFileAtomically(path, failing(), false), /the source broke/);
  assert.deepEqual(readdirSync(directory.path), []);

  writeFileSync(path, "old");
  chmodSync(path, 0o600);
  await assert.rejects(writeFileAtomically(path, failing(), true), /the source broke/);
  assert.deepEqual([readdirSync(directory.path), readFileSync(path, "utf8")], [["out.csv"], "old"]);
  await writeFileAtomically(path, ReadableStream.from(["ne", "w"]), true);
  assert.equal(readFileSync(path, "utf8"), "new");
  if (Deno.build.os !== "windows") assert.equal(statSync(path).mode & 0o777, 0o600);
});

Deno.test("a file that appears during an export is not replaced", async () => {
  using directory = createTemporaryDirectory();
  const path = join(directory.path, "out.csv");
  async function* createFileMeanwhile() {
    yield "ours";
    writeFileSync(path, "theirs");
  }
  await assert.rejects(writeFileAtomically(path, createFileMeanwhile(), false), { code: "refused" });
  assert.deepEqual([readdirSync(directory.path), readFileSync(path, "utf8")], [["out.csv"], "theirs"]);
});
