import assert from "node:assert/strict";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { DELETE_NEGATIVE, openShop, setQuantity } from "./support.ts";

const OUTDATED = { code: "conflict", reason: "preview_outdated" };

testWithEnvironment("a confirmation is checked however it spells the call", async (environment) => {
  const { agent } = await openShop(environment);
  const where = { qty: { lt: 0 }, sku: ["a", "b"] };
  await agent.data("delete_rows", { sheet: "stock", where });
  await agent.data("batch", { steps: [{ tool: "delete_rows", args: DELETE_NEGATIVE }] });
  await agent.data("update_rows", setQuantity("a", 1));
  await agent.data("update_rows", setQuantity("b", -1));

  const spellings = [
    { sheet: "stock", where: JSON.stringify(where) },
    { sheet: "Stock", where },
    { sheet: "stock", where: [["SKU", "in", ["a", "b"]], "qty<0"] },
  ];
  for (const args of spellings) {
    await agent.fails("delete_rows", { ...args, dry_run: false, expected_count: 1 }, OUTDATED);
  }
  const step = { tool: "kardex_delete_rows", args: { sheet: "stock", where: "qty<0", expected_count: 1 } };
  await agent.fails("batch", { steps: [step], dry_run: false }, OUTDATED);
  const invalidStep = { ...step, args: { ...step.args, where: { qty: { under: 0 } } } };
  await agent.fails("batch", { steps: [invalidStep], dry_run: false }, { code: "validation", step: 0 });

  await agent.data("delete_rows", { sheet: "stock", where: "qty<1", dry_run: false, expected_count: 1 });
  assert.deepEqual(await agent.rows("stock"), [["a", 1]]);
});

testWithEnvironment(
  "repeating a merge by duplicates_by merges only the previewed rows",
  async (environment) => {
    const { agent } = await openShop(environment);
    await agent.data("append_rows", { sheet: "stock", rows: [{ sku: "c", qty: 5 }] });
    const merge = { sheet: "stock", duplicates_by: ["qty"] };
    assert.equal((await agent.data("merge_rows", merge)).merged, 1);
    await agent.data("append_rows", { sheet: "stock", rows: [{ sku: "d", qty: -1 }] });
    await agent.fails("merge_rows", { ...merge, dry_run: false }, { ...OUTDATED, row_id: 4 });

    await agent.data("merge_rows", merge);
    assert.equal((await agent.data("merge_rows", { ...merge, dry_run: false })).merged, 2);
  },
);
