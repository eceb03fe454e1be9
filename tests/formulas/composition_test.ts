/** Formulas and checks together with batches, plans, imports and purges. */
import assert from "node:assert/strict";
import { addFormula, BALANCE, createLedger, selectRow, testInProcess } from "./fixture.ts";

const WITHIN_LIMIT = { name: "within_limit", expression: "balance <= credit_limit" };

async function createLimitedLedger(client) {
  await createLedger(client);
  await addFormula(client, "vendors", "balance", BALANCE);
  await client.ok("annotate", { sheet: "vendors", checks: [WITHIN_LIMIT] });
}

testInProcess("a batch is checked at its end, and an error names a step", async (client) => {
  await createLimitedLedger(client);
  const append = {
    tool: "append_rows",
    args: { sheet: "invoices", rows: [{ vendor: "Bolt", amount: 50, status: "unpaid" }] },
  };
  const raise = {
    tool: "update_rows",
    args: { sheet: "vendors", where: { name: "Bolt" }, expected_count: 1, set: { credit_limit: "balance" } },
  };
  await client.ok("batch", { steps: [append, raise], dry_run: false });
  assert.deepEqual(await client.column("vendors", "credit_limit"), [500, 125.25, 0]);
  await client.createSheet("notes", { text: "text" });
  const unrelated = { tool: "append_rows", args: { sheet: "notes", rows: [{ text: "a" }] } };
  await client.fails("batch", { steps: [append, unrelated], dry_run: false }, "validation", {
    reason: "check_failed",
    step: 0,
  });
});

testInProcess("a batch may drop an input before its dependents, and is undone as a whole", async (client) => {
  await createLimitedLedger(client);
  const steps = [
    { tool: "drop", args: { sheet: "invoices", column: "amount" } },
    { tool: "drop", args: { sheet: "vendors", column: "balance" } },
    { tool: "annotate", args: { sheet: "vendors", checks: [] } },
  ];
  await client.fails("batch", { steps: steps.slice(0, 2), dry_run: false }, "refused", "has_dependents");
  const { op } = await client.data("batch", { steps, dry_run: false });
  await client.ok("undo", { op });
  assert.deepEqual(await client.column("vendors", "balance"), [300.3, 75.25, 0]);
  assert.deepEqual((await client.data("describe_sheet", { sheet: "vendors" })).checks, [WITHIN_LIMIT]);
});

testInProcess("a plan with set is a conflict once an input has changed", async (client) => {
  await createLimitedLedger(client);
  const args = { sheet: "vendors", where: { name: "Acme" }, set: { credit_limit: "balance + 100" } };
  const { plan_id } = await client.data("update_rows", args);
  await client.ok("delete_rows", selectRow("invoices", 1));
  await client.fails("apply", { plan_id }, "conflict");
});

testInProcess("an export with formula columns can be imported back", async (client) => {
  await createLimitedLedger(client);
  const rows = await client.rows("vendors");
  await client.ok("export", { sheet: "vendors", path: "vendors.xlsx" });
  await client.ok("import", {
    path: "vendors.xlsx",
    sheet: "vendors",
    on_duplicate: "update",
    dry_run: false,
  });
  assert.deepEqual(await client.rows("vendors"), rows);
});

testInProcess("a purge keeps the checks of other sheets", async (client, environment) => {
  await createLedger(client);
  await client.ok("annotate", {
    sheet: "vendors",
    checks: [{ name: "in_use", expression: "credit_limit = 0 OR count(invoices) > 0" }],
  });
  const purge = () => environment.run(["purge", "invoices", "--where", "vendor=Bolt", "--yes"]);
  assert.match((await purge()).stderr, /in_use/);
  await client.ok("annotate", { sheet: "vendors", checks: [] });
  assert.equal((await purge()).code, 0);
  assert.deepEqual(await client.column("invoices", "_id"), [1, 2, 3]);
});

