/** Finds the columns of a wide table that are totals of its other columns. */
import { classifyTotalLabel, isGrandTotal } from "../tabular/detection/keywords.ts";
import { countMatchingDigits, getRoundingTolerance } from "../tabular/detection/sums.ts";
import { TableProfile } from "../tabular/detection/table_profile.ts";
import type { GridRow } from "../tabular/grid.ts";
import type { FileColumn } from "./source_columns.ts";
import type { DetectedTable } from "./worksheet_profile.ts";

const SAMPLE_ROWS = 200;
/** The matching digits, over all sampled records, that make a column a total whatever its header says. */
const MIN_EVIDENCE = 5;

/**
 * Returns those of `columns` that are labelled as a total, or that in every sampled record equal the sum of the
 * columns since the previous total (a quarter), of all earlier columns (a year), or of all later ones.
 */
export async function findTotalColumns(
  detected: DetectedTable,
  columns: readonly FileColumn[],
): Promise<FileColumn[]> {
  const records = await readSample(detected);
  const profile = new TableProfile(records);
  const amountIndexes = new Map(profile.amounts.map((column, index) => [column, index]));
  const amounts = records.map((record) => profile.getAmounts(record));

  function isSumOf(total: FileColumn, terms: readonly FileColumn[]): boolean {
    const totalIndex = amountIndexes.get(total.column);
    if (totalIndex === undefined) return false;
    const termIndexes = terms.flatMap(({ column }) => amountIndexes.get(column) ?? []);
    const step = profile.steps[totalIndex];
    // A record that repeats another's total adds no evidence.
    const digitsByAmount = new Map<number, number>();
    for (const row of amounts) {
      const amount = row[totalIndex];
      if (amount === undefined) continue;
      const addends = termIndexes.flatMap((index) => row[index] || []);
      const sum = addends.reduce((a, b) => a + b, 0);
      if (Math.abs(amount - sum) > getRoundingTolerance(amount || 1, addends.length, step)) return false;
      if (addends.length > 1) {
        digitsByAmount.set(amount, countMatchingDigits(amount, sum, addends.length, step));
      }
    }
    return digitsByAmount.values().reduce((a, b) => a + b, 0) >= MIN_EVIDENCE;
  }

  const totals = new Set<FileColumn>();
  const excludeTotals = (terms: readonly FileColumn[]): FileColumn[] =>
    terms.filter((term) => !totals.has(term));
  let groupStart = 0;
  for (const [index, column] of columns.entries()) {
    const isTotal = isGrandTotal(classifyTotalLabel(column.label)) ||
      isSumOf(column, columns.slice(groupStart, index)) ||
      isSumOf(column, excludeTotals(columns.slice(0, index)));
    if (!isTotal) continue;
    totals.add(column);
    groupStart = index + 1;
  }
  if (columns.length > 0 && isSumOf(columns[0], excludeTotals(columns.slice(1)))) totals.add(columns[0]);
  return columns.filter((column) => totals.has(column));
}

async function readSample(detected: DetectedTable): Promise<GridRow[]> {
  const records: GridRow[] = [];
  for await (const { rows } of detected.readRecords()) {
    records.push(...rows.slice(0, SAMPLE_ROWS - records.length));
    if (records.length === SAMPLE_ROWS) break;
  }
  return records;
}
