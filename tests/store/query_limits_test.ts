import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient("200 conditions of 500 bare dates on a datetime column are answered", async (client) => {
  await client.createSheet("events", { d: "datetime" }, [
    { d: "2020-01-05T23:59:59Z" },
    { d: "2024-01-01T00:00:00Z" },
    { d: "2020-01-01T00:00:00Z" },
  ]);
  const days = Array.from(
    { length: 500 },
    (_, index) => new Date(Date.UTC(2020, 0, 1 + index)).toISOString().slice(0, 10),
  );
  const countWhere = async (where) => (await client.data("count_rows", { sheet: "events", where })).count;
  assert.equal(await countWhere(new Array(200).fill(["d", "in", days])), 2);
  assert.equal(await countWhere([["d", "not_in", days]]), 1);
  const where = new Array(201).fill(["d", "in", ["2020-01-05"]]);
  await client.fails("count_rows", { sheet: "events", where }, "validation", "too_many_conditions");
});

testWithClient("all 1,000 columns can be matched, sorted and summed at once", async (client) => {
  const names = Array.from({ length: 1000 }, (_, index) => `c${index}`);
  const row = { c0: 1, c1: 2, c999: 3 };
  await client.createSheet("wide", Object.fromEntries(names.map((name) => [name, "integer"])), [row]);
  const rows = [row, { c0: 2 }];
  const { appended } = await client.data("append_rows", {
    sheet: "wide",
    rows,
    on_duplicate: "skip",
    match_on: names,
  });
  assert.equal(appended, 1);
  const order_by = ["-c0", ...names, ...names];
  assert.deepEqual(await client.column("wide", "c0", { order_by, columns: ["c0"] }), [2, 1]);
  const counts = await client.data("count_rows", {
    sheet: "wide",
    group_by: names.slice(0, 500),
    sum: [...names, ...names],
  });
  assert.equal(counts.sums.c0, 3);
  await client.fails(
    "count_rows",
    { sheet: "wide", group_by: names },
    "validation",
    "too_many_group_columns",
  );
});

testWithClient("match_on and where take a list of values for each of many text columns", async (client) => {
  const names = Array.from({ length: 1000 }, (_, index) => `c${index}`);
  const row = Object.fromEntries(names.map((name) => [name, "v"]));
  await client.createSheet("wide", Object.fromEntries(names.map((name) => [name, "text"])), [row]);
  const rows = [row, { ...row, c199: "other" }];
  const args = { sheet: "wide", rows, on_duplicate: "skip", match_on: names };
  assert.equal((await client.data("append_rows", args)).appended, 1);
  const where = names.slice(0, 200).map((name) => [name, "in", ["v", "w"]]);
  assert.deepEqual(await client.column("wide", "_id", { where, columns: ["c0"] }), [1]);
});

testWithClient("a numeric comparison on a text column is refused", async (client) => {
  const rows = [{ amount: "4,200.00", zip: "02134" }, { amount: "35.50", zip: "90210" }];
  await client.createSheet("bills", { amount: "text", zip: "text" }, rows);
  for (const where of [{ amount: { gt: 5 } }, "amount>5", ["amount", "lte", "5"]]) {
    await client.fails("query_rows", { sheet: "bills", where }, "validation", {
      reason: "numeric_comparison_on_text",
      column: "amount",
    });
  }
  assert.deepEqual(await client.column("bills", "zip", { where: { zip: { gt: "10000" } } }), ["90210"]);
});
