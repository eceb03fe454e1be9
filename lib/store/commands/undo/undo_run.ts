import type { LoggedChange } from "../../changelog/changes.ts";
import type { Reversal } from "../../changelog/reversals.ts";
import type { Operation } from "../../operation.ts";
import { UndoConflict } from "./conflict.ts";
import { ReferenceTracer } from "./references.ts";
import type { UndoReport } from "./report.ts";
import { SheetHistory } from "./sheet_history.ts";
import { UNDO_ACTION, type UndoState } from "./undo_state.ts";

/** Parts of log entries that are reversed or skipped together. */
export interface Parts {
  changes: readonly LoggedChange[];
  partId: number;
}

/** What the reversals of one undo operation share. */
export class UndoRun {
  readonly references: ReferenceTracer = new ReferenceTracer((sheetId) => this.getSheetHistory(sheetId));
  /** The reversal in progress. */
  reversal!: Reversal;
  readonly #histories = new Map<number, SheetHistory>();
  #stepCount = 0;

  constructor(
    readonly operation: Operation,
    readonly state: UndoState,
    readonly report: UndoReport,
    readonly skipsConflicts: boolean,
  ) {}

  async getSheetHistory(sheetId: number): Promise<SheetHistory> {
    const history = this.#histories.get(sheetId) ??
      await SheetHistory.load(this.operation, this.state, sheetId);
    this.#histories.set(sheetId, history);
    return history;
  }

  /** Starts the next step of the operation, and returns its index. */
  beginStep(): number {
    this.operation.currentStep = { step: this.#stepCount, action: UNDO_ACTION };
    return this.#stepCount++;
  }

  /** Points the references that undos have written at the present keys of their rows, as a step of its own. */
  async retargetReferences(): Promise<void> {
    this.beginStep();
    await this.references.markEarlierWrites(this.operation, this.state);
    await this.references.retargetMarked();
  }

  /** Handles an `error` that prevents reversing `parts`: skips them if it is a conflict and `skipsConflicts`, else throws. */
  rejectParts({ changes, partId }: Parts, error: unknown): void {
    if (!(error instanceof UndoConflict)) throw error;
    error.details.sheetId = changes[0].sheetId;
    if (!this.skipsConflicts) throw error;
    for (const change of changes) this.state.skipPart(change, partId);
    this.report.addSkipped(this.reversal.requestedOp, changes[0].sheetId, error);
  }

  /** Returns the `items` that pass `check`, and rejects the others. */
  filterReversible<Item extends Parts>(items: readonly Item[], check: (item: Item) => boolean): Item[] {
    return items.filter((item) => {
      try {
        return check(item);
      } catch (error) {
        this.rejectParts(item, error);
        return false;
      }
    });
  }
}
