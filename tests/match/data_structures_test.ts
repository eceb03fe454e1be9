import * as fc from "fast-check";
import assert from "node:assert/strict";
import { HashTable } from "../../lib/match/hash_table.ts";
import { Postings } from "../../lib/match/postings.ts";
import { TextList } from "../../lib/match/text_list.ts";

Deno.test("a hash table holds what a Map would, through collisions and removals", async () => {
  // The hashes collide near the table's last slot, where probing wraps around.
  const hash = fc.tuple(fc.nat(9), fc.integer({ min: -3, max: 2 })).map(([high, low]) =>
    (high + 1) * 4096 + low
  );
  const changes = fc.array(fc.tuple(hash, fc.nat(2)), { maxLength: 200, size: "max" });
  await fc.assert(
    fc.property(changes, (changes) => {
      const [table, map] = [new HashTable(), new Map()];
      for (const [hash, number] of changes) {
        table.set(hash, number);
        map.set(hash, number);
        for (const [hash, number] of map) assert.equal(table.get(hash), number);
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});

Deno.test("a text list gives each text, and pages from any id on", () => {
  const texts = [3, 0, 300_000, 300_000, 1, 0, 2, 600_000, 0, 5].map((length, id) =>
    `${id}é東`.repeat(length).slice(0, length)
  );
  const list = new TextList();
  for (const text of texts) list.append(text);
  assert.deepEqual(texts.map((_, id) => list.getText(id)), texts);
  for (let startId = 0; startId <= texts.length; startId++) {
    const entries = list.listPages(startId).flatMap(({ firstId, text, ends }) =>
      Array.from(ends, (end, index) => [firstId + index, text.slice(ends[index - 1] ?? 0, end)])
    );
    assert.deepEqual(entries, [...texts.entries()].slice(startId));
  }
});

Deno.test("postings give each key's ids, however many were appended at a time", () => {
  const postings = new Postings();
  const expected = [[], [], []];
  let nextId = 0;
  // Short runs are copied, and long ones are adopted unless they exceed a page.
  for (const runLength of [1, 2, 1, 50, 1, 100_000, 1, 1, 1_500_000, 3, 1]) {
    const runs = expected.map(() => Array.from({ length: runLength }, () => nextId++));
    postings.append({
      keys: Int32Array.of(0, 1, 2),
      idCounts: Int32Array.from(runs, (run) => run.length),
      ids: Int32Array.from(runs.flatMap((run) => [0].concat(run))),
    });
    runs.forEach((run, key) => expected[key] = expected[key].concat(run));
  }
  expected.forEach((ids, key) => {
    assert.equal(postings.countIds(key), ids.length);
    assert.deepEqual(Int32Array.from(postings.iterateIds(key)), Int32Array.from(ids).reverse());
  });
  assert.equal(postings.countIds(3), 0);
});
