/** The frame around every view: the sidebar, dialogs, toasts and the file drop target. */
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { SyncStatus } from "../../mirror/status.ts";
import type { ListedSheet } from "../../store/queries/list_sheets.ts";
import type { CurrentUser } from "../view_tools.ts";
import { ActivityView } from "./activity/activity_view.tsx";
import { callTool, fetchPages } from "./api.ts";
import { useDocumentEvent, useLoad, useTick } from "./hooks.ts";
import { ImportDialog } from "./import/import_dialog.tsx";
import { MirrorView } from "./mirror/mirror_view.tsx";
import { DialogHost } from "./overlays.tsx";
import { Overview } from "./overview.tsx";
import { fetchPendingCount, ReviewView } from "./review/review_view.tsx";
import { connectionError, getRevision, getSheetId, lastOp, pollRevisions } from "./revisions.ts";
import { route } from "./route.ts";
import { SheetView } from "./sheet/sheet_view.tsx";
import { Sidebar } from "./sidebar.tsx";
import { Toasts } from "./toasts.tsx";
import { Button, joinClasses, LoadingState } from "./widgets.tsx";
import { SheetListContext } from "./workspace.ts";

/** For the mirror's status and for proposals, which change without a change log entry. */
const STATUS_POLL_INTERVAL_MS = 2000;

export function Shell(): VNode {
  useLayoutEffect(() => void pollRevisions(), []);
  const isConnected = lastOp.value !== undefined;
  const user = useLoad(fetchCurrentUser, [], connectionError.value);
  const sheets = useLoad(isConnected ? fetchSheets : undefined, [], getRevision());
  const statusRevision = `${useTick(STATUS_POLL_INTERVAL_MS)} ${getRevision()}`;
  const hasMirror = user.data?.tools.includes("get_sync_status");
  const syncStatus = useLoad(hasMirror ? fetchSyncStatus : undefined, [], statusRevision);
  const pendingCount = useLoad(sheets.data && fetchPendingCount, [], statusRevision).data;
  const canWrite = user.data?.read_only === false;

  const [file, setFile] = useState<File>();
  const isDragging = useFileDrop(canWrite ? setFile : undefined);
  const [isMenuOpen, setMenuOpen] = useState(false);
  useEffect(() => setMenuOpen(false), [route.value]);

  const chooseFile = (): void => {
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.onchange = () => setFile(input.files?.[0]);
    input.click();
  };
  const onImport = canWrite ? chooseFile : undefined;

  function renderView(): VNode {
    const { sheet, view } = route.value;
    // The grid does not need the list of sheets, and starts to load without it.
    const isGrid = isConnected && sheet !== undefined && view === undefined;
    if (!user.data || !(sheets.data || isGrid)) return <LoadingState error={sheets.error ?? user.error} />;
    if (sheet !== undefined) {
      const summary = sheets.data?.find(({ slug }) => slug === sheet);
      return (
        <SheetView key={getSheetId(sheet) ?? sheet} slug={sheet} summary={summary} canWrite={canWrite} />
      );
    }
    if (view === "mirror" && hasMirror) return <MirrorView status={syncStatus} canWrite={canWrite} />;
    if (view === "review") return <ReviewView canApprove={user.data.can_approve} revision={statusRevision} />;
    if (view === "activity") return <ActivityView canWrite={canWrite} />;
    return <Overview sheets={sheets.data!} onImport={onImport} />;
  }

  return (
    <SheetListContext.Provider value={sheets.data ?? []}>
      <div class={joinClasses("shell", isMenuOpen && "menu-open")}>
        <Sidebar
          user={user.data}
          syncStatus={syncStatus.data}
          pendingCount={pendingCount}
          onImport={onImport}
        />
        <div class="scrim" onClick={() => setMenuOpen(false)} />
        <main>
          <div class="menu-button">
            <Button kind="quiet" icon="menu" label="Sheets" onClick={() => setMenuOpen(!isMenuOpen)} />
          </div>
          {renderView()}
          {connectionError.value && (
            <p class="banner disconnected" role="alert">{connectionError.value} Trying again…</p>
          )}
        </main>
        {file && <ImportDialog key={file} file={file} onClose={() => setFile(undefined)} />}
        <DialogHost />
        {isDragging && <div class="drop-target">Drop the file to preview it</div>}
        <Toasts />
      </div>
    </SheetListContext.Provider>
  );
}

async function fetchCurrentUser(signal: AbortSignal): Promise<CurrentUser> {
  return (await callTool<CurrentUser>("get_current_user", {}, signal)).data;
}

/** Sorted by name, with the archived sheets last. */
async function fetchSheets(signal: AbortSignal): Promise<ListedSheet[]> {
  const pages = await fetchPages<ListedSheet[]>("kardex_list_sheets", { include_archived: true }, signal);
  const getRank = (sheet: ListedSheet): number => Number(sheet.status === "archived");
  return pages.flatMap(({ data }) => data).sort((a, b) =>
    getRank(a) - getRank(b) || a.name.localeCompare(b.name, undefined, { numeric: true })
  );
}

async function fetchSyncStatus(signal: AbortSignal): Promise<SyncStatus> {
  return (await callTool<SyncStatus>("get_sync_status", {}, signal)).data;
}

/** Returns whether a file is being dragged over the page. Also stops the browser from navigating to a dropped file. */
function useFileDrop(onDrop?: (file: File) => void): boolean {
  const [isDragging, setDragging] = useState(false);
  useDocumentEvent("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = onDrop ? "copy" : "none";
    setDragging(onDrop !== undefined);
  });
  useDocumentEvent("dragleave", (event) => event.relatedTarget === null && setDragging(false));
  useDocumentEvent("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    setDragging(false);
    onDrop?.(file);
  });
  return isDragging;
}
