/** Describes in a short phrase how two cells agree, for the caller who reviews a candidate. */
import { compareNames, getUnalignedWords } from "../comparison.ts";
import { findExclusion, normalizeKeepingEmails } from "../exclusion_rules.ts";
import { sharesCode } from "../model_codes.ts";
import { EMPTY_COLUMN, isContentWord, parseName, type Word } from "../name.ts";
import { getTier } from "../ranking.ts";
import { findBestOccurrence } from "./containment.ts";
import { DescriptorVocabulary, parseDescriptor } from "./descriptor.ts";
import { findPartialEvidence } from "./partial_evidence.ts";
import type { JoinCell, JoinCondition } from "./types.ts";

const MAX_LISTED_WORDS = 4;
const TIER_PHRASES: Record<string, string> = {
  prefix: "abbreviated",
  fuzzy: "similar spelling",
  phonetic: "similar sound",
};

function listWords(label: string, words: Word[]): string | undefined {
  const texts = words.filter(isContentWord).map((word) => word.text);
  if (texts.length === 0) return;
  return `${label}: ${texts.slice(0, MAX_LISTED_WORDS).join(" ")}${
    texts.length > MAX_LISTED_WORDS ? " …" : ""
  }`;
}

const joinPhrases = (...phrases: (string | undefined)[]): string => phrases.filter(Boolean).join("; ");

function describeNames(text: string, value: string): string {
  if (text === value) return "equal";
  if (normalizeKeepingEmails(text) === normalizeKeepingEmails(value)) return "equal when normalized";
  const pair = compareNames(parseName(text, EMPTY_COLUMN), parseName(value, EMPTY_COLUMN));
  if (!pair.spans.some((span) => isContentWord(span.value[0]))) return "different";
  return joinPhrases(
    sharesCode(pair.codes) ? "same model code" : TIER_PHRASES[getTier(pair)] ?? "shared words",
    findExclusion(pair)?.reason,
    listWords("only in row", getUnalignedWords(pair.query, pair.querySpans)),
    listWords("only in candidate", getUnalignedWords(pair.value, pair.valueSpans)),
  );
}

function describeContainment(text: string, value: string): string {
  const [descriptor, name] = [parseDescriptor(text, EMPTY_COLUMN), parseName(value, EMPTY_COLUMN)];
  const vocabulary = new DescriptorVocabulary(EMPTY_COLUMN);
  const occurrence = findBestOccurrence(descriptor, name, vocabulary);
  if (!occurrence) return findPartialEvidence(descriptor, name, vocabulary) ?? "not contained";
  const { start, end, editCost, isShortened, nameEnd, exclusion } = occurrence;
  return joinPhrases(
    `contains "${descriptor.words.slice(start, end).map((word) => word.text).join(" ")}"`,
    editCost > 0 ? "similar spelling" : undefined,
    isShortened ? "abbreviated" : undefined,
    exclusion?.reason,
    listWords("only in candidate", name.words.slice(nameEnd)),
  );
}

/** Describes how `cell` agrees with `againstCell` under `condition`. `unit` follows a numeric difference. */
export function describeEvidence(
  condition: JoinCondition,
  cell: JoinCell,
  againstCell: JoinCell,
  unit: string,
): string {
  if (cell === null || againstCell === null) return "blank";
  if (condition.compare === "fuzzy") return describeNames(cell as string, againstCell as string);
  if (condition.compare === "fuzzy_contains") {
    return describeContainment(cell as string, againstCell as string);
  }
  if (cell === againstCell) return "equal";
  if (condition.tolerance === undefined) return "different";
  const difference = Number(Math.abs((cell as number) - (againstCell as number)).toFixed(6));
  return `differs by ${difference}${difference === 1 ? unit.replace(/s$/, "") : unit}`;
}
