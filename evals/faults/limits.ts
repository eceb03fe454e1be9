/** Imports files at each size limit and one byte over it. Each import has its own server, with a memory limit and a timeout. */
import assert from "node:assert/strict";
import { getErrorMessage } from "../../lib/errors.ts";
import { MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES } from "../../lib/tabular/readers/errors.ts";
import type { Json } from "../harness/client.ts";
import { type Bench, readMemoryMb } from "../bench/bench.ts";
import { writeCsv, writeXlsx } from "./large_files.ts";

const MAX_MEMORY_MB = 1024;
const IMPORT_TIMEOUT_SECONDS = 1800;
const REJECTION_TIMEOUT_SECONDS = 5;

interface Limit {
  name: string;
  bytes: number;
  path: string;
  /** Writes a file of exactly `bytes`, as the limit measures it, and returns its row count. */
  write(path: string, bytes: number): Promise<number>;
}

const LIMITS: Limit[] = [
  { name: "CSV", bytes: MAX_TEXT_BYTES, path: "large.csv", write: writeCsv },
  { name: "workbook, unpacked", bytes: MAX_WORKBOOK_BYTES, path: "large.xlsx", write: writeXlsx },
];

interface Outcome {
  /** The envelope. */
  response: Json;
  /** The number of rows in the database after the import. */
  storedRowCount: number;
  seconds: number;
  peakMb: number | null;
}

export async function checkLimits(bench: Bench): Promise<void> {
  for (const { name, bytes, path, write } of LIMITS) {
    const printOutcome = (size: number, { storedRowCount: stored, seconds, peakMb }: Outcome): void =>
      console.log(
        `${name}, ${size} bytes: ${stored} rows stored in ${
          seconds.toFixed(1)
        } s, ${peakMb?.toFixed()} MB peak memory`,
      );

    if (!bench.quick) {
      await write(bench.getPath(path), bytes + 1);
      const overLimit = await importWithLimits(bench, path, REJECTION_TIMEOUT_SECONDS);
      printOutcome(bytes + 1, overLimit);
      assert.deepEqual([overLimit.response.error?.code, overLimit.storedRowCount], ["refused", 0], name);
      assert.equal(overLimit.response.error.reason, "file_too_large", name);
    }
    const size = bench.quick ? Math.floor(bytes / 50) : bytes;
    const rows = await write(bench.getPath(path), size);
    const withinLimit = await importWithLimits(bench, path, IMPORT_TIMEOUT_SECONDS);
    printOutcome(size, withinLimit);
    assert.equal(withinLimit.storedRowCount, rows, `${name}: ${withinLimit.response.error?.message}`);
  }
}

async function importWithLimits(bench: Bench, path: string, seconds: number): Promise<Outcome> {
  await using cleanup = new AsyncDisposableStack();
  const directory = await Deno.makeTempDir({ dir: bench.directory });
  cleanup.defer(() => Deno.remove(directory, { recursive: true }));
  cleanup.defer(() => Deno.remove(bench.getPath(path)));
  const client = cleanup.use(await bench.connectClient(`${directory}/limits.db`));
  const getPeakMemory = (): number | null => readMemoryMb(client.pid, "peak");

  let cause: string | undefined;
  const memoryTimer = setInterval(() => {
    if (cause || (getPeakMemory() ?? 0) <= MAX_MEMORY_MB) return;
    cause = `the server exceeded ${MAX_MEMORY_MB} MB`;
    Deno.kill(client.pid as number, "SIGKILL");
  }, 50);
  cleanup.defer(() => clearInterval(memoryTimer));

  const started = performance.now();
  const response = await client.call("import", { path }, { timeout: seconds * 1000 }).catch((error) =>
    assert.fail(`${path}: ${cause ?? getErrorMessage(error)}`)
  );
  const measured = { seconds: (performance.now() - started) / 1000, peakMb: getPeakMemory() };
  const sheets: { rows: number }[] = await client.data("list_sheets");
  return { response, storedRowCount: sheets.reduce((sum, { rows }) => sum + rows, 0), ...measured };
}
