import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { ENGINE } from "../../evals/harness/database.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { openStore } from "../../lib/store/context.ts";
import { purgeRows } from "../../lib/store/commands/purge/purge.ts";
import {
  MAX_INDEXES_PER_SHEET,
  MIN_INDEXED_ROWS,
  waitForIndexMaintenance,
} from "../../lib/store/indexes/adaptive_indexes.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { backUpDatabase, copyDatabase } from "../../lib/store/maintenance/copy.ts";
import { callTool } from "../../lib/tools/registry.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
const COLUMNS = [
  { name: "code" },
  { name: "vendor" },
  { name: "amount", type: "number" },
  { name: "status", type: "select", options: ["open", "paid", "late"] },
  { name: "due", type: "date" },
];
/** Random, so that PostgreSQL cannot compress it to fit an index entry. */
const LONG_TEXT = crypto.getRandomValues(new Uint8Array(6000)).toBase64();

const createRow = (index) => ({
  code: `C${index}`,
  vendor: index % 11 === 0 ? null : `Vendör ${index % 37}`,
  amount: index % 13 === 0 ? null : index * 7919 % 500 / 4,
  status: COLUMNS[3].options[index % 3],
  due: `2026-01-${10 + index % 19}`,
});

function createClient(call) {
  const run = async (tool, args = {}) => {
    const toolArgs = ["run_sql", "create_sheet", "undo"].includes(tool) ? args : { sheet: "ledger", ...args };
    const envelope = JSON.parse((await callTool(call, tool, toolArgs)).text);
    assert.ok(envelope.ok, JSON.stringify(envelope));
    return envelope;
  };
  return {
    call,
    run,
    /** Makes the call `count` times, waits for index maintenance, and returns the first envelope. */
    async repeat(tool, args, count = 3) {
      const envelopes = [];
      while (envelopes.length < count) envelopes.push(await run(tool, args));
      await waitForIndexMaintenance(call);
      return envelopes[0];
    },
    getIndexes: async (sheet = "ledger") => (await run("describe_sheet", { sheet })).data.indexes ?? [],
  };
}

async function openClient(environment, { location = environment.db, caller = {}, ...options } = {}) {
  const store = await openStore(location, options);
  environment.cleanup.defer(() => store.driver.close());
  const { features } = await openInProcess(environment);
  return createClient({ store, features, caller: { actor: "test", ...caller } });
}

async function createLedger(environment, options = {}, rowCount = MIN_INDEXED_ROWS) {
  const client = await openClient(environment, options);
  await client.run("create_sheet", { name: "ledger", key_column: "code", columns: COLUMNS });
  await client.run("append_rows", { rows: Array.from({ length: rowCount }, (_, index) => createRow(index)) });
  return client;
}

async function confirmWrite(client, tool, args) {
  const { plan_id } = (await client.run(tool, { ...args, dry_run: true })).data;
  const envelope = JSON.parse((await callTool(client.call, "apply", { plan_id })).text);
  assert.ok(envelope.ok, JSON.stringify(envelope));
  return envelope;
}

testWithEnvironment("a repeated read gets an index, and its result stays the same", async (environment) => {
  const client = await createLedger(environment);
  const history = await client.run("history");
  const expectedIndexes = [];
  for (
    const [tool, args, index] of [
      ["query_rows", { order_by: ["amount"], offset: 9200 }, ["amount"]],
      ["query_rows", { order_by: ["-vendor"], offset: 9070 }, ["-vendor"]],
      ["query_rows", { where: { amount: { gte: 9 }, status: "open" }, order_by: ["-due"] }, [
        "status",
        "-due",
        "amount",
      ]],
      ["count_rows", { where: "amount>5", group_by: ["vendor"], sum: ["amount"] }, ["vendor", "amount"]],
      ["column_values", { column: "due" }, ["due"]],
      ["run_sql", { sql: "SELECT due, sum(amount) FROM ledger l GROUP BY 1 ORDER BY 1" }, ["due", "amount"]],
      [
        "run_sql",
        {
          sql: "SELECT * FROM ledger WHERE due = ? AND amount > 1 ORDER BY code LIMIT 9",
          params: ["2026-01-12"],
        },
        ["due", "-code"],
      ],
    ]
  ) {
    const unindexed = await client.repeat(tool, args, 2);
    assert.deepEqual(await client.getIndexes(), expectedIndexes);
    await client.repeat(tool, args, 1);
    expectedIndexes.push(index);
    assert.deepEqual(await client.getIndexes(), expectedIndexes.sort());
    assert.deepEqual(await client.run(tool, args), unindexed);
  }
  assert.deepEqual(await client.run("history"), history);
  assert.deepEqual((await checkDatabase(client.call)).problems, []);
});

