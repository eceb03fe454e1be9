import { type Name, parseName, type WordCounts } from "./name.ts";
import { normalize } from "./normalize.ts";
import { splitWords } from "./words.ts";

/** The parsed values of a column so small that every query is compared with all of them. It is immutable. */
export class NameList implements WordCounts {
  readonly #counts = new Map<string, number>();
  readonly names: Name[];
  readonly size: number;

  /** `values` must be distinct. */
  constructor(values: string[]) {
    this.size = values.length;
    for (const value of values) {
      for (const word of new Set(splitWords(normalize(value)))) this.#counts.set(word, this.count(word) + 1);
    }
    this.names = values.map((value) => parseName(value, this));
  }

  count(word: string): number {
    return this.#counts.get(word) ?? 0;
  }
}
