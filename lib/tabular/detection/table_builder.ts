/** Accumulates the state of one table while the scanner reads its rows. */
import { truncateText } from "../../errors.ts";
import type { Cell, GridRow } from "../grid.ts";
import {
  getCellKind,
  getCellLabel,
  getNonEmptyColumns,
  isBlankCell,
  isValueCell,
  joinRowText,
} from "./cells.ts";
import type { Footer } from "./footer.ts";
import { buildHeaderLabels } from "./labels.ts";
import type { Merges } from "./merges.ts";
import type { Hierarchy } from "./hierarchy.ts";
import type { TableProfile } from "./table_profile.ts";
import type { TableStart } from "./table_start.ts";
import type { SkippedRow, SkipReason, Table, TableSection } from "./table.ts";
import { SparseRowClassifier } from "./sparse_rows.ts";
import { TotalDetector } from "./totals.ts";
import { startsLikeNote } from "./keywords.ts";

export type RecordListener = (row: GridRow, table: Table, section: TableSection) => void;

const PREVIEW_LENGTH = 60;
const MAX_SECTION_HEADERS = 6;
/** An empty section header, which ends the current section. */
const SECTION_END: GridRow = { index: -1, cells: [] };

export function createSkippedRow(row: GridRow, reason: SkipReason): SkippedRow {
  return { index: row.index, reason, text: truncateText(joinRowText(row, " | "), PREVIEW_LENGTH) };
}

export class TableBuilder {
  readonly table: Table;
  readonly profile: TableProfile;
  readonly totals: TotalDetector;
  readonly sparseRows: SparseRowClassifier;
  /** The table has titles or totals. */
  isReport = false;
  /** The table is a plain list up to the current row. */
  isPlain = false;
  afterTotal = false;
  /** The groups with unlabelled subtotals that were found most recently. */
  hierarchy: Hierarchy | undefined;
  /** The rows below the latest total that follow from it. */
  footer: Footer | undefined;
  #groupPath: readonly string[] = [];
  readonly #groupColumns: readonly number[];
  /** The latest label in each of `#groupColumns`. */
  #groupLabels: (Cell | undefined)[] = [];
  #sectionHeaders: GridRow[] = [];
  #inSection = false;
  #section: TableSection | undefined;
  #firstRecord: GridRow | undefined;
  readonly #headerKeys: { column: number; label: string; key: string }[];

