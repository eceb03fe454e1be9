/** In a large column of one-word names, such as towns, an absent name is often one edit away from a stored one. */
import type { Comparison } from "./comparison.ts";
import type { Name } from "./name.ts";

/** The penalty grows from 0 to its maximum between these numbers of distinct values. */
const SPARSE_COLUMN_SIZE = 1000;
const DENSE_COLUMN_SIZE = 30_000;
/** The maximum penalties, in log odds. */
const TYPO_PENALTY = 2;
const ADDED_WORD_PENALTY = 3;
/** The typo penalty falls from its maximum to 0 between these name lengths. */
const SHORT_NAME_LENGTH = 6;
const LONG_NAME_LENGTH = 11;

const countPlainWords = ({ words }: Name): number => words.filter((word) => word.role === "plain").length;
const sortLetters = ({ compact }: Name): string => [...compact].sort().join("");
const scaleToUnitInterval = (amount: number, low: number, high: number): number =>
  Math.max(0, Math.min(1, (amount - low) / (high - low)));

/** Returns the log odds to subtract because `query` may be another name: Malden for Maldon, or Ann Arbor for Ann. */
export function computeDensityPenalty({ query, value, spans }: Comparison): number {
  const density = scaleToUnitInterval(
    Math.log(value.columnSize),
    Math.log(SPARSE_COLUMN_SIZE),
    Math.log(DENSE_COLUMN_SIZE),
  );
  if (density === 0 || Math.min(countPlainWords(query), countPlainWords(value)) !== 1) return 0;
  if (spans.some((span) => span.quality === 1 && span.query[0].role === "plain")) {
    const addsWord = query.compact.length > value.compact.length && countPlainWords(query) > 1;
    return addsWord ? ADDED_WORD_PENALTY * density : 0;
  }
  // A transposition rarely produces another real name.
  if (sortLetters(query) === sortLetters(value)) return 0;
  return TYPO_PENALTY * density *
    (1 - scaleToUnitInterval(value.compact.length, SHORT_NAME_LENGTH, LONG_NAME_LENGTH));
}
