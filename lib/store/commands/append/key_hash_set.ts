import type { Key } from "../../sheets/keys.ts";

const SLOTS_PER_KEY = 1.4;

/**
 * An open-addressing set of 53-bit key hashes, which also records the keys that were added twice. It takes about
 * 12 bytes a key, whatever their length. A hash collision costs only an unnecessary lookup.
 */
export class KeyHashSet {
  readonly #hashes: Float64Array;
  readonly #repeatFlags: Uint8Array;
  /** Random, so that a file cannot be crafted to collide. */
  readonly #seeds = crypto.getRandomValues(new Int32Array(2));
  #remainingCapacity: number;

  constructor(maxKeyCount: number) {
    this.#remainingCapacity = maxKeyCount;
    this.#hashes = new Float64Array(Math.ceil(maxKeyCount * SLOTS_PER_KEY) + 1);
    this.#repeatFlags = new Uint8Array(this.slotCount);
  }

  get slotCount(): number {
    return this.#hashes.length;
  }

  /** Ignores keys past `maxKeyCount`, since probing a full table would not end. */
  add(key: Key): void {
    if (this.#remainingCapacity-- <= 0) return;
    const hash = this.#hashKey(key);
    const slot = this.#probe(hash);
    if (this.#hashes[slot] === hash) this.#repeatFlags[slot] = 1;
    this.#hashes[slot] = hash;
  }

  /** Returns the slot of `key`, or -1 if it is not in the set. */
  findSlot(key: Key | null): number {
    if (key === null) return -1;
    const slot = this.#probe(this.#hashKey(key));
    return this.#hashes[slot] === 0 ? -1 : slot;
  }

  isRepeated(slot: number): boolean {
    return this.#repeatFlags[slot] === 1;
  }

  /** Returns the slot that holds `hash`, or the empty slot where it belongs. */
  #probe(hash: number): number {
    const hashes = this.#hashes;
    let slot = Math.floor(hash / 2 ** 21) % hashes.length;
    while (hashes[slot] !== 0 && hashes[slot] !== hash) slot = (slot + 1) % hashes.length;
    return slot;
  }

  /** Never returns 0, which marks an empty slot. */
  #hashKey(key: Key): number {
    const text = String(key);
    let [high, low] = [this.#seeds[0], this.#seeds[1]];
    for (let index = 0; index < text.length; index++) {
      high = Math.imul(high ^ text.charCodeAt(index), 0x9e3779b1);
      high ^= high >>> 15;
      low = Math.imul(low ^ text.charCodeAt(index), 0x85ebca6b);
      low ^= low >>> 13;
    }
    return (high >>> 0) * 2 ** 21 + (low >>> 11) || 1;
  }
}
