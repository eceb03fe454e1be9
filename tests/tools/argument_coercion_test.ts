import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient("arguments sent as JSON strings, or in another letter case, are coerced", async (client) => {
  await client.ok("create_sheet", {
    name: 2026,
    columns: '[{"name":"a","type":"Integer","required":null}]',
    unique_key: "false",
    key_column: null,
  });
  await client.ok("append_rows", { sheet: "2026", rows: '[{"a":1},{"a":2}]' });
  await client.ok("append_rows", { sheet: "2026", rows: ['{"a":3}'] });
  assert.deepEqual(
    await client.column("2026", "a", {
      where: '{"a":{"gt":1}}',
      limit: "1",
      offset: "1",
      order_by: "a",
      as_of: null,
    }),
    [3],
  );
});

testWithClient("unknown, missing and invalid arguments are errors", async (client) => {
  await client.createSheet("2026", { a: "integer" }, [{ a: 1 }, { a: 2 }, { a: 3 }]);
  assert.deepEqual(
    (await client.fails("query_rows", { sheet: "2026", wehre: {} }, "validation", "unknown_argument"))
      .suggestions,
    ["where"],
  );
  await client.fails(
    "update_row",
    { sheet: "2026", id: 1, values: { a: 1 } },
    "validation",
    "missing_argument",
  );
  for (const limit of [0, -1, 1.5, "many", 1001]) {
    await client.fails(
      "query_rows",
      { sheet: "2026", limit },
      "validation",
      limit === 1001 ? "limit_too_large" : "invalid_argument",
    );
  }
  await client.fails(
    "delete_rows",
    { sheet: "2026", where: null, dry_run: false, expected_count: 3 },
    "refused",
    "empty_filter",
  );
});

testWithClient("a strict client's nulls clear nothing, and an empty string does", async (client) => {
  await client.createSheet("t", { k: { default: "x" } }, [], { key_column: "k" });
  const { tools } = await client.client.listTools();
  const callWithNulls = (tool, args) => {
    const { properties } = tools.find(({ name }) => name === `kardex_${tool}`).inputSchema;
    return client.ok(tool, {
      ...Object.fromEntries(Object.keys(properties).map((name) => [name, null])),
      sheet: "t",
      ...args,
    });
  };
  const readSettings = async () => {
    const { key_column, columns } = await client.data("describe_sheet", { sheet: "t" });
    return [key_column, columns[0].default];
  };
  await callWithNulls("annotate", { description: "d" });
  await callWithNulls("update_column", { column: "k", description: "d" });
  assert.deepEqual(await readSettings(), ["k", "x"]);
  await callWithNulls("annotate", { key_column: "" });
  await callWithNulls("update_column", { column: "k", default: "" });
  assert.deepEqual(await readSettings(), [null, undefined]);
});
