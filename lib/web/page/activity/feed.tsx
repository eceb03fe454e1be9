/** The operations on all sheets, on one sheet or on one row, newest first. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { FeedOperation, OperationChanges, OperationFeed } from "../../operation_feed.ts";
import { callTool } from "../api.ts";
import { formatCount, formatLocalTime, formatRelativeTime } from "../format.ts";
import { useAction, useLoad, useTick } from "../hooks.ts";
import { getRevision, lastOp } from "../revisions.ts";
import { navigateTo, toHref } from "../route.ts";
import { StableList } from "../stable_list.tsx";
import { undoOperation } from "../undo/history.ts";
import { Button, EmptyState, ErrorMessage, joinClasses, LoadingState } from "../widgets.tsx";
import { useSheetNames } from "../workspace.ts";
import { ChangeList } from "./change.tsx";
import { describeOperation } from "./summary.ts";

const OPERATIONS_PER_PAGE = 30;
const MAX_OPERATIONS = 990;
const CHANGES_PER_PAGE = 50;
const MAX_CHANGES = 1000;
const CLOCK_INTERVAL_MS = 30_000;

interface Props {
  sheet?: string;
  rowId?: number;
  canWrite: boolean;
}

export function Feed(props: Props): VNode {
  const { sheet, rowId } = props;
  const [limit, setLimit] = useState(OPERATIONS_PER_PAGE);
  const { data: reply, error } = useLoad(
    (signal) => callTool<OperationFeed>("view_operations", { sheet, row_id: rowId, limit }, signal),
    [],
    `${getRevision(sheet)} ${limit}`,
  );
  const initialOp = useMemo(() => lastOp.peek() ?? 0, []);
  useTick(CLOCK_INTERVAL_MS);

  if (!reply) return <LoadingState error={error} />;
  const { operations, has_more: hasMore } = reply.data;
  if (operations.length === 0) {
    return (
      <EmptyState title="Nothing has happened yet">
        <p>Every write appears here, with its author and a way to undo it.</p>
      </EmptyState>
    );
  }
  return (
    <StableList
      class="scrolling narrow feed"
      items={operations}
      getKey={({ op }) => op}
      renderItem={(operation) => (
        <OperationItem operation={operation} isNew={operation.op > initialOp} {...props} />
      )}
    >
      {hasMore && limit < MAX_OPERATIONS && (
        <Button onClick={() => setLimit(limit + OPERATIONS_PER_PAGE)}>Show older</Button>
      )}
    </StableList>
  );
}

function OperationItem(props: Props & { operation: FeedOperation; isNew: boolean }): VNode {
  const { operation, isNew, sheet, rowId, canWrite } = props;
  const { op, at, actor, claimed_actor, action, entries, entry_count: entryCount, undone_by: undoneBy } =
    operation;
  const slugs = operation.sheets.map((counts) => counts.sheet);
  const undoAction = useAction();

  const [limit, setLimit] = useState(entries.length);
  const expanded = useLoad(
    limit > entries.length
      ? (signal) => callTool<OperationChanges>("view_changes", { sheet, row_id: rowId, op, limit }, signal)
      : undefined,
    [],
    `${limit} ${getRevision(sheet)}`,
  );
  const changes = expanded.data?.data ?? operation;
  const unlistedCount = entryCount - changes.entries.length;
  const getSheetName = useSheetNames();

  return (
    <article
      class={joinClasses("operation", isNew && "changed", undoneBy !== undefined && "undone")}
      aria-label={`Operation ${op}`}
    >
      <header>
        <p>
          <bdi class="actor">{actor}</bdi>
          {claimed_actor && <bdi class="hint">{` (as ${claimed_actor})`}</bdi>}
          {` ${describeOperation(operation)}`}
          {(sheet === undefined || slugs.length > 1) &&
            slugs.map((slug) => (
              <a key={slug} class="badge" href={toHref({ sheet: slug })}>{getSheetName(slug)}</a>
            ))}
          {undoneBy !== undefined && <small class="badge warn">undone by {undoneBy}</small>}
        </p>
        <time dateTime={at} title={formatLocalTime(at)}>{formatRelativeTime(at)} · #{op}</time>
        <Button
          kind="quiet"
          icon="clock"
          label={`See the sheet as it stood after operation ${op}`}
          onClick={() => navigateTo({ sheet: sheet ?? slugs[0], as_of: String(op) })}
        />
        {canWrite && (
          <Button
            kind="quiet"
            icon="undo"
            label={`Undo operation ${op}`}
            disabled={undoAction.isRunning || undoneBy !== undefined || action === "purge"}
            onClick={() => undoAction.run(() => undoOperation(op))}
          >
            Undo
          </Button>
        )}
      </header>
      <ChangeList changes={changes} isOfOneRow={rowId !== undefined} />
      {unlistedCount > 0 && (
        <Button
          kind="quiet"
          disabled={limit >= MAX_CHANGES}
          onClick={() => setLimit(Math.min(MAX_CHANGES, limit + CHANGES_PER_PAGE))}
        >
          {formatCount(unlistedCount, "more change")}
        </Button>
      )}
      <ErrorMessage error={undoAction.error ?? expanded.error} />
    </article>
  );
}
