import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { formatCell, isQuantity } from "../format.ts";
import { Icon } from "../icon.tsx";
import { joinClasses } from "../widgets.tsx";
import type { ColumnLayout } from "./layout.ts";
import type { RowCache } from "./row_cache.ts";
import type { Row } from "./rows.ts";
import { getArea, hasSelectedRows, type Selection } from "./selection.ts";
import { ValueView } from "./value.tsx";

/** An estimate in pixels, used to decide which cells overflow and need a tooltip. */
const CHARACTER_WIDTH = 8;

interface Props {
  index: number;
  top: number;
  rows: RowCache;
  columns: ColumnLayout[];
  selection: Selection;
  onOpenRow?(row: Row): void;
}

export function getCellId(row: number, column: number): string {
  return `cell-${row}-${column}`;
}

export function BodyRow({ index, top, rows, columns, selection, onOpenRow }: Props): VNode {
  const loadedRow = rows.getRow(index);
  // While a row is loading, the previous row's cells stay mounted but hidden, so that their elements are reused.
  const previousRow = useRef(loadedRow);
  const row = previousRow.current = loadedRow ?? previousRow.current;
  const area = getArea(selection);
  const isSelected = hasSelectedRows(selection) && index >= area.top && index < area.bottom;
  const active = isSelected && index === selection.anchor.row ? selection.anchor.column : undefined;
  const highlights = row && rows.getHighlights(row);

  // Memoized, since scrolling and moving the selection change few rows.
  const cells = useMemo(() =>
    row && columns.map(({ column, index: position, left, width }) => {
      const value = row.isTruncated && !row.cells.has(column.name) ? "…" : row.cells.get(column.name);
      const text = formatCell(value, column);
      return (
        <div
          key={column.name}
          id={position === active ? getCellId(index, position) : undefined}
          role="gridcell"
          class={joinClasses(
            "cell",
            (isQuantity(column) || (!column.type && typeof value === "number")) && "numeric",
            position === active && "active",
            column.formula !== undefined && "computed",
            highlights?.has(column.name) && "changed",
          )}
          aria-colindex={position + 2}
          aria-selected={isSelected && position >= area.left && position < area.right}
          title={text.length * CHARACTER_WIDTH > width ? text : undefined}
          style={{ left: `${left}px`, width: `${width}px` }}
        >
          <ValueView value={value} column={column} />
        </div>
      );
    }), [row, columns, highlights, isSelected && selection]);

  return (
    <div
      role="row"
      class={joinClasses("row", isSelected && "selected", !loadedRow && "absent")}
      aria-rowindex={index + 2}
      aria-hidden={!loadedRow}
      style={{ top: `${top}px` }}
    >
      <div role="rowheader" class="gutter" aria-colindex={1} aria-label={loadedRow && `Row ${loadedRow.id}`}>
        {loadedRow && onOpenRow && (
          <button
            type="button"
            tabIndex={-1}
            aria-label={`Open row ${loadedRow.id}`}
            onClick={() => onOpenRow(loadedRow)}
          >
            <Icon name="expand" />
          </button>
        )}
        {loadedRow?.id}
      </div>
      <div class="cells" role="none">{cells}</div>
    </div>
  );
}
