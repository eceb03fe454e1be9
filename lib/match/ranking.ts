/** Turns a shortlist of values into scored candidates and a status. */
import { compareNames, type Comparison } from "./comparison.ts";
import { computeFeatures, soundsAlike } from "./features.ts";
import { type Model, predictLogOdds } from "./model.ts";
import type { Name } from "./name.ts";
import { computeDensityPenalty } from "./density_penalty.ts";
import type { Candidate, Resolution, Tier } from "./resolution.ts";
import { findExclusion } from "./exclusion_rules.ts";
import { sharesCode } from "./model_codes.ts";

/** A candidate with the model's inputs. */
export interface FeaturizedCandidate {
  pair: Comparison;
  features: number[];
}

const SCORED_CANDIDATE_COUNT = 6;
const MIN_SIMILARITY = 0.25;

/** The probability that the best candidate needs, against the other candidates and "no match", to be the match. */
const MIN_CONFIDENCE = 0.7;
/** Scores have two decimals, so a smaller margin is one of 0.10 or less, which is ambiguous. */
export const MIN_SCORE_MARGIN = 0.105;
/** The margin in log odds that corresponds to `MIN_SCORE_MARGIN`. */
const MIN_LOG_ODDS_MARGIN = 1;
export const PLAUSIBLE_LOG_ODDS = -2;
const MAX_EXCLUDED_LOG_ODDS = -2.5;

/** The order in which candidates are chosen for the model. A shared model code outweighs differences in wording. */
const getPriority = ({ similarity, codes }: Comparison): number =>
  similarity + (sharesCode(codes) ? 0.25 : 0);

/** Compares `query` with each of `values`, and returns the similar ones, most similar first. */
export function compareAll(query: Name, values: Name[]): Comparison[] {
  return values.map((value) => compareNames(query, value))
    .filter((pair) => getPriority(pair) >= MIN_SIMILARITY)
    .sort((a, b) => getPriority(b) - getPriority(a) || (a.value.text < b.value.text ? -1 : 1));
}

/** Lowers `logOdds` below the plausible range. A soft minimum preserves the order among excluded candidates. */
export function capExcludedLogOdds(logOdds: number): number {
  return -Math.log(Math.exp(-logOdds) + Math.exp(-MAX_EXCLUDED_LOG_ODDS));
}

/**
 * Computes the features of the first few of `pairs`, or of `limit` if that is more. Pairs that trail the first by
 * more than `maxSimilarityGap` are skipped.
 */
export function featurizeCandidates(
  pairs: Comparison[],
  { limit = 0, maxSimilarityGap = Infinity }: { limit?: number; maxSimilarityGap?: number } = {},
): FeaturizedCandidate[] {
  const context = pairs.slice(0, 2 * SCORED_CANDIDATE_COUNT);
  return pairs.slice(0, Math.max(limit, SCORED_CANDIDATE_COUNT))
    .filter((pair) => getPriority(pairs[0]) - getPriority(pair) <= maxSimilarityGap)
    .map((pair) => ({
      pair,
      features: Object.values(computeFeatures(pair, context)),
    }));
}

export function getTier({ spans, query, value }: Comparison): Tier {
  if (spans.every((span) => span.quality === 1)) return "token_set";
  const typos = spans.filter((span) => span.kind === "typo");
  if (value.compact.startsWith(query.compact)) return "prefix";
  if (typos.length === 0) return spans.some((span) => span.kind === "nickname") ? "fuzzy" : "prefix";
  return typos.every(soundsAlike) && typos.some((span) => span.cost > 1) ? "phonetic" : "fuzzy";
}

export interface ScoredResolution extends Resolution {
  /** The probability that the first candidate is correct; 0 if an exclusion rule applies to it. */
  confidence: number;
}

export function resolveCandidates(
  featurized: FeaturizedCandidate[],
  model: Model,
  countRows: (value: string) => number,
): ScoredResolution {
  const ranked = featurized.map(({ pair, features }) => {
    const exclusion = findExclusion(pair);
    const odds = predictLogOdds(model, features);
    return { pair, exclusion, odds: exclusion ? capExcludedLogOdds(odds) : odds };
  }).sort((a, b) => b.odds - a.odds);
  const [best, next] = ranked;
  if (!best) return { status: "none", match: null, candidates: [], confidence: 0 };

  const toScore = (odds: number): number => 0.99 / (1 + Math.exp(-odds / 3));
  const candidates = ranked.map(({ pair, odds }): Candidate => {
    const margin = Math.min((best.odds - odds) / MIN_LOG_ODDS_MARGIN, 2) * MIN_SCORE_MARGIN;
    const score = Math.max(0.01, Math.min(toScore(odds), toScore(best.odds) - margin));
    const value = pair.value.text;
    return { value, score: Math.round(score * 100) / 100, tier: getTier(pair), rows: countRows(value) };
  });
  const noMatchOdds = Math.exp(computeDensityPenalty(best.pair));
  const total = ranked.reduce((sum, { odds }) => sum + Math.exp(odds), noMatchOdds);
  const confidence = best.exclusion ? 0 : Math.exp(best.odds) / total;
  const isTied = next && candidates[0].score - candidates[1].score < MIN_SCORE_MARGIN;
  const isPlausible = best.odds >= PLAUSIBLE_LOG_ODDS || best.pair.queryCoverage === 1;
  if (isTied && isPlausible) {
    return { status: "ambiguous", match: null, candidates, confidence: 0 };
  }
  if (confidence < MIN_CONFIDENCE) return { status: "none", match: null, candidates, confidence };
  return { status: "unique_fuzzy", match: candidates[0].value, candidates, confidence };
}
