import assert from "node:assert/strict";
import { MONEY, testInProcess } from "./fixture.ts";

async function createSample(client) {
  await client.createSheet("sample", {
    qty: "integer",
    price: MONEY,
    a: "number",
    b: "number",
    huge: "number",
    blank: "number",
    first: "text",
    "Last Name": "text",
    end: "date",
    at: "datetime",
    done: "boolean",
    stage: { type: "select", options: ["Open", "Won"] },
    value: { type: "multi_select", options: ["vip", "b2b"] },
    mail: "email",
    lap: "duration",
    eur: { ...MONEY, currency: "EUR" },
    usd: { ...MONEY, currency: "USD" },
  }, [{
    qty: 3,
    price: 19.99,
    a: 100.3,
    b: 100.2,
    huge: 1e300,
    first: " Émile ",
    "Last Name": "Straße",
    end: "2026-03-02",
    at: "2025-12-31T23:30:00Z",
    done: true,
    stage: "Won",
    value: ["vip"],
    mail: "Ann@Example.com",
    lap: "0:31:30",
  }]);
}

/** Evaluates each `[expression, expected]` on the sample row. */
function testValues(name, cases) {
  testInProcess(name, async (client) => {
    await createSample(client);
    for (const [expression, expected] of cases) {
      const { groups } = await client.data("count_rows", { sheet: "sample", group_by: [expression] });
      assert.deepEqual(groups[0].value, expected, expression);
    }
  });
}

testValues("arithmetic is decimal, and halves round away from zero", [
  ["qty * price", 59.97],
  ["round(price * 2.5, 2)", 49.98],
  ["round(-price * 2.5, 2)", -49.98],
  ["round(2.5) + round(-0.5)", 2],
  ["round(1250, -2)", 1300],
  ["0.1 + 0.2", 0.3],
  ["a - b", 0.1],
  ["a - b = 0.1", true],
  ["round(a * 0.05, 2)", 5.02],
  ["7 / 2", 3.5],
  ["10 / qty * qty", 10],
  ["1 / 3", 0.333333333333333],
  ["1 + 2 * 3 - -4", 11],
  ["-7 % qty", -1],
  ["price % 0.5", 0.49],
  ["floor(-price) + ceil(price)", 0],
  ["cast(price as integer)", 20],
  ["round(-0.001, 2)", 0],
]);

testValues("division by zero and overflow are null", [
  ["price / 0", null],
  ["a / (qty - 3)", null],
  ["qty % 0", null],
  ["huge * huge", null],
  ["1 / huge / huge", 0],
  ["qty * 9007199254740991", null],
  ["round(huge, 8) + round(huge, 8)", null],
  ["round(huge) + 0.000000001", null],
  ["floor(huge) * 0.5 + 0.000000001", null],
  ["ceil(-huge) / 0.000000001", null],
  ["price" + " * 999999999999999".repeat(20) + " + 0.000000001", null],
]);

testValues("null propagates as in SQL, and least and greatest ignore it", [
  ["blank + 1", null],
  ["coalesce(blank, qty)", 3],
  ["nullif(qty, 3)", null],
  ["least(blank, qty, price)", 3],
  ["greatest(blank, blank)", null],
  ["greatest('a', 'B', NULL)", "a"],
  ["blank > 0 OR done", true],
  ["blank > 0 AND done", null],
  ["(blank > 0) IS NOT TRUE", true],
  ["first || blank", null],
  ["CASE WHEN NOT done THEN 1 END", null],
]);

testValues("text functions handle every script", [
  [`trim(first) || ' ' || "Last Name"`, "Émile Straße"],
  ["lower(first) || upper(last_name)", " émile STRASSE"],
  ["length(first)", 7],
  ["substr(last_name, -3) || substr(last_name, 2, 2)", "aßetr"],
  ["substr(last_name, 1, -1)", null],
  ["replace(last_name, 'ß', 'ss')", "Strasse"],
  ["norm(first)", "emile"],
  ["'it''s ? ' || qty || '/' || price * 10 || '/' || a || '/' || done", "it's ? 3/199.90/100.3/true"],
  ["first LIKE '%ÉMI_E%'", true],
]);

testValues("comparisons follow the column's type", [
  ["qty BETWEEN 1 AND 3 AND qty NOT IN (1, 2)", true],
  ["stage = 'won'", true],
  ["CASE stage WHEN 'Open' THEN 1 WHEN 'Won' THEN 2 ELSE 3 END", 2],
  ["mail = 'ann@example.COM'", true],
  ["has(value, 'vip') AND NOT has(value, 'b2b')", true],
  ["lap > '30m'", true],
  ["lap + lap", "1:03:00"],
  ["lap / 60", 31.5],
  ["at < end AND end = '2 Mar 2026'", true],
]);

testValues("date functions give periods, in UTC or a zone", [
  ["year(end)", 2026],
  ["quarter(end)", "2026-Q1"],
  ["month(end)", "2026-03"],
  ["week(end)", "2026-W10"],
  ["day(at)", "2025-12-31"],
  ["day(at, 'Europe/Paris')", "2026-01-01"],
  ["year(at, 'Asia/Tokyo') - year(at)", 1],
  ["days_between(at, end)", 61],
  ["add_days(end, -qty)", "2026-02-27"],
  ["days_between(today(), add_days(now(), 2))", 2],
]);

