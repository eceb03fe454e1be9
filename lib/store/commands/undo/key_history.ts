import type { StoredValue } from "../../../values/mod.ts";
import { getKeyColumn, ID } from "../../catalog/sheet.ts";
import { type ChangeOf, isRowChange, type LoggedChange, type LogPosition } from "../../changelog/changes.ts";
import { iterateChanges } from "../../changelog/reader.ts";
import type { Operation } from "../../operation.ts";
import { buildIdPredicate, buildInPredicate, getRowId, readStoredRows } from "../../sheets/rows.ts";

/** The start of one step of an operation. */
export interface StepPosition {
  op: number;
  step: number;
}

/** A change to one row's key or existence. */
interface KeyEvent extends StepPosition {
  rowId: number;
  /** Null for a restoration. */
  formerKey: StoredValue;
  newKey?: StoredValue;
  mergedInto?: number;
}

/** What has become of the rows that held a key. */
export interface KeyTrace {
  /** The distinct keys that they have now. */
  currentKeys: StoredValue[];
  rowIds: number[];
}

/** Follows the rows of a referenced sheet through changes of key, merges and deletions. */
export class KeyHistory {
  readonly #eventsByRow = new Map<number, KeyEvent[]>();
  readonly #eventsByFormerKey = new Map<StoredValue, KeyEvent[]>();
  readonly #appends: ChangeOf<"append">[] = [];
  #cursor?: LogPosition;

  constructor(
    private readonly operation: Operation,
    private readonly sheetId: number,
    private readonly keyColumnId: number,
    private readonly horizonOp: number,
  ) {}

  /** Whether any row has given up a key since the horizon. */
  get hasReleasedKeys(): boolean {
    return this.#eventsByFormerKey.size > 0;
  }

  /** Reads the entries that have been logged since the last call, including those of the running undo. */
  async refresh(): Promise<void> {
    const { operation, sheetId, horizonOp } = this;
    const { revision } = await operation.getCounters(sheetId);
    const filter = { sheetId, afterOp: horizonOp - 1, throughOp: revision };
    for await (const changes of iterateChanges(operation, filter, { cursor: this.#cursor })) {
      for (const change of changes) this.#addChange(change);
      this.#cursor = changes.at(-1);
    }
  }

  /** Whether `update` made the reference in `columnId` follow a key that the same step changed or merged away. */
  isCascade(update: ChangeOf<"update">, columnId: number): boolean {
    return this.#eventsByFormerKey.get(update.before[columnId])?.some((event) =>
      compareSteps(event, update) === 0 &&
      (event.mergedInto !== undefined || event.newKey === update.after[columnId])
    ) ?? false;
  }

  /** Traces the rows that held `key` at `position`. Returns undefined if no row has given that key up since. */
  async traceKey(key: StoredValue, position: StepPosition): Promise<KeyTrace | undefined> {
    const releases = this.#eventsByFormerKey.get(key)?.filter((event) => compareSteps(event, position) >= 0);
    if (!releases?.length) return undefined;
    const sheet = this.operation.catalog.get(this.sheetId);
    const keyColumn = getKeyColumn(sheet)!;
    const holders = await readStoredRows(this.operation, sheet, buildInPredicate(keyColumn, [key]), [ID]);
    if (holders.some((row) => this.#heldKey(getRowId(row), key, position))) return undefined;

    // A batch may write a reference before the row that it refers to, so that no row held the key at `position`.
    const formerHolders = releases.filter(({ rowId }) => this.#heldKey(rowId, key, position));
    const rowIds = (formerHolders.length > 0 ? formerHolders : [releases[0]])
      .map(({ rowId }) => this.#followMerges(rowId));
    const rows = await readStoredRows(this.operation, sheet, buildIdPredicate(rowIds), [keyColumn]);
    const currentKeys = new Set(rows.map((row) => row[keyColumn.id] ?? null));
    currentKeys.delete(null);
    return { currentKeys: [...currentKeys], rowIds };
  }

  #addChange(change: LoggedChange): void {
    const { keyColumnId } = this;
    if (change.kind === "append") this.#appends.push(change);
    if (!isRowChange(change) || (change.kind === "update" && !(keyColumnId in change.after))) return;
    const { op, step, rowId } = change;
    const event: KeyEvent = {
      op,
      step,
      rowId,
      formerKey: change.kind === "restore" ? null : change.before[keyColumnId] ?? null,
    };
    if (change.kind === "update") event.newKey = change.after[keyColumnId];
    if (change.kind === "delete" && change.after) event.mergedInto = getRowId(change.after);
    this.#eventsByRow.getOrInsert(rowId, []).push(event);
    if (event.formerKey !== null) this.#eventsByFormerKey.getOrInsert(event.formerKey, []).push(event);
  }

  /** Whether a row that holds or has held `key` did so at `position`. */
  #heldKey(rowId: number, key: StoredValue, position: StepPosition): boolean {
    const nextAppend = this.#appends.find((append) => compareSteps(append, position) >= 0);
    if (nextAppend && rowId >= nextAppend.rowId) return false;
    const nextEvent = this.#eventsByRow.get(rowId)?.find((event) => compareSteps(event, position) >= 0);
    return nextEvent === undefined || nextEvent.formerKey === key;
  }

  /** Returns the row that `rowId` is merged into, directly or not, or else `rowId`. */
  #followMerges(rowId: number): number {
    const visited = new Set([rowId]);
    for (const id of visited) {
      rowId = id;
      visited.add(this.#eventsByRow.get(id)?.at(-1)?.mergedInto ?? id);
    }
    return rowId;
  }
}

/** Orders positions oldest first. */
export function compareSteps(a: StepPosition, b: StepPosition): number {
  return a.op - b.op || a.step - b.step;
}
