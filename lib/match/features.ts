/** The model's inputs for one candidate. Each feature has a magnitude of about 0 to 1 in any column. */
import type { AlignedSpan, SpanKind } from "./alignment.ts";
import { type Comparison, isRepeatedWord, joinWords } from "./comparison.ts";
import { sharesCode } from "./model_codes.ts";
import { isContentWord, type Name, type Word } from "./name.ts";
import { computeEditCost, getPhoneticKey } from "./edit_distance.ts";

/** Statistics of the unaligned words of one name. */
interface UnalignedWeights {
  /** The total weight outside brackets (`main`) and inside them (`aside`). */
  main: number;
  aside: number;
  /** The part of `main` that follows a comma. */
  tail: number;
  heaviest: number;
  /** The part of `main` in words that occur in no stored value. */
  unknown: number;
  first: boolean;
  last: boolean;
}

function measureUnalignedWords({ words }: Name, spans: (AlignedSpan | undefined)[]): UnalignedWeights {
  const weights = { main: 0, aside: 0, tail: 0, heaviest: 0, unknown: 0, first: false, last: false };
  let contentWordCount = 0;
  words.forEach((word, index) => {
    const isUnaligned = !spans[index] && !isRepeatedWord(word, words, spans);
    if (word.section === "main" && isContentWord(word)) {
      if (contentWordCount++ === 0) weights.first = isUnaligned;
      weights.last = isUnaligned;
    }
    if (!isUnaligned) return;
    if (word.section === "aside") return void (weights.aside += word.weight);
    weights.main += word.weight;
    weights.heaviest = Math.max(weights.heaviest, word.weight);
    if (word.section === "tail") weights.tail += word.weight;
    if (word.count === 0) weights.unknown += word.weight;
  });
  return weights;
}

export function soundsAlike(span: AlignedSpan): boolean {
  return getPhoneticKey(joinWords(span.query)) === getPhoneticKey(joinWords(span.value));
}

/** Tests whether the words differ only in their ending, like "nation" and "national", which suggests two words. */
function differsInEnding(span: AlignedSpan): boolean {
  const [a, b] = [joinWords(span.query), joinWords(span.value)];
  let shared = 0;
  while (shared < a.length && a[shared] === b[shared]) shared++;
  return shared >= Math.min(a.length, b.length) - 1 && span.cost > 0.65;
}

const INFLECTION = /(?:ly|ed|ing|s|er|al|ion)$/;

function differsInInflection(span: AlignedSpan): boolean {
  const [a, b] = [joinWords(span.query), joinWords(span.value)];
  return a.at(-1) !== b.at(-1) && INFLECTION.test(a.length > b.length ? a : b) && a.length !== b.length;
}

/** Tests whether `other` aligns every query word that `pair` aligns, with at least the same quality. */
function coversQueryAsWell(other: Comparison, pair: Comparison): boolean {
  return pair.querySpans.every((span, index) =>
    !span || pair.query.words[index].weight < 0.1 ||
    (other.querySpans[index]?.quality ?? 0) >= span.quality - 0.05
  );
}

/** Returns the fraction of adjacent spans whose order differs between the query and the value. */
function computeDisorder({ querySpans, valueSpans, spans }: Comparison): number {
  let last = -1;
  let reversed = 0;
  for (const span of querySpans) {
    const index = span ? valueSpans.indexOf(span) : last;
    if (index < last) reversed++;
    last = index;
  }
  return reversed / Math.max(1, spans.length - 1);
}

/** Estimates the risk that an unrelated name is one typo away. It is higher for a short name in a large column. */
function computeCollisionRisk({ columnSize, words }: Name): number {
  const weightedLength = words.reduce((total, word) => total + word.weight * word.text.length, 0);
  return Math.max(0, Math.log10(columnSize) / 3 - weightedLength / 9);
}

