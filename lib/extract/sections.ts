/** Splits a worksheet at its section boundaries into batches, each of which is one model request. */
import { KardexError } from "../errors.ts";
import { countNonEmptyCells } from "../tabular/detection/cells.ts";
import { createSkippedRow } from "../tabular/detection/table_builder.ts";
import { detectTables, type Scan, type Table, type TableSection } from "../tabular/detection/tables.ts";
import { type Cell, getCellText, type Grid, type GridRow } from "../tabular/grid.ts";
import type { RowNote } from "./fields.ts";
import { type ColumnFormat, inferColumnFormats } from "./column_format.ts";

export interface SectionHeader {
  label: string;
  value: string;
}

/** The context above a run of rows, which applies to each of them. */
export interface Section {
  titles: string[];
  sectionHeaders: SectionHeader[];
  headerRows: GridRow[];
  labels: (string | undefined)[];
  getColumnFormat(column: number): ColumnFormat;
  /** False for rows outside any detected table, which may be headings or notes. */
  isTable: boolean;
}

export interface SourceRow extends GridRow {
  section: Section;
  /** By column index, the values of leading blank cells, inherited from the group label in a row above. */
  inherited: (Cell | undefined)[];
}

export interface ExtractionPlan {
  batches: SourceRow[][];
  /** Headers, totals and notes, which are not sent as data rows. */
  excludedRows: RowNote[];
}

const MAX_SOURCE_ROWS = 10_000;
const MAX_BATCH_ROWS = 50;
/** Limits rows times fields, which determines the length of the response. */
const MAX_BATCH_VALUES = 500;
const MAX_BATCH_CHARACTERS = 20_000;
const MAX_TITLES = 4;
const MAX_TITLE_LENGTH = 300;
/** A row outside any table is sent to the model if it has at least this many cells. */
const MIN_STANDALONE_CELLS = 3;

export interface PlanOptions {
  /** The 0-based index of the first row to extract. Earlier rows still supply headers and section headers. */
  from?: number;
  signal?: AbortSignal;
}

export function formatSectionHeader({ label, value }: SectionHeader): string {
  return `${label}: ${value}`;
}

export async function planBatches(
  grid: Grid,
  fieldCount: number,
  { from = 0, signal }: PlanOptions = {},
): Promise<ExtractionPlan> {
  const isRequested = ({ index }: { index: number }): boolean => index >= from;
  const rows = grid.rows.filter(isRequested);
  if (rows.length > MAX_SOURCE_ROWS) throw createTooLargeError(`The worksheet has ${rows.length} rows`);
  const rowsPerBatch = Math.max(1, Math.min(MAX_BATCH_ROWS, Math.floor(MAX_BATCH_VALUES / fieldCount)));
  const { tables, skipped } = await detectTablesForRows(grid, rows, signal);
  // In a single column of text, only the model can distinguish headers and notes from records.
  if (!tables.some(({ rowCount, range }) => rowCount > 0 && range.right > range.left)) {
    return { batches: packBatches([toStandaloneRows(rows)], rowsPerBatch), excludedRows: [] };
  }

  const batches = tables.flatMap((table) => {
    return packBatches(
      getSectionRows(table, grid).map((section) => section.filter(isRequested)),
      rowsPerBatch,
    );
  });
  const headers = tables.flatMap((table) => table.headerRows).filter(isRequested)
    .map((row) => ({ ...createSkippedRow(row, "repeated header"), reason: "header" }));
  const others = [...tables.flatMap((table) => table.skipped), ...skipped].filter(isRequested);
  // Side-by-side tables share row indexes.
  const inTables = new Set([...batches.flat(), ...headers].map(({ index }) => index));
  const notes = new Set(others.filter(({ reason }) => reason === "title or note").map(({ index }) => index));
  const isStandalone = (index: number): boolean =>
    notes.has(index) && !inTables.has(index) && countNonEmptyCells(grid.row(index)!) >= MIN_STANDALONE_CELLS;
  const standaloneRows = toStandaloneRows(rows.filter(({ index }) => isStandalone(index)));
  const excludedRows = [...headers, ...others]
    .filter(({ index, reason }) =>
      reason !== "banner" && reason !== "repeated header" && !isStandalone(index)
    )
    .sort((a, b) => a.index - b.index)
    .map(({ index, reason, text }) => ({ row: index + 1, reason: `${reason}: ${text}` }));
  return { batches: [...batches, ...packBatches([standaloneRows], rowsPerBatch)], excludedRows };
}

