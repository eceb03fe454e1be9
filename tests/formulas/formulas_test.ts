import assert from "node:assert/strict";
import {
  addFormula,
  BALANCE,
  connectInProcess,
  createLedger,
  describeColumn,
  MONEY,
  selectRow,
  testInProcess,
  UNIQUE_NAME,
} from "./fixture.ts";

testInProcess("a formula's type is inferred, and scale rounds it", async (client) => {
  await client.createSheet("lines", {
    gross: { formula: "net * 1.2", scale: 2, currency: "EUR" },
    qty: "integer",
    price: MONEY,
    net: { formula: "qty * price" },
    doubled: { formula: "qty * 2" },
    half: { formula: "qty / 2", type: "integer" },
    large: { formula: "net > 50" },
    label: { formula: "qty || ' pcs'" },
  }, [{ qty: 3, price: 19.99 }]);
  const { columns } = await client.data("describe_sheet", { sheet: "lines" });
  assert.deepEqual(columns.map(({ name, type, scale }) => [name, type, scale].join(" ").trim()), [
    "gross number 2",
    "qty integer",
    "price number 2",
    "net number 2",
    "doubled integer",
    "half integer",
    "large boolean",
    "label text",
  ]);
  assert.deepEqual(columns[0].stats, { nulls: 0, distinct: 1, min: 71.96, max: 71.96 });
  const expected = {
    gross: 71.96,
    qty: 3,
    price: 19.99,
    net: 59.97,
    doubled: 6,
    half: 2,
    large: true,
    label: "3 pcs",
  };
  assert.deepEqual(await client.rows("lines"), [{ _id: 1, _version: 1, ...expected }]);
  assert.partialDeepStrictEqual((await client.data("get_row", { sheet: "lines", id: 1 })).row, expected);
  const { row } = await client.data("update_row", {
    sheet: "lines",
    id: 1,
    values: { qty: 1 },
    expected_version: 1,
  });
  assert.equal(row.net, 19.99);
});

testInProcess("a rollup follows its inputs without raising _version", async (client) => {
  await createLedger(client);
  await addFormula(client, "vendors", "balance", BALANCE);
  await addFormula(client, "vendors", "invoices", "count(invoices)");
  await addFormula(client, "vendors", "last", "max(invoices.issued)");
  await addFormula(client, "vendors", "over", "count(*) filter (where invoices.amount > credit_limit / 2)");
  const read = async () =>
    (await client.rows("vendors")).map((
      row,
    ) => [row._version, row.balance, row.invoices, row.last, row.over]);
  assert.deepEqual(await read(), [
    [1, 300.3, 3, "2026-02-11", 0],
    [1, 75.25, 1, "2026-04-01", 1],
    [1, 0, 0, null, 0],
  ]);
  assert.equal((await describeColumn(client, "vendors", "balance")).stats.max, 300.3);

  await client.ok("update_rows", { ...selectRow("invoices", 2), values: { vendor: "Core" } });
  assert.deepEqual((await read()).map((row) => row.slice(0, 3)), [
    [1, 100.1, 2],
    [1, 75.25, 1],
    [1, 200.2, 1],
  ]);
  assert.equal((await describeColumn(client, "vendors", "balance")).stats.max, 200.2);
});

