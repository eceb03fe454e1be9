import type { Signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Column } from "../format.ts";
import type { RowCache } from "./row_cache.ts";
import { clampPosition, type Extent, type Position, type Selection, selectNewRow } from "./selection.ts";

/** The identities of the cells that `selection` covered at the previous render. */
interface Snapshot {
  selection: Selection;
  /** The anchor, then the head. */
  corners: { rowId?: number; columnName?: string }[];
  /** The row that followed the active row when that was selected. */
  nextRowId?: number;
  /** The version of the active row when it was selected. */
  version?: number;
}

/**
 * Keeps `selection` on the same cells when writes move rows or columns, so that the next key acts on the same record.
 * If the distance between its corners changes, it shrinks to the active cell.
 */
export function useSelectionTracking(
  rows: RowCache,
  columns: Column[],
  selection: Signal<Selection>,
  extent: Extent,
): void {
  const snapshot = useRef<Snapshot | undefined>(undefined);
  useLayoutEffect(() => {
    const current = selection.peek();
    const previous = snapshot.current?.selection === current ? snapshot.current : undefined;
    const tracked = current.isNewRow
      ? selectNewRow(clampPosition(current.anchor, extent).column, extent)
      : trackSelection(current, previous, rows, columns, extent);
    if (JSON.stringify(tracked) !== JSON.stringify(current)) selection.value = tracked;

    const { anchor, head, nextRowIndex } = tracked;
    snapshot.current = {
      selection: selection.peek(),
      corners: [anchor, head].map(({ row, column }) => ({
        rowId: rows.getRow(row)?.id,
        columnName: columns[column]?.name,
      })),
      nextRowId: rows.getRow(nextRowIndex ?? anchor.row + 1)?.id,
      version: previous?.version ?? rows.getRow(anchor.row)?.version,
    };
  });
}

function trackSelection(
  selection: Selection,
  previous: Snapshot | undefined,
  rows: RowCache,
  columns: Column[],
  extent: Extent,
): Selection {
  const trackCorner = ({ row, column }: Position, cornerIndex: number): Position => {
    const corner = previous?.corners[cornerIndex];
    const rowId = selection.missingRowId ?? corner?.rowId;
    const hasMoved = rowId !== undefined && rows.getRow(row)?.id !== rowId;
    const columnIndex = columns.findIndex(({ name }) => name === corner?.columnName);
    return {
      row: hasMoved ? rows.indexOf(rowId) ?? row : row,
      column: columnIndex < 0 ? column : columnIndex,
    };
  };
  const [anchor, head] = [selection.anchor, selection.head].map(trackCorner);
  const hasSameSize = head.row - anchor.row === selection.head.row - selection.anchor.row &&
    head.column - anchor.column === selection.head.column - selection.anchor.column;

  const activeRowId = selection.missingRowId ?? previous?.corners[0].rowId;
  // An empty slot within the extent means that the row was evicted from the cache, not that it left the result.
  const isReplaced = rows.getRow(anchor.row) !== undefined || anchor.row >= extent.rowCount;
  const isMissing = activeRowId !== undefined && isReplaced && rows.indexOf(activeRowId) === undefined;

  let nextRowIndex: number | undefined;
  if (isMissing || rows.getRow(anchor.row)?.version !== previous?.version) {
    const followingIndex = previous?.nextRowId === undefined ? undefined : rows.indexOf(previous.nextRowId);
    nextRowIndex = followingIndex ?? selection.nextRowIndex ?? (isMissing ? anchor.row : undefined);
  }
  return {
    anchor: clampPosition(anchor, extent),
    head: clampPosition(hasSameSize ? head : anchor, extent),
    missingRowId: isMissing ? activeRowId : undefined,
    nextRowIndex,
  };
}
