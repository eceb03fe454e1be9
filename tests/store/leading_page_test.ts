import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

testWithClient(
  "an unsorted page is the same whether its matches are dense, sparse or late",
  async (client) => {
    const rows = Array.from({ length: 6000 }, (_, index) => ({
      n: index + 1,
      digit: index % 10,
      rare: index % 97,
    }));
    await client.createSheet("items", { n: "integer", digit: "integer", rare: "integer" }, rows);
    const filters = [
      [{ digit: 3 }, (row) => row.digit === 3],
      [{ rare: 5 }, (row) => row.rare === 5],
      [{ n: { gt: 297 } }, (row) => row.n > 297],
      [{ $or: [{ digit: 1 }, { n: { gt: 5000 } }] }, (row) => row.digit === 1 || row.n > 5000],
    ];
    for (const [where, matches] of filters) {
      const expected = rows.filter(matches).map(({ n }) => n);
      for (const offset of [0, 5]) {
        const reply = await client.ok("query_rows", { sheet: "items", where, offset, limit: 5 });
        assert.deepEqual(
          [reply.data.rows.map(([id]) => id), reply.total],
          [expected.slice(offset, offset + 5), expected.length],
        );
      }
    }
  },
);
