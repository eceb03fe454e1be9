import type { ComponentChildren, VNode } from "preact";
import { useContext } from "preact/hooks";
import type { SyncStatus } from "../../mirror/status.ts";
import type { CurrentUser } from "../view_tools.ts";
import { signOut } from "./api.ts";
import { formatCount, formatInteger } from "./format.ts";
import { Icon } from "./icon.tsx";
import { type PageRoute, route, toHref } from "./route.ts";
import { openCreateSheetDialog } from "./schema/create_sheet_dialog.tsx";
import { hasUnsavedInput } from "./unsaved.ts";
import { Button, joinClasses } from "./widgets.tsx";
import { SheetListContext } from "./workspace.ts";

interface Props {
  user?: CurrentUser;
  syncStatus?: SyncStatus;
  /** The number of pending proposals. */
  pendingCount?: number;
  /** Given if the user can write. */
  onImport?(): void;
}

export function Sidebar({ user, syncStatus, pendingCount = 0, onImport }: Props): VNode {
  const sheets = useContext(SheetListContext);
  const confirmSignOut = (): void => {
    if (!hasUnsavedInput() || confirm("Some edits are not saved. Sign out and discard them?")) signOut();
  };
  return (
    <nav class="sidebar" aria-label="Sheets">
      <a class="brand" href="#">kardex</a>
      <Link to={{ view: "activity" }}>
        <Icon name="activity" />
        <span>Activity</span>
      </Link>
      <Link to={{ view: "review" }}>
        <Icon name="inbox" />
        <span>Review</span>
        <CountBadge count={pendingCount} noun="pending proposal" />
      </Link>
      {syncStatus && (
        <Link to={{ view: "mirror" }}>
          <Icon name="mirror" />
          <span>Mirror</span>
          <CountBadge count={syncStatus.conflicts} noun="conflict" />
          {syncStatus.conflicts === 0 && syncStatus.last_error && <small class="badge bad">error</small>}
        </Link>
      )}
      <h2>Sheets</h2>
      <ul>
        {sheets.map(({ slug, name, rows, status }) => (
          <li key={slug} class={joinClasses(status !== "active" && "inactive")}>
            <Link to={{ sheet: slug }}>
              <bdi>{name}</bdi>
              <small>{status !== "active" ? status : rows === null ? "view" : formatInteger(rows)}</small>
            </Link>
          </li>
        ))}
      </ul>
      {onImport && (
        <div class="stack">
          <Button icon="plus" onClick={openCreateSheetDialog}>New sheet</Button>
          <Button icon="upload" onClick={onImport}>Import a file</Button>
        </div>
      )}
      {user && (
        <footer>
          <bdi>{user.actor}</bdi>
          {user.read_only && <small class="badge">read only</small>}
          <Button kind="quiet" onClick={confirmSignOut}>Sign out</Button>
        </footer>
      )}
    </nav>
  );
}

function CountBadge({ count, noun }: { count: number; noun: string }): VNode | null {
  return count > 0 ? <small class="badge warn" title={formatCount(count, noun)}>{count}</small> : null;
}

function Link({ to, children }: { to: PageRoute; children: ComponentChildren }): VNode {
  const { sheet, view } = route.value;
  const isCurrent = sheet === to.sheet && (sheet !== undefined || view === to.view);
  return <a class="item" href={toHref(to)} aria-current={isCurrent ? "page" : undefined}>{children}</a>;
}
