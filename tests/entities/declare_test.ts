import assert from "node:assert/strict";
import { readConfig } from "../../lib/entities/config.ts";
import { declareEntities } from "../../lib/entities/declare.ts";
import type { Json } from "../../evals/harness/client.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { user, USER_FIELDS, writeConfig } from "./config.ts";

async function startWithOneUser(environment: TestEnvironment) {
  const call = await openInProcess(environment);
  const declare = (...entities: Json[]) =>
    declareEntities(call, readConfig(writeConfig(environment, ...entities)));
  await declare(user());
  assert.ok(
    (await call.run("append_rows", { sheet: "users", rows: [{ id: "u1", name: "007", age: 41 }] })).ok,
  );
  const readState = async () => [
    (await call.run("history")).data,
    (await call.run("query_rows", { sheet: "users" })).data,
  ];
  return { call, declare, readState };
}

testWithEnvironment(
  "a config's lossless changes are applied, and an unchanged one writes nothing",
  async (environment) => {
    const { call, declare, readState } = await startWithOneUser(environment);
    const { active: _empty, ...kept } = USER_FIELDS;
    const next = user(
      {
        ...kept,
        name: { type: "string", nullable: true, description: "In full" },
        age: { type: "string" },
        email: { type: "string", nullable: true },
      },
      { name: "Person" },
    );
    await declare(next);
    const after = await readState();
    assert.deepEqual(after[1], {
      columns: ["_id", "_version", "id", "name", "age", "joined", "email"],
      rows: [[1, 2, "u1", "007", "41", null, null]],
    });
    await declare(next);
    await declare();
    assert.deepEqual(await readState(), after);
    assert.equal((await call.run("list_sheets")).data[0].name, "Person");
  },
);

testWithEnvironment(
  "a change that would lose data is refused atomically, with its reason",
  async (environment) => {
    const { call, declare, readState } = await startWithOneUser(environment);
    await call.run("create_sheet", { name: "notes", columns: [{ name: "id" }] });
    const before = await readState();
    const { age: _age, ...fieldsWithoutAge } = USER_FIELDS;
    const withFields = (fields: Json) =>
      user({ extra: { type: "string", nullable: true }, ...USER_FIELDS, ...fields });
    const rejections: [reason: string, Json][] = [
      ["field_not_empty", user(fieldsWithoutAge)],
      ["conversion_failed", withFields({ name: { type: "number" } })],
      ["conversion_failed", withFields({ age: { type: "date" } })],
      ["value_required", withFields({ joined: { type: "date" } })],
      ["value_required", withFields({ email: { type: "string" } })],
      [
        "primary_key_changed",
        withFields({ id: { type: "string" }, name: { type: "string", primary: true } }),
      ],
      ["primary_key_changed", withFields({ id: { type: "number", primary: true } })],
      ["table_name_changed", user(USER_FIELDS, { tableName: "people" })],
      ["table_name_taken", user(USER_FIELDS, { name: "Note", tableName: "notes" })],
    ];
    for (const [reason, entity] of rejections) {
      await assert.rejects(declare(user(USER_FIELDS, { name: "New", tableName: "new" }), entity), {
        code: "refused",
        reason,
        message: new RegExp(`Entity "${entity.name}"`),
      });
      assert.deepEqual(await readState(), before);
    }
  },
);

testWithEnvironment(
  "tools' changes to a declared sheet are kept, and do not prevent startup",
  async (environment) => {
    const { call, declare, readState } = await startWithOneUser(environment);
    const sheet = "users";
    const changes = [
      ["add_column", { column: { name: "mine", default: "x" } }],
      ["update_column", { column: "age", name: "years" }],
      ["drop", { column: "name", dry_run: false }],
    ] as const;
    for (const [tool, args] of changes) assert.ok((await call.run(tool, { sheet, ...args })).ok);
    const before = await readState();
    await declare(user());
    const { age: _age, ...fieldsWithoutAge } = USER_FIELDS;
    await declare(user({ ...fieldsWithoutAge, years: { type: "number", nullable: true } }));
    assert.deepEqual((await readState())[1], before[1]);
  },
);

testWithEnvironment(
  "an entity's new description is applied, and an unchanged one keeps a tool's description",
  async (environment) => {
    const { call, declare } = await startWithOneUser(environment);
    const declareAndGetDescription = async (settings: Json) => {
      await declare(user(USER_FIELDS, settings));
      return (await call.run("list_sheets")).data[0].description;
    };
    assert.equal(await declareAndGetDescription({ description: "Members" }), "Members");
    await call.run("annotate", { sheet: "users", description: "By a tool" });
    assert.equal(await declareAndGetDescription({ description: "Members", name: "Person" }), "By a tool");
    assert.equal(await declareAndGetDescription({ description: "Members", name: "Person" }), "By a tool");
    assert.equal(await declareAndGetDescription({ description: "Staff", name: "Person" }), "Staff");
  },
);

testWithEnvironment("an invalid config is refused, naming the property", async (environment) => {
  const key = { id: USER_FIELDS.id };
  const invalid: [RegExp, Json[]][] = [
    [/entities\[0\]\.properties\.id\.type/, [user({ id: { type: "uuid", primary: true } })]],
    [/nulable/, [user({ ...key, a: { type: "string", nulable: true } })]],
    [/exactly one field must be primary, and 0 are/, [user({ a: { type: "string" } })]],
    [/and 2 are/, [user({ ...key, other: key.id })]],
    [/cannot be nullable/, [user({ id: { ...key.id, nullable: true } })]],
    [/"first name" is not a SQL identifier/, [user({ ...key, "first name": { type: "string" } })]],
    [/not a SQL identifier/, [user(key, { tableName: 'a"); --' })]],
    [/"_version" is reserved/, [user({ ...key, _version: { type: "number" } })]],
    [/"_op" is reserved/, [user({ ...key, _op: { type: "number" } })]],
    [/"__proto__" is reserved/, [user({ ...key, ["__proto__"]: { type: "number" } })]],
    [/"_changes" is reserved/, [user(key, { tableName: "_changes" })]],
    [/"sqlite_x" is reserved/, [user(key, { tableName: "SQLite_x" })]],
    [/field "ID" is declared twice/, [user({ ...key, ID: { type: "string" } })]],
    [/tableName "users" is declared twice/, [user(), user(key, { name: "Other", tableName: "Users" })]],
  ];
  for (const [message, entities] of invalid) {
    assert.throws(() => readConfig(writeConfig(environment, ...entities)), {
      reason: "invalid_config",
      message,
    });
  }

  const path = writeConfig(environment);
  Deno.writeTextFileSync(path, "{entities: []}");
  const { code, stderr } = await environment.run(["--config", path]);
  assert.equal(code, 1);
  assert.match(stderr, /^kardex: Invalid config file .*entities\.json: it cannot be read as JSON[^\n]*\n$/);
});

testWithEnvironment("a file that is not a config is refused without quoting its content", (environment) => {
  const path = writeConfig(environment);
  Deno.writeTextFileSync(path, "hunter2");
  assert.throws(
    () => readConfig(path),
    ({ message }: Error) => /cannot be read as JSON/.test(message) && !message.includes("hunter2"),
  );
  return Promise.resolve();
});
