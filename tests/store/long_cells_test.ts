import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

const sheet = "notes";
const ROW_COUNT = 40;

/** Every third memo is long, so that a batch or a page ends at irregular rows. */
function createMemo(index) {
  return `memo ${index}`.padEnd(index % 3 === 1 ? 400_000 : index * 400, " é");
}

async function createNotes(client) {
  const rows = Array.from({ length: ROW_COUNT }, (_, rank) => ({ memo: createMemo(rank).trim(), rank }));
  await client.ok("create_sheet", {
    name: sheet,
    columns: [{ name: "memo" }, { name: "rank", type: "integer" }],
  });
  return (await client.data("append_rows", { sheet, rows })).op;
}

async function readAllPages(client, tool, args, getItems) {
  const items = [];
  for (let offset = 0;;) {
    const reply = await client.ok(tool, { ...args, offset });
    items.push(...getItems(reply.data));
    assert.equal(reply.total, ROW_COUNT);
    if (!reply.truncated) return items;
    offset = reply.next_offset;
  }
}

async function readLengths(client) {
  return (await client.data("run_sql", { sql: "SELECT _id, length(memo), rank FROM notes ORDER BY _id" }))
    .rows;
}

const everyRow = { sheet, where: "_id>0", expected_count: ROW_COUNT, dry_run: false };

testWithClient("pages of long cells return every row once, and no cell as empty", async (client) => {
  const as_of = await createNotes(client);
  await client.ok("update_rows", { ...everyRow, set: { rank: "rank + 100" } });
  await client.ok("save_view", {
    name: "all notes",
    sql: "SELECT _id, _version, memo, rank FROM notes ORDER BY _id",
  });
  const ascending = Array.from({ length: ROW_COUNT }, (_, index) => `memo ${index}`);
  for (const args of [
    {},
    { limit: 1000 },
    { order_by: ["-rank"] },
    { as_of },
    { as_of, order_by: ["-rank"] },
    { sheet: "all notes" },
  ]) {
    const rows = await readAllPages(client, "query_rows", { sheet, ...args }, ({ rows }) => rows);
    const prefixes = rows.map(([, , memo]) => /^memo \d+/.exec(memo)?.[0]);
    assert.deepEqual(prefixes, args.order_by ? ascending.toReversed() : ascending, JSON.stringify(args));
  }
});

testWithClient(
  "writes, history and undo of long cells span several batches and lose nothing",
  async (client) => {
    await createNotes(client);
    const original = await readLengths(client);
    for (
      const [tool, args] of [
        ["update_rows", { values: { memo: "short" } }],
        ["update_rows", { values: { memo: "x".repeat(200_000) } }],
        ["update_rows", { set: { memo: "memo || '!'" } }],
        ["delete_rows", {}],
      ]
    ) {
      const { op } = await client.data(tool, { ...everyRow, ...args });
      assert.notDeepEqual(await readLengths(client), original);
      const entries = await readAllPages(client, "history", { sheet, op }, (entries) => entries);
      assert.deepEqual(entries.map(({ row_id }) => row_id), original.map(([id]) => id).reverse());
      await client.ok("undo", { op });
      assert.deepEqual(await readLengths(client), original);
    }
  },
);

testWithClient("an export under as_of has every earlier row, in order, across batches", async (client) => {
  const as_of = await createNotes(client);
  await client.ok("update_rows", { ...everyRow, values: { rank: -1 } });
  await client.ok("delete_rows", { ...everyRow, where: "_id<=7", expected_count: 7 });
  await client.ok("export", { sheet, as_of, path: "earlier.csv" });
  await client.ok("import", { path: "earlier.csv", sheet: "earlier" });
  assert.deepEqual(
    (await client.data("run_sql", { sql: "SELECT length(memo), rank FROM earlier ORDER BY _id" })).rows,
    Array.from({ length: ROW_COUNT }, (_, rank) => [createMemo(rank).trim().length, rank]),
  );
});

testWithClient(
  "undo skips a whole chain of taken keys, although the rows have long cells",
  async (client) => {
    const rows = Array.from({ length: 12 }, (_, index) => ({ code: `k${index}`, memo: "x".repeat(300_000) }));
    await client.createSheet(sheet, { code: "text", memo: "text" }, rows, {
      key_column: "code",
      unique_key: true,
    });
    // Each row takes the key of the next, and a new row then takes that of the first.
    const { op } = await client.data("update_rows", {
      ...everyRow,
      expected_count: rows.length,
      set: { code: "'k' || _id" },
    });
    await client.ok("append_rows", { sheet, rows: [{ code: "k0" }] });
    const { skipped } = await client.data("undo", { op, on_conflict: "skip" });
    assert.deepEqual(skipped.map(({ reason }) => reason), rows.map(() => "duplicate_key"));
  },
);
