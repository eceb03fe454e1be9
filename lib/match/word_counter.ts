import { HashTable, PREFETCH_COUNT } from "./hash_table.ts";
import type { WordCounts } from "./name.ts";
import { tokenizeText } from "./word_buffer.ts";
import { hashText } from "./words.ts";

/** Counts the values that contain each word, by the word's hash. */
export class WordCounter implements WordCounts {
  readonly #counts = new HashTable();
  size: number = 0;

  get bytes(): number {
    return this.#counts.bytes;
  }

  count(word: string): number {
    return this.#counts.get(hashText(word));
  }

  /** Adds or removes `valueCount` values, whose distinct words have `wordHashes`. Updates commute. */
  update(wordHashes: Int32Array, valueCount: number, delta: 1 | -1): void {
    const counts = this.#counts;
    this.size += valueCount * delta;
    for (let index = 0; index < wordHashes.length; index++) {
      if (index % PREFETCH_COUNT === 0) counts.prefetch(wordHashes, index);
      counts.add(wordHashes[index], delta);
    }
  }

  updateValue(value: string, delta: 1 | -1): void {
    const words = tokenizeText(value);
    const hashes = new Int32Array(words.count);
    this.update(hashes.subarray(0, words.writeDistinctHashes(hashes, 0)), 1, delta);
  }
}
