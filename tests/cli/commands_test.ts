import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { COMMANDS } from "../../lib/cli/commands.ts";
import { TestClient } from "../../evals/harness/client.ts";
import { createCleanEnvironment } from "../../evals/harness/command.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment("call prints the envelope, with status 1 when it is not ok", async (environment) => {
  const created = await environment.run([
    "call",
    "kardex_create_sheet",
    '{"name":"t","columns":[{"name":"a"}]}',
  ]);
  assert.deepEqual([created.code, JSON.parse(created.stdout).data], [0, { op: 1, slug: "t" }]);
  await environment.run(["--actor", "ada", "call", "append_rows", "-"], {
    stdin: '{"sheet":"t","rows":[{"a":"x"}]}',
  });
  assert.deepEqual(
    JSON.parse((await environment.run(["call", "history"])).stdout).data.map(({ actor }) => actor),
    [
      "ada",
      "tester",
    ],
  );
  assert.equal(
    JSON.parse((await environment.run(["call", "run_sql", '{"sql":"SELECT a FROM t"}'])).stdout).total,
    1,
  );
  for (
    const [args, code] of [
      [["query_rows", '{"sheet":"nope"}'], "not_found"],
      [["query_rows", "{oops"], "validation"],
      [["qeury_rows"], "not_found"],
    ]
  ) {
    const failed = await environment.run(["call", ...args]);
    assert.deepEqual([failed.code, JSON.parse(failed.stdout).error.code], [1, code]);
  }
});

testWithClient(
  "sheets and sql print aligned tables, or JSON, and no control characters",
  async (client, environment) => {
    await client.createSheet("Pay", { who: "text", n: "number" }, [
      { who: "名前", n: 5 },
      { who: "a\x1b[2Jb", n: 10.5 },
    ]);
    assert.match((await environment.run(["sheets"])).stdout, /Pay +pay +2 +active +undescribed, keyless/);
    assert.equal(
      (await environment.run(["sql", "SELECT who, n FROM pay ORDER BY n"])).stdout,
      "who           n\n---------  ----\n名前          5\na\\x1b[2Jb  10.5\n",
    );
    assert.deepEqual(
      JSON.parse((await environment.run(["sql", "--json", "SELECT sum(n) AS n FROM pay"])).stdout).data,
      { columns: ["n"], rows: [[15.5]] },
    );
    const refused = await environment.run(["sql", "DELETE FROM pay"]);
    assert.deepEqual([refused.code, refused.stdout], [1, ""]);
    assert.match(refused.stderr, /read-only/);
  },
);

testWithEnvironment("every command has help, and a mistake gets the usage", async (environment) => {
  const overview = (await environment.run(["--help"])).stdout;
  for (const name of Object.keys(COMMANDS)) {
    assert.match(overview, new RegExp(`^  ${name} `, "m"));
    assert.match((await environment.run([name, "--help"])).stdout, new RegExp(`^Usage: kardex \\[?${name}`));
  }
  for (
    const [args, message] of [
      [["shets"], /Did you mean sheets/],
      [["sql"], /missing/],
      [["sheets", "--jsno"], /--jsno/],
    ] as const
  ) {
    const { code, stderr } = await environment.run([...args]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

testWithClient(
  "mcp-config prints a block that starts the server from any directory",
  async (client, environment) => {
    await client.createSheet("t", { a: "text" });
    const { command, args, env } =
      JSON.parse((await environment.run(["mcp-config"])).stdout).mcpServers.kardex;
    await using started = await TestClient.launch({
      command,
      args,
      cwd: "/",
      env: { ...createCleanEnvironment(environment.directory), ...env },
    });
    assert.equal((await started.ok("run_sql", { sql: "SELECT * FROM t" })).total, 0);
  },
);

testWithClient(
  "a backup taken during writes is consistent, and replaces a file only with --overwrite",
  async (client, environment) => {
    await client.createSheet("t", { a: "integer" });
    let writing = true;
    const writer = (async () => {
      while (writing) await client.ok("append_rows", { sheet: "t", rows: Array(100).fill({ a: 1 }) });
    })();
    const backup = await environment.run(["backup", "copy.db"]).finally(() => writing = false);
    await writer;
    assert.equal(backup.code, 0, backup.stderr);
    const report = JSON.parse((await environment.run(["check", "--json"], { db: "copy.db" })).stdout);
    assert.ok(report.ok && report.rows > 0 && report.rows % 100 === 0);

    assert.match((await environment.run(["backup", "copy.db"])).stderr, /--overwrite/);
    assert.equal((await environment.run(["backup", "copy.db", "--overwrite"])).code, 0);
    assert.match(
      (await environment.run(["backup", environment.db, "--overwrite"])).stderr,
      /is the database/,
    );
  },
  ENGINE !== "sqlite",
);

testWithClient("check finds every kind of edit made outside kardex", async (client, environment) => {
  await client.createSheet("t", { k: "text", n: "integer" }, [1, 2, 3].map((n) => ({ k: `k${n}`, n })), {
    key_column: "k",
  });
  await client.ok("update_row", { sheet: "t", id: 2, values: { n: 20 }, expected_version: 1 });
  assert.equal((await environment.run(["backup", "good.db"])).code, 0);
  const tampering = [
    "UPDATE t SET n = 9 WHERE _id = 1",
    "UPDATE t SET n = 9 WHERE _id = 2",
    "DELETE FROM t WHERE _id = 3",
    "INSERT INTO t (k) VALUES ('x')",
    "UPDATE t SET n = 4 - n WHERE _id <> 2",
    "UPDATE t SET _version = 5 WHERE _id = 1",
    "DELETE FROM _changes WHERE op = 3",
    "DELETE FROM _keys_1",
    "DELETE FROM _operations WHERE op = 2",
  ];
  for (const sql of tampering) {
    Deno.copyFileSync(`${environment.directory}/good.db`, `${environment.directory}/bad.db`);
    {
      // This connection has none of kardex's functions, like the stock shell.
      using db = new DatabaseSync(`${environment.directory}/bad.db`);
      assert.equal(db.prepare("PRAGMA integrity_check").get().integrity_check, "ok");
      db.exec(sql);
    }
    assert.equal((await environment.run(["check"], { db: "bad.db" })).code, 1, sql);
  }
}, ENGINE !== "sqlite");

testWithEnvironment(
  "a mistyped database URL makes no file, and its password is never printed",
  async (environment) => {
    const runs = [
      await environment.run(["sheets"], { db: "postgresql+psycopg://user:hunter2@127.0.0.1/db" }),
      await environment.run(["check"], { db: "host=127.0.0.1 password=hunter2" }),
      await environment.run(["copy", "postgres://user:hunter2@127.0.0.1/db"]),
    ];
    for (const { code, stdout, stderr } of runs) {
      assert.ok(code > 0 && !(stdout + stderr).includes("hunter2"), stderr);
    }
    assert.deepEqual([...Deno.readDirSync(environment.directory)], []);
  },
);

testWithClient("a hard link to the database is refused like the database", async (client, environment) => {
  await client.createSheet("t", { a: "text" }, [{ a: "x" }]);
  Deno.linkSync(environment.db, `${environment.directory}/alias.csv`);
  await client.fails(
    "export",
    { sheet: "t", path: "alias.csv", overwrite: true },
    "refused",
    /is the database/,
  );
  await client.fails("import", { path: "alias.csv" }, "refused", /is the database/);
}, ENGINE !== "sqlite");
