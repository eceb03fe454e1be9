import type { CandidateList, Edge, RowGroup } from "./types.ts";

/** The log odds of a row that meets every condition exactly. */
export const EXACT_LOG_ODDS = 20;
const MAX_EDGES = 8;
/** A candidate with lower log odds can neither match nor compete. */
export const MIN_LOG_ODDS = -6;

/** Returns the list of the best `edges` of `source`. The others keep their share of the probability. */
export function createCandidateList<Candidate extends Edge>(
  source: RowGroup,
  edges: Candidate[],
): CandidateList<Candidate> {
  const ranked = edges.filter((edge) => edge.logOdds > MIN_LOG_ODDS).sort((a, b) => b.logOdds - a.logOdds);
  const residualOdds = ranked.slice(MAX_EDGES)
    .reduce((total, { target, logOdds }) => total + Math.exp(logOdds) * target.rowIndexes.length, 0);
  return { source, edges: ranked.slice(0, MAX_EDGES), residualOdds };
}
