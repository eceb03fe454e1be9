/** Computes what a range of values adds to an index. It needs no other state, so any thread can do it. */
import { getMaxKeyCount, KEY_COUNT, type KeySet, retainKeys, writeKeys } from "./gram_keys.ts";
import type { PostingRuns } from "./postings.ts";
import type { TextPage } from "./text_list.ts";
import { ensureLength } from "./typed_arrays.ts";
import { encodeWords, tokenizeText, type WordBuffer } from "./word_buffer.ts";
import { splitWords } from "./words.ts";

/** This many distinct keys are listed in ascending order, in which later steps miss the CPU cache less. */
const MIN_ORDERED_KEYS = 10_000;
const VALUES_PER_STEP = 250;

export interface SegmentInput extends TextPage {
  /** If false, only `valueHashes` is computed. */
  hasKeys: boolean;
  /** If present, only these keys get their ids. */
  keySet?: KeySet;
  isNormalized?: boolean;
}

export interface IndexSegment extends PostingRuns {
  firstId: number;
  /** For each value, a hash of its words, which is equal for values that are equal when normalized. */
  valueHashes: Int32Array;
  /** For each value, the number of its keys, up to 255. */
  keyCounts: Uint8Array;
  /** The hashes of each value's distinct words. */
  wordHashes: Int32Array;
}

/**
 * The scratch array of the counting sort, unless a paused sort is using it. For each key, it has its count and then its
 * cursor, followed by the last value that had it. It is all zeros between sorts.
 */
let spareKeyStates: Int32Array | undefined;
const distinctKeys = new Int32Array(KEY_COUNT + 1);
/** Replaces a key that its value already has. */
const REPEATED_KEY = -1;

/** The key array of the last builder, which the next one reuses because new memory is slow to map. */
let spareKeys = new Int32Array(0);

class SegmentBuilder {
  readonly valueHashes: Int32Array;
  readonly keyCounts: Uint8Array;
  /** The keys of each value, and the index at which those of each value end. */
  #keys: Int32Array<ArrayBuffer>;
  readonly #keyEnds: Int32Array;
  #keyCount = 0;
  #wordHashes = new Int32Array(0);
  #wordCount = 0;

  constructor(private readonly input: SegmentInput) {
    const { length } = input.ends;
    this.valueHashes = new Int32Array(length);
    this.keyCounts = new Uint8Array(length);
    this.#keyEnds = new Int32Array(length);
    this.#keys = spareKeys;
    spareKeys = new Int32Array(0);
  }

  addValues(firstIndex: number, endIndex: number): void {
    const { text, ends, hasKeys, isNormalized } = this.input;
    for (let index = firstIndex; index < endIndex; index++) {
      const start = index === 0 ? 0 : ends[index - 1];
      const words = isNormalized
        ? encodeWords(splitWords(text.slice(start, ends[index])))
        : tokenizeText(text, start, ends[index]);
      this.valueHashes[index] = words.hashAll();
      if (hasKeys) this.#addKeys(index, words);
    }
  }

  #addKeys(index: number, words: WordBuffer): void {
    this.#wordHashes = ensureLength(this.#wordHashes, this.#wordCount + words.count);
    this.#wordCount = words.writeDistinctHashes(this.#wordHashes, this.#wordCount);
    const start = this.#keyCount;
    const keys = this.#keys = ensureLength(this.#keys, start + getMaxKeyCount(words));
    const end = writeKeys(words, keys, start);
    this.keyCounts[index] = Math.min(end - start, 255);
    const { keySet } = this.input;
    this.#keyEnds[index] = this.#keyCount = keySet ? retainKeys(keySet, keys, start, end) : end;
  }

  *finish(): Generator<void, IndexSegment> {
    const { valueHashes, keyCounts, input: { firstId } } = this;
    const valueKeys = this.#keys.subarray(0, this.#keyCount);
    const keyStates = spareKeyStates ?? new Int32Array(2 * KEY_COUNT);
    spareKeyStates = undefined;
    const keys = countKeys(keyStates, valueKeys, this.#keyEnds);
    yield;
    const [idCounts, length] = convertCountsToCursors(keyStates, keys);
    const ids = scatterIds(keyStates, valueKeys, this.#keyEnds, firstId, length);
    for (let index = 0; index < keys.length; index++) keyStates[2 * keys[index]] = 0;
    [spareKeys, spareKeyStates] = [this.#keys, keyStates];
    const wordHashes = this.#wordHashes.subarray(0, this.#wordCount);
    return { firstId, valueHashes, keyCounts, wordHashes, keys, idCounts, ids };
  }
}

/** Counts the values that have each of `valueKeys`, and marks repeats. Returns the distinct keys. */
function countKeys(keyStates: Int32Array, valueKeys: Int32Array, keyEnds: Int32Array): Int32Array {
  let distinctCount = 0;
  for (let valueIndex = 0, index = 0; valueIndex < keyEnds.length; valueIndex++) {
    for (const end = keyEnds[valueIndex]; index < end; index++) {
      const key = distinctKeys[distinctCount] = valueKeys[index];
      if (keyStates[2 * key + 1] === valueIndex + 1) valueKeys[index] = REPEATED_KEY;
      else {
        keyStates[2 * key + 1] = valueIndex + 1;
        // Increments `distinctCount` only if the count was 0, without a branch that the CPU would mispredict.
        distinctCount += (keyStates[2 * key]++ - 1) >>> 31;
      }
    }
  }
  if (distinctCount >= MIN_ORDERED_KEYS) {
    distinctCount = 0;
    for (let key = 0; key < KEY_COUNT; key++) {
      distinctKeys[distinctCount] = key;
      distinctCount += -keyStates[2 * key] >>> 31;
    }
  }
  return distinctKeys.slice(0, distinctCount);
}

/** Replaces the count of each of `keys` by the index of its first id. Returns the counts, and the total length. */
function convertCountsToCursors(
  keyStates: Int32Array,
  keys: Int32Array,
): [counts: Int32Array, length: number] {
  const counts = new Int32Array(keys.length);
  let length = 0;
  for (let index = 0; index < keys.length; length += 1 + counts[index++]) {
    const offset = 2 * keys[index];
    counts[index] = keyStates[offset];
    keyStates[offset] = length + 1;
    keyStates[offset + 1] = 0;
  }
  return [counts, length];
}

function scatterIds(
  keyStates: Int32Array,
  valueKeys: Int32Array,
  keyEnds: Int32Array,
  firstId: number,
  length: number,
): Int32Array<ArrayBuffer> {
  const ids = new Int32Array(length);
  for (let valueIndex = 0, index = 0; valueIndex < keyEnds.length; valueIndex++) {
    for (const end = keyEnds[valueIndex]; index < end; index++) {
      const key = valueKeys[index];
      if (key !== REPEATED_KEY) ids[keyStates[2 * key]++] = firstId + valueIndex;
    }
  }
  return ids;
}

export function* buildSegment(input: SegmentInput): Generator<void, IndexSegment> {
  const builder = new SegmentBuilder(input);
  for (let start = 0; start < input.ends.length; start += VALUES_PER_STEP) {
    builder.addValues(start, Math.min(start + VALUES_PER_STEP, input.ends.length));
    yield;
  }
  return yield* builder.finish();
}
