/** Reports the decisions that import made about a table, and refuses columns that are ambiguous. */
import { formatCount, formatValue, formatValueList, KardexError } from "../errors.ts";
import type { Column } from "../store/catalog/sheet.ts";
import type { RequestContext } from "../store/context.ts";
import { type ImportOption, withDetails } from "../store/warning_details.ts";
import { countNonEmptyCells } from "../tabular/detection/cells.ts";
import type { SkipReason } from "../tabular/detection/tables.ts";
import { describeNonConforming } from "../tabular/inference/column_type.ts";
import { type ColumnType, getColumnType } from "../values/mod.ts";
import { isCurrencyCode } from "../values/parsing/currencies.ts";
import { FIRST_SHORT_YEAR } from "../values/parsing/dates.ts";
import { countNonConforming } from "./existing_sheet.ts";
import type { TableMapping } from "./row_conversion.ts";
import type { SourceColumn } from "./source_columns.ts";

/** A column of the sheet with its source. */
interface MappedColumn extends SourceColumn {
  /** The column's name, quoted. */
  name: string;
  type: ColumnType;
  isInferred: boolean;
  /** Whether any column of the table has negative amounts. */
  hasNegativeAmounts: boolean;
  /** The column that keeps the cells which are not plain values. */
  textColumn: Column | undefined;
}

/** The start of a warning, a function that describes each column to which it applies, and any option that overrides it. */
type ColumnWarning = [
  opening: string,
  describe: (column: MappedColumn) => string | false | null | undefined,
  remedy?: { option: ImportOption; describeValue?: (column: MappedColumn) => string },
];

const MAX_LISTED_COLUMNS = 8;
/** The two words, in alphabetical order, with which a bank's column tells debits from credits. */
const SIDE_PAIR =
  /^(?:cr(?:[eé]dito?)?,d(?:[rb]|[eé]bito?)|crdt,dbit|h(?:aben)?,s(?:oll)?|af,bij|支出,收入)$/i;

const COLUMN_WARNINGS: ColumnWarning[] = [
  [
    "",
    ({ name, inferred: { reason }, isInferred }) =>
      isInferred && reason && `Column ${name} is text, because ${reason}`,
  ],
  ["Sums leave out what is not a number: ", (column) => column.type.isNumeric && describeTextCells(column)],
  [
    "Filters and sorts leave out what is not a value: ",
    (column) => !column.type.isNumeric && describeTextCells(column),
  ],
  [
    "Numbers were read without their marks, and are kept whole in an added column: ",
    ({ name, type, textColumn, profile: { footnoted } }) =>
      type.isNumeric && textColumn && footnoted.count > 0 &&
      `${footnoted.count} such as ${formatValue(footnoted.example)} in ${name}`,
  ],
  [
    "The rows are in several currencies, so group any sum by ",
    ({ name, profile: { distinctWords } }) =>
      distinctWords.size > 1 && distinctWords.values().every(isCurrencyCode) &&
      `${name} (${[...distinctWords].join(", ")})`,
  ],
  [
    "No amount is negative, so debits and credits have the same sign. Group any sum by ",
    ({ name, profile: { distinctWords }, hasNegativeAmounts }) =>
      !hasNegativeAmounts && SIDE_PAIR.test([...distinctWords].sort().join()) && name,
  ],
  ["", describeAssumedDecimal, {
    option: "decimal",
    describeValue: ({ decimal }) => ` to "${decimal.value === "." ? "," : "."}"`,
  }],
  [
    "Amounts marked as debits (Dr) or credits (Cr) were given signs: ",
    ({ name, type, columnFormat, sideMarkers }) => {
      const { negativeSide } = sideMarkers ?? columnFormat;
      return type.isNumeric && negativeSide && `${negativeSide} is negative in ${name}`;
    },
  ],
  ["", describeDateNumbers],
  ["", describeAssumedDates, { option: "date_order" }],
  [
    `Two-digit years were read as ${FIRST_SHORT_YEAR} to ${FIRST_SHORT_YEAR + 99}: `,
    ({ name, type, profile: { shortYears } }) =>
      type.timeResolution && shortYears.count > 0 && `${formatValue(shortYears.example)} in ${name}`,
  ],
  [
    "Durations of two fields were read as ",
    ({ name, type, clockField: { basis, value } }) =>
      type.cellParser === "elapsed_time" && basis === "assumed" &&
      `${value === "hours" ? "h:mm" : "m:ss"} in ${name}`,
  ],
  [
    "Error cells were left empty: ",
    ({ name, profile: { errors } }) =>
      errors.count > 0 &&
      `${errors.count} in ${name}, such as ${errors.example} in row ${errors.rowIndex + 1}`,
  ],
  [
    "Marks for missing values were left empty: ",
    ({ name, type, profile: { nullMarkers } }) =>
      !["verbatim", "label", "document"].includes(type.cellParser) && nullMarkers.count > 0 &&
      `${nullMarkers.count} such as ${formatValue(nullMarkers.example)} in ${name}`,
  ],
  [
    "These columns held formulas. Only their values were imported, which will not follow edits: ",
    ({ name, profile }) => profile.formulaCount > 0 && name,
  ],
  [
    "Kept in added columns: ",
    ({ name, origin }) => origin !== "cells" && origin !== "section" && `${origin}s in ${name}`,
  ],
];

