import assert from "node:assert/strict";
import { join } from "node:path";
import {
  buildDealerGroupWorkbook,
  buildSampleOrdersWorkbook,
  sumRevenue,
} from "../../evals/examples/workbooks.ts";
import type { Json } from "../../evals/harness/client.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import {
  buildWorkbook,
  generateLines,
  importAndRead,
  testWithFiles,
  writeFixture,
} from "./import_support.ts";

testWithFiles(
  "the messy example gives the exact count and revenue of each region",
  async (agent, environment) => {
    for (const seed of [7, 8, 9]) {
      const { bytes, orders } = await buildDealerGroupWorkbook(seed);
      const { sheets } = await agent.data("import", {
        path: writeFixture(environment, "dealers.xlsx", bytes),
      });
      assert.equal(sheets.length, 1);
      const sql = `SELECT "Region", count(*), sum("Total") FROM ${
        sheets[0].slug
      } GROUP BY 1 ORDER BY min(_id)`;
      const expected = [...Map.groupBy(orders, (order) => order.region)].map((
        [region, own],
      ) => [region, own.length, sumRevenue(own)]);
      assert.deepEqual((await agent.data("run_sql", { sql })).rows, expected);
      const months = await agent.data("column_values", { sheet: sheets[0].slug, column: "month" });
      assert.equal(months.length, 3);
      const reasons = Map.groupBy(sheets[0].skipped, (entry: Json) => entry.reason);
      assert.deepEqual(
        Object.fromEntries([...reasons].map(([reason, entries]) => [reason, entries.length])),
        { "title or note": 4, "banner": 16, "total": 17, "repeated header": 11 },
      );
    }
    const plain = await importAndRead(agent, {
      path: writeFixture(environment, "orders.xlsx", (await buildSampleOrdersWorkbook()).bytes),
    });
    assert.deepEqual([plain.sheet.rows, plain.sheet.skipped, plain.warnings], [120, [], ""]);
  },
);

testWithFiles("a dry run shows the plan and writes nothing", async (agent) => {
  const { data } = await agent.ok("import", {
    text: "Fees\n\nName,Unit Price\na,1\nb,2\nTotal,3\n",
    sheet: "Fees",
    dry_run: true,
  });
  assert.deepEqual(data, {
    op: null,
    plan_id: data.plan_id,
    dry_run: true,
    skipped_worksheets: [],
    sheets: [{
      name: "Fees",
      slug: "fees",
      worksheet: null,
      range: "A3:B5",
      rows: 2,
      updated: 0,
      duplicates: 0,
      sample: { columns: ["Name", "unit_price"], rows: [["a", 1], ["b", 2]] },
      columns: [
        { name: "Name", label: null, type: "text" },
        { name: "unit_price", label: "Unit Price", type: "integer" },
      ],
      skipped: [
        { row: 1, reason: "title or note", text: "Fees" },
        { row: 6, reason: "total", text: "Total | 3" },
      ],
    }],
  });
  assert.deepEqual(await agent.data("list_sheets"), []);
});

testWithFiles("range and header_rows override detection", async (agent) => {
  const text = "n,v,w\na,1,x\nb,2,y\nTotal,3\n";
  assert.deepEqual((await importAndRead(agent, { text, range: "B1:C2" })).rows, [[1, "x"]]);
  assert.equal((await importAndRead(agent, { text, header_rows: 1 })).rows.length, 3);
  assert.deepEqual((await importAndRead(agent, { text: "Ann,Ops\nBo,Law\n", header_rows: 0 })).rows, [
    ["Ann", "Ops"],
    ["Bo", "Law"],
  ]);
  await agent.fails("import", { text, range: "top left" }, "validation", "invalid_range");
  await agent.fails("import", { text, range: "F9:G10" }, "validation", "no_table");
});

