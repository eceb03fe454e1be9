/** Infers each column's number and date format, so that "1.200" and "03/04/2026" are parsed as import parses them. */
import type { GridRow } from "../tabular/grid.ts";
import { ColumnProfile } from "../tabular/inference/profile.ts";
import { chooseDateOrder, chooseDecimal } from "../tabular/inference/column_format.ts";
import type { DateOrder, DecimalMark } from "../values/mod.ts";

export interface ColumnFormat {
  decimal?: DecimalMark;
  /** Has two entries if the order is ambiguous. */
  dateOrders: DateOrder[];
}

export const UNKNOWN_FORMAT: ColumnFormat = { dateOrders: ["dmy", "mdy"] };

export function inferColumnFormats(rows: readonly GridRow[]): (column: number) => ColumnFormat {
  const profiles: ColumnProfile[] = [];
  for (const { index, cells } of rows) {
    cells.forEach((cell, column) => {
      if (cell !== undefined) (profiles[column] ??= new ColumnProfile()).observe(cell, index);
    });
  }
  const neighbours = profiles.filter(Boolean);
  const formats = profiles.map((profile): ColumnFormat => {
    // Profiles ignore dates embedded in text, so a column with no evidence of an order allows both.
    const order = profile.orders && chooseDateOrder(profile, neighbours, {}).value;
    return {
      decimal: chooseDecimal(profile, neighbours, {}).value,
      dateOrders: order ? [order] : UNKNOWN_FORMAT.dateOrders,
    };
  });
  return (column) => formats[column] ?? UNKNOWN_FORMAT;
}
