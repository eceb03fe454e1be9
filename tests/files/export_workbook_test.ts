import * as XLSX from "@e965/xlsx";
import { gzipSync, strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import type { TestClient } from "../../evals/harness/client.ts";
import { buildWorkbook, importAndRead, testWithFiles, writeFixture } from "./import_support.ts";

const COLUMNS = {
  "Vendor name": "text",
  amount: { type: "number", scale: 2, currency: "GBP" },
  due: "date",
  worked: "duration",
};
const ROWS = [
  { vendor_name: "A supplier with a long name", amount: 1200.5, due: "2026-03-02", worked: "31:30:00" },
  { vendor_name: "=1+1", amount: 3, due: "2026-04-01", worked: "0:45:00" },
];

function createInvoices(agent: TestClient) {
  return agent.createSheet("invoices", COLUMNS, ROWS);
}

testWithFiles("tabs become formatted worksheets, in the order given", async (agent, environment) => {
  await createInvoices(agent);
  const tabs = [
    {
      name: "Summary",
      sql:
        "SELECT min(due) AS first, sum(amount) AS owed, vendor_name AS who, worked FROM invoices WHERE _id = 1 GROUP BY 3, 4",
    },
    { sheet: "invoices" },
    { sheet: "invoices", where: { amount: { gt: 9999 } } },
  ];
  const { path, rows } = await agent.data("export", { tabs, path: "out.xlsx" });
  const bytes = Deno.readFileSync(path);
  const { SheetNames, Sheets } = XLSX.read(bytes, { cellStyles: true });
  assert.deepEqual([rows, SheetNames], [3, ["Summary", "invoices", "invoices 2"]]);
  const display = (name: string) => XLSX.utils.sheet_to_json(Sheets[name], { header: 1, raw: false });
  assert.deepEqual(display("Summary"), [
    ["first", "owed", "who", "worked"],
    ["2026-03-02", "£1,200.50", ROWS[0].vendor_name, "31:30:00"],
  ]);
  // SheetJS cannot display this format, though spreadsheet programs can.
  assert.equal(Sheets.Summary.B2.z, '"£"#,##0.00');
  assert.deepEqual([Sheets.Summary.A2.t, Sheets.Summary.D2.t], ["n", "n"]);
  assert.deepEqual(display("invoices").slice(0, 2), [
    ["Vendor name", "amount", "due", "worked"],
    [ROWS[0].vendor_name, "£1,200.50", "2026-03-02", "31:30:00"],
  ]);
  assert.equal(Sheets.invoices["!autofilter"]?.ref, "A1:D3");
  assert.ok(Sheets.invoices["!cols"]![0].width! > ROWS[0].vendor_name.length);
  const imported = await importAndRead(agent, { path, worksheet: "invoices", sheet: "copy" });
  assert.deepEqual(imported.rows, ROWS.map(Object.values));

  await agent.fails("export", { tabs, path: "out.csv" }, "validation", "invalid_tabs");
  await agent.fails(
    "export",
    { tabs: [tabs[0], tabs[0]], path: "b.xlsx" },
    "validation",
    "duplicate_tab_name",
  );
  await agent.fails("export", { tabs: [tabs[1], { sheet: "absent" }], path: "b.xlsx" }, "not_found");
  assert.deepEqual(
    [...Deno.readDirSync(environment.directory)].filter(({ name }) => /^b\.|partial/.test(name)),
    [],
  );
});

testWithFiles("as_of exports a sheet as it was, and a CSV reply counts its formula guards", async (agent) => {
  await createInvoices(agent);
  const { op } = await agent.data("append_rows", { sheet: "invoices", rows: [{ vendor_name: "-x" }] });
  const earlier = await agent.ok("export", { sheet: "invoices", as_of: op - 1 });
  assert.equal(earlier.data.rows, 2);
  assert.match(earlier.warnings.join(), /1 cell got a formula guard/);
  assert.match(
    (await agent.ok("export", { sheet: "invoices", path: "a.csv" })).warnings.join(),
    /2 cells got/,
  );
  assert.equal(
    (await agent.data("export", { tabs: [{ sheet: "invoices" }], as_of: op - 1, path: "a.xlsx" })).rows,
    2,
  );
  await agent.fails("export", { sql: "SELECT 1", as_of: op }, "validation", "as_of_with_sql");
});

testWithFiles(
  "only a workbook that kardex wrote, and nobody changed, can be overwritten",
  async (agent, environment) => {
    await createInvoices(agent);
    const args = { sheet: "invoices", path: "own.xlsx", overwrite: true };
    const { path } = await agent.data("export", args);
    await agent.ok("export", args);

    const exported = Buffer.from(Deno.readFileSync(path));
    const parts = unzipSync(exported);
    parts["xl/worksheets/sheet1.xml"] = strToU8(
      strFromU8(parts["xl/worksheets/sheet1.xml"]).replace("supplier", "vendor"),
    );
    const edited = zipSync(parts);
    // Some zip libraries keep an archive's comment, which follows its two-byte length, when they change an entry.
    const editedWithComment = Buffer.concat([
      edited.subarray(0, -2),
      exported.subarray(exported.lastIndexOf("kardex:") - 2),
    ]);
    const files = {
      "a.xlsx": edited,
      "b.xlsx": editedWithComment,
      "c.xls": buildWorkbook({ Notes: [["x"]] }, "biff8"),
      "html.xls": strToU8("\ufeff<html><table><tr><td>Notes</td></tr></table></html>"),
      "mhtml.xls": strToU8('MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary="b"\r\n'),
      "excel.htm": strToU8('<html xmlns:x="urn:schemas-microsoft-com:office:excel"></html>'),
      "flat.fods": strToU8('<office:document office:version="1.3"><office:body/></office:document>'),
      "flat.xml": strToU8('<o:document xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"/>'),
      "archive.mht": strToU8("X-Document-Type: Workbook\r\nContent-Type: multipart/related\r\n"),
      "book.gnumeric": gzipSync(strToU8("<gnm:Workbook/>")),
      "biff2.xls": buildWorkbook({ Notes: [["x"]] }, "biff2"),
      "lotus.wk1": buildWorkbook({ Notes: [["x"]] }, "wk1"),
      "book.slk": strToU8("ID;PWXL;N;E\r\nC;Y1;X1;K3;E1+2\r\nE\r\n"),
      "utf16.xml": Buffer.from(
        '\ufeff<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"/>',
        "utf16le",
      ),
    };
    for (const [name, bytes] of Object.entries(files)) {
      for (const overwrite of [false, true]) {
        const call = { ...args, path: writeFixture(environment, name, bytes), format: "xlsx", overwrite };
        const { suggestions } = await agent.fails("export", call, "refused", "foreign_workbook");
        assert.deepEqual([...Deno.readFileSync(join(environment.directory, name))], [...bytes]);
        await agent.ok("export", { sheet: "invoices", path: suggestions[0] });
      }
    }
  },
);

testWithFiles(
  "a query's sums have the format of their columns, unless a UNION may mix currencies",
  async (agent) => {
    await createInvoices(agent);
    const tabs = [
      "SELECT sum(amount) AS a, round(coalesce(max(amount), 0), 2) AS b, sum(worked) AS c, count(amount) AS d FROM invoices",
      "SELECT sum(amount) AS a FROM invoices UNION ALL SELECT 5",
    ].map((sql) => ({ sql }));
    const { path } = await agent.data("export", { tabs, path: "sums.xlsx" });
    const rows = Object.values(XLSX.read(Deno.readFileSync(path)).Sheets).map((worksheet) =>
      XLSX.utils.sheet_to_json(worksheet, { header: 1, raw: false })[1]
    );
    assert.deepEqual(rows, [["£1,203.50", "£1,200.50", "32:15:00", "2"], ["1203.5"]]);
  },
);
