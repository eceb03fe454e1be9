import { mapCooperatively } from "./cooperative.ts";
import { getPhraseKeys, getQueryKeys, KEY_COUNT } from "./gram_keys.ts";
import { buildSegment, type IndexSegment } from "./index_segment.ts";
import { Postings } from "./postings.ts";
import { TextList } from "./text_list.ts";
import { WordCounter } from "./word_counter.ts";

/** The default budget of a lookup is `MIN_BUDGET` ids, plus `BUDGET_SHARE` of the number of values. */
const MIN_BUDGET = 15_000;
const BUDGET_SHARE = 0.08;
/** The weight of a value's length in its overlap. It is low because a query is often only part of a name. */
const LENGTH_PENALTY = 0.5;

export interface Neighbor {
  /** The value's index in order of addition. */
  id: number;
  /** The weighted keys shared with the query. It is comparable only within one lookup. */
  overlap: number;
}

/** Scratch arrays shared by all indexes. `scores` is all zeros between lookups. */
let scores = new Uint16Array(0);
let scoredIds = new Int32Array(0);
let listOrder = new Float64Array(0);

/** An inverted index of trigrams and word keys, which finds the values similar to a query or containing a word. */
export class GramIndex {
  readonly #postings = new Postings();
  /** The owner removes a value from these counts, and excludes its id from lookups. */
  readonly wordCounts: WordCounter = new WordCounter();
  #keyCounts = new Uint8Array(64);
  #idCount = 0;

  get bytes(): number {
    return this.#postings.bytes + this.wordCounts.bytes + this.#keyCounts.byteLength;
  }

  /** The number of ids, including those of removed values. */
  get size(): number {
    return this.#idCount;
  }

  /** Indexes `texts`, which are normalized, yielding periodically. */
  static *create(texts: string[]): Generator<void, GramIndex> {
    const index = new GramIndex();
    const list = new TextList();
    yield* mapCooperatively(texts, (text) => list.append(text));
    for (const page of list.listPages(0)) {
      yield index.append(yield* buildSegment({ ...page, hasKeys: true, isNormalized: true }));
    }
    return index;
  }

  /** Adds the values of `segment`, which must start at the next id. */
  append(segment: IndexSegment): void {
    const { firstId, keyCounts } = segment;
    this.#postings.append(segment);
    this.wordCounts.update(segment.wordHashes, keyCounts.length, 1);
    this.#idCount = firstId + keyCounts.length;
    if (this.#idCount > this.#keyCounts.length) {
      this.#keyCounts = new Uint8Array(this.#keyCounts.buffer.transfer(2 * this.#idCount));
    }
    this.#keyCounts.set(keyCounts, firstId);
  }

  /** Returns the id of every value that contains all of `words`, of which there is at least one, and some false positives. */
  findPossibleContainers(words: string[]): Iterable<number> {
    const postings = this.#postings;
    return postings.iterateIds(
      getPhraseKeys(words).reduce((a, b) => postings.countIds(a) <= postings.countIds(b) ? a : b),
    );
  }

  /**
   * Returns the `limit` values that share the most keys with `words`, weighted by rarity. Posting lists are read from
   * the shortest up, until about `budget` ids have been read. Ids that `isEligible` rejects are skipped.
   */
  findNearest(
    words: string[],
    limit: number,
    budget: number = MIN_BUDGET + BUDGET_SHARE * this.wordCounts.size,
    isEligible?: (id: number) => boolean,
  ): Neighbor[] {
    const postings = this.#postings;
    const total = this.#idCount;
    if (scoredIds.length <= total) {
      [scores, scoredIds] = [new Uint16Array(2 * total + 1), new Int32Array(2 * total + 1)];
    }
    const queryKeys = getQueryKeys(words);
    if (listOrder.length < queryKeys.length) listOrder = new Float64Array(2 * queryKeys.length);
    let listCount = 0;
    for (const key of queryKeys) {
      const length = postings.countIds(key);
      if (length > 0) listOrder[listCount++] = length * KEY_COUNT + key;
    }
    const byLength = listOrder.subarray(0, listCount).sort();
    let count = 0;
    for (let index = 0; index < listCount && budget > 0; index++) {
      if (index > 0 && byLength[index] === byLength[index - 1]) continue;
      const length = Math.floor(byLength[index] / KEY_COUNT);
      const weight = Math.ceil(4 * Math.log(1 + total / length));
      const key = byLength[index] - length * KEY_COUNT;
      count = postings.accumulateScores(key, weight, scores, scoredIds, count);
      budget -= length;
    }
    const queryKeyCount = words.reduce((keyCount, word) => keyCount + word.length + 3, 0);
    return this.#takeBest(count, queryKeyCount, limit, isEligible);
  }

  /** Returns the best `limit` of the first `count` entries of `scoredIds`, and resets `scores`. */
  #takeBest(
    count: number,
    queryKeyCount: number,
    limit: number,
    isEligible?: (id: number) => boolean,
  ): Neighbor[] {
    const best: Neighbor[] = [];
    const [localScores, ids, keyCounts] = [scores, scoredIds, this.#keyCounts];
    let minOverlap = 0;
    for (let index = 0; index < count; index++) {
      const id = ids[index];
      const score = localScores[id];
      localScores[id] = 0;
      if (score <= minOverlap * queryKeyCount) continue;
      const overlap = score / (queryKeyCount + LENGTH_PENALTY * keyCounts[id]);
      if (overlap <= minOverlap || isEligible?.(id) === false) continue;
      let rank = Math.min(best.length, limit - 1);
      for (; rank > 0 && best[rank - 1].overlap < overlap; rank--) best[rank] = best[rank - 1];
      best[rank] = { id, overlap };
      if (best.length === limit) minOverlap = best[limit - 1].overlap;
    }
    return best;
  }
}
