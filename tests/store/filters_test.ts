import assert from "node:assert/strict";
import type { TestClient } from "../../evals/harness/client.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

function seedPeople(client: TestClient) {
  return client.createSheet("people", {
    name: "text",
    stage: { type: "select", options: ["screen", "offer", "hired"] },
    score: "integer",
    rate: "number",
    email: "text",
    seen: "datetime",
    born: "date",
    remote: "boolean",
    tags: "json",
  }, [
    {
      name: "Renée Dubois",
      stage: "offer",
      score: 4,
      rate: 1.5,
      email: "r@x.test",
      seen: "2026-03-01T00:00:00Z",
      born: "1990-01-31",
      remote: true,
      tags: ["a"],
    },
    {
      name: "Gourav Hans",
      stage: "hired",
      score: 9,
      rate: 2.5,
      seen: "2026-03-01T23:59:59.999Z",
      remote: false,
    },
    {
      name: "ÉMILE 100%_x",
      stage: "screen",
      score: 3,
      email: "e@x.test",
      seen: "2026-03-02T00:00:00Z",
      born: "1985-06-15",
    },
    { name: "renee dubois" },
  ]);
}

testWithClient("every form and operator of a filter", async (client) => {
  await seedPeople(client);
  const cases = [
    [{ stage: "offer" }, [1]],
    [{ stage: ["offer", "HIRED"] }, [1, 2]],
    [{ email: null }, [2, 4]],
    [{ stage: ["offer", null] }, [1, 4]],
    [{ score: { gte: 4, lt: 9 } }, [1]],
    [[["score", "gte", 4]], [1, 2]],
    [["score", ">", "4"], [2]],
    ["score>=4", [1, 2]],
    [["score>3", ["remote", "eq", "yes"], { stage: "offer" }], [1]],
    ['{"score": 9}', [2]],
    ["stage = 'offer'", [1]],
    ["score!=4", [2, 3, 4]],
    [{ score: { not_in: [4, 9] } }, [3, 4]],
    [{ score: { nin: [4] } }, [2, 3, 4]],
    [{ score: { ne: null } }, [1, 2, 3]],
    [{ score: { in: [] } }, []],
    [{ score: { gt: 3.5 } }, [1, 2]],
    [{ score: { lte: 3.5 } }, [3]],
    [{ score: { gte: 3.5 } }, [1, 2]],
    [{ rate: [1.5, "2.50"] }, [1, 2]],
    [{ remote: false }, [2]],
    [{ remote: [true, false] }, [1, 2]],
    [{ tags: { eq: ["a"] } }, [1]],
    [{ name: { contains: "DUBOIS" } }, [1, 4]],
    [{ name: { contains: "émile" } }, [3]],
    [{ name: { contains: "%_" } }, [3]],
    [{ name: { contains: "_" } }, [3]],
    [{ name: { starts_with: "gou" } }, [2]],
    [{ name: { like: "%r_v%" } }, [2]],
    [{ born: { starts_with: "1990" } }, [1]],
    [{ email: { is_null: true } }, [2, 4]],
    [{ email: { is_null: false } }, [1, 3]],
    [[["email", "is_not_null"]], [1, 3]],
    ["name~=renee dubois", [1, 4]],
    ["name~~gourav hanz", [2]],
    [{ born: { lt: "1 Jan 1990" } }, [3]],
    [{ seen: "2026-03-01" }, [1, 2]],
    [{ seen: { gt: "2026-03-01" } }, [3]],
    [{ seen: { lte: "2026-03-01" } }, [1, 2]],
    [{ seen: { lt: "2026-03-02" } }, [1, 2]],
    [{ seen: { ne: "2026-03-01" } }, [3, 4]],
    [{ seen: { gte: "2026-03-02T01:00:00+01:00" } }, [3]],
    [{ _id: { gt: 3 } }, [4]],
    [{ _version: 1, _created_by: "agent", _created_at: { gt: "2020-01-01" } }, [1, 2, 3, 4]],
    [{}, [1, 2, 3, 4]],
  ];
  for (const [where, ids] of cases) {
    assert.deepEqual(await client.column("people", "_id", { where }), ids, JSON.stringify(where));
  }
});

