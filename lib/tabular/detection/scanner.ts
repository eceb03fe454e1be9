/** Finds the vertically stacked tables of one column partition, in one pass with a bounded lookahead. */
import type { GridRow } from "../grid.ts";
import { isMetadataBlock } from "./metadata_block.ts";
import { resolveSections } from "./sections.ts";
import { startsAdjacentTable, startsSeparatedTable } from "./boundary.ts";
import { countNonEmptyCells, findLastGap, hasGap, isBlankCell } from "./cells.ts";
import { Merges } from "./merges.ts";
import { createSkippedRow, type RecordListener, TableBuilder } from "./table_builder.ts";
import { findFooter, type Footer, MAX_FOOTER_ROWS } from "./footer.ts";
import { findHierarchy } from "./hierarchy.ts";
import { continuesPlainList, startsPlainList } from "./plain_list.ts";
import { countContiguousRows, createTableStart, findTableStart } from "./table_start.ts";
import type { SkippedRow, SkipReason, Table } from "./table.ts";
import type { SparseRun } from "./sparse_rows.ts";
import { isSeparatorRow, startsLikeNote } from "./keywords.ts";

export interface ScanOptions {
  /** Disables detection: this many rows are the header, and every other row is a record. */
  headerRows?: number;
  /** The caller selected the range of one table, so no second table starts. */
  oneTable?: boolean;
  merges?: Merges;
  freezesFirstRow?: boolean;
  /** Sections with equal headers stay separate tables, as in a grid of small multiples. */
  keepsSectionsSeparate?: boolean;
}

export interface ScanResult {
  tables: Table[];
  /** Skipped rows, if there is no table to list them under. */
  skipped: SkippedRow[];
}

const LOOKAHEAD_ROWS = 300;
/** The largest group whose unlabelled subtotal can be found. */
const HIERARCHY_ROWS = 1000;
const BOUNDARY_ROWS = 30;

export class TableScanner {
  readonly #merges: Merges;
  readonly #buildersByHeader = new Map<string, TableBuilder>();
  #rows: GridRow[] = [];
  #position = 0;
  #previous: GridRow | undefined;
  #current: TableBuilder | undefined;
  #lastClosed: TableBuilder | undefined;
  /** Rows outside any table, which may be the titles of the next one. */
  #unassignedRows: GridRow[] = [];

  constructor(private readonly listener: RecordListener, private readonly options: ScanOptions = {}) {
    this.#merges = options.merges ?? new Merges();
  }

  push(rows: readonly GridRow[]): void {
    this.#rows = this.#rows.slice(this.#position);
    this.#position = 0;
    const keepSpaces = this.options.headerRows !== undefined;
    for (const row of rows) {
      this.#merges.recordRow(row);
      if (keepSpaces || !row.cells.every(isBlankCell)) this.#rows.push(row);
    }
    this.#advance(false);
  }

  finish(): ScanResult {
    this.#advance(true);
    const isDetecting = this.options.headerRows === undefined;
    const tables = [...this.#buildersByHeader.values()].map((builder) =>
      isDetecting ? builder.finish() : builder.table
    );
    const skipped = this.#unassignedRows.map((row) => createSkippedRow(row, "title or note"));
    const last = (this.#current ?? this.#lastClosed)?.table;
    if (last) last.skipped = last.skipped.concat(skipped.splice(0));
    tables.forEach(resolveSections);
    return { tables, skipped };
  }

  /** Consumes the rows that have enough lookahead, or all rows if `isFinal`. */
  #advance(isFinal: boolean): void {
    while (true) {
      const maySearchGroups = this.#current?.hierarchy !== undefined || !this.#current?.table.rowCount;
      const lookahead = isFinal ? 0 : maySearchGroups ? HIERARCHY_ROWS : LOOKAHEAD_ROWS;
      if (this.#position + lookahead >= this.#rows.length) return;
      const consumedCount = this.#current ? this.#continueTable(this.#current) : this.#startTable();
      this.#position += consumedCount;
      if (consumedCount > 0) this.#previous = this.#rows[this.#position - 1];
    }
  }

  #peekRows(from = 0): GridRow[] {
    return this.#rows.slice(this.#position + from, this.#position + LOOKAHEAD_ROWS);
  }

