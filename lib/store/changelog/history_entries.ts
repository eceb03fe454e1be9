/** Serializes logged changes for callers, with the names and types that the columns had at the time. */
import type { CellValue } from "../../values/mod.ts";
import type { Sheet } from "../catalog/sheet.ts";
import { canAccessSheet, defineStoreState, type TransactionContext } from "../context.ts";
import { serializePresentCells } from "../sheets/row_preview.ts";
import { getRowId, type StoredRow } from "../sheets/rows.ts";
import {
  serializeChecks,
  serializeColumn,
  serializeFormula,
  serializeSettings,
} from "../sheets/serialize.ts";
import type { ChangeOf, LoggedChange, LoggedSheet, SchemaChange } from "./changes.ts";
import { type OperationRecord, readOperations } from "./operations.ts";
import { countChangesByKind, readSchemaChanges } from "./reader.ts";
import { type LoggedReversal, readReversals } from "./reversals.ts";
import { readRowsAsAppended, rewindSheet } from "./rewind.ts";

type SerializedRecord = Record<string, CellValue> | null;

interface OperationFields {
  op: number;
  at: string;
  actor: string;
  /** The `actor` argument of a caller with a token. */
  claimed_actor?: string;
  process: string;
  action: string;
  /** For an approved proposal, whose `actor` is the proposer. */
  approved_by?: string;
  proposal_id?: number;
}

export interface HistoryEntry extends OperationFields {
  /** In a batch, the index of the step, whose tool `action` then names. */
  step?: number;
  undoes?: number;
  sheet: string;
  /** Null for a change of schema, and for an append of several rows, whose `after` gives their range. */
  row_id: number | null;
  /** The column whose definition changed. */
  column?: string;
  merged_into?: number;
  before: SerializedRecord;
  after: SerializedRecord;
}

export interface SheetChangeCounts {
  sheet: string;
  added: number;
  updated: number;
  deleted: number;
  schema_changes: number;
}

export interface OperationSummary extends OperationFields {
  undoes?: number[];
  sheets: SheetChangeCounts[];
}

type EntryDetails = Pick<HistoryEntry, "row_id" | "column" | "merged_into" | "before" | "after">;

const COUNT_BY_KIND = {
  append: "added",
  restore: "added",
  update: "updated",
  delete: "deleted",
  sheet: "schema_changes",
  column: "schema_changes",
  purge: undefined,
} as const;

/** Keyed by the definition, which every change of schema replaces, so that an entry is never stale. */
const getSchemaChangeCache = defineStoreState(() => new WeakMap<Sheet, SchemaChange[]>());

/**
 * With `rowId`, an append is serialized as the values of that row. `unchangedRow` is that row, if it has not changed
 * since, which saves reading it.
 */
export async function serializeChanges(
  context: TransactionContext,
  changes: readonly LoggedChange[],
  rowId?: number,
  unchangedRow?: StoredRow,
): Promise<HistoryEntry[]> {
  const { records, reversalsByOp } = await readOperationDetails(context, changes.map(({ op }) => op));
  const entries: HistoryEntry[] = [];
  for (const change of changes) {
    const record = records.get(change.op)!;
    const undoes = reversalsByOp.get(change.op)?.findLast(({ firstStep }) => firstStep <= change.step)
      ?.requestedOp;
    entries.push({
      ...serializeOperation(record),
      ...(change.action !== record.action && { action: change.action, step: change.step }),
      ...(undoes !== undefined && { undoes }),
      sheet: context.catalog.get(change.sheetId).slug,
      ...await serializeDetails(context, change, rowId, unchangedRow),
    });
  }
  return entries;
}

/** Returns one summary for each of `ops`, with counts for `sheetId` or else for every sheet in the caller's scope. */
export async function summarizeOperations(
  context: TransactionContext,
  ops: readonly number[],
  sheetId?: number,
): Promise<OperationSummary[]> {
  const { records, reversalsByOp } = await readOperationDetails(context, ops);
  const counts = (await countChangesByKind(context.tx, ops)).filter((count) =>
    sheetId === undefined ? canAccessSheet(context.request, count.sheetId) : count.sheetId === sheetId
  );
  const countsByOp = Map.groupBy(counts, ({ op }) => op);
  return ops.map((op) => {
    const sheets = new Map<number, SheetChangeCounts>();
    for (const { sheetId, kind, count } of countsByOp.get(op) ?? []) {
      const sheet = context.catalog.get(sheetId).slug;
      const totals = sheets.getOrInsert(sheetId, {
        sheet,
        added: 0,
        updated: 0,
        deleted: 0,
        schema_changes: 0,
      });
      const property = COUNT_BY_KIND[kind];
      if (property) totals[property] += count;
    }
    const undoes = new Set(reversalsByOp.get(op)?.map(({ requestedOp }) => requestedOp));
    return {
      ...serializeOperation(records.get(op)!),
      ...(undoes.size > 0 && { undoes: [...undoes] }),
      sheets: [...sheets.values()],
    };
  });
}

async function readOperationDetails(
  { tx }: TransactionContext,
  ops: readonly number[],
): Promise<{ records: Map<number, OperationRecord>; reversalsByOp: Map<number, LoggedReversal[]> }> {
  const records = await readOperations(tx, ops);
  const undoOps = records.values().filter(({ undoes }) => undoes !== null).map(({ op }) => op).toArray();
  const reversals = undoOps.length > 0 ? await readReversals(tx, undoOps) : [];
  return { records, reversalsByOp: Map.groupBy(reversals, ({ op }) => op) };
}

