/** Edit distance, with costs that reflect how likely each typing or spelling error is, and phonetic keys. */

const TRANSPOSITION_COST = 0.6;
const DOUBLED_LETTER_COST = 0.35;
const VOWEL_OR_H_COST = 0.7;
const SIMILAR_SOUND_COST = 0.6;
const ADJACENT_KEY_COST = 0.85;
const FIRST_LETTER_PENALTY = 0.4;

const VOWELS = "aeiouy";
const SIMILAR_SOUNDS = [VOWELS, "ckq", "csz", "sx", "fv", "vw", "uw", "gj", "jy", "mn", "dt", "bp"];
const KEYBOARD = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];

/** Maps the codes of "a" to "z" to 1 to 26, and every other code to 0. */
const toLetterIndex = (code: number): number => code >= 97 && code <= 122 ? code - 96 : 0;

/** Tests whether the letters `a` and `b` are neighbors on a QWERTY keyboard. */
export function isAdjacentKey(a: string, b: string): boolean {
  const [upper, lower] = [a, b].map((letter) => {
    const row = KEYBOARD.findIndex((letters) => letters.includes(letter));
    return { row, column: KEYBOARD[row]?.indexOf(letter) };
  }).sort((x, y) => x.row - y.row);
  const shift = lower.column - upper.column;
  if (upper.row === lower.row) return Math.abs(shift) === 1;
  return lower.row === upper.row + 1 && (shift === 0 || shift === -1);
}

function buildSubstitutionCosts(): Float32Array {
  const costs = new Float32Array(32 * 32).fill(1);
  const letters = KEYBOARD.join("");
  for (const a of letters) {
    for (const b of letters) {
      const index = toLetterIndex(a.charCodeAt(0)) * 32 + toLetterIndex(b.charCodeAt(0));
      if (SIMILAR_SOUNDS.some((group) => group.includes(a) && group.includes(b))) {
        costs[index] = SIMILAR_SOUND_COST;
      } else if (isAdjacentKey(a, b)) costs[index] = ADJACENT_KEY_COST;
    }
  }
  return costs;
}

/** Returns a bit mask of the letters in `word`. The bits that differ between two masks bound the edit distance. */
export function getLetterMask(word: string): number {
  let bits = 0;
  for (let index = 0; index < word.length; index++) bits |= 1 << (word.charCodeAt(index) % 30);
  return bits;
}

export function countBits(bits: number): number {
  let count = 0;
  for (; bits !== 0; bits &= bits - 1) count++;
  return count;
}

const VOWEL_MASK = [...VOWELS].reduce((bits, vowel) => bits | 1 << toLetterIndex(vowel.charCodeAt(0)), 0);
const VOWEL_OR_H_MASK = VOWEL_MASK | 1 << toLetterIndex("h".charCodeAt(0));

/** Tests whether `code` is a vowel or "h", the letters that are most often added, dropped or confused. */
export function isVowelOrH(code: number): boolean {
  return (VOWEL_OR_H_MASK >>> toLetterIndex(code) & 1) === 1;
}

function getGapCost(word: string, index: number): number {
  if (index === 0) return 1 + FIRST_LETTER_PENALTY;
  const code = word.charCodeAt(index);
  if (code === word.charCodeAt(index - 1)) return DOUBLED_LETTER_COST;
  return isVowelOrH(code) ? VOWEL_OR_H_COST : 1;
}

const MAX_LENGTH = 64;
const WIDTH = MAX_LENGTH + 1;
let substitution: Float32Array | undefined;
const table = new Float32Array(WIDTH * WIDTH);
/** For each character of the second word: its gap cost, its code and its letter index. */
const gaps = new Float32Array(MAX_LENGTH);
const codes = new Uint16Array(MAX_LENGTH);
const letterIndexes = new Uint8Array(MAX_LENGTH);

/**
 * Returns the weighted edit distance between `a` and `b`, or Infinity if it exceeds `limit`. A likely error costs
 * under 1.
 */
