import assert from "node:assert/strict";
import { join } from "node:path";
import * as XLSX from "@e965/xlsx";
import { writeXlsx } from "hucre";
import { buildSampleOrdersWorkbook } from "../../evals/examples/workbooks.ts";
import type { Json } from "../../evals/harness/client.ts";
import { ROOT } from "../../evals/harness/command.ts";
import {
  type TestEnvironment,
  testWithClient,
  testWithEnvironment,
} from "../../evals/harness/environment.ts";
import { DECODERS, parseTableRows } from "./decoders.ts";

const TOOL = "compress_spreadsheet";
const PEOPLE = [["Name", "City", "Age"], ["Ann", "Oslo", 41], ["Bob", "Oslo", 38]];

function save(environment: TestEnvironment, name: string, content: string | Uint8Array) {
  Deno.writeFileSync(
    join(environment.directory, name),
    typeof content === "string" ? new TextEncoder().encode(content) : content,
  );
  return { xlsx_path: name };
}

testWithClient("every format gives the texts that the docs show", async (agent, environment) => {
  const workbook = XLSX.utils.book_new(XLSX.utils.aoa_to_sheet(PEOPLE), "People");
  const files = (["xlsx", "xls", "ods", "csv"] as const).map((bookType) => {
    return save(environment, `people.${bookType}`, XLSX.write(workbook, { bookType, type: "buffer" }));
  });
  const objects = PEOPLE.slice(1).map(([Name, City, Age]) => ({ Name, City, Age }));
  const page = Deno.readTextFileSync(join(ROOT, "docs/compress.md"));
  for (const file of [...files, save(environment, "people.json", JSON.stringify(objects))]) {
    for (const encoding of ["table", "anchor", "invertedIndex", "formatAggregation"]) {
      const { compressed } = await agent.data(TOOL, { ...file, encoding });
      assert.ok(page.includes(`\`\`\`\n${compressed}\n\`\`\``), `${file.xlsx_path} gave ${compressed}`);
    }
  }
  const { encoding, tokenEstimate, rawBaselineTokens, savingsRatio, omitted, next_range } = await agent.data(
    TOOL,
    files[0],
  );
  assert.deepEqual(
    [encoding, tokenEstimate, rawBaselineTokens, savingsRatio, omitted, next_range],
    ["table", 10, 13, 1.3, null, null],
  );
});

testWithClient(
  "a long file is paged on row boundaries, and the pages cover every row",
  async (agent, environment) => {
    const rows = Array.from(
      { length: 4000 },
      (_, index) => [`id${index}`, `東京 "${index % 7}"`, String(index * 3)],
    );
    const file = save(environment, "long.tsv", `\uFEFF${rows.map((row) => row.join("\t")).join("\n")}`);
    const seen: string[][] = [];
    let replies = 0;
    for (let range = null; replies === 0 || range; replies++) {
      const { data, truncated, warnings }: Json = await agent.ok(TOOL, { ...file, range });
      seen.push(...parseTableRows(data.compressed).values());
      range = data.next_range;
      assert.deepEqual([truncated, warnings.length], [range !== null, range ? 1 : 0]);
    }
    assert.deepEqual(seen, rows);
    assert.ok(replies > 1 && replies < 7);
  },
);

testWithClient(
  "with several worksheets it says which it used, and reads a hidden one by name",
  async (agent, environment) => {
    const sheets = [
      { name: "Secret", rows: [["key", 1]], hidden: true },
      { name: "Blank", rows: [] },
      { name: "People", rows: PEOPLE },
    ];
    const file = save(environment, "book.xlsx", await writeXlsx({ sheets, activeSheet: 2 }));
    const { data, warnings } = await agent.ok(TOOL, file);
    assert.deepEqual([data.worksheet, data.other_worksheets], ["People", ["Secret", "Blank"]]);
    assert.match(warnings[0], /Used the worksheet "People".*"Secret", "Blank"/);
    const named = await agent.ok(TOOL, { ...file, sheet: "secret" });
    assert.deepEqual([named.data.compressed, named.warnings], ["1,key,1", []]);
    assert.equal((await agent.data(TOOL, { ...file, range: "B2:C2" })).compressed, "B2,Oslo|C2,41");
    assert.match((await agent.ok(TOOL, { ...file, sheet: "Blank" })).warnings[0], /no cells/);
    await agent.fails(TOOL, { ...file, sheet: "Staff" }, "not_found", /"People"/);
    await agent.fails(TOOL, { ...file, range: "the top" }, "validation", /A1 form/);
  },
);

