import { HashChains, NO_ID } from "./hash_chains.ts";
import { TextList } from "./text_list.ts";
import { EMPTY_ARRAY, ensureLength } from "./typed_arrays.ts";
import { hashText } from "./words.ts";

const BYTES_PER_VALUE = 44;
/** Removed values may take this much memory beyond that of the present ones. */
const MAX_EXCESS_BYTES = 60_000;
const VALUES_PER_STEP = 1000;
const MIN_INT32 = -(2 ** 31);

function* iterateEntries(values: TextList, occurrences: Int32Array): Generator<[string, number]> {
  for (let id = 0; id < occurrences.length; id++) {
    if (occurrences[id] !== 0) yield [values.getText(id), Math.max(occurrences[id], 1)];
  }
}

/**
 * Distinct strings with consecutive ids and row counts. A removed value keeps its id, and reuses it if it is added
 * again. With a million values, a `Map` is several times slower to fill, and blocks the thread while it grows.
 */
export class ValueTable {
  readonly values: TextList = new TextList();
  /** For each value: its row count, the negated id of its only row, or 0 if it has been removed. */
  #occurrences = EMPTY_ARRAY;
  readonly #chains = new HashChains();
  /** The number and the total length of the values that are present. */
  size: number = 0;
  characterCount: number = 0;
  #removedBytes = 0;

  get #presentBytes(): number {
    return this.size * BYTES_PER_VALUE + this.characterCount;
  }

  get bytes(): number {
    return this.#presentBytes + this.#removedBytes + this.#chains.bytes;
  }

  /** Whether removed values take most of the memory. */
  get needsCompaction(): boolean {
    return this.#removedBytes > this.#presentBytes + MAX_EXCESS_BYTES;
  }

  /** Returns the present values with their row counts. Later changes do not affect the result. */
  entries(): Iterable<[value: string, rowCount: number]> {
    return iterateEntries(this.values, this.#occurrences.slice(0, this.values.length));
  }

  /** Returns a table of only the present values, which is this one if none has been removed. Yields periodically. */
  *compact(): Generator<void, ValueTable> {
    if (this.size === this.values.length) return this;
    const table = new ValueTable();
    table.reserve(this.size);
    for (let id = 0; id < this.values.length; id++) {
      if (this.#occurrences[id] !== 0) table.add(this.values.getText(id), this.#occurrences[id]);
      if (id % VALUES_PER_STEP === 0) yield;
    }
    // A slice of an old page would keep that page in memory.
    table.values.endPage();
    return table;
  }

  /** Returns the id of `value`, even if it has been removed, or `NO_ID`. */
  findId(value: string, hash: number = hashText(value)): number {
    let id = this.#chains.getLastId(hash);
    while (id !== NO_ID && this.values.getText(id) !== value) id = this.#chains.getPreviousId(id);
    return id;
  }

  /** Makes room for `valueCount` values. */
  reserve(valueCount: number): void {
    this.#chains.reserve(valueCount);
    this.#occurrences = ensureLength(this.#occurrences, valueCount);
  }

  /** Prefetches what `add` reads for `hashes`. */
  prefetch(hashes: Int32Array): void {
    this.#chains.prefetch(hashes, 0);
  }

  getOccurrence(id: number): number {
    return id === NO_ID ? 0 : this.#occurrences[id];
  }

  countRows(id: number): number {
    const occurrence = this.getOccurrence(id);
    return occurrence < 0 ? 1 : occurrence;
  }

  /** Adds `occurrence`, a row count or a negated row id, to `value`. Returns its id if it was absent, else `NO_ID`. */
  add(value: string, occurrence: number, hash: number = hashText(value)): number {
    let id = this.findId(value, hash);
    if (id === NO_ID) {
      id = this.values.length;
      this.values.append(value);
      this.#occurrences = ensureLength(this.#occurrences, id + 1);
      this.#chains.add(hash);
    } else if (this.#occurrences[id] === 0) this.#removedBytes -= BYTES_PER_VALUE + value.length;
    else {
      this.#occurrences[id] = this.countRows(id) + Math.max(occurrence, 1);
      return NO_ID;
    }
    this.#occurrences[id] = occurrence < MIN_INT32 ? 1 : occurrence;
    this.size++;
    this.characterCount += value.length;
    return id;
  }

  /** Removes `rowCount` rows of `value`. Returns true if they were its last. */
  remove(value: string, rowCount: number): boolean {
    const id = this.findId(value);
    if (this.getOccurrence(id) === 0) return false;
    if ((this.#occurrences[id] = Math.max(0, this.countRows(id) - rowCount)) > 0) return false;
    this.size--;
    this.characterCount -= value.length;
    this.#removedBytes += BYTES_PER_VALUE + value.length;
    return true;
  }
}
