/** A write in progress: its log record, and the state that is checked and stored when it ends. */
import type { Tx } from "../db/driver.ts";
import { execute, sql } from "../db/sql.ts";
import { KardexError } from "../errors.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { type CounterCache, type Counters, readCounters, storeCounters } from "./catalog/counters.ts";
import type { Sheet } from "./catalog/sheet.ts";
import { type Change, insertChanges, type Step } from "./changelog/changes.ts";
import { insertOperation, type OperationRecord } from "./changelog/operations.ts";
import type { RequestContext, TransactionContext } from "./context.ts";
import { locateStoredRow, type RowLocation } from "./sheets/cells.ts";
import type { Key } from "./sheets/keys.ts";

/** What an operation has done to one sheet. Mutations fill it in, and constraints read it. */
export class PendingSheetState {
  /** The written keys that may duplicate others, or "all" if the key's definition changed. */
  keysToCheck: Set<Key> | "all" = new Set();
  /** By the id of a required column: the lowest row id at which it may be empty. */
  readonly possiblyEmptyFrom: Map<number, number> = new Map();
  /** By the id of a foreign key column: the values that were written to it. */
  readonly referencesToCheck: Map<number, Set<Key>> = new Map();
  /** By step: the keys that rows gave up, and that other rows still referred to when the step ended. */
  readonly orphanedKeys: Map<number, Set<Key>> = new Map();

  /** In the current step, on a referenced sheet: each key that a row gave up, with its replacement if any. */
  removedKeys: Map<Key, Key | null> = new Map();
  /** In the current step, on a referenced sheet: the rows whose key changed. */
  rekeyedRowIds: Set<number> = new Set();
  /** In the current step, by the id of a foreign key column: the rows in which it was written. */
  readonly referencingRowIds: Map<number, Set<number>> = new Map();

  /** Where the appended rows were in the call's input, in order of id. */
  readonly appends: { firstId: number; locateRow(offset: number): RowLocation }[] = [];
  /** In a batch: the changes to the sheet, oldest first, each with its step and its range of row ids. */
  readonly stepRanges: { step: number; firstId: number; lastId: number }[] = [];

  /** `previousRevision` is the last earlier operation that changed the sheet. */
  constructor(readonly counters: Counters, readonly previousRevision: number) {}
}

/** Is told of an operation's changes as they are made. */
export interface ChangeObserver {
  /** `rowHashes` has one hash for each appended row, from `firstId` on. */
  onAppend(sheet: Sheet, firstId: number, rowHashes: readonly Int32Array[]): void;
  onChange(change: Change): void;
}

/** What an operation shares with the others of its transaction. */
export interface OperationScope {
  tx: Tx;
  catalog: Catalog;
  counterCache: CounterCache;
  uncommittedSheetIds: ReadonlySet<number>;
}

export class Operation implements TransactionContext {
  readonly tx: Tx;
  /** Replaced by each schema change. */
  catalog: Catalog;
  readonly startCatalog: Catalog;
  readonly uncommittedSheetIds: ReadonlySet<number>;
  readonly touched: Map<number, PendingSheetState> = new Map();
  /** The step that is running, which `log` stores with each change. */
  currentStep: Step;
  /** Whether the operation will be rolled back. */
  isDryRun: boolean = false;
  /** Whether the changes will be compared with a preview, which makes `expected_count` optional. */
  isPreviewed: boolean = false;
  /** For a batch, the action of each step. */
  stepActions?: readonly string[];
  observer?: ChangeObserver;
  #skipsWrites = false;
  readonly #counterCache: CounterCache;
  #changeCount = 0;

  constructor(readonly request: RequestContext, readonly record: OperationRecord, scope: OperationScope) {
    this.tx = scope.tx;
    this.catalog = this.startCatalog = scope.catalog;
    this.uncommittedSheetIds = scope.uncommittedSheetIds;
    this.#counterCache = scope.counterCache;
    this.currentStep = { step: 0, action: record.action };
  }

