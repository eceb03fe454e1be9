/** Distinguishes totals from records, one row at a time, by formulas, arithmetic, blank cells and keywords. */
import type { GridRow } from "../grid.ts";
import { countNonEmptyCells, getCellKind, getCellLabel } from "./cells.ts";
import { MAX_FOOTER_ROWS } from "./footer.ts";
import {
  classifyTotalLabel,
  getTotalSubject,
  hasTotalKeyword,
  isAmountDueLabel,
  isBalanceLabel,
  isCommonTotalLabel,
  isDerivedLineLabel,
  isGrandTotal,
} from "./keywords.ts";
import { getRowLabel, type RowLabel } from "./row_label.ts";
import { MIN_EVIDENCE, NO_MATCH, RunningSums, type SumMatch } from "./sums.ts";
import type { TableProfile } from "./table_profile.ts";

/** `kept` resembles a total, but is imported as a record. Undefined is an ordinary record. */
export type TotalClassification = "total" | "summary line" | "kept" | undefined;

export interface RowContext {
  afterGap: boolean;
  afterTotal: boolean;
  /** No record follows directly. */
  isLast: boolean;
  /** The table has titles or totals. */
  isReport: boolean;
  isPlain: boolean;
  following(): readonly GridRow[];
}

const MAX_RUN_STARTS = 60;
const MAX_RECENT_RECORDS = 64;
/** A row that is labelled "Total" may be out of date, or include rows that are not listed. */
const BARE_TOTAL_TOLERANCE = 0.02;
/** The matching digits that prove a sum of two terms, or outweigh columns that do not add up. */
const STRONG_EVIDENCE = 4;
const NO_NAME = /^\**$/;

export class TotalDetector {
  readonly #total: RunningSums;
  /** The largest amount of each column. */
  readonly #maximums: number[];
  /** Copies of `#total` at each row from which a total might count. */
  readonly #runStarts: RunningSums[];
  readonly #sectionStarts = new Map<string, RunningSums>();
  /** A ring buffer, indexed by record number. */
  readonly #recent: GridRow[] = [];

  constructor(private readonly profile: TableProfile) {
    this.#total = new RunningSums(profile);
    this.#runStarts = [this.#total.clone()];
    this.#maximums = profile.amounts.map(() => 0);
  }

  addRecord(record: GridRow): void {
    this.#recent[this.#total.rowCount % MAX_RECENT_RECORDS] = record;
    this.#total.add(record, this.#maximums);
  }

  /** Whether a record has been added since the last total, gap or header. */
  get hasOpenRun(): boolean {
    return this.#runStarts.at(-1)!.rowCount < this.#total.rowCount;
  }