testWithClient("an invalid or ambiguous filter is rejected", async (client) => {
  await seedPeople(client);
  const wheres = [
    { score: "many" },
    { score: { between: [1, 2] } },
    { score: {} },
    "score",
    "score>1 and name=x",
    [[1, 2, 3]],
    { score: { contains: 1 } },
    { score: { gt: null } },
    { born: "03/04/2026" },
    { seen: "2026-02-30" },
    { stage: { gt: "offer" } },
    "{broken",
    7,
    [["score", "eq"]],
  ];
  for (const where of wheres) await client.fails("query_rows", { sheet: "people", where }, "validation");
  assert.equal(
    (await client.fails(
      "query_rows",
      { sheet: "people", where: { stage: "ofer" } },
      "validation",
      "invalid_value",
    ))
      .suggestions[0],
    "offer",
  );
  assert.equal(
    (await client.fails(
      "query_rows",
      { sheet: "people", where: { scor: 1 } },
      "not_found",
      "column_not_found",
    )).suggestions[0],
    "score",
  );
  await client.fails("query_rows", { sheet: "people", where: { id: 1 } }, "not_found", "column_not_found");
});

testWithClient(
  "an equality warns of unmatched variants, and suggests values if no row matches",
  async (client) => {
    await seedPeople(client);
    for (const key_column of [null, "name"]) {
      await client.ok("annotate", { sheet: "people", key_column });
      const query = (where) => client.ok("query_rows", { sheet: "people", where });
      assert.match(
        (await query({ name: "Renée Dubois" })).warnings[0],
        /also holds "renee dubois" \(1 row\)/,
      );
      assert.deepEqual((await query({ name: ["Renée Dubois", "renee dubois"] })).warnings, []);
      assert.deepEqual((await query({ name: "gourav hans" })).suggestions, ["Gourav Hans"]);
      assert.equal((await query({ name: "Gourav Hanz" })).suggestions[0], "Gourav Hans");
      assert.deepEqual((await query({ name: "Gourav Hans", score: 1 })).suggestions, []);
      assert.match((await query("name~~Gourav Hanz")).warnings[0], /unique_fuzzy.*"Gourav Hans"/);
    }
  },
);

testWithClient(
  "order_by sorts empty cells last",
  async (client) => {
    await seedPeople(client);
    assert.deepEqual(await client.column("people", "_id", { order_by: ["-score"] }), [2, 1, 3, 4]);
    assert.deepEqual(await client.column("people", "_id", { order_by: "rate" }), [1, 2, 3, 4]);
    assert.deepEqual(await client.column("people", "_id", { order_by: ["remote desc", "-_id"] }), [
      1,
      2,
      4,
      3,
    ]);
  },
);

testWithClient("sheet and column names resolve in any letter case", async (client) => {
  await seedPeople(client);
  const { data, resolved } = await client.ok("query_rows", {
    sheet: "PEOPLE",
    columns: ["Score"],
    limit: 1,
    offset: 1,
  });
  assert.deepEqual(data, { columns: ["_id", "_version", "score"], rows: [[2, 1, 9]] });
  assert.deepEqual(resolved, { sheet: "people", columns: { Score: "score" } });
});

testWithClient(
  "SQL keywords are valid column names, and null in a filter is an empty cell",
  async (client) => {
    await client.createSheet("t", { k: "text", true: "integer", null: "text" }, [
      { k: "a", true: 5 },
      { k: "b", true: 1, null: "null" },
      { k: "c", true: 0 },
    ]);
    assert.deepEqual(await client.column("t", "k", { where: "k!=a" }), ["b", "c"]);
    assert.deepEqual(await client.column("t", "k", { where: "null=null" }), ["a", "c"]);
    assert.deepEqual(await client.column("t", "k", { where: "null='null'" }), ["b"]);
    await client.fails(
      "delete_rows",
      { sheet: "t", where: { k: { not_in: [] } } },
      "refused",
      "empty_filter",
    );
  },
);
