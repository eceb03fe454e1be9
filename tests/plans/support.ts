import assert from "node:assert/strict";
import type { Json } from "../../evals/harness/client.ts";
import type { TestEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { callTool } from "../../lib/tools/registry.ts";

/** Opens the environment's database with a stock sheet, and gives clients for any caller. */
export async function openShop(environment: TestEnvironment): Promise<Json> {
  const base = await openInProcess(environment);
  const connect = (caller = {}, store = base.store) => {
    const call = { ...base, store, caller: { actor: "agent", ...caller } };
    const run = async (tool, args = {}) => JSON.parse((await callTool(call, tool, args)).text);
    const data = async (tool, args = {}) => {
      const envelope = await run(tool, args);
      assert.ok(envelope.ok, `${tool}: ${JSON.stringify(envelope.error)}`);
      return envelope.data;
    };
    const fails = async (tool, args, expected) => {
      const { error } = await run(tool, args);
      assert.deepEqual(error, { ...error, ...expected });
      return error;
    };
    const rows = async (sheet) => (await data("query_rows", { sheet })).rows.map((row) => row.slice(2));
    return { call, run, data, fails, rows };
  };
  const agent = connect();
  await agent.data("create_sheet", {
    name: "stock",
    key_column: "sku",
    unique_key: true,
    columns: [{ name: "sku" }, { name: "qty", type: "integer", required: true }],
  });
  await agent.data("append_rows", { sheet: "stock", rows: [{ sku: "a", qty: -1 }, { sku: "b", qty: 5 }] });
  return { agent, connect, store: base.store };
}

export const DELETE_NEGATIVE = { sheet: "stock", where: { qty: { lt: 0 } } };

export const setQuantity = (sku: string, qty: number): Json => ({
  sheet: "stock",
  rows: [{ sku, qty }],
  dry_run: false,
  expected_count: 1,
});
