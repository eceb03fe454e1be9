/** `apply`: runs the call of a dry run again, and commits only if it makes the previewed changes. */
import { KardexError } from "../../errors.ts";
import type { RequestContext } from "../context.ts";
import { findPlanById } from "../plans/plans.ts";
import type { RecordedCall } from "../plans/recorded_call.ts";
import type { Result } from "../result.ts";
import type { Command, WriteArgs } from "../transaction/command.ts";
import { createPlanNotFoundError, getPlanOwner, runPlan } from "../transaction/runner.ts";

/** Returns the command for a recorded call. The tool registry provides it. */
export type CommandLoader = (call: RecordedCall) => Promise<Command>;

/** The causes of failure that say nothing about the data, and that the next attempt may not meet. */
const TRANSIENT_REASONS = [
  "cancelled",
  "sql_timeout",
  "plan_not_found",
  "proposal_not_pending",
  "idempotency_key_reused",
];

export async function applyPlan(
  request: RequestContext,
  { plan_id, ...args }: WriteArgs & { plan_id: string },
  loadCommand: CommandLoader,
): Promise<Result<unknown>> {
  const owner = getPlanOwner(request, args);
  const plan = await request.store.driver.read((tx) => findPlanById(tx, owner, plan_id));
  if (!plan) throw createPlanNotFoundError(plan_id);
  if (plan.reply) return plan.reply;
  try {
    return await runPlan(
      owner,
      await loadCommand(plan.call),
      { ...plan.call.args, ...args, dry_run: false },
      plan,
    );
  } catch (error) {
    if (!isCausedByChangedData(error) || error.code === "conflict" || error.reason === "proposal_too_large") {
      throw error;
    }
    throw new KardexError("conflict", `The plan no longer applies: ${error.message}`, error);
  }
}

/** Whether `error`, from a call that succeeded in its preview, shows that the data has changed since. */
export function isCausedByChangedData(error: unknown): error is KardexError {
  return error instanceof KardexError && error.code !== "unavailable" && error.code !== "read_only" &&
    !TRANSIENT_REASONS.includes(error.reason ?? "");
}
