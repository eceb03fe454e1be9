/** Reads one whole column in batches of bounded size. */
import { buildJsonArray, fetchAll, fetchBatch, sql } from "../../db/sql.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";
import { type TransactionContext, yieldToEventLoop } from "../context.ts";
import { quoteColumn, quoteTable } from "./rows.ts";

/** Batches start small and grow to this size. */
const TARGET_BATCH_CHARACTERS = 400_000;
/** A cell that exceeds its share of this is read by itself, since one cell may hold a megabyte. */
const MAX_BATCH_BYTES = 8_000_000;
/** Stands for such a cell in a batch. */
const OMITTED_CELL = "";
const INITIAL_BATCH_ROWS = 256;
const MAX_BATCH_ROWS = 16_384;
/** Reading fewer rows takes less time than starting a Worker. */
const MIN_WORKER_ROWS = 200_000;

type BatchRow = [cellsJson: string, idsJson: string | null, lastId: number];

/** `cells[i]` belongs to the row whose id is `ids[i]`. */
export interface ColumnBatch<Cell> {
  cells: (Cell | null)[];
  ids: number[];
}

/** Yields `column` of the rows from `firstId` on. `endId` is greater than every row's id. */
export async function* readColumnBatches<Cell extends StoredValue>(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  firstId: number,
  endId: number,
): AsyncGenerator<ColumnBatch<Cell>> {
  for await (const { cells, ids } of readBoundedBatches<Cell>(context, sheet, column, firstId, endId)) {
    let start = 0;
    for (let index; (index = cells.indexOf(OMITTED_CELL as Cell, start)) >= 0; start = index + 1) {
      const [[cell]] = await fetchAll(
        context.tx,
        sql<[Cell]>`SELECT ${quoteColumn(column)} FROM ${quoteTable(sheet)} WHERE _id = ${ids[index]}`,
      );
      yield { cells: [...cells.slice(start, index), cell], ids: ids.slice(start, index + 1) };
      await yieldToEventLoop(context.request);
    }
    yield start === 0 ? { cells, ids } : { cells: cells.slice(start), ids: ids.slice(start) };
  }
}

/** As `readColumnBatches`, with `OMITTED_CELL` for each long cell. */
async function* readBoundedBatches<Cell>(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  firstId: number,
  endId: number,
): AsyncGenerator<ColumnBatch<Cell>> {
  const isLarge = endId - firstId >= MIN_WORKER_ROWS &&
    (await context.getCounters(sheet.id)).rowCount >= MIN_WORKER_ROWS;
  // Without the hint of `fetchBatch`, SQLite reads in a Worker, while this thread processes the previous batch.
  const fetchRows = isLarge ? fetchAll : fetchBatch;
  const isStoredText = !column.computed && getColumnType(column).storage === "text";
  // Consecutive ids are not transferred, which saves a third of the time.
  let hasGaps = false;
  let [startId, rowCount] = [firstId, INITIAL_BATCH_ROWS];
  const getMaxCellBytes = (): number => Math.floor(MAX_BATCH_BYTES / rowCount);
  const startRead = (): Promise<BatchRow[]> => {
    const name = quoteColumn(column);
    const cell = isStoredText
      ? sql`CASE WHEN octet_length(${name}) > ${getMaxCellBytes()} THEN '' ELSE ${name} END`
      : name;
    const ids = hasGaps ? buildJsonArray(sql`_id`) : sql`NULL`;
    const pending = fetchRows(
      context.tx,
      sql<BatchRow>`SELECT ${buildJsonArray(sql`cell`)}, ${ids}, max(_id)
        FROM (SELECT _id, ${cell} AS cell FROM ${quoteTable(sheet)}
          WHERE _id >= ${startId} ORDER BY _id LIMIT ${rowCount}) AS batch`,
    );
    // The caller may stop before the result is awaited.
    pending.catch(() => {});
    return pending;
  };
  for (let pending = firstId < endId ? startRead() : undefined; pending;) {
    const [[cellsJson, idsJson, lastId]]: BatchRow[] = await pending;
    const cells: (Cell | null)[] = JSON.parse(cellsJson);
    if (cells.length === 0) return;
    if (idsJson === null && lastId !== startId + cells.length - 1) {
      hasGaps = true;
      pending = startRead();
      continue;
    }
    const ids: number[] = idsJson === null ? cells.map((_, index) => startId + index) : JSON.parse(idsJson);
    const isLast = cells.length < rowCount || lastId + 1 >= endId;
    const omittedCount = cells.reduce((count, cell) => count + Number(cell === OMITTED_CELL), 0);
    const characterCount = cellsJson.length + omittedCount * getMaxCellBytes();
    const fittingRowCount = Math.ceil(rowCount * TARGET_BATCH_CHARACTERS / characterCount);
    [startId, rowCount] = [lastId + 1, Math.min(fittingRowCount, 4 * rowCount, MAX_BATCH_ROWS)];
    pending = isLast ? undefined : startRead();
    yield { cells, ids };
    if (pending) await yieldToEventLoop(context.request);
  }
}
