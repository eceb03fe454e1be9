import assert from "node:assert/strict";
import { readConfig } from "../../lib/entities/config.ts";
import { declareEntities } from "../../lib/entities/declare.ts";
import { createEntityTools } from "../../lib/tools/entity_tools.ts";
import { callTool } from "../../lib/tools/registry.ts";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { user, writeConfig } from "./config.ts";

const COUNTER = {
  name: "Counter",
  tableName: "counters",
  properties: { n: { type: "number", primary: true }, op: { type: "string" } },
};

const entity = "User";
const ANN = { id: "u1", name: "Ann", age: 41, active: true, joined: "2026-01-02T02:04:05.000Z" };

/** Starts a server with the entities User and Counter, and creates the user ANN from values that need coercion. */
async function startWithUser(environment: TestEnvironment): Promise<TestClient> {
  const client = await environment.connectClient({
    args: ["--config", writeConfig(environment, user(), COUNTER)],
  });
  const data = { ...ANN, age: "41", joined: "2026-01-02T03:04:05+01:00" };
  const { op: _op, ...created } = await client.data("create_record", { entity, data });
  assert.deepEqual(created, ANN);
  return client;
}

testWithEnvironment(
  "entities are listed, and records are read by key, filtered, sorted and paged",
  async (environment) => {
    const client = await startWithUser(environment);
    const [listed] = await client.data("list_entities");
    assert.deepEqual([listed.name, listed.tableName, listed.primaryKey], ["User", "users", "id"]);
    assert.deepEqual(listed.fields[4], { name: "joined", type: "date", primary: false, nullable: true });
    assert.deepEqual(await client.data("get_record", { entity, id: "u1" }), ANN);

    await client.ok("create_record", { entity, id: "U1", data: { name: "Bob", age: 17 } });
    await client.ok("create_record", { entity, data: { id: "u3", name: "Cy" } });
    const findNames = async (args: Json) =>
      (await client.data("find_records", { entity, ...args })).map(({ name }: Json) => name);
    assert.deepEqual(await client.data("find_records", { entity, where: { age: { gte: 18 } } }), [ANN]);
    assert.deepEqual(await findNames({ orderBy: { age: "asc" } }), ["Bob", "Ann", "Cy"]);
    assert.deepEqual(await findNames({ where: { name: { like: "%o%" }, id: { nin: ["u1"] } } }), ["Bob"]);
    const page = await client.ok("find_records", { entity, orderBy: { name: "DESC" }, limit: 1, offset: 1 });
    assert.deepEqual([page.data[0].name, page.total, page.next_offset], ["Bob", 3, 2]);
  },
);

testWithEnvironment("record writes are idempotent, attributed and undoable", async (environment) => {
  const client = await startWithUser(environment);
  const retried = { entity, data: { id: "u3", name: "Cy" }, idempotency_key: "k" };
  assert.deepEqual(await client.ok("create_record", retried), await client.ok("create_record", retried));
  assert.equal(
    (await client.data("update_record", { entity, id: "u1", data: { id: "u1", age: null } })).age,
    null,
  );
  const deleted = await client.data("delete_record", { entity, id: "u1", actor: "cleaner" });
  await client.fails("get_record", { entity, id: "u1" }, "not_found", "record_not_found");
  assert.equal((await client.data("history", { op: deleted.op }))[0].actor, "cleaner");
  await client.ok("undo", { op: deleted.op });
  assert.equal((await client.data("get_record", { entity, id: "u1" })).name, "Ann");
});

testWithEnvironment(
  "a numeric key may be passed as text, and a field named op is kept",
  async (environment) => {
    const client = await startWithUser(environment);
    const counter = await client.data("create_record", { entity: "counters", data: { n: 7, op: "add" } });
    assert.deepEqual([counter.op, typeof counter._op], ["add", "number"]);
    for (const id of [7, "7"]) {
      assert.equal((await client.data("get_record", { entity: "Counter", id })).n, 7);
    }
  },
);

