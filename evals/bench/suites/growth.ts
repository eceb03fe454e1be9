/** Time and memory at ten times the sheets, the cell size and the history. The suite `scale` covers ten times the rows. */
import { SheetStore } from "../../../lib/mod.ts";
import type { Json } from "../../harness/client.ts";
import { type Bench, callTool, getPercentile, measureTime, readMemoryMb } from "../bench.ts";
import { createInvoice, createInvoices, LEDGER } from "../store/ledger.ts";

const ITERATIONS = 7;
const WIDE_ROW_COUNT = 300;
const UPDATED_ROW_COUNT = 5000;
/** Allows for noise in a job whose cost should be constant, or should grow tenfold. */
const TOLERANCE = 2;
const sheet = LEDGER.name;

/** `growth` is the factor by which the job's own work grows. */
type Job = [name: string, growth: 1 | 10, tool: string, createArgs: (iteration: number) => Json];

interface Dimension {
  name: string;
  smallSize: number;
  load(store: SheetStore, size: number): Promise<void>;
  jobs: Job[];
}

const DIMENSIONS: Dimension[] = [
  {
    name: "sheets",
    smallSize: 200,
    async load(store, size) {
      for (let index = 0; index < size; index++) {
        const name = index === 0 ? sheet : `ledger ${index}`;
        await store.createSheet({ ...LEDGER, name });
        await store.appendRows({ sheet: name, rows: createInvoices(index * 10, 10) });
      }
    },
    jobs: [
      ["query_rows", 1, "query_rows", () => ({ sheet })],
      ["append_rows", 1, "append_rows", (iteration) => ({ sheet, rows: [createInvoice(100 + iteration)] })],
      ["create_sheet", 1, "create_sheet", (iteration) => ({ ...LEDGER, name: `new ${iteration}` })],
      ["find_rows in all sheets", 10, "find_rows", (iteration) => ({ query: createInvoice(iteration).memo })],
    ],
  },
  {
    name: "characters in a cell",
    smallSize: 100_000,
    async load(store, size) {
      await store.createSheet(LEDGER);
      for (const row of createInvoices(1, WIDE_ROW_COUNT)) {
        await store.appendRows({ sheet, rows: [{ ...row, memo: row.memo.padEnd(size - 10, " word") }] });
      }
      await updateEveryRow(store, WIDE_ROW_COUNT, 0);
    },
    jobs: [
      ["a page", 10, "query_rows", () => ({ sheet, limit: 1000 })],
      ["a page under as_of", 10, "query_rows", () => ({ sheet, limit: 1000, as_of: WIDE_ROW_COUNT + 1 })],
      ["deleting 20 rows", 10, "delete_rows", (iteration) => ({
        sheet,
        where: { _id: { gt: 100 + iteration * 20, lte: 120 + iteration * 20 } },
        dry_run: false,
        expected_count: 20,
      })],
      ["one small cell under as_of", 1, "query_rows", (iteration) => ({
        sheet,
        where: { _id: 1 + iteration },
        columns: ["amount"],
        as_of: WIDE_ROW_COUNT + 1,
      })],
      ["a long contains", 10, "count_rows", (iteration) => ({
        sheet,
        where: { _id: 1 + iteration, memo: { contains: `${" word".repeat(1999)}!` } },
      })],
    ],
  },
  {
    name: "updates of every row",
    smallSize: 4,
    async load(store, size) {
      await store.createSheet(LEDGER);
      await store.appendRows({ sheet, rows: createInvoices(1, UPDATED_ROW_COUNT) });
      for (let amount = 0; amount < size; amount++) await updateEveryRow(store, UPDATED_ROW_COUNT, amount);
    },
    jobs: [
      ["get_row", 1, "get_row", (iteration) => ({ sheet, id: 1 + iteration })],
      ["history", 1, "history", () => ({ sheet })],
      ["one row by key under as_of", 10, "query_rows", (iteration) => ({
        sheet,
        where: { code: createInvoice(1 + iteration).code },
        as_of: 2,
      })],
      ["a count under as_of", 10, "count_rows", (amount) => ({ sheet, where: { amount }, as_of: 2 })],
    ],
  },
];

export async function run(bench: Bench): Promise<void> {
  for (const dimension of DIMENSIONS) {
    const smallSize = dimension.smallSize / (bench.quick ? 4 : 1);
    const [small, large] = [
      await timeJobs(bench, dimension, smallSize),
      await timeJobs(bench, dimension, smallSize * 10),
    ];
    bench.printTable(
      `Milliseconds with ${smallSize} and ${smallSize * 10} ${dimension.name}`,
      ["job", "first", "median", "first, 10 times", "median, 10 times"],
      [
        ...dimension.jobs.map(([name], job) => [name, ...small.times[job], ...large.times[job]]),
        ["peak memory, MB", null, small.peakMb, null, large.peakMb],
      ],
    );
    for (const [job, [name, growth]] of dimension.jobs.entries()) {
      const ratio = large.times[job][1] / small.times[job][1];
      bench.checkTarget(`Growth of ${name} with the ${dimension.name}`, ratio, {
        atMost: growth * TOLERANCE,
      });
    }
  }
}

/** Returns each job's first and median time, in a new process. */
async function timeJobs(
  bench: Bench,
  { name, load, jobs }: Dimension,
  size: number,
): Promise<{ times: [first: number, median: number][]; peakMb: number | null }> {
  const db = bench.getPath(`${size} ${name}.db`);
  {
    await using store = await SheetStore.open(db);
    await load(store, size);
  }
  await using client = await bench.connectClient(db);
  await client.client.listTools();
  const times: [number, number][] = [];
  for (const [, , tool, createArgs] of jobs) {
    const samples: number[] = [];
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      samples.push(await measureTime(() => callTool(client, tool, createArgs(iteration))));
    }
    times.push([samples[0], getPercentile(samples, 50)]);
  }
  return { times, peakMb: readMemoryMb(client.pid, "peak") };
}

async function updateEveryRow(store: SheetStore, rowCount: number, amount: number): Promise<void> {
  await store.updateRows({
    sheet,
    where: "_id>0",
    values: { amount },
    dry_run: false,
    expected_count: rowCount,
  });
}
