/** Matches the rows of one table against those of another. */

import { assignManyToOne, assignOneToOne } from "./assignment.ts";
import { CandidateFinder, groupEqualRows } from "./candidates.ts";
import { type CellScorer, createContainmentScorer, createNameScorer } from "./cell_scorers.ts";
import { createCandidateList, EXACT_LOG_ODDS } from "./edges.ts";
import { scoreNameJoin } from "./name_join.ts";
import { scoreRecordJoin } from "./record_join.ts";
import { TextColumn } from "./text_column.ts";
import type { CandidateList, GroupOutcome, JoinCondition, JoinInput } from "./types.ts";

/** Receives the number of distinct rows scored so far, and their total. */
type ProgressListener = (doneCount: number, totalCount: number) => void;

function* scoreCandidates(
  conditions: JoinCondition[],
  finder: CandidateFinder,
  onProgress?: ProgressListener,
): Generator<void, CandidateList[]> {
  const reportProgress = (doneCount: number): void => onProgress?.(doneCount, finder.sources.length);
  const { textIndexes } = finder.rules;
  if (textIndexes.length === 0) {
    const lists: CandidateList[] = [];
    yield* finder.forEachSource({}, (source, { targets }) => {
      const edges = targets.map((target) => ({ target, logOdds: EXACT_LOG_ODDS, isPlausible: true }));
      lists.push(createCandidateList(source, edges));
    }, reportProgress);
    return lists;
  }
  if (textIndexes.length === 1 && conditions[textIndexes[0]].compare === "fuzzy") {
    return yield* scoreNameJoin(finder, textIndexes[0], reportProgress);
  }
  const scorers = new Map<number, CellScorer>();
  for (const index of textIndexes) {
    const column = yield* TextColumn.create(finder.targets, index);
    const isFuzzy = conditions[index].compare === "fuzzy";
    scorers.set(
      index,
      isFuzzy ? createNameScorer(column) : yield* createContainmentScorer(column, finder.sources, index),
    );
  }
  return yield* scoreRecordJoin(finder, scorers, reportProgress);
}

/**
 * Returns the outcome of each group of equal rows of `input` that has candidates, in the order of the rows. The rows
 * that are in no outcome are unmatched. Yields every few milliseconds.
 */
export function* joinRows(input: JoinInput, onProgress?: ProgressListener): Generator<void, GroupOutcome[]> {
  const sources = yield* groupEqualRows(input.rows);
  const finder = new CandidateFinder(input.conditions, sources, yield* groupEqualRows(input.againstRows));
  const lists = yield* scoreCandidates(input.conditions, finder, onProgress);
  const outcomes = yield* input.isOneToOne
    ? assignOneToOne(lists, input.againstRows.length)
    : assignManyToOne(lists);
  return outcomes.filter(({ status }) => status !== "unmatched").sort((a, b) =>
    a.rowIndexes[0] - b.rowIndexes[0]
  );
}
