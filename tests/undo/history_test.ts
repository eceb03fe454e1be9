import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";
import { deleteRow, undo, updateRows, write } from "./support.ts";

testWithClient("history suggests actors when the given one does not exist", async (client) => {
  await client.createSheet("t", { v: "text" });
  await client.createSheet("other", { v: "text" });
  await client.ok("append_rows", { sheet: "t", rows: [{ v: "a" }], actor: "billing-agent" });
  const misspelt = await client.ok("history", { actor: "biling-agent" });
  assert.deepEqual(
    [misspelt.data, misspelt.suggestions[0], misspelt.warnings.length],
    [[], "billing-agent", 1],
  );
  assert.ok((await client.ok("history", { actor: "zzz" })).suggestions.includes("billing-agent"));
  const idle = await client.ok("history", { actor: "billing-agent", sheet: "other" });
  assert.deepEqual([idle.data, idle.suggestions, idle.warnings], [[], [], []]);
});

testWithClient("history with summary gives one entry for each operation", async (client) => {
  await client.createSheet("t", { v: "text" }, [{ v: "a" }, { v: "b" }, { v: "c" }]);
  await updateRows(client, "t", [{ _id: 1, v: "x" }, { _id: 2, v: "y" }]);
  await undo(client, await deleteRow(client, "t", 3));
  const { data, total, next_offset } = await client.ok("history", { summary: true, limit: 4 });
  const counts = { sheet: "t", added: 0, updated: 0, deleted: 0, schema_changes: 0 };
  assert.deepEqual(data.map(({ op, action, undoes, sheets }) => [op, action, undoes, sheets]), [
    [5, "undo", [4], [{ ...counts, added: 1 }]],
    [4, "delete_rows", undefined, [{ ...counts, deleted: 1 }]],
    [3, "update_rows", undefined, [{ ...counts, updated: 2 }]],
    [2, "append_rows", undefined, [{ ...counts, added: 3 }]],
  ]);
  assert.deepEqual([total, next_offset], [5, 4]);
});

testWithClient(
  "wait_seconds returns on a matching commit by another process",
  async (client, environment) => {
    await client.createSheet("tasks", { v: "text" });
    await client.createSheet("other", { v: "text" });
    const writer = await environment.connectClient();
    const waiting = client.ok("history", { sheet: "tasks", since: 2, wait_seconds: 50 });
    await writer.ok("append_rows", { sheet: "other", rows: [{ v: "ignored" }] });
    await client.ok("append_rows", { sheet: "other", rows: [{ v: "not blocked" }] });
    const op = await write(writer, "append_rows", { sheet: "tasks", rows: [{ v: "work" }] });
    const { data, next_since } = await waiting;
    assert.deepEqual([data.map(({ after }) => after), next_since], [[{ v: "work" }], op]);

    const timedOut = await client.ok("history", { sheet: "tasks", since: op, wait_seconds: 0.1 });
    assert.deepEqual([timedOut.data, timedOut.next_since], [[], op]);
    await client.fails("history", { wait_seconds: 1 }, "validation", "invalid_wait");
    await client.fails("history", { since: 0, wait_seconds: 51 }, "validation", "invalid_wait");
  },
);

testWithClient(
  "following next_since and next_offset gives every entry once, oldest first",
  async (client) => {
    const ids = [1, 2, 3, 4, 5, 6, 7];
    await client.createSheet("t", { v: "text" }, ids.map(() => ({ v: "0" })));
    for (const [count, size] of [[2, 1], [2, 2], [7, 3], [1, 4], [3, 15_000], [2, 5]]) {
      await updateRows(client, "t", ids.slice(0, count).map((_id) => ({ _id, v: "x".repeat(size) })));
    }
    const received: string[] = [];
    for (let since = 2, offset = 0;;) {
      const reply = await client.ok("history", { since, offset, limit: 3, wait_seconds: 0 });
      if (reply.data.length === 0) break;
      received.push(...reply.data.map(({ op, row_id }) => `${op}:${row_id}`));
      [since, offset] = [reply.next_since, reply.next_since === since ? reply.next_offset : 0];
    }
    const expected = [2, 2, 7, 1, 3, 2].flatMap((count, index) =>
      ids.slice(0, count).map((id) => `${index + 3}:${id}`)
    );
    assert.deepEqual(received, expected);
  },
);

testWithClient(
  "each entry of a batch, and of its undo, has the names and types of its own step",
  async (client) => {
    await client.createSheet("t", { v: "text" }, [{ v: "yes" }]);
    const setCell = (values, expected_version) => ({
      tool: "update_row",
      args: { sheet: "t", id: 1, values, expected_version },
    });
    const steps = [
      setCell({ v: "no" }, 1),
      { tool: "update_column", args: { sheet: "t", column: "v", name: "w", type: "boolean" } },
      setCell({ w: true }, 3),
      { tool: "update_column", args: { sheet: "t", column: "w", name: "x", type: "integer" } },
    ];
    const op = await write(client, "batch", { steps, dry_run: false });
    const readRowEntries = async (op) =>
      (await client.data("history", { sheet: "t", row_id: 1, op })).reverse();
    assert.deepEqual(
      (await readRowEntries(op)).map(({ step, action, before, after }) => [step, action, before, after]),
      [
        [0, "update_row", { v: "yes" }, { v: "no" }],
        [1, "update_column", { v: "no" }, { w: false }],
        [2, "update_row", { w: false }, { w: true }],
        [3, "update_column", { w: true }, { x: 1 }],
      ],
    );
    assert.deepEqual(
      (await readRowEntries(await undo(client, op))).map(({ before, after }) => [before, after]),
      [
        [{ x: 1 }, { w: true }],
        [{ w: true }, { w: false }],
        [{ w: false }, { v: "no" }],
        [{ v: "no" }, { v: "yes" }],
      ],
    );
    assert.equal((await client.data("history", { op, summary: true }))[0].action, "batch");
  },
);
