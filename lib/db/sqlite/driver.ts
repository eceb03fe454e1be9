import { backup } from "node:sqlite";
import { KardexError } from "../../errors.ts";
import type {
  BackgroundWriter,
  Dialect,
  Driver,
  DriverOptions,
  TransactionOptions,
  Tx,
  UserQuery,
  UserRows,
} from "../driver.ts";
import { type Migration, MIGRATIONS } from "../format.ts";
import { createStagingWriter } from "./background/staging_writer.ts";
import { WorkerPool } from "./background/worker_pool.ts";
import { planCheckpoint, runCheckpoint } from "./checkpoints.ts";
import { Connection } from "./connection.ts";
import { sqliteDialect } from "./dialect.ts";
import { BUSY_TIMEOUT_MS, isBusyError, translateError } from "./errors.ts";
import { isLargeDatabase, MainThreadTransaction } from "./main_thread_transaction.ts";
import { migrate } from "./migrate.ts";
import { Pool } from "./pool.ts";
import { ScanClassifier } from "./query_plan.ts";
import { rebuildStatistics, rewriteTable } from "./maintenance.ts";
import { Semaphore } from "./semaphore.ts";
import { UserSqlClient } from "./user_sql/client.ts";

/** Readers take permits, and the single writer none, so that they cannot starve it. */
const MAX_READERS = 8;
const MAX_RETRY_DELAY_MS = 20;

export interface SqliteOptions extends DriverOptions {
  migrations?: readonly Migration[];
}

/** Opens the file at the absolute `path`, and creates or upgrades its format. */
export async function openSqlite(path: string, options: SqliteOptions = {}): Promise<Driver> {
  const driver = new SqliteDriver(path, options.readOnly ?? false, options.keepsWorker ?? false);
  try {
    await driver.migrate(options.migrations ?? MIGRATIONS);
  } catch (error) {
    await driver.close();
    throw error;
  }
  return driver;
}

class SqliteDriver implements Driver {
  readonly dialect: Dialect = sqliteDialect;
  readonly #pool: Pool;
  readonly #workers: WorkerPool;
  readonly #userSql: UserSqlClient;
  readonly #classifier = new ScanClassifier();
  readonly #readPermits = new Semaphore(MAX_READERS);
  #writeQueue: Promise<unknown> = Promise.resolve();
  #writeCount = 0;
  #isClosed = false;

  constructor(readonly path: string, readonly readOnly: boolean, keepsWorker: boolean) {
    this.#pool = new Pool(path, readOnly);
    this.#workers = new WorkerPool(path, readOnly, keepsWorker);
    this.#userSql = new UserSqlClient(path);
  }

