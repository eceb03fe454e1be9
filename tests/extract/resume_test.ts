/** A repeated extraction resumes from the responses of one that was cancelled or failed. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { type TestEnvironment, testWithEnvironment } from "../../evals/harness/environment.ts";
import { waitUntil } from "../../evals/harness/processes.ts";
import { type ModelCall, type Script, startLoopbackProvider } from "./loopback_provider.ts";
import { answerCorrectly, createCorruptingScript, parsePromptRows } from "./scripts.ts";

/** Six batches of 50 rows, which start at worksheet rows 2, 52, 102 and so on. */
const ROWS = Array.from({ length: 300 }, (_, index) => `Part ${index},${index + 1000}`);
const ARGS = { xlsx_path: "parts.csv", columns: [{ name: "item" }, { name: "qty", type: "integer" }] };

function writeParts({ directory }: TestEnvironment, rows: string[]): void {
  Deno.writeTextFileSync(join(directory, ARGS.xlsx_path), ["Item,Qty", ...rows].join("\n"));
}

function getFirstRow({ prompt }: ModelCall): number {
  return parsePromptRows(prompt)[0].number;
}

async function startServer(environment: TestEnvironment, script: Script) {
  writeParts(environment, ROWS);
  const provider = environment.cleanup.use(startLoopbackProvider(script));
  const client = await environment.connectClient({ env: provider.env("anthropic") });
  /** Returns the first row of each model call since the previous use. */
  const takeCalls = () => provider.calls.splice(0).map(getFirstRow).sort((a, b) => a - b);
  return { provider, client, takeCalls };
}

/** Starts an extraction and cancels it when all but its last two batches are finished. The first needs a retry. */
async function cancelExtraction(environment: TestEnvironment, args: object) {
  const released = Promise.withResolvers<void>();
  const dropFirstRow = createCorruptingScript("once", (records) => records.filter(({ _row }) => _row !== 2));
  const server = await startServer(environment, async (call) => {
    if (getFirstRow(call) > 200) await released.promise;
    return dropFirstRow(call);
  });
  await server.client.createSheet("parts", { item: "text", qty: "integer" });
  const controller = new AbortController();
  let finishedRows = 0;
  const pending = server.client.call("extract_records", args, {
    signal: controller.signal,
    onprogress: ({ progress }) => finishedRows = progress,
  });
  await waitUntil(() => finishedRows === 200 && server.provider.calls.length === 7);
  controller.abort();
  await assert.rejects(pending);
  await server.client.ok("list_sheets");
  released.resolve();
  server.takeCalls();
  return server;
}

testWithEnvironment(
  "a cancelled extraction resumes, and a finished one starts again",
  async (environment) => {
    const { client, takeCalls } = await cancelExtraction(environment, ARGS);
    const { data, total } = await client.ok("extract_records", ARGS);
    assert.deepEqual(
      [data.complete, total, data.records[0]],
      [true, 300, { _row: 2, item: "Part 0", qty: 1000 }],
    );
    assert.deepEqual(takeCalls(), [202, 252]);
    await client.ok("extract_records", ARGS);
    assert.equal(takeCalls().length, 7);
  },
);

testWithEnvironment(
  "a resumed extraction into a sheet repeats the batches whose rows changed",
  async (environment) => {
    const args = { xlsx_path: ARGS.xlsx_path, into: "parts" };
    const { client, takeCalls } = await cancelExtraction(environment, args);
    writeParts(environment, ROWS.with(60, "Edited,7"));
    assert.equal((await client.data("extract_records", args)).appended, 300);
    assert.deepEqual(takeCalls(), [52, 202, 252]);
    assert.equal((await client.data("count_rows", { sheet: "parts", where: { item: "Edited" } })).count, 1);
  },
);

testWithEnvironment(
  "after a failure, finished batches are reused and the failed one is requested again",
  async (environment) => {
    const { provider, client, takeCalls } = await startServer(
      environment,
      (call) => getFirstRow(call) === 252 ? { text: "No tool call" } : answerCorrectly(call),
    );
    await client.fails("extract_records", ARGS, "unavailable", "invalid_model_response");
    takeCalls();
    provider.script = answerCorrectly;
    assert.equal((await client.ok("extract_records", ARGS)).total, 300);
    // Two batches had finished before the last one started; the others may have been in flight when it failed.
    const calls = takeCalls();
    assert.ok(calls.includes(252) && calls.length <= 4, String(calls));
  },
);
