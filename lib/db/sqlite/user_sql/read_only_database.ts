import { DatabaseSync } from "node:sqlite";
import { getErrorMessage, KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/column_type.ts";
import type { UserQuery, UserRows } from "../../driver.ts";
import { createInvalidSqlError, createMemoryLimitError } from "../../user_sql/errors.ts";
import { countRowCharacters } from "../../user_sql/row_size.ts";
import { translateError } from "../errors.ts";
import { ConfinedConnection } from "./confined_connection.ts";
import { MEMORY_LIMIT_BYTES, type Page } from "./protocol.ts";
import { UserStatement } from "./statement.ts";
import { StatementValidator } from "./validator.ts";

const BUSY_TIMEOUT_MS = 5000;

/** Runs callers' queries on a read-only connection to the file at `path`, each in one snapshot. */
export class ReadOnlyDatabase {
  readonly #connection: ConfinedConnection;
  readonly #validator = new StatementValidator();

  constructor(path: string) {
    const db = new DatabaseSync(path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
    db.exec(`PRAGMA query_only = ON; PRAGMA trusted_schema = OFF; PRAGMA cache_size = -48000;
      PRAGMA hard_heap_limit = ${MEMORY_LIMIT_BYTES * 0.75}`);
    this.#connection = new ConfinedConnection(db);
  }

  readPage(query: UserQuery): UserRows {
    using _transaction = this.#connection.begin();
    const statement = new UserStatement(this.#connection, this.#validator, query);
    const iterator = statement.iterateRows(query.offset);
    const { rows, done } = takeRows(iterator, query);
    const isTotalKnown = (done || iterator.next().done) && (rows.length > 0 || query.offset === 0);
    iterator.return(undefined);
    const total = isTotalKnown ? query.offset + rows.length : statement.countRows();
    return { columns: statement.columns, rows, total };
  }

  *streamPages(query: UserQuery): Generator<Page> {
    let page: Page;
    {
      using _transaction = this.#connection.begin();
      const statement = new UserStatement(this.#connection, this.#validator, query);
      const iterator = statement.iterateRows(0);
      for (let total = 0;; yield page) {
        const { rows, done } = takeRows(iterator, query);
        page = { columns: statement.columns, rows, total: total += rows.length, done };
        if (done) break;
      }
    }
    // The generator is not resumed after its last page, so the transaction ends before that page is yielded.
    yield page;
  }
}

/** Classifies the failure of a query on the file at `path`. */
export function toQueryError(error: unknown, path: string): KardexError {
  if (error instanceof KardexError) return error;
  const message = getErrorMessage(error);
  if (/^(?:out of memory|string or blob too big)/.test(message)) return createMemoryLimitError();
  const fileError = /^(?:database|disk|unable to open)/.test(message) && translateError(error, path);
  return fileError instanceof KardexError ? fileError : createInvalidSqlError(`SQLite: ${message}`);
}

function takeRows(
  iterator: Iterator<StoredValue[]>,
  query: UserQuery,
): { rows: StoredValue[][]; done: boolean } {
  const rows: StoredValue[][] = [];
  for (let characterCount = 0; rows.length < query.limit && characterCount < query.characters;) {
    const next = iterator.next();
    if (next.done) return { rows, done: true };
    characterCount += countRowCharacters(next.value);
    rows.push(next.value);
  }
  return { rows, done: false };
}
