import { forEachValueRanges } from "./rectangles.ts";
import type { Line } from "./sheet_text.ts";

/** In output order. */
export const VALUE_CLASSES = [
  "IntNum",
  "FloatNum",
  "ScientificNum",
  "PercentageNum",
  "CurrencyData",
  "DateData",
  "TimeData",
  "YearData",
  "EmailData",
  "Boolean",
  "Text",
] as const;
type ValueClass = (typeof VALUE_CLASSES)[number];

/** The first matching pattern wins. Only a year also matches a later pattern. */
const NUMERIC_PATTERNS: [ValueClass, RegExp][] = [
  ["YearData", /^(?:19|20)\d\d$/],
  ["IntNum", /^-?\d+$/],
  ["FloatNum", /^-?(?:\d+\.\d*|\.\d+)$/],
  ["DateData", /^(?:\d{4}-\d\d?-\d\d?|\d\d?([/-])\d\d?\1\d{2,4})$/],
  ["CurrencyData", /^-?[$€£¥]\d+(?:\.\d+)?$/],
  ["PercentageNum", /^-?\d+(?:\.\d+)?%$/],
  ["ScientificNum", /^-?\d+(?:\.\d+)?[eE][+-]?\d+$/],
  ["TimeData", /^\d\d?:\d\d(?::\d\d)?(?:\s?(?:AM|PM|am|pm))?$/],
];
const NUMERIC_START = /^[-\d.$€£¥]/;
const BOOLEAN = /^(?:true|false)$/i;
const EMAIL = /^[^\s@]+@[^\s@][^\s@.]*\.[^\s@]+$/;
const YEAR_HEADING = /\b(?:years?|yr|yyyy|fy|fiscal\s*years?)\b/i;

interface ColumnState {
  lastText?: string;
  /** Whether `lastText` matches YEAR_HEADING. Computed lazily. */
  hasYearHeading?: boolean;
  yearCount: number;
  hasIntegers: boolean;
  /** Year-like cells with no text above them, which are classified after the whole column is read. */
  undecided: [classes: string[], at: number][];
}

/** Lists the ranges of each value class, without the values: `IntNum: B2:B40,D7`. */
export function encodeFormatAggregation(rows: readonly Line[]): string {
  const groups = new Map<string, string>();
  forEachValueRanges(classifyRows(rows), ",", (name, ranges) => groups.set(name, ranges));
  return VALUE_CLASSES.filter((name) => groups.has(name))
    .map((name) => `${name}: ${groups.get(name)}`)
    .join("\n");
}

function classifyRows(rows: readonly Line[]): Line[] {
  const columns: ColumnState[] = [];
  const classified = rows.map(({ index, positions, values }) => {
    const classes: string[] = values.map(classifyValue);
    positions.forEach((columnIndex, position) => {
      const column = columns[columnIndex] ??= { yearCount: 0, hasIntegers: false, undecided: [] };
      if (classes[position] === "Text") {
        column.lastText = values[position];
        column.hasYearHeading = undefined;
      } else if (classes[position] === "IntNum") {
        column.hasIntegers = true;
      } else if (classes[position] === "YearData") {
        column.yearCount++;
        if (column.lastText === undefined) column.undecided.push([classes, position]);
        else if (!(column.hasYearHeading ??= YEAR_HEADING.test(column.lastText))) {
          classes[position] = "IntNum";
        }
      }
    });
    return { index, positions, values: classes };
  });
  columns.forEach(({ yearCount: years, hasIntegers, undecided }) => {
    if (years > 1 && !hasIntegers) return;
    for (const [classes, index] of undecided) classes[index] = "IntNum";
  });
  return classified;
}

function classifyValue(value: string): ValueClass {
  if (NUMERIC_START.test(value)) {
    for (const [name, pattern] of NUMERIC_PATTERNS) {
      if (pattern.test(value)) return name;
    }
  }
  if (BOOLEAN.test(value)) return "Boolean";
  return EMAIL.test(value) ? "EmailData" : "Text";
}
