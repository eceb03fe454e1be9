import assert from "node:assert/strict";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { generateSet, PEOPLE } from "../../evals/names/generated.ts";
import { buildNameIndex } from "../../evals/names/sets.ts";
import { runRead } from "../../lib/store/context.ts";
import { MemoryBudget } from "../../lib/store/indexes/memory_budget.ts";
import { ColumnSearch } from "../../lib/store/queries/column_search.ts";

Deno.test("the size of an index is proportional to its contents", () => {
  for (const valueCount of [1, 30, 3000]) {
    const index = buildNameIndex(generateSet(PEOPLE, valueCount, 0, 1).values);
    index.resolve("builds the index");
    assert.ok(index.bytes < 2000 + 1200 * valueCount, `${valueCount} values take ${index.bytes} bytes`);
  }
});

Deno.test("a memory budget evicts the least recently used entries, and never the latest", () => {
  const evicted = [];
  const [a, b, c, d] = [..."abcd"].map((name) => ({ evict: () => evicted.push(name) }));
  const budget = new MemoryBudget(100);
  for (const entry of [a, b, a, c]) budget.recordUse(entry, 40);
  assert.deepEqual(evicted, ["b"]);
  budget.recordUse(c, 60);
  assert.deepEqual(evicted, ["b"]);
  budget.recordUse(d, 500);
  assert.deepEqual(evicted, ["b", "a", "c"]);
});

testWithClient("find_rows finds a misspelt name in the last of many small sheets", async (client) => {
  const columns = Object.fromEntries([..."abcdefgh"].map((name) => [name, "text"]));
  for (let number = 1; number <= 35; number++) {
    const row = { ...columns, h: number === 35 ? "Katarzyna Nowak" : "Globex" };
    await client.createSheet(`sheet ${number}`, columns, [row]);
  }
  const { data, warnings } = await client.ok("find_rows", { query: "Katarzina Nowack" });
  assert.deepEqual([data.status, data.entities[0].sheet, warnings.length], ["unique_fuzzy", "sheet_35", 1]);
});

testWithEnvironment("a column that does not fit in the cache is searched completely", async (environment) => {
  const client = await openInProcess(environment);
  const names = ["Ada Lund", ...generateSet(PEOPLE, 2000, 0, 1).values, "Katarzyna Nowak", "Ada Lund"];
  await client.run("create_sheet", { name: "people", columns: [{ name: "name" }] });
  await client.run("append_rows", { sheet: "people", rows: names.map((name) => ({ name })) });
  const findRowIds = (query) =>
    runRead(client, async (context) => {
      const [sheet] = context.catalog.live;
      const search = new ColumnSearch(context, query, { cacheBytes: 0, partitionBytes: 10_000 });
      return (await search.findRowHits(sheet, sheet.columns)).map(({ id }) => id);
    });
  assert.deepEqual(await findRowIds("Katarzina Nowack"), [2002]);
  assert.deepEqual(await findRowIds("Ada Lnud"), [1, 2003]);
});

testWithClient("find_rows searches past the hit limit for a confident hit", async (client) => {
  const others = Array.from({ length: 2100 }, (_, index) => `Paid INV-100-${index} by cheque today`);
  const lines = ["Paid INV-100 by cheque today", ...others];
  await client.createSheet("notes", { line: "text" }, lines.map((line) => ({ line })));
  const { status, entities } = await client.data("find_rows", { query: "INV-100" });
  assert.deepEqual([status, entities[0].row_ids], ["unique_fuzzy", [1]]);
});

testWithClient("a column with gaps in its ids is read completely, with each cell's row", async (client) => {
  const rows = Array.from({ length: 1500 }, (_, index) => ({
    name: `item ${index + 1}`,
    size: index % 700 / 4 - 9,
  }));
  await client.createSheet("items", { name: "text", size: "number" }, rows);
  const where = { _id: [300, 301, 1500] };
  await client.ok("delete_rows", { sheet: "items", where, expected_count: 3, dry_run: false });
  const [name, size] = (await client.data("describe_sheet", { sheet: "items" })).columns;
  assert.equal(name.stats.distinct, 1497);
  assert.deepEqual(size.stats, { nulls: 0, distinct: 700, min: -9, max: 165.75 });
  for (const id of [256, 299, 302, 1499]) {
    assert.deepEqual((await client.data("find_rows", { query: `item ${id}` })).entities[0].row_ids, [id]);
  }
});

testWithClient("long cells among short ones are counted and found in their rows", async (client) => {
  const longIds = [1, 2, 256, 900, 901, 1400];
  const rows = Array.from({ length: 1400 }, (_, index) => ({
    n: index,
    note: longIds.includes(index + 1)
      ? `${"filler ".repeat(6000)}marker ${index + 1}`
      : index % 2
      ? `short ${index + 1}`
      : null,
  }));
  await client.createSheet("notes", { note: "text", n: "integer" }, rows);
  const { stats } = (await client.data("describe_sheet", { sheet: "notes" })).columns[0];
  assert.deepEqual([stats.distinct, stats.nulls], [702, 698]);
  for (const id of [...longIds, 4, 902]) {
    const query = `${longIds.includes(id) ? "marker" : "short"} ${id}`;
    assert.deepEqual((await client.data("find_rows", { query })).entities[0].row_ids, [id], query);
  }
});
