/** Evidence that a whole join has about a pair of names, and a single lookup lacks. */
import type { Comparison } from "../comparison.ts";
import { isContentWord, type Name, type Word as ParsedWord } from "../name.ts";
import { PLAUSIBLE_LOG_ODDS } from "../ranking.ts";
import { WordContrasts } from "./contrasts.ts";
import { toProbability } from "../model.ts";

/** The part of a word that is kept, and copied between threads. */
type Word = Pick<ParsedWord, "text" | "canonical" | "count" | "weight">;

/** The part of a scored comparison that is kept until every row has been scored. */
export interface NamePair {
  /** The `against` name. */
  value: string;
  /** The log odds of a match in a single lookup. */
  logOdds: number;
  isExcluded: boolean;
  similarity: number;
  /** The content words that only the row's name has, those that only `value` has, and the canonical forms of the shared ones. */
  extra: readonly Word[];
  missing: readonly Word[];
  shared: readonly string[];
}

const NO_WORDS: readonly never[] = [];
/** A row's best pair is an example of the join's edits if it is this similar, and leads the next by these log odds. */
const MIN_EXAMPLE_SIMILARITY = 0.5;
const MIN_EXAMPLE_LEAD = 1;
/** The number of matched names from which a join shows whether each is matched only once. */
const EXCLUSIVITY_PRIOR = 8;
/** Contrasts are looked up only for a pair with at most this many unaligned words. */
const MAX_CONTRASTED_WORDS = 4;

export function toNamePair(pair: Comparison, logOdds: number, isExcluded: boolean): NamePair {
  const selectUnaligned = ({ words }: Name, spans: Comparison["querySpans"]): readonly Word[] => {
    const selected = words.filter((word, index) => isContentWord(word) && !spans[index]);
    return selected.length > 0
      ? selected.map(({ text, canonical, count, weight }) => ({ text, canonical, count, weight }))
      : NO_WORDS;
  };
  return {
    value: pair.value.text,
    logOdds,
    isExcluded,
    similarity: pair.similarity,
    extra: selectUnaligned(pair.query, pair.querySpans),
    missing: selectUnaligned(pair.value, pair.valueSpans),
    shared: pair.value.words.filter((word, index) => isContentWord(word) && pair.valueSpans[index])
      .map(({ canonical }) => canonical),
  };
}

export function createEqualPair(value: string, logOdds: number): NamePair {
  return {
    value,
    logOdds,
    isExcluded: false,
    similarity: 1,
    extra: NO_WORDS,
    missing: NO_WORDS,
    shared: NO_WORDS,
  };
}

/** Counts the distinct `against` names for which each key was seen. */
class SupportCounter {
  readonly #values = new Map<string, Set<string>>();

  add(key: string, value: string): void {
    this.#values.getOrInsertComputed(key, () => new Set()).add(value);
  }

  /** Returns the number of names other than `value`, so that no pair supports itself. */
  countOthers(key: string, value: string): number {
    const values = this.#values.get(key);
    return values ? values.size - Number(values.has(value)) : 0;
  }
}

/** The two highest log odds with which different row names choose one `against` name. */
interface Claims {
  bestQuery: string;
  best: number;
  second: number;
}

const getEditKey = ({ extra, missing }: NamePair): string =>
  [extra, missing].map((words) => words.map((word) => word.canonical).sort().join(" ")).join(">");
const clamp = (amount: number): number => Math.max(0, Math.min(amount, 1));

/** What the pairs of all the rows of a join say about each pair. Call `add` for every row, then `finish`. */
export class JoinContext {
  readonly #edits = new SupportCounter();
  readonly #extraWords = new SupportCounter();
  readonly #missingWords = new SupportCounter();
  readonly #sharedWordCounts = new Map<string, number>();
  readonly #claims = new Map<string, Claims>();
  readonly #unalignedWords = new Set<string>();
  #contrasts = new WordContrasts();
  #exclusivity = 0;
  #fuzzyCount = 0;
  #confidenceTotal = 0;

  /** Records the `pairs` of the row name `query`, which are in descending order of log odds. */
  add(query: string, pairs: NamePair[]): void {
    const allowed = pairs.filter((pair) => !pair.isExcluded);
    for (const { value, logOdds } of allowed) this.#addClaim(query, value, logOdds);
    for (const { extra, missing } of allowed) {
      if (extra.length + missing.length > MAX_CONTRASTED_WORDS) continue;
      for (const word of [...extra, ...missing]) if (word.count > 0) this.#unalignedWords.add(word.text);
    }
    const [best, next] = allowed;
    if (!best || best.shared.length > 0) {
      this.#fuzzyCount++;
      this.#confidenceTotal += best ? toProbability(best.logOdds) : 0;
    }
    if (!best || best.similarity < MIN_EXAMPLE_SIMILARITY) return;
    if (next && best.logOdds - next.logOdds < MIN_EXAMPLE_LEAD) return;
    if (best.extra.length + best.missing.length > 0) this.#edits.add(getEditKey(best), best.value);
    for (const word of best.extra) this.#extraWords.add(word.canonical, best.value);
    for (const word of best.missing) this.#missingWords.add(word.canonical, best.value);
    for (const canonical of best.shared) {
      this.#sharedWordCounts.set(canonical, (this.#sharedWordCounts.get(canonical) ?? 0) + 1);
    }
  }

