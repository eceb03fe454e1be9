import assert from "node:assert/strict";
import * as fc from "fast-check";
import type { Json } from "../../evals/harness/client.ts";
import { importAndRead, testWithFiles, writeFixture } from "./import_support.ts";

const FORMATS = ["csv", "tsv", "json", "jsonl", "xlsx"];
const EDGE_CASE_TEXTS = [
  "=1+1",
  "-5",
  "+49 30",
  "'",
  "'=x",
  "007",
  "NA",
  "None",
  " a ",
  'say "hi"',
  "a,b;c\td",
  "1\r\n2",
  "\r",
  "_x0041_",
  "😀",
  "Total",
  "Note: x",
  "---",
];

const day = fc.date({ min: new Date("1850-01-01"), max: new Date("2200-01-01"), noInvalidDate: true }).map((
  date,
) => date.toISOString());
const VALUES: Record<string, fc.Arbitrary<Json>> = {
  text: fc.oneof(
    fc.constantFrom(...EDGE_CASE_TEXTS),
    fc.string({ unit: "grapheme", minLength: 1, maxLength: 8 }),
  ),
  integer: fc.maxSafeInteger(),
  number: fc.oneof(
    fc.integer().map((cents) => cents / 1000),
    fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((value) => value + 0),
  ),
  boolean: fc.boolean(),
  date: day.map((instant) => instant.slice(0, 10)),
  datetime: day,
  json: fc.oneof(
    fc.constantFrom("text", "12", 12, true),
    fc.array(fc.integer()),
    fc.record({ a: fc.string() }),
  ),
};

/** Each row has an id, since a row with no value at all cannot be stored. */
const sheets = fc.array(fc.constantFrom(...Object.keys(VALUES)), { minLength: 1, maxLength: 6 }).chain((
  types,
) =>
  fc.record({
    types: fc.constant(["integer", ...types]),
    rows: fc.array(fc.tuple(...types.map((type) => fc.option(VALUES[type]))), { minLength: 1, maxLength: 8 })
      .map((rows) => rows.map((row, index) => [index + 1, ...row])),
  })
);

testWithFiles("export then import returns the same values, given the types", async (agent) => {
  let run = 0;
  await fc.assert(
    fc.asyncProperty(sheets, async ({ types, rows }) => {
      const sheet = `sheet_${++run}`;
      const columns = Object.fromEntries(types.map((type, index) => [`c${index}`, type]));
      await agent.createSheet(
        sheet,
        columns,
        rows.map((row) => Object.fromEntries(row.map((cell, index) => [`c${index}`, cell]))),
      );
      for (const format of FORMATS) {
        const path = `${sheet}.${format}`;
        await agent.ok("export", { sheet, path });
        const back = await importAndRead(agent, { path, sheet: `${sheet}_${format}`, types: columns });
        assert.deepEqual(back.rows, JSON.parse(JSON.stringify(rows)), format);
      }
    }),
    { seed: 11, numRuns: 40 },
  );
});

testWithFiles("export then import finds the types of an ordinary sheet by itself", async (agent) => {
  const columns = {
    name: "text",
    code: "text",
    qty: "integer",
    price: "number",
    paid: "boolean",
    due: "date",
    at: "datetime",
    tags: "json",
  };
  const rows = EDGE_CASE_TEXTS.map((name, index) => ({
    name,
    code: String(index).padStart(3, "0"),
    qty: index - 4,
    price: index * 1.125,
    paid: index % 3 === 0 ? null : index % 2 === 0,
    due: `${1890 + index * 9}-02-28`,
    at: `2026-01-05T00:00:0${index % 10}.250Z`,
    tags: index % 2 === 0 ? [index, "x"] : { at: index },
  }));
  await agent.createSheet("source", columns, rows);
  for (const format of FORMATS) {
    await agent.ok("export", { sheet: "source", path: `out.${format}` });
    const back = await importAndRead(agent, { path: `out.${format}`, sheet: format });
    assert.deepEqual([back.types, back.rows], [Object.values(columns), rows.map(Object.values)], format);
  }
});

