/** Pages far into a sorted sheet, which are found from a sample. */
import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";
import { MIN_DEEP_OFFSET } from "../../lib/store/selection/deep_page.ts";

const ROW_COUNT = 2 * MIN_DEEP_OFFSET;

testWithClient(
  "a deep page equals that of SQL, with ties, nulls, gaps and a filter",
  async (client, environment) => {
    await client.createSheet("items", { n: "integer", amount: "number", name: "text", paid: "boolean" });
    await client.ok("append_rows", {
      sheet: "items",
      sql: `SELECT value AS n, CASE WHEN value % 4 <> 0 THEN (value * 7919 % 5003) / 10.0 END AS amount,
      'é' || CAST(value % 7 AS TEXT) AS name, value % 3 = 0 AS paid
      FROM (WITH RECURSIVE s(value) AS (SELECT 1 UNION ALL SELECT value + 1 FROM s WHERE value < ${ROW_COUNT}) SELECT value FROM s) AS numbers`,
    });
    const assertUnsortedPages = async (deletedCount) => {
      for (const offset of [MIN_DEEP_OFFSET, ROW_COUNT - deletedCount - 30, ROW_COUNT + 1]) {
        const length = Math.min(100, ROW_COUNT - deletedCount - offset);
        const expected = Array.from({ length }, (_, index) => offset + deletedCount + index + 1);
        assert.deepEqual(await client.column("items", "_id", { offset, limit: 100 }), expected);
      }
    };
    await assertUnsortedPages(0);
    await client.ok("delete_rows", {
      sheet: "items",
      where: { n: { gt: 500, lte: 1500 } },
      expected_count: 1000,
      dry_run: false,
    });
    await assertUnsortedPages(1000);

    // A read-only server builds no index, so that each of its pages is found from a sample.
    const reader = await environment.connectClient({ args: ["--read-only"] });
    for (const column of ["amount", "name", "paid"]) {
      for (const direction of ["asc", "desc"]) {
        for (const offset of [MIN_DEEP_OFFSET, 14_200, 16_000, 18_950, ROW_COUNT]) {
          const minimum = offset === 16_000 ? 2000 : 0;
          const page = {
            where: { n: { gt: minimum } },
            order_by: [`${column} ${direction}`],
            offset,
            limit: 100,
          };
          const { rows } = await client.data("run_sql", {
            sql:
              `SELECT n FROM items WHERE n > ${minimum} ORDER BY ${column} ${direction} NULLS LAST, _id LIMIT 100 OFFSET ${offset}`,
            limit: 100,
          });
          assert.deepEqual(await reader.column("items", "n", page), rows.flat(), JSON.stringify(page));
        }
      }
    }
  },
);
