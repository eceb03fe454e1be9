/** The page's activity feed: operations with their whole effect, and their first change log entries. */
import type { HistoryEntry, OperationSummary } from "../store/changelog/history_entries.ts";
import type { RequestContext } from "../store/context.ts";
import { getHistory } from "../store/queries/history.ts";
import { createResult, type Result } from "../store/result.ts";
import { labelChanges, type LabelledChanges } from "./labelled_changes.ts";

const ENTRIES_PER_OPERATION = 3;

type FeedArgs = { sheet?: string; row_id?: number; limit: number };

/** The latest entries that concern the requested sheet or row, and the number of all that do. */
export interface OperationChanges extends LabelledChanges {
  entry_count: number;
}

export interface FeedOperation extends OperationSummary, OperationChanges {
  undone_by?: number;
}

export interface OperationFeed {
  /** Newest first. */
  operations: FeedOperation[];
  has_more: boolean;
}

export async function getOperationFeed(
  request: RequestContext,
  { limit, ...filter }: FeedArgs,
): Promise<Result<OperationFeed>> {
  const page = await getHistory(request, { ...filter, summary: true, limit });
  const operations = new Map<number, FeedOperation>();
  for (const { op } of page.data) {
    // The summary is read without `filter`, since an undo also reverses the changes to other rows and sheets.
    const [summary] = (await getHistory(request, { op, summary: true })).data as OperationSummary[];
    const changes = await getOperationChanges(request, { ...filter, op, limit: ENTRIES_PER_OPERATION });
    operations.set(op, { ...summary, ...changes.data });
  }
  // Newest first, so that an undo which was itself undone is already marked, and is skipped.
  for (const { op, undoes = [], undone_by } of operations.values()) {
    for (const undoneOp of undone_by === undefined ? undoes : []) {
      const undone = operations.get(undoneOp);
      if (undone) undone.undone_by = op;
    }
  }
  return createResult({ operations: [...operations.values()], has_more: page.truncated });
}

export async function getOperationChanges(
  request: RequestContext,
  args: FeedArgs & { op: number },
): Promise<Result<OperationChanges>> {
  const { data, total } = await getHistory(request, args);
  return createResult({
    ...await labelChanges(request, args.op, data as HistoryEntry[]),
    entry_count: total,
  });
}
