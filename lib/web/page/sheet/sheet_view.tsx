/** A sheet's header and tabs. */
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { SheetSummary } from "../../../store/queries/list_sheets.ts";
import type { SheetSchema } from "../../schema.ts";
import { Feed } from "../activity/feed.tsx";
import { callTool } from "../api.ts";
import { formatLocalTime } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { MatchView } from "../match/match_view.tsx";
import { Flags } from "../overview.tsx";
import { getRevision } from "../revisions.ts";
import { route, toHref, updateRoute } from "../route.ts";
import { openSettingsDialog } from "../schema/settings_dialog.tsx";
import { Button, LoadingState } from "../widgets.tsx";
import { DuplicatesView } from "./duplicates_view.tsx";
import { RowsView } from "./rows_view.tsx";

const TABS = [
  [undefined, "Rows"],
  ["activity", "Activity"],
  ["duplicates", "Duplicates"],
  ["match", "Match"],
] as const;

export function SheetView(props: { slug: string; summary?: SheetSummary; canWrite: boolean }): VNode {
  const { slug, summary } = props;
  const { view, as_of } = route.value;
  const { data: reply, error } = useLoad(
    (signal) => callTool<SheetSchema>("view_outline", { sheet: slug, as_of }, signal),
    [as_of],
    getRevision(),
  );
  // Most writes leave the schema unchanged. Keeping its identity keeps everything that is memoized on it.
  const schema = useMemo(() => reply?.data, [JSON.stringify(reply?.data)]);
  const name = schema?.name ?? summary?.name ?? slug;
  const canWrite = props.canWrite && as_of === undefined && schema?.status !== "archived";
  const isSavedView = (schema ?? summary)?.kind === "view";

  useEffect(() => {
    document.title = `${name} · kardex`;
    return () => document.title = "kardex";
  }, [name]);
  // A link may name the sheet by its name or an alias, but revisions are tracked by slug.
  useEffect(() => void (schema && updateRoute({ sheet: schema.slug }, "replaceState")), [schema?.slug]);

  function renderTab(): VNode {
    if (view === "activity") return <Feed sheet={slug} canWrite={props.canWrite} />;
    if (!schema) return <LoadingState error={error} />;
    if (view === "duplicates") return <DuplicatesView schema={schema} canWrite={canWrite} />;
    if (view === "match" && canWrite) return <MatchView schema={schema} />;
    return <RowsView schema={schema} canWrite={canWrite} canSaveView={props.canWrite && !isSavedView} />;
  }

  const tabs = TABS.filter(([tab]) =>
    tab === "match" ? props.canWrite && !isSavedView : tab !== "duplicates" || !isSavedView
  );
  return (
    <>
      <header class="page-head with-tabs">
        <h1>
          <bdi>{name}</bdi>
        </h1>
        {summary && <Flags sheet={summary} />}
        {schema && props.canWrite && as_of === undefined && (
          <Button kind="quiet" icon="settings" label="Settings" onClick={() => openSettingsDialog(schema)}>
            Settings
          </Button>
        )}
        <p title={schema?.description ?? undefined}>{schema?.description ?? summary?.description}</p>
        <nav class="tabs" aria-label="Views of the sheet">
          {tabs.map(([tab, text]) => (
            <a
              key={text}
              href={toHref({ sheet: slug, view: tab })}
              aria-current={tab === view ? "page" : undefined}
            >
              {text}
            </a>
          ))}
        </nav>
      </header>
      {as_of !== undefined && <AsOfBanner asOf={as_of} />}
      {renderTab()}
    </>
  );
}

function AsOfBanner({ asOf }: { asOf: string }): VNode {
  const op = /^\d+$/.test(asOf) ? Number(asOf) : undefined;
  return (
    <p class="banner" role="status">
      The sheet as it stood {op === undefined ? `on ${formatLocalTime(asOf)}` : `after operation ${op}`}.
      {op !== undefined && op > 1 && (
        <a href={toHref({ ...route.value, as_of: String(op - 1) })}>Before this operation</a>
      )}
      <a href={toHref({ ...route.value, as_of: undefined })}>Back to now</a>
    </p>
  );
}
