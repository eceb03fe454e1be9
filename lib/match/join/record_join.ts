/**
 * Scores a join on several fuzzy columns, or on a column that contains names, by the Fellegi-Sunter model. Each column
 * adds the log ratio of the probability of its cells among matches to that among random pairs. How often a column
 * differs among matches, and which different values correspond, are estimated from the join itself.
 */
import { splitWords } from "../words.ts";
import { capExcludedLogOdds, PLAUSIBLE_LOG_ODDS } from "../ranking.ts";
import { type CandidateFinder, type CandidateSearch, weighSelectivity } from "./candidates.ts";
import type { CellScorer } from "./cell_scorers.ts";
import { createCandidateList } from "./edges.ts";
import type { CandidateList, CellScore, Edge, RowGroup } from "./types.ts";

/** How often a column is assumed to differ among matches, and the weight of that prior as a number of matches. */
const PRIOR_DIFFERENCE_RATE = 0.1;
const PRIOR_WEIGHT = 10;
/** Rows added to a column of distinct values, because a small table cannot show that a value is rare. */
const PSEUDO_ROW_COUNT = 50;
/** The log odds that each word of an equal, unique value adds beyond its rarity in the table. */
const LOG_ODDS_PER_WORD = 1.75;
const MAX_COUNTED_WORDS = 4;
/** The number of matches that must share a row value before its counterpart is learnt from them. */
const MIN_CORRESPONDENCE_SUPPORT = 5;
/** The highest log odds of a pair whose names denote different entities, however well the other columns agree. */
const MAX_LOG_ODDS_OF_DIFFERENT_NAMES = 0;
/** Matches a phone number, a street address, an email address or the like. */
const IDENTIFIER = /[\d@]/;
/** A column with fewer words in an average value may be a first or a last name. */
const MAX_NAME_PART_WORDS = 1.3;
/** The most rows that exact conditions may leave for weak evidence of a contained name to count. */
const MAX_FEW_CANDIDATES = 5;
const EM_ITERATIONS = 2;
const LISTS_PER_STEP = 1000;

interface RecordEdge extends Edge {
  /** For each field, the score of its cells, or undefined if either is blank. */
  scores: (CellScore | undefined)[];
  logSelectivity: number;
}

/** One fuzzy condition, with the parameters that are estimated for it. */
class Field {
  /** Whether it is part of the record's name: the first column with varied values, or a first and a last name. */
  isName = false;
  /** A one-word value that is the whole name says more than a first or a last name alone. */
  minWordCount = 1;
  #differenceRate = PRIOR_DIFFERENCE_RATE;
  /** For each row value, how many distinct confident matches have each `against` value. */
  #correspondences = new Map<string, { total: number; counts: Map<string, number> }>();
  readonly effectiveSize: number;

  constructor(readonly cellIndex: number, readonly scorer: CellScorer) {
    this.effectiveSize = scorer.column.nonEmptyCount + PSEUDO_ROW_COUNT * this.distinctRatio ** 2;
  }

  get distinctRatio(): number {
    const { size, nonEmptyCount } = this.scorer.column;
    return size / Math.max(1, nonEmptyCount);
  }

  getText({ cells }: RowGroup): string {
    return cells[this.cellIndex] as string;
  }

  /** Returns the log likelihood ratio of the cells `text` and `value`, which have `score`. */
  weighCells(text: string, value: string, score: CellScore): number {
    const { column } = this.scorer;
    const valueCount = column.countValue(value);
    const frequency = valueCount / this.effectiveSize;
    // An equal name or identifier is evidence beyond its rarity in this table. An equal town is not.
    const wordCount = this.isName
      ? Math.max(column.getName(value).contentWordCount, this.minWordCount)
      : IDENTIFIER.test(value)
      ? 2 / Math.sqrt(valueCount)
      : 0;
    const equalLogOdds = LOG_ODDS_PER_WORD * Math.min(wordCount, MAX_COUNTED_WORDS);
    const isExcluded = score.level === "conflict" || score.level === "uncertain";
    const logOdds = score.level === "equal" ? equalLogOdds : Math.min(
      isExcluded ? capExcludedLogOdds(score.logOdds) : score.logOdds,
      // A contained name is never "equal", and its own log odds tell it from the other candidates.
      this.scorer.getSearchWords ? Infinity : equalLogOdds - 0.5 - Math.exp(-score.logOdds / 4),
    );
    const ratio = this.#differenceRate + (score.level === "conflict" ? 0 : Math.exp(logOdds) / frequency);
    const seen = this.#correspondences.get(text);
    if (!seen || seen.total < MIN_CORRESPONDENCE_SUPPORT || this.isName) return Math.log(ratio);
    return Math.log(((seen.counts.get(value) ?? 0) / frequency + ratio) / (seen.total + 1));
  }

