/** What workbooks, and the files that banks name .xls, keep in and around their cells. */
import { CFB, utils, write } from "@e965/xlsx";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import type { Json } from "../../evals/harness/client.ts";
import {
  buildHeaderXml,
  buildRawXlsx,
  buildWorkbook,
  importAndRead,
  testWithFiles,
  writeFixture,
} from "./import_support.ts";

const text = (value: string) => `<c t="str"><v>${value}</v></c>`;
const number = (value: number, style = 0, formula = "") => `<c s="${style}">${formula}<v>${value}</v></c>`;
const superscript = (base: string, raised: string) =>
  `<c t="inlineStr"><is><r><t>${base}</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>${raised}</t></r></is></c>`;

function buildXlsx(header: string[], rows: string[][], formats: string[] = []) {
  const body = rows.map((cells) => `<row>${cells.join("")}</row>`).join("");
  return buildRawXlsx(`<sheetData>${buildHeaderXml(...header)}${body}</sheetData>`, { formats });
}

testWithFiles(
  "xlsx superscripts, durations and formulas are read for what they mean",
  async (agent, environment) => {
    const importXlsx = (...parts: Parameters<typeof buildXlsx>) =>
      importAndRead(agent, { path: writeFixture(environment, "book.xlsx", buildXlsx(...parts)) });

    const footnotes = await importXlsx(
      ["state", "cases"],
      [
        [superscript("Ohio", "6"), number(12)],
        [superscript("per m", "2"), superscript("350", "2")],
        [superscript("1", "st"), number(9)],
      ],
    );
    assert.deepEqual(footnotes.rows, [
      ["Ohio", 12, "6", null],
      ["per m²", 350, null, "2"],
      ["1st", 9, null, null],
    ]);

    const durations = await importXlsx(
      ["n", "a", "b", "start"],
      [
        [text("x"), number(1.3125, 1), number(0.25, 2), number(0.375, 2)],
        [text("y"), number(0.5, 1), number(1.5, 2), number(0.5, 2)],
      ],
      ["[h]:mm", "h:mm"],
    );
    assert.deepEqual(durations.types, ["text", "duration", "duration", "text"]);
    assert.deepEqual(durations.rows[0], ["x", "31:30:00", "6:00:00", "09:00:00"]);

    const formulas = await importXlsx(
      ["n", "v", "balance"],
      [
        [text("a"), number(1), number(1, 0, "<f>SUM($B$2:B2)</f>")],
        [text("b"), number(2), number(3, 0, "<f>C2+B3</f>")],
        [text("Osszeg"), number(3, 0, "<f>SUBTOTAL(9,B2:B3)</f>")],
        [text("c"), number(7, 0, "<f>SUM(Other[v])</f>"), number(10)],
      ],
    );
    assert.deepEqual(formulas.rows.map(([name]: Json) => name), ["a", "b", "c"]);
    assert.match(formulas.warnings, /held formulas.*"v"; "balance"/);
  },
);

testWithFiles("a currency in number formats is set, and enforced", async (agent, environment) => {
  const formats = ["&quot;£&quot;0.00", "[$€-407] 0.00", "0.00\\ _€"];
  const writeAmounts = (...styles: number[]) =>
    writeFixture(
      environment,
      "fees.xlsx",
      buildXlsx(["n", "fee"], styles.map((style) => [text("a"), number(5, style)]), formats),
    );
  await agent.ok("import", { path: writeAmounts(1, 3), sheet: "fees" });
  assert.equal((await agent.data("describe_sheet", { sheet: "fees" })).columns[1].currency, "GBP");
  const expected = { reason: "invalid_value", column: "fee" };
  await agent.fails("import", { path: writeAmounts(1, 2), sheet: "fees" }, "validation", expected);
  await agent.fails("import", { text: "n,fee\nb,¥500\n", sheet: "fees" }, "validation", expected);
  await agent.ok("import", { text: "n,fee\nb,GBP 5.00\nc,7\n", sheet: "fees" });
  assert.deepEqual((await importAndRead(agent, { path: writeAmounts(1, 2), sheet: "mixed" })).rows, [
    ["a", "£5"],
    ["a", "€5"],
  ]);
});

