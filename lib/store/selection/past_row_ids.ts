/** Narrows a read under `as_of` to the rows that it may need. Each result is a superset, or undefined for all rows. */
import { buildLimit, fetchAll, quoteIdentifier, sql } from "../../db/sql.ts";
import type { RelatedRows } from "../../expression/related_rows.ts";
import type { Link } from "../../expression/term.ts";
import { getColumnType, type StoredValue } from "../../values/mod.ts";
import { isColumnChangedSince, isRowSetChangedSince } from "../catalog/counters.ts";
import { type Column, getColumnById, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import { findRowsThatHeldValues, findRowsThatReleasedKeys, readSchemaChanges } from "../changelog/reader.ts";
import { buildRowsAsOf } from "../changelog/rows_as_of.ts";
import type { TransactionContext } from "../context.ts";
import type { PastState } from "../sheets/computed_columns.ts";
import { buildNormalizedKeyPredicate, normalizeKey } from "../sheets/keys.ts";
import { buildInPredicate, quoteTable, readRowIds } from "../sheets/rows.ts";

/** With this many candidate rows, a read rebuilds the whole sheet instead. */
const MAX_CANDIDATE_ROWS = 10_000;

/** What formulas read of one sheet. */
export interface SheetInputs {
  rowIds: Set<number> | undefined;
  columnNames: Set<string>;
}

/** Finds the rows whose key was a variant of one of `values` after `op`, unless the key has been redefined since. */
export async function findRowsByKey(
  context: TransactionContext,
  sheet: Sheet,
  values: readonly StoredValue[],
  op: number,
): Promise<number[] | undefined> {
  if (!await hasStableKey(context, sheet, op)) return undefined;
  const keys = values.map((value) => normalizeKey(getKeyColumn(sheet)!, value));
  const formerIds = await findRowsThatReleasedKeys(context.tx, sheet.id, keys, op, MAX_CANDIDATE_ROWS);
  if (formerIds.length === MAX_CANDIDATE_ROWS) return undefined;
  return formerIds.concat(await readRowIds(context, sheet, buildNormalizedKeyPredicate(sheet, keys)));
}

/** Whether no operation after `op` replaced the key column of `sheet` or changed its type. */
async function hasStableKey(
  { tx }: TransactionContext,
  { id, keyColumn }: Sheet,
  op: number,
): Promise<boolean> {
  return keyColumn !== null &&
    (await readSchemaChanges(tx, id)).every((change) =>
      change.op <= op ||
      (change.kind === "sheet"
        ? change.before?.keyColumn === change.after.keyColumn
        : change.kind === "purge" || change.before?.id !== keyColumn ||
          change.before.type === change.after?.type)
    );
}

/** Adds to `inputs`, by sheet id, what the links of `related` lead to from the rows `rowIds` of the sheet `sheetId`. */
export async function collectInputs(
  context: TransactionContext,
  past: PastState,
  inputs: Map<number, SheetInputs>,
  sheetId: number,
  rowIds: readonly number[] | undefined,
  related: RelatedRows,
): Promise<void> {
  for (const { link, rows } of related.links) {
    const linkedIds = rowIds && await followLink(context, past, sheetId, rowIds, link);
    const input = inputs.getOrInsert(link.tableId, { rowIds: new Set(), columnNames: new Set() });
    input.rowIds = linkedIds && input.rowIds?.union(new Set(linkedIds));
    input.columnNames = input.columnNames.union(rows.columns);
    await collectInputs(context, past, inputs, link.tableId, linkedIds, rows);
  }
}

async function followLink(
  context: TransactionContext,
  { catalog, op }: PastState,
  sheetId: number,
  rowIds: readonly number[],
  { tableId, innerColumn, outerColumn }: Link,
): Promise<number[] | undefined> {
  const outerRows = await buildRowsAsOf(context, context.catalog.get(sheetId), catalog.get(sheetId), op, {
    rowIds,
  });
  const cell = quoteIdentifier(outerColumn);
  const values = (await fetchAll(
    context.tx,
    sql`SELECT DISTINCT ${cell} FROM (${outerRows}) AS _rows WHERE ${cell} IS NOT NULL`,
  )).flat();
  const sheet = context.catalog.get(tableId);
  const column = catalog.get(tableId).columns.find(({ name }) => name === innerColumn)!;
  const idsByKey = column.id === sheet.keyColumn
    ? await findRowsByKey(context, sheet, values, op)
    : undefined;
  return idsByKey ?? await findRowsByValue(context, sheet, column, values, op);
}

/** Finds the rows that had one of `values` in `column` after `op`. It may read all of the sheet's later log entries. */
async function findRowsByValue(
  context: TransactionContext,
  sheet: Sheet,
  column: Column,
  values: readonly StoredValue[],
  op: number,
): Promise<number[] | undefined> {
  const { tx } = context;
  const { storage } = getColumnType(column);
  // The log is searched by text, and the engines write a fraction differently.
  if (storage !== "text" && storage !== "integer") return undefined;
  const current = getColumnById(sheet, column.id);
  const holders = current && getColumnType(current).storage === storage
    ? await fetchAll(
      tx,
      sql<[number]>`SELECT _id FROM ${quoteTable(sheet)} WHERE ${buildInPredicate(current, values)} ${
        buildLimit(MAX_CANDIDATE_ROWS)
      }`,
    )
    : [];
  const { cellRevisions } = await context.getCounters(sheet.id);
  const formerHolders =
    isColumnChangedSince(cellRevisions, column.id, op) || isRowSetChangedSince(cellRevisions, op)
      ? await findRowsThatHeldValues(tx, sheet.id, column.id, values.map(String), op, MAX_CANDIDATE_ROWS)
      : [];
  const ids = holders.flat().concat(formerHolders);
  return ids.length < MAX_CANDIDATE_ROWS ? ids : undefined;
}
