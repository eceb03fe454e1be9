/**
 * Scores pairs of rows by the Fellegi-Sunter model: each column contributes the log ratio of the probability of its
 * agreement level among duplicates to that among random pairs. Both are estimated from the rows.
 */
import { type AgreementLevel, DIFFERENT, type Field, MISSING, NEAR, PARTIAL, SAME } from "./field.ts";
import { type Pair, type PairScorer } from "./clustering.ts";
import { AgreementPatterns } from "./agreement_patterns.ts";
import { toProbability } from "../model.ts";

/** The prior probability of each agreement level, among duplicates and among random pairs. */
const PRIOR_MATCH_PROBABILITIES = [0.65, 0.2, 0.07, 0.08];
const PRIOR_CHANCE_PROBABILITIES = [0, 0.0005, 0.005, 0.9945];
/** The weight of those priors, as a number of pairs. */
const PRIOR_WEIGHT = 20;
const RANDOM_PAIR_COUNT = 20_000;
const MAX_FITTED_PAIRS = 30_000;
/** The prior number of duplicate pairs for each row. */
const PRIOR_DUPLICATE_RATE = 0.1;
const EM_ITERATIONS = 6;
/** The minimum number of similar values that any value is assumed to have. */
const MIN_SIMILAR_VALUES = 4;
/** Pairs with lower log odds are left out of the fitting. */
const MIN_LOG_ODDS = -9;
/** Rows added to the size of a table in frequency estimates, because a small table cannot show that a value is rare. */
const PSEUDO_ROWS = 200;
const PSEUDO_ROWS_FOR_CODES = 500;
const PSEUDO_ROWS_FOR_NAMES = 10_000;

interface ComparedPair {
  pair: Pair;
  levels: AgreementLevel[];
}

function smoothCounts(counts: number[], expected: number[]): number[] {
  const total = expected.reduce((sum, _, level) => sum + counts[level], PRIOR_WEIGHT);
  return expected.map((share, level) => (counts[level] + share * PRIOR_WEIGHT) / total);
}

/** Marks the leading `fields` that together form the record's name: "name", or "first" and "last". */
function detectNameFields(fields: Field[]): boolean[] {
  let words = 0;
  return fields.map((field) => {
    if (words >= 1.8 || !field.containsNames(words === 0 ? 0.5 : 0.7)) return false;
    words += field.wordsPerCell;
    return true;
  });
}

function findDeterminingFields(fields: Field[], index: number): number[] {
  const field = fields[index];
  // Of two fields that determine each other, only the first counts.
  return [...fields.keys()].filter((other) =>
    other !== index && fields[other].determines(field) && (other < index || !field.determines(fields[other]))
  );
}

export class RowScorer implements PairScorer {
  readonly #isNameField: boolean[];
  /** Similar serial numbers show that rows were entered together, not that they are duplicates. */
  readonly #isSerialField: boolean[];
  readonly #patterns: AgreementPatterns;
  /** For each field, the fields that determine it. Its agreement adds no evidence to theirs. */
  readonly #determiningFields: number[][];
  #chanceProbabilities: number[][] = [];
  #matchProbabilities: number[][];
  #prior: number;
  readonly #pseudoRowCounts: number[];

