/** Enough for every date of twenty years. */
const MAX_ENTRIES = 8192;
const MAX_KEY_LENGTH = 40;

/**
 * Caches the results of the pure function `compute` for short strings, such as the dates that repeat in a column. The
 * cache is an open-addressing table, since a Map takes twice as long to look up a new string.
 */
export function memoize<T>(compute: (text: string) => T): (text: string) => T {
  // It starts small, since a file may have a thousand columns.
  let table = createTable<T>(8);
  return (text) => {
    if (text.length > MAX_KEY_LENGTH) return compute(text);
    const { slots, keys, values } = table;
    let hash = 0;
    for (let index = 0; index < text.length; index++) {
      hash = Math.imul(hash ^ text.charCodeAt(index), 0x9e3779b1);
    }
    const mask = slots.length - 1;
    let slot = hash >>> 17 & mask;
    for (; slots[slot] > 0; slot = slot + 1 & mask) {
      if (keys[slots[slot] - 1] === text) return values[slots[slot] - 1];
    }

    const value = compute(text);
    values.push(value);
    slots[slot] = keys.push(text);
    if (keys.length * 4 === slots.length) table = createTable(Math.min(MAX_ENTRIES, keys.length * 32));
    return value;
  };
}

/** Each of `slots` is 0, or 1 more than an index of `keys` and `values`. */
function createTable<T>(capacity: number): { slots: Uint16Array; keys: string[]; values: T[] } {
  return { slots: new Uint16Array(capacity * 4), keys: [], values: [] };
}
