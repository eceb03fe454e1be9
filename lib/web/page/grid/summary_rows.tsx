/** The rows of the grid that display no record. */
import type { VNode } from "preact";
import { getColumnTitle } from "../format.ts";
import { Icon } from "../icon.tsx";
import type { ColumnLayout } from "./layout.ts";

interface NewRowProps {
  top: number;
  /** The column of the active cell, if that is in this row. */
  activeColumn?: ColumnLayout;
}

/** The placeholder after the last row, where typing or pasting adds rows. */
export function NewRow({ top, activeColumn }: NewRowProps): VNode {
  return (
    <div class="new-row" style={{ top: `${top}px` }}>
      <div class="gutter">
        <Icon name="plus" />
      </div>
      <p>Type or paste here to add rows</p>
      {activeColumn && (
        <div class="cursor" style={{ left: `${activeColumn.left}px`, width: `${activeColumn.width}px` }} />
      )}
    </div>
  );
}

/** `totals` has the formatted sum of each column that has one, by name. */
export function TotalsRow(
  { columns, totals }: { columns: ColumnLayout[]; totals: ReadonlyMap<string, string> },
): VNode {
  return (
    <div class="totals-row" role="group" aria-label="Totals">
      <div class="gutter">Total</div>
      {columns.filter(({ column }) => totals.has(column.name)).map(({ column, left, width }) => (
        <div
          key={column.name}
          class="total"
          role="note"
          aria-label={`Total of ${getColumnTitle(column)}`}
          title={totals.get(column.name)}
          style={{ left: `${left}px`, width: `${width}px` }}
        >
          {totals.get(column.name)}
        </div>
      ))}
    </div>
  );
}
