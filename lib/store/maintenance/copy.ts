/** Copies a whole database to another, on either engine: one snapshot of the source, in one transaction of the target. */
import type { Driver, PhysicalColumn, Tx } from "../../db/driver.ts";
import { openDriver } from "../../db/open.ts";
import { execute, fetchAll, joinSql, quoteIdentifier, sql, TRUE } from "../../db/sql.ts";
import { countRowCharacters } from "../../db/user_sql/row_size.ts";
import { formatValue, KardexError } from "../../errors.ts";
import type { StorageClass, StoredValue } from "../../values/column_type.ts";
import { getAllColumns, getTableName, ID, toPhysicalColumn } from "../catalog/sheet.ts";
import { getLastOp } from "../changelog/operations.ts";
import { type RequestContext, runBulkRead, type TransactionContext, yieldToEventLoop } from "../context.ts";
import { dropStagedTables } from "../mutations/staging.ts";
import { alterTable, createTable } from "../mutations/tables.ts";

const MAX_PAGE_CELLS = 40_000;
const MAX_PAGE_CHARACTERS = 8_000_000;
/** Each later page is sized from the one before it, since a cell may hold a megabyte. */
const FIRST_PAGE_ROWS = 50;
/** The internal tables that are not copied as they are: they belong to a sheet, an index or an unfinished import. */
const DYNAMIC_TABLE_PATTERN = /^_(?:keys_|dropped_|staged_|staging$|adaptive_indexes$)/;

export interface CopyReport {
  sheets: number;
  rows: number;
  operations: number;
}

interface Table {
  name: string;
  columns: PhysicalColumn[];
  /** The indexes in `columns` of the primary key. A table without one has a single row. */
  keyIndexes: number[];
}

/** Copies everything but staged rows. `target` must be empty, and stays empty if the copy fails. */
export function copyDatabase(request: RequestContext, target: Driver): Promise<CopyReport> {
  return runBulkRead(request, (source) =>
    target.write(async (tx) => {
      const tables = await listInternalTables(tx);
      await assertEmpty(tx, tables);
      const knownNames = new Set(tables.map(({ name }) => name));
      const unknown = (await listInternalTables(source.tx)).find(({ name }) => !knownNames.has(name));
      if (unknown) {
        throw new KardexError(
          "refused",
          `The table ${
            formatValue(unknown.name)
          } is not kardex's, and would not be copied. Drop or rename it first.`,
          { reason: "unknown_table" },
        );
      }
      for (const table of tables) {
        await execute(tx, sql`DELETE FROM ${quoteIdentifier(table.name)}`);
        await copyRows(source, tx, table);
      }
      const rows = await copySheets(source, tx);
      return { sheets: source.catalog.live.length, rows, operations: await getLastOp(source.tx) };
    }));
}

/** Writes a consistent copy of the database, without staged rows, to a new SQLite file at `path`. */
export async function backUpDatabase(request: RequestContext, path: string): Promise<void> {
  const { driver } = request.store;
  if (driver.backup) return await driver.backup(path, dropStagedTables);
  const target = await openDriver(path);
  try {
    await copyDatabase(request, target);
  } finally {
    await target.close();
  }
}

async function listInternalTables(tx: Tx): Promise<Table[]> {
  const rows = await tx.all<[table: string, name: string, storage: StorageClass, keyPosition: number]>(
    tx.dialect.storedColumns,
  );
  const internal = rows.filter(([table]) => table.startsWith("_") && !DYNAMIC_TABLE_PATTERN.test(table));
  return Array.from(Map.groupBy(internal, ([table]) => table), ([name, columns]) => {
    const getKeyPosition = (index: number): number => columns[index][3];
    return {
      name,
      columns: columns.map(([, name, storage]) => ({ name, storage })),
      keyIndexes: [...columns.keys()].filter(getKeyPosition).sort((a, b) =>
        getKeyPosition(a) - getKeyPosition(b)
      ),
    };
  });
}

/** Throws if any of `tables` has a row, other than a single-row table, which has one from its creation. */
async function assertEmpty(tx: Tx, tables: Table[]): Promise<void> {
  for (const { name } of tables.filter(({ keyIndexes }) => keyIndexes.length > 0)) {
    if ((await fetchAll(tx, sql`SELECT 1 FROM ${quoteIdentifier(name)} LIMIT 1`)).length === 0) continue;
    throw new KardexError(
      "refused",
      "The target is not empty, and was left untouched. Copy to a new file or a new workspace.",
      { reason: "target_not_empty" },
    );
  }
}

/** Copies every sheet, including dropped ones so that their drops can be undone. Returns the live sheets' row count. */
async function copySheets(source: TransactionContext, tx: Tx): Promise<number> {
  let totalCount = 0;
  for (const sheet of source.catalog.live) totalCount += (await source.getCounters(sheet.id)).rowCount;
  let copiedCount = 0;
  for (const sheet of source.catalog.all.values()) {
    if (sheet.view) continue;
    const [name, columns] = [getTableName(sheet), getAllColumns(sheet)];
    await createTable(tx, name, sheet.columns);
    const table = { name, columns: columns.map(toPhysicalColumn), keyIndexes: [columns.indexOf(ID)] };
    await copyRows(source, tx, table, (rowCount) => {
      if (!sheet.dropped) source.request.progress?.(copiedCount += rowCount, totalCount, sheet.name);
    });
    await alterTable(tx, undefined, sheet);
  }
  return totalCount;
}

async function copyRows(
  source: TransactionContext,
  tx: Tx,
  table: Table,
  onPage?: (rowCount: number) => void,
): Promise<void> {
  for await (const rows of iteratePages(source.tx, table)) {
    await tx.insert({ table: table.name, columns: table.columns, rows });
    onPage?.(rows.length);
    await yieldToEventLoop(source.request);
  }
}

/** Yields the rows of a table in pages, in order of primary key. */
async function* iteratePages(tx: Tx, { name, columns, keyIndexes }: Table): AsyncGenerator<StoredValue[][]> {
  const names = columns.map((column) => quoteIdentifier(column.name));
  const select = sql`SELECT ${joinSql(names)} FROM ${quoteIdentifier(name)}`;
  if (keyIndexes.length === 0) return yield await fetchAll(tx, select);
  const key = joinSql(keyIndexes.map((index) => names[index]));
  for (let isAfterCursor = TRUE, pageSize = FIRST_PAGE_ROWS;;) {
    const rows = await fetchAll(tx, sql`${select} WHERE ${isAfterCursor} ORDER BY ${key} LIMIT ${pageSize}`);
    if (rows.length === 0) return;
    yield rows;
    isAfterCursor = sql`(${key}) > (${joinSql(keyIndexes.map((index) => sql`${rows.at(-1)![index]}`))})`;
    const characterCount = rows.reduce((sum, row) => sum + countRowCharacters(row), 0);
    pageSize = Math.ceil(
      Math.min(MAX_PAGE_CELLS / columns.length, MAX_PAGE_CHARACTERS / characterCount * rows.length),
    );
  }
}