/** Throws if a date or number column, which cannot fall back to text, has cells that are valid in two formats. */
export function assertUnambiguous({ columns, mappings }: TableMapping): void {
  columns.forEach((column, index) => {
    if (!mappings[index]) return;
    const { profile, dateOrder, decimal, label } = mappings[index].source;
    const type = getColumnType(column);
    const createError = (reason: string, problem: string): KardexError =>
      new KardexError("validation", `Column ${formatValue(label)} ${problem}.`, {
        reason,
        column: column.name,
      });
    if (type.timeResolution && dateOrder.basis === "unknown") {
      const { example, rowIndex } = profile.ambiguousDates;
      throw profile.orders?.length === 0
        ? createError(
          "mixed_date_orders",
          "mixes day-first and month-first dates, so no date_order fits. Use one format",
        )
        : createError(
          "ambiguous_date_order",
          `has dates such as ${formatValue(example)} in row ${
            rowIndex + 1
          }, which are valid both day-first and ` +
            'month-first. Set date_order to "dmy" or "mdy"',
        );
    }
    if (type.isNumeric && decimal.basis === "unknown") {
      const { example, rowIndex } = profile.ambiguousNumbers;
      throw createError(
        "ambiguous_decimal_mark",
        `mixes decimal points and commas, so ${formatValue(example)} in row ${
          rowIndex + 1
        } is ambiguous. Use one format`,
      );
    }
  });
}

/** `isInferred` tells whether a column's type was inferred from this file. */
export function buildWarnings(
  request: RequestContext,
  table: TableMapping,
  isInferred: (column: Column) => boolean,
): string[] {
  const { columns, mappings } = table;
  const textColumns = new Map(
    mappings.flatMap((mapping, index) => mapping?.part === "text" ? [[mapping.source, columns[index]]] : []),
  );
  const hasNegativeAmounts = mappings.some((mapping) =>
    mapping?.source.profile.hasNegatives || mapping?.source.sideMarkers
  );
  const mapped = columns.flatMap((column, index): MappedColumn[] => {
    const mapping = mappings[index];
    if (!mapping || mapping.part === "text") return [];
    const { source } = mapping;
    const [name, type] = [formatValue(column.name), getColumnType(column)];
    return [{
      ...source,
      name,
      type,
      isInferred: isInferred(column),
      hasNegativeAmounts,
      textColumn: textColumns.get(source),
    }];
  });
  const columnWarnings = COLUMN_WARNINGS.flatMap(([opening, describe, remedy]) => {
    const affected = mapped.filter(describe);
    if (affected.length === 0) return [];
    const moreCount = affected.length - MAX_LISTED_COLUMNS;
    const more = moreCount > 0 ? `; and ${formatCount(moreCount, "more column")}` : "";
    const listColumns = (format: typeof describe): string =>
      `${opening}${affected.slice(0, MAX_LISTED_COLUMNS).map(format).join("; ")}${more}`;
    const finding = listColumns(describe);
    if (!remedy) return `${finding}.`;
    const { option, describeValue } = remedy;
    const text = listColumns((column) =>
      `${describe(column)} (otherwise set ${option}${describeValue?.(column) ?? ""})`
    );
    return withDetails(request, `${text}.`, { reason: "import_option", finding, option });
  });
  return [...buildLayoutWarnings(request, table), ...table.detected.warnings ?? [], ...columnWarnings];
}

