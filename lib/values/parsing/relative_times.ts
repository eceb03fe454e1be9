/** "today", "now", and offsets from them such as "now+5m" or "today-30d". */
import { CoercionError } from "../coercion_error.ts";
import type { ColumnType } from "../column_type.ts";
import { DAY_MS } from "./dates.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS };
const RELATIVE_TIME = /^\s*(today|now)\s*((?:[+-].{0,40})?)$/i;
const OFFSET = /([+-])\s*(\d{1,9})\s*([smhdw])\s*/g;

/**
 * If `value` is a relative time and `type` holds times, returns it as ISO text, given that it is `now` milliseconds
 * since the epoch. "today" is the date in UTC. Any other `value` is returned unchanged.
 */
export function resolveRelativeTime(value: unknown, type: ColumnType, now: number): unknown {
  const match = type.timeResolution && typeof value === "string" && RELATIVE_TIME.exec(value);
  if (!match) return value;
  const [, anchor, offsets] = match;
  const isToday = anchor.toLowerCase() === "today";
  let time = isToday ? now - now % DAY_MS : now;
  const unparsed = offsets.replace(OFFSET, (_, sign, count, unit) => {
    time += Number(sign + count) * UNIT_MS[unit];
    return "";
  });
  const text = new Date(time).toJSON();
  if (unparsed !== "" || !/^\d{4}-/.test(text ?? "")) {
    throw new CoercionError(
      'is not a valid relative time; write one such as "now+5m" or "today-30d", with s, m (minutes), h, d or w',
    );
  }
  return type.timeResolution === "day" || (isToday && time % DAY_MS === 0) ? text.slice(0, 10) : text;
}
