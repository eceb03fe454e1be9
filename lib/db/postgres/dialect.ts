import type { StorageClass } from "../../values/column_type.ts";
import { foldCase } from "../../values/text.ts";
import type { Dialect } from "../driver.ts";
import { postgresExpressionSyntax } from "./expressions.ts";
import { quoteExactIdentifier, quoteLiteral } from "../quoting.ts";

/** "C" orders text by code point, as SQLite does, whatever the server's locale. */
const COLUMN_TYPES: Record<StorageClass, string> = {
  text: 'text COLLATE "C"',
  integer: "bigint",
  real: "float8",
  boolean: "boolean",
};
/** Every table has these hidden columns, and a sheet may want their names. */
const SYSTEM_COLUMNS = new Set(["cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"]);

export const postgresDialect: Dialect = {
  ...postgresExpressionSyntax,
  engine: "postgres",
  clustered: "",
  quoteIdentifier: quoteStoredName,
  quoteLiteral,
  getColumnType: (storage) => COLUMN_TYPES[storage],
  // Indexes share their namespace with tables, so the usual name could be the slug of a later sheet.
  primaryKey: () => `CONSTRAINT _pk_${crypto.randomUUID().replaceAll("-", "")} PRIMARY KEY`,
  // A b-tree refuses entries over 2,704 bytes. SP-GiST's radix tree takes text of any length.
  createIndex(name, table, column) {
    const method = column.storage === "text" ? "spgist" : "btree";
    return `CREATE INDEX ${name} ON ${quoteStoredName(table)} USING ${method} (${
      quoteStoredName(column.name)
    })`;
  },
  // Statistics belong to the table's columns, so a new index needs none.
  createOrderedIndex(name, table, columns) {
    const terms = columns.map((column) =>
      quoteStoredName(column.name) + (column.isDescending ? " DESC NULLS LAST" : "")
    );
    return [`CREATE INDEX ${name} ON ${quoteStoredName(table)} (${terms.join(", ")})`];
  },
  countDroppedColumns: (table) =>
    `SELECT count(*) FROM pg_attribute WHERE attrelid = ${
      quoteLiteral(quoteStoredName(table))
    }::regclass AND attisdropped`,
  declareCursor: (name) => `DECLARE ${name} NO SCROLL CURSOR FOR`,
  fetchFromCursor: (name, _offset, rowCount) => ({ sql: `FETCH ${rowCount} FROM ${name}`, params: [] }),
  limitsIndexEntrySize: true,
  createKeyTable: (table) => [
    `CREATE TABLE ${table} (norm ${COLUMN_TYPES.text} NOT NULL, row_id bigint PRIMARY KEY)`,
    postgresDialect.createIndex(`${table}_by_norm`, table, { name: "norm", storage: "text" }),
  ],
  // The planner takes an unnested array for 10 values and a JSON one for 100, which tips it towards scanning.
  inList(expression, storage) {
    const values = `SELECT json_array_elements_text(?::json)::${COLUMN_TYPES[storage]}`;
    return `${expression} IN (SELECT unnest(ARRAY(${values})))`;
  },
  jsonRows(columns) {
    const selectList = columns.map(({ name, storage }, index) =>
      `(_cells ->> ${index})::${COLUMN_TYPES[storage]} AS ${quoteStoredName(name)}`
    );
    return `SELECT ${selectList.join(", ")} FROM jsonb_array_elements(?::jsonb) AS _cells`;
  },
  hasJsonProperty: (expression, key) => `${expression}::json -> '${key}' IS NOT NULL`,
  getJsonProperty: (expression, key, storage) =>
    `(${expression}::json ->> '${key}')::${COLUMN_TYPES[storage]}`,
  jsonArray: (expression) => `coalesce(array_to_json(array_agg(${expression})), '[]')`,
  like(expression, pattern) {
    const lower = /^\p{ASCII}*$/u.test(pattern) ? "lower" : "lower_any";
    return { sql: `${lower}(${expression}) LIKE ?`, params: [foldCase(pattern)] };
  },
  norm: (expression) => `norm(${expression})`,
  sum: (expression) => `_sum(_exact(${expression}))`,
  scaledSum: (expression, scale) => `sum((${expression} * ${10 ** scale})::bigint)::text`,
  storedColumns: `SELECT t.relname, c.attname,
      CASE c.atttypid::regtype::text WHEN 'bigint' THEN 'integer' WHEN 'double precision' THEN 'real'
        ELSE c.atttypid::regtype::text END,
      coalesce(array_position(k.conkey, c.attnum), 0)
    FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
    LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p'
    WHERE t.relnamespace = quote_ident(current_schema())::regnamespace AND t.relkind = 'r' AND t.relname <> '_format'
    ORDER BY t.relname, c.attnum`,
};

/**
 * A table's or column's name on the server. It is folded as the server folds an unquoted one, so that SQL can spell
 * it in any letter case. No name of a sheet's column holds a "$".
 */
export function toStoredName(name: string): string {
  const folded = name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return SYSTEM_COLUMNS.has(folded) ? `${folded}$` : folded;
}

function quoteStoredName(identifier: string): string {
  return quoteExactIdentifier(toStoredName(identifier));
}
