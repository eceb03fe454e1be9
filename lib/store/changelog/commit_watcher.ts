/** Lets callers wait for a commit by any process, without holding a connection. */
import { defineStoreState, type RequestContext, type Store } from "../context.ts";
import { getLastOp } from "./operations.ts";

/** Neither engine notifies of commits in every deployment: SQLite has no channel, and a pooler drops LISTEN. */
const POLL_INTERVAL_MS = 50;

interface Waiter {
  afterOp: number;
  resolve(): void;
  reject(error: unknown): void;
}

const getWatcher = defineStoreState(() => ({ waiters: new Set<Waiter>(), isPolling: false }));

/** Resolves when an operation after `afterOp` has committed, or after `timeoutMs`. Rejects if `request` is aborted. */
export async function waitForCommit(
  request: RequestContext,
  afterOp: number,
  timeoutMs: number,
): Promise<void> {
  const { store, signal } = request;
  signal?.throwIfAborted();
  const watcher = getWatcher(store);
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const waiter = { afterOp, resolve, reject };
  const abort = (): void => reject(signal!.reason);
  const timer = setTimeout(resolve, timeoutMs);
  signal?.addEventListener("abort", abort);
  watcher.waiters.add(waiter);
  if (!watcher.isPolling) void pollWhileWaiting(store);
  try {
    await promise;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    watcher.waiters.delete(waiter);
  }
}

/** Makes one query per interval, however many callers wait. */
async function pollWhileWaiting(store: Store): Promise<void> {
  const watcher = getWatcher(store);
  watcher.isPolling = true;
  try {
    while (true) {
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      if (watcher.waiters.size === 0) return;
      const lastOp = await store.driver.read(getLastOp);
      for (const { afterOp, resolve } of watcher.waiters) if (lastOp > afterOp) resolve();
    }
  } catch (error) {
    for (const { reject } of watcher.waiters) reject(error);
  } finally {
    watcher.isPolling = false;
  }
}
