/** How long each tool takes on a large sheet of mostly distinct, accented text, and how long it makes another caller wait. */
import { DatabaseSync } from "node:sqlite";
import { type Bench, callTool, measureTime, readMemoryMb } from "../bench.ts";
import { createPeopleDatabase, listJobs } from "../scale/people.ts";
import { measureWithPolling } from "../polling.ts";

/** Sorting takes n log n time, which makes ten times the rows about twelve times as slow. */
const MAX_GROWTH = 15;
/** A shorter time is mostly fixed costs and noise. */
const MIN_COMPARED_MS = 100;

interface Timing {
  ms: number;
  sqlMs: number | null;
  longestWaitMs: number;
}

export async function run(bench: Bench): Promise<void> {
  const rowCount = bench.quick ? 100_000 : 1_000_000;
  const [small, large] = [await timeJobs(bench, rowCount / 10), await timeJobs(bench, rowCount)];
  const names = listJobs(rowCount).map(([name]) => name);
  const sqlRatios = large.timings.map(({ ms, sqlMs }) => sqlMs && ms / sqlMs);
  const growths = large.timings.map(({ ms }, job) => ms / Math.max(MIN_COMPARED_MS, small.timings[job].ms));
  const waits = large.timings.map(({ longestWaitMs }) => longestWaitMs);
  bench.printTable(
    "First calls",
    [
      "job",
      `ms, ${rowCount / 10} rows`,
      `ms, ${rowCount} rows`,
      "times SQL",
      "longest wait of another read, ms",
    ],
    names.map((
      name,
      job,
    ) => [name, small.timings[job].ms, large.timings[job].ms, sqlRatios[job], waits[job]]),
  );
  bench.printTable(
    "Peak memory, MB",
    [`${rowCount / 10} rows`, `${rowCount} rows`],
    [[small.peakMb, large.peakMb]],
  );
  bench.checkTarget("Longest wait of another read, ms", Math.max(...waits), { atMost: 100 });
  bench.checkTarget("Slowest read against hand-written SQL", Math.max(...sqlRatios.map(Number)), {
    atMost: 1.5,
  });
  bench.checkTarget("Largest growth in time at 10 times the rows", Math.max(...growths), {
    atMost: MAX_GROWTH,
  });
}

async function timeJobs(
  bench: Bench,
  rowCount: number,
): Promise<{ timings: Timing[]; peakMb: number | null }> {
  const db = await createPeopleDatabase(bench, rowCount);
  Deno.copyFileSync(db, bench.getPath("plain.db"));
  using plain = new DatabaseSync(bench.getPath("plain.db"));
  // On a slow machine, a statement that exceeds the default timeout should be timed rather than end the run.
  await using client = await bench.connectClient(db, ["--files", bench.directory, "--sql-timeout", "120"]);
  await callTool(client, "import", { sheet: "notes", text: "note\nfirst" });

  const timings: Timing[] = [];
  for (const [, tool, args, sql] of listJobs(rowCount)) {
    const sqlMs = sql === undefined ? null : await measureTime(() => plain.prepare(sql).all());
    timings.push({ sqlMs, ...await measureWithPolling(client, "notes", () => callTool(client, tool, args)) });
  }
  return { timings, peakMb: readMemoryMb(client.pid, "peak") };
}
