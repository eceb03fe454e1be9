/** In a large database, scans run where they block nobody, and can be timed out and cancelled. */
import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { fetchAll, sql } from "../../lib/db/sql.ts";
import { runRead } from "../../lib/store/context.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { purgeRows } from "../../lib/store/commands/purge/purge.ts";
import { callTool } from "../../lib/tools/registry.ts";

const ROW_COUNT = 3000;
/** It visits 27 billion rows, so it ends only if it is stopped. */
const ENDLESS_SCAN =
  sql`SELECT count(*) FROM notes a, notes b, notes c WHERE norm(a.topic || b.topic || c.topic) = 'x'`;

/** Returns a client whose database has about 6 MB. */
async function openLargeDatabase(environment) {
  const kardex = await openInProcess(environment);
  const data = async (tool, args) => {
    const envelope = await kardex.run(tool, { sheet: "notes", ...args });
    assert.equal(envelope.error, undefined);
    return envelope.data;
  };
  const columns = [{ name: "topic" }, { name: "score", type: "integer" }, { name: "body" }];
  await kardex.run("create_sheet", { name: "notes", columns });
  const rows = Array.from({ length: ROW_COUNT }, (_, index) => ({
    topic: `topic ${index % 3}`,
    score: index,
    body: "x".repeat(2000),
  }));
  await data("append_rows", { rows });
  return { kardex, data };
}

testWithEnvironment(
  "other calls run during a scan, which stops when it is cancelled",
  async (environment) => {
    const { kardex, data } = await openLargeDatabase(environment);
    const controller = new AbortController();
    const scan = runRead({ ...kardex, signal: controller.signal }, ({ tx }) => fetchAll(tx, ENDLESS_SCAN));
    await data("update_row", { id: 1, values: { score: 7 }, expected_version: 1 });
    assert.equal((await data("count_rows", { where: { score: 7 } })).rows, 2);
    controller.abort(new Error("Cancelled by the test."));
    await assert.rejects(scan, /Cancelled by the test/);
    assert.equal((await data("count_rows", { where: { score: 7 } })).rows, 2);
  },
);

testWithEnvironment("a scan stops at the timeout", async (environment) => {
  const { kardex } = await openLargeDatabase(environment);
  const request = { ...kardex, store: { ...kardex.store, sqlTimeoutSeconds: 0.2 } };
  await assert.rejects(runRead(request, ({ tx }) => fetchAll(tx, ENDLESS_SCAN)), { reason: "sql_timeout" });
});

testWithEnvironment("writes that scan are applied once, or not at all", async (environment) => {
  const { kardex, data } = await openLargeDatabase(environment);
  const readTotal = async (as_of?) => (await data("count_rows", { sum: ["score"], as_of })).sums.score;
  const total = await readTotal();
  const append = { tool: "append_rows", args: { sheet: "notes", rows: [{ topic: "topic 0", score: 0 }] } };
  const increment = (expected_count) => ({
    tool: "update_rows",
    args: { sheet: "notes", where: { topic: "topic 0" }, set: { score: "score + 1" }, expected_count },
  });

  const failed = await kardex.run("batch", { steps: [append, increment(1)], dry_run: false });
  assert.equal(failed.error.code, "conflict");
  const { data: { op } } = await kardex.run("batch", { steps: [append, increment(1001)], dry_run: false });
  assert.deepEqual([await readTotal(), await readTotal(op - 1)], [total + 1001, total]);
  await kardex.run("undo", { op });
  assert.equal(await readTotal(), total);

  await purgeRows(kardex, { sheet: "notes", where: { score: { lt: 10 } }, dry_run: false });
  assert.equal(await readTotal(), total - 45);
  assert.deepEqual((await checkDatabase(kardex)).problems, []);
});

testWithEnvironment("a long substring is found in a large cell, in any letter case", async (environment) => {
  const { data } = await openLargeDatabase(environment);
  await data("append_rows", {
    rows: [{ body: `${"a".repeat(100_000)}_É%` }, { body: `${"a".repeat(100_000)}xÉx` }],
  });
  const countRows = async (body) => (await data("count_rows", { where: { body } })).rows;
  assert.equal(await countRows({ contains: `${"A".repeat(100)}_é%` }), 1);
  assert.equal(await countRows({ like: `%${"A".repeat(100)}_é%` }), 2);
});

testWithEnvironment(
  "paging through long rows returns each once, with the right total",
  async (environment) => {
    const { kardex } = await openLargeDatabase(environment);
    const scores = [];
    const args = { sheet: "notes", where: { score: { lt: 70 } }, order_by: ["-score"], limit: 1000 };
    for (let offset = 0; offset !== null;) {
      const { data, total, next_offset } = await kardex.run("query_rows", { ...args, offset });
      assert.equal(total, 70);
      scores.push(...data.rows.map((row) => row[data.columns.indexOf("score")]));
      offset = next_offset;
    }
    assert.deepEqual(scores, Array.from({ length: 70 }, (_, index) => 69 - index));
  },
);

testWithEnvironment(
  "a large write that is cancelled during its last statement is rolled back",
  async (environment) => {
    const { kardex, data } = await openLargeDatabase(environment);
    const controller = new AbortController();
    const write = kardex.store.driver.write(async (tx) => {
      await tx.run("UPDATE notes SET score = -1");
      controller.abort(new Error("Cancelled by the test."));
    }, { workload: "bulk", signal: controller.signal });
    await assert.rejects(write, /Cancelled by the test/);
    assert.equal((await data("count_rows", { where: { score: -1 } })).rows, 0);
  },
);

testWithEnvironment(
  "a long pattern is matched under the timeout even in a small SQLite file",
  async (environment) => {
    const kardex = await openInProcess(environment);
    const pattern = `%${"a".repeat(3000)}_b%`;
    await kardex.run("create_sheet", { name: "notes", columns: [{ name: "body" }] });
    await kardex.run("append_rows", {
      sheet: "notes",
      rows: new Array(100).fill({ body: "a".repeat(30_000) }),
    });
    await kardex.run("add_column", {
      sheet: "notes",
      column: { name: "is_match", formula: `body LIKE '${pattern}'` },
    });
    const { data } = await kardex.run("run_sql", { sql: "SELECT is_match FROM notes WHERE _id = 1" });
    assert.deepEqual(data.rows, [[false]]);
    const request = { ...kardex, store: { ...kardex.store, sqlTimeoutSeconds: 0.2 } };
    for (const where of [{ body: { like: pattern } }, { is_match: true }]) {
      const { error } = JSON.parse((await callTool(request, "count_rows", { sheet: "notes", where })).text);
      assert.equal(error?.reason, "sql_timeout");
    }
  },
  ENGINE !== "sqlite",
);
