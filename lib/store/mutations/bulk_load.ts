/** Moves a staged table's rows into a sheet with a few statements, so that the write lock is held only briefly. */
import { execute, fetchAll, joinSql, quoteIdentifier, sql } from "../../db/sql.ts";
import { type Sheet, SYSTEM_COLUMNS } from "../catalog/sheet.ts";
import { buildDanglingPredicate } from "../constraints/foreign_keys.ts";
import { markPossiblyEmpty } from "../constraints/required.ts";
import { dropIndexesBeforeCopy } from "../indexes/index_registry.ts";
import type { Operation } from "../operation.ts";
import type { Key } from "../sheets/keys.ts";
import { buildColumnList, quoteColumn, quoteTable } from "../sheets/rows.ts";
import { getInsertAuditValues, logAppend } from "./rows.ts";
import { addSheet } from "./schema.ts";
import { type StagedTable, unregisterStagedTable } from "./staging.ts";
import { addAuditColumns, fillKeyTable } from "./tables.ts";

/** Creates `sheet` by renaming `staged`. */
export async function publishAsSheet(operation: Operation, sheet: Sheet, staged: StagedTable): Promise<void> {
  await addAuditColumns(operation.tx, staged.name, getInsertAuditValues(operation));
  await operation.tx.expectFullScan?.(staged.rowCount);
  await addSheet(operation, sheet, staged.name);
  await unregisterStagedTable(operation.tx, staged);
  if (staged.rowCount === 0) return;
  await scheduleChecks(operation, sheet, 1);
  await logAppend(operation, sheet, staged.hashes);
}

/** Copies the rows of `staged` into `sheet` under its next ids. The caller schedules the check for duplicate keys. */
export async function publishIntoSheet(
  operation: Operation,
  sheet: Sheet,
  staged: StagedTable,
): Promise<void> {
  if (staged.rowCount === 0) return;
  const { tx } = operation;
  const firstId = (await operation.touch(sheet.id)).counters.nextRowId;
  const auditValues = getInsertAuditValues(operation);
  const auditColumns = SYSTEM_COLUMNS.filter(({ name }) => name in auditValues);
  await dropIndexesBeforeCopy(tx, sheet, quoteIdentifier(staged.name));
  await execute(
    tx,
    sql`INSERT INTO ${quoteTable(sheet)} (_id, ${buildColumnList([...sheet.columns, ...auditColumns])})
      SELECT _id + ${firstId - 1}, ${buildColumnList(sheet.columns)},
        ${joinSql(auditColumns.map(({ name }) => sql`${auditValues[name]}`))}
      FROM ${quoteIdentifier(staged.name)} ORDER BY _id`,
  );
  await tx.expectFullScan?.(staged.rowCount);
  await fillKeyTable(tx, sheet, firstId);
  await scheduleChecks(operation, sheet, firstId);
  await logAppend(operation, sheet, staged.hashes);
}

/** Schedules the `required` checks of the rows from `firstId` on, and the checks of their references that are dangling now. */
async function scheduleChecks(operation: Operation, sheet: Sheet, firstId: number): Promise<void> {
  const state = await operation.touch(sheet.id);
  for (const column of sheet.columns) markPossiblyEmpty(state, column, firstId);
  for (
    const foreignKey of operation.catalog.foreignKeys.filter((foreignKey) => foreignKey.sheet.id === sheet.id)
  ) {
    const rows = await fetchAll(
      operation.tx,
      sql<[Key]>`SELECT ${quoteColumn(foreignKey.column)} FROM ${quoteTable(sheet)}
        WHERE _id >= ${firstId} AND ${buildDanglingPredicate(foreignKey)} GROUP BY 1 ORDER BY min(_id)`,
    );
    const values = state.referencesToCheck.getOrInsert(foreignKey.column.id, new Set());
    for (const [value] of rows) values.add(value);
  }
}
