/**
 * A cell's value is a function of the applied changes: the last applied write to it, passed through each applied
 * redefinition of its column since. Undo changes which are applied and computes the cell again, so the result
 * does not depend on the order of the undos, or on whether the row was deleted when its column changed.
 */
import { isDeepStrictEqual } from "node:util";
import { formatValue } from "../../../errors.ts";
import { convertRenamedValue, convertValue } from "../../../values/convert.ts";
import { CoercionError, type StoredValue, tryCoerce } from "../../../values/mod.ts";
import type { Column } from "../../catalog/sheet.ts";
import {
  type ChangeOf,
  comparePositions,
  type LoggedChange,
  type RowChange,
} from "../../changelog/changes.ts";
import { UndoConflict } from "./conflict.ts";
import { isSameStep, type RowHistory, type SheetHistory } from "./sheet_history.ts";

/** The properties of a column that determine which stored values are valid. */
const VALUE_RULES = ["type", "options", "scale"] as const;

export interface ReplayedCell {
  value: StoredValue;
  /** The applied change that last set the value. Undefined if that was before the horizon. */
  origin: LoggedChange | undefined;
}

export interface ReplayOptions {
  /** Makes it a conflict if a change of type that never saw the value would alter it. */
  isLossless?: boolean;
  /** Writes to leave out of the replay. */
  ignores?(write: ChangeOf<"update">): boolean;
}

/** Computes a row's cell under the definition `column`. Throws an `UndoConflict` if the value is not valid there. */
export function replayCell(
  history: SheetHistory,
  row: RowHistory,
  column: Column,
  { isLossless = false, ignores }: ReplayOptions = {},
): ReplayedCell {
  const { state } = history;
  const { id } = column;
  const cellChanges = getCellChanges(row, id);
  const write = cellChanges.findLast((change): change is ChangeOf<"update"> =>
    history.isDirectWrite(change, id) && state.isApplied(change, id) && !ignores?.(change)
  );
  let origin: LoggedChange | undefined = write ?? (row.append.op >= state.horizonOp ? row.append : undefined);
  const start = origin ?? { op: state.horizonOp, seq: -1 };
  let definition = history.getColumnAt(id, start);
  let value = definition ? (write?.after ?? cellChanges[0]?.before ?? row.current)?.[id] ?? null : null;

  for (const change of history.getColumnChanges(id)) {
    const { before, after } = change;
    if (!after || comparePositions(change, start) < 0 || !state.isApplied(change)) continue;
    if (!before) [value, definition, origin] = [after.default, after, change];
    else if (value !== null && convertsValues(history, change)) {
      const input = definition!.type === before.type
        ? value
        : convertCell(row.id, value, definition!, before);
      value = applyRedefinition(history, row.id, cellChanges, change, input, isLossless);
      definition = after;
      if (value !== input) origin = change;
    }
  }
  if (value !== null && !hasSameValueRules(definition!, column)) {
    value = convertCell(row.id, value, definition!, column);
  }
  return { value, origin };
}

/** Returns the entries of `row` that record a former value of the column's cell, oldest first. */
export function getCellChanges(row: RowHistory, columnId: number): ChangeOf<"update" | "delete">[] {
  return row.changes.filter((change): change is ChangeOf<"update" | "delete"> =>
    change.kind === "delete" || (change.kind === "update" && columnId in change.after)
  );
}

export function hasSameValueRules(a: Column, b: Column): boolean {
  return a === b || VALUE_RULES.every((property) => isDeepStrictEqual(a[property], b[property]));
}

/** Whether the redefinition `change` can alter or invalidate a stored value. */
export function convertsValues(history: SheetHistory, change: ChangeOf<"column">): boolean {
  return !hasSameValueRules(change.before!, change.after!) || history.getRenames(change).size > 0;
}

/** Returns what the redefinition `change` did to `value`, or would have done had the row held it. */
function applyRedefinition(
  history: SheetHistory,
  rowId: number,
  cellChanges: readonly RowChange[],
  change: ChangeOf<"column">,
  value: StoredValue,
  isLossless: boolean,
): StoredValue {
  const [before, after] = [change.before!, change.after!];
  const updates = cellChanges.filter((other): other is ChangeOf<"update"> =>
    other.kind === "update" && other.before[after.id] === value
  );
  const logged = updates.find((update) => isSameStep(update, change) && history.findCause(update, after.id));
  if (logged) return logged.after[after.id];

  const renames = history.getRenames(change);
  // The replacement of a value that is not an option comes from another row's update, so it is already converted.
  if (!before.options && renames.has(value as string)) return renames.get(value as string) ?? null;
  const convert = (): StoredValue => convertRenamedValue(value, before.type, after, renames);
  if (before.type === after.type) {
    // Options and scale are checked against the final definition, which a later change may have widened again.
    const converted = tryCoerce(convert);
    return converted === undefined ? value : converted;
  }
  const converted = coerceCell(rowId, value, after, convert);
  if (renames.has(value as string)) return converted;
  const isLoss = isLossless && !updates.some((update) => update.after[after.id] === converted) &&
    convertCell(rowId, converted, after, before) !== value;
  if (!isLoss) return converted;
  throw new UndoConflict(
    "value_altered",
    `changed column ${after.name} to ${after.type}, which would alter ${
      formatValue(value)
    } in row _id ${rowId}`,
    { rowId, column: after.name, laterOp: change.op },
  );
}

function convertCell(rowId: number, value: StoredValue, from: Column, to: Column): StoredValue {
  return coerceCell(rowId, value, to, () => convertValue(value, from.type, to));
}

/** Calls `coerce`, and reports its failure as a conflict over `value` in the given row and column. */
function coerceCell(
  rowId: number,
  value: StoredValue,
  column: Column,
  coerce: () => StoredValue,
): StoredValue {
  try {
    return coerce();
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    throw new UndoConflict(
      "invalid_value",
      `in row _id ${rowId}, column ${column.name}, ${formatValue(value)} ${error.message}`,
      { rowId, column: column.name },
    );
  }
}
