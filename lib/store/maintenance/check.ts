/** Verifies that the log and the rows agree: rewinding every change must give each append's checksum. */
import { fetchAll, quoteIdentifier, sql } from "../../db/sql.ts";
import { getKeyColumn, getKeyTableName, type Sheet, VERSION } from "../catalog/sheet.ts";
import type { RowChange } from "../changelog/changes.ts";
import { addChecksums, computeRowChecksum } from "../changelog/checksum.ts";
import { countOperations, getLastOp } from "../changelog/operations.ts";
import { iterateHistoryBatches, readAppendsFrom } from "../changelog/reader.ts";
import { createIdRange, readRowsAsAppended } from "../changelog/rewind.ts";
import { type RequestContext, runBulkRead, type TransactionContext } from "../context.ts";
import { buildNormalizedKey } from "../sheets/keys.ts";
import { BATCH_SIZE } from "../sheets/batches.ts";
import { getRowId, quoteColumn, quoteTable, type StoredRow } from "../sheets/rows.ts";

const MAX_PROBLEMS_PER_SHEET = 20;

export interface CheckReport {
  sheets: number;
  rows: number;
  operations: number;
  /** Empty if the database is consistent. */
  problems: string[];
}

export async function checkDatabase(request: RequestContext): Promise<CheckReport> {
  const engineProblems = await request.store.driver.checkIntegrity();
  return await runBulkRead(request, async (context) => {
    const { tx, catalog } = context;
    const [operations, lastOp] = [await countOperations(tx), await getLastOp(tx)];
    const report = { sheets: catalog.live.length, rows: 0, operations, problems: [...engineProblems] };
    if (operations !== lastOp) report.problems.push(`The log has ${operations} of its ${lastOp} operations.`);
    for (const sheet of catalog.all.values()) {
      if (sheet.view) continue;
      const problems = [
        ...await checkCounters(context, sheet),
        ...await checkKeyTable(context, sheet),
        ...await checkRows(context, sheet),
      ];
      report.problems.push(
        ...problems.slice(0, MAX_PROBLEMS_PER_SHEET).map((problem) => `${sheet.slug}: ${problem}.`),
      );
      if (!sheet.dropped) report.rows += (await context.getCounters(sheet.id)).rowCount;
    }
    return report;
  });
}

async function checkCounters(context: TransactionContext, sheet: Sheet): Promise<string[]> {
  const { rowCount, nextRowId } = await context.getCounters(sheet.id);
  const [[storedCount, outOfRangeCount]] = await fetchAll(
    context.tx,
    sql<number[]>`SELECT count(*), count(CASE WHEN _id < 1 OR _id >= ${nextRowId} THEN 1 END) FROM ${
      quoteTable(sheet)
    }`,
  );
  const problems = [];
  if (storedCount !== rowCount) {
    problems.push(`the table has ${storedCount} rows, and the log accounts for ${rowCount}`);
  }
  if (outOfRangeCount > 0) problems.push(`${outOfRangeCount} rows have an _id that no append assigned`);
  return problems;
}

async function checkKeyTable({ tx }: TransactionContext, sheet: Sheet): Promise<string[]> {
  const [keyTableName, key] = [getKeyTableName(sheet), getKeyColumn(sheet)];
  if (!keyTableName || !key) return [];
  const [table, keyTable, cell] = [
    quoteTable(sheet),
    quoteIdentifier(keyTableName),
    sql`_row.${quoteColumn(key)}`,
  ];
  const [[keyCount, entryCount, matchingCount]] = await fetchAll(
    tx,
    sql<number[]>`SELECT (SELECT count(${cell}) FROM ${table} AS _row), (SELECT count(*) FROM ${keyTable}),
      (SELECT count(*) FROM ${keyTable} AS _entry JOIN ${table} AS _row ON _row._id = _entry.row_id
       WHERE _entry.norm = ${buildNormalizedKey(key, cell)})`,
  );
  const isConsistent = keyCount === matchingCount && entryCount === matchingCount;
  return isConsistent ? [] : ["the index of normalized keys does not match the rows"];
}

async function checkRows(context: TransactionContext, sheet: Sheet): Promise<string[]> {
  const problems: string[] = [];
  const inspectChange = (change: RowChange, row: StoredRow | undefined): void => {
    if (!isResultOfChange(change, row)) {
      problems.push(`row _id ${change.rowId} is not as operation ${change.op} left it`);
    }
  };
  let nextId = 1;
  for (let appends; (appends = await readAppendsFrom(context.tx, sheet.id, nextId, BATCH_SIZE)).length > 0;) {
    const checksums = appends.map(() => 0);
    const lastId = appends[appends.length - 1].lastRowId;
    let appendIndex = 0;
    for await (const ids of iterateHistoryBatches(context, sheet, createIdRange(nextId, lastId))) {
      for (const row of await readRowsAsAppended(context, sheet, ids, inspectChange)) {
        while (getRowId(row) > appends[appendIndex].lastRowId) appendIndex++;
        checksums[appendIndex] = addChecksums(checksums[appendIndex], computeRowChecksum(row));
        if (row[VERSION.id] !== 1) {
          problems.push(`row _id ${getRowId(row)} has a version that the log does not explain`);
        }
      }
    }
    appends.forEach(({ op, rowId, lastRowId, checksum }, index) => {
      if (checksums[index] === checksum) return;
      problems.push(`rows _id ${rowId} to ${lastRowId} are not what operation ${op} appended`);
    });
    nextId = lastId + 1;
  }
  if (nextId !== (await context.getCounters(sheet.id)).nextRowId) {
    problems.push(`the log has no append for ids from ${nextId}`);
  }
  return problems;
}

/** Whether `row`, or its absence, is what `change` produced. */
function isResultOfChange(change: RowChange, row: StoredRow | undefined): boolean {
  if (change.kind === "delete" || !row) return change.kind === "delete" && !row;
  const comparedCells = change.kind === "update" ? change.after : { ...row, ...change.after };
  return Object.keys(comparedCells).map(Number).every((id) =>
    (row[id] ?? null) === (change.after[id] ?? null)
  );
}
