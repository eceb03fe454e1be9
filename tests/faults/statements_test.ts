import assert from "node:assert/strict";
import { declareEntities } from "../../lib/entities/declare.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { purgeRows } from "../../lib/store/commands/purge/purge.ts";
import { createToken } from "../../lib/store/auth/tokens.ts";
import { decideProposal } from "../../lib/tools/proposal_tools.ts";
import { findTool, runTool } from "../../lib/tools/registry.ts";
import type { ToolCall } from "../../lib/tools/tool.ts";
import { generateLines } from "../files/import_support.ts";
import { type InProcessClient, openInProcess } from "../../evals/harness/in_process.ts";
import { TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { dumpState, INJECTED_MESSAGE, withFault } from "./injection.ts";
import { seedFixture } from "./fixture.ts";

type Write = (call: ToolCall) => Promise<unknown>;

const createWrite = (name: string, args: object): Write => (call) =>
  runTool(call, findTool(call.features, name), { ...args, idempotency_key: "once" });
const createOrdersWrite = (name: string, args: object) => createWrite(name, { sheet: "orders", ...args });
const createCustomersWrite = (name: string, args: object) =>
  createWrite(name, { sheet: "customers", ...args });
const buildCommitArgs = (expected_count: number) => ({ dry_run: false, expected_count });
const buildWideLine = (row: number) => Array.from({ length: 20 }, (_, index) => row + index).join();
const buildField = (name: string) => ({
  name,
  type: "string" as const,
  primary: name === "id",
  nullable: false,
});

const steps = [
  { tool: "add_column", args: { sheet: "orders", column: { name: "note", default: "none" } } },
  { tool: "append_rows", args: { sheet: "orders", rows: [{ code: "C1", customer: "di@x.test" }] } },
  { tool: "append_rows", args: { sheet: "customers", rows: [{ email: "di@x.test" }] } },
  {
    tool: "update_rows",
    args: { sheet: "orders", where: "count=1", set: { count: "count + 1" }, expected_count: 3 },
  },
  { tool: "delete_rows", args: { sheet: "notes", where: "name=x", expected_count: 1 } },
];

/** These commit, and then do more: a purge erases deleted data from the file, and an approval reads the proposal back. */
const CAN_FAIL_AFTER_COMMIT = ["a purge", "an approval"];

const WRITES: Record<string, Write> = {
  "a batch": createWrite("batch", { steps, dry_run: false }),
  "a proposal": createWrite("batch", { steps, propose: "Tidy up" }),
  "an approval": (call) =>
    decideProposal({ ...call, caller: { actor: "dana", canApprove: true } }, { id: 1, decision: "approve" }),
  "create_sheet": createWrite("create_sheet", { name: "new", columns: [{ name: "k" }], key_column: "k" }),
  "add_column with a default": createOrdersWrite("add_column", { column: { name: "note", default: "none" } }),
  "a change of type": createOrdersWrite("update_column", { column: "amount", type: "text" }),
  "a renamed key column": createOrdersWrite("update_column", { column: "code", name: "number" }),
  "renamed options": createOrdersWrite("update_column", { column: "stage", rename_values: { new: "open" } }),
  "a new name and key": createOrdersWrite("annotate", {
    name: "sales",
    key_column: "customer",
    unique_key: true,
  }),
  "a dropped column": createOrdersWrite("drop", { column: "amount", dry_run: false }),
  "a dropped sheet": createOrdersWrite("drop", { dry_run: false }),
  "append_rows": createOrdersWrite("append_rows", {
    rows: [{ code: "C1", customer: "cy@x.test" }, { code: "A1" }],
  }),
  "an upsert": createCustomersWrite("append_rows", {
    rows: [{ email: "BO@x.test", name: "Bo Berg" }, { email: "di@x.test" }],
    on_duplicate: "update",
  }),
  "update_row of a key that is referred to": createCustomersWrite("update_row", {
    id: 2,
    values: { email: "bob@x.test" },
    expected_version: 2,
  }),
  "update_rows by filter": createOrdersWrite("update_rows", {
    where: "count=1",
    values: { count: 5 },
    ...buildCommitArgs(2),
  }),
  "update_rows by list": createOrdersWrite("update_rows", {
    rows: [{ _id: 1, paid: false }, { _id: 2, code: "Z" }],
    ...buildCommitArgs(2),
  }),
  "update_rows by SQL": createOrdersWrite("update_rows", {
    sql: "SELECT _id, count + 1 AS count FROM orders",
    ...buildCommitArgs(3),
  }),
  "delete_rows": createOrdersWrite("delete_rows", { where: "count=1", ...buildCommitArgs(2) }),
  "merge_rows": createCustomersWrite("merge_rows", {
    groups: [{ keep_id: 1, merge_ids: [3], values: { name: "Ann B. Lee" } }],
    dry_run: false,
  }),
  "undo of an update": createWrite("undo", { op: 5 }),
  "undo of a delete": createWrite("undo", { op: 6 }),
  "undo of a change of type": createWrite("undo", { op: 7 }),
  "undo of an append": createWrite("undo", { op: 9 }),
  "an import of two tables": createWrite("import", {
    text: "a,b\nx,1\ny,2\n\n\nStock\nc,d,e\np,q,3\nr,s,4\n",
  }),
  "an import into a sheet": createCustomersWrite("import", {
    text: "email,name\ncy@x.test,Cy Parks\ned@x.test,Ed\n",
    on_duplicate: "update",
  }),
  "a staged import": createWrite("import", {
    text: `${[..."abcdefghijklmnopqrst"].join()}\n${generateLines(1600, buildWideLine)}`,
  }),
  "a purge": (call) => purgeRows(call, { sheet: "orders", where: { code: ["A1", "B1"] }, dry_run: false }),
  "a config's entities": (call) =>
    declareEntities(
      call,
      ["a", "b"].map((name) => ({ name, tableName: name, fields: ["id", "v"].map(buildField) })),
    ),
  "a new token": (call) =>
    createToken(call, { name: "bot", role: "read", workspace: "w", sheets: ["notes"] }),
};

async function createFixture(owner: TestEnvironment, name: string): Promise<InProcessClient> {
  const kardex = await openInProcess(owner.cleanup.use(await TestEnvironment.create()));
  await seedFixture(kardex.run);
  if (name === "an approval") await WRITES["a proposal"](kardex);
  return kardex;
}

for (const [name, write] of Object.entries(WRITES)) {
  testWithEnvironment(
    `${name} is atomic, whichever statement fails`,
    async (environment) => {
      const baseline = await createFixture(environment, name);
      const before = await dumpState(baseline);
      await write(baseline);
      const after = await dumpState(baseline);
      assert.notEqual(after, before);

      let kardex = await createFixture(environment, name);
      for (let nth = 1;; nth++) {
        const { error, wasInjected } = await withFault(kardex.store, nth, () => write(kardex));
        if (error) assert.ok(error.message.endsWith(INJECTED_MESSAGE), `step ${nth}: ${error.stack}`);

        const state = await dumpState(kardex);
        const committed = !error || (CAN_FAIL_AFTER_COMMIT.includes(name) && state !== before);
        assert.equal(state, committed ? after : before, `step ${nth}`);
        if (!committed) continue;
        assert.deepEqual((await checkDatabase(kardex)).problems, []);
        if (!wasInjected) return assert.ok(nth > 3, "no statement was made to fail");
        kardex = await createFixture(environment, name);
      }
    },
  );
}
