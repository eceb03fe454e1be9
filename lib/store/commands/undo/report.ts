import { formatCount, formatValue, formatValueList, KardexError } from "../../../errors.ts";
import type { RequestContext } from "../../context.ts";
import type { Operation } from "../../operation.ts";
import { type OperationRecord, readOperations } from "../../changelog/operations.ts";
import type { UndoConflict } from "./conflict.ts";
import { withDetails } from "../../warning_details.ts";

/** More than this many would not fit a reply. */
const MAX_LISTED_SKIPS = 200;

/** What an undone operation had done to one sheet, and the undo reversed. The counts are of rows. */
export interface UndoneEntry {
  op: number;
  action: string;
  /** Null if the operation left nothing to reverse. */
  sheet: string | null;
  added: number;
  updated: number;
  deleted: number;
}

/** A cell, row, definition or whole operation that `on_conflict: "skip"` left as it is. */
export interface SkippedEntry {
  op: number;
  sheet: string | null;
  row_id: number | null;
  column: string | null;
  reason: string;
  /** The later operation that is in the way, and its actor. */
  later_op?: number;
  later_actor?: string;
}

interface RowCounts {
  added: number;
  deleted: number;
  updatedIds: Set<number>;
}

/** Collects what an undo reversed and skipped, for its reply. */
export class UndoReport {
  readonly #countsByOp = new Map<number, Map<number, RowCounts>>();
  readonly #skipped: { op: number; sheetId: number | null; conflict: UndoConflict }[] = [];
  #skippedCount = 0;
  readonly #skippedOps = new Set<number>();
  /** Rows that stay out of the table because another operation also removed them. */
  readonly unrestoredRowIds: number[] = [];

  /** Returns the counts of what `op` had done to the sheet, and lists that pair in the reply. */
  getCounts(op: number, sheetId: number): RowCounts {
    return this.#countsByOp.getOrInsertComputed(op, () => new Map())
      .getOrInsertComputed(sheetId, () => ({ added: 0, deleted: 0, updatedIds: new Set() }));
  }

  addSkipped(op: number, sheetId: number | null, conflict: UndoConflict): void {
    this.#skippedOps.add(op);
    if (this.#skippedCount++ < MAX_LISTED_SKIPS) this.#skipped.push({ op, sheetId, conflict });
  }

  /** `requested` are the operations to undo, newest first. */
  async serialize(
    { tx, catalog, request }: Operation,
    requested: readonly OperationRecord[],
  ): Promise<{ undone: UndoneEntry[]; skipped: SkippedEntry[]; warnings: string[] }> {
    const undone = requested.flatMap(({ op, action }): UndoneEntry[] => {
      const counts = this.#countsByOp.get(op);
      if (!counts) {
        return this.#skippedOps.has(op)
          ? []
          : [{ op, action, sheet: null, added: 0, updated: 0, deleted: 0 }];
      }
      return Array.from(counts, ([sheetId, { added, deleted, updatedIds }]) => (
        { op, action, sheet: catalog.get(sheetId).slug, added, updated: updatedIds.size, deleted }
      ));
    });
    const later = await readOperations(
      tx,
      this.#skipped.flatMap(({ conflict }) => conflict.details.laterOp ?? []),
    );
    const skipped = this.#skipped.map(({ op, sheetId, conflict: { reason, details } }): SkippedEntry => ({
      op,
      sheet: sheetId === null ? null : catalog.get(sheetId).slug,
      row_id: details.rowId ?? null,
      column: details.column ?? null,
      reason,
      ...(details.laterOp && { later_op: details.laterOp, later_actor: later.get(details.laterOp)?.actor }),
    }));
    return { undone, skipped, warnings: this.#getWarnings(request, undone) };
  }

  #getWarnings(request: RequestContext, undone: readonly UndoneEntry[]): string[] {
    const warnings: string[] = [];
    const emptyOps = undone.filter(({ sheet }) => sheet === null).map(({ op }) => op);
    if (emptyOps.length > 0) {
      const subject = emptyOps.length === 1 ? "Operation" : "Operations";
      warnings.push(`${subject} ${formatValueList(emptyOps)} left nothing to reverse.`);
    }
    if (this.#skippedCount > 0) {
      const listed = this.#skippedCount > MAX_LISTED_SKIPS ? `the first ${MAX_LISTED_SKIPS}` : "them";
      warnings.push(
        withDetails(
          request,
          `${formatCount(this.#skippedCount, "change")} could not be reversed; skipped lists ${listed}.`,
          { reason: "changes_skipped", changeCount: this.#skippedCount },
        ),
      );
    }
    const ids = this.unrestoredRowIds;
    if (ids.length > 0) {
      warnings.push(
        withDetails(
          request,
          `${formatCount(ids.length, "row")} (_id ${
            formatValueList(ids)
          }) cannot come back yet: another operation ` +
            "deleted it too, or its append has been undone. Undo that operation as well.",
          { reason: "rows_not_restored", rowCount: ids.length },
        ),
      );
    }
    return warnings;
  }
}

/** Returns the error for a `conflict` that arose while undoing `requestedOp`. */
export async function toConflictError(
  { tx, catalog }: Operation,
  requestedOp: number,
  { message, reason, details: { sheetId, rowId, column, laterOp } }: UndoConflict,
): Promise<KardexError> {
  const later = laterOp === undefined ? undefined : (await readOperations(tx, [laterOp])).get(laterOp);
  const cause = later
    ? `operation ${later.op} (${later.action} by ${formatValue(later.actor)}) has since ${message}`
    : message;
  return new KardexError(
    "conflict",
    `Operation ${requestedOp} cannot be undone: ${cause}. Undo the later work first, keep it with ` +
      'on_conflict: "skip", or correct the values directly.',
    {
      reason,
      rowId,
      column,
      data: {
        op: requestedOp,
        ...(sheetId && { sheet: catalog.get(sheetId).slug }),
        ...(later && { later_op: later.op }),
      },
    },
  );
}
