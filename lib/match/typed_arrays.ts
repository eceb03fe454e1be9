export const EMPTY_ARRAY: Int32Array<ArrayBuffer> = new Int32Array(0);

/** Returns `array` if it has at least `length` elements, and otherwise a larger, zero-filled replacement. */
export function ensureLength(array: Int32Array<ArrayBuffer>, length: number): Int32Array<ArrayBuffer> {
  if (length <= array.length) return array;
  const larger = new Int32Array(Math.max(length, 2 * array.length, 16));
  larger.set(array);
  return larger;
}