  markRunStart(): void {
    if (!this.hasOpenRun) return;
    if (this.#runStarts.length > MAX_RUN_STARTS) this.#runStarts.splice(1, 1);
    this.#runStarts.push(this.#total.clone());
  }

  markSection(name: string): void {
    this.markRunStart();
    this.#sectionStarts.set(name.replace(/:$/, ""), this.#runStarts.at(-1)!);
  }

  /** A fast test that rejects nearly every record. `isAtEdge` means the first or last row of a run of records. */
  mayBeTotal({ cells, formulas }: GridRow, isAtEdge: boolean): boolean {
    const { descriptors, amounts } = this.profile;
    if (isAtEdge || formulas?.includes("column_sum")) return true;
    if (descriptors.length === 0) {
      return getCellKind(cells[amounts[0]]) === "text" ||
        amounts.some((column) => cells[column] === undefined);
    }
    return descriptors.some((column) => {
      const cell = cells[column];
      if (typeof cell !== "string") return cell === undefined;
      if (descriptors.length > 2) return isCommonTotalLabel(cell) || cell === " ";
      return classifyTotalLabel(cell) !== undefined || isDerivedLineLabel(cell);
    });
  }

  classify(row: GridRow, context: RowContext): TotalClassification {
    const label = getRowLabel(row, this.profile);
    if (this.#closesGroup(label)) return label.keyword ? "total" : "summary line";
    const byArithmetic = this.#classifyByArithmetic(row, label, this.#matchRuns(row, context), context);
    if (
      byArithmetic === "total" || this.#hasSumFormula(row, label) || this.#sumsItsSubject(row, label)
    ) return "total";
    const byLabel = this.#classifyByLabel(row, label, context) ??
      this.#classifyDerivedLine(label, context);
    return byLabel && context.isPlain && !this.#isProven(row, label, context)
      ? "kept"
      : byLabel ?? byArithmetic;
  }

  /** Whether the row lacks a cell that every recent record has, as an invoice's tax line lacks a quantity. */
  lacksUsualCell({ cells }: GridRow): boolean {
    return this.profile.columns.some((column) =>
      cells[column] === undefined && this.#recent.every((record) => record.cells[column] !== undefined)
    );
  }

  /** Whether `row` equals the sum of all records. */
  isSumOfRecords(row: GridRow): boolean {
    return this.#total.match(row).columnCount > 0;
  }

  /** Whether the records add up to twice `total`, as they do when undetected subtotals are among them. */
  isCountedTwice(total: GridRow): boolean {
    const { columnCount } = this.#total.subtract(this.#runStarts[0], 2).match(total);
    return columnCount > 0 && this.#getRunsAbove().every((run) => run.match(total).columnCount < columnCount);
  }

  /**
   * Returns 1 if the table's `first` record is the total of all the others, 2 if it is half of that, and otherwise 0.
   * Call it after the last record: it finds a total above more rows than the scanner looks ahead.
   */
  matchLeadingTotal(first: GridRow): number {
    const label = getRowLabel(first, this.profile);
    if (this.#hasOwnDate(first, label)) return 0;
    const requiredEvidence = label.keyword === "bare" ? MIN_EVIDENCE : STRONG_EVIDENCE;
    return [1, 2].find((multiple) => {
      const { termCount, evidence } = this.#total.subtract(new RunningSums(this.profile).add(first), multiple)
        .match(first);
      return termCount > 2 && evidence >= requiredEvidence;
    }) ?? 0;
  }

  /** Returns the record `distance` records back, where 1 is the latest. */
  #getRecentRecord(distance: number): GridRow | undefined {
    return this.#recent[(this.#total.rowCount - distance) % MAX_RECENT_RECORDS];
  }

  /** Whether the label is like "West Count", alone under the rows of West, as the Subtotal command writes it. */
  #closesGroup({ text, column, otherDescriptors, filledDescriptors }: RowLabel): boolean {
    const name = getCellLabel(this.#getRecentRecord(1)?.cells[column]);
    return otherDescriptors.length > 0 && filledDescriptors.length === 0 && text.startsWith(`${name} `) &&
      getTotalSubject(text) === name;
  }

  #hasSumFormula(row: GridRow, label: RowLabel): boolean {
    const { amounts, sumColumns } = this.profile;
    return amounts.some((column) =>
      row.formulas?.[column] === "column_sum" && !sumColumns.includes(column)
    ) &&
      !this.#hasOwnDate(row, label);
  }

  /** Whether `row` has a date that the records do not all share. A card payment does, and adds up without being a total. */
  #hasOwnDate({ cells }: GridRow, { filledDescriptors }: RowLabel): boolean {
    return filledDescriptors.some((column) =>
      getCellKind(cells[column]) === "date" && !this.profile.isConstantColumn(column)
    );
  }

