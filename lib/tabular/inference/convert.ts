/** Converts the cells of one column to stored values, through the column's type. */
import {
  coerceValue,
  type CoercionContext,
  CoercionError,
  getColumnType,
  type StoredValue,
  type ValueRules,
} from "../../values/mod.ts";
import { getDateFormatHints } from "../../values/parsing/dates.ts";
import { tryParseJson } from "../../values/parsing/json.ts";
import { parsePlainNumber } from "../../values/parsing/numbers.ts";
import { serialToDate } from "../date_serials.ts";
import { isBlankCell, isNullMarker } from "../detection/cells.ts";
import { type AccountSide, getSignedValue, parseDebitCredit, stripFootnote } from "../file_numbers.ts";
import { unguardFormula } from "../formula_guard.ts";
import { type Cell, getCellText } from "../grid.ts";
import type { FileFormat } from "../workbook.ts";
import { classifyDuration, expandClock } from "./durations.ts";
import { memoize } from "./memoize.ts";
import { isCompactDate, parseFileNumber } from "./profile.ts";

/** How a column is written in its file. */
export interface ColumnFormat extends Pick<CoercionContext, "decimal" | "dateOrder"> {
  format: FileFormat;
  date1904?: boolean;
  /** If absent, an amount that is marked Dr or Cr is refused. */
  negativeSide?: AccountSide;
  /** The first field of a duration such as "31:30". The default is hours. */
  clockField?: "hours" | "minutes";
  /** Whitespace around text is padding, and is removed. */
  trim: boolean;
}

/** Throws a `CoercionError` for a cell that is invalid in the column's type. */
export type Converter = (cell: Cell) => StoredValue;

