import type { StorageClass } from "../../values/column_type.ts";
import { foldCase } from "../../values/text.ts";
import { type Dialect, SLOW_HINT } from "../driver.ts";
import { MAX_FAST_PATTERN_LENGTH, sqliteExpressionSyntax } from "./expressions.ts";
import { quoteExactIdentifier, quoteLiteral } from "../quoting.ts";

const COLUMN_TYPES: Record<StorageClass, string> = {
  text: "TEXT",
  integer: "INTEGER",
  real: "REAL",
  boolean: "INTEGER",
};
/** `instr` has the same worst case as LIKE, but compares many bytes at once. */
const MAX_FAST_SUBSTRING_LENGTH = 1000;

export const sqliteDialect: Dialect = {
  ...sqliteExpressionSyntax,
  engine: "sqlite",
  clustered: " WITHOUT ROWID",
  quoteIdentifier: quoteExactIdentifier,
  quoteLiteral,
  getColumnType: (storage) => COLUMN_TYPES[storage],
  primaryKey: () => "PRIMARY KEY",
  createIndex: (name, table, column) =>
    `CREATE INDEX ${name} ON ${quoteExactIdentifier(table)} (${quoteExactIdentifier(column.name)})`,
  createOrderedIndex(name, table, columns) {
    const terms = columns.map((column) =>
      quoteExactIdentifier(column.name) + (column.isDescending ? " DESC" : "")
    );
    return [
      `CREATE INDEX ${name} ON ${quoteExactIdentifier(table)} (${terms.join(", ")})`,
      `ANALYZE ${name}`,
    ];
  },
  // `node:sqlite` iterates over a statement four times more slowly than it reads batches from a table.
  declareCursor: (name) => `CREATE TEMP TABLE ${name} AS`,
  fetchFromCursor: (name, offset, rowCount) => ({
    sql: `SELECT * FROM ${name} WHERE _rowid_ > ? ORDER BY _rowid_ LIMIT ?`,
    params: [offset, rowCount],
  }),
  limitsIndexEntrySize: false,
  createKeyTable: (table) => [
    `CREATE TABLE ${table} (norm TEXT NOT NULL, row_id INTEGER NOT NULL, PRIMARY KEY (norm, row_id)) WITHOUT ROWID`,
  ],
  storedColumns: `SELECT t.name, c.name, lower(c.type), c.pk FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.name, c.cid`,
  inList: (expression) => `${expression} IN (SELECT value FROM json_each(?))`,
  jsonRows(columns) {
    const selectList = columns.map(({ name, storage }, index) =>
      `CAST(value ->> ${index} AS ${COLUMN_TYPES[storage]}) AS ${quoteExactIdentifier(name)}`
    );
    return `SELECT ${selectList.join(", ")} FROM jsonb_each(?)`;
  },
  hasJsonProperty: (expression, key) => `${expression} -> '$."${key}"' IS NOT NULL`,
  getJsonProperty: (expression, key, storage) =>
    `CAST(${expression} ->> '$."${key}"' AS ${COLUMN_TYPES[storage]})`,
  jsonArray: (expression) => `json_group_array(${expression})`,
  like(expression, pattern) {
    // LIKE compares character by character at every offset, which is slow for a long substring.
    const [, substring] = /^%((?:[^%_\\]|\\[^]){33,})%$/.exec(pattern) ?? [];
    if (substring) {
      return {
        sql: `${
          substring.length > MAX_FAST_SUBSTRING_LENGTH ? SLOW_HINT : ""
        }instr(lower_any(${expression}), ?) > 0`,
        params: [foldCase(substring.replace(/\\([^])/g, "$1"))],
      };
    }
    // SQLite's LIKE ignores case only in ASCII, but is several times faster than a JavaScript function.
    // A long pattern needs the function, since only its calls can interrupt the statement.
    const isNative = pattern.length <= MAX_FAST_PATTERN_LENGTH && /^\p{ASCII}*$/u.test(pattern);
    return {
      sql: sqliteExpressionSyntax.matchPattern(
        isNative ? expression : `lower_any(${expression})`,
        "?",
        pattern.length,
      ),
      params: [foldCase(pattern)],
    };
  },
  norm: (expression) => `norm(${expression})`,
  sum: (expression) => `sum(${expression})`,
  scaledSum: (expression, scale) =>
    `CAST(sum(CAST(round(${expression} * ${10 ** scale}) AS INTEGER)) AS TEXT)`,
};
