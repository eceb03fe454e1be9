/** Converts serials, the day counts with which spreadsheets store dates and times. */
import { DAY_MS } from "../values/parsing/dates.ts";

const EPOCH_1900 = Date.UTC(1899, 11, 30);
const EPOCH_1904 = Date.UTC(1904, 0, 1);
/** The serial of 10000-01-01. */
const END_OF_DATES = 2_958_466;

/** Converts `serial` to ISO 8601, with a time unless it is midnight. Returns undefined if it is out of range. */
export function serialToDate(serial: number, date1904 = false): string | undefined {
  if (!(serial > -600_000 && serial < END_OF_DATES - 1462 * Number(date1904))) return undefined;
  // Excel counts 29 February 1900, which did not exist.
  const days = !date1904 && serial >= 1 && serial < 60 ? serial + 1 : serial;
  const instant = new Date((date1904 ? EPOCH_1904 : EPOCH_1900) + Math.round(days * DAY_MS));
  return instant.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "");
}

export function formatClockTime(days: number): string {
  const seconds = Math.round(Math.abs(days) * DAY_MS) / 1000;
  const parts = [
    Math.floor(seconds / 3600),
    Math.floor(seconds / 60) % 60,
    Number((seconds % 60).toFixed(3)),
  ];
  return (days < 0 ? "-" : "") + parts.map((part) => part < 10 ? `0${part}` : part).join(":");
}
