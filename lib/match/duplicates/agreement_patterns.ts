import { type AgreementLevel, DIFFERENT, MISSING, PARTIAL } from "./field.ts";

const [AGREES, OVERLAPS, DIFFERS, BLANK] = "=~x.";
/**
 * The maximum ratio, among duplicates, of the pairs in which a column differs or overlaps to those in which it agrees.
 */
const ERROR_ODDS: Record<string, number> = { [DIFFERS]: 0.5, [OVERLAPS]: 2 };
/** The number of pairs that may differ or overlap in a column even if no pair agrees in it. */
const PSEUDO_COUNTS: Record<string, number> = { [DIFFERS]: 0.1, [OVERLAPS]: 2 };
/** Duplicates may always differ in this many columns, such as an id and a creation time. */
const METADATA_COLUMN_COUNT = 2;

/**
 * Bounds the evidence of correlated columns, such as street, town and postcode. For a pair that differs in a column,
 * it counts the otherwise identical patterns in which that column agrees. These are frequent for duplicates, and rare
 * for neighbors or for one customer's orders.
 */
export class AgreementPatterns {
  readonly #counts = new Map<string, number>();
  readonly #maxLogOdds = new Map<string, number>();

  /** `isNameColumn` tells for each column whether it is part of the record's name. */
  constructor(private readonly isNameColumn: boolean[]) {}

  toPattern(levels: AgreementLevel[]): string {
    return levels.map((level, index) => {
      if (level === MISSING) return BLANK;
      if (level === DIFFERENT) return DIFFERS;
      return level === PARTIAL && this.isNameColumn[index] ? OVERLAPS : AGREES;
    }).join("");
  }

  add(pattern: string): void {
    this.#counts.set(pattern, this.#count(pattern) + 1);
  }

  #count(pattern: string): number {
    return this.#counts.get(pattern) ?? 0;
  }

  /** Returns the highest log odds that a pair with `pattern` can have. Call it only after every pair has been added. */
  getMaxLogOdds(pattern: string): number {
    let maxLogOdds = this.#maxLogOdds.get(pattern);
    if (maxLogOdds === undefined) {
      const share = this.#estimateMaxDuplicates(pattern) / (this.#count(pattern) + 1);
      this.#maxLogOdds.set(pattern, maxLogOdds = share < 1 ? Math.log(share / (1 - share)) : Infinity);
    }
    return maxLogOdds;
  }

  #estimateMaxDuplicates(pattern: string): number {
    const nameBounds: number[] = [];
    const otherBounds: number[] = [];
    [...pattern].forEach((symbol, index) => {
      if (symbol === AGREES || symbol === BLANK) return;
      const countWith = (other: string): number =>
        this.#count(pattern.slice(0, index) + other + pattern.slice(index + 1));
      const agreeing = countWith(AGREES) + (symbol === DIFFERS ? countWith(OVERLAPS) : 0);

      if (this.isNameColumn[index]) nameBounds.push(agreeing * ERROR_ODDS[symbol] + PSEUDO_COUNTS[symbol]);
      else otherBounds.push(agreeing * ERROR_ODDS[symbol] + PSEUDO_COUNTS[OVERLAPS]);
    });
    return Math.min(...nameBounds, otherBounds.sort((a, b) => a - b)[METADATA_COLUMN_COUNT] ?? Infinity);
  }
}
