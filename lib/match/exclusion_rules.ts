/** Rules that forbid a confident match between two names, however similar they are. */
import type { AlignedSpan, Alignment } from "./alignment.ts";
import { type Comparison, getUnalignedWords, isRepeatedWord } from "./comparison.ts";
import {
  areAlternatives,
  areDifferentShortNames,
  areOppositeCompounds,
  isAcronym,
  isShortWord,
  joinsDifferentShortWords,
  joinsDistantWords,
  joinsOpposites,
  MAX_CODE_LENGTH,
} from "./false_typos.ts";
import { normalize } from "./normalize.ts";
import { sharesCode } from "./model_codes.ts";
import { isContentWord, type Name, type Word } from "./name.ts";

/** The rule that a pair violates. */
export interface Exclusion {
  /** A short phrase for a candidate's evidence. */
  reason: string;
  /** True if the names denote different entities. If false, other columns or a person may still confirm the match. */
  isConflict: boolean;
}

/**
 * The kind of text that two names are. Two "descriptions" of one product differ in many numbers and short words, and
 * if they have a "shared_code", in almost anything, so fewer rules apply to them than to "names".
 */
type PairKind = "names" | "descriptions" | "shared_code";

interface Rule extends Exclusion {
  kinds: readonly PairKind[];
  isViolated(difference: Difference): boolean;
}

/** A comparison with the unaligned words of the query (`extra`) and of the value (`missing`). */
interface Difference extends Comparison {
  extra: Word[];
  missing: Word[];
}

const MAX_EMAIL_LENGTH = 320;
/** The content words that make a name with a model code a description. The longer name needs this many. */
const MIN_DESCRIPTION_WORDS = 6;
const MAX_SHORT_NAME_WORDS = 3;
const MAX_MEDIUM_NAME_WORDS = 5;
const MIN_RARE_WEIGHT = 0.85;
const VERSUS = / vs?\.? /;
const YEAR = /^[12]\d{3}$/;
const NEGATIONS = new Set(["not", "non", "un", "without", "anti", "ex"]);
/** Adding a rank names a different post. Adding an edition to a numbered product names a different product. */
const RANKS = new Set(["vice", "deputy", "assistant", "acting", "interim", "former"]);
const EDITIONS = new Set(["pro", "max", "plus", "mini", "lite", "ultra"]);
/** Adding one of these words names a different location. */
const PLACE_QUALIFIERS =
  /^(?:(?:north|south|east|west)(?:ern)?|norte|sur|sul|oeste|nord|sud|ouest|new|old|upper|lower)$/;
