import { Buffer } from "node:buffer";
import type { SQLInputValue, SQLOutputValue, StatementSync } from "node:sqlite";
import { formatValue, KardexError } from "../../../errors.ts";
import type { StoredValue } from "../../../values/column_type.ts";
import type { UserColumn, UserQuery, UserSelect, UserTable } from "../../driver.ts";
import { bindTables } from "../../user_sql/bind_tables.ts";
import { createInvalidSqlError } from "../../user_sql/errors.ts";
import { assertSameSheets, LIVE_SHEETS_QUERY } from "../../user_sql/stored_tables.ts";
import { sqliteDialect } from "../dialect.ts";
import type { ConfinedConnection } from "./confined_connection.ts";
import type { StatementValidator } from "./validator.ts";

const END_MARKER = -1n;

/** One query, validated and ready to run in the open transaction of `connection`. */
export class UserStatement {
  readonly columns: UserColumn[];
  /** The parenthesized query, for use after FROM. */
  readonly #subquery: string;
  readonly #params: SQLInputValue[];

  constructor(
    readonly connection: ConfinedConnection,
    validator: StatementValidator,
    readonly query: UserQuery,
  ) {
    assertSameSheets(query, connection.db.prepare(LIVE_SHEETS_QUERY).all().map(Object.values));
    this.#subquery = `(${compileSelect(query)})`;
    this.#params = query.params.map(toBoundValue);
    this.columns = query.isTrusted
      ? this.#prepare(`SELECT * FROM ${this.#subquery}`).columns().map(({ name }) => ({ name }))
      : validator.validate({
        ...query,
        tables: query.tables.flatMap((table) => this.#withStoredColumns(table)),
      });
  }

  /** `SELECT *` gives a stored table's columns in their stored order. A table that has been dropped is omitted. */
  #withStoredColumns(table: UserTable): UserTable[] {
    if (table.select) return [table];
    const rows = this.connection.db.prepare("SELECT name FROM pragma_table_info(?)").all(table.name);
    return rows.length === 0 ? [] : [{ ...table, columns: rows.map(({ name }) => String(name)) }];
  }

  /**
   * Deno's `iterate` ends without an error when a step fails, so a truncated result would look complete. A marker row
   * therefore follows the query's rows. If it does not arrive, the failed step is repeated to get its error.
   */
  *iterateRows(offset: number): Generator<StoredValue[]> {
    const names = this.columns.map((_, index) => `c${index + 1}`);
    const sql = `WITH _result (${names}) AS (SELECT * FROM ${this.#subquery} LIMIT -1 OFFSET ${offset})
      SELECT *, ${this.#buildNulCheck(names)} FROM _result
      UNION ALL SELECT ${"NULL, ".repeat(names.length)}${END_MARKER}`;
    let rowIndex = offset;
    for (const row of this.#prepare(sql).iterate(...this.#params) as unknown as Iterable<SQLOutputValue[]>) {
      const marker = row.pop() as bigint | null;
      if (marker === END_MARKER) return;
      if (marker !== null) throw createNulError(rowIndex, this.columns[Number(marker)].name);
      rowIndex++;
      yield row.map(toStoredValue);
    }
    this.#prepare(`SELECT * FROM ${this.#subquery} LIMIT 1 OFFSET ${rowIndex}`).all(...this.#params);
    throw createInvalidSqlError(`The query failed after ${rowIndex} rows.`);
  }

  countRows(): number {
    const rows = this.#prepare(`SELECT count(*) FROM ${this.#subquery}`).all(...this.#params);
    return Number((rows as unknown as bigint[][])[0][0]);
  }

  /** Builds an expression for the index of a column whose text has a NUL, at which `node:sqlite` would truncate it. */
  #buildNulCheck(names: readonly string[]): string {
    // Stored text has no NUL. But a column of a compound query reports only one of its origins, and a derived table's
    // values are computed.
    const canSkipOrigins = !/\bunion\b/i.test(this.#subquery) &&
      this.query.tables.every(({ select }) => !select);
    const cases = names.flatMap((name, index) =>
      this.columns[index].origin && canSkipOrigins
        ? []
        : `WHEN typeof(${name}) = 'text' AND instr(${name}, char(0)) THEN ${index}`
    );
    return cases.length === 0 ? "NULL" : `CASE ${cases.join(" ")} END`;
  }

  #prepare(sql: string): StatementSync {
    const statement = this.connection.prepare(sql, this.query.storedTables.map(({ name }) => name));
    statement.setReturnArrays(true);
    statement.setReadBigInts(true);
    return statement;
  }
}

function compileSelect({ sql, tables }: UserSelect): string {
  return bindTables(sqliteDialect, sql, tables, compileSelect);
}

function createNulError(rowIndex: number, column: string): KardexError {
  return new KardexError(
    "validation",
    `Row ${rowIndex + 1} of the result has a NUL character in the column ${
      formatValue(column)
    }. Select its hex().`,
    { reason: "nul_character", column, rowIndex },
  );
}

/** A JavaScript integer would be bound as a real, which equals no text and divides differently. */
function toBoundValue(value: StoredValue): SQLInputValue {
  return Number.isSafeInteger(value) ? BigInt(value as number) : value;
}

function toStoredValue(value: SQLOutputValue): StoredValue {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  return value instanceof Uint8Array ? Buffer.from(value).toString("hex") : value;
}
