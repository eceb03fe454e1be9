import assert from "node:assert/strict";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { generateSet, PEOPLE } from "../../evals/names/generated.ts";
import { callTool } from "../../lib/tools/registry.ts";

const CLEAN_VENDORS = {
  sheet: "bills",
  against: "vendors",
  on: [{ column: "vendor", against_column: "name" }],
  set: { vendor: "against.name", vendor_id: "against._id" },
};

async function seedBills(client) {
  await client.createSheet("vendors", { name: "text", region: "text" }, [
    { name: "Initech Corporation", region: "West" },
    { name: "Globex", region: "East" },
    { name: "Hooli Inc", region: "West" },
    { name: "Hooli GmbH", region: "Europe" },
    { name: "Vandelay Industries", region: "East" },
  ]);
  const vendors = ["Intech Corp", "Globex", "Hooli", "Umbrella", null, "Hooli", "intech corp"];
  await client.createSheet(
    "bills",
    { vendor: "text", vendor_id: "integer", amount: "number" },
    vendors.map((vendor, index) => ({ vendor, amount: 10 * (index + 1) })),
  );
}

const pickCounts = (
  { matched, ambiguous, unmatched, against_unmatched, changed },
) => [matched, ambiguous, unmatched, against_unmatched, changed];

testWithClient("match_rows previews by default, writes in one operation, and is undone", async (client) => {
  await seedBills(client);
  const before = await client.column("bills", "vendor");
  const preview = await client.data("match_rows", CLEAN_VENDORS);
  assert.deepEqual([preview.dry_run, preview.op, pickCounts(preview)], [true, null, [3, 2, 2, 3, 3]]);
  assert.deepEqual(preview.sample[0].new_values, { vendor: "Initech Corporation", vendor_id: 1 });
  assert.deepEqual(await client.column("bills", "vendor"), before);

  const { op } = await client.data("match_rows", { ...CLEAN_VENDORS, dry_run: false });
  assert.deepEqual(await client.column("bills", "vendor_id"), [1, 2, null, null, null, null, 1]);
  assert.equal((await client.data("match_rows", CLEAN_VENDORS)).changed, 0);
  await client.ok("undo", { op });
  assert.deepEqual(await client.column("bills", "vendor"), before);
});

testWithClient("review groups doubtful rows by value, and decisions settle them", async (client) => {
  await seedBills(client);
  const { data: { review }, total } = await client.ok("match_rows", CLEAN_VENDORS);
  assert.deepEqual([total, review[0].ids, review[0].values], [1, [3, 6], { vendor: "Hooli" }]);
  assert.deepEqual(review[0].candidates.map(({ against_id }) => against_id).sort(), [3, 4]);
  assert.deepEqual(review[0].candidates[0].evidence, { vendor: "shared words" });

  const decide = async (decisions) =>
    pickCounts(await client.data("match_rows", { ...CLEAN_VENDORS, decisions }));
  assert.deepEqual(await decide([{ id: 3, against_id: 4 }]), [4, 1, 2, 2, 4]);
  assert.deepEqual(await decide([{ id: 3, against_id: null }, { id: 1, against_id: null }]), [2, 1, 4, 3, 2]);
  const decisions = [{ id: 3, against_id: 4, same_value: true }, { id: 4, against_id: 5 }];
  await client.ok("match_rows", { ...CLEAN_VENDORS, decisions, dry_run: false });
  assert.deepEqual(await client.column("bills", "vendor_id"), [1, 2, 4, 5, null, 4, 1]);
});

testWithClient("where and against_where select the rows, and set reads both of them", async (client) => {
  await seedBills(client);
  const result = await client.data("match_rows", {
    ...CLEAN_VENDORS,
    where: { amount: { lte: 30 } },
    against_where: { region: "West" },
    set: { vendor: "vendor || ' (' || against.region || ')'", amount: "amount * 1.5" },
    dry_run: false,
  });
  assert.deepEqual(pickCounts(result), [2, 0, 1, 0, 2]);
  const rows = (await client.rows("bills")).slice(0, 3).map(({ vendor, amount }) => [vendor, amount]);
  assert.deepEqual(rows, [["Intech Corp (West)", 15], ["Globex", 20], ["Hooli (West)", 45]]);
});

