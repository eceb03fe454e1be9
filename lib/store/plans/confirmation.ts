/** Recognizes the call that confirms a dry run by repeating it, so that it can be checked against that dry run. */
import { KardexError } from "../../errors.ts";
import { normalize } from "../../match/normalize.ts";
import { type Conjunction, parseWhere, type Where } from "../selection/parse_where.ts";
import { hashJson } from "./hash_json.ts";
import type { PlanOwner } from "./plans.ts";

/** The arguments in which a confirmation may differ from its dry run. */
const MODIFIERS = ["dry_run", "expected_count", "actor", "idempotency_key", "propose"];

interface CallArgs {
  sheet?: unknown;
  where?: Where;
  expected_count?: unknown;
  duplicates_by?: unknown;
  steps?: { tool: string; args: object }[];
}

/** `merge_rows` takes no `expected_count`, but with `duplicates_by` it also deletes rows that the call does not name. */
export function isConfirmation(args: object): boolean {
  const { expected_count, duplicates_by, steps = [] } = args as CallArgs;
  return (expected_count ?? duplicates_by ?? null) !== null ||
    steps.some((step) => isConfirmation(step.args));
}

/** Returns a hash that a dry run shares with the call that confirms it. */
export function getConfirmationKey(
  { request: { caller, store }, actor }: PlanOwner,
  action: string,
  args: object,
): string {
  // Local agents often share a client name, so they are distinguished by process.
  const process = caller.token === undefined && !caller.spansProcesses ? store.process : null;
  return hashJson([caller.token, actor, process, action, canonicalizeArguments(args)]);
}

/**
 * Removes the differences of spelling between two calls with the same meaning. If two different calls get the same
 * result, one is checked against the other's dry run, which can cause a conflict but no wrong write.
 */
function canonicalizeArguments(args: object): object {
  const { sheet, where, steps } = args as CallArgs;
  return {
    // The arguments of a step are not parsed yet, so they may still have null for an omitted one.
    ...Object.fromEntries(
      Object.entries(args).filter(([name, value]) => value !== null && !MODIFIERS.includes(name)),
    ),
    sheet: typeof sheet === "string" ? normalize(sheet) : sheet,
    where: canonicalizeWhere(where ?? undefined),
    steps: steps?.map(({ tool, args }) => [tool.replace(/^kardex_/, ""), canonicalizeArguments(args)]),
  };
}

function canonicalizeWhere(where: Where | undefined): unknown {
  try {
    return hashConditions(parseWhere(where));
  } catch (error) {
    // The command reports an invalid filter, with its step.
    if (error instanceof KardexError) return where;
    throw error;
  }
}

/** Returns a sorted list with a hash for each of `conditions`. The operands `0` and `"0"` hash alike. */
function hashConditions(conditions: Conjunction): string[] {
  return conditions.map((condition) => {
    if ("branches" in condition) return hashJson(condition.branches.map(hashConditions).sort());
    const { column, operator, operand } = condition;
    const operands = [operand].flat().map((value) => typeof value === "object" ? value : String(value));
    return hashJson([normalize(column), operator, operands]);
  }).sort();
}
