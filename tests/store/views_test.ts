import assert from "node:assert/strict";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { createTestStore, openTestStore } from "../postgres/engines.ts";

const DAY_MS = 86_400_000;
const INVOICE_COLUMNS = [
  { name: "vendor" },
  { name: "due", type: "date" },
  { name: "amount", type: "number", scale: 2 },
  { name: "status", type: "select", options: ["unpaid", "paid"] },
  { name: "note" },
];
const INVOICES = [
  { vendor: "Acme", due: "2026-01-05", amount: 0.1, status: "unpaid" },
  { vendor: "Bolt", due: "2026-02-10", amount: 20, status: "unpaid" },
  { vendor: "Acme", due: "2026-02-20", amount: 0.2, status: "unpaid" },
  { vendor: "Cog", due: "2026-02-21", amount: 5, status: "paid" },
];
const BALANCES = {
  name: "Open balances",
  sql:
    "SELECT vendor, sum(amount) AS balance, count(*) AS n, min(due) AS oldest FROM invoices WHERE status = 'unpaid' GROUP BY 1 ORDER BY 2 DESC",
};
const BALANCE_ROWS = [["Bolt", 20, 1, "2026-02-10"], ["Acme", 0.3, 2, "2026-01-05"]];

async function createInvoices(client, rows = INVOICES) {
  await client.data("create_sheet", { name: "invoices", columns: INVOICE_COLUMNS });
  await client.data("append_rows", { sheet: "invoices", rows });
}

/** Runs `body` on a store, in this process, that has the invoices and the view of their balances. */
function testWithView(name, body) {
  testWithEnvironment(name, async (environment) => {
    const store = await openTestStore(environment, environment.db);
    await createInvoices(store);
    const { op } = await store.data("save_view", BALANCES);
    const readRows = async (args = {}) =>
      (await store.data("query_rows", { sheet: "open_balances", ...args })).rows;
    const getFailure = async (tool, args) => {
      const { error } = await store.run(tool, args);
      return [error?.code, error?.reason];
    };
    await body({ ...store, op, readRows, getFailure });
  });
}

testWithClient("recipe: an ageing report saved as a view", async (client) => {
  const createInvoice = (daysOverdue, amount, status = "unpaid") => {
    return {
      vendor: "Acme",
      due: new Date(Date.now() - daysOverdue * DAY_MS).toISOString().slice(0, 10),
      amount,
      status,
    };
  };
  await createInvoices(client, [
    createInvoice(-5, 100),
    createInvoice(10, 19.99),
    createInvoice(20, 0.02),
    createInvoice(90, 7),
  ]);
  const chart = { type: "bar", x: "age", y: "total" };
  const { slug } = await client.data("save_view", {
    name: "Ageing",
    sql:
      `SELECT CASE WHEN due >= today() THEN 'current' WHEN days_between(due, today()) <= 30 THEN '1-30' ELSE '31+' END AS age,
      sum(amount) AS total FROM invoices WHERE status = 'unpaid' GROUP BY 1 ORDER BY 1`,
    chart,
  });
  assert.deepEqual(await client.data("query_rows", { sheet: slug }), {
    columns: ["age", "total"],
    rows: [["1-30", 20.01], ["31+", 7], ["current", 100]],
    chart,
  });
  await client.ok("update_row", {
    sheet: "invoices",
    id: 4,
    expected_version: 1,
    values: { status: "paid" },
  });
  assert.deepEqual(await client.column("Ageing", "age"), ["1-30", "current"]);
});

testWithClient("recipe: a pivot view by month and vendor gains columns with the data", async (client) => {
  await createInvoices(client);
  await client.ok("save_view", {
    name: "spend",
    sql: "SELECT vendor, month(due) AS month, sum(amount) AS total FROM invoices GROUP BY 1, 2 ORDER BY 1",
    pivot: { rows: ["vendor"], column: "month", value: "total" },
    chart: { type: "line", x: "vendor", y: "total" },
  });
  await client.ok("append_rows", {
    sheet: "invoices",
    rows: [{ vendor: "Bolt?'", due: "2026-03-01", amount: 3 }],
  });
  assert.deepEqual(await client.rows("spend", { where: { "2026-02": { lt: 1 } } }), [
    { "vendor": "Acme", "2026-01": 0.1, "2026-02": 0.2, "2026-03": null },
  ]);
  const sql = 'SELECT vendor, "2026-03" FROM spend WHERE "2026-03" > ?';
  assert.deepEqual((await client.data("run_sql", { sql, params: [1] })).rows, [["Bolt?'", 3]]);
  await client.fails(
    "save_view",
    { name: "nested", sql: "SELECT vendor FROM spend" },
    "validation",
    "invalid_view",
  );
});

