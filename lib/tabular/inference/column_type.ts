/** Chooses a column's type from all of its cells. */
import { formatCount, formatValue } from "../../errors.ts";
import type { DateOrder, DecimalMark, TypeName } from "../../values/mod.ts";
import { resolveCurrency } from "../file_numbers.ts";
import { chooseNegativeSide, type FormatChoice } from "./column_format.ts";
import type { ColumnProfile, OccurrenceCounter } from "./profile.ts";

export interface Evidence {
  label: string;
  profile: ColumnProfile;
  decimal: FormatChoice<DecimalMark>;
  dateOrder: FormatChoice<DateOrder>;
  /** The file declares these strings to be text, so digits alone do not make them numbers. */
  stringsAreText: boolean;
}

export interface InferredType {
  type: TypeName;
  /** A few cells are not values of `type`, or have a note. Their text goes to an added column. */
  needsTextColumn?: boolean;
  /** Why a column that resembles another type is text. Continues "Column X is text, because". */
  reason?: string;
}

const CODE_LABEL =
  /(?:^|[^a-z])(?:zip|post(?:al)?[ _-]?code|postal|plz|(?:tele)?phone|mobile|fax|iban|ssn)(?:[^a-z]|code|$)/i;
/** Version 1.10 is not version 1.1, and sort code 20-11-05 is not a date. */
const VERSION_LABEL =
  /(?:^|[^a-z])(?:code|id|ver\.?|firmware)$|vers(?:i[oó]ne?|ão|ie)(?<!(?:con|di|in|a)version)(?:[^a-z]|$)/i;
