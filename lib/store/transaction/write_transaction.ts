import type { Tx } from "../../db/driver.ts";
import { fetchAll, rawSql, sql } from "../../db/sql.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { CounterCache } from "../catalog/counters.ts";
import { LAST_OP_SUBQUERY, LAST_TIMESTAMP_SUBQUERY, type OperationRecord } from "../changelog/operations.ts";
import { getCatalog, getCounterCache, type RequestContext, type Store } from "../context.ts";
import { Operation } from "../operation.ts";

export type Author = Pick<OperationRecord, "actor" | "claimedActor">;

/** The state after the last operation. */
interface DatabaseState {
  timestamp: string;
  catalog: Catalog;
  counterCache: CounterCache;
}

/** One write transaction. In a group commit it runs several operations, each on the state that the previous one left. */
export class WriteTransaction {
  #state?: DatabaseState;
  #runningOperation?: Operation;
  readonly #uncommittedSheetIds = new Set<number>();

  constructor(readonly store: Store, readonly tx: Tx) {}

  /** Whether an operation failed after it began to write, so that the transaction must not commit. */
  get isRollbackOnly(): boolean {
    return (this.#runningOperation?.touched.size ?? 0) > 0;
  }

  /** Runs `work` as the next operation, and logs it. */
  async runOperation<T>(
    request: RequestContext,
    author: Author,
    action: string,
    work: (operation: Operation) => Promise<T>,
  ): Promise<T> {
    const { store, tx } = this;
    const { timestamp: lastTimestamp, catalog, counterCache } = this.#state ??= await this.#readState();
    // Timestamps never decrease, even if the clock is set back, so that `as_of` a time has one answer.
    const now = new Date(store.clock()).toISOString();
    const timestamp = lastTimestamp > now ? lastTimestamp : now;
    const record = {
      op: counterCache.op + 1,
      timestamp,
      ...author,
      action,
      process: store.process,
      undoes: null,
    };
    const scope = { tx, catalog, counterCache, uncommittedSheetIds: this.#uncommittedSheetIds };
    const operation = this.#runningOperation = new Operation(request, record, scope);
    const result = await work(operation);
    await operation.finish();

    const bySheet = new Map(counterCache.bySheet);
    for (const [sheetId, { counters }] of operation.touched) {
      bySheet.set(sheetId, counters);
      this.#uncommittedSheetIds.add(sheetId);
    }
    this.#state = { timestamp, catalog: operation.catalog, counterCache: { op: operation.number, bySheet } };
    this.#runningOperation = undefined;
    return result;
  }

  /** Call after the commit. Caches the new state in the store, so that later transactions need not read it. */
  cacheCommittedState(): void {
    if (!this.#state) return;
    this.store.counters = this.#state.counterCache;
    this.store.catalog = this.#state.catalog;
  }

  async #readState(): Promise<DatabaseState> {
    const { store, tx } = this;
    const [[schemaOp, lastOp, timestamp]] = await fetchAll(
      tx,
      sql<
        [number, number | null, string | null]
      >`SELECT schema_op, ${rawSql(LAST_OP_SUBQUERY)}, ${rawSql(LAST_TIMESTAMP_SUBQUERY)} FROM _state`,
    );
    const catalog = await getCatalog(store, tx, schemaOp);
    return { timestamp: timestamp ?? "", catalog, counterCache: getCounterCache(store, lastOp ?? 0) };
  }
}
