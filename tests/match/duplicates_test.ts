import assert from "node:assert/strict";
import { generateContacts, Random, TOWNS } from "../../evals/names/generated.ts";
import { computePairwiseQuality } from "../../evals/names/sets.ts";
import { findClusters } from "../../lib/match/duplicates/find_clusters.ts";
import { runToCompletion } from "../../lib/match/cooperative.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

const findMemberLists = (rows, mode = "fuzzy") =>
  runToCompletion(findClusters(rows, mode)).map(({ members }) => members).sort();
const parseTable = (text) =>
  text.trim().split("\n").map((line) => line.split("|").map((cell) => cell.trim()));
const toRows = (...values) => values.map((value) => [value]);

Deno.test("fuzzy mode finds what normalizing does, and more", () => {
  const rows = toRows("Acme Ltd", "Acme Ltd", "ACME ltd.", "Acme Limited", "Globex", "", "");
  assert.deepEqual(findMemberLists(rows, "normalized"), [[0, 1, 2]]);
  assert.deepEqual(findMemberLists(rows, "fuzzy"), [[0, 1, 2, 3]]);
});

Deno.test("one column: typos, word order, nicknames and legal forms cluster", () => {
  const rows = toRows(
    ...[
      "Gita Menon",
      "Geeta Menon",
      "Menon, Gita",
      "Jon Smith",
      "John Smith",
      "Bill Ortega",
      "William Ortega",
    ],
    ...["Initech", "Initech Inc.", "Microsoft", "Microsft", "Umbrella"],
  );
  assert.deepEqual(findMemberLists(rows), [[0, 1, 2], [3, 4], [5, 6], [7, 8], [9, 10]]);
});

Deno.test("one column: other numbers, addresses and people do not", () => {
  const rows = toRows("INV-001", "INV-002", "a.b@x.com", "a-b@x.com", "Mark Lund", "Mary Lund", "C++", "C#");
  assert.deepEqual(findMemberLists(rows), []);
});

Deno.test("a name that resembles two others does not chain them", () => {
  const clusters = findMemberLists(
    toRows("John Okafor", "J. Okafor", "Jane Okafor", "Hooli Inc", "Hooli", "Hooli GmbH"),
  );
  for (const [a, b] of [[0, 2], [3, 5]]) {
    assert.ok(!clusters.some((rows) => rows.includes(a) && rows.includes(b)));
  }
});

Deno.test("several columns: what is rare counts, and namesakes and housemates stay apart", () => {
  const rows = parseTable(`
    Jon Smith     | jon@a.com    | 555-0101 | Leeds
    John Smith    | jon@a.com    |          | Leeds
    John Smith    | smithy@b.org | 555-7342 | Perth
    Ada Okafor    | ada@c.com    | 555-0188 | Leeds
    Chidi Okafor  | chidi@c.com  | 555-0188 | Leeds
    Okafor, Ada   | ada@c.com    | 555 0188 |
    Priya Raman   | priya@d.com  | 555-2290 | Leeds
    Priya Ramen   | pr@home.net  | 555-2290 | Leeds`);
  assert.deepEqual(findMemberLists(rows), [[0, 1], [3, 5], [6, 7]]);
});

Deno.test("two columns in a table of two rows are enough", () => {
  assert.deepEqual(findMemberLists(parseTable("Acme Corp | Leeds\nAcme Corporation | Leeds")), [[0, 1]]);
  assert.deepEqual(
    findMemberLists(parseTable("Microsoft | Leeds\nMicrosft | Leeds\nGlobex | Leeds\nHooli | York")),
    [[
      0,
      1,
    ]],
  );
});

Deno.test("one customer's orders are not duplicates of each other", () => {
  const random = new Random(1);
  const customers = generateContacts(60, 1).rows;
  const day = () => `2025-${10 + random.below(3)}-${10 + random.below(19)}`;
  const orders = Array.from({ length: 600 }, (_, index) => [
    `${1000 + index}`,
    ...random.pick(customers),
    day(),
    `${random.below(99_999) / 100}`,
  ]);
  assert.ok(findMemberLists(orders).flat().length < 20);
});

Deno.test("generated contacts are clustered almost perfectly", () => {
  const { rows, labels } = generateContacts(3000, 9);
  assert.ok(computePairwiseQuality(findMemberLists(rows), labels).f1 > 97);
});

Deno.test("a small table made mostly of duplicates is clustered too", () => {
  const rows = parseTable(`
    Initech Corp       | 555-0101
    Intech Corporation | 555-0101
    Initeck            | 555-0101
    Gita Menon         | 555-7342
    Geeta Menon        | 555-7342
    G. Menon           | 555-7342
    Vandelay Imports   | 555-2290
    Vandelay Import Co | 555-2290`);
  assert.deepEqual(findMemberLists(rows), [[0, 1, 2], [3, 4, 5], [6, 7]]);
});

Deno.test("neighbouring serial numbers and a shared region do not make duplicates", () => {
  const random = new Random(5);
  const { invent } = TOWNS.createGenerator(random);
  const names = [...new Set(Array.from({ length: 2000 }, invent))].sort();
  const rows = names.map((name, index) => [name, `Region ${random.below(60)}`, `${3_040_000 + 3 * index}`]);
  assert.ok(findMemberLists(rows).length < 5);
});

Deno.test("an email address keeps its dots and hyphens beside a name too", () => {
  const rows = toRows("Gita <g.m@x.com>", "Gita <g-m@x.com>", "GITA <G.M@x.com>");
  assert.deepEqual(findMemberLists(rows, "normalized"), [[0, 2]]);
});

Deno.test("an id in the first column, however it is written, is not taken for the name", () => {
  const rows = parseTable(`
    Jon Smith   | jon@a.com   | Leeds
    Ada Okafor  | ada@c.com   | York
    John Smith  | jon@a.com   | Leeds
    Priya Raman | priya@d.com | Leeds
    Okafor, Ada | ada@c.com   |
    Wei Chen    | wei@e.com   | Hull`);
  for (const id of [
    (index) => `${index}`,
    (index) => `C${index}`,
    (index) => `cus_${(index * 7919 + 50_000).toString(16)}`,
  ]) {
    assert.deepEqual(findMemberLists(rows.map((row, index) => [id(index), ...row])), [[0, 2], [1, 4]]);
  }
});

Deno.test("cells of very many words are compared by their beginnings", () => {
  const buildLongText = (word) =>
    Array.from({ length: 100_000 }, (_, index) => word + "abc"[index % 3]).join(" ");
  assert.deepEqual(
    findMemberLists([["Ada Okafor", buildLongText("north")], ["Wei Chen", buildLongText("lake")]]),
    [],
  );
});

testWithClient("a key has no duplicates until a write repeats it", async (client) => {
  await client.createSheet(
    "t",
    { code: "text", n: "integer" },
    [{ code: "ab" }, { code: "cd" }, { n: 1 }, { n: 1 }],
    { key_column: "code" },
  );
  const clusters = async (mode) =>
    (await client.data("find_duplicates", { sheet: "t", mode })).map(({ row_ids }) => row_ids);
  assert.deepEqual([await clusters("exact"), await clusters("normalized")], [[], []]);
  await client.ok("update_row", { sheet: "t", id: 2, values: { code: "AB" }, expected_version: 1 });
  assert.deepEqual([await clusters("exact"), await clusters("normalized")], [[], [[1, 2]]]);
});
