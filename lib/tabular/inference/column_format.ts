/** Chooses how a column writes numbers, dates and durations, from its own cells or else from the table's other columns. */
import type { DateOrder, DecimalMark } from "../../values/mod.ts";
import type { AccountSide } from "../file_numbers.ts";
import type { ColumnProfile } from "./profile.ts";

/** The caller's arguments about the file. */
export interface FormatOverrides {
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
}

export interface FormatChoice<T> {
  /** If undefined, each cell is parsed on its own. */
  value?: T;
  /** `assumed` is the usual convention, and gets a warning. With `unknown`, no choice is safe. */
  basis: "shown" | "assumed" | "unknown";
}

const HOURS_LABEL = /hours?|hrs?\b|h+:mm|worked|overtime|stunden|arbeitszeit|heures|horas|\buren\b|\bore\b/i;
const MINUTES_LABEL = /\bmin|m+:ss|pace|\blap|length|track|song/i;

export function chooseDecimal(
  profile: ColumnProfile,
  otherProfiles: readonly ColumnProfile[],
  { decimal }: FormatOverrides,
  delimiter?: string,
): FormatChoice<DecimalMark> {
  const { decimalPoints, decimalCommas, ambiguousNumbers, digitStrings, ambiguousEndsInZero } = profile;
  const own = getObservedDecimal(profile);
  if (own) return { value: own, basis: "shown" };
  if (decimalPoints > 0 && decimalCommas > 0) {
    return { basis: ambiguousNumbers.count > 0 ? "unknown" : "shown" };
  }
  if (decimal || ambiguousNumbers.count === 0) return { value: decimal, basis: "shown" };

  const hasDot = ambiguousNumbers.example.includes(".");
  const others = new Set(otherProfiles.flatMap((other) => getObservedDecimal(other) ?? []));
  const isGrouped = digitStrings > 0 && ambiguousEndsInZero;
  // Locales with a decimal comma delimit fields with semicolons, and many write dates with dots.
  const hasDottedDates = otherProfiles.some(({ orders, undottedDates }) => orders && undottedDates === 0);
  const localeSigns = [delimiter === ";", hasDottedDates, profile.currencySymbols.has("€") && hasDot].filter(
    Boolean,
  );
  const suggestsComma = others.has(",") || (delimiter === ";" && others.size === 0);
  if (isGrouped && !hasDot && !suggestsComma) return { value: ".", basis: "shown" };
  if (others.size === 1) return { value: [...others][0], basis: "shown" };
  return { value: (isGrouped && hasDot) || localeSigns.length > 1 ? "," : ".", basis: "assumed" };
}

function getObservedDecimal({ decimalPoints, decimalCommas }: ColumnProfile): DecimalMark | undefined {
  if (decimalPoints > 0 === decimalCommas > 0) return undefined;
  return decimalPoints > 0 ? "." : ",";
}

/**
 * Returns the side that is negative, given the counts of marked amounts in `sides`. Debits are, except on a card
 * statement, where only credits are marked. Returns undefined if no amount is marked, or the unmarked ones have no side.
 */
export function chooseNegativeSide(
  profile: ColumnProfile,
  sides: Record<AccountSide, number> = profile.sides,
): AccountSide | undefined {
  const markedCount = sides.Dr + sides.Cr;
  if (markedCount === 0 || profile.hasNegatives) return undefined;
  if (markedCount + profile.zeros >= profile.numbers.count || sides.Cr === 0) return "Dr";
  return sides.Dr === 0 ? "Cr" : undefined;
}

export function chooseDateOrder(
  profile: ColumnProfile,
  otherProfiles: readonly ColumnProfile[],
  { dateOrder }: FormatOverrides,
): FormatChoice<DateOrder> {
  const { orders, ambiguousDates, shortYears, undottedDates } = profile;
  // Dates with a month name need no order, but the parser accepts a two-digit year only if it is given one.
  if (!orders) return { value: dateOrder ?? "dmy", basis: "shown" };
  if (dateOrder) return { value: dateOrder, basis: "shown" };
  if (orders.length === 0) return { basis: "unknown" };

  const yearLast = orders.filter((order) => order !== "ymd");
  if (yearLast.length === 0) return { value: "ymd", basis: "shown" };
  const basis = shortYears.count > 0 && orders.includes("ymd") ? "assumed" : "shown";
  if (yearLast.length === 1 || ambiguousDates.count === 0) return { value: yearLast[0], basis };

  const others = new Set(otherProfiles.flatMap((other) => getObservedOrder(other) ?? []));
  if (others.size === 1) return { value: [...others][0], basis };
  return undottedDates === 0 ? { value: "dmy", basis: "assumed" } : { basis: "unknown" };
}

function getObservedOrder({ orders, dates, words }: ColumnProfile): DateOrder | undefined {
  const yearLast = orders?.filter((order) => order !== "ymd") ?? [];
  return yearLast.length === 1 && dates.count > words.count ? yearLast[0] : undefined;
}

/** Chooses the first field of a duration such as "31:30". Spreadsheets read hours, but race times omit a zero hour. */
export function chooseClockField(
  { durationForms }: ColumnProfile,
  label: string,
): FormatChoice<"hours" | "minutes"> {
  const hasTwoFields = durationForms.has("two_fields") || durationForms.has("two_fields_elapsed");
  if (!hasTwoFields || HOURS_LABEL.test(label)) return { value: "hours", basis: "shown" };
  return {
    value: MINUTES_LABEL.test(label) || durationForms.has("three_fields") ? "minutes" : "hours",
    basis: "assumed",
  };
}
