const INITIAL_SLOT_COUNT = 8;
/** The number of hashes that are worth prefetching together. */
export const PREFETCH_COUNT = 128;
/** Storing the prefetched values keeps the compiler from removing their loads. */
const prefetchSink = new Int32Array(1);

/**
 * Maps well-mixed 32-bit hashes to nonzero integers by linear probing. With a million entries, a lookup misses the CPU
 * cache once, where a `Map` misses it several times.
 */
export class HashTable {
  /** Pairs of a hash and a value. A slot whose value is 0 is free. */
  #slots = new Int32Array(2 * INITIAL_SLOT_COUNT);
  #size = 0;

  get bytes(): number {
    return this.#slots.byteLength;
  }

  /** Returns the value of `hash`, or 0 if it has none. */
  get(hash: number): number {
    return this.#slots[this.#findSlot(hash) + 1];
  }

  /**
   * Loads the slots of the next `PREFETCH_COUNT` of `hashes`, from index `start`, into the CPU cache. Independent loads overlap, so this
   * takes much less time than the misses that it saves.
   */
  prefetch(hashes: Int32Array, start: number): void {
    const end = Math.min(start + PREFETCH_COUNT, hashes.length);
    const slots = this.#slots;
    const mask = slots.length - 1;
    let bits = 0;
    for (let index = start; index < end; index++) bits |= slots[hashes[index] << 1 & mask];
    prefetchSink[0] = bits;
  }

  /** Sets the value of `hash`, and returns its previous one. A `value` of 0 removes the entry. */
  set(hash: number, value: number): number {
    return this.#writeSlot(this.#findSlot(hash), hash, value);
  }

  /** Adds `delta` to the value of `hash`. */
  add(hash: number, delta: number): void {
    const index = this.#findSlot(hash);
    this.#writeSlot(index, hash, this.#slots[index + 1] + delta);
  }

  #writeSlot(index: number, hash: number, value: number): number {
    const slots = this.#slots;
    const previous = slots[index + 1];
    slots[index] = hash;
    slots[index + 1] = value;
    if (previous !== 0 && value === 0) this.#rehashAfterRemoval(index);
    else if (previous === 0 && value !== 0 && ++this.#size * 3 > slots.length) this.reserve(this.#size);
    return previous;
  }

  #findSlot(hash: number): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let index = hash << 1 & mask;
    while (slots[index + 1] !== 0 && slots[index] !== hash) index = index + 2 & mask;
    return index;
  }

  /** Reinserts the entries that follow `freedIndex`, because probing stops at a free slot. */
  #rehashAfterRemoval(freedIndex: number): void {
    const slots = this.#slots;
    const mask = slots.length - 1;
    this.#size--;
    for (let index = freedIndex + 2 & mask; slots[index + 1] !== 0; index = index + 2 & mask) {
      const value = slots[index + 1];
      slots[index + 1] = 0;
      this.#insert(slots[index], value);
    }
  }

  /** Makes room for `size` entries. Rehashing a large table blocks the thread, so call it while there are few. */
  reserve(size: number): void {
    const oldSlots = this.#slots;
    if (size * 3 <= oldSlots.length) return;
    // Writing new memory in order maps it several times faster than the reads and writes of probing do.
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(size * 3))).fill(0);
    for (let index = 0; index < oldSlots.length; index += 2) {
      if (oldSlots[index + 1] !== 0) this.#insert(oldSlots[index], oldSlots[index + 1]);
    }
  }

  #insert(hash: number, value: number): void {
    const index = this.#findSlot(hash);
    this.#slots[index] = hash;
    this.#slots[index + 1] = value;
  }
}