testWithView("a view is listed and described with its inferred types", async ({ data }) => {
  const { kind, rows, columns: listedColumns } = (await data("list_sheets")).find(({ slug }) =>
    slug === "open_balances"
  );
  assert.deepEqual(
    [kind, rows, listedColumns],
    ["view", null, ["vendor:text", "balance:number", "n:integer", "oldest:date"]],
  );
  const description = await data("describe_sheet", { sheet: "open balances" });
  assert.deepEqual(
    [description.kind, description.sql, description.sources, description.rows],
    ["view", BALANCES.sql, ["invoices"], 2],
  );
  assert.deepEqual(description.columns[1], {
    name: "balance",
    type: "number",
    scale: 2,
    stats: { nulls: 0, distinct: 2, min: 0.3, max: 20 },
  });
});

testWithView("a view is filtered, sorted, counted and exported", async ({ data, readRows }) => {
  const sheet = "open_balances";
  assert.deepEqual(await readRows(), BALANCE_ROWS);
  assert.deepEqual(
    await readRows({ where: { balance: 0.3, oldest: { lt: "1 Feb 2026" } }, columns: ["n"] }),
    [[2]],
  );
  assert.deepEqual(await readRows({ order_by: ["vendor"], limit: 1 }), [BALANCE_ROWS[1]]);
  assert.deepEqual((await data("count_rows", { sheet, sum: ["balance", "n"] })).sums, {
    balance: 20.3,
    n: 3,
  });
  assert.match(JSON.stringify(await data("column_values", { sheet, column: "vendor" })), /Acme.*Bolt/);
  const exported = JSON.stringify(await data("export", { sheet, where: { vendor: "Acme" } }));
  assert.ok(exported.includes("0.3") && !exported.includes("Bolt"), exported);
});

testWithView("a view is read by slug in SQL, and by other views", async ({ data }) => {
  const sql =
    "SELECT b.vendor, b.balance, count(*) AS n FROM open_balances b JOIN invoices USING (vendor) WHERE oldest < '2026-02-01 10:00' GROUP BY 1, 2";
  assert.deepEqual((await data("run_sql", { sql })).rows, [["Acme", 0.3, 2]]);
  await data("save_view", { name: "old", sql });
  assert.deepEqual((await data("query_rows", { sheet: "old" })).rows, [["Acme", 0.3, 2]]);
});

testWithView("a view keeps the types and the _id of the columns that it copies", async ({ data }) => {
  await data("create_sheet", {
    name: "t",
    columns: [{ name: "ok", type: "boolean" }, { name: "meta", type: "json" }],
  });
  await data("append_rows", { sheet: "t", rows: [{ ok: true, meta: { a: 1 } }, { ok: false }] });
  await data("save_view", {
    name: "v",
    sql: "SELECT _id, ok, meta, NOT ok AS bad, _id FROM t ORDER BY 1 DESC",
  });
  assert.deepEqual(await data("query_rows", { sheet: "v" }), {
    columns: ["_id", "ok", "meta", "bad", "_id_2"],
    rows: [[2, false, null, true, 2], [1, true, { a: 1 }, false, 1]],
  });
  assert.deepEqual(
    (await data("query_rows", { sheet: "v", where: { _id: 1, bad: false }, columns: ["ok"] })).rows,
    [[true]],
  );
});

testWithView(
  "a large view is paged, filtered, grouped and exported in its own order",
  async ({ data, run }) => {
    const sql =
      "SELECT value AS n, value % 2 = 0 AS even, 'it''s ?' || value AS label FROM generate_series(1, 12000) ORDER BY 1 DESC";
    await data("save_view", { name: "big", sql });
    const page = await run("query_rows", {
      sheet: "big",
      where: { even: true, label: { contains: "'S ?" } },
      offset: 1,
      limit: 1,
    });
    assert.deepEqual([page.data.rows, page.total], [[[11998, true, "it's ?11998"]], 6000]);
    const { groups } = await data("count_rows", {
      sheet: "big",
      where: { n: [1, 2, 4] },
      group_by: ["even"],
      sum: ["n"],
    });
    assert.deepEqual(groups, [
      { value: true, count: 2, sums: { n: 6 } },
      { value: false, count: 1, sums: { n: 1 } },
    ]);
    assert.equal((await data("describe_sheet", { sheet: "big" })).columns[0].stats.max, 12000);
    const { path } = await data("export", { sheet: "big", path: "big.csv" });
    const lines = Deno.readTextFileSync(path).trim().split(/\r?\n/);
    assert.deepEqual([lines.length, lines.at(-1).split(",")[0]], [12001, "1"]);
  },
);