/** Returns the fraction of the trigrams of `text` that occur in `other`. */
function computeTrigramCoverage(text: string, other: string): number {
  let sharedCount = 0;
  for (let index = 0; index + 3 <= text.length; index++) {
    if (other.includes(text.slice(index, index + 3))) sharedCount++;
  }
  return sharedCount / Math.max(1, text.length - 2);
}

const saturate = (amount: number): number => amount / (1 + amount);
const sumOver = (spans: AlignedSpan[], amount: (span: AlignedSpan) => number): number =>
  spans.reduce((total, span) => total + amount(span), 0);
const getMaxWeight = (words: Word[]): number => words.reduce((max, word) => Math.max(max, word.weight), 0);

/** Returns the features of `pair` among `shortlist`. A larger value of any feature favors a match. */
export function computeFeatures(pair: Comparison, shortlist: Comparison[]): Record<string, number> {
  const { query, value, spans } = pair;
  const extra = measureUnalignedWords(query, pair.querySpans);
  const missing = measureUnalignedWords(value, pair.valueSpans);
  const others = shortlist.filter((other) => other !== pair);
  const typos = spans.filter((span) => span.kind === "typo");
  const hasSpanKind = (kind: SpanKind): number => Number(spans.some((span) => span.kind === kind));
  const getEvidence = (span: AlignedSpan): number =>
    span.quality * Math.min(getMaxWeight(span.query), getMaxWeight(span.value));
  const exactEvidence = sumOver(spans, (span) => span.quality === 1 ? getEvidence(span) : 0);
  const typoTotal = sumOver(typos, (span) => span.cost);
  const longest = Math.max(query.compact.length, value.compact.length, 1);
  const wholeCost = Math.min(computeEditCost(query.compact, value.compact, 4), 4, longest);
  const nearest = others.reduce((max, other) => Math.max(max, other.similarity), 0);
  // Longer values that contain a completely aligned name are not its competitors.
  const isWhole = extra.heaviest + missing.heaviest + extra.aside + missing.aside < 0.1;
  const competitors = isWhole
    ? others.filter((other) => other.valueCoverage > pair.valueCoverage - 0.1)
    : others;
  const competitorCount = competitors.filter((other) => coversQueryAsWell(other, pair)).length;
  const trigramCoverages = [
    computeTrigramCoverage(query.compact, value.compact),
    computeTrigramCoverage(value.compact, query.compact),
  ];
  const phoneticChanges = typos.filter((span) => !soundsAlike(span));
  const isInflected = spans.some((span) =>
    span.quality < 1 && span.kind !== "initial" && differsInInflection(span)
  );
  const minWordCount = Math.min(query.contentWordCount, value.contentWordCount);
  const isOneWord = Number(minWordCount <= 1);
  const replacedWeight = Math.min(extra.heaviest, missing.heaviest);
  const hasSharedCode = sharesCode(pair.codes);
  const codeCompetitors = others.filter(({ codes }) =>
    codes.relation === "same" || (sharesCode(codes) && pair.codes.relation !== "same")
  );
  const isMainAligned = extra.heaviest + missing.heaviest < 0.1;
  const bestQueryCoverage = others.reduce((max, other) => Math.max(max, other.queryCoverage), 0);
  const isSubset = replacedWeight < 0.1;
  return {
    minTrigramCoverage: Math.min(...trigramCoverages),
    maxTrigramCoverage: Math.max(...trigramCoverages),
    sharedWordCount: Math.min(spans.filter((span) => isContentWord(span.query[0])).length, 6) / 6,
    sharedNumber: Number(spans.some((span) => span.query[0].role === "literal")),
    mainAligned: Number(isMainAligned),
    uniqueSubset: Number(isSubset && competitorCount === 0) * saturate(exactEvidence) * 2,
    queryCoverageLead: Math.max(-0.5, Math.min(pair.queryCoverage - bestQueryCoverage, 0.5)) * 2,
    closeCompetitors: -saturate(
      others.filter((other) => other.similarity > pair.similarity - 0.15).length / 2,
    ),
    sameCode: Number(pair.codes.relation === "same"),
    sharedCode: Number(hasSharedCode),
    uniqueCode: Number(hasSharedCode && codeCompetitors.length === 0),
    codePrefix: pair.codes.prefixShare ** 2,
    differentCode: -Number(!hasSharedCode && pair.codes.relation !== "absent"),
    competitorHasCode: -Number(codeCompetitors.length > 0),
    unalignedWithoutCode: -Number(!hasSharedCode) * saturate(extra.main + missing.main),
    replacedWithoutCode: -Number(!hasSharedCode) * replacedWeight,
    replacedInShortName: -replacedWeight * Math.min(1, 4 / Math.max(1, minWordCount) ** 2) * 1.5,
    unalignedInOneWord: -isOneWord * Math.max(extra.heaviest, missing.heaviest),
    typoCostInOneWord: -isOneWord * Math.min(typoTotal, 4) / 2,
    inflectedInOneWord: -isOneWord * Number(isInflected),
    queryCoverage: pair.queryCoverage,
    valueCoverage: pair.valueCoverage,
    maxCoverage: Math.max(pair.queryCoverage, pair.valueCoverage),
    evidence: saturate(sumOver(spans, getEvidence)),
    exactEvidence: saturate(exactEvidence),
    rarestShared: spans.reduce((max, span) => Math.max(max, getEvidence(span)), 0),
    lettersShared: saturate(sumOver(spans, (span) => span.quality * joinWords(span.value).length) / 10),
    wholeEditCost: 1 - wholeCost / Math.min(4, longest),
    lead: Math.max(-0.5, Math.min(pair.similarity - nearest, 0.5)) * 2,
    uniqueness: 1 / (1 + competitorCount),
    competitorCount: -Math.min(competitorCount, 8) / 8,
    extraWeight: -saturate(extra.main),
    missingWeight: -saturate(missing.main),
    extraHeaviest: -extra.heaviest,
    missingHeaviest: -missing.heaviest,
    extraKnown: -saturate(extra.main - extra.unknown),
    extraBeforeComma: -saturate(extra.main - extra.tail),
    missingBeforeComma: -saturate(missing.main - missing.tail),
    extraAside: -saturate(extra.aside),
    missingAside: -saturate(missing.aside),
    replaced: -replacedWeight,
    replacedAside: -Math.min(extra.aside, missing.aside, 1),
    replacedAnywhere: -saturate(Math.min(extra.main + extra.aside, missing.main + missing.aside)),
    firstReplaced: -Number(extra.first && missing.first),
    lastReplaced: -Number(extra.last && missing.last),
    firstUnaligned: -Number(extra.first || missing.first),
    lastUnaligned: -Number(extra.last || missing.last),
    typoCost: -Math.min(typoTotal, 4) / 2,
    worstTypo: -typos.reduce((max, span) => Math.max(max, 1 - span.quality), 0) * 3,
    typoIsKnownWord:
      -Math.min(sumOver(typos, (span) => Math.log2(1 + Math.min(...span.query.map((w) => w.count)))), 3) / 2,
    typoSoundsDifferent: -Math.min(phoneticChanges.length, 2),
    typoInEnding: -Number(typos.some(differsInEnding)),
    inflected: -Number(isInflected),
    // Several edits that change the sound, with no rare word in common, suggest a different name.
    unsupportedTypos: -phoneticChanges.filter((span) => span.cost > 1).length *
      Math.max(0, 1 - exactEvidence),
    collisionRisk: -Math.min(typoTotal, 2) * computeCollisionRisk(value),
    typoAndUnaligned: -Number(typos.length > 0) * Math.max(extra.heaviest, missing.heaviest),
    shortened: -hasSpanKind("shortened"),
    initial: -hasSpanKind("initial"),
    acronym: -hasSpanKind("acronym"),
    nickname: -hasSpanKind("nickname"),
    disorder: -computeDisorder(pair),
  };
}
