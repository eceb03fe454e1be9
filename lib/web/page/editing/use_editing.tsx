/** Implements the grid's edits for a sheet. */
import type { Signal } from "@preact/signals";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { SheetSchema } from "../../schema.ts";
import { type Column, findColumnType } from "../format.ts";
import { assertRowLimit, getSelectedRows } from "../grid/clipboard.ts";
import type { CellOverlay, Editing } from "../grid/input.ts";
import type { RowCache } from "../grid/row_cache.ts";
import type { Row } from "../grid/rows.ts";
import { getArea, moveSelection, selectCell, type Selection, type Step } from "../grid/selection.ts";
import { useLatest } from "../hooks.ts";
import { createPageError } from "../reply.ts";
import { fetchFullRow } from "../sheet/reads.ts";
import { showErrorToast } from "../toasts.tsx";
import { redoLastUndo, undoLastWrite } from "../undo/history.ts";
import { openAddRowDialog } from "./add_row.tsx";
import { CellEditor } from "./cell_editor.tsx";
import { type CellEdit, getEditSession } from "./edit_session.ts";
import { isSameCell } from "./own_edits.ts";
import { clearCells, getWritableColumns, pasteCells } from "./write_cells.tsx";

/** `canRowsMove` is true if a filter or a sort is active, so that an edit can move or hide its row. */
export function useEditing(
  schema: SheetSchema,
  rows: RowCache,
  selection: Signal<Selection>,
  canRowsMove: boolean,
): Editing {
  const { columns } = schema;
  const session = getEditSession(schema);
  const { ownEdits } = session;
  const unsavedEdits = session.unsavedEdits.value;
  const extent = { rowCount: rows.summary.value?.total ?? 0, columnCount: columns.length, hasNewRow: true };
  // An editor closes before its write completes, so that typing can continue.
  const [activeEdit, setActiveEdit] = useState<CellEdit>();
  const latestActiveEdit = useLatest(activeEdit);
  /** The text in the active editor, once it differs from the cell's. */
  const activeDraft = useRef<string | undefined>(undefined);
  /** The text typed while a truncated row is being fetched for its editor. */
  const typedAhead = useRef<string | undefined>(undefined);

  useLayoutEffect(() => {
    session.onRowSaved = (row) => rows.patchRow(row);
    return () => {
      const [edit, draft] = [latestActiveEdit.current, activeDraft.current];
      if (edit && draft !== undefined) session.keepUnsaved({ ...edit, draft });
      session.onRowSaved = undefined;
      session.announceUnsaved();
    };
  }, [session]);

  const isOnNewRow = (): boolean => selection.peek().isNewRow || extent.rowCount === 0;

  /** Wraps `edit` so that its errors are displayed, and so that it cannot reach a row that replaced the selected one. */
  function guardEdit<Args extends unknown[]>(edit: (...args: Args) => void): (...args: Args) => void {
    return (...args) => {
      try {
        const { missingRowId } = selection.peek();
        if (missingRowId === undefined || extent.rowCount === 0) return edit(...args);
        throw createPageError(
          "The selected row has left this view, so nothing was written. Choose a cell.",
        );
      } catch (error) {
        showErrorToast(error);
      }
    };
  }

  function openEditor(edit: CellEdit, isModified: boolean): void {
    session.discard(edit);
    activeDraft.current = isModified ? edit.draft : undefined;
    selection.value = selectCell(selection.peek().anchor);
    setActiveEdit(edit);
  }

  function startEdit(typed?: string): void {
    const position = selection.peek().anchor;
    const [column] = getWritableColumns([columns[position.column]]);
    const isTyped = typed !== undefined && typed !== " ";
    if (isOnNewRow()) return openAddRowDialog(schema, { column, draft: isTyped ? typed : "" });
    const row = rows.getRow(position.row);
    if (!row) return;
    if (typedAhead.current !== undefined) return void (typedAhead.current += typed ?? "");
    if (typed === " " && findColumnType(column)!.display.editor === "checkbox") return toggleCheckbox();
    if (isTyped) return openEditor({ row, column, position, draft: typed, isTyped }, true);

    const unsavedEdit = unsavedEdits.find((edit) => isSameCell(edit, { row, column }));
    if (unsavedEdit) return openEditor({ ...unsavedEdit }, true);
    const openStoredValue = (row: Row): void => {
      const draft = ownEdits.getExpectedDraft(row, column) + (typedAhead.current ?? "");
      openEditor({ row, column, position, draft, isTyped }, Boolean(typedAhead.current));
    };
    const latestRow = ownEdits.getLatestRow(row, column);
    if (!latestRow.isTruncated) return openStoredValue(row);
    typedAhead.current = "";
    fetchFullRow(schema.slug, latestRow).then(openStoredValue, showErrorToast)
      .finally(() => typedAhead.current = undefined);
  }

  function toggleCheckbox(): void {
    const position = selection.peek().anchor;
    const [column] = getWritableColumns([columns[position.column]]);
    const row = rows.getRow(position.row);
    if (!row) return;
    const draft = String(ownEdits.getExpectedDraft(row, column) !== "true");
    session.submit({ row, column, position, draft, isTyped: true });
  }

  /** Queues `write` for the rows that are displayed at `top` to `bottom` now, even if earlier writes move them. */
  function enqueueForRows(top: number, bottom: number, write: (selectedRows: Row[]) => Promise<void>): void {
    const selectedRows = getSelectedRows(rows, { top, bottom }).catch(showErrorToast);
    session.enqueue(async () => {
      const resolvedRows = await selectedRows;
      if (resolvedRows) await write(resolvedRows);
    });
  }

  function clearSelection(): void {
    if (typedAhead.current !== undefined) {
      return void (typedAhead.current = typedAhead.current.replace(/.$/u, ""));
    }
    if (isOnNewRow()) return;
    const { top, bottom, left, right } = getArea(selection.peek());
    enqueueForRows(
      top,
      bottom,
      (selectedRows) => clearCells(session, selectedRows, columns.slice(left, right)),
    );
  }

  function paste(cells: string[][]): void {
    if (cells.length === 0 || typedAhead.current !== undefined) return;
    const { top, bottom, left, right } = getArea(selection.peek());
    // A single value fills the selection.
    const lines: string[][] = cells.length === 1 && cells[0].length === 1
      ? new Array(bottom - top).fill(new Array(right - left).fill(cells[0][0]))
      : cells;
    assertRowLimit(lines.length);
    const width = Math.max(...lines.map((line) => line.length));
    if (left + width > columns.length) {
      throw createPageError("That would run past the last column, so nothing was written.");
    }
    const pastedColumns = columns.slice(left, left + width);
    const end = Math.min(top + lines.length, extent.rowCount);
    enqueueForRows(top, end, (selectedRows) => pasteCells(session, selectedRows, pastedColumns, lines));
  }

  function createOverlay(edit: CellEdit, isActive: boolean): CellOverlay {
    const rowIndex = rows.indexOf(edit.row.id);
    const columnIndex = columns.findIndex(({ name }: Column) => name === edit.column.name);
    const position = {
      row: rowIndex ?? edit.position.row,
      column: columnIndex < 0 ? edit.position.column : columnIndex,
    };
    const close = (): void => isActive ? setActiveEdit(undefined) : session.discard(edit);
    const commit = (committed: CellEdit, step?: Step): void => {
      close();
      session.submit(committed);
      if (!step) return;
      // If the row has left the view, the row that followed it now has its index.
      const missing = rowIndex === undefined && { missingRowId: edit.row.id, nextRowIndex: position.row };
      selection.value = moveSelection({ ...selectCell(position), ...missing }, step, extent);
    };
    return {
      key: edit,
      position,
      render: (cellRect) => (
        <CellEditor
          key={edit}
          {...{ edit, cellRect, isActive }}
          queuedCount={unsavedEdits.length - 1}
          onInput={(draft) => isActive && (activeDraft.current = draft)}
          onCommit={commit}
          onCancel={close}
        />
      ),
    };
  }

  return {
    activeEditor: activeEdit && createOverlay(activeEdit, true),
    unsavedEditor: unsavedEdits[0] && createOverlay(unsavedEdits[0], false),
    start: guardEdit((typed) => {
      // An editor that has lost the focus without closing holds a value that could not be saved.
      if (activeEdit) session.keepUnsaved({ ...activeEdit, draft: activeDraft.current ?? activeEdit.draft });
      setActiveEdit(undefined);
      startEdit(typed);
    }),
    toggleCheckbox: guardEdit(() => {
      if (canRowsMove) rows.pauseRefresh();
      toggleCheckbox();
    }),
    clear: guardEdit(clearSelection),
    clearRows: (clearedRows, clearedColumns) =>
      session.enqueue(() => clearCells(session, clearedRows, clearedColumns)),
    paste: guardEdit(paste),
    undo: () => session.enqueue(() => undoLastWrite(session.schema.slug)),
    redo: () => session.enqueue(() => redoLastUndo(session.schema.slug)),
    discardUnsaved: () => session.discard(unsavedEdits[0]),
  };
}
