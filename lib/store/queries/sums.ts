import { type Sql, wrapSql } from "../../db/sql.ts";
import { formatValue, KardexError } from "../../errors.ts";
import { getColumnType, serializeValue, type StoredValue } from "../../values/mod.ts";
import { removeRoundingError } from "../../values/numbers.ts";
import type { Column } from "../catalog/sheet.ts";
import type { RowSource } from "../selection/row_source.ts";

/** The most decimal digits that a double always represents exactly. */
const MAX_EXACT_DIGITS = 15;

/** Sums one column. If it has a fixed scale, the sum is exact, being computed in units of the last decimal place. */
export class ColumnSum {
  readonly aggregate: Sql;
  readonly #scale: number | null;

  constructor(source: RowSource, readonly column: Column) {
    const { getSumScale } = getColumnType(column);
    if (!getSumScale) {
      throw new KardexError(
        "validation",
        `Column ${formatValue(column.name)} is ${column.type}; sum needs a number or integer column. ` +
          "Change its type with update_column.",
        { reason: "not_summable", column: column.name },
      );
    }
    const scale = this.#scale = getSumScale(column);
    this.aggregate = wrapSql(
      source.getColumnSql(column),
      (dialect, cell) => scale === null ? dialect.sum(cell) : dialect.scaledSum(cell, scale),
    );
  }

  /** Adds `partialSums`, which are values of `aggregate`. Returns a string for a duration, or if a JSON number would round the total. */
  computeTotal(partialSums: StoredValue[]): number | string {
    const scale = this.#scale;
    if (scale === null) {
      return removeRoundingError(partialSums.reduce((sum: number, part) => sum + Number(part), 0));
    }
    const units = partialSums.reduce((sum, part) => sum + BigInt(part ?? 0), 0n);
    const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
    const pointIndex = digits.length - scale;
    const fraction = scale > 0 ? `.${digits.slice(pointIndex)}` : "";
    const text = `${units < 0n ? "-" : ""}${digits.slice(0, pointIndex)}${fraction}`;
    const isExact = scale === 0 ? Number.isSafeInteger(Number(text)) : digits.length <= MAX_EXACT_DIGITS;
    return isExact ? serializeValue(Number(text), this.column.type) as number | string : text;
  }
}
