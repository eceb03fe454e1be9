import assert from "node:assert/strict";
import { streamSql } from "../../lib/store/queries/run_sql.ts";
import { runPostgresSql } from "../../evals/harness/postgres.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { createTestStore, openTestStore, testWithPostgres } from "./engines.ts";

const LONG_RUNNING_QUERY = "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b";

const REJECTED_QUERIES_BY_CODE = {
  not_found: [
    "SELECT * FROM hidden",
    "SELECT * FROM _tokens",
    "TABLE _format",
    "SELECT * FROM kardex_other.t",
    "SELECT * FROM kardex_default.hidden",
    "SELECT * FROM pg_class",
    "SELECT * FROM information_schema.tables",
    "SELECT (SELECT count(*) FROM hidden)",
    "SELECT 1 FROM t JOIN t u ON EXISTS (SELECT FROM hidden)",
    "SELECT 1 UNION SELECT 1 FROM hidden",
    "SELECT 1 ORDER BY (SELECT 1 FROM hidden) LIMIT 1",
    "SELECT 1 LIMIT (SELECT count(*) FROM hidden)",
    "SELECT count(*) FILTER (WHERE EXISTS (TABLE hidden)) OVER (PARTITION BY 1) FROM t",
    "SELECT * FROM unnest(ARRAY(SELECT name FROM hidden))",
    'SELECT * FROM U&"\\005ftokens"',
    // A CTE shadows a table only within the CTE's scope.
    "WITH hidden AS (SELECT * FROM hidden) SELECT * FROM hidden",
    "WITH a AS (SELECT * FROM hidden), hidden AS (SELECT 1) SELECT * FROM a",
    "SELECT * FROM (WITH hidden AS (SELECT 1) SELECT 1) a, hidden",
    "(WITH hidden AS (SELECT 'a') TABLE hidden) UNION SELECT name FROM hidden",
    "WITH hidden AS (SELECT 1) SELECT * FROM kardex_default.hidden",
    // The server reads a field that is not a column as a function call.
    "SELECT g.pg_advisory_lock FROM generate_series(1, 1) g",
    "SELECT unnest.current_setting FROM unnest(ARRAY['port'])",
    "SELECT current_setting.current_setting FROM json_array_elements_text('[\"port\"]') current_setting",
  ],
  read_only: [
    "SET ROLE postgres",
    "SET search_path = kardex_other",
    "COPY t TO STDOUT",
    "DO $$ BEGIN END $$",
    "LOCK TABLE t",
    "EXPLAIN ANALYZE SELECT 1",
    "SELECT * INTO u FROM t",
    "SELECT * FROM t FOR UPDATE",
    "WITH gone AS (DELETE FROM t RETURNING 1) SELECT * FROM gone",
    "SELECT 1; COMMIT",
  ],
  validation: [
    "SELECT set_config('search_path', 'kardex_other', false)",
    "SELECT pg_catalog.current_setting('port')",
    "SELECT pg_advisory_lock(1)",
    "SELECT pg_sleep(1)",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT * FROM pg_ls_dir('.')",
    "SELECT query_to_xml('TABLE hidden', true, true, '')",
    "SELECT _exclude_readers()",
    "SELECT kardex_other.norm('a')",
    "SELECT ('port'::text).current_setting",
    "SELECT 'hidden'::regclass",
    "SELECT (NULL::hidden).*",
    "SELECT CAST(NULL AS _tokens)",
    "SELECT current_user",
    "SELECT 1 OPERATOR(kardex_other.=) 1",
    "SELECT * FROM t TABLESAMPLE system (1)",
    "SELECT xmlelement(name a)",
    "SELECT * FROM CAST('port' AS text)",
    `SELECT ${"(".repeat(5000)}1${")".repeat(5000)}`,
    `SELECT 1${" + 1".repeat(50_000)}`,
    "SELECT 'a\0'",
    "SELECT 1 / 0",
  ],
};

testWithPostgres(
  "a query reads only the caller's sheets, and writes nothing",
  async (environment) => {
    const [owner, other] = [
      await openTestStore(environment, environment.db),
      await openTestStore(environment, environment.db, { workspace: "other" }),
    ];
    for (const [{ data }, name] of [[owner, "t"], [owner, "hidden"], [other, "t"]] as const) {
      await data("create_sheet", { name, columns: [{ name: "name" }] });
      await data("append_rows", { sheet: name, rows: [{ name: data === other.data ? "theirs" : name }] });
    }
    const { run, data } = createTestStore({ ...owner, caller: { actor: "scoped", sheetIds: new Set([1]) } });
    for (const [code, queries] of Object.entries(REJECTED_QUERIES_BY_CODE)) {
      for (const sql of queries) {
        const { error } = await run("run_sql", { sql });
        assert.equal(error?.code, code, `${sql.slice(0, 100)}: ${error?.message}`);
      }
    }
    const selectRows = async (sql: string) => (await data("run_sql", { sql })).rows;
    assert.deepEqual(await selectRows("WITH hidden AS (SELECT name FROM t) SELECT * FROM hidden"), [["t"]]);
    assert.deepEqual(
      await selectRows("SELECT g.g, j.value FROM generate_series(1, 1) g, json_each_text('{\"a\": 2}') j"),
      [[1, "2"]],
    );
    assert.deepEqual(
      await selectRows(
        "SELECT extract(year FROM '2026-03-04'::date), trim(both 'x' FROM 'xa'), '{\"a\": 1}'::jsonb ->> 'a'",
      ),
      [[2026, "a", "1"]],
    );
    assert.deepEqual((await other.data("run_sql", { sql: "SELECT name FROM t" })).rows, [["theirs"]]);
  },
);

testWithPostgres(
  "a query that is cancelled, or whose process is killed, stops on the server too",
  async (environment) => {
    const countRunningQueries = async () =>
      (await runPostgresSql(
        environment.db,
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'FETCH%'",
      ))
        .length;
    const client = await environment.connectClient({ args: ["--sql-timeout", "600"] });
    const cancel = new AbortController();
    for (const stop of [() => cancel.abort(), () => Deno.kill(client.pid as number, "SIGKILL")]) {
      const call = client.call(
        "run_sql",
        { sql: LONG_RUNNING_QUERY },
        cancel.signal.aborted ? {} : { signal: cancel.signal },
      );
      await waitUntil(async () => await countRunningQueries() === 1);
      stop();
      await assert.rejects(call);
      await waitUntil(async () => await countRunningQueries() === 0);
    }
  },
);

testWithPostgres(
  "an oversized fetch is refused, and a stream yields every row in pages",
  async (environment) => {
    const postgres = await openTestStore(environment, environment.db, { sqlTimeoutSeconds: 120 });
    const { error } = await postgres.run("run_sql", {
      sql: "SELECT repeat('x', 10000000) FROM generate_series(1, 200)",
    });
    assert.deepEqual([error.code, error.reason], ["refused", "sql_memory_limit"]);

    const pages = await Array.fromAsync(
      streamSql(postgres, { sql: "SELECT * FROM generate_series(1, 9000)" }),
    );
    assert.ok(pages.length > 1);
    assert.deepEqual(
      pages.flatMap(({ rows }) => rows.flat()),
      Array.from({ length: 9000 }, (_, index) => index + 1),
    );
  },
);
