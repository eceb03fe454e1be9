/** Renders the XML of one worksheet: a frozen header with an autofilter, and typed cells. */
import { Buffer } from "node:buffer";
import { formatValue, KardexError } from "../errors.ts";
import { formatAddress, formatColumnLetters } from "../tabular/a1.ts";
import { memoize } from "../tabular/inference/memoize.ts";
import { type CellValue, getColumnType, type TypeName } from "../values/mod.ts";
import { isIsoDate } from "../values/parsing/dates.ts";
import { ByteWriter } from "./byte_writer.ts";
import { createTextFormatter, type ExportColumn, type ExportSource } from "./source.ts";
import {
  escapeXml,
  GENERAL_STYLE,
  HEADER_STYLE,
  MAIN_NAMESPACE,
  RIGHT_ALIGNED_HEADER_STYLE,
  type StyleTable,
  WRAPPED_TEXT_STYLE,
  XML_DECLARATION,
} from "./xlsx_styles.ts";

/** Writes the non-null `value` of one column in the row numbered `rowNumber`, counted from 1. */
type CellWriter = (value: CellValue, rowNumber: string) => void;

const MAX_DATA_ROWS = 1_048_575;
const MAX_CELL_CHARACTERS = 32_767;
/** The rows from which column widths, and the types of computed columns, are chosen. */
const SAMPLE_ROWS = 200;
const WIDTH = { minimum: 9, maximum: 60, filterButton: 4, numberMargin: 4, textMargin: 2 };
/** Spreadsheets disagree about serials before this day, and have none before 1900. */
const FIRST_SERIAL_DATE = "1900-03-01";
const INSTANT = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,3})?Z$/;
/** Characters that XML forbids or normalizes, and a literal `_x0041_`, which would be read back as "A". */
const NEEDS_CODE_ESCAPE = /_(?=x[0-9A-F]{4})|[^\t\n -\uFFFD]/gi;
/** Also matches the whitespace that a reader drops unless it is declared significant. */
const NEEDS_ESCAPE = /[&<>]|_[xX]|[^ -\uFFFD]|^ | $/;

/** Yields the worksheet for `source`, and calls `onEnd` with its number of data rows. */
export async function* renderWorksheet(
  source: ExportSource,
  styles: StyleTable,
  onEnd: (rowCount: number) => void,
): AsyncGenerator<Uint8Array> {
  assertRowCount(source.total ?? 0);
  const output = new ByteWriter();
  let writers: CellWriter[] | undefined;
  let pending: CellValue[][] = [];
  let rowCount = 0;

  function writePending(): void {
    if (!writers) {
      const columns = source.columns.map((column, index) =>
        describeColumn(column, pending.map((row) => row[index]))
      );
      writers = columns.map((column, index) =>
        createCellWriter(output, column, index, styles.getStyle(column.format))
      );
      output.writeText(renderStart(columns, styles));
    }
    assertRowCount(rowCount + pending.length);
    for (const row of pending) {
      const rowNumber = String(++rowCount + 1);
      output.writeText('<row r="');
      output.writeText(rowNumber);
      output.writeText('">');
      for (let index = 0; index < writers.length; index++) {
        if (row[index] !== null) writers[index](row[index], rowNumber);
      }
      output.writeText("</row>");
    }
    pending = [];
  }

  for await (const batch of source.batches) {
    pending = pending.concat(batch);
    if (!writers && pending.length < SAMPLE_ROWS) continue;
    writePending();
    yield output.take();
  }
  writePending();
  onEnd(rowCount);
  const lastCell = formatAddress(rowCount, source.columns.length - 1);
  output.writeText(`</sheetData><autoFilter ref="A1:${lastCell}"/></worksheet>`);
  yield output.take();
}

interface WorksheetColumn extends ExportColumn {
  header: string;
  /** Undefined for the General format. */
  format: string | undefined;
  width: number;
  isRightAligned: boolean;
}

/** Chooses the header, number format and width of `column`, given a `sample` of its values. */
function describeColumn(column: ExportColumn, sample: CellValue[]): WorksheetColumn {
  const values = sample.filter((value) => value !== null);
  const typeName = column.type ?? inferComputedType(values);
  const type = typeName && getColumnType({ type: typeName });
  const format = type?.spreadsheet.getXlsxFormat(column) ?? chooseDefaultFormat(values);
  const toCell = createCellConverter({ ...column, type: typeName });
  const isRightAligned = values.length > 0 && typeof toCell(values[0]) !== "string";
  const header = column.label ?? column.name;

  const formatText = createTextFormatter(column);
  const lengths = values.map((value) =>
    typeof value === "number"
      ? getColumnType({ type: "number" }).display.formatValue(value, column).length +
        WIDTH.numberMargin
      : measureText(formatText(value)) + WIDTH.textMargin
  );
  const width = Math.max(WIDTH.minimum, measureText(header) + WIDTH.filterButton, ...lengths);
  return { ...column, type: typeName, header, format, isRightAligned, width: Math.min(width, WIDTH.maximum) };
}

/** Returns a number format for `values` if the General format would display them badly. */
function chooseDefaultFormat(values: CellValue[]): string | undefined {
  if (values.length === 0) return undefined;
  // LibreOffice displays 1 and 0 otherwise.
  if (values.every((value) => typeof value === "boolean")) return '"TRUE";"TRUE";"FALSE"';
  const isInCents = values.every((value) => typeof value === "number" && Number(value.toFixed(2)) === value);
  if (isInCents && !values.every(Number.isInteger)) return "#,##0.00####";
  // Twelve digits would be displayed in scientific notation.
  return isInCents && values.some((value) => Math.abs(value as number) >= 1e11) ? "0" : undefined;
}

