/** The first pass over a worksheet, which detects its tables and profiles their columns. */
import { KardexError } from "../errors.ts";
import { yieldIfDue } from "../scheduler.ts";
import { MAX_COLUMNS } from "../store/catalog/sheet.ts";
import type { Range } from "../tabular/a1.ts";
import { countNonEmptyCells } from "../tabular/detection/cells.ts";
import { Merges } from "../tabular/detection/merges.ts";
import { TableScanner } from "../tabular/detection/scanner.ts";
import {
  type DetectOptions,
  detectTables,
  getColumnPartitions,
  type SkippedRow,
  type Table,
  type TableSection,
} from "../tabular/detection/tables.ts";
import { clipRow, getCellText, Grid, type GridRow } from "../tabular/grid.ts";
import { ColumnProfile } from "../tabular/inference/profile.ts";
import type { Worksheet } from "../tabular/workbook.ts";

export interface RecordBatch {
  rows: readonly GridRow[];
  section: TableSection;
}

export interface DetectedTable {
  worksheet: string;
  table: Table;
  /** Indexed by worksheet column. Undefined for a column in which no record has a cell. */
  profiles: ColumnProfile[];
  /** Reads the records again. */
  readRecords(): AsyncIterable<RecordBatch>;
  warnings?: string[];
}

export interface WorksheetProfile {
  tables: DetectedTable[];
  /** Rows outside every table. */
  skipped: SkippedRow[];
}

export interface ProfileOptions extends DetectOptions {
  range?: Range;
  /** Called with each batch of a streamed file's records, after `detected` has been updated with them. */
  onRecords?(detected: DetectedTable, batch: RecordBatch): Promise<void>;
}

/** Consecutive rows that are records of one section. */
interface RecordRun {
  first: number;
  last: number;
  section: TableSection;
}

interface StreamedTable extends DetectedTable {
  runs: RecordRun[];
}

type RowStream = () => AsyncIterable<GridRow[]>;

/** A worksheet with more cells is not kept in memory, if it can be streamed. */
const MAX_BUFFERED_CELLS = 5000;
const BATCH_ROWS = 2000;
/** A row that a spreadsheet saved may have this many cells, most of them empty. */
const MAX_WORKSHEET_COLUMNS = 16_384;

export async function profileWorksheet(
  worksheet: Worksheet,
  options: ProfileOptions,
): Promise<WorksheetProfile> {
  const { name, stream } = worksheet;
  const clip = (grid: Grid): Grid => options.range ? grid.clip(options.range) : grid;
  if (!stream) return await profileGrid(name, clip(await worksheet.read()), options);

  const readRows: RowStream = () => clipBatches(stream(), options.range);
  const layout = clip(await worksheet.layout?.() ?? new Grid([]));
  const head: GridRow[] = [];
  let [cellCount, hasSideBySideTables] = [0, false];
  for await (const batch of readRows()) {
    for (const row of batch) {
      head.push(row);
      cellCount += row.cells.length;
    }
    if (hasSideBySideTables || cellCount <= MAX_BUFFERED_CELLS) continue;
    // Side-by-side tables cannot be separated in one pass, so then all rows are buffered.
    hasSideBySideTables = getColumnPartitions(layout.withRows(head), options).length > 1;
    if (!hasSideBySideTables) break;
  }
  return hasSideBySideTables || cellCount <= MAX_BUFFERED_CELLS
    ? await profileGrid(name, layout.withRows(head), options)
    : await profileStream(name, readRows, layout, options);
}

async function profileGrid(
  worksheet: string,
  grid: Grid,
  options: ProfileOptions,
): Promise<WorksheetProfile> {
  assertRowWidth(grid.rows);
  const { tables, skipped } = await detectTables(grid, options);
  const detected: DetectedTable[] = [];
  for (const table of tables) {
    const readRecords = (): AsyncIterable<RecordBatch> => iterateBufferedRecords(table, options.signal);
    const profiles: ColumnProfile[] = [];
    for await (const { rows } of readRecords()) profileColumns(profiles, rows);
    detected.push({ worksheet, table, profiles, readRecords });
  }
  return { tables: detected, skipped };
}

async function* iterateBufferedRecords(
  { sections }: Table,
  signal?: AbortSignal,
): AsyncIterable<RecordBatch> {
  for (const section of sections) {
    for (let index = 0; index < section.rows.length; index += BATCH_ROWS) {
      await yieldIfDue(signal);
      yield { rows: section.rows.slice(index, index + BATCH_ROWS), section };
    }
  }
}

