import type { DateOrder } from "../column_type.ts";
import { CoercionError } from "../coercion_error.ts";

export interface ParsedDate {
  /** The day as written, before any offset is applied: YYYY-MM-DD. */
  date: string;
  /** Milliseconds after midnight; absent if the text has no time. */
  time?: number;
  /** Minutes east of UTC. No zone means UTC, never the host's. */
  offset: number;
  /** Digits finer than a millisecond were dropped. */
  truncated: boolean;
}

const ISO_DATE = /^\d{4}-\d\d-\d\d$/;
const TIME =
  /(?:T|,? (?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([ap]\.?m\.?)? ?(?:(?:Z|UTC|GMT)? ?(?:([+-])(\d\d|(?<=[CT].)\d)(?::?(\d\d))?(?: \([a-z ]+\))?)?|([EMP][SD]T|CDT|CES?T))$/i;
/** Hours east of UTC. CST, IST and BST are omitted, since each denotes several zones. */
const ZONES: Record<string, number> = {
  EST: -5,
  EDT: -4,
  CDT: -5,
  MST: -7,
  MDT: -6,
  PST: -8,
  PDT: -7,
  CET: 1,
  CEST: 2,
};
const NUMERIC = /^(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /i;
const DAY_FIRST =
  /^(\d{1,2})(?:st|nd|rd|th|er|\.)?[-/ ]?(?:of |de )?(\p{L}{3,10})\.?,?[-/ ]?(?:de )?(\d{4}|\d\d)$/iu;
const EAST_ASIAN = /^(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]$/;
const OTHER_LANGUAGES = ["de", "fr", "es", "it", "pt", "nl"];
const MONTH_FIRST = /^([a-z]{3,9})\.?[-/ ](\d{1,2})(?:st|nd|rd|th)?(?:, ?|[-/ ])(\d{4}|\d\d)$/i;
const YEAR_FIRST = /^(\d{4})[-/ ]([a-z]{3,9})[-/ ](\d{1,2})$/i;
const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
export const DAY_MS = 86_400_000;
/** The suffix that makes a stored date the stored datetime at which its UTC day begins. */
export const MIDNIGHT = "T00:00:00.000Z";
const ZERO = "0".charCodeAt(0);
const MAX_DATE_LENGTH = 80;
/** A two-digit year maps to the 100 years that start with this one, as in POSIX `strptime`. */
export const FIRST_SHORT_YEAR = 1969;

/**
 * Parses `text` as a date with an optional time. Returns undefined if it matches no date format.
 * Throws a `CoercionError` if the date does not exist, or if it is ambiguous and `order` is not given.
 */
export function parseDate(text: string, order?: DateOrder): ParsedDate | undefined {
  if (isIsoDate(text)) return { date: text, offset: 0, truncated: false };
  if (text.length > MAX_DATE_LENGTH) return undefined;

  const { day, timeMatch } = splitDateTime(text);
  const date = parseDatePart(day, order);
  if (date === undefined) return undefined;
  return timeMatch ? { date, ...parseTimePart(timeMatch) } : { date, offset: 0, truncated: false };
}

/** Whether `text` is a valid YYYY-MM-DD date. It allocates nothing, since most dates have this form. */
export function isIsoDate(text: string): boolean {
  if (text.length !== 10 || !ISO_DATE.test(text)) return false;
  const parseTwoDigits = (index: number): number =>
    text.charCodeAt(index) * 10 + text.charCodeAt(index + 1) - 11 * ZERO;
  return isValidDate(parseTwoDigits(0) * 100 + parseTwoDigits(2), parseTwoDigits(5), parseTwoDigits(8));
}

/** Evidence from one value about its column's date format. */
export interface DateFormatHints {
  /** The orders under which it is a valid date. Absent if its format does not depend on an order. */
  orders?: DateOrder[];
  /** Day-first and month-first give different days. */
  isAmbiguous: boolean;
  /** Separated by dots, which no locale combines with month-first order. */
  isDotted: boolean;
  hasShortYear: boolean;
  /** It has a zone, or a time other than midnight. */
  hasTime: boolean;
}

const ISO_DATE_HINTS: DateFormatHints = {
  isAmbiguous: false,
  isDotted: false,
  hasShortYear: false,
  hasTime: false,
};

/** Returns undefined if `text` is not a date in any order. Never throws. */
export function getDateFormatHints(text: string): DateFormatHints | undefined {
  if (text.length > MAX_DATE_LENGTH) return undefined;
  if (isIsoDate(text)) return ISO_DATE_HINTS;
  const { day, timeMatch } = splitDateTime(text);
  try {
    const hasTime = timeMatch !== null &&
      (parseTimePart(timeMatch).time !== 0 || /[ZCT]$|[+-]/i.test(timeMatch[0]));
    const parts = NUMERIC.exec(day);
    if (!parts || parts[1].length === 4) {
      const hasShortYear = !parts && !/\d{4}/.test(day);
      return parseDatePart(day, "dmy")
        ? { isAmbiguous: false, isDotted: false, hasShortYear, hasTime }
        : undefined;
    }
    const [, first, mark, second, third] = parts;
    const [a, b, c] = [Number(first), Number(second), Number(third)];
    const [isDotted, hasShortYear] = [mark === ".", third.length === 2];
    const isVersion = isDotted && hasShortYear && first.length + second.length < 4;
    if (first.length > 2 || !(hasShortYear || third.length === 4) || isVersion) return undefined;

    const orders: DateOrder[] = [];
    if (isValidDate(expandYear(third, "dmy"), b, a)) orders.push("dmy");
    if (isValidDate(expandYear(third, "mdy"), a, b)) orders.push("mdy");
    const isAmbiguous = orders.length === 2 && a !== b;
    if (hasShortYear && first.length === 2 && isValidDate(expandYear(first, "ymd"), b, c)) orders.push("ymd");
    return orders.length > 0 ? { orders, isAmbiguous, isDotted, hasShortYear, hasTime } : undefined;
  } catch {
    return undefined;
  }
}

/** Returns the month, from 1, whose name starts with `name`, or 0 if there is none. */
export function parseMonthName(name: string): number {
  const start = name.toLowerCase();
  const english = MONTHS.findIndex((full) => full.startsWith(start)) + 1;
  if (english > 0) return english;
  const months = new Set(
    getLocalizedMonths().filter(([full]) => full.startsWith(start)).map(([, month]) => month),
  );
  return months.size === 1 ? [...months][0] : 0;
}

let localizedMonths: [string, number][] | undefined;

function getLocalizedMonths(): [string, number][] {
  return localizedMonths ??= OTHER_LANGUAGES.flatMap((language) => {
    const names = new Intl.DateTimeFormat(language, { month: "long", timeZone: "UTC" });
    return MONTHS.map((
      _,
      index,
    ): [string, number] => [names.format(Date.UTC(2001, index)).toLowerCase(), index + 1]);
  });
}

function splitDateTime(text: string): { day: string; timeMatch: RegExpExecArray | null } {
  if (NUMERIC.test(text)) return { day: text, timeMatch: null };
  const isIso = (text[10] === "T" || text[10] === " ") && isIsoDate(text.slice(0, 10));
  const isoTimeMatch = isIso ? TIME.exec(text.slice(10)) : null;
  if (isoTimeMatch?.index === 0) return { day: text.slice(0, 10), timeMatch: isoTimeMatch };
  const normalized = text.replace(/\s+/g, " ").trim().replace(WEEKDAY, "");
  const timeMatch = TIME.exec(normalized);
  return { day: timeMatch ? normalized.slice(0, timeMatch.index) : normalized, timeMatch };
}

/** Returns the stored form of a datetime: fixed-width ISO 8601 in UTC, so that text order is time order. */
export function toInstant({ date, time = 0, offset }: ParsedDate): string {
  const instant = new Date(Date.parse(date) + time - offset * 60_000).toISOString();
  if (!/^\d{4}-/.test(instant)) throw new CoercionError("is outside the years 0000 to 9999");
  return instant;
}

function parseDatePart(text: string, order?: DateOrder): string | undefined {
  if (isIsoDate(text)) return text;
  let parts = NUMERIC.exec(text);
  if (parts) return parseNumericDate(parts[1], parts[3], parts[4], order);
  if ((parts = EAST_ASIAN.exec(text))) return parseNumericDate(parts[1], parts[2], parts[3]);
  if ((parts = DAY_FIRST.exec(text))) return parseNamedMonthDate(parts[3], parts[2], parts[1], order);
  if ((parts = MONTH_FIRST.exec(text))) return parseNamedMonthDate(parts[3], parts[1], parts[2], order);
  if ((parts = YEAR_FIRST.exec(text))) return parseNamedMonthDate(parts[1], parts[2], parts[3], order);
  return undefined;
}

function parseNamedMonthDate(year: string, name: string, day: string, order?: DateOrder): string | undefined {
  const month = parseMonthName(name);
  return month === 0 ? undefined : formatIsoDate(expandYear(year, order), month, Number(day));
}

function parseNumericDate(
  first: string,
  second: string,
  third: string,
  order?: DateOrder,
): string | undefined {
  const [a, b] = [Number(first), Number(second)];
  if (first.length === 4 || (order === "ymd" && first.length === 2)) {
    return third.length > 2 ? undefined : formatIsoDate(expandYear(first, order), b, Number(third));
  }
  if (first.length > 2 || (third.length !== 2 && third.length !== 4)) return undefined;

  const year = expandYear(third, order);
  if (order === "dmy") return formatIsoDate(year, b, a);
  if (order === "mdy") return formatIsoDate(year, a, b);
  if (a > 12 || a === b) return formatIsoDate(year, b, a);
  if (b > 12) return formatIsoDate(year, a, b);
  throw new CoercionError(`is ambiguous: write ${formatIsoDate(year, b, a)} or ${formatIsoDate(year, a, b)}`);
}

function expandYear(digits: string, order?: DateOrder): number {
  const year = Number(digits);
  if (digits.length === 4) return year;
  if (!order) throw new CoercionError("has a two-digit year; write it as YYYY-MM-DD");
  return year + (1900 + year < FIRST_SHORT_YEAR ? 2000 : 1900);
}

function formatIsoDate(year: number, month: number, day: number): string {
  assertValidDate(year, month, day);
  return `${String(year).padStart(4, "0")}-${String(month).padStart(2, "0")}-${String(day).padStart(2, "0")}`;
}

export function isValidDate(year: number, month: number, day: number): boolean {
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const length = month === 2 && leap ? 29 : MONTH_LENGTHS[month - 1];
  return day >= 1 && day <= length;
}

function assertValidDate(year: number, month: number, day: number): void {
  if (!isValidDate(year, month, day)) {
    throw new CoercionError("is not a day of the calendar; send a valid date as YYYY-MM-DD");
  }
}

function parseTimePart(timeMatch: RegExpExecArray): Omit<ParsedDate, "date"> {
  const [
    ,
    hours,
    minutes,
    seconds = "0",
    fraction = "",
    meridiem,
    sign,
    zoneHours = "0",
    zoneMinutes = "0",
    zone,
  ] = timeMatch;
  let hour = Number(hours);
  const isValid = hour <= (meridiem ? 12 : 23) && Number(minutes) < 60 && Number(seconds) < 60 &&
    Number(zoneHours) < 24 && Number(zoneMinutes) < 60;
  if (!isValid) throw new CoercionError("is not a time of day; write it as HH:MM:SS");
  if (meridiem) hour = hour % 12 + (/^p/i.test(meridiem) ? 12 : 0);

  const milliseconds = Number(fraction.padEnd(3, "0").slice(0, 3));
  return {
    time: ((hour * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + milliseconds,
    offset: zone
      ? ZONES[zone.toUpperCase()] * 60
      : (sign === "-" ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes)),
    truncated: /[1-9]/.test(fraction.slice(3)),
  };
}
