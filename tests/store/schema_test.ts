import assert from "node:assert/strict";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient("names in any script become identifiers, and cannot inject SQL", async (client) => {
  const columns = [
    "customerID",
    "Unit Price ($)",
    "2024",
    "名前 (姓)",
    "select",
    "C++",
    "C#",
    'b"; DROP TABLE a; --',
    "x".repeat(80),
  ];
  const { slug } = await client.data("create_sheet", {
    name: 'a"); --',
    columns: columns.map((name) => ({ name })),
  });
  assert.equal(slug, "a");
  const described = await client.data("describe_sheet", { sheet: 'a"); --' });
  assert.deepEqual(described.columns.map((column) => column.name), [
    "customerID",
    "unit_price",
    "column_2024",
    "名前_姓",
    "select",
    "c",
    "c_2",
    "b_drop_table_a",
    "x".repeat(63),
  ]);
  await client.ok("append_rows", {
    sheet: "a",
    rows: [Object.fromEntries(columns.map((name) => [name, name]))],
  });
  assert.deepEqual((await client.data("query_rows", { sheet: "a" })).rows, [[1, 1, ...columns]]);
  assert.deepEqual((await client.data("run_sql", { sql: "SELECT customerID, 名前_姓 FROM a" })).rows, [[
    "customerID",
    "名前 (姓)",
  ]]);
  for (
    const [name, slug] of [
      ["_sheets", "sheets"],
      ["sqlite_master", "sheet_sqlite_master"],
      ["2026 Plan", "sheet_2026_plan"],
      ["🎉", "sheet"],
    ]
  ) {
    assert.equal((await client.data("create_sheet", { name, columns: [{ name: "a" }] })).slug, slug);
  }
});

testWithClient("an invalid sheet definition is rejected", async (client) => {
  await client.createSheet("Orders", { id: "text" });
  const create = (columns, rest = {}) => ({ name: "new", columns, ...rest });
  await client.fails(
    "create_sheet",
    create([{ name: "a" }], { name: " ORDERS" }),
    "conflict",
    "sheet_exists",
  );
  await client.fails("create_sheet", create([{ name: "a" }, { name: "A" }]), "conflict", {
    reason: "column_exists",
    column: "a",
  });
  await client.fails(
    "create_sheet",
    create([{ name: "a" }], { key_column: "b" }),
    "not_found",
    "column_not_found",
  );
  const invalid = [
    create([]),
    create([{ name: " " }]),
    create([{ name: "_id" }]),
    create([{ name: "a", type: "select" }]),
    create([{ name: "a", type: "string" }]),
    create([{ name: "a", options: ["Paid", "paid"] }]),
    create([{ name: "a", type: "text", scale: 2 }]),
    create([{ name: "a" }], { unique_key: true }),
    create([{ name: "a", type: "integer", default: "x" }]),
    create([{ name: "a", type: "json" }], { key_column: "a" }),
    create([{ name: "a", typ: "text" }]),
  ];
  for (const args of invalid) await client.fails("create_sheet", args, "validation");
  assert.equal((await client.ok("list_sheets")).total, 1);
});

testWithClient("defaults apply to omitted cells, and required cells cannot be emptied", async (client) => {
  await client.createSheet("t", { a: { required: true }, n: { type: "integer", default: "5" } }, [
    { a: "x" },
    { a: "y", n: null },
  ]);
  assert.deepEqual(await client.column("t", "n"), [5, null]);
  await client.fails("append_rows", { sheet: "t", rows: [{ n: 1 }] }, "validation", {
    reason: "value_required",
    column: "a",
    row_index: 0,
  });
  await client.fails(
    "update_row",
    { sheet: "t", id: 1, values: { a: " " }, expected_version: 1 },
    "validation",
    { reason: "value_required", column: "a", row_id: 1 },
  );
  await client.fails("update_column", { sheet: "t", column: "n", required: true }, "refused", {
    reason: "value_required",
    column: "n",
    row_id: 2,
  });
  await client.fails(
    "add_column",
    { sheet: "t", column: { name: "b", required: true } },
    "refused",
    { reason: "value_required", column: "b", row_id: 1 },
  );
  await client.ok("add_column", {
    sheet: "t",
    column: { name: "b", type: "boolean", required: true, default: "no" },
  });
  assert.deepEqual(await client.column("t", "b"), [false, false]);
});

