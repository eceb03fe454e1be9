import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

const buildSwapArgs = (sheet) => ({
  sheet,
  rows: [{ _id: 1, id: "B" }, { _id: 2, id: "A" }],
  dry_run: false,
  expected_count: 2,
});
const PAIR = [{ id: "A" }, { id: "B" }];

testWithClient("keys that refer to each other can be swapped, and the swap undone", async (client) => {
  await client.createSheet("p", { id: "text" }, PAIR, { key_column: "id" });
  await client.createSheet("q", { id: { references: "p" } }, PAIR, { key_column: "id" });
  await client.ok("update_column", { sheet: "p", column: "id", references: "q" });
  const { op } = await client.data("update_rows", buildSwapArgs("p"));
  assert.deepEqual(
    [await client.column("p", "id"), await client.column("q", "id")],
    [["B", "A"], ["B", "A"]],
  );
  await client.ok("undo", { op });
  assert.deepEqual(await client.column("q", "id"), ["A", "B"]);
});

testWithClient(
  "a self-reference is cascaded unless the same write sets it, and the response has the result",
  async (client) => {
    await client.createSheet("tree", { id: "integer", parent: { type: "integer", references: "tree" } }, [
      { id: 1, parent: 1 },
      { id: 2, parent: 1 },
      { id: 3, parent: 2 },
    ], { key_column: "id" });
    await client.ok("update_rows", {
      sheet: "tree",
      sql: "SELECT _id, id + 1 AS id, parent + 1 AS parent FROM tree",
      dry_run: false,
      expected_count: 3,
    });
    assert.deepEqual(await client.column("tree", "parent"), [2, 2, 3]);
    const { row } = await client.data("update_row", {
      sheet: "tree",
      id: 1,
      values: { id: 9 },
      expected_version: 2,
    });
    assert.deepEqual(
      [row, await client.column("tree", "parent")],
      [(await client.rows("tree"))[0], [9, 9, 3]],
    );
  },
);

testWithClient("an undo that would retarget a later reference is a conflict", async (client) => {
  await client.createSheet("customers", { id: "text" }, PAIR, { key_column: "id" });
  await client.createSheet("orders", { customer: { references: "customers" } });
  const { op } = await client.data("update_rows", buildSwapArgs("customers"));
  await client.ok("append_rows", { sheet: "orders", rows: [{ customer: "A" }] });
  await client.fails("undo", { op }, "conflict", "row_referenced");
});
