/** Scores the names that may occur in one descriptor. The log odds are set by hand, not fitted. */
import { compareNames } from "../comparison.ts";
import { type Exclusion, findExclusion } from "../exclusion_rules.ts";
import { joinsDistantWords, joinsShortProperNames } from "../false_typos.ts";
import { isContentWord, Name, type Word } from "../name.ts";
import { PLAUSIBLE_LOG_ODDS } from "../ranking.ts";
import type { Descriptor, DescriptorVocabulary } from "./descriptor.ts";
import { matchOccurrence, type Occurrence } from "./occurrence.ts";
import { findPartialEvidence } from "./partial_evidence.ts";
import type { CellScore } from "./types.ts";

const BASE_LOG_ODDS = 2;
const LOG_ODDS_PER_LETTER = 0.25;
const MAX_COUNTED_LETTERS = 24;
const PENALTY_PER_EDIT = 1.3;
/** A higher cost means more than one typo. */
const MAX_LIKELY_EDIT_COST = 1.5;
const SHORTENED_PENALTY = 0.5;
/** For a name whose last words are absent, and for each such word. */
const INCOMPLETE_PENALTY = 1.25;
const PENALTY_PER_ABSENT_WORD = 0.75;
/** For an occurrence that is probably part of another name, and for one that another occurrence explains better. */
const OTHER_NAME_PENALTY = 4.5;
const WEAK_CONTEXT_PENALTY = 1.5;
const CONFIDENT_LOG_ODDS = 1;
export const UNRELATED: CellScore = { level: "unrelated", logOdds: -12 };
const PARTIAL_EVIDENCE: CellScore = { level: "uncertain", logOdds: PLAUSIBLE_LOG_ODDS, needsReview: true };
/** Unrelated businesses often share a shorter word. */
const MIN_DISTINCTIVE_LETTERS = 7;
/** The stop words that can precede a name at the start of a descriptor without being part of it. */
const INTRODUCING_WORDS = new Set(["the", "to", "at", "for"]);

export interface ScoredOccurrence extends Occurrence {
  logOdds: number;
  /** Whether every content word of the name is matched. */
  isComplete: boolean;
  /** Whether only filler words, or an asterisk, precede it. */
  isLeading: boolean;
  isOnlyFiller: boolean;
  /** For a one-word occurrence, the number of indications that it belongs to another name. */
  ambiguityCount: number;
  exclusion: Exclusion | undefined;
}

/** Applies the exclusion rules to the matched words alone, which must not be opposites or different short names. */
function findOccurrenceExclusion(words: Word[], name: Name, occurrence: Occurrence): Exclusion | undefined {
  const { start, end, nameEnd, editCost } = occurrence;
  const absentNumber = name.words.slice(nameEnd).find((word) =>
    word.role === "literal" && word.section === "main"
  );
  if (absentNumber) return { reason: "number or symbol in only one", isConflict: false };
  if (editCost === 0) return;
  const matched = words.slice(start, end);
  const pair = compareNames(
    new Name(matched.map((word) => word.text).join(" "), matched, name.columnSize, false),
    new Name(name.text, name.words.slice(0, nameEnd), name.columnSize, false),
  );
  if (
    pair.spans.some((span) =>
      joinsDistantWords(span) || (span.value[0] === name.words[0] && joinsShortProperNames(span))
    )
  ) return { reason: "a word differs", isConflict: false };
  // A truncated word is left unaligned here, and only the rules about typos are of interest.
  const exclusion = findExclusion(pair);
  return occurrence.isShortened && !exclusion?.isConflict ? undefined : exclusion;
}

/** Tests whether `words` start with two unexplained words that are not a town before its state or country code. */
function startsLongerName(words: Word[], vocabulary: DescriptorVocabulary): boolean {
  const fillerIndex = words.findIndex((word) =>
    word.text.length > 2 ? vocabulary.isFiller(word) : word.role === "literal"
  );
  const run = fillerIndex < 0 ? words : words.slice(0, fillerIndex);
  return run.length >= 2 && run[0].entry?.family === undefined && run[run.length - 1].text.length > 2;
}

