import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseNumber } from "../../lib/values/parsing/numbers.ts";
import type { Json } from "../../evals/harness/client.ts";
import { testWithClient } from "../../evals/harness/environment.ts";
import {
  buildHeaderXml,
  buildRawXlsx,
  importAndRead,
  testWithFiles,
  writeFixture,
} from "./import_support.ts";

/** A table whose second column, `v`, has these cells. */
function buildTable(cells: string[], label = "v") {
  return `n\t${label}\n${cells.map((cell, index) => `row ${index}\t${cell}\n`).join("")}`;
}

const COLUMNS: [cells: string[], type: string, values?: Json[], warning?: RegExp][] = [
  [["1", "-20", "300"], "integer", [1, -20, 300]],
  [["1,200", "35", "1,000,000"], "integer", [1200, 35, 1_000_000]],
  [["1.200", "3,5"], "number", [1200, 3.5]],
  [["1.125", "2.375"], "number", [1.125, 2.375], /set decimal/],
  [["1.200", "950"], "integer", [1200, 950], /thousands mark/],
  [["€ 5,50", "1 200,00 €", "3,00-"], "number", [5.5, 1200, -3]],
  [["12%", "0", "7.5 %"], "number", [0.12, 0, 0.075]],
  [["1e-3", "0.10000000000000001"], "number", [0.001, 0.1]],
  [["5", "n/a", "-", "#N/A", "7"], "integer", [5, null, null, null, 7], /missing values.*3/],
  [["0001", "0002"], "text"],
  [["12", "007", "5"], "text"],
  [["12345678901234567890", "1"], "text"],
  [["+4930123456", "+15551234567"], "text"],
  [["12E3", "4E10"], "text"],
  [["12¹", "13²"], "text", undefined, /all its numbers are marked/],
  [
    ["12.5*", "9", "1,204.1 [p]", "6.2 b", "3.9(P)"],
    "number",
    [12.5, 9, 1204.1, 6.2, 3.9],
    /without their marks.*4/,
  ],
  [["10", "12 b", "14", "16"], "text", undefined, /"12 b" in row 3/],
  [["12 kg", "7.5 kg"], "text", undefined, /carry units/],
  [["192.168.100.200", "172.116.101.201"], "text"],
  [["1.200.100.200", "3.450.000.000"], "integer", [1_200_100_200, 3_450_000_000]],
  [["-14", "15-64", "65-"], "text", undefined, /open range/],
  [["12", "65-"], "integer", [12, -65]],
  [["800,00 S", "2.100,00 H"], "number", [-800, 2100], /Dr is negative/],
  [["1,50 D", "2,00 D"], "text", undefined, /may be a unit/],
  [["12", "12(a)", "14", "15"], "text", undefined, /"12\(a\)" in row 3/],
  [["1.5", "10⁶", "2.5", "3"], "number", [1.5, null, 2.5, 3], /"10⁶"/],
  [["350円", "20円"], "number", [350, 20]],
  [["Mar 1, 2024 1:00 AM PST", "2024/03/14 10:00 GMT+1"], "datetime", [
    "2024-03-01T09:00:00.000Z",
    "2024-03-14T09:00:00.000Z",
  ]],
  [["2024-03-01 10:00 CST"], "text"],
  [["NA", "EU", "None", "null"], "text"],
  [["NO", "NO"], "text"],
  [["10", "12A", "14", "16"], "text", undefined, /"12A" in row 3/],
  [["$5", "€6"], "text", undefined, /mixes currencies/],
  [["12%", "15"], "text", undefined, /percentages/],
  [["1.5", "2,5", "1,200"], "text", undefined, /reads two ways/],
  [["Yes", "no", ""], "boolean", [true, false, null]],
  [["03/04/2026", "25/04/2026"], "date", ["2026-04-03", "2026-04-25"]],
  [["03/04/2026", "04/25/2026"], "date", ["2026-03-04", "2026-04-25"]],
  [["03/04/2026", "05/06/2026"], "text", undefined, /date_order/],
  [["25/04/2026", "04/25/2026"], "text", undefined, /date_order/],
  [["03.04.2026", "05.06.2026"], "date", ["2026-04-03", "2026-06-05"], /date_order/],
  [
    ["12-Dec-19", "3. März 2026", "2026年9月30日"],
    "date",
    ["2019-12-12", "2026-03-03", "2026-09-30"],
    /Two-digit/,
  ],
  [["2026-01-05 00:00:00", "NULL"], "date", ["2026-01-05", null], /NULL/],
  [["2026-01-05", "2026-01-05T10:00+02:00"], "datetime", [
    "2026-01-05T00:00:00.000Z",
    "2026-01-05T08:00:00.000Z",
  ]],
  [
    ["2026-01-05", "2026-02-30", "2026-03-01"],
    "date",
    ["2026-01-05", null, "2026-03-01"],
    /"2026-02-30" in row 3/,
  ],
  [["2010-11", "2011-12"], "text"],
  [["01/14/2026", "12/18/2025 as of 12/17/2025", "Pending", "11/03/2025", "10/21/2025"], "date", [
    "2026-01-14",
    "2025-12-18",
    null,
    "2025-11-03",
    "2025-10-21",
  ], /2 cells with no plain date/],
  [["20260302", "20260315"], "date", ["2026-03-02", "2026-03-15"], /became dates/],
  [["20260302", "20260345"], "integer", [20260302, 20260345]],
  [["12.40", "250.00(refunded 40.00)", "3.00"], "number", [12.4, 250, 3], /without their marks/],
  [['="0.35"', '="1,200.20"'], "number", [0.35, 1200.2]],
  [['="12"', '="35"'], "text", ["12", "35"], /stores its digits as text/],
  [["4.1", "4.10", "4.2", "4.1", "5.0.1"], "text"],
  [["1.8", "1.9", "1.10"], "text"],
  [["4.1", "4.10", "3.25"], "number", [4.1, 4.1, 3.25]],
  [["31:30", "6:45"], "duration", ["31:30:00", "6:45:00"], /read as h:mm/],
  [["58:10", "1:02:03"], "duration", ["0:58:10", "1:02:03"], /read as m:ss/],
  [["2h 30m", "45 min", "PT1H"], "duration", ["2:30:00", "0:45:00", "1:00:00"]],
  [["09:30", "17:00"], "text"],
  [["$5.00", "CAD 6.00"], "number", [5, 6]],
  [["1.2.10", "1.3.11"], "text"],
  [[" a", "b", "c "], "text"],
  [["ab   ", "cdefg", "h    "], "text", ["ab", "cdefg", "h"]],
];

