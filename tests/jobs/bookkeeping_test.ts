/** The recipes of docs/recipes.md, each through a real client. */
import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";

const createRange = (count: number) => [...Array(count).keys()];
const buildCommitArgs = (expected_count: number) => ({ dry_run: false, expected_count });

testWithClient(
  "accounts payable: overlapping statements, 40 payments in one call, and exact totals",
  async (client, environment) => {
    const buildStatementCsv = (first, last) =>
      [
        "Date,Payee,Amount",
        ...createRange(last - first + 1).map((n) =>
          `2026-03-${first + n},Vendor ${n + first},"1,0${first + n}.10"`
        ),
      ].join("\n");
    Deno.writeTextFileSync(
      `${environment.directory}/march-a.csv`,
      `${buildStatementCsv(10, 20)}\n2026-03-20,Vendor 20,"1,020.10"`,
    );
    Deno.writeTextFileSync(
      `${environment.directory}/march-b.csv`,
      `${buildStatementCsv(15, 25)}\n2026-03-20,Vendor 20,"1,020.10"`,
    );
    await client.createSheet("bank", { date: "date", payee: "text", amount: { type: "number", scale: 2 } });
    for (const path of ["march-a.csv", "march-b.csv"]) {
      await client.ok("import", {
        path,
        sheet: "bank",
        on_duplicate: "skip",
        match_on: ["date", "payee", "amount"],
      });
    }
    assert.equal((await client.data("count_rows", { sheet: "bank" })).rows, 17);

    const getCents = (n) => (n * 7919 + 13) % 99_999_989;
    const invoices = createRange(100_000).map((n) => ({
      number: `INV-${n}`,
      vendor: `Vendor ${n % 7}`,
      amount: getCents(n) / 100,
    }));
    await client.createSheet(
      "invoices",
      { number: "text", vendor: "text", amount: { type: "number", scale: 2 }, paid_on: "date" },
      invoices,
      { key_column: "number", unique_key: true },
    );
    const rows = createRange(40).map((n) => ({
      number: `INV-${n}`,
      paid_on: new Date(Date.UTC(2026, 2, 1 + n)).toISOString().slice(0, 10),
    }));
    await client.ok("update_rows", { sheet: "invoices", rows, ...buildCommitArgs(40) });
    assert.deepEqual(
      await client.column("invoices", "paid_on", { limit: 40 }),
      rows.map((row) => row.paid_on),
    );

    const { groups } = await client.data("count_rows", {
      sheet: "invoices",
      where: { paid_on: null },
      group_by: ["vendor"],
      sum: ["amount"],
    });
    const sql = await client.data("run_sql", {
      sql:
        "SELECT vendor, round(sum(amount), 2) FROM invoices WHERE paid_on IS NULL GROUP BY vendor ORDER BY 1",
    });
    for (const vendor of createRange(7)) {
      const expectedSum = createRange(100_000).filter((n) => n >= 40 && n % 7 === vendor).reduce(
        (sum, n) => sum + getCents(n),
        0,
      ) /
        100;
      assert.equal(groups.find(({ value }) => value === `Vendor ${vendor}`).sums.amount, expectedSum);
      assert.equal(sql.rows[vendor][1], expectedSum);
    }
  },
);

testWithEnvironment(
  "five processes drain a queue, and each task is claimed exactly once",
  async (environment) => {
    const workers = await Promise.all(
      createRange(5).map((n) => environment.connectClient({ name: `worker ${n}` })),
    );
    await workers[0].createSheet(
      "tasks",
      { priority: "integer", owner: "text" },
      createRange(1000).map((n) => ({ priority: n % 10 })),
    );
    const claims = await Promise.all(workers.map(async (worker, n) => {
      const claimed = [];
      for (;;) {
        const args = {
          sheet: "tasks",
          where: { owner: null },
          values: { owner: `worker ${n}` },
          order_by: ["-priority"],
          limit: 3,
          dry_run: false,
        };
        const { sample } = await worker.data("update_rows", args);
        if (sample.length === 0) return claimed;
        claimed.push(...sample);
      }
    }));
    assert.deepEqual(
      claims.flat().map((task) => task._id).sort((a, b) => a - b),
      createRange(1000).map((n) => n + 1),
    );
    for (const [n, claimed] of claims.entries()) {
      assert.ok(
        claimed.every((task, index) =>
          task.owner === `worker ${n}` && task._version === 2 &&
          task.priority <= (claimed[index - 1]?.priority ?? 9)
        ),
      );
    }
  },
);

