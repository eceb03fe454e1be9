/** kardex behind PgBouncer in transaction mode, where consecutive transactions run on different server sessions. */
import assert from "node:assert/strict";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { HAS_PGBOUNCER, startPgBouncer } from "../../evals/harness/pgbouncer.ts";
import { createPostgresDatabase, HAS_POSTGRES, runPostgresSql } from "../../evals/harness/postgres.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { openTestStore, testWithPostgres } from "./engines.ts";

const NOTES = { name: "notes", columns: [{ name: "text" }] };
const COUNT_PREPARED = "SELECT count(*)::int FROM pg_prepared_statements";

/** `environment.db` is the pooled URL, and `directUrl` bypasses the pooler. */
function testWithPooler(
  name: string,
  poolSize: number,
  body: (environment: TestEnvironment, directUrl: string) => Promise<void>,
) {
  testWithEnvironment(`behind a pooler, ${name}`, async (environment) => {
    const { location } = environment.cleanup.use(await createPostgresDatabase());
    environment.db = environment.cleanup.use(await startPgBouncer(location, poolSize)).url;
    await body(environment, location);
  }, !HAS_POSTGRES || !HAS_PGBOUNCER);
}

testWithPooler("each workspace reads and writes only its own schema", 3, async (environment, directUrl) => {
  const workspaces = ["acme", "globex"];
  await Promise.all(workspaces.map(async (workspace) => {
    const client = await environment.connectClient({ args: ["--workspace", workspace] });
    await client.ok("create_sheet", NOTES);
    // One row is an INSERT, and ten are a COPY.
    await Promise.all([1, 10, 1, 10, 1, 10, 1, 10].map(async (rowCount) => {
      await client.ok("append_rows", { sheet: "notes", rows: Array(rowCount).fill({ text: workspace }) });
      assert.deepEqual(new Set(await client.column("notes", "text")), new Set([workspace]));
      const { rows } = await client.data("run_sql", { sql: "SELECT DISTINCT text FROM notes" });
      assert.deepEqual(rows, [[workspace]]);
    }));
    await client.ok("add_column", { sheet: "notes", column: { name: "owner", default: workspace } });
    assert.equal((await environment.run(["check", "--workspace", workspace])).code, 0);
  }));
  for (const workspace of workspaces) {
    const sql = `SELECT text, owner, count(*)::int FROM kardex_${workspace}.notes GROUP BY 1, 2`;
    assert.deepEqual(await runPostgresSql(directUrl, sql), [[workspace, workspace, 44]]);
  }
});

testWithPooler("kardex leaves no setting, statement or lock in the session", 1, async (environment) => {
  const readSessionState = () =>
    runPostgresSql(
      environment.db,
      `SELECT name || '=' || setting FROM pg_settings WHERE name <> 'application_name'
       UNION ALL SELECT statement FROM pg_prepared_statements
       UNION ALL SELECT name FROM pg_cursors WHERE name <> ''
       UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`,
    );
  const expected = await readSessionState();
  const { data } = await openTestStore(environment, environment.db);
  await data("create_sheet", NOTES);
  for (const text of ["a", "b", "c"]) {
    await data("append_rows", { sheet: "notes", rows: [{ text }] });
    await data("query_rows", { sheet: "notes" });
    await data("run_sql", { sql: "SELECT text FROM notes" });
  }
  assert.deepEqual((await readSessionState()).filter(([state]) => !state.startsWith("plpgsql.")), expected);
});

testWithPooler("session state left by another client changes no result", 1, async (environment) => {
  const { data } = await openTestStore(environment, environment.db);
  await data("create_sheet", { name: "notes", columns: [{ name: "text" }, { name: "n", type: "number" }] });
  await runPostgresSql(
    environment.db,
    `SET search_path = public; SET extra_float_digits = -5; SET bytea_output = escape;
     CREATE TEMPORARY TABLE notes AS SELECT 'theirs' AS text, 1 AS n`,
  );
  const row = ["back\\slash", 0.1 + 0.2];
  await data("append_rows", { sheet: "notes", rows: [{ text: row[0], n: row[1] }] });
  assert.deepEqual((await data("query_rows", { sheet: "notes" })).rows, [[1, 1, ...row]]);
  const sql = "SELECT text FROM notes WHERE text = 'back\\slash'";
  assert.deepEqual((await data("run_sql", { sql })).rows, [[row[0]]]);
});

testWithPooler("a query that times out stops, and frees its session", 1, async (environment, directUrl) => {
  const { run, data } = await openTestStore(environment, environment.db, { sqlTimeoutSeconds: 0.3 });
  const sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
  assert.equal((await run("run_sql", { sql })).error.code, "refused");
  const running = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'FETCH%'";
  await waitUntil(async () => (await runPostgresSql(directUrl, running)).length === 0);
  await data("create_sheet", NOTES);
});

testWithPostgres("a direct connection keeps prepared statements", async (environment) => {
  const { store: { driver } } = await openTestStore(environment, environment.db);
  const [[preparedCount]] = await driver.read((tx) => tx.all<[number]>(COUNT_PREPARED));
  assert.ok(preparedCount > 0);
});
