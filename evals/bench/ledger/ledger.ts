/** A ledger of ten columns and any length, for the export and compress suites. */
import { ORDER_LABELS, OrderGenerator } from "../../../lib/compress/sample_orders.ts";
import { TEXT_WRITERS } from "../../../lib/export/formats.ts";
import { writeWorkbook } from "../../../lib/export/xlsx.ts";
import { writeFileAtomically } from "../../../lib/export/atomic_file.ts";
import type { Bench } from "../bench.ts";

const BATCH_ROWS = 1000;

function* generateLedgerBatches(rows: number): Generator<(string | number)[][]> {
  const source = new OrderGenerator(rows);
  for (let done = 0; done < rows; done += BATCH_ROWS) {
    yield source.generateMonth(source.nextInteger(1, 12), Math.min(BATCH_ROWS, rows - done)).map(
      Object.values,
    );
  }
}

export function* generateLedgerRows(rows: number): Generator<(string | number)[]> {
  for (const batch of generateLedgerBatches(rows)) yield* batch;
}

/** Writes the ledger into `bench.directory`, and returns its path. */
export async function writeLedgerFile(bench: Bench, rows: number, format: "csv" | "xlsx"): Promise<string> {
  const path = bench.getPath(`ledger-${rows}.${format}`);
  const columns = Object.keys(ORDER_LABELS).map((name) => ({
    name,
    type: name === "order_date" ? "date" as const : undefined,
  }));
  const batches = ReadableStream.from(generateLedgerBatches(rows));
  const source = { name: "Ledger", columns, batches };
  const chunks = format === "csv" ? TEXT_WRITERS.csv(source) : writeWorkbook(1, (write) => write(0, source));
  await writeFileAtomically(path, chunks, true);
  return path;
}