testWithView("a view follows renames and added columns", async ({ data, readRows }) => {
  await data("update_column", { sheet: "invoices", column: "amount", name: "gross" });
  await data("add_column", { sheet: "invoices", column: { name: "amount" } });
  await data("annotate", { sheet: "invoices", name: "bills" });
  await data("create_sheet", { name: "invoices", columns: [{ name: "vendor" }] });
  await data("drop", { sheet: "bills", column: "note", dry_run: false });
  assert.deepEqual(await readRows(), BALANCE_ROWS);
  const { renamed } = await data("describe_sheet", { sheet: "open_balances" });
  assert.deepEqual(renamed, { "invoices": "bills", "invoices.amount": "bills.gross" });
});

testWithView("a view's select column accepts an option that its source gains", async ({ data }) => {
  await data("save_view", { name: "v", sql: "SELECT status FROM invoices" });
  await data("update_column", { sheet: "invoices", column: "status", options: ["unpaid", "paid", "void"] });
  await data("append_rows", { sheet: "invoices", rows: [{ status: "void" }] });
  assert.deepEqual((await data("query_rows", { sheet: "v", where: { status: "void" } })).rows, [["void"]]);
});

testWithView(
  "a change that would break a view is refused, naming the view",
  async ({ data, run, readRows }) => {
    await data("save_view", { name: "Totals", sql: "SELECT sum(balance) AS total FROM open_balances" });
    const changes = [
      ["drop", { sheet: "invoices", dry_run: false }, "Open balances"],
      ["drop", { sheet: "invoices", column: "due" }, "Open balances"],
      ["update_column", { sheet: "invoices", column: "due", type: "text" }, "Open balances"],
      [
        "update_column",
        { sheet: "invoices", column: "status", rename_values: { unpaid: "open" } },
        "Open balances",
      ],
      ["drop", { sheet: "open_balances", dry_run: false }, "Totals"],
      ["save_view", { ...BALANCES, sql: "SELECT vendor FROM invoices" }, "Totals"],
    ];
    for (const [tool, args, viewName] of changes) {
      const { error } = await run(tool, args);
      assert.equal(error?.reason, "has_dependents", JSON.stringify(args));
      assert.ok(error.message.includes(viewName), error.message);
    }
    assert.deepEqual(await readRows(), BALANCE_ROWS);
  },
);

testWithView("saving, replacing and dropping a view are logged and can be undone", async (store) => {
  const { data, op, readRows, getFailure } = store;
  const replaced = await data("save_view", { name: "open balances", sql: "SELECT 1 AS one" });
  assert.deepEqual(await readRows(), [[1]]);
  await data("undo", { op: replaced.op });
  const dropped = await data("drop", { sheet: "open_balances", dry_run: false });
  assert.deepEqual(await getFailure("query_rows", { sheet: "open_balances" }), [
    "not_found",
    "sheet_not_found",
  ]);
  await data("undo", { op: dropped.op });
  assert.deepEqual(await readRows(), BALANCE_ROWS);
  const history = await data("history", { sheet: "open_balances" });
  assert.deepEqual(history.map(({ action }) => action), ["undo", "drop", "undo", "save_view", "save_view"]);
  assert.equal(history.at(-2).after.sql, "SELECT 1 AS one");
  await data("undo", { op });
  assert.deepEqual((await data("list_sheets")).map(({ slug }) => slug), ["invoices"]);
  assert.deepEqual((await checkDatabase(store)).problems, []);
});

testWithView("a dropped view is not restored once its input is gone", async ({ data, run }) => {
  const { op } = await data("drop", { sheet: "open_balances", dry_run: false });
  await data("drop", { sheet: "invoices", column: "due", dry_run: false });
  assert.equal((await run("undo", { op })).error?.reason, "has_dependents");
});

