/** Converts a table's records to stored values, in the order of a sheet's columns. */
import { KardexError } from "../errors.ts";
import type { Column } from "../store/catalog/sheet.ts";
import type { NewRows } from "../store/commands/append/planner.ts";
import { MAX_BATCH_BYTES } from "../store/sheets/batches.ts";
import { type Cells, toValidationError } from "../store/sheets/cells.ts";
import { getCellLabel } from "../tabular/detection/cells.ts";
import { getFormatCurrency, resolveCurrency } from "../tabular/file_numbers.ts";
import { getCellText } from "../tabular/grid.ts";
import { type Converter, createCellSplitter, createConverter } from "../tabular/inference/convert.ts";
import { memoize } from "../tabular/inference/memoize.ts";
import { getColumnType, type TypeName } from "../values/mod.ts";
import { isMarkOfCurrency } from "../values/parsing/currencies.ts";
import type { SourceColumn } from "./source_columns.ts";
import type { DetectedTable, RecordBatch } from "./worksheet_profile.ts";

/**
 * The source of one column of a sheet. A source with a few cells of another type is split in two parts: its `values`,
 * and the `text` of the cells that are not plain values of `valueType`.
 */
export type ColumnMapping =
  | { source: SourceColumn; part: "all" | "values" }
  | { source: SourceColumn; part: "text"; valueType: TypeName };

export interface TableMapping {
  detected: DetectedTable;
  columns: readonly Column[];
  /** One for each of `columns`, or undefined if the file lacks it. */
  mappings: readonly (ColumnMapping | undefined)[];
  /** Precedes a row's number in an error. */
  rowLabelPrefix: string;
}

/** Converts records, and collects them into batches for the store. A blank cell becomes undefined. */
export class RowBatcher {
  rowCount = 0;
  #rows: Cells[] = [];
  #rowIndexes: number[] = [];
  #characterCount = 0;
  readonly #readers: SourceColumn["readCell"][];
  readonly #converters: Converter[];

  constructor(private readonly table: TableMapping) {
    const { mappings, columns } = table;
    this.#readers = mappings.map((mapping, index) =>
      mapping ? createCellReader(mapping, columns[index]) : () => undefined
    );
    this.#converters = mappings.map((mapping, index) =>
      mapping ? createMappingConverter(mapping, columns[index]) : () => null
    );
  }

  /** Whether the pending rows have `cellCount` cells, or the text of a full batch. */
  hasBatch(cellCount: number): boolean {
    return this.#rows.length * this.table.columns.length >= cellCount ||
      this.#characterCount >= MAX_BATCH_BYTES;
  }

  add({ rows: records, section }: RecordBatch): void {
    const { columns, mappings, rowLabelPrefix } = this.table;
    const rows = records.map((): Cells => new Array(columns.length));
    // Column by column, so that each loop calls one converter.
    columns.forEach((column, columnIndex) => {
      const [readCell, convert] = [this.#readers[columnIndex], this.#converters[columnIndex]];
      let index = 0;
      try {
        for (; index < records.length; index++) {
          const cell = readCell(records[index], section);
          const value = cell === undefined ? undefined : convert(cell) ?? undefined;
          rows[index][columnIndex] = value;
          if (typeof value === "string") this.#characterCount += value.length;
        }
      } catch (error) {
        const record = records[index];
        throw toValidationError(
          error,
          `${rowLabelPrefix} ${record.index + 1}`,
          column,
          getCellText(readCell(record, section)),
        );
      }

      const markers = getColumnType(column).isNumeric ? mappings[columnIndex]?.source.sideMarkers : undefined;
      for (let index = 0; markers && index < records.length; index++) {
        const amount = rows[index][columnIndex];
        const marker = getCellLabel(records[index].cells[markers.column]).toUpperCase();
        if (amount && marker === markers.negativeMarker) rows[index][columnIndex] = -amount;
      }
    });
    for (let index = 0; index < records.length; index++) {
      this.#rows.push(rows[index]);
      this.#rowIndexes.push(records[index].index);
    }
    this.rowCount += records.length;
  }

  /** Yields the rows that were added since the last call, in one batch unless their text is long. */
  *take(): Iterable<NewRows> {
    const [rows, rowIndexes] = [this.#rows, this.#rowIndexes];
    const isLong = this.#characterCount > 2 * MAX_BATCH_BYTES;
    [this.#rows, this.#rowIndexes, this.#characterCount] = [[], [], 0];
    for (let start = 0, end = isLong ? 0 : rows.length; start < rows.length; start = end) {
      for (let length = 0; end < rows.length && length < MAX_BATCH_BYTES; end++) {
        for (const value of rows[end]) length += typeof value === "string" ? value.length : 0;
      }
      yield {
        rows: rows.slice(start, end),
        getRowLabel: createRowLabeler(this.table.rowLabelPrefix, rowIndexes.slice(start, end)),
      };
    }
  }
}

/** Reads the records of `table`, and yields batches of about `cellCount` cells, or fewer if they are long. */
export async function* iterateStoredBatches(table: TableMapping, cellCount: number): AsyncIterable<NewRows> {
  const batcher = new RowBatcher(table);
  for await (const records of table.detected.readRecords()) {
    batcher.add(records);
    if (batcher.hasBatch(cellCount)) yield* batcher.take();
  }
  if (batcher.rowCount !== table.detected.table.rowCount) {
    throw new KardexError("conflict", "The file changed while it was being read. Import it again.", {
      reason: "file_changed",
    });
  }
  yield* batcher.take();
}

function createRowLabeler(prefix: string, rowIndexes: readonly number[]): NewRows["getRowLabel"] {
  return (index) => `${prefix} ${rowIndexes[index] + 1}`;
}

/**
 * A currency may be only in a cell's number format. Unless `column` is known to be in that currency, the reader puts
 * the symbol before the number, so that a text column keeps it and a number column refuses it.
 */
function createCellReader({ source }: ColumnMapping, column: Column): SourceColumn["readCell"] {
  const { readCell, profile: { currencySymbols, storedNumbers } } = source;
  const symbols = [...currencySymbols];
  const isConsistent = getColumnType(column).isNumeric &&
    (column.currency
      ? symbols.every((symbol) => isMarkOfCurrency(symbol, column.currency!))
      : symbols.length < 2 || resolveCurrency(symbols));
  if (storedNumbers === 0 || symbols.length === 0 || isConsistent) return readCell;
  const getSymbol = memoize(getFormatCurrency);
  return (row, section) => {
    const cell = readCell(row, section);
    const symbol = typeof cell === "number" ? getSymbol(row.formats?.[source.column!] ?? "") : undefined;
    return symbol ? `${symbol}${/\p{L}$/u.test(symbol) ? " " : ""}${cell}` : cell;
  };
}

function createMappingConverter(mapping: ColumnMapping, column: Column): Converter {
  const { columnFormat } = mapping.source;
  const convert = createConverter(column, columnFormat);
  if (mapping.part === "all") return convert;
  const { conforms, extractValue } = createCellSplitter(
    mapping.part === "text" ? { type: mapping.valueType } : column,
    columnFormat,
  )!;
  if (mapping.part === "text") return (cell) => conforms(cell) ? null : convert(cell);
  return (cell) => {
    const value = conforms(cell) ? cell : extractValue(getCellText(cell).trim());
    return value === undefined ? null : convert(value);
  };
}
