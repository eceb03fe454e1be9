import * as fc from "fast-check";
import assert from "node:assert/strict";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { commitWrite, FIRST_WRITES, randomWrite } from "../support/random_writes.ts";
import { normalizeReply, openBothEngines, testWithPostgres } from "./engines.ts";

const SEED = Number(Deno.env.get("KARDEX_TEST_SEED") ?? 1);
const RUNS = Number(Deno.env.get("KARDEX_TEST_RUNS") ?? 6);

const sheet = fc.constantFrom("a", "a", "b");
const column = fc.constantFrom("k", "k", "v", "v", "w", "x");
const operand = fc.constantFrom("1", "0", "007", "p", "P", "é", "E", "2026-01-02", 1, 2.5, true);
const operator = fc.constantFrom(
  ..."eq ne gt gte lt lte in not_in contains starts_with like is_null normalized_eq fuzzy".split(" "),
);
const where = fc.array(fc.tuple(column, operator, operand), { maxLength: 2 });
const as_of = fc.integer({ min: 1, max: 20 });
const createReadArbitrary = (tool: string, required: object, optional: object = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) as never[] })
    .map((args) => ({ tool, args: { ...args } }));

const randomRead = fc.oneof(
  createReadArbitrary(
    "query_rows",
    { sheet },
    { where, order_by: column.chain((name) => fc.constantFrom([name], [`-${name}`])) },
  ),
  createReadArbitrary("query_rows", { sheet }, { as_of, latest_by: column, offset: fc.nat(2) }),
  createReadArbitrary("count_rows", { sheet }, { where, group_by: column, distinct: column }),
  createReadArbitrary("count_rows", { sheet, sum: column }, { group_by: column, as_of }),
  createReadArbitrary("column_values", { sheet, column }, { where }),
  createReadArbitrary("describe_sheet", { sheet }),
  createReadArbitrary("list_sheets", {}),
  createReadArbitrary("history", {}, { sheet, op: as_of }),
  createReadArbitrary("get_row", { sheet, id: fc.integer({ min: 1, max: 6 }) }),
  createReadArbitrary("resolve_values", { sheet, column, values: fc.constant(["p", "07", "e"]) }),
  createReadArbitrary("find_rows", { query: fc.constantFrom("p", "007", "yes") }),
  createReadArbitrary("find_duplicates", { sheet, mode: fc.constantFrom("exact", "normalized", "fuzzy") }),
  createReadArbitrary("export", { sheet }, { where }),
  createReadArbitrary("run_sql", {
    sql: fc.tuple(sheet, column).chain(([table, name]) =>
      fc.constantFrom(
        `SELECT _id, ${name} FROM ${table} ORDER BY ${name} DESC, _id`,
        `SELECT ${name}, count(*) FROM ${table} GROUP BY 1 ORDER BY 1`,
      )
    ),
  }),
);

testWithPostgres("random writes and reads get the same replies from both engines", async (environment) => {
  const steps = fc.array(fc.tuple(randomWrite, randomRead, randomRead), { minLength: 50, maxLength: 50 });
  let successCount = 0;
  for (const [number, script] of (await fc.sample(steps, { seed: SEED, numRuns: RUNS })).entries()) {
    const [sqlite, postgres] = await openBothEngines(environment, `run${number}`);
    let lastOp = 0;
    for (const step of [...FIRST_WRITES, ...script.flat()]) {
      const expected = await commitWrite(sqlite.run, step, lastOp);
      const actual = await commitWrite(postgres.run, step, lastOp);
      assert.deepEqual({ step, reply: normalizeReply(actual) }, { step, reply: normalizeReply(expected) });
      assert.notEqual(actual.error?.code, "unavailable", actual.error?.message);
      lastOp = Math.max(lastOp, actual.data?.op ?? 0);
      successCount += Number(actual.ok);
    }
    assert.deepEqual((await checkDatabase(postgres)).problems, []);
  }
  assert.ok(successCount > RUNS * 30, `only ${successCount} calls succeeded`);
});

