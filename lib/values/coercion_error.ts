import type { Alternatives } from "../match/suggest.ts";

/** A value that a column type rejects. The message continues a sentence whose subject is the value. */
export class CoercionError extends Error {
  override readonly name = "CoercionError";

  /** `listSuggestions` reads `alternatives`. Calling the matcher here would add it to the page's bundle. */
  constructor(message: string, readonly alternatives: Alternatives = []) {
    super(message);
  }
}

/** Returns the result of `coerce`, or undefined if it throws a `CoercionError`. */
export function tryCoerce<T>(coerce: () => T): T | undefined {
  try {
    return coerce();
  } catch (error) {
    if (error instanceof CoercionError) return undefined;
    throw error;
  }
}