testWithFiles("missing, repeated and reserved headers get names of their own", async (agent) => {
  const { sheet } = await importAndRead(agent, {
    text: "_id,a,A,,a 2,Unit Price,unit_price,Share %,Share,%\n1,2,3,4,5,6,7,8,9,10\n",
  });
  const names = sheet.columns.map((column: Json) => column.name);
  assert.deepEqual(names.slice(0, 5), ["source_id", "a", "a_3", "column_4", "a_2"]);
  assert.deepEqual(names.slice(5), ["unit_price", "unit_price_2", "share_pct", "Share", "pct"]);
});

testWithFiles(
  "an import of several sheets is one attributed operation, undone as one",
  async (agent, environment) => {
    const path = writeFixture(
      environment,
      "book.xlsx",
      buildWorkbook({ North: [["n", "v"], ["a", 1]], South: [["m", "w"], ["b", 2]] }),
    );
    const { op } = await agent.data("import", { path, actor: "clerk" });
    const history = await agent.data("history", { op });
    assert.deepEqual(
      new Set(history.map((entry: Json) => `${entry.actor} ${entry.action} ${entry.sheet}`)),
      new Set(["clerk import north", "clerk import south"]),
    );

    const again = await agent.ok("import", { path });
    assert.deepEqual(again.data.sheets.map((sheet: Json) => sheet.name), ["North 2", "South 2"]);
    assert.match(again.warnings[0], /"North" exists/);
    await agent.ok("undo", { op });
    await agent.ok("undo", { op: again.data.op });
    assert.deepEqual(await agent.data("list_sheets"), []);
  },
);

testWithFiles("a retry gets the first reply, even when the file has gone", async (agent, environment) => {
  const args = { path: writeFixture(environment, "once.csv", "n,v\na,1\n"), idempotency_key: "k" };
  const first = await agent.ok("import", args);
  Deno.removeSync(join(environment.directory, args.path));
  assert.deepEqual(await agent.ok("import", args), first);
  await agent.fails("import", { ...args, sheet: "other" }, "conflict", "idempotency_key_reused");
});

testWithFiles("two overlapping statements keep each payment once", async (agent) => {
  const header = "Date,Payee,Amount\n";
  const coffee = "2026-01-20,Café,-3.50\n";
  const args = { sheet: "payments", on_duplicate: "skip", match_on: ["date", "payee", "amount"] };
  const load = async (text: string) => {
    const { rows, duplicates } = (await agent.data("import", { ...args, text })).sheets[0];
    return [rows, duplicates];
  };
  assert.deepEqual(await load(`${header}2026-01-05,Rent,-900.00\n${coffee}${coffee}`), [3, 0]);
  const second = `Amount;Date;Payee\n${"-3,50;20.01.2026;Café\n".repeat(3)}-40,00;02.02.2026;Fuel\n`;
  assert.deepEqual(await load(second), [2, 2]);
  assert.deepEqual(await load(second), [0, 4]);
  assert.equal((await agent.data("count_rows", { sheet: "payments", sum: ["amount"] })).sums.Amount, -950.5);
});

testWithFiles("an existing sheet keeps its rules", async (agent) => {
  const columns = {
    sku: "text",
    unit_price: { type: "number", scale: 2 },
    stage: { options: ["new", "None"], default: "new" },
    due: "date",
  };
  await agent.createSheet("stock", columns, [{ sku: "007", unit_price: 1, due: "2026-01-01" }], {
    key_column: "sku",
    unique_key: true,
  });
  const into = (text: string, more = {}) => ({ text, sheet: "Stock", ...more });

  await agent.fails("import", into("SKU,Unit Price\n8,2\n007,3\n"), "conflict", /Row 3.*"007"/);
  await agent.fails(
    "import",
    into("SKU,Unit Price\n8,2\n9,two\n"),
    "validation",
    /Row 3, column "unit_price": "two"/,
  );
  await agent.fails("import", into("SKU,due\n8,03/04/2026\n"), "validation", "ambiguous_date_order");
  await agent.fails(
    "import",
    into("SKU,due\n8,2026-01-01\n", { types: { due: "text" } }),
    "validation",
    "type_mismatch",
  );
  const mismatch = await agent.fails(
    "import",
    into("SKU,Unit Prise\n8,2\n"),
    "not_found",
    "unmatched_headers",
  );
  assert.deepEqual(mismatch.suggestions, ["unit_price"]);

  const { rows, sheet } = await importAndRead(
    agent,
    into("SKU,Unit Price,due,stage\n007,3,,none\n8,2,2026-02-02,\n", { on_duplicate: "update" }),
  );
  assert.deepEqual([sheet.rows, sheet.updated], [1, 1]);
  assert.deepEqual(rows, [["007", 3, "None", "2026-01-01"], ["8", 2, "new", "2026-02-02"]]);
  assert.deepEqual((await importAndRead(agent, into("9,4.5,new,2026-03-03\n"))).rows[2], [
    "9",
    4.5,
    "new",
    "2026-03-03",
  ]);
});

