/** Export in each format and through each interface, and whether its memory stays flat. */
import { SheetStore } from "../../../lib/mod.ts";
import { type Bench, measureMedianMs, type Measurement, measureTime } from "../bench.ts";
import { writeLedgerFile } from "../ledger/ledger.ts";

const FORMATS = ["csv", "jsonl", "md", "xlsx"];
const SMALL_ROWS = 100;
/** Memory rises until SQLite's page cache and the collector's heap are full, and must then stay level. */
const MAX_GROWTH = 1.25;
const MAX_PEAK_MB = 300;

export async function run(bench: Bench): Promise<void> {
  const db = bench.getPath("export.db");
  const sizes = bench.quick ? [20_000, 300_000, 400_000] : [100_000, 300_000, 1_000_000];
  const [medium, large, largest] = sizes;
  for (const rows of [SMALL_ROWS, ...sizes]) {
    await bench.runKardex([
      "import",
      await writeLedgerFile(bench, rows, "csv"),
      "--sheet",
      `rows_${rows}`,
      "--db",
      db,
    ]);
  }

  const table = [];
  const peaks: [format: string, less: number, more: number][] = [];
  for (const format of FORMATS) {
    const runs: Measurement[] = [];
    for (const rows of sizes) {
      runs.push(
        await bench.runKardex(["export", `rows_${rows}`, `out.${format}`, "--overwrite", "--db", db]),
      );
    }
    table.push([format, ...runs.flatMap(({ ms, peakMb }) => [ms, peakMb])]);
    const [, less, more] = runs.map(({ peakMb }) => peakMb);
    if (less && more) peaks.push([format, less, more]);
  }
  bench.printTable(
    "Export of 10 columns, on the command line",
    ["format", ...sizes.flatMap((rows) => [`${rows} rows, ms`, "peak MB"])],
    table,
  );
  for (const [format, less, more] of peaks) {
    bench.checkTarget(`${format}, memory for ${largest} rows over ${large}`, more / less, {
      atMost: MAX_GROWTH,
    });
    bench.checkTarget(`${format}, peak MB for ${largest} rows`, more, { atMost: MAX_PEAK_MB });
  }

  await using agent = await bench.connectClient(db);
  await using store = await SheetStore.open(db);
  const interfaces = {
    stdio: (args: object) => agent.ok("export", args),
    library: (args: object) => store.exportFile(args),
  };
  const toFile = { path: bench.getPath("interface.csv"), overwrite: true };
  const rows = [];
  for (const [interfaceName, exportWith] of Object.entries(interfaces)) {
    rows.push([
      interfaceName,
      await measureMedianMs(
        21,
        (iteration) => exportWith({ sheet: `rows_${SMALL_ROWS}`, offset: iteration }),
      ),
      await measureTime(() => exportWith({ sheet: `rows_${medium}`, ...toFile })),
      await measureTime(() => exportWith({ sql: `SELECT * FROM rows_${medium}`, ...toFile })),
    ]);
  }
  bench.printTable("Export as CSV, ms", [
    "through",
    `${SMALL_ROWS} rows as text`,
    `${medium} rows`,
    `${medium} rows by SQL`,
  ], rows);
}
