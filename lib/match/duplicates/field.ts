import { compareNames, type Comparison } from "../comparison.ts";
import { MAX_NAME_WORDS, type Name, parseName, type WordCounts } from "../name.ts";
import { computeEditCost } from "../edit_distance.ts";
import { isIdentifier, violatesExclusionRule } from "../exclusion_rules.ts";
import { splitWords } from "../words.ts";

/** The levels of agreement between two cells. */
export const SAME = 0;
export const NEAR = 1;
export const PARTIAL = 2;
export const DIFFERENT = 3;
export const MISSING = 4;
export type AgreementLevel = typeof SAME | typeof NEAR | typeof PARTIAL | typeof DIFFERENT | typeof MISSING;

const NEAR_SIMILARITY = 0.8;
const PARTIAL_SIMILARITY = 0.5;
/** Names that each have an unaligned word, such as those of two relatives, have a lower coverage than this. */
const MIN_CONTAINED_COVERAGE = 0.65;
const BLANK = -1;
/** A column with at least this many rows for each distinct value is categorical. */
const ROWS_PER_CATEGORY = 4;
const SMALL_COLUMN_SIZE = 1000;
const SAMPLE_SIZE = 20_000;
const SERIAL_SHARE = 0.03;

function getNameAgreement(pair: Comparison): AgreementLevel {
  const { queryCoverage, valueCoverage, similarity } = pair;
  if (Math.max(queryCoverage, valueCoverage) < MIN_CONTAINED_COVERAGE || violatesExclusionRule(pair)) {
    return DIFFERENT;
  }
  if (similarity === 1) return SAME;
  if (Math.min(queryCoverage, valueCoverage) >= NEAR_SIMILARITY) return NEAR;
  return similarity >= PARTIAL_SIMILARITY ? PARTIAL : DIFFERENT;
}

/** One compared column, with its value and word frequencies. */
export class Field implements WordCounts {
  /** For each row, the id of its distinct value. */
  readonly #valueIdsByRow: number[] = [];
  readonly #ids = new Map<string, number>();
  readonly #texts: string[] = [];
  readonly #compactTexts: string[] = [];
  readonly #rowCounts: number[] = [];
  readonly #wordCounts = new Map<string, number>();
  readonly #wordsByValue: string[][] = [];
  #nonEmptyCount = 0;
  #wordCount = 0;
  #alphabeticCount = 0;
  #codeCount = 0;

  add(text: string, normalized: string): void {
    if (normalized === "") return void this.#valueIdsByRow.push(BLANK);
    let id = this.#ids.get(normalized);
    if (id === undefined) {
      this.#ids.set(normalized, id = this.#texts.length);
      const words = splitWords(normalized);
      this.#texts.push(text);
      this.#compactTexts.push(words.length === 1 ? normalized : words.join(""));
      words.splice(MAX_NAME_WORDS);
      this.#wordsByValue.push(words);
      this.#rowCounts.push(0);
      for (const word of words) this.#wordCounts.set(word, this.count(word) + 1);
    }
    this.#valueIdsByRow.push(id);
    this.#rowCounts[id]++;
    this.#nonEmptyCount++;
    this.#wordCount += this.#wordsByValue[id].length;
    const isId = /\d/.test(text) && isIdentifier(text);
    if (!isId && !/^[\d$+-]|@/.test(normalized)) this.#alphabeticCount++;
    if (normalized.length >= 7 && /[\d@]/.test(normalized)) this.#codeCount++;
  }

  get size(): number {
    return this.#texts.length;
  }

  count(word: string): number {
    return this.#wordCounts.get(word) ?? 0;
  }

