/** Translates keyboard, mouse and clipboard events on the grid into selection changes and edits. */
import type { Signal } from "@preact/signals";
import type { ComponentChildren, RefObject } from "preact";
import { useRef } from "preact/hooks";
import type { Column } from "../format.ts";
import { useDocumentEvent } from "../hooks.ts";
import { showErrorToast } from "../toasts.tsx";
import { copyCells, parsePastedCells } from "./clipboard.ts";
import type { RowCache } from "./row_cache.ts";
import type { Row } from "./rows.ts";
import {
  clampPosition,
  extendSelection,
  type Extent,
  getArea,
  getKeyStep,
  hasSelectedRows,
  INITIAL_SELECTION,
  moveSelection,
  type Position,
  type Selection,
  selectNewRow,
} from "./selection.ts";

/** An editor that is displayed over the cell at `position`. `key` identifies the edit. */
export interface CellOverlay {
  key: object;
  position: Position;
  render(cellRect: DOMRect): ComponentChildren;
}

/** The edits that the grid can request. All but `clearRows` apply to the selection. */
export interface Editing {
  /** Opens an editor. `typed` is the character that started the edit. */
  start(typed?: string): void;
  toggleCheckbox(): void;
  clear(): void;
  clearRows(rows: Row[], columns: Column[]): void;
  paste(cells: string[][]): void;
  undo(): void;
  redo(): void;
  discardUnsaved(): void;
  /** The editor that has the focus. */
  activeEditor?: CellOverlay;
  /** The editor of a value that was not saved. It does not take the focus. */
  unsavedEditor?: CellOverlay;
}

export interface InputOptions {
  scroller: RefObject<HTMLElement | null>;
  columns: Column[];
  rows: RowCache;
  selection: Signal<Selection>;
  extent: Extent;
  pageSize: number;
  editing?: Editing;
  /** Returns the cell under the pointer. Its column is -1 in the gutter. */
  getPosition(event: MouseEvent): Position;
  scrollIntoView(position: Position): void;
  openMenu(columnIndex: number): void;
  onOpenRow?(row: Row): void;
  fetchFullRow?(row: Row): Promise<Row>;
}

export function handleKeyDown(event: KeyboardEvent, options: InputOptions): void {
  const { rows, selection, extent, editing } = options;
  const { key, altKey, shiftKey } = event;
  const command = (event.ctrlKey || event.metaKey) && !altKey ? key.toLowerCase() : undefined;
  const current = selection.peek();
  const step = getKeyStep(event, options.pageSize);
  rows.resumeRefresh();
  if (step) {
    selection.value = (shiftKey ? extendSelection : moveSelection)(current, step, extent);
    options.scrollIntoView(selection.peek().head);
  } else if (command === "a") {
    selection.value = extendSelection(INITIAL_SELECTION, [Infinity, Infinity], extent);
  } else if (command === "y" || (command === "z" && shiftKey)) editing?.redo();
  else if (command === "z") editing?.undo();
  else if (altKey && key === "ArrowDown") options.openMenu(current.anchor.column);
  else if (key === "Enter" && (shiftKey || !editing)) {
    const row = hasSelectedRows(current) && rows.getRow(current.anchor.row);
    if (row) options.onOpenRow?.(row);
  } else if (key === "Enter" || key === "F2") editing?.start();
  else if (key === "Delete" || key === "Backspace") editing?.clear();
  else if (key === "Escape" && editing?.unsavedEditor) editing.discardUnsaved();
  else if ([...key].length === 1 && command === undefined) editing?.start(key);
  else return;
  event.preventDefault();
}

type MouseHandlers = Record<"onMouseDown" | "onClick" | "onDblClick", (event: MouseEvent) => void>;

/** Returns the handlers for the element that contains the rows. */
export function useMouseInput({ selection, extent, editing, getPosition }: InputOptions): MouseHandlers {
  const dragMode = useRef<"cells" | "rows" | undefined>(undefined);
  const isOn = ({ target }: MouseEvent, selector: string): boolean =>
    (target as Element).closest(selector) !== null;
  const selectRange = (anchor: Position, head: Position): void => {
    const isRows = dragMode.current === "rows";
    selection.value = {
      anchor: clampPosition(isRows ? { ...anchor, column: 0 } : anchor, extent),
      head: clampPosition(isRows ? { ...head, column: Infinity } : head, extent),
    };
  };

  useDocumentEvent("mouseup", () => dragMode.current = undefined);
  useDocumentEvent("mousemove", (event) => {
    if (event.buttons === 0) dragMode.current = undefined;
    if (dragMode.current) selectRange(selection.peek().anchor, getPosition(event));
  });
  return {
    onMouseDown(event) {
      if (event.button !== 0) return;
      const position = getPosition(event);
      if (isOn(event, ".new-row")) selection.value = selectNewRow(Math.max(0, position.column), extent);
      else if (isOn(event, ".cell, .gutter")) {
        dragMode.current = position.column < 0 ? "rows" : "cells";
        selectRange(event.shiftKey ? selection.peek().anchor : position, position);
      }
    },
    onClick(event) {
      if (isOn(event, ".checkbox") && event.detail === 1 && !event.shiftKey) editing?.toggleCheckbox();
    },
    onDblClick(event) {
      if (isOn(event, ".cell, .new-row") && !isOn(event, ".checkbox")) editing?.start();
    },
  };
}

export function useClipboardInput(options: InputOptions): void {
  const { scroller, columns, rows, selection, extent, editing, fetchFullRow } = options;
  const hasFocus = (): boolean => scroller.current!.contains(document.activeElement);

  function copySelection(event: ClipboardEvent, onCopied?: Editing["clearRows"]): void {
    if (!hasFocus() || extent.rowCount === 0 || !hasSelectedRows(selection.peek())) return;
    const area = getArea(selection.peek());
    const selectedColumns = columns.slice(area.left, area.right);
    copyCells(event, rows, area, selectedColumns, fetchFullRow)
      .then((copiedRows) => onCopied?.(copiedRows, selectedColumns), showErrorToast);
  }

  useDocumentEvent("copy", (event) => copySelection(event));
  useDocumentEvent("cut", (event) => copySelection(event, editing?.clearRows));
  useDocumentEvent("paste", (event) => {
    // An empty sheet has no cell to click, so it accepts any paste that no form control receives.
    const isUnclaimed = extent.rowCount === 0 && !document.activeElement?.closest("input, textarea, dialog");
    if (hasFocus() || isUnclaimed) editing?.paste(parsePastedCells(event));
  });
}