testWithFiles("xlsx keeps types that the values alone do not show", async (agent) => {
  const columns = { code: "text", answer: "text", list: "text", at: "datetime" };
  const rows = [1, 2].map((n) => ({
    code: `${n}2`,
    answer: "yes",
    list: `[${n}]`,
    at: `2026-01-0${n}T00:00:00.000Z`,
  }));
  await agent.createSheet("source", columns, rows);
  await agent.ok("export", { sheet: "source", path: "out.xlsx" });
  const back = await importAndRead(agent, { path: "out.xlsx", sheet: "back" });
  assert.deepEqual([back.types, back.rows], [Object.values(columns), rows.map(Object.values)]);
});

const LOOK_ALIKES: Json[][][] = [
  [["Ann", "x", 101], ["Bo", "y", 25], ["Cy", "y", 7], ["Summe", null, 133]],
  [["World", null, 1246], ["Ann", "x", 121], ["Bo", "y", 1080], ["Cy", "y", 45]],
  [["Ann", "x", 30], ["Bo", "y", 41], ["Source: referral", null, null]],
  [["#1", "x", 30], ["#2", "y", 41], ["#3", null, null]],
  [["Up", "x", 8], ["Heat", "y", 9], ["The long title of a film that nobody has rated", null, null]],
  [["Ann", "x", 1], ["Bo", "y", 2], ["---", null, null]],
  [["Shell", "UK", 10], ["BP", "UK", 20], ["Total", null, 45]],
  [["Ann", "x", 10], ["Bo", "y", 20], ["Max", null, 30]],
  [["Ann", "x", 10], ["Bo", "y", 10], [null, null, 20]],
  [["Ann", null, 101], ["Bo", null, 202], ["Cy", null, 50], ["Di", null, 50], ["Ed", null, 403]],
  [["Ann", "x", 10], ["Bo", "y", 25], ["Total", null, 35]],
  [["Ann", "x", 10], ["Subtotal West", null, 10], ["Bo", "y", 25], ["Sum", null, 45]],
  [["Ann", "x", 10], ["Subtotal", null, 10], ["Bo, Jr", "y", 25], ["Grand total", null, 35]],
  [["Re: lunch", null, null], ["Bo", "x", 2], ["Cy", "y", 3], ["Di", null, null], ["Ed", "z", 7]],
];

testWithFiles("exported records come back, though they look like notes, banners or totals", async (agent) => {
  for (const [index, rows] of LOOK_ALIKES.entries()) {
    const sheet = `sheet_${index}`;
    const records = rows.map(([name, team, score]) => ({ name, team, score }));
    await agent.createSheet(sheet, { name: "text", team: "text", score: "integer" }, records);
    for (const format of FORMATS) {
      const path = `${sheet}.${format}`;
      await agent.ok("export", { sheet, path });
      assert.deepEqual((await importAndRead(agent, { path, sheet: `${sheet}_${format}` })).rows, rows, path);
    }
  }
});

testWithFiles("an exported record that equals the header comes back", async (agent) => {
  const rows = [["Ann", "x"], ["name", "team"], ["Bo", "y"]];
  await agent.createSheet(
    "source",
    { name: "text", team: "text" },
    rows.map(([name, team]) => ({ name, team })),
  );
  for (const format of FORMATS) {
    await agent.ok("export", { sheet: "source", path: `out.${format}` });
    assert.deepEqual(
      (await importAndRead(agent, { path: `out.${format}`, sheet: format })).rows,
      rows,
      format,
    );
  }
});

testWithFiles(
  "a quoted total is still a total where other text is quoted too",
  async (agent, environment) => {
    for (const text of ['n,v\n"a",10\n"b",25\n"Total",35\n', '"n","v"\na,10\nb,25\n"Total",35\n']) {
      assert.equal(
        (await importAndRead(agent, { path: writeFixture(environment, "other.csv", text) })).sheet.rows,
        2,
        text,
      );
    }
  },
);
