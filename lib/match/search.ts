/** Searches a column for a query that is either a whole value or a phrase inside one. */
import { compareNames, type Comparison } from "./comparison.ts";
import { EMPTY_COLUMN, type Name, parseName } from "./name.ts";
import type { NameIndex } from "./name_index.ts";
import { MIN_SCORE_MARGIN } from "./ranking.ts";
import type { Candidate, Resolution } from "./resolution.ts";
import { differInEmail, isIdentifier, violatesExclusionRule } from "./exclusion_rules.ts";
import { createPhraseMatcher, isAlphabetic } from "./words.ts";

export interface Hit extends Candidate {
  /** Whether this hit would be the match if there were no other. */
  isConfident: boolean;
}

export interface SearchResult {
  hits: Hit[];
  /** Similar values that do not qualify as hits. */
  nearMisses: Candidate[];
  /** False if more values contain the phrase than `hits` lists. */
  isComplete: boolean;
}

const MAX_PHRASE_HITS = 1000;
const TOKENS_PER_STEP = 2000;
const MAX_CANDIDATES = 10;
const PHRASE_SCORE = 0.6;
const UNCERTAIN_PHRASE_SCORE = 0.4;
/** A value with at most this many more words than the query is treated as a name, and a longer one as free text. */
const MAX_EXTRA_NAME_WORDS = 2;
/** A generation or a small number, which belongs to the name if it follows a capitalized word. */
const NAME_SUFFIX = /^(?:[JS]n?r|[IVX]{2,5}|\d{1,3})[.,;:)]?$/;

/** Returns the match of a resolution with its variants, or the tied candidates of an ambiguous one. */
export function getTopCandidates({ status, candidates }: Resolution): Candidate[] {
  if (status === "none") return [];
  return candidates.filter(({ score }) => candidates[0].score - score < MIN_SCORE_MARGIN);
}

function compareWithoutColumn(query: string, value: string): Comparison {
  return compareNames(parseName(query, EMPTY_COLUMN), parseName(value, EMPTY_COLUMN));
}

/** Counts the words of a name. A character of a script without spaces counts as half a word. */
function countWords({ words }: Name): number {
  const isCharacter = (text: string): boolean => /^\p{L}/u.test(text) && !isAlphabetic(text);
  return words.reduce((total, { text }) => total + (isCharacter(text) ? 0.5 : 1), 0);
}

/** Tests whether `value` contains `query` but names something else, as "Apollo 11" does for "Apollo". */
function isAnotherName(query: string, value: string): boolean {
  if (!/\s/.test(value) && value.includes("@")) return true;
  const pair = compareWithoutColumn(query, value);
  return !pair.value.isTruncated && countWords(pair.value) <= countWords(pair.query) + MAX_EXTRA_NAME_WORDS &&
    violatesExclusionRule(pair);
}

/**
 * Tests whether `text` has the last word of `query` only inside another name: "INV-10-A", "Sam Hill Jr.", "a-b@x.com".
 */
function* mentionsAnother(query: string, text: string): Generator<void, boolean> {
  const last = query.trim().split(/\s+/).at(-1) as string;
  const containsLastWord = createPhraseMatcher(last);
  const tokens = text.split(/\s+/);
  const isAnother = (index: number): boolean => {
    const token = tokens[index];
    if (last.includes("@")) return differInEmail(last, token);
    if (isIdentifier(last)) return !createPhraseMatcher(token)(last);
    return /^\p{Lu}\p{L}*$/u.test(token) && NAME_SUFFIX.test(tokens[index + 1] ?? "");
  };
  let isMentioned = false;
  for (let index = 0; index < tokens.length; index++) {
    if (index % TOKENS_PER_STEP === 0) yield;
    if (!containsLastWord(tokens[index])) continue;
    if (!isAnother(index)) return false;
    isMentioned = true;
  }
  return isMentioned;
}

/** Returns the values of `index` that match `query`, yielding periodically. */
export function* searchIndex(index: NameIndex, query: string): Generator<void, SearchResult> {
  const resolution = index.resolve(query, MAX_CANDIDATES);
  const hits = new Map<string, Hit>();
  for (const candidate of getTopCandidates(resolution)) {
    // Tied candidates may all be excluded, and yet belong to a single entity.
    const isConfident = resolution.match !== null || candidate.score === 1 ||
      !violatesExclusionRule(compareWithoutColumn(query, candidate.value));
    hits.set(candidate.value, { ...candidate, isConfident });
  }
  let isComplete = true;
  let hasConfidentHit = hits.values().some((hit) => hit.isConfident);
  let containsPhrase: ((text: string) => boolean) | undefined;
  for (const value of index.findPossibleContainers(query)) {
    yield;
    if (!(containsPhrase ??= createPhraseMatcher(query))(value)) continue;
    isComplete = hits.size < MAX_PHRASE_HITS;
    // Past the limit, the search continues until its first confident hit, so that the status is never a false `none`.
    if (!isComplete && hasConfidentHit) break;
    if (hits.get(value)?.isConfident) continue;
    const isConfident = !(yield* mentionsAnother(query, value)) && !isAnotherName(query, value);
    if (!isComplete && !isConfident) continue;
    hasConfidentHit ||= isConfident;
    const score = isConfident ? PHRASE_SCORE : UNCERTAIN_PHRASE_SCORE;
    hits.set(value, { value, score, tier: "token_set", rows: index.countRows(value), isConfident });
  }
  const nearMisses = resolution.candidates.filter(({ value }) => !hits.has(value));
  return { hits: [...hits.values()], nearMisses, isComplete };
}

const EXCERPT_LENGTH = 160;

/** Returns the part of a long `value` around the first occurrence of `query`. */
export function getExcerpt(value: string, query: string): string {
  if (value.length <= EXCERPT_LENGTH) return value;
  const containsPhrase = createPhraseMatcher(query);
  const step = EXCERPT_LENGTH / 4;
  let start = 0;
  while (start < value.length && !containsPhrase(value.slice(start, start + 3 * step))) start += step;
  if (start >= value.length) start = 0;
  const end = start + EXCERPT_LENGTH;
  return `${start > 0 ? "…" : ""}${value.slice(start, end).toWellFormed()}${end < value.length ? "…" : ""}`;
}
