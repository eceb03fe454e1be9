/** Presents sheets to callers' SQL as tables. */
import type { UserTable } from "../../db/driver.ts";
import { joinSql, quoteIdentifier, renderSql, sql } from "../../db/sql.ts";
import type { ValueType } from "../../db/user_sql/value_types.ts";
import { getColumnType } from "../../values/mod.ts";
import { type Column, ID, type Sheet, SYSTEM_COLUMNS } from "../catalog/sheet.ts";
import type { TransactionContext } from "../context.ts";
import { getReadableColumns } from "../sheets/computed_columns.ts";
import { quoteColumn, quoteTable } from "../sheets/rows.ts";

const VALUE_TYPES = { text: "text", integer: "integer", real: "number", boolean: "boolean" } as const;

/** Returns the columns of `sheet` that the caller's SQL can name, in the order in which its table was created. */
export function getSqlColumns(context: TransactionContext, sheet: Sheet): readonly Column[] {
  return [ID, ...getReadableColumns(context, sheet), ...SYSTEM_COLUMNS.filter((column) => column !== ID)];
}

export function toUserTable(context: TransactionContext, sheet: Sheet): UserTable {
  const columns = getSqlColumns(context, sheet);
  const table = { name: sheet.slug, columns: columns.map(({ name }) => name) };
  if (!columns.some(({ computed }) => computed)) return table;
  const selectList = joinSql(
    columns.map((column) => sql`${quoteColumn(column)} AS ${quoteIdentifier(column.name)}`),
  );
  const select = renderSql(sql`SELECT ${selectList} FROM ${quoteTable(sheet)}`, context.tx.dialect).sql;
  return { ...table, select: { sql: select, isTrusted: true, tables: [] } };
}

export function getValueType(column: Pick<Column, "type">): ValueType {
  const { timeResolution, storage } = getColumnType(column);
  if (timeResolution === null) return VALUE_TYPES[storage];
  return timeResolution === "day" ? "date" : "datetime";
}
