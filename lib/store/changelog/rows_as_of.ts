/** Selects a sheet's rows as they stood after an earlier operation, in SQL, so that a read pays only for what it uses. */
import { buildInList, joinSql, Sql, sql, TRUE } from "../../db/sql.ts";
import { getColumnType } from "../../values/mod.ts";
import { isColumnChangedSince, isRowSetChangedSince } from "../catalog/counters.ts";
import { type Column, getAllColumns, getColumnById, ID, type Sheet } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { quoteColumn, quoteTable } from "../sheets/rows.ts";
import { readOperations } from "./operations.ts";
import { findFirstAppendedId } from "./reader.ts";

/**
 * Builds a SELECT of the rows of `sheet` after operation `op`, when its definition was `sheetThen`. With `rowIds`, it
 * selects only those rows, and reads only their part of the log. With `columnNames`, it selects only those columns.
 */
export async function buildRowsAsOf(
  context: TransactionContext,
  sheet: Sheet,
  sheetThen: Sheet,
  op: number,
  { rowIds, columnNames }: { rowIds?: readonly number[]; columnNames?: ReadonlySet<string> } = {},
): Promise<Sql> {
  const { tx } = context;
  const table = quoteTable(sheet);
  const endId = await findFirstAppendedId(tx, sheet.id, op) ?? Number.MAX_SAFE_INTEGER;
  const isSelected = (id: Sql): Sql =>
    sql`${id} > 0 AND ${id} < ${endId} AND ${rowIds ? buildInList(id, "integer", rowIds) : TRUE}`;
  const columns = getAllColumns(sheetThen).filter(({ name }) => columnNames?.has(name) ?? true);
  const buildSelectList = (buildCell: (column: Column) => Sql): Sql =>
    joinSql(columns.map((column) => sql`${buildCell(column)} AS ${quoteColumn(column)}`));

  const { cellRevisions } = await context.getCounters(sheet.id);
  const isChanged = ({ id }: Column): boolean => isColumnChangedSince(cellRevisions, id, op);
  if (!isRowSetChangedSince(cellRevisions, op) && !columns.some(isChanged)) {
    const cells = buildSelectList((column) => buildTableCell(sheet, column));
    return sql`SELECT ${cells} FROM ${table} AS _row WHERE ${isSelected(sql`_row._id`)}`;
  }

  const selectLaterChanges = (result: Sql, rowId: Sql): Sql => sql`SELECT ${result} FROM _changes AS _log
      WHERE _log.sheet_id = ${sheet.id} AND _log.last_row_id = 0 AND _log.row_id = ${rowId} AND _log.op > ${op}`;
  // The first form uses the index by row, and the second the range of the primary key after `op`.
  const isLater = rowIds
    ? sql`sheet_id = ${sheet.id} AND last_row_id = 0 AND op + 0 > ${op}`
    : sql`op > ${op} AND sheet_id + 0 = ${sheet.id} AND last_row_id + 0 = 0`;

  // A cell's earlier value is in the first later entry that deleted its row or updated it, and otherwise in the table.
  const buildCell = (column: Column): Sql => {
    if (column === ID) return sql`_ids.row_id`;
    const [tableCell, { storage }] = [buildTableCell(sheet, column), getColumnType(column)];
    const getLoggedCell = (entry: string): Sql =>
      new Sql((dialect) => dialect.getJsonProperty(`${entry}.old_image`, column.id, storage));
    const isLogged = (entry: string): Sql =>
      new Sql((dialect) =>
        `(${entry}.kind = 'delete' OR ${dialect.hasJsonProperty(`${entry}.old_image`, column.id)})`
      );
    // The index alone shows that most rows have no second entry.
    const isNext = sql`(_log.op > _ids.op OR _log.seq > _ids.seq) AND ${isLogged("_log")}`;
    const selectNext = (result: Sql): Sql =>
      sql`(${selectLaterChanges(result, sql`_ids.row_id`)} AND ${isNext} ORDER BY _log.op, _log.seq LIMIT 1)`;
    const isInTable = isChanged(column) ? sql`_ids.kind IS NULL` : sql`_row._id IS NOT NULL`;
    // Each access to an image parses it, so the usual case, a value in the first entry, has only one.
    const fallback = sql`CASE WHEN ${isLogged("_ids")} THEN NULL WHEN ${
      selectNext(sql`1`)
    } IS NULL THEN ${tableCell}
      ELSE ${selectNext(getLoggedCell("_log"))} END`;
    return sql`CASE WHEN ${isInTable} THEN ${tableCell} ELSE coalesce(${
      getLoggedCell("_ids")
    }, ${fallback}) END`;
  };

  // Every change sets `_updated_at`, and timestamps never decrease, so only a row with the timestamp of both `op` and its
  // successor needs a lookup in the log.
  const operations = await readOperations(tx, [op, op + 1]);
  const getTimestamp = (op: number): string | null => operations.get(op)?.timestamp ?? null;
  const isUnchanged = sql`CASE WHEN _row._updated_at < ${getTimestamp(op + 1)} THEN 1 = 1
    WHEN _row._updated_at > ${getTimestamp(op)} THEN 1 = 0
    ELSE NOT EXISTS (${selectLaterChanges(sql`1`, sql`_row._id`)}) END`;

  // `_ids` has each row with its first later entry, if any. SQLite can flatten the rest into the caller's query, and skip
  // unused cells.
  return sql`
    SELECT ${buildSelectList(buildCell)} FROM (
      SELECT _row._id AS row_id, 0 AS op, 0 AS seq, NULL AS kind, NULL AS old_image FROM ${table} AS _row
      WHERE ${isSelected(sql`_row._id`)} AND ${isUnchanged}
      UNION ALL
      SELECT row_id, op, seq, kind, old_image FROM _changes AS _first
      WHERE ${isLater} AND ${isSelected(sql`row_id`)} AND kind <> 'restore' AND NOT EXISTS (
        ${selectLaterChanges(sql`1`, sql`_first.row_id`)}
          AND _log.op <= _first.op AND (_log.op < _first.op OR _log.seq < _first.seq))
    ) AS _ids LEFT JOIN ${table} AS _row ON _row._id = _ids.row_id`;
}

/** A column that has since been dropped or changed storage was empty wherever the log does not mention it. */
function buildTableCell(sheet: Sheet, column: Column): Sql {
  const [current, { storage }] = [getColumnById(sheet, column.id), getColumnType(column)];
  if (current && getColumnType(current).storage === storage) return sql`_row.${quoteColumn(current)}`;
  return new Sql((dialect) => dialect.cast("NULL", storage));
}
