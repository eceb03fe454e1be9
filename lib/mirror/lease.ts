/** The lease that lets one process sync at a time. It is acquired for one sync, and released with the schedule. */
import type { Tx } from "../db/driver.ts";
import { execute, fetchAll, sql } from "../db/sql.ts";
import type { Store } from "../store/context.ts";
import type { RequestKind } from "./google/rate_limiter.ts";

/** How long a killed process blocks the others. Correctness depends on `assertHeld`, not on this duration. */
export const LEASE_MS = 8000;

/** State passed from one sync to the next, across processes, as JSON. Times are epoch milliseconds. */
export interface Schedule {
  /** When the last sync ended, the minimum delay after it, and the interval for polling users' edits. */
  endedAt: number;
  restMs: number;
  pollMs: number;
  syncedAt: number | null;
  failures: number;
  lastError: string | null;
  refilledAt: Record<RequestKind, number>;
  /** By sheet id, the reduced size limit of each tab whose batch failed and that is not yet up to date. */
  maxBatchBytes?: Record<number, number>;
}

const INITIAL_SCHEDULE: Schedule = {
  endedAt: 0,
  restMs: 0,
  pollMs: 0,
  syncedAt: null,
  failures: 0,
  lastError: null,
  refilledAt: { read: 0, write: 0 },
};

/** Previously read state is stale: another process took the lease, or the sheet or its conflicts changed. */
export class StaleStateError extends Error {}

export async function readSchedule(tx: Tx): Promise<Schedule & { isHeld: boolean }> {
  const [row] = await fetchAll(tx, sql<[string, number]>`SELECT schedule, lease_until FROM _mirror`);
  // Ignore a lease that expires more than 2 * LEASE_MS ahead: the system clock was set back.
  const remainingMs = row ? row[1] - Date.now() : 0;
  return {
    ...(row ? JSON.parse(row[0]) : structuredClone(INITIAL_SCHEDULE)),
    isHeld: remainingMs > 0 && remainingMs <= 2 * LEASE_MS,
  };
}

export class Lease {
  /** `databaseTag` distinguishes this database's hidden tabs from those of other databases in the spreadsheet. */
  private constructor(
    readonly store: Store,
    readonly holder: string,
    readonly databaseTag: string,
    readonly schedule: Schedule,
  ) {}

  /** Returns undefined if another process holds the lease. */
  static acquire(store: Store): Promise<Lease | undefined> {
    return store.driver.write(async (tx) => {
      const { isHeld, ...schedule } = await readSchedule(tx);
      if (isHeld) return undefined;
      const holder = crypto.randomUUID();
      const [[databaseTag] = [holder.slice(0, 8)]] = await fetchAll(
        tx,
        sql<[string]>`SELECT mark FROM _mirror`,
      );
      await execute(
        tx,
        sql`INSERT INTO _mirror VALUES (${databaseTag}, ${holder}, ${Date.now() + LEASE_MS}, ${
          JSON.stringify(schedule)
        }, 0)
          ON CONFLICT (mark) DO UPDATE SET holder = excluded.holder, lease_until = excluded.lease_until`,
      );
      return new Lease(store, holder, databaseTag, schedule);
    });
  }

  /** Extends the lease, or throws StaleStateError if it was lost. Every transaction of a sync calls this first. */
  async assertHeld(tx: Tx): Promise<void> {
    const [[holder]] = await fetchAll(tx, sql<[string | null]>`SELECT holder FROM _mirror`);
    if (holder !== this.holder) throw new StaleStateError();
    await execute(tx, sql`UPDATE _mirror SET lease_until = ${Date.now() + LEASE_MS}`);
  }

  commit<T>(work: (tx: Tx) => Promise<T>): Promise<T> {
    return this.store.driver.write(async (tx) => {
      await this.assertHeld(tx);
      return await work(tx);
    });
  }

  renew(): Promise<void> {
    return this.store.driver.write((tx) => this.assertHeld(tx));
  }

  /** Releases the lease, and stores `schedule` for the next holder. */
  release(): Promise<void> {
    const json = JSON.stringify(this.schedule);
    return this.store.driver.write((tx) =>
      execute(
        tx,
        sql`UPDATE _mirror SET holder = NULL, lease_until = 0, schedule = ${json} WHERE holder = ${this.holder}`,
      )
    );
  }
}
