/** Interprets spreadsheet number formats. */
// This is the formatter of SheetJS on its own, which loads in a fraction of the time.
import SSF from "ssf";
import { type Cell, getCellText } from "../grid.ts";
import { formatClockTime, serialToDate } from "../date_serials.ts";

/** Built-in formats that are dates in East Asian versions of Excel, and that SSF's table leaves out. */
const REGIONAL_DATE_IDS = /^(2[7-9]|3[0-6]|5[0-8])$/;
/** With a clock format, a smaller serial is a duration of over a day, and not a time in the first years after 1900. */
const MAX_DURATION_DAYS = 3000;
const BOOLEAN_FORMAT = /^"TRUE";"TRUE";"FALSE"$/i;
const SIDE_FORMAT = /^[^;]*0\.00 ?([DC]r)$/i;

/** Converts a stored number to the cell that it represents. */
export type NumberReader = (value: number) => Cell;

export function getBuiltInFormat(id: string): string | undefined {
  return REGIONAL_DATE_IDS.test(id) ? "yyyy-mm-dd" : SSF.get_table()[id];
}

/** Returns the reader for numbers with `format`, or undefined if they need no conversion. */
export function createNumberReader(format: string, date1904: boolean): NumberReader | undefined {
  // A postal code or an account number, padded with zeros by its format.
  if (/^00[0\\ -]*0$/.test(format)) {
    return (value) => Number.isInteger(value) ? formatCell(value, format) : value;
  }
  // LibreOffice may save a boolean as 1 or 0 with this format.
  if (BOOLEAN_FORMAT.test(format)) return (value) => value !== 0;
  // Accounting programs store the absolute amount, and put Dr or Cr in the format.
  const side = SIDE_FORMAT.exec(format.replace(/["\\]/g, ""))?.[1];
  if (side) return (value) => value > 0 && isInCents(value) ? `${value.toFixed(2)} ${side}` : value;
  if (!SSF.is_date(format)) return undefined;

  const tokens = format.replace(/"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]|AM\/PM/gi, "");
  const isClock = /[hs]/i.test(tokens) && !/[yd]/i.test(tokens);
  const isElapsed = /\[[hms]+\]/i.test(tokens) || (isClock && !/h/i.test(tokens));
  return (serial) => {
    if (isElapsed || (isClock && serial < MAX_DURATION_DAYS)) {
      const isTimeOfDay = !isElapsed && serial >= 0 && serial < 1;
      return { kind: isTimeOfDay ? "time" : "duration", text: formatClockTime(serial) };
    }
    const text = serialToDate(serial, date1904);
    return text === undefined ? serial : { kind: "date", text };
  };
}

function isInCents(value: number): boolean {
  return Math.abs(value - Number(value.toFixed(2))) < 1e-6;
}

/** Formats a number `cell` with `format`. Dates stay in ISO form, which is unambiguous. */
export function formatCell(cell: Cell, format: string): string {
  if (typeof cell !== "number") return getCellText(cell);
  try {
    return SSF.format(format, cell).trim() || String(cell);
  } catch {
    return String(cell);
  }
}
