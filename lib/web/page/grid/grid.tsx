/** The virtualized grid of the page and the MCP App. Only the visible cells are in the DOM. */
import type { Signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Column } from "../format.ts";
import { joinClasses } from "../widgets.tsx";
import { BodyRow, getCellId } from "./body_row.tsx";
import { HeaderCell, type HeaderProps } from "./header.tsx";
import {
  type CellOverlay,
  type Editing,
  handleKeyDown,
  type InputOptions,
  useClipboardInput,
  useMouseInput,
} from "./input.ts";
import { useLayout } from "./layout.ts";
import type { RowCache } from "./row_cache.ts";
import type { Row } from "./rows.ts";
import {
  clamp,
  clampPosition,
  hasSelectedRows,
  type Position,
  selectCell,
  type Selection,
} from "./selection.ts";
import { useSelectionTracking } from "./selection_tracking.ts";
import { NewRow, TotalsRow } from "./summary_rows.tsx";
import { ROW_HEIGHT, useViewport } from "./viewport.ts";

export const HEADER_HEIGHT = { plain: 32, withCharts: 76 };
/** Rendered beyond each edge, since the browser scrolls horizontally before the next render. */
const OVERSCAN_COLUMNS = 2;
const DIGIT_WIDTH = 8;
const GUTTER_PADDING = { plain: 24, withButton: 42 };

interface Props extends HeaderProps {
  label: string;
  columns: Column[];
  rows: RowCache;
  selection: Signal<Selection>;
  editing?: Editing;
  /** Formatted sums by column name. If given, the grid has a footer. */
  totals?: ReadonlyMap<string, string>;
  onOpenRow?(row: Row): void;
  fetchFullRow?(row: Row): Promise<Row>;
  /** Displayed when there are no rows. */
  children?: ComponentChildren;
}