testWithClient(
  "update_column converts stored values, or lists the rows that cannot be converted",
  async (client) => {
    await client.createSheet("t", { v: { default: "1" } }, [{ v: "007" }, { v: "n/a" }, { v: "$2.50" }], {
      key_column: "v",
    });
    await client.fails(
      "update_column",
      { sheet: "t", column: "v", type: "integer" },
      "refused",
      { reason: "conversion_failed", row_id: 2 },
    );
    const { error } = await client.fails(
      "update_column",
      { sheet: "t", column: "v", type: "select", options: ["007", "1"] },
      "refused",
      "conversion_failed",
    );
    assert.match(error.message, /_id 2, 3/);
    await client.ok("update_row", { sheet: "t", id: 2, values: { v: null }, expected_version: 1 });
    const { op } = await client.data("update_column", {
      sheet: "t",
      column: "v",
      name: "Net amount",
      type: "number",
      scale: 2,
    });
    await client.ok("append_rows", { sheet: "t", rows: [{ "Net amount": 4 }] });
    assert.deepEqual(await client.column("t", "net_amount"), [7, null, 2.5, 4]);
    await client.fails("update_column", { sheet: "t", column: "net_amount", scale: 0 }, "refused", {
      reason: "conversion_failed",
      column: "net_amount",
      row_id: 3,
    });

    await client.ok("undo", { op });
    assert.deepEqual(await client.column("t", "v"), ["007", null, "$2.50", "4"]);
    await client.fails(
      "update_column",
      { sheet: "t", column: "_version", name: "x" },
      "validation",
      { reason: "system_column", column: "_version" },
    );
    await client.fails("update_column", { sheet: "t", column: "v" }, "validation", "no_changes");
  },
);

testWithClient("annotate renames, aliases, deprecates and archives", async (client) => {
  await client.createSheet("Leads", { a: "text" }, [{ a: "x" }]);
  await client.createSheet("Other", { a: "text" });
  await client.ok("annotate", {
    sheet: "leads",
    name: "Sales Leads",
    aliases: ["prospects"],
    status: "deprecated",
    description: "Use Other.",
  });
  assert.match(
    (await client.ok("query_rows", { sheet: "Prospects" })).warnings[0],
    /deprecated: "Use Other."/,
  );
  assert.equal((await client.ok("run_sql", { sql: "SELECT a FROM sales_leads" })).total, 1);
  await client.fails("annotate", { sheet: "Other", aliases: ["Prospects"] }, "conflict", "sheet_exists");
  assert.equal(
    (await client.fails("query_rows", { sheet: "sales lead" }, "not_found", "sheet_not_found"))
      .suggestions[0],
    "Sales Leads",
  );

  await client.ok("annotate", { sheet: "prospects", status: "archived" });
  assert.deepEqual((await client.data("list_sheets")).map(({ name, flags }) => [name, flags]), [["Other", [
    "empty",
    "undescribed",
    "keyless",
  ]]]);
  assert.equal((await client.data("list_sheets", { include_archived: true })).length, 2);
  await client.fails("append_rows", { sheet: "prospects", rows: [{ a: "y" }] }, "refused", "sheet_archived");
});

testWithClient("drop is a dry run first, frees the name, and can be undone", async (client) => {
  await client.createSheet("t", { k: "text", v: "integer" }, [{ k: "a", v: 1 }, { k: "b" }], {
    key_column: "k",
    unique_key: true,
  });
  assert.partialDeepStrictEqual(await client.data("drop", { sheet: "t", column: "v" }), {
    dry_run: true,
    op: null,
    rows: 1,
  });
  const column = await client.data("drop", { sheet: "t", column: "k", dry_run: false });
  await client.fails(
    "drop",
    { sheet: "t", column: "v", dry_run: false },
    "validation",
    "invalid_column_count",
  );
  const sheet = await client.data("drop", { sheet: "t", dry_run: false });
  await client.fails("run_sql", { sql: "SELECT * FROM t" }, "not_found");
  assert.equal((await client.data("history", { sheet: "t" }))[0].action, "drop");

  const { op } = await client.data("create_sheet", { name: "t", columns: [{ name: "z" }] });
  await client.fails("undo", { op: sheet.op }, "conflict", "sheet_exists");
  for (const undone of [op, sheet.op, column.op]) await client.ok("undo", { op: undone });
  assert.deepEqual((await client.rows("t")).map(({ k, v }) => [k, v]), [["a", 1], ["b", null]]);
  await client.fails("append_rows", { sheet: "t", rows: [{ k: "a" }] }, "conflict", "duplicate_key");
});

testWithClient(
  "a sheet is flagged stale after 90 days without a write, until the next",
  async (client, environment) => {
    await client.createSheet("t", { a: "text" }, [{ a: "x" }]);
    const { store } = await openInProcess(environment);
    const isStale = async () => (await client.data("list_sheets"))[0].flags.includes("stale");
    for (const [days, stale] of [[89, false], [91, true]] as const) {
      const timestamp = new Date(Date.now() - days * 86_400_000).toISOString();
      await store.driver.write((tx) => tx.run("UPDATE _operations SET at = ?", [timestamp]));
      assert.equal(await isStale(), stale);
    }
    await client.ok("append_rows", { sheet: "t", rows: [{ a: "y" }] });
    assert.equal(await isStale(), false);
  },
);

testWithClient(
  "looks_like distinguishes sheets whose whole name is a word such as Archive or Test",
  async (client) => {
    for (const name of ["Archive", "Test", "Test 2", "Orders", "Orders archive"]) {
      await client.createSheet(name, { a: "text" });
    }
    const alike = (await client.data("list_sheets")).map(({ looks_like }) => looks_like);
    assert.deepEqual(alike, [undefined, ["Test 2"], ["Test"], ["Orders archive"], ["Orders"]]);
  },
);
