/** The counterparts of `sqlite/functions/dates.ts`, and of SQLite's `datetime()`. They require the time zone UTC. */
import { TIME_ZONE_PATTERN } from "../../../values/parsing/time_zones.ts";
import { INVALID_DATE_ADVICE, INVALID_ZONE_ADVICE, ISO_TIME_PATTERN } from "../../function_rules.ts";
import { buildRaise, defineFunction, defineProceduralFunction } from "./define.ts";
import { quoteLiteral } from "../../quoting.ts";

const ISO_TIME = quoteLiteral(ISO_TIME_PATTERN.source);
const STORED_FORMAT = `'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'`;
const PERIOD_FORMATS = { quarter: 'YYYY-"Q"Q', month: "YYYY-MM", week: 'IYYY-"W"IW', day: "YYYY-MM-DD" };
const MODIFIER_ADVICE =
  "is not a supported modifier. Use an offset such as '-30 days', or 'start of day', 'start of month' or 'start of year'.";

export function buildDateRoutines(): string[] {
  const parameters = "t text, zone text DEFAULT 'UTC'";
  return [
    defineProceduralFunction(
      "_timestamp(t text)",
      "timestamp",
      `BEGIN
        IF t !~ ${ISO_TIME} THEN ${buildRaise("invalid_date", "t", INVALID_DATE_ADVICE)} END IF;
        RETURN t::timestamptz AT TIME ZONE 'UTC';
      END`,
    ),
    defineProceduralFunction(
      "_local_time(t text, zone text)",
      "timestamp",
      `BEGIN
        IF zone !~ ${quoteLiteral(TIME_ZONE_PATTERN.source)} THEN
          ${buildRaise("invalid_time_zone", "zone", INVALID_ZONE_ADVICE)}
        END IF;
        IF length(t) = 10 THEN RETURN _timestamp(t); END IF;
        RETURN _timestamp(t) AT TIME ZONE 'UTC' AT TIME ZONE zone;
      END`,
    ),
    defineFunction(`year(${parameters})`, "bigint", "date_part('year', _local_time(t, zone))::bigint"),
    ...Object.entries(PERIOD_FORMATS).map(([name, format]) =>
      defineFunction(`${name}(${parameters})`, "text", `to_char(_local_time(t, zone), '${format}')`)
    ),
    defineFunction(
      "days_between(start_time text, end_time text)",
      "bigint",
      "(_timestamp(end_time)::date - _timestamp(start_time)::date)::bigint",
    ),
    defineProceduralFunction(
      "add_days(t text, day_count float8)",
      "text",
      `DECLARE
        original CONSTANT timestamp := _timestamp(t);
      BEGIN
        IF trunc(day_count) NOT BETWEEN date '0001-01-01' - original::date AND date '9999-12-31' - original::date THEN
          RETURN NULL;
        END IF;
        RETURN to_char(original + trunc(day_count) * interval '1 day',
          CASE WHEN length(t) = 10 THEN 'YYYY-MM-DD' ELSE ${STORED_FORMAT} END);
      END`,
    ),
    defineFunction(
      "_instant(t text)",
      "text",
      `CASE WHEN t ~ ${ISO_TIME} THEN to_char(_timestamp(t), ${STORED_FORMAT}) ELSE t END`,
    ),
    defineDatetimeFunction(),
    defineFunction(
      "date(t text, VARIADIC modifiers text[])",
      "text",
      "left(datetime(t, VARIADIC modifiers), 10)",
    ),
  ];
}

/** As in SQLite, a day that the shifted month lacks overflows into the next month. */
function defineDatetimeFunction(): string {
  return defineProceduralFunction(
    "datetime(t text, VARIADIC modifiers text[] DEFAULT '{}')",
    "text",
    `DECLARE
      shifted timestamp := CASE WHEN lower(t) = 'now' THEN now() AT TIME ZONE 'UTC' ELSE _timestamp(t) END;
      modifier text;
    BEGIN
      FOREACH modifier IN ARRAY modifiers LOOP
        IF modifier IS NULL THEN
          RETURN NULL;
        ELSIF modifier ~* '^[+-]?[0-9.]+ +(second|minute|hour|day|month|year)s?$' THEN
          shifted := date_trunc('month', shifted) + modifier::interval + (shifted - date_trunc('month', shifted));
        ELSIF modifier ~* '^start of (day|month|year)$' THEN
          shifted := date_trunc(substr(modifier, 10), shifted);
        ELSIF modifier !~* '^(utc|subsec|subsecond)$' THEN
          ${buildRaise("invalid_date_modifier", "modifier", MODIFIER_ADVICE)}
        END IF;
      END LOOP;
      RETURN to_char(shifted, ${STORED_FORMAT});
    END`,
  );
}
