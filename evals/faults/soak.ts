/** Mixed calls to two servers that share a database. The row count is constant, while the log grows. */
import assert from "node:assert/strict";
import type { Json } from "../harness/client.ts";
import { type Bench, getPercentile, readMemoryMb } from "../bench/bench.ts";
import { createInvoice, createInvoices, hashIndex, LEDGER, STATUSES } from "../bench/store/ledger.ts";
import type { SoakServer, SoakTransport } from "./soak_transports.ts";

const QUICK_CALL_COUNT = 20_000;
const SERVER_COUNT = 2;
const ROW_COUNT = 2000;
const ROWS_READ_PER_ITERATION = 19;
const INTERVAL_COUNT = 10;
const MAX_MEMORY_GROWTH = 1.15;
const MAX_WAL_MB = 45;
const sheet = LEDGER.name;

interface Sample {
  interval: number;
  memoryMb: number;
  walMb: number;
}

export async function runSoakTest(bench: Bench, transport: SoakTransport): Promise<void> {
  const calls = bench.quick ? QUICK_CALL_COUNT : transport.callCount;
  const db = bench.getPath(`soak_${transport.name}.db`);
  await using cleanup = new AsyncDisposableStack();
  const servers: SoakServer[] = [];
  while (servers.length < SERVER_COUNT) servers.push(cleanup.use(await transport.startServer(bench, db)));
  await callTool(servers[0], "create_sheet", LEDGER);
  await callTool(servers[0], "append_rows", { sheet, rows: createInvoices(0, ROW_COUNT) });

  const samples: Sample[] = [];
  let [completedCalls, iterationCount, lastReportedInterval] = [0, 0, 0];
  const runClient = async (server: SoakServer): Promise<void> => {
    while (completedCalls < calls) {
      const interval = Math.floor(completedCalls / calls * INTERVAL_COUNT);
      if (interval > lastReportedInterval) {
        console.log(`${(lastReportedInterval = interval) * calls / INTERVAL_COUNT} calls made`);
      }
      const count = await runIteration(server, iterationCount++);
      completedCalls += count;
      const walMb = Deno.statSync(`${db}-wal`).size / 2 ** 20;
      samples.push({ interval, memoryMb: readMemoryMb(server.pid, "now") ?? NaN, walMb });
    }
  };
  await Promise.all(
    servers.flatMap((server) => Array.from({ length: transport.clientsPerServer }, () => runClient(server))),
  );
  assert.equal((await callTool(servers[0], "count_rows", { sheet })).rows, ROW_COUNT);
  await bench.runKardex(["check", "--db", db]);

  const intervals = Array.from({ length: INTERVAL_COUNT }, (_, interval) => {
    const intervalSamples = samples.filter((sample) => sample.interval === interval);
    return {
      memory: getPercentile(intervalSamples.map((sample) => sample.memoryMb), 50),
      wal: getPercentile(intervalSamples.map((sample) => sample.walMb), 100),
    };
  });
  bench.printTable(
    `${completedCalls} calls, leaving a database of ${Math.round(Deno.statSync(db).size / 2 ** 20)} MB`,
    ["calls", "median memory of a server, MB", "largest WAL, MB"],
    intervals.map(({ memory, wal }, interval) => [(interval + 1) * calls / INTERVAL_COUNT, memory, wal]),
  );
  // The first half is a warm-up, in which the page cache and the heap grow.
  const growth = intervals[INTERVAL_COUNT - 1].memory / intervals[INTERVAL_COUNT / 2 - 1].memory;
  // A quick run ends during the warm-up.
  if (!bench.quick) {
    bench.checkTarget("Ratio of final memory to memory at the midpoint", growth, {
      atMost: MAX_MEMORY_GROWTH,
    });
  }
  bench.checkTarget("Largest WAL, MB", Math.max(...intervals.map(({ wal }) => wal)), { atMost: MAX_WAL_MB });
}

/** Returns the data of a call that must succeed or, if `expectedCode` is given, fail with it. */
async function callTool(
  server: SoakServer,
  tool: string,
  args: object,
  expectedCode?: string,
): Promise<Json> {
  const { data, error } = await server.callTool(`kardex_${tool}`, args);
  assert.equal(error?.code, expectedCode, `${tool}: ${JSON.stringify(error)}`);
  return data;
}

/**
 * Appends, updates and deletes one row, interleaved with reads and invalid calls. Each `iteration` uses new values, so
 * that an unbounded cache would grow. Returns the number of calls.
 */
async function runIteration(server: SoakServer, iteration: number): Promise<number> {
  let calls = 0;
  const call = (tool: string, args: object, expectedCode?: string): Promise<Json> => {
    calls++;
    return callTool(server, tool, args, expectedCode);
  };
  const row = createInvoice(ROW_COUNT + iteration);
  const append = { sheet, rows: [row], idempotency_key: row.code };
  const [id] = (await call("append_rows", append)).ids;
  await call("append_rows", append);
  const update = { sheet, id, values: { vendor: `${row.vendor} ${iteration}` }, expected_version: 1 };
  const { op } = await call("update_row", update);
  await call("update_row", update, "conflict");
  await call("append_rows", { sheet, rows: [{ amount: `${iteration} apples` }] }, "validation");

  const rowIndexes = Array.from(
    { length: ROWS_READ_PER_ITERATION },
    (_, read) => hashIndex(iteration, read, ROW_COUNT),
  );
  await Promise.all(rowIndexes.flatMap((rowIndex) => [
    call("get_row", { sheet, id: rowIndex + 1 }),
    call("query_rows", { sheet, where: { code: createInvoice(rowIndex).code } }),
  ]));
  const status = STATUSES[iteration % STATUSES.length];
  await call("query_rows", { sheet, where: { status, amount: { gte: row.amount } }, limit: 10 });
  await call("count_rows", { sheet, where: { due: { lt: row.due } }, sum: ["amount"] });
  await call("resolve_values", { sheet, column: "vendor", values: [row.vendor.slice(1)] });
  await call("history", { sheet, row_id: id });
  await call("run_sql", { sql: `SELECT vendor, ${iteration} FROM ${sheet} WHERE _id = ${id}` });
  if (iteration % 101 === 0) {
    await call("query_rows", { sheet, as_of: op, limit: 10 });
    await call("describe_sheet", { sheet });
    await call("find_rows", { query: row.vendor });
    await call("export", { sheet, where: { vendor: row.vendor } });
  }

  await call("undo", { op });
  await call("delete_rows", { sheet, where: { _id: id }, dry_run: false, expected_count: 1 });
  return calls;
}
