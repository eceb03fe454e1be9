/** A transaction on the main thread, which fails before any work that would block other calls. */
import type { StoredValue } from "../../values/column_type.ts";
import {
  BOUNDED_HINT,
  type BulkRows,
  type Dialect,
  MAX_MAIN_THREAD_ROWS,
  SLOW_HINT,
  type Tx,
} from "../driver.ts";
import type { Connection } from "./connection.ts";
import { sqliteDialect } from "./dialect.ts";
import type { ScanClassifier } from "./query_plan.ts";

/** No statement on a smaller file takes long enough to be worth a Worker. */
const MIN_LARGE_FILE_BYTES = 4 * 2 ** 20;
/** A longer parameter is a list of thousands of keys. */
const MAX_PARAMETER_LENGTH = 50_000;
const MAX_WRITTEN_CHARACTERS = 3_000_000;

/** `pageCount` may be given if it has just been read. */
export function isLargeDatabase(
  connection: Connection,
  pageCount: number = connection.getPageCount(),
): boolean {
  const [[pageSize]] = connection.allSync<[number]>("PRAGMA page_size");
  return pageCount * pageSize >= MIN_LARGE_FILE_BYTES;
}

export class MainThreadTransaction implements Tx {
  readonly dialect: Dialect = sqliteDialect;
  /** Once set, every statement fails, and the driver runs the transaction again in a Worker. */
  needsWorker: boolean = false;
  #writtenRowCount = 0;
  #writtenCharacterCount = 0;
  /** Read at the start, so that a transaction does not move because of its own writes. */
  readonly #pageCount: number;

  constructor(private readonly connection: Connection, private readonly classifier: ScanClassifier) {
    this.#pageCount = connection.getPageCount();
    classifier.discardOutdatedPlans(connection, this.#pageCount);
  }

  async all<Row = StoredValue[]>(sql: string, params?: readonly StoredValue[]): Promise<Row[]> {
    this.#checkStatement(sql, params);
    return await this.connection.all<Row>(sql, params);
  }

  async run(sql: string, params?: readonly StoredValue[]): Promise<void> {
    this.#checkStatement(sql, params);
    await this.connection.run(sql, params);
  }

  async insert(bulk: BulkRows, firstId?: number): Promise<void> {
    this.#checkWrite(bulk);
    await this.connection.insert(bulk, firstId);
  }

  async update(bulk: BulkRows): Promise<void> {
    this.#checkWrite(bulk);
    await this.connection.update(bulk);
  }

  #checkWrite({ rows }: BulkRows): void {
    for (const row of rows) {
      for (const cell of row) if (typeof cell === "string") this.#writtenCharacterCount += cell.length;
    }
    // Even a small database can be given enough text to make its commit slow.
    this.needsWorker ||= this.#writtenCharacterCount > MAX_WRITTEN_CHARACTERS;
    this.#requireWorkerIf((this.#writtenRowCount += rows.length) > MAX_MAIN_THREAD_ROWS);
  }

  #checkStatement(sql: string, params: readonly StoredValue[] = []): void {
    if (sql.startsWith(BOUNDED_HINT)) return;
    this.needsWorker ||= sql.includes(SLOW_HINT);
    const hasLongParameter = params.some((param) =>
      typeof param === "string" && param.length > MAX_PARAMETER_LENGTH
    );
    this.#requireWorkerIf(hasLongParameter || this.classifier.isScan(this.connection, sql));
  }

  #requireWorkerIf(isUnbounded: boolean): void {
    this.needsWorker ||= isUnbounded && isLargeDatabase(this.connection, this.#pageCount);
    if (this.needsWorker) throw new Error("The transaction must run in a Worker.");
  }
}