  /** Estimates the parameters from confident `matches`, in which this field is at `fieldIndex`. */
  fit(matches: { source: RowGroup; edge: RecordEdge }[], fieldIndex: number): void {
    let [comparedCount, differentCount] = [0, 0];
    const seenTargets = new Set<RowGroup>();
    this.#correspondences = new Map();
    for (const { source, edge } of matches) {
      const score = edge.scores[fieldIndex];
      if (!score) continue;
      comparedCount++;
      if (score.level !== "equal" && (score.level !== "similar" || score.logOdds < PLAUSIBLE_LOG_ODDS)) {
        differentCount++;
      }
      const value = this.getText(edge.target);
      if (seenTargets.has(edge.target) || this.scorer.column.countValue(value) < MIN_CORRESPONDENCE_SUPPORT) {
        continue;
      }
      seenTargets.add(edge.target);
      const seen = this.#correspondences.getOrInsertComputed(this.getText(source), () => ({
        total: 0,
        counts: new Map(),
      }));
      seen.total++;
      seen.counts.set(value, (seen.counts.get(value) ?? 0) + 1);
    }
    this.#differenceRate = (differentCount + PRIOR_DIFFERENCE_RATE * PRIOR_WEIGHT) /
      (comparedCount + PRIOR_WEIGHT);
  }
}

/** Marks the first varied field of `fields` as the name, and the next one too if both have one-word values. */
function markNameFields(fields: Field[]): void {
  const maxDistinctRatio = Math.max(...fields.map((field) => field.distinctRatio));
  let wordCount = 0;
  for (const field of fields) {
    const { size, wordsPerValue } = field.scorer.column;
    const isVaried = field.distinctRatio >= (wordCount === 0 ? 0.5 : 0.7) * maxDistinctRatio || size >= 50;
    field.isName = isVaried && (wordCount === 0 || Math.max(wordCount, wordsPerValue) < MAX_NAME_PART_WORDS);
    if (field.isName) wordCount += wordsPerValue;
  }
  const nameFields = fields.filter((field) => field.isName);
  if (nameFields.length === 1) nameFields[0].minWordCount = 1.5;
}

/** Sets the log odds of `edge`, a candidate of `source`, from the current parameters of `fields`. */
function weighEdge(fields: Field[], source: RowGroup, edge: RecordEdge): void {
  // The exact conditions count in full as far as they choose among the rows that have this name.
  const nameCounts = fields.filter((field) => field.isName)
    .map((field) => field.scorer.column.countValue(field.getText(edge.target)) || 1);
  const withinName = Math.min(edge.logSelectivity, Math.log(Math.min(...nameCounts)));
  let logOdds = withinName + weighSelectivity(edge.logSelectivity - withinName) -
    Math.log(Math.max(...fields.map((field) => field.effectiveSize)));
  let [hasDifferentName, hasSimilarName, hasUncertainName, hasSharedIdentifier] = [
    false,
    false,
    false,
    false,
  ];
  fields.forEach((field, index) => {
    const score = edge.scores[index];
    if (!score) return;
    logOdds += field.weighCells(field.getText(source), field.getText(edge.target), score);
    const isDifferent = score.level === "conflict" || score.level === "unrelated";
    hasDifferentName ||= isDifferent && field.isName;
    hasUncertainName ||= score.level === "uncertain" && field.isName;
    if (isDifferent || score.logOdds < PLAUSIBLE_LOG_ODDS) return;
    hasSimilarName ||= field.isName;
    hasSharedIdentifier ||= IDENTIFIER.test(field.getText(source));
  });
  const needsReview = fields.some((field, index) => field.isName && edge.scores[index]?.needsReview);
  edge.logOdds = hasDifferentName || needsReview
    ? -Math.log(Math.exp(-logOdds) + Math.exp(-MAX_LOG_ODDS_OF_DIFFERENT_NAMES))
    : logOdds;
  edge.isCapped = hasDifferentName || hasUncertainName || needsReview;
  edge.isPlausible = ((hasSharedIdentifier || hasSimilarName) && logOdds >= PLAUSIBLE_LOG_ODDS) ||
    (!hasDifferentName && (hasSimilarName || hasUncertainName || logOdds >= PLAUSIBLE_LOG_ODDS));
}

