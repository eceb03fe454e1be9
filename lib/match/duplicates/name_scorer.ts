import { compareNames, type Comparison } from "../comparison.ts";
import { computeFeatures } from "../features.ts";
import { DEFAULT_MODELS, predictLogOdds } from "../model.ts";
import { parseName, type WordCounts } from "../name.ts";
import { computeDensityPenalty } from "../density_penalty.ts";
import { violatesExclusionRule } from "../exclusion_rules.ts";
import type { Pair, PairScorer } from "./clustering.ts";

/** The model's prior is that a query is in the column. Two stored names are far less often the same. */
const PRIOR_PENALTY = 2;
const MIN_SIMILARITY = 0.6;
/** An additional penalty for the part of either name that is not aligned. */
const PARTIAL_NAME_PENALTY = 1.5;

/** Scores pairs of values of one column with the model that resolves names. */
export class NameScorer implements PairScorer {
  /** The column's word counts without the value that acts as the query, as in a lookup. */
  readonly #countsWithoutQuery: WordCounts;

  constructor(private readonly names: string[], private readonly column: WordCounts) {
    this.#countsWithoutQuery = { size: column.size, count: (word) => Math.max(0, column.count(word) - 1) };
  }

  #compare(a: number, b: number): Comparison {
    return compareNames(
      parseName(this.names[a], this.#countsWithoutQuery),
      parseName(this.names[b], this.column),
    );
  }

  #scoreComparison(pair: Comparison): number {
    return predictLogOdds(DEFAULT_MODELS.name, Object.values(computeFeatures(pair, []))) -
      computeDensityPenalty(pair);
  }

  logOdds(a: number, b: number): number {
    const pair = this.#compare(a, b);
    if (pair.similarity < MIN_SIMILARITY || violatesExclusionRule(pair)) return -Infinity;
    const uncovered = 1 - Math.min(pair.queryCoverage, pair.valueCoverage);
    return Math.max(this.#scoreComparison(pair), this.#scoreComparison(this.#compare(b, a))) - PRIOR_PENALTY -
      PARTIAL_NAME_PENALTY * uncovered;
  }

  *scoreAll(pairs: Pair[]): Generator<void> {
    for (const [index, pair] of pairs.entries()) {
      pair.logOdds = this.logOdds(pair.a, pair.b);
      if (index % 500 === 0) yield;
    }
  }
}
