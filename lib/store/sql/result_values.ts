import type { ValueType } from "../../db/user_sql/value_types.ts";
import { type CellValue, getColumnType, serializeValue, type StoredValue } from "../../values/mod.ts";
import { removeRoundingError } from "../../values/numbers.ts";
import type { Column, Sheet } from "../catalog/sheet.ts";

export interface ResultColumn {
  name: string;
  /** The column that the values are copied from, unless they are computed. */
  origin?: { sheet: Sheet; column: Column };
  /** The column of which the values are a sum, minimum or maximum. */
  aggregatedOrigin?: { sheet: Sheet; column: Column };
  /** The type that the analysis of the query inferred. */
  valueType: ValueType;
}

export interface ResultRows {
  columns: ResultColumn[];
  rows: StoredValue[][];
}

/** Returns the API form of `cell`. A UNION can put any value in `column`, so one that its type rejects is unchanged. */
export function serializeResultCell(cell: StoredValue, { origin }: ResultColumn): CellValue {
  if (!origin) return typeof cell === "number" ? removeRoundingError(cell) : cell;
  const { storage, isSerializedInSql } = getColumnType(origin.column);
  if (!isSerializedInSql || (storage === "boolean" && cell !== 0 && cell !== 1)) return cell;
  try {
    return serializeValue(cell, origin.column.type);
  } catch {
    return cell;
  }
}
