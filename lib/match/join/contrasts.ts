/**
 * Finds the words that tell the `against` names apart. If the column holds both "2002 Owls football team" and
 * "2002 Owls baseball team", then replacing "football" by "baseball" names something else in any other pair too.
 */
import { MAX_NAME_LENGTH } from "../name.ts";
import { tokenizeText } from "../word_buffer.ts";
import { hashText } from "../words.ts";

/** The most contexts that are examined for one pair of words. */
const MAX_EXAMINED_CONTEXTS = 200;
/** A count is cached if it examines this many contexts. */
const MIN_CACHED_CONTEXTS = 8;
const NAMES_PER_STEP = 2000;
/** Keeps a sum of hashes within the integers that V8 stores without allocating. */
const HASH_MASK = 2 ** 30 - 1;

/** A word's context in a name is a hash of the name's other words, regardless of their order. */
export class WordContrasts {
  readonly #contextsByWord = new Map<string, Set<number>>();
  readonly #nameHashes = new Set<number>();
  readonly #cachedCounts = new Map<string, number>();

  /** Collects the contexts of `words` in `names`, yielding periodically. */
  static *create(names: Iterable<string>, words: ReadonlySet<string>): Generator<void, WordContrasts> {
    const contrasts = new WordContrasts();
    const contextsByHash = new Map<number, Set<number>>();
    let count = 0;
    for (const word of words) {
      contrasts.#contextsByWord.set(
        word,
        contextsByHash.getOrInsertComputed(hashText(word), () => new Set()),
      );
      if (++count % NAMES_PER_STEP === 0) yield;
    }
    for (const name of words.size > 0 ? names : []) {
      const { hashes, count: wordCount } = tokenizeText(name.slice(0, MAX_NAME_LENGTH));
      let nameHash = 0;
      for (let index = 0; index < wordCount; index++) nameHash = nameHash + hashes[index] & HASH_MASK;
      contrasts.#nameHashes.add(nameHash);
      for (let index = 0; index < wordCount && wordCount > 1; index++) {
        contextsByHash.get(hashes[index])?.add(nameHash - hashes[index] & HASH_MASK);
      }
      if (++count % NAMES_PER_STEP === 0) yield;
    }
    return contrasts;
  }

  /** Counts the pairs of names that differ only in having `word` or `other`, or only in `word` if `other` is absent. */
  countContrasts(word: string, other?: string): number {
    const a = this.#contextsByWord.get(word);
    const b = other === undefined ? this.#nameHashes : this.#contextsByWord.get(other);
    if (!a || !b) return 0;
    if (Math.min(a.size, b.size) < MIN_CACHED_CONTEXTS) return countSharedContexts(a, b);
    return this.#cachedCounts.getOrInsertComputed(`${word} ${other ?? ""}`, () => countSharedContexts(a, b));
  }
}

function countSharedContexts(a: Set<number>, b: Set<number>): number {
  const smaller = a.size < b.size ? a : b;
  const larger = smaller === a ? b : a;
  let [examinedCount, sharedCount] = [0, 0];
  for (const context of smaller) {
    if (larger.has(context)) sharedCount++;
    if (++examinedCount === MAX_EXAMINED_CONTEXTS) break;
  }
  return sharedCount;
}
