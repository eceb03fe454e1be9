/** The keys under which a value is indexed: its trigrams, and hashes of its words that survive typos. */
import { isVowelOrH } from "./edit_distance.ts";
import { lookUpWord } from "./lexicon.ts";
import { MAX_NAME_LENGTH } from "./name.ts";
import { ensureLength } from "./typed_arrays.ts";
import { encodeWords, type WordBuffer } from "./word_buffer.ts";
import { mixHash } from "./words.ts";

/** Keys are integers from 0 up to this number. */
export const KEY_COUNT = 1 << 17;
const SPACE = 32;
/** For each ASCII code: 0 for a vowel or "h", and otherwise all bits. */
const CONSONANT_MASKS = Int8Array.from({ length: 128 }, (_, code) => isVowelOrH(code) ? 0 : -1);

const toKey = (hash: number): number => hash & (KEY_COUNT - 1);

/** Returns a key that is independent of the order of the letters in word `index`, and so unaffected by transpositions. */
function getAnagramKey({ codes, offsets }: WordBuffer, index: number): number {
  let hash = 0;
  for (let position = offsets[index], end = offsets[index + 1]; position < end; position++) {
    hash = hash + mixHash(mixHash(1, codes[position]), 1) | 0;
  }
  return toKey(mixHash(hash, 2));
}

/**
 * Returns a key for a word with the initial of the adjacent word `index`, which is selective for common words and
 * survives most typos.
 */
const getPairKey = (wordKey: number, { codes, offsets }: WordBuffer, index: number): number =>
  toKey(mixHash(wordKey << 8, codes[offsets[index]]));

/** Writes to `keys`, from `keyCount` on, the trigrams of word `index` and one key for its consonants. */
function writeSpellingKeys(
  { codes, offsets }: WordBuffer,
  index: number,
  keys: Int32Array,
  keyCount: number,
): number {
  const start = offsets[index];
  const end = offsets[index + 1];
  let before = SPACE;
  let code = codes[start];
  let consonants = 3;
  // All bits are set if `code` enters the hash of the consonants. The CPU would mispredict a branch.
  let mask = -1;
  for (
    let position = start + 1, last = Math.min(end, start + MAX_NAME_LENGTH);
    position <= last;
    position++
  ) {
    const after = position < end ? codes[position] : SPACE;
    keys[keyCount++] = toKey(mixHash(before << 16 | code, after << 8));
    consonants ^= (consonants ^ mixHash(consonants, code)) & mask;
    mask = CONSONANT_MASKS[after < 128 ? after : 0] & -(after ^ code) >> 31;
    before = code;
    code = after;
  }
  keys[keyCount++] = toKey(consonants);
  return keyCount;
}

/** Returns an upper bound on the number of keys of `words`. */
export const getMaxKeyCount = ({ count, offsets }: WordBuffer): number => 4 * count + offsets[count];

/** Writes the keys of `words` to `keys`, from `firstIndex` on. Returns the index after the last. */
export function writeKeys(words: WordBuffer, keys: Int32Array, firstIndex: number): number {
  let keyCount = firstIndex;
  let previous = 0;
  for (let index = 0; index < words.count; index++) {
    const wordKey = keys[keyCount++] = getAnagramKey(words, index);
    if (index > 0) keys[keyCount++] = getPairKey(previous, words, index);
    previous = wordKey;
    // Past the length of a name, words are indexed only for whole-word search.
    if (keyCount - firstIndex > MAX_NAME_LENGTH) continue;
    keyCount = writeSpellingKeys(words, index, keys, keyCount);
    if (index > 0) keys[keyCount++] = getPairKey(wordKey, words, index - 1);
  }
  return keyCount;
}

/** A set of keys: 1 at the index of each member, and 0 elsewhere. */
export type KeySet = Uint8Array;

export function createKeySet(keys: number[]): KeySet {
  const keySet = new Uint8Array(KEY_COUNT);
  for (const key of keys) keySet[key] = 1;
  return keySet;
}

/** Removes those of `keys`, from `start` up to `end`, that are not in `keySet`. Returns the index after the last. */
export function retainKeys(keySet: KeySet, keys: Int32Array, start: number, end: number): number {
  let keyCount = start;
  for (let index = start; index < end; index++) {
    if (keySet[keys[index]] === 1) keys[keyCount++] = keys[index];
  }
  return keyCount;
}

let queryKeys = new Int32Array(0);

function appendQueryKeys(words: string[], keyCount: number): number {
  const encoded = encodeWords(words);
  queryKeys = ensureLength(queryKeys, keyCount + getMaxKeyCount(encoded));
  return writeKeys(encoded, queryKeys, keyCount);
}

/**
 * Returns the keys of `words`, and of the aliases, concatenations and acronym under which they may be stored. The next
 * call overwrites them.
 */
export function getQueryKeys(words: string[]): Int32Array {
  let keyCount = appendQueryKeys(words, 0);
  const joinedWords: string[] = [];
  let acronym = "";
  words.forEach((word, index) => {
    const entry = lookUpWord(word);
    for (const alias of entry?.aliases ?? []) {
      keyCount = appendQueryKeys(words.with(index, alias), keyCount);
    }
    if (index > 0) joinedWords.push(words[index - 1] + word);
    if (entry?.role !== "minor") acronym += word[0];
  });
  if (words.length > 2) joinedWords.push(acronym);
  const joined = encodeWords(joinedWords);
  queryKeys = ensureLength(queryKeys, keyCount + joined.count);
  for (let index = 0; index < joined.count; index++) queryKeys[keyCount++] = getAnagramKey(joined, index);
  return queryKeys.subarray(0, keyCount);
}

/** Returns keys that every value has if it contains `words`, whole and in order. */
export function getPhraseKeys(words: string[]): number[] {
  const encoded = encodeWords(words);
  const wordKeys = words.map((_, index) => getAnagramKey(encoded, index));
  return [...wordKeys, ...wordKeys.slice(0, -1).map((key, index) => getPairKey(key, encoded, index + 1))];
}
