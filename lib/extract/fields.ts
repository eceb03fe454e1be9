import type { CellValue, ValueRules } from "../values/mod.ts";

/** A field to extract from each row. */
export interface Field extends ValueRules {
  name: string;
  label?: string | null;
  description?: string | null;
  required?: boolean;
}

/** An extracted record. `_row` is its 1-based worksheet row number. */
export interface ExtractedRecord {
  _row: number;
  [field: string]: CellValue;
}

/** A row that produced no record. `row` is 1-based. */
export interface RowNote {
  row: number;
  reason: string;
}