testWithFiles("links and comments are kept in added columns", async (agent, environment) => {
  const sheet = utils.aoa_to_sheet([
    ["n", "profile", "mail"],
    ["Ann", "page", "ann@example.org"],
    ["Bo", "page", "none"],
  ]);
  sheet.B2.l = { Target: "https://example.org/ann?a=1" };
  sheet.C2.l = { Target: "mailto:ann@example.org" };
  sheet.A3.c = [{ a: "cfo", t: "do not pay" }];
  for (const bookType of ["xlsx", "biff8", "ods"] as const) {
    const bytes = new Uint8Array(write(utils.book_new(sheet, "People"), { type: "array", bookType }));
    const path = writeFixture(environment, `people.${bookType}`, bytes);
    const { rows, sheet: { columns } } = await importAndRead(agent, { path, sheet: bookType });
    assert.deepEqual(columns.slice(3).map(({ name }: Json) => name), ["n_comment", "profile_link"], bookType);
    assert.deepEqual(rows.map((row: Json) => row.slice(3)), [
      [null, "https://example.org/ann?a=1"],
      ["do not pay", null],
    ]);
  }

  await agent.ok("import", { text: "n,profile,mail\nCy,x,y\n", sheet: "inferred" });
  assert.equal(
    (await importAndRead(agent, { path: "people.xlsx", sheet: "inferred" })).rows[2][3],
    "do not pay",
  );
  await agent.createSheet("declared", { n: "text", profile: "text", mail: "text" });
  const { types, warnings } = await importAndRead(agent, { path: "people.xlsx", sheet: "declared" });
  assert.equal(types.length, 3);
  assert.match(warnings, /links were not imported/);
});

testWithFiles(
  "ods cells with a value and no text, and ods superscripts, are read",
  async (agent, environment) => {
    const parts = unzipSync(buildWorkbook({ Stock: [["n", "v"], ["Rope", 12.5], ["Tar", 30]] }, "ods"));
    const style =
      '<style:style style:name="T9" style:family="text"><style:text-properties style:text-position="super 58%"/></style:style>';
    parts["content.xml"] = strToU8(
      strFromU8(parts["content.xml"]).replace(/><text:p>[\d.]+<\/text:p><\/table:table-cell>/g, "/>")
        .replace("Tar", 'Tar<text:span text:style-name="T9">1</text:span>').replace(
          "</office:automatic-styles>",
          `${style}$&`,
        ),
    );
    const { rows } = await importAndRead(agent, {
      path: writeFixture(environment, "stock.ods", zipSync(parts)),
    });
    assert.deepEqual(rows, [["Rope", 12.5, null], ["Tar", 30, "1"]]);
  },
);

testWithFiles("HTML and XML 2003 files named .xls are read", async (agent, environment) => {
  const html = `<!DOCTYPE html><style>td { color: red }</style><h1>Statement</h1>
    <table><tr><th>Date<th>Payee<th>Amount
    <tr><td rowspan=2>2026-01-04<td>Tea &amp; <b>Cr&egrave;me</b><td>&pound;6.00
    <tr><td>Wages<br>May<td>&nbsp;&pound;1,800.00</table><script>alert("x")</script>`;
  const cell = (type: string, value: string, style = "") =>
    `<Cell${style}><Data ss:Type="${type}">${value}</Data></Cell>`;
  const row = (payee: string, amount: string) =>
    `<Row>${cell("DateTime", "2026-01-04T00:00:00.000", ' ss:StyleID="d"')}${cell("String", payee)}${
      cell("Number", amount)
    }</Row>`;
  const xml = `<?xml version="1.0"?>
    <Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
    <Styles><Style ss:ID="d"><NumberFormat ss:Format="Short Date"/></Style></Styles><Worksheet ss:Name="A"><Table>
    <Row>${["Date", "Payee", "Amount"].map((label) => cell("String", label)).join("")}</Row>
    ${row("Tea &amp; Crème", "6")}${row("Wages&#10;May", "1800")}</Table></Worksheet></Workbook>`;
  for (const content of [html, xml]) {
    const { rows } = await importAndRead(agent, {
      path: writeFixture(environment, "statement.xls", content),
    });
    assert.deepEqual(rows, [["2026-01-04", "Tea & Crème", 6], ["2026-01-04", "Wages\nMay", 1800]]);
  }
  await agent.fails("import", { text: '<?xml version="1.0"?><feed/>' }, "validation", "unsupported_format");
});

testWithFiles("numbers with a TRUE and FALSE format are booleans", async (agent, environment) => {
  const rows = ["TRUE", "FALSE"].map((name) =>
    `<row><c t="str"><v>${name} row</v></c><c s="1" t="n"><f>${name}()</f><v>${
      Number(name === "TRUE")
    }</v></c></row>`
  );
  const bytes = buildRawXlsx(`<sheetData>${buildHeaderXml("Name", "Paid")}${rows.join("")}</sheetData>`, {
    formats: ['"TRUE";"TRUE";"FALSE"'.replaceAll('"', "&quot;")],
  });
  const result = await importAndRead(agent, { path: writeFixture(environment, "paid.xlsx", bytes) });
  assert.deepEqual(result.rows, [["TRUE row", true], ["FALSE row", false]]);
  assert.equal(result.warnings, "");
});

