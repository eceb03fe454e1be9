/** The store, the context of one request, and read transactions. */
import type { Driver, DriverOptions, TransactionOptions, Tx } from "../db/driver.ts";
import { openDriver } from "../db/open.ts";
import { isUnavailableError, KardexError } from "../errors.ts";
import { yieldIfDue } from "../scheduler.ts";
import { type Catalog, loadCatalog } from "./catalog/catalog.ts";
import { type CounterCache, type Counters, readCounters } from "./catalog/counters.ts";
import type { Sheet } from "./catalog/sheet.ts";
import { LAST_OP_SUBQUERY } from "./changelog/operations.ts";

export const DEFAULT_SQL_TIMEOUT_SECONDS = 10;

/** One open database, shared by every caller in the process. */
export interface Store {
  readonly driver: Driver;
  readonly readOnly: boolean;
  readonly sqlTimeoutSeconds: number;
  /** A random id that distinguishes, in the log, two processes with the same actor name. */
  readonly process: string;
  /** Returns the time in milliseconds since the epoch. */
  readonly clock: () => number;
  /** The values of `defineStoreState` accessors. */
  readonly state: Map<object, unknown>;
  /** The most recently loaded catalog. Each transaction checks that it is current. */
  catalog?: Catalog;
  counters?: CounterCache;
}

export interface StoreOptions extends DriverOptions {
  sqlTimeoutSeconds?: number;
  clock?: () => number;
}

export interface Caller {
  /** The default author of writes. With a token it is the token's name, which no argument overrides. */
  readonly actor: string;
  /** Identifies the credential of a remote caller. */
  readonly token?: string;
  readonly readOnly?: boolean;
  /** Every write becomes a proposal. */
  readonly requiresApproval?: boolean;
  /** May decide other callers' proposals. */
  readonly canApprove?: boolean;
  /** A local caller whose calls each run in a new process, as on the command line. */
  readonly spansProcesses?: boolean;
  /** The caller's scope: the only sheets that exist for it. */
  readonly sheetIds?: ReadonlySet<number>;
}

/** The context of one call. */
export interface RequestContext {
  readonly store: Store;
  readonly caller: Caller;
  readonly signal?: AbortSignal;
  /** Replaces the clock while a plan runs again, so that "now" means what it did in the preview. */
  readonly frozenTime?: number;
  /** Set if the result will be truncated to this size, so that a list need not be read beyond it. */
  readonly maxResponseBytes?: number;
  readonly progress?: (done: number, total?: number, message?: string) => void;
}

/** An open transaction, with the catalog of its snapshot. */
export interface TransactionContext {
  readonly request: RequestContext;
  readonly tx: Tx;
  readonly catalog: Catalog;
  /** In a write: the sheets that the running operation has changed. */
  readonly touched?: ReadonlyMap<number, unknown>;
  /** In a write: the sheets that earlier operations of the same transaction have changed. */
  readonly uncommittedSheetIds?: ReadonlySet<number>;
  /** Returns a sheet's counters, including the running operation's changes. */
  getCounters(sheetId: number): Promise<Readonly<Counters>>;
}

/** Thrown by a write in a group commit that cannot continue until the earlier writes have committed. */
export class OwnTransactionRequired extends Error {}

/** `location` is an absolute path or a PostgreSQL URL. */
export async function openStore(location: string, options: StoreOptions = {}): Promise<Store> {
  return {
    driver: await openDriver(location, options),
    readOnly: options.readOnly ?? false,
    sqlTimeoutSeconds: options.sqlTimeoutSeconds ?? DEFAULT_SQL_TIMEOUT_SECONDS,
    process: crypto.randomUUID().slice(0, 8),
    clock: options.clock ?? Date.now,
    state: new Map(),
  };
}

/** Returns an accessor for state, such as a cache, that each store owns. `create` runs on a store's first use of it. */
export function defineStoreState<T>(create: () => T): (store: Store) => T {
  return (store) => store.state.getOrInsertComputed(create, create) as T;
}

/** Returns the time that "now" and "today" mean in `request`, in milliseconds since the epoch. */
export function getCurrentTime(request: RequestContext): number {
  return request.frozenTime ?? request.store.clock();
}

const STATE_QUERY = `SELECT schema_op, ${LAST_OP_SUBQUERY} FROM _state`;
type StateRow = [schemaOp: number, lastOp: number];

/** Runs `work` on one committed snapshot, with each statement under the timeout. `work` may run twice. */
export function runRead<T>(
  request: RequestContext,
  work: (context: TransactionContext) => Promise<T> | T,
  options: TransactionOptions = getReadOptions(request),
): Promise<T> {
  return request.store.driver.read(
    async (tx) => await work(await createTransactionContext(request, tx)),
    options,
  );
}

