/** Statistics of all the cells of one column, in constant memory. */
import { coerceValue, CoercionError, type DateOrder, type DecimalMark } from "../../values/mod.ts";
import { type DateFormatHints, getDateFormatHints, isValidDate } from "../../values/parsing/dates.ts";
import { tryParseJson } from "../../values/parsing/json.ts";
import { parsePlainNumber } from "../../values/parsing/numbers.ts";
import { isNullMarker } from "../detection/cells.ts";
import { type FileNumber, getFormatCurrency, parseNumberText, stripFootnote } from "../file_numbers.ts";
import type { AnnotationKind, Cell, TaggedCell } from "../grid.ts";
import { classifyDuration, type DurationForm } from "./durations.ts";
import { memoize } from "./memoize.ts";

/** Counts the cells of one kind, and keeps the first as an example. */
export class OccurrenceCounter {
  count = 0;
  example = "";
  rowIndex = 0;

  add(example: string, rowIndex: number): void {
    if (this.count++ > 0) return;
    this.example = example;
    this.rowIndex = rowIndex;
  }
}

/** Digits that a number would not preserve: leading zeros, or more than 15 of them. */
const CODE = /^(?:0\d+(?:[.,]\d+)?|0\d{2,}(?: \d+)+|-?\d{16,})$/;
/** A phone number, unless other cells show that "+12 500 000" is a signed amount. */
const PHONE = /^\+\d[\d ]{7,}$/;
/** An outline number ("1."), or a code that resembles an exponent ("12E3") or money ("CAD-1001", "PEN100"). */
const NOT_A_NUMBER = /^(?:\d+(?:\.|[eE]\d+)|[A-Z]{3}[-0]\d+|(?!USD|EUR|GBP|JPY|CHF|INR)[A-Z]{3}\d+)$/;
const IP_ADDRESS = /^\d{1,3}(?:\.(?:1\d\d|2[0-4]\d|25[0-5])){3}$/;
/** "12 kg", "45 m²" or "1.2M". */
const MEASURE = /^-?\d[\d.,]{0,30}(?: [\p{L}°][\p{L}²³/]{0,3}\.?|(?<=[.,]\d+)\p{L}{1,3})$/u;
const BOOLEAN_WORD = /^(?:true|false|yes|no|y|n)$/i;
/** Date serials of the years 1908 to 2118. Smaller numbers are more likely years or counts. */
const SERIALS = { from: 3000, to: 80_000 };
/** Date serials of the years 1954 to 2064. */
const RECENT_SERIALS = { from: 20_000, to: 60_000 };
const COMPACT_DATES = { from: 1900_00_00, to: 2100_00_00 };
const ZERO = "0".charCodeAt(0);
const MAX_DISTINCT_WORDS = 5;
/** After this many words with few typed values among them, a column is text, and its cells are no longer parsed. */
const TEXT_DECISION_THRESHOLD = 1000;

/** Parses `text` as a number, unless it is more likely a code. */
export function parseFileNumber(text: string, decimal?: DecimalMark): FileNumber | undefined {
  return NOT_A_NUMBER.test(text) ? undefined : parseNumberText(text, decimal);
}

/** Whether `value` is a valid date when read as YYYYMMDD. */
export function isCompactDate(value: number): boolean {
  return value > COMPACT_DATES.from && value < COMPACT_DATES.to && Number.isInteger(value) &&
    isValidDate(Math.trunc(value / 10_000), Math.trunc(value / 100) % 100, value % 100);
}

/** A cell with a value is counted in exactly one of `words`, `codes`, `numbers`, `dates`, `durations` and `booleans`. */
export class ColumnProfile {
  nonEmptyCount = 0;
  /** The non-empty cells that are only whitespace. */
  whitespaceCount = 0;
  formattedAsText = 0;
  formulaCount = 0;
  readonly annotationKinds = new Set<AnnotationKind>();
  readonly nullMarkers = new OccurrenceCounter();
  readonly errors = new OccurrenceCounter();
  /** The objects and arrays of a JSON file. */
  json = 0;

