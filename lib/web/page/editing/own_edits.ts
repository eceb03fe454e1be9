/** Records this tab's cell edits, which the cached rows may not reflect yet, so that they are not taken for conflicts. */
import type { Column } from "../format.ts";
import type { Row } from "../grid/rows.ts";
import { toDraft } from "./drafts.ts";

export interface CellDraft {
  /** The row as it was displayed when the edit started. */
  row: Row;
  column: Column;
  draft: string;
}

export function isSameCell(a: Omit<CellDraft, "draft">, b: Omit<CellDraft, "draft">): boolean {
  return a.row.id === b.row.id && a.column.name === b.column.name;
}

export class OwnEdits {
  readonly #pending: CellDraft[] = [];
  /** By cell, the row that the last edit of that cell returned. */
  readonly #savedRows = new Map<string, Row>();
  /** The row versions that these edits created. */
  readonly #versions = new Set<string>();

  addPending(edit: CellDraft): void {
    this.#pending.push(edit);
  }

  /** Completes the oldest pending edit. `savedRow` is absent if nothing was written. */
  completePending(savedRow?: Row): void {
    const { row, column } = this.#pending.shift()!;
    if (!savedRow) return;
    this.#savedRows.set(`${row.id} ${column.name}`, savedRow);
    this.#versions.add(`${row.id} ${savedRow.version}`);
  }

  /** Returns `row`, or its later version if this tab has since written its cell in `column`. */
  getLatestRow(row: Row, column: Column): Row {
    const savedRow = this.#savedRows.get(`${row.id} ${column.name}`);
    return savedRow && savedRow.version > row.version ? savedRow : row;
  }

  /** Returns the text that the cell will have once the pending edits are saved. */
  getExpectedDraft(row: Row, column: Column): string {
    return this.#pending.findLast((edit) => isSameCell(edit, { row, column }))?.draft ??
      toDraft(this.getLatestRow(row, column).cells.get(column.name), column);
  }

  /** Returns the version that the row has now, if no other writer has changed it. */
  getExpectedVersion({ id, version }: Row): number {
    while (this.#versions.has(`${id} ${version + 1}`)) version++;
    return version;
  }
}
