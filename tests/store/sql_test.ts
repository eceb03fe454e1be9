import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { HAS_PROC, isRunning, listChildProcesses, waitUntil } from "../../evals/harness/processes.ts";

const INFINITE_QUERY =
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

testWithClient("computed text is never truncated at a NUL", async (client) => {
  await client.createSheet("t", { meta: "json", s: "text" }, [{ meta: { x: "a\0b" } }]);
  const value = ENGINE === "sqlite" ? "meta ->> '$.x'" : "meta::json ->> 'x'";
  const update = { sheet: "t", sql: `SELECT _id, ${value} AS s FROM t`, dry_run: false, expected_count: 1 };
  await client.fails("update_rows", update, "validation", "nul_character");
  await client.fails(
    "run_sql",
    { sql: `SELECT s FROM t UNION ALL SELECT ${value} FROM t` },
    "validation",
    "nul_character",
  );
  assert.deepEqual(await client.column("t", "s"), [null]);
});

testWithClient("SELECT and WITH run with comments, params and norm()", async (client) => {
  await client.createSheet("t", { name: "text", n: "number", ok: "boolean" }, [
    { name: "São Paulo", n: 0.1, ok: true },
    { name: "1", n: 0.2 },
  ]);
  const cases = [
    ["SELECT 'a;b'; -- done", undefined, [["a;b"]]],
    ["/* delete */ WITH x AS (SELECT 1) SELECT * FROM x", undefined, [[1]]],
    ["SELECT name, ok FROM t WHERE norm(name) = norm(?)", ["SAO  PAULO"], [["São Paulo", true]]],
    ["SELECT name FROM t WHERE n > :low AND name <> '?'", { low: 0.15 }, [["1"]]],
    ["SELECT ?2, ?1, ?2", ["a", "b"], [["b", "a", "b"]]],
    ["SELECT sum(n), 9007199254740993 FROM t", undefined, [[0.3, "9007199254740993"]]],
    ["SELECT floor(n * 25), power(2, 3), sqrt(NULL + n) FROM t WHERE _id = 1", undefined, [[2, 8, null]]],
  ];
  for (const [sql, params, expected] of cases) {
    assert.deepEqual((await client.data("run_sql", { sql, params })).rows, expected, sql);
  }
});

testWithClient("a page keeps the query's order and reports the total", async (client) => {
  await client.createSheet("t", { n: "integer" }, [{ n: 3 }, { n: 1 }, { n: 2 }]);
  const page = await client.ok("run_sql", {
    sql: "SELECT _id FROM t UNION ALL SELECT 9;",
    limit: 2,
    offset: 1,
  });
  assert.deepEqual([page.data.rows, page.total, page.next_offset], [[[2], [3]], 4, 3]);
  assert.equal((await client.ok("run_sql", { sql: "SELECT * FROM t", offset: 7 })).total, 3);
  const sorted = await client.data("run_sql", {
    sql: "SELECT n, n FROM t ORDER BY 1 DESC -- last",
    offset: 1,
  });
  assert.deepEqual(sorted, { columns: ["n", "n"], rows: [[2, 2], [1, 1]] });
});

testWithClient("a query that fails after some rows is an error, not a shorter result", async (client) => {
  await client.createSheet("t", { n: "integer" }, [{ n: 3 }, { n: 1 }, { n: 2 }]);
  const sql = "SELECT _id, abs(-9223372036854775807 - (_id - 1)) AS n FROM t";
  await client.fails("run_sql", { sql }, "validation", "invalid_sql");
  await client.fails("update_rows", { sheet: "t", sql }, "validation", "invalid_sql");
});

testWithClient("a param that the engine would truncate or alter is rejected", async (client) => {
  await client.createSheet("t", { name: "text" }, [{ name: "a" }]);
  const sql = "SELECT _id, ? AS name FROM t";
  for (const text of ["b\0c", "b\ud800"]) {
    await client.fails("run_sql", { sql, params: [text] }, "validation", "invalid_param");
    await client.fails("update_rows", { sheet: "t", sql, params: [text] }, "validation", "invalid_param");
  }
});

testWithClient("a statement that is not a query is rejected", async (client) => {
  await client.createSheet("t", { name: "text" }, [{ name: "a" }]);
  const statements = [
    "DELETE FROM t",
    "WITH x AS (SELECT 1) DELETE FROM t",
    "UPDATE t SET name = 'b' RETURNING name",
    "DROP TABLE t",
    "CREATE TEMP TABLE x (a text)",
    "VACUUM",
    "BEGIN",
    "EXPLAIN SELECT 1",
    "SELECT 1; DELETE FROM t",
    ...ENGINE === "sqlite"
      ? ["PRAGMA query_only = OFF", "ATTACH ':memory:' AS m", "VACUUM INTO 'copy.db'"]
      : [],
  ];
  for (const sql of statements) await client.fails("run_sql", { sql }, "read_only", "not_a_query");
  assert.deepEqual(await client.column("t", "name"), ["a"]);
});