async function profileStream(
  worksheet: string,
  readRows: RowStream,
  { merges, freezesFirstRow }: Grid,
  options: ProfileOptions,
): Promise<WorksheetProfile> {
  const streamedTables = new Map<Table, StreamedTable>();
  /** The records into which detection has copied values, by row index. */
  const filledRows = new Map<number, GridRow>();
  function createStreamedTable(table: Table): StreamedTable {
    const runs: RecordRun[] = [];
    return {
      worksheet,
      table,
      profiles: [],
      runs,
      readRecords: () => iterateRuns(readRows, runs, filledRows),
    };
  }

  const pending: { detected: StreamedTable; rows: GridRow[]; section: TableSection }[] = [];
  const scanner = new TableScanner((row, table, section) => {
    if (pending.at(-1)?.section !== section) {
      pending.push({
        detected: streamedTables.getOrInsertComputed(table, createStreamedTable),
        rows: [],
        section,
      });
    }
    const { detected: { runs }, rows } = pending.at(-1)!;
    const run = runs.at(-1);
    if (run?.section === section && run.last === row.index - 1) run.last = row.index;
    else runs.push({ first: row.index, last: row.index, section });
    if (row.isFilled) filledRows.set(row.index, row);
    rows.push(row);
  }, { ...options, merges: new Merges(merges), freezesFirstRow });
  async function profilePending(): Promise<void> {
    for (const { detected, ...batch } of pending.splice(0)) {
      profileColumns(detected.profiles, batch.rows);
      await options.onRecords?.(detected, batch);
    }
  }

  for await (const batch of readRows()) {
    scanner.push(batch);
    await profilePending();
  }
  const { tables, skipped } = scanner.finish();
  await profilePending();
  for (const { table, runs } of streamedTables.values()) {
    if (table.retractedIndex !== undefined) runs[0].first++;
  }
  return { tables: tables.map((table) => streamedTables.get(table) ?? createStreamedTable(table)), skipped };
}

/** Reads the file again, and yields the rows in `runs`. */
async function* iterateRuns(
  readRows: RowStream,
  runs: readonly RecordRun[],
  filledRows: Map<number, GridRow>,
): AsyncIterable<RecordBatch> {
  let runIndex = 0;
  for await (const rows of readRows()) {
    let batch: { rows: GridRow[]; section: TableSection } | undefined;
    for (const row of rows) {
      while (runIndex < runs.length && runs[runIndex].last < row.index) runIndex++;
      if (runIndex === runs.length || row.index < runs[runIndex].first) continue;
      if (batch?.section !== runs[runIndex].section) {
        if (batch) yield batch;
        batch = { rows: [], section: runs[runIndex].section };
      }
      batch.rows.push(filledRows.get(row.index) ?? row);
    }
    if (batch) yield batch;
    if (runIndex === runs.length) return;
  }
}

async function* clipBatches(batches: AsyncIterable<GridRow[]>, range?: Range): AsyncIterable<GridRow[]> {
  for await (const batch of batches) {
    const rows = range
      ? batch.flatMap((row) =>
        (row.index >= range.top && row.index <= range.bottom && clipRow(row, range)) || []
      )
      : batch;
    assertRowWidth(rows);
    yield rows;
    if (range && batch.length > 0 && batch.at(-1)!.index >= range.bottom) return;
  }
}

/** Adds `rows` to `profiles`. It goes column by column, which is faster since each loop then sees one kind of cell. */
export function profileColumns(profiles: ColumnProfile[], rows: readonly GridRow[]): void {
  const width = rows.reduce((maxWidth, { cells }) => Math.max(maxWidth, cells.length), 0);
  const columns = width > MAX_COLUMNS
    ? new Set(rows.flatMap(({ cells }) => Object.keys(cells).map(Number)))
    : Array(width).keys();
  for (const column of columns) {
    for (const { cells, index, formats, formulas } of rows) {
      const cell = cells[column];
      if (cell === undefined) continue;
      (profiles[column] ??= new ColumnProfile()).observe(cell, index, formats?.[column]);
      if (formulas?.[column]) profiles[column].formulaCount++;
    }
  }
  for (const { cells, annotations = [] } of rows) {
    for (const { kind, column, text } of annotations) {
      // Spreadsheets link a cell that is an address to that address.
      const isRedundant = kind === "link" && stripScheme(text) === stripScheme(getCellText(cells[column]));
      if (!isRedundant) (profiles[column] ??= new ColumnProfile()).annotationKinds.add(kind);
    }
  }
}

function stripScheme(address: string): string {
  return address.trim().replace(/^(?:mailto:|https?:\/\/)|\/$/g, "");
}

function assertRowWidth(rows: readonly GridRow[]): void {
  const getWidth = (row: GridRow): number =>
    row.cells.length > MAX_WORKSHEET_COLUMNS ? row.cells.length : countNonEmptyCells(row);
  const wideRow = rows.find((row) => row.cells.length > MAX_COLUMNS && getWidth(row) > MAX_COLUMNS);
  if (!wideRow) return;
  throw new KardexError(
    "validation",
    `Row ${wideRow.index + 1} has ${getWidth(wideRow)} cells, over the limit of ${MAX_COLUMNS} columns. ` +
      "Set `range` to fewer columns.",
    { reason: "too_many_columns" },
  );
}
