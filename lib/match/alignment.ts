import { ANY_LEGAL_FORM } from "./lexicon.ts";
import type { Word } from "./name.ts";
import { computeEditCost, countBits, isContraction } from "./edit_distance.ts";

export type SpanKind = "same" | "joined" | "typo" | "nickname" | "shortened" | "acronym" | "initial";

/** Consecutive words of the query that correspond to consecutive words of a value. */
export interface AlignedSpan {
  kind: SpanKind;
  /** The fraction of the words' weight that counts as matched, from 0 to 1. */
  quality: number;
  /** The edit cost if `kind` is "typo", and otherwise 0. */
  cost: number;
  query: Word[];
  value: Word[];
}

/** The spans of two aligned names. `querySpans` and `valueSpans` give each word's span, or undefined if it has none. */
export interface Alignment {
  spans: AlignedSpan[];
  querySpans: (AlignedSpan | undefined)[];
  valueSpans: (AlignedSpan | undefined)[];
}

export type Relation = Pick<AlignedSpan, "kind" | "quality" | "cost">;

const createRelation = (kind: SpanKind, quality: number, cost: number = 0): Relation => ({
  kind,
  quality,
  cost,
});
const SAME = createRelation("same", 1);
const JOINED = createRelation("joined", 1);
const NICKNAME = createRelation("nickname", 0.9);
const ACRONYM = createRelation("acronym", 0.8);
const INITIAL = createRelation("initial", 0.6);
/** A number with this many digits is a phone or account number, which matches however its digits are grouped. */
const MIN_UNGROUPED_DIGITS = 7;

function relateAsTypo(a: string, b: string, differingLetters: number): Relation | undefined {
  const length = Math.max(a.length, b.length);
  if (length < 3 || Math.min(a.length, b.length) < 2) return;
  const limit = Math.min(0.45 + 0.27 * length, 3.2);
  if (Math.abs(a.length - b.length) > limit + 0.5 || countBits(differingLetters) > 2 * limit + 1) return;
  const cost = computeEditCost(a, b, limit);
  if (cost !== Infinity) return createRelation("typo", 1 - cost / length, cost);
}

function relateAsAbbreviation(short: string, long: string): Relation | undefined {
  if (short.length < 3 || short[0] !== long[0]) return;
  const keptShare = short.length / long.length;
  if (long.startsWith(short)) return createRelation("shortened", 0.5 + 0.3 * keptShare);
  if (short.length <= 5 && isContraction(short, long)) {
    return createRelation("shortened", 0.4 + 0.3 * keptShare);
  }
}

/** Returns the relation between the unequal words `a` and `b`, or undefined if they are unrelated. */
export function relateWords(a: Word, b: Word): Relation | undefined {
  if (a.role === "literal" || b.role === "literal") return;
  if (a.role === b.role && a.role !== "plain") {
    const isGeneric = a.canonical === ANY_LEGAL_FORM || b.canonical === ANY_LEGAL_FORM;
    return isGeneric ? SAME : undefined;
  }
  if (a.entry?.aliases?.includes(b.text)) return NICKNAME;
  return relateAsTypo(a.text, b.text, a.letterMask ^ b.letterMask) ??
    (a.text.length < b.text.length
      ? relateAsAbbreviation(a.text, b.text)
      : relateAsAbbreviation(b.text, a.text));
}

function relateAsSplitTypo(word: Word, first: Word, second: Word): Relation | undefined {
  if (word.text.length <= first.text.length) return;
  if (word.role === "literal" || first.role === "literal" || second.role === "literal") return;
  const differingLetters = word.letterMask ^ (first.letterMask | second.letterMask);
  if (countBits(differingLetters) <= 3) {
    return relateAsTypo(word.text, first.text + second.text, differingLetters);
  }
}

/** The words of the query or of the value, with the span of each. */
interface Side {
  words: Word[];
  spans: (AlignedSpan | undefined)[];
}

/** The words of `side` from index `from` up to, but not including, `to`. */
interface WordRange {
  side: Side;
  from: number;
  to: number;
}

/** A possible span. */
interface SpanOption {
  relation: Relation;
  one: WordRange;
  other: WordRange;
}

const createRange = (side: Side, from: number, length: number = 1): WordRange => ({
  side,
  from,
  to: from + length,
});

function isUnaligned({ side, from, to }: WordRange): boolean {
  for (let index = from; index < to; index++) if (side.spans[index]) return false;
  return true;
}

/** Returns how many unaligned words, starting at `from`, concatenate to `whole`; 0 if none do. */
function countJoinedWords(whole: Word, { words, spans }: Side, from: number): number {
  const literal = whole.role === "literal";
  if (literal && whole.text.length < MIN_UNGROUPED_DIGITS) return 0;
  let offset = 0;
  for (let index = from; index < words.length && !spans[index]; index++) {
    if (!whole.text.startsWith(words[index].text, offset)) break;
    offset += words[index].text.length;
    if (offset === whole.text.length) return index + 1 - from;
  }
  return 0;
}

/**
 * Returns how many unaligned words, starting at `from`, have `acronym` as initials, skipping stop words; 0 if none do.
 */
function countAcronymWords(acronym: Word, { words, spans }: Side, from: number): number {
  if (acronym.role !== "plain" || acronym.text.length < 2) return 0;
  let matchedLetters = 0;
  for (let index = from; index < words.length && !spans[index] && words[index].role !== "literal"; index++) {
    if (words[index].text[0] === acronym.text[matchedLetters]) matchedLetters++;
    else if (matchedLetters === 0 || words[index].role !== "minor") return 0;
    if (matchedLetters === acronym.text.length) return index + 1 - from;
  }
  return 0;
}

