import assert from "node:assert/strict";
import { testWithClient } from "../../evals/harness/environment.ts";

const FILLER = "Routine visit, nothing to report. ".repeat(40);

async function seedSheets(client) {
  await client.createSheet("vendors", { name: "text", city: "text", notes: "text", rating: "integer" }, [
    {
      name: "Initech Corporation",
      city: "São Paulo",
      notes: `${FILLER}The boiler is leaking again. ${FILLER}`,
    },
    { name: "Globex", city: "Oslo", notes: "Prefers morning calls" },
    { name: "Apollo 11", city: "Oslo" },
  ], { key_column: "name" });
  await client.createSheet("invoices", { number: "text", vendor: "text", contact: "text" }, [
    { number: "INV-001", vendor: "Globex", contact: "Ada Lund" },
    { number: "INV-002", vendor: "Globex", contact: "Ada Lund" },
    { number: "INV-002", vendor: "Globex", contact: "Chidi Okafor" },
  ], { key_column: "number" });
}

const summarize = ({ status, entities }) => [status, ...entities.map(({ sheet, key }) => `${sheet} ${key}`)];

testWithClient("find_rows groups hits by key, in every sheet, with a status", async (client) => {
  await seedSheets(client);
  const find = async (query, args) => summarize(await client.data("find_rows", { query, ...args }));
  assert.deepEqual(await find("globex"), ["exact", "vendors Globex", "invoices INV-001", "invoices INV-002"]);
  assert.deepEqual(await find("Intech Corp"), ["unique_fuzzy", "vendors Initech Corporation"]);
  assert.deepEqual(await find("sao paolo"), ["unique_fuzzy", "vendors Initech Corporation"]);
  assert.deepEqual(await find("Ada Lund"), ["ambiguous", "invoices INV-001", "invoices INV-002"]);
  assert.deepEqual(await find("Apollo"), ["none", "vendors Apollo 11"]);
  assert.deepEqual(await find("Globex", { columns: ["Vendor"], limit: 1 }), [
    "ambiguous",
    "invoices INV-001",
  ]);
  assert.deepEqual(await find("Oslo", { sheet: "invoices" }), ["none"]);

  const repeated = await client.ok("find_rows", { query: "inv 002" });
  assert.deepEqual(repeated.data.entities[0].row_ids, [2, 3]);
  assert.match(repeated.warnings.join(), /2 rows of invoices have the key/);
  const absent = await client.ok("find_rows", { query: "INV-003" });
  assert.deepEqual(
    [absent.data, absent.suggestions.sort()],
    [{ status: "none", entities: [] }, [
      "INV-001",
      "INV-002",
    ]],
  );
});

testWithClient("find_rows finds a word or phrase inside long text, and shows where", async (client) => {
  await seedSheets(client);
  const { status, entities: [entity] } = await client.data("find_rows", { query: "Boiler is leaking" });
  assert.deepEqual(
    [status, entity.key, entity.matches[0].column],
    ["unique_fuzzy", "Initech Corporation", "notes"],
  );
  assert.match(entity.matches[0].value, /^….*boiler is leaking.*…$/);
  assert.deepEqual(summarize(await client.data("find_rows", { query: "morning" })), [
    "unique_fuzzy",
    "vendors Globex",
  ]);
});

testWithClient("find_rows answers degenerate queries, and rejects unusable columns", async (client) => {
  await seedSheets(client);
  for (const query of ["", "x", "🙂", "globex ".repeat(1500)]) {
    assert.equal((await client.data("find_rows", { query })).status, "none");
  }
  await client.fails(
    "find_rows",
    { query: "5", sheet: "vendors", columns: ["rating"] },
    "validation",
    "column_not_searchable",
  );
  const { suggestions } = await client.fails(
    "find_rows",
    { query: "a", columns: ["citty"] },
    "not_found",
    "column_not_found",
  );
  assert.deepEqual(suggestions, ["city"]);
});

testWithClient("find_rows says when it stopped counting", async (client) => {
  await client.createSheet(
    "log",
    { line: "text" },
    Array.from({ length: 1500 }, (_, index) => ({ line: `disk full on host ${index}` })),
  );
  const { warnings, truncated, returned } = await client.ok("find_rows", { query: "disk" });
  assert.deepEqual([truncated, returned], [true, 10]);
  assert.match(warnings.join(), /More rows match in log.line/);
});

testWithClient(
  "lookups see another process's appends, updates, deletions and undos at once",
  async (client, environment) => {
    await seedSheets(client);
    const other = await environment.connectClient();
    const resolveCity = async (query) => {
      const { entities } = await client.data("find_rows", { query, sheet: "vendors" });
      const [{ match }] = await client.data("resolve_values", {
        sheet: "vendors",
        column: "city",
        values: [query],
      });
      assert.equal(entities[0]?.rows[0].city ?? null, match);
      return match;
    };
    assert.equal(await resolveCity("Trondhiem"), null);
    await other.ok("append_rows", { sheet: "vendors", rows: [{ name: "Hooli", city: "Trondheim" }] });
    assert.equal(await resolveCity("Trondhiem"), "Trondheim");
    await other.ok("update_row", {
      sheet: "vendors",
      id: 4,
      values: { city: "Stavanger" },
      expected_version: 1,
    });
    assert.deepEqual([await resolveCity("Trondhiem"), await resolveCity("Stavangr")], [null, "Stavanger"]);
    const { op } = await other.data("delete_rows", {
      sheet: "vendors",
      where: { _id: 4 },
      dry_run: false,
      expected_count: 1,
    });
    assert.equal(await resolveCity("Stavangr"), null);
    await other.ok("undo", { op });
    assert.equal(await resolveCity("Stavangr"), "Stavanger");
  },
);

testWithClient(
  "find_rows is not confident of a text that mentions a longer code, name or other address",
  async (client) => {
    const lines = [
      "Paid INV-100-A-7-X and (PO-55) on the same day, by cheque.",
      "Wrote to c-d@x.com and then to e.f@x.com. No reply so far.",
      "Met Sam Hill Jr. about the roof, with Gita Menon 2026-01-02 at noon.",
      "北京大学第三医院",
    ];
    await client.createSheet("notes", { line: "text" }, lines.map((line) => ({ line })));
    const expect = async (status, queries) => {
      for (const query of queries) {
        const found = await client.data("find_rows", { query });
        assert.deepEqual([query, found.status, found.entities.length], [query, status, 1]);
      }
    };
    await expect("none", ["INV-100", "c.d@x.com", "Sam Hill", "北京大学"]);
    await expect("unique_fuzzy", ["po-55", "E.F@x.com", "Sam Hill Jr", "Gita Menon", "roof"]);
  },
);

testWithClient("find_rows is not confident of a tie between variants of another name", async (client) => {
  const rows = [{ name: "Sam Hill Jr.", email: "s.h@x.com" }, { name: "SAM HILL JR", email: "s-h@x.com" }];
  await client.createSheet("people", { name: "text", email: "text" }, rows, {
    key_column: "name",
    key_match: "normalized",
  });
  const getStatus = async (query) => (await client.data("find_rows", { query })).status;
  assert.equal(await getStatus("Sam Hill"), "none");
  assert.equal(await getStatus("s_h@x.com"), "none");
  assert.equal(await getStatus("Hill, Sam Jr"), "unique_fuzzy");
});
