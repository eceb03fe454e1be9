/** The status of the Google Sheets mirror, and its conflicts. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SerializedConflict } from "../../../mirror/list_conflicts.ts";
import type { SyncStatus } from "../../../mirror/status.ts";
import { fetchPages } from "../api.ts";
import { formatCount, formatInteger, formatRelativeTime } from "../format.ts";
import { type LoadState, useLoad } from "../hooks.ts";
import { StableList } from "../stable_list.tsx";
import { Button, EmptyState, LoadingState, Warnings } from "../widgets.tsx";
import { useSheetNames } from "../workspace.ts";
import { ConflictCard } from "./conflict_card.tsx";

const PAGE_SIZE = 50;

export function MirrorView(
  { status, canWrite }: { status: LoadState<SyncStatus>; canWrite: boolean },
): VNode {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const getSheetName = useSheetNames();
  const pages = useLoad(
    (signal) => fetchPages<SerializedConflict[]>("list_conflicts", { limit }, signal),
    [],
    status.data,
  );
  if (!status.data || !pages.data) return <LoadingState error={status.error ?? pages.error} />;

  const { mode, spreadsheet_id, outbox, last_error, is_failing, last_synced_at, sheets = [] } = status.data;
  const conflicts = pages.data.flatMap(({ data }) => data);
  const figures = [
    ["Last synced", last_synced_at ? formatRelativeTime(last_synced_at) : "never"],
    ["Waiting to be sent", formatCount(outbox.pending, "row")],
    ["Held up", formatInteger(outbox.failed)],
    ["Conflicts", formatInteger(status.data.conflicts)],
  ];
  const warnings = sheets.flatMap(({ sheet, paused, cut }) => [
    paused && `${getSheetName(sheet)} is paused. ${paused}`,
    cut &&
    `${getSheetName(sheet)} has cells that are too long for Google Sheets, which shows only their start.`,
  ]).filter((text) => typeof text === "string");
  return (
    <>
      <header class="page-head">
        <h1>Mirror</h1>
        <p>
          {mode === "local"
            ? "No spreadsheet is set, so nothing is sent to Google."
            : `${formatCount(sheets.length, "sheet")} kept in step with Google Sheets. `}
          {spreadsheet_id && (
            <a
              href={`https://docs.google.com/spreadsheets/d/${encodeURIComponent(spreadsheet_id)}`}
              target="_blank"
              rel="noreferrer"
            >
              Open the spreadsheet
            </a>
          )}
        </p>
      </header>
      <div class="scrolling narrow">
        <dl class="figures">
          {figures.map(([name, text]) => (
            <div key={name} class="card">
              <dt>{name}</dt>
              <dd>{text}</dd>
            </div>
          ))}
        </dl>
        {is_failing && <p class="error-message" role="alert">{last_error}</p>}
        <Warnings texts={warnings} />
        <StableList
          class="stack"
          items={conflicts}
          getKey={({ id }) => id}
          renderItem={(conflict) => <ConflictCard conflict={conflict} canWrite={canWrite} />}
        />
        {conflicts.length === 0 && (
          <EmptyState title="No conflicts">
            <p>A spreadsheet edit that kardex cannot take waits here for your decision.</p>
          </EmptyState>
        )}
        {conflicts.length < status.data.conflicts && conflicts.length >= limit && (
          <Button onClick={() => setLimit(limit + PAGE_SIZE)}>Show more</Button>
        )}
      </div>
    </>
  );
}
