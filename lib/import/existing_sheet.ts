/** Matches a table's headers to the columns of an existing sheet, and adapts the columns that import created. */
import { formatValue, formatValueList, KardexError } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import { createColumnName } from "../store/catalog/identifiers.ts";
import { type Column, COLUMN_DEFAULTS, type Sheet } from "../store/catalog/sheet.ts";
import type { ColumnSpec } from "../store/sheets/column_spec.ts";
import { getColumnNames, matchNames } from "../store/sheets/sheet_context.ts";
import { resolveCurrency } from "../tabular/file_numbers.ts";
import { countDateNumbers } from "../tabular/inference/column_type.ts";
import type { OccurrenceCounter } from "../tabular/inference/profile.ts";
import { type ColumnType, getColumnType, type TypeName } from "../values/mod.ts";
import { isMarkOfCurrency } from "../values/parsing/currencies.ts";
import { getAddedColumnLabel, toColumnNames } from "./column_names.ts";
import { describeSource, describeTextColumn } from "./new_sheet.ts";
import type { ColumnMapping } from "./row_conversion.ts";
import type { SourceColumn } from "./source_columns.ts";

/** A change that the import makes before it appends. Without `columnId`, it adds a column. */
export interface SchemaChange {
  columnId?: number;
  spec: ColumnSpec;
}

export interface AppendMapping {
  /** The sheet's columns after `changes`. */
  columns: Column[];
  mappings: (ColumnMapping | undefined)[];
  changes: SchemaChange[];
  warnings: string[];
}

const MAX_LISTED_HEADERS = 100;

/** Returns the column of `sheet` for each of `sources` that has one. Throws if a header of the file has none. */
export function matchColumns(
  sheet: Sheet,
  sources: SourceColumn[],
  hasHeader: boolean,
): Map<SourceColumn, Column> {
  const { columns } = sheet;
  const cellSources = sources.filter(({ origin }) => origin === "cells");
  const isPositional = !hasHeader && !cellSources.some(({ label }) => findColumn(columns, label));
  // Import adds columns after those of the file.
  const positional = columns.filter((column) => !isTextColumn(column, columns));
  if (isPositional && cellSources.length !== columns.length && cellSources.length !== positional.length) {
    throw new KardexError(
      "validation",
      `The file has no header and ${cellSources.length} columns, but sheet ${formatValue(sheet.name)} has ` +
        `${columns.length}: ${formatValueList(columns.map(({ name }) => name))}. ` +
        'Add a header row, or set columns, such as {"column_1": "date"}.',
      { reason: "column_count_mismatch" },
    );
  }

  const sourcesByColumn = new Map<Column, SourceColumn>();
  const unmatched: string[] = [];
  sources.forEach((source, index) => {
    const column = isPositional && source.origin === "cells"
      ? (cellSources.length === columns.length ? columns : positional)[index]
      : findColumnByHeader(columns, source.label);
    const other = column && sourcesByColumn.getOrInsert(column, source);
    // A sheet need not have the columns that import derives from section headers and annotations.
    if (source.origin !== "cells") return;
    if (!column) unmatched.push(source.label);
    else if (other !== source) {
      throw new KardexError(
        "validation",
        `The headers ${formatValue(other!.label)} and ${formatValue(source.label)} both match column ` +
          `${formatValue(column.name)}. Map one to another column or to null in columns.`,
        { reason: "column_given_twice", column: column.name },
      );
    }
  });
  if (unmatched.length > 0) {
    throw createUnmatchedError(sheet, unmatched, columns.filter((column) => !sourcesByColumn.has(column)));
  }
  return new Map(sourcesByColumn.entries().map(([column, source]) => [source, column]));
}

/**
 * Maps `sources` to the columns of `sheet` that `matches` gives. Columns whose type import chose are adapted to the
 * file, and declared ones never are. `emptyColumnIds` are those of the pending columns that still have no value.
 */