testInProcess("a purge refuses to filter on a formula column", async (client, environment) => {
  await createLimitedLedger(client);
  const { code, stderr } = await environment.run(["purge", "vendors", "--where", "Balance=0", "--yes"]);
  assert.equal(code, 1);
  assert.match(stderr, /balance is a formula column/);
  assert.equal((await client.rows("vendors")).length, 3);
});

const MATCH_PAYMENTS = {
  sheet: "payments",
  against: "vendors",
  on: [{ column: "amount", against_column: "balance" }],
  set: { payee: "against.name" },
};

async function createPayments(client) {
  await createLimitedLedger(client);
  await client.createSheet("payments", { amount: "number", payee: "text" }, [{
    amount: 75.25,
    payee: "Bolt",
  }]);
}

testInProcess(
  "a match_rows plan conflicts if a compared or filtered formula value changes",
  async (client) => {
    await createPayments(client);
    const calls = [
      MATCH_PAYMENTS,
      {
        ...MATCH_PAYMENTS,
        on: [{ column: "payee", against_column: "name" }],
        against_where: { balance: { gt: 0 } },
      },
      {
        sheet: "vendors",
        against: "payments",
        on: [{ column: "balance", against_column: "amount" }],
        set: { region: "against.payee" },
      },
    ];
    for (const args of calls) {
      const { plan_id, matched } = await client.data("match_rows", args);
      assert.equal(matched, 1);
      const { op } = await client.data("update_rows", {
        ...selectRow("invoices", 4),
        values: { status: "paid" },
      });
      await client.fails("apply", { plan_id }, "conflict", { reason: "formula_value_changed", row_id: 2 });
      await client.ok("undo", { op });
    }
  },
);

testInProcess(
  "a match_rows plan ignores the clock and the formula values of unmatched rows",
  async (client) => {
    await createPayments(client);
    await addFormula(client, "vendors", "read_at", "now()");
    const args = {
      ...MATCH_PAYMENTS,
      against_where: { read_at: { is_not_null: true } },
      set: { payee: "against.region" },
    };
    const { plan_id } = await client.data("match_rows", args);
    await client.ok("update_rows", { ...selectRow("invoices", 1), values: { status: "paid" } });
    assert.equal((await client.data("apply", { plan_id })).changed, 1);
    assert.equal((await client.data("match_rows", { ...args, dry_run: false })).matched, 1);
  },
);

testInProcess("match_rows warns of amounts with opposite signs", async (client) => {
  await createPayments(client);
  assert.deepEqual((await client.ok("match_rows", MATCH_PAYMENTS)).warnings ?? [], []);
  await client.ok("update_rows", { ...selectRow("payments", 1), set: { amount: "-amount" } });
  assert.match((await client.ok("match_rows", MATCH_PAYMENTS)).warnings.join(), /formula -amount/);
});

testInProcess("an expression error says what to write instead", async (client) => {
  await createPayments(client);
  for (const payee of ["region", "vendors.region"]) {
    const args = { ...MATCH_PAYMENTS, set: { payee } };
    const { suggestions } = await client.fails("match_rows", args, "validation", "unknown_column");
    assert.deepEqual(suggestions, ["against.region"]);
  }
  const group_by = ["IF(amount > 0, 1, 0)"];
  await client.fails("count_rows", { sheet: "payments", group_by }, "validation", /use CASE WHEN/);
});

testInProcess("dropping an input of a chain of formulas names the direct dependent first", async (client) => {
  await createLedger(client);
  await addFormula(client, "invoices", "gross", "amount * 1.2");
  await addFormula(client, "vendors", "owed", "sum(invoices.gross)");
  const args = { sheet: "invoices", column: "amount" };
  const { data, error } = await client.fails("drop", args, "refused", "has_dependents");
  assert.deepEqual(data.dependents, ["formula invoices.gross", "formula vendors.owed"]);
  assert.match(error.message, /"amount", which would be dropped/);
});
