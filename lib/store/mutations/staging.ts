/** Large tables are filled under a private name in short transactions, so that they do not block other writers. */
import type { BackgroundWriter, Driver, Tx } from "../../db/driver.ts";
import { RowPacker, unpackRows } from "../../db/packed_rows.ts";
import { execute, fetchAll, quoteIdentifier, rawSql, type Sql, sql, TRUE } from "../../db/sql.ts";
import { KardexError } from "../../errors.ts";
import type { StoredValue } from "../../values/mod.ts";
import { hashRows } from "../changelog/checksum.ts";
import { type Column, toPhysicalColumn } from "../catalog/sheet.ts";
import { MAX_BATCH_BYTES } from "../sheets/batches.ts";
import { createStagingTable } from "./tables.ts";

/** The cells of one transaction, which takes about 10 ms. A table of several batches is staged. */
export const BATCH_CELLS = 30_000;
/** Writing fewer cells than this takes less time than starting a Worker. */
const MIN_BACKGROUND_CELLS = 100_000;
/** A staged table without a heartbeat for this long belongs to a process that has ended. */
const HEARTBEAT_TIMEOUT_MS = 15 * 60_000;
const HEARTBEAT_INTERVAL_MS = 60_000;

export interface StagedTable {
  readonly name: string;
  readonly columns: readonly Column[];
  rowCount: number;
  /** The row hashes of each batch. */
  readonly hashes: Int32Array[];
  /** The last rows, until `flush` writes them. */
  readonly buffer: RowPacker;
}

/** The tables that one import has staged. They are listed in `_staging`. */
export class Staging {
  readonly #importId = crypto.randomUUID().replaceAll("-", "");
  #backgroundWriter: BackgroundWriter | undefined;
  #lastTableNumber = 0;
  #tableCount = 0;
  #cellCount = 0;
  #lastHeartbeat = Date.now();

  /** A write that uses the staged tables must go through this. */
  readonly writer: Pick<Driver, "write"> = {
    write: (work, options) => this.#detectPurge((this.#backgroundWriter ?? this.driver).write(work, options)),
  };

  constructor(private readonly driver: Driver) {}

  async create(columns: readonly Column[]): Promise<StagedTable> {
    const name = `_staged_${this.#importId}_${++this.#lastTableNumber}`;
    await this.writer.write(async (tx) => {
      await dropStagedTables(
        tx,
        sql`touched_at < ${new Date(Date.now() - HEARTBEAT_TIMEOUT_MS).toISOString()}`,
      );
      await execute(
        tx,
        sql`INSERT INTO _staging VALUES (${name}, ${this.#importId}, ${new Date().toISOString()})`,
      );
      await createStagingTable(tx, name, columns);
    });
    this.#tableCount++;
    return { name, columns, rowCount: 0, hashes: [], buffer: new RowPacker() };
  }

  /** Buffers `rows`, and writes the buffer once it is a full batch. Call `flush` after the last rows. */
  async add(staged: StagedTable, rows: StoredValue[][]): Promise<void> {
    await this.#sendHeartbeat();
    if (rows.length === 0) return;
    staged.hashes.push(hashRows(staged.columns, rows));
    staged.rowCount += rows.length;
    const { cellCount, characterCount } = staged.buffer.add(rows);
    if (cellCount >= BATCH_CELLS || characterCount >= MAX_BATCH_BYTES) await this.flush(staged);
  }

  async flush({ name: table, columns, rowCount, buffer }: StagedTable): Promise<void> {
    if (buffer.cellCount === 0) return;
    if ((this.#cellCount += buffer.cellCount) > MIN_BACKGROUND_CELLS) {
      this.#backgroundWriter ??= this.driver.openBackgroundWriter?.();
    }
    const bulk = { table, columns: columns.map(toPhysicalColumn), ...buffer.take() };
    const firstId = rowCount - bulk.rowCount + 1;
    await this.#detectPurge(
      this.#backgroundWriter?.insertRows(bulk, firstId) ??
        this.driver.write((tx) => tx.insert(unpackRows(bulk), firstId)),
    );
  }

  /** Drops the tables that have not been published. */
  async discard(): Promise<void> {
    const writer = this.#backgroundWriter ?? this.driver;
    const dropTables = (): Promise<void> =>
      writer.write((tx) => dropStagedTables(tx, sql`import_id = ${this.#importId}`));
    // The first attempt may only report a failed background insert, as on a full disk. A table that still cannot be
    // dropped is dropped by a later import, and that failure must not hide why this import failed.
    if (this.#lastTableNumber > 0) await dropTables().catch(dropTables).catch(() => {});
    await this.#backgroundWriter?.close();
    [this.#backgroundWriter, this.#tableCount, this.#cellCount] = [undefined, 0, 0];
  }

  async #sendHeartbeat(): Promise<void> {
    if (Date.now() - this.#lastHeartbeat < HEARTBEAT_INTERVAL_MS) return;
    this.#lastHeartbeat = Date.now();
    const timestamp = new Date().toISOString();
    await this.writer.write((tx) =>
      execute(tx, sql`UPDATE _staging SET touched_at = ${timestamp} WHERE import_id = ${this.#importId}`)
    );
  }

  /** Awaits `write`. If it fails because a purge has dropped the staged tables, reports that instead. */
  async #detectPurge<T>(write: Promise<T>): Promise<T> {
    try {
      return await write;
    } catch (error) {
      const countTables = sql<[number]>`SELECT count(*) FROM _staging WHERE import_id = ${this.#importId}`;
      const [[count]] = await this.driver.read((tx) => fetchAll(tx, countTables)).catch(() => [[Infinity]]);
      if (count >= this.#tableCount) throw error;
      throw new KardexError(
        "conflict",
        "A purge discarded this import's staged rows, and nothing was written. Import the file again.",
        { reason: "import_interrupted_by_purge" },
      );
    }
  }
}

/** Removes a table that has become a sheet from `_staging`, so that it is never dropped. */
export function unregisterStagedTable(tx: Tx, { name }: StagedTable): Promise<void> {
  return execute(tx, sql`DELETE FROM _staging WHERE name = ${name}`);
}

/** Drops the staged tables whose row in `_staging` matches `predicate`; by default, those of every import. */
export async function dropStagedTables(tx: Tx, predicate: Sql = TRUE): Promise<void> {
  const text = rawSql(tx.dialect.getColumnType("text"));
  await execute(
    tx,
    sql`CREATE TABLE IF NOT EXISTS _staging (name ${text} PRIMARY KEY, import_id ${text}, touched_at ${text})`,
  );
  for (const [name] of await fetchAll(tx, sql<[string]>`SELECT name FROM _staging WHERE ${predicate}`)) {
    await execute(tx, sql`DROP TABLE IF EXISTS ${quoteIdentifier(name)}`);
  }
  await execute(tx, sql`DELETE FROM _staging WHERE ${predicate}`);
}
