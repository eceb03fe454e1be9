import assert from "node:assert/strict";
import { SMALL_SELECTION_ROWS } from "../../lib/store/queries/key_counts.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

const EVENTS = [
  { who: "Ada", stage: "applied", on: "2026-01-01", fee: 0.1 },
  { who: "Ada", stage: "hired", on: "2026-03-01", fee: 0.2 },
  { who: "Bo", stage: "offer", on: "2026-02-01" },
  { who: "Ada", stage: "screen", on: "2026-02-01" },
  { who: "ADA", stage: "applied" },
  { stage: "applied", on: "2026-01-01" },
];
const COLUMNS = { who: "text", stage: "text", on: "date", fee: "number" };

testWithClient("count_rows counts rows, keys, values, groups and sums", async (client) => {
  await client.createSheet("log", COLUMNS, EVENTS, { key_column: "who" });
  const all = await client.ok("count_rows", { sheet: "log", sum: "fee" });
  assert.deepEqual(all.data, { count: 6, rows: 6, distinct_keys: 3, sums: { fee: 0.3 } });
  assert.match(all.warnings.join(), /3 values as spelt.* 2 when.*6 rows hold 3 distinct/);
  assert.equal((await client.data("count_rows", { sheet: "log", distinct: "stage" })).count, 4);

  const grouped = await client.ok("count_rows", {
    sheet: "log",
    group_by: "stage",
    distinct: "who",
    limit: 2,
  });
  assert.deepEqual(grouped.data.groups, [{ value: "applied", count: 2 }, { value: "hired", count: 1 }]);
  assert.deepEqual([grouped.data.rows, grouped.total, grouped.next_offset], [6, 4, 2]);
  const pairs = await client.data("count_rows", {
    sheet: "log",
    group_by: ["who", "on"],
    where: { who: "Bo" },
  });
  assert.deepEqual(pairs.groups, [{ value: ["Bo", "2026-02-01"], count: 1 }]);
  await client.fails("count_rows", { sheet: "log", sum: "who" }, "validation", {
    reason: "not_summable",
    column: "who",
  });

  await client.ok("annotate", { sheet: "log", key_match: "normalized" });
  assert.equal((await client.data("count_rows", { sheet: "log" })).distinct_keys, 2);
  assert.deepEqual(await client.data("column_values", { sheet: "log", column: "who" }), [
    { value: "ADA", count: 4 },
    { value: "Bo", count: 1 },
    { value: null, count: 1 },
  ]);
});

testWithClient(
  "distinct_keys is exact on a large sheet, whether few or most keys are duplicates",
  async (client) => {
    const rows = Array.from({ length: SMALL_SELECTION_ROWS + 1000 }, (_, n) => ({ code: `k${n}`, n }));
    const duplicateRows = [
      { code: "k7", n: 9 },
      { code: "K8", n: 9 },
      { code: "K1", n: 9 },
      { code: "k9", n: 0 },
      { n: 9 },
    ];
    await client.createSheet("t", { code: "text", n: "integer" }, [...rows, ...duplicateRows], {
      key_column: "code",
    });
    const where = { n: { gte: 5 } };
    async function assertKeyCounts(keyMatch) {
      const { data, warnings } = await client.ok("count_rows", { sheet: "t", where, distinct: "code" });
      const [[all, exact, normalized]] = (await client.data("run_sql", {
        sql: "SELECT count(*), count(DISTINCT code), count(DISTINCT norm(code)) FROM t WHERE n >= 5",
      })).rows;
      const keys = { exact, normalized }[keyMatch];
      assert.deepEqual(data, { count: keys, rows: all, distinct_keys: keys });
      const variantCounts = warnings.filter((each) =>
        each.includes(`${exact} values as spelt`) && each.includes(`but ${normalized} `)
      );
      assert.equal(variantCounts.length, keyMatch === "exact" ? 1 : 0);
    }
    await assertKeyCounts("exact");
    await client.ok("append_rows", { sheet: "t", rows: [{ code: "K20", n: 9 }] });
    await assertKeyCounts("exact");
    await client.ok("annotate", { sheet: "t", key_match: "normalized" });
    await assertKeyCounts("normalized");
    await client.ok("append_rows", { sheet: "t", rows });
    await assertKeyCounts("normalized");
  },
);

