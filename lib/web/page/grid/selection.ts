export interface Position {
  row: number;
  column: number;
}

/** `anchor` is the active cell; `head` is the corner that moves when the selection is extended. */
export interface Selection {
  anchor: Position;
  head: Position;
  /** The `_id` of the active row, if it is no longer displayed. No cell is selected, but keys move from `anchor`. */
  missingRowId?: number;
  /** The index to which a move down leads, if a write has moved the active row away from the row that followed it. */
  nextRowIndex?: number;
  /** Whether the active cell is in the placeholder after the last row. */
  isNewRow?: boolean;
}

/** `bottom` and `right` are exclusive. */
export interface Area {
  top: number;
  bottom: number;
  left: number;
  right: number;
}

export interface Extent {
  rowCount: number;
  columnCount: number;
  /** Whether a placeholder for a new row follows the last row. */
  hasNewRow?: boolean;
}

/** A move by a number of rows and columns. */
export type Step = readonly [rows: number, columns: number];

export const INITIAL_SELECTION: Selection = selectCell({ row: 0, column: 0 });

export function selectCell(position: Position): Selection {
  return { anchor: position, head: position };
}

export function selectNewRow(column: number, { rowCount }: Extent): Selection {
  return { ...selectCell({ row: rowCount, column }), isNewRow: true };
}

/** Whether `selection` covers stored rows. */
export function hasSelectedRows({ missingRowId, isNewRow }: Selection): boolean {
  return missingRowId === undefined && !isNewRow;
}

export function getArea({ anchor, head }: Selection): Area {
  return {
    top: Math.min(anchor.row, head.row),
    bottom: Math.max(anchor.row, head.row) + 1,
    left: Math.min(anchor.column, head.column),
    right: Math.max(anchor.column, head.column) + 1,
  };
}

export function clamp(value: number, min: number, max: number): number {
  return Math.max(min, Math.min(value, max));
}

export function clampPosition({ row, column }: Position, { rowCount, columnCount }: Extent): Position {
  return { row: clamp(row, 0, rowCount - 1), column: clamp(column, 0, columnCount - 1) };
}

/** Returns the move that the key of `event` stands for, if any. `pageSize` is the number of visible rows. */
export function getKeyStep(event: KeyboardEvent, pageSize: number): Step | undefined {
  const isToEdge = event.ctrlKey || event.metaKey;
  const distance = isToEdge ? Infinity : 1;
  const steps: Record<string, Step> = {
    ArrowUp: [-distance, 0],
    ArrowDown: [distance, 0],
    ArrowLeft: [0, -distance],
    ArrowRight: [0, distance],
    PageUp: [-pageSize, 0],
    PageDown: [pageSize, 0],
    Home: [isToEdge ? -Infinity : 0, -Infinity],
    End: [isToEdge ? Infinity : 0, Infinity],
  };
  return !event.altKey && Object.hasOwn(steps, event.key) ? steps[event.key] : undefined;
}

/** Moves the active cell by `step`, and selects only that cell. */
export function moveSelection(selection: Selection, [rows, columns]: Step, extent: Extent): Selection {
  const { anchor, missingRowId, nextRowIndex, isNewRow } = selection;
  const row = rows === 1 ? nextRowIndex ?? anchor.row + 1 : anchor.row + rows;
  const position = clampPosition({ row, column: anchor.column + columns }, extent);
  if (extent.hasNewRow && row >= extent.rowCount && (rows === 1 || isNewRow)) {
    return selectNewRow(position.column, extent);
  }
  // A horizontal move must not select the row that has replaced a missing one.
  return rows === 0 ? { ...selectCell(position), missingRowId, nextRowIndex } : selectCell(position);
}

/** Moves the head of `selection` by `step`. */
export function extendSelection(selection: Selection, [rows, columns]: Step, extent: Extent): Selection {
  if (!hasSelectedRows(selection)) return selection;
  const { anchor, head } = selection;
  return { anchor, head: clampPosition({ row: head.row + rows, column: head.column + columns }, extent) };
}
