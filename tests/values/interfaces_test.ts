/** The multi_select, email, url and duration types, and currency, through the tools. */
import assert from "node:assert/strict";
import { describeColumn, testInProcess } from "../formulas/fixture.ts";

const COLUMNS = {
  mail: "email",
  value: { type: "multi_select", options: ["vip", "b2b", "eu"] },
  site: "url",
  lap: "duration",
  fee: { type: "number", scale: 2, currency: "EUR" },
};
const ROWS = [
  { mail: "Jo.Ann@x.com", value: ["vip", "b2b"], site: "https://x.com", lap: "0:31:30", fee: 5 },
  { mail: "jo-ann@x.com", value: ["b2b"], site: null, lap: "26:02:03.500", fee: 1200.5 },
  { mail: "JO.ANN@x.com", value: ["eu"], site: null, lap: "0:09:00", fee: null },
  { mail: null, value: null, site: null, lap: null, fee: 0 },
];

async function expectMatches(client, cases) {
  for (const [where, expected] of cases) {
    assert.deepEqual(await client.column("people", "_id", { where }), expected, JSON.stringify(where));
  }
}

testInProcess("filters on a multi_select test its elements", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS);
  await expectMatches(client, [
    [{ value: "B2B" }, [1, 2]],
    [{ value: ["vip", "eu"] }, [1, 3]],
    [{ value: { has_any: ["vip", "eu"] } }, [1, 3]],
    [{ value: { has_all: ["vip", "b2b"] } }, [1]],
    [{ value: { has_all: "vip, b2b" } }, [1]],
    [{ value: { has_any: [] } }, []],
    [{ value: { eq: ["b2b"] } }, [2]],
    [{ value: { ne: "b2b" } }, [3, 4]],
    [{ value: { not_in: ["vip", "eu"] } }, [2, 4]],
    [{ value: null }, [4]],
  ]);
  const query = (where) => ({ sheet: "people", where });
  assert.equal(
    (await client.fails("query_rows", query({ value: "vipp" }), "validation")).suggestions[0],
    "vip",
  );
  await client.fails("query_rows", query({ mail: { has_any: ["a"] } }), "validation", "unsupported_operator");
  await client.fails("delete_rows", query({ value: { has_all: [] } }), "validation");
});

testInProcess("an error shows a key in its API form", async (client) => {
  await client.createSheet("laps", { lap: "duration", note: "text" }, [
    { lap: "0:31:30" },
    { lap: "0:09:00" },
  ], {
    key_column: "lap",
    unique_key: true,
  });
  await client.createSheet("runs", { lap: { type: "duration", references: "laps" } });
  await client.fails("append_rows", { sheet: "laps", rows: [{ lap: "9m" }] }, "conflict", /"0:09:00"/);
  await client.fails("append_rows", { sheet: "runs", rows: [{ lap: "1h" }] }, "validation", /"1:00:00"/);
  await client.fails(
    "update_rows",
    { sheet: "laps", rows: [{ lap: "1h", note: "x" }] },
    "not_found",
    /"1:00:00"/,
  );
  const update = { sheet: "laps", id: 1, values: { lap: "9m" }, expected_version: 1 };
  await client.fails("update_row", update, "conflict", /"0:09:00"/);
});

testInProcess("a multi_select follows its options, and a merge takes the union", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS);
  const column = { sheet: "people", column: "value" };
  assert.deepEqual((await describeColumn(client, "people", "value")).stats, {
    nulls: 1,
    distinct: 3,
    top: [{ value: "b2b", count: 2 }, { value: "eu", count: 1 }, { value: "vip", count: 1 }],
  });
  await client.fails("update_column", { ...column, options: ["vip", "eu"] }, "refused");
  await client.fails("annotate", { sheet: "people", key_column: "value" }, "validation");
  await client.ok("update_column", { ...column, options: ["eu", "b2b", "vip"] });
  const { op } = await client.data("update_column", { ...column, rename_values: { b2b: "trade" } });
  await expectMatches(client, [[{ value: { eq: ["vip", "trade"] } }, [1]]]);
  await client.ok("undo", { op });
  await client.ok("merge_rows", {
    sheet: "people",
    groups: [{ keep_id: 1, merge_ids: [3] }],
    dry_run: false,
  });
  assert.deepEqual(await client.column("people", "value"), [["eu", "b2b", "vip"], ["b2b"], null]);
});

