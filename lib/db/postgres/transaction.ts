import type { StoredValue } from "../../values/column_type.ts";
import type { BulkRows, Dialect, TransactionOptions, Tx } from "../driver.ts";
import { createTimeoutError } from "../user_sql/errors.ts";
import type { Statement, StatementResult } from "./batch.ts";
import { buildInsertStatements, buildUpdateStatements } from "./bulk.ts";
import type { Connection } from "./connection.ts";
import { postgresDialect } from "./dialect.ts";
import {
  assertSendable,
  createConnectionLostError,
  isMissingTable,
  isQueryCanceled,
  translateError,
} from "./errors.ts";
import { APPLY_SETTINGS, buildPreamble, READ_GENERATION, type TransactionKind } from "./preamble.ts";
import { WorkspaceReplacedError } from "./replaced.ts";
import type { Server } from "./server.ts";

/** Buffered statements are sent once they contain about this many cells. */
const MAX_BUFFERED_CELLS = 10_000;
/** Inserting this many rows can change the best plan for a query. */
export const REPLAN_ROW_COUNT = 500;
const MAX_BEGIN_ATTEMPTS = 3;
const DDL_PATTERN = /^\s*(?:CREATE|ALTER|DROP|TRUNCATE)\b/;
/** DDL that older snapshots would see, so that it must exclude readers. No reader uses a staged table. */
const READER_VISIBLE_DDL_PATTERN = /^\s*(?:ALTER|DROP|TRUNCATE) (?!TABLE (?:IF EXISTS )?"_staged_)/;
const COMMIT: Statement = { sql: "COMMIT", reusable: true };

export interface Workspace {
  readonly server: Server;
  readonly schema: string;
  /** The latest `_format.generation` that this process has read. It changes when a table is altered or dropped. */
  generation: number;
  /** The OID of `_format` when it was first read. It differs if the schema is dropped and created again. */
  formatTableId?: number;
}

/** Buffers statements until a result is needed, so that a call takes few round trips. */
export class Transaction implements Tx {
  readonly dialect: Dialect = postgresDialect;
  /** Undefined until the first batch is sent. */
  connection?: Connection;
  insertedRowCount = 0;
  hasRunDdl = false;
  #hasExcludedReaders = false;
  #generation: number;
  #buffered: Statement[] = [];
  #bufferedCellCount = 0;
  /** Each batch is chained to the previous one, so a failure rejects every later batch. */
  #lastBatch: Promise<unknown> = Promise.resolve();
  #hasEnded = false;

  constructor(
    readonly workspace: Workspace,
    readonly kind: TransactionKind,
    readonly options: TransactionOptions = {},
  ) {
    this.#generation = workspace.generation;
  }

  async all<Row = StoredValue[]>(sql: string, params?: readonly StoredValue[]): Promise<Row[]> {
    const [{ rows }] = await this.send([{ sql, params, reusable: true }]);
    return rows as Row[];
  }

  pipelineQuery<Row = StoredValue[]>(sql: string, inspect: (rows: Row[]) => void): () => Promise<unknown> {
    const statement: Statement = { sql, reusable: true, inspect: (rows) => inspect(rows as Row[]) };
    this.#buffered.push(statement);
    return () => this.#buffered.includes(statement) ? this.send([]) : this.#lastBatch;
  }

  run(sql: string, params?: readonly StoredValue[]): Promise<void> {
    if (!this.#hasExcludedReaders && READER_VISIBLE_DDL_PATTERN.test(sql)) {
      this.#hasExcludedReaders = true;
      this.#buffered.push({ sql: "SELECT _exclude_readers()" });
    }
    this.hasRunDdl ||= DDL_PATTERN.test(sql);
    return this.#bufferStatements([{ sql, params: params?.slice(), reusable: true }], 1);
  }

  insert(bulk: BulkRows, firstId?: number): Promise<void> {
    this.insertedRowCount += bulk.rows.length;
    return this.#bufferStatements(
      buildInsertStatements(bulk, firstId),
      bulk.rows.length * bulk.columns.length,
    );
  }

  update(bulk: BulkRows): Promise<void> {
    return this.#bufferStatements(buildUpdateStatements(bulk), bulk.rows.length * bulk.columns.length);
  }

  /** Sends the buffered statements and then `statements`. Returns the results of `statements`. */
  send(statements: readonly Statement[]): Promise<StatementResult[]> {
    if (this.#hasEnded) throw new Error("The transaction has ended.");
    const batch = [...this.#buffered.splice(0), ...statements];
    this.#bufferedCellCount = 0;
    const batchResults = this.#lastBatch.then(async () => {
      const results = await this.#executeBatch(batch);
      batch.forEach(({ inspect }, index) => inspect?.(results[index].rows));
      return results;
    });
    this.#lastBatch = batchResults;
    return batchResults.then((results) => results.slice(batch.length - statements.length));
  }

  async commit(): Promise<void> {
    const { signal, workload } = this.options;
    // The batch with the commit cannot be cancelled, so statements that may take long are sent before it.
    if (signal && this.#buffered.length > 0 && (workload === "bulk" || this.hasRunDdl)) await this.send([]);
    signal?.throwIfAborted();
    await this.send([COMMIT]);
    this.#hasEnded = true;
    this.connection?.release();
  }

  /** Rolls back unless the transaction has committed. Never throws. */
  async end(): Promise<void> {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    await this.#lastBatch.catch(() => {});
    const released = this.connection?.rollBackAndRelease();
    // A read has nothing to undo, so its caller need not wait for this round trip.
    if (this.kind !== "read") await released;
  }

  /** When the buffer is full, waits only for the previous batch: the caller builds one while the server runs one. */
  async #bufferStatements(statements: Statement[], cellCount: number): Promise<void> {
    this.#buffered.push(...statements);
    this.#bufferedCellCount += cellCount;
    if (this.#bufferedCellCount < MAX_BUFFERED_CELLS) return;
    const previousBatch = this.#lastBatch;
    this.send([]).catch(() => {});
    await previousBatch;
  }

  async #executeBatch(statements: Statement[]): Promise<StatementResult[]> {
    const { displayUrl } = this.workspace.server;
    const { timeoutSeconds } = this.options;
    // A commit is never interrupted, since its outcome would be unknown.
    const signal = statements.includes(COMMIT) ? undefined : this.options.signal;
    signal?.throwIfAborted();
    statements.forEach(assertSendable);
    // Closing the connection makes the server cancel the statement.
    const cancel = (): void => this.connection?.destroy();
    signal?.addEventListener("abort", cancel);
    try {
      return await (this.connection?.send(statements, this.#getCacheScope()) ?? this.#begin(statements));
    } catch (error) {
      signal?.throwIfAborted();
      if (timeoutSeconds && isQueryCanceled(error)) throw createTimeoutError(timeoutSeconds);
      if (this.connection?.isLost) {
        throw createConnectionLostError(error, displayUrl, statements.includes(COMMIT));
      }
      throw translateError(error, displayUrl, this.kind === "query");
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Sends the preamble and `statements` as one batch. Retries if the connection or a prepared statement was stale. */
  async #begin(statements: Statement[]): Promise<StatementResult[]> {
    const { server, schema } = this.workspace;
    const preamble = buildPreamble(schema, this.kind, this.options.timeoutSeconds);
    for (let attempt = 1;; attempt++) {
      const assumedGeneration = this.#generation;
      const connection = this.connection = await server.acquireConnection(this.kind);
      try {
        const { done, results } = connection.startBatch([...preamble, ...statements], this.#getCacheScope());
        const failure = await done.then(() => undefined, (error) => error);
        connection.isDirect = results[preamble.indexOf(APPLY_SETTINGS)]?.rows[0][0] === connection.processID;
        if (this.kind !== "migration") {
          this.#updateGeneration(results[preamble.indexOf(READ_GENERATION)], failure);
        }
        return (await done).slice(preamble.length);
      } catch (error) {
        const isStale = connection.isLost
          ? !statements.includes(COMMIT)
          : this.#generation !== assumedGeneration;
        if (!isStale || this.options.signal?.aborted || attempt === MAX_BEGIN_ATTEMPTS) throw error;
        this.connection = undefined;
        await connection.rollBackAndRelease();
      }
    }
  }

  /** `result` is that of READ_GENERATION, or undefined if the preamble failed with `failure`. */
  #updateGeneration(result: StatementResult | undefined, failure: unknown): void {
    const { workspace } = this;
    if (!result) {
      if (isMissingTable(failure)) throw new WorkspaceReplacedError(workspace.schema);
      return;
    }
    const [[generation, formatTableId]] = result.rows as number[][];
    workspace.formatTableId ??= formatTableId;
    if (formatTableId !== workspace.formatTableId) throw new WorkspaceReplacedError(workspace.schema);
    workspace.generation = this.#generation = generation;
  }

  /** Undefined after DDL, which may still be rolled back, and after inserts that may make cached plans slow. */
  #getCacheScope(): string | undefined {
    if (this.hasRunDdl || this.insertedRowCount > REPLAN_ROW_COUNT) return undefined;
    return `${this.workspace.schema} ${this.#generation}`;
  }
}
