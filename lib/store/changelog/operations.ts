/** `_operations` has one record for each call that wrote. */
import type { Tx } from "../../db/driver.ts";
import { buildInList, execute, fetchAll, type Sql, sql } from "../../db/sql.ts";

export interface OperationRecord {
  op: number;
  timestamp: string;
  actor: string;
  /** The `actor` argument of a caller whose token names the author. */
  claimedActor: string | null;
  process: string;
  /** The tool's name, without its prefix. */
  action: string;
  /** In an undo, the newest operation that it undoes. `_reversals` has them all. */
  undoes: number | null;
  /** Present if the operation carries out a proposal. `by` is the approver. */
  approval?: { by: string; proposalId: number };
}

/** A subquery for the number of the latest operation, which is 0 in an empty log. */
export const LAST_OP_SUBQUERY: string = "coalesce((SELECT max(op) FROM _operations), 0)";

/** A subquery for the timestamp of the latest operation, which is null in an empty log. */
export const LAST_TIMESTAMP_SUBQUERY: string = `(SELECT at FROM _operations WHERE op = ${LAST_OP_SUBQUERY})`;

export function insertOperation(tx: Tx, record: OperationRecord): Promise<void> {
  const { op, timestamp, actor, claimedActor, process, action, undoes, approval } = record;
  return execute(
    tx,
    sql`INSERT INTO _operations (op, at, actor, claimed_actor, process, action, undoes, approved_by, proposal_id)
      VALUES (${op}, ${timestamp}, ${actor}, ${claimedActor}, ${process}, ${action}, ${undoes},
        ${approval?.by ?? null}, ${approval?.proposalId ?? null})`,
  );
}

/** Reads the records of those `ops` that exist, by number. */
export async function readOperations(tx: Tx, ops: Iterable<number>): Promise<Map<number, OperationRecord>> {
  const distinct = [...new Set(ops)];
  if (distinct.length === 0) return new Map();
  const predicate = distinct.length === 1
    ? sql`op = ${distinct[0]}`
    : buildInList(sql`op`, "integer", distinct);
  return new Map((await selectOperations(tx, predicate)).map((record) => [record.op, record]));
}

/** Reads the operations after `afterOp` whose actor is `actor`, newest first. A claimed actor does not match. */
export function listOperationsByActor(tx: Tx, actor: string, afterOp: number): Promise<OperationRecord[]> {
  return selectOperations(tx, sql`op > ${afterOp} AND actor = ${actor} ORDER BY op DESC`);
}

export async function getLastOp(tx: Tx): Promise<number> {
  const [[op]] = await tx.all<[number]>(`SELECT ${LAST_OP_SUBQUERY}`);
  return op;
}

export async function countOperations(tx: Tx): Promise<number> {
  const [[count]] = await tx.all<[number]>("SELECT count(*) FROM _operations");
  return count;
}

/** Returns the last operation written at or before `instant`, or 0. Timestamps never decrease, so this bisects. */
export async function findLastOpAt(tx: Tx, instant: string): Promise<number> {
  let [low, high] = [0, await getLastOp(tx)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const [[timestamp]] = await fetchAll(tx, sql<[string]>`SELECT at FROM _operations WHERE op = ${middle}`);
    if (timestamp <= instant) low = middle;
    else high = middle - 1;
  }
  return low;
}

async function selectOperations(tx: Tx, clauses: Sql): Promise<OperationRecord[]> {
  const rows = await fetchAll(
    tx,
    sql<[number, string, string, string | null, string, string, number | null, string | null, number]>`
      SELECT op, at, actor, claimed_actor, process, action, undoes, approved_by, proposal_id
      FROM _operations WHERE ${clauses}`,
  );
  return rows.map(([op, timestamp, actor, claimedActor, process, action, undoes, by, proposalId]) => {
    const approval = by === null ? undefined : { by, proposalId };
    return { op, timestamp, actor, claimedActor, process, action, undoes, approval };
  });
}