testWithView(
  "an invalid view is a validation error, and nothing is written",
  async ({ data, getFailure }) => {
    await data("save_view", { name: "outer", sql: "SELECT vendor FROM open_balances" });
    const argsByReason = {
      not_a_query: { sql: "DELETE FROM invoices" },
      unknown_table: { sql: "SELECT * FROM _tokens" },
      unknown_column: { sql: "SELECT vendr FROM invoices" },
      missing_param: { sql: "SELECT :a" },
      text_as_number: { sql: "SELECT sum(vendor) FROM invoices" },
      invalid_chart: {
        sql: "SELECT vendor, note FROM invoices",
        chart: { type: "pie", x: "vendor", y: "note" },
      },
      invalid_pivot: {
        sql: "SELECT * FROM invoices",
        pivot: { rows: ["vendor"], column: "vendor", value: "amount" },
      },
      view_cycle: { name: BALANCES.name, sql: 'SELECT vendor FROM "outer"' },
    };
    const history = await data("history");
    for (const [reason, args] of Object.entries(argsByReason)) {
      assert.deepEqual(await getFailure("save_view", { name: "v", ...args }), ["validation", reason]);
    }
    assert.deepEqual(await data("history"), history);
  },
);

testWithView("views and sheets share one namespace, and a view cannot be written", async ({ getFailure }) => {
  const sheet = "open_balances";
  assert.deepEqual(await getFailure("save_view", { name: "Invoices", sql: "SELECT 1 AS a" }), [
    "conflict",
    "sheet_exists",
  ]);
  assert.deepEqual(await getFailure("create_sheet", { name: BALANCES.name, columns: [{ name: "a" }] }), [
    "conflict",
    "sheet_exists",
  ]);
  const calls = {
    append_rows: { rows: [{ vendor: "x" }] },
    delete_rows: { where: { n: 1 } },
    add_column: { column: { name: "a" } },
    annotate: { mirror: true },
    get_row: { id: 1 },
  };
  for (const [tool, args] of Object.entries(calls)) {
    assert.deepEqual(await getFailure(tool, { sheet, ...args }), ["validation", "view_not_supported"], tool);
  }
});

testWithView("a view is absent for a token that cannot access all of its sources", async (owner) => {
  await owner.data("create_sheet", { name: "salaries", columns: [{ name: "vendor" }] });
  const scoped = createTestStore({ ...owner, caller: { actor: "scoped", sheetIds: new Set([1]) } });
  const calls = [
    ["list_sheets", {}],
    ["history", {}],
    ["resolve_sheet", { query: "indirect" }],
    ...["query_rows", "describe_sheet", "export", "drop", "get_row"].map((
      tool,
    ) => [tool, { sheet: "indirect" }]),
    ["run_sql", { sql: "SELECT * FROM indirect" }],
  ];
  const callAll = () => Promise.all(calls.map(([tool, args]) => scoped.run(tool, args)));
  const expected = await callAll();
  await owner.data("save_view", {
    name: "secret",
    sql: "SELECT note FROM invoices JOIN salaries USING (vendor)",
  });
  await owner.data("save_view", { name: "indirect", sql: "SELECT count(*) AS n FROM secret" });
  assert.deepEqual(await callAll(), expected);

  assert.deepEqual((await scoped.data("query_rows", { sheet: "open_balances" })).rows, BALANCE_ROWS);
  const { error } = await scoped.run("drop", { sheet: "invoices", column: "note" });
  assert.ok(error.reason === "has_dependents" && !error.message.includes("secret"), error.message);
  assert.equal((await scoped.run("save_view", BALANCES)).error.reason, "scope_limited");
  assert.equal((await scoped.run("drop", { sheet: "open_balances" })).error.reason, "scope_limited");
});

testWithEnvironment(
  "reading a view stops at the SQL timeout, and dropping it does not run it",
  async (environment) => {
    const owner = await openTestStore(environment, environment.db);
    await owner.data("create_sheet", { name: "t", columns: [{ name: "n", type: "integer" }] });
    const sql =
      "WITH RECURSIVE r (i) AS (SELECT n FROM t UNION ALL SELECT i + 1 FROM r) SELECT count(*) AS n FROM r";
    await owner.data("save_view", { name: "endless", sql });
    await owner.data("append_rows", { sheet: "t", rows: [{ n: 1 }] });
    const { run, data } = await openTestStore(environment, environment.db, { sqlTimeoutSeconds: 1 });
    assert.equal((await run("count_rows", { sheet: "endless" })).error.reason, "sql_timeout");
    assert.equal((await data("list_sheets")).length, 2);
    await data("drop", { sheet: "endless", dry_run: false });
  },
);

