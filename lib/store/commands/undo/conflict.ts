import { KardexError } from "../../../errors.ts";

export interface ConflictDetails {
  sheetId?: number;
  rowId?: number;
  /** The column's name. */
  column?: string;
  /** The operation that is in the way. The description is then what it "has since" done. */
  laterOp?: number;
}

/** Why a change cannot be reversed. `on_conflict` decides whether it fails the undo or is listed as skipped. */
export class UndoConflict extends Error {
  constructor(readonly reason: string, description: string, readonly details: ConflictDetails = {}) {
    super(description);
  }
}

/** Runs a schema mutation. A rule that rejects it does so before anything is written, and becomes a conflict. */
export async function runSchemaMutation<T>(mutate: () => Promise<T>): Promise<T> {
  try {
    return await mutate();
  } catch (error) {
    const isRuleViolation = error instanceof KardexError && error.reason !== "internal_error" &&
      ["conflict", "validation", "refused"].includes(error.code);
    if (!isRuleViolation) throw error;
    throw new UndoConflict(error.reason ?? "schema_rule", error.message.replace(/\.$/, ""), {
      column: error.column,
    });
  }
}
