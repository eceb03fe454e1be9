import { DatabaseSync } from "node:sqlite";
import type { UserColumn, UserSelect } from "../../driver.ts";
import { createMultipleStatementsError, createNotAQueryError } from "../../user_sql/errors.ts";
import { sqliteDialect } from "../dialect.ts";
import { ConfinedConnection } from "./confined_connection.ts";

/** Whitespace, semicolons and comments. SQLite compiles them to no statement, and using that result crashes Deno. */
const IGNORED_TEXT = /\s+|;|--[^\n]*|\/\*[^]*?(?:\*\/|$)/y;
const { quoteIdentifier } = sqliteDialect;

/**
 * Compiles a caller's SQL in an empty in-memory database that has only the caller's tables. Whether it compiles, and
 * the error if it does not, therefore cannot depend on a table outside the caller's scope.
 */
export class StatementValidator {
  readonly #connection = new ConfinedConnection(new DatabaseSync(":memory:"));

  /** Returns the result columns of `sql`, or throws unless it is one SELECT over `tables`. */
  validate({ sql, tables }: UserSelect): UserColumn[] {
    using _transaction = this.#connection.begin();
    for (const { name, columns } of tables) {
      // As in a stored table, `rowid` is an alias of `_id`.
      const definitions = columns.map((column) =>
        column === "_id" ? "_id INTEGER PRIMARY KEY" : quoteIdentifier(column)
      );
      this.#connection.db.exec(`CREATE TABLE ${quoteIdentifier(name)} (${definitions})`);
    }
    const tableNames = tables.map(({ name }) => name);
    const statement = this.#connection.compile(sql, tableNames);
    const columns = statement.columns();
    // The authorizer is not called for VACUUM or EXPLAIN.
    if (columns.length === 0 || /^\s*explain\b/i.test(sql)) throw createNotAQueryError();

    // SQLite compiles only the first statement. A second one that writes is reported as a write.
    const remainder = skipIgnoredText(sql.slice(statement.sourceSQL.length));
    if (remainder !== "") {
      this.#connection.compile(remainder, tableNames);
      throw createMultipleStatementsError();
    }
    return columns.map(({ name, table, column }) => ({
      name,
      origin: table !== null && column !== null ? { table, column } : undefined,
    }));
  }
}

function skipIgnoredText(sql: string): string {
  let start = 0;
  for (IGNORED_TEXT.lastIndex = 0; IGNORED_TEXT.test(sql);) start = IGNORED_TEXT.lastIndex;
  return sql.slice(start);
}