testWithView("a view reads formula columns, and is absent where they are", async (owner) => {
  const { data, run } = owner;
  await data("create_sheet", {
    name: "vendors",
    columns: [{ name: "name" }],
    key_column: "name",
    unique_key: true,
  });
  await data("append_rows", { sheet: "vendors", rows: ["Acme", "Bolt", "Cog"].map((name) => ({ name })) });
  await data("update_column", { sheet: "invoices", column: "vendor", references: "vendors" });
  await data("add_column", { sheet: "vendors", column: { name: "total", formula: "sum(invoices.amount)" } });
  await data("save_view", {
    name: "top",
    sql: "SELECT name, total FROM vendors WHERE total > 1 ORDER BY total",
  });
  assert.deepEqual((await data("query_rows", { sheet: "top" })).rows, [["Cog", 5], ["Bolt", 20]]);
  const { groups } = await data("count_rows", { sheet: "top", group_by: ["total > 10"] });
  assert.deepEqual(groups.map(({ value }) => value).sort(), [false, true]);
  assert.equal((await run("drop", { sheet: "vendors", column: "total" })).error.reason, "has_dependents");

  const vendorsOnly = createTestStore({ ...owner, caller: { actor: "scoped", sheetIds: new Set([3]) } });
  assert.deepEqual((await vendorsOnly.data("list_sheets")).map(({ slug }) => slug), ["vendors"]);
  assert.equal(
    (await vendorsOnly.run("run_sql", { sql: "SELECT * FROM top" })).error.reason,
    "unknown_table",
  );
});

testWithView(
  "as_of gives a view's earlier definition over its sources' earlier rows",
  async ({ data, op, readRows, getFailure }) => {
    await data("add_column", { sheet: "invoices", column: { name: "gross", formula: "amount * 2" } });
    const sql = "SELECT sum(balance) AS net, (SELECT max(gross) FROM invoices) AS top FROM open_balances";
    const totals = await data("save_view", { name: "totals", sql });
    await data("update_row", {
      sheet: "invoices",
      id: 2,
      expected_version: 1,
      values: { amount: 1, note: "it's ?" },
    });
    await data("delete_rows", { sheet: "invoices", where: { _id: 1 }, dry_run: false, expected_count: 1 });
    await data("update_column", { sheet: "invoices", column: "vendor", name: "supplier" });
    await data("save_view", { ...BALANCES, sql: "SELECT sum(amount) AS balance FROM invoices" });

    assert.deepEqual(await readRows({ as_of: op }), BALANCE_ROWS);
    assert.deepEqual(await readRows({ sheet: "totals", as_of: totals.op }), [[20.3, 40]]);
    assert.deepEqual(await readRows({ sheet: "totals" }), [[6.2, 10]]);
    assert.deepEqual(await getFailure("query_rows", { sheet: "totals", as_of: op }), [
      "not_found",
      "sheet_not_found",
    ]);
  },
);

testWithView("as_of does not reveal a hidden sheet that a view used to read", async (owner) => {
  await owner.data("create_sheet", { name: "salaries", columns: [{ name: "pay", type: "integer" }] });
  const { op } = await owner.data("save_view", { name: "v", sql: "SELECT count(*) AS n FROM salaries" });
  await owner.data("save_view", { name: "v", sql: "SELECT count(*) AS n FROM invoices" });
  const scoped = createTestStore({ ...owner, caller: { actor: "scoped", sheetIds: new Set([1]) } });
  assert.equal((await scoped.run("query_rows", { sheet: "v", as_of: op })).error?.reason, "sheet_not_found");
});

testWithView(
  "a view's sum, minimum and maximum have the scale and currency of their column",
  async (store) => {
    await store.data("update_column", { sheet: "invoices", column: "amount", currency: "GBP" });
    await store.data("save_view", {
      name: "statistics",
      sql:
        "SELECT sum(amount) AS a, max(amount) AS b, avg(amount) AS c, sum(amount * amount) AS d FROM invoices",
    });
    const { columns } = await store.data("describe_sheet", { sheet: "statistics" });
    assert.deepEqual(columns.map(({ scale, currency }) => [scale, currency]), [
      [2, "GBP"],
      [2, "GBP"],
      [undefined, undefined],
      [undefined, undefined],
    ]);
    assert.deepEqual(await store.readRows({ where: { balance: 0.3 } }), [BALANCE_ROWS[1]]);
  },
);
