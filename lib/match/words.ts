/** Splits normalized text into words, and hashes them for the index. */
import { normalize } from "./normalize.ts";

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const UNSPACED = UNSPACED_SCRIPTS.map((script) => `\\p{Script=${script}}`).join("") + "ー";
const NUMBER = "-?\\.?\\p{N}+(?:[.,]\\p{N}+)*(?:(?:st|nd|rd|th)\\b)?";

const NOT_LETTERS = /[^a-z ]/;
const NOT_ASCII = /[^ -~]/;
const ASCII_WORD = new RegExp(`[a-z]+|${NUMBER.replaceAll("\\p{N}", "\\d")}|[^ /:]`, "g");
let unicodeWord: RegExp | undefined;
let alphabeticPattern: RegExp | undefined;

/**
 * Returns the words of `normalized`. Each number, symbol and character of a script without spaces is a separate word,
 * so "inv001" and "inv 001" have the same words.
 */
export function splitWords(normalized: string): string[] {
  if (!NOT_LETTERS.test(normalized)) return normalized === "" ? [] : normalized.split(" ");
  if (!NOT_ASCII.test(normalized)) return normalized.match(ASCII_WORD) ?? [];
  unicodeWord ??= new RegExp(`[[\\p{L}\\p{M}]--[${UNSPACED}]]+|${NUMBER}|[^ \\/:]`, "gv");
  return normalized.match(unicodeWord) ?? [];
}

/** Tests whether `word` is written in an alphabet, so that edit distance is meaningful for it. */
export function isAlphabetic(word: string): boolean {
  const first = word.charCodeAt(0);
  if (first < 128) return first >= 97 && first <= 122;
  return (alphabeticPattern ??= new RegExp(`^[\\p{L}--[${UNSPACED}]]`, "v")).test(word);
}

export const HASH_SEED = 0x811c9dc5 | 0;

export function mixHash(hash: number, code: number): number {
  const mixed = Math.imul(hash ^ code, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

/** Reduces `hash` to 30 bits, which V8 stores without allocating. */
export const finishHash = (hash: number): number => hash >>> 2;

export function hashText(text: string): number {
  let hash = HASH_SEED;
  for (let index = 0; index < text.length; index++) hash = mixHash(hash, text.charCodeAt(index));
  return finishHash(hash);
}

/** Returns a predicate that tests whether a text contains the words of `query`, whole and in order. */
export function createPhraseMatcher(query: string): (text: string) => boolean {
  const padWords = (text: string): string => ` ${splitWords(normalize(text)).join(" ")} `;
  const phrase = padWords(query);
  return (text) => padWords(text).includes(phrase);
}
