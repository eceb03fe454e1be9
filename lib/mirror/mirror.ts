/** Schedules syncs. A sync runs cycles under the lease; failures delay the next sync exponentially. */
import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage, KardexError } from "../errors.ts";
import { type RequestContext, runRead, type Store } from "../store/context.ts";
import { runCycle } from "./cycle.ts";
import { SheetsClient, type Variables } from "./google/client.ts";
import { RateLimiter } from "./google/rate_limiter.ts";
import { Lease, LEASE_MS, readSchedule, StaleStateError } from "./lease.ts";
import { SPREADSHEET_ACTOR } from "./merge.ts";
import { listMirroredSheets, type MirroredSheet } from "./outbox.ts";

const TICK_MS = 250;
const MIN_DELAY_MS = 500;
const INITIAL_BACKOFF_MS = 1000;
const MAX_DELAY_MS = 16_000;
const MAX_BACKOFF_MS = 64_000;
const MIN_POLL_INTERVAL_MS = 5000;
/** Delays are proportional to the work time of the last sync, so that large tabs do not starve tool calls. */
const DELAY_TO_WORK_RATIO = 12;
const POLL_TO_WORK_RATIO = 30;
const MAX_CYCLES_PER_SYNC = 8;

export type SyncResult =
  | { outcome: "caught up" | "more" | "busy" }
  | { outcome: "failed"; error: KardexError };

export class Mirror {
  /** The total number of rows written by this instance. */
  sentRowCount = 0;
  readonly #request: RequestContext;
  #client?: SheetsClient;

  /** A null `rateLimiter` disables rate limiting. */
  constructor(
    store: Store,
    readonly variables: Variables,
    readonly signal?: AbortSignal,
    readonly rateLimiter: RateLimiter | null = new RateLimiter(),
  ) {
    this.#request = { store, caller: { actor: SPREADSHEET_ACTOR }, signal };
  }

  /** Runs up to MAX_CYCLES_PER_SYNC cycles, unless another process holds the lease. Calls `onCycle` after each. */
  async sync(onCycle?: () => void): Promise<SyncResult> {
    // Validate the settings before acquiring the lease, so that a misconfigured process does not block
    // others.
    const client = this.#client ??
      await SheetsClient.open(this.variables, this.rateLimiter ?? undefined, this.signal)
        .catch((thrown) => this.#translateError(thrown, null));
    if (client instanceof KardexError) return { outcome: "failed", error: client };
    this.#client = client;
    const lease = await Lease.acquire(this.#request.store);
    if (!lease) return { outcome: "busy" };
    if (this.rateLimiter) this.rateLimiter.refilledAt = lease.schedule.refilledAt;
    const heartbeat = setInterval(() => lease.renew().catch(() => {}), LEASE_MS / 4);
    const getWorkTimeMs = (): number => performance.now() - client.waitedMs;
    const started = getWorkTimeMs();
    const { schedule } = lease;
    try {
      const hasMore = await this.#runCycles(client, lease, onCycle);
      const workMs = getWorkTimeMs() - started;
      schedule.restMs = Math.min(Math.max(MIN_DELAY_MS, DELAY_TO_WORK_RATIO * workMs), MAX_DELAY_MS);
      schedule.pollMs = hasMore
        ? 0
        : Math.min(Math.max(MIN_POLL_INTERVAL_MS, POLL_TO_WORK_RATIO * workMs), MAX_BACKOFF_MS);
      Object.assign(schedule, { failures: 0, lastError: null, syncedAt: Date.now() });
      return { outcome: hasMore ? "more" : "caught up" };
    } catch (thrown) {
      if (thrown instanceof StaleStateError || this.signal?.aborted) return { outcome: "busy" };
      const error = this.#translateError(thrown, schedule.lastError);
      // Reload the credentials file after a failure, so that replacing it needs no restart.
      this.#client = undefined;
      const backoffMs = Math.min(INITIAL_BACKOFF_MS * 2 ** schedule.failures++, MAX_BACKOFF_MS);
      schedule.restMs = Math.round(backoffMs * (0.75 + Math.random() / 4));
      Object.assign(schedule, { pollMs: 0, lastError: error.message });
      return { outcome: "failed", error };
    } finally {
      clearInterval(heartbeat);
      schedule.endedAt = Date.now();
      await lease.release();
    }
  }

  /** Syncs whenever one is due, until the signal is aborted. */
  async runInBackground(): Promise<void> {
    let reported: string | undefined;
    const report = (message?: string): void => {
      if (message !== undefined && message !== reported) {
        console.error(`kardex: the mirror is waiting. ${message}`);
      }
      reported = message;
    };
    // The first sync ignores the stored backoff: this process may have corrected settings.
    for (let isFirstSync = true; !this.signal?.aborted;) {
      try {
        const syncResult = await this.#isDue(isFirstSync) ? await this.sync() : undefined;
        if (syncResult && syncResult.outcome !== "busy") {
          isFirstSync = false;
          report(syncResult.outcome === "failed" ? syncResult.error.message : undefined);
        }
      } catch (error) {
        if (!this.signal?.aborted) report(getErrorMessage(error));
      }
      await sleep(reported === undefined ? TICK_MS : INITIAL_BACKOFF_MS, undefined, { signal: this.signal })
        .catch(() => {});
    }
  }

  async #runCycles(client: SheetsClient, lease: Lease, onCycle?: () => void): Promise<boolean> {
    for (let cycle = 0; cycle < MAX_CYCLES_PER_SYNC; cycle++) {
      const { hasMore, sentRowCount } = await runCycle(this.#request, client, lease);
      this.sentRowCount += sentRowCount;
      onCycle?.();
      if (!hasMore) return false;
    }
    return true;
  }

  #isDue(isFirstSync: boolean): Promise<boolean> {
    return runRead(this.#request, async (context) => {
      const { isHeld, endedAt, restMs, pollMs } = await readSchedule(context.tx);
      const idleMs = Math.abs(Date.now() - endedAt);
      if (isHeld || (!isFirstSync && idleMs < restMs)) return false;
      if (isFirstSync || idleMs >= pollMs) return true;
      return (await listMirroredSheets(context)).some(({ state, isBehind: behind }) =>
        behind && !isPaused(state, this.#client)
      );
    });
  }

  #translateError(thrown: unknown, lastError: string | null): KardexError {
    if (thrown instanceof KardexError) return thrown;
    const error = new KardexError(
      "unavailable",
      `The mirror failed unexpectedly: ${getErrorMessage(thrown)}`,
      { reason: "mirror_failed" },
    );
    // Any other error is a bug. Log its stack trace once.
    if (error.message !== lastError) console.error(thrown);
    return error;
  }
}

/** Returns whether the tab is paused or bound to another spreadsheet. Its pending rows then trigger no sync. */
function isPaused(state: MirroredSheet["state"], client: SheetsClient | undefined): boolean {
  if (!state) return false;
  return state.problem !== null || (client !== undefined && state.spreadsheetId !== client.spreadsheetId);
}
