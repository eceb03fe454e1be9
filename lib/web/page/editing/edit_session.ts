/** The write queue and the unsaved edits of one sheet. They outlive the grid, so navigation loses no input. */
import { signal } from "@preact/signals";
import type { CellValue } from "../../../values/mod.ts";
import { type Column, isEqual } from "../format.ts";
import { type Row, toRow } from "../grid/rows.ts";
import type { Position } from "../grid/selection.ts";
import { type ApiError, getVisibleWarnings, toApiError } from "../reply.ts";
import { fetchFullRow } from "../sheet/reads.ts";
import { showErrorToast, showToast } from "../toasts.tsx";
import { recordWrite, showWriteToast } from "../undo/history.ts";
import { trackUnsavedInput } from "../unsaved.ts";
import type { SheetSchema } from "../../schema.ts";
import { callWriteTool, type WriteResult } from "../writes.ts";
import { parseDraft } from "./drafts.ts";
import { type CellDraft, isSameCell, OwnEdits } from "./own_edits.ts";

export interface CellEdit extends CellDraft {
  position: Position;
  /** Whether the edit started by typing over the cell. */
  isTyped: boolean;
  /** Why the value was not saved. */
  error?: ApiError;
  /** The row after another writer changed this cell. The value was not saved. */
  conflictingRow?: Row;
}

const sessionsBySheetId = new Map<number, EditSession>();

export function getEditSession(schema: SheetSchema): EditSession {
  const session = sessionsBySheetId.get(schema.id) ?? new EditSession(schema);
  sessionsBySheetId.set(schema.id, session);
  session.schema = schema;
  return session;
}

export class EditSession {
  readonly ownEdits = new OwnEdits();
  /** Oldest first. */
  readonly unsavedEdits = signal<CellEdit[]>([]);
  /** Set while the sheet's grid is mounted. */
  onRowSaved?: (row: Row) => void;
  #queue = Promise.resolve();
  #queuedCount = 0;

  constructor(public schema: SheetSchema) {
    trackUnsavedInput(() => this.#queuedCount > 0 || this.unsavedEdits.peek().length > 0);
  }

  /** Runs `task` after all earlier ones, so that writes reach the server in the order in which they were made. */
  enqueue(task: () => Promise<void>): void {
    this.#queuedCount++;
    this.#queue = this.#queue.then(task).catch(showErrorToast).finally(() => this.#queuedCount--);
  }

  /** Queues `edit` if it changes its cell. If it then fails, it is added to `unsavedEdits`. */
  submit(edit: CellEdit): void {
    this.discard(edit);
    if (edit.draft === this.ownEdits.getExpectedDraft(edit.row, edit.column)) return;
    this.ownEdits.addPending(edit);
    this.enqueue(async () => {
      const savedRow = await this.#saveCell(edit, this.ownEdits.getLatestRow(edit.row, edit.column))
        .catch((error) => this.keepUnsaved({ ...edit, error: toApiError(error) }));
      this.ownEdits.completePending(savedRow);
      if (savedRow) this.onRowSaved?.(savedRow);
    });
  }

  keepUnsaved(edit: CellEdit): undefined {
    this.discard(edit);
    this.unsavedEdits.value = [...this.unsavedEdits.peek(), edit];
    if (!this.onRowSaved) this.announceUnsaved();
  }

  /** Removes the unsaved edit of `cell`, if there is one. */
  discard(cell: { row: Row; column: Column }): void {
    this.unsavedEdits.value = this.unsavedEdits.peek().filter((edit) => !isSameCell(edit, cell));
  }

  /** Tells the user of any unsaved edits, for when the grid that displays them is not mounted. */
  announceUnsaved(): void {
    const [edit] = this.unsavedEdits.peek();
    if (!edit) return;
    showToast({
      text: `“${edit.draft}” is not saved in ${this.schema.name}. The edit is kept for when you return.`,
      isError: true,
      action: { label: "Discard", run: () => this.unsavedEdits.value = [] },
    });
  }

  /** Writes `edit` if its cell still has the value in `expectedRow`. Returns the saved row, if there is one. */
  async #saveCell(edit: CellEdit, expectedRow: Row): Promise<Row | undefined> {
    const { slug: sheet } = this.schema;
    const { name } = edit.column;
    try {
      const reply = await callWriteTool<WriteResult & { row: Record<string, CellValue> }>(
        "kardex_update_row",
        {
          sheet,
          id: expectedRow.id,
          values: { [name]: parseDraft(edit.draft, edit.column) },
          expected_version: expectedRow.version,
        },
      );
      if (reply.data.op === null) return void showWriteToast("", reply);
      recordWrite(sheet, reply.data.op);
      // A later edit of the cell replaces an earlier one that failed.
      this.discard(edit);
      for (const text of getVisibleWarnings(reply)) showToast({ text });
      return toRow(Object.entries(reply.data.row), reply);
    } catch (thrown) {
      const error = toApiError(thrown);
      if (error.fields.code !== "conflict" || !error.data.row) throw error;
      const cells = Object.entries(error.data.row as Record<string, CellValue>);
      const currentRow = await fetchFullRow(sheet, toRow(cells, error));
      // Another writer's change to a different cell of the row is no conflict.
      if (isEqual(currentRow.cells.get(name), expectedRow.cells.get(name))) {
        return this.#saveCell(edit, currentRow);
      }
      return this.keepUnsaved({ ...edit, conflictingRow: currentRow });
    }
  }
}
