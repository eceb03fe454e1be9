/** Starts Worker connections on demand, and ends those that stay idle. */
import type { TransactionOptions, Tx } from "../../driver.ts";
import type { CheckpointMode } from "../checkpoints.ts";
import { Semaphore } from "../semaphore.ts";
import { WorkerConnection } from "./worker_connection.ts";

/** Readers take permits, and the single writer none, so that they cannot starve it. */
const MAX_READERS = 6;
/** An idle Worker holds its page cache, and keeps a program that does not close its store from exiting. */
const IDLE_TIMEOUT_MS = 10_000;

export class WorkerPool {
  /** Each with the timer that closes it. */
  readonly #idle = new Map<WorkerConnection, ReturnType<typeof setTimeout>>();
  readonly #busy = new Set<WorkerConnection>();
  readonly #readPermits = new Semaphore(MAX_READERS);
  /** The release of the latest transaction that succeeded, which takes one round trip. */
  #lastRelease: Promise<void> = Promise.resolve();

  /** With `keepsWorker`, the last idle Worker is not ended, since starting one takes longer than most scans. */
  constructor(readonly path: string, readonly readOnly: boolean, readonly keepsWorker: boolean) {}

  transact<T>(
    purpose: "read" | "write",
    work: (tx: Tx) => Promise<T>,
    options?: TransactionOptions,
  ): Promise<T> {
    return this.#useConnection(purpose, (connection) => connection.transact(purpose, work, options));
  }

  checkpoint(mode: CheckpointMode): Promise<void> {
    return this.#useConnection("write", (connection) => connection.checkpoint(mode));
  }

  async #useConnection<T>(
    purpose: "read" | "write",
    use: (connection: WorkerConnection) => Promise<T>,
  ): Promise<T> {
    await this.#lastRelease;
    const permit = purpose === "read" ? await this.#readPermits.acquire() : undefined;
    const connection = this.#acquire();
    try {
      const result = await use(connection);
      this.#lastRelease = this.#release(connection, permit);
      return result;
    } catch (error) {
      void this.#release(connection, permit);
      throw error;
    }
  }

  async close(): Promise<void> {
    const connections = [...this.#idle.keys(), ...this.#busy];
    this.#idle.forEach((timer) => clearTimeout(timer));
    this.#idle.clear();
    this.#busy.clear();
    await Promise.all(connections.map((connection) => connection.close()));
  }

  /** Prefers the most recently used connection, whose cache is warm. */
  #acquire(): WorkerConnection {
    const connection = [...this.#idle.keys()].at(-1) ?? new WorkerConnection(this.path, this.readOnly);
    clearTimeout(this.#idle.get(connection));
    this.#idle.delete(connection);
    this.#busy.add(connection);
    return connection;
  }

  /** Holds `permit` until the connection's statement has ended, which may be long after a timeout. */
  async #release(connection: WorkerConnection, permit: Disposable | undefined): Promise<void> {
    using _permit = permit;
    const isUsable = await connection.waitUntilIdle();
    if (!this.#busy.delete(connection)) return;
    if (!isUsable) return void connection.close();
    const closeIfSpare = (): void => {
      if (this.keepsWorker && this.#idle.size === 1) return;
      this.#idle.delete(connection);
      void connection.close();
    };
    this.#idle.set(connection, setTimeout(closeIfSpare, IDLE_TIMEOUT_MS));
  }
}
