import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { MIGRATIONS } from "../../lib/db/format.ts";
import { openPostgres } from "../../lib/db/postgres/driver.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { HAS_POSTGRES, PASSWORD, runPostgresSql, startCluster } from "../../evals/harness/postgres.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openTestStore, testWithPostgres } from "./engines.ts";

const listSessions = (url: string, condition: string = "true") =>
  runPostgresSql(
    url,
    `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'kardex' AND ${condition}`,
  );

testWithPostgres("workspaces share one pool and nothing else", async (environment) => {
  const workspaces = await Promise.all(
    ["a", "A", "b-1", "c", "d", "e"].map((workspace) =>
      openTestStore(environment, environment.db, { workspace })
    ),
  );
  await Promise.all(workspaces.map(async ({ data }, own) => {
    await data("create_sheet", { name: "t", columns: [{ name: "v", type: own % 2 ? "integer" : "text" }] });
    await Promise.all(Array.from({ length: 20 }, async () => {
      await data("append_rows", { sheet: "t", rows: [{ v: own }] });
      assert.equal((await data("count_rows", { sheet: "t", where: { v: { ne: own } } })).rows, 0);
    }));
    assert.equal((await data("count_rows", { sheet: "t", where: { v: own } })).rows, 20);
  }));
  assert.ok((await listSessions(environment.db)).length <= 12);
  for (const { store } of workspaces) await store.driver.close();
  await waitUntil(async () => (await listSessions(environment.db)).length === 0);
});

testWithPostgres(
  "a workspace is made once, and never over a foreign or newer schema",
  async (environment) => {
    await assert.rejects(openPostgres(environment.db, { existing: true }), { code: "not_found" });
    await assert.rejects(openPostgres(environment.db, { readOnly: true }), { code: "read_only" });
    await assert.rejects(openPostgres(environment.db, { workspace: 'a"b' }), { code: "validation" });
    assert.deepEqual(
      await runPostgresSql(environment.db, "SELECT 1 FROM pg_namespace WHERE nspname LIKE 'kardex%'"),
      [],
    );

    let upgrades = 0;
    const upgrade = (tx) => (upgrades++, tx.run("CREATE TABLE _newer (n bigint)"));
    for (const migrations of [MIGRATIONS, [...MIGRATIONS, upgrade]]) {
      const drivers = await Promise.all([1, 2, 3, 4].map(() => openPostgres(environment.db, { migrations })));
      for (const driver of drivers) await driver.close();
    }
    assert.equal(upgrades, 1);
    await assert.rejects(openPostgres(environment.db), { code: "refused", message: /Upgrade kardex/ });

    await runPostgresSql(
      environment.db,
      "CREATE SCHEMA kardex_theirs; CREATE TABLE kardex_theirs.t (); CREATE SCHEMA kardex_granted",
    );
    await assert.rejects(openPostgres(environment.db, { workspace: "theirs" }), {
      code: "refused",
      reason: "foreign_database",
    });
    await runPostgresSql(
      environment.db,
      `REVOKE CREATE ON DATABASE ${new URL(environment.db).pathname.slice(1)} FROM kardex`,
    );
    await assert.rejects(openPostgres(environment.db, { workspace: "new" }), {
      code: "refused",
      reason: "insufficient_privilege",
    });
    await (await openTestStore(environment, environment.db, { workspace: "granted" })).data("create_sheet", {
      name: "t",
      columns: [{ name: "a" }],
    });
  },
);

testWithPostgres(
  "a read keeps its snapshot through writes, and a rebuild of its table waits for it",
  async (environment) => {
    const [reader, writer] = [
      await openTestStore(environment, environment.db),
      await openTestStore(environment, environment.db),
    ];
    await writer.data("create_sheet", { name: "t", columns: [{ name: "v" }] });
    await writer.data("append_rows", { sheet: "t", rows: [{ v: "1" }] });
    let rebuild;
    await reader.store.driver.read(async (tx) => {
      await tx.all("SELECT schema_op FROM _state");
      await writer.data("append_rows", { sheet: "t", rows: [{ v: "2" }] });
      rebuild = writer.data("update_column", { sheet: "t", column: "v", type: "integer" });
      await waitUntil(async () =>
        (await listSessions(environment.db, "query LIKE '%_exclude_readers%'")).length === 1
      );
      assert.equal((await reader.data("count_rows", { sheet: "t" })).rows, 2, "other reads go on meanwhile");
      assert.deepEqual(await tx.all("SELECT v FROM t"), [["1"]]);
    });
    await rebuild;
    // The same text, prepared for the old type, and now the first statement of its transaction.
    assert.deepEqual(await reader.store.driver.read((tx) => tx.all("SELECT v FROM t")), [[1], [2]]);
  },
);

testWithPostgres("names and keys that PostgreSQL would refuse work as any others", async (environment) => {
  const postgres = await openTestStore(environment, environment.db);
  const { data } = postgres;
  const long = randomBytes(100_000).toString("base64");
  const columns = [{ name: "xmin" }, { name: "ctid", type: "integer" }, { name: "Order" }];
  for (const name of ["t", "t_pkey", "text", "norm"]) {
    await data("create_sheet", {
      name,
      columns,
      key_column: "xmin",
      unique_key: true,
      key_match: "normalized",
    });
    await data("append_rows", { sheet: name, rows: [{ xmin: `${long}a` }, { xmin: `${long}b`, ctid: 2 }] });
  }
  await data("update_column", { sheet: "t", column: "Order", name: "ORDER", references: "text" });
  await data("append_rows", {
    sheet: "t",
    rows: [{ xmin: `${long}B`, ORDER: `${long}a` }],
    on_duplicate: "update",
  });
  const found = await data("query_rows", { sheet: "t", where: { ORDER: `${long}a` }, columns: ["ctid"] });
  assert.deepEqual(found.rows, [[2, 2, 2]]);
  assert.deepEqual((await checkDatabase(postgres)).problems, []);
});

