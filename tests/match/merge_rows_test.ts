import assert from "node:assert/strict";
import { generateContacts } from "../../evals/names/generated.ts";
import { testWithClient } from "../../evals/harness/environment.ts";

const VENDORS = [
  { name: "Acme Ltd", city: "Leeds" },
  { name: "ACME ltd.", city: "York", phone: "555-0101" },
  { name: "Acme Limited", phone: "555-0199" },
  { name: "Globex" },
];

const seedVendors = (client) =>
  client.createSheet("vendors", { name: "text", city: "text", phone: "text", rating: "integer" }, VENDORS, {
    key_column: "name",
  });
const readCells = async (client, sheet) => (await client.rows(sheet)).map(({ _version, ...cells }) => cells);

testWithClient("find_duplicates has three modes, and follows writes", async (client) => {
  await seedVendors(client);
  const findRowIds = async (args) =>
    (await client.data("find_duplicates", { sheet: "vendors", ...args })).map((one) => one.row_ids);
  assert.deepEqual(await findRowIds({ mode: "exact" }), []);
  assert.deepEqual(await client.data("find_duplicates", { sheet: "vendors" }), [
    { row_ids: [1, 2], values: [{ name: "Acme Ltd" }, { name: "ACME ltd." }], score: 1 },
  ]);
  assert.deepEqual(await findRowIds({ columns: ["rating"] }), []);
  assert.deepEqual(await findRowIds({ mode: "fuzzy" }), [[1, 2, 3]]);
  await client.ok("append_rows", { sheet: "vendors", rows: [{ name: "Globex" }] });
  assert.deepEqual(await findRowIds({ mode: "fuzzy" }), [[4, 5], [1, 2, 3]]);
  await client.fails("find_duplicates", { sheet: "vendors", columns: ["nmae"] }, "not_found");
});

testWithClient(
  "merge_rows previews, fills blanks, reports what it drops, and repoints references",
  async (client) => {
    await seedVendors(client);
    await client.createSheet("invoices", { vendor: { type: "text", references: "vendors" } }, [{
      vendor: "Acme Limited",
    }]);
    const before = await readCells(client, "vendors");
    const args = {
      sheet: "vendors",
      groups: [{ keep_id: 1, merge_ids: [2, 3], values: { name: "Acme", rating: "4" } }],
    };
    const { plan_id: _, ...preview } = await client.data("merge_rows", args);
    assert.deepEqual(preview, {
      dry_run: true,
      op: null,
      merged: 2,
      disagreements: [
        { keep_id: 1, column: "city", kept: "Leeds", dropped: ["York"] },
        { keep_id: 1, column: "phone", kept: "555-0101", dropped: ["555-0199"] },
      ],
    });
    assert.deepEqual(await readCells(client, "vendors"), before);

    const { op } = await client.data("merge_rows", { ...args, dry_run: false });
    assert.deepEqual(await readCells(client, "vendors"), [
      { _id: 1, name: "Acme", city: "Leeds", phone: "555-0101", rating: 4 },
      before[3],
    ]);
    assert.deepEqual(await client.column("invoices", "vendor"), ["Acme"]);

    await client.ok("undo", { op });
    assert.deepEqual(await readCells(client, "vendors"), before);
    assert.deepEqual(await client.column("invoices", "vendor"), ["Acme Limited"]);
  },
);

testWithClient("merge_rows refuses bad groups and writes nothing", async (client) => {
  await seedVendors(client);
  const good = { keep_id: 1, merge_ids: [2] };
  const fails = (group, code, expected) =>
    client.fails("merge_rows", { sheet: "vendors", groups: [good, group], dry_run: false }, code, expected);
  await fails({ keep_id: 3, merge_ids: [2] }, "validation", { reason: "row_given_twice", row_id: 2 });
  await fails({ keep_id: 3, merge_ids: [3] }, "validation", { reason: "row_given_twice", row_id: 3 });
  await fails({ keep_id: 3, merge_ids: [] }, "validation", "no_merge_ids");
  await fails({ keep_id: 3, merge_ids: [99] }, "not_found", { reason: "row_not_found", row_id: 99 });
  await fails(
    { keep_id: 3, merge_ids: [4], values: { rating: "high" } },
    "validation",
    { reason: "invalid_value", column: "rating" },
  );
  assert.equal((await client.rows("vendors")).length, 4);
});