testWithClient("describe_sheet's statistics are exact for every type, and follow writes", async (client) => {
  const columns = {
    x: "number",
    n: "integer",
    ok: "boolean",
    on: "date",
    at: "datetime",
    stage: { options: ["a", "b"] },
  };
  const filler = Array.from({ length: 600 }, (_, n) => ({ n: n % 300 }));
  await client.createSheet("t", columns, [
    { x: 0.3, n: Number.MAX_SAFE_INTEGER, ok: true, on: "2026-02-01", at: "2026-02-01", stage: "b" },
    ...filler,
    { x: 0.1 + 0.2, n: -10, ok: false, on: "2025-12-31", stage: "a" },
    { x: -1e-300, ok: true, on: "2026-02-01", stage: "b" },
  ]);
  const stats = async () =>
    (await client.data("describe_sheet", { sheet: "t" })).columns.map(({ stats }) => stats);
  const midnight = "2026-02-01T00:00:00.000Z";
  assert.deepEqual(await stats(), [
    { nulls: 600, distinct: 3, min: -1e-300, max: 0.1 + 0.2 },
    { nulls: 1, distinct: 302, min: -10, max: Number.MAX_SAFE_INTEGER },
    { nulls: 600, distinct: 2, top: [{ value: true, count: 2 }, { value: false, count: 1 }] },
    { nulls: 600, distinct: 2, min: "2025-12-31", max: "2026-02-01" },
    { nulls: 602, distinct: 1, min: midnight, max: midnight },
    { nulls: 600, distinct: 2, top: [{ value: "b", count: 2 }, { value: "a", count: 1 }] },
  ]);

  await client.ok("update_column", { sheet: "t", column: "stage", rename_values: { b: "c" } });
  await client.ok("delete_rows", { sheet: "t", where: "_id>1", dry_run: false, expected_count: 602 });
  await client.ok("update_row", { sheet: "t", id: 1, values: { x: null, on: null }, expected_version: 2 });
  const [x, , ok, on, , stage] = await stats();
  assert.deepEqual([x, on], [{ nulls: 1, distinct: 0 }, { nulls: 1, distinct: 0 }]);
  assert.deepEqual([ok.top, stage.top], [[{ value: true, count: 1 }], [{ value: "c", count: 1 }]]);
});

testWithClient(
  "latest_by keeps each entity's latest row, and requires latest_order if dates differ from insertion order",
  async (client) => {
    await client.createSheet("log", COLUMNS, EVENTS, { key_column: "who" });
    const readLatestIds = (args) => client.column("log", "_id", { latest_by: "who", ...args });
    await client.fails("query_rows", { sheet: "log", latest_by: "who" }, "validation", {
      reason: "latest_order_ambiguous",
      column: "on",
    });
    assert.deepEqual(await readLatestIds({ latest_order: "on" }), [2, 3, 5, 6]);
    assert.deepEqual(await readLatestIds({ latest_order: "_id" }), [3, 4, 5, 6]);
    assert.deepEqual(await readLatestIds({ latest_order: "on", where: { stage: "screen" } }), []);

    await client.ok("annotate", { sheet: "log", time_column: "on", key_match: "normalized" });
    assert.deepEqual(await readLatestIds({}), [2, 3, 6]);
    await client.ok("append_rows", { sheet: "log", rows: [{ who: "Bo", stage: "hired", on: "2026-02-01" }] });
    assert.equal(
      (await client.data("count_rows", { sheet: "log", latest_by: "who", where: { stage: "hired" } })).count,
      2,
    );
  },
);

