/** Rebuilds earlier states by applying the before images of later changes to the present state. */
import { type Sheet, withColumn } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { buildIdPredicate, getRowId, readStoredRows, type StoredRow } from "../sheets/rows.ts";
import type { RowChange, SchemaChange } from "./changes.ts";
import { readRowChanges } from "./reader.ts";

/** Receives each change that is rewound, with the row as that change left it. */
type ChangeInspector = (change: RowChange, row: StoredRow | undefined) => void;

/**
 * Returns the definition of `sheet` at the end of operation `op`, or of its step `step`. Returns undefined if the
 * sheet had not been created. `changes` are its schema changes, newest first.
 */
export function rewindSheet(
  sheet: Sheet,
  changes: readonly SchemaChange[],
  op: number,
  step: number = Infinity,
): Sheet | undefined {
  let earlier = sheet;
  for (const change of changes) {
    if (change.op < op || (change.op === op && change.step <= step)) break;
    if (change.kind === "column") {
      earlier = withColumn(earlier, (change.before ?? change.after)!.id, change.before);
    } else if (change.kind === "sheet") {
      if (change.before === null) return undefined;
      earlier = { ...earlier, ...change.before };
    }
  }
  return earlier;
}

/** Reads the rows `ids` as they were appended, in order of id. Purged rows are absent. */
export async function readRowsAsAppended(
  context: TransactionContext,
  sheet: Sheet,
  ids: readonly number[],
  inspect?: ChangeInspector,
): Promise<StoredRow[]> {
  const current = await readStoredRows(context, sheet, buildIdPredicate(ids));
  const rows = new Map(current.map((row) => [getRowId(row), row]));
  for (const change of await readRowChanges(context.tx, sheet.id, ids, 0)) {
    const row = rows.get(change.rowId);
    inspect?.(change, row);
    if (change.kind === "restore") rows.delete(change.rowId);
    else if (change.kind === "delete") rows.set(change.rowId, change.before);
    else if (row) Object.assign(row, change.before);
  }
  return [...rows.values()].sort((a, b) => getRowId(a) - getRowId(b));
}

/** Returns the ids from `firstId` to `lastId` inclusive. */
export function createIdRange(firstId: number, lastId: number): number[] {
  return Array.from({ length: lastId - firstId + 1 }, (_, offset) => firstId + offset);
}
