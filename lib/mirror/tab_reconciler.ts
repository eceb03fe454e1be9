/**
 * Google writes by index, so a write can hit a cell that a user changed or moved after the tab was read. Such
 * a misplaced write is reverted in memory when the tab is read, and in the spreadsheet by a repair batch.
 */
import type {
  Cell,
  MisplacedRow,
  MisplacedWrites,
  RecordedCell,
  RowWrite,
} from "../store/sheets/mirror_state.ts";
import { isSameCell } from "./cells.ts";
import type { Grid } from "./google/client.ts";
import { findHeaderRow, getCellLabel, ID_HEADER } from "./layout.ts";
import { getCell, MisplacedWriteLocator } from "./misplaced_write_locator.ts";

const SAMPLE_ROW_COUNT = 20;

/** An overwritten value whose cell can no longer be located. */
export interface UnrecoverableCell {
  rowId: number;
  header: string;
  value: Cell;
}

/** Maps row index, then column index, to the id of the stored row whose value was misplaced there. */
type Origins = Map<number, Map<number, number>>;

/** A tab's `actual` cells, and its `intended` cells with misplaced writes reverted. Equal rows are shared. */
export class TabReconciler {
  readonly actual: RecordedCell[][];
  readonly intended: Grid;
  readonly unrecoverableCells: UnrecoverableCell[] = [];
  readonly #origins: Origins = new Map();

  constructor(grid: Grid, misplacedWrites: MisplacedWrites | null) {
    this.actual = [...grid];
    this.intended = [...grid];
    if (misplacedWrites) this.#revertMisplacedWrites(grid, misplacedWrites);
  }

  /** Applies a write to `actual`, and also to `intended` if `hitIntendedCells` is true. */
  recordWrite({ at: position, rowId, cells }: RowWrite, hitIntendedCells: boolean): void {
    const index = position ?? this.actual.length;
    this.#extendRows(index);
    const [actual, intended] = [[...this.actual[index]], [...this.intended[index]]];
    for (const [column, , value] of cells) {
      setCell(actual, column, value);
      if (hitIntendedCells) setCell(intended, column, value ?? "");
      else this.#recordOrigin(index, column, rowId);
    }
    [this.actual[index], this.intended[index]] = [actual, intended];
  }

  /** Returns the differences between `actual` and `intended`. `getRowId` maps a label to its row id, or 0. */
  getMisplacedWrites(getRowId: (label: string) => number): MisplacedWrites | null {
    if (this.#origins.size === 0) return null;
    const headerRow = findHeaderRow(this.intended);
    const idColumn = this.intended[headerRow]?.indexOf(ID_HEADER) ?? -1;
    const rowsByLabel = Map.groupBy(this.actual, (row) => getCellLabel(row[idColumn] ?? ""));
    const rows: MisplacedRow[] = [];
    for (const [index, origins] of this.#origins) {
      const [cells, intended] = [this.actual[index], this.intended[index]];
      const hits = Array.from(origins, ([column, from]) => ({ column, before: intended[column] ?? "", from }))
        .filter(({ column, before }) => getCell(cells, column) !== before);
      if (hits.length === 0) continue;
      const label = getCellLabel(cells[idColumn] ?? "");
      const foundBy = index === headerRow
        ? "header"
        : label && rowsByLabel.get(label)?.length === 1
        ? "label"
        : "content";
      rows.push({
        at: index,
        rowId: getRowId(getCellLabel(intended[idColumn])),
        foundBy,
        cells: [...cells],
        hits,
      });
    }
    // Google omits trailing blanks. Pad the header so that it includes columns whose header a write cleared.
    const names = this.actual[headerRow] ?? [];
    const width = rows.flatMap(({ hits }) => hits)
      .reduce((max, { column }) => Math.max(max, column + 1), names.length);
    const header = Array.from({ length: width }, (_, column) => names[column] ?? "");
    const body = this.actual.slice(headerRow + 1, headerRow + 1 + SAMPLE_ROW_COUNT);
    const samples = header.map((name, column) =>
      name !== "" ? [] : body.flatMap((row) => row[column] ?? []).filter((cell) => cell !== "")
    );
    return rows.length > 0 ? { header, samples, idColumn, rows } : null;
  }

  #revertMisplacedWrites(grid: Grid, misplacedWrites: MisplacedWrites): void {
    const locator = new MisplacedWriteLocator(grid, misplacedWrites);
    for (const [misplacedRow, found] of locator.locateRows()) {
      // A row that the writes left entirely blank cannot be identified, so restore its values in a new row.
      const index = found ??
        (misplacedRow.cells.every((cell) => cell === "") ? this.actual.length : undefined);
      const restored = new Set<number>();
      for (const { column, before, from } of misplacedRow.hits) {
        const candidateColumns = locator.getCandidateColumns(column).filter((each) => !restored.has(each));
        const writtenValue = getCell(misplacedRow.cells, column);
        const targetColumn = index === undefined
          ? undefined
          : candidateColumns.find((each) =>
            writtenValue === null || isSameCell(grid[index]?.[each], writtenValue)
          );
        if (index !== undefined && targetColumn !== undefined) {
          this.#restore(index, targetColumn, before, from);
          restored.add(targetColumn);
        }
        // If the row and column were located, a user has since replaced the cell or deleted the row.
        const isLocated = locator.isColumnLocated(column) &&
          (index !== undefined || misplacedRow.foundBy === "label");
        if (targetColumn === undefined && !isLocated && before !== "") {
          this.unrecoverableCells.push({
            rowId: misplacedRow.rowId,
            header: String(misplacedWrites.header[column] ?? ""),
            value: before,
          });
        }
      }
    }
  }

  #restore(index: number, column: number, before: Cell, from: number): void {
    this.#extendRows(index);
    if (this.intended[index] === this.actual[index]) this.intended[index] = [...this.intended[index]];
    setCell(this.intended[index], column, before);
    this.#recordOrigin(index, column, from);
  }

  #recordOrigin(index: number, column: number, from: number): void {
    this.#origins.set(index, (this.#origins.get(index) ?? new Map()).set(column, from));
  }

  #extendRows(index: number): void {
    while (this.actual.length <= index) {
      this.actual.push([]);
      this.intended.push([]);
    }
  }
}

/** Returns the writes that restore the overwritten values. */
export function buildRepairWrites({ rows }: MisplacedWrites): RowWrite[] {
  return rows.map(({ at: index, rowId, hits }) => ({
    at: index,
    label: "",
    rowId,
    cells: hits.map(({ column, before }) => [column, null, before]),
  }));
}

function setCell<T extends RecordedCell>(row: (T | "")[], column: number, value: T): void {
  while (row.length < column) row.push("");
  row[column] = value;
}
