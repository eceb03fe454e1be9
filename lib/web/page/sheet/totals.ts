import type { Counts } from "../../../store/queries/count_rows.ts";
import type { SheetSchema } from "../../schema.ts";
import { callTool } from "../api.ts";
import { type Column, formatCell, isQuantity } from "../format.ts";
import type { RowFilter } from "./reads.ts";

/** Omits keys and references, whose numbers are identifiers. */
export function getSummedColumns({ columns, key_column }: SheetSchema): Column[] {
  return columns.filter((column) => isQuantity(column) && column.name !== key_column && !column.references);
}

/** Returns the formatted sum of each of `columns` over all rows that match `filter`, by column name. */
export async function fetchTotals(
  filter: RowFilter,
  columns: Column[],
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const { data } = await callTool<Counts>("kardex_count_rows", {
    ...filter,
    sum: columns.map(({ name }) => name),
  }, signal);
  return new Map(columns.map((column) => [column.name, formatCell(data.sums![column.name], column)]));
}
