import assert from "node:assert/strict";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { addFormula, MONEY, selectRow, UNIQUE_NAME } from "./fixture.ts";

testWithClient("order lines give totals, tax and a customer balance", async (client) => {
  await client.createSheet("customers", { name: "text", tax_rate: { type: "number", scale: 4 } }, [
    { name: "Ada", tax_rate: 0.0825 },
    { name: "Bo", tax_rate: 0 },
  ], UNIQUE_NAME);
  await client.createSheet(
    "orders",
    { name: "text", customer: { references: "customers" }, paid: "boolean" },
    [
      { name: "A-1", customer: "Ada", paid: false },
      { name: "A-2", customer: "Ada", paid: true },
    ],
    UNIQUE_NAME,
  );
  await client.createSheet("lines", {
    sale: { references: "orders" },
    qty: "number",
    unit_price: MONEY,
    total: { formula: "qty * unit_price", scale: 2 },
  }, [
    { sale: "A-1", qty: 2.5, unit_price: 19.99 },
    { sale: "A-1", qty: 3, unit_price: 0.1 },
    { sale: "A-2", qty: 1, unit_price: 80 },
  ]);
  await addFormula(client, "orders", "subtotal", "sum(lines.total)");
  await addFormula(client, "orders", "tax", "subtotal * customer.tax_rate", { scale: 2 });
  await addFormula(
    client,
    "customers",
    "balance",
    "sum(orders.subtotal + orders.tax) filter (where not orders.paid)",
  );
  assert.deepEqual(await client.column("lines", "total"), [49.98, 0.3, 80]);
  assert.deepEqual(await client.column("orders", "tax"), [4.15, 6.6]);
  assert.deepEqual(await client.column("customers", "balance"), [54.43, 0]);

  const { op } = await client.data("update_rows", { ...selectRow("lines", 1), set: { qty: "qty + 1.5" } });
  assert.deepEqual(await client.column("customers", "balance"), [86.88, 0]);
  assert.deepEqual(await client.column("customers", "balance", { as_of: op - 1 }), [54.43, 0]);
});

testWithEnvironment("stock cannot go negative under five writer processes", async (environment) => {
  const owner = await environment.connectClient();
  await owner.createSheet("stock", { sku: "text", qty: "integer" }, [{ sku: "bolt", qty: 50 }], {
    checks: [{ name: "not_negative", expression: "qty >= 0" }],
  });
  const writers = [owner, ...await Promise.all([1, 2, 3, 4].map(() => environment.connectClient()))];
  const counts = await Promise.all(writers.map(async (writer) => {
    for (let count = 0;; count++) {
      const { error } = await writer.call("update_rows", {
        ...selectRow("stock", 1),
        set: { qty: "qty - 3" },
      });
      if (!error) continue;
      assert.equal(error.reason, "check_failed");
      return count;
    }
  }));
  assert.equal(counts.reduce((total, count) => total + count), 16);
  assert.deepEqual(await owner.column("stock", "qty"), [2]);
});
