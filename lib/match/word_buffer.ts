/** The words of one text as character codes, so that indexing a column allocates no strings. */
import { HashTable } from "./hash_table.ts";
import { normalize } from "./normalize.ts";
import { finishHash, HASH_SEED, hashText, mixHash, splitWords } from "./words.ts";

/** The code in `foldedCodes` of a character that is not one letter when normalized. */
const NOT_A_LETTER = 1;
/** Up to this many words are checked for repeats pair by pair. */
const MAX_PAIRWISE_WORDS = 16;
const SPACED_LETTER = /^a(?=\p{L})[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}]a$/v;
const [SPACE, AMPERSAND, APOSTROPHE, HYPHEN, AT_SIGN] = [..." &'-@"].map((text) => text.charCodeAt(0));

/** The normalized code of each character, or 0 until it is first needed. */
const foldedCodes = new Uint16Array(0x2000);

/** Returns the normalized code of the letter `code`, or `NOT_A_LETTER`. */
function foldLetter(code: number): number {
  return code < foldedCodes.length ? foldedCodes[code] || cacheFoldedCode(code) : NOT_A_LETTER;
}

function cacheFoldedCode(code: number): number {
  const character = String.fromCharCode(code);
  const normalized = normalize(`a${character}a`);
  const isLetter = /\p{L}/u.test(character) && SPACED_LETTER.test(normalized) &&
    normalize(`a'${character}a`) === normalized;
  return foldedCodes[code] = isLetter ? normalized.charCodeAt(1) : NOT_A_LETTER;
}

const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const isLetterAt = (text: string, index: number, end: number): boolean =>
  index < end && foldLetter(text.charCodeAt(index)) !== NOT_A_LETTER;

/**
 * Tests whether the character at `index` only separates words, in a text that has an earlier word and stops at `end`.
 * False if that depends on more context.
 */
function isSeparatorAt(text: string, index: number, end: number): boolean {
  const character = text[index];
  if (index + 1 === end) return character === "." || ",()_;!?".includes(character);
  if ("()_;!?".includes(character)) return true;
  const next = text.charCodeAt(index + 1);
  const precedesWord = isLetterAt(text, next === SPACE ? index + 2 : index + 1, end);
  if (text.charCodeAt(index) !== HYPHEN) {
    return ".,:/".includes(character) && (precedesWord || next === SPACE);
  }
  return precedesWord ||
    (isDigit(next) && (isLetterAt(text, index - 1, end) || isDigit(text.charCodeAt(index - 1))));
}

class WordBuffer {
  codes: Uint16Array = new Uint16Array(0);
  /** Word `n` is `codes` from `offsets[n]` up to `offsets[n + 1]`. */
  offsets: Int32Array = new Int32Array(1);
  /** The `hashText` of each word. */
  hashes: Int32Array = new Int32Array(0);
  count: number = 0;

  /** Returns a hash of all the words. */
  hashAll(): number {
    let hash = HASH_SEED;
    for (let index = 0; index < this.count; index++) hash = mixHash(hash, this.hashes[index]);
    return hash;
  }

  /** Writes the distinct `hashes` to `output`, from `outputIndex` on. Returns the index after the last. */
  writeDistinctHashes(output: Int32Array, outputIndex: number): number {
    const { hashes, count } = this;
    if (count > MAX_PAIRWISE_WORDS) {
      const seen = new HashTable();
      for (let index = 0; index < count; index++) {
        if (seen.set(hashes[index], 1) === 0) output[outputIndex++] = hashes[index];
      }
      return outputIndex;
    }
    for (let index = 0; index < count; index++) {
      let firstIndex = 0;
      while (hashes[firstIndex] !== hashes[index]) firstIndex++;
      if (firstIndex === index) output[outputIndex++] = hashes[index];
    }
    return outputIndex;
  }

  #clear(capacity: number): void {
    this.count = 0;
    if (capacity <= this.codes.length) return;
    this.codes = new Uint16Array(2 * capacity);
    this.offsets = new Int32Array(2 * capacity + 1);
    this.hashes = new Int32Array(2 * capacity);
  }

  #appendWord(word: string): void {
    let position = this.offsets[this.count];
    for (let index = 0; index < word.length; index++) this.codes[position++] = word.charCodeAt(index);
    this.#endWord(position, hashText(word));
  }

  #endWord(endPosition: number, hash: number): void {
    this.hashes[this.count] = hash;
    this.offsets[++this.count] = endPosition;
  }

  setWords(words: readonly string[]): void {
    this.#clear(words.reduce((length, word) => length + word.length, 0));
    for (const word of words) this.#appendWord(word);
  }

  /** Reads a range of `text` in one pass. Returns false if it has a character that needs the full rules of `normalize`. */
  trySetPlainText(text: string, start: number, end: number): boolean {
    this.#clear(3 * (end - start));
    const { codes, offsets } = this;
    for (let index = start; index < end;) {
      let code = text.charCodeAt(index);
      let letter = foldLetter(code);
      let position = offsets[this.count];
      let hash = HASH_SEED;
      if (letter !== NOT_A_LETTER) {
        do {
          if (letter !== NOT_A_LETTER) hash = mixHash(hash, codes[position++] = letter);
          if (++index === end) break;
          letter = foldLetter(code = text.charCodeAt(index));
        } while (letter !== NOT_A_LETTER || (code === APOSTROPHE && isLetterAt(text, index + 1, end)));
        this.#endWord(position, finishHash(hash));
        if (code === SPACE) index++;
      } else if (code === SPACE) index++;
      else if (isDigit(code)) {
        while (index < end && isDigit(text.charCodeAt(index))) {
          hash = mixHash(hash, codes[position++] = text.charCodeAt(index++));
        }
        // The letters may be an ordinal's suffix.
        if (isLetterAt(text, index, end) && !/[a-mo-qu-z]/i.test(text[index])) return false;
        this.#endWord(position, finishHash(hash));
      } else {
        // A text of only punctuation keeps it.
        if (this.count === 0) return false;
        if (code === AMPERSAND || code === AT_SIGN) this.#appendWord(code === AT_SIGN ? "@" : "and");
        else if (!isSeparatorAt(text, index, end)) return false;
        index++;
      }
    }
    return true;
  }
}

export type { WordBuffer };

const sharedBuffer = new WordBuffer();

/** Returns `words` in a buffer that the next call of this function or of `tokenizeText` overwrites. */
export function encodeWords(words: readonly string[]): WordBuffer {
  sharedBuffer.setWords(words);
  return sharedBuffer;
}

/** Returns `encodeWords(splitWords(normalize(text.slice(start, end))))`. */
export function tokenizeText(text: string, start: number = 0, end: number = text.length): WordBuffer {
  return sharedBuffer.trySetPlainText(text, start, end)
    ? sharedBuffer
    : encodeWords(splitWords(normalize(text.slice(start, end))));
}