/** Invoice numbers are often a year followed by a counter, and so resemble YYYYMMDD. */
const IDENTIFIER_LABEL =
  /(?:^|[^\p{L}])(?:id|no|n[°º]|num|code|key|ref|reference|invoice|order|batch|lot|sku|build|version)\.?$|(?:nr\.?|n[uú]m(?:ber|mer|[eé]ro)|#)$/iu;
const AGE_LABEL = /(?<!\p{L})(?:age|âge|alter|edad|età|leeftijd|ålder|alder)(?!\p{L})/iu;
const DATE_LABEL = /^(?!.*to[ _-]date)(?:.*[^a-z])?(?:date|datum|fecha)(?:[^a-z]|$)/i;
const DURATION_LABEL =
  /dura[tcçz]|durée|dauer|duur|elapsed|spent|worked|overtime|length|pace|\bhours\b|\bhrs\b|stunden|arbeitszeit|heures|horas/i;
const WITHHELD =
  /^(?:[a-zX]|np|[([].{1,12}[)\]]|[<>≤≥] ?[\d.,]+|[^\p{L}\d]+|[Ss]uppressed|[Ww]ithheld|[Nn]ot? \w+)$/u;
const TEXT: InferredType = { type: "text" };

export function inferType(input: Evidence): InferredType {
  const evidence = { ...input, label: splitCamelCase(input.label) };
  const { profile } = evidence;
  const { numbers, dates, durations, booleans, words, codes } = profile;
  const isJsonText = profile.jsonTexts > 0 && profile.jsonTexts === profile.nonEmptyCount &&
    !evidence.stringsAreText;
  if (profile.json > 0 || isJsonText) return { type: "json" };

  const valueCount = profile.kinds.reduce((sum, { count }) => sum + count, 0);
  const dateCount = dates.count + countDateNumbers(profile, input.label);
  if (dateCount * 2 > valueCount) return inferDate(evidence, dateCount, valueCount - dateCount);
  if (durations.count * 2 > valueCount) return inferDuration(evidence, valueCount - durations.count);
  if (codes.count > 0) {
    const mayBeAmounts = words.count === 0 && (profile.hasFractions || /[.,]/.test(codes.example));
    const cell = `${formatValue(codes.example)} in row ${codes.rowIndex + 1}`;
    return mayBeAmounts ? createTextResult(`${cell} would lose digits as a number`) : TEXT;
  }
  const isMostlyNumbers = numbers.count > 0 && numbers.count * 2 >= valueCount;
  if (isMostlyNumbers || isPartlyWithheld(profile)) return inferNumber(evidence, valueCount - numbers.count);
  if (profile.measures > 0 && profile.measures === words.count) {
    return createTextResult(`its numbers carry units, as ${formatValue(words.example)} does`);
  }
  return booleans.count === valueCount && isBoolean(evidence) ? { type: "boolean" } : TEXT;
}

/** Counts the numbers of the column with `label` that are dates: serials that lost their format, or YYYYMMDD. */
export function countDateNumbers(profile: ColumnProfile, label: string): number {
  const { numbers, serials, recentSerials, compactDates, storedDates } = profile;
  const words = splitCamelCase(label);
  if (profile.currencySymbols.size > 0) return 0;
  if (storedDates > 0 && storedDates * 4 >= serials) return serials + compactDates;
  if (DATE_LABEL.test(words)) return recentSerials === numbers.count ? recentSerials : compactDates;
  // Fewer than one in a thousand eight-digit numbers are dates, so a column of nothing else needs no label.
  return compactDates === numbers.count && !profile.hasFractions && !IDENTIFIER_LABEL.test(words)
    ? compactDates
    : 0;
}

function splitCamelCase(label: string): string {
  return label.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ");
}

/** Whether the column's words are the few markers, such as "x", "(D)" or "<5", that replace withheld figures. */
function isPartlyWithheld(
  { numbers, dates, durations, booleans, words, distinctWords }: ColumnProfile,
): boolean {
  return numbers.count > 2 && numbers.count * 9 > words.count &&
    dates.count + durations.count + booleans.count === 0 &&
    distinctWords.size <= 3 && [...distinctWords].every((word) => WITHHELD.test(word));
}

function inferDate(
  { label, profile, dateOrder }: Evidence,
  dateCount: number,
  otherCount: number,
): InferredType {
  if (profile.shortYears.count > 0 && VERSION_LABEL.test(label)) return TEXT;
  if (dateOrder.basis === "unknown") {
    return createTextResult(
      profile.orders?.length === 0
        ? "some of its dates are day-first and some month-first, so no date_order fits them all"
        : `its dates, such as ${formatValue(profile.ambiguousDates.example)}, are valid both day-first and ` +
          'month-first; import with date_order "dmy" or "mdy" to get dates',
    );
  }
  const hasTimes = profile.hasTimes || (dateCount > profile.dates.count && profile.hasFractions);
  return { type: hasTimes ? "datetime" : "date", needsTextColumn: otherCount > 0 };
}

/** Values such as "14:30" stay text unless something shows that they are not times of day. */
function inferDuration({ label, profile, stringsAreText }: Evidence, otherCount: number): InferredType {
  const forms = profile.durationForms;
  const isElapsed = forms.has("elapsed") || forms.has("two_fields_elapsed") || DURATION_LABEL.test(label);
  const isDeclaredText = stringsAreText && profile.formattedAsText > 0;
  return isElapsed && !isDeclaredText ? { type: "duration", needsTextColumn: otherCount > 0 } : TEXT;
}

function inferNumber(evidence: Evidence, otherCount: number): InferredType {
  const { profile, decimal } = evidence;
  const { numbers, words, footnoted, ambiguousNumbers } = profile;
  if (isIdentifierColumn(evidence)) return TEXT;
  const symbols = [...profile.currencySymbols];
  const reason = symbols.length > 1 && !resolveCurrency(symbols)
    ? `it mixes currencies (${symbols.join(", ")}), which cannot be added up`
    : findNumberProblem(evidence);
  if (reason) return createTextResult(reason);

  const ambiguousAreFractions = ambiguousNumbers.count > 0 &&
    ambiguousNumbers.example.includes(decimal.value ?? ".");
  const type = profile.hasFractions || ambiguousAreFractions ? "number" : "integer";
  const isAllDigits = profile.digitStrings === numbers.count;
  // Among integers, "12A" or "1984 (1902)" suggests codes rather than amounts.
  const resemblesCodes = isAllDigits && profile.wordsWithDigits > 0 && !/^[<>~≤≥]/.test(words.example);
  const hasFewOthers = otherCount <= Math.max(1, numbers.count / (isAllDigits ? 3 : 2)) && numbers.count > 1;
  if (otherCount === 0 || (hasFewOthers && !resemblesCodes) || isPartlyWithheld(profile)) {
    return { type, needsTextColumn: otherCount + footnoted.count > 0 };
  }
  const others = profile.kinds.filter((counter) => counter !== numbers);
  return createTextResult(`it has ${describeNonConforming(otherCount, others, "number")}`);
}

/** Whether the numbers are postal codes, phone numbers, IP addresses or versions. */
function isIdentifierColumn({ label, profile }: Evidence): boolean {
  const { numbers, phones, storedNumbers } = profile;
  const isAllDigits = profile.digitStrings === numbers.count;
  const resemblesAmounts = profile.hasNegatives || profile.hasFractions || profile.ambiguousNumbers.count > 0;
  const isSpaced = storedNumbers === 0 && !resemblesAmounts;
  const hasVersions = profile.hasInconsistentZeros && !profile.hasNegatives &&
    (profile.countsPastNine || [...profile.distinctWords].some((word) => /^\d+(?:\.\d+){2,}$/.test(word)));
  return ((isAllDigits || isSpaced || phones > 0) && CODE_LABEL.test(label)) ||
    (phones > 0 && !resemblesAmounts) ||
    (storedNumbers === 0 && !isAllDigits && VERSION_LABEL.test(label)) || hasVersions ||
    profile.ipAddresses === numbers.count;
}

/** Returns the reason why the column's numbers cannot be converted safely, if there is one. */
function findNumberProblem({ label, profile, decimal, stringsAreText }: Evidence): string | undefined {
  const { numbers, dashedIntegers, footnoted, percents, sides, sideLetters } = profile;
  if (dashedIntegers.count > 0 && (profile.wordsWithDigits > 0 || AGE_LABEL.test(label))) {
    return `${formatValue(dashedIntegers.example)} may be an open range and not a negative number`;
  }
  if (footnoted.count === numbers.count) {
    return `all its numbers are marked, as ${formatValue(footnoted.example)} is`;
  }
  if (profile.digitStrings === numbers.count && stringsAreText) {
    return "the file stores its digits as text; set `types` to get numbers";
  }
  if (percents > 0 && percents + profile.zeros + profile.storedNumbers < numbers.count) {
    return "it mixes percentages with plain numbers";
  }
  if (sideLetters.count > 0 && (sides.Dr === 0 || sides.Cr === 0)) {
    return `the letter in ${formatValue(sideLetters.example)} may be a unit or mark a debit or credit`;
  }
  if (sides.Dr + sides.Cr > 0 && !chooseNegativeSide(profile)) {
    return "only some of its amounts are marked Dr or Cr, so the sign of the others is not known";
  }
  if (decimal.basis !== "unknown") return undefined;
  return `it mixes decimal points and commas, so ${
    formatValue(profile.ambiguousNumbers.example)
  } reads two ways`;
}

/** A column of only "N" or "NO" may be a compass point or a country, so an affirmative word is required. */
function isBoolean(
  { profile: { booleans, booleanWords, storedBooleans }, stringsAreText }: Evidence,
): boolean {
  if (booleans.count === 0 || storedBooleans > 0 || stringsAreText) return storedBooleans > 0;
  const words = new Set(booleanWords.map((word) => word.toLowerCase()));
  return ["true", "false", "yes"].some((word) => words.has(word)) || (words.has("y") && words.size > 1);
}

function createTextResult(reason: string): InferredType {
  return { type: "text", reason };
}

/** Describes `count` cells that have no `expected` value, with the earliest example among `counters`. */
export function describeNonConforming(
  count: number,
  counters: OccurrenceCounter[],
  expected: string,
): string {
  const [first] = counters.filter((counter) => counter.count > 0).sort((a, b) => a.rowIndex - b.rowIndex);
  const example = first ? `, such as ${formatValue(first.example)} in row ${first.rowIndex + 1}` : "";
  return `${formatCount(count, "cell")} with no ${expected}${example}`;
}
