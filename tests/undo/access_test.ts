import assert from "node:assert/strict";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import type { Caller } from "../../lib/store/context.ts";
import { callTool } from "../../lib/tools/registry.ts";

/** Opens a store with the sheets `visible` and `hidden`. `runAs` calls a tool as another caller. */
async function openTwoSheets(environment) {
  const kardex = await openInProcess(environment);
  for (const name of ["visible", "hidden"]) {
    await kardex.run("create_sheet", { name, columns: [{ name: "v" }] });
  }
  const runAs = async (caller: Caller, tool: string, args: object, signal?: AbortSignal) =>
    JSON.parse((await callTool({ ...kardex, caller, signal }, tool, args)).text);
  const append = (sheet: string, actor: string) =>
    kardex.run("append_rows", { sheet, rows: [{ v: "a" }], actor });
  return { run: kardex.run, runAs, append };
}

const SCOPED: Caller = { actor: "scoped", token: "hash", sheetIds: new Set([1]) };

testWithEnvironment("a scoped caller neither sees nor undoes work on other sheets", async (environment) => {
  const { run, runAs, append } = await openTwoSheets(environment);
  await append("hidden", "secret-agent");
  await append("hidden", "bot");
  await append("visible", "bot");
  assert.deepEqual((await runAs(SCOPED, "history", { actor: "secret-agent" })).suggestions, ["bot", "test"]);
  assert.deepEqual((await runAs(SCOPED, "history", { summary: true })).data.map(({ op }) => op), [5, 1]);
  assert.equal((await runAs(SCOPED, "undo", { by_actor: "secret-agent" })).error.reason, "unknown_actor");
  assert.equal((await runAs(SCOPED, "undo", { ops: [4, 5] })).error.reason, "unknown_operation");
  const { data } = await runAs(SCOPED, "undo", { by_actor: "bot", dry_run: false });
  assert.deepEqual([data.undone.map(({ op }) => op), data.skipped], [[5], []]);
  assert.equal((await run("count_rows", { sheet: "hidden" })).data.rows, 2);
});

testWithEnvironment("by_actor never matches a claimed actor", async (environment) => {
  const { run, runAs, append } = await openTwoSheets(environment);
  await runAs(SCOPED, "append_rows", { sheet: "visible", rows: [{ v: "a" }], actor: "bot" });
  await append("visible", "bot");
  assert.deepEqual((await run("undo", { by_actor: "bot" })).data.undone.map(({ op }) => op), [4]);
});

testWithEnvironment(
  "a waiting call ignores hidden sheets, and stops when it is cancelled",
  async (environment) => {
    const { runAs, append } = await openTwoSheets(environment);
    const controller = new AbortController();
    const waiting = runAs(SCOPED, "history", { since: 2, wait_seconds: 50 });
    const cancelled = runAs(SCOPED, "history", { since: 2, wait_seconds: 50 }, controller.signal);
    await append("hidden", "bot");
    controller.abort();
    assert.equal((await cancelled).error.reason, "cancelled");
    await append("visible", "bot");
    assert.deepEqual((await waiting).data.map(({ op }) => op), [4]);
  },
);