testInProcess(
  "formulas can be filtered, sorted, grouped, summed, exported and read in SQL",
  async (client) => {
    await createLedger(client);
    await addFormula(client, "vendors", "balance", BALANCE);
    await addFormula(client, "invoices", "region", "vendor.region");
    await addFormula(client, "invoices", "share", "amount / vendor.balance", { scale: 3 });

    const names = (args) => client.column("vendors", "name", args);
    assert.deepEqual(await names({ where: { balance: { gt: 0 } }, order_by: ["balance"] }), ["Bolt", "Acme"]);
    assert.deepEqual(await client.column("invoices", "_id", { where: { region: { fuzzy: "souht" } } }), [4]);
    assert.deepEqual(await client.column("invoices", "_id", { latest_by: "region", latest_order: "share" }), [
      2,
      4,
    ]);
    const { groups } = await client.data("count_rows", {
      sheet: "invoices",
      group_by: ["region"],
      sum: ["share"],
    });
    assert.deepEqual(groups, [
      { value: "north", count: 3, sums: { share: 1.167 } },
      { value: "south", count: 1, sums: { share: 1 } },
    ]);
    const sql = "SELECT name, balance FROM vendors WHERE balance > 100";
    assert.deepEqual((await client.data("run_sql", { sql })).rows, [["Acme", 300.3]]);
    assert.match(
      JSON.stringify(await client.data("export", { sheet: "vendors", format: "csv" })),
      /Acme,north,500.00,300.30/,
    );

    const deletion = { sheet: "vendors", where: { balance: 0 }, dry_run: false, expected_count: 1 };
    await client.ok("delete_rows", deletion);
    assert.deepEqual(await names({}), ["Acme", "Bolt"]);
  },
);

testInProcess("a formula column cannot be written or given a stored column's role", async (client) => {
  await createLedger(client);
  await addFormula(client, "vendors", "balance", BALANCE);
  const expected = { reason: "formula_read_only", column: "balance" };
  await client.fails(
    "append_rows",
    { sheet: "vendors", rows: [{ name: "Dyn", balance: 1 }] },
    "validation",
    expected,
  );
  await client.fails(
    "update_rows",
    { ...selectRow("vendors", 1), set: { balance: "1" } },
    "validation",
    expected,
  );
  await client.fails("annotate", { sheet: "vendors", key_column: "balance" }, "validation", expected);
  const column = { name: "other", formula: "1", required: true };
  await client.fails("add_column", { sheet: "vendors", column }, "validation", "unsupported_setting");
  await client.fails("add_column", { sheet: "vendors", column: { name: "Balance" } }, "conflict");
  const conversion = { sheet: "vendors", column: "region", formula: "name" };
  await client.fails("update_column", conversion, "refused", "column_not_replaceable");
});

testInProcess("renames are followed, even when two names are swapped", async (client) => {
  await createLedger(client);
  const op = await addFormula(client, "vendors", "balance", BALANCE);
  const rename = (column, name) => client.ok("update_column", { sheet: "invoices", column, name });
  await rename("amount", "temporary");
  await rename("status", "amount");
  await rename("temporary", "case");
  await client.ok("annotate", { sheet: "invoices", name: "Bills" });
  assert.equal(
    (await describeColumn(client, "vendors", "balance")).formula,
    `sum(bills."case") filter (where bills.amount = 'unpaid')`,
  );
  assert.deepEqual(await client.column("vendors", "balance"), [300.3, 75.25, 0]);
  assert.deepEqual(await client.column("vendors", "balance", { as_of: op }), [300.3, 75.25, 0]);
});

testInProcess("a change that would break a formula is refused, naming it", async (client) => {
  await createLedger(client);
  await addFormula(client, "vendors", "balance", BALANCE);
  await addFormula(client, "vendors", "headroom", "credit_limit - balance");
  const cases = [
    ["drop", { sheet: "invoices", column: "amount", dry_run: false }, "vendors.balance"],
    ["drop", { sheet: "invoices", column: "vendor", dry_run: false }, "vendors.balance"],
    ["drop", { sheet: "invoices", dry_run: false }, "vendors.balance"],
    ["drop", { sheet: "vendors", column: "balance" }, "vendors.headroom"],
    ["update_column", { sheet: "invoices", column: "status", type: "text" }, "vendors.balance"],
    [
      "update_column",
      { sheet: "invoices", column: "status", rename_values: { unpaid: "due" } },
      "vendors.balance",
    ],
    ["update_column", { sheet: "invoices", column: "vendor", references: null }, "vendors.balance"],
    ["update_column", { sheet: "vendors", column: "balance", formula: "region" }, "vendors.headroom"],
    ["annotate", { sheet: "vendors", unique_key: false }, "vendors.balance"],
  ];
  for (const [tool, args, dependent] of cases) {
    const { error } = await client.fails(tool, args, "refused", "has_dependents");
    assert.ok(error.message.includes(dependent), error.message);
  }
  const cycle = { sheet: "vendors", column: "balance", formula: "headroom + 1" };
  assert.match(
    (await client.fails("update_column", cycle, "refused", "formula_cycle")).error.message,
    /headroom/,
  );
  assert.deepEqual(await client.column("vendors", "headroom"), [199.7, 24.75, 0]);
});