  /**
   * Decides from `match` alone, whatever language the label is in. Each sign of a total (a blank descriptor, a gap
   * above) lowers the evidence that is required, and each sign of a record raises it.
   */
  #classifyByArithmetic(
    row: GridRow,
    label: RowLabel,
    match: SumMatch,
    context: RowContext,
  ): TotalClassification {
    if (this.#hasOwnDate(row, label)) return undefined;
    const { descriptors, columns, isSparseTable } = this.profile;
    const { rowCount, columnCount, evidence, termCount } = match;
    const amounts = this.profile.getAmounts(row);
    const isAtEdge = context.isLast || context.afterTotal || this.#total.rowCount === 0;
    const runLength = Math.min(rowCount || 1, this.#recent.length);
    const run = Array.from({ length: runLength }, (_, index) => this.#getRecentRecord(index + 1)!);
    const neighbors = run.length > 0 ? run : context.following().slice(0, 2);
    // In a table of only numbers, the first column is taken for the name.
    const nameColumns = descriptors.length > 0 ? descriptors : columns.slice(0, 1);
    const blankColumns = nameColumns.filter((column) => NO_NAME.test(getCellLabel(row.cells[column])));
    const ownColumns = nameColumns.filter((column) =>
      !blankColumns.includes(column) &&
      neighbors.some(({ cells }) => getCellLabel(cells[column]) !== getCellLabel(row.cells[column]))
    );

    const isNameless = blankColumns.includes(nameColumns[0]) && ownColumns.length === 0 && !isSparseTable;
    if (isNameless && rowCount > 1 && columnCount > 0) {
      return context.isLast || evidence >= MIN_EVIDENCE || columnCount > 1 ? "total" : undefined;
    }
    // A report may list its top ten above the sums of all rows.
    if (isNameless) {
      return context.isLast && context.isReport && this.#exceedsSums(amounts) ? "total" : undefined;
    }

    const hasUnusualBlank = label.isInTypedColumn ||
      blankColumns.some((column) => neighbors.every(({ cells }) => cells[column] !== undefined));
    if (termCount === 0 || label.text === "" || !(isAtEdge || hasUnusualBlank)) return undefined;
    const isLargest = amounts.some((amount = 0, index) => Math.abs(amount) > this.#maximums[index]);
    const addsUpThroughout = columnCount === amounts.filter(Boolean).length;
    const requiredEvidence = (termCount > 2 && addsUpThroughout ? MIN_EVIDENCE : STRONG_EVIDENCE) +
      (isLargest ? 0 : 1) + (isAtEdge ? 0 : 1) + (ownColumns.length > 1 ? 3 : 0) -
      (hasUnusualBlank ? MIN_EVIDENCE : 0) - (context.afterGap ? 1 : 0);
    // Several columns or the label confirm a last row whose amounts are too round to prove anything.
    const isConfirmed = context.isLast && (isAmountDueLabel(label.text) || isBalanceLabel(label.text) ||
      (blankColumns.length > 0 && ownColumns.length < 2 && columnCount > 1));
    if (evidence >= requiredEvidence || isConfirmed) return "total";
    return isAtEdge && termCount > 2 && addsUpThroughout ? "kept" : undefined;
  }

  /** Whether `row` is like "Total Utilities", and sums the rows since the section header or the record "Utilities". */
  #sumsItsSubject(row: GridRow, { text, keyword, filledDescriptors }: RowLabel): boolean {
    const subject = getTotalSubject(text);
    if (keyword !== "phrase" || filledDescriptors.length > 0 || subject === text) return false;
    const start = this.#sectionStarts.get(subject);
    if (start) return this.#total.subtract(start).match(row).columnCount > 0;
    const run = new RunningSums(this.profile);
    while (run.rowCount < this.#recent.length) {
      const record = this.#getRecentRecord(run.rowCount + 1)!;
      run.add(record);
      if (this.profile.descriptors.some((column) => getCellLabel(record.cells[column]) === subject)) {
        return run.rowCount > 1 && run.match(row).columnCount > 0;
      }
    }
    return false;
  }

  #classifyByLabel(row: GridRow, label: RowLabel, context: RowContext): TotalClassification {
    const { descriptors, amounts } = this.profile;
    const { keyword, otherDescriptors, filledDescriptors, isInTypedColumn } = label;
    const hasNumbers = this.profile.getAmounts(row).some((amount) => amount !== undefined) ||
      row.cells.some((cell) => getCellKind(cell) === "number" || getCellKind(cell) === "missing");
    if (!hasNumbers) {
      const isSingleKeyword = isGrandTotal(keyword) &&
        countNonEmptyCells(row) === 1;
      return isSingleKeyword && descriptors.length > 2 ? "total" : undefined;
    }

    const lacksDescriptors = filledDescriptors.length === 0 &&
      (otherDescriptors.length > 0 || isInTypedColumn);
    if (keyword === "unambiguous") {
      const isFull = filledDescriptors.length > 1 && filledDescriptors.length === otherDescriptors.length;
      return !isFull || this.#matchRuns(row, context).columnCount > 0 ? "total" : "kept";
    }
    if (amounts.length === 0) {
      return keyword === "bare" && lacksDescriptors && context.isLast ? "total" : undefined;
    }
    if (keyword === "statistic") {
      const isDelimited = context.isLast || context.afterGap || isInTypedColumn;
      return context.afterTotal || (lacksDescriptors && isDelimited) ? "summary line" : undefined;
    }
    if (!keyword) return this.#isFooterLine(label, context) ? "summary line" : undefined;

    if (this.#isLabelledTotal(row, label, context)) return "total";
    if (keyword === "bare") return "kept";
    if (!context.isLast || filledDescriptors.length > 0 || !this.#exceedsRecords(row)) return undefined;
    // A true total does not add up if some of its parts are listed twice.
    const listsTwice = this.#recent.some(({ cells }) =>
      /^of which\b/i.test(getCellLabel(cells[label.column]))
    );
    return context.isReport && listsTwice ? "total" : "kept";
  }

  /** Whether the row is like "Tax" under a subtotal, or "Closing balance" in the date column. */
  #isFooterLine(label: RowLabel, context: RowContext): boolean {
    const { text, otherDescriptors, filledDescriptors, isInTypedColumn } = label;
    if (otherDescriptors.length === 0 || filledDescriptors.length > 0 || text === "") return false;
    const isInDescriptor = otherDescriptors.length < this.profile.descriptors.length;
    if (context.afterTotal && (otherDescriptors.length > 1 || isInTypedColumn || !isInDescriptor)) {
      return true;
    }
    const isDelimited = context.afterGap || context.isLast || this.#total.rowCount === 0;
    return isDelimited && (isInTypedColumn || text.endsWith(":"));
  }

  /** Decides a row whose keyword is `bare` or `phrase`, and so may be part of a name. */
  #isLabelledTotal(row: GridRow, label: RowLabel, context: RowContext): boolean {
    const { keyword, otherDescriptors, filledDescriptors, isInTypedColumn } = label;
    const previous = this.#getRecentRecord(1);
    // After a record such as "Total Wine", the phrase is probably another name.
    const followsSimilarName = previous && hasTotalKeyword(previous, "phrase");
    if (keyword === "phrase" && otherDescriptors.length === 0 && followsSimilarName && !context.isLast) {
      return false;
    }

    const { rowCount, columnCount } = this.#matchRuns(row, context, keyword === "bare");
    const blankCount = otherDescriptors.length - filledDescriptors.length;
    const isAtBoundary = context.isLast || context.afterGap || context.afterTotal;
    // Equality with a single row is no evidence by itself.
    const copiesRow = columnCount === this.profile.getAmounts(row).filter(Boolean).length &&
      (isAtBoundary || blankCount > 0);
    const addsUp = columnCount > 0 && (rowCount > 1 || copiesRow);
    const ownColumns = filledDescriptors.filter((column) => row.cells[column] !== previous?.cells[column]);
    if (
      filledDescriptors.length > 0 && (blankCount === 0 || (keyword === "phrase" && ownColumns.length > 1))
    ) {
      // The row is about as full as a record, so it must end the table with several exact sums, or end its group.
      const exact = this.#matchRuns(row, context);
      if (keyword === "bare" && context.isLast && exact.rowCount > 2 && exact.columnCount > 1) return true;
      return addsUp && rowCount > 1 && ownColumns.length === 0 &&
        (otherDescriptors.length === 1 || context.isReport);
    }
    if (addsUp || isInTypedColumn || (filledDescriptors.length === 0 && blankCount > 1)) return true;
    if (!isAtBoundary) return false;
    if (this.#isUncalculated(row) || (keyword === "bare" && blankCount > filledDescriptors.length)) {
      return true;
    }
    return keyword === "bare" && context.isReport && this.#exceedsRecords(row);
  }

  /** A line such as "Gross profit" is a summary directly under a total. Elsewhere it is kept, with a warning. */
  #classifyDerivedLine(label: RowLabel, context: RowContext): TotalClassification {
    // A statement may end with its balances, apart from its transactions.
    const isFinalBalance = isBalanceLabel(label.text) && (context.afterGap || context.afterTotal) &&
      label.otherDescriptors.length > 0 && this.#total.rowCount > 0 &&
      context.following().length < MAX_FOOTER_ROWS;
    if (isFinalBalance) return "summary line";
    if (!isDerivedLineLabel(label.text)) return undefined;
    if (context.afterTotal && label.filledDescriptors.length === 0) return "summary line";
    return "kept";
  }

  /** Whether a labelled total of a plain list is confirmed by arithmetic, or by a label that no record would have. */
  #isProven(row: GridRow, { keyword, isInTypedColumn }: RowLabel, context: RowContext): boolean {
    if (isInTypedColumn || keyword === "unambiguous" || this.#isUncalculated(row)) return true;
    const { rowCount, sums } = this.#total;
    if (keyword === "statistic") {
      return this.profile.getAmounts(row).some((amount = NaN, index) =>
        Math.abs(amount * rowCount - sums[index]) < Math.abs(sums[index]) / 100
      );
    }
    return keyword !== undefined &&
      (this.#matchRuns(row, context, keyword === "bare").columnCount > 0 || this.#exceedsRecords(row));
  }

  #isUncalculated(row: GridRow): boolean {
    return this.profile.getAmounts(row).every((amount) => amount === undefined) &&
      row.cells.some((cell) => typeof cell === "object");
  }

  /** Whether `row` is clearly larger than every record. A total need not add up, since parts may be withheld. */
  #exceedsRecords(row: GridRow): boolean {
    const amounts = this.profile.getAmounts(row);
    const largerCount = amounts.filter((amount = 0, index) => amount > 1.2 * this.#maximums[index]).length;
    const coversSum = amounts.some((amount = 0, index) => amount > 0.9 * this.#total.sums[index]);
    return this.#total.rowCount > 2 && (largerCount > 1 || (largerCount > 0 && coversSum));
  }

  #exceedsSums(amounts: (number | undefined)[]): boolean {
    const { rowCount, sums } = this.#total;
    return rowCount > 2 &&
      amounts.filter((amount = 0, index) => sums[index] > 0 && amount > sums[index]).length > 1;
  }

  /** Returns the best match of `row` with a run that ends above it or, if it starts a run, with the rows below it. */
  #matchRuns(row: GridRow, context: RowContext, isApproximate = false): SumMatch {
    const runs = this.#getRunsAbove();
    if (runs.at(-1)!.rowCount === 0) runs.push(this.#sumRowsBelow(context.following()));
    return runs.filter(({ rowCount }) => rowCount > 0)
      .map((run) => run.match(row, isApproximate ? BARE_TOTAL_TOLERANCE : 0))
      .reduce((best, next) => next.columnCount > best.columnCount ? next : best, NO_MATCH);
  }

  #getRunsAbove(): RunningSums[] {
    return this.#runStarts.map((start) => this.#total.subtract(start));
  }

  /** Sums `rows` up to the next total or row without amounts. A single row is not a run. */
  #sumRowsBelow(rows: readonly GridRow[]): RunningSums {
    const run = new RunningSums(this.profile);
    for (const row of rows) {
      const isRecord = this.profile.getAmounts(row).some((amount) => amount !== undefined) &&
        !hasTotalKeyword(row, "bare");
      if (isRecord) run.add(row);
      else if (run.rowCount > 0) break;
    }
    return run.rowCount > 1 ? run : new RunningSums(this.profile);
  }
}
