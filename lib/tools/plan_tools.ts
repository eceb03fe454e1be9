/** `batch`, `apply` and `proposals`. The first two run other tools' commands, so the registry gives them its lookup. */
import * as z from "zod";
import { formatValue, KardexError } from "../errors.ts";
import { applyPlan, type CommandLoader } from "../store/commands/apply_plan.ts";
import { type BatchResult, type BatchStep, createBatchCommand } from "../store/commands/batch.ts";
import { PROPOSAL_STATUSES } from "../store/plans/proposals.ts";
import { listProposals } from "../store/queries/proposals.ts";
import type { Result } from "../store/result.ts";
import { parseArguments } from "./arguments.ts";
import { anyObject, flag, paging, text, writeArguments } from "./fields.ts";
import { defineCommandTool, defineTool, type Tool, type ToolCall, type ToolDependencies } from "./tool.ts";

type ToolFinder = (features: ToolDependencies, name: string) => Tool;

const MAX_STEPS = 100;
/** These commands do slow work before they take the write lock, or span several operations. */
const NOT_STEPS = /^(?:kardex_(?:import|undo|batch|match_rows|save_view)$|extract_)/;
/** The arguments that belong to the batch as a whole. */
const BATCH_ARGUMENTS = ["dry_run", "actor", "idempotency_key"];

const batchInput = z.strictObject({
  steps: z.array(z.strictObject({ tool: z.string(), args: anyObject })),
  dry_run: flag,
  propose: text,
  ...writeArguments,
});
const applyInput = z.strictObject({ plan_id: z.string(), propose: text, ...writeArguments });

export function createBatchTool(findTool: ToolFinder): Tool<typeof batchInput, Result<BatchResult>> {
  return defineCommandTool({
    name: "kardex_batch",
    description:
      `Runs up to ${MAX_STEPS} row or schema writes as one transaction and one op; each step sees the earlier ones. ` +
      "A dry run if any step would be. propose (a reason) makes it wait for a person's approval.",
    input: batchInput,
    effect: "changes",
    async command(call, { steps }) {
      if (steps.length === 0 || steps.length > MAX_STEPS) {
        throw new KardexError("validation", `steps has ${steps.length} items. Send from 1 to ${MAX_STEPS}.`, {
          reason: "invalid_step_count",
        });
      }
      const loaded: BatchStep[] = [];
      for (const [step, { tool, args }] of steps.entries()) {
        try {
          loaded.push(await loadStep(call, findTool(call.features, tool), args));
        } catch (error) {
          throw error instanceof KardexError ? error.withPrefix(`Step ${step}`, { step }) : error;
        }
      }
      return createBatchCommand(loaded);
    },
  });
}

export function createApplyTool(findTool: ToolFinder): Tool<typeof applyInput> {
  return defineTool({
    name: "kardex_apply",
    description:
      "Makes exactly the changes that a dry run previewed, or fails with conflict. propose as in batch.",
    input: applyInput,
    effect: "changes",
    idempotent: true,
    run: (call, args) => applyPlan(call, args, createCommandLoader(call, findTool)),
  });
}

export const proposalsTool = defineTool({
  name: "kardex_proposals",
  description:
    "Writes that wait for a person, with each decision and comment. With id, also the changed cells.",
  input: z.strictObject({ id: z.int().optional(), status: z.enum(PROPOSAL_STATUSES).optional(), ...paging }),
  effect: "reads",
  run: listProposals,
});

export function createCommandLoader(call: ToolCall, findTool: ToolFinder): CommandLoader {
  return async ({ action, args }) => {
    const tool = findTool(call.features, action);
    if (!tool.loadCommand) throw new Error(`${tool.name} has no command.`);
    return await tool.loadCommand(call, args);
  };
}

async function loadStep(call: ToolCall, tool: Tool, input: Record<string, unknown>): Promise<BatchStep> {
  if (!tool.loadCommand || NOT_STEPS.test(tool.name)) {
    throw new KardexError(
      "validation",
      `${
        formatValue(tool.name)
      } cannot be a step. A step writes rows or schema, as append_rows or add_column does.`,
      { reason: "invalid_step_tool" },
    );
  }
  const misplaced = BATCH_ARGUMENTS.find((name) => (input[name] ?? null) !== null);
  if (misplaced) {
    throw new KardexError("validation", `A step takes no ${misplaced}. Give it to the batch.`, {
      reason: "invalid_step_argument",
    });
  }
  const args = parseArguments(tool, input);
  return { command: await tool.loadCommand(call, args), args };
}
