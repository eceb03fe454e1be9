import { fetchAll, sql } from "../db/sql.ts";
import type { Sheet } from "../store/catalog/sheet.ts";
import type { Operation } from "../store/operation.ts";
import { truncateCell } from "../store/sheets/row_preview.ts";
import { buildColumnList, quoteTable, type RowList, serializeRows } from "../store/sheets/rows.ts";

const SAMPLE_ROWS = 5;
const MAX_CELL_CHARACTERS = 60;

/** Returns the first few rows that `operation` added to `sheet`, from `firstId` on, with long values truncated. */
export async function readSample({ tx }: Operation, sheet: Sheet, firstId: number): Promise<RowList> {
  const storedRows = await fetchAll(
    tx,
    sql`SELECT ${buildColumnList(sheet.columns)} FROM ${quoteTable(sheet)}
      WHERE _id >= ${firstId} ORDER BY _id LIMIT ${SAMPLE_ROWS}`,
  );
  const { columns, rows } = serializeRows(sheet.columns, storedRows);
  return { columns, rows: rows.map((row) => row.map((value) => truncateCell(value, MAX_CELL_CHARACTERS))) };
}
