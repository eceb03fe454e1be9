/** Finds the lines that lead from one total to another, as "Shipping" and "VAT" lead from a subtotal to the amount due. */
import type { GridRow } from "../grid.ts";
import { isAdjustmentLabel, isAmountDueLabel, isDerivedLineLabel, isGrandTotal } from "./keywords.ts";
import { getRowLabel, type RowLabel } from "./row_label.ts";
import { countMatchingDigits, MIN_EVIDENCE } from "./sums.ts";
import type { TableProfile } from "./table_profile.ts";

export interface Footer {
  /** The lines that adjust the total. Empty if they are records, such as the expenses above a net income. */
  adjustments: GridRow[];
  /** The row that equals the total plus or minus each line. */
  result: GridRow;
}

export interface FooterContext {
  /** The total does not directly follow records, so it may be the sum of the rows below it. */
  mayBeLeading: boolean;
  /** Whether no record follows the row at `index`. */
  isLast(index: number): boolean;
  /** Whether `row` lacks a cell that the records have, such as a quantity. */
  isPartial(row: GridRow): boolean;
}

interface Line {
  row: GridRow;
  label: RowLabel;
}

export const MAX_FOOTER_ROWS = 7;

/** Searches the `rows` below `total`. */
export function findFooter(
  profile: TableProfile,
  total: GridRow,
  rows: readonly GridRow[],
  context: FooterContext,
): Footer | undefined {
  const lines: Line[] = [];
  for (const [index, row] of rows.entries()) {
    const line = { row, label: getRowLabel(row, profile) };
    if (followsFromTotal(profile, total, lines, line, context)) {
      return { adjustments: areAdjustments(lines, line, context) ? rows.slice(0, index) : [], result: row };
    }
    if (isGrandTotal(line.label.keyword)) break;
    lines.push(line);
  }
  return undefined;
}

/** Whether `row` is `total` plus or minus each of `lines`, to more digits than chance explains. */
function followsFromTotal(
  profile: TableProfile,
  total: GridRow,
  lines: readonly Line[],
  { row, label }: Line,
  context: FooterContext,
): boolean {
  const isLast = context.isLast(lines.length);
  const index = profile.getAmounts(row).findLastIndex(Boolean);
  const isCandidate = index >= 0 && label.filledDescriptors.length === 0 &&
    (isLast || label.otherDescriptors.length > 0 || lines.length > 0);
  const start = isCandidate && profile.getAmount(total, index);
  if (!start) return false;

  let results = [start];
  for (const line of lines) {
    const amount = profile.getAmount(line.row, index);
    // A tax rate, or a tax that the prices include, is listed but not added.
    const signs = isAdjustmentLabel(line.label.text) ? [0, 1, -1] : [1, -1];
    if (amount) results = results.flatMap((sum) => signs.map((sign) => sum + sign * amount));
  }
  const isNamed = isGrandTotal(label.keyword) || isAmountDueLabel(label.text);
  // If all the lines were subtracted, the row may be the last part of another breakdown of the same total.
  if (!isNamed && (context.mayBeLeading || (!isLast && lines.length > 0))) results.pop();
  const requiredEvidence = isNamed ? 0 : Math.log10(results.length) + (isLast ? 1 : MIN_EVIDENCE + 1);
  return results.some((result) =>
    countMatchingDigits(profile.getAmount(row, index)!, result, 0, profile.steps[index]) > requiredEvidence
  );
}

/** Whether `lines` are partial rows, or they or the result are worded like the end of an invoice. */
function areAdjustments(lines: readonly Line[], { label: { text } }: Line, context: FooterContext): boolean {
  if (isDerivedLineLabel(text) || lines.some(({ label }) => label.filledDescriptors.length > 0)) return false;
  const wordedCount = lines.filter(({ label }) => isAdjustmentLabel(label.text)).length;
  return lines.every(({ row }) => context.isPartial(row)) || isAmountDueLabel(text) ||
    wordedCount * 2 >= lines.length;
}