testInProcess("a rollup needs exactly one link, which via can choose", async (client) => {
  await client.createSheet("accounts", { name: "text" }, [{ name: "cash" }, { name: "bank" }], {
    key_column: "name",
  });
  await client.createSheet("transfers", { source: "text", target: "text", amount: MONEY }, [
    { source: "cash", target: "bank", amount: 5 },
  ]);
  const reject = (reason) => {
    const column = { name: "total", formula: "sum(transfers.amount)" };
    return client.fails("add_column", { sheet: "accounts", column }, "validation", reason);
  };
  await reject("rollup_without_link");
  await client.ok("update_column", { sheet: "transfers", column: "source", references: "accounts" });
  await reject("unique_key_required");
  await client.ok("annotate", { sheet: "accounts", ...UNIQUE_NAME });
  await addFormula(client, "accounts", "sent", "sum(transfers.amount)");
  await client.ok("update_column", { sheet: "transfers", column: "target", references: "accounts" });
  assert.deepEqual((await reject("rollup_ambiguous_link")).suggestions, ["source", "target"]);
  await addFormula(client, "accounts", "net", "sum(transfers.amount) via target - sent");
  assert.deepEqual(await client.column("accounts", "net"), [-5, 5]);
});

testInProcess("a sheet can look up and roll up its own rows", async (client) => {
  await client.createSheet(
    "staff",
    {
      name: "text",
      manager: { type: "text", references: "staff" },
      reports: { formula: "count(staff.name)" },
      peers: { formula: "manager.reports - 1" },
      director: { formula: "manager.manager.name" },
    },
    [{ name: "A" }, { name: "B", manager: "A" }, { name: "C", manager: "B" }, { name: "D", manager: "B" }],
    UNIQUE_NAME,
  );
  assert.deepEqual((await client.rows("staff")).map((row) => [row.reports, row.peers, row.director]), [
    [1, null, null],
    [2, 0, null],
    [0, 1, "A"],
    [0, 1, "A"],
  ]);
});

testInProcess("adding, changing and dropping a formula can each be undone, in any order", async (client) => {
  await createLedger(client);
  const first = await addFormula(client, "invoices", "tax", "amount * 0.2", { scale: 2 });
  const second = await addFormula(client, "invoices", "region", "vendor.region");
  const { op: change } = await client.data("update_column", {
    sheet: "invoices",
    column: "tax",
    formula: "amount / 10",
  });
  const { op: drop } = await client.data("drop", { sheet: "invoices", column: "region", dry_run: false });
  const readRow = async (args) => (await client.rows("invoices", args))[3];
  assert.partialDeepStrictEqual(await readRow({ as_of: second }), { tax: 15.05, region: "south" });
  assert.equal((await readRow({})).tax, 7.53);
  assert.match(JSON.stringify(await client.data("history", { sheet: "invoices" })), /amount \/ 10/);

  await client.ok("undo", { op: change });
  await client.ok("undo", { op: drop });
  assert.partialDeepStrictEqual(await readRow({}), { tax: 15.05, region: "south", _version: 1 });
  await addFormula(client, "invoices", "gross", "amount + tax");
  await client.fails("undo", { op: first }, "conflict", "has_dependents");
  await client.ok("undo", { op: second });
  assert.equal("region" in await readRow({}), false);
});