const SERIAL = /^[2-6]\d{4}(?:\.\d+)?$/;
/** A smaller number in a column of dates is more likely a year or a count. */
const MIN_DATE_SERIAL = 3000;
const COMPACT_DATE = /^(\d{4})(\d\d)(\d\d)$/;
/** The end of a date that is followed by a note, rather than by a time. */
const DATE_NOTE_START = /(?<=^.{5,30}\d)(?=\s*[*†‡([]|\s+(?:[-–] )?(?!at \d)\p{L})/gu;

export function createConverter(rules: ValueRules, columnFormat: ColumnFormat): Converter {
  const { decimal, dateOrder, negativeSide, clockField = "hours" } = columnFormat;
  const context: CoercionContext = { decimal, dateOrder, allowPercent: true };
  const type = getColumnType(rules);
  const readText = createTextReader(columnFormat);

  /** Returns a converter that maps blanks and null markers to null, and coerces `prepare(cell)` otherwise. */
  function createTypedConverter(prepare: (cell: Cell) => unknown): Converter {
    const convert: Converter = (cell) => {
      // An option may be called "None".
      const isOption = typeof cell === "string" && rules.options?.some((option) => isSameWord(option, cell));
      return !isOption && isNullCell(cell) ? null : type.coerce(prepare(cell), rules, context);
    };
    if (type.isNumeric) return convert;
    const convertText = memoize(convert);
    return (cell) => typeof cell === "string" ? convertText(cell) : convert(cell);
  }

  switch (type.cellParser) {
    case "verbatim":
      return (cell) => {
        const text = isError(cell) ? "" : readText(cell);
        return text === "" ? null : type.coerce(text, rules, context);
      };
    case "document":
      return (cell) =>
        isError(cell) ? null : coerceValue(toJson(cell, readText, columnFormat), rules, context);
    case "label":
      return createTypedConverter((cell) => readText(cell).trim());
    case "primitive":
      return createTypedConverter(unwrapCell);
    case "calendar":
      return createTypedConverter((cell) => convertDateNumber(cell, columnFormat) ?? getCellText(cell));
    case "elapsed_time":
      // Only JSON gives seconds as a number. In a workbook, a number without a time format has no known unit.
      return createTypedConverter((cell) =>
        typeof cell === "number" && columnFormat.format === "json"
          ? cell
          : expandClock(readText(cell).trim(), clockField)
      );
    case "amount": {
      const convert = createTypedConverter((cell) => {
        const marked = negativeSide && parseDebitCredit(getCellText(cell), decimal);
        return marked ? getSignedValue(marked, negativeSide) : unwrapCell(cell);
      });
      return (cell) => {
        const plain = typeof cell === "string" ? parsePlainNumber(cell, decimal ?? ".") : undefined;
        return plain === undefined ? convert(cell) : type.coerce(plain, rules, context);
      };
    }
  }
}

/** Splits the cells of a typed column between that column and an added text column. */
export interface CellSplitter {
  /** Whether `cell` is null, or a value of the column's type with nothing else. */
  conforms(cell: Cell): boolean;
  /** Returns the value in `text`, which does not conform because it has a footnote or a note. */
  extractValue(text: string): string | undefined;
}

/** Returns undefined for a type whose invalid cells are always an error. */
export function createCellSplitter(rules: ValueRules, columnFormat: ColumnFormat): CellSplitter | undefined {
  const { decimal, dateOrder } = columnFormat;
  const createSplitter = (
    isValue: (cell: Cell) => boolean,
    extractValue: CellSplitter["extractValue"],
  ): CellSplitter => ({
    conforms: (cell) => isValue(cell) || isNullCell(cell),
    extractValue,
  });
  const { cellParser } = getColumnType(rules);
  if (cellParser === "amount") {
    const isNumber = (cell: Cell | undefined): boolean =>
      typeof cell === "string"
        ? parseFileNumber(cell.trim(), decimal) !== undefined
        : typeof cell === "number";
    return createSplitter(isNumber, (text) => [stripFootnote(text)].find(isNumber));
  }
  if (cellParser === "calendar") {
    const getHints = memoize(getDateFormatHints);
    const isValidInOrder = (text: string): boolean => {
      const hints = getHints(text);
      return hints !== undefined && !hints.hasTime && (hints.orders?.includes(dateOrder!) ?? true);
    };
    return createSplitter(
      (cell) =>
        typeof cell === "object"
          ? cell.kind === "date"
          : (getHints(String(cell).trim()) ?? convertDateNumber(cell, columnFormat)) !== undefined,
      (text) =>
        text.slice(0, 80).matchAll(DATE_NOTE_START).map(({ index }) => text.slice(0, index)).find(
          isValidInOrder,
        ),
    );
  }
  if (cellParser !== "elapsed_time") return undefined;
  return createSplitter(
    (cell) =>
      typeof cell === "number"
        ? columnFormat.format === "json"
        : classifyDuration(getCellText(cell).trim()) !== undefined,
    () => undefined,
  );
}

function createTextReader({ format, trim }: Pick<ColumnFormat, "format" | "trim">): (cell: Cell) => string {
  return (cell) => {
    if (typeof cell !== "string") return getCellText(cell);
    const text = trim ? cell.trim() : cell;
    return format === "csv" && text[0] === "'" ? unguardFormula(text) : text;
  };
}

/** Returns the ISO date of a `cell` that is YYYYMMDD or a date serial. */
function convertDateNumber(cell: Cell, { date1904 }: ColumnFormat): string | undefined {
  const text = getCellText(cell).trim();
  if (text.length === 8 && isCompactDate(Number(text))) return text.replace(COMPACT_DATE, "$1-$2-$3");
  const isSerial = typeof cell === "number" ? cell >= MIN_DATE_SERIAL : SERIAL.test(text);
  return isSerial ? serialToDate(Number(text), date1904) : undefined;
}

/** Formats other than JSON store a JSON value as its text. */
function toJson(cell: Cell, readText: (cell: Cell) => string, { format }: ColumnFormat): unknown {
  if (typeof cell === "object") return cell.kind === "json" ? JSON.parse(cell.text) : cell.text;
  if (typeof cell !== "string" || format === "json") return cell;
  const text = readText(cell);
  const value = tryParseJson(text);
  if (value === undefined && /^\s*[[{]/.test(text)) throw new CoercionError("is not valid JSON");
  return value === undefined ? text : value;
}

function unwrapCell(cell: Cell): string | number | boolean {
  return typeof cell === "object" ? cell.text : cell;
}

function isError(cell: Cell): boolean {
  return typeof cell === "object" && cell.kind === "error";
}

/** Whether `cell` is blank, an error or a null marker. No marker starts with a digit, so most cells skip that test. */
function isNullCell(cell: Cell): boolean {
  if (typeof cell !== "string") return isError(cell);
  const first = cell.charCodeAt(0);
  return (first < 48 || first > 57) && (isBlankCell(cell) || isNullMarker(cell.trim()));
}

function isSameWord(option: string, cell: string): boolean {
  return option.toLowerCase() === cell.trim().toLowerCase();
}
