import { KardexError } from "../errors.ts";

/** Creates the error for a fault at `offset`, the index from 0 into the expression's text. Positions count from 1. */
export function createExpressionError(
  offset: number,
  reason: string,
  problem: string,
  suggestions?: string[],
): KardexError {
  const position = offset + 1;
  return new KardexError("validation", `at position ${position}, ${problem}.`, {
    reason,
    suggestions,
    data: { position },
  });
}

export function createTypeError(offset: number, problem: string, suggestions?: string[]): KardexError {
  return createExpressionError(offset, "type_mismatch", problem, suggestions);
}