function scoreOccurrence(
  { words, merchantIndex, isUpperCase }: Descriptor,
  name: Name,
  occurrence: Occurrence,
  vocabulary: DescriptorVocabulary,
): ScoredOccurrence {
  const { start, end, nameEnd, letterCount, editCost, isShortened } = occurrence;
  const absentCount =
    name.words.slice(nameEnd).filter((word) => isContentWord(word) && word.section === "main").length;
  const isComplete = absentCount === 0;
  const isOneWord = name.words.slice(0, nameEnd).filter(isContentWord).length === 1;
  const isFiller = (word: Word): boolean => vocabulary.isFiller(word);
  const isLeading = start === merchantIndex || words.slice(0, start).every(isFiller);
  const isOnlyFiller = words.slice(start, end).every((word) => word.role !== "literal" && isFiller(word));

  let logOdds = BASE_LOG_ODDS + LOG_ODDS_PER_LETTER * Math.min(letterCount, MAX_COUNTED_LETTERS) -
    PENALTY_PER_EDIT * editCost;
  if (isShortened) logOdds -= isOneWord ? 2 * WEAK_CONTEXT_PENALTY - SHORTENED_PENALTY : SHORTENED_PENALTY;
  if (!isComplete) {
    logOdds -= INCOMPLETE_PENALTY + PENALTY_PER_ABSENT_WORD * absentCount + Number(isOneWord) / 2;
  }
  if (editCost > MAX_LIKELY_EDIT_COST) logOdds -= WEAK_CONTEXT_PENALTY * (isOneWord ? 2 : 1);
  if (isOnlyFiller && !words.every(isFiller)) logOdds -= OTHER_NAME_PENALTY;

  // The words before and after the occurrence may show that it is part of another name.
  if (!isLeading) {
    const previous = words[start - 1];
    const isIntroduced = previous.role !== "literal" && isFiller(previous);
    const isQualified = previous.entry?.family !== undefined;
    const isWeak = isOneWord || editCost > 0 || isShortened;
    if (isQualified || !isComplete || (isWeak && !isIntroduced)) logOdds -= OTHER_NAME_PENALTY;
    else if (!isIntroduced) logOdds -= WEAK_CONTEXT_PENALTY;
  }
  const next = words[end];
  const isFollowed = next !== undefined && end !== merchantIndex && !vocabulary.isLocation(next);
  let isInLongerName = start === 1 && start !== merchantIndex && words[0].role === "minor"
    ? !INTRODUCING_WORDS.has(words[0].text)
    : !isLeading && !isFiller(words[start - 1]);
  if (isFollowed && !isFiller(next)) {
    if (!isComplete) logOdds -= isOneWord ? OTHER_NAME_PENALTY + WEAK_CONTEXT_PENALTY : OTHER_NAME_PENALTY;
    else if (
      isOneWord && (next.count > 0 || (isUpperCase && startsLongerName(words.slice(end), vocabulary)))
    ) {
      logOdds -= OTHER_NAME_PENALTY - 1;
      isInLongerName = true;
    }
  }
  // Truncation does not explain the absent words of a name if another word is at their position.
  const isRestReplaced = !isComplete && isFollowed && next.role === "plain" && next.text !== "com";
  const ambiguityCount = isOneWord && (isInLongerName || !isComplete)
    ? Number(isInLongerName) + Number(isRestReplaced) + Number(letterCount < MIN_DISTINCTIVE_LETTERS)
    : 0;
  const exclusion = findOccurrenceExclusion(words, name, occurrence);
  return { ...occurrence, logOdds, isComplete, isLeading, isOnlyFiller, ambiguityCount, exclusion };
}

/** Returns the best occurrence of `name` in `descriptor`, if it has any. */
export function findBestOccurrence(
  descriptor: Descriptor,
  name: Name,
  vocabulary: DescriptorVocabulary,
): ScoredOccurrence | undefined {
  let best: ScoredOccurrence | undefined;
  for (let start = 0; start < descriptor.words.length; start++) {
    const occurrence = matchOccurrence(descriptor.words, start, name.words);
    if (!occurrence) continue;
    const scored = scoreOccurrence(descriptor, name, occurrence, vocabulary);
    if (!best || scored.logOdds > best.logOdds) best = scored;
  }
  return best;
}

const isExact = (occurrence: ScoredOccurrence): boolean =>
  occurrence.isComplete && !occurrence.isShortened && occurrence.editCost === 0;

/** Tests whether `other` is a better reading of the descriptor than `occurrence`. */
function isBetterReading(
  other: ScoredOccurrence,
  occurrence: ScoredOccurrence,
  merchantIndex: number,
): boolean {
  if (other === occurrence || other.exclusion || other.logOdds < CONFIDENT_LOG_ODDS) return false;
  const overlaps = other.start < occurrence.end && occurrence.start < other.end;
  if (overlaps) {
    if (other.letterCount > occurrence.letterCount && other.end > occurrence.end) return true;
    return other.letterCount >= occurrence.letterCount && isExact(other) && !isExact(occurrence);
  }
  if (other.start === merchantIndex && occurrence.end <= merchantIndex) return other.isComplete;
  return other.isLeading && (!occurrence.isLeading || occurrence.isOnlyFiller);
}

/**
 * Scores each of `names` as the one that `descriptor` contains. `hasFewCandidates` means that exact conditions leave
 * only a few rows, which offsets one indication of ambiguity and makes partial evidence worth a review.
 */
export function scoreContainment(
  descriptor: Descriptor,
  names: Name[],
  vocabulary: DescriptorVocabulary,
  hasFewCandidates: boolean,
): CellScore[] {
  const occurrences = names.map((name) => findBestOccurrence(descriptor, name, vocabulary));
  const found = occurrences.filter((occurrence) => occurrence !== undefined);
  const scores = occurrences.map((occurrence): CellScore => {
    if (!occurrence) return UNRELATED;
    const isOutranked = found.some((other) => isBetterReading(other, occurrence, descriptor.merchantIndex));
    const logOdds = occurrence.logOdds - (isOutranked ? OTHER_NAME_PENALTY : 0);
    if (occurrence.exclusion) {
      return { level: occurrence.exclusion.isConflict ? "conflict" : "uncertain", logOdds };
    }
    const needsReview = occurrence.ambiguityCount > Number(hasFewCandidates);
    return { level: logOdds < PLAUSIBLE_LOG_ODDS ? "unrelated" : "similar", logOdds, needsReview };
  });
  const hasConfidentName = scores.some(({ level, logOdds, needsReview }) =>
    level === "similar" && logOdds >= CONFIDENT_LOG_ODDS && !needsReview
  );
  if (!hasFewCandidates || hasConfidentName) return scores;
  return scores.map((score, index) =>
    score.level === "unrelated" && findPartialEvidence(descriptor, names[index], vocabulary)
      ? PARTIAL_EVIDENCE
      : score
  );
}
