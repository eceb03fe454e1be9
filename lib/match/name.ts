import { type LexiconEntry, lookUpWord, type WordRole } from "./lexicon.ts";
import { parseTokens, type Tokens } from "./model_codes.ts";
import { normalize } from "./normalize.ts";
import { getLetterMask } from "./edit_distance.ts";
import { isAlphabetic, splitWords } from "./words.ts";

/** The word frequencies of a column. */
export interface WordCounts {
  /** The number of distinct values. */
  readonly size: number;
  /** Returns how many of those values contain `word`. */
  count(word: string): number;
}

/** The word counts for comparing two names outside any column. */
export const EMPTY_COLUMN: WordCounts = { size: 0, count: () => 0 };

export interface Word {
  text: string;
  canonical: string;
  /** A `literal` is a number, symbol, ideograph or designating letter, and matches only itself. */
  role: WordRole | "literal";
  /** An `aside` is in brackets, and a `tail` follows a comma. */
  section: "main" | "tail" | "aside";
  entry: LexiconEntry | undefined;
  letterMask: number;
  /** The number of stored values that contain the word. */
  count: number;
  /** The word's inverse document frequency, scaled to the range 0 to 1. */
  weight: number;
}

export const MAX_NAME_LENGTH = 200;
export const MAX_NAME_WORDS = 30;
/** Added to a column's size in word weights, because a small column cannot show that a word is common. */
const COLUMN_SIZE_PRIOR = 300;
const STOP_WORD_WEIGHT = 0.08;
const INITIAL_WEIGHT = 0.3;
const ORDINAL = /^(\d+)(?:st|nd|rd|th)$/;
const SECTION_BREAK = /([()[\]]|,(?!\d))/;

function toWord(
  text: string,
  currentSection: Word["section"],
  column: WordCounts,
  previous: Word | undefined,
): Word {
  const isDesignation = text.length === 1 && previous?.entry?.isDesignator &&
    previous.section === currentSection;
  const isLetters = isAlphabetic(text) && !isDesignation;
  const entry = isLetters ? lookUpWord(text) : undefined;
  const role = isLetters ? entry?.role ?? "plain" : "literal";
  const canonical = isLetters ? entry?.canonical ?? text : text.replace(ORDINAL, "$1");
  const count = column.count(text);
  const size = column.size + COLUMN_SIZE_PRIOR;
  let weight = Math.log(size / Math.max(count, 1)) / Math.log(size);
  if (role === "minor" || role === "legal") weight = STOP_WORD_WEIGHT;
  else if (isLetters && text.length === 1) weight = Math.min(weight, INITIAL_WEIGHT);
  return {
    text,
    canonical,
    role,
    section: currentSection,
    entry,
    letterMask: getLetterMask(text),
    count,
    weight,
  };
}

/** Joins the last single letters of `texts` if they spell a legal form, as in "L.L.C.". */
function joinDottedForm(texts: string[]): string[] {
  let start = texts.length;
  while (start > 0 && texts[start - 1].length === 1) start--;
  if (texts.length - start < 2) return texts;
  const joined = texts.slice(start).join("");
  return lookUpWord(joined)?.role === "legal" ? [...texts.slice(0, start), joined] : texts;
}

/** Tests whether `word` helps to identify an entity, unlike a stop word or a legal form. */
export const isContentWord = ({ role }: Word): boolean => role !== "minor" && role !== "legal";

/** A query or a stored value, parsed into weighted words. */
export class Name {
  /** The concatenated content words. */
  readonly compact: string = "";
  readonly contentWordCount: number = 0;
  readonly mayHaveCodes: boolean;
  #tokens?: Tokens;

  /**
   * `columnSize` is the number of distinct values in the column. `isTruncated` means that `text` exceeds the limits
   * of a name, so that `words` covers only its beginning.
   */
  constructor(
    readonly text: string,
    readonly words: Word[],
    readonly columnSize: number,
    readonly isTruncated: boolean,
  ) {
    for (const word of words) {
      if (!isContentWord(word)) continue;
      this.compact += word.text;
      this.contentWordCount++;
    }
    this.mayHaveCodes = /\d|[A-Z][-/][A-Z]/.test(text);
  }

  get tokens(): Tokens {
    return this.#tokens ??= parseTokens(this.text.slice(0, 2 * MAX_NAME_LENGTH));
  }
}

/** Parses all of `text` into words, weighted by their rarity in `column`. */
export function parseWords(text: string, column: WordCounts): Word[] {
  const words: Word[] = [];
  let currentSection: Word["section"] = "main";
  let outerSection: Word["section"] = "main";
  for (const segment of text.split(SECTION_BREAK)) {
    if (segment === "(" || segment === "[") currentSection = words.length > 0 ? "aside" : outerSection;
    else if (segment === ")" || segment === "]") currentSection = outerSection;
    else if (segment === ",") {
      currentSection = currentSection === "aside" ? currentSection : outerSection = "tail";
    } else if (!/^[\s.\-]*$/.test(segment)) {
      for (const word of joinDottedForm(splitWords(normalize(segment)))) {
        words.push(toWord(word, currentSection, column, words.at(-1)));
      }
    }
  }
  return words;
}

export function parseName(text: string, column: WordCounts): Name {
  const words = parseWords(text.slice(0, MAX_NAME_LENGTH), column);
  const isTruncated = text.length > MAX_NAME_LENGTH || words.length > MAX_NAME_WORDS;
  if (isTruncated) words.splice(MAX_NAME_WORDS);
  return new Name(text, words, column.size, isTruncated);
}
