import { formatValue, KardexError } from "../../errors.ts";
import { countFittingItems, MAX_EMBEDDED_LIST_BYTES } from "../../response_size.ts";
import { assertTokenNotRevoked } from "../auth/tokens.ts";
import type { Sheet } from "../catalog/sheet.ts";
import { findSimilarActors } from "../changelog/actors.ts";
import { waitForCommit } from "../changelog/commit_watcher.ts";
import {
  type HistoryEntry,
  type OperationSummary,
  serializeChanges,
  summarizeOperations,
} from "../changelog/history_entries.ts";
import { getLastOp } from "../changelog/operations.ts";
import { assertOperationExists, type PointInTime, resolveSince } from "../changelog/point_in_time.ts";
import {
  type ChangeFilter,
  countChangedOps,
  countChanges,
  findAppend,
  hasFewChanges,
  listChangedOps,
  type LogOrder,
  readChanges,
} from "../changelog/reader.ts";
import { getCurrentTime, type RequestContext, runRead, type TransactionContext } from "../context.ts";
import {
  createResult,
  getPageCounts,
  type ListResult,
  type PageArgs,
  parsePagination,
  resolveTotal,
} from "../result.ts";
import { findLoggedSheet, SheetContext } from "../sheets/sheet_context.ts";

/** Below the request timeout of common MCP clients, which is 60 seconds. */
const MAX_WAIT_SECONDS = 50;

export interface HistoryArgs extends PageArgs {
  sheet?: string;
  row_id?: number;
  actor?: string;
  /** Operations after this number, or from this time on. */
  since?: PointInTime;
  op?: number;
  /** One entry for each operation. */
  summary?: boolean;
  /** Waits this long for a first entry, and lists the entries oldest first. Requires `since`. */
  wait_seconds?: number;
}

type Entry = HistoryEntry | OperationSummary;

export type HistoryResult<Item extends Entry = Entry> = ListResult<Item[]> & {
  /** With `wait_seconds`: the `since` of the next call. */
  next_since?: number;
};

export async function getHistory(request: RequestContext, args: HistoryArgs): Promise<HistoryResult> {
  const { wait_seconds: waitSeconds } = args;
  if (waitSeconds === undefined) {
    return await runRead(
      request,
      async (context) => addActorSuggestions(context, args, await readPage(context, args, "newest_first")),
    );
  }
  if (args.since === undefined || waitSeconds < 0 || waitSeconds > MAX_WAIT_SECONDS) {
    throw new KardexError(
      "validation",
      `wait_seconds must be from 0 to ${MAX_WAIT_SECONDS}, and requires since: the last operation that you have seen.`,
      { reason: "invalid_wait" },
    );
  }

  // A relative `since` must not advance between attempts, or the awaited operation would be skipped.
  const startTime = getCurrentTime(request);
  const deadline = performance.now() + waitSeconds * 1000;
  for (let { since } = args;;) {
    const isLastAttempt = performance.now() >= deadline;
    const { result, lastOp, afterOp } = await runRead(request, async (context) => {
      await assertTokenNotRevoked(context);
      const afterOp = await resolveSince(context.tx, since, startTime);
      const lastOp = await getLastOp(context.tx);
      const page = await readPage(context, { ...args, since: afterOp }, "oldest_first");
      const result = await endAtOperation(context, args, page, afterOp, lastOp);
      return {
        lastOp,
        afterOp,
        result: isLastAttempt ? await addActorSuggestions(context, args, result) : result,
      };
    });
    if (result.total > 0 || isLastAttempt) return result;
    // Nothing up to `lastOp` matched. A time that is still in the future must be resolved again.
    if (afterOp < lastOp) since = lastOp;
    await waitForCommit(request, lastOp, deadline - performance.now());
  }
}

