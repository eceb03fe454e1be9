import type { Tx } from "../../../db/driver.ts";
import { ChangeSubset, toPartKey } from "../../changelog/change_subset.ts";
import type { LoggedChange } from "../../changelog/changes.ts";
import { type LoggedReversal, readReversalsBetween, type Reversal } from "../../changelog/reversals.ts";

export const UNDO_ACTION = "undo";

interface ActiveReversal {
  reversal: Reversal;
  skippedKeys: Set<string>;
  /** The `seq` of the first and last entry of the group that is being reversed, in processing order. */
  group?: { firstSeq: number; lastSeq: number };
}

/**
 * Tracks which changes are applied, that is, in effect. Only the changes of original operations have that status.
 * An undo's own entries merely bring the tables into line with it, so they never count as later work.
 */
export class UndoState {
  #active?: ActiveReversal;
  readonly #revertedByOp = new Map<number, ChangeSubset>();
  readonly #lastReversalByOp = new Map<number, number>();

  /** No operation before `horizonOp` has been reversed since `horizonOp`, so the log before it is never needed. */
  private constructor(readonly horizonOp: number, readonly committedReversals: readonly LoggedReversal[]) {
    for (const reversal of committedReversals) this.#record(reversal);
  }

  /** Loads the status of the operations from `firstOp` on, as committed before `currentOp`. */
  static async load(tx: Tx, firstOp: number, currentOp: number): Promise<UndoState> {
    let reversals: LoggedReversal[] = [];
    let horizonOp = currentOp;
    while (firstOp < horizonOp) {
      const earlier = await readReversalsBetween(tx, firstOp, horizonOp);
      reversals = earlier.concat(reversals);
      horizonOp = firstOp;
      firstOp = earlier.reduce((min, { targetOp }) => Math.min(min, targetOp), firstOp);
    }
    return new UndoState(horizonOp, reversals);
  }

  getRevertedSubset(op: number): ChangeSubset {
    return this.#revertedByOp.get(op) ?? ChangeSubset.EMPTY;
  }

  /** Returns the last undo that reversed part of `op`, or `op` itself if none has. */
  getLastStatusChange(op: number): number {
    return this.#lastReversalByOp.get(op) ?? op;
  }

  /** Whether a part of `change` is in effect, counting the group that is being reversed as done. */
  isApplied(change: LoggedChange, partId: number = 0): boolean {
    if (change.action === UNDO_ACTION) return false;
    if (this.isSelected(change, partId) && this.#compareWithGroup(change, "lastSeq") <= 0) {
      return !this.#active!.reversal.isRevert;
    }
    return !this.getRevertedSubset(change.op).has(change, partId);
  }

  /** Whether the active reversal covers a part of `change`, and has not skipped it. */
  isSelected(change: LoggedChange, partId: number = 0): boolean {
    if (change.op !== this.#active?.reversal.targetOp) return false;
    const { reversal, skippedKeys } = this.#active;
    return reversal.subset.has(change, partId) &&
      !(skippedKeys.size > 0 && skippedKeys.has(toPartKey(change, partId)));
  }

  /** Whether the active reversal has yet to write a part of `change`. */
  isPending(change: LoggedChange, partId: number = 0): boolean {
    return this.isSelected(change, partId) && this.#compareWithGroup(change, "firstSeq") >= 0;
  }

  /** Whether a part of `other` is applied work that follows `change`, and so would be lost by reversing `change`. */
  isLaterWork(other: LoggedChange, partId: number, change: LoggedChange): boolean {
    // A redo processes an operation's entries oldest first, so the later ones are not obstacles.
    const isLater = other.op > change.op ||
      (other.op === change.op && other.seq > change.seq && this.#active?.reversal.isRevert === true);
    return isLater && this.isApplied(other, partId);
  }

  beginReversal(reversal: Reversal): void {
    this.#active = { reversal, skippedKeys: new Set() };
  }

  /** Marks the consecutive entries `changes` of the active reversal as the group that is being reversed. */
  enterGroup(changes: readonly LoggedChange[]): void {
    this.#active!.group = { firstSeq: changes[0].seq, lastSeq: changes[changes.length - 1].seq };
  }

  /** Leaves a part of `change` out of the active reversal, so that it keeps its status. */
  skipPart(change: LoggedChange, partId: number): void {
    this.#active!.skippedKeys.add(toPartKey(change, partId));
  }

  /** Ends the active reversal, and returns it without the parts that were skipped. */
  finishReversal(op: number, firstStep: number): LoggedReversal {
    const { reversal, skippedKeys } = this.#active!;
    const subset = reversal.subset.difference(new ChangeSubset(false, skippedKeys));
    const finished = { ...reversal, op, firstStep, subset };
    this.#active = undefined;
    this.#record(finished);
    return finished;
  }

  #record(reversal: LoggedReversal): void {
    const { op, targetOp } = reversal;
    this.#revertedByOp.set(targetOp, applyReversal(this.getRevertedSubset(targetOp), reversal));
    this.#lastReversalByOp.set(targetOp, op);
  }

  /** Returns a negative number if `change` is processed before the given end of the current group. */
  #compareWithGroup(change: LoggedChange, end: "firstSeq" | "lastSeq"): number {
    const { reversal, group } = this.#active!;
    if (!group) return 1;
    return reversal.isRevert ? group[end] - change.seq : change.seq - group[end];
  }
}

/** Returns the reverted parts of an operation after `reversal`, given those before it. */
export function applyReversal(reverted: ChangeSubset, { isRevert, subset }: Reversal): ChangeSubset {
  return isRevert ? reverted.union(subset) : reverted.difference(subset);
}