testInProcess("email addresses are filtered and grouped ignoring case, and nothing else", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS);
  await expectMatches(client, [
    [{ mail: "jo.ann@X.com" }, [1, 3]],
    [{ mail: { normalized_eq: "jo.ann@X.com" } }, [1, 3]],
    [{ mail: { not_in: ["jo.ann@x.com", "a@x.com"] } }, [2, 4]],
  ]);
  const counts = await client.data("count_rows", { sheet: "people", group_by: ["mail"] });
  assert.deepEqual(counts.groups.map(({ count }) => count), [2, 1, 1]);
  assert.equal((await client.data("count_rows", { sheet: "people", distinct: "mail" })).count, 2);
  assert.equal((await describeColumn(client, "people", "mail")).stats.distinct, 2);
});

testInProcess("an email key ignores case without a key_match", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS.slice(0, 2), { key_column: "mail", unique_key: true });
  await client.fails("append_rows", { sheet: "people", rows: [ROWS[2]] }, "conflict");
  await client.ok("append_rows", { sheet: "people", rows: [ROWS[2]], on_duplicate: "update" });
  assert.deepEqual(await client.column("people", "lap"), ["0:09:00", "26:02:03.500"]);
  await expectMatches(client, [[{ mail: "jo.ann@X.COM" }, [1]]]);

  await client.createSheet("notes", {
    person: { type: "email", references: "people" },
    lap: { formula: "person.lap" },
  }, [
    { person: "JO-ANN@x.com" },
  ]);
  assert.deepEqual(await client.column("notes", "lap"), ["26:02:03.500"]);
});

testInProcess("durations sort, compare and add up as time, and are seconds in SQL", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS);
  assert.deepEqual(
    await client.column("people", "_id", { where: { lap: { gt: "10m" } }, order_by: ["-lap"] }),
    [2, 1],
  );
  assert.deepEqual((await client.data("count_rows", { sheet: "people", sum: ["lap"] })).sums, {
    lap: "26:42:33.500",
  });
  const stats = { nulls: 1, distinct: 3, min: "0:09:00", max: "26:02:03.500" };
  assert.deepEqual((await describeColumn(client, "people", "lap")).stats, stats);
  assert.deepEqual((await client.data("run_sql", { sql: "SELECT lap FROM people WHERE lap < 600" })).rows, [[
    540,
  ]]);
});

testInProcess("a column's currency is enforced, described and undoable", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS);
  const append = (fee) => ({ sheet: "people", rows: [{ fee }] });
  await client.fails("append_rows", append("$5"), "validation", { column: "fee" });
  await client.ok("append_rows", append("5 €"));
  const column = { sheet: "people", column: "fee" };
  await client.fails("update_column", { ...column, currency: "EURO" }, "validation", "invalid_currency");
  await client.fails(
    "update_column",
    { ...column, column: "site", currency: "EUR" },
    "validation",
    "unsupported_setting",
  );
  const { op } = await client.data("update_column", { ...column, currency: "usd" });
  assert.equal((await describeColumn(client, "people", "fee")).currency, "USD");
  await client.ok("undo", { op });
  assert.equal((await describeColumn(client, "people", "fee")).currency, "EUR");
});

testInProcess("each type survives an export and an import, in every format", async (client) => {
  await client.createSheet("people", COLUMNS, ROWS.slice(0, 3));
  for (const format of ["csv", "jsonl", "xlsx"]) {
    const path = `people.${format}`;
    await client.ok("export", { sheet: "people", path });
    await client.createSheet(format, COLUMNS);
    await client.ok("import", { path, sheet: format, dry_run: false });
    assert.deepEqual(await client.rows(format), await client.rows("people"), format);
  }
});