export function mapColumns(
  sheet: Sheet,
  sources: readonly SourceColumn[],
  matches: ReadonlyMap<SourceColumn, Column>,
  emptyColumnIds: ReadonlySet<number>,
  declaredTypes: ReadonlyMap<number, TypeName>,
): AppendMapping {
  const columns = [...sheet.columns];
  const result: AppendMapping = {
    columns,
    mappings: columns.map(() => undefined),
    changes: [],
    warnings: [],
  };
  const usedColumns = new Set(matches.values());

  function addColumn(label: string, spec: Omit<ColumnSpec, "name">, mapping: ColumnMapping): void {
    const name = createColumnName(label, new Set(columns.map(({ name }) => name.toLowerCase())));
    columns.push({ ...COLUMN_DEFAULTS, id: columns.at(-1)!.id + 1, name, label, type: "text" });
    result.mappings.push(mapping);
    result.changes.push({ spec: { ...spec, name: label } });
    result.warnings.push(`Added column ${formatValue(name)} to the sheet.`);
  }

  for (const source of sources) {
    const matched = matches.get(source);
    if (!matched) {
      const annotated = sources.find((other) => other.origin === "cells" && other.column === source.column);
      if (annotated && matches.get(annotated)?.typeOrigin) {
        addColumn(source.label, describeSource(source), { source, part: "all" });
      } else if (annotated) {
        result.warnings.push(
          `The file's ${source.origin}s were not imported. To keep them, add a column ${
            formatValue(source.label)
          }.`,
        );
      }
      continue;
    }

    const index = sheet.columns.indexOf(matched);
    const spec = chooseTypeChange(
      matched,
      source,
      emptyColumnIds.has(matched.id),
      declaredTypes.get(matched.id),
    );
    if (spec) {
      columns[index] = {
        ...matched,
        type: spec.type,
        currency: spec.currency ?? null,
        typeOrigin: spec.typeOrigin ?? null,
      };
      result.changes.push({ columnId: matched.id, spec: { ...spec, name: matched.name } });
    }
    const column = columns[index];
    assertTableCurrency(source, column);
    if (column.type !== matched.type) {
      result.warnings.push(
        `Column ${formatValue(column.name)} changed from ${matched.type} to ${column.type}, to fit the file.`,
      );
    }
    if (column.currency && !matched.currency) {
      result.warnings.push(
        `Column ${formatValue(column.name)} now has the file's currency, ${column.currency}.`,
      );
    }

    const textLabel = getAddedColumnLabel(column.label ?? column.name, "text");
    const textIndex = sheet.columns.indexOf(
      findColumn(sheet.columns, textLabel) ??
        findColumn(sheet.columns, getAddedColumnLabel(source.label, "text"))!,
    );
    const textColumn: Column | undefined = sheet.columns[textIndex];
    const nonConforming = countNonConforming(source, getColumnType(column));
    const hasTextColumn = textColumn && getColumnType(textColumn).isFreeText && !usedColumns.has(textColumn);
    const needsTextColumn = !textColumn && column.typeOrigin !== null && nonConforming?.isMinority === true;
    const isSplit = nonConforming !== undefined && (hasTextColumn || needsTextColumn);
    result.mappings[index] = { source, part: isSplit ? "values" : "all" };
    const textMapping: ColumnMapping = { source, part: "text", valueType: column.type };
    if (isSplit && hasTextColumn) result.mappings[textIndex] = textMapping;
    else if (isSplit) addColumn(textLabel, describeTextColumn(source), textMapping);
  }
  return result;
}

/** Throws if the table names another currency for `source` than that of `column`. Its cells' symbols are checked later. */
function assertTableCurrency(source: SourceColumn, { name, currency }: Column): void {
  const { header, profile, currencySymbols: [symbol] } = source;
  if (!currency || !symbol || profile.currencySymbols.has(symbol) || isMarkOfCurrency(symbol, currency)) {
    return;
  }
  throw new KardexError(
    "validation",
    `The amounts under header ${formatValue(header)} are in ${symbol}, but the currency of column ` +
      `${
        formatValue(name)
      } is ${currency}. Convert them first, or map the header to another column in columns.`,
    { reason: "currency_mismatch", column: name },
  );
}

/**
 * Returns the new type of `column`: that of its first values if it is pending or, if it was inferred, a wider one or
 * one with the first currency that a file names.
 */