  #addClaim(query: string, value: string, logOdds: number): void {
    const claims = this.#claims.getOrInsertComputed(value, () => ({
      bestQuery: query,
      best: -Infinity,
      second: -Infinity,
    }));
    const isCompetitor = claims.bestQuery !== query;
    if (isCompetitor) claims.second = Math.max(claims.second, Math.min(logOdds, claims.best));
    if (logOdds > claims.best) [claims.bestQuery, claims.best] = [query, logOdds];
  }

  /** Completes the context with all the `against` names, yielding periodically. */
  *finish(againstNames: Iterable<string>): Generator<void> {
    this.#exclusivity = this.#computeExclusivity();
    this.#contrasts = yield* WordContrasts.create(againstNames, this.#unalignedWords);
  }

  /** Returns nearly 1 if each matched name is chosen by one row name, and nearly 0 if names have several variants. */
  #computeExclusivity(): number {
    let [matchedCount, exclusiveCount] = [0, 0];
    for (const { best, second } of this.#claims.values()) {
      if (best > 1) matchedCount++;
      if (best > 1 && second <= 1) exclusiveCount++;
    }
    return (exclusiveCount / (matchedCount + EXCLUSIVITY_PRIOR)) ** 4;
  }

  /** Returns, from 0 to 1, how regularly the other rows' best pairs leave `word` unaligned. */
  #getOptionality(word: Word, counter: SupportCounter, value: string): number {
    const support = counter.countOthers(word.canonical, value);
    return support / (support + (this.#sharedWordCounts.get(word.canonical) ?? 0) + 2);
  }

  /** Returns the features of `pair`, a candidate of the row name `query`. A feature is 0 if the join gives no evidence. */
  computeFeatures(query: string, pair: NamePair): Record<string, number> {
    const exclusivity = this.#exclusivity;
    const claims = this.#claims.get(pair.value);
    const competitorLogOdds = (claims?.bestQuery === query ? claims.second : claims?.best) ?? -Infinity;
    const words = [...pair.extra, ...pair.missing];
    const optionalities = words.map((word, index) =>
      this.#getOptionality(
        word,
        index < pair.extra.length ? this.#extraWords : this.#missingWords,
        pair.value,
      )
    );
    const editSupport = words.length > 0 ? this.#edits.countOthers(getEditKey(pair), pair.value) : 0;

    let [replacementContrasts, additionContrasts, omissionContrasts] = [0, 0, 0];
    if (words.length <= MAX_CONTRASTED_WORDS) {
      const contrasts = this.#contrasts;
      for (const { text } of pair.extra) {
        additionContrasts = Math.max(additionContrasts, contrasts.countContrasts(text));
        for (const other of pair.missing) {
          replacementContrasts = Math.max(replacementContrasts, contrasts.countContrasts(text, other.text));
        }
      }
      for (const { text } of pair.missing) {
        omissionContrasts = Math.max(omissionContrasts, contrasts.countContrasts(text));
      }
    }
    const isUnsupported = 1 / (1 + editSupport);
    return {
      replacesContrastingWord: -replacementContrasts / (replacementContrasts + 1) * isUnsupported,
      addsContrastingWord: -additionContrasts / (additionContrasts + 2) * isUnsupported,
      omitsContrastingWord: -omissionContrasts / (omissionContrasts + 2) * isUnsupported,
      hasFrequentEdit: editSupport / (editSupport + 10),
      optionalWeight: Math.min(
        2,
        words.reduce((total, word, index) => total + word.weight * optionalities[index], 0),
      ),
      minOptionality: words.length > 0 ? Math.min(...optionalities) : 0,

      hasBetterCompetitor: -exclusivity * clamp((competitorLogOdds - pair.logOdds) / 4),
      hasConfidentCompetitor: -exclusivity * toProbability(competitorLogOdds),
      isMutualBest: exclusivity * clamp((pair.logOdds - competitorLogOdds) / 2) *
        Number(pair.logOdds > PLAUSIBLE_LOG_ODDS),
      matchRate: (this.#confidenceTotal - this.#fuzzyCount / 2) / (this.#fuzzyCount + 50) *
        Number(this.#fuzzyCount > 1) * 2,
    };
  }
}
