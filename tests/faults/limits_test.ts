import assert from "node:assert/strict";
import { generateLines, writeFixture } from "../files/import_support.ts";
import type { Json } from "../../evals/harness/client.ts";
import { ENGINE } from "../../evals/harness/database.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { testWithClient, testWithEnvironment } from "../../evals/harness/environment.ts";
import { CONFIG } from "./fixture.ts";

const MEGABYTE = 2 ** 20;
const generateNames = (count: number) => Array.from({ length: count }, (_, index) => `n${index}`);

testWithEnvironment(
  "each argument limit accepts its maximum, and rejects one more without writing",
  async (environment) => {
    const client = await environment.connectClient({
      args: ["--config", writeFixture(environment, "c.json", JSON.stringify(CONFIG))],
    });
    await client.createSheet("t", { a: "text", n: "number" }, [{ a: "x" }]);
    const sheet = "t";
    const buildCsv = (count: number) => `${generateNames(count).join()}\n${Array(count).fill(1).join()}\n`;
    const limits: [string, number, (size: number) => Json][] = [
      ["resolve_values", 100, (size) => ({ sheet, column: "a", values: generateNames(size) })],
      ["query_rows", 200, (size) => ({ sheet, where: generateNames(size).map((name) => `a!=${name}`) })],
      ["query_rows", 10_000, (size) => ({ sheet, where: { a: { contains: "%".repeat(size) } } })],
      ["run_sql", 1000, (limit) => ({ sql: "SELECT a FROM t", limit })],
      ["history", 1000, (limit) => ({ limit })],
      ["find_records", 500, (limit) => ({ entity: "User", limit })],
      ["annotate", 50, (size) => ({ sheet, aliases: generateNames(size) })],
      ["annotate", 4000, (size) => ({ sheet, description: "d".repeat(size) })],
      ["annotate", 500, (size) => ({ sheet, aliases: ["n".repeat(size)] })],
      ["update_column", 9, (scale) => ({ sheet, column: "n", scale })],
      ["import", 1000, (size) => ({ text: buildCsv(size), sheet: `wide ${size}` })],
    ];
    const countChanges = async () => (await client.ok("history", { limit: 1 })).total;
    for (const [tool, limit, buildArgs] of limits) {
      const before = await countChanges();
      await client.fails(tool, buildArgs(limit + 1), "validation", new RegExp(`\\b${limit}\\b`));
      assert.equal(await countChanges(), before, tool);
      await client.ok(tool, buildArgs(limit));
    }
  },
);

testWithClient(
  "a cell holds 1 MB, counted in bytes, through every write tool",
  async (client, environment) => {
    await client.createSheet("t", { a: "text", j: "json" }, [{ a: "first" }]);
    const sheet = "t";
    const confirmed = { sheet, dry_run: false, expected_count: 1 };
    const writes: [string, (text: string) => Json][] = [
      ["append_rows", (a) => ({ sheet, rows: [{ a }] })],
      // The two quotes of the JSON text replace one two-byte letter.
      ["append_rows", (a) => ({ sheet, rows: [{ j: a.slice(1) }] })],
      ["update_column", (a) => ({ sheet, column: "a", rename_values: { first: a } })],
      ["update_rows", (a) => ({ ...confirmed, where: { _id: 1 }, values: { a } })],
      ["update_rows", (a) => ({ ...confirmed, rows: [{ _id: 1, a }] })],
      ["update_rows", (a) => ({ ...confirmed, sql: "SELECT 1 AS _id, :a AS a", params: { a } })],
      [
        "merge_rows",
        (a) => ({ sheet, groups: [{ keep_id: 1, merge_ids: [2], values: { a } }], dry_run: false }),
      ],
      ["import", (a) => ({ sheet, path: writeFixture(environment, "cell.json", JSON.stringify([{ a }])) })],
    ];
    const full = "é".repeat(MEGABYTE / 2);
    for (const [tool, buildArgs] of writes) {
      const [code, reason] = tool === "update_column"
        ? ["refused", "conversion_failed"]
        : ["validation", "invalid_value"];
      await client.fails(tool, buildArgs(`${full}x`), code, reason);
      await client.ok(tool, buildArgs(full));
    }
  },
);