testWithClient("a column's type comes from all of its cells", async (agent) => {
  for (const [cells, type, values = cells, warning = /^$/] of COLUMNS) {
    const { types, rows, warnings } = await importAndRead(agent, {
      text: buildTable(cells),
      sheet: crypto.randomUUID(),
    });
    assert.deepEqual([types[1], rows.map((row: Json) => row[1])], [type, values], cells.join(" "));
    assert.match(warnings, warning, cells.join(" "));
  }
});

testWithClient("a header can show that digits are postal codes or date serials", async (agent) => {
  assert.deepEqual(
    (await importAndRead(agent, { text: buildTable(["12209", "75001"], "Postal code") })).types,
    [
      "text",
      "text",
    ],
  );
  const { rows, warnings } = await importAndRead(agent, { text: buildTable(["46027"], "Due date") });
  assert.equal(rows[0][1], "2026-01-05");
  assert.match(warnings, /became dates/);
});

testWithClient("non-numeric cells among amounts are kept in an added column, and reported", async (agent) => {
  const text = buildTable(["10.50", "pending", "20", "about 5", "1,000.25", "3"]);
  const { rows, warnings, sheet } = await importAndRead(agent, { text, sheet: "fees" });
  assert.deepEqual(sheet.columns.map((column: Json) => column.name), ["n", "v", "v_text"]);
  assert.deepEqual(rows.slice(0, 4).map((row: Json) => row.slice(1)), [
    [10.5, null],
    [null, "pending"],
    [20, null],
    [null, "about 5"],
  ]);
  assert.match(warnings, /2 cells with no number, such as "pending" in row 3, kept in "v_text"/);
  await agent.ok("import", { text: buildTable(["waived", "1"]), sheet: "fees" });
  assert.equal((await agent.data("count_rows", { sheet: "fees", sum: ["v"] })).sums.v, 1034.75);

  const withheld = await importAndRead(agent, {
    text: buildTable(["(D)", "12", "(D)", "(D)", "7", "(D)", "9"]),
  });
  assert.deepEqual(withheld.types, ["text", "integer", "text"]);
});

