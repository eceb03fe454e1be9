/** Recognizes pairs of similar words that are different words, and not typos of each other. */
import type { AlignedSpan } from "./alignment.ts";
import { type Comparison, joinWords } from "./comparison.ts";
import { computeEditCost, getPhoneticKey, isAdjacentKey } from "./edit_distance.ts";
import { getCompoundAlternatives } from "./lexicon.ts";
import { isContentWord, type Name, type Word } from "./name.ts";

const NEGATING_PREFIX = /^(?:un|in|im|ir|il|non|dis|de|anti|ex|pre|post|sub|re)$/;
const OPPOSED_PREFIX = /^(?:hyper|hypo|micro|macro|inter|intra|over|under|pre|post)/;
/** A word of at most this length may be a code, in which one changed letter gives a different code. */
export const MAX_CODE_LENGTH = 4;
const MAX_SHORT_NAME_LENGTH = 6;
/** The shortest part that two compound words must share. */
const MIN_STEM_LENGTH = 3;
/** The edit cost from which two words that sound different are taken for different words. */
const DIFFERENT_WORD_COST = 2.2;

export const isShortWord = (word: Word): boolean =>
  word.role !== "minor" && word.text.length <= MAX_CODE_LENGTH;

export function areAlternatives(a: Word, b: Word): boolean {
  if (a.role === "legal" && b.role === "legal") return true;
  return a.entry?.family !== undefined && a.entry.family === b.entry?.family;
}

/** Matches a word that starts or ends with a part that has alternatives. */
let compoundPattern: RegExp | undefined;

function buildCompoundPattern(): RegExp {
  const parts = getCompoundAlternatives().flat().join("|");
  return new RegExp(`^(?:${parts})|(?:${parts})$`);
}

/** Tests whether `a` and `b` join one stem to opposite parts, as "northgate" and "southgate" do. */
export function areOppositeCompounds(a: string, b: string): boolean {
  if (Math.min(a.length, b.length) < MIN_STEM_LENGTH + 2) return false;
  if (!(compoundPattern ??= buildCompoundPattern()).test(a) || !compoundPattern.test(b)) return false;
  const isSameStem = (one: string, other: string): boolean =>
    one.length >= MIN_STEM_LENGTH &&
    (one === other || (one.length > 4 && computeEditCost(one, other, 1) <= 1));
  return getCompoundAlternatives().some((parts) =>
    parts.some((part) => {
      const [isPrefix, isSuffix] = [a.startsWith(part), a.endsWith(part)];
      return (isPrefix || isSuffix) && parts.some((other) =>
        other !== part &&
        ((isPrefix && b.startsWith(other) && isSameStem(a.slice(part.length), b.slice(other.length))) ||
          (isSuffix && b.endsWith(other) && a.length - part.length >= MIN_STEM_LENGTH &&
            a.slice(0, -part.length) === b.slice(0, -other.length)))
      );
    })
  );
}

function areOpposites(short: string, long: string): boolean {
  if (long.endsWith(short) && NEGATING_PREFIX.test(long.slice(0, -short.length))) return true;
  if (long === `a${short}` && /(?:ic|al|ous)$/.test(short)) return true;
  const [a, b] = [OPPOSED_PREFIX.exec(short)?.[0], OPPOSED_PREFIX.exec(long)?.[0]];
  return a !== undefined && b !== undefined && a !== b;
}

export const isAcronym = (word: Word, { text }: Name): boolean =>
  isShortWord(word) && text.includes(word.text.toUpperCase()) && /[a-z]/.test(text);

const sortByLength = (a: string, b: string): [string, string] => a.length < b.length ? [a, b] : [b, a];

/** Tests whether `span` joins two words of opposite meaning: Mark and Mary, paid and unpaid, Eastgate and Westgate. */
export function joinsOpposites({ kind, query, value }: AlignedSpan): boolean {
  if (kind !== "typo" && kind !== "shortened") return false;
  return areAlternatives(query[0], value[0]) || areOpposites(...sortByLength(query[0].text, value[0].text)) ||
    areOppositeCompounds(joinWords(query), joinWords(value));
}

/** Tests whether `span` joins two words that are too short, or too regular, for their difference to be a typo. */
export function joinsDifferentShortWords(
  { kind, query: [a], value: [b] }: AlignedSpan,
  { query, value }: Comparison,
): boolean {
  if (kind !== "typo" && kind !== "shortened") return false;
  const [short, long] = sortByLength(a.text, b.text);
  // ABC and ABD.
  if (isAcronym(a, query) || isAcronym(b, value)) return true;
  // Cat and car.
  if (value.words.length === 1) return long.length < MAX_CODE_LENGTH;
  // Wang and Yang.
  if (long.length <= MAX_CODE_LENGTH && short.slice(1) === long.slice(1)) {
    return getPhoneticKey(short) !== getPhoneticKey(long);
  }
  // Wei and Wen; Ravi and Rani.
  const areEquallyShort = short.length === long.length && long.length <= MAX_CODE_LENGTH;
  if (areEquallyShort && computeEditCost(short, long, 0.9) === Infinity) return true;
  // Sandro and Sandra; Daniel and Daniela.
  const isFeminineOf = (one: string, other: string): boolean => one === `${other.replace(/o$/, "")}a`;
  return b === value.words[0] && short.length >= 4 &&
    (isFeminineOf(short, long) || isFeminineOf(long, short));
}

/** Tests whether one deletion, insertion, transposition or press of an adjacent key turns `a` into `b`. */
function isKeystrokeError(a: string, b: string): boolean {
  const [short, long] = sortByLength(a, b);
  let index = 0;
  while (index < short.length && short[index] === long[index]) index++;
  if (short.length < long.length) return short.slice(index) === long.slice(index + 1);
  if (short.slice(index + 1) === long.slice(index + 1)) return isAdjacentKey(short[index], long[index]);
  return short.slice(index) === long[index + 1] + long[index] + long.slice(index + 2);
}

/** Tests whether `span` joins two short words that differ by more than a keystroke, like Chyron and Chiron. */
export function joinsShortProperNames({ kind, query, value }: AlignedSpan): boolean {
  const [a, b] = [joinWords(query), joinWords(value)];
  return kind === "typo" && isContentWord(value[0]) &&
    Math.min(a.length, b.length) <= MAX_SHORT_NAME_LENGTH &&
    !isKeystrokeError(a, b) && (a.length === b.length || getPhoneticKey(a) !== getPhoneticKey(b));
}

/**
 * Tests whether the names are different one-word proper names. Brands and towns are often one letter apart. The
 * keyboard model covers only the Latin alphabet.
 */
export function areDifferentShortNames({ query, value, spans }: Comparison): boolean {
  return query.contentWordCount === 1 && value.contentWordCount === 1 && /^[A-Z]/.test(value.text) &&
    spans.some(joinsShortProperNames);
}

/** Tests whether `span` needs three or more edits that change the sound, as from "internet" to "intermedia". */
export function joinsDistantWords({ kind, cost, query, value }: AlignedSpan): boolean {
  return kind === "typo" && cost >= DIFFERENT_WORD_COST &&
    getPhoneticKey(joinWords(query)) !== getPhoneticKey(joinWords(value));
}
