/** A person's decision on a proposal. No MCP tool calls this. */
import { KardexError } from "../../errors.ts";
import { validateText } from "../catalog/identifiers.ts";
import { assertWritable, type Caller, type RequestContext, runRead } from "../context.ts";
import type { Operation } from "../operation.ts";
import { type Decision, type Proposer, readPendingProposal, storeDecision } from "../plans/proposals.ts";
import { listInvolvedSheetIds, NEW_SHEET_ID, type RecordedCall } from "../plans/recorded_call.ts";
import { createResult, type Result } from "../result.ts";
import { readProposals, type SerializedProposal } from "../queries/proposals.ts";
import { commitCommand } from "../transaction/execution.ts";
import { type CommandLoader, isCausedByChangedData } from "./apply_plan.ts";

/** The failures that show that the approver's process is configured differently, and not that the data has changed. */
const CONFIGURATION_REASONS = ["tool_not_found", "entity_not_found"];

export interface DecisionArgs {
  id: number;
  decision: "approve" | "reject";
  comment?: string;
}

type Verdict = Pick<Decision, "decidedBy" | "comment">;

export function canApprove({ store, caller }: RequestContext): boolean {
  return caller.canApprove === true && !store.readOnly;
}

/** Returns the decided proposal. If its rows have changed, it is marked stale, nothing is written, and a conflict is thrown. */
export async function decideProposal(
  request: RequestContext,
  { id, decision, comment }: DecisionArgs,
  loadCommand: CommandLoader,
): Promise<Result<SerializedProposal>> {
  const { store, caller } = request;
  // The right to approve is separate from the token's role.
  assertWritable({ store, caller: { actor: caller.actor } }, "Deciding a proposal");
  if (!canApprove(request)) {
    throw new KardexError("refused", "Deciding a proposal needs a token that was made with --approve.", {
      reason: "approval_not_permitted",
    });
  }
  const verdict = { decidedBy: caller.actor, comment: validateText(comment, "The comment") };
  const { proposer, call } = await store.driver.read((tx) => readPendingProposal(request, tx, id));
  if (caller.token !== undefined && caller.token === proposer.token) {
    throw new KardexError("refused", `Proposal ${id} was made with this token, so another must decide it.`, {
      reason: "own_proposal",
    });
  }

  if (decision === "reject") {
    await store.driver.write(async (tx) => {
      await readPendingProposal(request, tx, id);
      await storeDecision(request, tx, id, { ...verdict, status: "rejected" });
    });
  } else await approve(request, id, proposer, call, verdict, loadCommand);
  const [proposal] = await runRead(request, (context) => readProposals(context, [id]));
  return createResult(proposal);
}

async function approve(
  request: RequestContext,
  id: number,
  proposer: Proposer,
  call: RecordedCall,
  verdict: Verdict,
  loadCommand: CommandLoader,
): Promise<void> {
  const args = { ...call.args, dry_run: false, actor: proposer.claimedActor ?? undefined };
  const recordApproval = (operation: Operation): Promise<void> => {
    operation.record.approval = { by: verdict.decidedBy, proposalId: id };
    const sheetIds = new Set([...listInvolvedSheetIds(operation, args), ...operation.touched.keys()]);
    sheetIds.delete(NEW_SHEET_ID);
    const outcome = { op: operation.number, sheetIds: [...sheetIds] };
    return storeDecision(request, operation.tx, id, { ...verdict, status: "approved", outcome });
  };
  try {
    const command = await loadCommand(call);
    await commitCommand({ ...request, caller: combineCallers(proposer, request.caller) }, command, args, {
      call,
      async findEarlierReply(tx) {
        if (!(await readPendingProposal(request, tx, id)).isTokenRevoked) return undefined;
        throw new KardexError("conflict", "The proposer's token has been revoked.", {
          reason: "token_revoked",
        });
      },
      complete: (_tx, _reply, operation) => recordApproval(operation as Operation),
    });
  } catch (error) {
    if (!isCausedByChangedData(error)) throw error;
    if (CONFIGURATION_REASONS.includes(error.reason ?? "")) {
      throw new KardexError(
        "refused",
        `Proposal ${id} is still pending: it needs the configuration of the proposer's server, such as its --config. ${error.message}`,
        { reason: "proposal_needs_config" },
      );
    }
    await request.store.driver.write((tx) => storeDecision(request, tx, id, { ...verdict, status: "stale" }));
    throw new KardexError("conflict", `Proposal ${id} is stale. ${error.message}`, {
      ...error,
      reason: "proposal_stale",
      data: { status: "stale" },
    });
  }
}

/** Returns the proposer as a caller, limited to the sheets that both it and `approver` may use. */
function combineCallers({ actor, token, sheetIds }: Proposer, approver: Caller): Caller {
  const proposerScope = sheetIds && new Set(sheetIds);
  const scope = proposerScope && approver.sheetIds
    ? proposerScope.intersection(approver.sheetIds)
    : proposerScope ?? approver.sheetIds;
  return { actor, token, sheetIds: scope };
}