/** Builds an xls file of two rows under a header. The string "3502" ends in a superscript, and spans two records. */
function buildXlsWithSuperscript(): Uint8Array {
  const words = (...values: number[]) => Buffer.from(new Uint16Array(values).buffer);
  const record = (type: number, ...parts: Buffer[]) =>
    Buffer.concat([words(type, Buffer.concat(parts).length), ...parts]);
  const bytes = (latin1: string) => Buffer.from(latin1, "latin1");
  const begin = (kind: number) => record(0x809, words(0x600, kind, 0, 0, 0, 0, 0, 0));
  const font = (escapement: number) =>
    record(0x31, words(200, 0, 0, 400, escapement, 0, 0), bytes("\x01\x00A"));
  const plain = ["state", "cases", "Ohio", "12", "Utah"];
  const buildGlobals = (worksheetOffset: number) =>
    Buffer.concat([
      begin(5),
      ...[0, 0, 0, 0, 1].map(font),
      record(0x85, words(worksheetOffset, 0, 0), bytes("\x01\x00S")),
      record(
        0xfc,
        words(6, 0, 6, 0),
        ...plain.flatMap((text) => [words(text.length), bytes(`\x00${text}`)]),
        words(4),
        bytes("\x08"),
        words(1),
        bytes("35"),
      ),
      record(0x3c, bytes("\x01"), Buffer.from("02", "utf16le"), words(3, 5)),
      record(0x0a),
    ]);
  const cells = Array.from(
    { length: 6 },
    (_, index) => record(0xfd, words(index >> 1, index % 2, 0, index, 0)),
  );
  const file = CFB.utils.cfb_new();
  const stream = [buildGlobals(buildGlobals(0).length), begin(0x10), ...cells, record(0x0a)];
  CFB.utils.cfb_add(file, "Workbook", Buffer.concat(stream));
  return new Uint8Array(CFB.write(file, { type: "buffer" }));
}

testWithFiles("an xls superscript is a footnote, not a digit", async (agent, environment) => {
  const path = writeFixture(environment, "cases.xls", buildXlsWithSuperscript());
  assert.deepEqual((await importAndRead(agent, { path })).rows, [["Ohio", 12, null], ["Utah", 350, "2"]]);
});

testWithFiles("ods booleans that LibreOffice saved as formulas are booleans", async (agent, environment) => {
  const parts = unzipSync(buildWorkbook({ Bills: [["n", "paid"], ["a", 1], ["b", 0]] }, "ods"));
  parts["content.xml"] = strToU8(
    strFromU8(parts["content.xml"]).replace(
      /office:value="([01])"/g,
      (attribute, value) => `${attribute} table:formula="of:=${value === "1" ? "TRUE" : "FALSE"}()"`,
    ),
  );
  const path = writeFixture(environment, "bills.ods", zipSync(parts));
  assert.deepEqual((await importAndRead(agent, { path })).rows, [["a", true], ["b", false]]);
});

testWithFiles(
  "a malformed value in any xlsx part is ignored or reported as damage",
  async (agent, environment) => {
    const parts = unzipSync(buildRawXlsx(
      `<dimension ref="A1:B3"/><pane ySplit="1"/><sheetData>${buildHeaderXml("a", "b")}` +
        '<row r="2"><c r="A2" t="s"><v>0</v></c><c s="1"><f si="0">1+1</f><v>2</v></c></row></sheetData>' +
        '<mergeCell ref="A2:A3"/><hyperlink ref="A2" r:id="link" location="top"/>',
      { formats: ["yyyy-mm-dd"], strings: "<si><t>x</t></si>" },
    ));
    parts["xl/_rels/one.xml.rels"] = strToU8(
      '<Relationships><Relationship Id="link" Type="hyperlink" Target="https://example.com"/>' +
        '<Relationship Id="note" Type="comments" Target="notes.xml"/></Relationships>',
    );
    parts["xl/notes.xml"] = strToU8('<comments><comment ref="B2"><t>note</t></comment></comments>');

    const reasons = new Set<string>();
    for (const [name, bytes] of Object.entries(parts)) {
      const xml = strFromU8(bytes);
      for (const { 0: original, index } of xml.matchAll(/(?<==")[^"]+|(?<=>)[^<]+/g)) {
        for (const value of ["&#x110000;", "-1.5", "1e300", "A:B"]) {
          const changed = strToU8(xml.slice(0, index) + value + xml.slice(index + original.length));
          const path = writeFixture(environment, "book.xlsx", zipSync({ ...parts, [name]: changed }));
          reasons.add((await agent.call("import", { path, dry_run: true })).error?.reason ?? "imported");
        }
      }
    }
    assert.deepEqual(reasons, new Set(["imported", "corrupt_file", "unsupported_format", "no_table"]));
  },
);