  constructor(private readonly fields: Field[], private readonly rowCount: number) {
    this.#isNameField = detectNameFields(fields);
    this.#isSerialField = fields.map((field) => field.isSerial());
    this.#determiningFields = fields.map((_, index) => findDeterminingFields(fields, index));
    this.#patterns = new AgreementPatterns(this.#isNameField);
    this.#matchProbabilities = fields.map(() => PRIOR_MATCH_PROBABILITIES);
    const nameIsOneColumn = this.#isNameField.filter(Boolean).length === 1;
    this.#pseudoRowCounts = fields.map((field, index) => {
      if (this.#isNameField[index] && nameIsOneColumn) {
        return PSEUDO_ROWS_FOR_NAMES * field.distinctRatio ** 3;
      }
      return field.containsCodes ? PSEUDO_ROWS_FOR_CODES : PSEUDO_ROWS * field.distinctRatio ** 3;
    });
    this.#prior = this.#computePrior(rowCount * PRIOR_DUPLICATE_RATE);
  }

  /** Returns the prior log odds that two rows are duplicates, if `duplicateCount` pairs are. */
  #computePrior(duplicateCount: number): number {
    const pseudoRowCount = Math.min(Math.max(...this.#pseudoRowCounts), PSEUDO_ROWS);
    return Math.log(
      (duplicateCount + 1 + pseudoRowCount * PRIOR_DUPLICATE_RATE) /
        ((this.rowCount + pseudoRowCount) ** 2 / 2),
    );
  }

  #getLevels(a: number, b: number): AgreementLevel[] {
    return this.fields.map((field, index) => {
      if (this.#isSerialField[index]) {
        return field.getCompactText(a) && field.getCompactText(b) ? DIFFERENT : MISSING;
      }
      const level = field.getAgreement(a, b, this.#isNameField[index]);
      return level === DIFFERENT && this.#isSwapped(index, a, b) ? NEAR : level;
    });
  }

  /**
   * Tests whether row `a` or `b` has the other's value of field `index` in an adjacent field, as with swapped names.
   */
  #isSwapped(index: number, a: number, b: number): boolean {
    const field = this.fields[index];
    return [this.fields[index - 1], this.fields[index + 1]].some((other) =>
      other !== undefined && field.getCompactText(a).length > 2 &&
      other.getCompactText(a) !== other.getCompactText(b) &&
      (field.getCompactText(a) === other.getCompactText(b) ||
        field.getCompactText(b) === other.getCompactText(a))
    );
  }

  #sumEvidence(a: number, b: number, levels: AgreementLevel[]): number {
    let logOdds = this.#prior;
    levels.forEach((level, index) => {
      if (level === MISSING) return;
      if (level === SAME && this.#determiningFields[index].some((other) => levels[other] === SAME)) return;
      const field = this.fields[index];
      const sharing = Math.max(field.countEqualRows(a), field.countEqualRows(b), 2) - 1;
      const rows = this.rowCount + this.#pseudoRowCounts[index];
      const chance = level === SAME
        ? sharing / rows
        : Math.max((sharing + MIN_SIMILAR_VALUES) / rows, this.#chanceProbabilities[index][level]);
      logOdds += Math.log(this.#matchProbabilities[index][level] / chance);
    });
    return logOdds;
  }

  /** Tests whether the names differ and only categorical fields, such as a country and a region, agree. */
  #sharesOnlyCategories(levels: AgreementLevel[]): boolean {
    const namesDiffer = levels.some((level, index) =>
      this.#isNameField[index] && (level === PARTIAL || level === DIFFERENT)
    );
    return namesDiffer && levels.every((level, index) => level > NEAR || this.fields[index].isCategorical);
  }

  #scorePair(a: number, b: number, levels: AgreementLevel[]): number {
    if (this.#sharesOnlyCategories(levels)) return MIN_LOG_ODDS;
    const logOdds = this.#sumEvidence(a, b, levels);
    return logOdds < MIN_LOG_ODDS
      ? logOdds
      : Math.min(logOdds, this.#patterns.getMaxLogOdds(this.#patterns.toPattern(levels)));
  }

  logOdds(a: number, b: number): number {
    return this.#scorePair(a, b, this.#getLevels(a, b));
  }

  *#estimateChanceProbabilities(): Generator<void> {
    const counts = this.fields.map(() => [0, 0, 0, 0, 0]);
    const samples = Math.min(RANDOM_PAIR_COUNT, this.rowCount ** 2);
    for (let sample = 0; sample < samples; sample++) {
      // A low-discrepancy sequence gives an even, deterministic sample of pairs.
      const a = Math.floor(sample * 0.7548776662 % 1 * this.rowCount);
      const b = Math.floor(sample * 0.5698402910 % 1 * this.rowCount);
      if (a !== b) this.#getLevels(a, b).forEach((level, index) => counts[index][level]++);
      if (sample % 500 === 0) yield;
    }
    // In a small table, many of the sampled pairs are duplicates.
    const sampleWeight = Math.min(1, this.rowCount / 1000) ** 3;
    this.#chanceProbabilities = counts.map((levelCounts) =>
      smoothCounts(levelCounts.map((count) => count * sampleWeight), PRIOR_CHANCE_PROBABILITIES)
    );
  }

  /** Runs one iteration of expectation maximization over at most `MAX_FITTED_PAIRS` of `compared`. */
  #refit(compared: ComparedPair[]): void {
    const counts = this.fields.map(() => [0, 0, 0, 0, 0]);
    const stride = Math.ceil(compared.length / MAX_FITTED_PAIRS);
    let duplicateCount = 0;
    for (let index = 0; index < compared.length; index += stride) {
      const { pair, levels } = compared[index];
      const likelihood = toProbability(this.#scorePair(pair.a, pair.b, levels));
      duplicateCount += likelihood * stride;
      levels.forEach((level, field) => counts[field][level] += likelihood);
    }
    counts.forEach((levelCounts, index) => {
      if (this.#isNameField[index]) return;
      // Serial numbers and URLs are often similar and never equal, which is not evidence of typos.
      for (const level of [NEAR, PARTIAL]) {
        const excess = Math.max(0, levelCounts[level] - 2 * levelCounts[SAME]);
        levelCounts[level] -= excess;
        levelCounts[DIFFERENT] += excess;
      }
    });
    this.#matchProbabilities = counts.map((levelCounts) =>
      smoothCounts(levelCounts, PRIOR_MATCH_PROBABILITIES)
    );
    this.#prior = this.#computePrior(duplicateCount);
  }

  *scoreAll(pairs: Pair[]): Generator<void> {
    yield* this.#estimateChanceProbabilities();
    const compared: ComparedPair[] = [];
    for (const [index, pair] of pairs.entries()) {
      const levels = this.#getLevels(pair.a, pair.b);
      pair.logOdds = this.#sumEvidence(pair.a, pair.b, levels);
      this.#patterns.add(this.#patterns.toPattern(levels));
      if (pair.logOdds > MIN_LOG_ODDS) compared.push({ pair, levels });
      if (index % 500 === 0) yield;
    }
    for (let iteration = 0; iteration < EM_ITERATIONS; iteration++) yield this.#refit(compared);
    for (const [index, { pair, levels }] of compared.entries()) {
      pair.logOdds = this.#scorePair(pair.a, pair.b, levels);
      if (index % 5000 === 0) yield;
    }
  }
}
