import * as fc from "fast-check";
import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { openTestStore } from "../postgres/engines.ts";

const SEED = Number(Deno.env.get("KARDEX_TEST_SEED") ?? 1);

async function assertValues(client, expectedValues, from = "") {
  for (const [expression, expected] of Object.entries(expectedValues)) {
    const result = await client.data("run_sql", { sql: `SELECT ${expression} ${from}` });
    assert.deepEqual(result, { columns: [expression], rows: [[expected]] });
  }
}

/** Rounds `units` / 10^`extraPlaces` to an integer, halves away from zero, in exact arithmetic. */
function roundExactly(units: number, extraPlaces: number): number {
  const divisor = 10n ** BigInt(extraPlaces);
  return Math.sign(units) * Number((BigInt(Math.abs(units)) + divisor / 2n) / divisor) + 0;
}

testWithClient("round() rounds the decimal value, with halves away from zero", async (client) => {
  await assertValues(client, {
    "round(19.99 * 2.5, 2)": 49.98,
    "round(-19.99 * 2.5, 2)": -49.98,
    "round(1.005, 2)": 1.01,
    "round(2.675, 2)": 2.68,
    "round(CAST(1000.005 AS REAL) - 1000, 2)": 0.01,
    "round(0.49999999999999)": 0,
    "round(-0.4)": 0,
    "round(1250, -2)": 1300,
    "round(123456789012.345, 2)": 123456789012.35,
    "round(1e21, 2)": 1e21,
    "round(NULL + 1, 2)": null,
  });
});

testWithEnvironment(
  "round() of products and differences agrees with exact arithmetic",
  async (environment) => {
    const { data } = await openTestStore(environment, environment.db);
    const arbitrary = fc.tuple(fc.integer({ min: -1e7, max: 1e7 }), fc.constantFrom(5, 15, 25, 35, 125));
    const inputs = await fc.sample(arbitrary, { seed: SEED, numRuns: 1000 });
    await data("create_sheet", {
      name: "t",
      columns: ["price", "factor"].map((name) => ({ name, type: "number" })),
    });
    await data("append_rows", {
      sheet: "t",
      rows: inputs.map(([cents, tenths]) => ({ price: cents / 100, factor: tenths / 10 })),
    });
    const { rows } = await data("run_sql", {
      sql: "SELECT round(price * factor, 2) FROM t ORDER BY _id",
      limit: 1000,
    });
    assert.deepEqual(rows.flat(), inputs.map(([cents, tenths]) => roundExactly(cents * tenths, 1) / 100));
    const discounted = await data("run_sql", {
      sql: "SELECT round((price - 0.07) * factor, 2) FROM t ORDER BY _id",
      limit: 1000,
    });
    assert.deepEqual(
      discounted.rows.flat(),
      inputs.map(([cents, tenths]) => roundExactly((cents - 7) * tenths, 1) / 100),
    );
  },
);

testWithClient("the date functions give periods, differences and offsets", async (client) => {
  await assertValues(client, {
    "year('2026-03-02')": 2026,
    "year('2026-03-02') = '2026'": 1,
    "quarter('2026-03-02')": "2026-Q1",
    "month('2026-03-02T10:00:00.000Z')": "2026-03",
    "week('2026-03-01')": "2026-W09",
    "week('2027-01-01')": "2026-W53",
    "week('2024-12-30')": "2025-W01",
    "day('2026-03-02 01:00+02:00')": "2026-03-01",
    "quarter('2026-03-31T23:00:00.000Z', 'Asia/Tokyo')": "2026-Q2",
    "day('2026-07-01T03:30:00.000Z', 'America/New_York')": "2026-06-30",
    "month('2026-03-01', 'America/New_York')": "2026-03",
    "days_between('2026-01-31', '2026-03-01T23:00:00.000Z')": 29,
    "days_between('2026-01-31', '2026-01-01') / 7": -4,
    "add_days('2024-02-28', 2)": "2024-03-01",
    "add_days('2026-01-31T10:00:00.000Z', -31)": "2025-12-31T10:00:00.000Z",
    "add_days('2026-01-31', 1e9)": null,
    "month(NULL)": null,
    "datetime('2026-01-31 10:00', '+1 month', 'start of day')": "2026-03-03T00:00:00.000Z",
    "date('2026-01-31', '-3 days')": "2026-01-28",
  });
});

