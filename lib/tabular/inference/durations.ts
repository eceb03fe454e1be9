/** The text forms of durations in files. */
import { parseDuration } from "../../values/parsing/durations.ts";

/**
 * `two_fields` ("7:30") and `three_fields` ("7:30:00") may be times of day. `two_fields_elapsed` ("31:30") and
 * `elapsed` ("31:30:00", "2h 30m", "PT2H") cannot.
 */
export type DurationForm = "two_fields" | "three_fields" | "two_fields_elapsed" | "elapsed";

const CLOCK = /^(-?\d{1,6}):[0-5]\d(:[0-5]\d(?:\.\d{1,3})?)?$/;
/** A single "m", "s" or "d" is excluded, since it may be another unit. */
const WITH_UNITS =
  /^PT\d|^P\d+DT\d|^(?=\d).*(?:[\d ](?:h|hrs?|hours?|mins?|minutes?|secs?|seconds?)(?!\p{L})|\dm ?\d+s$)/u;

/** Returns the form of `text`, or undefined if it is not a duration. */
export function classifyDuration(text: string): DurationForm | undefined {
  const clock = CLOCK.exec(text);
  if (!clock) {
    return text.length < 40 && WITH_UNITS.test(text) && parseDuration(text) !== undefined
      ? "elapsed"
      : undefined;
  }
  const isElapsed = Number(clock[1]) > 24 || text[0] === "-";
  if (clock[2]) return isElapsed ? "elapsed" : "three_fields";
  return isElapsed ? "two_fields_elapsed" : "two_fields";
}

/** Returns `text` as h:mm:ss if it has two fields, which are h:mm or m:ss according to `firstField`. */
export function expandClock(text: string, firstField: "hours" | "minutes"): string {
  const [, sign, first, second] = /^(-?)(\d+):(\d\d)$/.exec(text) ?? [];
  if (first === undefined) return text;
  return firstField === "hours" ? `${text}:00` : `${sign}${Number(first) * 60 + Number(second)}s`;
}
