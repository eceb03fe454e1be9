/** Scores the cells of one fuzzy condition. */
import { compareNames, type Comparison } from "../comparison.ts";
import { computeDensityPenalty } from "../density_penalty.ts";
import { findExclusion, normalizeKeepingEmails } from "../exclusion_rules.ts";
import { computeFeatures } from "../features.ts";
import { DEFAULT_MODELS, predictLogOdds } from "../model.ts";
import { parseName } from "../name.ts";
import { PLAUSIBLE_LOG_ODDS } from "../ranking.ts";
import { scoreContainment, UNRELATED } from "./containment.ts";
import { DescriptorVocabulary, parseDescriptor } from "./descriptor.ts";
import type { TextColumn } from "./text_column.ts";
import type { CellScore, RowGroup } from "./types.ts";

export interface CellScorer {
  /** The `against` column. */
  readonly column: TextColumn;
  /**
   * Scores `text` against each of `values`, which are distinct values of `column`. `hasFewCandidates` means that exact
   * conditions leave only a few rows.
   */
  score(text: string, values: string[], hasFewCandidates: boolean): CellScore[];
  /** For a column that only contains a name: returns the word lists by which the candidates of `text` are found. */
  getSearchWords?(text: string): string[][];
}

const EQUAL: CellScore = { level: "equal", logOdds: Infinity };
const MIN_SIMILARITY = 0.25;
/** Names that each have an unaligned word, and are less similar than this, denote different entities. */
const MIN_COVERAGE = 0.7;
const HEAD_WORD_COUNT = 2;

function scoreComparison(pair: Comparison): CellScore {
  if (pair.similarity < MIN_SIMILARITY) return UNRELATED;
  const logOdds = predictLogOdds(DEFAULT_MODELS.name, Object.values(computeFeatures(pair, []))) -
    computeDensityPenalty(pair);
  const exclusion = findExclusion(pair);
  if (exclusion?.isConflict) return { level: "conflict", logOdds };
  const isReplaced = pair.querySpans.includes(undefined) && pair.valueSpans.includes(undefined) &&
    Math.max(pair.queryCoverage, pair.valueCoverage) < MIN_COVERAGE;
  if (isReplaced && (exclusion || logOdds < PLAUSIBLE_LOG_ODDS)) return { level: "unrelated", logOdds };
  return { level: exclusion ? "uncertain" : "similar", logOdds };
}

/** Returns a scorer of whole names. It scores each pair alone, because other columns decide between similar values. */
export function createNameScorer(column: TextColumn): CellScorer {
  return {
    column,
    score(text, values) {
      const key = normalizeKeepingEmails(text);
      const query = parseName(text, column);
      return values.map((value) =>
        value === text || normalizeKeepingEmails(value) === key
          ? EQUAL
          : scoreComparison(compareNames(query, column.getName(value)))
      );
    },
  };
}

/** Returns a scorer of the names in `column` that occur in the cell `cellIndex` of `groups`, yielding periodically. */
export function* createContainmentScorer(
  column: TextColumn,
  groups: RowGroup[],
  cellIndex: number,
): Generator<void, CellScorer> {
  const vocabulary = new DescriptorVocabulary(column);
  for (const [index, { cells }] of groups.entries()) {
    if (cells[cellIndex] !== null) vocabulary.add(cells[cellIndex] as string);
    if (index % 2000 === 0) yield;
  }
  return {
    column,
    score: (text, values, hasFewCandidates) =>
      scoreContainment(
        parseDescriptor(text, column),
        values.map((value) => column.getName(value)),
        vocabulary,
        hasFewCandidates,
      ),
    getSearchWords(text) {
      const { words } = parseDescriptor(text, column);
      // The first words are also looked up alone, so that names with the descriptor's town do not crowd them out.
      const head = words.filter((word) => !vocabulary.isFiller(word)).slice(0, HEAD_WORD_COUNT);
      return [words, ...head.map((_, index) => head.slice(0, index + 1))].map((list) =>
        list.map((word) => word.text)
      );
    },
  };
}
