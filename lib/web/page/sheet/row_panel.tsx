/** The side panel with one row's untruncated values and its history. */
import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { SheetSchema } from "../../schema.ts";
import { Feed } from "../activity/feed.tsx";
import { toDraft } from "../editing/drafts.ts";
import { type Column, findColumnType, getColumnTitle, getRowName } from "../format.ts";
import type { RowCache } from "../grid/row_cache.ts";
import type { Row } from "../grid/rows.ts";
import { hasSelectedRows, selectCell, type Selection } from "../grid/selection.ts";
import { ValueOrEmpty } from "../grid/value.tsx";
import { useLoad } from "../hooks.ts";
import { route, updateRoute } from "../route.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import { fetchRow } from "./reads.ts";
import type { RowQuery } from "./use_row_query.ts";

interface Props {
  schema: SheetSchema;
  id: number;
  query: RowQuery;
  selection: Signal<Selection>;
  canWrite: boolean;
}

export function RowPanel({ schema, id, query, selection, canWrite }: Props): VNode {
  const { as_of } = route.value;
  const { data, error } = useLoad(
    async (signal) => ({ row: await fetchRow(schema.slug, id, as_of, signal) }),
    [id, as_of],
    query.revision,
  );
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => panel.current!.focus(), []);
  useLinkedSelection(id, query.rows, selection);
  const close = (): void => {
    document.querySelector<HTMLElement>("[role=grid]")?.focus();
    updateRoute({ row: undefined });
  };
  const row = data?.row;
  return (
    <aside
      ref={panel}
      class="row-panel"
      tabIndex={-1}
      aria-label={`Row ${id}`}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <header>
        <h2>
          <bdi>{getRowName(schema, row?.cells ?? new Map(), `Row ${id}`)}</bdi>{" "}
          {row && <small>version {row.version}</small>}
        </h2>
        <Button kind="quiet" icon="close" label="Close" onClick={close} />
      </header>
      <ErrorMessage error={error} />
      {data && !row && <p class="hint">This row is not in the sheet.</p>}
      {row && (
        <dl class="record">
          {schema.columns.map((column) => (
            <div key={column.name}>
              <dt>{getColumnTitle(column)}</dt>
              <dd>
                <FullValue row={row} column={column} />
              </dd>
            </div>
          ))}
        </dl>
      )}
      {data && (
        <>
          <h3>History</h3>
          <Feed key={id} sheet={schema.slug} rowId={id} canWrite={canWrite} />
        </>
      )}
    </aside>
  );
}

function FullValue({ row, column }: { row: Row; column: Column }): VNode {
  const value = row.cells.get(column.name) ?? null;
  const { editor } = findColumnType(column)!.display;
  if (value === null || !["code", "textarea", "line"].includes(editor)) {
    return <ValueOrEmpty value={value} column={column} />;
  }
  return <bdi class={editor === "code" ? "code" : undefined}>{toDraft(value, column)}</bdi>;
}

/** Keeps the panel and the grid on the same row, so that a key or a button cannot act on another than the one shown. */
function useLinkedSelection(panelRowId: number, rows: RowCache, selection: Signal<Selection>): void {
  const getActiveRowId = (): number | undefined =>
    hasSelectedRows(selection.value) ? rows.getRow(selection.value.anchor.row)?.id : undefined;
  // Selection tracking selects the row named by `missingRowId` as soon as that is in the cache.
  useLayoutEffect(() => {
    if (getActiveRowId() === panelRowId) return;
    selection.value = { ...selectCell(selection.peek().anchor), missingRowId: panelRowId };
  }, [panelRowId, rows.summary.value?.queryId]);
  useLayoutEffect(() => {
    const activeRowId = getActiveRowId();
    if (activeRowId !== undefined) updateRoute({ row: String(activeRowId) }, "replaceState");
  }, [getActiveRowId()]);
}
