import assert from "node:assert/strict";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";

const COLUMNS = {
  text: "text",
  number: "number",
  integer: "integer",
  boolean: "boolean",
  date: "date",
  datetime: "datetime",
  select: { type: "select", options: ["Unpaid", "Payé", "On hold"] },
  json: "json",
  money: { type: "number", scale: 2 },
};

const ACCEPTED = {
  text: [
    [12, "12"],
    ["0001", "0001"],
    [" padded ", " padded "],
    ["a;b'\"\n😀", "a;b'\"\n😀"],
    ["\ufeffx", "\ufeffx"],
    ["9007199254740993", "9007199254740993"],
  ],
  number: [
    ["3", 3],
    ["$1,200.50", 1200.5],
    ["(300)", -300],
    ["-$5", -5],
    ["1 234.5", 1234.5],
    ["1e3", 1000],
    [0.1 + 0.2, 0.1 + 0.2],
    [1e300, 1e300],
    [" ", null],
  ],
  integer: [["3", 3], [3.0, 3], ["1,000,000", 1e6], [9007199254740991, 9007199254740991]],
  boolean: [["YES", true], ["n", false], [1, true], ["0", false], [false, false]],
  date: [
    ["30 Sep 2026", "2026-09-30"],
    ["Sep 30, 2026", "2026-09-30"],
    ["30/09/2026", "2026-09-30"],
    ["9/30/2026", "2026-09-30"],
    ["1996-07-04 00:00:00.000", "1996-07-04"],
  ],
  datetime: [
    ["2026-01-01T12:00:00+02:00", "2026-01-01T10:00:00.000Z"],
    ["2026-01-01", "2026-01-01T00:00:00.000Z"],
    ["Jan 2, 2026 3:04 pm", "2026-01-02T15:04:00.000Z"],
  ],
  select: [["unpaid", "Unpaid"], ["PAYE", "Payé"], [" on  hold", "On hold"]],
  json: [[{ a: [1, null] }, { a: [1, null] }], ["text", "text"], ["", ""], [false, false], [0, 0]],
  money: [["19.99", 19.99], [0.1 + 0.2, 0.3], [100.3 - 100.2, 0.1]],
};

const REJECTED = {
  text: ["a\0b", "\ud800", true, { a: 1 }, 9007199254740992, "x".repeat(1_048_577)],
  number: ["12 apples", "9007199254740993", "0.12345678901234567891", "1,2,3", "12%", true, "--5", "1e999", [
    1,
  ]],
  integer: [3.5, "3.5", 9007199254740992, "9007199254740993", 1e300],
  boolean: ["maybe", 2, [true]],
  date: ["2026-02-30", "03/04/2026", "2026-01-01 10:30", 45000, "1/13/26", "soon"],
  datetime: ["2026-01-01T25:00", "tomorrow", 1700000000],
  select: ["unpiad", 1],
  json: [JSON.parse("[".repeat(65) + "]".repeat(65)), { id: 9007199254740992 }],
  money: [1.005, "0.001", 1e14, 1e-9, 19.999999999, "0.10000000000001"],
};

testWithClient("each type takes its usual formats and returns the value", async (agent) => {
  await agent.createSheet("all", { n: "integer", ...COLUMNS });
  for (const [column, cases] of Object.entries(ACCEPTED)) {
    const { ids } = await agent.data("append_rows", {
      sheet: "all",
      rows: cases.map(([input], n) => ({ n, [column]: input })),
    });
    assert.deepEqual(
      await agent.column("all", column, { where: { _id: ids } }),
      cases.map(([, expected]) => expected),
      column,
    );
  }
});

testWithClient(
  "a value that does not fit is refused by row, column and value, and its batch is not written",
  async (agent) => {
    await agent.createSheet("all", COLUMNS);
    for (const [column, values] of Object.entries(REJECTED)) {
      for (const value of values) {
        const rows = [{ text: "fine" }, { [column]: value }];
        const { error } = await agent.fails(
          "append_rows",
          { sheet: "all", rows },
          "validation",
          new RegExp(`^Row 2 .*column "${column}"`),
        );
        assert.ok(error.message.includes(JSON.stringify(value).slice(0, 20)), error.message);
      }
    }
    assert.equal((await agent.data("count_rows", { sheet: "all" })).rows, 0);
    const { suggestions } = await agent.fails(
      "append_rows",
      { sheet: "all", rows: [{ select: "unpiad" }] },
      "validation",
    );
    assert.equal(suggestions[0], "Unpaid");
  },
);

testWithClient(
  "a batch is read as a whole: one currency, and no guess at a decimal mark goes unsaid",
  async (agent) => {
    await agent.createSheet("pay", { amount: "number" });
    const append = (...amounts) => ({ sheet: "pay", rows: amounts.map((amount) => ({ amount })) });
    await agent.fails("append_rows", append("$5", "€6"), "validation", /one currency/);
    await agent.fails("append_rows", append("1.200,50", "1.200"), "validation", /ambiguous/);
    assert.deepEqual((await agent.ok("append_rows", append("1.200,50", "$5", "5 USD"))).warnings, []);
    assert.match(
      (await agent.ok("append_rows", append("1,200", "1.200"))).warnings[0],
      /"1,200" was read the English way, as 1200/,
    );
    assert.deepEqual(await agent.column("pay", "amount"), [1200.5, 5, 5, 1200, 1.2]);
  },
);

testWithEnvironment("a time without a zone is the same instant on every host", async (environment) => {
  const agent = await environment.connectClient({ env: { TZ: "America/Chicago" } });
  await agent.createSheet("events", { at: "datetime" }, [{ at: "2026-01-01 12:00:00" }]);
  assert.deepEqual(await agent.column("events", "at"), ["2026-01-01T12:00:00.000Z"]);
});
