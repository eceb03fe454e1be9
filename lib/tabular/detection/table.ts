import type { Range } from "../a1.ts";
import type { GridRow } from "../grid.ts";

export type SkipReason =
  | "title or note"
  | "banner"
  | "repeated header"
  | "column description"
  | "total"
  | "summary line"
  | "ruling line";

/** A non-blank row that is neither a record nor the table's header. */
export interface SkippedRow {
  /** The worksheet row, from 0. */
  index: number;
  reason: SkipReason;
  /** The row's text, truncated. */
  text: string;
}

/** Consecutive records under the same section headers. */
export interface TableSection {
  /** The section headers directly above the records. */
  headerRows: GridRow[];
  /** The value for each of the table's `sectionLabels`, including those inherited from earlier sections. */
  sectionValues: (string | null)[];
  /** The records, with vertically merged cells filled in. Empty if the rows were streamed. */
  rows: GridRow[];
}

export interface Table {
  /** From the header to the last record. */
  range: Range;
  /** The line above the header, if there is one. */
  title?: string;
  /** Empty if the table has no header. */
  headerRows: GridRow[];
  /** Indexed by worksheet column, with the header's rows joined by " / ". Undefined for an unlabelled column. */
  labels: (string | undefined)[];
  /** The labels of the columns that section headers add, such as "Region" and "Month". */
  sectionLabels: string[];
  sections: TableSection[];
  rowCount: number;
  /** In ascending order. Rows between two tables are listed under one of them. */
  skipped: SkippedRow[];
  /** The indexes of rows that resemble totals, but were kept as records for lack of evidence. */
  keptTotals: number[];
  /** The indexes of rows that resemble notes, but were kept as records. */
  keptNotes: number[];
  /** The index of a total that is half the sum of the records, which means that they include subtotals. */
  doubledTotal?: number;
  /** The index of a first record that turned out to be the total of the others, after the listener had received it. */
  retractedIndex?: number;
}
