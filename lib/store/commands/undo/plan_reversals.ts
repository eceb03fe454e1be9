/** Turns the arguments of an undo into the reversals that it must make. */
import { formatValue, KardexError } from "../../../errors.ts";
import { findSimilarActors } from "../../changelog/actors.ts";
import { ChangeSubset } from "../../changelog/change_subset.ts";
import { listOperationsByActor, type OperationRecord, readOperations } from "../../changelog/operations.ts";
import { type PointInTime, resolveSince } from "../../changelog/point_in_time.ts";
import { listChangedSheets } from "../../changelog/reader.ts";
import type { Reversal } from "../../changelog/reversals.ts";
import { canAccessSheet, getCurrentTime } from "../../context.ts";
import type { Operation } from "../../operation.ts";
import { UndoConflict } from "./conflict.ts";
import type { UndoReport } from "./report.ts";
import { applyReversal, UNDO_ACTION, UndoState } from "./undo_state.ts";

export interface UndoSelection {
  op?: number;
  ops?: number[];
  /** Matches the actor of an operation, never its claimed actor. */
  by_actor?: string;
  since?: PointInTime;
  on_conflict?: "error" | "skip";
}

export interface UndoPlan {
  state: UndoState;
  /** The operations that are undone, newest first. */
  requested: OperationRecord[];
  /** In the order of execution. */
  reversals: Reversal[];
  /** The sheets that each reversal's target changed. */
  sheetIdsByOp: Map<number, number[]>;
}

export function validateSelection({ op, ops, by_actor, since }: UndoSelection): void {
  if ([op, ops, by_actor].filter((argument) => argument !== undefined).length !== 1 || ops?.length === 0) {
    throw new KardexError("validation", "Pass exactly one of op, a non-empty ops, or by_actor.", {
      reason: "invalid_undo_selection",
    });
  }
  if (since !== undefined && by_actor === undefined) {
    throw new KardexError(
      "validation",
      "since requires by_actor. To undo given operations, pass only op or ops.",
      {
        reason: "invalid_undo_selection",
      },
    );
  }
}

export async function planReversals(
  operation: Operation,
  selection: UndoSelection,
  report: UndoReport,
): Promise<UndoPlan> {
  const { tx, request } = operation;
  const isByActor = selection.by_actor !== undefined;
  const records = await (isByActor ? readActorOperations : readListedOperations)(operation, selection);
  const state = await UndoState.load(tx, records.at(-1)?.op ?? operation.number, operation.number);
  const reversalsByOp = Map.groupBy(state.committedReversals, ({ op }) => op);
  const inverses = new Map(records.map(({ op, action }): [number, Reversal[]] => [
    op,
    action === UNDO_ACTION
      ? (reversalsByOp.get(op) ?? []).map((made) => ({ ...made, requestedOp: op, isRevert: !made.isRevert }))
      : [{ requestedOp: op, targetOp: op, isRevert: true, subset: ChangeSubset.ALL }],
  ]));
  const targetOps = new Set([...inverses.values()].flat().map(({ targetOp }) => targetOp));
  const sheetIdsByOp = await listChangedSheets(tx, [...targetOps]);

  // Only the net effect is executed, so an operation and its undo in one request cancel out.
  const outcomes = new Map<number, { requestedOp: number; reverted: ChangeSubset }>();
  const getReverted = (op: number): ChangeSubset => outcomes.get(op)?.reverted ?? state.getRevertedSubset(op);
  const requested: OperationRecord[] = [];
  for (const record of records) {
    const { op } = record;
    const own = inverses.get(op)!;
    const sheetIds = own.flatMap(({ targetOp }) => sheetIdsByOp.get(targetOp) ?? []);
    const visibleCount = sheetIds.filter((sheetId) => canAccessSheet(request, sheetId)).length;
    const effective = own.filter(({ targetOp, isRevert, subset }) =>
      !(isRevert ? subset.difference(getReverted(targetOp)) : subset.intersection(getReverted(targetOp)))
        .isEmpty
    );
    const isHidden = request.caller.sheetIds !== undefined && visibleCount === 0;
    const isUndone = effective.length === 0 && own.some(({ subset }) => !subset.isEmpty);
    if (isByActor && (isHidden || isUndone)) continue;
    if (isHidden || (!isByActor && visibleCount < sheetIds.length)) throw createUnknownOpError(op);

    const error = visibleCount < sheetIds.length
      ? createScopeError(op)
      : record.action === "purge"
      ? new KardexError("refused", `Operation ${op} is a purge, which cannot be undone.`, {
        reason: "purge_not_undoable",
      })
      : isUndone && createAlreadyUndoneError(op, state.getLastStatusChange(own[0].targetOp));
    if (error && selection.on_conflict !== "skip") throw error;
    if (error) report.addSkipped(op, null, new UndoConflict(error.reason!, error.message));
    else {
      requested.push(record);
      for (const inverse of effective.toReversed()) {
        outcomes.set(inverse.targetOp, {
          requestedOp: op,
          reverted: applyReversal(getReverted(inverse.targetOp), inverse),
        });
      }
    }
  }

  const [reverts, redos]: Reversal[][] = [[], []];
  for (const [targetOp, { requestedOp, reverted }] of [...outcomes].sort(([a], [b]) => a - b)) {
    const current = state.getRevertedSubset(targetOp);
    reverts.push({ requestedOp, targetOp, isRevert: true, subset: reverted.difference(current) });
    redos.push({ requestedOp, targetOp, isRevert: false, subset: current.difference(reverted) });
  }
  const reversals = [...reverts.reverse(), ...redos].filter(({ subset }) => !subset.isEmpty);
  return { state, requested, reversals, sheetIdsByOp };
}

/** Reads the operations named by `op` or `ops`, newest first. */
async function readListedOperations(
  { tx }: Operation,
  { op, ops = [op!] }: UndoSelection,
): Promise<OperationRecord[]> {
  const records = await readOperations(tx, ops);
  const unknownOp = ops.find((each) => !records.has(each));
  if (unknownOp !== undefined) throw createUnknownOpError(unknownOp);
  return [...records.values()].sort((a, b) => b.op - a.op);
}

/** Reads the operations of `by_actor` since `since`, newest first. */
async function readActorOperations(
  operation: Operation,
  { by_actor, since = 0 }: UndoSelection,
): Promise<OperationRecord[]> {
  const suggestions = await findSimilarActors(operation, by_actor!, { includeClaimed: false });
  if (suggestions) {
    throw new KardexError(
      "not_found",
      `by_actor: no operation has the actor ${
        formatValue(by_actor)
      }. Use the exact actor that history shows.`,
      { reason: "unknown_actor", suggestions },
    );
  }
  const afterOp = await resolveSince(operation.tx, since, getCurrentTime(operation.request));
  return await listOperationsByActor(operation.tx, by_actor!, afterOp);
}

function createUnknownOpError(op: number): KardexError {
  return new KardexError("not_found", `There is no operation ${op} to undo. See history for the numbers.`, {
    reason: "unknown_operation",
  });
}

function createScopeError(op: number): KardexError {
  return new KardexError(
    "refused",
    `Operation ${op} also changed a sheet outside this token's scope. Pass on_conflict: "skip" to leave it.`,
    { reason: "outside_scope" },
  );
}

function createAlreadyUndoneError(op: number, undoOp: number): KardexError {
  return new KardexError(
    "conflict",
    `Operation ${op} was already undone by operation ${undoOp}. Undo that one to redo it.`,
    { reason: "already_undone", data: { op, later_op: undoOp } },
  );
}
