/** Measures throughput and p99 latency over Streamable HTTP, compared with dbhub on the same engine. */
import type { CellValue } from "../../../lib/values/mod.ts";
import { HAS_POSTGRES, startCluster } from "../../harness/postgres.ts";
import { type Bench, getPercentile } from "../bench.ts";
import { type BenchmarkTarget, ROWS, startDbhubTarget, startKardexTarget } from "../http/targets.ts";
import { measureTenants } from "../http/tenants.ts";
import { measureGrowth } from "../http/growth.ts";
import { LoadStats } from "../http/load.ts";

interface Load {
  name: string;
  clients: number;
  /** The number of writes in every ten calls. The rest are lookups by key. */
  writes: number;
  legacy?: boolean;
  /** Whether it must reach twice dbhub's rate. */
  target?: boolean;
}

const LOADS: Load[] = [
  { name: "80% lookups, 20% writes", clients: 32, writes: 2, target: true },
  { name: "the same, 2025 protocol", clients: 32, writes: 2, legacy: true, target: true },
  { name: "50% lookups, 50% writes", clients: 32, writes: 5 },
  { name: "lookups", clients: 32, writes: 0 },
  { name: "writes", clients: 32, writes: 10 },
  { name: "80% lookups, one client", clients: 1, writes: 2 },
];
const ROUNDS = 3;

export async function run(bench: Bench): Promise<void> {
  await compareTargets(bench, "SQLite", bench.getPath("kardex.db"));
  if (!HAS_POSTGRES) return console.log("PostgreSQL is not installed, so it was not measured.");
  await using cluster = await startCluster({ durable: true });
  await compareTargets(bench, "PostgreSQL", cluster.url, cluster.url);
  await measureGrowth(bench, cluster.url);
  await measureTenants(bench, cluster.url);
}

async function compareTargets(bench: Bench, engine: string, db: string, peerUrl?: string): Promise<void> {
  await using kardex = await startKardexTarget(bench, db);
  await using dbhub = await startDbhubTarget(bench, peerUrl);
  const roundMs = bench.quick ? 300 : 1500;
  for (const warmUp of LOADS.slice(0, 2)) await measureLoad([kardex, dbhub], warmUp, roundMs);

  const rows: CellValue[][] = [];
  const targets: [string, number][] = [];
  for (const load of LOADS) {
    const loadStats = await measureLoad([kardex, dbhub], load, roundMs);
    const ratio = loadStats[0].callsPerSecond / loadStats[1].callsPerSecond;
    const figures = loadStats.flatMap((
      each,
    ) => [each.callsPerSecond, getPercentile(each.latencies, 99), each.cpuMsPerCall]);
    rows.push([load.name, load.clients, ...figures, ratio]);
    if (load.target) targets.push([`Ratio to dbhub's throughput on ${engine}, ${load.name}`, ratio]);
  }
  const headings = [kardex, dbhub].flatMap(({ name }) => [`${name} calls/s`, "p99 ms", "CPU ms per call"]);
  bench.printTable(`HTTP on ${engine}, ${ROWS} rows`, ["load", "clients", ...headings, "ratio"], rows);
  for (const [label, ratio] of targets) bench.checkTarget(label, ratio, { atLeast: 2 });
}

/** Runs `load` on `targets` in interleaved rounds, so that system noise affects them equally. */
async function measureLoad(targets: BenchmarkTarget[], load: Load, roundMs: number): Promise<LoadStats[]> {
  const { clients, writes, legacy = false } = load;
  const loadStats = targets.map(() => new LoadStats());
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, target] of targets.entries()) {
      let calls = 0;
      const createRequest =
        () => (calls++ * writes % 10 < writes
          ? target.buildAppendRequest(legacy)
          : target.buildLookupRequest(legacy));
      await loadStats[index].runLoad(target, clients, roundMs, createRequest);
    }
  }
  return loadStats;
}
