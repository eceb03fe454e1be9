/** Import against `sqlite3 .import` and openpyxl, and what other callers feel meanwhile. */
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { SheetStore } from "../../../lib/mod.ts";
import type { TestClient } from "../../harness/client.ts";
import { buildDealerGroupWorkbook } from "../../examples/workbooks.ts";
import {
  type Bench,
  callTool,
  getPercentile,
  measureMedianMs,
  type Measurement,
  measureTime,
} from "../bench.ts";
import { writeCsv, writeWorkbook } from "../import/inputs.ts";
import { getPeerProgram } from "../peers.ts";

const OPENPYXL = fileURLToPath(new URL("../import/read_with_openpyxl.py", import.meta.url));
/** The last two go into the sheets that the first two made, which hold half of their rows already. */
const IMPORTS: [kind: string, args: Record<string, unknown>][] = [
  ["a new sheet", { path: "large.csv", sheet: "plain" }],
  ["a new sheet with a key", { path: "large.csv", sheet: "keyed", key_column: "reference" }],
  ["skipping known keys", { path: "overlapping.csv", sheet: "keyed", on_duplicate: "skip" }],
  ["skipping by match_on", {
    path: "overlapping.csv",
    sheet: "plain",
    on_duplicate: "skip",
    match_on: ["date", "customer", "amount"],
  }],
];

const getLargeRowCount = (bench: Bench): number => bench.quick ? 200_000 : 1_000_000;

export async function run(bench: Bench): Promise<void> {
  await compareWithSqlite(bench);
  await compareWithOpenpyxl(bench);
  await measureSmallWorkbook(bench);
  await measureConcurrentWrites(bench);
}

async function compareWithSqlite(bench: Bench): Promise<void> {
  const sqlite = await getPeerProgram("sqlite3");
  const large = getLargeRowCount(bench);
  const inputs = [
    { file: "small.csv", rows: 10_000, continental: false },
    { file: "large.csv", rows: large, continental: false },
    { file: "continental.csv", rows: large, continental: true },
  ];
  const results = [];
  for (const { file, rows, continental } of inputs) {
    await writeCsv(bench.getPath(file), rows, { continental });
    const kardexResult = await measureMedianRun(bench, (db) => importWithCommand(bench, file, db, rows));
    const separator = `.separator "${continental ? ";" : ","}"`;
    const peerResult = await measureMedianRun(
      bench,
      (db) => bench.runProgram(sqlite, [db, ".mode csv", separator, `.import ${file} payments`]),
    );
    results.push({
      file,
      rows,
      ours: kardexResult,
      theirs: peerResult,
      ratio: kardexResult.ms / peerResult.ms,
    });
  }
  bench.printTable(
    "CSV of 8 columns, on the command line",
    ["file", "rows", "kardex ms", "peak MB", "sqlite3 ms", "ratio"],
    results.map((
      { file, rows, ours: kardexResult, theirs: peerResult, ratio },
    ) => [file, rows, kardexResult.ms, kardexResult.peakMb, peerResult.ms, ratio]),
  );
  for (const { file, ratio, ours: kardexResult } of results.slice(1)) {
    bench.checkTarget(`${file}, times sqlite3 .import`, ratio, { atMost: 3 });
    if (kardexResult.peakMb !== null) {
      bench.checkTarget(`${file}, peak MB`, kardexResult.peakMb, { atMost: 300 });
    }
  }
}

async function compareWithOpenpyxl(bench: Bench): Promise<void> {
  const python = await getPeerProgram("python");
  const rows = bench.quick ? 20_000 : 100_000;
  await writeWorkbook(bench.getPath("payments.xlsx"), rows);
  const kardexResult = await measureMedianRun(
    bench,
    (db) => importWithCommand(bench, "payments.xlsx", db, rows),
  );
  // One run is long enough to average out noise.
  const peerResult = await bench.runProgram(python, [OPENPYXL, "payments.xlsx"]);
  assert.equal(Number(peerResult.stdout), rows + 1);
  bench.printTable("Workbook of 10 columns, on the command line", [
    "rows",
    "kardex import ms",
    "peak MB",
    "openpyxl read ms",
  ], [
    [rows, kardexResult.ms, kardexResult.peakMb, peerResult.ms],
  ]);
  bench.checkTarget("workbook, speed-up over openpyxl", peerResult.ms / kardexResult.ms, { atLeast: 1.5 });
}

