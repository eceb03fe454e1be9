import { KardexError } from "../../errors.ts";
import type {
  Dialect,
  Driver,
  DriverOptions,
  TransactionOptions,
  Tx,
  UserQuery,
  UserRows,
} from "../driver.ts";
import { type Migration, MIGRATIONS } from "../format.ts";
import { postgresDialect } from "./dialect.ts";
import { getSchemaName, migrate } from "./migrate.ts";
import type { TransactionKind } from "./preamble.ts";
import { Server } from "./server.ts";
import { REPLAN_ROW_COUNT, Transaction, type Workspace } from "./transaction.ts";
import { analyzeGrownTables, findInvalidIndexes, rewriteTable } from "./maintenance.ts";
import type { UserCursor } from "./user_sql/cursor.ts";

export interface PostgresOptions extends DriverOptions {
  migrations?: readonly Migration[];
}

export async function openPostgres(url: string, options: PostgresOptions = {}): Promise<Driver> {
  const { workspace: name = "default", migrations = MIGRATIONS } = options;
  const workspace = { schema: getSchemaName(name), server: Server.acquire(url), generation: 0 };
  try {
    await migrate(workspace, migrations, { ...options, workspace: name });
  } catch (error) {
    await workspace.server.release();
    throw error;
  }
  return new PostgresDriver(workspace, options.readOnly ?? false);
}

class PostgresDriver implements Driver {
  readonly dialect: Dialect = postgresDialect;
  /** Writers queue here, since each would hold a connection while it waited for the server's lock. */
  #writeQueue: Promise<unknown> = Promise.resolve();
  #unanalyzedRowCount = 0;
  readonly #closing = new AbortController();

  constructor(readonly workspace: Workspace, readonly readOnly: boolean) {}

  async read<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T> {
    const tx = this.#begin("read", options);
    try {
      return await work(tx);
    } finally {
      await tx.end();
    }
  }

  write<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T> {
    return this.enqueueWrite((write) => write(work, options));
  }

  enqueueWrite<T>(work: (write: Driver["write"]) => Promise<T>): Promise<T> {
    const done = this.#writeQueue.then(() => work((body, options) => this.#transact(body, options)));
    this.#writeQueue = done.then(() => this.#analyzeIfDue()).catch(() => {});
    return done;
  }

  async runUserQuery(query: UserQuery, signal?: AbortSignal): Promise<UserRows> {
    return await (await this.#openCursor(query, signal)).readPage();
  }

  async *streamUserQuery(query: UserQuery, signal?: AbortSignal): AsyncIterable<Omit<UserRows, "total">> {
    yield* (await this.#openCursor(query, signal)).streamPages();
  }

  checkIntegrity(): Promise<string[]> {
    return this.read(findInvalidIndexes);
  }

  eraseDeletedData(tables: readonly string[]): Promise<void> {
    return this.write(async (tx) => {
      for (const table of tables) await rewriteTable(tx, table);
    });
  }

  async close(): Promise<void> {
    await this.#writeQueue;
    if (this.#closing.signal.aborted) return;
    this.#closing.abort(
      new KardexError("unavailable", "The database has been closed.", { reason: "database_closed" }),
    );
    await this.workspace.server.release();
  }

  #begin(kind: TransactionKind, options?: TransactionOptions): Transaction {
    this.#closing.signal.throwIfAborted();
    return new Transaction(this.workspace, kind, options);
  }

  async #transact<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T> {
    if (this.readOnly) {
      throw new KardexError("read_only", "The database was opened read-only.", {
        reason: "database_read_only",
      });
    }
    const tx = this.#begin("write", options);
    try {
      const result = await work(tx);
      await tx.commit();
      this.#unanalyzedRowCount += tx.hasRunDdl ? REPLAN_ROW_COUNT : tx.insertedRowCount;
      return result;
    } finally {
      await tx.end();
    }
  }

  async #analyzeIfDue(): Promise<void> {
    if (this.#unanalyzedRowCount < REPLAN_ROW_COUNT) return;
    this.#unanalyzedRowCount = 0;
    await this.#transact(analyzeGrownTables);
  }

  async #openCursor(query: UserQuery, signal?: AbortSignal): Promise<UserCursor> {
    const { UserCursor } = await import("./user_sql/cursor.ts");
    return new UserCursor(this.#begin("query"), query, [this.#closing.signal, ...signal ? [signal] : []]);
  }
}
