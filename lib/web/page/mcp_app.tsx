/** The MCP App: a tool's row list as a grid. Further rows are read through the host, and nothing is written. */
import "./no_eval.ts";
import { App, type McpUiHostContext } from "@modelcontextprotocol/ext-apps";
import { signal, useSignal } from "@preact/signals";
import { render, type VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Envelope } from "../../tools/envelope.ts";
import { VERSION } from "../../version.ts";
import { type Column, formatCount } from "./format.ts";
import { Grid, HEADER_HEIGHT } from "./grid/grid.tsx";
import { type Sort, toOrderBy } from "./grid/header.tsx";
import { RowCache } from "./grid/row_cache.ts";
import { type RowList, type RowPage, toRowPage } from "./grid/rows.ts";
import { INITIAL_SELECTION } from "./grid/selection.ts";
import { ROW_HEIGHT } from "./grid/viewport.ts";
import {
  ApiError,
  type Arguments,
  createPageError,
  type Reply,
  toApiError,
  unwrapEnvelope,
} from "./reply.ts";
import { ChartCanvas } from "./saved_views/chart_canvas.tsx";
import { Toasts } from "./toasts.tsx";
import { Button, EmptyState, ErrorMessage, LoadingState, Suggestions, Warnings } from "./widgets.tsx";

const MAX_VISIBLE_ROWS = 12;
/** The height of an empty result, in rows. */
const EMPTY_STATE_ROWS = 4;
const SCROLLBAR_HEIGHT = 16;

const app = new App({ name: "kardex", version: VERSION });
const input = signal<Arguments | undefined>(undefined);
const outcome = signal<Reply<RowList> | ApiError | undefined>(undefined);

function parseToolResult(result: { structuredContent?: unknown }): Reply<RowList> {
  if (!result.structuredContent) throw createPageError("The host passed on no rows.");
  return unwrapEnvelope(result.structuredContent as Envelope);
}

/** A SQL result may have two columns with one name, so its cells are keyed by column index. */
function toPositionalPage(reply: Reply<RowList>, offset: number): RowPage {
  const columns = reply.resolved.sheet
    ? reply.data.columns
    : reply.data.columns.map((_, index) => `${index}`);
  return toRowPage({ ...reply, data: { ...reply.data, columns } }, offset);
}

function getColumns({ resolved, data }: Reply<RowList>): Column[] {
  if (!resolved.sheet) return data.columns.map((label, index) => ({ name: `${index}`, label }));
  const userColumns = data.columns.filter((name) => name !== "_id" && name !== "_version");
  return (userColumns.length > 0 ? userColumns : data.columns).map((name) => ({ name }));
}

function Rows({ reply, args }: { reply: Reply<RowList>; args?: Arguments }): VNode {
  const rows = useMemo(() => new RowCache(), []);
  const columns = useMemo(() => getColumns(reply), [reply]);
  const selection = useSignal(INITIAL_SELECTION);
  /** Undefined while the grid has only the rows of `reply`, which are those that the model received. */
  const [browsing, setBrowsing] = useState<{ sort?: Sort }>();
  const { sheet } = reply.resolved;
  const canRead = args !== undefined && app.getHostCapabilities()?.serverTools !== undefined;

  useLayoutEffect(() => {
    rows.setQuery(async (offset, limit, signal) => {
      if (!browsing) {
        const page = toPositionalPage(reply, Number(args?.offset ?? 0));
        return { ...page, rows: page.rows.slice(offset, offset + limit), total: page.rows.length };
      }
      const order = browsing.sort && { order_by: [toOrderBy(browsing.sort)] };
      const name = sheet ? "kardex_query_rows" : "kardex_run_sql";
      const result = await app.callServerTool(
        { name, arguments: { ...args, ...order, offset, limit } },
        { signal },
      );
      return toPositionalPage(parseToolResult(result), offset);
    });
  }, [reply, browsing]);

  const { total = 0, warnings = [], suggestions = [], error } = rows.summary.value ?? {};
  const isPartial = !browsing && total < (reply.total ?? 0);
  const height = Math.min(MAX_VISIBLE_ROWS, total || EMPTY_STATE_ROWS) * ROW_HEIGHT;
  return (
    <main class="embedded" style={{ "--height": `${HEADER_HEIGHT.plain + height + SCROLLBAR_HEIGHT}px` }}>
      <Warnings texts={warnings} />
      {reply.data.chart && (
        <ChartCanvas
          chart={reply.data.chart}
          rows={toRowPage(reply).rows}
          total={reply.total ?? 0}
          loadRenderer={() => import("./saved_views/chart_renderer.ts")}
        />
      )}
      <Grid
        label={sheet ?? "Query result"}
        columns={columns}
        rows={rows}
        selection={selection}
        sort={browsing?.sort}
        onSort={canRead && sheet ? (sort) => setBrowsing({ sort }) : undefined}
      >
        <EmptyState title="No rows">
          <Suggestions texts={suggestions} />
        </EmptyState>
      </Grid>
      <ErrorMessage error={error} />
      <footer class="status">
        <span role="status">
          {sheet && `${sheet} · `}
          {isPartial ? `${total} of ${formatCount(reply.total!, "row")}` : formatCount(total, "row")}
        </span>
        {isPartial && canRead && <Button kind="quiet" onClick={() => setBrowsing({})}>Show all</Button>}
      </footer>
      <Toasts />
    </main>
  );
}

function Root(): VNode {
  const result = outcome.value;
  return !result || result instanceof ApiError
    ? <LoadingState error={result} />
    : <Rows reply={result} args={input.value} />;
}

function applyHostContext({ theme }: McpUiHostContext = {}): void {
  if (theme) document.documentElement.style.colorScheme = theme;
}

app.ontoolinput = (params) => input.value = params.arguments;
app.ontoolresult = (result) => {
  try {
    outcome.value = parseToolResult(result);
  } catch (error) {
    outcome.value = toApiError(error);
  }
};
app.ontoolcancelled = () => outcome.value = createPageError("The call was cancelled.");
app.onhostcontextchanged = applyHostContext;

render(<Root />, document.body.appendChild(document.createElement("div")));
await app.connect();
applyHostContext(app.getHostContext());