function chooseTypeChange(
  column: Column,
  source: SourceColumn,
  isEmpty: boolean,
  declaredType: TypeName | undefined,
): (Omit<ColumnSpec, "name"> & { type: TypeName }) | undefined {
  const spec = describeSource(source, isEmpty ? declaredType : undefined);
  if (isEmpty) {
    return spec.typeOrigin === "pending"
      ? undefined
      : { ...spec, description: column.description ?? spec.description };
  }
  if (column.typeOrigin !== "inferred" || declaredType) return undefined;
  const [current, next] = [getColumnType(column), getColumnType(spec)];
  const currency = current.isNumeric && !column.currency && resolveCurrency(source.currencySymbols);
  if (currency) return { type: "number", currency, typeOrigin: "inferred" };
  const gainsFractions = current.storage === "integer" && next.isNumeric && next.storage !== "integer";
  const gainsTimes = current.timeResolution === "day" && next.timeResolution === "millisecond";
  return gainsFractions || gainsTimes ? { type: spec.type, typeOrigin: "inferred" } : undefined;
}

/**
 * Counts the cells of `source` that are not values of `type`, with the `counters` that have examples of them. Returns
 * undefined if `type` has no text column. `isMinority` means that there is text to keep, in at most half of the cells.
 */
export function countNonConforming(
  { profile, label }: SourceColumn,
  { cellParser }: ColumnType,
): { count: number; counters: OccurrenceCounter[]; noun: string; isMinority: boolean } | undefined {
  const kinds: Partial<
    Record<typeof cellParser, [noun: string, counters: OccurrenceCounter[], extraCount: number]>
  > = {
    amount: ["number", [profile.numbers, profile.codes], 0],
    calendar: ["date", [profile.dates], countDateNumbers(profile, label)],
    elapsed_time: ["duration", [profile.durations], 0],
  };
  if (!kinds[cellParser]) return undefined;
  const [noun, conforming, extraCount] = kinds[cellParser];
  const sumCounts = (counters: OccurrenceCounter[]): number =>
    counters.reduce((sum, { count }) => sum + count, 0);
  const counters = profile.kinds.filter((counter) => !conforming.includes(counter));
  const count = sumCounts(counters) - extraCount;
  const hasText = count + (cellParser === "amount" ? profile.footnoted.count : 0) > 0;
  return { count, noun, counters, isMinority: hasText && count <= Math.max(1, sumCounts(profile.kinds) / 2) };
}

export function findColumn(columns: readonly Column[], label: string): Column | undefined {
  const [name] = toColumnNames([label]);
  const exact = columns.find((column) => getColumnNames(column).includes(label)) ??
    columns.find((column) => column.name === name);
  const matches = exact ? [exact] : matchNames(columns, label, getColumnNames);
  return matches.length === 1 ? matches[0] : undefined;
}

/** A header of several rows, such as "Amount / EUR", also matches by the label of one row. */
function findColumnByHeader(columns: readonly Column[], label: string): Column | undefined {
  return [label, ...label.split(" / ")].values().map((part) => findColumn(columns, part)).find(Boolean);
}

function isTextColumn({ label }: Column, columns: readonly Column[]): boolean {
  return columns.some((other) => label === getAddedColumnLabel(other.label ?? other.name, "text"));
}

/** `freeColumns` are those of `sheet` that no header matched, from which the suggestions come. */
function createUnmatchedError(
  sheet: Sheet,
  unmatched: string[],
  freeColumns: readonly Column[],
): KardexError {
  const names = freeColumns.map(({ name }) => name);
  const listed = unmatched.slice(0, MAX_LISTED_HEADERS);
  const suggestions = listed.map((header) => suggestSimilar(header, names));
  const descriptions = listed.map((header, index) =>
    `header ${formatValue(header)}${
      suggestions[index].length > 0 ? ` (did you mean ${formatValue(suggestions[index][0])}?)` : ""
    }`
  );
  const more = unmatched.length > listed.length ? ` and ${unmatched.length - listed.length} more` : "";
  const example = JSON.stringify({ [listed[0]]: suggestions[0][0] ?? null });
  return new KardexError(
    "not_found",
    `Sheet ${formatValue(sheet.name)} has no column for ${descriptions.join(", ")}${more}. ` +
      (names.length > 0 ? `Its unmatched columns: ${formatValueList(names)}. ` : "") +
      `Set columns to map each header to a column, or to null to drop it, such as ${example}; or use add_column.`,
    {
      reason: "unmatched_headers",
      suggestions: [...new Set(suggestions.flat())],
      data: {
        unmatched: listed,
        suggestions: Object.fromEntries(listed.map((header, index) => [header, suggestions[index]])),
      },
    },
  );
}
