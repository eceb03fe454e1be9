/**
 * Undo is an ordinary operation. It changes which earlier changes are applied (`undo_state.ts`), recomputes the rows
 * and cells concerned (`cell_replay.ts`), and logs those writes like any others, so it can itself be undone.
 */
import { formatValue } from "../../../errors.ts";
import type { Operation } from "../../operation.ts";
import { createResult, type Result } from "../../result.ts";
import { type Command, defineCommand, type WriteArgs } from "../../transaction/command.ts";
import { UndoConflict } from "./conflict.ts";
import { planReversals, type UndoSelection, validateSelection } from "./plan_reversals.ts";
import { type SkippedEntry, toConflictError, type UndoneEntry, UndoReport } from "./report.ts";
import { executeReversal } from "./reverse_operation.ts";
import { UndoRun } from "./undo_run.ts";
import { UNDO_ACTION } from "./undo_state.ts";

export interface UndoArgs extends WriteArgs, UndoSelection {
  /** The default is false with `op`, and true with `ops` or `by_actor`. */
  dry_run?: boolean;
}

export interface UndoResult {
  op: number | null;
  dry_run: boolean;
  undone: UndoneEntry[];
  skipped: SkippedEntry[];
}

export const undoCommand: Command<UndoArgs, Result<UndoResult>> = defineCommand({
  action: UNDO_ACTION,
  isDryRun: (args) => args.dry_run ?? args.op === undefined,
  apply: applyUndo,
});

async function applyUndo(operation: Operation, args: UndoArgs): Promise<Result<UndoResult>> {
  validateSelection(args);
  const report = new UndoReport();
  const { state, requested, reversals, sheetIdsByOp } = await planReversals(operation, args, report);
  operation.record.undoes = requested[0]?.op ?? null;

  const run = new UndoRun(operation, state, report, args.on_conflict === "skip");
  try {
    for (const reversal of reversals) {
      await executeReversal(run, reversal, sheetIdsByOp.get(reversal.targetOp) ?? []);
      // The checks for skipping find a row's references by its present key.
      if (run.skipsConflicts && run.references.hasWrittenKeys) await run.retargetReferences();
    }
    await run.retargetReferences();
  } catch (error) {
    throw error instanceof UndoConflict
      ? await toConflictError(operation, run.reversal.requestedOp, error)
      : error;
  }

  const { undone, skipped, warnings } = await report.serialize(operation, requested);
  if (undone.length + skipped.length === 0) {
    warnings.push(`by_actor: ${formatValue(args.by_actor)} has no operation left to undo in that period.`);
  }
  return createResult({ op: operation.resultOp, dry_run: operation.isDryRun, undone, skipped }, warnings);
}