const COLUMNS = {
  customerID: "text",
  Amount: "number",
  n: "integer",
  ok: "boolean",
  meta: "json",
  day: "date",
  xmin: "integer",
  user: "text",
};
const ROWS = [
  ["a", 2.5, 7, true, { x: [1] }, "2026-01-02", 1, "ann"],
  ["B", -0.1, -7, false, "s", "2025-12-31", 2, "Émile"],
  ["é", 1e21, 2 ** 53 - 1, null, null, null, null, "a\\b\t'\n"],
  [null, null, null, true, 5, "2026-03-01", 3, "😀"],
  ["Z_z", 1.005, 3, false, [], "2026-01-02", 4, "\uffee"],
  ["5", 0.2, 2, true, null, null, 5, "ΟΔΟΣ"],
];

const QUERIES: [sql: string, params?: unknown][] = [
  ["SELECT * FROM orders ORDER BY _id"],
  ['SELECT customerID, CUSTOMERID, "customerid", `amount`, o.AMOUNT AS Total, n "Two Words" FROM ORDERS o ORDER BY _id'],
  ["SELECT count(*), count( DISTINCT day ), min(customerID), max(user), max(ok) FROM orders"],
  ["SELECT n + 1, o.*, ok AS isOK, xmin*2 FROM orders o ORDER BY xmin"],
  ["SELECT * FROM (SELECT customerID, Amount AS NetAmount, ok, meta FROM orders) ORDER BY 1 DESC"],
  ["SELECT count(*) AS c FROM (SELECT 1 FROM orders), (SELECT 2 FROM orders WHERE ok)"],
  ["WITH Paid AS (SELECT ok, meta, Amount FROM orders WHERE ok = 1) SELECT * FROM paid ORDER BY amount"],
  ["SELECT ok, meta FROM orders WHERE _id = 1 UNION ALL SELECT ok, meta FROM orders WHERE _id = 2"],
  ["SELECT user FROM orders ORDER BY user"],
  ["SELECT _id, rank() OVER (ORDER BY day DESC) r, sum(xmin) OVER (ORDER BY n ROWS 1 PRECEDING) s FROM orders ORDER BY 1"],
  ["SELECT customerID FROM orders ORDER BY day NULLS LAST, customerID ASC LIMIT 4 OFFSET 1"],
  ["SELECT sum(n), sum(n) / count(n), avg(n), sum(ok), sum(Amount), avg(Amount) FROM orders WHERE n < 10"],
  ["SELECT sum(n), sum(Amount) FROM orders"],
  ["SELECT round(Amount, 2), round(Amount), round(n / 2.0), round(-2.5), n / 2, n % 2 FROM orders ORDER BY _id"],
  ["SELECT round(2.675, 2), round(0.125, 2), round(1.45, 1), round(1234.5, -2), round(0.1 + 0.2, 20)"],
  ["SELECT CAST(Amount AS INTEGER), CAST(n AS REAL) / 3, CAST(customerID AS int) FROM orders WHERE n < 10 ORDER BY _id"],
  ["SELECT substr(day, 1, 7), substr(user, -2), instr(user, 'n'), ifnull(n, 0), length(user) FROM orders ORDER BY _id"],
  ["SELECT lower(user), upper(customerID), norm(user), norm(xmin) FROM orders ORDER BY _id"],
  ["SELECT group_concat(customerID ORDER BY _id), group_concat(xmin, '; ' ORDER BY _id) FROM orders"],
  ["SELECT _id FROM orders WHERE customerID LIKE 'b%' OR user LIKE 'é%' OR user NOT LIKE '%_' ORDER BY 1"],
  ["SELECT _id FROM orders WHERE user LIKE 'a\\b%' OR customerID LIKE '_!_%' ESCAPE '!' ORDER BY 1"],
  ["SELECT user LIKE '%' || ? || '%' AS hit FROM orders ORDER BY lower(user) LIKE 'a%' DESC, _id", ["\\"]],
  ["SELECT _id FROM orders WHERE ok = true AND n == 7"],
  ["SELECT _id FROM orders WHERE ok=? AND n>? AND customerID<>? ORDER BY 1", [true, 0.5, "it's ? :a"]],
  ["SELECT _id FROM orders WHERE customerID = ? OR ok IN (?) ORDER BY 1", [5, 0]],
  ["SELECT ?2, ?1, ?, 3-?", ["one", 2, null, -4]],
  ["SELECT _id FROM orders WHERE (:Day IS NULL OR day = :Day) AND n > @n ORDER BY 1", {
    Day: "2026-01-02",
    n: 1,
  }],
  ["SELECT :text, '?', ':a' AS a -- :b ?", { text: "\\'; DROP TABLE orders; --" }],
  ["; SELECT n > 2 AS big, NULL AS nothing_here, 9007199254740993, 1e300 FROM orders ORDER BY _id; ;"],
  ["VALUES (1, 'a'), (2, 'b')"],
  ["SELECT _id FROM orders WHERE lower(user) = lower(?) OR upper(customerID) = upper('é') ORDER BY 1", [
    "Émile",
  ]],
  ["SELECT _id FROM orders WHERE lower(user) LIKE lower('%Émi%') AND 'É' NOT LIKE 'é'"],
  ["SELECT CASE WHEN ok THEN 'a' ELSE 'B' END AS k, count(*) FROM orders GROUP BY k ORDER BY k"],
  ["SELECT 'a' < 'B', ? < ?, max(v) FROM (SELECT 'a' AS v UNION SELECT 'B')", ["a", "B"]],
  ["SELECT CAST(n AS TEXT) AS k FROM orders WHERE n < 10 AND CAST(n AS TEXT) > CAST('_' AS TEXT)"],
  ["SELECT _id FROM orders WHERE n = '7' OR n IN ('2', ?) OR day BETWEEN '2026-02' AND ? ORDER BY 1", [
    "3",
    "2027",
  ]],
  [`WITH RECURSIVE p(id, ids, names) AS (SELECT 1, CAST(1 AS TEXT), '' UNION ALL
    SELECT id + 1, ids || ',' || id, names || user FROM p JOIN orders ON _id = id WHERE id < 3) SELECT * FROM p`],
  ["SELECT (round(n / 2.0)), -round(n * 1.5) , round( n /* c */ , 1 )FROM orders WHERE(n)<10 ORDER BY n"],
  ["SELECT * FROM (SELECT round(xmin), week(day) w, days_between(day, '2026-01-01') d FROM orders) ORDER BY 1"],
  ["WITH month (m) AS (SELECT 1), week (w) AS MATERIALIZED (SELECT 2) SELECT * FROM month, week"],
  ["SELECT median(xmin), percentile(xmin, 0.75), round(stddev(xmin), 6) FROM orders"],
  ["SELECT sum(xmin) OVER (ORDER BY xmin RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) FROM orders ORDER BY 1"],
  ["SELECT sum(customerID) FROM orders"],
  ["SELECT o.count FROM orders o"],
  ["SELECT orders.pg_column_size FROM orders"],
  ["SELECT o._version, o.xmin, (SELECT o.c FROM (SELECT 1 AS c) o) FROM orders o ORDER BY o._id"],
  ["SELECT nmae FROM orders"],
  ["SELECT o.Amout FROM orders o"],
  ["SELECT x.n FROM orders o"],
  ["SELECT * FROM Order_s"],
  ["SELECT * FROM _changes"],
  ["SELECT ?, ?", [1]],
  ["SELECT :a", { b: 1 }],
  ["DELETE FROM orders"],
];

