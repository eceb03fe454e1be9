/** Classifies sparse rows, which have few cells and no typed value, as notes, section headers or records. */
import type { GridRow } from "../grid.ts";
import { countNonEmptyCells, getCellLabel, getNonEmptyColumns, hasGap, joinRowText } from "./cells.ts";
import type { Merges } from "./merges.ts";
import type { TableProfile } from "./table_profile.ts";
import { classifyTotalLabel, hasTotalKeyword, splitKeyValue, startsLikeNote } from "./keywords.ts";

export type SparseRowRole = "record" | "section header" | "note";

export interface SparseRun {
  rows: readonly GridRow[];
  followedBy: "records" | "repeated header" | "end";
  /** A blank row or a total separates the run from the last record. */
  isSeparated: boolean;
  /** No record precedes the run. */
  isFirst: boolean;
  isReport: boolean;
  isPlain: boolean;
  following(): readonly GridRow[];
}

export class SparseRowClassifier {
  #hasSections = false;
  /** The sets of non-empty columns of the sparse rows that were classified as records. */
  readonly #recordPatterns = new Set<string>();

  constructor(private readonly profile: TableProfile, private readonly merges: Merges) {}

  isSparseRow(row: GridRow): boolean {
    const width = this.profile.columns.length;
    const cellCount = countNonEmptyCells(row);
    if (width === 1 || (cellCount > 1 && cellCount * 2 > width) || this.profile.matchesTypes(row)) {
      return false;
    }
    return cellCount <= 2 || this.profile.countTypeMismatches(row) > 0;
  }

  classifyRun(run: SparseRun): SparseRowRole[] {
    if (this.#isInPlainList(run) || this.#isAmongBlanks(run)) {
      return run.rows.map((row) => this.#markAsRecord(row));
    }

    const firstGap = run.rows.findIndex((row, index) => index > 0 && hasGap(run.rows[index - 1], row));
    const adjacentCount = run.isSeparated ? 0 : firstGap < 0 ? run.rows.length : firstGap;
    const endsInNotes = run.rows.slice(0, adjacentCount).some((row) =>
      this.#isNote(row) || this.profile.countTypeMismatches(row) > 0
    );

    return run.rows.map((row, index) => {
      const role = run.followedBy === "records"
        ? this.#classifyInteriorRow(row, run, index >= adjacentCount)
        : this.#classifyTrailingRow(row, run, index >= adjacentCount, endsInNotes);
      return role === "record" ? this.#markAsRecord(row) : role;
    });
  }

  #markAsRecord(row: GridRow): SparseRowRole {
    this.#recordPatterns.add(getFillPattern(row));
    return "record";
  }

