import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

const buildColumns = (count) =>
  Array.from({ length: count }, (_, n) => ({
    name: `column_${n}`,
    description: "What this column holds. ".repeat(4),
  }));

testWithClient(
  "a long list is truncated between items, and can be paged to its end",
  async (client) => {
    await client.createSheet(
      "t",
      { text: "text", json: "json" },
      Array.from({ length: 300 }, (_, n) => ({ text: `${n} ${"é".repeat(200)}` })),
    );
    const seen = [];
    for (let offset = 0; offset !== null;) {
      const page = await client.ok("query_rows", { sheet: "t", limit: 1000, offset });
      assert.deepEqual([page.total, page.returned, page.warnings], [300, page.data.rows.length, []]);
      assert.equal(page.cut, undefined);
      seen.push(...page.data.rows.map(([id]) => id));
      offset = page.next_offset;
    }
    assert.deepEqual(seen, Array.from({ length: 300 }, (_, n) => n + 1));
  },
);

testWithClient(
  "a long cell is truncated and marked",
  async (client) => {
    await client.createSheet("t", { text: "text", json: "json" });
    await client.ok("append_rows", {
      sheet: "t",
      rows: [{ text: `${"😀".repeat(100_000)}end`, json: Array(50_000).fill(7) }],
    });
    const reads = { query_rows: {}, get_row: { id: 1 }, history: { limit: 1 } };
    for (const [tool, args] of Object.entries(reads)) {
      const { data, warnings, cut } = await client.ok(tool, { sheet: "t", ...args });
      assert.deepEqual(cut, ["values"]);
      assert.match(JSON.stringify(data), /😀…\[cut from 200003\].*7,"…\[cut \d+ more\]"/u, tool);
      assert.match(warnings.at(-1), /substr/);
    }
    assert.deepEqual(
      (await client.data("run_sql", { sql: "SELECT substr(text, 100000) FROM t" })).rows,
      [["😀end"]],
    );
  },
);

testWithClient(
  "100 sheets of 50 described columns fit in one list_sheets reply",
  async (client) => {
    for (let n = 0; n < 100; n++) {
      await client.ok("create_sheet", {
        name: `Topic ${n.toString(26).replace(/\d/g, (d) => "qrstuvwxyz"[d])}`,
        columns: buildColumns(50),
      });
    }
    const listed = await client.ok("list_sheets");
    assert.deepEqual([listed.returned, listed.truncated], [100, false]);
  },
);

testWithClient(
  "a sheet of 1,000 columns can be written and read, and one more is refused",
  async (client) => {
    await client.fails(
      "create_sheet",
      { name: "wide", columns: buildColumns(1001) },
      "validation",
      "invalid_column_count",
    );
    await client.ok("create_sheet", { name: "wide", columns: buildColumns(1000) });
    await client.fails(
      "add_column",
      { sheet: "wide", column: { name: "one_more" } },
      "validation",
      "invalid_column_count",
    );
    await client.ok("append_rows", {
      sheet: "wide",
      rows: Array(3).fill(Object.fromEntries(buildColumns(1000).map(({ name }) => [name, "v"]))),
    });
    assert.equal((await client.rows("wide"))[2].column_999, "v");
    let described = 0;
    for (let offset = 0; offset !== null;) {
      const page = await client.ok("describe_sheet", { sheet: "wide", offset });
      described += page.data.columns.length;
      offset = page.next_offset;
    }
    assert.equal(described, 1000);
  },
);

testWithClient("each input limit accepts its maximum and refuses one more", async (client) => {
  await client.createSheet("t", { text: "text", json: "json" });
  const append = (rows) => ({ sheet: "t", rows });
  const buildNestedArray = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  const limits = [
    [10_000, "invalid_row_count", (n) => Array(n).fill({ text: "x" })],
    [2 ** 20, "invalid_value", (n) => [{ text: "x".repeat(n) }]],
    [64, "invalid_value", (n) => [{ json: buildNestedArray(n) }]],
  ] as const;
  for (const [limit, reason, buildRows] of limits) {
    await client.ok("append_rows", append(buildRows(limit)));
    await client.fails("append_rows", append(buildRows(limit + 1)), "validation", reason);
  }
  assert.equal((await client.ok("query_rows", { sheet: "t", limit: 1000 })).returned, 1000);
  assert.equal(
    (await client.data("append_rows", append(Array(14).fill({ text: "y".repeat(1e6) })))).appended,
    14,
  );
});

testWithClient("an error that repeats a very long column name fits the response limit", async (client) => {
  await client.createSheet("t", { text: "text" });
  const where = { ["x".repeat(100_000)]: 1 };
  await client.fails("query_rows", { sheet: "t", where }, "not_found", "column_not_found");
});

testWithClient("a row list too wide for a response omits whole columns, with a warning", async (client) => {
  const names = Array.from({ length: 1000 }, (_, n) => `a_rather_long_name_for_a_column_of_this_sheet_${n}`);
  await client.createSheet("wide", Object.fromEntries(names.map((name) => [name, "integer"])), [{
    [names[0]]: 1,
  }]);
  const { data: { columns, rows }, warnings, cut } = await client.ok("query_rows", { sheet: "wide" });
  assert.deepEqual([columns.slice(2), rows[0].length], [names.slice(0, columns.length - 2), columns.length]);
  assert.match(warnings[0], /of 1002 columns/);
  assert.deepEqual([cut, warnings.length], [["columns"], 1]);
});