testWithClient(
  "describe_sheet gives each column's definition and statistics, and follows writes",
  async (client) => {
    await client.createSheet("log", COLUMNS, EVENTS, { key_column: "who", description: "One row an event." });
    const { data, warnings } = await client.ok("describe_sheet", { sheet: "log" });
    assert.deepEqual([data.rows, data.key_column, data.flags], [6, "who", []]);
    assert.match(warnings[0], /key who repeats/);
    assert.deepEqual(data.columns[0].stats.variants, [["ADA", "Ada"]]);
    assert.deepEqual(data.columns[1].stats.top[0], { value: "applied", count: 3 });
    assert.deepEqual(data.columns[2], {
      name: "on",
      type: "date",
      stats: { nulls: 1, distinct: 3, min: "2026-01-01", max: "2026-03-01" },
    });

    await client.ok("delete_rows", { sheet: "log", where: { _id: 5 }, dry_run: false, expected_count: 1 });
    assert.deepEqual((await client.data("describe_sheet", { sheet: "log" })).columns[0].stats, {
      nulls: 1,
      distinct: 2,
      top: [{ value: "Ada", count: 3 }, { value: "Bo", count: 1 }],
    });
  },
);

testWithClient(
  "history lists row and schema changes with their actors, and can be filtered",
  async (client) => {
    await client.createSheet("t", { a: "text", b: "boolean" }, [{ a: "x" }, { a: "007", b: true }]);
    await client.ok("update_row", {
      sheet: "t",
      id: 1,
      values: { a: "5", b: false },
      expected_version: 1,
      actor: "eve",
    });
    await client.ok("update_column", { sheet: "t", column: "a", name: "n", type: "integer" });
    await client.ok("delete_rows", { sheet: "t", where: { n: 7 }, dry_run: false, expected_count: 1 });
    const readChanges = async (args) =>
      (await client.data("history", args)).map((
        { op, row_id, before, after },
      ) => [op, row_id, before, after]);

    assert.deepEqual(await readChanges({ sheet: "t", row_id: 2 }), [
      [5, 2, { n: 7, b: true }, null],
      [4, 2, { a: "007" }, { n: 7 }],
      [2, 2, null, { a: "007", b: true }],
    ]);
    assert.deepEqual(await readChanges({ actor: "eve" }), [[
      3,
      1,
      { a: "x", b: null },
      { a: "5", b: false },
    ]]);
    assert.deepEqual(await readChanges({ op: 2 }), [[2, null, null, { rows: 2, first_id: 1, last_id: 2 }]]);
    assert.deepEqual((await readChanges({ op: 4 })).at(-1), [
      4,
      null,
      { name: "a", type: "text" },
      { name: "n", type: "integer" },
    ]);
    assert.equal((await client.ok("history", { since: 4 })).total, 1);
    assert.equal((await client.ok("history", { since: "2020-01-01", limit: 1 })).total, 7);
    assert.deepEqual((await client.data("get_row", { sheet: "t", id: 1 })).history.map(({ op }) => op), [
      4,
      3,
      2,
    ]);
    await client.fails("get_row", { sheet: "t", id: 2 }, "not_found", { reason: "row_not_found", row_id: 2 });
    await client.fails("history", { row_id: 1 }, "validation", "row_id_without_sheet");
  },
);

testWithClient(
  "as_of takes an operation or a time, with filters, counts and the columns of the time",
  async (client) => {
    await client.createSheet("t", { code: "text", old: "text" }, [{ code: "007", old: "kept" }]);
    const [{ at: timestamp }] = await client.data("history", { limit: 1 });
    await new Promise((resolve) => setTimeout(resolve, 5));
    await client.ok("update_column", { sheet: "t", column: "code", type: "integer" });
    await client.ok("drop", { sheet: "t", column: "old", dry_run: false });
    await client.ok("append_rows", { sheet: "t", rows: [{ code: 8 }] });

    for (const as_of of [2, "2", timestamp]) {
      assert.deepEqual(await client.rows("t", { as_of, where: { code: "007" } }), [{
        _id: 1,
        _version: 1,
        code: "007",
        old: "kept",
      }]);
      assert.equal((await client.data("count_rows", { sheet: "t", as_of })).rows, 1);
    }
    assert.deepEqual(await client.column("t", "code", { as_of: "2999-01-01" }), [7, 8]);
    await client.fails("query_rows", { sheet: "t", as_of: "2001-01-01" }, "not_found", "sheet_not_found");
    await client.fails("query_rows", { sheet: "t", as_of: 99 }, "not_found", "unknown_operation");
    await client.fails("query_rows", { sheet: "t", as_of: "lately" }, "validation", "invalid_point_in_time");
  },
);
