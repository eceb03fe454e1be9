import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient("$or nests, and a write cannot hide an empty or fuzzy filter in it", async (client) => {
  await client.createSheet(
    "deals",
    { name: "text", size: "integer" },
    [["a", 1], ["b", 5], ["c", 9]].map(([name, size]) => ({ name, size })),
  );
  const where = {
    size: { gt: 0 },
    $or: [{ name: "a" }, { size: { gt: 2 }, $or: ["name=c", ["size", "lt", 3]] }],
  };
  assert.deepEqual(await client.column("deals", "name", { where }), ["a", "c"]);
  for (const $or of [[], [{}], { name: "a" }]) {
    await client.fails("query_rows", { sheet: "deals", where: { $or } }, "validation", "invalid_filter");
  }
  await client.fails(
    "delete_rows",
    { sheet: "deals", where: { $or: ["name~~a"] } },
    "refused",
    "fuzzy_write_filter",
  );
  await client.fails(
    "delete_rows",
    { sheet: "deals", where: { $or: [{ name: { not_in: [] } }] } },
    "refused",
    "empty_filter",
  );
});

testWithClient("relative times work in values and filters, but not in imported cells", async (client) => {
  const rows = [{ due: "today-31d", at: "now-2h", note: "today" }, { due: "today", at: "now+5m" }];
  await client.createSheet("tasks", { due: "date", at: "datetime", note: "text" }, rows);
  const [first] = await client.rows("tasks");
  assert.ok(Math.abs(Date.now() - 7_200_000 - Date.parse(first.at)) < 600_000);
  assert.equal(first.note, "today");
  assert.deepEqual(await client.column("tasks", "_id", { where: { due: { lt: "today-29d" } } }), [1]);
  assert.deepEqual(await client.column("tasks", "_id", { where: "at>now" }), [2]);
  await client.fails(
    "query_rows",
    { sheet: "tasks", where: { at: { lt: "now+5y" } } },
    "validation",
    "invalid_value",
  );
  await client.call("import", { sheet: "tasks", text: "due,note\ntoday,imported\n" });
  assert.deepEqual(
    await client.rows("tasks", { where: { note: "imported", due: { is_not_null: true } } }),
    [],
  );
});

testWithClient(
  "append_rows takes its rows from a SELECT",
  async (client) => {
    await client.createSheet(
      "sales",
      { who: "text", amount: "number" },
      [["a", 1], ["a", 2], ["b", 9]].map(([who, amount]) => ({ who, amount })),
    );
    await client.createSheet("totals", { who: "text", total: "number" }, [{ who: "a" }], {
      key_column: "who",
    });
    const sql = "SELECT who, sum(amount) AS total FROM sales WHERE amount > :low GROUP BY who ORDER BY who";
    const { appended, updated } = await client.data("append_rows", {
      sheet: "totals",
      sql,
      params: { low: 0 },
      on_duplicate: "update",
    });
    assert.deepEqual([appended, updated, await client.column("totals", "total")], [1, 1, [3, 9]]);
    await client.fails(
      "append_rows",
      { sheet: "totals", sql, rows: [{ who: "c" }] },
      "validation",
      "conflicting_arguments",
    );
  },
);

testWithClient("list_sheets returns each sheet's key column and columns", async (client) => {
  await client.createSheet("totals", { who: "text", total: "number" }, [], { key_column: "who" });
  const [{ key_column, columns }] = await client.data("list_sheets");
  assert.deepEqual([key_column, columns], ["who", ["who:text", "total:number"]]);
});
