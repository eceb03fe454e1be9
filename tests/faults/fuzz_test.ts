/** Every input must succeed or fail with a caller error. A crash, a timeout or an internal error fails the test. */
import * as fc from "fast-check";
import { unzipSync, zipSync } from "fflate";
import assert from "node:assert/strict";
import { join } from "node:path";
import { readConfig } from "../../lib/entities/config.ts";
import { declareEntities } from "../../lib/entities/declare.ts";
import { getErrorMessage, KardexError } from "../../lib/errors.ts";
import { checkDatabase } from "../../lib/store/maintenance/check.ts";
import { buildHeaderXml, buildRawXlsx, buildWorkbook, writeFixture } from "../files/import_support.ts";
import type { Json, TestClient } from "../../evals/harness/client.ts";
import { openInProcess } from "../../evals/harness/in_process.ts";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import * as arbitraries from "./arbitraries.ts";
import { CONFIG, ORDER_COLUMNS, seedFixture } from "./fixture.ts";

const RUNS = Number(Deno.env.get("KARDEX_FUZZ_RUNS") ?? 200);
const SEED = Number(Deno.env.get("KARDEX_FUZZ_SEED") ?? 1);
const CALL_TIMEOUT_MS = 60_000;
/** After this many writes, all are undone, so that later calls still find the fixture's sheets and rows. */
const MAX_PENDING_WRITES = 4;
const CELLS = [["code", "amount", "due"], ["A1", 1.5, new Date("2026-01-02")], ["B2", 2, null]];

/** Yields `count` samples of `arbitrary`, generated in separately seeded batches to bound memory. */
async function* generateSamples<T>(arbitrary: fc.Arbitrary<T>, count: number): AsyncIterable<T> {
  for (let done = 0; done < count; done += 200) {
    yield* await fc.sample(arbitrary, { seed: SEED * 1e6 + done, numRuns: Math.min(200, count - done) });
  }
}

/** Makes calls to a real server, and records the shortest call that reproduces each fault. */
class Fuzzer {
  readonly faults = new Map<string, string>();
  accepted = 0;
  refused = 0;
  readonly #writes = new Set<number>();
  #lastOp = 0;

  constructor(readonly client: TestClient) {}

  async call(tool: string, args: Json): Promise<Json> {
    const serialized = `${tool} ${JSON.stringify(args)}`;
    const response = await this.client.call(tool, args, { timeout: CALL_TIMEOUT_MS }).catch((error) =>
      assert.fail(
        `${getErrorMessage(error)}\n${serialized.slice(0, 2000)}\n${this.client.stderr.slice(-2000)}`,
      )
    );
    this[response.ok ? "accepted" : "refused"]++;
    if (response.error?.code === "unavailable") this.#recordFault(response.error.message, serialized);
    if (response.ok && tool !== "history" && response.data?.op > this.#lastOp) {
      this.#writes.add(response.data.op);
    }
    if (this.#writes.size >= MAX_PENDING_WRITES) await this.#undoWrites();
    return response;
  }

  async #undoWrites(): Promise<void> {
    for (const op of [...this.#writes].reverse()) {
      const { data, error } = await this.client.call("undo", { op });
      if (error) this.#recordFault(`The latest write cannot be undone: ${error.message}`, `op ${op}`);
      else this.#lastOp = data.op;
    }
    this.#writes.clear();
  }

  #recordFault(message: string, call: string): void {
    const kind = message.replace(/\d+/g, "N").slice(0, 160);
    if (call.length < (this.faults.get(kind)?.length ?? Infinity)) this.faults.set(kind, call);
  }
}

function testWithFuzzer(
  name: string,
  body: (fuzzer: Fuzzer, environment: TestEnvironment) => Promise<void>,
): void {
  testWithEnvironment(`fuzzing ${name} finds no fault`, async (environment) => {
    const config = writeFixture(environment, "kardex.config.json", JSON.stringify(CONFIG));
    await seedFixture((await openInProcess(environment)).run);
    const fuzzer = new Fuzzer(
      await environment.connectClient({ args: ["--config", config, "--files", environment.directory] }),
    );
    await body(fuzzer, environment);
    const faultReports = [...fuzzer.faults].map(([fault, call]) => `${fault}\n  ${call.slice(0, 700)}`);
    assert.ok(
      faultReports.length === 0,
      `${faultReports.join("\n")}\n\n${fuzzer.client.stderr.slice(0, 4000)}`,
    );
    assert.deepEqual((await checkDatabase(await openInProcess(environment))).problems, []);
    const { accepted, refused } = fuzzer;
    assert.ok(accepted > refused / 10 && refused > 0, `${accepted} calls accepted, and ${refused} refused`);
    if (Deno.env.has("KARDEX_FUZZ_RUNS")) console.log(`${accepted} calls accepted, ${refused} refused`);
  });
}

