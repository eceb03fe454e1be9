import assert from "node:assert/strict";
import { generateSet, PEOPLE } from "../../evals/names/generated.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

const toRows = (...names) => names.map((name) => ({ name }));

testWithClient("resolve_values gives each query its status, and warns of other variants", async (client) => {
  await client.createSheet(
    "people",
    { name: "text" },
    toRows("Gita Menon", "GITA MENON", "Ada Lund", "Ada Lund", "Abe Lund"),
  );
  const values = ["Gita Menon", "Lund, Ada", "A. Lund", "Zed"];
  const { data, warnings } = await client.ok("resolve_values", { sheet: "people", column: "name", values });
  assert.deepEqual(data.map(({ status, match }) => [status, match]), [
    ["exact", "Gita Menon"],
    ["unique_fuzzy", "Ada Lund"],
    ["ambiguous", null],
    ["none", null],
  ]);
  assert.equal(data[1].candidates[0].rows, 2);
  assert.match(warnings.join(), /also stored as "GITA MENON"/);
});

testWithClient("resolve_sheet takes a rough name, but not another year's", async (client) => {
  for (const name of ["Sales 2024", "Sales 2025", "Job Candidates"]) {
    await client.createSheet(name, { a: "text" });
  }
  const resolve = async (query) => {
    const { status, match } = await client.data("resolve_sheet", { query });
    return [status, match];
  };
  assert.deepEqual(await resolve("job_candidates"), ["exact", "Job Candidates"]);
  assert.deepEqual(await resolve("job canddates"), ["unique_fuzzy", "Job Candidates"]);
  assert.deepEqual(await resolve("candidates"), ["unique_fuzzy", "Job Candidates"]);
  assert.deepEqual(await resolve("sales"), ["ambiguous", null]);
  assert.deepEqual(await resolve("sales 2026"), ["none", null]);
});

testWithClient("a fuzzy filter says what it took the query for", async (client) => {
  const names = ["Gita Menon", "GITA MENON", "Ada Lund", "Abe Lund", "a.b@x.com", "a-b@x.com", "INV-001"];
  await client.createSheet("people", { name: "text" }, toRows(...names));
  const filterNames = (query) => client.column("people", "name", { where: `name~~${query}` });
  assert.deepEqual(await filterNames("geeta menon"), ["Gita Menon", "GITA MENON"]);
  assert.deepEqual(await filterNames("lund"), ["Ada Lund", "Abe Lund"]);
  assert.deepEqual(await filterNames("A.B@x.com"), ["a.b@x.com"]);
  assert.match(
    (await client.ok("query_rows", { sheet: "people", where: "name~~lund" })).warnings.join(),
    /ambiguous/,
  );
  const missed = await client.ok("query_rows", { sheet: "people", where: "name~~INV-002" });
  assert.deepEqual([missed.total, missed.suggestions], [0, ["INV-001"]]);
});

testWithClient("append_rows warns of a near miss of a stored key, but not of the next id", async (client) => {
  const stored = toRows("Initech Corporation", "INV-001", "Annual Report 2024", "ann@x.com", "Mary Lund");
  await client.createSheet("things", { name: "text" }, stored, { key_column: "name" });
  const getAppendWarnings = async (...names) =>
    (await client.ok("append_rows", { sheet: "things", rows: toRows(...names) })).warnings;
  assert.deepEqual(
    await getAppendWarnings("INV-002", "Annual Report 2025", "anne@x.com", "Mark Lund", "Globex"),
    [],
  );
  const warnings = await getAppendWarnings("Intech Corp", "Anual Report 2024");
  assert.match(warnings[0], /"Intech Corp" is close to the stored "Initech Corporation"/);
  assert.match(warnings[1], /"Annual Report 2024"/);
});

testWithClient(
  "a sheet too large to index in a write still warns, and is indexed without stalling others",
  async (client) => {
    const { values } = generateSet(PEOPLE, 201_000, 0, 1);
    await client.createSheet(
      "people",
      { name: "text" },
      ["Gaurav Hansen", ...values].map((name) => ({ name })),
      {
        key_column: "name",
      },
    );
    const { warnings } = await client.ok("append_rows", { sheet: "people", rows: toRows("Gourav Hansen") });
    assert.match(warnings.join(), /close to the stored "Gaurav Hansen"/);

    const finished = [];
    await Promise.all([
      client.ok("resolve_values", { sheet: "people", column: "name", values: ["Hansen"] }).then(() =>
        finished.push("build")
      ),
      client.ok("get_row", { sheet: "people", id: 1 }).then(() => finished.push("read")),
    ]);
    assert.deepEqual(finished, ["read", "build"]);
  },
);

testWithClient("a large sheet is not indexed only to warn of variants", async (client) => {
  const rows = Array.from({ length: 100_001 }, (_, index) => (
    { name: ["Acme", "ACME"][index] ?? "Globex" }
  ));
  await client.createSheet("vendors", { name: "text" }, rows);
  const getWarnings = async () =>
    (await client.ok("count_rows", { sheet: "vendors", where: { name: "Acme" } })).warnings;
  assert.deepEqual(await getWarnings(), []);
  await client.ok("describe_sheet", { sheet: "vendors" });
  assert.match((await getWarnings())[0], /"ACME"/);
});
