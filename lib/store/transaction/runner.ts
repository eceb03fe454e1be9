/** The one write path: every change, from any interface, is a call of `runCommand`. */
import type { Tx } from "../../db/driver.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { validateText } from "../catalog/identifiers.ts";
import { countChanges } from "../changelog/reader.ts";
import { assertWritable, createTransactionContext, getCurrentTime, type RequestContext } from "../context.ts";
import { getConfirmationKey, isConfirmation } from "../plans/confirmation.ts";
import {
  findPlanById,
  findUnconfirmedPlan,
  insertPlan,
  markPlanApplied,
  type Plan,
  type PlanOwner,
} from "../plans/plans.ts";
import { findProposalByKey, insertProposal, type Proposer } from "../plans/proposals.ts";
import { createResult, type Result } from "../result.ts";
import type { Command, WriteArgs } from "./command.ts";
import { commitCommand, getAuthor, type Preview, previewCommand, type Replay } from "./execution.ts";
import { createKeyReuseError, getIdempotencyKey } from "./idempotency.ts";

const PROPOSAL_WARNING =
  "Nothing is written yet. The proposal waits for a person; read the decision with proposals.";

/** Runs `command` as one atomic, attributed and logged operation, or makes a plan or a proposal of it. */
export async function runCommand<Args extends WriteArgs, Reply extends Result<unknown>, Prepared>(
  request: RequestContext,
  command: Command<Args, Reply, Prepared>,
  args: Args,
): Promise<Reply> {
  assertWritable(request, command.action);
  if (command.isDryRun?.(args)) return await runDryRun(request, command, args) as Reply;
  const owner = getPlanOwner(request, args);
  const key = command.isPlannable !== false && isConfirmation(args) &&
    getConfirmationKey(owner, command.action, args);
  const plan = key ? await request.store.driver.read((tx) => findUnconfirmedPlan(tx, owner, key)) : undefined;
  const replay = plan && createPlanReplay(owner, plan, { returnsSavedReply: false });
  return await runWrite(request, command, args, replay) as Reply;
}

/** Makes exactly the changes that `plan` previewed. If it was applied before, returns that response. */
export function runPlan(
  owner: PlanOwner,
  command: Command,
  args: WriteArgs,
  plan: Plan,
): Promise<Result<unknown>> {
  return runWrite(owner.request, command, args, createPlanReplay(owner, plan, { returnsSavedReply: true }));
}

export function getPlanOwner(request: RequestContext, args: WriteArgs): PlanOwner {
  const { actor, claimedActor } = getAuthor(request, args);
  return { request, actor: claimedActor ?? actor };
}

export function createPlanNotFoundError(planId: string): KardexError {
  return new KardexError(
    "not_found",
    `plan_id: there is no plan ${formatValue(planId)}. ` +
      "A plan lasts a day, and belongs to the token and actor that made it. Do the dry run again.",
    { reason: "plan_not_found" },
  );
}

function runWrite(
  request: RequestContext,
  command: Command,
  args: WriteArgs,
  replay?: Replay,
): Promise<Result<unknown>> {
  const isProposal = request.caller.requiresApproval || args.propose !== undefined;
  if (!isProposal) return commitCommand(request, command, args, replay);
  if (command.isPlannable !== false) return propose(request, command, args, replay);
  throw new KardexError(
    "refused",
    `${command.action} cannot be proposed, and this caller may only propose.`,
    {
      reason: "approval_required",
    },
  );
}

async function runDryRun(
  request: RequestContext,
  command: Command,
  args: WriteArgs,
): Promise<Result<unknown>> {
  const frozen = { ...request, frozenTime: getCurrentTime(request) };
  const preview = await previewCommand(frozen, command, args);
  const { reply } = preview;
  if (command.isPlannable === false) return reply;
  const owner = getPlanOwner(request, args);
  const plan_id = await storePreview(
    request,
    preview,
    (tx) =>
      insertPlan(tx, owner, preview.call, preview.sheetIds, getConfirmationKey(owner, command.action, args)),
  );
  return { ...reply, data: { ...reply.data as object, plan_id } };
}

async function propose(
  request: RequestContext,
  command: Command,
  args: WriteArgs,
  replay?: Replay,
): Promise<Result<unknown>> {
  const { caller: { token, sheetIds }, store } = request;
  const proposer: Proposer = { ...getAuthor(request, args), token, sheetIds: sheetIds && [...sheetIds] };
  const reason = validateText(args.propose, "propose");
  const idempotency = getIdempotencyKey(request, proposer.actor, command.action, args);
  const findEarlierReply = async (tx: Tx): Promise<Result<unknown> | undefined> => {
    const earlier = idempotency && await findProposalByKey(tx, proposer, idempotency.key);
    if (!earlier) return await replay?.findEarlierReply(tx);
    const { id, fingerprint, status } = earlier;
    if (fingerprint !== idempotency.fingerprint) throw createKeyReuseError(idempotency.key, `proposal ${id}`);
    if (status === "pending") return createProposalReply(id);
    return {
      ...createProposalReply(id),
      warnings: [`This call repeats proposal ${id}, which is ${status}. Read it with proposals.`],
    };
  };
  const earlierReply = await store.driver.read(findEarlierReply);
  if (earlierReply) return earlierReply;

  const frozen = { ...request, frozenTime: replay?.call.time ?? getCurrentTime(request) };
  const storedArgs = await command.toProposal?.(request, args) ?? args;
  const preview = await previewCommand(frozen, command, storedArgs, { replay, isProposal: true });
  return await storePreview(request, preview, async (tx) => {
    const earlierReply = await findEarlierReply(tx);
    if (earlierReply) return earlierReply;
    const { call, entries = [], sheetIds, reply: { resolved, warnings } } = preview;
    const id = await insertProposal(request, tx, {
      proposer,
      reason,
      call,
      preview: entries,
      sheetIds,
      idempotency,
    });
    const reply = { ...createProposalReply(id, warnings), resolved };
    await replay?.complete(tx, reply);
    return reply;
  });
}

function createProposalReply(id: number, warnings: string[] = []): Result<unknown> {
  return createResult({ op: null, proposal_id: id }, [PROPOSAL_WARNING, ...warnings]);
}

/** Runs `store` in a write transaction. Throws if a purge ran after `preview`, which may hold erased values. */
function storePreview<T>(
  request: RequestContext,
  preview: Preview,
  store: (tx: Tx) => Promise<T>,
): Promise<T> {
  return request.store.driver.write(async (tx) => {
    const context = await createTransactionContext(request, tx);
    if (await countChanges(context, { afterOp: preview.afterOp, kinds: ["purge"] }) === 0) {
      return await store(tx);
    }
    throw new KardexError("conflict", "Rows were purged during the preview. Call again.", {
      reason: "preview_outdated",
    });
  });
}

/** A confirmation is a call of its own, so only `apply` returns the reply of a plan that was applied meanwhile. */
function createPlanReplay(
  owner: PlanOwner,
  plan: Plan,
  { returnsSavedReply }: { returnsSavedReply: boolean },
): Replay {
  return {
    call: plan.call,
    async findEarlierReply(tx) {
      if (!returnsSavedReply) return undefined;
      const current = await findPlanById(tx, owner, plan.id);
      if (current) return current.reply;
      throw createPlanNotFoundError(plan.id);
    },
    complete: (tx, reply) => markPlanApplied(tx, plan.id, reply),
  };
}
