import assert from "node:assert/strict";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { callTool } from "../../lib/tools/registry.ts";

testWithEnvironment("as_of tells apart operations that have the same timestamp", async (environment) => {
  const kardex = await openInProcess(environment);
  let operationCount = 0;
  const startTime = Date.now();
  // Three consecutive operations share each timestamp.
  const request = {
    ...kardex,
    store: { ...kardex.store, clock: () => startTime + Math.floor(operationCount / 3) },
  };
  const run = async (tool, args) => {
    const { data, error } = JSON.parse((await callTool(request, tool, args)).text);
    assert.equal(error, undefined);
    return data;
  };
  const sheet = "stock";
  await run("create_sheet", { name: sheet, columns: [{ name: "sku" }, { name: "qty", type: "integer" }] });
  const writes = [
    ["append_rows", { sheet, rows: [{ sku: "a", qty: 1 }, { sku: "b", qty: 2 }, { sku: "c" }] }],
    ["update_row", { sheet, id: 1, values: { qty: 5 }, expected_version: 1 }],
    ["update_row", { sheet, id: 1, values: { sku: "z" }, expected_version: 2 }],
    ["delete_rows", { sheet, where: { sku: "b" }, expected_count: 1, dry_run: false }],
    ["undo", { op: 5 }],
    ["update_row", { sheet, id: 3, values: { qty: 9 }, expected_version: 1 }],
    ["append_rows", { sheet, rows: [{ sku: "d", qty: 4 }] }],
    ["drop", { sheet, column: "qty", dry_run: false }],
  ];
  const rowsByOp = new Map();
  for (const [tool, args] of writes) {
    const { op } = await run(tool, args);
    operationCount++;
    rowsByOp.set(op, (await run("query_rows", { sheet })).rows);
  }
  assert.equal(rowsByOp.size, writes.length);
  for (const [as_of, rows] of rowsByOp) {
    assert.deepEqual((await run("query_rows", { sheet, as_of })).rows, rows, `as_of ${as_of}`);
  }
});