  migrate(migrations: readonly Migration[]): Promise<void> {
    return this.#retryWhileBusy(
      "write",
      (connection) => migrate(connection, migrations, this.path, this.readOnly),
    );
  }

  read<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T> {
    return this.#transact("read", work, options);
  }

  write<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T> {
    return this.enqueueWrite((write) => write(work, options));
  }

  enqueueWrite<T>(work: (write: Driver["write"]) => Promise<T>): Promise<T> {
    const completion = this.#writeQueue.then(() =>
      work((body, options) => this.#transact("write", body, options))
    );
    this.#writeQueue = completion.catch(() => {}).then(() => this.#checkpointIfDue());
    return completion;
  }

  openBackgroundWriter(): BackgroundWriter {
    return createStagingWriter(this.path, this);
  }

  runUserQuery(query: UserQuery, signal?: AbortSignal): Promise<UserRows> {
    return this.#userSql.run(query, signal);
  }

  streamUserQuery(query: UserQuery, signal?: AbortSignal): AsyncIterable<Omit<UserRows, "total">> {
    return this.#userSql.stream(query, signal);
  }

  async backup(path: string, editCopy: (copy: Tx) => Promise<void>): Promise<void> {
    // Copy in one step: a write by another process would restart an incremental backup.
    await this.#retryWhileBusy("read", (connection) => backup(connection.db, path, { rate: 2 ** 31 - 1 }));
    // A file in WAL mode cannot be read on read-only media. The first open for writing turns WAL on again.
    const copy = new Connection(path, false);
    using db = copy.db;
    db.exec("PRAGMA journal_mode = DELETE");
    await editCopy(copy);
  }

  async checkIntegrity(): Promise<string[]> {
    const messages = await this.read((tx) => tx.all<[string]>("PRAGMA integrity_check"), {
      workload: "bulk",
    });
    return messages.flat().filter((message) => message !== "ok");
  }

  async eraseDeletedData(tables: readonly string[]): Promise<void> {
    await this.write(async (tx) => {
      for (const table of tables) await rewriteTable(tx, table);
      await rebuildStatistics(tx);
    }, { workload: "bulk" });
    await this.#retryWhileBusy("write", (connection) => {
      // A reader still needs the WAL. SQLite's busy error makes this wait and retry.
      if (!runCheckpoint(connection, "TRUNCATE")) throw new Error("database is locked");
    });
  }

  async close(): Promise<void> {
    await this.#writeQueue;
    this.#isClosed = true;
    await Promise.all([this.#userSql.close(), this.#workers.close()]);
    this.#pool.close();
  }

  /** Runs `work` on the main thread, unless it would block other calls for long. Then it runs in a Worker. */
  async #transact<T>(
    purpose: "read" | "write",
    work: (tx: Tx) => Promise<T>,
    options: TransactionOptions = {},
  ): Promise<T> {
    const outcome = await this.#retryWhileBusy(purpose, async (connection) => {
      if (options.workload === "bulk" && isLargeDatabase(connection)) return undefined;
      connection.runSync(purpose === "write" ? "BEGIN IMMEDIATE" : "BEGIN");
      const tx = options.workload === "repeatable"
        ? new MainThreadTransaction(connection, this.#classifier)
        : undefined;
      try {
        const result = await work(tx ?? connection);
        if (tx?.needsWorker) return undefined;
        if (purpose === "write") connection.runSync("COMMIT");
        return { result };
      } catch (error) {
        if (!tx?.needsWorker) throw error;
      }
    });
    if (outcome) return outcome.result;
    this.#assertOpen();
    return await this.#workers.transact(purpose, work, options);
  }

  /** The next write waits for the checkpoint, so that it can reset the WAL. The reply to the last one does not. */
  async #checkpointIfDue(): Promise<void> {
    try {
      this.#assertOpen();
      const plan = this.#pool.use((connection) => planCheckpoint(connection, ++this.#writeCount));
      if (!plan) return;
      await new Promise((resolve) => setTimeout(resolve));
      if (plan.needsWorker) await this.#workers.checkpoint(plan.mode);
      else this.#pool.use((connection) => runCheckpoint(connection, plan.mode));
    } catch {
      // The commits are durable in the WAL, and the next write tries again.
    }
  }

  #assertOpen(): void {
    if (!this.#isClosed) return;
    throw new KardexError("unavailable", "The database has been closed.", { reason: "database_closed" });
  }

  /** Retries `attempt` on a timer while the database is locked. SQLite's busy handler would block the event loop. */
  async #retryWhileBusy<T>(
    purpose: "read" | "write",
    attempt: (connection: Connection) => T | Promise<T>,
  ): Promise<T> {
    using _permit = purpose === "read" ? await this.#readPermits.acquire() : undefined;
    for (let waitedMs = 0, backoffMs = 1;; backoffMs = Math.min(backoffMs * 2, MAX_RETRY_DELAY_MS)) {
      let connection: Connection | undefined;
      try {
        this.#assertOpen();
        connection = this.#pool.acquire();
        return await attempt(connection);
      } catch (error) {
        if (!isBusyError(error) || waitedMs > BUSY_TIMEOUT_MS) throw translateError(error, this.path);
      } finally {
        if (connection) this.#pool.release(connection);
      }
      const delayMs = Math.ceil(backoffMs * Math.random());
      waitedMs += delayMs;
      await new Promise((resolve) => setTimeout(resolve, delayMs));
    }
  }
}