  /** The number of distinct values divided by the number of non-empty cells. */
  get distinctRatio(): number {
    return this.size / Math.max(1, this.#nonEmptyCount);
  }

  get wordsPerCell(): number {
    return this.#wordCount / this.#nonEmptyCount;
  }

  /** Tests whether the column contains names: mostly words, with at least `minDistinctRatio` or 50 distinct values. */
  containsNames(minDistinctRatio: number): boolean {
    return this.#alphabeticCount > 0.8 * this.#nonEmptyCount &&
      (this.distinctRatio >= minDistinctRatio || this.size >= 50);
  }

  /**
   * Whether the column contains phone numbers, street addresses or email addresses, which unrelated records rarely
   * share.
   */
  get containsCodes(): boolean {
    return this.#codeCount > 0.8 * this.#nonEmptyCount;
  }

  get isCategorical(): boolean {
    return this.#nonEmptyCount >= ROWS_PER_CATEGORY * this.size;
  }

  /**
   * Tests whether the column is a serial number: no value repeats, and many differ from another only in the last
   * digit.
   */
  isSerial(): boolean {
    if (this.distinctRatio < 1) return false;
    const sample = this.#compactTexts.slice(0, SAMPLE_SIZE);
    const stems = new Set(sample.map((text) => text.replace(/\d$/, "")));
    return sample.length - stems.size > Math.max(2, SERIAL_SHARE * sample.length);
  }

  /** Returns the normalized cell of `row` without spaces, or "" if it is blank. */
  getCompactText(row: number): string {
    return this.#compactTexts[this.#valueIdsByRow[row]] ?? "";
  }

  /** Returns the number of rows that have the same value as `row`. */
  countEqualRows(row: number): number {
    return this.#rowCounts[this.#valueIdsByRow[row]];
  }

  /** Tests whether this column is categorical and functionally determines `other`, as a postcode determines a town. */
  determines(other: Field): boolean {
    if (!this.isCategorical) return false;
    const firstSeen = new Map<number, number>();
    const rows = Math.min(this.#valueIdsByRow.length, SAMPLE_SIZE);
    let [consistentCount, violationCount] = [0, 0];
    for (let row = 0; row < rows && violationCount < 20 + consistentCount; row++) {
      const [own, counterpart] = [this.#valueIdsByRow[row], other.#valueIdsByRow[row]];
      if (own === BLANK || counterpart === BLANK) continue;
      if (!firstSeen.has(own)) firstSeen.set(own, counterpart);
      else if (firstSeen.get(own) === counterpart) consistentCount++;
      else violationCount++;
    }
    return consistentCount > 9 * violationCount;
  }

  /** Returns the agreement of the cells of `rowA` and `rowB`. With `asName`, the exclusion rules apply. */
  getAgreement(rowA: number, rowB: number, asName: boolean): AgreementLevel {
    const [a, b] = [this.#valueIdsByRow[rowA], this.#valueIdsByRow[rowB]];
    if (a === BLANK || b === BLANK) return MISSING;
    if (a === b) return SAME;
    const [x, y] = [this.#compactTexts[a], this.#compactTexts[b]];
    const limit = Math.min(0.25 * Math.max(x.length, y.length), 2);
    const isTypo = Math.abs(x.length - y.length) <= 2 && computeEditCost(x, y, limit) !== Infinity;
    if (isTypo && !asName) return x === y ? SAME : NEAR;
    if (!isTypo && !this.#mayShareWords(a, b, asName)) return DIFFERENT;
    const pair = compareNames(this.#parseValue(a), this.#parseValue(b));
    if (asName) return getNameAgreement(pair);
    if (pair.similarity >= NEAR_SIMILARITY) return NEAR;
    return pair.similarity >= PARTIAL_SIMILARITY ? PARTIAL : DIFFERENT;
  }

  /** A fast test that avoids aligning most unrelated cells. */
  #mayShareWords(a: number, b: number, asName: boolean): boolean {
    const [own, counterpart] = [this.#wordsByValue[a], this.#wordsByValue[b]];
    if (asName && (this.size < SMALL_COLUMN_SIZE || this.#compactTexts[a][0] === this.#compactTexts[b][0])) {
      return true;
    }
    if (own.length === 1 && counterpart.length === 1) return false;
    const isRare = (word: string): boolean => this.count(word) < 10 + this.size / 20;
    return own.some((word) => counterpart.includes(word) && isRare(word));
  }

  #parseValue(id: number): Name {
    return parseName(this.#texts[id], this);
  }
}
