/** Turns labelled and generated sets into the features that the models are fitted on. */
import { computeDensityPenalty } from "../../lib/match/density_penalty.ts";
import { violatesExclusionRule } from "../../lib/match/exclusion_rules.ts";
import { createEqualPair, type NamePair, toNamePair } from "../../lib/match/join/context.ts";
import { EXACT_LOG_ODDS } from "../../lib/match/join/edges.ts";
import { featurizeCandidates } from "../../lib/match/ranking.ts";
import { isTitleSet, type JoinSet, toNameSet } from "../joins/sets.ts";
import { COMPANIES, generateSet, ORGANIZATIONS, PEOPLE, Random, TOWNS } from "../names/generated.ts";
import { PRODUCTS } from "../names/generated_products.ts";
import { buildNameIndex, type NameSet } from "../names/sets.ts";

/** The total weight of one set's queries in the fitting, whatever their number. */
const NAME_SET_WEIGHT = 1.5;
const TITLE_SET_WEIGHT = 0.25;
const PRODUCT_SET_WEIGHT = 0.8;
const GENERATED_SET_WEIGHT = 0.15;
/** A smaller set gets proportionally less weight, so that its few queries are not memorized. */
const MIN_FULL_WEIGHT_QUERIES = 150;
/** Every row of the labelled joins has a match, so each is also fitted with this share of its answers removed. */
const REMOVED_SHARE = 0.25;
const GENERATED_QUERY_COUNT = 400;

export interface Case {
  query: string;
  expected: string | null;
  /** `features` is empty for a value that equals the query. `pair.logOdds` is only the density penalty, negated. */
  candidates: { features: number[]; pair: NamePair }[];
}

export interface FeaturizedSet {
  name: string;
  weight: number;
  values: string[];
  cases: Case[];
}

export function featurizeSet({ name, values, queries }: NameSet, weight: number): FeaturizedSet {
  const index = buildNameIndex(values);
  const cases = queries.map(({ q: query, want: expected }): Case => {
    const candidates = index.resolveExactly(query)?.candidates.map(({ value }) => (
      { features: [], pair: createEqualPair(value, EXACT_LOG_ODDS) }
    )) ?? featurizeCandidates(index.compareWithNearest(query)).map(({ pair, features }) => (
      { features, pair: toNamePair(pair, -computeDensityPenalty(pair), violatesExclusionRule(pair)) }
    ));
    return { query, expected, candidates };
  });
  return { name, weight: weight * Math.min(1, queries.length / MIN_FULL_WEIGHT_QUERIES), values, cases };
}

function removeAnswers({ name, values, queries }: NameSet): NameSet {
  const random = new Random(1);
  const removed = new Set(queries.map(({ want }) => want).filter(() => random.next() < REMOVED_SHARE));
  return {
    name,
    values: values.filter((value) => !removed.has(value)),
    queries: queries.map(({ q, want }) => ({ q, want: removed.has(want) ? null : want })),
  };
}

/** Returns the features of `nameSets`, of the one-column `joinSets`, and of generated columns. */
export function buildCorpus(nameSets: NameSet[], joinSets: JoinSet[]): FeaturizedSet[] {
  const generated = [
    ...[PEOPLE, COMPANIES, TOWNS].flatMap((kind) => [30, 1000, 8000, 50_000].map((size) => ({ kind, size }))),
    ...[10, 30, 300].map((size) => ({ kind: ORGANIZATIONS, size })),
    ...[30, 300, 1000, 3000].map((size) => ({ kind: PRODUCTS, size })),
  ];
  return [
    ...nameSets.map((set) => featurizeSet(set, NAME_SET_WEIGHT)),
    ...joinSets.filter(({ columns }) => columns.length === 1).map(toNameSet).flatMap((set) => {
      const weight = isTitleSet(set.name) ? TITLE_SET_WEIGHT : PRODUCT_SET_WEIGHT;
      return [set, removeAnswers(set)].map((variant) => featurizeSet(variant, weight / 2));
    }),
    ...generated.map(({ kind, size }) =>
      featurizeSet(generateSet(kind, size, GENERATED_QUERY_COUNT, size), GENERATED_SET_WEIGHT)
    ),
  ];
}