async function readPage(
  context: TransactionContext,
  args: HistoryArgs,
  order: LogOrder,
): Promise<HistoryResult> {
  const page = parsePagination(args);
  const sheet = args.sheet === undefined ? undefined : findLoggedSheet(context, args.sheet);
  const filter = await createFilter(context, sheet, args);
  const log = args.summary ? undefined : await readChanges(context, filter, { ...page, order });
  const entries: Entry[] = log
    ? await serializeChanges(context, log.changes, args.row_id)
    : await summarizeOperations(
      context,
      await listChangedOps(context, filter, { ...page, order }),
      sheet?.id,
    );
  // Without a range of operations, a count needs only the sheet's index, which is much smaller than the log.
  const countFilter = args.op === undefined && args.since === undefined
    ? { ...filter, throughOp: undefined, usesSheetIndex: true }
    : filter;
  const count = args.summary ? countChangedOps : countChanges;
  const total = await resolveTotal(
    page,
    log?.isTruncated ? page.limit : entries.length,
    () => count(context, countFilter),
  );
  return {
    ...(sheet ? new SheetContext(sheet).toResult(entries) : createResult(entries)),
    ...getPageCounts(page.offset, entries.length, total),
  };
}

async function createFilter(
  context: TransactionContext,
  sheet: Sheet | undefined,
  { row_id: rowId, actor, since, op }: HistoryArgs,
): Promise<ChangeFilter> {
  const { tx } = context;
  if (op !== undefined) await assertOperationExists(tx, op, "op");
  const filter = {
    sheetId: sheet?.id,
    actor,
    op,
    afterOp: since === undefined ? since : await resolveSince(tx, since, getCurrentTime(context.request)),
  };
  if (rowId === undefined) {
    if (!sheet) return filter;
    if (await hasFewChanges(tx, sheet.id)) return { ...filter, usesSheetIndex: true };
    // The sheet has no change after its revision, so a scan for the newest ones can start there.
    return { ...filter, throughOp: (await context.getCounters(sheet.id)).revision };
  }
  if (!sheet) {
    throw new KardexError("validation", "row_id requires sheet, since each sheet numbers its own rows.", {
      reason: "row_id_without_sheet",
    });
  }
  const append = await findAppend(tx, sheet.id, rowId);
  if (append) return { ...filter, row: { id: rowId, append } };
  throw new KardexError(
    "not_found",
    `Sheet ${sheet.slug} has never had a row with _id ${rowId}. Find its _id with query_rows.`,
    {
      reason: "row_not_found",
      rowId,
    },
  );
}

/**
 * Ends an oldest-first `page` with a whole operation, and sets `next_since` to that operation. If the first operation
 * alone is larger than a page, `next_since` stays at `afterOp` until the caller has paged to its end.
 */
async function endAtOperation(
  context: TransactionContext,
  args: HistoryArgs,
  page: HistoryResult,
  afterOp: number,
  lastOp: number,
): Promise<HistoryResult> {
  const { data: entries, total, warnings } = page;
  const offset = args.offset ?? 0;
  // Truncating here keeps the response limit from dropping entries that `next_since` has already passed.
  let count = Math.min(entries.length, Math.max(1, countFittingItems(entries, MAX_EMBEDDED_LIST_BYTES)));
  if (offset + count >= total) return { ...page, next_since: Math.max(afterOp, lastOp) };

  const next = entries[count] ??
    (await readPage(context, { ...args, since: afterOp, offset: offset + count, limit: 1 }, "oldest_first"))
      .data[0];
  const wholeCount = entries.findLastIndex(({ op }) => op < next.op) + 1;
  if (wholeCount > 0) count = wholeCount;
  else {
    warnings.push(
      `Operation ${next.op} has more entries than fit one reply, so next_since has not advanced. ` +
        "Repeat the call with offset: next_offset, or with summary: true.",
    );
  }
  return {
    ...page,
    data: entries.slice(0, count),
    ...getPageCounts(offset, count, total),
    next_since: wholeCount > 0 ? entries[wholeCount - 1].op : afterOp,
  };
}

/** Distinguishes an actor that does not exist from one that did nothing. */
async function addActorSuggestions(
  context: TransactionContext,
  { actor }: HistoryArgs,
  result: HistoryResult,
): Promise<HistoryResult> {
  if (actor === undefined || result.total > 0) return result;
  const suggestions = await findSimilarActors(context, actor, { includeClaimed: true });
  if (!suggestions) return result;
  const warning = `actor: no operation has the actor ${
    formatValue(actor)
  }. See suggestions for actors that exist.`;
  return { ...result, warnings: [...result.warnings, warning], suggestions };
}
