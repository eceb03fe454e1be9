/** Polls the sheets' revisions, so that each view reloads when its data changes. */
import { batch, signal } from "@preact/signals";
import type { Revisions } from "../view_tools.ts";
import { callTool } from "./api.ts";
import { toApiError } from "./reply.ts";
import { route, updateRoute } from "./route.ts";

/** Long polling is not used, so that a revoked token is rejected within one interval. */
const POLL_INTERVAL_MS = 400;
const RETRY_INTERVAL_MS = 1500;

export const lastOp = signal<number | undefined>(undefined);
/** Why the last poll failed. */
export const connectionError = signal<string | undefined>(undefined);
/** By slug. */
const sheets = signal<ReadonlyMap<string, { id: number; op: number }>>(new Map());
/** Part of every revision, so that requests that failed while disconnected are repeated. */
const reconnectCount = signal(0);

/** Returns a value that changes when the sheet `slug`, or without it any sheet, should be loaded again. */
export function getRevision(slug?: string): string {
  return `${slug === undefined ? lastOp.value : sheets.value.get(slug)?.op} ${reconnectCount.value}`;
}

/** Returns an identifier of the sheet `slug` that a rename does not change. */
export function getSheetId(slug: string): number | undefined {
  return sheets.value.get(slug)?.id;
}

export async function pollRevisions(): Promise<never> {
  while (true) {
    if (!document.hidden || lastOp.peek() === undefined) await fetchRevisions();
    const delayMs = connectionError.peek() ? RETRY_INTERVAL_MS : POLL_INTERVAL_MS;
    await new Promise((resolve) => setTimeout(resolve, delayMs));
  }
}

export async function fetchRevisions(): Promise<void> {
  try {
    const { data } = await callTool<Revisions>("view_revisions", { since: lastOp.peek() ?? 0 });
    batch(() => {
      if (connectionError.peek()) reconnectCount.value++;
      connectionError.value = undefined;
      if (data.op > (lastOp.peek() ?? -1)) applyRevisions(data);
    });
  } catch (error) {
    connectionError.value = toApiError(error).message;
  }
}

/** Also updates the route if the open sheet has been renamed. */
function applyRevisions(revisions: Revisions): void {
  const updated = new Map(sheets.peek());
  const openSheetId = updated.get(route.peek().sheet ?? "")?.id;
  for (const { id, slug, op } of revisions.sheets) {
    updated.set(slug, { id, op });
    if (id === openSheetId) updateRoute({ sheet: slug }, "replaceState");
  }
  lastOp.value = revisions.op;
  sheets.value = updated;
}