testWithClient("payments are reconciled one to one by descriptor, amount and date", async (client) => {
  await client.createSheet("invoices", { vendor: "text", total: "number", due: "date" }, [
    { vendor: "Halcyon Coffee", total: 42.5, due: "2026-03-01" },
    { vendor: "Halcyon Coffee", total: 42.5, due: "2026-04-01" },
    { vendor: "Stonebridge Electric", total: 900, due: "2026-03-10" },
    { vendor: "Acme", total: 15, due: "2026-03-05" },
    { vendor: "Acme", total: 15, due: "2026-03-07" },
  ]);
  await client.createSheet("payments", {
    text: "text",
    total: "number",
    paid: "datetime",
    invoice: "integer",
  }, [
    { text: "SQ *HALCYON COFFEE 7710", total: 42.5, paid: "2026-04-06T23:00:00Z" },
    { text: "ACH STONEBRIDGE ELECTR 4410", total: 901, paid: "2026-03-10T09:00:00Z" },
    { text: "SQ *ACME", total: 15, paid: "2026-03-05T09:00:00Z" },
    { text: "SQ *ACME", total: 15, paid: "2026-03-06T09:00:00Z" },
  ]);
  const args = {
    sheet: "payments",
    against: "invoices",
    on: [
      { column: "text", against_column: "vendor", compare: "fuzzy_contains" },
      { column: "total" },
      { column: "paid", against_column: "due", tolerance: 5 },
    ],
    cardinality: "one_to_one",
    set: { invoice: "against._id" },
  };
  const preview = await client.data("match_rows", args);
  assert.deepEqual(pickCounts(preview), [1, 2, 1, 4, 1]);
  assert.deepEqual(preview.sample[0].evidence, {
    text: 'contains "halcyon coffee"',
    total: "equal",
    paid: "differs by 5 days",
  });
  const twice = [{ id: 3, against_id: 4 }, { id: 4, against_id: 4 }];
  await client.fails("match_rows", { ...args, decisions: twice }, "validation", "against_row_given_twice");
  await client.ok("match_rows", { ...args, decisions: [{ id: 3, against_id: 4 }], dry_run: false });
  assert.deepEqual(await client.column("payments", "invoice"), [2, null, 4, 5]);
});

testWithClient("match_rows rejects unusable arguments, naming the cause", async (client) => {
  await seedBills(client);
  const fails = (args, code, reason) =>
    client.fails("match_rows", { ...CLEAN_VENDORS, ...args }, code, reason);
  const vendor = CLEAN_VENDORS.on[0];
  await fails({ on: [{ column: "vendr" }] }, "not_found", "column_not_found");
  await fails({ on: [{ column: "vendor" }] }, "not_found", { column: "vendor" });
  await client.ok("save_view", { name: "names", sql: "SELECT name FROM vendors" });
  await fails({ against: "names" }, "validation", "view_not_supported");
  await fails({ on: [] }, "validation", "invalid_condition_count");
  await fails({ on: [{ ...vendor, tolerance: 2 }] }, "validation", "tolerance_not_supported");
  await fails({ on: [{ column: "amount", against_column: "name" }] }, "validation", "incomparable_columns");
  await fails(
    { on: [{ column: "amount", against_column: "_id", compare: "fuzzy" }] },
    "validation",
    "fuzzy_needs_text",
  );
  await fails({ where: "vendor~~hooli" }, "refused", "fuzzy_write_filter");
  await fails({ decisions: [{ id: 99, against_id: 1 }] }, "not_found", {
    reason: "row_not_found",
    row_id: 99,
  });
  await fails({ decisions: [{ id: 1, against_id: 98 }] }, "not_found", {
    reason: "row_not_found",
    row_id: 98,
  });
  await fails(
    { decisions: [{ id: 1, against_id: 1 }, { id: 1, against_id: 2 }] },
    "validation",
    "row_given_twice",
  );
  await fails({ set: { vendor_id: "against.name" } }, "validation", { column: "vendor_id", row_id: 1 });
  assert.equal(
    (await client.call("match_rows", { ...CLEAN_VENDORS, set: { vendor: "against.nmae" } })).ok,
    false,
  );
});

testWithClient(
  "without set, match_rows writes nothing and works on a read-only server",
  async (client, environment) => {
    await seedBills(client);
    const reader = await environment.connectClient({ args: ["--read-only"] });
    const { set: _, ...args } = CLEAN_VENDORS;
    const result = await reader.data("match_rows", { ...args, dry_run: false });
    assert.deepEqual([result.op, pickCounts(result)], [null, [3, 2, 2, 3, 0]]);
    await reader.fails("match_rows", CLEAN_VENDORS, "read_only");
  },
);

testWithClient("review is paged, and too much text is refused", async (client) => {
  const names = Array.from({ length: 30 }, (_, index) => ({ name: `Unit ${index}` }));
  await client.createSheet("a", { name: "text" }, names);
  await client.createSheet("b", { name: "text" }, [...names, ...names]);
  const args = { sheet: "a", against: "b", on: [{ column: "name" }] };
  const first = await client.ok("match_rows", args);
  assert.deepEqual([first.total, first.returned, first.next_offset], [30, 20, 20]);
  const second = await client.data("match_rows", { ...args, offset: 20, limit: 3 });
  assert.deepEqual(second.review.map(({ ids }) => ids), [[21], [22], [23]]);

  await client.ok("append_rows", { sheet: "b", rows: Array(4).fill({ name: "x".repeat(900_000) }) });
  await client.fails(
    "match_rows",
    { ...args, on: Array(10).fill({ column: "name" }) },
    "refused",
    "too_many_rows",
  );
});