testWithPostgres(
  "callers' SQL gets the same names, types, order and errors from both engines",
  async (environment) => {
    const engines = await openBothEngines(environment);
    const names = Object.keys(COLUMNS);
    for (const { data } of engines) {
      await data("create_sheet", {
        name: "orders",
        columns: names.map((name) => ({ name, type: COLUMNS[name] })),
      });
      const rows = ROWS.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
      await data("append_rows", { sheet: "orders", rows });
    }
    const differences = [];
    for (const [sql, params] of QUERIES) {
      const [sqlite, postgres] = await Promise.all(engines.map(async ({ run }) => {
        const { data, error, suggestions, total } = normalizeReply(await run("run_sql", { sql, params }));
        return JSON.stringify({ data, error, suggestions, total });
      }));
      if (sqlite !== postgres) differences.push({ sql, sqlite, postgres });
    }
    assert.deepEqual(differences, []);
  },
);

testWithPostgres(
  "long sums accumulate no rounding error and lose no digit, on both engines",
  async (environment) => {
    const rows = Array.from({ length: 10_000 }, (_, index) => ({ x: 0.1, n: 2 ** 49 + index, m: 19.99 }));
    const columns = [
      { name: "x", type: "number" },
      { name: "n", type: "integer" },
      { name: "m", type: "number", scale: 2 },
    ];
    const total = String(2n ** 49n * 10_000n + 49_995_000n);
    for (const { data } of await openBothEngines(environment)) {
      await data("create_sheet", { name: "t", columns });
      await data("append_rows", { sheet: "t", rows });
      assert.deepEqual((await data("count_rows", { sheet: "t", sum: ["x", "n", "m"] })).sums, {
        x: 1000,
        n: total,
        m: 199_900,
      });
      assert.deepEqual((await data("run_sql", { sql: "SELECT sum(x), sum(n), sum(m) FROM t" })).rows, [[
        1000,
        total,
        199_900,
      ]]);
    }
  },
);

