import type { Chart } from "../../../store/catalog/view.ts";
import type { CellValue } from "../../../values/column_type.ts";
import { getVisibleWarnings, type Reply } from "../reply.ts";

export interface RowList {
  columns: string[];
  rows: CellValue[][];
  /** Of a saved view. */
  chart?: Chart;
}

export interface Row {
  /** The `_id` or, in a SQL result, the row number. */
  id: number;
  version: number;
  cells: ReadonlyMap<string, CellValue>;
  /** Whether the row exceeded the response limit, so that any cell may be truncated or missing. */
  isTruncated: boolean;
}

export interface RowPage {
  rows: Row[];
  total: number;
  warnings: string[];
  suggestions: string[];
}

/** May return fewer rows than `limit`, but at least one if there is any at `offset`. */
export type ReadRows = (offset: number, limit: number, signal: AbortSignal) => Promise<RowPage>;

export function toRow(entries: Iterable<[string, CellValue]>, { cut }: Pick<Reply<unknown>, "cut">): Row {
  const cells = new Map(entries);
  const [id, version] = [cells.get("_id"), cells.get("_version")] as number[];
  return { id, version, cells, isTruncated: cut !== undefined };
}

/** `offset` is the index of the first row. Rows without an `_id` are numbered from it. */
export function toRowPage(reply: Reply<RowList>, offset: number = 0): RowPage {
  const { data: { columns, rows }, total = rows.length, suggestions } = reply;
  return {
    rows: rows.map((values, rowIndex) => {
      const row = toRow(values.map((value, index) => [columns[index], value]), reply);
      return { ...row, id: row.id ?? offset + rowIndex + 1 };
    }),
    total,
    warnings: getVisibleWarnings(reply),
    suggestions,
  };
}
