/** Each test mounts a small file system on its own directory, and is ignored where that is not allowed. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { generateLines, writeFixture } from "../files/import_support.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

function tryCommand(command: string, ...args: string[]): boolean {
  return new Deno.Command(command, { args }).outputSync().success;
}

function mountTmpfs(directory: string): boolean {
  return tryCommand("mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", directory);
}

function canMount(): boolean {
  if (Deno.build.os !== "linux") return false;
  const directory = Deno.makeTempDirSync({ prefix: "kardex-test-" });
  const mounted = mountTmpfs(directory) && tryCommand("umount", directory);
  Deno.removeSync(directory);
  return mounted;
}

const IGNORED = ENGINE !== "sqlite" || !canMount();

interface Disk {
  getPath(name: string): string;
  listFiles(): string[];
  remount(options: string): void;
  /** Writes a file that uses all free space. */
  fill(): void;
}

function testWithDisk(name: string, body: (environment: TestEnvironment, disk: Disk) => Promise<void>): void {
  testWithEnvironment(`${name} (needs permission to mount)`, (environment) => {
    const directory = join(environment.directory, "disk");
    Deno.mkdirSync(directory);
    assert.ok(mountTmpfs(directory));
    environment.cleanup.defer(() => assert.ok(tryCommand("umount", "--lazy", directory)));
    return body(environment, {
      getPath: (name) => join(directory, name),
      listFiles: () => [...Deno.readDirSync(directory)].map(({ name }) => name).sort(),
      remount: (options) => assert.ok(tryCommand("mount", "-o", `remount,${options}`, directory)),
      fill: () => assert.throws(() => Deno.writeFileSync(join(directory, "filler"), new Uint8Array(4e6))),
    });
  }, IGNORED);
}

async function assertRefused(run: ReturnType<TestEnvironment["run"]>, cause: RegExp): Promise<void> {
  const { code, stderr } = await run;
  assert.equal(code, 1, stderr);
  assert.match(stderr, cause);
  assert.doesNotMatch(stderr, /unexpectedly|\n\s+at /);
}

const FULL = /disk is full|no space left/i;
const READ_ONLY = /read-?only/i;
const buildBatch = (number: number) => ({
  sheet: "t",
  rows: Array(50).fill({ batch: number, text: "x".repeat(2000) }),
  idempotency_key: `batch ${number}`,
});

testWithDisk(
  "a full disk refuses writes, serves reads, and accepts the retry once there is free space",
  async (environment, disk) => {
    environment.db = disk.getPath("k.db");
    const client = await environment.connectClient();
    await client.createSheet("t", { batch: "integer", text: "text" });
    let storedBatchCount = 0;
    while ((await client.call("append_rows", buildBatch(storedBatchCount))).ok) {
      assert.ok(++storedBatchCount < 100);
    }
    await client.fails("append_rows", buildBatch(storedBatchCount), "unavailable", FULL);
    await client.fails("update_column", { sheet: "t", column: "batch", type: "text" }, "unavailable", FULL);
    assert.equal((await client.data("count_rows", { sheet: "t" })).rows, storedBatchCount * 50);
    assert.deepEqual((await client.data("run_sql", { sql: "SELECT max(batch) FROM t" })).rows, [[
      storedBatchCount - 1,
    ]]);

    disk.remount("size=30m");
    await client.ok("append_rows", buildBatch(storedBatchCount));
    assert.equal((await client.data("count_rows", { sheet: "t" })).rows, (storedBatchCount + 1) * 50);
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithDisk(
  "an import that fills the disk leaves no sheet, and the server usable",
  async (environment, disk) => {
    environment.db = disk.getPath("k.db");
    const client = await environment.connectClient();
    const path = writeFixture(
      environment,
      "large.csv",
      `id,name\n${generateLines(300_000, (index) => `${index},customer ${index}`)}`,
    );
    await client.fails("import", { path }, "unavailable", FULL);
    assert.deepEqual(await client.data("list_sheets"), []);

    disk.remount("size=60m");
    assert.equal((await client.data("import", { path })).sheets[0].rows, 300_000);
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithDisk(
  "an export or backup onto a full disk keeps the old file, and leaves no partial file",
  async (environment, disk) => {
    const client = await environment.connectClient();
    await client.createSheet("t", { batch: "integer", text: "text" }, buildBatch(1).rows);
    for (const name of ["old.csv", "old.bak"]) Deno.writeTextFileSync(disk.getPath(name), "kept");
    disk.fill();
    await client.fails(
      "export",
      { sheet: "t", path: disk.getPath("old.csv"), overwrite: true },
      "unavailable",
      FULL,
    );
    await client.fails("export", { sheet: "t", path: disk.getPath("new.xlsx") }, "unavailable", FULL);
    await assertRefused(environment.run(["backup", disk.getPath("old.bak"), "--overwrite"]), FULL);
    assert.deepEqual(disk.listFiles(), ["filler", "old.bak", "old.csv"]);
    for (const name of ["old.csv", "old.bak"]) {
      assert.equal(Deno.readTextFileSync(disk.getPath(name)), "kept");
    }
  },
);

testWithDisk(
  "a first start on a full disk reports the cause, and the next start succeeds",
  async (environment, disk) => {
    environment.db = disk.getPath("k.db");
    disk.fill();
    await assertRefused(environment.run(["sheets"]), FULL);
    disk.remount("size=30m");
    await (await environment.connectClient()).createSheet("t", { a: "text" }, [{ a: "x" }]);
  },
);

testWithDisk(
  "a read-only directory is reported as the cause, and is not modified",
  async (environment, disk) => {
    await (await environment.connectClient()).createSheet("t", { a: "text" }, [{ a: "x" }]);
    assert.equal((await environment.run(["backup", disk.getPath("k.db")])).code, 0);
    disk.remount("ro");

    for (const name of ["k.db", "new.db", "deeper/new.db"]) {
      await assertRefused(environment.run(["sheets"], { db: disk.getPath(name) }), READ_ONLY);
    }
    await assertRefused(environment.run(["export", "t", disk.getPath("t.csv")]), READ_ONLY);
    await assertRefused(environment.run(["backup", disk.getPath("copy.db")]), READ_ONLY);
    assert.deepEqual(disk.listFiles(), ["k.db"]);
  },
);

testWithDisk(
  "a database in a read-only directory can be read with --read-only",
  async (environment, disk) => {
    await (await environment.connectClient()).createSheet("t", { a: "text" }, [{ a: "x" }]);
    assert.equal((await environment.run(["backup", disk.getPath("k.db")])).code, 0);
    disk.remount("ro");

    const reader = await environment.connectClient({ db: disk.getPath("k.db"), args: ["--read-only"] });
    assert.deepEqual(await reader.column("t", "a"), ["x"]);
    assert.deepEqual((await reader.data("run_sql", { sql: "SELECT a FROM t" })).rows, [["x"]]);
  },
);