testInProcess("a faulty expression is rejected with its reason and position", async (client) => {
  await createSample(client);
  const cases = [
    ["qty * prise", "unknown_column", 7, "price"],
    ["rond(price)", "unknown_function", 1, "round"],
    ["qty *", "syntax_error", 6],
    ["qty; drop table sample", "syntax_error", 4],
    ["first = 'open", "syntax_error", 9],
    ["(select 1)", "syntax_error", 2],
    ["qty + first", "type_mismatch", 5],
    ["end + 1", "type_mismatch", 5],
    ["eur + usd", "type_mismatch", 5],
    ["stage = 'Wonn'", "type_mismatch", 7, "Won"],
    ["qty = NULL", "type_mismatch", 5],
    ["CASE WHEN done THEN 1 ELSE 'x' END", "type_mismatch", 1],
    ["month(at, 'Mars/Base')", "type_mismatch", 1],
    ["round(price, 1, 2)", "argument_count", 1],
    ["sum(price)", "rollup_without_link", 1],
    ["first.region", "not_a_reference", 1],
    ["(".repeat(60) + "1" + ")".repeat(60), "expression_too_deep", 51],
    ["1".repeat(4001), "expression_too_long", 4001],
    ["qty" + "+qty".repeat(400), "expression_too_complex"],
  ];
  for (const [formula, reason, position, suggestion] of cases) {
    const args = { sheet: "sample", column: { name: "result", formula } };
    const { data, suggestions } = await client.fails("add_column", args, "validation", {
      reason,
      column: "result",
    });
    if (position) assert.equal(data.position, position, formula);
    if (suggestion) assert.equal(suggestions[0], suggestion);
  }
  assert.equal("result" in (await client.rows("sample"))[0], false);
});

testInProcess("a rollup that overflows is null", async (client) => {
  await client.createSheet("groups", { name: "text" }, [{ name: "a" }], {
    key_column: "name",
    unique_key: true,
  });
  const rows = [1.5e308, 1.5e308].map((size) => ({ parent: "a", size }));
  await client.createSheet("items", { parent: { references: "groups" }, size: "number" }, rows);
  const formulas = { total: "sum(items.size)", mean: "avg(items.size)", rounded: "avg(round(items.size))" };
  for (const [name, formula] of Object.entries(formulas)) {
    await client.ok("add_column", { sheet: "groups", column: { name, formula } });
  }
  const [{ total, mean, rounded }] = await client.rows("groups");
  assert.deepEqual([total, mean, rounded], [null, null, null]);
});

testInProcess(
  "a formula has a validated type only if every value that it can give is valid",
  async (client) => {
    await createSample(client);
    const sizes = { type: "select", options: ["big", "small"] };
    const invalidColumns = [
      { formula: "cast(first as email)" },
      { formula: "cast('nobody' as email)" },
      { formula: "cast(first as select)" },
      { formula: "cast(value as multi_select)" },
      { formula: "'javascript:' || first", type: "url" },
      { formula: "coalesce(first, mail)", type: "email" },
      { formula: "qty", ...sizes },
      { formula: "stage", ...sizes },
      { formula: "CASE WHEN done THEN 'big' ELSE 'smal' END", ...sizes },
      { formula: "CASE WHEN done THEN 'BIG' END", ...sizes },
      { formula: "value", type: "multi_select", options: ["b2b"] },
    ];
    for (const column of invalidColumns) {
      const args = { sheet: "sample", column: { name: "result", ...column } };
      await client.fails("add_column", args, "validation", "type_mismatch");
    }
    const validColumns = [
      [{ formula: "CASE WHEN qty > 2 THEN 'big' WHEN done THEN 'small' END", ...sizes }, "big"],
      [{ formula: "coalesce(stage, 'None')", options: ["Open", "Won", "None"] }, "Won"],
      [{ formula: "coalesce(mail, cast('bo@example.com' as email))", type: "email" }, "Ann@Example.com"],
      [{ formula: "coalesce(value, value)" }, ["vip"]],
    ];
    for (const [index, [column, expected]] of validColumns.entries()) {
      await client.ok("add_column", { sheet: "sample", column: { name: `valid_${index}`, ...column } });
      assert.deepEqual(await client.column("sample", `valid_${index}`), [expected]);
    }
  },
);

testInProcess("set validates each text or list value that it writes", async (client) => {
  const columns = {
    level: { type: "select", options: ["1", "2"] },
    few: { type: "multi_select", options: ["a"] },
    many: { type: "multi_select", options: ["a", "b"] },
  };
  await client.createSheet("items", columns, [{ many: ["a"] }, { many: ["b"] }]);
  const buildArgs = (_id, set) => ({
    sheet: "items",
    where: { _id },
    set,
    dry_run: false,
    expected_count: 1,
  });
  await client.ok("update_rows", buildArgs(1, { level: "1 + 1", few: "many" }));
  assert.deepEqual((await client.rows("items")).map(({ level, few }) => [level, few]), [
    ["2", ["a"]],
    [null, null],
  ]);
  await client.fails("update_rows", buildArgs(2, { level: "1 + 2" }), "validation", { column: "level" });
  await client.fails("update_rows", buildArgs(2, { few: "many" }), "validation", { column: "few" });
});

testInProcess(
  "formulas that build on each other are limited before an engine rejects their SQL",
  async (client) => {
    await createSample(client);
    for (const [prefix, wrap] of Object.entries({ deep: "greatest($ * 1, 0)", wide: "($ + $) / 2" })) {
      let previous = "a";
      for (let index = 0;; index++) {
        const column = { name: `${prefix}_${index}`, formula: wrap.replaceAll("$", previous) };
        const { error } = await client.call("add_column", { sheet: "sample", column });
        if (!error) previous = column.name;
        else {
          assert.equal(error.reason, "expression_too_complex");
          break;
        }
      }
      assert.deepEqual(await client.column("sample", previous, { columns: [previous] }), [100.3]);
    }
  },
);
