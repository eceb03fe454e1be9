import { HashTable } from "./hash_table.ts";
import { ensureLength } from "./typed_arrays.ts";

/** A list's blocks grow with its length, up to this number of ids, so that a short list wastes little space. */
const MAX_BLOCK_CAPACITY = 63;
/** Runs of this total length become a page without being copied, as long as positions have room for more pages. */
const MIN_ADOPTED_LENGTH = 200_000;
const MAX_ADOPTED_PAGES = 256;
/** A position is a page's index, followed by this many bits of an offset in it. */
const PAGE_BITS = 22;
const PAGE_LENGTH = 1 << PAGE_BITS;
const OFFSET_MASK = PAGE_LENGTH - 1;

/** The fields of a list in `#lists`. */
const ID_COUNT = 0;
/** The position of the list's last id, or 0. */
const END_POSITION = 1;
/** The unused capacity after that position. */
const FREE_COUNT = 2;
const LIST_FIELD_COUNT = 3;

/** Ascending ids, grouped by key. For each of `keys` in order, `ids` has one unused element and then its ids. */
export interface PostingRuns {
  keys: Int32Array;
  idCounts: Int32Array;
  ids: Int32Array<ArrayBuffer>;
}

/** Lists of ids by key, in typed arrays whose size is proportional to their contents. */
export class Postings {
  /** Lists are numbered from 1. List 0 stays empty, and stands for every absent key. */
  readonly #listsByKey = new HashTable();
  #listCount = 1;
  #lists = new Int32Array(LIST_FIELD_COUNT);
  /**
   * The lists' blocks, in pages so that growth never copies much. Each block is a negative header, the complement of
   * the list's previous end position, followed by ids.
   */
  readonly #pages: Int32Array<ArrayBuffer>[] = [new Int32Array(0)];
  /** The start of the free space in the page that new blocks are allocated in. */
  #nextPosition = 0;
  #elementCount = 0;

  get bytes(): number {
    return this.#listsByKey.bytes + this.#lists.byteLength + this.#elementCount * 4;
  }

  #readField(key: number, field: number): number {
    return this.#lists[this.#listsByKey.get(key) * LIST_FIELD_COUNT + field];
  }

  countIds(key: number): number {
    return this.#readField(key, ID_COUNT);
  }

  /** Appends each run to the list of its key, and takes ownership of `ids`. They must be greater than all others. */
  append({ keys, idCounts, ids }: PostingRuns): void {
    const isAdopted = ids.length >= MIN_ADOPTED_LENGTH && ids.length <= PAGE_LENGTH &&
      this.#pages.length < MAX_ADOPTED_PAGES;
    const pageStart = isAdopted ? this.#pages.push(ids) - 1 << PAGE_BITS : 0;
    if (isAdopted) this.#elementCount += ids.length;
    for (let run = 0, header = 0; run < keys.length; header += 1 + idCounts[run++]) {
      const listOffset = this.#getListOffset(keys[run]);
      const lists = this.#lists;
      if (isAdopted) {
        ids[header] = ~lists[listOffset + END_POSITION];
        lists[listOffset + END_POSITION] = pageStart + header + idCounts[run];
        lists[listOffset + FREE_COUNT] = 0;
      } else this.#copyRun(listOffset, ids, header + 1, idCounts[run]);
      lists[listOffset + ID_COUNT] += idCounts[run];
    }
  }

  /** Returns the offset in `#lists` of the list of `key`, which it creates if necessary. */
  #getListOffset(key: number): number {
    let list = this.#listsByKey.get(key);
    if (list === 0) {
      this.#listsByKey.set(key, list = this.#listCount++);
      this.#lists = ensureLength(this.#lists, this.#listCount * LIST_FIELD_COUNT);
    }
    return list * LIST_FIELD_COUNT;
  }

  /** Copies `runLength` of `ids`, from index `start`, to the end of the list at `listOffset`. */
  #copyRun(listOffset: number, ids: Int32Array, start: number, runLength: number): void {
    const lists = this.#lists;
    let position = lists[listOffset + END_POSITION];
    if (runLength > lists[listOffset + FREE_COUNT]) {
      const capacity = Math.max(runLength, Math.min(lists[listOffset + ID_COUNT], MAX_BLOCK_CAPACITY));
      const header = this.#allocate(1 + capacity);
      this.#pages[header >>> PAGE_BITS][header & OFFSET_MASK] = ~position;
      lists[listOffset + FREE_COUNT] = capacity;
      position = header;
    }
    const page = this.#pages[position >>> PAGE_BITS];
    const offset = (position & OFFSET_MASK) + 1;
    for (let index = 0; index < runLength; index++) page[offset + index] = ids[start + index];
    lists[listOffset + END_POSITION] = position + runLength;
    lists[listOffset + FREE_COUNT] -= runLength;
  }

  /** Returns the position of `length` new elements in one page. */
  #allocate(length: number): number {
    const pages = this.#pages;
    if ((this.#nextPosition & OFFSET_MASK) + length >= PAGE_LENGTH) {
      this.#nextPosition = pages.push(new Int32Array(0)) - 1 << PAGE_BITS;
    }
    const start = this.#nextPosition;
    pages[start >>> PAGE_BITS] = ensureLength(pages[start >>> PAGE_BITS], (start & OFFSET_MASK) + length);
    this.#nextPosition += length;
    this.#elementCount += length;
    return start;
  }

  /** Yields the ids of `key` in descending order. */
  *iterateIds(key: number): Generator<number> {
    let position = this.#readField(key, END_POSITION);
    while (position !== 0) {
      const id = this.#pages[position >>> PAGE_BITS][position-- & OFFSET_MASK];
      if (id >= 0) yield id;
      else position = ~id;
    }
  }

  /**
   * Adds `weight` to `scores[id]` for each id of `key`. Appends each id whose score was 0 to `scoredIds`, which holds
   * `count` ids, and returns the new count.
   */
  accumulateScores(
    key: number,
    weight: number,
    scores: Uint16Array,
    scoredIds: Int32Array,
    count: number,
  ): number {
    for (let position = this.#readField(key, END_POSITION); position !== 0;) {
      const page = this.#pages[position >>> PAGE_BITS];
      let offset = position & OFFSET_MASK;
      let id = page[offset];
      for (; id >= 0; id = page[--offset]) {
        const score = scores[id];
        scoredIds[count] = id;
        // Increments `count` only if `score` is 0, without a branch that the CPU would mispredict.
        count += (score - 1) >>> 31;
        scores[id] = score + weight;
      }
      position = ~id;
    }
    return count;
  }
}
