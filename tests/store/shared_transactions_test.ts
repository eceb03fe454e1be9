import { runCommand } from "../../lib/store/transaction/runner.ts";
import * as fc from "fast-check";
import assert from "node:assert/strict";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { appendRowsCommand } from "../../lib/store/commands/append_rows.ts";
import { updateRowCommand } from "../../lib/store/commands/update_row.ts";
import { updateRowsCommand } from "../../lib/store/commands/update_rows.ts";
import { dumpState, INJECTED_MESSAGE, withFault } from "../faults/injection.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";

async function createStore(owner) {
  const kardex = await openInProcess(owner.cleanup.use(await TestEnvironment.create()));
  const columns = [{ name: "k" }, { name: "n", type: "integer" }];
  await kardex.run("create_sheet", { name: "a", columns, key_column: "k", unique_key: true });
  await kardex.run("create_sheet", { name: "b", columns: [{ name: "k", references: "a" }, columns[1]] });
  await kardex.run("append_rows", { sheet: "a", rows: [{ k: "K1" }, { k: "Bo Berg" }] });
  return kardex;
}

const getOutcome = (writing) =>
  writing.catch(({ code, message }) => [code, message.replace(/20\d\d-\S+Z/, "TIME")]);

const sheet = fc.constantFrom("a", "a", "b", "missing");
const values = fc.record({
  k: fc.constantFrom("K1", "K2", "K3", "K4", "K5", "K6", "Bo Berg", "Bo Bergg", "Ann Lee"),
  n: fc.constantFrom(1, 2, 3, 4, "none"),
});
const anyWrite = fc.oneof(
  fc.record({ sheet, rows: fc.array(values, { minLength: 1, maxLength: 2 }) })
    .map((args) => (call) => runCommand(call, appendRowsCommand, args)),
  fc.record({ sheet, rows: fc.tuple(values), on_duplicate: fc.constantFrom("update", "skip") })
    .map((args) => (call) => runCommand(call, appendRowsCommand, args)),
  fc.record({ sheet, values, id: fc.integer({ min: 1, max: 3 }), expected_version: fc.constantFrom(1, 2) })
    .map((args) => (call) => runCommand(call, updateRowCommand, args)),
  {
    // This takes its own transaction. With `expected_count` it would first look up a plan, and join the queue late.
    weight: 1,
    arbitrary: fc.constant((call) =>
      runCommand(call, updateRowsCommand, {
        sheet: "a",
        where: { n: 1 },
        values: { n: 2 },
        limit: 1,
        dry_run: false,
      })
    ),
  },
);

testWithEnvironment("concurrent writes have the same results as sequential writes", async (environment) => {
  const [concurrentStore, sequentialStore] = [await createStore(environment), await createStore(environment)];
  const batches = fc.sample(fc.array(anyWrite, { minLength: 2, maxLength: 12 }), { seed: 7, numRuns: 40 });
  for await (const writes of await batches) {
    const expected = [];
    for (const write of writes) expected.push(await getOutcome(write(sequentialStore)));
    assert.deepEqual(await Promise.all(writes.map((write) => getOutcome(write(concurrentStore)))), expected);
    assert.equal(await dumpState(concurrentStore), await dumpState(sequentialStore));
  }
  assert.deepEqual((await checkDatabase(concurrentStore)).problems, []);
});

testWithEnvironment(
  "a retry in the same transaction as its first attempt is applied once",
  async (environment) => {
    const { run } = await createStore(environment);
    const args = { sheet: "b", rows: [{ n: 1 }], idempotency_key: "once" };
    const replies = await Promise.all(Array.from({ length: 8 }, () => run("append_rows", args)));
    assert.deepEqual(replies.map(({ data }) => data.ids), Array(8).fill([1]));
  },
);

testWithEnvironment(
  "whichever statement of a shared transaction fails, none of its writes is kept",
  async (environment) => {
    const kardex = await createStore(environment);
    const before = await dumpState(kardex);
    for (let nth = 1;; nth++) {
      let outcomes;
      const { wasInjected } = await withFault(kardex.store, nth, async () => {
        const writes = ["K2", "K3", "K4"].map((k) =>
          runCommand(kardex, appendRowsCommand, { sheet: "a", rows: [{ k }] })
        );
        outcomes = await Promise.all(writes.map(getOutcome));
      });
      if (!wasInjected) return assert.deepEqual(outcomes.map(({ data }) => data.ids), [[3], [4], [5]]);
      assert.deepEqual(outcomes, Array(3).fill(["unavailable", INJECTED_MESSAGE]), `step ${nth}`);
      assert.equal(await dumpState(kardex), before, `step ${nth}`);
    }
  },
);

testWithEnvironment(
  "a row that the engine itself refuses does not fail the other writes of its group",
  async (environment) => {
    const { run } = await createStore(environment);
    const names = Array.from({ length: 1000 }, (_, index) => `c${index}`);
    await run("create_sheet", { name: "wide", columns: names.map((name) => ({ name })) });
    const oversizedRow = Object.fromEntries(names.map((name) => [name, "twenty letters or so"]));
    const rows = [{ c0: "first" }, oversizedRow, { c0: "third" }];
    const replies = await Promise.all(rows.map((row) => run("append_rows", { sheet: "wide", rows: [row] })));
    assert.deepEqual(replies.map(({ data, error }) => error?.code ?? data.ids), [[1], "refused", [2]]);
  },
  ENGINE !== "postgres",
);

testWithEnvironment("a lookup sees another process's schema change immediately", async (environment) => {
  const [reader, writer] = [await environment.connectClient(), await environment.connectClient()];
  const readFirstRow = async (sheet) =>
    (await reader.data("query_rows", { sheet, where: { _id: 1 } })).rows[0].slice(2);
  await writer.createSheet("t", { x: "text" }, [{ x: "1" }]);
  assert.deepEqual(await readFirstRow("t"), ["1"]);

  await writer.ok("add_column", { sheet: "t", column: { name: "y", default: "new" } });
  assert.deepEqual(await readFirstRow("t"), ["1", "new"]);
  await writer.ok("update_column", { sheet: "t", column: "x", type: "integer" });
  assert.deepEqual(await readFirstRow("t"), [1, "new"]);
  await writer.ok("drop", { sheet: "t", column: "x", dry_run: false });
  assert.deepEqual(await readFirstRow("t"), ["new"]);
  await writer.createSheet("later", { z: "text" }, [{ z: "z" }]);
  assert.equal((await reader.data("get_row", { sheet: "later", id: 1 })).row.z, "z");
  await writer.ok("drop", { sheet: "t", dry_run: false });
  await reader.fails("get_row", { sheet: "t", id: 1 }, "not_found", "sheet_not_found");
});
