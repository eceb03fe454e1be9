/** The interface between the store and a database engine. The store writes portable SQL with `?` placeholders. */
import type { ExpressionSyntax } from "../expression/dialect.ts";
import type { StorageClass, StoredValue } from "../values/column_type.ts";
import type { PackedRows } from "./packed_rows.ts";

/** Starts a statement that reads one batch of bounded size, although its query plan is that of a scan. */
export const BOUNDED_HINT = "/* bounded */";
/** Is part of a statement that can take long even in a small database. */
export const SLOW_HINT = "/* slow */";
/** Starts the name of each index that is created because of how a column is used. */
export const ADAPTIVE_INDEX_PREFIX = "_adaptive_";
/** A transaction that writes more rows leaves the main thread, since each row can dirty a page of every index. */
export const MAX_MAIN_THREAD_ROWS = 500;

export interface PhysicalColumn {
  name: string;
  storage: StorageClass;
}

/** SQL text with the values of its placeholders, in order. */
export interface Fragment {
  sql: string;
  params: StoredValue[];
}

/** The SQL that differs between engines. Arguments named `expression` are SQL, never users' text. */
export interface Dialect extends ExpressionSyntax {
  readonly engine: "sqlite" | "postgres";
  quoteIdentifier(identifier: string): string;
  /** Quotes `text` as a string literal, for statements that cannot have placeholders. */
  quoteLiteral(text: string): string;
  getColumnType(storage: StorageClass): string;
  /** Ends a CREATE TABLE whose rows should be stored in primary-key order. */
  readonly clustered: string;
  /** A PRIMARY KEY clause whose constraint name cannot collide with a sheet's name. */
  primaryKey(): string;
  /** An index for equality, on values of any length. */
  createIndex(name: string, table: string, column: PhysicalColumn): string;
  /** Creates a b-tree index that serves `ORDER BY columns` with nulls last, and the planner's statistics for it. */
  createOrderedIndex(
    name: string,
    table: string,
    columns: readonly { name: string; isDescending: boolean }[],
  ): string[];
  /** Selects how many dropped columns of `table` still count towards the limit of columns. Absent if none do. */
  countDroppedColumns?(table: string): string;
  /** The start of a statement that computes the SELECT after it once, as `name`, for the rest of a read. */
  declareCursor(name: string): string;
  /** Selects the next `rowCount` rows of the cursor `name`, of which `offset` have been read. */
  fetchFromCursor(name: string, offset: number, rowCount: number): Fragment;
  /** Whether a write fails if it gives such an index a long entry. */
  readonly limitsIndexEntrySize: boolean;
  /** Creates a table of (norm, row_id) that is searched by norm. */
  createKeyTable(table: string): string[];
  /** A SELECT of every stored column, in order: table, name, storage, and position in the primary key or 0. */
  readonly storedColumns: string;
  /** Whether `expression` is in a JSON array, which is the one placeholder. */
  inList(expression: string, storage: StorageClass): string;
  /** A SELECT of these columns from a JSON array of rows, which is the one placeholder. */
  jsonRows(columns: readonly PhysicalColumn[]): string;
  /** Whether the JSON object `expression`, which is text, has the property `key`, even if that is null. */
  hasJsonProperty(expression: string, key: number): string;
  /** The property `key` of the JSON object `expression`, or NULL. */
  getJsonProperty(expression: string, key: number, storage: StorageClass): string;
  /** An aggregate that returns the values as one JSON array, which is much faster to transfer than rows. */
  jsonArray(expression: string): string;
  /** Case-insensitive LIKE, with backslash as the escape character. */
  like(expression: string, pattern: string): Fragment;
  /** The normalized form of a text. */
  norm(expression: string): string;
  /** The sum of floating-point numbers, without accumulated rounding error. */
  sum(expression: string): string;
  /** The exact sum, in units of the last decimal place, as text. */
  scaledSum(expression: string, scale: number): string;
}

export interface BulkRows {
  table: string;
  columns: readonly PhysicalColumn[];
  rows: readonly (readonly StoredValue[])[];
  /** Columns that get the same value in every row. */
  constants?: Record<string, StoredValue>;
}

/**
 * One transaction. Rows are arrays, and booleans are 1 and 0, on every engine.
 * `run`, `insert` and `update` may be buffered until the next `all` or the commit, which then reports their failure.
 */
