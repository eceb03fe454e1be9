import { CFB } from "@e965/xlsx";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import type { Json } from "../../evals/harness/client.ts";
import {
  buildHeaderXml,
  buildRawXlsx,
  buildWorkbook,
  generateLines,
  importAndRead,
  testWithFiles,
  writeFixture,
} from "./import_support.ts";

const PLAIN = 'name,when,amount\nRenée Müller,2026-01-15,1234.5\n"Sør, Åse",2026-02-03,-20\n';
const PLAIN_ROWS = [["Renée Müller", "2026-01-15", 1234.5], ["Sør, Åse", "2026-02-03", -20]];

testWithFiles("a table gives the same rows in every format and dialect", async (agent, environment) => {
  const dated = [
    ["name", "when", "amount"],
    ...PLAIN_ROWS.map(([name, day, amount]) => [name, new Date(day), amount]),
  ];
  const objects = PLAIN_ROWS.map(([name, when, amount]) => JSON.stringify({ name, when, amount }));
  const files: Record<string, string | Uint8Array> = {
    "crlf": PLAIN.replaceAll("\n", "\r\n"),
    "cr": PLAIN.replaceAll("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n").replace("5\n", "5\r"),
    "no last line end": PLAIN.trimEnd(),
    "bom": `\uFEFF${PLAIN}`,
    "utf-16": Buffer.from(`\uFEFF${PLAIN}`, "utf16le"),
    "latin-1": Buffer.from(PLAIN, "latin1"),
    "continental": "name;when;amount\nRenée Müller;15.01.2026;1.234,50\nSør, Åse;03.02.2026;-20,00\n",
    "declared": "sep=|\nname|when|amount\nRenée Müller|15 Jan 2026|1 234.5\nSør, Åse|3 février 2026|(20)\n",
    "tabs": "name\twhen\tamount\nRenée Müller\t1/15/2026\t$1,234.50\nSør, Åse\t2/3/2026\t-$20.00\n",
    "spaces after commas":
      'name, when, amount\nRenée Müller, 2026-01-15, 1234.5\n "Sør, Åse", 2026-02-03, -20\n',
    "titled": `Payments,,\n\n${PLAIN}\nTotal,,1214.5\nSource: the bank\n`,
    "fenced": `\`\`\`csv\n${PLAIN}\`\`\`\n`,
    "json": `[${objects.join(",\n")}]`,
    "json in a wrapper": `{"count": 2, "data": {"items": [${objects.join()}]}}`,
    "json in a fence": `\`\`\`json\n[${objects.join()}]\n\`\`\``,
    "json rows": JSON.stringify([dated[0], ...PLAIN_ROWS]),
    "json lines": `// two payments\n${objects.join("\r\n\r\n")}`,
    "xlsx": buildWorkbook({ Sheet1: dated }),
    "xls": buildWorkbook({ Sheet1: dated }, "biff8"),
    "ods": buildWorkbook({ Sheet1: dated }, "ods"),
  };
  for (const [name, content] of Object.entries(files)) {
    const { rows, types, sheet } = await importAndRead(agent, {
      path: writeFixture(environment, `${name}.dat`, content),
    });
    assert.deepEqual(
      { rows, types, name: sheet.name },
      { rows: PLAIN_ROWS, types: ["text", "date", "number"], name },
    );
  }
  assert.deepEqual((await importAndRead(agent, { text: PLAIN })).rows, PLAIN_ROWS);
});

testWithFiles(
  "a Windows file whose only signs are currencies and spaces gives its amounts",
  async (agent, environment) => {
    const files: [string, number[]][] = [
      ["Datum;Betrag\n15.01.2026;12,50 \x80\n16.01.2026;3,00 \x80\n", [12.5, 3]],
      ["Date;Montant\n15/01/2026;1\xa0200,50\n16/01/2026;3\xa0000,00\n", [1200.5, 3000]],
      ["Item,Cost\nTea,\xa31.50\nCake,\xa32.00\nPie,\xa33.10\n", [1.5, 2, 3.1]],
    ];
    for (const [text, amounts] of files) {
      const { rows } = await importAndRead(agent, {
        path: writeFixture(environment, "paid.csv", Buffer.from(text, "latin1")),
      });
      assert.deepEqual(rows.map((row: unknown[]) => row[1]), amounts);
    }
  },
);

