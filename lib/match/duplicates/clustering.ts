/** The indexes of two records, and the log odds that they are duplicates. */
import { toProbability } from "../model.ts";

export interface Pair {
  a: number;
  b: number;
  logOdds: number;
}

export interface PairScorer {
  /** Sets `logOdds` on each of `pairs`, yielding periodically. It may fit parameters, so it must be called first. */
  scoreAll(pairs: Pair[]): Generator<void>;
  /** Returns the log odds that records `a` and `b` are duplicates. -Infinity keeps them in separate clusters. */
  logOdds(a: number, b: number): number;
}

export interface Cluster {
  members: number[];
  /** The lowest probability of the merges that formed the cluster. */
  score: number;
}

/** The number of members of each cluster that are compared before two clusters merge. */
const MEMBER_SAMPLE_SIZE = 4;

function sampleMembers({ members }: Cluster): number[] {
  const step = Math.ceil(members.length / MEMBER_SAMPLE_SIZE);
  return Array.from({ length: Math.ceil(members.length / step) }, (_, index) => members[index * step]);
}

function computeMeanProbability(one: Cluster, other: Cluster, scorer: PairScorer): number {
  const all = sampleMembers(one).flatMap((a) => sampleMembers(other).map((b) => scorer.logOdds(a, b)));
  if (all.includes(-Infinity)) return 0;
  return all.reduce((sum, each) => sum + toProbability(each), 0) / all.length;
}

/**
 * Partitions `recordCount` records into clusters by merging `pairs` in descending order of log odds. Two clusters
 * merge only if their members are duplicates on average, so a record that resembles two others does not chain them.
 */
export function* clusterPairs(
  recordCount: number,
  pairs: Pair[],
  scorer: PairScorer,
): Generator<void, Cluster[]> {
  const clustersByRecord = Array.from({ length: recordCount }, (_, index): Cluster => ({
    members: [index],
    score: 1,
  }));
  const likely = pairs.filter((pair) => pair.logOdds > 0).sort((x, y) => y.logOdds - x.logOdds);
  for (const [index, { a, b, logOdds }] of likely.entries()) {
    if (index % 200 === 0) yield;
    const [small, large] = [clustersByRecord[a], clustersByRecord[b]].sort((x, y) =>
      x.members.length - y.members.length
    );
    if (small === large) continue;
    const score = large.members.length === 1
      ? toProbability(logOdds)
      : computeMeanProbability(small, large, scorer);
    if (score <= 0.5) continue;
    large.score = Math.min(large.score, small.score, score, 0.99);
    for (const member of small.members) {
      large.members.push(member);
      clustersByRecord[member] = large;
    }
  }
  return [...new Set(clustersByRecord)];
}
