/** Finds where a name occurs in a descriptor, perhaps misspelt, abbreviated, run together or truncated. */
import { relateWords } from "../alignment.ts";
import { isContraction } from "../edit_distance.ts";
import { isContentWord, type Word } from "../name.ts";

/** The shortest beginning of a name's first word that stands for it. */
const MIN_FIRST_WORD_PREFIX = 4;
/** After this many matched letters, the name's last word may run into the next word of the descriptor. */
const MIN_LETTERS_BEFORE_RUN_ON = 8;

const CONTRACTION_COST = 0.7;

export interface Occurrence {
  /** The descriptor's words from `start` up to, but not including, `end`. */
  start: number;
  end: number;
  /** The number of the name's words, from the first, that are matched or skipped as stop words. */
  nameEnd: number;
  /** The number of the descriptor's letters that match content words. */
  letterCount: number;
  editCost: number;
  /** Whether a word is abbreviated, truncated or run into the next. */
  isShortened: boolean;
}

/** The result of matching at one position: the words consumed on each side. */
interface Step {
  wordCount: number;
  nameWordCount: number;
  editCost?: number;
  isShortened?: boolean;
}

/** Matches `text` with the concatenation of `words` from `start`. The last of them may be truncated. */
function matchConcatenation(
  text: string,
  words: Word[],
  start: number,
): { count: number; isTruncated: boolean } | undefined {
  let offset = 0;
  for (let index = start; index < words.length; index++) {
    const part = words[index].text;
    if (text.startsWith(part, offset)) offset += part.length;
    else if (offset > 0 && part.startsWith(text.slice(offset))) {
      return { count: index + 1 - start, isTruncated: true };
    } else if (offset === 0 || words[index].role !== "minor") return;
    if (offset === text.length) return { count: index + 1 - start, isTruncated: false };
  }
}

function matchStep(
  words: Word[],
  nameWords: Word[],
  { end, nameEnd, letterCount }: Occurrence,
): Step | undefined {
  const [word, nameWord] = [words[end], nameWords[nameEnd]];
  if (word.canonical === nameWord.canonical) return { wordCount: 1, nameWordCount: 1 };
  if (word.role === "literal" || nameWord.role === "literal") return;

  const joined = matchConcatenation(word.text, nameWords, nameEnd);
  if (joined) return { wordCount: 1, nameWordCount: joined.count, isShortened: joined.isTruncated };
  const split = matchConcatenation(nameWord.text, words, end);
  if (split && !split.isTruncated) return { wordCount: split.count, nameWordCount: 1 };
  if (!isContentWord(nameWord)) {
    const isTruncated = letterCount > 0 && nameWord.role === "legal" && nameWord.text.startsWith(word.text);
    return isTruncated ? { wordCount: 1, nameWordCount: 1 } : undefined;
  }

  const shortened = { wordCount: 1, nameWordCount: 1, isShortened: true };
  if (nameWord.text.startsWith(word.text)) {
    return letterCount > 0 || word.text.length >= MIN_FIRST_WORD_PREFIX ? shortened : undefined;
  }
  const remainder = nameWords.slice(nameEnd).filter(isContentWord).map(({ text }) => text).join("");
  if (
    word.text.startsWith(remainder) && letterCount > 0 &&
    letterCount + remainder.length >= MIN_LETTERS_BEFORE_RUN_ON
  ) {
    return { ...shortened, nameWordCount: nameWords.length - nameEnd };
  }
  // A contraction such as "amzn" spans the whole word, so it is more specific than a truncation.
  if (word.text.length >= MIN_FIRST_WORD_PREFIX && isContraction(word.text, nameWord.text)) {
    return { wordCount: 1, nameWordCount: 1, editCost: CONTRACTION_COST };
  }
  // After the first word, a contraction may keep a final vowel, as "whse" does.
  const keepsEnding = letterCount > 0 && word.text.length > 2 && word.text.at(-1) === nameWord.text.at(-1);
  const relation = relateWords(word, nameWord);
  if (!relation && keepsEnding && isContraction(word.text.slice(0, -1), nameWord.text.slice(0, -1))) {
    return shortened;
  }
  if (relation?.kind === "typo" || relation?.kind === "nickname") {
    return { wordCount: 1, nameWordCount: 1, editCost: relation.cost };
  }
  if (relation?.kind === "shortened" && word.text.length < nameWord.text.length) return shortened;
  // The word may be both misspelt and truncated.
  if (letterCount === 0 || word.text.length < 5 || word.text.length >= nameWord.text.length) return;
  const prefixRelation = relateWords(word, {
    ...nameWord,
    text: nameWord.text.slice(0, word.text.length),
    letterMask: word.letterMask,
  });
  if (prefixRelation?.kind === "typo" && prefixRelation.cost <= 1) {
    return { ...shortened, editCost: prefixRelation.cost };
  }
}

/** Matches `nameWords` in order against `words` from `start`, for as long as they agree. */
export function matchOccurrence(words: Word[], start: number, nameWords: Word[]): Occurrence | undefined {
  const occurrence = { start, end: start, nameEnd: 0, letterCount: 0, editCost: 0, isShortened: false };
  while (occurrence.end < words.length && occurrence.nameEnd < nameWords.length) {
    const step = matchStep(words, nameWords, occurrence);
    const isContent = isContentWord(nameWords[occurrence.nameEnd]);
    if (step) {
      for (const word of words.slice(occurrence.end, occurrence.end += step.wordCount)) {
        if (isContent || step.nameWordCount > 1) occurrence.letterCount += word.text.length;
      }
      occurrence.nameEnd += step.nameWordCount;
      occurrence.editCost += step.editCost ?? 0;
      occurrence.isShortened ||= step.isShortened ?? false;
    } else if (!isContent) occurrence.nameEnd++;
    else if (occurrence.letterCount > 0 && words[occurrence.end].role === "minor") occurrence.end++;
    else break;
  }
  return occurrence.letterCount > 0 ? occurrence : undefined;
}
