import { type AlignedSpan, type Alignment, alignWords } from "./alignment.ts";
import { type CodeComparison, compareCodes } from "./model_codes.ts";
import type { Name, Word } from "./name.ts";

/** An aligned query and value. */
export interface Comparison extends Alignment {
  query: Name;
  value: Name;
  /** The fraction of each name's word weight that is aligned. */
  queryCoverage: number;
  valueCoverage: number;
  /** The mean coverage, from 0 to 1. */
  similarity: number;
  codes: CodeComparison;
}

const BRACKETED_WEIGHT = 0.4;

/** Tests whether `word` equals an aligned word of `words`, as the second "Acme" does in "Acme Ltd - Acme North". */
export function isRepeatedWord(word: Word, words: Word[], spans: (AlignedSpan | undefined)[]): boolean {
  return words.some((other, index) => spans[index] !== undefined && other.text === word.text);
}

function computeCoverage({ words }: Name, spans: (AlignedSpan | undefined)[]): number {
  let totalWeight = 0;
  let alignedWeight = 0;
  for (let index = 0; index < words.length; index++) {
    const word = words[index];
    const span = spans[index];
    if (span) alignedWeight += word.weight * span.quality;
    else if (isRepeatedWord(word, words, spans)) continue;
    totalWeight += !span && word.section === "aside" ? word.weight * BRACKETED_WEIGHT : word.weight;
  }
  return totalWeight > 0 ? alignedWeight / totalWeight : 0;
}

export function compareNames(query: Name, value: Name): Comparison {
  const { spans, querySpans, valueSpans } = alignWords(query.words, value.words);
  const queryCoverage = computeCoverage(query, querySpans);
  const valueCoverage = computeCoverage(value, valueSpans);
  const similarity = (queryCoverage + valueCoverage) / 2;
  const codes = compareCodes(query, value);
  return { query, value, spans, querySpans, valueSpans, queryCoverage, valueCoverage, similarity, codes };
}

export const joinWords = (words: Word[]): string =>
  words.length === 1 ? words[0].text : words.map((word) => word.text).join("");

/** Returns the words of a name that have no entry in `spans`. */
export function getUnalignedWords({ words }: Name, spans: (AlignedSpan | undefined)[]): Word[] {
  return words.filter((_, index) => !spans[index]);
}
