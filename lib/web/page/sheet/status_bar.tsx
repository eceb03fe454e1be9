import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type Column, findColumnType, formatCount, formatInteger } from "../format.ts";
import { MAX_SELECTED_ROWS } from "../grid/clipboard.ts";
import { getArea, hasSelectedRows, type Selection } from "../grid/selection.ts";
import { useDebounced, useLoad } from "../hooks.ts";
import { describeSelection } from "./selection_statistics.ts";
import type { RowQuery } from "./use_row_query.ts";

const SELECTION_DEBOUNCE_MS = 200;

interface Props {
  query: RowQuery;
  columns: Column[];
  selection: Signal<Selection>;
  /** Whether the column charts are computed from a sample. */
  isSampled: boolean;
}

export function StatusBar({ query, columns, selection, isSampled }: Props): VNode {
  const { rows, filter, revision } = query;
  const summary = rows.summary.value;
  const { top, bottom, left, right } = getArea(selection.value);
  const isRange = hasSelectedRows(selection.value) && (bottom - top) * (right - left) > 1;

  const cachedRows = useMemo(() => rows.getCachedRange(top, bottom), [summary, top, bottom]);
  const rangeKey = `${summary?.queryId} ${top} ${bottom}`;
  const needsFetch = useDebounced(rangeKey, SELECTION_DEBOUNCE_MS) === rangeKey && isRange && !cachedRows &&
    bottom - top <= MAX_SELECTED_ROWS;
  const fetchedRows =
    useLoad(needsFetch ? () => rows.fetchRange(top, bottom) : undefined, [rangeKey], revision).data;
  const selectedRows = cachedRows ?? fetchedRows;

  const notes = isRange
    ? [
      selectedRows && describeSelection(selectedRows, columns.slice(left, right)),
      `${formatInteger(bottom - top)} × ${right - left} selected`,
    ]
    : [
      columns.some((column) => findColumnType(column)!.timeResolution === "millisecond") &&
      "Times in cells are UTC",
      isSampled && "Charts show a sample",
    ];
  return (
    <footer class="status">
      <span role="status">
        {summary && filter && formatCount(summary.total, filter.where.length > 0 ? "matching row" : "row")}
      </span>
      <span>{notes.filter(Boolean).join(" · ")}</span>
    </footer>
  );
}
