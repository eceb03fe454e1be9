/** Opens write transactions. Small writes that are queued together share one, and so one lock and one fsync. */
import type { Driver, TransactionOptions } from "../../db/driver.ts";
import { isUnavailableError, KardexError } from "../../errors.ts";
import { defineStoreState, OwnTransactionRequired, type RequestContext, type Store } from "../context.ts";
import { WriteTransaction } from "./write_transaction.ts";

/** Bounds how long the first write of a group, and other processes, wait. */
const MAX_GROUP_SIZE = 32;

type Work<T> = (transaction: WriteTransaction) => Promise<T>;

interface QueuedWrite extends PromiseWithResolvers<unknown> {
  work: Work<unknown>;
}

/** `openGroup` is last in the write queue, and accepts more writes until it starts. */
const getQueueState = defineStoreState((): { openGroup?: QueuedWrite[] } => ({}));

export function runInOwnTransaction<T>(
  store: Store,
  work: Work<T>,
  options: TransactionOptions,
  writer: Pick<Driver, "write"> = store.driver,
): Promise<T> {
  // Later writes must not overtake this one by joining an earlier group.
  getQueueState(store).openGroup = undefined;
  return runTransaction(store, (body) => writer.write(body, options), work);
}

/** Resolves once the group has committed. `work` runs again if another write of the group fails. */
export function runInGroupCommit<T>({ store, caller }: RequestContext, work: Work<T>): Promise<T> {
  const queued = { ...Promise.withResolvers<unknown>(), work };
  const state = getQueueState(store);
  if (state.openGroup && state.openGroup.length < MAX_GROUP_SIZE) state.openGroup.push(queued);
  else {
    const group = state.openGroup = [queued];
    void store.driver.enqueueWrite(async (transact) => {
      const write: Driver["write"] = (body) => transact(body, { workload: "repeatable" });
      // SQLite would commit before the HTTP server has read the next request. A local caller is alone.
      if (caller.token !== undefined) await new Promise((resolve) => setImmediate(resolve));
      if (state.openGroup === group) state.openGroup = undefined;
      const settledCount = group.length > 1 ? await commitGroup(store, write, group) : 0;
      for (const { work, resolve, reject } of group.slice(settledCount)) {
        await runTransaction(store, write, work).then(resolve, reject);
      }
    });
  }
  return queued.promise as Promise<T>;
}

/** Runs `group` in one transaction. Returns how many leading promises it settled; the other writes were not applied. */
async function commitGroup(store: Store, write: Driver["write"], group: QueuedWrite[]): Promise<number> {
  try {
    const callbacks = await runTransaction(store, write, (transaction) => applyGroup(transaction, group));
    for (const settle of callbacks) settle();
    return callbacks.length;
  } catch (error) {
    if (!isUnavailableError(error)) return 0;
    // The commit may have succeeded, so no write may run again.
    for (const { reject } of group) reject(error);
    return group.length;
  }
}

/** Returns, for each write that it ran, the callback that settles its promise after the commit. */
async function applyGroup(transaction: WriteTransaction, group: QueuedWrite[]): Promise<(() => void)[]> {
  const callbacks: (() => void)[] = [];
  for (const { work, resolve, reject } of group) {
    try {
      const result = await work(transaction);
      callbacks.push(() => resolve(result));
    } catch (error) {
      if (transaction.isRollbackOnly || isUnavailableError(error)) throw error;
      if (error instanceof OwnTransactionRequired) break;
      if (!(error instanceof KardexError)) throw error;
      callbacks.push(() => reject(error));
    }
  }
  return callbacks;
}

async function runTransaction<T>(store: Store, write: Driver["write"], work: Work<T>): Promise<T> {
  let transaction: WriteTransaction | undefined;
  const result = await write((tx) => work(transaction = new WriteTransaction(store, tx)));
  transaction?.cacheCommittedState();
  return result;
}
