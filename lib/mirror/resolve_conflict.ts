/** resolve_conflict. The sheet is updated immediately, and the tab in the next cycle. */
import { sql } from "../db/sql.ts";
import { KardexError } from "../errors.ts";
import { CellReader } from "../store/sheets/cells.ts";
import type { Result } from "../store/result.ts";
import type { StoredRow } from "../store/sheets/rows.ts";
import { type Column, getColumnById, type Sheet } from "../store/catalog/sheet.ts";
import { canAccessSheet } from "../store/context.ts";
import { SheetContext } from "../store/sheets/sheet_context.ts";
import type { Operation } from "../store/operation.ts";
import { editRows, removeRows } from "../store/mutations/rows.ts";
import { defineCommand, type WriteArgs } from "../store/transaction/command.ts";
import { tryParseJson } from "../values/parsing/json.ts";
import { CoercionError, getColumnType } from "../values/mod.ts";
import { fromCell } from "./cells.ts";
import {
  type CellConflict,
  closeCellConflicts,
  closeConflicts,
  moveConflicts,
  readConflicts,
  type RowConflict,
  SheetConflicts,
} from "./conflicts.ts";
import { isBlank } from "./layout.ts";
import { readLocalRow } from "./list_conflicts.ts";
import { formatCoercionError, getWriteBlockReason, insertTabRows, toStoredValues } from "./merge.ts";
import { type BaseRow, incrementStateVersion, readBase, storeBase } from "./state.ts";

export interface ResolveArgs extends WriteArgs {
  id: number;
  keep?: "sheet" | "local";
  value?: unknown;
}

export const resolveConflictCommand = defineCommand({ action: "resolve_conflict", apply: resolveConflict });

async function resolveConflict(
  operation: Operation,
  args: ResolveArgs,
): Promise<Result<{ op: number | null }>> {
  // Some clients send null for every unused argument.
  if (args.keep === undefined ? args.value === undefined : (args.value ?? null) !== null) {
    throw new KardexError("validation", 'Pass exactly one of keep ("sheet" or "local") and value.', {
      reason: "resolution_required",
    });
  }
  const [conflict] = await readConflicts(operation.tx, sql`id = ${args.id}`);
  if (!conflict || !canAccessSheet(operation.request, conflict.sheetId)) {
    throw new KardexError(
      "not_found",
      `No open conflict has id ${args.id}. It was resolved, or a newer edit of the cell replaced it. Call list_conflicts.`,
      { reason: "conflict_not_found" },
    );
  }
  const target = new SheetContext(operation.catalog.get(conflict.sheetId));
  const blockReason = getWriteBlockReason(target.sheet);
  if (blockReason && args.keep !== "local") {
    throw new KardexError("refused", `${blockReason} Only keep: "local" is allowed.`, {
      reason: "sheet_not_writable",
    });
  }

  if ("label" in conflict) await resolveRow(operation, target, conflict, args);
  else if (args.keep !== "local") {
    if (conflict.kind === "overwritten") throw createNoTargetCellError();
    await resolveCell(operation, target, conflict, args);
  }
  // keep: "local" changes no row, but a proposal for it must still be visible only within this sheet's scope.
  await operation.touch(conflict.sheetId);
  await closeConflicts(operation.tx, [conflict.id]);
  await incrementStateVersion(operation.tx, conflict.sheetId);
  return target.toResult({ op: operation.resultOp });
}

async function resolveCell(
  operation: Operation,
  target: SheetContext,
  conflict: CellConflict,
  args: ResolveArgs,
): Promise<void> {
  const { sheet } = target;
  const column = getColumnById(sheet, conflict.columnId);
  if (!column) throw createNoTargetCellError();
  const row = await readLocalRow(operation, sheet, conflict.rowId);
  const baseRow = row ? undefined : await findBaseRow(operation, sheet, conflict.rowId);
  if (!row && !baseRow) {
    // The row is deleted on both sides, so there is no spreadsheet value to store.
    if (args.keep === "sheet") return;
    throw new KardexError(
      "not_found",
      `Row ${conflict.rowId} was deleted both locally and in the spreadsheet, so value cannot be stored. Pass keep: "local".`,
      { reason: "row_not_found", rowId: conflict.rowId },
    );
  }

  const values = getResolvedValues(target, column, conflict, args);
  if (row) await editRows(operation, sheet, [{ row, values }]);
  if (baseRow) await restoreRow(operation, target, baseRow, values);
}

