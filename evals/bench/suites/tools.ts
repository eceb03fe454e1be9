/** Every store tool at three sizes over stdio, and at one size through every other interface. */
import { DatabaseSync } from "node:sqlite";
import { SheetStore } from "../../../lib/mod.ts";
import { TestServer } from "../../harness/http_server.ts";
import type { Json, TestClient } from "../../harness/client.ts";
import { createCleanEnvironment } from "../../harness/command.ts";
import { type Bench, callTool, getPercentile, measureTime } from "../bench.ts";
import { createJobs } from "../store/every_tool.ts";
import { createInvoices, LEDGER } from "../store/ledger.ts";

const ITERATIONS = 3;
const COMMON_SIZE = 100_000;

/** Calls `tool`, and returns the response's `data`. */
type Call = (tool: string, args: Json) => Promise<Json>;

export async function run(bench: Bench): Promise<void> {
  const sizes = [1000, COMMON_SIZE, ...(bench.quick ? [] : [1_000_000])];
  const bySize: number[][][] = [];
  for (const rows of sizes) {
    await using client = await bench.connectClient(
      await createLoadedDatabase(bench, `stdio-${rows}.db`, rows),
    );
    bySize.push(await timeJobs(rows, createCall(client)));
  }
  const names = Object.keys(createJobs(0));
  bench.printTable(
    `Milliseconds over stdio: the first call in a process, then the median of ${ITERATIONS} more`,
    ["tool", ...sizes.flatMap((rows) => [`${rows} first`, `${rows} later`])],
    names.map((
      name,
      job,
    ) => [name, ...bySize.flatMap((times) => [times[job][0], getWarmMedian(times[job])])]),
  );

  const byInterface = [
    await measureOverHttp(bench),
    await measureOnCommandLine(bench),
    await measureInLibrary(bench),
  ];
  bench.printTable(
    `Median milliseconds on ${COMMON_SIZE} rows`,
    ["tool", "stdio", "HTTP", "command line", "library"],
    names.map((
      name,
      job,
    ) => [name, ...[bySize[1], ...byInterface].map((times) => getWarmMedian(times[job]))]),
  );
  await timeWholeSheetWrites(bench);
}

/** Returns the milliseconds of each iteration, by job. */
async function timeJobs(rows: number, call: Call): Promise<number[][]> {
  const jobs = Object.values(createJobs(rows));
  const times = jobs.map((): number[] => []);
  let previousData: Json;
  for (let iteration = 0; iteration <= ITERATIONS; iteration++) {
    for (const [job, buildRequest] of jobs.entries()) {
      const [tool, args] = buildRequest(iteration, previousData);
      times[job].push(await measureTime(async () => previousData = await call(tool, args)));
    }
  }
  return times;
}

async function measureOverHttp(bench: Bench): Promise<number[][]> {
  const db = await createLoadedDatabase(bench, "http.db", COMMON_SIZE);
  const token = (await bench.runKardex(["token", "create", "bench", "--role", "write", "--db", db])).stdout
    .trim();
  const args = bench.getKardexArgs(["--db", db, "--transport", "streamable-http", "--port", "0"]);
  const options = {
    args,
    cwd: bench.directory,
    clearEnv: true,
    env: createCleanEnvironment(bench.directory),
    stderr: "piped",
  } as const;
  await using server = await TestServer.attach(new Deno.Command(Deno.execPath(), options).spawn());
  return await timeJobs(COMMON_SIZE, createCall(await server.connectClient(token)));
}

async function measureOnCommandLine(bench: Bench): Promise<number[][]> {
  const db = await createLoadedDatabase(bench, "cli.db", COMMON_SIZE);
  return await timeJobs(
    COMMON_SIZE,
    async (tool, args) =>
      JSON.parse((await bench.runKardex(["call", tool, JSON.stringify(args), "--db", db])).stdout).data,
  );
}

async function measureInLibrary(bench: Bench): Promise<number[][]> {
  await using store = await SheetStore.open(await createLoadedDatabase(bench, "library.db", COMMON_SIZE));
  const getMethod = (tool: string): string =>
    tool === "query_rows" ? "query" : tool.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return await timeJobs(
    COMMON_SIZE,
    async (tool, args) => (await (store as Json)[getMethod(tool)](args)).data,
  );
}

/** Times the writes that change, and therefore log, every row. */
async function timeWholeSheetWrites(bench: Bench): Promise<void> {
  const db = await createLoadedDatabase(bench, "whole.db", COMMON_SIZE);
  Deno.copyFileSync(db, bench.getPath("plain.db"));
  using plain = new DatabaseSync(bench.getPath("plain.db"));
  const plainMs = await measureTime(() =>
    plain.exec("UPDATE ledger SET amount = round(amount * 1.1, 2) + 1")
  );

  await using client = await bench.connectClient(db);
  const everyRow = { sheet: LEDGER.name, dry_run: false, expected_count: COMMON_SIZE };
  const writes: [string, string, Json][] = [
    ["computed update", "update_rows", {
      ...everyRow,
      sql: "SELECT _id, round(amount * 1.1, 2) + 1 AS amount FROM ledger",
    }],
    ["change of type", "update_column", { sheet: LEDGER.name, column: "amount", type: "text" }],
    ["delete", "delete_rows", { ...everyRow, where: "_id>0" }],
  ];
  const rows: [string, number, number][] = [];
  for (const [name, tool, args] of writes) {
    let op = 0;
    rows.push([
      name,
      await measureTime(async () => ({ op } = await callTool(client, tool, args))),
      await measureTime(() => callTool(client, "undo", { op })),
    ]);
  }
  bench.printTable(
    `Milliseconds for all ${COMMON_SIZE} rows over stdio; the plain UPDATE takes ${Math.round(plainMs)}`,
    ["write", "time", "its undo"],
    rows,
  );
  const commands = [["check"], ["backup", "copy.db"], ["purge", LEDGER.name, "--where", "_id<=10", "--yes"]];
  const commandRows: [string, number][] = [];
  for (const command of commands) {
    commandRows.push([command[0], (await bench.runKardex([...command, "--db", db])).ms]);
  }
  bench.printTable(
    "Milliseconds for commands on that sheet and its 600,000 logged changes",
    ["command", "time"],
    commandRows,
  );
  bench.checkTarget("Computed update, against 5 times plain SQLite plus a second", rows[0][1], {
    atMost: 5 * plainMs + 1000,
  });
}

async function createLoadedDatabase(bench: Bench, name: string, rows: number): Promise<string> {
  await using store = await SheetStore.open(bench.getPath(name));
  await store.createSheet(LEDGER);
  for (let done = 0; done < rows; done += 10_000) {
    await store.appendRows({
      sheet: LEDGER.name,
      rows: createInvoices(done + 1, Math.min(10_000, rows - done)),
    });
  }
  return bench.getPath(name);
}

function createCall(client: TestClient): Call {
  return (tool, args) => callTool(client, tool, args);
}

function getWarmMedian(iterations: number[]): number {
  return getPercentile(iterations.slice(1), 50);
}