testWithFiles("encoding overrides detection, and a wrong one is named", async (agent, environment) => {
  const path = writeFixture(
    environment,
    "cyrillic.csv",
    new Uint8Array([...strToU8("a,b\n"), 0xc4, 0xe0, ...strToU8(",1\n")]),
  );
  assert.deepEqual((await importAndRead(agent, { path, encoding: "windows-1251" })).rows, [["Да", 1]]);
  await agent.fails("import", { path, encoding: "utf-8" }, "validation", /"utf-8".*encoding/);
  await agent.fails("import", { path, encoding: "klingon" }, "validation", "invalid_encoding");
  const prose = "the price of the café and the rest of the things that are there";
  assert.deepEqual(
    (await importAndRead(agent, { path: writeFixture(environment, "prose.csv", `n,v\n${prose},1\n`) })).rows,
    [[
      prose,
      1,
    ]],
  );
  const late = Buffer.from(
    `n,v\n${generateLines(9000, (index) => `plain text,${index}`)}Crème brûlée à côté,1\n`,
    "latin1",
  );
  const { warnings } = await importAndRead(agent, { path: writeFixture(environment, "late.csv", late) });
  assert.match(warnings, /encoding/);
  assert.deepEqual(await agent.column("late", "n", { where: { _id: 9001 } }), ["Crème brûlée à côté"]);
});

testWithFiles("stray and mismatched quotes are kept, and an unclosed one is refused", async (agent) => {
  const text = 'a,b\n"Big" Al,1\n5" pipe,2\n"two\r\nlines, ""quoted""",3\n"he said "no" twice",4\n="007",5\n';
  const { rows } = await importAndRead(agent, { text });
  assert.deepEqual(rows.map(([a]: Json) => a), [
    '"Big" Al',
    '5" pipe',
    'two\r\nlines, "quoted"',
    'he said "no" twice',
    "007",
  ]);
  await agent.fails(
    "import",
    { text: 'a,b\nx,1\n"open,2\ny,3\n' },
    "validation",
    /Row 3 has an unclosed quote/,
  );
  await agent.fails(
    "import",
    { text: 'a,b\n"open,2\n"y",3\nz,4\n' },
    "validation",
    /Row 2 has an unclosed quote/,
  );
});

testWithFiles("one column is not split at its commas or spaces, but a table of numbers is", async (agent) => {
  assert.deepEqual((await importAndRead(agent, { text: "amount\n1,5\n2,25\n" })).rows, [[1.5], [2.25]]);
  assert.deepEqual((await importAndRead(agent, { text: "full name\nAnn Lee\nBo Berg\n" })).rows, [
    ["Ann Lee"],
    ["Bo Berg"],
  ]);
  assert.deepEqual((await importAndRead(agent, { text: "x y\n1 2.5\n3 4\n" })).rows, [[1, 2.5], [3, 4]]);
  assert.match(
    (await importAndRead(agent, { text: "n,v\nLee, Ann,1\nBo,2\n" })).warnings,
    /more fields than the header/,
  );
});

testWithFiles("JSON keeps long ids, nested values, strings of digits and late keys", async (agent) => {
  const text =
    '{"id": 9007199254740993, "tags": ["a"], "code": "12"}\n{"id": 2, "tags": "b", "code": "7", "name": "Total"}';
  const { rows, types } = await importAndRead(agent, { text });
  assert.deepEqual(types, ["text", "json", "text", "text"]);
  assert.deepEqual(rows, [["9007199254740993", ["a"], "12", null], ["2", "b", "7", "Total"]]);
  await agent.fails("import", { text: '{"a": 1}\n{"a": 2,}\n' }, "validation", /Line 2 is not valid JSON/);
  await agent.fails("import", { text: "[1, 2]" }, "validation", "unsupported_format");
});

