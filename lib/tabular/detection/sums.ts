/** The arithmetic of totals: running sums, and how unlikely it is that an amount equals a sum by chance. */
import type { GridRow } from "../grid.ts";
import type { TableProfile } from "./table_profile.ts";

/** The matching digits that prove a sum of three or more terms at the edge of a table. */
export const MIN_EVIDENCE = 1.7;

/** The sums of consecutive records. The arrays are indexed like `TableProfile.amounts`. */
export class RunningSums {
  rowCount = 0;
  readonly sums: number[];
  /** The number of non-zero amounts in each sum. */
  readonly termCounts: number[];

  constructor(private readonly profile: TableProfile) {
    this.sums = profile.amounts.map(() => 0);
    this.termCounts = profile.amounts.map(() => 0);
  }

  /** Adds the amounts of `row`, and raises `maximums` to their absolute values. */
  add(row: GridRow, maximums?: number[]): this {
    for (let index = 0; index < this.sums.length; index++) {
      const amount = this.profile.getAmount(row, index);
      if (!amount) continue;
      this.sums[index] += amount;
      this.termCounts[index]++;
      if (maximums) maximums[index] = Math.max(maximums[index], Math.abs(amount));
    }
    this.rowCount++;
    return this;
  }

  /** Returns the sums of the rows that are not in `earlier`, divided by `divisor`. */
  subtract(earlier: RunningSums, divisor = 1): RunningSums {
    const difference = new RunningSums(this.profile);
    difference.rowCount = this.rowCount - earlier.rowCount;
    this.sums.forEach((sum, index) => {
      difference.sums[index] = (sum - earlier.sums[index]) / divisor;
      difference.termCounts[index] = this.termCounts[index] - earlier.termCounts[index];
    });
    return difference;
  }

  clone(): RunningSums {
    return this.subtract(new RunningSums(this.profile));
  }

  /** Compares the amounts of `row` with these sums. With over two rows, they may differ by `relativeTolerance`. */
  match(row: GridRow, relativeTolerance = 0): SumMatch {
    const match = { ...NO_MATCH, rowCount: this.rowCount };
    const amounts = this.profile.getAmounts(row);
    amounts.forEach((amount, index) => {
      // In a column that numbers the rows, 1 and 2 add up to 3 by chance.
      if (!amount || (amount === 3 && this.rowCount === 2 && amounts.length > 1)) return;
      const [sum, termCount] = [this.sums[index], this.termCounts[index]];
      const tolerance = Math.max(
        getRoundingTolerance(amount, this.rowCount, 1),
        this.rowCount > 2 ? Math.abs(amount) * relativeTolerance : 0,
      );
      const digits = countMatchingDigits(amount, sum, termCount, this.profile.steps[index]);
      if (digits > 0 || Math.abs(amount - sum) <= tolerance) match.columnCount++;
      // A column that repeats another's amount adds no evidence.
      if (digits === 0 || termCount < 2 || amounts.indexOf(amount) < index) return;
      match.evidence += digits;
      match.termCount = Math.max(match.termCount, termCount);
    });
    return match;
  }
}

export interface SumMatch {
  rowCount: number;
  /** The number of columns in which the amount equals the sum. */
  columnCount: number;
  /** The matching digits of all sums of several terms. The odds of a chance match are about 1 in 10 ** evidence. */
  evidence: number;
  /** The largest number of terms in one of those sums. */
  termCount: number;
}

export const NO_MATCH: SumMatch = { rowCount: 0, columnCount: 0, evidence: 0, termCount: 0 };

/**
 * Returns the number of decimal digits to which `amount` equals `sum`, or 0 if they differ by more than rounding.
 * Digits are counted in multiples of `step`, since amounts such as 64, 128 and 256 add up as easily as 1, 2 and 4.
 */
export function countMatchingDigits(amount: number, sum: number, termCount: number, step: number): number {
  const error = Math.abs(amount - sum);
  if (amount === 0 || error > getRoundingTolerance(amount, termCount, step)) return 0;
  return Math.max(0, Math.log10(Math.abs(amount) / (step + 2 * error)));
}

/** Returns how far `amount` may be from a sum of `termCount` terms that were each rounded to a multiple of `step`. */
export function getRoundingTolerance(amount: number, termCount: number, step: number): number {
  const size = Math.abs(amount);
  return Math.min(termCount * step / 2, size * 0.002) + size * 1e-9;
}
