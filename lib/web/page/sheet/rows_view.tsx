/** A sheet's grid, with its toolbar, subtotals, row panel and status bar. */
import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Distributions } from "../../distributions.ts";
import type { SheetSchema } from "../../schema.ts";
import { callTool } from "../api.ts";
import { openAddRowDialog } from "../editing/add_row.tsx";
import { DeleteButton } from "../editing/delete_rows.tsx";
import { useEditing } from "../editing/use_editing.tsx";
import type { Column } from "../format.ts";
import { Grid } from "../grid/grid.tsx";
import { toOrderBy } from "../grid/header.tsx";
import { INITIAL_SELECTION } from "../grid/selection.ts";
import { useLoad } from "../hooks.ts";
import { connectionError } from "../revisions.ts";
import { route, updateRoute } from "../route.ts";
import { SaveViewButton } from "../saved_views/save_view.tsx";
import { SavedViewChart } from "../saved_views/saved_view_chart.tsx";
import { openColumnDialog } from "../schema/column_dialog.tsx";
import { Button, EmptyState, ErrorMessage, LoadingState, Suggestions, Warnings } from "../widgets.tsx";
import { ColumnMenu } from "./column_menu.tsx";
import { DistributionChart } from "./distribution_chart.tsx";
import { FilterButton, FilterChips } from "./filters.tsx";
import { getGrouping, GroupButton, GroupTable } from "./groups.tsx";
import { fetchFullRow } from "./reads.ts";
import { RowPanel } from "./row_panel.tsx";
import { SearchBox, SearchStatus } from "./search.tsx";
import { StatusBar } from "./status_bar.tsx";
import { DownloadButton, EarlierButton } from "./toolbar.tsx";
import { fetchTotals, getSummedColumns } from "./totals.ts";
import { type RowQuery, useRowQuery } from "./use_row_query.ts";

const NO_TOTALS: ReadonlyMap<string, string> = new Map();

export function RowsView(
  { schema, canWrite, canSaveView }: { schema: SheetSchema; canWrite: boolean; canSaveView: boolean },
): VNode {
  const { slug: sheet, columns, chart } = schema;
  const isView = schema.kind === "view";
  const query = useRowQuery(schema);
  const { rows, conditions, sort, searchText, filter } = query;
  const summary = rows.summary.value;
  const selection = useSignal(INITIAL_SELECTION);
  const editing = useEditing(schema, rows, selection, sort !== undefined || filter?.where.length !== 0);
  const canEdit = canWrite && !isView;
  const [menu, setMenu] = useState<{ column: Column; anchor: Element }>();
  const panelRowId = route.value.row === undefined || isView ? undefined : Number(route.value.row);
  const grouping = getGrouping(schema);

  // These requests scan the sheet, so they wait until the first rows are displayed. A sort does not repeat them.
  const loadedFilter = summary && filter;
  const scanRevision = JSON.stringify([query.revision, filter]);
  const summedColumns = getSummedColumns(schema);
  const totals = useLoad(
    loadedFilter && summedColumns.length > 0
      ? (signal) => fetchTotals(loadedFilter, summedColumns, signal)
      : undefined,
    [query.filterKey, summedColumns],
    scanRevision,
  ).data;
  const distributions = useLoad(
    loadedFilter && !isView
      ? (signal) => callTool<Distributions>("view_distributions", loadedFilter, signal)
      : undefined,
    [query.filterKey],
    scanRevision,
  ).data?.data;

  return (
    <>
      <div class="toolbar">
        <SearchBox />
        <FilterButton columns={columns} />
        <GroupButton schema={schema} />
        {canSaveView && <SaveViewButton schema={schema} query={query} grouping={grouping} />}
        <span class="spacer" />
        {canEdit && (
          <>
            <Button icon="plus" label="Add row" onClick={() => openAddRowDialog(schema)}>Add row</Button>
            <Button icon="column" label="Add column" onClick={() => openColumnDialog(schema)}>
              Add column
            </Button>
            <DeleteButton {...{ schema, rows, selection, panelRowId }} />
          </>
        )}
        {!isView && <EarlierButton sheet={sheet} />}
        <DownloadButton filter={filter} />
      </div>
      {(searchText || conditions.length > 0) && (
        <div class="active-filters">
          {searchText && <SearchStatus searchText={searchText} search={query.search} />}
          <FilterChips columns={columns} conditions={conditions} />
        </div>
      )}
      <Warnings texts={summary?.warnings ?? []} />
      {Boolean(summary?.total) && !connectionError.value && <ErrorMessage error={summary?.error} />}
      {chart && <SavedViewChart chart={chart} columns={columns} query={query} />}
      {grouping && <GroupTable schema={schema} grouping={grouping} query={query} />}
      <div class="grid-and-panel">
        <Grid
          label={schema.name}
          columns={columns}
          keyColumn={schema.key_column}
          rows={rows}
          selection={selection}
          sort={sort}
          totals={summedColumns.length > 0 ? totals ?? NO_TOTALS : undefined}
          editing={canEdit ? editing : undefined}
          onSort={(nextSort) => updateRoute({ sort: toOrderBy(nextSort) })}
          onMenu={(column, anchor) => setMenu({ column, anchor })}
          {...!isView && {
            renderChart: (column) => <DistributionChart column={column} distributions={distributions} />,
            onOpenRow: ({ id }) => updateRoute({ row: String(id) }),
            fetchFullRow: (row) => fetchFullRow(sheet, row, route.peek().as_of),
          }}
        >
          <NoRows query={query} canEdit={canEdit} />
        </Grid>
        {panelRowId !== undefined && <RowPanel id={panelRowId} {...{ schema, query, selection, canWrite }} />}
      </div>
      <StatusBar
        {...{ query, columns, selection }}
        isSampled={distributions !== undefined && distributions.sampled < distributions.rows}
      />
      {menu && (
        <ColumnMenu
          {...menu}
          distributions={distributions}
          onEdit={canEdit ? () => openColumnDialog(schema, menu.column) : undefined}
          onClose={() => setMenu(undefined)}
        />
      )}
    </>
  );
}

function NoRows({ query: { rows, filter }, canEdit }: { query: RowQuery; canEdit: boolean }): VNode {
  const summary = rows.summary.value;
  if (!summary || summary.error) return <LoadingState error={summary?.error} />;
  if (filter?.where.length === 0) {
    return (
      <EmptyState title="No rows">
        {canEdit && (
          <p>Add one, paste from a spreadsheet, drop a file on this page, or let an agent write.</p>
        )}
      </EmptyState>
    );
  }
  return (
    <EmptyState title="No rows match">
      <Suggestions texts={summary.suggestions} />
      <Button onClick={() => updateRoute({ filter: undefined, search: undefined })}>Show all rows</Button>
    </EmptyState>
  );
}
