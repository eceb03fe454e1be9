/** `_reversals` records which changes each undo operation reverted or reapplied. */
import type { Tx } from "../../db/driver.ts";
import { buildInList, execute, fetchAll, type Sql, sql } from "../../db/sql.ts";
import { ChangeSubset } from "./change_subset.ts";

export interface Reversal {
  /** The operation that the caller asked to undo: `targetOp`, or an earlier undo that reversed it. */
  requestedOp: number;
  /** The operation whose changes are reversed. It is never an undo. */
  targetOp: number;
  /** False if the changes are reapplied, which is a redo. */
  isRevert: boolean;
  subset: ChangeSubset;
}

export interface LoggedReversal extends Reversal {
  /** The undo operation. */
  op: number;
  /** The entries of `op` from this step up to the next reversal's first step carry out the reversal. */
  firstStep: number;
}

export function insertReversal(tx: Tx, reversal: LoggedReversal): Promise<void> {
  const { op, firstStep, requestedOp, targetOp, isRevert, subset } = reversal;
  return execute(
    tx,
    sql`INSERT INTO _reversals VALUES (${op}, ${firstStep}, ${requestedOp}, ${targetOp}, ${Number(isRevert)},
      ${Number(subset.isComplement)}, ${JSON.stringify([...subset.partKeys])})`,
  );
}

/** Reads the reversals that the operations `ops` made, oldest first. */
export function readReversals(tx: Tx, ops: readonly number[]): Promise<LoggedReversal[]> {
  return selectReversals(tx, buildInList(sql`op`, "integer", ops));
}

/** Reads the reversals made by the operations from `firstOp` up to but excluding `endOp`, oldest first. */
export function readReversalsBetween(tx: Tx, firstOp: number, endOp: number): Promise<LoggedReversal[]> {
  return selectReversals(tx, sql`op >= ${firstOp} AND op < ${endOp}`);
}

async function selectReversals(tx: Tx, predicate: Sql): Promise<LoggedReversal[]> {
  const rows = await fetchAll(
    tx,
    sql<[number, number, number, number, number, number, string]>`
      SELECT op, first_step, requested_op, target_op, is_revert, is_complement, part_keys
      FROM _reversals WHERE ${predicate} ORDER BY op, first_step`,
  );
  return rows.map(([op, firstStep, requestedOp, targetOp, isRevert, isComplement, partKeys]) => ({
    op,
    firstStep,
    requestedOp,
    targetOp,
    isRevert: isRevert === 1,
    subset: new ChangeSubset(isComplement === 1, new Set(JSON.parse(partKeys))),
  }));
}
