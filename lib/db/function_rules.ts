/** Constants that the SQLite and PostgreSQL implementations of kardex's SQL functions share. */

/** A double represents every decimal of up to this many significant digits, so `round` takes such a value as exact. */
export const DECIMAL_DIGITS = 15;

/**
 * A value with more digits is a result of binary arithmetic, and a subtraction can make its error much larger than its
 * last digit: 1000.005 - 1000 is 0.004999999999995453. `round(x, places)` first rounds such a value to
 * `places + GUARD_PLACES`.
 */
export const GUARD_PLACES = 8;

/** The `places` argument of `round` is clamped to plus or minus this. */
export const MAX_ROUND_PLACES = 100;

/** The input of the date functions: an ISO 8601 date, optionally with a time and an offset. */
export const ISO_TIME_PATTERN =
  /^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)?)?$/;

/** A sum with a larger operand is NULL, since it could overflow. */
export const MAX_ADDEND = 1e307;

/** Each of these follows the rejected value in an error message. */
export const INVALID_DATE_ADVICE = "is not a date. Use the form 2026-09-30 or 2026-09-30T14:00:00Z.";
export const INVALID_ZONE_ADVICE = "is not a time zone. Use UTC or an IANA name such as Europe/Paris.";
export const INVALID_PERCENTILE_ADVICE =
  "is not a valid p for percentile(x, p). Use a fraction from 0 to 1, or a percentage above 1 and up to 100.";