async function seedPeople(environment) {
  const client = await openInProcess(environment);
  const { values, queries } = generateSet(PEOPLE, 600, 600, 5);
  for (const [name, texts] of Object.entries({ people: values, visits: queries.map(({ q }) => q) })) {
    await client.run("create_sheet", { name, columns: [{ name: "name" }] });
    await client.run("append_rows", { sheet: name, rows: texts.map((name) => ({ name })) });
  }
  const args = {
    sheet: "visits",
    against: "people",
    on: [{ column: "name" }],
    set: { name: "against.name" },
    dry_run: false,
  };
  const readMaxVersion = async () =>
    (await client.run("query_rows", { sheet: "visits", order_by: ["-_version"], limit: 1 })).data.rows[0][1];
  return { client, args, queries, readMaxVersion };
}

testWithEnvironment(
  "match_rows reports progress, and a cancelled call writes nothing",
  async (environment) => {
    const { client, args, readMaxVersion } = await seedPeople(environment);
    const controller = new AbortController();
    const call = { ...client, signal: controller.signal, progress: () => controller.abort() };
    const outcome = await callTool(call, "match_rows", args).then(({ envelope }) => envelope.ok, () => false);
    assert.deepEqual([controller.signal.aborted, outcome, await readMaxVersion()], [true, false, 1]);
  },
);

testWithEnvironment(
  "a write during matching is not blocked, and makes the match conflict",
  async (environment) => {
    const { client, args, readMaxVersion } = await seedPeople(environment);
    let concurrentWrite;
    const progress = () =>
      concurrentWrite ??= client.run("delete_rows", {
        sheet: "people",
        where: { _id: { lte: 300 } },
        dry_run: false,
        expected_count: 300,
      });
    const { envelope } = await callTool({ ...client, progress }, "match_rows", args);
    assert.deepEqual(
      [(await concurrentWrite).ok, envelope.error?.reason, await readMaxVersion()],
      [true, "version_mismatch", 1],
    );
  },
);

testWithClient(
  "a plan applies the previewed matches, and conflicts once a matched row has changed",
  async (client) => {
    await seedBills(client);
    const [first, second] = [
      await client.data("match_rows", CLEAN_VENDORS),
      await client.data("match_rows", CLEAN_VENDORS),
    ];
    // The plan holds its matches, so a row that would now match exactly does not change them.
    await client.ok("append_rows", { sheet: "vendors", rows: [{ name: "Intech Corp" }] });
    const applied = await client.data("apply", { plan_id: first.plan_id });
    assert.deepEqual([applied.dry_run, pickCounts(applied)], [false, pickCounts(first)]);
    assert.deepEqual(await client.column("bills", "vendor_id"), [1, 2, null, null, null, null, 1]);
    await client.fails("apply", { plan_id: second.plan_id }, "conflict");
  },
);

testWithClient(
  "under --propose, match_rows writes only once a person approves",
  async (client, environment) => {
    await seedBills(client);
    const proposer = await environment.connectClient({ args: ["--propose"] });
    const { op, proposal_id } = await proposer.data("match_rows", { ...CLEAN_VENDORS, dry_run: false });
    assert.deepEqual([op, (await client.column("bills", "vendor_id"))[0]], [null, null]);
    assert.equal((await environment.run(["proposals", "approve", String(proposal_id)])).code, 0);
    assert.equal((await client.column("bills", "vendor_id"))[0], 1);
  },
);

testWithClient(
  "match_rows compares formula columns, and can match a sheet against itself",
  async (client) => {
    const columns = {
      first: "text",
      last: "text",
      manager: "text",
      manager_id: "integer",
      name: { formula: "first || ' ' || last" },
    };
    await client.createSheet("staff", columns, [
      { first: "Gita", last: "Menon" },
      { first: "Chidi", last: "Okafor", manager: "Menon, Geeta" },
      { first: "Ada", last: "Lund", manager: "Chidi Okafr" },
    ]);
    await client.ok("match_rows", {
      sheet: "staff",
      against: "staff",
      on: [{ column: "manager", against_column: "name" }],
      set: { manager: "against.name", manager_id: "against._id" },
      dry_run: false,
    });
    assert.deepEqual(await client.column("staff", "manager"), [null, "Gita Menon", "Chidi Okafor"]);
    assert.deepEqual(await client.column("staff", "manager_id"), [null, 1, 2]);
  },
);