testWithEnvironment("invalid record calls fail with their reason", async (environment) => {
  const client = await startWithUser(environment);
  const { suggestions } = await client.fails(
    "get_record",
    { entity: "Usr", id: "u1" },
    "not_found",
    "entity_not_found",
  );
  assert.deepEqual(suggestions, ["User"]);
  await client.fails("get_record", { entity }, "validation", /id is required/);
  const cases: [tool: string, args: Json, code: string, reason: string][] = [
    ["get_record", { id: "U1" }, "not_found", "record_not_found"],
    ["create_record", { data: { id: "u1", name: "Again" } }, "conflict", "duplicate_key"],
    ["create_record", { data: { name: "No key" } }, "validation", "value_required"],
    ["create_record", { id: "a", data: { id: "b", name: "Two keys" } }, "validation", "key_mismatch"],
    ["create_record", { data: { id: "u2", name: "X", agee: 1 } }, "not_found", "column_not_found"],
    ["update_record", { id: "u1", data: { name: null } }, "validation", "value_required"],
    ["update_record", { id: "u1", data: { age: "old" } }, "validation", "invalid_value"],
    ["find_records", { limit: 501 }, "validation", "limit_too_large"],
    ["find_records", { orderBy: { age: "up" } }, "validation", "invalid_sort_direction"],
  ];
  for (const [tool, args, code, reason] of cases) await client.fails(tool, { entity, ...args }, code, reason);
});

testWithEnvironment("no tool can change, duplicate or drop the primary key", async (environment) => {
  const client = await startWithUser(environment);
  const sheet = "users";
  await client.fails(
    "update_record",
    { entity, id: "u1", data: { id: "u9" } },
    "refused",
    "primary_key_immutable",
  );
  await client.fails("update_row", { sheet, id: 1, values: { id: "u9" }, expected_version: 1 }, "refused");
  await client.fails(
    "append_rows",
    { sheet, rows: [{ id: "u1", name: "Duplicate" }], on_duplicate: "warn" },
    "conflict",
  );
  await client.fails("update_column", { sheet, column: "id", rename_values: { u1: "u9" } }, "refused");
  await client.fails("annotate", { sheet, unique_key: false }, "refused");
  await client.fails("drop", { sheet, column: "id", dry_run: false }, "refused");
  await client.fails("drop", { sheet, dry_run: false }, "refused");
});

testWithEnvironment("of two processes that create one key, one succeeds", async (environment) => {
  const args = ["--config", writeConfig(environment, user())];
  const agents = await Promise.all([
    environment.connectClient({ args }),
    environment.connectClient({ args }),
  ]);
  const replies = await Promise.all(
    agents.flatMap((agent) =>
      Array.from(
        { length: 10 },
        (_, index) => agent.call("create_record", { entity: "User", data: { id: `u${index}`, name: "N" } }),
      )
    ),
  );
  assert.equal(replies.filter(({ ok }) => ok).length, 10);
  assert.equal((await agents[0].data("list_sheets")).length, 1);
});

testWithEnvironment("an entity outside a token's sheets does not exist for it", async (environment) => {
  const home = await openInProcess(environment);
  const entities = readConfig(writeConfig(environment, user(), COUNTER));
  await declareEntities(home, entities);
  const features = { ...home.features, extraTools: createEntityTools(entities) };
  const limited = {
    store: home.store,
    features,
    caller: { actor: "bot", token: "t", sheetIds: new Set([2]) },
  };
  const call = async (tool: string, args: Json): Promise<Json> =>
    (await callTool(limited, tool, args)).envelope;
  assert.deepEqual((await call("list_entities", {})).data.map(({ name }: Json) => name), ["Counter"]);
  const { error, suggestions } = await call("create_record", {
    entity: "users",
    data: { id: "a", name: "A" },
  });
  assert.deepEqual([error.code, suggestions, error.message.includes("User")], ["not_found", [], false]);
});

testWithEnvironment("a proposed record is written when it is approved", async (environment) => {
  const config = ["--config", writeConfig(environment, user())];
  const client = await environment.connectClient({ args: [...config, "--propose"] });
  const { op, proposal_id } = await client.data("create_record", { entity, data: ANN });
  assert.deepEqual([op, await client.data("find_records", { entity })], [null, []]);
  const { code, stderr } = await environment.run(["proposals", "approve", String(proposal_id), ...config]);
  assert.equal(code, 0, stderr);
  assert.deepEqual(await client.data("find_records", { entity }), [ANN]);
});
