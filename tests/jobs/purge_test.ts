import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { ENGINE } from "../../evals/harness/database.ts";
import { type TestEnvironment, testWithClient } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { ID } from "../../lib/store/catalog/sheet.ts";
import { Staging } from "../../lib/store/mutations/staging.ts";

function findFilesContaining(environment: TestEnvironment, text: string): string[] {
  const names = [...Deno.readDirSync(environment.directory)].map(({ name }) => name);
  return names.filter((name) =>
    Buffer.from(Deno.readFileSync(`${environment.directory}/${name}`)).toString("latin1").toLowerCase()
      .includes(text)
  );
}

testWithClient(
  "a purge erases the rows from files and responses, and other operations can still be undone",
  async (client, environment) => {
    const createFillerRows = (first) =>
      Array.from(
        { length: 1500 },
        (_, n) => ({ email: `${(n * 7919 + first) % 9973}@example.com`, note: `note ${n}` }),
      );
    const subject = [
      {
        email: "zzsecret@example.com",
        note: `zzsecret-first ${"long ".repeat(3000)} zzsecret-tail`,
        old: "zzsecret-dropped",
      },
      { email: "zzsecret.work@example.com", note: "zzsecret-merged" },
      { email: "zzsecret@example.com", note: "zzsecret-deleted" },
    ];
    await client.createSheet("people", { email: "text", note: "text", old: "text" }, [
      ...createFillerRows(0),
      ...subject,
      ...createFillerRows(1),
    ], { key_column: "email" });
    const edit = {
      sheet: "people",
      id: 1501,
      values: { note: "zzsecret-second" },
      expected_version: 1,
      idempotency_key: "edit",
    };
    const edited = await client.data("update_row", edit);
    await client.ok("merge_rows", {
      sheet: "people",
      groups: [{ keep_id: 1501, merge_ids: [1502] }],
      dry_run: false,
    });
    const deleted = await client.data("delete_rows", {
      sheet: "people",
      where: { _id: [1503, 7] },
      dry_run: false,
      expected_count: 2,
    });
    await client.ok("drop", { sheet: "people", column: "old", dry_run: false });
    const other = await client.data("update_row", {
      sheet: "people",
      id: 1,
      values: { note: "changed" },
      expected_version: 1,
    });
    await client.ok("resolve_values", { sheet: "people", column: "note", values: ["zzsecret-second"] });

    const command = ["purge", "people", "--where", "email=zzsecret@example.com"];
    assert.match((await environment.run(command)).stdout, /would erase 1 row and 2 deleted or merged rows/);
    assert.equal((await client.call("get_row", { sheet: "people", id: 1501 })).ok, true);
    const purged = await environment.run([...command, "--yes"]);
    assert.equal(purged.code, 0, purged.stderr);
    assert.match(purged.stderr, /backups, exported files, or Google's own/);
    if (ENGINE === "sqlite") assert.deepEqual(findFilesContaining(environment, "zzsecret"), []);
    assert.equal((await environment.run(["check"])).code, 0);

    const [entry] = await client.data("history", { limit: 1 });
    assert.deepEqual([entry.action, entry.actor, entry.after], ["purge", "tester", { rows: 3 }]);
    await client.fails("undo", { op: entry.op }, "refused", "purge_not_undoable");
    const retried = await client.ok("update_row", edit);
    const replies = [
      retried,
      await client.ok("history", { limit: 1000 }),
      await client.ok("query_rows", { sheet: "people", as_of: 2, where: { _id: { gt: 1498, lt: 1506 } } }),
      await client.ok("resolve_values", { sheet: "people", column: "note", values: ["zzsecre-second"] }),
    ];
    assert.doesNotMatch(JSON.stringify(replies), /zzsecret/);
    assert.equal(retried.data.op, edited.op);

    for (const { op } of [other, deleted]) await client.ok("undo", { op });
    assert.deepEqual(await client.column("people", "note", { where: { _id: [1, 7, 1503] } }), [
      "note 0",
      "note 6",
    ]);
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithClient(
  "a purge lists the rows that matched in earlier versions, respects references, and applies to a dropped sheet",
  async (client, environment) => {
    await client.createSheet("people", { name: "text" }, [{ name: "Ada" }, { name: "Bo" }], {
      key_column: "name",
    });
    await client.createSheet("tasks", { owner: { references: "people" } }, [{ owner: "Ada" }]);
    assert.match(
      (await environment.run(["purge", "people", "--where", "name=Ada", "--yes"])).stderr,
      /tasks.owner \(1 row: _id 1\)/,
    );
    assert.match(
      (await environment.run(["purge", "people", "--where", "{}", "--yes"])).stderr,
      /filter is empty/,
    );

    await client.ok("update_row", { sheet: "tasks", id: 1, values: { owner: "Bo" }, expected_version: 1 });
    assert.match(
      (await environment.run(["purge", "tasks", "--where", "owner=Ada"])).stderr,
      /1 other row \(_id 1\) matched in an earlier version/,
    );
    await client.ok("drop", { sheet: "tasks", dry_run: false });
    assert.match(
      (await environment.run(["purge", "tasks", "--where", "_id=1", "--yes"])).stdout,
      /Erased 1 row/,
    );
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithClient(
  "a purge includes dropped sheets of the same name, and combines --where flags with AND",
  async (client, environment) => {
    for (const column of ["other", "email", "email"]) {
      await client.createSheet("people", { [column]: "text" }, [{ [column]: "zzghost" }]);
      await client.ok("drop", { sheet: "people", dry_run: false });
    }
    await client.createSheet("people", { email: "text", name: "text" }, [
      { email: "zzghost", name: "Ada" },
      { email: "ZZGONE", name: "Bo" },
    ]);
    await client.ok("delete_rows", { sheet: "people", where: "name=Bo", dry_run: false, expected_count: 1 });
    assert.match(
      (await environment.run(["purge", "people", "--where", "email=zzgone"])).stderr,
      /also holds "ZZGONE"/,
    );
    assert.match(
      (await environment.run(["purge", "people", "--where", "name=Cy", "--where", "email=zzghost"])).stdout,
      /erase 0 rows/,
    );

    const purged = await environment.run(["purge", "people", "--where", "email=zzghost", "--yes"]);
    assert.match(purged.stdout + purged.stderr, /Erased 1 row and 2 deleted[^]*name it as _dropped_1/);
    await environment.run(["purge", "_dropped_1", "--where", "other=zzghost", "--yes"]);
    if (ENGINE === "sqlite") assert.deepEqual(findFilesContaining(environment, "zzghost"), []);
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

/** Stages rows that hold "zzstaged", as an import does before it publishes them. */
async function stageRows(environment: TestEnvironment, rowCount: number) {
  const { store: { driver } } = await openInProcess(environment);
  const staging = new Staging(driver);
  environment.cleanup.defer(() => staging.discard());
  const table = await staging.create([{ ...ID, id: 1, name: "email", type: "text" }]);
  const addRows = async () => {
    await staging.add(table, Array.from({ length: rowCount }, (_, n) => [`zzstaged-${n}`]));
    await staging.flush(table);
  };
  await addRows();
  return { driver, addRows };
}

testWithClient(
  "a purge erases staged rows, and the import that staged them fails",
  async (client, environment) => {
    await client.createSheet("people", { email: "text" }, [{ email: "zzstaged-1" }]);
    const { driver, addRows } = await stageRows(environment, 2000);
    const command = ["purge", "people", "--where", "email=zzstaged-1"];
    await environment.run(command);
    await addRows();

    assert.equal((await environment.run([...command, "--yes"])).code, 0);
    const columns = await driver.read((tx) => tx.all<[string]>(tx.dialect.storedColumns));
    assert.deepEqual(columns.filter(([table]) => table.startsWith("_staged_")), []);
    if (ENGINE === "sqlite") assert.deepEqual(findFilesContaining(environment, "zzstaged"), []);
    await assert.rejects(addRows, { code: "conflict", reason: "import_interrupted_by_purge" });
  },
);

testWithClient(
  "backup and copy omit staged rows, and the import continues",
  async (client, environment) => {
    await client.createSheet("people", { email: "text" }, [{ email: "zzkept" }]);
    const { addRows } = await stageRows(environment, 2000);
    for (const command of [["backup", "saved-1.db"], ["copy", "--to", "saved-2.db"]]) {
      const { code, stderr } = await environment.run(command);
      assert.equal(code, 0, stderr);
    }
    const findSaved = (text) =>
      findFilesContaining(environment, text).filter((name) => name.startsWith("saved"));
    assert.deepEqual([findSaved("zzkept").sort(), findSaved("zzstaged")], [["saved-1.db", "saved-2.db"], []]);
    await addRows();
  },
);

testWithClient(
  "a purge by _id erases a deleted row and the rows merged into it",
  async (client, environment) => {
    await client.createSheet("t", { v: "text" }, ["zzone", "zztwo", "zzthree", "kept"].map((v) => ({ v })));
    const merge = (keep_id, id) =>
      client.data("merge_rows", { sheet: "t", groups: [{ keep_id, merge_ids: [id] }], dry_run: false });
    await client.ok("undo", { op: (await merge(1, 4)).op });
    await merge(2, 3);
    await merge(1, 2);
    await client.ok("delete_rows", { sheet: "t", where: { _id: 1 }, dry_run: false, expected_count: 1 });
    assert.match(
      (await environment.run(["purge", "t", "--where", "_id=1", "--yes"])).stdout,
      /0 rows and 3 deleted/,
    );
    assert.doesNotMatch(JSON.stringify(await client.data("history")), /zz/);
    assert.deepEqual(await client.column("t", "v"), ["kept"]);
  },
);