testInProcess(
  "a formula can become a stored column with its values, and an empty column a formula",
  async (client) => {
    await createLedger(client);
    await addFormula(client, "vendors", "balance", BALANCE);
    await addFormula(client, "vendors", "headroom", "credit_limit - balance");
    const { op } = await client.data("update_column", { sheet: "vendors", column: "balance", formula: null });
    await client.ok("delete_rows", selectRow("invoices", 4));
    assert.deepEqual(await client.column("vendors", "headroom"), [199.7, 24.75, 0]);
    await client.ok("undo", { op });
    assert.deepEqual(await client.column("vendors", "headroom"), [199.7, 100, 0]);

    await client.ok("add_column", { sheet: "invoices", column: { name: "tax", ...MONEY } });
    await client.ok("update_column", { sheet: "invoices", column: "tax", formula: "amount * 0.075" });
    assert.deepEqual(await client.column("invoices", "tax"), [7.51, 15.02, 3.75]);
  },
);

testInProcess("under as_of, today() is the day of that moment", async (client) => {
  await createLedger(client);
  await addFormula(client, "invoices", "age", "days_between(issued, today())");
  assert.equal((await client.column("invoices", "age", { as_of: "2126-01-05" }))[0], 36524);
});

testInProcess(
  "a formula over a sheet outside a token's scope is absent for it",
  async (client, environment) => {
    await createLedger(client);
    await addFormula(client, "vendors", "balance", BALANCE);
    await addFormula(client, "vendors", "headroom", "credit_limit - balance");
    const op = await addFormula(client, "vendors", "shout", "upper(name)");
    await client.ok("annotate", {
      sheet: "vendors",
      checks: [{ name: "within", expression: "headroom >= 0" }],
    });
    const scoped = await connectInProcess(environment, [1]);

    const replies = [
      await scoped.ok("query_rows", { sheet: "vendors" }),
      await scoped.ok("query_rows", { sheet: "vendors", as_of: op }),
      await scoped.ok("get_row", { sheet: "vendors", id: 1 }),
      await scoped.ok("describe_sheet", { sheet: "vendors" }),

      await scoped.ok("history", { sheet: "vendors" }),
      await scoped.ok("export", { sheet: "vendors", format: "csv" }),
      await scoped.ok("run_sql", { sql: "SELECT * FROM vendors" }),
    ];
    for (const reply of replies) {
      assert.doesNotMatch(JSON.stringify(reply), /balance|headroom|invoices|300\.3/);
      assert.match(JSON.stringify(reply), /shout/);
    }
    await scoped.fails("query_rows", { sheet: "vendors", where: { headroom: { gt: 0 } } }, "not_found");
    await scoped.fails("drop", { sheet: "vendors", column: "headroom" }, "not_found");
    await scoped.fails("run_sql", { sql: "SELECT balance FROM vendors" }, "not_found");
    for (const [expression, reason] of [["balance", "unknown_column"], [BALANCE, "rollup_without_link"]]) {
      await scoped.fails(
        "update_rows",
        { ...selectRow("vendors", 1), set: { credit_limit: expression } },
        "validation",
        reason,
      );
      await scoped.fails(
        "count_rows",
        { sheet: "vendors", group_by: [`${expression} + 0`] },
        "validation",
        reason,
      );
    }
    const { error } = await scoped.fails(
      "drop",
      { sheet: "vendors", column: "credit_limit" },
      "refused",
      "has_dependents",
    );
    assert.doesNotMatch(error.message, /balance|headroom|invoices/);
  },
);

testInProcess("set computes each row's new values from its old ones", async (client) => {
  await createLedger(client);
  await addFormula(client, "vendors", "balance", BALANCE);
  const args = {
    sheet: "vendors",
    where: { region: { is_not_null: true } },
    set: { credit_limit: "balance * 1.05", region: "region || '/' || credit_limit" },
  };
  assert.deepEqual((await client.data("update_rows", args)).new_values, [
    { _id: 1, region: "north/500.00", credit_limit: 315.32 },
    { _id: 2, region: "south/100.00", credit_limit: 79.01 },
  ]);
  await client.ok("update_rows", { ...args, dry_run: false, expected_count: 2 });
  assert.deepEqual(await client.column("vendors", "credit_limit"), [315.32, 79.01, 0]);

  const invoice = selectRow("invoices", 1);
  await client.ok("update_rows", {
    ...invoice,
    set: { issued: "add_days(issued, 30)" },
    values: { status: "paid" },
  });
  assert.partialDeepStrictEqual((await client.rows("invoices"))[0], { issued: "2026-02-04", status: "paid" });
  await client.fails("update_rows", { ...invoice, set: { amount: "issued" } }, "validation", "type_mismatch");
  await client.fails("update_rows", { ...invoice, set: { status: "vendor" } }, "validation", {
    column: "status",
    row_id: 1,
  });
  await client.fails(
    "update_rows",
    { ...invoice, set: { amount: "1" }, values: { amount: 2 } },
    "validation",
  );
});