/** Returns the email addresses in `text`, in lower case and separated by spaces. */
function extractEmails(text: string): string {
  const parts = text.toLowerCase().split(/[\s<>(),;:"]+|[.!?](?=\s|$)/);
  return parts.filter((part) => part.length <= MAX_EMAIL_LENGTH && /.@./.test(part)).join(" ");
}

/**
 * Tests whether `a` and `b` contain different email addresses. Dots, hyphens and accents are significant in an
 * address.
 */
export function differInEmail(a: string, b: string): boolean {
  return a.includes("@") && b.includes("@") && extractEmails(a) !== extractEmails(b);
}

/** Normalizes `text`, but keeps the dots, hyphens and accents of email addresses. */
export function normalizeKeepingEmails(text: string): string {
  if (!text.includes("@")) return normalize(text);
  const trimmed = text.trim();
  return /^[^\s@]+@[^\s@]+$/.test(trimmed)
    ? trimmed.toLowerCase()
    : `${normalize(text)} ${extractEmails(text)}`.trim();
}

/** Matches a digit, capitals joined by punctuation, a leading "@", or the end of a host name. */
const IDENTIFIER_PATTERN = /\d|^[A-Z]+[-_/][-_/A-Z]+$|^@|[a-z]\.[a-z]{2,}(?:\/|$)/;

/** Tests whether `text` is a single identifier, such as "INV-001", "SKU-ABC", "@ada" or "acme.com". */
export const isIdentifier = (text: string): boolean =>
  !/\S\s+\S/.test(text) && IDENTIFIER_PATTERN.test(text.trim());

const isLiteral = (word: Word): boolean => word.role === "literal";
const isStrict = (word: Word): boolean => word.role === "literal" || word.role === "numeral";
const isLetter = (word: Word): boolean => word.text.length === 1;
const isExact = (span: AlignedSpan): boolean => span.quality === 1;

/**
 * Tests whether the number `word` is an optional description, as in "(born 1950)" or ", 2nd Baron", but not "(2024)".
 */
function isOptionalNumber(word: Word, { words }: Name): boolean {
  if (word.section === "tail") return /^\d+[a-z]/.test(word.text) && words.indexOf(word) < words.length - 1;
  return word.section === "aside" && YEAR.test(word.text) &&
    words.some((other) => other !== word && other.section === "aside");
}

/** Detects two different years, or two numbers with the same unit or label: "128 GB" and "256 GB". */
function differInQuantity({ query, value, extra, missing, codes }: Difference): boolean {
  // Beside a shared code, other codes are the part numbers of other sources.
  const getNumbers = (words: Word[], name: Name): Word[] =>
    words.filter((word) =>
      isStrict(word) &&
      !(sharesCode(codes) && name.tokens.codes.some((code) => code.includes(word.text.replace(".", ""))))
    );
  const otherNumbers = getNumbers(missing, value);
  return getNumbers(extra, query).some((a) =>
    otherNumbers.some((b) => {
      const hasSameNeighbor = (offset: number): boolean => {
        const neighbor = query.words[query.words.indexOf(a) + offset];
        return neighbor !== undefined && !/\d/.test(neighbor.text) &&
          neighbor.canonical === value.words[value.words.indexOf(b) + offset]?.canonical;
      };
      if (Math.abs(a.text.length - b.text.length) > 1) return false;
      return (YEAR.test(a.text) && YEAR.test(b.text)) || hasSameNeighbor(1) || hasSameNeighbor(-1);
    })
  );
}

/** Detects a number, generation, symbol or ideograph that only one name has. */
function omitsLiteral({ query, value, extra, missing }: Difference): boolean {
  return extra.some((word) => isStrict(word) && !isOptionalNumber(word, query)) ||
    missing.some((word) => isStrict(word) && !isOptionalNumber(word, value));
}

/** Detects a number, generation, symbol or ideograph that is changed or out of order. */
function differInLiterals({ querySpans, valueSpans, extra, missing }: Difference): boolean {
  if (extra.some(isStrict) && missing.some(isStrict)) return true;
  const isLiteralSpan = (span: AlignedSpan | undefined): boolean =>
    span?.kind === "same" && isLiteral(span.query[0]);
  const order = valueSpans.filter(isLiteralSpan);
  return order.length > 1 && querySpans.filter(isLiteralSpan).some((span, index) => span !== order[index]);
}

/** Detects an added designation: "Plan" and "Plan B", "Pixel 8" and "Pixel 8 Pro", or an added "West". */
function differInDesignation({ query, value, extra, missing }: Difference): boolean {
  const unaligned = [...extra, ...missing].filter((word) => word.role !== "legal");
  if (unaligned.length !== 1) return false;
  const [word] = unaligned;
  if (PLACE_QUALIFIERS.test(word.text) || RANKS.has(word.text)) return true;
  const { words } = extra.includes(word) ? query : value;
  if (EDITIONS.has(word.text) && words.some(isLiteral)) return true;
  if (word !== words.at(-1) || word.section === "tail") return false;
  const isVariant = words.length > 2 && isLiteral(words.at(-2)!) && word.text.length <= MAX_CODE_LENGTH + 1;
  return isLetter(word) || (isVariant && word.section === "main");
}

/**
 * Detects any difference between two identifiers, and a changed short word, such as a unit, in a name with a number.
 */
function differInCode({ query, value, spans, querySpans, valueSpans, extra, missing }: Difference): boolean {
  if (isIdentifier(query.text) && isIdentifier(value.text)) {
    const order = [...new Set(valueSpans)];
    return order.includes(undefined) ||
      [...new Set(querySpans)].some((span, index) => !span || !isExact(span) || span !== order[index]);
  }
  if (!query.words.some(isLiteral)) return false;
  // In a name whose only number is a year, short words are ordinary words unless they are in capitals.
  const hasOnlyYears = query.words.every((word) => !isLiteral(word) || YEAR.test(word.text));
  const isCode = (word: Word, { text }: Name): boolean =>
    isShortWord(word) && (!hasOnlyYears || text.includes(word.text.toUpperCase()));
  if (extra.some((word) => isCode(word, query)) && missing.some((word) => isCode(word, value))) return true;
  const touchesNumber = (word: Word, { text }: Name): boolean =>
    isShortWord(word) && !isLiteral(word) &&
    new RegExp(`\\d-?${word.text}\\b|\\b${word.text}-?\\d`, "i").test(text);
  return extra.some((word) => touchesNumber(word, query)) ||
    missing.some((word) => touchesNumber(word, value)) ||
    spans.some((span) => !isExact(span) && isCode(span.query[0], query) && isCode(span.value[0], value));
}

/** Detects an initial that is aligned past another middle name, as in "George W. Bush" and "George H. W. Bush". */
function differInMiddleName({ query, value, querySpans, valueSpans }: Difference): boolean {
  if (VERSUS.test(query.text)) return false;
  const skipsName = (
    name: Name,
    spans: Alignment["querySpans"],
    other: Name,
    otherSpans: typeof spans,
  ): boolean =>
    name.words.slice(0, -1).some((word, index) => {
      if (!isLetter(word) || word.role !== "plain" || !spans[index] || !spans[index - 1]) return false;
      const from = otherSpans.lastIndexOf(spans[index - 1]) + 1;
      const between = other.words.slice(from, otherSpans.indexOf(spans[index]));
      return between.some((skipped, offset) => skipped.role === "plain" && !otherSpans[from + offset]);
    });
  return skipsName(query, querySpans, value, valueSpans) || skipsName(value, valueSpans, query, querySpans);
}

/** Detects a word replaced by an alternative: "North" by "South", "GmbH" by "Ltd", "Jane" by "John". */
function differInMeaning({ query, querySpans, extra, missing }: Difference): boolean {
  return extra.some((a) =>
    missing.some((b) => areAlternatives(a, b) || areOppositeCompounds(a.text, b.text)) &&
    !isRepeatedWord(a, query.words, querySpans)
  );
}

const BRACKETED_PROPER_NOUN = /\(\p{Lu}[\p{L}.]*(?: \p{Lu}[\p{L}.]*)?\)/u;

/** Detects different proper nouns in brackets, as in "Portland (Oregon)" and "Portland (Maine)". */
function differInBrackets({ query, value, extra, missing }: Difference): boolean {
  const hasUnalignedBrackets = ({ text, words }: Name, unaligned: Word[]): boolean => {
    const bracketed = words.filter((word) => word.section === "aside");
    return bracketed.length > 0 && bracketed.every((word) => unaligned.includes(word)) &&
      BRACKETED_PROPER_NOUN.test(text);
  };
  return hasUnalignedBrackets(query, extra) && hasUnalignedBrackets(value, missing);
}

/** Detects words that are exchanged around "to", as in "Leeds to York" and "York to Leeds". */
function differInDirection({ querySpans, valueSpans }: Difference): boolean {
  const to = querySpans.find((span) => span?.query[0].text === "to");
  if (!to) return false;
  const crosses = (from: (AlignedSpan | undefined)[], into: (AlignedSpan | undefined)[]): boolean =>
    from.slice(0, from.indexOf(to)).some((span) => span && into.indexOf(span) > into.indexOf(to));
  return crosses(querySpans, valueSpans) && crosses(valueSpans, querySpans);
}

/** Detects a replaced word in a short name, or a replaced rare word in a somewhat longer one: "Acme Foods" and "Acme Logistics". */
function replacesWordOfShortName({ query, value, spans, extra, missing }: Difference): boolean {
  const wordCounts = [query.contentWordCount, value.contentWordCount];
  if (Math.min(...wordCounts) < 2 || Math.max(...wordCounts) > MAX_MEDIUM_NAME_WORDS) return false;
  const minWeight = Math.max(...wordCounts) > MAX_SHORT_NAME_WORDS ? MIN_RARE_WEIGHT : 0;
  const isMainWord = (word: Word): boolean =>
    isContentWord(word) && word.section === "main" && word.weight >= minWeight;
  return (extra.some(isMainWord) && missing.some(isMainWord)) || spans.some(joinsDistantWords);
}

/** Detects an edition that follows a model's number or another edition in only one name: "15 Pro" and "15 Pro Max". */
function differInEdition({ query, value, querySpans, valueSpans }: Difference): boolean {
  const addsEdition = ({ words }: Name, spans: Alignment["querySpans"]): boolean =>
    words.some((word, index) =>
      EDITIONS.has(word.text) && !spans[index] && spans[index - 1] !== undefined &&
      (isLiteral(words[index - 1]) || EDITIONS.has(words[index - 1].text))
    );
  return addsEdition(query, querySpans) || addsEdition(value, valueSpans);
}

/** Detects two similar acronyms of one length that stand alone, such as the series "GSR" and "GSB". */
function differInAcronym({ query, value, spans }: Difference): boolean {
  return spans.some(({ kind, query: [a], value: [b] }) =>
    kind === "typo" && a.text.length === b.text.length && isAcronym(a, query) && isAcronym(b, value) &&
    query.tokens.forms.includes(a.text) && value.tokens.forms.includes(b.text)
  );
}

const ALL_KINDS: readonly PairKind[] = ["names", "descriptions", "shared_code"];
const WITHOUT_SHARED_CODE: readonly PairKind[] = ["names", "descriptions"];
const NAMES: readonly PairKind[] = ["names"];

const defineConflict = (reason: string, kinds: Rule["kinds"], isViolated: Rule["isViolated"]): Rule => (
  { reason, isConflict: true, kinds, isViolated }
);
const defineUncertainty = (reason: string, kinds: Rule["kinds"], isViolated: Rule["isViolated"]): Rule => (
  { reason, isConflict: false, kinds, isViolated }
);

/** Conflicts come first, because `findExclusion` reports only the first violated rule. */
const RULES: readonly Rule[] = [
  defineConflict(
    "different email address",
    ALL_KINDS,
    ({ query, value }) => differInEmail(query.text, value.text),
  ),
  defineConflict("different number", ALL_KINDS, differInQuantity),
  defineConflict("different number or symbol", NAMES, differInLiterals),
  defineConflict(
    "different letter",
    NAMES,
    ({ extra, missing }) => extra.some(isLetter) && missing.some(isLetter),
  ),
  defineConflict("different designation", WITHOUT_SHARED_CODE, differInDesignation),
  defineConflict("different edition", WITHOUT_SHARED_CODE, differInEdition),
  defineConflict("different code", NAMES, differInCode),
  defineConflict("different meaning", ALL_KINDS, differInMeaning),
  defineConflict("different meaning", WITHOUT_SHARED_CODE, ({ spans }) => spans.some(joinsOpposites)),
  defineConflict(
    "negation in only one",
    WITHOUT_SHARED_CODE,
    ({ extra, missing }) => [...extra, ...missing].some((word) => NEGATIONS.has(word.text)),
  ),
  defineConflict("different name in brackets", WITHOUT_SHARED_CODE, differInBrackets),
  defineConflict("opposite direction", WITHOUT_SHARED_CODE, differInDirection),
  defineConflict("different middle name", NAMES, differInMiddleName),
  defineConflict(
    "different short word",
    NAMES,
    (pair) => pair.spans.some((span) => joinsDifferentShortWords(span, pair)),
  ),
  defineUncertainty(
    "similar model code",
    WITHOUT_SHARED_CODE,
    ({ codes }) => codes.relation === "sibling",
  ),
  defineUncertainty("similar acronym", ALL_KINDS, differInAcronym),
  defineUncertainty("number or symbol in only one", NAMES, omitsLiteral),
  defineUncertainty("a word differs", NAMES, replacesWordOfShortName),
  defineUncertainty("short name spelt differently", NAMES, areDifferentShortNames),
  defineUncertainty(
    "too long to compare in full",
    WITHOUT_SHARED_CODE,
    ({ query, value }) => query.isTruncated || value.isTruncated,
  ),
];

function getPairKind({ query, value, codes }: Comparison): PairKind {
  const wordCounts = [query.contentWordCount, value.contentWordCount];
  if (
    Math.max(...wordCounts) < MIN_DESCRIPTION_WORDS || isIdentifier(query.text) || isIdentifier(value.text)
  ) return "names";
  if (sharesCode(codes)) return "shared_code";
  const hasCode = [query, value].some((name) => name.mayHaveCodes && name.tokens.codes.length > 0);
  return hasCode && Math.min(...wordCounts) >= MIN_DESCRIPTION_WORDS - 2 ? "descriptions" : "names";
}

/** Returns the first rule that forbids resolving `pair.query` to `pair.value` with confidence, if any does. */
export function findExclusion(pair: Comparison): Exclusion | undefined {
  const kind = getPairKind(pair);
  const difference = {
    ...pair,
    extra: getUnalignedWords(pair.query, pair.querySpans),
    missing: getUnalignedWords(pair.value, pair.valueSpans),
  };
  return RULES.find((rule) => rule.kinds.includes(kind) && rule.isViolated(difference));
}

export const violatesExclusionRule = (pair: Comparison): boolean => findExclusion(pair) !== undefined;