testWithPostgres(
  "PostgreSQL's syntax around string literals works, and errors name no internal routine",
  async (environment) => {
    const [, { run, data }] = await openBothEngines(environment);
    const expectedValues = {
      "date '2026-03-04' + interval '1 day' = '2026-03-05'": 1,
      "extract('year' FROM '2026-03-04'::date)": 2026,
      "to_char(timestamp with time zone '2026-03-04 23:00Z' AT TIME ZONE 'UTC', 'HH24')": "23",
      "position('b' IN 12::text || 'b') + position('a' IN 'ba')": 5,
      "trim(leading 'x' FROM 'xa') || substring('abc' FROM 'b.') || U&'\\0041'": "abcA",
      "'2' BETWEEN 1::text AND '3'": 1,
      "lower('{\"a\": \"É\"}'::jsonb ->> 'a')": "É",
      "'a' = ANY ('{a,b}'::text[]) AND 'a' = ANY ('{a}') AND 'ab' SIMILAR TO 'a%'": 1,
      "'a' COLLATE \"en-x-icu\" < 'B'": 1,
      "json_build_object('a', 'b') ->> 'a' || (jsonb_build_array('c') ->> 0) || concat('d', 1) || format('%s', 'e')":
        "bcd1e",
      "string_agg('a', ',') || count('a') || array_to_string(ARRAY['a', 'b'], '') || (json_object_agg('k', 1) ->> 'k')":
        "a1ab1",
      "nullif(1, '2') + coalesce(NULL, '2', 3) + greatest(1, '2') + CASE 1 WHEN '1' THEN '2' ELSE 3 END": 7,
      "'a' IS NULL OR ('a', 1) = ('b', 1) OR '1 day'::interval > '2 days' OR CAST('2026-01-01' AS date) > '2027-01-01'":
        0,
      "date_trunc('month', '2026-03-04'::date)::date || (lag('a'::text, 1, 'b') OVER ())": "2026-03-01b",
      "CASE 'a' WHEN 'a' THEN 1 END + CAST('12' AS INTEGER) + round('1.5') + length(norm('É'))": 16,
      "to_json(1::text)": '"1"',
      "CAST(12 AS text)::int + length(1.5::text)": 15,
    };
    for (const [expression, expected] of Object.entries(expectedValues)) {
      assert.deepEqual(
        (await data("run_sql", { sql: `SELECT ${expression}` })).rows,
        [[expected]],
        expression,
      );
    }
    assert.deepEqual((await data("run_sql", { sql: "SELECT 1", offset: 2 ** 40 })).rows, []);
    for (const sql of ["SELECT sum(1::text)", "SELECT round(true)", "SELECT 1 LIMIT 1, 2"]) {
      assert.match((await run("run_sql", { sql })).error.message, /^PostgreSQL: [^_]+$/);
    }
  },
);
