/** A connection on which a caller's statement can do nothing but read the tables that it is given. */
import { constants, type DatabaseSync, type StatementSync } from "node:sqlite";
import { getErrorMessage, KardexError } from "../../../errors.ts";
import {
  createNotAQueryError,
  createUnknownColumnError,
  createUnknownFunctionError,
  createUnknownTableError,
} from "../../user_sql/errors.ts";
import { registerFunctions } from "../functions/mod.ts";
import { registerStatisticsFunctions } from "../functions/statistics.ts";

const { SQLITE_OK, SQLITE_DENY, SQLITE_SELECT, SQLITE_READ, SQLITE_FUNCTION, SQLITE_RECURSIVE } = constants;
/** The only virtual tables that a statement may open. They read nothing but their arguments. */
const JSON_TABLES = ["json_each", "json_tree", "jsonb_each", "jsonb_tree"];
/** These functions run SQL on tables named by their arguments, load code, or expose pointers. */
const DENIED_FUNCTIONS = /^(?:rtree|fts\d|load_extension$|sqlite_log$)/;
const UNKNOWN_NAME = /^no such (table|column|function): (?:"([^]*)" - should this be|(?:[^."]+\.)*([^]+))/;

interface Instruction {
  opcode: string;
  /** For a b-tree cursor: the root page. */
  p2: number;
  /** For a b-tree cursor: the database, 0 being main. */
  p3: number;
  /** For a virtual table: its address. */
  p4: string | null;
}

export class ConfinedConnection {
  /** Undefined while kardex's own statements run. */
  #allowedTables?: ReadonlySet<string>;
  #denial?: KardexError;

  constructor(readonly db: DatabaseSync) {
    registerFunctions(db);
    registerStatisticsFunctions(db);
    db.setAuthorizer((action, table, name) => this.#authorize(action, table ?? "", name ?? ""));
  }

  /** Opens a transaction, which is rolled back on disposal. */
  begin(): Disposable {
    this.db.exec("BEGIN");
    return { [Symbol.dispose]: () => this.db.isTransaction && this.db.exec("ROLLBACK") };
  }

  /** Compiles `sql` under the authorizer, which allows only reading the columns of `tables`. */
  compile(sql: string, tables: readonly string[]): StatementSync {
    this.#denial = undefined;
    this.#allowedTables = new Set([...tables, ...JSON_TABLES]);
    try {
      return this.db.prepare(sql);
    } catch (error) {
      this.#allowedTables = undefined;
      throw this.#denial ?? this.#translateCompileError(error);
    } finally {
      this.#allowedTables = undefined;
    }
  }

  /**
   * As `compile`, and also checks every table, index and virtual table that the program opens: SQLite does not call
   * the authorizer for the columns of a USING or NATURAL join. Call it in a transaction, so that the schema cannot
   * change between the check and the run.
   */
  prepare(sql: string, tables: readonly string[]): StatementSync {
    const rootPages = this.db.prepare(
      "SELECT rootpage FROM sqlite_schema WHERE tbl_name IN (SELECT value FROM json_each(?))",
    ).all(JSON.stringify(tables));
    const allowedPages = new Set(rootPages.map(({ rootpage }) => rootpage));
    const program = this.compile(`EXPLAIN ${sql}`, tables).all() as unknown as Instruction[];
    const virtualTables = getVirtualTables(program);
    const isConfined =
      program.every(({ opcode, p2, p3 }) =>
        opcode === "OpenRead" || opcode === "ReopenIdx"
          ? p3 === 0 && allowedPages.has(p2)
          : opcode !== "OpenWrite"
      ) && (virtualTables.size === 0 || virtualTables.isSubsetOf(this.#getJsonTables()));
    if (isConfined) return this.compile(sql, tables);
    throw new KardexError("not_found", "sql reads a table that is not a sheet. See list_sheets.", {
      reason: "unknown_table",
    });
  }

  #getJsonTables(): Set<string | null> {
    const program = this.db.prepare(`EXPLAIN SELECT 1 FROM ${JSON_TABLES.map((name) => `${name}('[]')`)}`)
      .all();
    return getVirtualTables(program as unknown as Instruction[]);
  }

  /** `name` is the column of a read, or the function of a call. */
  #authorize(action: number, table: string, name: string): number {
    if (!this.#allowedTables || action === SQLITE_SELECT || action === SQLITE_RECURSIVE) return SQLITE_OK;
    if (action === SQLITE_FUNCTION) {
      if (!DENIED_FUNCTIONS.test(name)) return SQLITE_OK;
      this.#denial ??= createUnknownFunctionError(name, []);
    } else if (action === SQLITE_READ) {
      // A read of no column is also reported for a CTE, so it is left to the check of the program.
      if (name === "" || this.#allowedTables.has(table.toLowerCase())) return SQLITE_OK;
      this.#denial ??= createUnknownTableError(table);
    } else this.#denial ??= createNotAQueryError();
    return SQLITE_DENY;
  }

  /** `node:sqlite` gives only the message of a failure. */
  #translateCompileError(error: unknown): unknown {
    const message = getErrorMessage(error);
    const [, kind, quotedName, name = quotedName] = UNKNOWN_NAME.exec(message) ?? [];
    if (kind === "table") return createUnknownTableError(name);
    if (kind === "column") return createUnknownColumnError(name);
    if (kind !== "function") return /may not be modified/.test(message) ? createNotAQueryError() : error;
    const names = this.db.prepare("SELECT DISTINCT name FROM pragma_function_list").all().map(({ name }) =>
      String(name)
    );
    return createUnknownFunctionError(name, names.filter((known) => !DENIED_FUNCTIONS.test(known)));
  }
}

function getVirtualTables(program: readonly Instruction[]): Set<string | null> {
  return new Set(program.filter(({ opcode }) => opcode === "VOpen").map(({ p4 }) => p4));
}
