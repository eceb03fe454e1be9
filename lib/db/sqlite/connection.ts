import { DatabaseSync, type StatementSync } from "node:sqlite";
import type { StoredValue } from "../../values/column_type.ts";
import { buildPlaceholders, type BulkRows, type Dialect, type Tx } from "../driver.ts";
import { type CellCursor, openRowCursor } from "../packed_rows.ts";
import { sqliteDialect } from "./dialect.ts";
import { registerFunctions } from "./functions/mod.ts";

const MAX_CACHED_STATEMENTS = 400;
/** A multi-row INSERT or UPDATE halves the cost of a row. Larger statements than this gain nothing. */
const CELLS_PER_STATEMENT = 512;
const SMALL_CACHE_KIB = 2000;
const LARGE_CACHE_KIB = 48_000;
/** A scan of this many rows evicts the whole large cache anyway. */
const MIN_FULL_SCAN_ROWS = 400_000;
const WAL_SIZE_LIMIT_BYTES = 16 * 2 ** 20;
const { quoteIdentifier: quote } = sqliteDialect;

/** One `node:sqlite` connection and its statement cache. The driver begins and ends its transactions. */
export class Connection implements Tx {
  readonly dialect: Dialect = sqliteDialect;
  readonly db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #cacheKib = SMALL_CACHE_KIB;
  #isInFullScan = false;

  /** The slowest SQL functions call `throwIfInterrupted`, which can thereby stop a statement. */
  constructor(path: string, readOnly: boolean, throwIfInterrupted?: () => void) {
    this.db = new DatabaseSync(path, { readOnly });
    try {
      // secure_delete zeroes freed pages, so no earlier copy of a purged value remains in the file.
      this.db.exec(`PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;
        PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = ${WAL_SIZE_LIMIT_BYTES}`);
    } catch (error) {
      this.db.close();
      throw error;
    }
    registerFunctions(this.db, throwIfInterrupted);
  }

  getPageCount(): number {
    return this.allSync<[number]>("PRAGMA page_count")[0][0];
  }

  enlargeCache(): void {
    if (this.#cacheKib === LARGE_CACHE_KIB) return;
    this.db.exec(`PRAGMA cache_size = -${this.#cacheKib = LARGE_CACHE_KIB}`);
  }

  /**
   * Shrinks the cache for a single scan of `rowCount` rows, which cannot reuse it. SQLite sorts in runs of the cache's
   * size; short runs sort twice as fast, and can be given to worker threads.
   */
  expectFullScanSync(rowCount: number): void {
    if (rowCount < MIN_FULL_SCAN_ROWS) return;
    this.db.exec(`PRAGMA cache_size = -${SMALL_CACHE_KIB}; PRAGMA threads = 2`);
    this.#isInFullScan = true;
  }

  expectFullScan(rowCount: number): Promise<void> {
    return Promise.try(() => this.expectFullScanSync(rowCount));
  }

  /** Rolls back any open transaction, and restores the connection's settings. */
  reset(): void {
    if (!this.db.isOpen) return;
    if (this.db.isTransaction) this.runSync("ROLLBACK");
    if (this.#isInFullScan) this.db.exec(`PRAGMA cache_size = -${this.#cacheKib}; PRAGMA threads = 0`);
    this.#isInFullScan = false;
  }

  allSync<Row = StoredValue[]>(sql: string, params: readonly StoredValue[] = []): Row[] {
    return this.#prepare(sql).all(...params) as Row[];
  }

  runSync(sql: string, params: readonly StoredValue[] = []): void {
    this.#prepare(sql).run(...params);
  }

  all<Row = StoredValue[]>(sql: string, params?: readonly StoredValue[]): Promise<Row[]> {
    return Promise.try(() => this.allSync<Row>(sql, params));
  }

  run(sql: string, params?: readonly StoredValue[]): Promise<void> {
    return Promise.try(() => this.runSync(sql, params));
  }

  insert(bulk: BulkRows, firstId?: number): Promise<void> {
    return Promise.try(() => this.insertSync(openRowCursor(bulk), firstId));
  }

  update(bulk: BulkRows): Promise<void> {
    return Promise.try(() => this.updateSync(openRowCursor(bulk)));
  }

  updateSync(bulk: CellCursor): void {
    const constantValues = Object.values(bulk.constants ?? {});
    runInBatches(
      bulk,
      bulk.columns.length + 1,
      (size) => this.#prepareUpdate(bulk, size),
      () => constantValues,
    );
  }

  insertSync(bulk: CellCursor, firstId?: number): void {
    const constantValues = Object.values(bulk.constants ?? {});
    runInBatches(
      bulk,
      bulk.columns.length,
      (size) => this.#prepareInsert(bulk, size, firstId !== undefined),
      (offset) => firstId === undefined ? constantValues : [...constantValues, firstId + offset],
    );
  }

  #prepareUpdate({ table, columns, constants = {} }: CellCursor, batchSize: number): StatementSync {
    const constantNames = Object.keys(constants);
    return this.#getCachedStatement(
      `UPDATE ${batchSize} ${table} ${constantNames} ${columns.map(({ name }) => name)}`,
      () => {
        const assignments = [
          ...constantNames.map((name) => `${quote(name)} = ?`),
          ...columns.map(({ name }, index) => `${quote(name)} = _new.column${index + 2}`),
        ];
        const values = new Array(batchSize).fill(`(${buildPlaceholders(columns.length + 1)})`);
        // The unary plus leaves a lookup by `_id` as the only plan.
        return `UPDATE OR FAIL ${quote(table)} SET ${assignments.join(", ")}
        FROM (VALUES ${values.join(", ")}) AS _new WHERE _id = +_new.column1`;
      },
    );
  }