  constructor(
    start: TableStart,
    firstRow: GridRow,
    private readonly merges: Merges,
    private readonly listener: RecordListener,
  ) {
    const { profile, header } = start;
    this.profile = profile;
    this.#groupColumns = start.groupColumns ?? [];
    this.totals = new TotalDetector(profile);
    this.sparseRows = new SparseRowClassifier(profile, merges);
    this.table = {
      range: {
        top: firstRow.index,
        left: profile.columns[0] ?? 0,
        bottom: (header.at(-1) ?? firstRow).index,
        right: profile.columns.at(-1) ?? 0,
      },
      headerRows: header,
      labels: buildHeaderLabels(header, merges),
      sectionLabels: [],
      sections: [],
      rowCount: 0,
      skipped: [],
      keptTotals: [],
      keptNotes: [],
    };
    this.#headerKeys = profile.columns.length < 2 ? [] : header.map((row) => {
      const column = getNonEmptyColumns(row)[0];
      return { column, label: getCellLabel(row.cells[column]).toLowerCase(), key: getRowFingerprint(row) };
    });
  }

  repeatsHeader(row: GridRow): boolean {
    for (const { column, label, key } of this.#headerKeys) {
      const cell = row.cells[column];
      if (cell === undefined || (typeof cell === "string" && hasDifferentInitial(cell, label))) continue;
      if (getCellLabel(cell).toLowerCase() === label && getRowFingerprint(row) === key) return true;
    }
    return false;
  }

  /** Whether `row` repeats the header's labels over the typed columns, or most labels of a table of text. */
  partlyRepeatsHeader({ cells }: GridRow): boolean {
    const { typed, columns } = this.profile;
    const compared = typed.length > 0 ? typed : columns;
    return this.table.headerRows.some((header) => {
      let equalCount = 0, differentCount = 0;
      for (const column of compared) {
        if (cells[column] === undefined) continue;
        if (cells[column] === header.cells[column]) equalCount++;
        else if (++differentCount > equalCount + 1) return false;
      }
      if (compared.some((column) => cells[column] !== header.cells[column] && isValueCell(cells[column]))) {
        return false;
      }
      if (typed.length === 0) return equalCount > 2 && equalCount > 2 * differentCount;
      const isWord = (column: number): boolean => getCellKind(cells[column]) === "text";
      return equalCount > 1
        ? equalCount >= differentCount
        : equalCount > differentCount && typed.some(isWord);
    });
  }

  /** Skips a partly repeated header. If its first label differs, as in "South, Qty, Price", that names a section. */
  addPartlyRepeatedHeader(row: GridRow): void {
    this.addRepeatedHeader(row);
    const [column] = this.profile.columns;
    const header = this.table.headerRows.at(-1)!;
    const [original, name] = [header, row].map(({ cells }) => getCellLabel(cells[column]));
    const isSectionName = name !== "" && !this.profile.typed.includes(column) &&
      (original === "" || !name.startsWith(original));
    if (!isSectionName) return;
    if (this.table.sections.length === 1) {
      this.table.sections[0].headerRows.push({ index: -1, cells: [original] });
    }
    this.#startSection([name]);
  }

  addRecord(source: GridRow): void {
    const { table } = this;
    if (this.hierarchy && !this.hierarchy.isUncertain) this.#enterGroup(this.hierarchy.paths.get(source));
    if (!this.#section) {
      this.#section = { headerRows: this.#sectionHeaders, sectionValues: [], rows: [] };
      table.sections.push(this.#section);
      this.#sectionHeaders = [];
    }
    this.#firstRecord ??= source;
    const row = this.#fillGroupLabels(this.merges.fillDown(source, this.#firstRecord.index, this.#isAmount));
    table.rowCount++;
    table.range.bottom = row.index;
    table.range.right = Math.max(table.range.right, row.cells.length - 1);
    for (let column = 0; column < table.range.left; column++) {
      if (row.cells[column] !== undefined) table.range.left = column;
    }
    this.afterTotal = false;
    this.totals.addRecord(source);
    this.listener(row, table, this.#section);
  }

  /** Skips the `rows` above the header, which are the table's title or the first section's headers. */
  addPreamble(rows: readonly GridRow[]): void {
    for (const row of rows) this.skip(row, "title or note");
    const lines = rows.filter((row) => getNonEmptyColumns(row).length <= 2 && !startsLikeNote(row));
    this.#sectionHeaders = lines.slice(-MAX_SECTION_HEADERS);
    this.#section = undefined;
    if (lines.length > 0) this.table.title ??= joinRowText(lines.at(-1)!);
    this.isReport ||= rows.length > 0;
  }

  /** Skips `row` as a section header. `opensSection` is true if it is between records rather than above a header. */
  addSectionHeader(row: GridRow, opensSection: boolean): void {
    this.skip(row, "title or note");
    this.#sectionHeaders = [
      ...this.#sectionHeaders.filter((sectionHeader) => sectionHeader !== SECTION_END),
      row,
    ];
    this.#inSection = opensSection;
    this.#groupLabels = [];
    this.#section = undefined;
    this.totals.markSection(joinRowText(row));
  }

  addTotal(row: GridRow, reason: SkipReason): void {
    this.skip(row, reason);
    this.isReport = this.afterTotal = true;
    this.totals.markRunStart();
    // An opening balance precedes its section's records, and so does not end the section.
    if (!this.#inSection || (reason === "summary line" && !this.#section)) return;
    // A section's total ends the section.
    [this.#sectionHeaders, this.#section, this.#inSection] = [[SECTION_END], undefined, false];
  }

  addRepeatedHeader(row: GridRow): void {
    this.skip(row, "repeated header");
    this.afterTotal = false;
    this.totals.markRunStart();
  }

  skip(row: GridRow, reason: SkipReason): void {
    this.table.skipped.push(createSkippedRow(row, reason));
    this.isPlain = false;
  }

  /** Returns the finished table. Its first record is retracted if it turns out to be the total of the others. */
  finish(): Table {
    const { table } = this;
    const first = this.#firstRecord;
    const multiple = first ? this.totals.matchLeadingTotal(first) : 0;
    if (!first || multiple === 0) return table;
    table.retractedIndex = first.index;
    table.rowCount--;
    table.keptTotals = table.keptTotals.filter((index) => index !== first.index);
    table.skipped = [...table.skipped, createSkippedRow(first, "total")].sort((a, b) => a.index - b.index);
    if (multiple === 2) table.doubledTotal = first.index;
    return table;
  }

  /** Starts a section if `path` differs from the previous record's. A record in no group has an empty path. */
  #enterGroup(path: readonly string[] = this.#groupPath.map(() => "")): void {
    if (path.some((name, level) => name !== this.#groupPath[level])) this.#startSection(path);
    this.#groupPath = path;
  }

  #startSection(names: readonly string[]): void {
    this.#sectionHeaders = [...this.#sectionHeaders, ...names.map((name) => ({ index: -1, cells: [name] }))];
    this.#section = undefined;
  }

  /** Copies a cross-table's group labels into the blank cells below them. A new label ends the groups inside it. */
  #fillGroupLabels(row: GridRow): GridRow {
    let filled = row;
    this.#groupColumns.forEach((column, level) => {
      if (!isBlankCell(row.cells[column])) this.#groupLabels.splice(level, Infinity, row.cells[column]);
      else if (this.#groupLabels[level] !== undefined) {
        if (filled === row) filled = { ...row, cells: row.cells.slice(), isFilled: true };
        filled.cells[column] = this.#groupLabels[level];
      }
    });
    return filled;
  }

  readonly #isAmount = (column: number): boolean =>
    column > this.profile.columns[0] && this.profile.kinds[column] === "number" &&
    this.profile.amounts.includes(column);
}

function getRowFingerprint(row: GridRow): string {
  return `${getNonEmptyColumns(row).join()}:${joinRowText(row, "\n").toLowerCase()}`;
}

/** A fast test that rejects most records: `cell` and `label` start with different letters, ignoring case. */
function hasDifferentInitial(cell: string, label: string): boolean {
  const first = cell.charCodeAt(0);
  return first > 32 && first < 127 && (first | 32) !== (label.charCodeAt(0) | 32);
}
