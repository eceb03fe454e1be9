/** `ON UPDATE CASCADE`: references follow a key that was changed or merged. */
import { getColumnType } from "../../values/mod.ts";
import type { ForeignKey } from "../catalog/catalog.ts";
import { getKeyColumn, ID, type Sheet } from "../catalog/sheet.ts";
import { createReferencedRowError } from "../constraints/foreign_keys.ts";
import { canAccessSheet } from "../context.ts";
import type { Operation, PendingSheetState } from "../operation.ts";
import { findKeyMatches, type Key, normalizeKey } from "../sheets/keys.ts";
import { iterateBatches, readRowBatches } from "../sheets/batches.ts";
import { buildInPredicate, getRowId, readStoredRows } from "../sheets/rows.ts";
import { editRows, UPDATE_AUDIT_COLUMNS } from "./rows.ts";

/** Runs at the end of each step. A command that returns rows calls it first, since it may change them. */
export async function cascadeKeyChanges(operation: Operation): Promise<void> {
  for (const foreignKey of operation.catalog.foreignKeys) await respellReferences(operation, foreignKey);
  const findPending = (): [number, PendingSheetState] | undefined =>
    operation.touched.entries().find(([, state]) => state.removedKeys.size > 0);
  // A referencing column may itself be a key, so one cascade can start another.
  for (let pending; (pending = findPending());) {
    await cascadeSheetKeys(operation, operation.catalog.get(pending[0]), pending[1]);
  }
  for (const state of operation.touched.values()) state.referencingRowIds.clear();
}

/** Where the variants of a key are always equal, as with email addresses, gives written references the key's own spelling. */
async function respellReferences(operation: Operation, foreignKey: ForeignKey): Promise<void> {
  const { sheet, column, target } = foreignKey;
  const written = operation.touched.get(sheet.id)?.referencesToCheck.get(column.id);
  const key = written && getKeyColumn(target);
  if (!key || !getColumnType(key).keyNormalizer?.isAlwaysApplied) return;
  const replacements = new Map<Key, Key>();
  for await (const values of iterateBatches(operation, [...written])) {
    const matches = await findKeyMatches(operation, target, values.map((value) => normalizeKey(key, value)));
    for (const value of values) {
      const variants = matches.get(normalizeKey(key, value))?.map((match) => match.key);
      if (variants && !variants.includes(value)) replacements.set(value, variants[0]);
    }
  }
  if (replacements.size > 0) await updateReferences(operation, foreignKey, replacements, new Set());
}

async function cascadeSheetKeys(
  operation: Operation,
  target: Sheet,
  state: PendingSheetState,
): Promise<void> {
  const { removedKeys, rekeyedRowIds } = state;
  [state.removedKeys, state.rekeyedRowIds] = [new Map(), new Set()];
  const key = getKeyColumn(target);
  // Without a key column, the foreign key constraint rejects the operation.
  if (!key) return;

  const reassignedKeys = new Set<Key>();
  for await (const keys of iterateBatches(operation, [...removedKeys.keys()])) {
    for (const row of await readStoredRows(operation, target, buildInPredicate(key, keys), [ID, key])) {
      if (rekeyedRowIds.has(getRowId(row))) reassignedKeys.add(row[key.id] as Key);
      else removedKeys.delete(row[key.id] as Key);
    }
  }
  for (const foreignKey of operation.catalog.foreignKeys) {
    if (foreignKey.target.id !== target.id) continue;
    for (const orphanedKey of await updateReferences(operation, foreignKey, removedKeys, reassignedKeys)) {
      state.orphanedKeys.getOrInsertComputed(operation.currentStep.step, () => new Set()).add(orphanedKey);
    }
  }
}

/**
 * Changes references to the keys of `replacements`, and returns the keys whose references it could not change.
 * `reassignedKeys` now belong to another row, as after a swap, so a reference that keeps one of them is an error.
 */
async function updateReferences(
  operation: Operation,
  foreignKey: ForeignKey,
  replacements: Map<Key, Key | null>,
  reassignedKeys: Set<Key>,
): Promise<Key[]> {
  const { sheet, column } = foreignKey;
  const writtenRowIds = operation.touched.get(sheet.id)?.referencingRowIds.get(column.id);
  // An undo restores the references that its operation changed, so any other reference is a later change.
  const canUpdate = !operation.isUndo && canAccessSheet(operation.request, sheet.id);
  const [idsToUpdate, misdirectedIds, orphanedKeys]: [number[], number[], Key[]] = [[], [], []];
  const predicate = buildInPredicate(column, [...replacements.keys()]);
  for (const row of await readStoredRows(operation, sheet, predicate, [ID, column])) {
    const [rowId, key] = [getRowId(row), row[column.id] as Key];
    // A reference that this step wrote means the key's new row. This also ends a cycle of keys that refer to each other.
    if (reassignedKeys.has(key) && writtenRowIds?.has(rowId)) continue;
    if (canUpdate && replacements.get(key) !== null) idsToUpdate.push(rowId);
    else if (reassignedKeys.has(key)) misdirectedIds.push(rowId);
    else orphanedKeys.push(key);
  }
  if (misdirectedIds.length > 0) throw createReferencedRowError(operation, foreignKey, misdirectedIds);

  for await (const rows of readRowBatches(operation, sheet, idsToUpdate, [...UPDATE_AUDIT_COLUMNS, column])) {
    const edits = rows.map((row) => ({
      row,
      values: { [column.id]: replacements.get(row[column.id] as Key) as Key },
    }));
    await editRows(operation, sheet, edits);
  }
  return orphanedKeys;
}
