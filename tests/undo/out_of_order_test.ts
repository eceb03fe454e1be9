import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";
import { createInvoices, deleteRow, mergeRow, undo, updateRows, write } from "./support.ts";

const swapKeys = (client) =>
  updateRows(client, "customers", [{ _id: 1, code: "C2" }, { _id: 2, code: "C1" }]);

testWithClient("a restored reference follows its row through a swap of keys, and back", async (client) => {
  await createInvoices(client);
  await client.ok("add_column", { sheet: "invoices", column: { name: "note" } });
  const hideReference = [
    () => write(client, "drop", { sheet: "invoices", column: "customer", dry_run: false }),
    () => deleteRow(client, "invoices", 1),
    () => updateRows(client, "invoices", [{ _id: 1, customer: null }]),
    () => write(client, "drop", { sheet: "invoices", dry_run: false }),
    () => write(client, "update_column", { sheet: "invoices", column: "customer", references: "" }),
  ];
  for (const hide of hideReference) {
    const hidden = await hide();
    const swap = await swapKeys(client);
    await undo(client, hidden);
    assert.deepEqual(await client.column("invoices", "customer"), ["C2"], String(hide));
    await undo(client, swap);
    assert.deepEqual(await client.column("invoices", "customer"), ["C1"], String(hide));
  }
});

testWithClient(
  "a restored reference follows a merge, and never passes to a new row with its key",
  async (client) => {
    await createInvoices(client);
    let deletion = await deleteRow(client, "invoices", 1);
    const merge = await mergeRow(client, "customers", 1, 2);
    await undo(client, deletion);
    assert.deepEqual(await client.column("invoices", "customer"), ["C2"]);
    await updateRows(client, "customers", [{ _id: 2, code: "C9" }]);
    await undo(client, merge);
    assert.deepEqual(await client.column("invoices", "customer"), ["C1"]);

    deletion = await deleteRow(client, "invoices", 1);
    await deleteRow(client, "customers", 1);
    await client.ok("append_rows", { sheet: "customers", rows: [{ code: "C1", name: "Cy" }] });
    await client.fails("undo", { op: deletion }, "conflict", { reason: "referenced_row_missing", row_id: 1 });
  },
);

testWithClient(
  "a row that was deleted while a change of its column was undone gets its first value",
  async (client) => {
    const changes = [{ type: "integer" }, { rename_values: { "007": "seven" } }];
    await client.createSheet("t", { v: "text" }, [{ v: "007" }]);
    for (const change of changes) {
      const redefinition = await write(client, "update_column", { sheet: "t", column: "v", ...change });
      const deletion = await deleteRow(client, "t", 1);
      await undo(client, redefinition);
      await undo(client, deletion);
      assert.deepEqual(await client.column("t", "v"), ["007"]);
    }
  },
);

testWithClient("a restored value goes through the renames that were made meanwhile", async (client) => {
  const columns = {
    text: "text",
    status: { type: "select", options: ["open", "paid"] },
    tags: { type: "multi_select", options: ["x", "y"] },
  };
  await client.createSheet("t", columns, [
    { text: "a", status: "open", tags: ["x", "y"] },
    { text: "a" },
    { text: "a" },
  ]);
  const deletion = await deleteRow(client, "t", 1);
  const edit = await updateRows(client, "t", [{ _id: 2, text: "z" }]);
  await client.ok("update_column", {
    sheet: "t",
    column: "status",
    rename_values: { open: "paid", paid: "open" },
  });
  await client.ok("update_column", { sheet: "t", column: "tags", rename_values: { x: "z" } });
  const rename = await write(client, "update_column", {
    sheet: "t",
    column: "text",
    rename_values: { a: "b" },
  });
  await undo(client, deletion);
  await undo(client, edit);
  assert.deepEqual(await client.column("t", "status"), ["paid", null, null]);
  assert.deepEqual(await client.column("t", "text"), ["b", "b", "b"]);
  assert.deepEqual((await client.column("t", "tags"))[0], ["z", "y"]);
  await undo(client, rename);
  assert.deepEqual(await client.column("t", "text"), ["a", "a", "a"]);
});

testWithClient("neither append of two merged rows can be undone before the merge", async (client) => {
  await client.createSheet("t", { v: "text" });
  const first = await write(client, "append_rows", { sheet: "t", rows: [{ v: "a" }] });
  const second = await write(client, "append_rows", { sheet: "t", rows: [{ v: "a" }], actor: "other" });
  const merge = await mergeRow(client, "t", 2, 1);
  for (const op of [first, second]) await client.fails("undo", { op }, "conflict", "row_merged");

  const unmerge = await undo(client, merge);
  await undo(client, first);
  await client.fails("undo", { op: unmerge }, "conflict", "row_deleted");
  assert.deepEqual(await client.column("t", "_id"), [2]);
});

testWithClient("work that was itself undone blocks nothing", async (client) => {
  const creation = await write(client, "create_sheet", { name: "t", columns: [{ name: "v" }] });
  const append = await write(client, "append_rows", { sheet: "t", rows: [{ v: "a" }] });
  const column = await write(client, "add_column", { sheet: "t", column: { name: "w", default: "x" } });
  const removal = await undo(client, append);
  await undo(client, column);
  const redo = await undo(client, removal);
  assert.deepEqual(await client.rows("t"), [{ _id: 1, _version: 3, v: "a" }]);
  for (const op of [redo, creation]) await undo(client, op);
  assert.deepEqual(await client.data("list_sheets"), []);
});

testWithClient("a deleted row stays out while its append is undone, and returns with it", async (client) => {
  await client.createSheet("t", { v: "text" });
  const append = await write(client, "append_rows", { sheet: "t", rows: [{ v: "a" }, { v: "b" }] });
  const deletion = await deleteRow(client, "t", 1);
  const removal = await undo(client, append);
  assert.match((await client.ok("undo", { op: deletion })).warnings.join(), /_id 1/);
  assert.deepEqual(await client.rows("t"), []);
  await undo(client, removal);
  assert.deepEqual(await client.column("t", "v"), ["a", "b"]);
});

testWithClient("a dropped column returns with the definition that it last had", async (client) => {
  await client.createSheet("t", { k: "text", v: "text" }, [{ v: "007" }]);
  const retyping = await write(client, "update_column", { sheet: "t", column: "v", type: "integer" });
  const drop = await write(client, "drop", { sheet: "t", column: "v", dry_run: false });
  const restoration = await undo(client, drop);
  for (const op of [retyping, restoration, drop]) await undo(client, op);
  assert.deepEqual(await client.column("t", "v"), ["007"]);
});
