/** A connection that lives in a Worker, so that its statements do not block the main thread. */
import { getEntryUrl } from "../../../entries.ts";
import type { StoredValue } from "../../../values/column_type.ts";
import type { TransactionOptions, Tx } from "../../driver.ts";
import { packRows } from "../../packed_rows.ts";
import { createTimeoutError } from "../../user_sql/errors.ts";
import type { CheckpointMode } from "../checkpoints.ts";
import { sqliteDialect } from "../dialect.ts";
import { translateError } from "../errors.ts";
import type { WorkerRequest, WorkerResponse } from "./protocol.ts";

/** Keeps the Worker busy through a checkpoint, and takes a few megabytes. */
const MAX_PENDING_REQUESTS = 12;

export class WorkerConnection {
  readonly #worker: Worker;
  readonly #pendingResponses: PromiseWithResolvers<unknown>[] = [];
  /** While this is 1, the Worker's SQL functions throw. `node:sqlite` has no other way to stop a statement. */
  readonly #interruptFlag = new Int32Array(new SharedArrayBuffer(4));
  #workerError: Error | undefined;
  #lastReset: Promise<unknown> = Promise.resolve();

  constructor(path: string, readOnly: boolean) {
    this.#worker = new Worker(getEntryUrl("background_worker"), { type: "module" });
    this.#worker.onmessage = ({ data: response }: MessageEvent<WorkerResponse>) => {
      const { resolve, reject } = this.#pendingResponses.shift()!;
      if ("value" in response) resolve(response.value);
      else reject(translateError(new Error(response.failure), path));
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.#workerError = new Error(event.message);
      for (const { reject } of this.#pendingResponses.splice(0)) reject(this.#workerError);
    };
    this.#send({ method: "open", path, readOnly, interruptFlag: this.#interruptFlag });
  }

  /** Runs `work` in a transaction. It rejects at once on a timeout or an abort, even while a statement is running. */
  async transact<T>(
    purpose: "read" | "write",
    work: (tx: Tx) => Promise<T>,
    options: TransactionOptions = {},
  ): Promise<T> {
    try {
      this.#send({ method: "begin", purpose });
      const result = await work(this.#createTransaction(options));
      if (purpose === "write") {
        // A commit is never interrupted, so the queued statements finish first, while an abort can still roll them back.
        if (options.signal) await this.#waitFor(this.#send({ method: "flush" }), options);
        await this.#send({ method: "run", sql: "COMMIT" });
      }
      return result;
    } finally {
      this.#lastReset = this.#send({ method: "reset" });
    }
  }

  async checkpoint(mode: CheckpointMode): Promise<void> {
    await this.enqueue({ method: "checkpoint", mode });
    await this.flush();
  }

  /** Resolves, once the last transaction has ended in the Worker, to whether the connection can run another. */
  waitUntilIdle(): Promise<boolean> {
    return this.#lastReset.then(() => true, () => false);
  }

  /** Sends `request` without waiting for its response. If it fails, so does every later one until the next reset. */
  async enqueue(request: WorkerRequest): Promise<void> {
    this.#send(request);
    await this.#pendingResponses.at(-1 - MAX_PENDING_REQUESTS)?.promise;
  }

  /** Resolves once every earlier request has succeeded. If one failed, rejects, and resets the connection for reuse. */
  async flush(): Promise<void> {
    try {
      await this.#send({ method: "flush" });
    } catch (error) {
      this.#lastReset = this.#send({ method: "reset" });
      throw error;
    }
  }

  async close(): Promise<void> {
    Atomics.store(this.#interruptFlag, 0, 1);
    // Every write has been committed or rolled back, so a failure to close must not change the outcome.
    await this.#send({ method: "close" }).catch(() => {});
    this.#worker.terminate();
  }

  #createTransaction(options: TransactionOptions): Tx {
    return {
      dialect: sqliteDialect,
      all: <Row>(sql: string, params?: readonly StoredValue[]) =>
        this.#waitFor(this.#send<Row[]>({ method: "all", sql, params }), options),
      run: (sql, params) => this.enqueue({ method: "run", sql, params }),
      insert: (bulk, firstId) => this.enqueue({ method: "insert", bulk: packRows(bulk), firstId }),
      update: (bulk) => this.enqueue({ method: "update", bulk: packRows(bulk) }),
      expectFullScan: (rows) => this.enqueue({ method: "expectFullScan", rows }),
    };
  }

  async #waitFor<T>(response: Promise<T>, { signal, timeoutSeconds }: TransactionOptions): Promise<T> {
    const stopped = Promise.withResolvers<never>();
    const stop = (reason: unknown): void => {
      Atomics.store(this.#interruptFlag, 0, 1);
      stopped.reject(reason);
    };
    const abort = (): void => stop(signal?.reason);
    const timer = timeoutSeconds &&
      setTimeout(() => stop(createTimeoutError(timeoutSeconds)), timeoutSeconds * 1000);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    try {
      return await Promise.race([stopped.promise, response]);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  #send<T = void>(request: WorkerRequest): Promise<T> {
    const response = Promise.withResolvers<unknown>();
    // A later request reports the failure of one that nobody awaits.
    response.promise.catch(() => {});
    if (this.#workerError) response.reject(this.#workerError);
    else {
      this.#pendingResponses.push(response);
      this.#worker.postMessage(request);
    }
    return response.promise as Promise<T>;
  }
}