export function computeEditCost(a: string, b: string, limit: number): number {
  if (a.length > MAX_LENGTH || b.length > MAX_LENGTH) return a === b ? 0 : Infinity;
  const costs = substitution ??= buildSubstitutionCosts();
  if (Math.abs(a.length - b.length) * DOUBLED_LETTER_COST > limit + 0.01) return Infinity;
  for (let j = 0; j < b.length; j++) {
    table[j + 1] = table[j] + (gaps[j] = getGapCost(b, j));
    letterIndexes[j] = toLetterIndex(codes[j] = b.charCodeAt(j));
  }
  let previousRowMinimum = 0;
  for (let i = 0; i < a.length; i++) {
    const above = i * WIDTH;
    const row = above + WIDTH;
    const x = a.charCodeAt(i);
    const gap = getGapCost(a, i);
    const costOffset = toLetterIndex(x) * 32;
    const previousX = i > 0 ? a.charCodeAt(i - 1) : -1;
    let rowMinimum = table[row] = table[above] + gap;
    for (let j = 0; j < b.length; j++) {
      const y = codes[j];
      let cost = table[above + j];
      if (x !== y) cost += costs[costOffset + letterIndexes[j]] + (i + j === 0 ? FIRST_LETTER_PENALTY : 0);
      // Comparisons are faster than `Math.min`, which handles NaN and negative zero.
      const deletionCost = table[above + j + 1] + gap;
      const insertionCost = table[row + j] + gaps[j];
      if (deletionCost < cost) cost = deletionCost;
      if (insertionCost < cost) cost = insertionCost;
      if (y === previousX && j > 0 && x === codes[j - 1]) {
        cost = Math.min(cost, table[above - WIDTH + j - 1] + TRANSPOSITION_COST);
      }
      table[row + j + 1] = cost;
      if (cost < rowMinimum) rowMinimum = cost;
    }
    if (rowMinimum > limit && previousRowMinimum + TRANSPOSITION_COST > limit) return Infinity;
    previousRowMinimum = rowMinimum;
  }
  const cost = table[a.length * WIDTH + b.length];
  return cost > limit ? Infinity : cost;
}

const PHONETIC_RULES: [RegExp, string][] = [
  [/^[kgp]n/, "n"],
  [/^wr/, "r"],
  [/ph|v/g, "f"],
  [/s?c(?=[eiy])|t(?=i[ao])|sch|z/g, "s"],
  [/x/g, "ks"],
  [/[cq]/g, "k"],
  [/d?g(?=[eiy])/g, "j"],
  [/gh|dt/g, "t"],
  [/^[aeiouy]/, "_"],
  [/(?!^)[aeiouyhw]/g, ""],
  [/(.)\1+/g, "$1"],
];

/** A lookup needs the keys of the same few words many times. */
const phoneticKeys = new Map<string, string>();
const MAX_CACHED_KEYS = 1000;

/** Returns the approximate English consonant sounds of `word`, so that "stephen" and "stefan" have the same key. */
export function getPhoneticKey(word: string): string {
  if (phoneticKeys.size >= MAX_CACHED_KEYS) phoneticKeys.clear();
  return phoneticKeys.getOrInsertComputed(
    word,
    () => PHONETIC_RULES.reduce((key, [spelling, sound]) => key.replace(spelling, sound), word),
  );
}

/** Tests whether `short` is the first letter of `long` and some of its later consonants, in order. */
export function isContraction(short: string, long: string): boolean {
  if (short[0] !== long[0] || /.[aeiou]/.test(short)) return false;
  let matchedLength = 0;
  for (let index = 0; index < long.length && matchedLength < short.length; index++) {
    if (long.charCodeAt(index) === short.charCodeAt(matchedLength)) matchedLength++;
  }
  return matchedLength === short.length;
}

/** Returns every string one deletion, insertion, substitution or transposition from `text`, and its words reversed. */
export function generateSingleEditVariants(text: string): string[] {
  const texts = [text.split(" ").reverse().join(" ")];
  for (let index = 0; index <= text.length; index++) {
    const [before, current, after] = [
      text.slice(0, index),
      text.slice(index, index + 1),
      text.slice(index + 1),
    ];
    texts.push(before + after, before + after.slice(0, 1) + current + after.slice(1));
    for (const letter of "abcdefghijklmnopqrstuvwxyz ") {
      texts.push(before + letter + after, before + letter + current + after);
    }
  }
  return texts.filter((each) => each.isWellFormed());
}