testWithClient("a date function rejects an invalid date or zone", async (client) => {
  await client.fails("run_sql", { sql: "SELECT month('March')" }, "validation", "invalid_date");
  await client.fails("run_sql", { sql: "SELECT month('2026-02-30')" }, "validation");
  await client.fails("run_sql", { sql: "SELECT day(now(), 'PST')" }, "validation", "invalid_time_zone");
  await client.fails("run_sql", { sql: "SELECT day(now(), 'Mars/Olympus')" }, "validation");
  await client.fails("run_sql", { sql: "SELECT 1 WHERE month(today()) = 3" }, "validation", "invalid_date");
});

testWithEnvironment("the clock functions read the store's clock", async (environment) => {
  const now = "2026-03-31T22:30:00.250Z";
  const store = await openTestStore(environment, environment.db, { clock: () => Date.parse(now) });
  await assertValues(store, {
    "now()": now,
    "current_timestamp": now,
    "datetime()": now,
    "datetime('now', '-1 hour')": "2026-03-31T21:30:00.250Z",
    "today()": "2026-03-31",
    "today('Europe/Paris')": "2026-04-01",
    "month(now())": "2026-03",
    "days_between('2026-03-01', now())": 30,
    "add_days(now(), 1)": "2026-04-01T22:30:00.250Z",
  });
});

testWithClient(
  "median, percentile and stddev ignore nulls, and work over groups and windows",
  async (client) => {
    await client.createSheet("t", { g: "text", x: "number" }, [
      ...[4, null, 1, 7].map((x) => ({ g: "a", x })),
      { g: "b", x: 10 },
      { g: "c" },
    ]);
    await assertValues(client, {
      "median(x)": 5.5,
      "percentile(x, 0.25)": 3.25,
      "percentile(x, 25)": 3.25,
      "percentile(x, 0)": 1,
      "percentile(x, 1)": 10,
      "median(_id) FILTER (WHERE g = 'a')": 2.5,
    }, "FROM t");
    const selectRows = async (sql) => (await client.data("run_sql", { sql })).rows;
    assert.deepEqual(await selectRows("SELECT median(x), stddev(x) FROM t GROUP BY g ORDER BY g"), [
      [4, 3],
      [10, null],
      [null, null],
    ]);
    assert.deepEqual(
      (await selectRows("SELECT median(x) OVER (ORDER BY _id ROWS 1 PRECEDING) FROM t ORDER BY _id")).flat(),
      [4, 4, 1, 4, 8.5, 10],
    );
    assert.deepEqual(await selectRows("SELECT median(x), percentile(x, 0.5) FROM t WHERE x > 99"), [[
      null,
      null,
    ]]);
    await client.fails(
      "run_sql",
      { sql: "SELECT percentile(x, 101) FROM t" },
      "validation",
      "invalid_percentile",
    );
  },
);

testWithClient("generate_series accepts the column names of both dialects", async (client) => {
  await client.createSheet("t", { n: "integer" }, [{ n: 1 }, { n: 2 }]);
  const expectedValues = {
    "SELECT * FROM generate_series(1, 3)": [1, 2, 3],
    "SELECT value FROM generate_series(10, 1, -4)": [10, 6, 2],
    "SELECT g / 2 FROM generate_series(2, 3) g": [1, 1],
    "SELECT s.value FROM generate_series(1, 2) AS s": [1, 2],
    "SELECT generate_series FROM generate_series(1, 2)": [1, 2],
    "SELECT value FROM generate_series(3, 1)": [],
    "SELECT add_days('2026-02-28', i) FROM generate_series(0, 1) AS days (i)": ["2026-02-28", "2026-03-01"],
    "SELECT i FROM generate_series(1, (SELECT max(n) FROM t)) s (i)": [1, 2],
    "SELECT s.i FROM t, generate_series(1, t.n) s (i) ORDER BY n, i": [1, 1, 2],
    "SELECT value FROM generate_series(1, 4) LEFT JOIN t ON n = value WHERE n IS NULL ORDER BY 1": [3, 4],
  };
  for (const [sql, expected] of Object.entries(expectedValues)) {
    assert.deepEqual((await client.data("run_sql", { sql })).rows.flat(), expected, sql);
  }
  await client.fails("run_sql", { sql: "SELECT * FROM generate_series(1, 2, 0)" }, "validation");
  if (ENGINE === "sqlite") {
    await client.fails(
      "run_sql",
      { sql: "SELECT * FROM generate_series(1, 1e12)" },
      "refused",
      "series_too_long",
    );
  }
});
