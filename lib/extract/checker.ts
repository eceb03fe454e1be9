/** Validates a model's records against the field types and against the cells of their source rows. */
import { formatValue } from "../errors.ts";
import { formatAddress } from "../tabular/a1.ts";
import { type Cell, getCellText } from "../tabular/grid.ts";
import {
  coerceValue,
  CoercionError,
  getColumnType,
  serializeValue,
  type StoredValue,
  tryCoerce,
} from "../values/mod.ts";
import { CrossTable } from "./cross_table.ts";
import { findEvidence, interpretCell } from "./evidence.ts";
import type { ExtractedRecord, Field } from "./fields.ts";
import { getPropertyKey } from "./request.ts";
import { formatSectionHeader, type SectionHeader, type SourceRow } from "./sections.ts";
import { type FieldSource, findFieldSource } from "./sources.ts";
import { UNKNOWN_FORMAT } from "./column_format.ts";

/** An unvalidated record from the model. */
export type ModelRecord = Record<string, unknown>;

export interface CheckedRow {
  records: ExtractedRecord[];
  /** Warnings about the source data, by kind, with one example each. */
  warnings: Map<string, string>;
}

/** A row's records failed a check. The message is included in the retry prompt. */
export class RecordCheckError extends Error {
  override readonly name = "Fault";
}

/** Checks rows of one table. Each field's source is inferred from the records passed to the constructor. */
export class RecordChecker {
  readonly #sources: FieldSource[];
  readonly #crossTable: CrossTable | undefined;

  constructor(private readonly fields: readonly Field[], modelRecords: Map<SourceRow, ModelRecord[]>) {
    const answers = [...modelRecords].flatMap(([row, recordColumns]) =>
      recordColumns.map((modelRecord) => ({
        row,
        values: fields.map((field, index) =>
          tryCoerce(() => coerceValue(getFieldValue(modelRecord, field, index), field)) ?? null
        ),
      }))
    );
    const [{ section }] = modelRecords.keys();
    this.#crossTable = CrossTable.find(fields, section.labels, answers);
    // In a cross table, one field takes its values from many columns.
    const trainingAnswers = this.#crossTable || !section.isTable ? [] : answers;
    this.#sources = fields.map((field, index) => {
      const samples = trainingAnswers.flatMap(({ row, values }) =>
        values[index] === null ? [] : { row, value: values[index] }
      );
      return findFieldSource(field, section, samples, answers.length);
    });
  }

  /** Returns the validated records of `row`. Throws RecordCheckError if a check fails. */
  check(row: SourceRow, modelRecords: ModelRecord[]): CheckedRow {
    const warnings = new Map<string, string>();
    const crossTable = this.#crossTable;
    const columnSets = new Set<string | undefined>();
    const rows = modelRecords.map((modelRecord) => {
      const given = this.fields.map((field, index) =>
        coerceFieldValue(getFieldValue(modelRecord, field, index), field)
      );
      const recordColumns = crossTable?.getRecordColumns(given);
      if (recordColumns?.length === 0) {
        throw new RecordCheckError("one of its records names no column of the header");
      }
      columnSets.add(recordColumns?.join());
      const part = crossTable?.maskOtherRecords(row, recordColumns!) ?? row;
      const values = this.fields.map((field, index) =>
        verifyValue(part, field, this.#sources[index], given[index], warnings)
      );
      if (values.every((value) => value === null)) throw new RecordCheckError("its record is empty");
      return values;
    });
    if (columnSets.size < rows.length) {
      throw new RecordCheckError(`it was given ${rows.length} records, but holds ${columnSets.size}`);
    }
    const missed = crossTable?.findMissedColumn(row, rows);
    if (missed !== undefined) {
      throw new RecordCheckError(`no record has the value in ${formatAddress(row.index, missed)}`);
    }
    const records = rows.map((values) => {
      const entries = this.fields.map(({ name, type }, index) => [name, serializeValue(values[index], type)]);
      return { _row: row.index + 1, ...Object.fromEntries(entries) };
    });
    return { records, warnings };
  }
}

/** Reads recordColumns properties only, since a field may be named like an inherited one, such as "constructor". */
function getFieldValue(modelRecord: ModelRecord, field: Field, fieldIndex: number): unknown {
  const key = getPropertyKey(field, fieldIndex);
  return Object.hasOwn(modelRecord, key) ? modelRecord[key] : undefined;
}

