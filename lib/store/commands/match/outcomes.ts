/** Runs the matcher for `match_rows`, and combines its outcomes with the caller's decisions. */
import { createSha256 } from "../../../hash.ts";
import { joinRows } from "../../../match/join/join.ts";
import type { GroupOutcome, JoinInput } from "../../../match/join/types.ts";
import { defineStoreState, type RequestContext, runCooperatively } from "../../context.ts";

const PROGRESS_INTERVAL_MS = 250;
const ROWS_PER_HASH_STEP = 5000;

/** The store's most recent join, which serves further pages of its review, and the write that follows a dry run. */
const getCache = defineStoreState((): { hash?: string; outcomes: GroupOutcome[] } => ({ outcomes: [] }));

function* hashInput({ rows, againstRows, ...settings }: JoinInput): Generator<void, string> {
  const hash = createSha256().update(JSON.stringify([settings, rows.length]));
  for (const side of [rows, againstRows]) {
    for (let start = 0; start < side.length; start += ROWS_PER_HASH_STEP) {
      hash.update(JSON.stringify(side.slice(start, start + ROWS_PER_HASH_STEP)));
      yield;
    }
  }
  return hash.digest("base64");
}

async function runJoin(request: RequestContext, input: JoinInput): Promise<GroupOutcome[]> {
  const cache = getCache(request.store);
  const hash = await runCooperatively(request, hashInput(input));
  if (cache.hash === hash) return cache.outcomes;
  let reportedAt = -Infinity;
  const onProgress = (doneCount: number, totalCount: number): void => {
    if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) return;
    reportedAt = performance.now();
    request.progress?.(doneCount, totalCount, "Matching rows");
  };
  const outcomes = await runCooperatively(request, joinRows(input, onProgress));
  Object.assign(cache, { hash, outcomes });
  return outcomes;
}

/** Returns the indexes of `items` that `excluded` does not have. */
const listRemaining = (items: unknown[], excluded: { has(index: number): boolean }): number[] =>
  [...items.keys()].filter((index) => !excluded.has(index));

/**
 * Returns the outcomes of the rows of `input` that are not in `decisions`. In a one-to-one join, decided rows are
 * removed first, so that a decision can settle other rows. Otherwise decisions change no other row's outcome.
 */
export async function computeOutcomes(
  request: RequestContext,
  input: JoinInput,
  decisions: ReadonlyMap<number, number | null>,
): Promise<GroupOutcome[]> {
  if (decisions.size === 0) return await runJoin(request, input);
  if (!input.isOneToOne) {
    return (await runJoin(request, input))
      .map((outcome) => ({
        ...outcome,
        rowIndexes: outcome.rowIndexes.filter((index) => !decisions.has(index)),
      }))
      .filter(({ rowIndexes }) => rowIndexes.length > 0);
  }
  const rowIndexes = listRemaining(input.rows, decisions);
  const againstIndexes = listRemaining(input.againstRows, new Set(decisions.values()));
  const outcomes = await runJoin(request, {
    ...input,
    rows: rowIndexes.map((index) => input.rows[index]),
    againstRows: againstIndexes.map((index) => input.againstRows[index]),
  });
  return outcomes.map((outcome) => ({
    status: outcome.status,
    rowIndexes: outcome.rowIndexes.map((index) => rowIndexes[index]),
    candidates: outcome.candidates.map((candidate) => (
      { ...candidate, againstIndex: againstIndexes[candidate.againstIndex] }
    )),
  }));
}
