import type { VNode } from "preact";
import type { Chart } from "../../../store/catalog/view.ts";
import { fetchPages } from "../api.ts";
import type { Column } from "../format.ts";
import { toOrderBy } from "../grid/header.tsx";
import { type RowList, toRowPage } from "../grid/rows.ts";
import { useLoad } from "../hooks.ts";
import type { RowQuery } from "../sheet/use_row_query.ts";
import { ChartCanvas } from "./chart_canvas.tsx";

const MAX_CHART_ROWS = 1000;

/** The chart of a saved view's rows that match `query`, in its order. */
export function SavedViewChart(
  { chart, columns, query }: { chart: Chart; columns: Column[]; query: RowQuery },
): VNode {
  const orderBy = toOrderBy(query.sort);
  const args = { ...query.filter, order_by: orderBy && [orderBy], limit: MAX_CHART_ROWS };
  const { data: pages = [] } = useLoad(
    query.filter && ((signal) => fetchPages<RowList>("kardex_query_rows", args, signal)),
    [],
    JSON.stringify([args, query.revision]),
  );
  return (
    <ChartCanvas
      chart={chart}
      columns={columns}
      rows={pages.flatMap((page) => toRowPage(page).rows)}
      total={pages[0]?.total ?? 0}
      // A computed specifier keeps the module out of the page's bundle.
      loadRenderer={() => import(new URL("chart.js", location.href).href)}
    />
  );
}