  readonly words = new OccurrenceCounter();
  wordsWithDigits = 0;
  /** Words that are a number with a unit. Counted only while there is no other word. */
  measures = 0;
  /** Words that are the compact text of a JSON object or array. */
  jsonTexts = 0;
  /** The first few distinct words. */
  readonly distinctWords = new Set<string>();
  readonly codes = new OccurrenceCounter();

  readonly numbers = new OccurrenceCounter();
  /** Numbers that the file stores as numbers rather than as text. */
  storedNumbers = 0;
  /** Numbers that are the text of an integer with no separators. */
  digitStrings = 0;
  serials = 0;
  recentSerials = 0;
  compactDates = 0;
  zeros = 0;
  percents = 0;
  phones = 0;
  ipAddresses = 0;
  plusSigns = 0;
  hasNegatives = false;
  hasFractions = false;
  decimalPoints = 0;
  decimalCommas = 0;
  /** Numbers such as "1,200" and "1.200", which are valid with either decimal mark. */
  readonly ambiguousNumbers = new OccurrenceCounter();
  /** An ambiguous number ends in 0, which a program that omits trailing zeros would not write in a fraction. */
  ambiguousEndsInZero = false;
  /** The column has numbers such as "4.1" and such as "4.10", which no single number format produces. */
  hasInconsistentZeros = false;
  /** A number such as "4.10" directly follows one such as "4.9". */
  countsPastNine = false;
  /** The non-zero amounts that are marked as debits and as credits. */
  readonly sides = { Dr: 0, Cr: 0 };
  /** Amounts whose debit or credit marker is a single letter. */
  readonly sideLetters = new OccurrenceCounter();
  readonly footnoted = new OccurrenceCounter();
  /** Numbers such as "65-". */
  readonly dashedIntegers = new OccurrenceCounter();
  /** The currency symbols and codes in the cells' text and number formats. */
  readonly currencySymbols = new Set<string>();

  readonly dates = new OccurrenceCounter();
  storedDates = 0;
  /** The orders in which every date is valid. Undefined if no date depends on the order. */
  orders: DateOrder[] | undefined;
  readonly ambiguousDates = new OccurrenceCounter();
  readonly shortYears = new OccurrenceCounter();
  undottedDates = 0;
  hasTimes = false;

  /** Durations, and times of day, which have the same form. */
  readonly durations = new OccurrenceCounter();
  readonly durationForms = new Set<DurationForm>();

  readonly booleans = new OccurrenceCounter();
  storedBooleans = 0;
  readonly booleanWords: string[] = [];

  /** Strings with whitespace at either end. */
  padded = 0;
  /** Strings that start with a space. */
  indented = 0;
  /** The length of all strings, or 0 if they differ. */
  commonLength: number | undefined;

  #isKnownText = false;
  #lastFormat: string | undefined;
  #lastOneDecimalText = "";
  #hasPaddedDecimals = false;
  readonly #getDateHints = memoize(getDateFormatHints);

  /** The counters that partition the cells with a value. */
  get kinds(): OccurrenceCounter[] {
    return [this.words, this.codes, this.numbers, this.dates, this.durations, this.booleans];
  }

  get isBlank(): boolean {
    return this.nonEmptyCount === this.whitespaceCount;
  }

  observe(cell: Cell, rowIndex: number, format?: string): void {
    this.nonEmptyCount++;
    if (format === "@") this.formattedAsText++;
    if (typeof cell === "string") this.#observeText(cell, rowIndex);
    else if (typeof cell === "number") this.#observeNumber(cell, rowIndex, format);
    else if (typeof cell === "object") this.#observeTagged(cell, rowIndex, format);
    else {
      this.booleans.add(String(cell), rowIndex);
      this.storedBooleans++;
    }
  }

  #observeNumber(value: number, rowIndex: number, format?: string): void {
    const size = Math.abs(value);
    if (size > Number.MAX_SAFE_INTEGER && size < 1e21) return this.codes.add(String(value), rowIndex);
    this.numbers.add(this.numbers.count === 0 ? String(value) : "", rowIndex);
    this.storedNumbers++;
    this.#observeMagnitude(value);
    this.hasFractions ||= !Number.isSafeInteger(value);
    if (format === undefined || format === this.#lastFormat) return;
    this.#lastFormat = format;
    const symbol = getFormatCurrency(format);
    if (symbol) this.currencySymbols.add(symbol);
    this.hasFractions ||= symbol !== undefined || /\.[0#]|%/.test(format);
  }

  #observeMagnitude(value: number): void {
    if (value < 0) this.hasNegatives = true;
    if (isCompactDate(value)) this.compactDates++;
    if (value >= SERIALS.from && value <= SERIALS.to) this.serials++;
    if (value >= RECENT_SERIALS.from && value <= RECENT_SERIALS.to) this.recentSerials++;
  }