testWithClient("an ambiguous column follows the other columns, or the arguments", async (agent) => {
  const text = "from;to;fee;rate\n03/04/2026;25/04/2026;1.200;0,5\n";
  assert.deepEqual((await importAndRead(agent, { text })).rows, [["2026-04-03", "2026-04-25", 1200, 0.5]]);

  const unclear = "day;fee\n03/04/2026;1.200\n";
  assert.deepEqual((await importAndRead(agent, { text: unclear, date_order: "mdy", decimal: "," })).rows, [[
    "2026-03-04",
    1200,
  ]]);
  await agent.fails(
    "import",
    { text: unclear, types: { day: "date" } },
    "validation",
    /"03\/04\/2026" in row 2.*date_order/,
  );
  await agent.fails(
    "import",
    { text: "n,day\na,25/04/2026\n", date_order: "mdy" },
    "validation",
    /Row 2, column "day"/,
  );
});

testWithClient("types overrides what would be inferred", async (agent) => {
  const text = "Order No,code,day,stage,extra\n1,007,20260105,Open,[1]\n2,010,20260106,open,2\n";
  const types = { order_no: "text", "code": "integer", day: "date", stage: "select", extra: "json" };
  assert.deepEqual((await importAndRead(agent, { text, types })).rows, [
    ["1", 7, "2026-01-05", "Open", [1]],
    ["2", 10, "2026-01-06", "Open", 2],
  ]);
  await agent.fails(
    "import",
    { text, types: { stage: "number" } },
    "validation",
    /Row 2, column "stage": "Open"/,
  );
  await agent.fails("import", { text, types: { stage: "words" } }, "validation", /types/);
  assert.deepEqual(
    (await agent.fails("import", { text, types: { stgae: "text" } }, "not_found")).suggestions,
    ["stage"],
  );
});

Deno.test("parseNumber gives the nearest double, under either decimal mark", async () => {
  await fc.assert(
    fc.property(fc.stringMatching(/^-?\d{1,7}\.\d{1,7}$/), (text) => {
      assert.equal(parseNumber(text, ".")?.value, Number(text) || 0);
      assert.equal(parseNumber(text.replace(".", ","), ",")?.value, Number(text) || 0);
    }),
    { seed: 6, numRuns: 3000 },
  );
});

testWithFiles("signs are read as banks and shops write them", async (agent) => {
  const cases: [string[], unknown[], RegExp?][] = [
    [["1'250.–", "12.50", "80.-", "5.00-"], [1250, 12.5, 80, -5]],
    [["1.250,-", "12,50", "80,-- €"], [1250, 12.5, 80]],
    [["1,500.00 Cr", "500.00 Dr", "0.00"], [1500, -500, 0], /Dr is negative/],
    [["12.00", "5.00CR", "7.50"], [12, -5, 7.5], /Cr is negative/],
    [["12.00", "5.00 (DR)", "7.50"], [12, -5, 7.5], /Dr is negative/],
    [["12.00", "5.00 Dr", "7.50 Cr"], ["12.00", "5.00 Dr", "7.50 Cr"], /only some/],
    [["5 Cr", "12 Cr"], ["5 Cr", "12 Cr"]],
    [["+12 500 000", "-3 200 000", "+450"], [12_500_000, -3_200_000, 450]],
    [["+34 612 345 678", "612345678"], ["+34 612 345 678", "612345678"]],
  ];
  for (const [cells, values, warning = /(?:)/] of cases) {
    const { rows, warnings } = await importAndRead(agent, {
      text: `n;v\n${cells.map((cell) => `x;${cell}\n`).join("")}`,
    });
    assert.deepEqual(rows.map((row: unknown[]) => row[1]), values);
    assert.match(warnings, warning);
  }
});