function scoreEdges(
  fields: Field[],
  source: RowGroup,
  targets: RowGroup[],
  logSelectivity: number,
  hasFewCandidates: boolean,
): RecordEdge[] {
  const edges = targets.map((target): RecordEdge => (
    { target, logOdds: 0, isPlausible: false, isCapped: false, scores: [], logSelectivity }
  ));
  for (const field of fields) {
    const text = field.getText(source);
    const values = text === null
      ? []
      : [...new Set(targets.map((target) => field.getText(target)))].filter((value) => value !== null);
    const scores = values.length > 0 ? field.scorer.score(text, values, hasFewCandidates) : [];
    for (const edge of edges) edge.scores.push(scores[values.indexOf(field.getText(edge.target))]);
  }
  for (const edge of edges) weighEdge(fields, source, edge);
  return edges;
}

/** Returns the candidates of each source of `finder`. `scorers` are by the index of their cells. */
export function* scoreRecordJoin(
  finder: CandidateFinder,
  scorers: Map<number, CellScorer>,
  onProgress: (doneCount: number) => void,
): Generator<void, CandidateList[]> {
  const fields = Array.from(scorers, ([cellIndex, scorer]) => new Field(cellIndex, scorer));
  markNameFields(fields);
  const search: CandidateSearch = {
    keyIndex: fields.find(({ isName, scorer }) => isName && !scorer.getSearchWords)?.cellIndex,
  };
  if (fields.some(({ scorer }) => scorer.getSearchWords)) {
    search.getSearchWords = (cells) => [
      ...fields.length > 1 ? [splitWords(finder.rules.getSearchText(cells))] : [],
      ...fields.flatMap(({ cellIndex, scorer }) =>
        scorer.getSearchWords?.(String(cells[cellIndex] ?? "")) ?? []
      ),
    ];
  }
  const lists: { source: RowGroup; edges: RecordEdge[]; residualOdds: number }[] = [];
  const hasExactCondition = finder.rules.equalityIndexes.length + finder.rules.ranges.length > 0;
  yield* finder.forEachSource(search, (source, { targets, logSelectivity, eligibleCount }) => {
    const hasFewCandidates = hasExactCondition && eligibleCount <= MAX_FEW_CANDIDATES;
    lists.push(
      createCandidateList(source, scoreEdges(fields, source, targets, logSelectivity, hasFewCandidates)),
    );
  }, onProgress);

  for (let iteration = 0; iteration < EM_ITERATIONS && fields.length > 1; iteration++) {
    const matches = lists.flatMap(({ source, edges: [best, next] }) =>
      best && best.logOdds > 1 && best.logOdds - (next?.logOdds ?? -Infinity) > 1
        ? { source, edge: best }
        : []
    );
    for (const [index, field] of fields.entries()) yield field.fit(matches, index);
    for (const [index, { source, edges }] of lists.entries()) {
      for (const edge of edges) weighEdge(fields, source, edge);
      edges.sort((a, b) => b.logOdds - a.logOdds);
      if (index % LISTS_PER_STEP === 0) yield;
    }
  }
  return lists;
}
