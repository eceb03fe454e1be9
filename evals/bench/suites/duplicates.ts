/** Fuzzy duplicates through stdio. */
import { CONTACT_COLUMNS, generateContacts } from "../../names/generated.ts";
import { computePairwiseQuality } from "../../names/sets.ts";
import { type Bench, callTool, measureTime, readMemoryMb } from "../bench.ts";

/** Not one that the matcher's model was fitted on. */
const SEED = 2718;

async function measureDuplicates(bench: Bench, size: number): Promise<(number | null)[]> {
  const { rows, labels } = generateContacts(size, SEED);
  await using agent = await bench.connectClient(bench.getPath(`contacts ${size}.db`));
  const record = (cells: string[]): object =>
    Object.fromEntries(CONTACT_COLUMNS.map((name, index) => [name, cells[index]]));
  await agent.createSheet("contacts", record(CONTACT_COLUMNS.map(() => "text")), rows.map(record));
  const args = { sheet: "contacts", mode: "fuzzy" };
  const seconds = await measureTime(() => callTool(agent, "find_duplicates", args)) / 1000;

  const clusters: number[][] = [];
  for (let offset = 0; offset !== null;) {
    const page = await agent.ok("find_duplicates", { ...args, limit: 200, offset });
    for (const { row_ids } of page.data) clusters.push(row_ids.map((id: number) => id - 1));
    offset = page.next_offset;
  }
  if (size === 100_000) {
    bench.checkTarget("Fuzzy duplicates in 100000 rows, seconds", seconds, { atMost: 11 });
  }
  return [size, seconds, readMemoryMb(agent.pid, "peak"), computePairwiseQuality(clusters, labels).f1];
}

export async function run(bench: Bench): Promise<void> {
  const duplicateRows = [];
  for (const size of bench.quick ? [10_000, 100_000] : [10_000, 100_000, 400_000]) {
    duplicateRows.push(await measureDuplicates(bench, size));
  }
  bench.printTable(
    "Fuzzy duplicates over five columns",
    ["rows", "seconds", "peak MB", "pairwise F1"],
    duplicateRows,
  );
}
