/** A cache entry that a `MemoryBudget` can drop. */
export interface Evictable {
  evict(): void;
}

/** Bounds the total size of cache entries that have different owners. It does not keep an entry alive. */
export class MemoryBudget {
  /** The size of each entry in bytes, least recently used first. */
  readonly #sizes = new Map<WeakRef<Evictable>, number>();
  readonly #references = new WeakMap<Evictable, WeakRef<Evictable>>();
  #totalBytes = 0;

  constructor(readonly maxBytes: number) {}

  /**
   * Records that `entry` was used and now takes `bytes`, then evicts the least recently used entries until the total
   * is within `maxBytes`. `entry` itself is kept whatever its size.
   */
  recordUse(entry: Evictable, bytes: number): void {
    const reference = this.#references.getOrInsertComputed(entry, () => new WeakRef(entry));
    this.#remove(reference);
    // Starting an iterator skips every deleted slot, so it is avoided while nothing must be evicted.
    while (this.#sizes.size > 0 && this.#totalBytes + bytes > this.maxBytes) {
      const [oldest] = this.#sizes.keys();
      this.#remove(oldest);
      oldest.deref()?.evict();
    }
    this.#sizes.set(reference, bytes);
    this.#totalBytes += bytes;
  }

  #remove(reference: WeakRef<Evictable>): void {
    this.#totalBytes -= this.#sizes.get(reference) ?? 0;
    this.#sizes.delete(reference);
  }
}
