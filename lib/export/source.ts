import { type CellValue, getColumnType, type TypeName, type TypeSettings } from "../values/mod.ts";

export interface ExportColumn extends TypeSettings {
  name: string;
  label?: string | null;
  /** Absent for a computed column of a query. */
  type?: TypeName;
}

/** The rows to export. A writer keeps one batch in memory at a time. */
export interface ExportSource {
  name: string;
  columns: ExportColumn[];
  batches: AsyncIterable<CellValue[][]>;
  /** The number of rows, if it is known in advance. */
  total?: number;
  /** Called after the last row has been written as CSV or TSV, with the number of cells that got a formula guard. */
  onGuarded?(cellCount: number): void;
}

/** Returns a function that formats a non-null value of `column` as lossless text. */
export function createTextFormatter({ type }: ExportColumn): (value: CellValue) => string {
  const columnType = type && getColumnType({ type });
  return (value) => {
    // A UNION can return a value of another type under a column's name.
    if (columnType && (columnType.shape === "document" || Array.isArray(value))) {
      return columnType.formatText(value);
    }
    return typeof value === "object" ? JSON.stringify(value) : String(value);
  };
}
