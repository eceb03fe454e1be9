import { computeSha256 } from "../../hash.ts";
import { KardexError } from "../../errors.ts";
import { isPlainObject, MAX_JSON_DEPTH } from "../../values/parsing/json.ts";

/** Returns a SHA-256 hash of `value` that does not depend on the order of its keys. Saved hashes make it part of the format. */
export function hashJson(value: unknown): string {
  try {
    return computeSha256(JSON.stringify(value, sortKeys));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new KardexError(
      "validation",
      `The arguments are nested too deeply; the limit for JSON is ${MAX_JSON_DEPTH} levels.`,
      { reason: "json_too_deep" },
    );
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  return isPlainObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1))
    : value;
}
