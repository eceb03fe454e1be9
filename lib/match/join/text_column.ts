import { MAX_NAME_LENGTH, type Name, parseName, type WordCounts } from "../name.ts";
import { normalize } from "../normalize.ts";
import { splitWords } from "../words.ts";
import type { RowGroup } from "./types.ts";

/** The cache of parsed names is cleared when it holds this many words, which take about 100 MB. */
const MAX_CACHED_WORDS = 500_000;
const ROWS_PER_STEP = 2000;

/** The value and word frequencies of one text column on one side of a join. */
export class TextColumn implements WordCounts {
  readonly #valueCounts = new Map<string, number>();
  readonly #wordCounts = new Map<string, number>();
  readonly #names = new Map<string, Name>();
  #cachedWordCount = 0;
  #nonEmptyCount = 0;
  #wordTotal = 0;

  /** Counts the cell at `cellIndex` of each of `groups`, yielding periodically. */
  static *create(groups: RowGroup[], cellIndex: number): Generator<void, TextColumn> {
    const column = new TextColumn();
    for (const [index, { cells }] of groups.entries()) {
      if (cells[cellIndex] !== null) column.#add(cells[cellIndex] as string);
      if (index % ROWS_PER_STEP === 0) yield;
    }
    return column;
  }

  #add(text: string): void {
    this.#nonEmptyCount++;
    const count = this.countValue(text);
    this.#valueCounts.set(text, count + 1);
    if (count > 0) return;
    const words = splitWords(normalize(text.slice(0, MAX_NAME_LENGTH)));
    this.#wordTotal += words.length;
    words.forEach((word, index) => {
      if (words.indexOf(word) === index) this.#wordCounts.set(word, this.count(word) + 1);
    });
  }

  get size(): number {
    return this.#valueCounts.size;
  }

  get values(): Iterable<string> {
    return this.#valueCounts.keys();
  }

  get nonEmptyCount(): number {
    return this.#nonEmptyCount;
  }

  get wordsPerValue(): number {
    return this.#wordTotal / Math.max(1, this.size);
  }

  count(word: string): number {
    return this.#wordCounts.get(word) ?? 0;
  }

  /** Returns the number of groups whose cell is `text`. */
  countValue(text: string): number {
    return this.#valueCounts.get(text) ?? 0;
  }

  /** Returns the parsed form of `text`, which is one of the column's values. */
  getName(text: string): Name {
    if (this.#cachedWordCount > MAX_CACHED_WORDS) {
      this.#names.clear();
      this.#cachedWordCount = 0;
    }
    return this.#names.getOrInsertComputed(text, () => {
      const name = parseName(text, this);
      this.#cachedWordCount += name.words.length;
      return name;
    });
  }
}
