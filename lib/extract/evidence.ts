/** Tests whether a value returned by the model occurs in a cell. */
import { type Cell, getCellText } from "../tabular/grid.ts";
import { normalize } from "../match/normalize.ts";
import {
  coerceValue,
  type ColumnType,
  getColumnType,
  type StoredValue,
  tryCoerce,
  type ValueRules,
} from "../values/mod.ts";
import type { Field } from "./fields.ts";
import type { ColumnFormat } from "./column_format.ts";

export interface Evidence {
  /** For text, the value exactly as written in the cell. */
  value: string | number;
  /** Whether the value is the entire cell rather than a substring. */
  whole: boolean;
}

const NUMBERS_IN_TEXT = /(?:(?<![\p{L}\p{N}])-)?\d+(?:[.,]\d+)*%?/gu;
const DATES_IN_TEXT = new RegExp(
  String.raw`(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}(?:st|nd|rd|th)?[ -]\p{L}{3,9}\.?,?[ -]\d{4}|` +
    String.raw`\p{L}{3,9}\.? \d{1,2}(?:st|nd|rd|th)?,? \d{4})(?:[T ]\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m)?)?`,
  "giu",
);
const DURATIONS_IN_TEXT = /\d+(?::\d\d){1,2}(?:\.\d+)?|(?:\d+(?:\.\d+)? ?[dhms]\p{L}* ?)+/giu;
/** A run of characters without spaces, brackets or trailing punctuation, such as an email address or a URL. */
const TOKENS_IN_TEXT = /(?<![^\s<>()"])[^\s<>()"]*[^\s<>()".,;:!?]/g;
/** Matches the substrings of a cell that may be a value. Null if only the whole cell counts. */
const SUBSTRING_PATTERNS: Record<ColumnType["cellParser"], RegExp | null> = {
  amount: NUMBERS_IN_TEXT,
  calendar: DATES_IN_TEXT,
  elapsed_time: DURATIONS_IN_TEXT,
  label: TOKENS_IN_TEXT,
  verbatim: null,
  primitive: null,
  document: null,
};
/** Excludes scripts written without spaces, so that any substring of their text counts as a word. */
const WORD_CHARACTER = /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{N}]/u;

/** Returns the values of `field` that `cell` can be parsed as: none if invalid, two if the date order is ambiguous. */
export function interpretCell(
  cell: Cell | undefined,
  field: Field,
  { decimal, dateOrders }: ColumnFormat,
): StoredValue[] {
  const { shape, isFreeText, timeResolution } = getColumnType(field);
  const text = getCellText(cell).trim();
  if (text === "" || shape === "document" || (typeof cell === "object" && cell.kind === "error")) return [];
  const parse = (input: unknown, rules: ValueRules): StoredValue[] =>
    dateOrders.flatMap((dateOrder) =>
      tryCoerce(() => coerceValue(input, rules, { decimal, dateOrder, allowPercent: true })) ?? []
    );
  if (timeResolution !== "day") {
    return [
      ...new Set(parse(typeof cell === "number" && !isFreeText ? cell : text, { ...field, scale: null })),
    ];
  }
  // A date's cell may include a time and an offset. Parse it as a datetime, and keep the local date.
  const localText = text.replace(/(?<=\d:\d\d(?:\.\d+)?) ?[+-]\d\d:?\d\d$/, "");
  return [...new Set(parse(localText, { type: "datetime" }).map((instant) => String(instant).slice(0, 10)))];
}

export function findEvidence(
  value: string | number,
  cell: Cell | undefined,
  field: Field,
  format: ColumnFormat,
): Evidence | undefined {
  const { isFreeText, isJudged, cellParser } = getColumnType(field);
  if (isFreeText) return findText(String(value), getCellText(cell).trim());
  const containsValue = (part: Cell | undefined): boolean =>
    interpretCell(part, field, format).some((interpretation) => isSameValue(value, interpretation, field));
  if (containsValue(cell)) return { value, whole: true };
  // Search substrings only if the whole cell does not parse: 1 must not match "1,200".
  if (typeof cell !== "string" || interpretCell(cell, field, format).length > 0) return undefined;
  const pattern = isJudged ? null : SUBSTRING_PATTERNS[cellParser];
  const parts: string[] = (pattern && cell.match(pattern)) ?? [];
  return parts.some(containsValue) ? { value, whole: false } : undefined;
}

function isSameValue(value: string | number, interpretation: StoredValue, { scale }: Field): boolean {
  if (typeof value !== "number" || typeof interpretation !== "number") return value === interpretation;
  const rounding = scale === null || scale === undefined ? 0 : 0.5 / 10 ** scale;
  const tolerance = Number.isInteger(interpretation) ? 0 : Math.abs(interpretation) * 1e-12;
  return Math.abs(value - interpretation) <= rounding + tolerance;
}

function findText(value: string, text: string): Evidence | undefined {
  if (text === "") return undefined;
  if (value === text || normalize(value) === normalize(text)) return { value: text, whole: true };
  const words = value.trim().split(/\s+/);
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+");
  for (const { 0: found, index } of text.matchAll(new RegExp(pattern, "giu"))) {
    const splitsWord = (position: number): boolean =>
      [text[position - 1], text[position]].every((c) => WORD_CHARACTER.test(c ?? ""));
    if (found && !splitsWord(index) && !splitsWord(index + found.length)) {
      return { value: found, whole: false };
    }
  }
  return undefined;
}
