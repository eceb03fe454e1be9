import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { RowCache } from "../../lib/web/page/grid/row_cache.ts";
import type { Row } from "../../lib/web/page/grid/rows.ts";

const VIEWPORT_ROWS = 25;
const MAX_READS_PER_STEP = 200;

const step = fc.record({
  scrollTo: fc.option(fc.nat(5000)),
  /** A write that sets the row count and changes every row. */
  resizeTo: fc.option(fc.nat(5000)),
  waits: fc.boolean(),
});

// The sanitizers are off because of the timers that remove highlights.
Deno.test("the visible rows become current for any response size and any timing of writes", {
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 150 }),
    fc.array(step),
    async (rowsPerReply, steps) => {
      let [total, version, first, reads] = [3000, 1, 0, 0];
      const cache = new RowCache();
      cache.setQuery((offset, limit) => {
        if (++reads > MAX_READS_PER_STEP * (steps.length + 1)) {
          return Promise.reject(new Error("too many reads"));
        }
        const rows = Array.from(
          { length: Math.max(0, Math.min(limit, rowsPerReply, total - offset)) },
          (_, index): Row => ({ id: offset + index + 1, version, cells: new Map(), isTruncated: false }),
        );
        return Promise.resolve({ rows, total, warnings: [], suggestions: [] });
      });
      await setImmediate();
      cache.setViewport(0, VIEWPORT_ROWS);

      for (const { scrollTo, resizeTo, waits } of steps) {
        if (scrollTo !== null) cache.setViewport(first = scrollTo, first + VIEWPORT_ROWS);
        if (resizeTo !== null) {
          [total, version] = [resizeTo, version + 1];
          cache.refresh();
        }
        if (waits) await setImmediate();
      }
      await setImmediate();

      assert.equal(cache.summary.value?.error, undefined);
      assert.equal(cache.summary.value?.total, total);
      for (let index = first; index < Math.min(first + VIEWPORT_ROWS, total); index++) {
        assert.deepEqual([cache.getRow(index)?.id, cache.getRow(index)?.version], [index + 1, version]);
      }
    },
  );
  await fc.assert(property, { seed: 9, numRuns: 100 });
});

/** Returns a cache that has been scrolled through 300 rows, and their `ids`, which the test may change. */
async function createScrolledCache() {
  const ids = Array.from({ length: 300 }, (_, index) => index + 1);
  const hooks = { afterRead() {} };
  const cache = new RowCache();
  cache.setQuery((offset, limit) => {
    const rows = ids.slice(offset, offset + Math.min(limit, 100))
      .map((id): Row => ({ id, version: 1, cells: new Map(), isTruncated: false }));
    const page = { rows, total: ids.length, warnings: [], suggestions: [] };
    hooks.afterRead();
    return Promise.resolve(page);
  });
  for (const first of [0, 100, 200, 275, 0]) {
    await setImmediate();
    cache.setViewport(first, first + VIEWPORT_ROWS);
  }
  return { ids, hooks, cache };
}

Deno.test("a range never mixes rows from before and after a write", async () => {
  const { ids, hooks, cache } = await createScrolledCache();
  ids.shift();
  cache.refresh();
  await setImmediate();
  assert.deepEqual((await cache.fetchRange(249, 250)).map(({ id }) => id), [250]);
  await assert.rejects(cache.fetchRange(0, 250), /rows have moved/);
  assert.deepEqual((await cache.fetchRange(0, 250)).map(({ id }) => id), ids.slice(0, 250));

  hooks.afterRead = () => void ids.splice(50, 1);
  await assert.rejects(cache.fetchRange(0, 250), /rows have moved/);
});

Deno.test("a range is refused when the visible rows have changed index", async () => {
  const { ids, cache } = await createScrolledCache();
  cache.refresh();
  await setImmediate();
  ids.shift();
  await assert.rejects(cache.fetchRange(0, 250), /rows have moved/);
});

Deno.test("a jump makes one request", async () => {
  const offsets: number[] = [];
  const cache = new RowCache();
  cache.setQuery((offset, limit) => {
    offsets.push(offset);
    const rows = Array.from(
      { length: limit },
      (_, index): Row => ({ id: offset + index + 1, version: 1, cells: new Map(), isTruncated: false }),
    );
    return Promise.resolve({ rows, total: 10_000, warnings: [], suggestions: [] });
  });
  await setImmediate();
  cache.setViewport(5000, 5000 + VIEWPORT_ROWS);
  await setImmediate();
  assert.equal(offsets.length, 2);
  assert.equal(cache.getRow(5000)?.id, 5001);
});