async function measureSmallWorkbook(bench: Bench): Promise<void> {
  const { bytes, orders } = await buildDealerGroupWorkbook();
  const path = bench.getPath("dealers.xlsx");
  await Deno.writeFile(path, bytes);
  await using store = await SheetStore.open(bench.getPath("dealers-library.db"));
  await using agent = await bench.connectClient(bench.getPath("dealers-stdio.db"));
  // The SDK negotiates with a throwaway process and then starts the server, so its first request waits for that start.
  const start = await measureTime(() => agent.client.listTools());
  const call = (): Promise<unknown> => callTool(agent, "import", { path });
  const [first, later] = [await measureTime(call), await measureMedianMs(5, call)];
  const library = await measureMedianMs(5, () => store.importFile({ path }));
  const command = await measureMedianRun(bench, (db) => importWithCommand(bench, path, db, orders.length));
  bench.printTable("The messy example workbook, in ms", [
    "stdio, start and tools/list",
    "stdio, first call",
    "stdio, later",
    "library",
    "command line",
  ], [
    [start, first, later, library, command.ms],
  ]);
  bench.checkTarget("messy example, first call over stdio, ms", first, { atMost: 500 });
}

async function measureConcurrentWrites(bench: Bench): Promise<void> {
  const db = bench.getPath("shared.db");
  await using importer = await bench.connectClient(db);
  await using other = await bench.connectClient(db);
  await importer.createSheet("notes", { note: "text" });
  const rows = getLargeRowCount(bench);
  await writeCsv(bench.getPath("overlapping.csv"), rows, { firstRow: rows / 2 });

  const table = [];
  for (const [kind, args] of IMPORTS) {
    let isDone = false;
    const importing = measureTime(async () => {
      const { ok, error } = await importer.call("import", args, { timeout: 600_000 });
      assert.ok(ok, JSON.stringify(error));
    }).finally(() => isDone = true);
    const waits = await Promise.all([importer, other].map((agent) => appendUntil(agent, () => isDone)));
    table.push([
      kind,
      await importing,
      ...waits.flatMap((times) => [getPercentile(times, 50), getPercentile(times, 100)]),
    ]);
  }
  bench.printTable(
    `Appends by other callers while ${rows} rows are imported over stdio, in ms`,
    ["import", "takes", "same process, median", "longest", "another process, median", "longest"],
    table,
  );
}

async function appendUntil(agent: TestClient, isDone: () => boolean): Promise<number[]> {
  const times: number[] = [];
  while (!isDone()) {
    times.push(
      await measureTime(() => agent.ok("append_rows", { sheet: "notes", rows: [{ note: "meanwhile" }] })),
    );
    await new Promise((resume) => setTimeout(resume, 20));
  }
  return times;
}

async function importWithCommand(bench: Bench, file: string, db: string, rows: number): Promise<Measurement> {
  const measured = await bench.runKardex(["import", file, "--db", db, "--json"]);
  assert.equal(JSON.parse(measured.stdout).data.sheets[0].rows, rows);
  return measured;
}

/** The middle of three runs, each on a new database. */
async function measureMedianRun(
  bench: Bench,
  work: (db: string) => Promise<Measurement>,
): Promise<Measurement> {
  const runs: Measurement[] = [];
  for (let iteration = 0; iteration < 3; iteration++) {
    const directory = await Deno.makeTempDir({ dir: bench.directory });
    runs.push(await work(`${directory}/iteration.db`));
    await Deno.remove(directory, { recursive: true });
  }
  return runs.sort((a, b) => a.ms - b.ms)[1];
}