/** Like `runRead`, for work that reads whole sheets, such as an export. It runs once, and has no timeout. */
export function runBulkRead<T>(
  request: RequestContext,
  work: (context: TransactionContext) => Promise<T>,
): Promise<T> {
  return runRead(request, work, { workload: "bulk", signal: request.signal });
}

function getReadOptions({ store, signal }: RequestContext): TransactionOptions {
  return { workload: "repeatable", signal, timeoutSeconds: store.sqlTimeoutSeconds };
}

/**
 * Like `runRead`, with one round trip fewer: `work` starts on the cached catalog, which is verified together with its
 * first query. If the catalog was stale, `work` runs again, so it must have no side effects.
 */
export async function readOptimistically<T>(
  request: RequestContext,
  work: (context: TransactionContext) => Promise<T>,
): Promise<T> {
  const { store, store: { catalog } } = request;
  let isCatalogUnverified = false;
  try {
    return await store.driver.read(async (tx) => {
      if (!catalog || !tx.pipelineQuery) return await work(await createTransactionContext(request, tx));
      isCatalogUnverified = true;
      let cache: CounterCache;
      const verifyCatalog = tx.pipelineQuery<StateRow>(STATE_QUERY, ([[schemaOp, lastOp]]) => {
        if (schemaOp !== catalog.schemaOp) throw new Error("The catalog has changed.");
        cache = getCounterCache(store, lastOp);
        isCatalogUnverified = false;
      });
      const result = await work({
        request,
        tx,
        catalog,
        getCounters: (sheetId) => verifyCatalog().then(() => readCounters(tx, sheetId, cache)),
      });
      await verifyCatalog();
      return result;
    }, getReadOptions(request));
  } catch (error) {
    if (!isCatalogUnverified || isUnavailableError(error)) throw error;
    return await runRead(request, work);
  }
}

/** Returns the context for `tx`, which must not have changed any sheet. */
export async function createTransactionContext(request: RequestContext, tx: Tx): Promise<TransactionContext> {
  const [[schemaOp, lastOp]] = await tx.all<StateRow>(STATE_QUERY);
  const cache = getCounterCache(request.store, lastOp);
  const catalog = await getCatalog(request.store, tx, schemaOp);
  return { request, tx, catalog, getCounters: (sheetId) => readCounters(tx, sheetId, cache) };
}

export async function getCatalog(store: Store, tx: Tx, schemaOp: number): Promise<Catalog> {
  if (store.catalog?.schemaOp === schemaOp) return store.catalog;
  return store.catalog = await loadCatalog(tx, schemaOp);
}

/** Returns the counter cache for a snapshot whose last operation is `op`. */
export function getCounterCache(store: Store, op: number): CounterCache {
  if (store.counters?.op === op) return store.counters;
  const cache = { op, bySheet: new Map() };
  // An old snapshot must not replace the cache of a later commit.
  return op < (store.counters?.op ?? 0) ? cache : store.counters = cache;
}

export function canAccessSheet({ caller }: RequestContext, sheetId: number): boolean {
  return caller.sheetIds?.has(sheetId) ?? true;
}

/** Returns the live sheets in the caller's scope. */
export function getVisibleSheets({ request, catalog }: TransactionContext): readonly Sheet[] {
  return request.caller.sheetIds
    ? catalog.live.filter(({ id }) => canAccessSheet(request, id))
    : catalog.live;
}

export function isReadOnly({ store, caller }: RequestContext): boolean {
  return store.readOnly || caller.readOnly === true;
}

/** Throws if the server or the caller's token is read-only. `action` names the write in the message. */
export function assertWritable(request: RequestContext, action: string): void {
  if (!isReadOnly(request)) return;
  const [cause, remedy, reason] = request.store.readOnly
    ? ["this server runs with --read-only", "Restart it without that flag", "read_only_server"]
    : ["this token may only read", "Use a token of role write or propose", "read_only_token"];
  throw new KardexError("read_only", `${action} writes, and ${cause}. ${remedy}.`, { reason });
}

/** Lets other calls run if this one has used its time slice, and throws if `request` was cancelled. */
export function yieldToEventLoop(request: RequestContext): Promise<void> {
  return yieldIfDue(request.signal);
}

/** Runs the generator `job` to its end, and yields to the event loop wherever it pauses. */
export async function runCooperatively<T>(request: RequestContext, job: Generator<void, T>): Promise<T> {
  // A cancelled job runs its `finally` blocks.
  using _ = job;
  for (let step = job.next();; step = job.next()) {
    if (step.done) return step.value;
    await yieldToEventLoop(request);
  }
}
