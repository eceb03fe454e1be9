/** What the Google Sheets mirror costs: requests for bulk changes, and the latency of writes beside it. */
import { setTimeout as sleep } from "node:timers/promises";
import { createErrorResponse, FakeGoogle } from "../../harness/fake_google/server.ts";
import type { TestClient } from "../../harness/client.ts";
import { type Bench, callTool, getPercentile, measureTime } from "../bench.ts";

const BULK_ROWS = 10_000;
const MAX_REQUESTS = 9;
const MAX_SLOWDOWN = 1.2;
/** The modes take turns of this many writes, so that all meet the same moments of the disk and the machine. */
const WRITES_PER_ROUND = 20;
const COLUMNS = { name: "text", city: "text", amount: "number", day: "date", paid: "boolean" };

export async function run(bench: Bench): Promise<void> {
  await measureBulkChanges(bench, BULK_ROWS);
  if (!bench.quick) await measureBulkChanges(bench, 10 * BULK_ROWS);
  for (const rows of [100, BULK_ROWS]) await measureWriteLatency(bench, rows);
}

function createRows(count: number): Record<string, unknown>[] {
  return Array.from({ length: count }, (_, index) => ({
    name: `Customer ${index}`,
    city: `City ${index % 97}`,
    amount: index * 1.25,
    day: `2026-0${1 + index % 9}-${10 + index % 18}`,
    paid: index % 3 === 0,
  }));
}

function startGoogle(bench: Bench, name: string): Promise<FakeGoogle> {
  Deno.mkdirSync(bench.getPath(name));
  return FakeGoogle.start(bench.getPath(name));
}

async function createMirroredSheet(agent: TestClient, rows: number): Promise<void> {
  await agent.createSheet("orders", COLUMNS, createRows(rows));
  await agent.ok("annotate", { sheet: "orders", mirror: true });
}

/** Every request of `kardex sync` counts, the sign-in included. */
async function measureBulkChanges(bench: Bench, count: number): Promise<void> {
  await using google = await startGoogle(bench, `bulk-${count}`);
  const db = bench.getPath(`bulk-${count}.db`);
  await using agent = await bench.connectClient(db);
  const sync = () => bench.runKardex(["sync", "--db", db], google.env);
  await createMirroredSheet(agent, 0);
  await sync();

  const sql = "SELECT _id, amount + 1 AS amount, city || ' North' AS city FROM orders";
  const rows = createRows(count);
  const changes = {
    appended: async () => {
      for (let start = 0; start < count; start += BULK_ROWS) {
        await agent.ok("append_rows", { sheet: "orders", rows: rows.slice(start, start + BULK_ROWS) });
      }
    },
    updated: () => agent.ok("update_rows", { sheet: "orders", sql, dry_run: false, expected_count: count }),
  };
  const table = [];
  for (const [name, change] of Object.entries(changes)) {
    await change();
    google.calls.length = 0;
    const { ms, peakMb } = await sync();
    if (google.spreadsheet.tab("orders").records().length !== count) throw new Error("Rows are missing.");
    table.push([
      name,
      google.calls.length,
      Math.max(...google.calls.map(({ bytes }) => bytes)) / 1e6,
      ms,
      peakMb,
    ]);
    if (count === BULK_ROWS) {
      bench.checkTarget(`Requests for ${count} ${name} rows`, google.calls.length, { atMost: MAX_REQUESTS });
    }
  }
  bench.printTable(`kardex sync of ${count} rows, to a loopback server`, [
    "rows",
    "requests",
    "largest MB",
    "ms",
    "peak MB",
  ], table);
}

async function measureWriteLatency(bench: Bench, rows: number): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const [up, down] = [
    stack.use(await startGoogle(bench, `up-${rows}`)),
    stack.use(await startGoogle(bench, `down-${rows}`)),
  ];
  const modes = [];
  for (const [name, env] of Object.entries({ "local": {}, "mirror on": up.env, "Google down": down.env })) {
    const agent = stack.use(await bench.connectClient(bench.getPath(`${name}-${rows}.db`), [], env));
    await createMirroredSheet(agent, rows);
    while (name !== "local" && (await agent.data("get_sync_status")).outbox.pending > 0) await sleep(100);
    modes.push({ name, agent, times: [] as number[] });
  }
  down.intercept = () => createErrorResponse(503, "The service is currently unavailable.");
  up.calls.length = 0;

  // Long enough for the mirror to run several rounds beside the writes.
  const end = Date.now() + (bench.quick ? 10_000 : 30_000);
  for (let iteration = 0; Date.now() < end; iteration += WRITES_PER_ROUND) {
    for (const { agent, times } of modes) {
      for (let round = iteration; round < iteration + WRITES_PER_ROUND; round++) {
        const changes = [{ _id: 1 + round * 7919 % rows, amount: -round - 1 }];
        const args = { sheet: "orders", rows: changes, dry_run: false, expected_count: 1 };
        times.push(
          await measureTime(() => callTool(agent, "update_rows", args)),
        );
      }
    }
  }

  const batches = up.calls.filter(({ items }) => items.some((request) => request.duplicateSheet)).length;
  const figures = modes.map(({ name, times }) => ({
    name,
    median: getPercentile(times, 50),
    mean: times.reduce((sum, time) => sum + time) / times.length,
    p99: getPercentile(times, 99),
    worst: getPercentile(times, 100),
  }));
  bench.printTable(
    `Updating one of ${rows} rows over stdio, in ms (${
      modes[0].times.length
    } writes each; ${batches} batches sent meanwhile)`,
    ["mode", "median", "mean", "p99", "worst"],
    figures.map(Object.values),
  );
  for (const { name, median, mean } of figures.slice(1)) {
    bench.checkTarget(`Median write, ${name}, ${rows} rows, against local`, median / figures[0].median, {
      atMost: MAX_SLOWDOWN,
    });
    bench.checkTarget(`Mean write, ${name}, ${rows} rows, against local`, mean / figures[0].mean, {
      atMost: MAX_SLOWDOWN,
    });
  }
}
