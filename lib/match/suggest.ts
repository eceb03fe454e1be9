import { NameIndex } from "./name_index.ts";
import { normalize } from "./normalize.ts";
import type { Resolution } from "./resolution.ts";
import { computeEditCost } from "./edit_distance.ts";

const MAX_SUGGESTIONS = 5;

function buildIndex(values: Iterable<string>): NameIndex {
  const index = new NameIndex();
  for (const value of values) index.add(value);
  return index;
}

/** Resolves `query` against a short list of `values`, such as sheet names. */
export function resolveAmong(query: string, values: Iterable<string>): Resolution {
  return buildIndex(values).resolve(query);
}

/** Tests whether one of `a` and `b` contains the other, or at most about a third of their letters differ. */
function isLooselySimilar(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  if (short.length >= 3 ? long.includes(short) : short !== "" && long.startsWith(short)) return true;
  return long.length > 1 && computeEditCost(a, b, Math.max(1, long.length / 3)) !== Infinity;
}

/** Returns up to five of `values` that are similar to `query`, best first, for an error's suggestions. */
export function suggestSimilar(query: string, values: Iterable<string>): string[] {
  const index = buildIndex(values);
  const suggestions = new Set(index.resolve(query, MAX_SUGGESTIONS).candidates.map(({ value }) => value));
  const normalized = normalize(query);
  for (const [value] of index.entries()) {
    if (suggestions.size < MAX_SUGGESTIONS && isLooselySimilar(normalized, normalize(value))) {
      suggestions.add(value);
    }
  }
  return [...suggestions];
}

/** An error's suggestions, or the rejected `text` with the `options` from which to choose them. */
export type Alternatives = string[] | { text: string; options: readonly string[] };

export function listSuggestions(alternatives: Alternatives): string[] {
  return Array.isArray(alternatives) ? alternatives : suggestSimilar(alternatives.text, alternatives.options);
}