testWithFiles(
  "every worksheet that fits an existing sheet is appended, and the others are listed",
  async (agent, environment) => {
    await agent.createSheet("sales", { n: "text", v: "integer" });
    const book = buildWorkbook({
      Jan: [["n", "v"], ["a", 1]],
      Rates: [["code", "rate"], ["x", 2]],
      Feb: [["v", "n"], [2, "b"]],
    });
    const { rows, skipped_worksheets } = await importAndRead(agent, {
      path: writeFixture(environment, "year.xlsx", book),
      sheet: "sales",
    });
    assert.deepEqual(
      [rows, skipped_worksheets.map((each: Json) => each.worksheet)],
      [[["a", 1], ["b", 2]], ["Rates"]],
    );
  },
);

testWithFiles("a reply stays under the cap, and still counts every skipped row", async (agent) => {
  const { sheets: [{ skipped, rows }] } = await agent.data("import", {
    text: generateLines(3000, (index) => `n,v\nx${index},1`),
  });
  assert.equal(rows, 3000);
  assert.equal(skipped.reduce((sum: number, entry: Json) => sum + (entry.count ?? 1), 0), 2999);
  const labels = Array.from(
    { length: 1000 },
    (_, index) => `A rather long header for column number ${index}`,
  );
  const { sheets: [wide] } = await agent.data("import", {
    text: `${labels.join()}\n${labels.map(() => "1.125").join()}\n`,
  });
  assert.equal(wide.columns.length + wide.more_columns, 1000);
});

testWithEnvironment("the import command prints a summary, or the envelope", async (environment) => {
  const outside = await Deno.makeTempFile({ suffix: ".csv" });
  environment.cleanup.defer(() => Deno.removeSync(outside));
  Deno.writeTextFileSync(outside, "Fees\nday,code,fee\n03/04/2026,7,1\nTotal,,1\n");
  const flags = ["--sheet", "fees", "--date-order", "dmy", "--type", "code=text"];

  const first = await environment.run(["import", outside, ...flags]);
  assert.match(first.stdout, /^fees: 1 row, from A2:C3\n[^]*code +text[^]*4 +total[^]*operation 1\.\n$/);
  assert.match(first.stderr, /warning: Left out as totals: row 4/);
  const second = await environment.run([
    "import",
    outside,
    ...flags,
    "--on-duplicate",
    "skip",
    "--match-on",
    "day,fee",
    "--json",
  ]);
  assert.equal(JSON.parse(second.stdout).data.sheets[0].duplicates, 1);
  const plain = await environment.run([
    "import",
    outside,
    "--range",
    "2:4",
    "--header-rows",
    "1",
    "--dry-run",
  ]);
  assert.match(plain.stdout, /2 rows[^]*nothing was written/);
  const failed = await environment.run(["import", outside, "--type", "code"]);
  assert.deepEqual([failed.code, /COLUMN=TYPE/.test(failed.stderr)], [1, true]);
  const { code, stdout } = await environment.run(["import", outside, "--column", "absent=", "--json"]);
  assert.deepEqual([code, JSON.parse(stdout).error.reason], [1, "column_not_found"]);
});
