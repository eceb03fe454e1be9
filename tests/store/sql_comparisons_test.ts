/** Dates, datetimes and numbers that are stored as text must never give a silently wrong result in SQL. */
import assert from "node:assert/strict";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

async function assertMatches(client, expectedIds, params?) {
  for (const [condition, expected] of Object.entries(expectedIds)) {
    const { rows } = await client.data("run_sql", {
      sql: `SELECT _id FROM t WHERE ${condition} ORDER BY _id`,
      params,
    });
    assert.deepEqual(rows.flat(), expected, condition);
  }
}

function createEvents(client) {
  return client.createSheet("t", { at: "datetime", due: "date", note: "text" }, [
    { at: "2001-01-15T09:00:00Z", due: "2001-01-15", note: "2001-01-15 12:00:00" },
    { at: "2001-01-15T12:00:00Z", due: "2001-01-16", note: "2001-01-15 12:00:00" },
    { at: "2001-01-16T00:00:00Z", due: "2001-01-16" },
  ]);
}

testWithClient("the clock compares correctly with stored datetimes", async (client) => {
  const rows = [-60_000, 1_800_000].map((offset) => ({ until: new Date(Date.now() + offset).toISOString() }));
  await client.createSheet("t", { until: "datetime", note: "text" }, [...rows, { note: "no lease" }]);
  await assertMatches(client, {
    "until < datetime('now')": [1],
    "until < current_timestamp": [1],
    "now() < until": [2],
    "until < datetime('now', '+1 hour')": [1, 2],
    "datetime(until) > datetime('now')": [2],
    "coalesce(until, now()) >= now()": [2, 3],
    "_created_at <= now() AND until < (SELECT now())": [1],
    [
      ENGINE === "sqlite"
        ? "until < strftime('%Y-%m-%d %H:%M:%S', 'now')"
        : "until < now() - interval '1 second'"
    ]: [1],
    ...ENGINE === "postgres" &&
      { "until::timestamptz < now() AND now() > timestamp '2001-01-01 00:00'": [1] },
  });
});

testWithClient("a datetime literal in any unambiguous form compares as that instant", async (client) => {
  await createEvents(client);
  await assertMatches(client, {
    "at >= '2001-01-15 12:00:00'": [2, 3],
    "at = '2001-01-15T12:00:00Z'": [2],
    "'2001-01-15 14:00+02:00' < t.at": [3],
    "at <= ('Jan 15, 2001 12:00 pm')": [1, 2],
    "at BETWEEN '2001-01-15 09:00' AND '2001-01-15 12:00'": [1, 2],
    "at NOT IN ('2001-01-15 09:00', '2001-01-16')": [2],
    "at > '2001-01-15' AND at < '2001-02'": [1, 2, 3],
    "(at, _id) > ('2001-01-15 12:00', 1)": [2, 3],
    "CASE at WHEN '2001-01-15 09:00' THEN true END": [1],
    "coalesce(nullif(at, '2001-01-16'), 'never') = 'never'": [3],
    "at LIKE '2001-01-15 12%'": [2],
    "datetime(at) = '2001-01-15 12:00:00'": [2],
    "coalesce(at, '2001-01-01 00:00') >= '2001-01-15 12:00'": [2, 3],
    "_id IN (WITH e (id, t) AS (SELECT _id, at FROM t) SELECT id FROM (SELECT * FROM e) x WHERE x.t < '2001-01-15 10:00')":
      [1],
    "(SELECT max(u.at) FROM t u WHERE u._id <= t._id) > '2001-01-15 12:00'": [3],
  });
  await assertMatches(
    client,
    { "at >= :t AND (note = :t OR note IS NULL)": [2, 3] },
    { t: "2001-01-15 12:00:00" },
  );
});

testWithClient("dates, datetimes and text compare correctly with each other", async (client) => {
  await createEvents(client);
  await assertMatches(client, {
    "due >= '2001-01-16 00:00:00'": [2, 3],
    "due < '16 January 2001'": [1],
    "due = at": [3],
    "due >= datetime('2001-01-16')": [2, 3],
    "at >= note": [2],
    "note = '2001-01-15 12:00:00'": [1, 2],
    "due < current_date AND due < today()": [1, 2, 3],
  });
});

testWithClient("an ambiguous or invalid datetime operand is rejected", async (client) => {
  await createEvents(client);
  for (const operand of ["'01/02/2001'", "'yesterday'", "'2001-01-15 12'", "979560000"]) {
    const sql = `SELECT * FROM t WHERE at > ${operand}`;
    const { error } = await client.fails("run_sql", { sql }, "validation", {
      reason: "invalid_date",
      column: "at",
    });
    assert.ok(error.message.includes("2026-09-30T14:00:00.000Z"));
  }
  await client.fails(
    "run_sql",
    { sql: "SELECT * FROM t WHERE due > ?", params: ["1/2/2001"] },
    "validation",
    {
      column: "due",
    },
  );
});

testWithClient("a numeric aggregate or comparison of a text column is rejected by name", async (client) => {
  await client.createSheet("t", { amount: "text" }, [{ amount: "4,200.00" }, { amount: "35.50" }]);
  await client.createSheet("u", { amount: "number" }, [{ amount: 2 }]);
  const queries = [
    ...["sum(amount)", "AVG(DISTINCT t.Amount)", "median(amount)", "stddev(amount)", "sum(amount) OVER ()"],
    ...["sum(coalesce(amount, 0))", "sum(CASE WHEN _id > 0 THEN amount END)", "amount > 5"],
  ].map((expression) => `SELECT ${expression} FROM t`);
  queries.push("WITH c AS (SELECT amount AS x FROM t) SELECT sum(x) FROM (SELECT * FROM c) q");
  for (const sql of queries) {
    await client.fails("run_sql", { sql }, "validation", { reason: "text_as_number", column: "amount" });
  }
  const sql = "SELECT sum(u.amount), (SELECT sum(amount) FROM u), count(t.amount) FROM t, u";
  assert.deepEqual((await client.data("run_sql", { sql })).rows, [[4, 2, 2]]);
});

testWithClient("computed text is used as a number only if all of it is one", async (client) => {
  await client.createSheet("t", { amount: "text", due: "date" }, [
    { amount: "4,200.00", due: "2026-01-01" },
    { amount: "35.50" },
  ]);
  for (const expression of [
    "sum(trim(amount))",
    "sum(CAST(amount AS REAL))",
    "amount * 2",
    "round(amount)",
    "due - due",
  ]) {
    await client.fails("run_sql", { sql: `SELECT ${expression} FROM t` }, "validation");
  }
  const sql = "SELECT sum(CAST(replace(amount, ',', '') AS REAL)) FROM t";
  assert.deepEqual((await client.data("run_sql", { sql })).rows, [[4235.5]]);
});
