import assert from "node:assert/strict";
import { addFormula, BALANCE, connectInProcess, createLedger, selectRow, testInProcess } from "./fixture.ts";

const NOT_NEGATIVE = { name: "not_negative", expression: "qty >= 0", message: "Stock cannot be negative." };
const WITHIN_LIMIT = { name: "within_limit", expression: `${BALANCE} <= credit_limit` };

testInProcess("a check rejects every kind of write, and null passes", async (client) => {
  await client.createSheet("stock", { sku: "text", qty: "integer" }, [{ sku: "a", qty: 2 }, { sku: "b" }], {
    key_column: "sku",
    checks: [NOT_NEGATIVE],
  });
  const sheet = "stock";
  const cases = [
    ["append_rows", { sheet, rows: [{ sku: "c", qty: 1 }, { sku: "d", qty: -5 }] }, { row_index: 1 }],
    ["append_rows", { sheet, rows: [{ sku: "a", qty: -5 }], on_duplicate: "update" }, {}],
    ["update_row", { sheet, id: 1, values: { qty: -1 }, expected_version: 1 }, { row_id: 1 }],
    ["update_rows", { ...selectRow(sheet, 1), set: { qty: "qty - 3" } }, { row_id: 1 }],
    ["update_rows", { sheet, where: { sku: "a" }, set: { qty: "qty - 3" } }, { row_id: 1 }],
    [
      "merge_rows",
      { sheet, groups: [{ keep_id: 1, merge_ids: [2], values: { qty: -1 } }], dry_run: false },
      { row_id: 1 },
    ],
    ["import", { sheet, text: "sku,qty\ne,1\nf,-1\n", dry_run: false }, {}],
  ];
  for (const [tool, args, fields] of cases) {
    const { error, data } = await client.fails(tool, args, "validation", {
      reason: "check_failed",
      ...fields,
    });
    assert.deepEqual(data, { sheet, check: NOT_NEGATIVE.name, check_message: NOT_NEGATIVE.message });
    assert.ok(error.message.includes(NOT_NEGATIVE.message), error.message);
  }
  assert.deepEqual(await client.column(sheet, "qty"), [2, null]);
  assert.deepEqual((await client.data("describe_sheet", { sheet })).checks, [NOT_NEGATIVE]);
});

testInProcess(
  "a check that stored rows fail cannot be added, nor can an undo bring such a row back",
  async (client) => {
    await client.createSheet("stock", { qty: "integer" }, [{ qty: 1 }, { qty: -2 }]);
    const annotation = { sheet: "stock", checks: [NOT_NEGATIVE] };
    await client.fails("annotate", annotation, "refused", { reason: "check_failed", row_id: 2 });
    const { op } = await client.data("delete_rows", selectRow("stock", 2));
    const added = await client.data("annotate", annotation);
    await client.fails("undo", { op }, "conflict", { reason: "check_failed", row_id: 2 });
    await client.ok("undo", { op: added.op });
    await client.ok("undo", { op });
  },
);

testInProcess("a check with a rollup holds when the other sheet changes", async (client) => {
  await createLedger(client);
  const hasInvoices = { name: "in_use", expression: "credit_limit = 0 OR count(invoices) > 0" };
  await client.ok("annotate", { sheet: "vendors", checks: [WITHIN_LIMIT, hasInvoices] });
  const reject = (tool, args, rowId) =>
    client.fails(tool, args, "validation", { reason: "check_failed", row_id: rowId });
  await reject(
    "append_rows",
    { sheet: "invoices", rows: [{ vendor: "Bolt", amount: 25, status: "unpaid" }] },
    2,
  );
  await reject("update_rows", { ...selectRow("invoices", 1), values: { vendor: "Core" } }, 3);
  await reject("update_rows", { ...selectRow("invoices", 4), values: { vendor: "Acme" } }, 2);
  await reject("delete_rows", selectRow("invoices", 4), 2);
  await reject(
    "import",
    { sheet: "invoices", text: "vendor,amount,status\nCore,1,unpaid\n", dry_run: false },
    3,
  );
  await client.ok("append_rows", {
    sheet: "invoices",
    rows: [{ vendor: "Bolt", amount: 24.75, status: "unpaid" }],
  });
});

testInProcess("a check holds through formulas and lookups two links away", async (client) => {
  await createLedger(client);
  await addFormula(client, "vendors", "balance", BALANCE);
  const checks = [{ name: "share", expression: "status = 'unpaid' OR amount < vendor.balance" }];
  await client.ok("annotate", { sheet: "invoices", checks });
  await client.ok("delete_rows", selectRow("invoices", 1));
  await client.fails("delete_rows", selectRow("invoices", 2), "validation", {
    reason: "check_failed",
    row_id: 3,
  });
  const change = { sheet: "vendors", column: "balance", formula: "credit_limit * 0" };
  await client.fails("update_column", change, "refused", { reason: "check_failed", row_id: 3 });
  await client.fails("drop", { sheet: "vendors", column: "balance" }, "refused", "has_dependents");
});

testInProcess("a check must be a condition with a unique name, and may not use the clock", async (client) => {
  await createLedger(client);
  await addFormula(client, "invoices", "age", "days_between(issued, today())");
  await addFormula(client, "invoices", "due", "add_days(issued, 30)");
  const reject = (checks, reason) =>
    client.fails("annotate", { sheet: "invoices", checks }, "validation", reason);
  await reject([{ name: "a", expression: "amount" }], "type_mismatch");
  await reject([{ name: "a", expression: "issued <= now()" }], "check_uses_clock");
  await reject([{ name: "a", expression: "age < 100000" }], "check_uses_clock");
  await reject([{ name: "a", expression: "true" }, { name: "a", expression: "true" }], "duplicate_check");
  await client.ok("annotate", { sheet: "invoices", checks: [{ name: "a", expression: "due > issued" }] });
  await client.fails(
    "update_column",
    { sheet: "invoices", column: "due", formula: "today()" },
    "refused",
    "has_dependents",
  );
});

testInProcess("checks bind a scoped token without naming hidden rows", async (client, environment) => {
  await createLedger(client);
  const { op } = await client.data("annotate", { sheet: "vendors", checks: [WITHIN_LIMIT] });
  const clerk = await connectInProcess(environment, [2]);
  const rows = [{ vendor: "Bolt", amount: 25, status: "unpaid" }];
  const reply = await clerk.fails("append_rows", { sheet: "invoices", rows }, "validation", "check_failed");
  assert.doesNotMatch(JSON.stringify(reply), /vendors|credit_limit|row_id|_id 2/);

  const buyer = await connectInProcess(environment, [1]);
  await buyer.fails("undo", { op }, "refused", "scope_limited");
  await buyer.ok("annotate", { sheet: "vendors", checks: [] });
  const update = { ...selectRow("vendors", 1), values: { credit_limit: 1 } };
  assert.doesNotMatch(
    JSON.stringify(await buyer.fails("update_rows", update, "validation", "check_failed")),
    /invoices/,
  );
});
