/** The `_plans` table. A plan is a dry run that its caller can apply, or confirm by repeating the call. */
import type { Tx } from "../../db/driver.ts";
import { buildInList, execute, fetchAll, type Sql, sql } from "../../db/sql.ts";
import type { RequestContext } from "../context.ts";
import type { Result } from "../result.ts";
import { NEW_SHEET_ID, type RecordedCall } from "./recorded_call.ts";

const PLAN_LIFETIME_MS = 24 * 60 * 60 * 1000;

export interface Plan {
  id: string;
  call: RecordedCall;
  /** The response of the write that applied the plan. */
  reply?: Result<unknown>;
}

/** A plan belongs to the token of `request` and to `actor`. */
export interface PlanOwner {
  request: RequestContext;
  actor: string;
}

/** Stores a plan and returns its id. It replaces any earlier plan as the one that `confirmationKey` finds. */
export async function insertPlan(
  tx: Tx,
  { request, actor }: PlanOwner,
  call: RecordedCall,
  sheetIds: readonly number[],
  confirmationKey: string,
): Promise<string> {
  const id = `p${crypto.randomUUID().replaceAll("-", "").slice(-15)}`;
  const createdAt = new Date(request.store.clock()).toISOString();
  await execute(tx, sql`DELETE FROM _plans WHERE created_at < ${getExpiryTime(request)}`);
  await execute(
    tx,
    sql`UPDATE _plans SET confirmation_key = NULL WHERE confirmation_key = ${confirmationKey}`,
  );
  await execute(
    tx,
    sql`INSERT INTO _plans (id, token, actor, created_at, call, sheet_ids, confirmation_key)
      VALUES (${id}, ${request.caller.token ?? ""}, ${actor}, ${createdAt}, ${JSON.stringify(call)},
        ${JSON.stringify(sheetIds)}, ${confirmationKey})`,
  );
  return id;
}

export function findPlanById(tx: Tx, owner: PlanOwner, id: string): Promise<Plan | undefined> {
  return findPlan(tx, owner, sql`id = ${id.replaceAll("\0", "")}`);
}

/** Returns the latest dry run with `confirmationKey`, unless it has been applied or confirmed. */
export function findUnconfirmedPlan(
  tx: Tx,
  owner: PlanOwner,
  confirmationKey: string,
): Promise<Plan | undefined> {
  return findPlan(tx, owner, sql`confirmation_key = ${confirmationKey}`);
}

export function markPlanApplied(tx: Tx, id: string, reply: Result<unknown>): Promise<void> {
  return execute(
    tx,
    sql`UPDATE _plans SET reply = ${JSON.stringify(reply)}, confirmation_key = NULL WHERE id = ${id}`,
  );
}

/** For a purge, deletes the plans that involve sheet `sheetId`, and those that create a sheet, which may be that one. */
export async function deleteSheetPlans(tx: Tx, sheetId: number): Promise<void> {
  const plans = await fetchAll(tx, sql<[string, string]>`SELECT id, sheet_ids FROM _plans`);
  const ids = plans
    .filter(([, sheetIds]) =>
      JSON.parse(sheetIds).some((id: number) => id === sheetId || id === NEW_SHEET_ID)
    )
    .map(([id]) => id);
  await execute(tx, sql`DELETE FROM _plans WHERE ${buildInList(sql`id`, "text", ids)}`);
}

async function findPlan(tx: Tx, { request, actor }: PlanOwner, predicate: Sql): Promise<Plan | undefined> {
  const [row] = await fetchAll(
    tx,
    sql<[string, string, string | null]>`SELECT id, call, reply FROM _plans WHERE ${predicate}
      AND token = ${request.caller.token ?? ""} AND actor = ${actor} AND created_at >= ${
        getExpiryTime(request)
      }`,
  );
  return row &&
    { id: row[0], call: JSON.parse(row[1]), reply: row[2] === null ? undefined : JSON.parse(row[2]) };
}

/** Plans that were created before the returned time have expired. */
function getExpiryTime({ store }: RequestContext): string {
  return new Date(store.clock() - PLAN_LIFETIME_MS).toISOString();
}