const countLongAcronymWords: typeof countAcronymWords = (acronym, side, from) =>
  acronym.text.length > 2 ? countAcronymWords(acronym, side, from) : 0;

class Aligner {
  readonly spans: AlignedSpan[] = [];
  readonly query: Side;
  readonly value: Side;

  constructor(query: Word[], value: Word[]) {
    this.query = { words: query, spans: query.map(() => undefined) };
    this.value = { words: value, spans: value.map(() => undefined) };
  }

  get isComplete(): boolean {
    return !this.query.spans.includes(undefined) || !this.value.spans.includes(undefined);
  }

  addSpan({ kind, quality, cost }: Relation, one: WordRange, other: WordRange): void {
    const queryRange = one.side === this.query ? one : other;
    const valueRange = queryRange === one ? other : one;
    const query = queryRange.side.words.slice(queryRange.from, queryRange.to);
    const span = {
      kind,
      quality,
      cost,
      query,
      value: valueRange.side.words.slice(valueRange.from, valueRange.to),
    };
    for (let index = queryRange.from; index < queryRange.to; index++) queryRange.side.spans[index] = span;
    for (let index = valueRange.from; index < valueRange.to; index++) valueRange.side.spans[index] = span;
    this.spans.push(span);
  }

  alignPairs(relation: Relation, isRelated: (a: Word, b: Word) => boolean): void {
    const { query, value } = this;
    for (let index = 0; index < query.words.length; index++) {
      for (let valueIndex = 0; valueIndex < value.words.length && !query.spans[index]; valueIndex++) {
        if (!value.spans[valueIndex] && isRelated(query.words[index], value.words[valueIndex])) {
          this.addSpan(relation, createRange(query, index), createRange(value, valueIndex));
        }
      }
    }
  }

  /** Aligns one word of either side with the several words of the other side that `countWords` accepts. */
  alignRanges(relation: Relation, countWords: typeof countJoinedWords): void {
    this.#alignRangesOf(this.query, this.value, relation, countWords);
    this.#alignRangesOf(this.value, this.query, relation, countWords);
  }

  #alignRangesOf(side: Side, other: Side, relation: Relation, countWords: typeof countJoinedWords): void {
    for (let index = 0; index < side.words.length; index++) {
      const word = side.words[index];
      for (let otherIndex = 0; otherIndex + 1 < other.words.length && !side.spans[index]; otherIndex++) {
        // A concatenation and an acronym both start with the first letter of their first word.
        if (word.text.charCodeAt(0) !== other.words[otherIndex].text.charCodeAt(0)) continue;
        const length = countWords(word, other, otherIndex);
        if (length > 1) {
          this.addSpan(relation, createRange(side, index), createRange(other, otherIndex, length));
        }
      }
    }
  }

  /** Appends to `options` each similarity between an unaligned word of `side` and one or two words of `other`. */
  #findSimilarWords(side: Side, other: Side, options: SpanOption[]): void {
    for (let index = 0; index < side.words.length; index++) {
      const word = side.words[index];
      for (let otherIndex = 0; otherIndex < other.words.length && !side.spans[index]; otherIndex++) {
        if (other.spans[otherIndex]) continue;
        const first = other.words[otherIndex];
        const relation = side === this.query && relateWords(word, first);
        if (relation) {
          options.push({ relation, one: createRange(side, index), other: createRange(other, otherIndex) });
        }
        if (otherIndex + 1 === other.words.length || other.spans[otherIndex + 1]) continue;
        const split = relateAsSplitTypo(word, first, other.words[otherIndex + 1]);
        if (split) {
          options.push({
            relation: split,
            one: createRange(side, index),
            other: createRange(other, otherIndex, 2),
          });
        }
      }
    }
  }

  /** Aligns similar words in descending order of quality, including a misspelt word that is split in two. */
  alignSimilarWords(): void {
    const options: SpanOption[] = [];
    this.#findSimilarWords(this.query, this.value, options);
    this.#findSimilarWords(this.value, this.query, options);
    if (options.length > 1) options.sort((a, b) => b.relation.quality - a.relation.quality);
    for (const { relation, one, other } of options) {
      if (isUnaligned(one) && isUnaligned(other)) this.addSpan(relation, one, other);
    }
  }
}

const isSame = (a: Word, b: Word): boolean => a.canonical === b.canonical;

function isInitial(a: Word, b: Word): boolean {
  const eitherIsOneLetter = a.text.length === 1 || b.text.length === 1;
  return eitherIsOneLetter && a.text[0] === b.text[0] && a.role === "plain" && b.role === "plain";
}

/** Aligns the words of `query` and `value` regardless of their order, applying the most reliable relations first. */
export function alignWords(query: Word[], value: Word[]): Alignment {
  const aligner = new Aligner(query, value);
  aligner.alignPairs(SAME, isSame);
  if (!aligner.isComplete) aligner.alignRanges(JOINED, countJoinedWords);
  // A longer acronym is rarely a coincidence, so it precedes the reading of "SEC" as short for "Securities".
  if (!aligner.isComplete) aligner.alignRanges(ACRONYM, countLongAcronymWords);
  if (!aligner.isComplete) aligner.alignSimilarWords();
  if (!aligner.isComplete) aligner.alignRanges(ACRONYM, countAcronymWords);
  if (!aligner.isComplete) aligner.alignPairs(INITIAL, isInitial);
  return { spans: aligner.spans, querySpans: aligner.query.spans, valueSpans: aligner.value.spans };
}