/** SQL has no date type, so a computed column whose `values` are all in the stored form of one is taken to be one. */
function inferComputedType(values: CellValue[]): TypeName | undefined {
  if (values.length === 0) return undefined;
  if (values.every((value) => typeof value === "string" && isIsoDate(value))) return "date";
  return values.every((value) => typeof value === "string" && INSTANT.test(value)) ? "datetime" : undefined;
}

/** Returns the approximate width of `text` in digits. East Asian characters are twice as wide. */
function measureText(text: string): number {
  const start = text.slice(0, WIDTH.maximum);
  return start.length + (start.match(/[\u2E80-\uD7AF]/g)?.length ?? 0);
}

function renderStart(columns: readonly WorksheetColumn[], styles: StyleTable): string {
  const widths = columns.map(({ width, format }, index) =>
    `<col min="${index + 1}" max="${index + 1}" width="${width}" style="${
      styles.getStyle(format)
    }" customWidth="1"/>`
  );
  const headers = columns.map(({ header, isRightAligned }, index) =>
    `<c r="${formatColumnLetters(index)}1" s="${
      isRightAligned ? RIGHT_ALIGNED_HEADER_STYLE : HEADER_STYLE
    }" t="inlineStr">` +
    `<is><t xml:space="preserve">${escapeText(header)}</t></is></c>`
  );
  return `${XML_DECLARATION}<worksheet xmlns="${MAIN_NAMESPACE}"><sheetViews><sheetView workbookViewId="0">` +
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>' +
    `<cols>${widths.join("")}</cols><sheetData><row r="1">${headers.join("")}</row>`;
}

function createCellWriter(
  output: ByteWriter,
  column: WorksheetColumn,
  index: number,
  columnStyle: number,
): CellWriter {
  const start = Buffer.from(`<c r="${formatColumnLetters(index)}`);
  const createElementWriter = (opening: string, closing: string, style = columnStyle) => {
    const before = Buffer.from(`"${style === GENERAL_STYLE ? "" : ` s="${style}"`}${opening}`);
    const after = Buffer.from(`${closing}</c>`);
    return (content: string, rowNumber: string): void => {
      output.writeBytes(start);
      output.writeText(rowNumber);
      output.writeBytes(before);
      output.writeText(content);
      output.writeBytes(after);
    };
  };
  const writeNumber = createElementWriter("><v>", "</v>");
  const writeBoolean = createElementWriter(' t="b"><v>', "</v>");
  // An inline string is never evaluated as a formula.
  const writePlainText = createElementWriter(' t="inlineStr"><is><t>', "</t></is>");
  const preserved = ' t="inlineStr"><is><t xml:space="preserve">';
  const writeEscapedText = createElementWriter(preserved, "</t></is>");
  // Line breaks are displayed only in a cell that wraps.
  const writeLines = createElementWriter(preserved, "</t></is>", WRAPPED_TEXT_STYLE);
  const toCell = createCellConverter(column);
  return (value, rowNumber) => {
    const cell = toCell(value);
    if (typeof cell === "number") return writeNumber(String(cell), rowNumber);
    if (typeof cell === "boolean") return writeBoolean(cell ? "1" : "0", rowNumber);
    if (cell.length > MAX_CELL_CHARACTERS) {
      throw new KardexError(
        "validation",
        `Row ${Number(rowNumber) - 1} has ${cell.length} characters in ${
          formatValue(column.name)
        }, and an xlsx ` +
          `cell holds at most ${MAX_CELL_CHARACTERS}. Export as csv or jsonl, or leave the row out.`,
        { reason: "cell_too_long", column: column.name },
      );
    }
    if (!NEEDS_ESCAPE.test(cell)) return writePlainText(cell, rowNumber);
    (cell.includes("\n") ? writeLines : writeEscapedText)(escapeText(cell), rowNumber);
  };
}

/** A UNION can return a value of another type under a column's name, so each value is checked against the type. */
function createCellConverter(column: ExportColumn): (value: CellValue) => string | number | boolean {
  const type = column.type && getColumnType({ type: column.type });
  const formatText = createTextFormatter(column);
  const convertText = type && !type.isFreeText && memoize((text) => {
    const isConvertible = type.timeResolution
      ? text >= FIRST_SERIAL_DATE && (isIsoDate(text) || INSTANT.test(text))
      : type.cellParser === "elapsed_time" && /^-?\d+:\d\d:\d\d/.test(text);
    return isConvertible ? type.spreadsheet.toCell(text) : text;
  });
  return (value) => {
    if (typeof value === "object" || type?.shape === "document") return formatText(value);
    return typeof value === "string" && convertText ? convertText(value) : value;
  };
}

function escapeText(text: string): string {
  return escapeXml(text).replace(NEEDS_CODE_ESCAPE, escapeCodeUnit);
}

function escapeCodeUnit(character: string): string {
  return `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`;
}

function assertRowCount(rowCount: number): void {
  if (rowCount <= MAX_DATA_ROWS) return;
  throw new KardexError(
    "validation",
    `A worksheet holds at most ${MAX_DATA_ROWS} rows. Export as csv or jsonl, or select fewer rows.`,
    { reason: "too_many_rows" },
  );
}