testWithClient(
  "charts come from the workbook, and rounding by a format is stated",
  async (agent, environment) => {
    const chart = {
      type: "column" as const,
      title: 'Ages, "now"',
      series: [{ name: "Age", values: "C2:C3", categories: "A2:A3" }],
      anchor: { from: { row: 1, col: 4 }, to: { row: 19, col: 8 } },
      axes: { x: { title: "Who" }, y: { title: "Years" } },
    };
    const cells = new Map([
      ["1,2", { value: 41.25, style: { numFmt: "0" } }],
      ["2,2", {
        value: 0.38,
        style: { numFmt: "0%" },
      }],
    ]);
    const file = save(
      environment,
      "chart.xlsx",
      await writeXlsx({ sheets: [{ name: "My people", rows: PEOPLE, cells, charts: [chart] }] }),
    );
    const { data, warnings } = await agent.ok(TOOL, file);
    assert.deepEqual(data.compressed.split("\n").slice(1), [
      "2,Ann,Oslo,41",
      "3,Bob,^,38%",
      String
        .raw`CHART(bar)@E2:I20 title="Ages, \"now\"" data=A2:A3,C2:C3 series=[Age] xAxis="Who" yAxis="Years"`,
    ]);
    assert.deepEqual(data.omitted, { rounded_numbers: 1 });
    assert.match(warnings[0], /C2 shows "41" for 41.25/);
  },
);

testWithClient("a format cannot hide a number's sign or its scale", async (agent, environment) => {
  const formats = [[-5, "0.00;[Red]0.00"], [-5, "0;(0)"], [-5, "$0"], [1200, "0.000,"]] as const;
  const cells = new Map(
    formats.map(([value, numFmt], index) => [`0,${index}`, { value, style: { numFmt } }]),
  );
  const sheets = [{ name: "Ledger", rows: [[0, 0, 0, 0]], cells }];
  const { compressed, omitted } = await agent.data(
    TOOL,
    save(environment, "signs.xlsx", await writeXlsx({ sheets })),
  );
  assert.deepEqual([compressed, omitted], ["1,-5.00,(5),-$5,1.200", { rounded_numbers: 1 }]);
});

testWithClient("files that may not or cannot be read give the cause", async (agent, environment) => {
  await agent.fails(TOOL, { xlsx_path: join(ROOT, "deno.json") }, "refused", /--files/);
  await agent.fails(TOOL, { xlsx_path: "absent.xlsx" }, "not_found");
  await agent.fails(TOOL, save(environment, "report.xlsx", "%PDF-1.7"), "validation", /PDF/);
  const { data } = await agent.ok(TOOL, save(environment, "big.csv", `id,body\n1,${"é".repeat(200_000)}\n`));
  const rest = await agent.data(TOOL, { xlsx_path: "big.csv", range: data.next_range });
  assert.deepEqual([data.compressed, rest.omitted], ["1,id,body", { cut_cells: 1 }]);
});

for (const legacy of [false, true]) {
  testWithEnvironment(
    `the example resource and the prompt serve a ${legacy ? "legacy" : "current"} client`,
    async (environment) => {
      const { client } = await environment.connectClient({ legacy });
      const [{ uri }] = (await client.listResources()).resources.filter((each) =>
        each.uri.startsWith("sheet:")
      );
      const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
      assert.deepEqual([uri, uriTemplate], ["sheet://examples/sample-orders", "sheet://examples/{name}"]);
      const complete = async (ref: Json, name: string, value: string) =>
        (await client.complete({ ref, argument: { name, value } })).completion.values;
      assert.deepEqual(await complete({ type: "ref/resource", uri: uriTemplate }, "name", "sam"), [
        "sample-orders",
      ]);
      assert.deepEqual(await complete({ type: "ref/prompt", name: "sheet_qa" }, "encoding", "inv"), [
        "invertedIndex",
      ]);
      await assert.rejects(client.readResource({ uri: "sheet://examples/other" }), /sample-orders/);

      const { text } = (await client.readResource({ uri })).contents[0] as Json;
      const last = (await buildSampleOrdersWorkbook()).orders[119];
      const cells = DECODERS.anchor(text);
      assert.deepEqual([cells.A1, cells.A121, cells.I121], ["Order ID", last.order_id, String(last.total)]);

      assert.deepEqual((await client.listPrompts()).prompts.map(({ name }) => name), ["sheet_qa"]);
      const ask = (args: Json) => client.getPrompt({ name: "sheet_qa", arguments: args });
      const { messages: [{ content }] } = await ask({
        encoding_text: text,
        question: "How many?",
        encoding: "",
      });
      assert.match((content as Json).text, /anchor encoding.*A1,Order ID.*Question: How many\?$/s);
      await assert.rejects(ask({ question: "How many?" }), /needs encoding_text/);
      await assert.rejects(ask({ encoding_text: text, question: "?", encoding: "csv" }), /"invertedIndex"/);
    },
  );
}

testWithClient(
  "a text file larger than the buffer is paged to its last row",
  async (agent, environment) => {
    const row = `${Array(100).fill("7").join(",")}\n`;
    const file = {
      ...save(environment, "wide.csv", `${row.repeat(16_000)}${row.trim()},last\n`),
      encoding: "invertedIndex",
    };
    const first = await agent.data(TOOL, file);
    const [, bufferedRows] = /^A1:CV(\d+),7$/.exec(first.compressed)!;
    const next = Number(bufferedRows) + 1;
    assert.equal(first.next_range, `A${next}:CW16001`);
    const rest = await agent.data(TOOL, { ...file, range: first.next_range });
    assert.deepEqual([rest.compressed, rest.next_range], [`A${next}:CV16001,7\nCW16001,last`, null]);
  },
);