testWithFiles("xlsx cells give their stored values", async (agent, environment) => {
  const row = (cells: string) => `<row>${cells}</row>`;
  const sheet = `<dimension ref="A1:XFD1048576"/><sheetData>${
    buildHeaderXml("text", "day", "at", "zip", "sum", "took")
  }${
    row(
      '<c t="s"><v>0</v></c><c s="1"><v>0</v></c><c s="2"><v>1.75</v></c><c s="3"><v>501</v></c><c><f>1+1</f><v>2</v></c><c s="4"><v>1.5</v></c>',
    )
  }${
    row(
      '<c t="inlineStr"><is><t>&#128512;_x000D_&lt;</t></is></c><c s="1"><v>366</v></c><c r="D3" s="3"><v>10001</v></c><c t="e"><v>#DIV/0!</v></c>',
    )
  }</sheetData>`;
  const bytes = buildRawXlsx(sheet, {
    formats: ["d/m/yy", "d/m/yy h:mm", "00000", "[h]:mm"],
    strings: "<si><t>plain </t><r><t>rich</t></r><rPh><t>hint</t></rPh></si>",
    date1904: true,
  });
  const { rows, sheet: { name }, warnings } = await importAndRead(agent, {
    path: writeFixture(environment, "cells.xlsx", bytes),
  });
  assert.equal(name, "R&D");
  assert.deepEqual(rows, [
    ["plain rich", "1904-01-01", "1904-01-02T18:00:00.000Z", "00501", 2, "36:00:00"],
    ["😀\r<", "1905-01-01", null, "10001", null, null],
  ]);
  assert.match(warnings, /#DIV\/0! in row 3/);

  const uncalculated = buildRawXlsx(
    `<sheetData>${buildHeaderXml("a", "b")}${row("<c><v>1</v></c><c><f>A2*2</f></c>")}</sheetData>`,
  );
  assert.match(
    (await importAndRead(agent, { path: writeFixture(environment, "new.xlsx", uncalculated) })).warnings,
    /FORMULA_NOT_CALCULATED/,
  );
});

testWithFiles(
  "hidden and contents worksheets are listed, and imported when named",
  async (agent, environment) => {
    const sheets = {
      Overview: [["Sheet", "About"], ["North", "Sales up north"], ["South", "Sales down south"]],
      North: [["n", "v"], ["a", 1]],
      South: [["n", "v"], ["b", 2]],
      Rates: [["code", "rate"], ["x", 0.5]],
    };
    const ods = unzipSync(buildWorkbook(sheets, "ods"));
    const hiding =
      '<style:style style:name="off" style:family="table"><style:table-properties table:display="false"/></style:style>';
    ods["content.xml"] = strToU8(
      strFromU8(ods["content.xml"]).replace("</office:automatic-styles>", `${hiding}$&`)
        .replace(/table:name="Rates" table:style-name="\w+"/, 'table:name="Rates" table:style-name="off"'),
    );
    const files = {
      xlsx: buildWorkbook(sheets, "xlsx", ["Rates"]),
      xls: buildWorkbook(sheets, "biff8", ["Rates"]),
      ods: zipSync(ods),
    };
    for (const [extension, bytes] of Object.entries(files)) {
      const path = writeFixture(environment, `book.${extension}`, bytes);
      const data = await agent.data("import", { path, dry_run: true });
      assert.deepEqual(data.sheets.map((sheet: Json) => sheet.worksheet), ["North", "South"], extension);
      assert.deepEqual(
        data.skipped_worksheets.map((each: Json) => `${each.worksheet} ${each.reason.split(/\W/)[0]}`),
        ["Overview contents", "Rates hidden"],
      );
      assert.deepEqual((await importAndRead(agent, { path, worksheet: "rates" })).rows, [["x", 0.5]]);
    }
    const { suggestions } = await agent.fails(
      "import",
      { path: "book.xlsx", worksheet: "East" },
      "not_found",
    );
    assert.ok(suggestions.includes("North"));
    await agent.fails("import", { path: "book.xlsx", range: "A1:B2" }, "validation", "worksheet_required");
  },
);

testWithFiles("a large xls workbook comes back whole from its Worker", async (agent, environment) => {
  const rows = Array.from({ length: 15_000 }, (_, index) => [`name ${index}`, index]);
  const bytes = buildWorkbook({ Big: [["n", "v"], ...rows], Small: [["a", "b"], ["x", 1]] }, "biff8");
  const { sheets } = await agent.data("import", { path: writeFixture(environment, "big.xls", bytes) });
  assert.deepEqual(sheets.map((sheet: Json) => sheet.rows), [15_000, 1]);
  assert.equal((await agent.data("count_rows", { sheet: "Big", sum: ["v"] })).sums.v, 14_999 * 15_000 / 2);
});

testWithFiles(
  "a file that cannot be imported is refused with its cause, and nothing is written",
  async (agent, environment) => {
    const good = buildWorkbook({
      Sheet1: [["a", "b"], ...Array.from({ length: 200 }, (_, index) => [`x${index}`, index])],
    });
    const flipped = Buffer.from(good);
    flipped.write("7", flipped.indexOf("<v>150</v>") + 3);
    const bomb = Buffer.from(buildRawXlsx(""));
    bomb.writeUInt32LE(600 * 2 ** 20, bomb.lastIndexOf("PK\x01\x02") + 24);
    const compound = (streams: string[]) => {
      const container = CFB.utils.cfb_new();
      for (const name of streams) CFB.utils.cfb_add(container, name, new Uint8Array(64));
      return new Uint8Array(CFB.write(container, { type: "buffer" }));
    };
    const xls = buildWorkbook(
      { a: Array.from({ length: 200 }, (_, index) => [`n${index}`, index]) },
      "biff8",
    );
    const cases: [string | Uint8Array, RegExp, string?][] = [
      ["", /empty/],
      ["%PDF-1.7\n1 0 obj", /not a table format.*PDF/],
      ["<!DOCTYPE html><p>Sign in", /not a table format.*HTML/],
      [
        new Uint8Array([0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10, 0, 0, 0, 13, 0x49, 0x48, 0, 0, 0xff, 0xfe]),
        /not a table format/,
      ],
      [zipSync({ "notes.txt": strToU8("hello") }), /zip archive with no workbook/],
      [good.slice(0, good.length / 2), /damaged/],
      [flipped, /damaged/],
      [buildRawXlsx("<sheetData><row>"), /damaged/],
      [compound(["EncryptionInfo", "EncryptedPackage"]), /password-protected/],
      [compound(["WordDocument"]), /not a table format/],
      [xls.slice().fill(0, 8), /damaged/],
      [xls.slice().fill(0, 3000, 6000), /damaged/],
      [xls.slice().fill(0, 2000), /damaged/],
      ["Dear all,\n\nThank you for your work this year, which went well.\n\nAnn\n", /not a table.*prose/],
      ["# Notes\nThe fox jumps over the dog and runs\naway into the forest, never to be seen.\n", /prose/],
      [bomb, /limit of 500 MB/, "refused"],
      [`${Array.from({ length: 1001 }, (_, index) => `c${index}`).join()}\n`, /limit of 1000 columns/],
      [`a,b\n1,2\n3${",".repeat(20_000)}4\n`, /Row 3 has 20001 cells/],
      [`a,b\nx,${"y".repeat(2 ** 20 + 1)}\n`, /Row 2, column "b".*1 MB/],
      ["OFXHEADER:100\nDATA:OFXSGML\n\n<OFX>", /OFX/],
      ["MIME-Version: 1.0\nContent-Type: multipart/related; boundary=x\n\n--x\n<table>", /MHTML/],
    ];
    for (const [content, message, code = "validation"] of cases) {
      await agent.fails("import", { path: writeFixture(environment, "bad.xlsx", content) }, code, message);
    }
    Deno.truncateSync(
      join(environment.directory, writeFixture(environment, "huge.csv", "a,b\n")),
      2 ** 30 + 1,
    );
    await agent.fails("import", { path: "huge.csv" }, "refused", "file_too_large");
    await agent.fails("import", { path: "nowhere.csv" }, "not_found");
    await agent.fails("import", {}, "validation", "conflicting_arguments");
    assert.deepEqual(await agent.data("list_sheets"), []);
  },
);

testWithFiles(
  "a path outside the allowed directories is refused, through a link too",
  async (agent, environment) => {
    const outside = await Deno.makeTempFile({ suffix: ".csv" });
    environment.cleanup.defer(() => Deno.removeSync(outside));
    Deno.writeTextFileSync(outside, PLAIN);
    Deno.symlinkSync(outside, join(environment.directory, "link.csv"));
    for (const path of [outside, "link.csv"]) {
      await agent.fails("import", { path }, "refused", "path_not_allowed");
    }
  },
);

testWithFiles("sentences under a header are records, and so are credit notes", async (agent, environment) => {
  const sentence = "The parcel came late and the box was torn.";
  for (const header of ["comment", "What did you think of our delivery?"]) {
    assert.deepEqual((await importAndRead(agent, { text: `${header}\n${sentence}\n` })).rows, [[sentence]]);
  }
  assert.deepEqual((await importAndRead(agent, { text: `${sentence}\n\nn,v\na,100\n` })).rows, [["a", 100]]);
  assert.deepEqual((await importAndRead(agent, { text: sentence, header_rows: 0 })).rows, [[sentence]]);

  const sheets = {
    "Credit notes": [["ref", "to"], ["C-1", "Ann"]],
    "Data notes": [["on", "note"], ["ref", sentence]],
  };
  const { skipped_worksheets } = await importAndRead(agent, {
    path: writeFixture(environment, "notes.xlsx", buildWorkbook(sheets)),
  });
  assert.deepEqual(skipped_worksheets.map(({ worksheet }: { worksheet: string }) => worksheet), [
    "Data notes",
  ]);
});

testWithFiles("JSON rows take the header from a sibling field", async (agent) => {
  const { sheet, rows } = await importAndRead(agent, {
    text: '{"columns":["n","v"],"data":[["a",1],["b",2]]}',
  });
  assert.deepEqual([sheet.columns[1].name, rows], ["v", [["a", 1], ["b", 2]]]);
});

testWithFiles("JSON tables are found by id, by column, and behind a page's description", async (agent) => {
  const days = Object.fromEntries([1, 2, 3, 4, 5].map((key) => [`d${key}`, { key }]));
  const shapes: [string, string][] = [
    ['{"u1":{"n":"a","v":1},"u2":{"n":"b"}}', "key,n,v u1,a,1 u2,b,"],
    [JSON.stringify({ meta: {}, days }), "outer_key,key d1,1 d2,2 d3,3 d4,4 d5,5"],
    ['{"n":["a","b"],"v":[1,2]}', "n,v a,1 b,2"],
    ['{"n":{"0":"a","1":"b"},"v":{"0":1,"1":2}}', "n,v a,1 b,2"],
    ['[{"page":1},[{"n":"a"},{"n":"b"}]]', "n a b"],
    ['{"columns":[{"name":"n"},{"name":"v"}],"rows":[["a",1],["b",2]]}', "n,v a,1 b,2"],
    ['{"result":{"fields":[{"id":"n"}],"records":[{"n":"a"},{"n":"b"}]}}', "n a b"],
    ['{"n":"a","tags":["x","y"]}', "n,tags a,x,y"],
  ];
  for (const [text, expected] of shapes) {
    const { sheet, rows } = await importAndRead(agent, { text });
    assert.equal([sheet.columns.map(({ name }: { name: string }) => name), ...rows].join(" "), expected);
  }
});

testWithFiles("one JSON record stays whole, and a wrapper's other fields are named", async (agent) => {
  const records = [
    { id: 7, prefs: { languages: ["en", "fr"] } },
    { id: 7, addresses: { billing: { city: "Rome" }, shipping: { city: "Oslo" } } },
    { user: { id: 1, name: "Ann" }, company: { id: 9, city: "Rome" } },
  ];
  for (const record of records) {
    assert.deepEqual((await importAndRead(agent, { text: JSON.stringify(record) })).rows, [
      Object.values(record),
    ]);
  }
  const links = { self: { href: "a" }, next: { href: "b" } };
  const { data, warnings } = await agent.ok("import", { text: JSON.stringify({ data: [{ n: 1 }], links }) });
  assert.equal(data.sheets.length, 1);
  assert.match(warnings.join(), /outside the records: "links"/);
});

testWithFiles("figures that are lined up with spaces are split into columns", async (agent) => {
  const texts: [string, unknown[][]][] = [
    ["# Yearly means of a gas\n#\n# year   mean\n  1959   315.98\n  1960     6.91\n", [
      [1959, 315.98],
      [1960, 6.91],
    ]],
    ['"People"\n\n"region" "men" "women"\n"Upper Vale" 47 49\n"Low Vale" 34 35', [
      ["Upper Vale", 47, 49],
      ["Low Vale", 34, 35],
    ]],
    ["home address\n12 Elm\n14 Oak\n", [["12 Elm"], ["14 Oak"]]],
  ];
  for (const [text, rows] of texts) assert.deepEqual((await importAndRead(agent, { text })).rows, rows);
});