  /**
   * Whether the run is in a plain list without sections. Sections start in the first row, and have keys ("Region:
   * West") or totals.
   */
  #isInPlainList({ rows, isPlain, isFirst, followedBy, following }: SparseRun): boolean {
    if (
      !isPlain || followedBy === "repeated header" ||
      rows.some((row) => this.profile.countTypeMismatches(row) > 0)
    ) {
      return false;
    }
    if (!isFirst) return true;
    const key = splitKeyValue(joinRowText(rows[0]))?.key;
    const name = getCellLabel(rows[0].cells[0]);
    return !following().some((row, index, below) => {
      const label = getCellLabel(row.cells[0]);
      const keyword = classifyTotalLabel(label);
      if (keyword === "bare") return index + 1 < below.length && this.isSparseRow(below[index + 1]);
      const closesSection = keyword === "phrase"
        ? name !== "" && label.includes(name)
        : keyword === "unambiguous";
      return closesSection ||
        (key !== undefined && this.isSparseRow(row) && splitKeyValue(joinRowText(row))?.key === key);
    });
  }

  /** Whether the rows are valid records of a table that has blank cells elsewhere and no titles or totals. */
  #isAmongBlanks({ rows, isReport, isFirst, followedBy }: SparseRun): boolean {
    const { profile } = this;
    if (isReport || this.#hasSections || followedBy === "repeated header") return false;
    const expectsBlanks = profile.isSparseTable ||
      (!isFirst && (profile.hasBlanks || this.#recordPatterns.size > 0));
    return expectsBlanks &&
      rows.every((row) =>
        profile.countTypeMismatches(row) === 0 && !this.#isNote(row) && !splitKeyValue(joinRowText(row)) &&
        this.merges.getHorizontalMerges(row).length === 0
      );
  }

  #classifyTrailingRow(
    row: GridRow,
    run: SparseRun,
    isSeparated: boolean,
    endsInNotes: boolean,
  ): SparseRowRole {
    if (run.followedBy === "repeated header" && (isSeparated || run.isReport)) {
      return this.#isNote(row) ? "note" : "section header";
    }
    if (this.#isNote(row)) return "note";
    if (this.profile.isLoneCode(row) && !(isSeparated && run.isReport)) return "record";
    if (this.#recordPatterns.has(getFillPattern(row)) && this.profile.countTypeMismatches(row) === 0) {
      return "record";
    }
    if (isSeparated || endsInNotes || splitKeyValue(joinRowText(row))) return "note";
    return this.#hasSections || this.merges.getHorizontalMerges(row).length > 0 ? "note" : "record";
  }

  #classifyInteriorRow(row: GridRow, run: SparseRun, isSeparated: boolean): SparseRowRole {
    const isLabel = this.#isLabel(row);
    const isInTypedColumn = this.profile.countTypeMismatches(row) > 0;
    // Between the records of a plain list, an irregular row is still a record.
    const isAtBoundary = isSeparated || run.isReport || run.isFirst;
    if (isLabel && (isAtBoundary ? this.#isNote(row) : isInTypedColumn && startsLikeNote(row))) return "note";
    if (!isLabel || this.#recordPatterns.has(getFillPattern(row))) return "record";

    const text = joinRowText(row);
    const width = this.profile.columns.length;
    const isExplicitSection = this.merges.getHorizontalMerges(row).length > 0 ||
      (width > 2 && isAtBoundary &&
        (isInTypedColumn || splitKeyValue(text) !== undefined || text.endsWith(":")));
    this.#hasSections ||= isExplicitSection || (isSeparated && (width > 2 || run.isReport)) ||
      (run.isFirst && this.#hasLaterSections(run));
    return this.#hasSections ? "section header" : "record";
  }

  /** Whether the cells of `row` are where a section's name would be: left of the typed columns. */
  #isLabel(row: GridRow): boolean {
    const nonEmptyColumns = getNonEmptyColumns(row);
    const { columns, descriptors, kinds } = this.profile;
    if (this.merges.getHorizontalMerges(row).length > 0) return nonEmptyColumns.length === 1;
    // If the first column has ranks or line numbers, the name is in the first text column.
    const nameColumn = descriptors.find((column) => kinds[column] !== "number");
    if (nonEmptyColumns.length === 1) return nonEmptyColumns[0] <= (nameColumn ?? columns[0]);
    if (nonEmptyColumns.length > 2) return false;
    return String(row.cells[nonEmptyColumns[0]]).trim().endsWith(":") ||
      (!this.profile.isDenseColumn(nonEmptyColumns[0]) && nonEmptyColumns[1] === descriptors[0]);
  }

  /** Whether a label in the first row starts a section: full rows follow, with more labels or totals. */
  #hasLaterSections({ following, isReport }: SparseRun): boolean {
    const rows = following();
    const { amounts, columns } = this.profile;
    const labels = rows.flatMap((row, index) => this.isSparseRow(row) && this.#isLabel(row) ? [index] : []);
    if (
      rows.some((row) => hasTotalKeyword(row, "unambiguous"))
    ) return true;
    if (isReport) return labels.length > 0 && amounts.length > 0;
    const isFull = (row: GridRow | undefined): boolean =>
      row !== undefined && countNonEmptyCells(row) === columns.length;
    return amounts.length > 1 && labels.length > 0 &&
      rows.every((row, index) => labels.includes(index) || isFull(row)) &&
      [-1, ...labels].every((index) => isFull(rows[index + 1]) && isFull(rows[index + 2]));
  }

  #isNote(row: GridRow): boolean {
    return startsLikeNote(row) ||
      (getNonEmptyColumns(row)[0] <= this.profile.columns[0] && this.profile.hasProse(row));
  }
}

function getFillPattern(row: GridRow): string {
  return getNonEmptyColumns(row).join();
}