function serializeOperation(record: OperationRecord): OperationFields {
  const { op, timestamp, actor, claimedActor, process, action, approval } = record;
  return {
    op,
    at: timestamp,
    actor,
    ...(claimedActor !== null && { claimed_actor: claimedActor }),
    process,
    action,
    ...(approval && { approved_by: approval.by, proposal_id: approval.proposalId }),
  };
}

/** Serializes what `change` did. It needs no record of the operation, so it also serves one that has not finished. */
async function serializeDetails(
  context: TransactionContext,
  change: LoggedChange,
  rowId?: number,
  unchangedRow?: StoredRow,
): Promise<EntryDetails> {
  const sheet = context.catalog.get(change.sheetId);
  const cache = getSchemaChangeCache(context.request.store);
  const schemaChanges = cache.get(sheet) ?? await readSchemaChanges(context.tx, sheet.id);
  cache.set(sheet, schemaChanges);
  const sheetAfter = rewindSheet(sheet, schemaChanges, change.op, change.step)!;
  const sheetBefore = rewindSheet(sheet, schemaChanges, change.op, change.step - 1) ?? sheetAfter;

  switch (change.kind) {
    case "append":
      return await serializeAppend(context, change, sheetAfter, rowId, unchangedRow);
    case "update":
      // A column that the step added or dropped is defined on only one side of it.
      return {
        row_id: change.rowId,
        before: serializePresentCells(change.before, [...sheetAfter.columns, ...sheetBefore.columns]),
        after: serializePresentCells(change.after, [...sheetBefore.columns, ...sheetAfter.columns]),
      };
    case "delete":
      return {
        row_id: change.rowId,
        ...(change.after && { merged_into: getRowId(change.after) }),
        before: serializePresentCells(change.before, sheetBefore.columns),
        after: null,
      };
    case "restore":
      return {
        row_id: change.rowId,
        before: null,
        after: serializePresentCells(change.after, sheetAfter.columns),
      };
    case "column": {
      const [before, after] = [change.before, change.after].map((column) =>
        column && serializeColumn(context, column)
      );
      return {
        row_id: null,
        column: (change.after ?? change.before)!.name,
        ...pickDifferences(before, after),
      };
    }
    case "sheet": {
      const formulaDetails = serializeFormulaChange(context, change);
      if (formulaDetails) return formulaDetails;
      const before = serializeLoggedSheet(context, change.before, sheetBefore);
      return {
        row_id: null,
        ...pickDifferences(before, serializeLoggedSheet(context, change.after, sheetAfter)),
      };
    }
    case "purge":
      return { row_id: null, before: null, after: change.after };
  }
}

async function serializeAppend(
  context: TransactionContext,
  { sheetId, rowId: firstId, lastRowId: lastId }: ChangeOf<"append">,
  sheetThen: Sheet,
  rowId?: number,
  unchangedRow?: StoredRow,
): Promise<EntryDetails> {
  if (rowId === undefined && firstId < lastId) {
    return {
      row_id: null,
      before: null,
      after: { rows: lastId - firstId + 1, first_id: firstId, last_id: lastId },
    };
  }
  const id = rowId ?? firstId;
  const row = unchangedRow ?? (await readRowsAsAppended(context, context.catalog.get(sheetId), [id])).at(0);
  const after = row
    ? serializePresentCells(row, sheetThen.columns.filter((column) => row[column.id] !== null))
    : null;
  return { row_id: id, before: null, after };
}

function serializeLoggedSheet(
  context: TransactionContext,
  logged: LoggedSheet | null,
  sheet: Sheet,
): SerializedRecord {
  if (!logged || logged.dropped) return null;
  const merged = { ...sheet, ...logged };
  const columns = logged.columns && [
    ...logged.columns.map((column) => serializeColumn(context, column)),
    ...merged.formulas.flatMap((formula) => serializeFormula(context, formula) ?? []),
  ];
  return { ...serializeSettings(merged), ...serializeChecks(context, merged), ...(columns && { columns }) };
}

/** A formula is logged as a setting of its sheet, but is reported as a column, if the caller can see it. */
function serializeFormulaChange(
  context: TransactionContext,
  { before, after }: ChangeOf<"sheet">,
): EntryDetails | undefined {
  // An entry of format 1 has no formulas.
  if (!before?.formulas) return undefined;
  for (const { id } of [...after.formulas, ...before.formulas]) {
    const [previous, next] = [before, after].map(({ formulas }) => {
      const formula = formulas.find((each) => each.id === id);
      return formula ? serializeFormula(context, formula) : null;
    });
    if (JSON.stringify(previous) === JSON.stringify(next)) continue;
    return { row_id: null, column: (next ?? previous)?.name, ...pickDifferences(previous, next) };
  }
}

/** If both sides exist, keeps only the properties in which they differ. */
function pickDifferences(
  before: SerializedRecord,
  after: SerializedRecord,
): Pick<EntryDetails, "before" | "after"> {
  if (!before || !after) return { before, after };
  const names = Object.keys({ ...before, ...after })
    .filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]));
  const pickSide = (side: Record<string, CellValue>): SerializedRecord =>
    Object.fromEntries(names.map((name) => [name, side[name] ?? null]));
  return { before: pickSide(before), after: pickSide(after) };
}