testWithEnvironment("reads that need no index, or may not build one, get none", async (environment) => {
  const client = await createLedger(environment, {}, MIN_INDEXED_ROWS - 1);
  const sorted = { order_by: ["amount"] };
  await client.repeat("query_rows", sorted);
  await client.run("append_rows", { rows: [{ code: "last" }] });
  await client.repeat("query_rows", { where: { code: "C5", status: "late" } });
  await client.repeat("query_rows", { where: { vendor: { contains: "3" } }, order_by: ["-_id"] });
  await client.repeat("query_rows", { ...sorted, as_of: 2 });
  await client.repeat("run_sql", { sql: "SELECT code FROM ledger WHERE amount > 3" });
  for (const options of [{ readOnly: true }, { caller: { spansProcesses: true } }]) {
    await (await openClient(environment, options)).repeat("query_rows", sorted);
  }
  const closing = await openClient(environment);
  for (let count = 0; count < 3; count++) await closing.run("query_rows", sorted);
  await closing.call.store.driver.close();
  await waitForIndexMaintenance(closing.call);
  assert.deepEqual(await client.getIndexes(), []);
});

testWithEnvironment("two processes, one with a read-only token, build one index", async (environment) => {
  const clients = [
    await createLedger(environment),
    await openClient(environment, { caller: { readOnly: true } }),
  ];
  await Promise.all(clients.map((client) => client.repeat("query_rows", { order_by: ["due"] })));
  await clients[1].repeat("query_rows", { order_by: ["-due"] });
  assert.deepEqual(await clients[0].getIndexes(), [["-due"], ["due"]]);
});

testWithEnvironment("indexes are bounded in number, and are dropped when unused", async (environment) => {
  let now = Date.UTC(2026, 5, 1);
  const client = await createLedger(environment, { clock: () => now });
  const sortBy = (term, count) => client.repeat("query_rows", { order_by: [term] }, count);
  const terms = COLUMNS.flatMap(({ name }) => [name, `-${name}`]).slice(0, MAX_INDEXES_PER_SHEET + 1);
  for (const term of terms) {
    now += 1000;
    await sortBy(term);
  }
  assert.deepEqual((await client.getIndexes()).flat(), terms.slice(0, -1).sort());

  now += 20 * MINUTE_MS;
  await sortBy(terms[0], 1);
  await sortBy(terms.at(-1), 1);
  assert.deepEqual((await client.getIndexes()).flat(), terms.toSpliced(1, 1).sort());

  now += 6 * DAY_MS;
  const later = await openClient(environment, { clock: () => now });
  await later.repeat("query_rows", { order_by: ["amount"] }, 1);
  now += 2 * DAY_MS;
  await sortBy(terms[1], 1);
  assert.deepEqual(await client.getIndexes(), [["amount"]]);
});

testWithEnvironment("an index never makes a write of long text fail", async (environment) => {
  const client = await createLedger(environment);
  const indexVendor = async () => {
    // PostgreSQL also indexes a deleted row while another test's snapshot may see it, and a long one fails the build.
    for (let attempt = 0; attempt < 20 && (await client.getIndexes()).length === 0; attempt++) {
      if (attempt > 0) await new Promise((resolve) => setTimeout(resolve, 1000));
      const other = await openClient(environment);
      await other.repeat("query_rows", { order_by: ["vendor"] });
    }
    assert.deepEqual(await client.getIndexes(), [["vendor"]]);
  };
  const deleteLongRows = () => confirmWrite(client, "delete_rows", { where: { vendor: LONG_TEXT } });

  await indexVendor();
  await client.run("append_rows", { rows: [{ code: "appended", vendor: LONG_TEXT }, { code: "spare" }] });
  const deletion = await deleteLongRows();
  await indexVendor();
  await client.run("undo", { op: deletion.data.op, dry_run: false });
  await deleteLongRows();
  await indexVendor();
  await client.run("update_row", { id: 1, values: { vendor: LONG_TEXT }, expected_version: 1 });
  await deleteLongRows();
  await indexVendor();
  const path = `${environment.directory}/more.csv`;
  const lines = Array.from(
    { length: 30_000 },
    (_, index) => `N${index},${index === 29_000 ? LONG_TEXT : "v"}`,
  );
  await Deno.writeTextFile(path, ["code,vendor", ...lines].join("\n"));
  await client.run("import", { path });

  await client.repeat("count_rows", { where: { status: "open" }, group_by: ["vendor"] });
  assert.deepEqual(
    await client.getIndexes(),
    ENGINE === "postgres" ? [["status"]] : [["status"], ["vendor"]],
  );
});

