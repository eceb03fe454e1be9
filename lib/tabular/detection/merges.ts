import type { Range } from "../a1.ts";
import type { Cell, GridRow } from "../grid.ts";

/** A worksheet's merged ranges, indexed by their first row. */
export class Merges {
  readonly #byRow: Map<number, Range[]>;
  readonly #verticalMerges: Range[];
  readonly #values = new Map<Range, Cell | undefined>();
  #nextMergeIndex = 0;
  #activeMerges: Range[] = [];

  constructor(ranges: readonly Range[] = []) {
    this.#byRow = Map.groupBy(ranges, ({ top }) => top);
    this.#verticalMerges = ranges.filter(({ top, bottom }) => bottom > top).sort((a, b) => a.top - b.top);
  }

  /** Records the values of the ranges that start in `row`. Call it before `fillDown` for any later row. */
  recordRow(row: GridRow): void {
    if (this.#verticalMerges.length === 0) return;
    for (const range of this.#byRow.get(row.index) ?? []) this.#values.set(range, row.cells[range.left]);
  }

  /** Returns the non-empty ranges that start in `row` and span several columns. */
  getHorizontalMerges(row: GridRow): Range[] {
    return this.#byRow.get(row.index)?.filter(({ left, right }) =>
      right > left && row.cells[left] !== undefined
    ) ?? [];
  }

  spansRows(above: GridRow, below: GridRow): boolean {
    return this.#byRow.get(above.index)?.some(({ bottom }) => bottom >= below.index) ?? false;
  }

  /**
   * Returns `row` with the values of the vertical merges that cover it and start at `firstRow` or later. Amounts are
   * not copied, since sums would count them again. Call it with rows in ascending order.
   */
  fillDown(row: GridRow, firstRow: number, isAmount: (column: number) => boolean): GridRow {
    while (this.#verticalMerges[this.#nextMergeIndex]?.top < row.index) {
      this.#activeMerges.push(this.#verticalMerges[this.#nextMergeIndex++]);
    }
    if (this.#activeMerges.length === 0) return row;
    this.#activeMerges = this.#activeMerges.filter(({ top, bottom }) =>
      top >= firstRow && bottom >= row.index
    );
    if (this.#activeMerges.length === 0) return row;
    const cells = row.cells.slice();
    for (const range of this.#activeMerges) {
      if (!isAmount(range.left)) cells[range.left] ??= this.#values.get(range);
    }
    return { ...row, cells, isFilled: true };
  }
}
