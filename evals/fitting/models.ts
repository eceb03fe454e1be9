/** Fits both of the matcher's models to a corpus, and splits labelled sets into folds for cross-validation. */
import { runToCompletion } from "../../lib/match/cooperative.ts";
import { JoinContext, type NamePair } from "../../lib/match/join/context.ts";
import { MIN_LOG_ODDS } from "../../lib/match/join/edges.ts";
import { DEFAULT_MODELS, type Model, type Models, predictLogOdds } from "../../lib/match/model.ts";

import type { NameSet } from "../names/sets.ts";
import type { Case, FeaturizedSet } from "./corpus.ts";
import { type Example, trainModel } from "./train.ts";

const NAME_TRAINING = { unitCount: 12, stepCount: 4000, hasBias: true };
const JOIN_TRAINING = { unitCount: 0, stepCount: 1500, hasBias: false };
const FOLD_COUNT = 6;
/** Two sets are in one fold if either has this share of its queries among the other's. */
const MAX_SHARED_QUERIES = 0.02;

/** Returns the example of one case, unless it is decided without a model. */
function toExamples(
  { weight, cases }: FeaturizedSet,
  expected: string | null,
  candidates: { pair: NamePair; features: number[]; offset: number }[],
): Example[] {
  const allowed = candidates.filter(({ pair }) => !pair.isExcluded);
  if (allowed.length === 0) return [];
  const correctIndex = allowed.findIndex(({ pair }) => pair.value === expected);
  return [{ candidates: allowed, correctIndex, weight: weight / cases.length }];
}

const isExact = ({ candidates }: Case): boolean => candidates[0]?.features.length === 0;

function buildNameExamples(set: FeaturizedSet): Example[] {
  return set.cases.filter((each) => !isExact(each)).flatMap(({ expected, candidates }) =>
    toExamples(set, expected, candidates.map((candidate) => ({ ...candidate, offset: 0 })))
  );
}

/** Scores the queries of `set` as the rows of one join. Each candidate's offset is its score by `nameModel`. */
export function scoreAsJoin(
  set: FeaturizedSet,
  nameModel: Model,
): { pair: NamePair; features: number[]; offset: number }[][] {
  const context = new JoinContext();
  const pairLists = set.cases.map((each) => {
    const pairs = each.candidates.map(({ features, pair }) =>
      isExact(each) ? pair : { ...pair, logOdds: pair.logOdds + predictLogOdds(nameModel, features) }
    ).filter(({ logOdds }) => logOdds > MIN_LOG_ODDS).sort((a, b) => b.logOdds - a.logOdds);
    context.add(each.query, pairs);
    return pairs;
  });
  runToCompletion(context.finish(set.values));
  return pairLists.map((pairs, index) =>
    pairs.map((pair) => (
      {
        pair,
        features: Object.values(context.computeFeatures(set.cases[index].query, pair)),
        offset: pair.logOdds,
      }
    ))
  );
}

function buildJoinExamples(set: FeaturizedSet, nameModel: Model): Example[] {
  return scoreAsJoin(set, nameModel).flatMap((candidates, index) =>
    isExact(set.cases[index]) ? [] : toExamples(set, set.cases[index].expected, candidates)
  );
}

export function fitModels(corpus: FeaturizedSet[]): Models {
  const name = trainModel(corpus.flatMap(buildNameExamples), NAME_TRAINING);
  return { name, join: trainModel(corpus.flatMap((set) => buildJoinExamples(set, name)), JOIN_TRAINING) };
}

/**
 * Calls `evaluate` for each fold of `sets`, with the names in the fold, while the matcher uses models that were fitted
 * on the rest of `corpus`.
 */
export async function crossValidate(
  sets: NameSet[],
  corpus: FeaturizedSet[],
  evaluate: (heldOutNames: string[]) => Promise<void> | void,
): Promise<void> {
  const shipped = { ...DEFAULT_MODELS };
  try {
    for (const fold of splitIntoFolds(sets)) {
      Object.assign(DEFAULT_MODELS, fitModels(corpus.filter(({ name }) => !fold.includes(name))));
      await evaluate(fold);
    }
  } finally {
    Object.assign(DEFAULT_MODELS, shipped);
  }
}

/** Splits the names of `sets` into folds. Sets that share queries are in one fold, so that none leaks into another. */
export function splitIntoFolds(sets: NameSet[]): string[][] {
  let clusters: { names: string[]; queries: Set<string> }[] = [];
  for (const set of sets) {
    const queries = new Set(set.queries.map(({ q }) => q));
    const overlapping = clusters.filter((cluster) =>
      cluster.queries.intersection(queries).size >
      MAX_SHARED_QUERIES * Math.min(cluster.queries.size, queries.size)
    );
    const merged = overlapping.reduce(
      (a, b) => ({ names: [...b.names, ...a.names], queries: a.queries.union(b.queries) }),
      { names: [set.name], queries },
    );
    clusters = [...clusters.filter((cluster) => !overlapping.includes(cluster)), merged];
  }
  const folds = Map.groupBy(clusters, (_, index) => index % FOLD_COUNT);
  return Array.from(folds.values(), (fold) => fold.flatMap(({ names }) => names));
}
