/** Scores each row of a join on one fuzzy column as a single lookup would. Rows are independent, so a Worker can help. */
import { computeDensityPenalty } from "../density_penalty.ts";
import { findExclusion, normalizeKeepingEmails } from "../exclusion_rules.ts";
import { DEFAULT_MODELS, type Model, predictLogOdds } from "../model.ts";
import { parseName } from "../name.ts";
import type { ChunkProcessor } from "../parallel.ts";
import { compareAll, featurizeCandidates } from "../ranking.ts";
import { CandidateFinder, GROUPS_PER_STEP, weighSelectivity } from "./candidates.ts";
import { createEqualPair, type NamePair, toNamePair } from "./context.ts";
import { EXACT_LOG_ODDS, MIN_LOG_ODDS } from "./edges.ts";
import { TextColumn } from "./text_column.ts";
import type { JoinCell, JoinCondition } from "./types.ts";

/** A value that is equal only when normalized loses to one that is equal as typed. */
export const NORMALIZED_LOG_ODDS = EXACT_LOG_ODDS - 5;
/** A candidate that is this much less similar than the best is not scored. */
const MAX_SIMILARITY_GAP = 0.25;
const TARGETS_PER_MESSAGE = 5000;

export interface ScoredName {
  pair: NamePair;
  isPlausible: boolean;
  isConflict: boolean;
  /** The indexes in `CandidateFinder.targets` of the candidates that have the name. */
  targetIndexes: number[];
}

export interface ScoredSource {
  /** In descending order of log odds. */
  names: ScoredName[];
  /** The evidence in meeting the exact conditions. */
  selectivityLogOdds: number;
}

/** Scores sources, given their cells. */
export type SourceScorer = ChunkProcessor<JoinCell[][], ScoredSource[]>;

/** One of the messages that copy a join's `against` side to a Worker. */
export interface NameScoringSetup {
  conditions: JoinCondition[];
  model: Model;
  targetCells: JoinCell[][];
}

function scoreNames(
  text: string,
  targetIndexesByValue: Map<string, number[]>,
  column: TextColumn,
  model: Model,
): ScoredName[] {
  const values = [...targetIndexesByValue.keys()];
  const toScoredName = (pair: NamePair, isPlausible: boolean, isConflict: boolean): ScoredName => (
    { pair, isPlausible, isConflict, targetIndexes: targetIndexesByValue.get(pair.value)! }
  );
  // If any value is equal, all are.
  if (values.length > 0 && normalizeKeepingEmails(values[0]) === normalizeKeepingEmails(text)) {
    return values.map((value) =>
      toScoredName(createEqualPair(value, value === text ? EXACT_LOG_ODDS : NORMALIZED_LOG_ODDS), true, false)
    );
  }
  const pairs = compareAll(parseName(text, column), values.map((value) => column.getName(value)));
  const names: ScoredName[] = [];
  for (const { pair, features } of featurizeCandidates(pairs, { maxSimilarityGap: MAX_SIMILARITY_GAP })) {
    const logOdds = predictLogOdds(model, features) - computeDensityPenalty(pair);
    if (logOdds <= MIN_LOG_ODDS) continue;
    const exclusion = findExclusion(pair);
    const isConflict = exclusion?.isConflict ?? false;
    const namePair = toNamePair(pair, logOdds, exclusion !== undefined);
    names.push(toScoredName(namePair, pair.queryCoverage === 1 && !isConflict, isConflict));
  }
  return names.sort((a, b) => b.pair.logOdds - a.pair.logOdds);
}

/** Returns the scorer of the sources of `finder`, which must have one text condition. */
export function* createSourceScorer(
  finder: CandidateFinder,
  model: Model = DEFAULT_MODELS.name,
): Generator<void, SourceScorer> {
  const [cellIndex] = finder.rules.textIndexes;
  const column = yield* TextColumn.create(finder.targets, cellIndex);
  const search = { keyIndex: cellIndex, isKeySufficient: true };
  return function* (sourceCells) {
    const scoredSources: ScoredSource[] = [];
    for (const cells of sourceCells) {
      const { targets, logSelectivity } = yield* finder.findCandidates(cells, search);
      const targetIndexesByValue = new Map<string, number[]>();
      for (const target of targets) {
        targetIndexesByValue.getOrInsert(target.cells[cellIndex] as string, []).push(target.index);
      }
      const names = scoreNames(cells[cellIndex] as string, targetIndexesByValue, column, model);
      scoredSources.push({ names, selectivityLogOdds: weighSelectivity(logSelectivity) });
      if (scoredSources.length % GROUPS_PER_STEP === 0) yield;
    }
    return scoredSources;
  };
}

/** Yields the messages from which `createWorkerScorer` creates the equivalent of `createSourceScorer(finder)`. */
export function* createSetupMessages({ conditions, targets }: CandidateFinder): Generator<NameScoringSetup> {
  for (let start = 0; start === 0 || start < targets.length; start += TARGETS_PER_MESSAGE) {
    const targetCells = targets.slice(start, start + TARGETS_PER_MESSAGE).map(({ cells }) => cells);
    yield { conditions, model: DEFAULT_MODELS.name, targetCells };
  }
}

export function createWorkerScorer(messages: NameScoringSetup[]): Generator<void, SourceScorer> {
  const [{ conditions, model }] = messages;
  const rowIndexes: number[] = [];
  const targets = messages.flatMap(({ targetCells }) => targetCells)
    .map((cells, index) => ({ index, cells, rowIndexes }));
  return createSourceScorer(new CandidateFinder(conditions, [], targets), model);
}