  get number(): number {
    return this.record.op;
  }

  /** The `op` to report to the caller. */
  get resultOp(): number | null {
    return this.isDryRun ? null : this.number;
  }

  get isUndo(): boolean {
    return this.record.undoes !== null;
  }

  /** Whether row changes are only computed and observed. */
  get skipsWrites(): boolean {
    return this.#skipsWrites;
  }

  /** For a large change: if this is a dry run, and no later step could read the rows, they are not written. */
  skipWritesInDryRun(): void {
    this.#skipsWrites = this.isDryRun && !this.stepActions;
  }

  async getCounters(sheetId: number): Promise<Readonly<Counters>> {
    return this.touched.get(sheetId)?.counters ?? await readCounters(this.tx, sheetId, this.#counterCache);
  }

  /** Marks a sheet as changed, and returns its pending state. */
  async touch(sheetId: number): Promise<PendingSheetState> {
    let state = this.touched.get(sheetId);
    if (!state) {
      const counters = await this.getCounters(sheetId);
      state = new PendingSheetState({ ...counters, revision: this.number }, counters.revision);
      this.touched.set(sheetId, state);
    }
    return state;
  }

  /** Describes a row for an error. A row that this operation appended is named by its position in the input. */
  locateRow(sheetId: number, rowId: number): RowLocation {
    const state = this.touched.get(sheetId);
    const append = state?.appends.findLast(({ firstId }) => firstId <= rowId);
    const step = this.findStep(sheetId, [rowId]);
    // If a later step changed an appended row, the row is not in that step's input.
    const isAsAppended = append && step === state?.stepRanges.find((range) => isInRange(range, rowId))?.step;
    const location = isAsAppended ? append.locateRow(rowId - append.firstId) : locateStoredRow(rowId);
    return { ...typeof location === "string" ? { label: location } : location, step };
  }

  /** In a batch, returns the last step that changed any of `rowIds`, or else anything in the sheet. */
  findStep(sheetId: number, rowIds: readonly number[] = []): number | undefined {
    const ranges = this.touched.get(sheetId)?.stepRanges ?? [];
    return (ranges.findLast((range) => rowIds.some((rowId) => isInRange(range, rowId))) ?? ranges.at(-1))
      ?.step;
  }

  /** In a batch, returns `error` with the step that it names, or else with the current one. Otherwise returns it unchanged. */
  attributeToStep(error: unknown): unknown {
    if (!this.stepActions || !(error instanceof KardexError)) return error;
    const step = error.step ?? this.currentStep.step;
    return error.withPrefix(`Step ${step} (${this.stepActions[step]})`, { step });
  }

  async log(changes: readonly Change[]): Promise<void> {
    for (const change of this.observer || this.stepActions ? changes : []) {
      this.observer?.onChange(change);
      const firstId = "rowId" in change ? change.rowId : 0;
      const range = {
        step: this.currentStep.step,
        firstId,
        lastId: change.kind === "append" ? change.lastRowId : firstId,
      };
      if (this.stepActions) this.touched.get(change.sheetId)?.stepRanges.push(range);
    }
    if (this.#skipsWrites) return;
    await insertChanges(this, this.number, this.currentStep, this.#changeCount, changes);
    this.#changeCount += changes.length;
  }

  /** Stores the counters and the operation's record. */
  async finish(): Promise<void> {
    for (const [sheetId, { counters }] of this.touched) await storeCounters(this.tx, sheetId, counters);
    if (this.catalog !== this.startCatalog) {
      await execute(this.tx, sql`UPDATE _state SET schema_op = ${this.number}`);
    }
    await insertOperation(this.tx, this.record);
  }
}

function isInRange({ firstId, lastId }: { firstId: number; lastId: number }, rowId: number): boolean {
  return firstId <= rowId && rowId <= lastId;
}
