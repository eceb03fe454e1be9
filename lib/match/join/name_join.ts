/** Scores a join on one fuzzy column: a lookup for each row, corrected by what the other rows show. */
import { DEFAULT_MODELS, predictLogOdds } from "../model.ts";
import { runChunkedJob } from "../parallel.ts";
import { capExcludedLogOdds, PLAUSIBLE_LOG_ODDS } from "../ranking.ts";
import type { CandidateFinder } from "./candidates.ts";
import { JoinContext, type NamePair } from "./context.ts";
import { createCandidateList } from "./edges.ts";
import {
  createSetupMessages,
  createSourceScorer,
  NORMALIZED_LOG_ODDS,
  type ScoredSource,
  type SourceScorer,
} from "./name_scoring.ts";
import type { CandidateList, Edge, JoinCell, RowGroup } from "./types.ts";

const SOURCES_PER_CHUNK = 250;
/** Fewer sources are scored before a Worker would have helped. */
const MIN_WORKER_SOURCES = 4000;
const LISTS_PER_STEP = 500;

interface NameEdge extends Edge {
  pair: NamePair;
  isConflict: boolean;
}

function toEdges({ names, selectivityLogOdds }: ScoredSource, targets: RowGroup[]): NameEdge[] {
  const edges: NameEdge[] = [];
  for (const { pair, isPlausible, isConflict, targetIndexes } of names) {
    const logOdds = pair.logOdds + selectivityLogOdds;
    for (const index of targetIndexes) {
      edges.push({ target: targets[index], logOdds, isPlausible, isCapped: false, pair, isConflict });
    }
  }
  return edges;
}

/** Returns the candidates of each source of `finder` by the cell `cellIndex`, yielding periodically. */
export function* scoreNameJoin(
  finder: CandidateFinder,
  cellIndex: number,
  onProgress: (doneCount: number) => void,
): Generator<void, CandidateList[]> {
  const sources = yield* finder.listSources();
  const context = new JoinContext();
  const lists: CandidateList<NameEdge>[] = [];
  let scoreSources: SourceScorer | undefined;
  yield* runChunkedJob({
    chunkCount: Math.ceil(sources.length / SOURCES_PER_CHUNK),
    getInput: (index): JoinCell[][] =>
      sources.slice(index * SOURCES_PER_CHUNK, (index + 1) * SOURCES_PER_CHUNK).map(({ cells }) => cells),
    *processChunk(sourceCells) {
      // This thread creates its scorer while the Worker does.
      return yield* (scoreSources ??= yield* createSourceScorer(finder))(sourceCells);
    },
    consumeOutput(scoredSources) {
      for (const scored of scoredSources) {
        const source = sources[lists.length];
        context.add(source.cells[cellIndex] as string, scored.names.map(({ pair }) => pair));
        lists.push({ source, edges: toEdges(scored, finder.targets), residualOdds: 0 });
      }
      onProgress(lists.length);
    },
    workerSetup: sources.length >= MIN_WORKER_SOURCES ? createSetupMessages(finder) : undefined,
  });
  scoreSources = undefined;
  finder.releaseIndexes();
  yield* context.finish(
    finder.targets.values().map(({ cells }) => cells[cellIndex] as string | null).filter((name) =>
      name !== null
    ),
  );

  for (const [index, { source, edges }] of lists.entries()) {
    for (const edge of edges) {
      if (edge.pair.logOdds >= NORMALIZED_LOG_ODDS) continue;
      const features = context.computeFeatures(source.cells[cellIndex] as string, edge.pair);
      edge.logOdds += predictLogOdds(DEFAULT_MODELS.join, Object.values(features));
      edge.isPlausible ||= !edge.isConflict && edge.logOdds >= PLAUSIBLE_LOG_ODDS;
      edge.isCapped = edge.pair.isExcluded;
      if (edge.isCapped) edge.logOdds = capExcludedLogOdds(edge.logOdds);
    }
    lists[index] = createCandidateList(source, edges);
    if (index % LISTS_PER_STEP === 0) yield;
  }
  return lists;
}
