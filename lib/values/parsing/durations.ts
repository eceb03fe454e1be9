import { CoercionError } from "../coercion_error.ts";

const MAX_DURATION_LENGTH = 80;
const CLOCK = /^(\d+):(\d\d)(?::(\d\d))?([.,]\d+)?$/;
const AMOUNT = String.raw`(\d+(?:[.,]\d+)?)`;
const ISO_8601 = new RegExp(
  `^P(?!$)(?:${AMOUNT}Y)?(?:${AMOUNT}M)?(?:${AMOUNT}W)?(?:${AMOUNT}D)?` +
    `(?:T(?!$)(?:${AMOUNT}H)?(?:${AMOUNT}M)?(?:${AMOUNT}S)?)?$`,
  "i",
);
/** Largest first, as in ISO 8601. A day is 24 hours. */
const UNITS = [
  { names: "w|wks?|weeks?", seconds: 604_800 },
  { names: "d|days?", seconds: 86_400 },
  { names: "h|hrs?|hours?", seconds: 3600 },
  { names: "m|mins?|minutes?", seconds: 60 },
  { names: "s|secs?|seconds?", seconds: 1 },
];
const WITH_UNITS = new RegExp(
  `^${UNITS.map(({ names }) => String.raw`(?:${AMOUNT} ?(?:${names})\.?,? ?(?:and )?)?`).join("")}$`,
  "i",
);

/**
 * Parses `h:mm`, `h:mm:ss`, `m:ss.f`, amounts with units ("2h 30m") or ISO 8601 into seconds. Returns undefined if `text`
 * has none of these forms. Throws a `CoercionError` for years and months, which have no fixed length.
 */
export function parseDuration(text: string): number | undefined {
  if (text.length > MAX_DURATION_LENGTH) return undefined;
  const [, minus, unsigned] = /^([-−]?) ?(.*)$/.exec(text.replace(/\s+/g, " ").trim()) as RegExpExecArray;
  const seconds = parseClock(unsigned) ?? parseUnits(unsigned);
  return minus && seconds ? -seconds : seconds;
}

/** Formats `seconds` as `h:mm:ss`, with milliseconds if there are any. */
export function formatDuration(seconds: number): string {
  const milliseconds = Math.round(Math.abs(seconds) * 1000);
  const wholeSeconds = Math.floor(milliseconds / 1000);
  const pad = (value: number, length: number): string => String(value).padStart(length, "0");
  const fraction = milliseconds % 1000 === 0 ? "" : `.${pad(milliseconds % 1000, 3)}`;
  const clock = [
    Math.floor(wholeSeconds / 3600),
    pad(Math.floor(wholeSeconds / 60) % 60, 2),
    pad(wholeSeconds % 60, 2),
  ];
  return `${seconds < 0 ? "-" : ""}${clock.join(":")}${fraction}`;
}

function parseClock(text: string): number | undefined {
  const match = CLOCK.exec(text);
  if (!match) return undefined;
  const fields = match.slice(1, 4).filter((field) => field !== undefined).map(Number);
  if (fields.slice(1).some((field) => field >= 60)) return undefined;
  // As in a spreadsheet, two fields are hours and minutes, unless the second has a fraction.
  if (fields.length === 2 && match[4] === undefined) fields.push(0);
  return fields.reduce((total, field) => total * 60 + field) + parseAmount(match[4]);
}

function parseUnits(text: string): number | undefined {
  const iso = ISO_8601.exec(text);
  if (iso && parseAmount(iso[1]) + parseAmount(iso[2]) > 0) {
    throw new CoercionError("has years or months, which have no fixed length; send days or hours");
  }
  const amounts = iso?.slice(3) ?? (text === "" ? undefined : WITH_UNITS.exec(text)?.slice(1));
  // "1,200 s" is valid with either decimal mark.
  if (!amounts || /\d,\d{3}(?!\d)/.test(text)) return undefined;
  return UNITS.reduce((total, { seconds }, index) => total + parseAmount(amounts[index]) * seconds, 0);
}

function parseAmount(text: string | undefined): number {
  return Number(text?.replace(",", ".") ?? 0);
}