function buildLayoutWarnings(
  request: RequestContext,
  { detected: { table }, columns, mappings }: TableMapping,
): string[] {
  const warnings: string[] = [];
  const warnOfRows = (opening: string, indexes: number[], closing = ""): void => {
    if (indexes.length > 0) warnings.push(`${opening}: ${formatRows(indexes)}.${closing}`);
  };
  const getSkippedBelowHeader = (...reasons: SkipReason[]): number[] =>
    table.skipped.filter(({ reason, index }) => index > table.range.top && reasons.includes(reason)).map((
      { index },
    ) => index);

  const warnOfHeader = (finding: string, condition: string): void => {
    const details = { reason: "import_option", finding, option: "header_rows", value: 1 } as const;
    warnings.push(withDetails(request, `${finding}. If ${condition}, set header_rows to 1.`, details));
  };

  const [top, ...lower] = table.headerRows;
  if (!top) {
    warnOfHeader(`No header was found, so row ${table.range.top + 1} is a record`, "it is the header");
  } else if (top.index === 0 && top.fieldCount === countNonEmptyCells(top) && lower.length > 0) {
    warnOfHeader(
      `Read as part of the header: ${formatRows(lower.map(({ index }) => index))}`,
      "they are records",
    );
  }
  warnOfRows("Left out as totals", getSkippedBelowHeader("total", "summary line"));
  // In a table of only text, a record may equal the header.
  if (table.sectionLabels.length === 0 && columns.every((column) => getColumnType(column).isFreeText)) {
    warnOfRows("Left out as repeats of the header", getSkippedBelowHeader("repeated header"));
  }
  warnOfRows(
    "Left out as notes",
    getSkippedBelowHeader("title or note", "ruling line", "column description"),
  );
  warnOfRows(
    "Imported as records, though they look like totals",
    table.keptTotals,
    " If they are totals, sums will count them twice.",
  );
  if (table.doubledTotal !== undefined) {
    warnings.push(
      `The records add up to twice the total in row ${
        table.doubledTotal + 1
      }, so some are subtotals of others. ` +
        "Leave those out of sums.",
    );
  }
  warnOfRows("Imported as records, though worded like notes", table.keptNotes);
  const extraIndex = mappings.findIndex((mapping) =>
    mapping?.source.columnFormat.format === "csv" && mapping.source.column! >= table.labels.length &&
    !mappings.some((other) => other?.source.sideMarkers?.column === mapping.source.column)
  );
  if (top && extraIndex >= 0) {
    warnings.push(
      `Some rows have more fields than the header, kept in ${formatValue(columns[extraIndex].name)}. ` +
        "If a value has the delimiter without quotes, the fields after it are in the wrong columns.",
    );
  }
  return warnings;
}

function formatRows(indexes: number[]): string {
  return `${indexes.length === 1 ? "row" : "rows"} ${formatValueList(indexes.map((index) => index + 1))}`;
}

function describeTextCells(column: MappedColumn): string | undefined {
  const { count = 0, counters = [], noun = "" } = countNonConforming(column, column.type) ?? {};
  if (!column.textColumn || count <= 0) return undefined;
  const cells = describeNonConforming(count, counters, column.type.timeResolution ? "plain date" : noun);
  return `${column.name} has ${cells}, kept in ${formatValue(column.textColumn.name)}`;
}

function describeAssumedDecimal({ name, type, decimal, profile }: MappedColumn): string | undefined {
  if (!type.isNumeric || decimal.basis !== "assumed") return undefined;
  const { example } = profile.ambiguousNumbers;
  const role = example.includes(decimal.value!) ? "a decimal mark" : "a thousands mark";
  return `In ${name}, ${formatValue(example)} was read with ${role}`;
}

function describeDateNumbers({ name, type, profile }: MappedColumn): string | undefined {
  const numberCount = profile.serials + profile.compactDates;
  if (!type.timeResolution || numberCount === 0) return undefined;
  return `In ${name}, ${formatCount(numberCount, "unformatted number")} became dates`;
}

function describeAssumedDates({ name, type, dateOrder, profile }: MappedColumn): string | undefined {
  if (!type.timeResolution || dateOrder.basis !== "assumed") return undefined;
  const example = formatValue(profile.ambiguousDates.example || profile.shortYears.example);
  return `In ${name}, ${example} was read as ${dateOrder.value}`;
}