testWithPostgres("agents are told which dialect of SQL to write", async (environment) => {
  const [postgres, sqlite] = [
    await environment.connectClient(),
    await environment.connectClient({ db: join(environment.directory, "other.db") }),
  ];
  assert.match(postgres.client.getInstructions(), /^[^]{0,1800}SQL is PostgreSQL's dialect.{0,200}$/);
  assert.match(sqlite.client.getInstructions(), /SQL is SQLite's dialect/);
});

testWithPostgres("a row too wide for a page is refused, and nothing is written", async (environment) => {
  const { data, run } = await openTestStore(environment, environment.db);
  const columns = Array.from({ length: 1000 }, (_, index) => ({ name: `c${index}` }));
  await data("create_sheet", { name: "t", columns });
  const buildRow = (value: string) => Object.fromEntries(columns.map(({ name }) => [name, value]));
  const { error } = await run("append_rows", { sheet: "t", rows: [buildRow("a"), buildRow("twelve chars")] });
  assert.deepEqual([error.code, error.reason], ["refused", "engine_limit"]);
  assert.deepEqual((await data("append_rows", { sheet: "t", rows: [buildRow("a")] })).ids, [1]);
});

testWithEnvironment(
  "a lost server is unavailable, the next call works, and no message shows the password",
  async (environment) => {
    const cluster = environment.cleanup.use(await startCluster());
    const client = await environment.connectClient({ db: cluster.url });
    await client.createSheet("t", { a: "text" }, [{ a: "kept" }]);
    await client.ok("run_sql", { sql: "SELECT 1" });
    const calls = [
      ["query_rows", { sheet: "t" }],
      ["run_sql", { sql: "SELECT 1" }],
      ["append_rows", {
        sheet: "t",
        rows: [{ a: "b" }],
      }],
    ] as const;
    const outputs = [];

    const cut = client.fails("run_sql", {
      sql: "SELECT count(*) FROM generate_series(1, 99999) a, generate_series(1, 99999) b",
    }, "unavailable");
    await waitUntil(async () => (await listSessions(cluster.url, "query LIKE 'FETCH%'")).length === 1);
    await cluster.stop("immediate");
    outputs.push(await cut);
    for (const [tool, args] of calls) {
      outputs.push(await client.fails(tool, args, "unavailable", /127\.0\.0\.1/));
    }
    await cluster.start();
    for (const [tool, args] of calls) await client.ok(tool, args);
    await cluster.restart("fast");
    assert.deepEqual(await client.column("t", "a"), ["kept", "b"]);

    const mistyped = ["x", "/x", "#x", "?x", "%"].map((end) => cluster.url.replace(PASSWORD, PASSWORD + end));
    for (
      const db of [...mistyped, `${cluster.url}_missing`, cluster.url.replace(PASSWORD, `1/${PASSWORD}`)]
    ) {
      const output = await environment.run(["sheets"], { db });
      assert.deepEqual([output.code, /\n\s+at /.test(output.stderr)], [1, false], output.stderr);
      outputs.push(output);
    }
    assert.ok(!JSON.stringify([outputs, client.stderr]).includes(PASSWORD));

    const bare = cluster.url.replace(`:${PASSWORD}`, "");
    assert.match((await environment.run(["sheets"], { db: bare })).stderr, /PGPASSWORD/);
    const withoutTls = await environment.run(["sheets"], { db: `${cluster.url}?sslmode=require` });
    assert.match(withoutTls.stderr, /^kardex: Cannot connect.*SSL.*\n$/);
    assert.equal((await environment.run(["sheets"], { db: bare, env: { PGPASSWORD: PASSWORD } })).code, 0);
  },
  !HAS_POSTGRES,
);

testWithEnvironment(
  "eraseDeletedData leaves no byte of a deleted value in a table's files, despite an old snapshot",
  async (environment) => {
    const cluster = environment.cleanup.use(await startCluster());
    const [postgres, neighbor] = [
      await openTestStore(environment, cluster.url),
      await openTestStore(environment, cluster.url, { workspace: "other" }),
    ];
    const { data, store: { driver } } = postgres;
    await data("create_sheet", {
      name: "t",
      columns: [{ name: "k" }, { name: "n", type: "number" }],
      key_column: "k",
    });
    await data("append_rows", {
      sheet: "t",
      rows: [{ k: "kept value" }, { k: "secret value" }, { k: "secret value" }],
    });
    await driver.write((tx) => tx.run("ANALYZE t"));
    await neighbor.store.driver.read(async (tx) => {
      await tx.all("SELECT 1");
      await driver.write((tx) => tx.run("DELETE FROM t WHERE _id > 1"));
      await driver.eraseDeletedData(["t"]);
    });
    assert.deepEqual(
      await runPostgresSql(
        cluster.url,
        "SELECT 1 FROM pg_stats s WHERE tablename = 't' AND s::text LIKE '%secret%'",
      ),
      [],
    );
    const files = await runPostgresSql(
      cluster.url,
      "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relname IN ('t', '_index_1_1')",
    );
    await cluster.stop();
    for (const [file] of files) {
      const bytes = Deno.readTextFileSync(join(cluster.dataDirectory, file));
      assert.deepEqual([bytes.includes("kept value"), bytes.includes("secret")], [true, false]);
    }
    assert.equal(files.length, 2);
  },
  !HAS_POSTGRES,
);
