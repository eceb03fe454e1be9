/** An LRU cache of the open stores of workspaces other than the server's primary one. */
import { KardexError } from "../errors.ts";
import type { Store } from "../store/context.ts";

/** Each open store keeps its catalog and match indexes in memory. Connections are pooled across them all. */
const MAX_IDLE_STORES = 100;

export interface Lease {
  store: Store;
  /** A store stays cached only if some lease on it was released with `isAuthenticated` true. */
  release(isAuthenticated: boolean): void;
  /** Removes the store from the cache. It is closed when its last lease is released. */
  invalidate(): void;
}

interface Entry {
  opened: Promise<Store>;
  leaseCount: number;
  isAuthenticated: boolean;
}

export class WorkspaceCache implements AsyncDisposable {
  /** Least recently used first. */
  readonly #entries = new Map<string, Entry>();

  /** `open` must refuse a workspace that does not exist, since its name comes from an unverified token. */
  constructor(readonly open: (name: string) => Promise<Store>, readonly maxIdle: number = MAX_IDLE_STORES) {}

  /** Returns undefined if no workspace is called `name`. */
  async acquireLease(name: string): Promise<Lease | undefined> {
    const entry = this.#entries.getOrInsertComputed(name, () => ({
      opened: this.open(name),
      leaseCount: 0,
      isAuthenticated: false,
    }));
    entry.leaseCount++;
    try {
      return {
        store: await entry.opened,
        release: (isAuthenticated) => this.#release(name, entry, isAuthenticated),
        invalidate: () => this.#removeEntry(name, entry),
      };
    } catch (error) {
      this.#removeEntry(name, entry);
      if (error instanceof KardexError && ["not_found", "validation"].includes(error.code)) return undefined;
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.#entries].map(([name, entry]) => this.#close(name, entry)));
  }

  #release(name: string, entry: Entry, isAuthenticated: boolean): void {
    entry.leaseCount--;
    if (isAuthenticated && this.#removeEntry(name, entry)) this.#entries.set(name, entry);
    entry.isAuthenticated ||= isAuthenticated;
    // Requests with invalid tokens must not evict the stores of authenticated callers.
    const isCached = entry.isAuthenticated && this.#entries.get(name) === entry;
    if (!isCached && entry.leaseCount === 0) this.#close(name, entry);
    for (const [oldest, candidate] of this.#entries) {
      if (this.#entries.size <= this.maxIdle) break;
      if (candidate.leaseCount === 0) this.#close(oldest, candidate);
    }
  }

  /** Returns false if `name` no longer maps to `entry`. */
  #removeEntry(name: string, entry: Entry): boolean {
    return this.#entries.get(name) === entry && this.#entries.delete(name);
  }

  #close(name: string, entry: Entry): Promise<void> {
    this.#removeEntry(name, entry);
    // A store that fails to close has lost its connection, so there is nothing left to release.
    return entry.opened.then((store) => store.driver.close()).catch(() => {});
  }
}
