/** The decision on a proposal. The browser view, the command line and the library call it; no MCP tool does. */
import * as decisions from "../store/commands/decide_proposal.ts";
import type { SerializedProposal } from "../store/queries/proposals.ts";
import type { Result } from "../store/result.ts";
import { EXTRACT_TOOLS } from "./extract_tools.ts";
import { createCommandLoader } from "./plan_tools.ts";
import { findTool } from "./registry.ts";
import type { Tool, ToolCall, ToolDependencies } from "./tool.ts";

export { canApprove, type DecisionArgs } from "../store/commands/decide_proposal.ts";

export function decideProposal(
  call: ToolCall,
  args: decisions.DecisionArgs,
): Promise<Result<SerializedProposal>> {
  // `--tools` limits what the caller may start, not what it may approve.
  const features = { ...call.features, allowedTools: undefined };
  return decisions.decideProposal(call, args, createCommandLoader({ ...call, features }, findProposedTool));
}

/** A proposed extraction stores its records, so approving it does not require LLM_PROVIDER. */
function findProposedTool(features: ToolDependencies, name: string): Tool {
  return EXTRACT_TOOLS.find((tool) => tool.name === name) ?? findTool(features, name);
}
