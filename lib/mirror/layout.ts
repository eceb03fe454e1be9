/** Parses a tab's grid: columns are identified by header, and rows by their _id cell. */
import { formatValue } from "../errors.ts";
import type { Cell } from "../store/sheets/mirror_state.ts";
import type { Column, Sheet } from "../store/catalog/sheet.ts";
import { getCurrentTime, type RequestContext, type TransactionContext } from "../store/context.ts";
import { getReadableColumns } from "../store/sheets/computed_columns.ts";
import { matchNames } from "../store/sheets/sheet_context.ts";
import type { Cells } from "./cells.ts";
import type { Grid } from "./google/client.ts";

export const ID_HEADER = "_id";
const HOUR_MS = 3_600_000;
const TEMPORARY_ID = /^new \d+$/;

/** An error that pauses one tab. Its message gives the remedy. */
export class TabSyncError extends Error {}

export interface TabRow {
  rowIndex: number;
  /** The text of the _id cell. */
  label: string;
  /** The mirrored cells. */
  cells: Cells;
}

export interface Layout {
  headerRow: number;
  header: Cell[];
  idColumn: number;
  /** Column indexes by column id, including dropped columns that are still in the tab. */
  columns: Map<number, number>;
  /** The ids of the formula columns, whose cells are output only. */
  formulaIds: ReadonlySet<number>;
  /** The rows, other than the header, that have a mirrored value or (below the header) a label. */
  rows: TabRow[];
}

/** Returns the definition of the sheet `sheetId` as its tab shows it, with the formula columns among `columns`. */
export function getTabDefinition(context: TransactionContext, sheetId: number): Sheet {
  const sheet = context.catalog.get(sheetId);
  if (sheet.dropped || sheet.formulas.length === 0) return sheet;
  const request = { ...context.request, frozenTime: getFormulaTime(context.request) };
  return { ...sheet, columns: getReadableColumns({ ...context, request }, sheet) };
}

/** Returns the time that `now()` has in a tab: the start of the hour, so that it is not sent again in every cycle. */
export function getFormulaTime(request: RequestContext): number {
  return Math.floor(getCurrentTime(request) / HOUR_MS) * HOUR_MS;
}

export function getFormulaIds({ columns }: Sheet): Set<number> {
  return new Set(columns.filter(({ computed }) => computed).map(({ id }) => id));
}

/** Returns the index of the first row that contains ID_HEADER, or -1. Title rows may precede it. */
export function findHeaderRow(grid: Grid): number {
  return grid.findIndex((row) => row.includes(ID_HEADER));
}

export function getCellLabel(cell: Cell | undefined): string {
  return String(cell ?? "").trim();
}

/** Returns whether `label` is a temporary id, such as "new 1", which marks a user's row until it is stored. */
export function isTemporaryId(label: string): boolean {
  return TEMPORARY_ID.test(label);
}

/** Yields the temporary ids for which `isTaken` is false. */
export function* generateTemporaryIds(isTaken: (label: string) => boolean): Generator<string, never> {
  for (let number = 1;; number++) if (!isTaken(`new ${number}`)) yield `new ${number}`;
}

export function isBlank(cells: Cells): boolean {
  for (const id in cells) if (cells[id] !== "") return false;
  return true;
}

/**
 * Returns whether a cell is a formula, given its FORMULA rendering `entered` and its computed `value`. For
 * literal text that starts with "=", the two are equal.
 */
export function isFormula(entered: Cell | undefined, value: Cell): entered is string {
  return typeof entered === "string" && entered.startsWith("=") && entered !== value;
}

/** Returns a key that is equal for rows with equal values in `columnIds`. */
export function getContentKey(cells: Cells, columnIds: Iterable<number>): string {
  return JSON.stringify(Array.from(columnIds, (id) => cells[id] ?? ""));
}

/** Returns the label of `column`, or its name if the label is absent or ambiguous. */
export function getColumnHeader(column: Column, sheet: Sheet): string {
  const { label, name } = column;
  const shared = sheet.columns.some((other) => other !== column && [other.label, other.name].includes(label));
  return label === null || label === ID_HEADER || shared ? name : label;
}

/** `headers` maps column ids to the header text last written. Throws if a header is missing or duplicated. */
export function parseLayout(grid: Grid, sheet: Sheet, headers: Record<number, string>): Layout {
  const headerRow = findHeaderRow(grid);
  if (headerRow < 0) throw createMissingHeaderError(ID_HEADER);
  const header = grid[headerRow];
  const idColumn = header.indexOf(ID_HEADER);
  if (header.lastIndexOf(ID_HEADER) !== idColumn) throw createDuplicateHeaderError(ID_HEADER);
  const columns = matchColumns(header, sheet, headers);

  const rows: TabRow[] = [];
  grid.forEach((row, index) => {
    const cells: Cells = {};
    for (const [id, index] of columns) if ((row[index] ?? "") !== "") cells[id] = row[index];
    const label = getCellLabel(row[idColumn]);
    if (index !== headerRow && (!isBlank(cells) || (label !== "" && index > headerRow))) {
      rows.push({ rowIndex: index, label, cells });
    }
  });
  return { headerRow, header, idColumn, columns, formulaIds: getFormulaIds(sheet), rows };
}

function matchColumns(header: Cell[], sheet: Sheet, headers: Record<number, string>): Map<number, number> {
  const columns = new Map<number, number>();
  const known = new Set<Cell>([ID_HEADER, "", ...Object.values(headers)]);
  const others = [...header.keys()].filter((index) => !known.has(header[index]));
  const getHeaderTexts = (index: number): string[] => [String(header[index])];

  for (const [key, text] of Object.entries(headers)) {
    const id = Number(key);
    const exact = [...header.keys()].filter((index) => header[index] === text);
    const matches = exact.length > 0 ? exact : matchNames(others, text, getHeaderTexts);
    if (matches.length > 1) throw createDuplicateHeaderError(text);
    if (matches.length === 1 && ![...columns.values()].includes(matches[0])) columns.set(id, matches[0]);
    else if (sheet.columns.some((column) => column.id === id)) throw createMissingHeaderError(text);
  }
  // Bind a new sheet column to a user-created tab column that has the same header. A formula would overwrite its cells.
  for (const column of sheet.columns.filter(({ id, computed }) => !columns.has(id) && !computed)) {
    const index = others.find((each) => header[each] === getColumnHeader(column, sheet));
    if (index !== undefined && ![...columns.values()].includes(index)) columns.set(column.id, index);
  }
  return columns;
}

function createMissingHeaderError(text: string): TabSyncError {
  return new TabSyncError(`The header ${formatValue(text)} is missing. Restore the header and its column.`);
}

function createDuplicateHeaderError(text: string): TabSyncError {
  return new TabSyncError(`Two columns have the header ${formatValue(text)}. Rename the duplicate.`);
}