testWithEnvironment("indexes follow changes to the schema, and their undo", async (environment) => {
  const client = await createLedger(environment);
  const indexColumn = async (name) => {
    await client.repeat("query_rows", { order_by: [name] });
    assert.deepEqual(await client.getIndexes(), [[name]]);
  };
  await indexColumn("amount");
  await client.run("update_column", { column: "amount", name: "total" });
  assert.deepEqual(await client.getIndexes(), [["total"]]);
  await client.run("update_column", { column: "total", type: "text" });
  assert.deepEqual(await client.getIndexes(), []);

  for (const args of [{ column: "total" }, {}]) {
    await indexColumn("total");
    const { data: { op } } = await confirmWrite(client, "drop", args);
    await client.run("undo", { op, dry_run: false });
    assert.deepEqual(await client.getIndexes(), []);
  }
  await indexColumn("total");
  await client.run("annotate", { name: "book" });
  assert.deepEqual(await client.getIndexes("book"), []);
  assert.deepEqual((await checkDatabase(client.call)).problems, []);
});

testWithEnvironment("a copy and a backup of an indexed database are complete", async (environment) => {
  const client = await createLedger(environment);
  const sorted = { order_by: ["-vendor"] };
  const expected = await client.repeat("query_rows", sorted);
  const copy = await openClient(environment, { location: `${environment.directory}/copy.db` });
  await copyDatabase(client.call, copy.call.store.driver);
  const location = `${environment.directory}/backup.db`;
  await backUpDatabase(client.call, location);
  for (const other of [copy, await openClient(environment, { location })]) {
    assert.deepEqual(await other.repeat("query_rows", sorted), expected);
    assert.deepEqual(await other.getIndexes(), [["-vendor"]]);
  }
  // This connection has none of kardex's SQL functions.
  using db = new DatabaseSync(location);
  assert.equal(db.prepare("PRAGMA integrity_check").get().integrity_check, "ok");
});

testWithEnvironment("a purge keeps an index, and erases its entries and statistics", async (environment) => {
  const client = await createLedger(environment);
  await client.run("append_rows", {
    rows: Array.from({ length: 1000 }, (_, index) => ({ code: `S${index}`, vendor: "Confidential" })),
  });
  await client.repeat("query_rows", { order_by: ["vendor"] });
  const args = { sheet: "ledger", where: { vendor: "Confidential" } };
  await purgeRows(client.call, { ...args, dry_run: false, expected_count: 1000 });
  assert.deepEqual(await client.getIndexes(), [["vendor"]]);
  assert.equal((await client.run("count_rows", args)).data.count, 0);
  if (ENGINE === "postgres") return;
  await client.call.store.driver.close();
  assert.ok(!(await Deno.readTextFile(environment.db)).includes("Confidential"));
});

testWithEnvironment(
  "dropping a column drops only its own indexes, and can be undone",
  async (environment) => {
    const client = await createLedger(environment);
    const before = await client.repeat("query_rows", { order_by: ["amount"], columns: ["amount", "due"] });
    await client.repeat("count_rows", { group_by: ["vendor"] });
    const { op } = (await client.run("drop", { column: "amount", dry_run: false })).data;
    assert.deepEqual(await client.getIndexes(), [["vendor"]]);
    const { columns } = (await client.run("run_sql", { sql: "SELECT * FROM ledger WHERE code = 'C1'" })).data;
    assert.deepEqual(columns.filter((name) => name[0] !== "_"), ["code", "vendor", "status", "due"]);

    await client.run("undo", { op });
    const after = await client.run("query_rows", { order_by: ["amount"], columns: ["amount", "due"] });
    const omitVersions = ({ data }) => data.rows.map((row) => row.toSpliced(1, 1));
    assert.deepEqual(omitVersions(after), omitVersions(before));
    assert.deepEqual((await checkDatabase(client.call)).problems, []);
  },
);

testWithEnvironment("PostgreSQL's limit on dropped columns is never reached", async (environment) => {
  const client = await createLedger(environment, {}, 3);
  const [[droppedCount]] = await client.call.store.driver.write(async (tx) => {
    const names = Array.from({ length: 1580 }, (_, index) => `spare_${index}`);
    await tx.run(`ALTER TABLE ledger ${names.map((name) => `ADD COLUMN ${name} text`).join()}`);
    await tx.run(`ALTER TABLE ledger ${names.map((name) => `DROP COLUMN ${name}`).join()}`);
    return await tx.all(tx.dialect.countDroppedColumns("ledger"));
  });
  assert.equal(droppedCount, 1580);
  for (let count = 0; count < 15; count++) {
    await client.run("add_column", { column: { name: "note" } });
    await client.run("drop", { column: "note", dry_run: false });
  }
  assert.equal((await client.run("query_rows", { where: { code: "C1" } })).total, 1);
}, ENGINE !== "postgres");
