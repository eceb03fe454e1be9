/** What is accepted from a model and what is not, on small grids, through the real Anthropic SDK. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { extractGrid } from "../../lib/extract/extract_grid.ts";
import type { Field } from "../../lib/extract/fields.ts";
import { computeOrderTotals } from "../../lib/extract/orders.ts";
import { createModelClient } from "../../lib/extract/provider.ts";
import { type Cell, Grid } from "../../lib/tabular/grid.ts";
import { type Script, startLoopbackProvider } from "./loopback_provider.ts";
import {
  answerCorrectly,
  copyRecords,
  createCorruptingScript,
  type ModelRecord,
  parsePromptRows,
} from "./scripts.ts";

const FIELDS: Field[] = [
  { name: "item", type: "text" },
  { name: "qty", type: "integer" },
  { name: "amount", type: "number" },
];
const STOCK = Array.from(
  { length: 12 },
  (_, index) => [`Blue widget ${index}`, index + 20, index * 1.5 + 100],
);
const EXPECTED = STOCK.map(([item, qty, amount], index) => ({ _row: index + 2, item, qty, amount }));
// None of these headers is a field's name, so the checks cannot lean on names.
const ALIASES = { item: "Product", qty: "Units", amount: "Net" };
const SHEET = [Object.values(ALIASES), ...STOCK];

async function extract(rows: Cell[][], fields: Field[], script: Script) {
  await using provider = startLoopbackProvider(script);

  const ask = await createModelClient(provider.env("anthropic"));
  return { ...await extractGrid(Grid.of(rows), fields, ask), calls: provider.calls };
}

function createScriptedClient(records: ModelRecord[], skipped: object[] = []): Script {
  return () => ({ input: { records, skipped } });
}

const CORRUPTIONS: Record<string, (record: ModelRecord) => ModelRecord[]> = {
  "dropped": () => [],
  "doubled": (record) => [record, record],
  "joined by an invented record": (record) => [record, { ...record, item: "Red gadget" }],
  "given a wrong digit": (record) => [{ ...record, amount: Number(record.amount) + 0.01 }],
  "given its neighbour's value": (record) => [{ ...record, qty: Number(record.qty) + 1 }],
  "given another column's value": (record) => [{ ...record, amount: record.qty }],
  "given half a value": (record) => [{ ...record, item: "Blue widget" }],
  "left without a value": (record) => [{ ...record, qty: null }],
  "given a value of the wrong type": (record) => [{ ...record, qty: "many" }],
  "tied to a row that is not there": (record) => [{ ...record, _row: 900 }],
};

for (const [name, corrupt] of Object.entries(CORRUPTIONS)) {
  Deno.test(`a row that is ${name} is retried, and reported if the error persists`, async () => {
    const corruptRow = (records: ModelRecord[]) =>
      records.flatMap((record) => record._row === 5 ? corrupt(record) : record);
    const corrected = await extract(SHEET, FIELDS, createCorruptingScript("once", corruptRow, ALIASES));
    assert.deepEqual([corrected.records, corrected.complete], [EXPECTED, true]);
    assert.deepEqual(parsePromptRows(corrected.calls[1].prompt).map((row) => row.number), [5]);

    const uncorrected = await extract(SHEET, FIELDS, createCorruptingScript("always", corruptRow, ALIASES));
    assert.deepEqual(uncorrected.records, EXPECTED.filter((record) => record._row !== 5));
    assert.deepEqual([uncorrected.complete, uncorrected.failed.map((note) => note.row)], [false, [5]]);
    assert.match(uncorrected.warnings[0], /^Incomplete.*row 5/);
    assert.equal(uncorrected.calls.length, 3);
  });
}

Deno.test("with any one or two corrupted rows, no wrong record is accepted and each such row is reported", async () => {
  const corruptions = fc.array(
    fc.tuple(fc.integer({ min: 2, max: 13 }), fc.constantFrom(...Object.values(CORRUPTIONS))),
    {
      maxLength: 2,
    },
  );
  const property = fc.asyncProperty(corruptions, async (chosen) => {
    const byRow = new Map(chosen);
    const corrupt = (records: ModelRecord[]) =>
      records.flatMap((record) => byRow.get(record._row)?.(record) ?? record).reverse();
    const { records, failed } = await extract(
      SHEET,
      FIELDS,
      createCorruptingScript("always", corrupt, ALIASES),
    );
    assert.deepEqual(records, EXPECTED.filter((record) => !byRow.has(record._row)));
    assert.deepEqual(new Set(failed.map((note) => note.row)), new Set(byRow.keys()));
  });
  await fc.assert(property, { seed: 3, numRuns: 25 });
});

Deno.test("a record-like row that the model skips twice is reported with its reason", async () => {
  const result = await extract(SHEET, FIELDS, (call) => {
    const records = copyRecords(call, ALIASES).filter((record) => record._row !== 3);
    return { input: { records: JSON.stringify(records), skipped: [{ _row: 3, reason: "a sample" }] } };
  });
  assert.deepEqual([result.complete, result.calls.length], [false, 2]);
  assert.deepEqual(result.skipped, [
    { row: 3, reason: "a sample" },
    { row: 1, reason: "header: Product | Units | Net" },
  ]);
  assert.match(result.warnings[0], /skipped 1 row/);
});

Deno.test("the column decides how 1.200 and 03/04/2026 are read", async () => {
  const rows = [["Day", "Paid"], ["03/04/2026", "1.200"], ["25/04/2026", "7,50"]];
  const fields: Field[] = [{ name: "day", type: "date" }, { name: "paid", type: "number" }];
  const answer = (day: string, paid: number) =>
    createScriptedClient([{ _row: 2, day, paid }, { _row: 3, day: "2026-04-25", paid: 7.5 }]);
  assert.equal((await extract(rows, fields, answer("2026-04-03", 1200))).complete, true);
  assert.match((await extract(rows, fields, answer("2026-03-04", 1200))).failed[0].reason, /A2 holds/);
  assert.match((await extract(rows, fields, answer("2026-04-03", 1.2))).failed[0].reason, /B2 holds/);

  const open = await extract(
    rows.slice(0, 2),
    fields,
    createScriptedClient([{ _row: 2, day: "2026-04-03", paid: 1.2 }]),
  );
  assert.match(open.warnings.join(), /ambiguous date/);
});

Deno.test("values may come from prose, and a category may be inferred", async () => {
  const rows = [["Sent 3 crates to Café Nord on 5 March 2026 for $1,200.50"], ["Call back later"]];
  const fields: Field[] = [
    { name: "to", type: "text" },
    { name: "crates", type: "integer" },
    { name: "price", type: "number" },
    { name: "on", type: "date" },
    { name: "size", type: "select", options: ["small", "large"] },
  ];
  const record = { _row: 1, to: "Café Nord", crates: 3, price: 1200.5, on: "2026-03-05", size: "small" };
  const skipped = [{ _row: 2, reason: "a note" }];
  const result = await extract(rows, fields, createScriptedClient([{ ...record, to: "café nord" }], skipped));
  assert.deepEqual([result.records, result.complete, result.calls.length], [[record], true, 1]);
  assert.match(result.warnings[0], /no record in 1 row.*row 2: a note/);
  for (const wrong of [{ to: "Nor" }, { crates: 4 }, { on: "2026-03-06" }, { size: "huge" }]) {
    assert.equal(
      (await extract(rows, fields, createScriptedClient([{ ...record, ...wrong }], skipped))).complete,
      false,
    );
  }
});

Deno.test("a cross table gives a record for each cell, and a label written once reaches its rows", async () => {
  const rows = [["Team", "Shop", "Jan", "Feb"], ["Red", "Oslo", 5, 5], ["", "Bergen", 7, 8]];
  const fields: Field[] = [
    { name: "team", type: "text" },
    { name: "month", type: "text" },
    { name: "sold", type: "integer" },
  ];
  const records = [[2, "Jan", 5], [2, "Feb", 5], [3, "Jan", 7], [3, "Feb", 8]]
    .map(([_row, month, sold]) => ({ _row: Number(_row), team: "Red", month, sold }));
  const result = await extract(rows, fields, createScriptedClient(records));
  assert.deepEqual([result.records, result.complete], [records, true]);
});

Deno.test("in a cross table, a cell that is dropped, emptied, swapped, doubled or invented is reported", async () => {
  const rows = [["Shop", "Jan", "Feb", "Mar"], ["Oslo", 5, 6, 7], ["Bonn", 8, 9, ""], ["Graz", 11, 12, 13]];
  const fields: Field[] = [{ name: "shop", type: "text" }, { name: "month", type: "text" }, FIELDS[1]];
  const expectedRecords = rows.slice(1).flatMap(([shop, ...cells], index) =>
    cells.flatMap((qty, month) => qty ? { _row: index + 2, shop, month: rows[0][month + 1], qty } : [])
  );
  assert.deepEqual(
    (await extract(rows, fields, createScriptedClient(expectedRecords))).records,
    expectedRecords,
  );
  const [jan, feb] = expectedRecords.filter(({ _row }) => _row === 3);
  const corrupted = [
    [jan],
    [jan, { ...feb, qty: null }],
    [{ ...jan, qty: 9 }, { ...feb, qty: 8 }],
    [jan, feb, feb],
    [jan, feb, { ...feb, month: "Mar" }],
  ];
  for (const own of corrupted) {
    const { failed } = await extract(
      rows,
      fields,
      createScriptedClient([...expectedRecords.filter(({ _row }) => _row !== 3), ...own]),
    );
    assert.deepEqual(failed.map(({ row }) => row), [3], JSON.stringify(own));
  }
});

Deno.test("a call that is short, or wrong in every row, is rechecked against the whole table", async () => {
  const stock = Array.from({ length: 52 }, (_, index) => [`Part ${index}`, index + 200, index + 0.5]);
  const rows = [SHEET[0], ...stock];
  const expected = stock.map(([item, qty, amount], index) => ({ _row: index + 2, item, qty, amount }));
  for (const name of ["given another column's value", "left without a value"]) {
    const corrupt = (records: ModelRecord[]) =>
      records.flatMap((record) => record._row > 51 ? CORRUPTIONS[name](record) : record);
    assert.deepEqual(
      (await extract(rows, FIELDS, createCorruptingScript("once", corrupt, ALIASES))).records,
      expected,
    );
    const { failed } = await extract(rows, FIELDS, createCorruptingScript("always", corrupt, ALIASES));
    assert.deepEqual(failed.map(({ row }) => row), [52, 53]);
  }
});

Deno.test("a field that is named like a section header must come from it", async () => {
  const block = (name: string) => [[`Region: ${name}`], ["Item", "Qty"], ["Bolt", 4], ["Nut", 9], []];
  const rows = [...block("West"), ...block("East")];
  const fields: Field[] = [FIELDS[0], { name: "region", type: "text" }];
  assert.equal((await extract(rows, fields, answerCorrectly)).complete, true);
  for (const region of [undefined, "Region", "Item"]) {
    const corrupt = (records: ModelRecord[]) => records.map((record) => ({ ...record, region }));
    assert.equal((await extract(rows, fields, createCorruptingScript("always", corrupt))).failed.length, 4);
  }
});

Deno.test("a line of several cells outside any table is sent to the model", async () => {
  const wide = (...cells: Cell[]) => [...cells, 1, 1, 1, 1, 1];
  const rows = [[..."ABCDEFGH"], wide("Bolt", 4, "x"), wide("Nut", 9, "y"), [], ["Cog", "7 boxes", "z"]];
  const { records } = await extract(
    rows,
    [FIELDS[0]],
    createCorruptingScript("always", (all) => all, { item: "A" }),
  );
  assert.deepEqual(records.map(({ item }) => item), ["Bolt", "Nut", "Cog"]);
});

Deno.test("a field that is named like a property of every object may be left out", async () => {
  const fields: Field[] = [FIELDS[0], { name: "constructor", type: "text" }];
  const { records } = await extract(
    SHEET.slice(0, 2),
    fields,
    createScriptedClient([{ _row: 2, item: "Blue widget 0" }]),
  );
  assert.deepEqual(records, [{ _row: 2, item: "Blue widget 0", constructor: null }]);
});

Deno.test("a field in any script is sent under a key that the API takes", async () => {
  const rows = [["商品", "数量"], ["茶", 2], ["米", 5]];
  const { records } = await extract(
    rows,
    [{ name: "商品", type: "text" }, { name: "数量", type: "integer" }],
    answerCorrectly,
  );
  assert.deepEqual(records, [{ _row: 2, 商品: "茶", 数量: 2 }, { _row: 3, 商品: "米", 数量: 5 }]);
});

Deno.test("a worksheet past the limit is refused before any call", async () => {
  const rows = Array.from({ length: 10_001 }, (_, index) => ["x", index]);
  await assert.rejects(extract(rows, FIELDS, () => assert.fail("no call")), { reason: "too_many_rows" });
});

Deno.test("revenue adds exactly, and says where a total is absent or disagrees", () => {
  const order = (_row: number, qty: number | null, total: number | null) => ({
    _row,
    qty,
    unit_price: 0.1,
    total,
  });
  const { orders, total_revenue, warnings } = computeOrderTotals([
    order(2, 1, 0.1),
    order(3, 3, null),
    order(4, 3, 0.2),
    order(5, null, null),
  ]);
  assert.deepEqual([orders.map((each) => each.total), total_revenue], [[0.1, 0.3, 0.2, null], 0.6]);
  assert.deepEqual(warnings.map((warning) => /row (\d)/.exec(warning)![1]), ["5", "3", "4"]);
});

Deno.test("an email address, a URL and a duration are verified inside prose, and tags may be inferred", async () => {
  const rows = [["Ann <ann@example.com> spent 2h 30m on https://example.com/a."]];
  const fields: Field[] = [
    ...(["email", "url", "duration"] as const).map((type) => ({ name: type, type })),
    { name: "tags", type: "multi_select", options: ["web", "billing"] },
  ];
  const record = {
    _row: 1,
    email: "ann@example.com",
    url: "https://example.com/a",
    duration: "2:30:00",
    tags: ["web"],
  };
  assert.deepEqual((await extract(rows, fields, createScriptedClient([record]))).records, [record]);
  for (
    const wrong of [{ email: "nn@example.com" }, { url: "https://example.com" }, { duration: "2:00:00" }]
  ) {
    assert.equal(
      (await extract(rows, fields, createScriptedClient([{ ...record, ...wrong }]))).complete,
      false,
    );
  }
});