testWithFuzzer("every tool's arguments", async (fuzzer, environment) => {
  writeFixture(environment, "table.csv", "code,amount,name\nA1,3,Ann\nC9,4.5,Bo\n");
  writeFixture(environment, "book.xlsx", buildWorkbook({ Orders: CELLS }));
  const { tools } = await fuzzer.client.client.listTools();
  const calls = tools.map(({ name, inputSchema }) =>
    fc.tuple(fc.constant(name), arbitraries.createArgumentsArbitrary(inputSchema))
  );
  for await (const [tool, args] of generateSamples(fc.noBias(fc.oneof(...calls)), RUNS * 5)) {
    await fuzzer.call(tool, args);
  }
});

testWithFuzzer("filters", async (fuzzer) => {
  const read = arbitraries.sheetName.chain((sheet) =>
    fc.record(
      { sheet: fc.constant(sheet), where: arbitraries.createFilterArbitrary(sheet), as_of: fc.constant(5) },
      { requiredKeys: ["sheet", "where"] },
    )
  );
  for await (const args of generateSamples(read, RUNS * 2)) await fuzzer.call("query_rows", args);
});

testWithFuzzer("bulk writes", async (fuzzer) => {
  for await (const [tool, args] of generateSamples(arbitraries.bulkWrite, RUNS)) {
    const { ok, data } = await fuzzer.call(tool, args);
    if (ok) await fuzzer.call(tool, { ...args, dry_run: false, expected_count: data.matched });
  }
});

testWithFuzzer("values", async (fuzzer) => {
  const sheet = "orders";
  const cells = generateSamples(fc.tuple(fc.constantFrom(...ORDER_COLUMNS), arbitraries.value), RUNS);
  for await (const [{ name }, value] of cells) {
    const { ok } = await fuzzer.call("append_rows", { sheet, rows: [{ [name]: value }, { [name]: value }] });
    if (!ok) continue;
    await fuzzer.call("describe_sheet", { sheet });
    await fuzzer.call("count_rows", { sheet, group_by: [name], sum: ["amount", "weight", "count"] });
    await fuzzer.call("export", { sheet, path: "out.xlsx", overwrite: true });
  }
});

testWithFuzzer("table detection", async (fuzzer, environment) => {
  for await (const text of generateSamples(arbitraries.tableText, RUNS)) {
    await fuzzer.call("import", { text, dry_run: true });
    await fuzzer.call("compress_spreadsheet", { xlsx_path: writeFixture(environment, "table.csv", text) });
  }
});

testWithFuzzer("workbooks", async (fuzzer, environment) => {
  const sheet = `<dimension ref="A1:C3"/><sheetData>${buildHeaderXml("a", "b", "c")}
    <row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2" s="1"><v>46000.5</v></c><c r="C2" t="b"><v>1</v></c></row>
    <row r="3"><c r="B3" s="2"><v>0.25</v></c></row></sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>`;
  const parts = unzipSync(
    buildRawXlsx(sheet, { formats: ["yyyy-mm-dd hh:mm", "0.0%"], strings: "<si><t>x</t></si>" }),
  );
  const corruptPart = (name: string) =>
    arbitraries.createCorruptionArbitrary(parts[name]).map((xml) => zipSync({ ...parts, [name]: xml }));
  const files = fc.oneof(
    { arbitrary: corruptPart("xl/one.xml"), weight: 8 },
    ...Object.keys(parts).map(corruptPart),
    ...(["xlsx", "biff8", "ods"] as const).map((type) =>
      arbitraries.createCorruptionArbitrary(buildWorkbook({ Orders: CELLS }, type))
    ),
  );
  for await (const bytes of generateSamples(files, RUNS / 2)) {
    const path = writeFixture(environment, "book.xlsx", bytes);
    await fuzzer.call("import", { path, dry_run: true });
    await fuzzer.call("compress_spreadsheet", { xlsx_path: path });
  }
});

testWithEnvironment(
  "fuzzing the config finds no fault, and a config that is refused changes nothing",
  async (environment) => {
    const kardex = await openInProcess(environment);
    await seedFixture(kardex.run);
    const declare = async (text: string) =>
      await declareEntities(
        kardex,
        readConfig(join(environment.directory, writeFixture(environment, "config.json", text))),
      );
    const countChanges = async () => (await kardex.run("history", { limit: 1 })).total;
    await declare(JSON.stringify(CONFIG));
    await kardex.run("append_rows", { sheet: "users", rows: [{ id: "u1", age: 1 }] });

    let accepted = 0;
    for await (const text of generateSamples(arbitraries.configText, RUNS)) {
      const before = await countChanges();
      await declare(text).then(() => accepted++, async (error) => {
        assert.ok(error instanceof KardexError && error.code !== "unavailable", `${error.stack}\n${text}`);
        assert.equal(await countChanges(), before, text);
      });
    }
    assert.ok(accepted > 0);
    assert.deepEqual((await checkDatabase(kardex)).problems, []);
  },
);
