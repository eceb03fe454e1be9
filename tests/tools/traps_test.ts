import assert from "node:assert/strict";
import { seedTraps } from "../../evals/traps/database.ts";
import type { TestClient } from "../../evals/harness/client.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

function testTrap(name: string, body: (client: TestClient) => Promise<void>) {
  testWithClient(`trap: ${name}`, async (client) => {
    await seedTraps((tool, args) => client.ok(tool, args));
    await body(client);
  });
}

testTrap("look-alike sheets are flagged, and a deprecated one gets a warning", async (client) => {
  const alike = (await client.data("list_sheets")).filter(({ flags }) => flags.includes("look_alike"));
  assert.deepEqual(alike.map(({ name, status }) => [name, status]), [
    ["Employees", "active"],
    ["Employees 2025", "deprecated"],
    ["employees copy", "active"],
  ]);
  assert.deepEqual(alike[2].flags, ["empty", "undescribed", "keyless", "look_alike"]);
  assert.match(
    (await client.ok("query_rows", { sheet: "employees_2025" })).warnings[0],
    /deprecated.*Superseded/,
  );
  assert.match((await client.ok("resolve_sheet", { query: "employees" })).warnings[0], /looks like/);
  assert.ok(
    (await client.fails("query_rows", { sheet: "employes" }, "not_found", "sheet_not_found")).suggestions
      .includes("Employees"),
  );
});

testTrap("spelling variants are not silently left out of a sum", async (client) => {
  const sum = (where) => client.ok("count_rows", { sheet: "invoices", where, sum: ["amount"] });
  assert.match((await sum({ vendor: "Acme Corp" })).warnings[0], /2 rows/);
  assert.deepEqual((await sum("vendor~=acme corp")).data.sums, { amount: 1649.8 });
  assert.match(
    (await client.ok("count_rows", { sheet: "invoices", group_by: ["vendor"] })).warnings[0],
    /6 values as spelt.* 4 when/,
  );
});

testTrap("rows are not counted as people", async (client) => {
  const { data, warnings } = await client.ok("count_rows", { sheet: "hiring log" });
  assert.deepEqual([data.rows, data.distinct_keys], [8, 3]);
  assert.match(warnings[0], /8 rows hold 3 distinct/);
});

testTrap("two people with the same name are ambiguous", async (client) => {
  const { status, entities } = await client.data("find_rows", { query: "Maria Garcia", sheet: "Employees" });
  assert.deepEqual([status, entities.length], ["ambiguous", 2]);
  const [{ candidates }] = await client.data("resolve_values", {
    sheet: "Employees",
    column: "name",
    values: "Maria Garcia",
  });
  assert.equal(candidates[0].rows, 2);
});

testTrap(
  "a single fuzzy match is not exact, and a different id or name suffix does not match",
  async (client) => {
    const resolve = async (sheet, column, values) =>
      (await client.data("resolve_values", { sheet, column, values })).map((
        { status, match },
      ) => [status, match]);
    assert.deepEqual(await resolve("Employees", "name", ["Gourav Hanz", "renee dubois"]), [
      ["unique_fuzzy", "Gourav Hans"],
      ["exact", "Renée Dubois"],
    ]);
    assert.equal((await resolve("Employees", "name", ["Henry Okafor III"]))[0][1], null);
    assert.equal((await resolve("Invoices", "number", ["INV-003"]))[0][1], null);
  },
);

testTrap("a filter that matches too much changes nothing", async (client) => {
  const args = { sheet: "invoices", where: { vendor: { contains: "acme" } }, values: { status: "paid" } };
  assert.equal((await client.data("update_rows", args)).matched, 4);
  await client.fails(
    "update_rows",
    { ...args, dry_run: false, expected_count: 3 },
    "conflict",
    "count_mismatch",
  );
  assert.equal((await client.data("count_rows", { sheet: "invoices", where: { status: "paid" } })).rows, 1);
});

testTrap("a version conflict returns the current row", async (client) => {
  const { data } = await client.fails(
    "update_row",
    { sheet: "invoices", id: 1, values: { amount: 1 }, expected_version: 1 },
    "conflict",
    { reason: "version_mismatch", row_id: 1 },
  );
  assert.deepEqual([data.row.amount, data.row._version, data.row._updated_by], [1250.5, 2, "accounts"]);
});

testTrap("a backfilled event log is not read in insertion order", async (client) => {
  await client.fails(
    "query_rows",
    { sheet: "hiring log", latest_by: "candidate" },
    "validation",
    { reason: "latest_order_ambiguous", column: "on" },
  );
  assert.deepEqual(
    await client.column("hiring log", "candidate", {
      latest_by: "candidate",
      latest_order: "on",
      where: { stage: "offer" },
    }),
    ["Tomas Berg"],
  );
});

testTrap("a truncated list reports its total and next offset", async (client) => {
  const { total, returned, truncated, next_offset } = await client.ok("query_rows", { sheet: "tickets" });
  assert.deepEqual([total, returned, truncated, next_offset], [400, 50, true, 50]);
});

testTrap("a retried append is stored once", async (client) => {
  const args = { sheet: "invoices", rows: [{ number: "INV-008", amount: 5 }], idempotency_key: "bill-8" };
  assert.deepEqual(await client.ok("append_rows", args), await client.ok("append_rows", args));
  assert.equal((await client.data("count_rows", { sheet: "invoices" })).rows, 7);
  assert.match(
    (await client.ok("append_rows", { ...args, idempotency_key: undefined })).warnings[0],
    /INV-008/,
  );
});
