/** Locates the rows and columns hit by misplaced writes, in a tab that users may have rearranged since. */
import type { MisplacedRow, MisplacedWrites, RecordedCell } from "../store/sheets/mirror_state.ts";
import type { Grid } from "./google/client.ts";
import { getCellLabel, ID_HEADER } from "./layout.ts";

export class MisplacedWriteLocator {
  readonly #headerRow: number;
  /** Maps old column indexes to current ones, for the columns identified by header or by sample values. */
  readonly #moved = new Map<number, number>();
  readonly #unnamed: number[];

  constructor(readonly grid: Grid, readonly misplacedWrites: MisplacedWrites) {
    const names = new Set(misplacedWrites.header.filter((cell) => cell !== ""));
    this.#headerRow = grid.findIndex((row) =>
      row.includes(ID_HEADER) || 2 * names.intersection(new Set(row)).size > names.size
    );
    const header = grid[this.#headerRow] ?? [];
    const width = grid.reduce((max, row) => Math.max(max, row.length), misplacedWrites.header.length);
    const free = new Set(Array.from({ length: width + 1 }, (_, index) => index));
    misplacedWrites.header.forEach((name, oldIndex) => {
      const newIndex = name === "" ? undefined : [...free].find((index) => header[index] === name);
      if (newIndex !== undefined && free.delete(newIndex)) this.#moved.set(oldIndex, newIndex);
    });
    for (const [oldIndex, sample] of misplacedWrites.samples.entries()) {
      if (sample.length === 0) continue;
      const [best] = Array.from(free, (newIndex) => {
        const values = new Set(grid.map((row) => row[newIndex]));
        return { now: newIndex, shared: sample.filter((cell) => values.has(cell)).length };
      }).sort((a, b) => b.shared - a.shared || Math.abs(a.now - oldIndex) - Math.abs(b.now - oldIndex));
      if (best?.shared > 0 && free.delete(best.now)) this.#moved.set(oldIndex, best.now);
    }
    this.#unnamed = [...free];
  }

  isColumnLocated(oldIndex: number): boolean {
    return this.#moved.has(oldIndex);
  }

  /** Returns the possible current indexes of the column at `oldIndex`, most likely first. */
  getCandidateColumns(oldIndex: number): number[] {
    const newIndex = this.#moved.get(oldIndex);
    if (newIndex !== undefined) return [newIndex];
    return this.#unnamed.toSorted((a, b) => Math.abs(a - oldIndex) - Math.abs(b - oldIndex));
  }

  /** Maps each misplaced row to its current index, or to undefined if it cannot be found. */
  locateRows(): Map<MisplacedRow, number | undefined> {
    const { grid, misplacedWrites: { idColumn, rows } } = this;
    const [currentIdColumn] = this.getCandidateColumns(idColumn);
    const body = [...grid.keys()].filter((index) => index !== this.#headerRow);
    const byLabel = Map.groupBy(body, (index) => getCellLabel(grid[index][currentIdColumn]));
    const rowsByContent = Map.groupBy(
      body,
      (index) => this.#getContentKey(grid[index], this.#moved.values()),
    );
    const byContent = new Map(Array.from(rowsByContent, ([content, indexes]) => [content, new Set(indexes)]));
    const found = new Map<MisplacedRow, number | undefined>();
    const taken = new Set<number>();
    const assignRow = (misplacedRow: MisplacedRow, index: number | undefined): void => {
      found.set(misplacedRow, index);
      if (index !== undefined) taken.add(index);
    };

    // Match unchanged rows first, so that similarity matching cannot assign their indexes to other rows.
    for (const misplacedRow of rows) {
      const same = byContent.get(this.#getContentKey(misplacedRow.cells, this.#moved.keys())) ??
        new Set<number>();
      const isUnchanged = (index: number): boolean =>
        same.has(index) && this.#getSimilarity(misplacedRow, index) === 1;
      if (misplacedRow.foundBy === "header") {
        assignRow(misplacedRow, this.#headerRow < 0 ? undefined : this.#headerRow);
      } else {
        assignRow(
          misplacedRow,
          isUnchanged(misplacedRow.at) ? misplacedRow.at : same.values().find(isUnchanged),
        );
      }
      same.delete(found.get(misplacedRow) ?? -1);
    }
    for (
      const misplacedRow of rows.filter((each) => found.get(each) === undefined && each.foundBy !== "header")
    ) {
      const label = getCellLabel(misplacedRow.cells[idColumn] ?? "");
      const labelled = byLabel.get(label) ?? [];
      const trusted = misplacedRow.foundBy === "label" && labelled.length > 0;
      const candidates = trusted || label === "" ? labelled : [...labelled, ...byLabel.get("") ?? []];
      const scored = candidates.filter((index) => !taken.has(index)).map((index) => ({
        at: index,
        score: this.#getSimilarity(misplacedRow, index),
      }));
      const [best] = scored.sort((a, b) => b.score - a.score);
      const blank = misplacedRow.cells.every((cell) => cell === "");
      assignRow(misplacedRow, best && !blank && (trusted || best.score >= 0.5) ? best.at : undefined);
    }
    return found;
  }

  #getContentKey(row: readonly RecordedCell[], columns: Iterable<number>): string {
    return JSON.stringify(Array.from(columns, (column) => getCell(row, column)));
  }

  /** Returns the fraction of the non-empty cells of `misplacedRow` that the grid row also has. */
  #getSimilarity(misplacedRow: MisplacedRow, index: number): number {
    const nonEmptyColumns = [...misplacedRow.cells.keys()].filter((column) =>
      (misplacedRow.cells[column] ?? "") !== ""
    );
    const kept = nonEmptyColumns.filter((column) =>
      this.getCandidateColumns(column).some((newIndex) =>
        this.grid[index][newIndex] === misplacedRow.cells[column]
      )
    );
    return nonEmptyColumns.length === 0 ? 1 : kept.length / nonEmptyColumns.length;
  }
}

export function getCell(row: readonly RecordedCell[], column: number): RecordedCell {
  return row[column] === undefined ? "" : row[column];
}
