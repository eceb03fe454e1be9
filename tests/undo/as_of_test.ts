import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";
import { deleteRow, updateRows } from "./support.ts";

testWithClient(
  "as_of finds a row by the key that it had, and warns of that key's variants",
  async (client) => {
    const rows = [{ k: "Ada", n: 0.1 + 0.2, ok: true }, { k: "ADA", n: 5e-324 }, { k: "Bo", n: 3 }];
    await client.createSheet("t", { k: "text", n: "number", ok: "boolean" }, rows, { key_column: "k" });
    const expected = await client.rows("t");
    await updateRows(client, "t", [{ _id: 1, k: "Bo", n: 1, ok: false }, { _id: 3, k: "Ada" }]);
    await deleteRow(client, "t", 2);
    for (const row of expected) {
      assert.deepEqual(await client.rows("t", { as_of: 2, where: { k: row.k } }), [row]);
    }
    assert.match(
      (await client.ok("query_rows", { sheet: "t", as_of: 2, where: { k: "Ada" } })).warnings[0],
      /"ADA"/,
    );
    const missing = await client.ok("query_rows", { sheet: "t", as_of: 2, where: { k: "Adda" } });
    assert.ok(missing.suggestions.includes("Ada"));
  },
);

testWithClient(
  "as_of reads a cell beside large ones, and text that looks like a log entry",
  async (client) => {
    const rows = [{ body: "x".repeat(900_000), n: 1 }, { body: '{"2":7,"1":null}', n: 2 }];
    await client.createSheet("t", { body: "text", n: "integer" }, rows);
    await updateRows(client, "t", [{ _id: 1, body: "y".repeat(900_000) }, { _id: 2, body: null }]);
    await updateRows(client, "t", [{ _id: 1, n: null }]);
    assert.deepEqual(await client.column("t", "n", { as_of: 2, columns: ["n"] }), [1, 2]);
    assert.deepEqual(await client.column("t", "n", { as_of: 2, where: { body: rows[1].body } }), [2]);
  },
);

testWithClient(
  "as_of counts each column and key rightly, whichever of them has changed since",
  async (client) => {
    const rows = [{ k: "a", m: 1, n: 10 }, { k: "A", m: 2, n: 20 }, { k: "b", m: 4, n: 40 }];
    await client.createSheet("t", { k: "text", m: "integer", n: "integer" }, rows, {
      key_column: "k",
      key_match: "normalized",
    });
    const readCounts = (as_of?) =>
      Promise.all(
        ["m", "n", "_version"].map((column) =>
          client.data("count_rows", { sheet: "t", sum: [column], as_of })
        ),
      );
    const countsByOp = new Map([[2, await readCounts()]]);
    const writes = [
      () => updateRows(client, "t", [{ _id: 1, m: 100 }]),
      () => deleteRow(client, "t", 2),
      async () => (await client.data("append_rows", { sheet: "t", rows: [{ k: "c", m: 8 }] })).op,
      async () => (await client.data("undo", { op: 4 })).op,
      () => updateRows(client, "t", [{ _id: 2, k: "d" }]),
      () => updateRows(client, "t", [{ _id: 3, n: null }]),
    ];
    for (const runWrite of writes) {
      countsByOp.set(await runWrite(), await readCounts());
      for (const [op, expected] of countsByOp) {
        assert.deepEqual(await readCounts(op), expected, `as_of ${op}`);
      }
    }
  },
);