  #observeTagged({ kind, text }: TaggedCell, rowIndex: number, format?: string): void {
    if (kind === "error") this.errors.add(text, rowIndex);
    else if (kind === "json") this.json++;
    else if (kind === "date") {
      this.dates.add(text, rowIndex);
      this.storedDates++;
      // Many programs give dates a format with a time, but only an instant has a time zone.
      this.hasTimes ||= text.length > 10 || format?.includes("UTC") === true;
    } else {
      this.durations.add(text, rowIndex);
      this.durationForms.add(kind === "duration" ? "elapsed" : "three_fields");
    }
  }

  #observeText(cell: string, rowIndex: number): void {
    if (this.commonLength !== cell.length) {
      this.commonLength = this.commonLength === undefined ? cell.length : 0;
    }
    const mayBePadded = !isPrintableAscii(cell.charCodeAt(0)) ||
      !isPrintableAscii(cell.charCodeAt(cell.length - 1));
    const text = mayBePadded ? cell.trim() : cell;
    if (text.length !== cell.length) {
      this.padded++;
      if (cell[0] === " ") this.indented++;
    }
    if (text === "") this.whitespaceCount++;
    if (this.#isKnownText || text === "") return;
    // Testing the column's most frequent kind first is faster, and gives the same result.
    const hints = this.dates.count > this.numbers.count ? this.#getDateHints(text) : undefined;
    if (hints) return this.#observeDate(hints, text, rowIndex);
    if (this.durations.count > this.numbers.count && this.#observeDuration(text, rowIndex)) return;
    if (this.#observePlainNumber(text, rowIndex)) return;

    if (!this.booleanWords.includes(text)) {
      if (!BOOLEAN_WORD.test(text)) return this.#observeOtherText(text, rowIndex);
      this.booleanWords.push(text);
    }
    this.booleans.add(text, rowIndex);
  }

  /** The fast path for unambiguous numbers with no separators or symbols. Returns whether `text` is one. */
  #observePlainNumber(text: string, rowIndex: number): boolean {
    const mark = this.decimalCommas > 0 ? "," : ".";
    const value = parsePlainNumber(text, mark);
    if (value === undefined) return false;
    const decimalPlaces = countDecimalPlaces(text, mark);
    const hasLeadingZero = text.charCodeAt(0) === ZERO && text.length > 1 && text[1] !== mark;
    if (hasLeadingZero || decimalPlaces === 3) return false;

    this.numbers.add(text, rowIndex);
    this.#observeMagnitude(value);
    if (value === 0) this.zeros++;
    if (decimalPlaces === 0) this.digitStrings++;
    else if (mark === ".") this.#observeDecimalPoint(text, decimalPlaces);
    else this.decimalCommas++;
    this.hasFractions ||= decimalPlaces > 0;
    return true;
  }

  #observeDecimalPoint(text: string, decimalPlaces: number): void {
    const previous = this.#lastOneDecimalText;
    this.decimalPoints++;
    if (decimalPlaces === 1) this.#lastOneDecimalText = text;
    else if (text.charCodeAt(text.length - 1) === ZERO) {
      this.#hasPaddedDecimals = true;
      this.countsPastNine ||= previous.endsWith("9") && text === `${previous.slice(0, -1)}10`;
    }
    this.hasInconsistentZeros = this.#hasPaddedDecimals && this.#lastOneDecimalText !== "";
  }

  #observeOtherText(text: string, rowIndex: number): void {
    if (this.jsonTexts === this.words.count && isCompactJson(text)) {
      this.jsonTexts++;
      return this.words.add(text, rowIndex);
    }
    const hasDigits = /[\d０-９]/.test(text);
    if (hasDigits) {
      if (CODE.test(text)) return this.codes.add(text, rowIndex);
      const hints = getDateFormatHints(text);
      if (hints) return this.#observeDate(hints, text, rowIndex);
      const number = parseFileNumber(text);
      if (PHONE.test(text)) {
        if (!number) return this.codes.add(text, rowIndex);
        this.phones++;
      }
      if (number) return this.#observeFormattedNumber(number, text, rowIndex);
      if (this.#observeFootnoted(text, rowIndex) || this.#observeDuration(text, rowIndex)) return;
      if (this.measures === this.words.count && MEASURE.test(text)) this.measures++;
    }
    if (isNullMarker(text)) return this.nullMarkers.add(text, rowIndex);
    this.words.add(text, rowIndex);
    if (hasDigits) this.wordsWithDigits++;
    if (this.distinctWords.size < MAX_DISTINCT_WORDS) this.distinctWords.add(text);
    this.#isKnownText = this.words.count > TEXT_DECISION_THRESHOLD &&
      this.words.count > 0.9 * this.nonEmptyCount;
  }

  #observeDuration(text: string, rowIndex: number): boolean {
    const form = classifyDuration(text);
    if (!form) return false;
    this.durations.add(text, rowIndex);
    this.durationForms.add(form);
    return true;
  }

  #observeFootnoted(text: string, rowIndex: number): boolean {
    const stripped = stripFootnote(text);
    const number = stripped === undefined || CODE.test(stripped) ? undefined : parseFileNumber(stripped);
    if (!number) return false;
    this.footnoted.add(text, rowIndex);
    this.#observeFormattedNumber(number, stripped!, rowIndex);
    return true;
  }

  #observeFormattedNumber(
    { value, symbol, percent, decimal, side }: FileNumber,
    text: string,
    rowIndex: number,
  ): void {
    this.numbers.add(text, rowIndex);
    if (!symbol && decimal === ".") this.#observeMagnitude(value);
    if (value < 0) this.hasNegatives = true;
    if (text[0] === "+") this.plusSigns++;
    if (value < 0 && !decimal && text.endsWith("-")) this.dashedIntegers.add(text, rowIndex);
    if (value > 1e9 && IP_ADDRESS.test(text)) this.ipAddresses++;
    if (side && value !== 0) this.sides[side]++;
    if (side && /[\d ][A-Z]$/.test(text)) this.sideLetters.add(text, rowIndex);
    if (symbol) this.currencySymbols.add(symbol);
    if (percent) this.percents++;
    else if (value === 0) this.zeros++;
    if (decimal === ".") this.decimalPoints++;
    if (decimal === ",") this.decimalCommas++;
    if (decimal === "either") {
      this.ambiguousNumbers.add(text, rowIndex);
      this.ambiguousEndsInZero ||= /0\D*$/.test(text);
    } else this.hasFractions ||= !Number.isSafeInteger(value) || /[.,]\d\d?\D*$/.test(text);
    this.hasFractions ||= percent || symbol !== undefined;
  }

  #observeDate(hints: DateFormatHints, text: string, rowIndex: number): void {
    const { orders } = hints;
    this.dates.add(text, rowIndex);
    this.hasTimes ||= hints.hasTime;
    if (hints.hasShortYear) this.shortYears.add(text, rowIndex);
    if (!orders) return;
    this.orders ??= orders;
    if (!this.orders.every((order) => orders.includes(order))) {
      this.orders = this.orders.filter((order) => orders.includes(order));
    }
    if (hints.isAmbiguous) this.ambiguousDates.add(text, rowIndex);
    if (!hints.isDotted) this.undottedDates++;
  }
}

/** Uses a loop, since a call of `indexOf` is slower on a few characters. */
function countDecimalPlaces(text: string, mark: string): number {
  const code = mark.charCodeAt(0);
  for (let index = text.length - 1; index > 0; index--) {
    if (text.charCodeAt(index) === code) return text.length - 1 - index;
  }
  return 0;
}

function isCompactJson(text: string): boolean {
  if (text[0] !== "[" && text[0] !== "{") return false;
  try {
    return coerceValue(tryParseJson(text), { type: "json" }, {}) === text;
  } catch (error) {
    if (error instanceof CoercionError) return false;
    throw error;
  }
}

function isPrintableAscii(code: number): boolean {
  return code > 32 && code < 127;
}