function getResolvedValues(
  target: SheetContext,
  column: Column,
  conflict: CellConflict,
  args: ResolveArgs,
): StoredRow {
  if (args.keep === undefined) {
    return readValues(target, {
      [column.name]: getColumnType(column).shape === "document" ? fromJsonText(args.value) : args.value,
    });
  }
  const stored = fromCell(conflict.sheet, column);
  if (stored instanceof CoercionError) {
    throw createInvalidValueError(formatCoercionError(column, conflict.sheet, stored));
  }
  return { [column.id]: stored };
}

async function findBaseRow({ tx }: Operation, sheet: Sheet, rowId: number): Promise<BaseRow | undefined> {
  const base = await readBase(tx, sheet.id);
  return base.values().find((row) => row.rowId === rowId && !isBlank(row.cells ?? {}));
}

/** Reinserts a deleted row from its base. Its other conflicting cells stay open and take their base values. */
async function restoreRow(
  operation: Operation,
  target: SheetContext,
  baseRow: BaseRow,
  resolvedValues: StoredRow,
): Promise<void> {
  const { sheet } = target;
  const cells = { ...baseRow.cells };
  const conflicts = await SheetConflicts.read(operation.tx, sheet.id);
  for (const { columnId, base } of conflicts.getCellConflicts(baseRow.rowId)) cells[columnId] = base;
  const row = toStoredValues(sheet, cells, resolvedValues);
  if (row instanceof CoercionError) {
    throw new KardexError(
      "validation",
      `${row.message} Correct it in the spreadsheet, or pass keep: "local".`,
      { reason: "invalid_value" },
    );
  }
  const rowId = await insertTabRows(operation, sheet, [row]);
  await storeBase(operation.tx, sheet.id, new Map([[baseRow.label, { ...baseRow, rowId }]]));
  await moveConflicts(operation.tx, sheet.id, baseRow.rowId, rowId);
  target.warnings.push(`Row ${baseRow.rowId} had been deleted, and was reinserted as row ${rowId}.`);
}

async function resolveRow(
  operation: Operation,
  target: SheetContext,
  conflict: RowConflict,
  args: ResolveArgs,
): Promise<void> {
  const { sheet } = target;
  const { label, sheet: cells } = conflict;
  const local = await readLocalRow(operation, sheet, conflict.rowId);
  const corrections = args.keep === undefined ? readValues(target, fromJsonText(args.value)) : {};
  if (cells === null) {
    if (local && args.keep === "sheet") await removeRows(operation, sheet, [local]);
    if (local && args.keep === undefined) {
      await editRows(operation, sheet, [{ row: local, values: corrections }]);
    }
    // With its base removed, the row is appended to the tab again if it still exists locally.
    await storeBase(operation.tx, sheet.id, new Map([[label, null]]));
    return await closeCellConflicts(operation.tx, sheet.id, conflict.rowId);
  }

  let rowId = conflict.rowId;
  if (args.keep !== "local") {
    const row = toStoredValues(sheet, cells, corrections);
    if (row instanceof CoercionError) throw createInvalidValueError(row.message);
    const values = Object.fromEntries(sheet.columns.map(({ id }, index) => [id, row[index]]));
    if (local) await editRows(operation, sheet, [{ row: local, values }]);
    else rowId = await insertTabRows(operation, sheet, [row]);
  }
  const seen = (await readBase(operation.tx, sheet.id, [label])).get(label)?.cells ?? cells;
  await storeBase(operation.tx, sheet.id, new Map([[label, { label, rowId, cells: seen }]]));
  await closeCellConflicts(operation.tx, sheet.id, conflict.rowId);
}

function readValues(target: SheetContext, values: unknown): StoredRow {
  const reader = new CellReader(target);
  const changes = reader.readChanges(values, () => "value");
  reader.reportWarnings();
  return changes;
}

/** The input schema declares `value` as a string, so an object may arrive as JSON text. */
function fromJsonText(value: unknown): unknown {
  return typeof value === "string" ? tryParseJson(value) ?? value : value;
}

function createInvalidValueError(reason: string): KardexError {
  return new KardexError("validation", `${reason} Pass a corrected value, or keep: "local".`, {
    reason: "invalid_value",
  });
}

function createNoTargetCellError(): KardexError {
  return new KardexError(
    "refused",
    'The cell of this conflict no longer exists. Copy its value if you need it, then pass keep: "local".',
    { reason: "no_target_cell" },
  );
}
