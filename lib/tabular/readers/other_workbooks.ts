/** Opens xls, xlsb, ods and XML 2003 workbooks. SheetJS parses synchronously, so large files are parsed in a Worker. */
import { KardexError } from "../../errors.ts";
import { Grid } from "../grid.ts";
import type { FileFormat, ReadOptions, Workbook } from "../workbook.ts";
import { formatCell } from "./number_formats.ts";
import type { WorkerMessage } from "./other_workbooks_worker.ts";
import { toCorruptFileError } from "./errors.ts";
import { type ParsedSheet, parseSheets } from "./sheetjs.ts";

/** A workbook with fewer uncompressed bytes is parsed in about the time that a Worker takes to start. */
const MIN_WORKER_BYTES = 500_000;
/** The bundle puts the Worker's entry beside its other files. */
const WORKER = new URL(
  `./other_workbooks_worker.${import.meta.url.endsWith(".ts") ? "ts" : "js"}`,
  import.meta.url,
);

export async function openOtherWorkbook(
  bytes: Uint8Array,
  format: FileFormat,
  uncompressedBytes: number,
  { signal }: ReadOptions,
): Promise<Workbook> {
  const sheets = uncompressedBytes < MIN_WORKER_BYTES
    ? parseSheets(bytes, format)
    : await parseInWorker(bytes, format, signal);
  const worksheets = sheets.map(({ name, hidden, rows, merges }) => ({
    name,
    hidden,
    read: () => Promise.resolve(new Grid(rows, merges, formatCell)),
  }));
  return { format, worksheets, date1904: sheets[0]?.date1904 };
}

async function parseInWorker(
  bytes: Uint8Array,
  format: FileFormat,
  signal?: AbortSignal,
): Promise<ParsedSheet[]> {
  signal?.throwIfAborted();
  const sheets: ParsedSheet[] = [];
  const { promise, resolve, reject } = Promise.withResolvers<ParsedSheet[]>();
  const cancel = (): void => reject(signal?.reason);
  const worker = new Worker(WORKER, { type: "module" });
  worker.onmessage = ({ data: report }: MessageEvent<WorkerMessage>) => {
    if (report === "done") resolve(sheets);
    else if ("failure" in report) reject(new KardexError(...report.failure));
    else if (sheets.at(-1)?.name === report.chunk.name) sheets.at(-1)!.rows.push(...report.chunk.rows);
    else sheets.push(report.chunk);
  };
  worker.onerror = (event) => {
    event.preventDefault();
    reject(toCorruptFileError(event.message));
  };
  signal?.addEventListener("abort", cancel);
  worker.postMessage([bytes, format]);
  try {
    return await promise;
  } finally {
    signal?.removeEventListener("abort", cancel);
    worker.terminate();
  }
}
