/** `compress_spreadsheet` through each interface, and the encoders on whole worksheets. */
import { compressGrid, type CompressOptions } from "../../../lib/compress/compress_grid.ts";
import { Grid } from "../../../lib/tabular/grid.ts";
import { SheetStore } from "../../../lib/mod.ts";
import { type Bench, measureMedianMs } from "../bench.ts";
import { generateLedgerRows, writeLedgerFile } from "../ledger/ledger.ts";

const MILLION_CELL_ROWS = 100_000;
const MILLION_CELL_MS = 1500;
const MODES: Record<string, CompressOptions> = {
  "auto": {},
  "anchor": { encoding: "anchor" },
  "anchor, pruned": { prune: true },
  "invertedIndex": { encoding: "invertedIndex" },
  "formatAggregation": { encoding: "formatAggregation" },
};

export async function run(bench: Bench): Promise<void> {
  await measureWholeWorksheets(bench);
  await measureFirstReplies(bench);
}

async function measureWholeWorksheets(bench: Bench): Promise<void> {
  const sizes = [MILLION_CELL_ROWS / 10, MILLION_CELL_ROWS, ...bench.quick ? [] : [MILLION_CELL_ROWS * 4]];
  const times = new Map<string, number[]>(Object.keys(MODES).map((mode) => [mode, []]));
  for (const rows of sizes) {
    const grid = Grid.of([...generateLedgerRows(rows)]);
    for (const [mode, options] of Object.entries(MODES)) {
      times.get(mode)!.push(
        await measureMedianMs(rows > MILLION_CELL_ROWS ? 1 : 3, () => compressGrid(grid, options)),
      );
    }
  }
  bench.printTable(
    "Encoding a whole worksheet that has been read, ms",
    ["encoding", ...sizes.map((rows) => `${rows * 10} cells`)],
    [...times].map(([mode, own]) => [mode, ...own]),
  );
  const slowest = Math.max(...[...times.values()].map((own) => own[1]));
  bench.checkTarget("A million cells in the slowest encoding, ms", slowest, { atMost: MILLION_CELL_MS });
}

async function measureFirstReplies(bench: Bench): Promise<void> {
  const db = bench.getPath("compress.db");
  await using agent = await bench.connectClient(db);
  await using store = await SheetStore.open(db);
  const rows = [];
  for (const count of [100, MILLION_CELL_ROWS]) {
    for (const format of ["csv", "xlsx"] as const) {
      const args = { xlsx_path: await writeLedgerFile(bench, count, format) };
      const iterations = count === 100 ? 11 : 1;
      rows.push([
        `${count * 10} cells, ${format}`,
        await measureMedianMs(iterations, () => agent.ok("compress_spreadsheet", args)),
        await measureMedianMs(iterations, () => store.compressSpreadsheet(args)),
        await measureMedianMs(
          Math.min(3, iterations),
          () =>
            bench.runKardex([
              "call",
              "compress_spreadsheet",
              JSON.stringify(args),
              "--db",
              db,
            ]),
        ),
      ]);
    }
  }
  bench.printTable("compress_spreadsheet, from the file to the first reply, ms", [
    "file",
    "stdio",
    "library",
    "command line",
  ], rows);
}
