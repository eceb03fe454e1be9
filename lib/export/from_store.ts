/** Reads a sheet or a query in batches, from one snapshot. */
import { openCursor, type Sql, sql } from "../db/sql.ts";
import { type SqlRows, streamSql } from "../store/queries/run_sql.ts";
import { type SelectionArgs, selectRows } from "../store/selection/selection.ts";
import type { RowSource } from "../store/selection/row_source.ts";
import { ViewRowSource } from "../store/selection/view_source.ts";
import { createResult, type Result } from "../store/result.ts";
import { BATCH_SIZE } from "../store/sheets/batches.ts";
import { buildColumnList, serializeRows } from "../store/sheets/rows.ts";
import { type Column, ID } from "../store/catalog/sheet.ts";
import { type RequestContext, type TransactionContext, yieldToEventLoop } from "../store/context.ts";
import { type CellValue, getColumnType, serializeValue, type StoredValue } from "../values/mod.ts";
import type { ExportColumn, ExportSource } from "./source.ts";

export type Consumer<Data> = (source: ExportSource) => Promise<Data>;

const FIRST_BATCH_ROWS = 16;
const BATCH_CHARACTERS = 400_000;
const ESTIMATED_NUMBER_LENGTH = 8;

/** Calls `consume` with the selected rows in order of `_id`, without the system columns. */
export async function withSheetSource<Data>(
  context: TransactionContext,
  args: SelectionArgs,
  consume: Consumer<Data>,
): Promise<Result<Data>> {
  const { target, source, predicate, addDiagnostics } = await selectRows(context, args);
  const total = await source.count(predicate);
  await addDiagnostics(total);
  const [{ name }, columns] = [target.sheet, target.computed.listReadableColumns()];
  return target.toResult(
    await consume({ name, columns: [...columns], total, batches: readBatches(source, columns, predicate) }),
  );
}

async function* readBatches(
  source: RowSource,
  columns: readonly Column[],
  where: Sql,
): AsyncGenerator<CellValue[][]> {
  const { context: { request, tx }, from } = source;
  if (source instanceof ViewRowSource) {
    // Each statement computes the view again, so one statement reads all rows.
    const select = sql`SELECT ${buildColumnList(columns)} FROM ${from} WHERE ${where} ORDER BY _id`;
    for await (const rows of source.streamBatches(select)) yield serializeRows(columns, rows).rows;
    return;
  }
  await source.expectFullScan();
  const select = sql`SELECT ${buildColumnList([...columns, ID])} FROM ${from} WHERE ${where}`;
  // Each statement would rebuild earlier rows from the log, so they are rebuilt once.
  const fetchFromCursor = source.query
    ? await openCursor(tx, await source.prependCtes(sql`${select} ORDER BY _id`))
    : undefined;
  const fetchBatch = (afterId: number, size: number): Promise<StoredValue[][]> =>
    fetchFromCursor?.(size) ??
      source.fetchAll(sql`${select} AND _id > ${afterId} ORDER BY _id LIMIT ${size}`);
  let next = fetchBatch(0, FIRST_BATCH_ROWS);
  try {
    for (let rows = await next; rows.length > 0; rows = await next) {
      let [lastId, characters] = [0, 0];
      for (const row of rows) {
        lastId = row.pop() as number;
        for (const cell of row) {
          characters += typeof cell === "string" ? cell.length : ESTIMATED_NUMBER_LENGTH;
        }
      }
      // The database reads the next batch while this one is written. It is sized by the characters in this one, so
      // that long rows take no more memory than short ones.
      const size = Math.min(
        rows.length * 2,
        BATCH_SIZE,
        Math.ceil(rows.length * BATCH_CHARACTERS / characters),
      );
      next = fetchBatch(lastId, size);
      next.catch(() => {});
      yield serializeRows(columns, rows).rows;
      await yieldToEventLoop(request);
    }
  } finally {
    await next.catch(() => {});
  }
}

export async function withSqlSource<Data>(
  request: RequestContext,
  sql: string,
  consume: Consumer<Data>,
): Promise<Result<Data>> {
  const pages = streamSql(request, { sql });
  try {
    const firstPage = (await pages.next()).value as SqlRows;
    const columns = describeQueryColumns(firstPage);
    // SQL gives some types in their stored form, such as a duration in seconds.
    const storedIndexes = columns.flatMap(({ type }, index) =>
      type && !getColumnType({ type }).isSerializedInSql ? index : []
    );
    const serialize = (batch: CellValue[][]): CellValue[][] => {
      for (const index of storedIndexes) {
        for (const row of batch) {
          if (typeof row[index] === "number") row[index] = serializeValue(row[index], columns[index].type!);
        }
      }
      return batch;
    };
    const batches = async function* (): AsyncGenerator<CellValue[][]> {
      yield serialize(firstPage.rows);
      for await (const page of pages) yield serialize(page.rows);
    };
    return createResult(await consume({ name: "Query", columns, batches: batches() }));
  } finally {
    await pages.return(undefined);
  }
}

/** Gives each result column the type and format of the column that it copies, or of the amounts that it aggregates. */
function describeQueryColumns(
  { columns, origins, aggregatedOrigins = [], hasUnion }: SqlRows,
): ExportColumn[] {
  return columns.map((name, index) => {
    const [origin, aggregated] = [origins[index], aggregatedOrigins[index]];
    const isQuantity = aggregated &&
      ["amount", "elapsed_time"].includes(getColumnType(aggregated).cellParser);
    const source = origin ?? (isQuantity ? aggregated : undefined);
    return {
      ...source,
      name,
      label: origin?.name === name ? origin.label : null,
      // The other side of a UNION may be in another currency.
      currency: hasUnion ? null : source?.currency,
    };
  });
}
