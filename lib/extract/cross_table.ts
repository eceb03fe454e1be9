/** A cross table has a field's values in its header, such as one column per month. */
import { getCellKind } from "../tabular/detection/cells.ts";
import { getColumnType, type StoredValue } from "../values/mod.ts";
import { findEvidence } from "./evidence.ts";
import type { Field } from "./fields.ts";
import type { SourceRow } from "./sections.ts";
import { MIN_AGREEMENT_RATIO } from "./sources.ts";
import { UNKNOWN_FORMAT } from "./column_format.ts";

/** One record's values, in the order of the fields. */
export interface Answer {
  row: SourceRow;
  values: StoredValue[];
}

type Labels = (string | undefined)[];

export class CrossTable {
  /** The columns that any record refers to, and those for which at least half of the non-empty cells have a record. */
  readonly #usedColumns: Set<number>;
  readonly #expectedColumns: number[];

  private constructor(
    private readonly fields: readonly Field[],
    private readonly labels: Labels,
    /** The indexes of the fields whose values come from the header. */
    readonly axes: number[],
    answers: Answer[],
  ) {
    const rows = [...new Set(answers.map(({ row }) => row))];
    const uses = answers.flatMap(({ values }) => this.getRecordColumns(values));
    const usesByColumn = Map.groupBy(uses, (column) => column);
    this.#usedColumns = new Set(uses);
    this.#expectedColumns = [...this.#usedColumns].filter((column) => {
      return usesByColumn.get(column)!.length * 2 >= rows.filter((row) => isNonEmpty(row, column)).length;
    });
  }

  /** Returns undefined unless some row has several records that differ in a value from the header. */
  static find(fields: readonly Field[], labels: Labels, answers: Answer[]): CrossTable | undefined {
    if (new Set(answers.map(({ row }) => row)).size === answers.length) return undefined;
    const axes = fields.flatMap((field, index) => {
      const headed = answers.filter(({ values }) =>
        findColumnsByHeader(values[index], field, labels).length > 0
      );
      const varies = new Set(headed.map(({ values }) => values[index])).size > 1;
      const isAxis = varies && headed.length >= answers.length * MIN_AGREEMENT_RATIO &&
        headed.some(({ row, values }) => !occursIn(row, [...row.cells.keys()], values[index], field));
      return isAxis ? index : [];
    });
    return axes.length > 0 ? new CrossTable(fields, labels, axes, answers) : undefined;
  }

  /** Returns the columns whose header matches all axis fields in `values`. */
  getRecordColumns(values: StoredValue[]): number[] {
    return this.axes.map((index) => findColumnsByHeader(values[index], this.fields[index], this.labels))
      .reduce((shared, columns) => shared.filter((column) => columns.includes(column)));
  }

  /** Returns `row` without the cells that belong to its other records. */
  maskOtherRecords(row: SourceRow, recordColumns: number[]): SourceRow {
    const isOthers = (column: number): boolean =>
      this.#usedColumns.has(column) && !recordColumns.includes(column);
    return { ...row, cells: row.cells.map((cell, column) => isOthers(column) ? undefined : cell) };
  }

  /** Returns an expected column whose cell in `row` is non-empty but covered by none of `records`. */
  findMissedColumn(row: SourceRow, records: StoredValue[][]): number | undefined {
    const covered = records.flatMap((values) => {
      const recordColumns = this.getRecordColumns(values);
      return this.#isMeasureMissing(row, recordColumns, values) ? [] : recordColumns;
    });
    return this.#expectedColumns.find((column) => isNonEmpty(row, column) && !covered.includes(column));
  }

  #isMeasureMissing(row: SourceRow, recordColumns: number[], values: StoredValue[]): boolean {
    const measures = [...this.fields.keys()].filter((index) => {
      return !this.axes.includes(index) && getColumnType(this.fields[index]).isNumeric;
    });
    return measures.length > 0 &&
      recordColumns.some((column) => getCellKind(row.cells[column]) === "number") &&
      !measures.some((index) => occursIn(row, recordColumns, values[index], this.fields[index]));
  }
}

function isNonEmpty(row: SourceRow, column: number): boolean {
  return !["blank", "missing"].includes(getCellKind(row.cells[column]));
}

function occursIn(row: SourceRow, columns: number[], value: StoredValue, field: Field): boolean {
  return value !== null &&
    columns.some((column) =>
      findEvidence(value, row.cells[column], field, row.section.getColumnFormat(column))
    );
}

/** Returns the columns whose label equals `value` or, if there are none, contains it ("North" in "North East"). */
function findColumnsByHeader(value: StoredValue, field: Field, labels: Labels): number[] {
  if (value === null) return [];
  const found = labels.flatMap((label = "", column) => {
    const evidence = [label, ...label.split(" / ")]
      .flatMap((part) => findEvidence(value, part, field, UNKNOWN_FORMAT) ?? []);
    return evidence.length > 0 ? { column, whole: evidence.some(({ whole }) => whole) } : [];
  });
  const whole = found.filter((each) => each.whole);
  return (whole.length > 0 ? whole : found).map(({ column }) => column);
}