  /** This method and the other steps return the number of rows that they consumed. */
  #startTable(): number {
    const window = this.#peekRows();
    const { headerRows, oneTable, freezesFirstRow = false } = this.options;
    const start = headerRows === undefined
      ? findTableStart(window, this.#merges)
      : createTableStart(window, 0, Math.min(headerRows, window.length));
    const previousWidth = this.#lastClosed?.profile.columns.length ?? 0;
    if (
      headerRows === undefined && !oneTable &&
      isMetadataBlock(window, start, previousWidth, this.#unassignedRows.at(-1))
    ) {
      const length = countContiguousRows(window);
      this.#unassignedRows.push(...window.slice(0, length));
      return length;
    }

    const created = new TableBuilder(start, window[start.headerIndex], this.#merges, this.listener);
    const mayJoin = start.header.length > 0 && !this.options.keepsSectionsSeparate;
    const key = mayJoin
      ? JSON.stringify(created.table.labels).toLowerCase()
      : String(this.#buildersByHeader.size);
    const builder = this.#current = this.#buildersByHeader.get(key) ?? created;
    this.#buildersByHeader.set(key, builder);

    builder.isPlain = startsPlainList(window, start, this.#merges, freezesFirstRow);
    builder.addPreamble([...this.#unassignedRows.splice(0), ...window.slice(0, start.headerIndex)]);
    if (builder !== created) { for (const row of start.header) builder.addRepeatedHeader(row); }
    for (const row of window.slice(start.headerIndex + start.header.length, start.bodyIndex)) {
      builder.skip(row, "column description");
    }
    return start.bodyIndex;
  }

  #continueTable(builder: TableBuilder): number {
    const row = this.#rows[this.#position];
    if (this.options.headerRows !== undefined) return this.#addRecord(builder, row);
    const afterGap = this.#previous !== undefined && hasGap(this.#previous, row);
    const isSeparated = afterGap || builder.afterTotal;
    if (afterGap) builder.totals.markRunStart();
    builder.isPlain &&= continuesPlainList(this.#previous!, row);

    if (builder.repeatsHeader(row)) {
      if (this.options.keepsSectionsSeparate) return this.#closeTable();
      builder.addRepeatedHeader(row);
      return 1;
    }
    if (builder.footer?.adjustments.includes(row)) return this.#addTotal(builder, row, "summary line");
    if (builder.footer?.result === row) return this.#addTotal(builder, row, "total");
    if (this.#isInvoiceSubtotal(builder, row)) return this.#addTotal(builder, row, "total");
    const matchesTypes = builder.profile.matchesTypes(row);
    const mayBeSeparator = builder.table.rowCount === 0 ||
      (!matchesTypes && !(builder.isPlain && countNonEmptyCells(row) === 1));
    if (mayBeSeparator && isSeparatorRow(row)) {
      builder.skip(row, "ruling line");
      return 1;
    }
    if (matchesTypes && this.#consumeIfGrouped(builder, row)) return 1;
    if ((isSeparated || !matchesTypes) && this.#startsAnotherTable(builder, 0, isSeparated)) {
      return this.#closeTable();
    }
    if (builder.partlyRepeatsHeader(row)) {
      builder.addPartlyRepeatedHeader(row);
      return 1;
    }
    if (this.#skipIfTotal(builder, row, afterGap)) return 1;
    if (!matchesTypes && builder.sparseRows.isSparseRow(row)) {
      return this.#consumeSparseRun(builder, isSeparated);
    }
    if (isSeparated && this.#isFootnote(builder, row)) {
      builder.skip(row, "title or note");
      return 1;
    }
    // Where the groups end, an undetected subtotal may be among the records.
    if (builder.hierarchy?.isComplete && !builder.hierarchy.layout.isMarked) {
      builder.table.keptTotals.push(row.index);
    }
    builder.addRecord(row);
    if (row.index > (builder.hierarchy?.lastIndex ?? Infinity)) builder.hierarchy = undefined;
    return 1;
  }

  /** Adds `row` if it is a member or the subtotal of a group. Groups are searched from the first record on. */
  #consumeIfGrouped(builder: TableBuilder, row: GridRow): boolean {
    const { profile, table, isPlain, hierarchy: previous } = builder;
    if (previous ? row.index > previous.lastIndex : table.rowCount === 0) {
      const rows = this.#rows.slice(this.#position, this.#position + HIERARCHY_ROWS);
      const isTruncated = rows.length === HIERARCHY_ROWS;
      builder.hierarchy = findHierarchy(profile, rows, { isTruncated, isPlain, previous }) ?? previous;
    }
    const { hierarchy } = builder;
    const isSubtotal = hierarchy?.subtotals.has(row);
    if (!hierarchy || !(isSubtotal || hierarchy.paths.has(row))) return false;
    if (isSubtotal && hierarchy.isUncertain) table.keptTotals.push(row.index);
    if (isSubtotal && !hierarchy.isUncertain) this.#addTotal(builder, row, "total");
    else builder.addRecord(row);
    return true;
  }

  #addRecord(builder: TableBuilder, row: GridRow): number {
    builder.addRecord(row);
    return 1;
  }

  #closeTable(): number {
    [this.#lastClosed, this.#current] = [this.#current, undefined];
    return 0;
  }

  #addTotal(builder: TableBuilder, row: GridRow, reason: SkipReason): number {
    if (reason === "total" && !builder.hierarchy?.layout.isLeading) {
      builder.footer = this.#findFooter(builder, row);
    }
    builder.addTotal(row, reason);
    return 1;
  }

  #findFooter(builder: TableBuilder, total: GridRow): Footer | undefined {
    const { profile, totals, afterTotal } = builder;
    const rows = this.#rows.slice(this.#position + 1, this.#position + 1 + MAX_FOOTER_ROWS);
    return findFooter(profile, total, rows, {
      mayBeLeading: !totals.hasOpenRun && !afterTotal,
      isPartial: (row) => totals.lacksUsualCell(row),
      isLast: (index) => this.#isLastRecord(builder, index + 1),
    });
  }

  /** Whether `row` sums the records and leads through adjustments to another total, whatever its own label is. */
  #isInvoiceSubtotal(builder: TableBuilder, row: GridRow): boolean {
    const { rowCount } = builder.table;
    return rowCount > 1 && rowCount < LOOKAHEAD_ROWS && builder.totals.isSumOfRecords(row) &&
      Boolean(this.#findFooter(builder, row)?.adjustments.length);
  }

  /** Whether no record directly follows the row at `offset`. */
  #isLastRecord({ sparseRows, isReport, profile }: TableBuilder, offset: number): boolean {
    const next: GridRow | undefined = this.#rows[this.#position + offset + 1];
    return !next || hasGap(this.#rows[this.#position + offset], next) ||
      ((next.cells.length < 3 || next.cells[0] === undefined) && sparseRows.isSparseRow(next)) ||
      (isReport && !profile.matchesTypes(next));
  }

  #skipIfTotal(builder: TableBuilder, row: GridRow, afterGap: boolean): boolean {
    const isLast = this.#isLastRecord(builder, 0);
    const { afterTotal, isReport, table } = builder;
    if (!builder.totals.mayBeTotal(row, isLast || afterGap || afterTotal || table.rowCount === 0)) {
      return false;
    }

    const classification = builder.totals.classify(row, {
      afterGap,
      afterTotal,
      isLast,
      isReport,
      isPlain: builder.isPlain,
      following: () => this.#peekRows(1),
    });
    if (classification === "kept") table.keptTotals.push(row.index);
    if (classification === undefined || classification === "kept") return false;
    if (classification === "total" && builder.totals.isCountedTwice(row)) table.doubledTotal = row.index;
    this.#addTotal(builder, row, classification);
    return true;
  }

  /** Whether `row` is a note that matches the column types, such as "1, Provisional figures" or a final timestamp. */
  #isFootnote({ profile, table, isReport }: TableBuilder, row: GridRow): boolean {
    const cellCount = countNonEmptyCells(row);
    if (profile.columns.length === 1) return startsLikeNote(row);
    if (cellCount > 2 || cellCount * 2 > profile.columns.length + 1 || table.rowCount === 0) return false;
    const isAtEnd = this.#rows.slice(this.#position, this.#position + 10).every((other) =>
      countNonEmptyCells(other) <= 2
    );
    return isAtEnd && profile.columns.length > 2 &&
      (startsLikeNote(row) || profile.hasProse(row) ||
        (cellCount === 1 && isReport && profile.descriptors.length > 0));
  }

  /** Counts the consecutive sparse rows at the current position, and classifies what follows them. */
  #measureSparseRun(
    builder: TableBuilder,
    isSeparated: boolean,
  ): { length: number; followedBy: SparseRun["followedBy"] } {
    const first = this.#rows[this.#position];
    for (let length = 1;; length++) {
      const next: GridRow | undefined = this.#rows[this.#position + length];
      if (!next) return { length, followedBy: "end" };
      if (builder.repeatsHeader(next)) {
        return { length, followedBy: this.options.keepsSectionsSeparate ? "end" : "repeated header" };
      }
      const isDelimited = isSeparated || builder.isReport || next.index > first.index + length;
      if (this.#startsAnotherTable(builder, length, isDelimited)) return { length, followedBy: "end" };
      if (builder.sparseRows.isSparseRow(next) && length < LOOKAHEAD_ROWS / 2) continue;
      return {
        length,
        followedBy: isDelimited && startsLikeNote(next) && !builder.profile.matchesTypes(next)
          ? "end"
          : "records",
      };
    }
  }

  #consumeSparseRun(builder: TableBuilder, isSeparated: boolean): number {
    const { length, followedBy } = this.#measureSparseRun(builder, isSeparated);
    const closes = followedBy === "end" && !this.options.oneTable;
    const rows = this.#rows.slice(this.#position, this.#position + length);
    const roles = builder.sparseRows.classifyRun({
      rows,
      followedBy,
      isSeparated,
      isFirst: builder.table.rowCount === 0,
      isReport: builder.isReport,
      isPlain: builder.isPlain &&
        rows.every((row, index) => index === 0 || continuesPlainList(rows[index - 1], row)),
      following: () => this.#peekRows(length),
    });

    // At the end of a table, the rows after the last gap may be the next table's title.
    const titlesIndex = Math.max(
      0,
      findLastGap(rows),
      roles.lastIndexOf("record") + 1,
    );
    rows.forEach((row, index) => {
      if (roles[index] === "record" && startsLikeNote(row)) builder.table.keptNotes.push(row.index);
      if (roles[index] === "record") builder.addRecord(row);
      else if (roles[index] === "section header") builder.addSectionHeader(row, followedBy === "records");
      else if (closes && index >= titlesIndex) this.#unassignedRows.push(row);
      else builder.skip(row, "title or note");
    });
    if (closes) this.#closeTable();
    return length;
  }

  /** Whether the row at `offset` is the header of a different table. */
  #startsAnotherTable(
    { profile, table, isReport }: TableBuilder,
    offset: number,
    isSeparated: boolean,
  ): boolean {
    if (this.options.oneTable || (table.rowCount === 0 && offset === 0)) return false;
    if (!isSeparated && profile.typed.length === 0) return false;
    const rows = this.#rows.slice(this.#position + offset, this.#position + offset + BOUNDARY_ROWS);
    if (rows.length < 2 || countNonEmptyCells(rows[0]) < 2) return false;
    if (!isSeparated) return startsAdjacentTable(profile, rows);
    return startsSeparatedTable(profile, rows, {
      isTitled: offset > 0 && isReport,
      previous: this.#previous!,
      merges: this.#merges,
    });
  }
}
