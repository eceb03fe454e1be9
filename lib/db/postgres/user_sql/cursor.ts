/** Runs one caller's query through a server-side cursor. */
import pg from "pg";
import { KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/column_type.ts";
import type { UserColumn, UserQuery, UserRows } from "../../driver.ts";
import {
  createInvalidSqlError,
  createMemoryLimitError,
  createTimeoutError,
  createUnknownColumnError,
} from "../../user_sql/errors.ts";
import { countRowCharacters } from "../../user_sql/row_size.ts";
import { assertSameSheets, LIVE_SHEETS_QUERY } from "../../user_sql/stored_tables.ts";
import type { Statement, StatementResult } from "../batch.ts";
import { ROUTINE_ERROR_CODE } from "../routines/define.ts";
import type { Transaction } from "../transaction.ts";
import { buildColumnLookup, getResultColumns } from "./columns.ts";
import { compileSelect } from "./compile.ts";
import { loadParser } from "./parser.ts";

const DECLARE = "DECLARE _rows NO SCROLL CURSOR FOR ";
/** Rows may be huge, so the first fetch is small. Later fetches are sized by the rows received so far. */
const FIRST_FETCH_ROWS = 50;
/** Well under V8's maximum string length. */
const MAX_FETCH_BYTES = 2 ** 28;
/** The largest count that MOVE accepts. */
const MAX_OFFSET = 2 ** 31 - 1;
/** The internal routines that replace a caller's functions, where the server's message names them. */
const REPLACEMENT_FUNCTIONS = /\b_(?:exact|integer|percentile_input|round|substr)(?=\()/g;
const SOURCE_FUNCTION_NAMES: Record<string, string> = {
  _exact: "sum or avg",
  _integer: "cast to integer",
  _percentile_input: "percentile",
};
/** A column reference. The groups capture the column's name, quoted or not. */
const COLUMN_REFERENCE = /^(?:(?:"[^"]*"|[\p{L}\p{M}\p{N}_$]+)\.)?(?:"([^"]*)"|([\p{L}\p{M}\p{N}_$]+))/u;
const [QUERY_CANCELED, UNDEFINED_COLUMN, UNDEFINED_TABLE] = ["57014", "42703", "42P01"];

/** Serves one call of `readPage` or `streamPages`, which ends the transaction `tx`. */
export class UserCursor {
  readonly #stopped = new AbortController();
  #remainingMs: number;
  #declaration = "";
  #isExhausted = false;

  constructor(readonly tx: Transaction, readonly query: UserQuery, readonly signals: AbortSignal[]) {
    this.#remainingMs = query.timeoutSeconds * 1000;
    for (const signal of signals) {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => this.#stop(signal.reason), { signal: this.#stopped.signal });
    }
  }

  async readPage(): Promise<UserRows> {
    try {
      const { columns, skippedCount } = await this.#open();
      const rows = await this.#fetch();
      const remainingCount = this.#isExhausted
        ? 0
        : (await this.#send([{ sql: "MOVE ALL FROM _rows" }]))[0].rowCount;
      return { columns, rows, total: skippedCount + rows.length + remainingCount };
    } finally {
      await this.#close();
    }
  }

  async *streamPages(): AsyncGenerator<Omit<UserRows, "total">> {
    try {
      const { columns } = await this.#open();
      do yield { columns, rows: await this.#fetch() }; while (!this.#isExhausted);
    } finally {
      await this.#close();
    }
  }

  #close(): Promise<void> {
    this.#stopped.abort();
    return this.tx.end();
  }

  async #open(): Promise<{ columns: UserColumn[]; skippedCount: number }> {
    const { query } = this;
    const { sql, describedSql, source } = compileSelect(await loadParser(), query, query.params);
    this.#declaration = DECLARE + sql;
    // The server's timeout applies even if this process dies. Waiting for a connection is not timed.
    const [, liveSheets, attributes] = await this.tx.send([
      { sql: `SET LOCAL statement_timeout = ${Math.ceil(this.#remainingMs)}` },
      { sql: LIVE_SHEETS_QUERY },
      ...source ? [buildColumnLookup(source)] : [],
    ]);
    assertSameSheets(query, liveSheets.rows);
    const [, { fields }, { rowCount: skippedCount }] = await this.#send([
      { sql: this.#declaration },
      { sql: describedSql, describeOnly: true },
      { sql: `MOVE FORWARD ${Math.min(query.offset, MAX_OFFSET)} FROM _rows` },
    ]);
    const columns = source
      ? getResultColumns(query, source, fields, attributes.rows)
      : fields.map(({ name }) => ({ name }));
    return { columns, skippedCount };
  }

  async #fetch(): Promise<StoredValue[][]> {
    const { limit, characters: maxCharacters } = this.query;
    const rows: StoredValue[][] = [];
    for (let characters = 0; !this.#isExhausted && rows.length < limit && characters < maxCharacters;) {
      const estimatedCount = characters === 0
        ? FIRST_FETCH_ROWS
        : Math.ceil((maxCharacters - characters) / characters * rows.length);
      const requestedCount = Math.min(limit - rows.length, estimatedCount);
      const [result] = await this.#send([{ sql: `FETCH FORWARD ${requestedCount} FROM _rows` }]);
      for (const row of result.rows) {
        rows.push(row);
        characters += countRowCharacters(row);
      }
      this.#isExhausted = result.rows.length < requestedCount;
    }
    return rows;
  }

  /** Only the time spent here counts towards the timeout, and not the time that a stream's consumer takes. */
  async #send(statements: Statement[]): Promise<StatementResult[]> {
    const { signal } = this.#stopped;
    signal.throwIfAborted();
    const startTime = performance.now();
    const timer = setTimeout(
      () => this.#stop(createTimeoutError(this.query.timeoutSeconds)),
      this.#remainingMs,
    );
    const socket = this.tx.connection?.connection.stream;
    let receivedBytes = 0;
    const countBytes = ({ length }: Uint8Array): void => {
      if ((receivedBytes += length) <= MAX_FETCH_BYTES) return;
      this.#stop(createMemoryLimitError());
    };
    socket?.on("data", countBytes);
    try {
      return await this.tx.send(statements);
    } catch (error) {
      throw signal.aborted ? signal.reason : this.#translateError(error);
    } finally {
      clearTimeout(timer);
      socket?.off("data", countBytes);
      this.#remainingMs -= performance.now() - startTime;
    }
  }

  /** Closes the connection, which makes the server cancel the query. */
  #stop(reason: unknown): void {
    this.#stopped.abort(reason);
    this.tx.connection?.destroy();
    void this.tx.end();
  }

  #translateError(error: unknown): unknown {
    if (!(error instanceof pg.DatabaseError)) return error;
    if (error.code === QUERY_CANCELED) return createTimeoutError(this.query.timeoutSeconds);
    if (error.code === ROUTINE_ERROR_CODE) {
      return new KardexError("validation", error.message, { reason: error.hint });
    }
    // The guard has checked the tables, so an undefined one is a column's qualifier. `position` counts code points from 1.
    if ((error.code === UNDEFINED_COLUMN || error.code === UNDEFINED_TABLE) && error.position) {
      const reference = [...this.#declaration].slice(Number(error.position) - 1).join("");
      const [, quotedName, name = quotedName] = COLUMN_REFERENCE.exec(reference) ?? [];
      if (name) return createUnknownColumnError(name);
    }
    const message = error.message.replace(
      REPLACEMENT_FUNCTIONS,
      (name) => SOURCE_FUNCTION_NAMES[name] ?? name.slice(1),
    );
    return createInvalidSqlError(`PostgreSQL: ${message}`);
  }
}
