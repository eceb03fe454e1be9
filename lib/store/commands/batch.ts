/** Runs several commands as the steps of one operation. Constraints are checked once, after the last step. */
import { KardexError } from "../../errors.ts";
import { cascadeKeyChanges } from "../mutations/key_cascade.ts";
import type { Operation } from "../operation.ts";
import { createResult, type Result } from "../result.ts";
import type { Command, WriteArgs } from "../transaction/command.ts";
import { withDetails } from "../warning_details.ts";

export interface BatchStep {
  command: Command;
  args: WriteArgs & { sql?: string };
}

export interface BatchResult {
  op: number | null;
  dry_run: boolean;
  /** Set in a dry run. */
  plan_id: string | null;
  /** Set if the batch became a proposal. */
  proposal_id: number | null;
  /** The `data` of each step. */
  steps: unknown[];
}

export function createBatchCommand(steps: readonly BatchStep[]): Command<WriteArgs, Result<BatchResult>> {
  return {
    action: "batch",
    isDryRun: ({ dry_run, propose }) =>
      dry_run ?? (propose === undefined && steps.some(({ command, args }) => command.isDryRun?.(args))),
    async apply(operation) {
      const { resultOp: op, isDryRun: dry_run } = operation;
      const result = createResult<BatchResult>({ op, dry_run, plan_id: null, proposal_id: null, steps: [] });
      operation.stepActions = steps.map(({ command }) => command.action);
      for (const [index, step] of steps.entries()) {
        operation.currentStep = { step: index, action: step.command.action };
        const { data, warnings, suggestions } = await applyStep(operation, step).catch((error) => {
          throw operation.attributeToStep(error);
        });
        result.data.steps.push({ ...data, ...data.op === operation.number && { op } });
        result.warnings.push(
          ...warnings.map((warning) =>
            withDetails(operation.request, `Step ${index}: ${warning}`, { reason: "batch_step", warning })
          ),
        );
        result.suggestions.push(...suggestions);
      }
      return result;
    },
  };
}

async function applyStep(
  operation: Operation,
  { command, args }: BatchStep,
): Promise<Result<{ op?: unknown }>> {
  operation.request.signal?.throwIfAborted();
  // Callers' SQL runs on another connection, which cannot see uncommitted changes.
  if (args.sql !== undefined && operation.touched.size > 0) {
    throw new KardexError(
      "refused",
      "sql cannot read what earlier steps wrote. Use update_rows with where and set, or make this the first step.",
      { reason: "sql_after_write" },
    );
  }
  const prepared = command.isPrepareOptional ? undefined : await command.prepare?.(operation.request, args);
  const result = await command.apply(operation, args, prepared);
  await cascadeKeyChanges(operation);
  return result as Result<{ op?: unknown }>;
}
