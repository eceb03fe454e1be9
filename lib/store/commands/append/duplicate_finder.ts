/** Finds the stored rows that new rows would duplicate, by the key or by the `match_on` columns. */
import { buildInList, fetchAll, joinPredicates, type Sql, sql } from "../../../db/sql.ts";
import { type CellValue, getColumnType, serializeValue, type StoredValue } from "../../../values/mod.ts";
import type { Column, Sheet } from "../../catalog/sheet.ts";
import type { TransactionContext } from "../../context.ts";
import type { Cells } from "../../sheets/cells.ts";
import {
  buildNormalizedKey,
  buildNormalizedKeyPredicate,
  findKeyMatches,
  type Key,
  type KeyMatch,
  normalizeKey,
} from "../../sheets/keys.ts";
import { buildColumnList, quoteColumn, quoteTable } from "../../sheets/rows.ts";

/** A row's key here is the value of its one matched column, or the JSON array of several. */
export class DuplicateFinder {
  readonly isByKey: boolean;
  readonly #cellIndexes: number[];

  constructor(readonly sheet: Sheet, readonly columns: readonly Column[]) {
    this.isByKey = columns.length === 1 && columns[0].id === sheet.keyColumn;
    this.#cellIndexes = columns.map((column) => sheet.columns.indexOf(column));
  }

  /** Returns null if all matched cells of `row` are empty. Such a row matches nothing. */
  getExactKey(row: Cells): Key | null {
    return combineValues(this.columns.map((_, index) => this.#getCell(row, index)));
  }

  getNormalizedKey(row: Cells): Key | null {
    if (this.columns.length === 1) return normalizeKey(this.columns[0], this.#getCell(row, 0));
    return this.normalizeValues(this.columns.map((_, index) => this.#getCell(row, index)));
  }

  /** Like `getNormalizedKey`, for `values` in the order of `columns`. */
  normalizeValues(values: readonly StoredValue[]): Key | null {
    return combineValues(this.columns.map((column, index) => normalizeKey(column, values[index])));
  }

  /** Returns the stored variants of `rows` by normalized key, among the stored rows with an id below `endId`. */
  findMatches(
    context: TransactionContext,
    rows: readonly Cells[],
    normalizedKeys: readonly (Key | null)[],
    endId?: number,
  ): Promise<Map<Key, KeyMatch[]>> {
    if (this.isByKey && endId === undefined) {
      return findKeyMatches(context, this.sheet, normalizedKeys.filter((key) => key !== null));
    }
    // Columns that must be normalized are tested last, since that is slow.
    const getCost = (index: number): number =>
      Number(getColumnType(this.columns[index]).keyNormalizer !== null);
    const predicates = [...this.columns.keys()].sort((a, b) => getCost(a) - getCost(b))
      .map((index) => this.#buildCandidatePredicate(rows, index));
    if (endId !== undefined) predicates.unshift(sql`_id < ${endId}`);
    return this.readMatches(context, joinPredicates(predicates, "AND"));
  }

  /** Returns the keys of the stored rows that match `predicate`, by normalized key. */
  async readMatches({ tx }: TransactionContext, predicate: Sql): Promise<Map<Key, KeyMatch[]>> {
    const names = buildColumnList(this.columns);
    const groups = await fetchAll(
      tx,
      sql<[number, number, ...StoredValue[]]>`SELECT count(*), min(_id), ${names} FROM ${
        quoteTable(this.sheet)
      }
        WHERE ${predicate} GROUP BY ${names}`,
    );
    const matches = new Map<Key, KeyMatch[]>();
    for (const [rowCount, firstId, ...values] of groups) {
      const [key, normalizedKey] = [combineValues(values), this.normalizeValues(values)];
      if (key !== null && normalizedKey !== null) {
        matches.getOrInsert(normalizedKey, []).push({ key, rowCount, firstId });
      }
    }
    return matches;
  }

  /** Matches the stored rows that agree with any of `rows` in `columns[index]`. */
  #buildCandidatePredicate(rows: readonly Cells[], index: number): Sql {
    const column = this.columns[index];
    const values = new Set(rows.map((row) => normalizeKey(column, this.#getCell(row, index))));
    const predicates = values.delete(null) ? [sql`${quoteColumn(column)} IS NULL`] : [];
    predicates.push(
      column.id === this.sheet.keyColumn
        ? buildNormalizedKeyPredicate(this.sheet, [...values])
        : buildInList(buildNormalizedKey(column), getColumnType(column).storage, [...values]),
    );
    return joinPredicates(predicates, "OR");
  }

  /** Returns the form of `key` for a message. */
  serializeKey(key: Key): CellValue {
    return this.columns.length === 1 ? serializeValue(key, this.columns[0].type) : key;
  }

  #getCell(row: Cells, index: number): StoredValue {
    const cell = row[this.#cellIndexes[index]];
    return cell === undefined ? this.columns[index].default : cell;
  }
}

function combineValues(values: StoredValue[]): Key | null {
  if (values.length === 1) return values[0];
  return values.every((value) => value === null) ? null : JSON.stringify(values);
}
