/** Records what a mutation does to keys and references: the key table's entries, and the checks that become due. */
import { formatValue } from "../../errors.ts";
import type { StoredValue } from "../../values/mod.ts";
import { type Column, getKeyColumn, type Sheet } from "../catalog/sheet.ts";
import { markPossiblyEmpty } from "../constraints/required.ts";
import type { Operation, PendingSheetState } from "../operation.ts";
import { createRowError, isEmptyCell, locateStoredRow } from "../sheets/cells.ts";
import { addKeyEntries, type Key, type KeyEntry, normalizeKey, removeKeyEntries } from "../sheets/keys.ts";

/** The keys that one mutation adds and removes. */
export class KeyChanges {
  readonly #added: KeyEntry[] = [];
  readonly #removed: KeyEntry[] = [];
  readonly #column: Column;
  readonly #isReferenced: boolean;

  constructor(readonly operation: Operation, readonly sheet: Sheet, readonly state: PendingSheetState) {
    this.#column = getKeyColumn(sheet) as Column;
    this.#isReferenced = operation.catalog.foreignKeys.some(({ target }) => target.id === sheet.id);
  }

  add(rowId: number, key: StoredValue): void {
    if (key === null) return;
    this.#added.push([normalizeKey(this.#column, key), rowId]);
    markKeyToCheck(this.state, this.sheet, key);
  }

  /** References to `key` will be changed to `replacement`, unless it is null. */
  remove(rowId: number, key: StoredValue, replacement: StoredValue): void {
    if (key === null) return;
    this.#removed.push([normalizeKey(this.#column, key), rowId]);
    if (!this.#isReferenced) return;
    // If rows that shared a key got different new keys, references have no single replacement.
    const earlier = this.state.removedKeys.get(key);
    this.state.removedKeys.set(key, earlier === undefined || earlier === replacement ? replacement : null);
  }

  change(rowId: number, oldKey: StoredValue, newKey: StoredValue): void {
    if (this.sheet.entity !== null) {
      throw createRowError(
        "refused",
        locateStoredRow(rowId),
        `it is the primary key and stays ${formatValue(oldKey)}; it cannot become ${formatValue(newKey)}.`,
        { reason: "primary_key_immutable", column: this.#column.name },
      );
    }
    this.remove(rowId, oldKey, newKey);
    this.add(rowId, newKey);
    if (this.#isReferenced) this.state.rekeyedRowIds.add(rowId);
  }

  async store(): Promise<void> {
    await removeKeyEntries(this.operation, this.sheet, this.#removed);
    await addKeyEntries(this.operation, this.sheet, this.#added);
  }
}

export function markKeyToCheck(state: PendingSheetState, sheet: Sheet, key: Key): void {
  const isOutcomeKnown = state.counters.hasDuplicateKeys && !sheet.uniqueKey;
  if (state.keysToCheck !== "all" && !isOutcomeKnown) state.keysToCheck.add(key);
}

/** Schedules the `required` and `references` checks for a `value` that was written to `column` of row `rowId`. */
export function markCellWritten(
  state: PendingSheetState,
  column: Column,
  value: StoredValue,
  rowId: number,
): void {
  if (column.required && isEmptyCell(value)) markPossiblyEmpty(state, column, rowId);
  if (column.references === null || value === null) return;
  state.referencingRowIds.getOrInsertComputed(column.id, () => new Set()).add(rowId);
  state.referencesToCheck.getOrInsertComputed(column.id, () => new Set()).add(value);
}
