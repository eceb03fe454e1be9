/** SQLite's automatic checkpoint is off, so every kind of process must bound the WAL itself. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openSqlite } from "../../lib/db/sqlite/driver.ts";

/** Writes about `megabytes` through a driver of its own, as one command-line call does. */
async function writeOnce(path, megabytes) {
  const driver = await openSqlite(path);
  await driver.write(async (tx) => {
    await tx.run("CREATE TABLE IF NOT EXISTS blobs (content)");
    await tx.run(`INSERT INTO blobs VALUES (zeroblob(${megabytes * 1e6}))`);
  });
  await driver.close();
}

testWithEnvironment(
  "processes that write once keep the WAL bounded while another has the file open",
  async ({ db }) => {
    await writeOnce(db, 0);
    using otherConnection = new DatabaseSync(db);
    otherConnection.exec("SELECT * FROM blobs");
    for (const megabytes of [3, 3, 7, 7, 20, 3, 3, 3]) await writeOnce(db, megabytes);
    const pageCount = Number(otherConnection.prepare("PRAGMA wal_checkpoint(NOOP)").get().log);
    assert.ok(pageCount < 2000, `the WAL has ${pageCount} pages`);
    assert.equal(
      otherConnection.prepare("SELECT sum(length(content)) AS bytes FROM blobs").get().bytes,
      49e6,
    );
  },
  ENGINE !== "sqlite",
);

Deno.test("a write to a closed driver does not open the file again", async () => {
  const directory = Deno.makeTempDirSync();
  try {
    const driver = await openSqlite(`${directory}/closed.db`);
    await driver.close();
    await assert.rejects(driver.write(() => Promise.resolve()), { reason: "database_closed" });
    await assert.rejects(driver.write(() => Promise.resolve()), { reason: "database_closed" });
    // An open connection would keep a WAL beside the file.
    assert.deepEqual(Array.from(Deno.readDirSync(directory), ({ name }) => name), ["closed.db"]);
  } finally {
    Deno.removeSync(directory, { recursive: true });
  }
});
