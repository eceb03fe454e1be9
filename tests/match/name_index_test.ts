import assert from "node:assert/strict";
import * as fc from "fast-check";
import { generateSet, PEOPLE } from "../../evals/names/generated.ts";
import { buildNameIndex, createFullScanResolver } from "../../evals/names/sets.ts";
import { runToCompletion } from "../../lib/match/cooperative.ts";
import { NameIndex } from "../../lib/match/name_index.ts";
import { searchIndex } from "../../lib/match/search.ts";
import { createPhraseMatcher } from "../../lib/match/words.ts";

const findContaining = (index, query) =>
  [...index.findPossibleContainers(query)].filter(createPhraseMatcher(query));

Deno.test("an incrementally updated index gives the results of a rebuilt one", async () => {
  const names = fc.constantFrom(
    "Ada Lund",
    "ada lund",
    "Ada Lind",
    "Lund",
    "Bo Lund",
    "INV-1",
    "inv 1",
    "東京",
    "?",
  );
  const changes = fc.array(fc.tuple(fc.boolean(), names, fc.integer({ min: 1, max: 2 })), { maxLength: 30 });
  const filler = generateSet(PEOPLE, 40, 0, 1).values;
  const describeIndex = (index, query) => ({
    resolution: index.resolve(query),
    variants: index.findVariants(query).sort(),
    groups: runToCompletion(index.findVariantGroups()).map((group) => group.sort().join()).sort(),
    containing: findContaining(index, query).sort(),
  });
  await fc.assert(
    fc.property(changes, fc.oneof(names, fc.constant("Ada Lnud")), (steps, query) => {
      const updated = buildNameIndex(filler);
      updated.resolve("builds the index");
      for (const [adds, value, rows] of steps) updated[adds ? "add" : "remove"](value, rows);
      const fresh = new NameIndex();
      for (const [value, rows] of updated.entries()) fresh.add(value, rows);
      assert.deepEqual(describeIndex(updated, query), describeIndex(fresh, query));
    }),
    { seed: 1, numRuns: 150 },
  );
});

Deno.test("the shortlist gives the answers of a full scan", () => {
  const { values, queries } = generateSet(PEOPLE, 2000, 100, 2);
  const index = buildNameIndex(values);
  const resolveByFullScan = createFullScanResolver(index);
  const differing = queries.filter(({ q }) => resolveByFullScan(q).match !== index.resolve(q).match);
  assert.ok(differing.length <= 1, JSON.stringify(differing));
});

Deno.test("an index frees memory when most of its values are removed", () => {
  const { values } = generateSet(PEOPLE, 5000, 0, 3);
  const index = buildNameIndex(values);
  index.resolve("builds the index");
  const full = index.bytes;
  for (const value of values.slice(1)) index.remove(value);
  assert.equal(index.resolve(`${values[0]}e`).match, values[0]);
  assert.ok(index.bytes < full / 1.5);
});

Deno.test("the index finds whole words and phrases anywhere in long text", () => {
  const routine = "Routine visit, nothing to report. ".repeat(300);
  const note = `${routine}The Café's boiler is LEAKING; see 東京都 file #12.`;
  const index = buildNameIndex([note, "boiler", "leaking boiler", "boilers"]);
  const found = (query) => findContaining(index, query).length;
  assert.deepEqual(["boiler", "boiler is leaking", "cafes", "東京", "file 12"].map(found), [3, 1, 1, 1, 1]);
  assert.deepEqual(["oiler", "leaking is", "file 1", ""].map(found), [0, 0, 0, 0]);
});

Deno.test("any query gets a consistent resolution", async () => {
  const text = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.string({ unit: fc.constantFrom(..."aabbei 1(),.-+@") }),
  );
  await fc.assert(
    fc.property(text, fc.array(text), (query, values) => {
      const { status, match, candidates } = buildNameIndex(values).resolve(query);
      const scores = candidates.map(({ score }) => score);
      assert.ok(scores.every((score, index) => score > 0 && score <= (scores[index - 1] ?? 1)));
      assert.equal(match, status === "exact" || status === "unique_fuzzy" ? candidates[0].value : null);
      if (status === "unique_fuzzy") assert.ok(scores[0] < 1 && scores[0] - (scores[1] ?? 0) > 0.1);
      if (values.includes(query)) assert.equal(match, query);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

Deno.test("lookups follow each change while an index grows past the shortlist", () => {
  const { values } = generateSet(PEOPLE, 30, 0, 1);
  const index = new NameIndex();
  const assertCurrent = (presentValues) => {
    const rebuilt = buildNameIndex(presentValues);
    for (const query of [`${values[0]}e`, `${presentValues.at(-1)}e`, values[0].split(" ")[1]]) {
      assert.deepEqual(
        runToCompletion(searchIndex(index, query)),
        runToCompletion(searchIndex(rebuilt, query)),
      );
    }
  };
  values.forEach((value, valueIndex) => {
    index.add("Temporary " + value);
    index.remove("Temporary " + value);
    index.add(value);
    assertCurrent(values.slice(0, valueIndex + 1));
    index.remove(value);
    assertCurrent(values.slice(0, valueIndex));
    index.add(value);
  });
});