testWithClient("JSON nested far past the limit is refused wherever it is sent", async (client) => {
  await client.createSheet("t", { j: "json" }, [{ j: 1 }]);
  const deep = "[".repeat(200_000) + "]".repeat(200_000);
  const calls: [string, Json][] = [
    ["append_rows", { sheet: "t", rows: `[{"j":${deep}}]` }],
    ["append_rows", { sheet: "t", rows: `[{"j":${deep}}]`, idempotency_key: "k" }],
    ["add_column", { sheet: "t", column: `{"name":"k","type":"json","default":${deep}}` }],
    ["query_rows", { sheet: "t", where: `{"j":{"eq":${deep}}}` }],
    ["query_rows", { sheet: "t", where: deep }],
    ["query_rows", { sheet: "t", columns: deep }],
    ["run_sql", { sql: "SELECT :a", params: `{"a":${deep}}` }],
    ["import", { text: `[{"j":${deep}}]` }],
  ];
  const faults = [];
  for (const [tool, args] of calls) {
    const { error } = await client.call(tool, args);
    if (error?.code !== "validation") faults.push([tool, Object.keys(args).join(), error]);
  }
  assert.deepEqual(faults, []);
});

testWithEnvironment("an idempotency key expires after 30 days", async (environment) => {
  const { run, store } = await openInProcess(environment);
  await run("create_sheet", { name: "t", columns: [{ name: "a" }] });
  const append = async () =>
    (await run("append_rows", { sheet: "t", rows: [{ a: "x" }], idempotency_key: "k" })).data;
  const setAge = (hours: number) =>
    store.driver.write((tx) =>
      tx.run("UPDATE _replies SET at = ?", [new Date(Date.now() - hours * 3.6e6).toISOString()])
    );
  await append();
  await setAge(30 * 24 - 1);
  assert.deepEqual((await append()).ids, [1]);
  await setAge(30 * 24 + 1);
  assert.deepEqual((await append()).ids, [2]);
});

testWithClient("a query that builds a 300 MB value is within the memory limit", async (client) => {
  const sql = "SELECT length(zeroblob(300000000) || 'x') >= 0";
  assert.deepEqual((await client.data("run_sql", { sql })).rows, [[1]]);
}, ENGINE !== "sqlite");

/** A parser that backtracks would take hours over these, and the call would time out. */
testWithClient("a megabyte of one repeated character or pair hangs no parser", async (client) => {
  const types = ["text", "number", "integer", "boolean", "date", "datetime", "json"];
  const columns = Object.fromEntries(types.map((type) => [`a_${type}`, type]));
  await client.createSheet("t", columns, [{ a_text: "x" }], { key_column: "a_text" });
  const units = Deno.env.has("KARDEX_FUZZ_RUNS")
    ? [..." 01a-.,($/:'\"<é\t\n", "1,", "1 ", "a ", "a.", "/*"]
    : [..." 0"];
  const faults = [];
  for (const unit of units) {
    const long = `1${unit.repeat((MEGABYTE / 2 - 2) / unit.length)}x`;
    const calls: [string, Json][] = [
      ...Object.keys(columns).map((
        name,
      ): [string, Json] => ["append_rows", { sheet: "t", rows: [{ [name]: long }] }]),
      ["query_rows", { sheet: "t", where: `a_text=${long}` }],
      ["query_rows", { sheet: "t", where: { [long]: 1 } }],
      ["query_rows", { sheet: long }],
      ["history", { since: long }],
      ["find_rows", { query: long }],
      ["find_duplicates", { sheet: "t", mode: "fuzzy" }],
      ["describe_sheet", { sheet: "t" }],
      ["export", { sheet: "t", format: "markdown" }],
      ["run_sql", { sql: `SELECT ${long}` }],
      ["import", {
        text: `${long}\n\na,b\n${generateLines(2, (index) => `${index},${long}`)}`,
        dry_run: true,
      }],
      ["import", {
        text: `a,b\n${generateLines(30, (index) => `x,${index}.5`)}\ny,"${long.replaceAll('"', '""')}"`,
        dry_run: true,
      }],
    ];
    for (const [tool, args] of calls) {
      const { error } = await client.call(tool, args, { timeout: 30_000 }).catch((error) => ({
        error: { code: "unavailable", message: error.message },
      }));
      if (error?.code === "unavailable") {
        faults.push(`${tool} ${JSON.stringify(args).slice(0, 60)}: ${error.message}`);
      }
    }
  }
  assert.deepEqual(faults, []);
});
