import type { DatabaseSync, SQLOutputValue } from "node:sqlite";
import { formatValue, KardexError } from "../../../errors.ts";
import { DAY_MS, isIsoDate } from "../../../values/parsing/dates.ts";
import { isTimeZone } from "../../../values/parsing/time_zones.ts";
import { INVALID_DATE_ADVICE, INVALID_ZONE_ADVICE, ISO_TIME_PATTERN } from "../../function_rules.ts";
import { toNumber } from "./numbers.ts";

const DATE_LENGTH = "YYYY-MM-DD".length;
const STORED_LENGTH = "YYYY-MM-DDTHH:MM:SS.sssZ".length;
const [MIN_TIME, MAX_TIME] = [Date.parse("0001-01-01"), Date.parse("9999-12-31T23:59:59.999Z")];

/** Each function maps an ISO date to the period that contains it. A bigint is returned to SQLite as an integer. */
const PERIOD_FUNCTIONS: Record<string, (date: string) => string | bigint> = {
  year: (date) => BigInt(date.slice(0, 4)),
  quarter: (date) => `${date.slice(0, 4)}-Q${Math.ceil(Number(date.slice(5, 7)) / 3)}`,
  month: (date) => date.slice(0, 7),
  week: formatIsoWeek,
  day: (date) => date,
};

export function registerDateFunctions(db: DatabaseSync): void {
  const options = { deterministic: true, useBigIntArguments: true };
  for (const [name, getPeriod] of Object.entries(PERIOD_FUNCTIONS)) {
    db.function(name, options, (time) => time === null ? null : getPeriod(getUtcDate(time)));
    db.function(
      name,
      options,
      (time, zone) => time === null || zone === null ? null : getPeriod(getLocalDate(time, String(zone))),
    );
  }
  db.function("days_between", options, (start, end) => {
    if (start === null || end === null) return null;
    return BigInt((Date.parse(getUtcDate(end)) - Date.parse(getUtcDate(start))) / DAY_MS);
  });
  db.function(
    "add_days",
    options,
    (time, dayCount) =>
      time === null || dayCount === null ? null : addDays(time, toNumber(dayCount, "add_days")),
  );
  db.function(
    "_instant",
    options,
    (time) => typeof time === "string" && ISO_TIME_PATTERN.test(time) ? toStoredDatetime(time) : time,
  );
}

/** Converts an ISO date or datetime to the stored datetime form. A value without an offset is in UTC. */
function toStoredDatetime(time: SQLOutputValue): string {
  const text = String(time);
  if (ISO_TIME_PATTERN.test(text) && isIsoDate(text.slice(0, DATE_LENGTH))) {
    if (text.length === DATE_LENGTH) return `${text}T00:00:00.000Z`;
    if (text.length === STORED_LENGTH && text[DATE_LENGTH] === "T" && text.endsWith("Z")) return text;
    const zoned = /[Z+-]/.test(text.slice(DATE_LENGTH)) ? text : `${text}Z`;
    return Temporal.Instant.from(zoned).toString({ smallestUnit: "millisecond" });
  }
  throw new KardexError("validation", `${formatValue(text)} ${INVALID_DATE_ADVICE}`, {
    reason: "invalid_date",
  });
}

function getUtcDate(time: SQLOutputValue): string {
  return toStoredDatetime(time).slice(0, DATE_LENGTH);
}

/** Returns the date of `time` in `zone`. A date without a time of day is the same in every zone. */
function getLocalDate(time: SQLOutputValue, zone: string): string {
  if (!isTimeZone(zone)) {
    throw new KardexError("validation", `${formatValue(zone)} ${INVALID_ZONE_ADVICE}`, {
      reason: "invalid_time_zone",
    });
  }
  if (String(time).length === DATE_LENGTH) return getUtcDate(time);
  return Temporal.Instant.from(toStoredDatetime(time)).toZonedDateTimeISO(zone).toPlainDate().toString();
}

/** Returns a date for a date and a datetime for a datetime, or null outside the years 1 to 9999. */
function addDays(time: SQLOutputValue, dayCount: number): string | null {
  const shifted = Date.parse(toStoredDatetime(time)) + Math.trunc(dayCount) * DAY_MS;
  if (!(shifted >= MIN_TIME && shifted <= MAX_TIME)) return null;
  return new Date(shifted).toISOString().slice(
    0,
    String(time).length === DATE_LENGTH ? DATE_LENGTH : undefined,
  );
}

/** An ISO 8601 week belongs to the year of its Thursday. */
function formatIsoWeek(date: string): string {
  const time = Date.parse(date);
  const daysSinceMonday = (new Date(time).getUTCDay() + 6) % 7;
  const thursday = time + (3 - daysSinceMonday) * DAY_MS;
  const year = new Date(thursday).toISOString().slice(0, 4);
  const week = Math.floor((thursday - Date.parse(`${year}-01-01`)) / (7 * DAY_MS)) + 1;
  return `${year}-W${String(week).padStart(2, "0")}`;
}