/** Detects tables in the whole grid if `requested` starts inside one, so that its first row is not taken as a header. */
async function detectTablesForRows(grid: Grid, requested: GridRow[], signal?: AbortSignal): Promise<Scan> {
  const whole = await detectTables(grid, { signal });
  if (requested.length === grid.rows.length) return whole;
  const top = requested[0].index;
  const beginsInside = whole.tables.some(({ sections, range }) => {
    return range.top < top && sections.some(({ rows }) => rows.some(({ index }) => index >= top));
  });
  if (beginsInside) return whole;
  return await detectTables(grid.clip({ top, left: 0, bottom: Infinity, right: Infinity }), { signal });
}

export function createTooLargeError(finding: string): KardexError {
  return new KardexError(
    "validation",
    `${finding}: one extraction reads at most ${MAX_SOURCE_ROWS} rows and about a million cells. ` +
      "Use kardex_import, which needs no model, or set range.",
    { reason: "too_many_rows" },
  );
}

function toStandaloneRows(rows: GridRow[]): SourceRow[] {
  const section = {
    titles: [],
    sectionHeaders: [],
    headerRows: [],
    labels: [],
    getColumnFormat: inferColumnFormats(rows),
    isTable: false,
  };
  return rows.map((row) => ({ ...row, section, inherited: [] }));
}

function getSectionRows(table: Table, grid: Grid): SourceRow[][] {
  const { headerRows, labels, sectionLabels, sections } = table;
  const titles = table.skipped.filter(({ index, reason }) => index < table.range.top && reason !== "banner")
    .slice(-MAX_TITLES)
    .map(({ index }) =>
      grid.row(index)!.cells.map(getCellText).filter(Boolean).join(" ").slice(0, MAX_TITLE_LENGTH)
    );
  const getColumnFormat = inferColumnFormats(sections.flatMap((section) => section.rows));
  return sections.map((section) => {
    const sectionHeaders = section.sectionValues.flatMap((value, index) =>
      value === null ? [] : { label: sectionLabels[index], value }
    );
    return addInheritedLabels(section, {
      titles,
      sectionHeaders,
      headerRows,
      labels,
      getColumnFormat,
      isTable: true,
    });
  });
}

function addInheritedLabels({ rows }: TableSection, section: Section): SourceRow[] {
  let above: (Cell | undefined)[] = [];
  return rows.map((row) => {
    const first = row.cells.findIndex((cell) => cell !== undefined);
    // Numbers are never inherited.
    const inherited = above.slice(0, first).map((cell) => typeof cell === "number" ? undefined : cell);
    above = [...inherited, ...Array(first - inherited.length), ...row.cells.slice(first)];
    return { ...row, section, inherited };
  });
}

/** Packs small sections into a shared batch, and splits sections that exceed the batch limits. */
function packBatches(sections: SourceRow[][], rowsPerBatch: number): SourceRow[][] {
  const batches: SourceRow[][] = [];
  let batch: SourceRow[] = [];
  let characters = 0;
  for (const section of sections) {
    section.forEach((row, index) => {
      const length = row.cells.reduce<number>((sum, cell) => sum + getCellText(cell).length, 0);
      const requested = index === 0 ? section.length : 1;
      if (
        batches.length === 0 || batch.length + requested > rowsPerBatch ||
        characters + length > MAX_BATCH_CHARACTERS
      ) {
        batches.push(batch = []);
        characters = 0;
      }
      batch.push(row);
      characters += length;
    });
  }
  return batches;
}
