import type { StorageClass } from "../../values/column_type.ts";
import type { Dialect } from "../driver.ts";

/**
 * Returns SQL that gives `expression`, a result column of a caller's query, the behaviour of a stored column of
 * `storage`. If `isComputed`, the binary rounding error of a float is removed, so that it can equal a decimal.
 */
export function buildTypedValue(
  dialect: Dialect,
  expression: string,
  storage: StorageClass,
  isComputed: boolean,
): string {
  const isSqlite = dialect.engine === "sqlite";
  if (storage === "text") return `CAST(${expression} AS text)${isSqlite ? "" : ' COLLATE "C"'}`;
  // SQLite would cast unexpected text to 0, and compares integers and reals without a cast.
  const value = isSqlite ? expression : `CAST(${expression} AS ${dialect.getColumnType(storage)})`;
  return storage === "real" && isComputed ? `_decimal(${value})` : value;
}
