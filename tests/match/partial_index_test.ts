import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { COMPANIES, generateSet } from "../../evals/names/generated.ts";
import { buildNameIndex } from "../../evals/names/sets.ts";
import { runToCompletion } from "../../lib/match/cooperative.ts";
import { MIN_PARTIAL_CHARACTERS } from "../../lib/match/name_index.ts";
import { searchIndex } from "../../lib/match/search.ts";
import { runRead } from "../../lib/store/context.ts";
import { isIndexed } from "../../lib/store/indexes/value_indexes.ts";

/** Makes a column large with few rows. */
const PADDING = Array.from(
  { length: 20 },
  (_, index) => `${index} `.padEnd(MIN_PARTIAL_CHARACTERS / 20, "x"),
);

Deno.test("a partial index gives the results of a complete one, for its queries and for any other", () => {
  const { values, queries } = generateSet(COMPANIES, 20_000, 12, 1);
  const texts = ["Systems", "Bill L.L.C.", "", ...queries.map(({ q }) => q)];
  const [complete, partial] = [0, 1].map(() => buildNameIndex([...values, ...PADDING]));
  runToCompletion(partial.prepare("names", texts.slice(0, 10)));
  for (const index of [complete, partial]) {
    index.add("Bill LLC");
    index.remove(queries[0].want);
  }
  for (const [textIndex, text] of texts.entries()) {
    assert.deepEqual(
      runToCompletion(searchIndex(partial, text)),
      runToCompletion(searchIndex(complete, text)),
      text,
    );
    assert.equal(partial.hasLevel("names"), textIndex >= 10);
  }
});

testWithEnvironment("the index of a first lookup is completed without another call", async (environment) => {
  const client = await openInProcess(environment);
  const names = ["Ada Lund", ...PADDING, "Katarzyna Nowak"];
  await client.run("create_sheet", { name: "people", columns: [{ name: "name" }] });
  await client.run("append_rows", { sheet: "people", rows: names.map((name) => ({ name })) });
  const resolve = async (value) =>
    (await client.run("resolve_values", { sheet: "people", column: "name", values: [value] })).data[0].match;
  const isComplete = () =>
    runRead(
      client,
      (context) => isIndexed(context, context.catalog.live[0], context.catalog.live[0].columns[0]),
    );
  assert.equal(await resolve("Katarzina Nowack"), "Katarzyna Nowak");
  while (!await isComplete()) await setTimeout(20);
  assert.equal(await resolve("Ada Lnud"), "Ada Lund");
});
