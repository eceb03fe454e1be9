/** `match_rows` through stdio, against RapidFuzz's `cdist` extrapolated from a sample of the rows. */
import { fileURLToPath } from "node:url";
import { type ColumnKind, COMPANIES, generateSet, PEOPLE } from "../../names/generated.ts";
import type { NameSet } from "../../names/sets.ts";
import { type Bench, callTool, measureTime, readMemoryMb } from "../bench.ts";
import { getPeerProgram } from "../peers.ts";

const PEER_SCRIPT = fileURLToPath(new URL("../names/join_with_rapidfuzz.py", import.meta.url));
const PEER_QUERY_COUNT = 500;
const PEER_SCORERS = ["WRatio", "Jaro-Winkler", "ratio"];
/** The scorer of RapidFuzz's `extract`, and the only one of the three that allows for word order and partial names. */
const TARGET_SCORER = "WRatio";
const TARGET_ROW_COUNT = 100_000;
/** Differs from the seeds of the sets that the models were fitted on. */
const SEED = 2718;

/** Returns the extrapolated seconds of `cdist` for all the queries of `set`, by scorer. */
async function estimatePeerSeconds(bench: Bench, { values, queries }: NameSet): Promise<number[]> {
  const input = bench.getPath("join.json");
  const sample = queries.slice(0, PEER_QUERY_COUNT).map(({ q }) => q);
  Deno.writeTextFileSync(input, JSON.stringify({ values, queries: sample }));
  const secondsPerQuery = JSON.parse(
    (await bench.runProgram(await getPeerProgram("python"), [PEER_SCRIPT, input])).stdout,
  );
  return PEER_SCORERS.map((scorer) => secondsPerQuery[scorer] * queries.length);
}

/** Times a dry run that writes each row's match, on a new server. */
async function measureJoin(
  bench: Bench,
  { name, values, queries }: NameSet,
): Promise<[seconds: number, peakMb: number | null]> {
  const db = bench.getPath(`${name}.db`);
  {
    await using loader = await bench.connectClient(db);
    await loader.createSheet("master", { name: "text" }, values.map((name) => ({ name })));
    await loader.createSheet("source", { name: "text" }, queries.map(({ q }) => ({ name: q })));
  }
  await using client = await bench.connectClient(db);
  const args = {
    sheet: "source",
    against: "master",
    on: [{ column: "name" }],
    set: { name: "against.name" },
  };
  const milliseconds = await measureTime(() => callTool(client, "match_rows", args));
  return [milliseconds / 1000, readMemoryMb(client.pid, "peak")];
}

async function measureKind(bench: Bench, kind: ColumnKind): Promise<(string | number | null)[][]> {
  const tableRows = [];
  const secondsPerRow: number[] = [];
  for (const rowCount of bench.quick ? [2500, 5000] : [25_000, TARGET_ROW_COUNT]) {
    const set = generateSet(kind, rowCount, rowCount, SEED);
    const [seconds, peakMb] = await measureJoin(bench, set);
    const peerSeconds = await estimatePeerSeconds(bench, set);
    tableRows.push([set.name, seconds, peakMb, ...peerSeconds.flatMap((each) => [each, each / seconds])]);
    secondsPerRow.push(seconds / rowCount);
    if (rowCount !== TARGET_ROW_COUNT) continue;
    const speedUp = peerSeconds[PEER_SCORERS.indexOf(TARGET_SCORER)] / seconds;
    bench.checkTarget(`${set.name}, speed-up over cdist with ${TARGET_SCORER}`, speedUp, { atLeast: 10 });
    if (peakMb) bench.checkTarget(`${set.name}, peak MB`, peakMb, { atMost: 1000 });
    const growth = seconds / rowCount / secondsPerRow[0];
    bench.checkTarget(`${kind.name}, growth of the time per row with 4 times the rows`, growth, {
      atMost: 2,
    });
  }
  return tableRows;
}

export async function run(bench: Bench): Promise<void> {
  bench.printTable(
    "match_rows, with as many misspelt rows as names, in seconds",
    ["names", "kardex", "peak MB", ...PEER_SCORERS.flatMap((scorer) => [`cdist, ${scorer}`, "speed-up"])],
    [...await measureKind(bench, PEOPLE), ...await measureKind(bench, COMPANIES)],
  );
}
