import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

const PIVOT = { rows: ["vendor"], column: "month", value: "amount" };

function createInvoices(client) {
  return client.createSheet("invoices", { vendor: "text", day: "date", amount: "number", paid: "boolean" }, [
    { vendor: "Bolt", day: "2026-02-03", amount: 0.1, paid: true },
    { vendor: "Acme", day: "2026-02-10", amount: 20, paid: false },
    { vendor: "Bolt", day: "2026-02-20", amount: 0.2, paid: true },
    { vendor: "Acme", day: "2026-01-05", amount: 10.5, paid: true },
    { vendor: "Cog", amount: 7 },
  ]);
}

testWithClient("recipe: a pivot by month and vendor", async (client) => {
  await createInvoices(client);
  const sql =
    "SELECT vendor, month(day) AS month, sum(amount) AS amount FROM invoices GROUP BY 1, 2 ORDER BY 1";
  const { data, warnings } = await client.ok("run_sql", { sql, pivot: PIVOT });
  assert.deepEqual(data, {
    columns: ["vendor", "2026-01", "2026-02", "(empty)"],
    rows: [["Acme", 10.5, 20, null], ["Bolt", null, 0.3, null], ["Cog", null, null, 7]],
  });
  assert.deepEqual(warnings, []);
  const page = await client.ok("run_sql", { sql, pivot: PIVOT, limit: 1, offset: 1 });
  assert.deepEqual([page.data.rows, page.total, page.next_offset], [[data.rows[1]], 3, 2]);
});

testWithClient("a pivot sums the numbers of one cell, and says so", async (client) => {
  await createInvoices(client);
  const pivot = { rows: ["vendor"], column: "paid", value: "amount" };
  const { data, warnings } = await client.ok("run_sql", {
    sql: "SELECT * FROM invoices ORDER BY _id",
    pivot,
  });
  assert.deepEqual(data.columns, ["vendor", "false", "true", "(empty)"]);
  assert.deepEqual(data.rows[0], ["Bolt", null, 0.3, null]);
  assert.equal(warnings.length, 1);
});

testWithClient("a pivot's headers stay distinct from each other and from its row columns", async (client) => {
  const sql = "SELECT 1 AS k, column1 AS h, 2 AS v FROM (VALUES ('K'), ('a'), ('A')) t";
  const { columns } = await client.data("run_sql", { sql, pivot: { rows: ["k"], column: "h", value: "v" } });
  assert.deepEqual(columns, ["k", "A", "K_2", "a_2"]);
});

testWithClient("an invalid or oversized pivot is rejected", async (client) => {
  await createInvoices(client);
  const sql = "SELECT * FROM invoices";
  await client.fails("run_sql", { sql, pivot: PIVOT }, "validation", {
    reason: "unknown_column",
    column: "month",
  });
  await client.fails(
    "run_sql",
    { sql, pivot: { ...PIVOT, column: "vendor" } },
    "validation",
    "invalid_pivot",
  );
  await client.fails(
    "run_sql",
    { sql, pivot: { ...PIVOT, column: "paid", value: "day" } },
    "validation",
    "invalid_pivot",
  );
  const wide = "SELECT 1 AS vendor, value AS month, 1 AS amount FROM generate_series(1, 501)";
  await client.fails("run_sql", { sql: wide, pivot: PIVOT }, "refused", "pivot_too_large");
});
