/** Turns scored candidates into outcomes. No step depends on the order of rows, so a tie is never broken. */

import type { CandidateList, Edge, GroupOutcome, RowGroup } from "./types.ts";

/** A match must be twice as likely as the other candidates and "no match" together. */
const MIN_CONFIDENCE = 2 / 3;
const MAX_LISTED_CANDIDATES = 5;
/** Below this share of a target, a row has lost it to another row. */
const MIN_CONTESTED_PROBABILITY = 0.05;
/** Added to the number of free rows on each side, so that a small join does not change the prior. */
const PRIOR_FREE_COUNT = 50;
const MIN_PRIOR_SHIFT = 0.1;
const MAX_PRIOR_SHIFT = 1.5;
/** Keeps a probability that is exactly at the threshold from being decided by the order of a sum. */
const ROUNDING_MARGIN = 1e-6;
const LISTS_PER_STEP = 2000;

/** The odds of one edge, for each row of its target. */
interface WeightedEdge {
  edge: Edge;
  odds: number;
}

const sumOdds = (edges: WeightedEdge[]): number =>
  edges.reduce((total, { edge, odds }) => total + odds * edge.target.rowIndexes.length, 0);

/** Decides `list` from its `edges`. Equal rows of a target share its probability. */
function decideOutcome(list: CandidateList, edges: WeightedEdge[]): GroupOutcome {
  const { rowIndexes } = list.source;
  const total = 1 + list.residualOdds + sumOdds(edges);
  const toCandidates = ({ edge, odds }: WeightedEdge): GroupOutcome["candidates"] =>
    edge.target.rowIndexes.slice(0, MAX_LISTED_CANDIDATES)
      .map((againstIndex) => ({ againstIndex, probability: odds / total }));
  const ranked = edges.toSorted((a, b) => b.odds - a.odds);
  if (ranked.length > 0 && ranked[0].odds / total > MIN_CONFIDENCE + ROUNDING_MARGIN) {
    return { rowIndexes, status: "matched", candidates: toCandidates(ranked[0]) };
  }
  const candidates = ranked.filter(({ edge }) => edge.isPlausible).flatMap(toCandidates);
  const status = candidates.length > 0 ? "ambiguous" : "unmatched";
  return { rowIndexes, status, candidates: candidates.slice(0, MAX_LISTED_CANDIDATES) };
}

export function* assignManyToOne(lists: CandidateList[]): Generator<void, GroupOutcome[]> {
  const outcomes: GroupOutcome[] = [];
  for (const list of lists) {
    outcomes.push(decideOutcome(list, list.edges.map((edge) => ({ edge, odds: Math.exp(edge.logOdds) }))));
    if (outcomes.length % LISTS_PER_STEP === 0) yield;
  }
  return outcomes;
}

/** The rows that compete for one target. */
interface Contest {
  /** For each unmatched list, the odds with which one of its rows claims the target, given its alternatives. */
  claims: Map<CandidateList, number>;
  totalClaim: number;
  isTaken: boolean;
}

/**
 * Matches each target at most once. Each round is one step of belief propagation: a row's odds for a target are
 * divided by the claims of other rows on it, and a row claims less if it has good alternatives. Rows that are then
 * confident take their targets, which can settle further rows in the next round.
 */
class OneToOneAssignment {
  readonly #contests = new Map<RowGroup, Contest>();
  readonly outcomes = new Map<CandidateList, GroupOutcome>();

  /** `priorShift` is added to the log odds of every edge that is not capped. */
  constructor(private readonly priorShift: number) {}

