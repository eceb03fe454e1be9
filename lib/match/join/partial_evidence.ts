/** Finds evidence for a name that a descriptor does not contain. It justifies a review, but never a match. */
import { isContentWord, type Name, type Word } from "../name.ts";
import type { Descriptor, DescriptorVocabulary } from "./descriptor.ts";

const MIN_SHARED_WORD_LENGTH = 3;
/** A word is distinctive if at most this many names, or this fraction of the names, contain it. */
const MAX_DISTINCTIVE_COUNT = 3;
const MAX_DISTINCTIVE_FRACTION = 0.01;
/** Punctuation splits initials into several words, as in "PG&E". */
const MAX_INITIALS_WORD_COUNT = 5;
const MIN_SKELETON_CONSONANTS = 4;

const countConsonants = (text: string): number => text.replace(/[aeiou]/g, "").length;

/** Returns the initials of `name` without its stop words, with "and" spelt out, and with those of all its words. */
function listInitials({ words }: Name): string[] {
  const mainWords = words.filter((word) => word.section === "main");
  return [
    mainWords.map((word) => isContentWord(word) ? word.text[0] : ""),
    mainWords.map((word) => isContentWord(word) ? word.text[0] : word.text === "and" ? "and" : ""),
    mainWords.map((word) => word.role === "legal" ? "" : word.text[0]),
    mainWords.map((word) => word.role === "minor" ? "" : word.text[0]),
  ].map((parts) => parts.join("")).filter((initials) => initials.length > 1);
}

/** Tests whether `text` is a prefix of `compactName` without most of its vowels and up to half of its consonants. */
function isConsonantSkeleton(text: string, compactName: string): boolean {
  const consonantCount = countConsonants(text);
  if (text[0] !== compactName[0] || consonantCount < Math.max(MIN_SKELETON_CONSONANTS, 0.7 * text.length)) {
    return false;
  }
  let end = 0;
  for (const letter of text) {
    end = compactName.indexOf(letter, end) + 1;
    if (end === 0) return false;
  }
  return end > text.length && 2 * consonantCount >= countConsonants(compactName.slice(0, end));
}

/** Returns a phrase for the word, initials or consonant skeleton that `descriptor` shares with `name`, if any. */
export function findPartialEvidence(
  { words, merchantIndex }: Descriptor,
  name: Name,
  vocabulary: DescriptorVocabulary,
): string | undefined {
  const isSignificant = (word: Word): boolean => !vocabulary.isFiller(word);
  const firstIndex = words.findIndex(isSignificant);
  const nameWords = name.words.filter(isSignificant);
  const maxCount = Math.max(MAX_DISTINCTIVE_COUNT, MAX_DISTINCTIVE_FRACTION * name.columnSize);
  // A word that is first on neither side is usually a trade or a town.
  const sharedWord = words.find((word, index) =>
    word.text.length >= MIN_SHARED_WORD_LENGTH && word.count <= maxCount &&
    (index === firstIndex || index === merchantIndex
      ? nameWords.some(({ text }) => text === word.text)
      : nameWords[0]?.text === word.text && !vocabulary.isLocation(word))
  );
  if (sharedWord) return `shares "${sharedWord.text}"`;

  const initials = listInitials(name);
  for (const start of [0, firstIndex, merchantIndex]) {
    if (!words[start] || (words[start].text.length > 1 && !isSignificant(words[start]))) continue;
    let text = "";
    for (const word of words.slice(start, start + MAX_INITIALS_WORD_COUNT)) {
      if (initials.includes(text += word.text)) return `initials "${text}"`;
    }
    if (isConsonantSkeleton(words[start].text, name.compact)) return `abbreviated as "${words[start].text}"`;
  }
}
