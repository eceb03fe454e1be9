/** Builds the statements for `Tx.insert` and `Tx.update`. */
import type { StoredValue } from "../../values/column_type.ts";
import { buildPlaceholders, type BulkRows } from "../driver.ts";
import type { Statement } from "./batch.ts";
import { postgresDialect } from "./dialect.ts";

/** Up to this many rows, one prepared statement a row is faster than one bulk statement. */
const MAX_SINGLE_ROW_STATEMENTS = 4;
const COPY_ESCAPES: Record<string, string> = { "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r" };
const NEEDS_ESCAPE = /[\\\t\n\r]/;
const { quoteIdentifier } = postgresDialect;

export function buildInsertStatements(bulk: BulkRows, firstId?: number): Statement[] {
  const { table, columns, rows, constants = {} } = bulk;
  const hasIds = firstId !== undefined;
  const names = [...Object.keys(constants), ...(hasIds ? ["_id"] : []), ...columns.map(({ name }) => name)];
  const target = `${quoteIdentifier(table)} (${names.map(quoteIdentifier).join(", ")})`;
  const constantValues = Object.values(constants);

  if (rows.length <= MAX_SINGLE_ROW_STATEMENTS) {
    const sql = `INSERT INTO ${target} VALUES (${buildPlaceholders(names.length)})`;
    return rows.map((row, index) => ({
      sql,
      params: [
        ...constantValues,
        ...(hasIds ? [firstId + index] : []),
        ...columns.map((_, position) => row[position]),
      ],
      reusable: true,
    }));
  }
  const linePrefix = constantValues.map((value) => `${toCopyText(value)}\t`).join("");
  let input = "";
  rows.forEach((row, index) => {
    input += hasIds ? `${linePrefix}${firstId + index}\t` : linePrefix;
    for (let position = 0; position < columns.length; position++) {
      input += toCopyText(row[position]) + (position === columns.length - 1 ? "\n" : "\t");
    }
  });
  return [{ sql: `COPY ${target} FROM STDIN`, input }];
}

export function buildUpdateStatements({ table, columns, rows, constants = {} }: BulkRows): Statement[] {
  const constantValues = Object.values(constants);
  const buildUpdate = (getValueSql: (name: string) => string): string => {
    const assignments = [
      ...Object.keys(constants).map((name) => `${quoteIdentifier(name)} = ?`),
      ...columns.map(({ name }) => `${quoteIdentifier(name)} = ${getValueSql(name)}`),
    ];
    return `UPDATE ${quoteIdentifier(table)} AS _old SET ${assignments.join(", ")}`;
  };

  if (rows.length <= MAX_SINGLE_ROW_STATEMENTS) {
    const sql = `${buildUpdate(() => "?")} WHERE _id = ?`;
    return rows.map(([id, ...values]) => ({
      sql,
      params: [...constantValues, ...values, id],
      reusable: true,
    }));
  }
  const source = postgresDialect.jsonRows([{ name: "_id", storage: "integer" }, ...columns]);
  return [{
    sql: `${
      buildUpdate((name) => `_new.${quoteIdentifier(name)}`)
    } FROM (${source}) AS _new WHERE _old._id = _new._id`,
    params: [...constantValues, JSON.stringify(rows)],
  }];
}

function toCopyText(value: StoredValue): string {
  if (value === null) return "\\N";
  if (typeof value === "number") return String(value);
  return NEEDS_ESCAPE.test(value) ? value.replace(/[\\\t\n\r]/g, (char) => COPY_ESCAPES[char]) : value;
}
