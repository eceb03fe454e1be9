/** Fuzzy lookups through stdio against RapidFuzz's scan, and over many sheets. */
import { fileURLToPath } from "node:url";
import { COMPANIES, generateSet, PEOPLE } from "../../names/generated.ts";
import type { NameSet } from "../../names/sets.ts";
import { type Bench, callTool, getPercentile, measureMedianMs, measureTime, readMemoryMb } from "../bench.ts";
import { getPeerProgram } from "../peers.ts";
import { measureWithPolling } from "../polling.ts";

const PEER_SCRIPT = fileURLToPath(new URL("../names/scan_with_rapidfuzz.py", import.meta.url));
const QUERIES = 300;
const PEER_QUERIES = 15;
const ROWS_PER_SHEET = 10;
const WRITES = 50;
const REQUIRED_SPEED_UP = new Map([[100_000, 5], [1_000_000, 20]]);
/** Not one that the matcher's model was fitted on. */
const SEED = 2718;

async function measureRapidFuzzMs(bench: Bench, { values, queries }: NameSet): Promise<number> {
  const input = bench.getPath("names.json");
  Deno.writeTextFileSync(
    input,
    JSON.stringify({ values, queries: queries.slice(0, PEER_QUERIES).map(({ q }) => q) }),
  );
  return Number((await bench.runProgram(await getPeerProgram("python"), [PEER_SCRIPT, input])).stdout);
}

/** Gives every fourth name an accent, if it has an "e". */
const addAccent = (name: string, index: number): string => index % 4 === 0 ? name.replace("e", "é") : name;

async function measureLookups(bench: Bench, set: NameSet): Promise<(string | number | null)[]> {
  const { name, values, queries } = set;
  const db = bench.getPath(`${name}.db`);
  Deno.writeTextFileSync(bench.getPath("names.csv"), `name\n${values.join("\n")}\n`);
  await bench.runKardex(["import", "names.csv", "--sheet", "names", "--db", db]);
  // Before the first lookup, after which the server completes its index in the background.
  const peer = await measureRapidFuzzMs(bench, set);
  await using agent = await bench.connectClient(db);
  const resolve = (iteration: number): Promise<unknown> =>
    callTool(agent, "resolve_values", { sheet: "names", column: "name", values: [queries[iteration].q] });
  // The start of the process counts towards the first lookup, but not towards the wait of other reads.
  const startMs = await measureTime(() => callTool(agent, "get_row", { sheet: "names", id: 1 }));
  const lookups = [
    await measureWithPolling(agent, "names", () => resolve(0)),
    await measureWithPolling(agent, "names", () => resolve(1)),
  ];
  const [first, second] = [startMs + lookups[0].ms, lookups[1].ms];
  const longestWait = Math.max(...lookups.map(({ longestWaitMs }) => longestWaitMs));
  const warm = await measureMedianMs(QUERIES, resolve);
  const peakMb = readMemoryMb(agent.pid, "peak");
  const found = await measureMedianMs(
    QUERIES,
    (iteration) => callTool(agent, "find_rows", { query: queries[iteration].q }),
  );

  await using writer = await bench.connectClient(db);
  const afterWrites: number[] = [];
  for (let iteration = 0; iteration < WRITES; iteration++) {
    await writer.ok("append_rows", {
      sheet: "names",
      rows: [{ name: `${values[iteration]} ${values[iteration + 1]}` }],
    });
    afterWrites.push(await measureTime(() => resolve(iteration)));
  }

  const required = REQUIRED_SPEED_UP.get(values.length);
  if (required) bench.checkTarget(`${name}, speed-up over RapidFuzz`, peer / warm, { atLeast: required });
  if (values.length === 1_000_000) {
    bench.checkTarget(`${name}, first lookup in RapidFuzz scans`, first / peer, { atMost: 10 });
    bench.checkTarget(`${name}, longest wait of another read in ms`, longestWait, { atMost: 100 });
    if (peakMb) bench.checkTarget(`${name}, peak MB`, peakMb, { atMost: 600 });
  }
  return [
    name,
    first,
    second,
    longestWait,
    peakMb,
    warm,
    getPercentile(afterWrites, 50),
    found,
    peer,
    peer / warm,
  ];
}

/** Returns the sheet count, and the times of the first `find_rows` over all sheets and of a repeated one. */
async function measureManySheets(bench: Bench, sheetCounts: number[]): Promise<number[][]> {
  const db = bench.getPath("sheets.db");
  const { values, queries } = generateSet(PEOPLE, 2 * ROWS_PER_SHEET * Math.max(...sheetCounts), 6, SEED);
  const tableRows: number[][] = [];
  let createdCount = 0;
  for (const sheetCount of sheetCounts) {
    await using client = await bench.connectClient(db);
    for (; createdCount < sheetCount; createdCount++) {
      const rows = Array.from({ length: ROWS_PER_SHEET }, () => ({
        name: values.pop(),
        contact: values.pop(),
      }));
      await client.createSheet(`sheet ${createdCount}`, { name: "text", contact: "text" }, rows);
    }
    const findRows = (index: number): Promise<unknown> =>
      callTool(client, "find_rows", { query: queries[index].q });
    tableRows.push([sheetCount, await measureTime(() => findRows(5)), await measureMedianMs(5, findRows)]);
  }
  const [smallest, largest] = [tableRows[0], tableRows.at(-1)!];
  for (const [index, label] of [[1, "first"], [2, "repeated"]] as const) {
    const growth = (largest[index] / largest[0]) / (smallest[index] / smallest[0]);
    bench.checkTarget(`Growth of the time per sheet of a ${label} find_rows`, growth, { atMost: 1.5 });
  }
  return tableRows;
}

export async function run(bench: Bench): Promise<void> {
  const lookupRows = [];
  for (const size of bench.quick ? [1000, 100_000] : [1000, 100_000, 1_000_000]) {
    for (const kind of [PEOPLE, COMPANIES]) {
      const set = generateSet(kind, size, QUERIES, SEED);
      lookupRows.push(await measureLookups(bench, { ...set, values: set.values.map(addAccent) }));
    }
  }
  bench.printTable(
    "Fuzzy lookups through stdio, in milliseconds",
    [
      "names",
      "first",
      "second, at once",
      "longest wait",
      "peak MB",
      "warm",
      "after a write",
      "find_rows",
      "RapidFuzz",
      "speed-up",
    ],
    lookupRows,
  );
  bench.printTable(
    `find_rows over sheets of ${ROWS_PER_SHEET} rows and two text columns, in milliseconds`,
    ["sheets", "first", "repeated"],
    await measureManySheets(bench, bench.quick ? [20, 200] : [200, 2000]),
  );
}