  #prepareInsert(
    { table, columns, constants = {} }: CellCursor,
    batchSize: number,
    assignsIds: boolean,
  ): StatementSync {
    const constantItems = Object.keys(constants);
    const names = [...constantItems, ...(assignsIds ? ["_id"] : []), ...columns.map((column) => column.name)];
    return this.#getCachedStatement(`${batchSize} ${table} ${names.join()}`, () => {
      // For a NULL id, SQLite appends after the highest id without searching the b-tree.
      const subsequentRow = [
        ...constantItems.map((_, index) => `?${index + 1}`),
        ...assignsIds ? ["NULL"] : [],
        buildPlaceholders(columns.length),
      ];
      const values = [
        `(${buildPlaceholders(names.length)})`,
        ...new Array(batchSize - 1).fill(`(${subsequentRow.join(", ")})`),
      ];
      // OR FAIL avoids a statement journal. A failure rolls back the whole transaction anyway.
      return `INSERT OR FAIL INTO ${quote(table)} (${names.map(quote).join(", ")}) VALUES ${
        values.join(", ")
      }`;
    });
  }

  #prepare(sql: string): StatementSync {
    return this.#getCachedStatement(sql, () => sql);
  }

  #getCachedStatement(key: string, buildSql: () => string): StatementSync {
    let statement = this.#statements.get(key);
    if (!statement) {
      statement = this.db.prepare(buildSql());
      statement.setReturnArrays(true);
      if (this.#statements.size >= MAX_CACHED_STATEMENTS) this.#statements.clear();
      this.#statements.set(key, statement);
    }
    return statement;
  }
}

/** Runs the statements that `prepare` gives for batches of rows. Each binds `getLeadingParams`, then its rows' cells. */
function runInBatches(
  { rowCount, readCell }: CellCursor,
  cellsPerRow: number,
  prepare: (batchSize: number) => StatementSync,
  getLeadingParams: (offset: number) => StoredValue[],
): void {
  // Powers of two keep the number of distinct statements small.
  let batchSize = 2 **
    Math.floor(Math.log2(Math.max(1, Math.min(rowCount, CELLS_PER_STATEMENT / (cellsPerRow + 1)))));
  const params: StoredValue[] = [];
  for (let offset = 0; offset < rowCount; batchSize /= 2) {
    if (rowCount - offset < batchSize) continue;
    const statement = prepare(batchSize);
    for (; rowCount - offset >= batchSize; offset += batchSize) {
      let index = 0;
      for (const param of getLeadingParams(offset)) params[index++] = param;
      params.length = index + batchSize * cellsPerRow;
      while (index < params.length) params[index++] = readCell();
      statement.run(...params);
    }
  }
}