testInProcess("set does not round a fraction into an integer column", async (client) => {
  await client.createSheet("stock", { qty: "integer" }, [{ qty: 7 }]);
  const expected = { column: "qty", row_id: 1 };
  await client.fails(
    "update_rows",
    { ...selectRow("stock", 1), set: { qty: "qty / 2" } },
    "validation",
    expected,
  );
  await client.ok("update_rows", { ...selectRow("stock", 1), set: { qty: "round(qty / 2)" } });
  assert.deepEqual(await client.column("stock", "qty"), [4]);
});

testInProcess("group_by takes expressions, also under as_of", async (client) => {
  await createLedger(client);
  const { op } = await client.data("append_rows", {
    sheet: "invoices",
    rows: [{ vendor: "Core", amount: 1 }],
  });
  await client.ok("update_rows", { ...selectRow("vendors", 1), values: { region: "west" } });
  const args = { sheet: "invoices", group_by: ["quarter(issued)", "vendor.region"], sum: ["amount"] };
  assert.deepEqual((await client.data("count_rows", { ...args, as_of: op - 1 })).groups, [
    { value: ["2026-Q1", "north"], count: 3, sums: { amount: 350.3 } },
    { value: ["2026-Q2", "south"], count: 1, sums: { amount: 75.25 } },
  ]);
  assert.deepEqual((await client.data("count_rows", args)).groups[0].value, ["2026-Q1", "west"]);
  await client.fails("count_rows", { sheet: "invoices", group_by: ["vendr"] }, "not_found");
});

testInProcess(
  "one earlier row has its related rows of that time, after they moved, were deleted or changed key",
  async (client) => {
    await client.ok("create_sheet", {
      name: "teams",
      columns: [{ name: "name" }],
      key_column: "name",
      unique_key: true,
    });
    await client.ok("create_sheet", {
      name: "goals",
      columns: [{ name: "team", references: "teams" }, { name: "points", type: "integer" }],
    });
    await client.ok("add_column", {
      sheet: "teams",
      column: { name: "total", formula: "sum(goals.points)" },
    });
    await client.ok("add_column", { sheet: "goals", column: { name: "team_total", formula: "team.total" } });
    await client.ok("append_rows", { sheet: "teams", rows: [{ name: "red" }, { name: "blue" }] });
    const rows = [["red", 1], ["red", 2], ["red", 4], ["blue", 8]].map(([team, points]) => ({
      team,
      points,
    }));
    const { op: as_of } = await client.data("append_rows", { sheet: "goals", rows });

    await client.ok("update_row", { sheet: "goals", id: 1, values: { team: "blue" }, expected_version: 1 });
    await client.ok("delete_rows", { sheet: "goals", where: { _id: 2 }, expected_count: 1, dry_run: false });
    await client.ok("update_row", { sheet: "teams", id: 1, values: { name: "green" }, expected_version: 1 });
    await client.ok("update_row", { sheet: "teams", id: 2, values: { name: "red" }, expected_version: 1 });

    assert.deepEqual(await client.column("teams", "total", { as_of, where: { name: "red" } }), [7]);
    assert.deepEqual(await client.column("teams", "total", { as_of, where: { _id: 2 } }), [8]);
    assert.deepEqual(await client.column("goals", "team_total", { as_of, where: { _id: 2 } }), [7]);
    assert.deepEqual(await client.column("goals", "team_total", { as_of, order_by: ["-points"], limit: 1 }), [
      8,
    ]);
  },
);