testWithClient("malformed SQL is a validation error with a reason", async (client) => {
  const doubling = Array.from({ length: 40 }, (_, index) => `c${index + 1} AS (SELECT *, * FROM c${index})`);
  const queriesByReason = {
    empty_sql: ["", " -- nothing", ";"],
    multiple_statements: ["SELECT 1; SELECT 2"],
    missing_param: ["SELECT ?", "SELECT :a", "SELECT :constructor"],
    invalid_sql: [
      "SELEC 1",
      "SELECT (1",
      "SELECT 1) UNION (SELECT 2",
      "SELECT 'a\0'",
      `SELECT ${"NOT ".repeat(20_000)}1`,
      `WITH c0 AS (SELECT 1), ${doubling} SELECT * FROM c40`,
    ],
  };
  for (const [reason, queries] of Object.entries(queriesByReason)) {
    for (const sql of queries) await client.fails("run_sql", { sql }, "validation", reason);
  }
  await client.fails("run_sql", { sql: "SELECT ?", params: [1, 2] }, "validation", "extra_param");
});

testWithClient("an unknown table, column or function gets suggestions", async (client) => {
  await client.createSheet("orders", { name: "text" });
  const getSuggestions = async (sql, code, details) =>
    (await client.fails("run_sql", { sql }, code, details)).suggestions;
  assert.deepEqual(await getSuggestions("SELECT * FROM order_s", "not_found", "unknown_table"), ["orders"]);
  for (const reference of ["nmae", "o.nmae", '"nmae"']) {
    const details = { reason: "unknown_column", column: "nmae" };
    assert.deepEqual(await getSuggestions(`SELECT ${reference} FROM orders o`, "not_found", details), [
      "name",
    ]);
  }
  for (const [typo, name] of [["medain", "median"], ["day_between", "days_between"], ["todya", "today"]]) {
    assert.ok(
      (await getSuggestions(`SELECT ${typo}(1)`, "validation", "unknown_function")).includes(name),
      typo,
    );
  }
});

testWithEnvironment(
  "an infinite query stops at the timeout, while other calls are answered",
  async (environment) => {
    const client = await environment.connectClient({ args: ["--sql-timeout", "3"] });
    let isStopped = false;
    const pendingCall = client.fails("run_sql", { sql: INFINITE_QUERY }, "refused", "sql_timeout")
      .finally(() => isStopped = true);
    await client.createSheet("t", { a: "text" }, [{ a: "x" }]);
    assert.equal(isStopped, false);
    await pendingCall;
    if (HAS_PROC) assert.deepEqual(listChildProcesses(client.pid), []);
    assert.equal((await client.ok("run_sql", { sql: "SELECT a FROM t" })).total, 1);
  },
);

testWithEnvironment(
  "a query's process ends on cancellation, and when the server is killed",
  async (environment) => {
    const client = await environment.connectClient({ args: ["--sql-timeout", "600"] });
    const controller = new AbortController();
    const cancelledCall = client.call("run_sql", { sql: INFINITE_QUERY }, { signal: controller.signal })
      .catch(() => {});
    await waitUntil(() => listChildProcesses(client.pid).length === 1);
    controller.abort();
    await cancelledCall;
    await waitUntil(() => listChildProcesses(client.pid).length === 0);

    await client.ok("run_sql", { sql: "SELECT 1" });
    const [childPid] = listChildProcesses(client.pid);
    const orphanedCall = client.call("run_sql", { sql: INFINITE_QUERY }).catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, 300));
    Deno.kill(client.pid, "SIGKILL");
    await orphanedCall;
    await waitUntil(() => !isRunning(childPid));
  },
  ENGINE !== "sqlite" || !HAS_PROC,
);

testWithEnvironment("a query that exceeds the memory limit is refused", async (environment) => {
  // On a busy machine, filling the memory takes longer than the default timeout.
  const client = await environment.connectClient({ args: ["--sql-timeout", "55"] });
  const sql =
    "WITH RECURSIVE big(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM big) SELECT max(length(s)) FROM big";
  const { error } = await client.fails("run_sql", { sql }, "refused");
  assert.ok(["sql_memory_limit", "sql_process_ended"].includes(error.reason), error.reason);
  await client.ok("run_sql", { sql: "SELECT 1" });
}, ENGINE !== "sqlite");