  #getContest(target: RowGroup): Contest {
    return this.#contests.getOrInsertComputed(target, () => ({
      claims: new Map(),
      totalClaim: 0,
      isTaken: false,
    }));
  }

  #getResidualOdds({ residualOdds }: CandidateList): number {
    return residualOdds * Math.exp(this.priorShift);
  }

  #getOpenEdges({ edges }: CandidateList): WeightedEdge[] {
    return edges.filter(({ target }) => !this.#getContest(target).isTaken)
      .map((edge) => ({ edge, odds: Math.exp(edge.logOdds + (edge.isCapped ? 0 : this.priorShift)) }));
  }

  /** Recomputes the claims of `list`, and adds the contests that it takes part in to `changed`. */
  #updateClaims(list: CandidateList, changed: Set<Contest>): void {
    const edges = this.#getOpenEdges(list);
    for (const weighted of edges) {
      const { edge: { target }, odds } = weighted;
      const alternativeOdds = sumOdds(edges.filter((other) => other !== weighted)) +
        odds * (target.rowIndexes.length - 1);
      const contest = this.#getContest(target);
      contest.claims.set(list, odds / (1 + this.#getResidualOdds(list) + alternativeOdds));
      changed.add(contest);
    }
  }

  #decide(list: CandidateList): { outcome: GroupOutcome; target?: RowGroup } {
    const edges = this.#getOpenEdges(list).map(({ edge, odds }) => {
      const { claims, totalClaim } = this.#getContest(edge.target);
      const contestedOdds = odds / (1 + Math.max(0, totalClaim - (claims.get(list) ?? 0)));
      // Many equal rows share one target, so their chance is judged for the group as a whole.
      const isLost =
        contestedOdds * list.source.rowIndexes.length < MIN_CONTESTED_PROBABILITY * Math.min(odds, 1);
      return { edge: isLost ? { ...edge, isPlausible: false } : edge, odds: contestedOdds };
    });
    const outcome = decideOutcome({ ...list, residualOdds: this.#getResidualOdds(list) }, edges);
    if (outcome.status !== "matched") return { outcome };
    const { againstIndex } = outcome.candidates[0];
    return {
      outcome,
      target: list.edges.find(({ target }) => target.rowIndexes[0] === againstIndex)?.target,
    };
  }

  /** Runs one round for `pending`, whose alternatives have changed. Returns the lists for the next round. */
  *runRound(pending: Iterable<CandidateList>, changed: Set<Contest>): Generator<void, Set<CandidateList>> {
    const affected = new Set(pending);
    let count = 0;
    for (const list of affected) {
      this.#updateClaims(list, changed);
      if (++count % LISTS_PER_STEP === 0) yield;
    }
    for (const contest of changed) {
      contest.totalClaim = 0;
      for (const [list, claim] of contest.claims) {
        contest.totalClaim += claim * list.source.rowIndexes.length;
        affected.add(list);
      }
    }
    changed.clear();

    const winners = new Map<RowGroup, CandidateList[]>();
    for (const list of affected) {
      const { outcome, target } = this.#decide(list);
      this.outcomes.set(list, outcome);
      if (target) winners.getOrInsert(target, []).push(list);
      if (++count % LISTS_PER_STEP === 0) yield;
    }

    const taken: Contest[] = [];
    for (const [target, lists] of winners) {
      if (lists.length > 1 || lists[0].source.rowIndexes.length > 1) {
        for (const list of lists) (this.outcomes.get(list) as GroupOutcome).status = "ambiguous";
        continue;
      }
      for (const edge of lists[0].edges) {
        const contest = this.#getContest(edge.target);
        contest.claims.delete(lists[0]);
        if (edge.target === target) taken.push(contest);
        else changed.add(contest);
      }
    }
    const losers = new Set<CandidateList>();
    for (const contest of taken) {
      contest.isTaken = true;
      for (const list of contest.claims.keys()) losers.add(list);
      contest.claims.clear();
    }
    return losers;
  }
}

function* runAssignment(lists: CandidateList[], priorShift: number): Generator<void, GroupOutcome[]> {
  const assignment = new OneToOneAssignment(priorShift);
  const changed = new Set<Contest>();
  for (let pending = new Set(lists); pending.size > 0 || changed.size > 0;) {
    pending = yield* assignment.runRound(pending, changed);
    yield;
  }
  return lists.map((list) => assignment.outcomes.get(list) as GroupOutcome);
}

/**
 * Assigns the rows of `lists` one to one. If that takes most of the `againstCount` targets, a remaining row is more
 * likely to belong to a given free one, so the assignment is repeated with a higher prior.
 */
export function* assignOneToOne(
  lists: CandidateList[],
  againstCount: number,
): Generator<void, GroupOutcome[]> {
  const outcomes = yield* runAssignment(lists, 0);
  const matchedCount = outcomes.filter(({ status }) => status === "matched").length;
  const freeCount = againstCount - matchedCount + PRIOR_FREE_COUNT;
  const remainingCount = lists.length - matchedCount + PRIOR_FREE_COUNT;
  // If more rows remain than targets, most of them have no match.
  const ratio = (againstCount + PRIOR_FREE_COUNT) / Math.max(freeCount, remainingCount);
  const priorShift = Math.min(Math.log(ratio), MAX_PRIOR_SHIFT);
  return priorShift > MIN_PRIOR_SHIFT ? yield* runAssignment(lists, priorShift) : outcomes;
}
