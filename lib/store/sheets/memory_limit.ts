import { KardexError } from "../../errors.ts";

const MAX_CHARACTERS = 500_000_000;
/** The estimated memory of a cell, apart from its text. */
const CELL_OVERHEAD_CHARACTERS = 50;

/** Bounds the computed cells that a write holds until it stores them. */
export class MemoryLimit {
  #characterCount = 0;

  /** `subject` names the cells in the error message. */
  constructor(readonly subject: string) {}

  /** Throws if `cell` passes the limit. */
  addCell(cell: unknown): void {
    this.#characterCount += CELL_OVERHEAD_CHARACTERS + (typeof cell === "string" ? cell.length : 0);
    if (this.#characterCount <= MAX_CHARACTERS) return;
    throw new KardexError(
      "refused",
      `${this.subject} pass the limit of 1 GB of memory. Write fewer rows at a time.`,
      {
        reason: "memory_limit",
      },
    );
  }
}