testWithEnvironment(
  "concurrent decrements stop at zero, and a transfer is atomic",
  async (environment) => {
    const clients = await Promise.all(createRange(4).map(() => environment.connectClient()));
    await clients[0].createSheet("stock", { sku: "text", qty: "integer" }, [{ sku: "bolt", qty: 30 }]);
    await clients[0].createSheet("accounts", { name: "text", balance: { type: "number", scale: 2 } }, [
      { name: "a", balance: 1 },
      { name: "b", balance: 1 },
    ]);
    const decrementArgs = {
      sheet: "stock",
      sql: "SELECT _id, qty - 1 AS qty FROM stock WHERE sku = :sku AND qty >= 1",
      params: { sku: "bolt" },
      ...buildCommitArgs(1),
    };
    const transfer =
      `SELECT _id, balance + CASE name WHEN :source THEN -0.3 ELSE 0.3 END AS balance FROM accounts
    WHERE name = :target OR (name = :source AND balance >= 0.3)`;

    const decrementCounts = await Promise.all(clients.map(async (client, n) => {
      let count = 0;
      for (const iteration of createRange(12)) {
        const [source, target] = (n + iteration) % 3 ? ["a", "b"] : ["b", "a"];
        const replies = [
          await client.call("update_rows", decrementArgs),
          await client.call("update_rows", {
            sheet: "accounts",
            sql: transfer,
            params: { source, target },
            ...buildCommitArgs(2),
          }),
        ];
        for (const reply of replies) {
          assert.ok(reply.ok || reply.error.reason === "count_mismatch", JSON.stringify(reply));
        }
        count += Number(replies[0].ok);
        const balances = await client.column("accounts", "balance");
        assert.ok(
          Math.round((balances[0] + balances[1]) * 100) === 200 && balances.every((balance) => balance >= 0),
          String(balances),
        );
      }
      return count;
    }));
    assert.deepEqual(
      [decrementCounts.reduce((a, b) => a + b), await clients[0].column("stock", "qty")],
      [30, [0]],
    );
  },
);

testWithClient("a contact list is cleaned in a few calls, and all of it can be undone", async (client) => {
  const companies = ["Acme Corp", "ACME CORP.", "Acme Corporation", "Globex", "globex inc"];
  const createContact = (n) => ({
    name: `Given${n} Family${n}`,
    company: companies[n % 5],
    email: `person${n}@example.com`,
  });
  const contacts = [
    ...createRange(4700).map(createContact),
    ...createRange(300).map((n) => ({
      ...createContact(n),
      email: `PERSON${n}@example.com`,
      phone: `555-${n}`,
    })),
  ];
  await client.createSheet(
    "contacts",
    { name: "text", company: "text", email: "text", phone: "text" },
    contacts,
  );
  const readAllRows = async () => (await client.data("count_rows", {
    sheet: "contacts",
    group_by: ["name", "company", "email", "phone"],
    where: { _id: { gt: 4600 } },
    limit: 300,
  }));
  const before = await readAllRows();

  const ops = [];
  const write = async (tool, args) => ops.push((await client.data(tool, { sheet: "contacts", ...args })).op);
  await write("update_column", {
    column: "company",
    rename_values: { "ACME CORP.": "Acme Corp", "Acme Corporation": "Acme Corp", "globex inc": "Globex" },
  });
  for (const name of ["first", "last"]) await write("add_column", { column: { name } });
  const space = ENGINE === "sqlite" ? "instr(name, ' ')" : "strpos(name, ' ')";
  await write("update_rows", {
    sql:
      `SELECT _id, substr(name, 1, ${space} - 1) AS first, substr(name, ${space} + 1) AS last FROM contacts`,
    ...buildCommitArgs(5000),
  });
  const groups = [];
  for (let offset = 0; offset !== null;) {
    const page = await client.ok("find_duplicates", {
      sheet: "contacts",
      columns: ["email"],
      mode: "normalized",
      limit: 1000,
      offset,
    });
    groups.push(...page.data.map(({ row_ids: [keep_id, ...merge_ids] }) => ({ keep_id, merge_ids })));
    offset = page.next_offset;
  }
  await write("merge_rows", { groups, dry_run: false });

  assert.deepEqual(await client.data("column_values", { sheet: "contacts", column: "company" }), [
    { value: "Acme Corp", count: 2820 },
    { value: "Globex", count: 1880 },
  ]);
  const [{ first, last, phone }] = await client.rows("contacts", { where: { _id: 8 } });
  assert.deepEqual([groups.length, first, last, phone], [300, "Given7", "Family7", "555-7"]);

  for (const op of ops.reverse()) await client.ok("undo", { op });
  assert.deepEqual(await readAllRows(), before);
  assert.deepEqual(
    (await client.rows("contacts", { limit: 300 })).map(({ _id, _version, ...row }) => row),
    contacts.slice(0, 300).map((row) => ({ ...row, phone: null })),
  );
});