testWithClient(
  "hundreds of clusters are paged, merged in one operation, and undone",
  async (client, environment) => {
    const contacts = generateContacts(2000, 4).rows.map(([name, street, , , phone]) => ({
      name,
      street,
      phone,
    }));
    await client.createSheet("contacts", { name: "text", street: "text", phone: "text" }, contacts);
    const readTotals = () =>
      client.data("run_sql", { sql: "SELECT count(*), count(phone), sum(length(name)) FROM contacts" });
    const before = await readTotals();

    const groups = [];
    for (let offset = 0; offset !== null;) {
      const page = await client.ok("find_duplicates", {
        sheet: "contacts",
        mode: "fuzzy",
        limit: 1000,
        offset,
      });
      groups.push(...page.data.map(({ row_ids: [keep_id, ...merge_ids] }) => ({ keep_id, merge_ids })));
      offset = page.next_offset;
    }
    assert.ok(groups.length > 250);
    const { op, merged } = await client.data("merge_rows", { sheet: "contacts", groups, dry_run: false });
    assert.equal((await readTotals()).rows[0][0], 2000 - merged);
    await client.ok("undo", { op });
    assert.deepEqual(await readTotals(), before);
    assert.equal((await environment.run(["check"])).code, 0);
  },
);

testWithClient(
  "find_duplicates takes blanks as equal, skips blank rows, and leaves JSON as it is",
  async (client) => {
    await client.createSheet("t", { name: "text", size: "number", tags: "json" }, [
      { name: "Ada", size: 1.5 },
      { name: "Bo", tags: ["a", "b"] },
      { name: "ADA", size: 1.5 },
      { name: "Ada", size: 1.5, tags: null },
      { name: "Bo", tags: { a: "b" } },
      { name: "Bo", tags: ["a", "b"] },
    ]);
    const findRowIds = async (args) =>
      (await client.data("find_duplicates", { sheet: "t", ...args })).map((one) => one.row_ids);
    assert.deepEqual(await findRowIds({ mode: "exact" }), [[1, 4], [2, 6]]);
    assert.deepEqual(await findRowIds({ mode: "normalized" }), [[1, 3, 4], [2, 6]]);
    assert.deepEqual(await findRowIds({ columns: ["size"] }), [[1, 3, 4]]);
  },
);

testWithClient(
  "duplicates_by merges 300 pairs in one call, keeping the first row of each",
  async (client) => {
    const numbers = Array.from({ length: 300 }, (_, index) => index);
    await client.createSheet("contacts", {
      email: "email",
      name: "text",
      tags: { type: "multi_select", options: ["a", "b"] },
    }, [
      ...numbers.map((number) => ({ email: `jo.${number}@x.com`, tags: ["b"] })),
      ...numbers.map((number) => ({ email: `JO.${number}@X.com`, name: `Jo ${number}`, tags: ["a"] })),
      { email: "jo-1@x.com" },
      { name: "No address" },
      { name: "No address" },
    ]);
    const args = { sheet: "contacts", duplicates_by: ["email"] };
    const preview = await client.data("merge_rows", args);
    assert.deepEqual([preview.merged, preview.sample[0]], [300, { keep_id: 1, merge_ids: [301] }]);
    await client.ok("merge_rows", { ...args, dry_run: false });
    const rows = await client.rows("contacts");
    assert.deepEqual(
      [rows.length, rows[1].email, rows[1].name, rows[1].tags],
      [303, "jo.1@x.com", "Jo 1", ["a", "b"]],
    );
    assert.equal((await client.data("merge_rows", args)).merged, 0);
  },
);

testWithClient("duplicates_by follows key_match, and excludes groups", async (client) => {
  await seedVendors(client);
  const args = { sheet: "vendors", duplicates_by: ["name"] };
  assert.equal((await client.data("merge_rows", args)).merged, 1);
  await client.ok("annotate", { sheet: "vendors", key_match: "exact" });
  const { data, warnings } = await client.ok("merge_rows", args);
  assert.equal(data.merged, 0);
  assert.match(warnings.join(), /key_match/);
  const groups = [{ keep_id: 1, merge_ids: [2] }];
  await client.fails("merge_rows", { ...args, groups }, "validation", "conflicting_arguments");
  await client.fails("merge_rows", { sheet: "vendors" }, "validation", "no_groups");
});
