import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { MIGRATIONS } from "../../lib/db/format.ts";
import { openSqlite } from "../../lib/db/sqlite/driver.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment("a foreign, newer or damaged file is refused and not modified", async (environment) => {
  const getPath = (name) => `${environment.directory}/${name}`;
  const executeSql = (name, sql) => {
    using db = new DatabaseSync(getPath(name));
    db.exec(sql);
  };
  Deno.writeTextFileSync(getPath("notes.txt"), "These are my notes, and no database at all.\n".repeat(9));
  executeSql("foreign.db", "CREATE TABLE mine (a)");
  await environment.run(["sheets"], { db: "newer.db" });
  Deno.writeFileSync(getPath("truncated.db"), Deno.readFileSync(getPath("newer.db")).subarray(0, 6000));
  executeSql("newer.db", "PRAGMA user_version = 999");

  for (
    const [name, message] of [
      ["notes.txt", /not a kardex database/],
      ["foreign.db", /not a kardex database/],
      ["newer.db", /format 999/],
      ["truncated.db", /malformed/],
    ] as const
  ) {
    const before = Deno.readFileSync(getPath(name));
    const { code, stderr } = await environment.run([], { db: name });
    assert.equal(code, 1);
    assert.match(stderr, message);
    assert.deepEqual(Deno.readFileSync(getPath(name)), before);
  }
  assert.match((await environment.run(["--read-only"], { db: "absent.db" })).stderr, /no database at/);
  assert.match((await environment.run([], { db: environment.directory })).stderr, /must be a file/);
});

testWithEnvironment("migrations run once on open, atomically", async (environment) => {
  const db = `${environment.directory}/old.db`;
  await environment.run(["call", "create_sheet", '{"name":"t","columns":[{"name":"a"}]}'], { db });
  const addColumnMigration = (tx) => tx.run("ALTER TABLE _sheets ADD COLUMN colour TEXT");
  await assert.rejects(
    openSqlite(db, {
      migrations: [...MIGRATIONS, addColumnMigration, () => Promise.reject(new Error("broken"))],
    }),
    /broken/,
  );
  await assert.rejects(
    openSqlite(db, { migrations: [...MIGRATIONS, addColumnMigration], readOnly: true }),
    /without --read-only/,
  );
  assert.equal((await environment.run(["check"], { db })).code, 0);

  for (
    const driver of await Promise.all(
      [1, 2].map(() => openSqlite(db, { migrations: [...MIGRATIONS, addColumnMigration] })),
    )
  ) {
    assert.deepEqual(await driver.read((tx) => tx.all("SELECT slug, colour FROM _sheets")), [["t", null]]);
    await driver.close();
  }
});
