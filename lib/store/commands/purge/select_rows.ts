/** Selects the rows that a purge erases: those that match, live or deleted, and every row that was merged into them. */
import { coerceValue, CoercionError, getColumnType } from "../../../values/mod.ts";
import { getAllColumns, ID, type Sheet } from "../../catalog/sheet.ts";
import { comparePositions, isRowChange, type RowChange } from "../../changelog/changes.ts";
import {
  iterateChanges,
  iterateHistoryBatches,
  readMergesInto,
  readRowChanges,
} from "../../changelog/reader.ts";
import type { TransactionContext } from "../../context.ts";
import { compileWriteFilter } from "../../selection/filter.ts";
import type { Where } from "../../selection/parse_where.ts";
import { findEqualityValues } from "../../selection/point_lookup.ts";
import { RowSource } from "../../selection/row_source.ts";
import { iterateBatches, iterateIdBatches, measureRow } from "../../sheets/batches.ts";
import {
  buildIdPredicate,
  buildRowsSource,
  getRowId,
  readStoredRows,
  type StoredRow,
} from "../../sheets/rows.ts";
import { SheetContext } from "../../sheets/sheet_context.ts";

export interface PurgeSelection {
  liveIds: number[];
  /** Deleted and merged rows, which only the log still holds. */
  deletedIds: number[];
  /** Rows that stay, but matched in an earlier version or took values from an erased row. */
  relatedIds: number[];
}

export async function selectRowsToPurge(
  context: TransactionContext,
  target: SheetContext,
  where: Where,
): Promise<PurgeSelection> {
  const { sheet } = target;
  const source = new RowSource(context, sheet);
  const filter = await compileWriteFilter(source, target, where);
  const liveIds = await source.readIds(filter.predicate);

  const deletedIds = new Set<number>();
  const relatedIds = new Set<number>();
  for await (const changes of iterateCandidateChanges(context, target, where)) {
    const lastExistenceChanges = new Map(
      changes.filter(({ kind }) => kind !== "update").map((change) => [change.rowId, change]),
    );
    const deletedRows = [...lastExistenceChanges.values()].flatMap((change) =>
      change.kind === "delete" ? [change.before] : []
    );
    for (const rowId of lastExistenceChanges.keys()) deletedIds.delete(rowId);
    for (const rowId of await matchRows(context, sheet, where, deletedRows, target)) deletedIds.add(rowId);
    for await (const earlierVersions of readEarlierVersions(context, sheet, changes)) {
      for (const rowId of await matchRows(context, sheet, where, earlierVersions)) relatedIds.add(rowId);
    }
  }

  for (let keptIds = [...liveIds, ...deletedIds]; keptIds.length > 0;) {
    const mergedIds: number[] = [];
    for await (const ids of iterateHistoryBatches(context, sheet, keptIds, 0, [])) {
      mergedIds.push(...await findMergedRowIds(context, sheet, ids));
      for (const change of await readRowChanges(context.tx, sheet.id, ids, 0)) {
        if (change.kind === "delete" && change.after) relatedIds.add(getRowId(change.after));
      }
    }
    keptIds = mergedIds.filter((id) => !deletedIds.has(id));
    for (const id of keptIds) deletedIds.add(id);
  }
  await filter.addDiagnostics(liveIds.length + deletedIds.size, { isExhaustive: true });

  const sortIds = (ids: Set<number>): number[] => [...ids].sort((a, b) => a - b);
  return {
    liveIds,
    deletedIds: sortIds(deletedIds),
    relatedIds: sortIds(relatedIds.difference(deletedIds).difference(new Set(liveIds))),
  };
}

/** Yields, oldest first, the changes of the rows that `where` lists by `_id`, or else of every row. */
async function* iterateCandidateChanges(
  context: TransactionContext,
  target: SheetContext,
  where: Where,
): AsyncGenerator<RowChange[]> {
  const sheetId = target.sheet.id;
  const listedIds = findEqualityValues(target, where, ID) as number[] | undefined;
  if (listedIds) {
    for await (
      const ids of iterateHistoryBatches(context, target.sheet, listedIds.filter((id) => id > 0), 0, [])
    ) {
      yield (await readRowChanges(context.tx, sheetId, ids, 0)).reverse();
    }
  } else for await (const changes of iterateChanges(context, { sheetId })) yield changes.filter(isRowChange);
}

/** Returns the rows whose last change merged them into one of `keptIds`. */
async function findMergedRowIds(
  { tx }: TransactionContext,
  sheet: Sheet,
  keptIds: number[],
): Promise<number[]> {
  const merges = await readMergesInto(tx, sheet.id, keptIds);
  if (merges.length === 0) return [];
  const changes = await readRowChanges(tx, sheet.id, merges.map(({ rowId }) => rowId), 0);
  const lastChanges = new Map(changes.reverse().map((change) => [change.rowId, change]));
  return merges.filter((merge) => comparePositions(merge, lastChanges.get(merge.rowId)!) === 0).map((
    { rowId },
  ) => rowId);
}

/** Yields in batches, for each update among `changes`, the present row with the cells that the update replaced. */
async function* readEarlierVersions(
  context: TransactionContext,
  sheet: Sheet,
  changes: readonly RowChange[],
): AsyncGenerator<StoredRow[]> {
  const updatesByRowId = Map.groupBy(
    changes.filter((change) => change.kind === "update"),
    ({ rowId }) => rowId,
  );
  for await (const ids of iterateIdBatches(context, sheet, [...updatesByRowId.keys()])) {
    const rows = await readStoredRows(context, sheet, buildIdPredicate(ids));
    const rowsById = new Map(rows.map((row) => [getRowId(row), row]));
    yield ids.flatMap((id) =>
      updatesByRowId.get(id)!.map(({ before }) => ({ ...rowsById.get(id), ...before, [ID.id]: id }))
    );
  }
}

/** Returns the ids of the `rows` that match `where`. `diagnosed` is warned of variants that the filter missed. */
async function matchRows(
  context: TransactionContext,
  sheet: Sheet,
  where: Where,
  rows: readonly StoredRow[],
  diagnosed?: SheetContext,
): Promise<number[]> {
  const columns = getAllColumns(sheet);
  const ids: number[] = [];
  for await (
    const batch of iterateBatches(context, rows, columns.length, (row) => measureRow(row, sheet.columns))
  ) {
    const query = buildRowsSource(columns, batch.map((row) => coerceToPresentTypes(sheet, row)));
    const source = new RowSource(context, sheet, query);
    const filter = await compileWriteFilter(source, diagnosed ?? new SheetContext(sheet), where);
    if (diagnosed) await filter.addDiagnostics(1, { isExhaustive: true });
    ids.push(...await source.readIds(filter.predicate));
  }
  return ids;
}

/** A cell that predates a change of type matches as the value that it would have now, or as empty if it has none. */
function coerceToPresentTypes(sheet: Sheet, row: StoredRow): StoredRow {
  const cells = { ...row };
  for (const column of sheet.columns) {
    // Options may have changed since, and a list or document is logged as its JSON text.
    const isComparedAsText = column.options !== null || getColumnType(column).shape !== "scalar";
    try {
      cells[column.id] = coerceValue(row[column.id], { type: isComparedAsText ? "text" : column.type });
    } catch (error) {
      if (!(error instanceof CoercionError)) throw error;
      cells[column.id] = null;
    }
  }
  return cells;
}
