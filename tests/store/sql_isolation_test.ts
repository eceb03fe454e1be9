/** A caller with a sheet scope must learn nothing from SQL about the contents or existence of anything outside it. */
import * as fc from "fast-check";
import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { runRead } from "../../lib/store/context.ts";
import { CallerQuery } from "../../lib/store/sql/caller_query.ts";
import { createTestStore, openTestStore } from "../postgres/engines.ts";

const SEED = Number(Deno.env.get("KARDEX_TEST_SEED") ?? 1);
const QUERY_COUNT = Number(Deno.env.get("KARDEX_TEST_RUNS") ?? 5) * 100;
const SECRET = "s3cret";

/** Opens a database with the sheet `notes`, and `salaries` if `salaryRows` is given. Only `notes` is in scope. */
async function openScopedStore(environment, name, salaryRows?) {
  const owner = ENGINE === "sqlite"
    ? await openTestStore(environment, `${environment.directory}/${name}.db`)
    : await openTestStore(environment, environment.db, { workspace: name });
  const columns = [{ name: "name" }, { name: "pay", type: "integer" }];
  await owner.data("create_sheet", { name: "notes", columns, key_column: "name" });
  await owner.data("append_rows", {
    sheet: "notes",
    rows: [{ name: "ann", pay: 1 }, { name: "bob", pay: 2 }],
  });
  if (salaryRows) {
    await owner.data("create_sheet", { name: "salaries", columns, key_column: "name" });
    await owner.data("append_rows", { sheet: "salaries", rows: salaryRows });
  }
  return { owner, ...createTestStore({ ...owner, caller: { actor: "scoped", sheetIds: new Set([1]) } }) };
}

const table = fc.oneof(
  { weight: 5, arbitrary: fc.constant("notes") },
  {
    weight: 3,
    arbitrary: fc.constantFrom("salaries", "SALARIES", '"salaries"', "main.salaries", "'salaries'"),
  },
  {
    weight: 1,
    arbitrary: fc.constantFrom(
      "_tokens",
      "_sheets",
      "_columns",
      "_keys_2",
      "sqlite_schema",
      "pg_class",
      "dbstat",
    ),
  },
  {
    weight: 2,
    arbitrary: fc.constantFrom(
      "pragma_table_list",
      "pragma_table_info('salaries')",
      "pragma_index_list('salaries')",
      `json_each('{"a": 1}')`,
      "generate_series(1, 2)",
    ),
  },
);
const selectList = fc.constantFrom("name", "name", "name, pay", "count(*)", "1", "nope");
const { query } = fc.letrec((tie) => ({
  source: fc.oneof(
    { maxDepth: 2 },
    table,
    table,
    fc.constant("(SELECT CAST(NULL AS text) AS name, CAST(NULL AS integer) AS pay)"),
    tie("query").map((inner) => `(${inner})`),
  ),
  from: fc.oneof(
    tie("source").map((source) => `${source} a`),
    fc.tuple(
      tie("source"),
      fc.constantFrom("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"),
      tie("source"),
      fc.constantFrom("USING (name)", "USING (name, pay)", "ON true", "NATURAL"),
    ).map(([left, join, right, condition]) =>
      condition === "NATURAL"
        ? `${left} a NATURAL ${join} ${right} b`
        : `${left} a ${join} ${right} b ${condition}`
    ),
  ),
  select: fc.tuple(selectList, tie("from")).map(([list, from]) => `SELECT ${list} FROM ${from}`),
  query: fc.oneof(
    { maxDepth: 2 },
    tie("select"),
    fc.tuple(tie("select"), fc.constantFrom("EXISTS", "false AND EXISTS", "'ann' IN"), tie("select"))
      .map(([outer, operator, inner]) => `${outer} WHERE ${operator} (${inner})`),
    fc.tuple(tie("select"), fc.constantFrom("UNION ALL", "EXCEPT"), tie("select")).map((parts) =>
      parts.join(" ")
    ),
    fc.tuple(
      fc.constantFrom("salaries", "_tokens", "c"),
      fc.constantFrom("", "MATERIALIZED"),
      tie("select"),
      tie("select"),
    )
      .map(([name, hint, definition, body]) => `WITH ${name} AS ${hint} (${definition}) ${body}`),
  ),
}));

testWithEnvironment("no reply to a generated query depends on a hidden sheet", async (environment) => {
  const stores = [
    await openScopedStore(environment, "absent"),
    await openScopedStore(environment, "small", [{ name: SECRET, pay: 7 }]),
    await openScopedStore(environment, "large", [{ name: "ann", pay: 1 }, { name: `${SECRET}2`, pay: 9 }]),
  ];
  const outcomes = new Map();
  for (const shape of await fc.sample(query, { seed: SEED, numRuns: QUERY_COUNT })) {
    const sql = `SELECT * FROM (${shape}) q ORDER BY 1`;
    const [expected, ...others] = await Promise.all(stores.map(({ run }) => run("run_sql", { sql })));
    for (const actual of others) assert.deepEqual({ sql, ...actual }, { sql, ...expected });
    const outcome = expected.error?.reason ?? "ok";
    outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
  }
  assert.ok(!outcomes.has("internal_error"));
  assert.ok(outcomes.get("ok") > QUERY_COUNT / 20, JSON.stringify([...outcomes]));
  assert.ok(outcomes.get("unknown_table") > QUERY_COUNT / 20, JSON.stringify([...outcomes]));
});

testWithEnvironment(
  "USING and NATURAL joins read no hidden or internal table, in any tool",
  async (environment) => {
    const { run } = await openScopedStore(environment, "joins", [{ name: SECRET, pay: 7 }]);
    const tables = ["salaries", "_tokens", "_sheets", "sqlite_schema", "pragma_table_list", "dbstat"];
    for (
      const join of tables.flatMap((name) => [`FULL JOIN ${name} USING (name)`, `NATURAL FULL JOIN ${name}`])
    ) {
      const sql = `SELECT 1 AS _id, name FROM (SELECT CAST(NULL AS text) AS name) x ${join}`;
      for (const [tool, args] of [
        ["run_sql", { sql }],
        ["export", { sql }],
        ["update_rows", { sheet: "notes", sql }],
      ]) {
        assert.equal((await run(tool, args)).error?.reason, "unknown_table", `${tool}: ${sql}`);
      }
    }
  },
);

testWithEnvironment("a CTE may have the name of a hidden sheet", async (environment) => {
  const { data } = await openScopedStore(environment, "cte", [{ name: SECRET, pay: 7 }]);
  const sql = "WITH salaries AS MATERIALIZED (SELECT name FROM notes) SELECT count(*) FROM salaries";
  assert.deepEqual((await data("run_sql", { sql })).rows, [[2]]);
});

testWithEnvironment(
  "a waiting query does not read a hidden sheet that took its table's name",
  async (environment) => {
    const scoped = await openScopedStore(environment, "race");
    const pending = await runRead(
      scoped,
      (context) => CallerQuery.prepare(context, { sql: "SELECT name FROM notes" }),
    );
    await scoped.owner.data("drop", { sheet: "notes", dry_run: false });
    await scoped.owner.data("create_sheet", { name: "notes", columns: [{ name: "name" }] });
    await assert.rejects(pending.readPage({ offset: 0, limit: 1 }), { reason: "schema_changed" });
  },
);