testWithClient(
  "an order requires an existing customer, and its reference follows merges and key changes",
  async (client) => {
    await client.createSheet(
      "customers",
      { name: "text" },
      ["Northwind Traders", "Northwind Trading", "Contoso", "Idle"].map((name) => ({ name })),
      { key_column: "name" },
    );
    const orders = ["Northwind Traders", "Northwind Trading", "Contoso", null].map((customer, n) => ({
      n,
      customer,
    }));
    await client.createSheet("orders", { n: "integer", customer: { references: "customers" } }, orders);
    const getOrderCustomers = () => client.column("orders", "customer");

    const { suggestions } = await client.fails(
      "append_rows",
      { sheet: "orders", rows: [{ n: 5 }, { customer: "Contosso" }] },
      "validation",
      { reason: "reference_not_found", column: "customer", row_index: 1 },
    );
    assert.equal(suggestions[0], "Contoso");
    await client.fails(
      "update_row",
      {
        sheet: "orders",
        id: 1,
        values: { customer: "contoso" },
        expected_version: 1,
      },
      "validation",
      "reference_not_found",
    );
    await client.fails(
      "delete_rows",
      { sheet: "customers", where: { name: ["Contoso", "Idle"] } },
      "refused",
      "row_referenced",
    );
    await client.fails("drop", { sheet: "customers" }, "refused", "sheet_referenced");
    await client.fails("annotate", { sheet: "customers", key_column: null }, "refused", "sheet_referenced");
    assert.deepEqual((await client.data("describe_sheet", { sheet: "customers" })).referenced_by, [{
      sheet: "orders",
      column: "customer",
    }]);
    assert.equal(
      (await client.data("describe_sheet", { sheet: "orders" })).columns[1].references,
      "customers",
    );

    const { op } = await client.data("merge_rows", {
      sheet: "customers",
      groups: [{ keep_id: 1, merge_ids: [2] }],
      dry_run: false,
    });
    assert.deepEqual(await getOrderCustomers(), ["Northwind Traders", "Northwind Traders", "Contoso", null]);
    await client.ok("undo", { op });
    await client.ok("update_rows", {
      sheet: "customers",
      rows: [{ _id: 1, name: "Contoso" }, { _id: 3, name: "Northwind Traders" }],
      ...buildCommitArgs(2),
    });
    await client.ok("update_column", {
      sheet: "customers",
      column: "name",
      rename_values: { "Northwind Trading": "NWT" },
    });
    assert.deepEqual(await getOrderCustomers(), ["Contoso", "NWT", "Northwind Traders", null]);
    await client.ok("delete_rows", { sheet: "customers", where: { name: "Idle" }, ...buildCommitArgs(1) });
  },
);

testWithClient("update_rows with rows or sql is atomic, and never inserts", async (client) => {
  await client.createSheet(
    "t",
    { k: "text", s: { options: ["new", "Nw", "done"], default: "Nw" }, n: "integer" },
    [{ k: "a" }, { k: "b", s: "new" }],
    { key_column: "k" },
  );
  const update = (args) => ({ sheet: "t", ...args, ...buildCommitArgs(2) });
  const first = { _id: 1, n: 1 };
  await client.fails(
    "update_rows",
    update({ rows: [first, { k: "c", n: 2 }] }),
    "not_found",
    { reason: "key_not_found", column: "k", row_index: 1 },
  );
  await client.fails("update_rows", update({ rows: [first, { _id: 9, n: 2 }] }), "not_found", {
    reason: "row_not_found",
    row_id: 9,
  });
  await client.fails(
    "update_rows",
    update({ rows: [first, { k: "b", _version: 7, n: 2 }] }),
    "conflict",
    { reason: "version_mismatch", row_id: 2 },
  );
  await client.fails(
    "update_rows",
    update({ rows: [first, { k: "a", n: 2 }] }),
    "validation",
    { reason: "row_given_twice", row_id: 1, row_index: 1 },
  );
  await client.fails(
    "update_rows",
    update({ sql: "SELECT _id, _id * 1.5 AS n FROM t" }),
    "validation",
    { reason: "invalid_value", column: "n", row_id: 1 },
  );
  await client.fails(
    "update_rows",
    update({ sql: "SELECT 1 AS n FROM t" }),
    "validation",
    "invalid_select_columns",
  );
  await client.fails(
    "update_rows",
    update({ rows: [first], where: { k: "a" } }),
    "validation",
    "conflicting_arguments",
  );
  assert.deepEqual(
    (await client.data("update_rows", { sheet: "t", sql: "SELECT _id, _id * 2 AS n FROM t" })).new_values,
    [{ _id: 1, n: 2 }, { _id: 2, n: 4 }],
  );
  assert.deepEqual(await client.column("t", "_version"), [1, 1]);
});

testWithClient("rename_values merges options, and updates the cells and the default", async (client) => {
  await client.createSheet("t", { k: "text", s: { options: ["new", "Nw", "done"], default: "Nw" } }, [
    { k: "a" },
    { k: "b", s: "new" },
  ]);

  await client.fails(
    "update_column",
    { sheet: "t", column: "s", rename_values: { nww: "new" } },
    "not_found",
    "value_not_found",
  );
  await client.ok("update_column", { sheet: "t", column: "s", rename_values: { Nw: "open", new: "open" } });
  const { options, default: fallback } = (await client.data("describe_sheet", { sheet: "t" })).columns[1];
  assert.deepEqual(
    [options, fallback, await client.column("t", "s")],
    [["open", "done"], "open", [
      "open",
      "open",
    ]],
  );
});
