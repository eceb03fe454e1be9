import { HashTable, PREFETCH_COUNT } from "./hash_table.ts";
import { EMPTY_ARRAY, ensureLength } from "./typed_arrays.ts";

export const NO_ID = -1;

/** Groups consecutive ids, from 0, by hash. Each group is a linked list, from its highest id down. */
export class HashChains {
  /** Both hold an id plus 1, so that 0 means none. */
  readonly #lastIds = new HashTable();
  #previousIds = EMPTY_ARRAY;
  #size = 0;

  get bytes(): number {
    return this.#lastIds.bytes + this.#previousIds.byteLength;
  }

  get size(): number {
    return this.#size;
  }

  /** As `HashTable.reserve`. */
  reserve(size: number): void {
    this.#lastIds.reserve(size);
    this.#previousIds = ensureLength(this.#previousIds, size);
  }

  /** As `HashTable.prefetch`. */
  prefetch(hashes: Int32Array, start: number): void {
    this.#lastIds.prefetch(hashes, start);
  }

  /** Adds the next id to the group of `hash`. */
  add(hash: number): void {
    const id = this.#size++;
    this.#previousIds = ensureLength(this.#previousIds, this.#size);
    this.#previousIds[id] = this.#lastIds.set(hash, id + 1);
  }

  addAll(hashes: Int32Array): void {
    for (let index = 0; index < hashes.length; index++) {
      if (index % PREFETCH_COUNT === 0) this.prefetch(hashes, index);
      this.add(hashes[index]);
    }
  }

  /** Returns the highest id of `hash`, or `NO_ID`. */
  getLastId(hash: number): number {
    return this.#lastIds.get(hash) - 1;
  }

  /** Returns the id before `id` in its group, or `NO_ID`. */
  getPreviousId(id: number): number {
    return this.#previousIds[id] - 1;
  }

  /** Returns `id` and the lower ids of its group, in ascending order. */
  listIds(id: number): number[] {
    const ids: number[] = [];
    for (; id !== NO_ID; id = this.getPreviousId(id)) ids.push(id);
    return ids.reverse();
  }

  /** Yields each group of two or more ids. */
  *iterateCollisions(): Generator<number[]> {
    const isListed = new Uint8Array(this.#size);
    for (let id = this.#size - 1; id >= 0; id--) {
      if (isListed[id] || this.getPreviousId(id) === NO_ID) continue;
      const ids = this.listIds(id);
      for (const member of ids) isListed[member] = 1;
      yield ids;
    }
  }
}