testWithFiles("a side that only the number format shows gives the sign", async (agent, environment) => {
  const sheet = `<sheetData>${
    buildHeaderXml("v")
  }<row><c s="1"><v>5.5</v></c></row><row><c s="2"><v>8</v></c></row></sheetData>`;
  const formats = ["0.00&quot; Dr&quot;", "#,##0.00\\ &quot;Cr&quot;"];
  const path = writeFixture(environment, "ledger.xlsx", buildRawXlsx(sheet, { formats }));
  assert.deepEqual((await importAndRead(agent, { path })).rows, [[-5.5], [8]]);
});

testWithFiles("a date without its century or its separators is read, with a warning", async (agent) => {
  const { rows, warnings } = await importAndRead(agent, {
    text: "born,Date,id\n12-Dec-55,20260102,20260102\n",
  });
  assert.deepEqual(rows, [["2055-12-12", "2026-01-02", 20260102]]);
  assert.match(warnings, /1969 to 2068: "12-Dec-55" in "born"/);
  assert.match(warnings, /"Date", 1 unformatted number/);
});

testWithFiles("codes that could be read as numbers stay text", async (agent) => {
  const rows = [
    ["CAD-1001", "PEN100", "1000.10", "612 345 678"],
    ["CAD-1002", "PEN200", "1000.1", "699 111 222"],
  ];
  const dotted = "Sort code,Tax id\n20-11-05,12.345.678\n";
  assert.deepEqual((await importAndRead(agent, { text: dotted })).rows, [["20-11-05", "12.345.678"]]);
  const text = `ref,part,Account code,Phone\n${rows.join("\n")}`;
  assert.deepEqual((await importAndRead(agent, { text })).rows, rows);
});

testWithClient(
  "a cell's format is inferred from its header, its row and its file's locale",
  async (agent) => {
    const cases: [text: string, rows: Json[][]][] = [
      ["Datum;Betrag\n14.03.2026;-1.450\n16.03.2026;3.100\n", [["2026-03-14", -1450], ["2026-03-16", 3100]]],
      ["n,appVersion\na,4.10\nb,4.25\n", [["a", "4.10"], ["b", "4.25"]]],
      ["n,conversion\na,4.10\n", [["a", 4.1]]],
      ["Buchungstag,Invoice No\n20260302,20260302\n", [["2026-03-02", 20260302]]],
      ["n,Hours worked\na,7:30\n", [["a", "7:30:00"]]],
      ["n,Amount,\na,£8.20,\nb,+ £100.00,CR\n", [["a", 8.2, null], ["b", -100, "CR"]]],
      ["n,Amount,Side\na,8.20,DR\nb,100.00,CR\n", [["a", 8.2, "DR"], ["b", 100, "CR"]]],
      ['n,v\na,="1,200.50"\n', [["a", 1200.5]]],
      ['"n","v"\n"say \\"hi\\", twice","1"\n"C:\\\\","2"\n"3/4\\"","3"\n', [
        ['say "hi", twice', 1],
        ["C:\\", 2],
        ['3/4"', 3],
      ]],
      ['"n","v"\n"C:\\dir\\","1"\n', [["C:\\dir\\", 1]]],
      ["n,v\nFence\0 paint,3\n", [["Fence paint", 3]]],
    ];
    for (const [text, rows] of cases) {
      assert.deepEqual((await importAndRead(agent, { text })).rows, rows, text);
    }
  },
);