export function Grid(props: Props): VNode {
  const { label, columns, rows, selection, editing, totals, onOpenRow, fetchFullRow, children, ...header } =
    props;
  const scroller = useRef<HTMLDivElement>(null);
  const summary = rows.summary.value;
  const rowCount = summary?.total ?? 0;
  const hasNewRow = editing !== undefined && summary !== undefined;
  const extent = { rowCount, columnCount: columns.length, hasNewRow };
  const headerHeight = header.renderChart ? HEADER_HEIGHT.withCharts : HEADER_HEIGHT.plain;
  const reservedHeight = headerHeight + (totals ? ROW_HEIGHT : 0);
  const viewport = useViewport(scroller, rowCount + Number(hasNewRow), reservedHeight);
  const first = Math.floor(viewport.top / ROW_HEIGHT);
  const end = Math.ceil((viewport.top + viewport.height) / ROW_HEIGHT);
  const indexes = Array.from({ length: Math.min(end, rowCount) - first }, (_, offset) => first + offset);
  // Rows are keyed by slot, so that a row that scrolls in reuses the elements of one that scrolls out.
  const slotCount = Math.ceil(viewport.height / ROW_HEIGHT) + 1;

  const maxId = useRef(0);
  maxId.current = Math.max(maxId.current, rowCount, ...indexes.map((index) => rows.getRow(index)?.id ?? 0));
  const gutterWidth = String(maxId.current).length * DIGIT_WIDTH +
    (onOpenRow || totals ? GUTTER_PADDING.withButton : GUTTER_PADDING.plain);
  const layout = useLayout(columns, rows, gutterWidth);
  const findColumnIndex = (x: number): number => layout.columns.findLastIndex(({ left }) => left <= x);
  const [firstColumn, lastColumn] = [viewport.left, viewport.left + viewport.width].map(findColumnIndex);
  const visibleColumns = useMemo(
    () =>
      layout.columns.slice(Math.max(0, firstColumn - OVERSCAN_COLUMNS), lastColumn + 1 + OVERSCAN_COLUMNS),
    [layout, firstColumn, lastColumn],
  );
  const { anchor, head, isNewRow } = selection.value;

  // A new query scrolls to the top before the cache is told the viewport, so no rows are fetched at the old offset.
  const queryId = useRef(summary?.queryId);
  useLayoutEffect(() => {
    if (queryId.current === summary?.queryId) return rows.setViewport(first, end);
    queryId.current = summary?.queryId;
    selection.value = selectCell({ row: 0, column: selection.peek().anchor.column });
    viewport.scrollTo(0);
    rows.setViewport(0, end - first);
  }, [first, end, summary?.queryId]);
  useSelectionTracking(rows, columns, selection, extent);

  function scrollIntoView({ row, column }: Position): void {
    const { left, width } = layout.columns[column];
    viewport.scrollTo(
      clamp(viewport.top, (row + 1) * ROW_HEIGHT - viewport.height, row * ROW_HEIGHT),
      Math.min(Math.max(viewport.left, left + width - viewport.width), left - gutterWidth),
    );
  }

  // Scrolls to an editor when it opens, and to the next cell when it closes. A closed editor returns the focus.
  const editorKeys = { active: editing?.activeEditor?.key, unsaved: editing?.unsavedEditor?.key };
  const previousKeys = useRef(editorKeys);
  useLayoutEffect(() => {
    const { active, unsaved } = previousKeys.current;
    previousKeys.current = editorKeys;
    if (active !== editorKeys.active) scrollIntoView(selection.peek().anchor);
    if ((active || unsaved) && document.activeElement === document.body) scroller.current!.focus();
  }, [editorKeys.active, editorKeys.unsaved]);

  const getRowTop = (index: number): number => Math.round(headerHeight + index * ROW_HEIGHT - viewport.top);
  const input: InputOptions = {
    scroller,
    columns,
    rows,
    selection,
    extent,
    editing,
    onOpenRow,
    fetchFullRow,
    scrollIntoView,
    pageSize: Math.max(1, end - first - 2),
    getPosition({ clientX, clientY }) {
      const { x, y } = scroller.current!.getBoundingClientRect();
      return {
        row: Math.floor((clientY - y - headerHeight + viewport.top) / ROW_HEIGHT),
        column: clientX - x < gutterWidth ? -1 : findColumnIndex(clientX - x + viewport.left),
      };
    },
    openMenu(columnIndex) {
      const heading = scroller.current!.querySelector(`.heading[aria-colindex="${columnIndex + 2}"]`);
      header.onMenu?.(columns[columnIndex], heading ?? scroller.current!);
    },
  };
  const mouseHandlers = useMouseInput(input);
  useClipboardInput(input);

  function renderOverlay(overlay?: CellOverlay): ComponentChildren {
    if (!overlay || !scroller.current) return null;
    const { x, y } = scroller.current.getBoundingClientRect();
    const { left, width } = layout.columns[clampPosition(overlay.position, extent).column];
    const top = clamp(
      getRowTop(overlay.position.row),
      headerHeight,
      headerHeight + viewport.height - ROW_HEIGHT,
    );
    return overlay.render(new DOMRect(x + left - viewport.left, y + top, width, ROW_HEIGHT));
  }

  return (
    <div
      class={joinClasses("grid-frame", rows.isLoadingQuery.value && "loading-query")}
      style={{ "--gutter": `${gutterWidth}px`, "--header": `${headerHeight}px`, "--row": `${ROW_HEIGHT}px` }}
    >
      <div
        ref={scroller}
        role="grid"
        class={joinClasses("grid", anchor.row === head.row && anchor.column === head.column && "single")}
        tabIndex={0}
        aria-label={label}
        aria-rowcount={rowCount + 1}
        aria-colcount={columns.length + 1}
        aria-multiselectable
        aria-readonly={!editing}
        aria-busy={rows.isLoadingQuery.value}
        aria-activedescendant={hasSelectedRows(selection.value) && indexes.includes(anchor.row)
          ? getCellId(anchor.row, anchor.column)
          : undefined}
        onKeyDown={(event) => handleKeyDown(event, input)}
        onMouseLeave={() => rows.resumeRefresh()}
      >
        <div
          class="track"
          style={{ width: `${layout.width}px`, height: `${viewport.trackHeight + reservedHeight}px` }}
        >
          <div class="screen" style={{ height: `${viewport.height + reservedHeight}px` }}>
            <div role="row" class="headings" aria-rowindex={1}>
              <div role="columnheader" class="gutter" aria-colindex={1} aria-label="Row" />
              {visibleColumns.map((columnLayout) => (
                <HeaderCell key={columnLayout.column.name} {...{ columnLayout, layout, ...header }} />
              ))}
            </div>
            <div role="rowgroup" {...mouseHandlers}>
              {indexes.map((index) => (
                <BodyRow
                  key={index % slotCount}
                  index={index}
                  top={getRowTop(index)}
                  rows={rows}
                  columns={visibleColumns}
                  selection={selection.value}
                  onOpenRow={onOpenRow}
                />
              ))}
              {hasNewRow && end > rowCount && (
                <NewRow
                  top={getRowTop(rowCount)}
                  activeColumn={isNewRow || rowCount === 0 ? layout.columns[anchor.column] : undefined}
                />
              )}
            </div>
            {totals && <TotalsRow columns={visibleColumns} totals={totals} />}
          </div>
        </div>
      </div>
      {rowCount === 0 && <div class="empty-overlay">{children}</div>}
      {renderOverlay(editing?.unsavedEditor)}
      {renderOverlay(editing?.activeEditor)}
    </div>
  );
}
