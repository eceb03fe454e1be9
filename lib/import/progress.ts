import type { RequestContext } from "../store/context.ts";

/** The share of an import's time that the first pass takes, without and with speculative loading. */
const READING_SHARE = 0.3;
const READING_AND_LOADING_SHARE = 0.95;

/** Reports an import's progress as a whole percentage that never decreases. */
export class ImportProgress {
  isLoadingWhileReading = false;
  #percent = 0;
  /** The percentage at which the current pass began. Each pass takes a share of the remainder. */
  #passStart = 0;
  #fractionRead = 0;
  #expectedRowCount = 0;
  #loadedRowCount = 0;

  constructor(private readonly listener: RequestContext["progress"]) {}

  readonly reportRead = (fraction: number): void => {
    if (this.#loadedRowCount > 0) return;
    if (fraction < this.#fractionRead) this.#passStart = this.#percent;
    this.#fractionRead = fraction;
    this.#report(
      fraction * (this.isLoadingWhileReading ? READING_AND_LOADING_SHARE : READING_SHARE),
      "Reading the file",
    );
  };

  expectRows(rowCount: number): void {
    this.#expectedRowCount = rowCount;
  }

  addRows(rowCount: number): void {
    if (this.#loadedRowCount === 0) this.#passStart = this.#percent;
    this.#loadedRowCount += rowCount;
    this.#report(
      this.#loadedRowCount / this.#expectedRowCount,
      `${this.#loadedRowCount} of ${this.#expectedRowCount} rows`,
    );
  }

  #report(shareOfRemainder: number, message: string): void {
    const percent = Math.min(100, Math.floor(this.#passStart + shareOfRemainder * (100 - this.#passStart)));
    if (percent > this.#percent) this.listener?.(this.#percent = percent, 100, message);
  }
}