export interface Tx {
  readonly dialect: Dialect;
  all<Row = StoredValue[]>(sql: string, params?: readonly StoredValue[]): Promise<Row[]>;
  run(sql: string, params?: readonly StoredValue[]): Promise<void>;
  /** With `firstId`, the rows get consecutive `_id`s from there, which must be above all stored ones. */
  insert(bulk: BulkRows, firstId?: number): Promise<void>;
  /** Each row starts with its `_id`, which is not among `columns`. */
  update(bulk: BulkRows): Promise<void>;
  /**
   * Buffers the query `sql` so that it shares a round trip with the next one, whose result waits for `inspect` and
   * fails if that throws. The returned function flushes the buffer. Absent if the engine has no round trips.
   */
  pipelineQuery?<Row = StoredValue[]>(sql: string, inspect: (rows: Row[]) => void): () => Promise<unknown>;
  /** Hints that the rest of the transaction sorts or streams about `rows` rows. */
  expectFullScan?(rows: number): Promise<void>;
}

/** A SELECT that runs where it can be timed out, with the tables that it may name. */
export interface UserSelect {
  sql: string;
  /** True for SQL that kardex composed in this engine's dialect. It may also name stored tables directly. */
  isTrusted: boolean;
  tables: UserTable[];
}

export interface UserTable {
  name: string;
  columns: string[];
  /** Computes the rows, as a CTE, and has no placeholders. If absent, the table is the stored one of that name. */
  select?: UserSelect;
}

export interface UserQuery extends UserSelect {
  /** One value for each `?` in `sql`. */
  params: StoredValue[];
  /** The only stored tables that any part of the query may read. */
  storedTables: { name: string; sheetId: number }[];
  offset: number;
  limit: number;
  /** Rows stop before `limit` once they hold about this many characters. */
  characters: number;
  timeoutSeconds: number;
}

export interface UserColumn {
  name: string;
  /** Where the values come from, unless they are computed. */
  origin?: { table: string; column: string };
}

export interface UserRows {
  columns: UserColumn[];
  /** Integers that a double would round come as text. */
  rows: StoredValue[][];
  total: number;
}

/** Writes from another thread, so that long statements block neither parsing nor other calls. */
export interface BackgroundWriter extends Pick<Driver, "write"> {
  /**
   * As `Tx.insert` in a transaction of its own, which the next `write` waits for and makes durable. It returns as
   * soon as the queue has capacity, so a later call reports its failure.
   */
  insertRows(bulk: PackedRows, firstId: number): Promise<void>;
  close(): Promise<void>;
}

export interface TransactionOptions {
  /**
   * Lets an engine that runs in this process move the transaction to another thread. "repeatable" work starts on this
   * one, and starts again if it is about to scan, so it must have no other side effects. "bulk" work is expected to
   * scan, and runs once. If absent, the work must be small.
   */
  workload?: "repeatable" | "bulk";
  /** Stops a running scan, and rolls back a write that has not begun to commit. */
  signal?: AbortSignal;
  /** The limit for each statement of a read. */
  timeoutSeconds?: number;
}

export interface Driver {
  readonly dialect: Dialect;
  /** Runs `work` on one committed snapshot. It may be run again if the engine was busy. */
  read<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T>;
  /** Runs `work` as the only writer in any process, and commits durably unless it throws. */
  write<T>(work: (tx: Tx) => Promise<T>, options?: TransactionOptions): Promise<T>;
  /** Queues `work` as one entry among the process's writes. It may run several transactions through `write`. */
  enqueueWrite<T>(work: (write: Driver["write"]) => Promise<T>): Promise<T>;
  /** Present if the engine otherwise runs on the calling thread. */
  openBackgroundWriter?(): BackgroundWriter;
  /** Runs a caller's SQL, read-only by the engine's enforcement, and stops it on timeout or abort. */
  runUserQuery(query: UserQuery, signal?: AbortSignal): Promise<UserRows>;
  /** As `runUserQuery` on one snapshot, yielding all rows in pages of at most `limit`. */
  streamUserQuery(query: UserQuery, signal?: AbortSignal): AsyncIterable<Omit<UserRows, "total">>;
  /** Writes a consistent copy of the live database to `path`. Present if the engine has a native backup. */
  backup?(path: string, editCopy: (copy: Tx) => Promise<void>): Promise<void>;
  /** Returns the problems that the engine's own integrity check reports. */
  checkIntegrity(): Promise<string[]>;
  /** Rewrites these tables and empties the journal, so that no deleted bytes of theirs remain on disk. */
  eraseDeletedData(tables: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

export interface DriverOptions {
  readOnly?: boolean;
  /** On SQLite, an idle Worker is kept for the next scan. The program must then close the driver, or exit. */
  keepsWorker?: boolean;
  /** The tenant, on PostgreSQL. */
  workspace?: string;
  /** On PostgreSQL, a workspace that does not exist is `not_found`, and is not created. */
  existing?: boolean;
}

export function buildPlaceholders(count: number): string {
  return new Array(count).fill("?").join(", ");
}
