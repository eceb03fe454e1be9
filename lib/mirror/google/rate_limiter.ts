import { setTimeout as sleep } from "node:timers/promises";

export type RequestKind = "read" | "write";

/** Google allows 60 requests of each kind per minute. BURST plus one minute at INTERVAL_MS totals 58. */
const INTERVAL_MS = 1500;
const BURST = 18;

/** A token bucket for each request kind. Its state is stored with the lease, so all processes share it. */
export class RateLimiter {
  /** The time at which each bucket is full again, in epoch milliseconds. */
  refilledAt: Record<RequestKind, number> = { read: 0, write: 0 };

  /** Takes one token at time `now`, and returns the required delay in milliseconds. */
  reserve(kind: RequestKind, now: number): number {
    // The upper bound prevents a long delay after the system clock is set back.
    const refillMs = Math.min(Math.max(this.refilledAt[kind] - now, 0), (BURST + 1) * INTERVAL_MS) +
      INTERVAL_MS;
    this.refilledAt[kind] = now + refillMs;
    return Math.max(0, refillMs - BURST * INTERVAL_MS);
  }

  async acquire(kind: RequestKind, signal?: AbortSignal): Promise<void> {
    const delayMs = this.reserve(kind, Date.now());
    if (delayMs > 0) await sleep(delayMs, undefined, { signal });
  }
}
