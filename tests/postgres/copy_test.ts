import * as fc from "fast-check";
import assert from "node:assert/strict";
import { join } from "node:path";
import { commitWrite, FIRST_WRITES, randomWrite } from "../support/random_writes.ts";
import { openTestStore, type TestStore, testWithPostgres } from "./engines.ts";

/** Every cell of every table, whatever the order of rows and columns. */
function readAllTables({ store }: TestStore): Promise<Record<string, string[]>> {
  return store.driver.read(async (tx) => {
    const tables: Record<string, string[]> = {};
    for (
      const [table, columns] of Map.groupBy(
        await tx.all<string[]>(tx.dialect.storedColumns),
        ([name]) => name,
      )
    ) {
      const names = columns.map(([, name]) => tx.dialect.quoteIdentifier(name.toLowerCase())).sort();
      const rows = await tx.all(`SELECT ${names.join(", ")} FROM ${tx.dialect.quoteIdentifier(table)}`);
      tables[table] = rows.map((row) => JSON.stringify(row)).sort();
    }
    return tables;
  });
}

testWithPostgres(
  "copy carries everything to PostgreSQL and back, and work goes on there",
  async (environment) => {
    const [first, last] = ["first.db", "last.db"].map((name) => join(environment.directory, name));
    const source = await openTestStore(environment, first);
    let lastOp = 0;
    for (const step of [...FIRST_WRITES, ...await fc.sample(randomWrite, { seed: 3, numRuns: 80 })]) {
      lastOp = (await commitWrite(source.run, step, lastOp)).data?.op ?? lastOp;
    }
    const columns = [{ name: "customerID" }, { name: "ok", type: "boolean" }, { name: "x", type: "number" }];
    await source.data("create_sheet", { name: "big", columns, key_column: "customerID" });
    const rows = Array.from(
      { length: 9000 },
      (_, index) => ({ customerID: `É\\N\t\r\n${index}`, ok: index % 2, x: index / 7 }),
    );
    const append = { sheet: "big", rows, idempotency_key: "once" };
    const appended = await source.data("append_rows", append);
    await source.data("update_rows", {
      sheet: "big",
      where: { ok: true },
      values: { x: 5e-324 },
      dry_run: false,
      expected_count: 4500,
    });
    const dropped = await source.data("drop", { sheet: "big", dry_run: false });
    assert.equal((await environment.run(["token", "create", "bot"], { db: first })).code, 0);
    await source.store.driver.write((tx) => tx.run("INSERT INTO _mirror_rows VALUES (1, '1', 1, '{}')"));

    const toPostgres = await environment.run([
      "copy",
      "--to",
      environment.db,
      "--to-workspace",
      "team",
      "--json",
    ], { db: first });
    assert.equal(toPostgres.code, 0, toPostgres.stderr);
    assert.equal(JSON.parse(toPostgres.stdout).operations, dropped.op);
    const toSqlite = await environment.run(["copy", "--workspace", "team", "--to", last]);
    assert.match(toSqlite.stdout, /^Copied /, toSqlite.stderr);

    const expected = await readAllTables(source);
    assert.equal(expected._tokens.length, 1);
    for (const [db, workspace] of [[environment.db, "team"], [last, "default"]]) {
      const copy = await openTestStore(environment, db, { workspace });
      assert.deepEqual(await readAllTables(copy), expected);
      assert.deepEqual(await copy.data("append_rows", append), appended);
      assert.equal((await copy.data("undo", { op: dropped.op })).op, dropped.op + 1);
      assert.equal((await environment.run(["check", "--workspace", workspace], { db })).code, 0);
    }
  },
);

testWithPostgres(
  "copy refuses a target in use, and a backup of PostgreSQL is a SQLite database",
  async (environment) => {
    const postgres = await openTestStore(environment, environment.db);
    await postgres.data("create_sheet", { name: "t", columns: [{ name: "a" }] });
    const before = await readAllTables(postgres);
    const backup = join(environment.directory, "backup.db");
    const backedUp = await environment.run(["backup", backup]);
    assert.equal(backedUp.code, 0, backedUp.stderr);
    assert.deepEqual(await readAllTables(await openTestStore(environment, backup)), before);

    for (const [db, to] of [
      [backup, environment.db],
      [environment.db, backup],
      [environment.db, environment.db],
      [backup, backup],
    ]) {
      const { code, stderr } = await environment.run(["copy", "--to", to], { db });
      assert.deepEqual([code, /not empty/.test(stderr)], [1, true], stderr);
    }
    assert.deepEqual(await readAllTables(postgres), before);
    assert.match(
      (await environment.run(["copy", "--workspace", "typo", "--to", "new.db"])).stderr,
      /no workspace "typo"/,
    );
    assert.match((await environment.run(["copy"])).stderr, /--to/);
  },
);

testWithPostgres("copy reports the views that the target's engine cannot run", async (environment) => {
  const [first, last] = ["first.db", "last.db"].map((name) => join(environment.directory, name));
  const source = await openTestStore(environment, first);
  await source.data("create_sheet", { name: "t", columns: [{ name: "day", type: "date" }] });
  await source.data("append_rows", { sheet: "t", rows: [{ day: "2026-03-02" }] });
  await source.data("save_view", { name: "portable", sql: "SELECT month(day) AS m FROM t" });
  await source.data("save_view", { name: "yearly", sql: "SELECT strftime('%Y', day) AS y FROM t" });
  const toPostgres = await environment.run(["copy", "--json", "--to", environment.db], { db: first });
  assert.deepEqual(JSON.parse(toPostgres.stdout).failing_views.map(({ view }) => view), ["yearly"]);

  const postgres = await openTestStore(environment, environment.db);
  assert.deepEqual((await postgres.data("query_rows", { sheet: "portable" })).rows, [["2026-03"]]);
  await postgres.data("save_view", { name: "cast", sql: "SELECT day::date - 1 AS d FROM t" });
  const toSqlite = await environment.run(["copy", "--json", "--to", last]);
  assert.deepEqual(JSON.parse(toSqlite.stdout).failing_views.map(({ view }) => view), ["cast"]);
});
