import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";
import { createInvoices, deleteRow, undo, updateRows, write } from "./support.ts";

testWithClient(
  "ops is a dry run by default, then one operation that says what it reversed",
  async (client) => {
    await client.createSheet("t", { v: "text" }, [{ v: "a" }, { v: "b" }]);
    const before = await client.column("t", "v");
    const ops = [
      await write(client, "append_rows", { sheet: "t", rows: [{ v: "c" }, { v: "d" }] }),
      await updateRows(client, "t", [{ _id: 3, v: "e" }]),
      await deleteRow(client, "t", 1),
    ];
    const undone = [
      { op: ops[2], action: "delete_rows", sheet: "t", added: 0, updated: 0, deleted: 1 },
      { op: ops[1], action: "update_rows", sheet: "t", added: 0, updated: 1, deleted: 0 },
      { op: ops[0], action: "append_rows", sheet: "t", added: 2, updated: 0, deleted: 0 },
    ];
    const preview = await client.data("undo", { ops });
    assert.partialDeepStrictEqual(preview, { op: null, dry_run: true, undone, skipped: [] });
    assert.deepEqual(await client.column("t", "v"), ["b", "e", "d"]);

    const result = await client.data("undo", { ops, dry_run: false });
    assert.partialDeepStrictEqual(result, { op: ops[2] + 1, dry_run: false, undone });
    assert.deepEqual(await client.column("t", "v"), before);
    const entries = await client.data("history", { op: result.op });
    assert.deepEqual(entries.map(({ undoes }) => undoes), [ops[0], ops[0], ops[1], ops[2]]);
    await client.fails("undo", { op: ops[1] }, "conflict", "already_undone");

    await undo(client, result.op);
    assert.deepEqual(await client.column("t", "v"), ["b", "e", "d"]);
  },
);

testWithClient("undo refuses a selection that is ambiguous or names nothing", async (client) => {
  await client.createSheet("t", { v: "text" });
  await client.ok("append_rows", { sheet: "t", rows: [{ v: "a" }], actor: "importer" });
  for (
    const args of [{}, { ops: [] }, { op: 1, ops: [2] }, { op: 1, by_actor: "importer" }, { op: 2, since: 1 }]
  ) {
    await client.fails("undo", args, "validation", "invalid_undo_selection");
  }
  await client.fails("undo", { ops: [2, 9] }, "not_found", "unknown_operation");
  const { suggestions } = await client.fails(
    "undo",
    { by_actor: "imprter", since: 0 },
    "not_found",
    "unknown_actor",
  );
  assert.deepEqual(suggestions, ["importer"]);
  assert.equal((await client.ok("undo", { by_actor: "importer", since: 2 })).warnings.length, 1);
  assert.equal((await client.data("undo", { op: 2, dry_run: true })).op, null);
  assert.equal((await client.rows("t")).length, 1);
});

testWithClient("a skipped cell is still later work, and can be undone once it is free", async (client) => {
  await client.createSheet("t", { a: "text", b: "text" }, [{ a: "0", b: "0" }]);
  const earlier = await updateRows(client, "t", [{ _id: 1, a: "1" }]);
  const mistake = await updateRows(client, "t", [{ _id: 1, a: "2", b: "2" }], "bot");
  const correction = await updateRows(client, "t", [{ _id: 1, a: "3" }], "person");
  await client.fails("undo", { op: mistake }, "conflict", { reason: "cell_changed", row_id: 1, column: "a" });

  const { skipped } = await client.data("undo", { op: mistake, on_conflict: "skip" });
  assert.deepEqual(skipped, [
    {
      op: mistake,
      sheet: "t",
      row_id: 1,
      column: "a",
      reason: "cell_changed",
      later_op: correction,
      later_actor: "person",
    },
  ]);
  assert.partialDeepStrictEqual(await client.rows("t"), [{ a: "3", b: "0" }]);

  await undo(client, correction);
  assert.equal(
    (await client.fails("undo", { op: earlier }, "conflict", "cell_changed")).data.later_op,
    mistake,
  );
  for (const op of [mistake, earlier]) await undo(client, op);
  assert.partialDeepStrictEqual(await client.rows("t"), [{ a: "0", b: "0" }]);
});

testWithClient("skip leaves the rows that later work depends on or has replaced", async (client) => {
  await createInvoices(client);
  const rows = [{ code: "C3" }, { code: "C4" }];
  const append = await write(client, "append_rows", { sheet: "customers", rows, actor: "bot" });
  await deleteRow(client, "customers", 2, "bot");
  await client.ok("add_column", { sheet: "customers", column: { name: "tier" }, actor: "bot" });
  await client.ok("append_rows", { sheet: "invoices", rows: [{ customer: "C3" }] });
  await client.ok("append_rows", { sheet: "customers", rows: [{ code: "C2", tier: "gold" }] });

  const args = { by_actor: "bot", since: append - 1, dry_run: false };
  await client.fails("undo", args, "conflict");
  const { skipped } = await client.data("undo", { ...args, on_conflict: "skip" });
  assert.deepEqual(skipped.map(({ reason, row_id }) => [reason, row_id]), [
    ["column_filled", 5],
    ["duplicate_key", 2],
    ["row_referenced", 3],
  ]);
  assert.deepEqual(await client.column("customers", "code"), ["C1", "C3", "C2"]);
});

testWithClient(
  "by_actor reverses the actor's undos too, and leaves what is already undone",
  async (client) => {
    await client.createSheet("t", { v: "text" });
    const append = (v, actor) => write(client, "append_rows", { sheet: "t", rows: [{ v }], actor });
    const kept = await append("kept", "person");
    await client.ok("undo", { op: kept, actor: "bot" });
    await client.ok("undo", { op: await append("undone by the agent", "bot"), actor: "bot" });
    await undo(client, await append("undone by another", "bot"));
    await append("last", "bot");
    await client.ok("undo", { by_actor: "bot", since: "2001-01-01", dry_run: false });
    assert.deepEqual(await client.column("t", "v"), ["kept"]);
  },
);
