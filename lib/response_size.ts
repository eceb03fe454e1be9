/** The size limit of a tool's response, and the one way to find out how much of a list fits in it. */
import { Buffer } from "node:buffer";

/** What the common MCP clients accept. */
export const MAX_RESPONSE_BYTES = 40_000;
/** The budget for a list that cannot be paged, and that shares a response with other data. */
export const MAX_EMBEDDED_LIST_BYTES = 28_000;

/** Returns `value` as JSON, or undefined if the text would exceed the maximum length of a string. */
export function tryStringify(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Returns the size of `value` as JSON, in bytes of UTF-8. */
export function getJsonSize(value: unknown): number {
  const text = tryStringify(value ?? null);
  return text === undefined ? Infinity : Buffer.byteLength(text);
}

/** Returns how many leading `items` fit in `maxBytes` as the elements of a JSON array. */
export function countFittingItems(items: readonly unknown[], maxBytes: number): number {
  let count = 0;
  for (let bytes = 0; count < items.length && (bytes += getJsonSize(items[count]) + 1) <= maxBytes;) count++;
  return count;
}
