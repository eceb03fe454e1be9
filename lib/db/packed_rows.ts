/**
 * Rows as one string and two typed arrays. Unlike arrays of values, they cost the garbage collector nothing while a
 * batch accumulates, and are cloned to another thread quickly.
 */
import type { StoredValue } from "../values/column_type.ts";
import type { BulkRows } from "./driver.ts";

export interface PackedCells {
  rowCount: number;
  kinds: Uint8Array;
  /** Each cell's number, or the length of its part of `text`. */
  numbers: Float64Array;
  text: string;
}

export interface PackedRows extends Omit<BulkRows, "rows">, PackedCells {}

/** Reads rows of either form once. */
export interface CellCursor extends Omit<BulkRows, "rows"> {
  rowCount: number;
  /** Returns the next cell, row by row. */
  readCell(): StoredValue;
}

const [EMPTY, NUMBER, TEXT] = [0, 1, 2];

/** Accumulates rows of equal length. */
export class RowPacker {
  cellCount = 0;
  #rowCount = 0;
  #kinds = new Uint8Array();
  #numbers = new Float64Array();
  #text = "";

  get characterCount(): number {
    return this.#text.length;
  }

  add(rows: BulkRows["rows"]): this {
    this.#reserveCells(this.cellCount + rows.length * (rows[0]?.length ?? 0));
    const [kinds, numbers] = [this.#kinds, this.#numbers];
    const texts: string[] = [];
    let cellIndex = this.cellCount;
    for (const row of rows) {
      for (let index = 0; index < row.length; index++, cellIndex++) {
        const cell = row[index];
        if (typeof cell === "string") {
          kinds[cellIndex] = TEXT;
          numbers[cellIndex] = cell.length;
          texts.push(cell);
        } else {
          kinds[cellIndex] = cell === null ? EMPTY : NUMBER;
          numbers[cellIndex] = cell ?? 0;
        }
      }
    }
    this.cellCount = cellIndex;
    this.#rowCount += rows.length;
    this.#text += texts.join("");
    return this;
  }

  /** Returns the rows that were added since the last call. */
  take(): PackedCells {
    const cells = {
      rowCount: this.#rowCount,
      kinds: this.#kinds.slice(0, this.cellCount),
      numbers: this.#numbers.slice(0, this.cellCount),
      text: this.#text,
    };
    [this.cellCount, this.#rowCount, this.#text] = [0, 0, ""];
    return cells;
  }

  #reserveCells(cellCount: number): void {
    if (cellCount <= this.#kinds.length) return;
    const capacity = Math.max(cellCount, 2 * this.#kinds.length);
    this.#kinds = new Uint8Array(this.#kinds.buffer.transfer(capacity));
    this.#numbers = new Float64Array(
      this.#numbers.buffer.transfer(capacity * Float64Array.BYTES_PER_ELEMENT),
    );
  }
}

export function packRows({ rows, ...bulk }: BulkRows): PackedRows {
  return { ...bulk, ...new RowPacker().add(rows).take() };
}

export function openPackedCursor({ kinds, numbers, text, ...bulk }: PackedRows): CellCursor {
  let [cellIndex, offset] = [0, 0];
  function readCell(): StoredValue {
    const kind = kinds[cellIndex];
    const number = numbers[cellIndex++];
    return kind === TEXT ? text.substring(offset, offset += number | 0) : kind === NUMBER ? number : null;
  }
  return { ...bulk, readCell };
}

export function openRowCursor({ rows, ...bulk }: BulkRows): CellCursor {
  let [rowIndex, columnIndex] = [0, 0];
  function readCell(): StoredValue {
    if (columnIndex === rows[rowIndex].length) [rowIndex, columnIndex] = [rowIndex + 1, 0];
    return rows[rowIndex][columnIndex++];
  }
  return { ...bulk, rowCount: rows.length, readCell };
}

export function unpackRows(packed: PackedRows): BulkRows {
  const { rowCount, readCell, ...bulk } = openPackedCursor(packed);
  const rows = new Array(rowCount).fill(null).map(() => bulk.columns.map(readCell));
  return { ...bulk, rows };
}