function coerceFieldValue(value: unknown, field: Field): StoredValue {
  try {
    return coerceValue(value, field);
  } catch (error) {
    if (!(error instanceof CoercionError)) throw error;
    throw new RecordCheckError(`${field.name} ${formatValue(value)} ${error.message}`);
  }
}

/** Returns `value` as written in the worksheet. Throws RecordCheckError if it does not occur at `source`. */
function verifyValue(
  row: SourceRow,
  field: Field,
  source: FieldSource,
  value: StoredValue,
  warnings: Map<string, string>,
): StoredValue {
  const sectionHeader = source.kind === "sectionHeader"
    ? row.section.sectionHeaders.find(({ label }) => label === source.label)
    : undefined;
  if (sectionHeader) return verifyInSectionHeader(field, sectionHeader, value);
  const column = source.kind === "column" ? source.column : -1;
  const cell = row.cells[column];
  if (getCellText(cell).trim() === "") return verifyAnywhere(row, field, source, value);

  const format = row.section.getColumnFormat(column);
  const interpretations = interpretCell(cell, field, format);
  const cellDescription = `${formatAddress(row.index, column)} holds ${formatValue(getCellText(cell))}`;
  if (interpretations.length > 1) {
    warnings.set(
      `${field.name} order`,
      `${cellDescription}, which is an ambiguous date; the model chose the order of day and month.`,
    );
  }
  if (interpretations.length === 0 && value === null && !field.required) {
    warnings.set(
      `${field.name} empty`,
      `${field.name} is left empty where its cell is not a valid ${field.type}: ${cellDescription}.`,
    );
    return null;
  }
  if (value === null) throw new RecordCheckError(`${field.name} is missing, but ${cellDescription}`);
  if (interpretations.length === 0 && getColumnType(field).isJudged) return value;
  const evidence = findEvidence(value, cell, field, format);
  const needsWhole = source.kind === "column" && source.whole && getColumnType(field).isFreeText;
  if (evidence && (evidence.whole || !needsWhole)) return evidence.value;
  throw new RecordCheckError(`${field.name} is ${formatValue(value)}, but ${cellDescription}`);
}

function verifyInSectionHeader(field: Field, sectionHeader: SectionHeader, value: StoredValue): StoredValue {
  const found = value === null ? undefined : findValueInCells([sectionHeader.value], value, field);
  if (found !== undefined) return found;
  const given = value === null ? "missing" : formatValue(value);
  throw new RecordCheckError(
    `${field.name} is ${given}, but the banner says ${formatValue(sectionHeader.value)}`,
  );
}

function verifyAnywhere(row: SourceRow, field: Field, source: FieldSource, value: StoredValue): StoredValue {
  const { titles, headerRows, getColumnFormat } = row.section;
  const sectionHeaders = row.section.sectionHeaders.map(formatSectionHeader);
  if (value === null) {
    if (field.required) throw new RecordCheckError(`${field.name} is required, but missing`);
    if (source.kind === "above" && sectionHeaders.length > 0) {
      throw new RecordCheckError(`${field.name} is missing, but appears in a title or banner above the row`);
    }
    return null;
  }
  if (getColumnType(field).isJudged) return value;

  const rowCells = source.kind === "column" ? [] : row.cells;
  const inRow = rowCells.flatMap((cell, column) =>
    findEvidence(value, cell, field, getColumnFormat(column)) ?? []
  );
  const above = source.kind === "column"
    ? [row.inherited[source.column], ...sectionHeaders]
    : [...row.inherited, ...sectionHeaders, ...titles, ...headerRows.flatMap(({ cells }) => cells)];
  const found = (inRow.find(({ whole }) => whole) ?? inRow[0])?.value ??
    findValueInCells(above, value, field);
  if (found !== undefined) return found;
  throw new RecordCheckError(
    `${field.name} is ${formatValue(value)}, which appears neither in the expected cell nor above the row`,
  );
}

function findValueInCells(
  cells: (Cell | undefined)[],
  value: string | number,
  field: Field,
): StoredValue | undefined {
  return cells.flatMap((cell) => findEvidence(value, cell, field, UNKNOWN_FORMAT) ?? [])[0]?.value;
}
