/** The columns of a table in a file: how each reads its cells, how they are formatted, and their inferred type. */
import { formatValue, KardexError } from "../errors.ts";
import { getCellLabel } from "../tabular/detection/cells.ts";
import type { TableSection } from "../tabular/detection/tables.ts";
import { type AccountSide, getHeaderCurrency, resolveCurrency } from "../tabular/file_numbers.ts";
import { unguardFormula } from "../tabular/formula_guard.ts";
import { ANNOTATION_KINDS, type AnnotationKind, type Cell, type GridRow } from "../tabular/grid.ts";
import {
  chooseClockField,
  chooseDateOrder,
  chooseDecimal,
  chooseNegativeSide,
  type FormatChoice,
  type FormatOverrides,
} from "../tabular/inference/column_format.ts";
import { type InferredType, inferType } from "../tabular/inference/column_type.ts";
import type { ColumnFormat } from "../tabular/inference/convert.ts";
import { ColumnProfile } from "../tabular/inference/profile.ts";
import type { Workbook } from "../tabular/workbook.ts";
import type { DateOrder, DecimalMark } from "../values/mod.ts";
import { isCurrencyCode } from "../values/parsing/currencies.ts";
import { deduplicateLabels, findByLabel, getAddedColumnLabel, isSameName } from "./column_names.ts";
import type { DetectedTable } from "./worksheet_profile.ts";

/** A column of the worksheet that has a header or a value. */
export interface FileColumn {
  /** Unique within the table. */
  label: string;
  column: number;
  profile: ColumnProfile;
}

export interface SourceColumn {
  /** The file's header, or the name that the `columns` argument gives it. */
  label: string;
  /** The file's header. Absent for a column that import derives. */
  header?: string;
  /** What the values are: the cells of `column`, their annotations, or section headers. */
  origin: "cells" | AnnotationKind | "section";
  /** The worksheet column. Absent for section headers. */
  column?: number;
  readCell(row: GridRow, section: TableSection): Cell | undefined;
  profile: ColumnProfile;
  inferred: InferredType;
  /** The symbols and codes that give the currency of the amounts, in their cells or elsewhere in the table. */
  currencySymbols: string[];
  columnFormat: ColumnFormat;
  decimal: FormatChoice<DecimalMark>;
  dateOrder: FormatChoice<DateOrder>;
  clockField: FormatChoice<"hours" | "minutes">;
  /** The worksheet column with this column's debit and credit markers, and the side and marker that are negative. */
  sideMarkers?: { column: number; negativeSide: AccountSide; negativeMarker: string };
}

export interface SourceOptions extends FormatOverrides {
  /** The `columns` argument. */
  renames?: Record<string, string | null>;
  /** The headers have been renamed already, so `renames` applies only to the columns that import derives. */
  hasRenamedHeaders?: boolean;
}

/** Single letters may mean something else, so they count only if both occur. */
const SIDE_MARKERS = [{ Dr: "DR", Cr: "CR" }, { Dr: "S", Cr: "H" }, { Dr: "D", Cr: "C" }];

export function listFileColumns({ table, profiles }: DetectedTable, { format }: Workbook): FileColumn[] {
  const columns: FileColumn[] = [];
  for (
    let column = table.range.left;
    column <= Math.max(table.range.right, table.labels.length - 1);
    column++
  ) {
    const label = table.labels[column] ?? "";
    const profile = profiles[column] ?? new ColumnProfile();
    if (label === "" && profile.isBlank && profile.annotationKinds.size === 0) continue;
    columns.push({ label: format === "csv" ? unguardFormula(label) : label, column, profile });
  }
  const labels = deduplicateLabels(columns.map(({ label }) => label));
  return columns.map((column, index) => ({ ...column, label: labels[index] }));
}

/** Returns the table's own columns, then those of its section headers, then those of its cells' annotations. */
export function getSourceColumns(
  detected: DetectedTable,
  workbook: Workbook,
  options: SourceOptions,
): SourceColumn[] {
  const { table } = detected;
  const { format, date1904, delimiter } = workbook;
  const fileColumns = listFileColumns(detected, workbook);
  const profiles = fileColumns.map(({ profile }) => profile);

  function describe(
    source: Pick<SourceColumn, "label" | "origin" | "column" | "readCell" | "profile">,
  ): SourceColumn {
    const { label, profile, column } = source;
    const decimal = chooseDecimal(profile, profiles, options, delimiter);
    const dateOrder = chooseDateOrder(profile, profiles, options);
    const clockField = chooseClockField(profile, label);
    const stringsAreText = format === "json" || profile.formattedAsText === profile.nonEmptyCount;
    const header = column === undefined ? undefined : table.headerRows.at(-1)?.cells[column];
    const columnFormat = {
      format,
      date1904,
      trim: profile.padded > 0 &&
        (table.skipped.length > 0 || (format === "csv" && isPadded(profile, header))),
      decimal: decimal.value,
      dateOrder: dateOrder.value,
      clockField: clockField.value,
      negativeSide: chooseNegativeSide(profile),
    };
    const inferred = inferType({ label, profile, decimal, dateOrder, stringsAreText });
    const currencySymbols = findCurrencySymbols(profile, label, profiles);
    return { ...source, inferred, currencySymbols, columnFormat, decimal, dateOrder, clockField };
  }

  const cellSources = fileColumns.map(({ label, column, profile }): SourceColumn => ({
    ...describe({ label, origin: "cells", column, profile, readCell: (row) => row.cells[column] }),
    header: label,
    sideMarkers: findSideMarkers(detected, column),
  }));
  const sectionSources = table.sectionLabels.map((label, index) => {
    const profile = new ColumnProfile();
    for (const { sectionValues, headerRows } of table.sections) {
      if (sectionValues[index] !== null) {
        profile.observe(sectionValues[index], headerRows[0]?.index ?? table.range.top);
      }
    }
    return describe({
      label,
      origin: "section",
      profile,
      readCell: (_row, section) => section.sectionValues[index] ?? undefined,
    });
  });
  // Annotation columns are named after their renamed column, and are dropped with it.
  const sources = options.hasRenamedHeaders
    ? uniquify([...cellSources, ...applyRenames(sectionSources, options.renames)])
    : applyRenames(uniquify([...cellSources, ...sectionSources]), options.renames);
  const annotationSources = sources.flatMap(({ label, column, profile }) =>
    ANNOTATION_KINDS.filter((kind) => profile.annotationKinds.has(kind)).map((kind) =>
      describe({
        label: getAddedColumnLabel(label, kind),
        origin: kind,
        column,
        profile: new ColumnProfile(),
        readCell: (row) =>
          row.annotations?.find((each) => each.kind === kind && each.column === column)?.text,
      })
    )
  );
  return uniquify([...sources, ...applyRenames(annotationSources, options.renames)]);
}

/**
 * Returns the currency symbols of the amounts with `profile`: those in their cells, or else the one in their `header`.
 * If the header or the table's column of currency codes tells which "$" or "¥" the cells mean, that is included.
 */
function findCurrencySymbols(
  profile: ColumnProfile,
  header: string,
  profiles: readonly ColumnProfile[],
): string[] {
  const symbols = [...profile.currencySymbols];
  const inHeader = profile.numbers.count > 0 && profile.percents === 0
    ? getHeaderCurrency(header)
    : undefined;
  if (symbols.length === 0) return inHeader ? [inHeader] : [];
  const codes = profiles.flatMap(({ distinctWords }) =>
    distinctWords.size === 1 ? [...distinctWords].filter(isCurrencyCode) : []
  );
  const hint = [inHeader ?? [], codes].flat().find((symbol) => resolveCurrency([symbol, ...symbols]));
  return hint ? [hint, ...symbols] : symbols;
}

/** Renames or drops those of `columns` that `renames` names. Throws if a new name is that of another column. */
export function applyRenames<Column extends { label: string }>(
  columns: Column[],
  renames: SourceOptions["renames"] = {},
): Column[] {
  const labels = new Map(
    Object.entries(renames).map(([header, label]) => [findByLabel(columns, header), label]),
  );
  const kept = columns.filter((column) => labels.get(column) !== null);
  const getLabel = (column: Column): string => labels.get(column) ?? column.label;
  for (const column of kept.filter((column) => labels.has(column))) {
    const other = kept.find((other) => other !== column && isSameName(getLabel(other), getLabel(column)));
    if (!other) continue;
    throw new KardexError(
      "validation",
      `columns gives header ${formatValue(column.label)} the name ${
        formatValue(getLabel(column))
      }, which header ` +
        `${formatValue(other.label)} also gets. Map one of them to another name, or to null to drop it.`,
      { reason: "column_given_twice", column: getLabel(column) },
    );
  }
  return kept.map((column) => ({ ...column, label: getLabel(column) }));
}

/** Gives a number to each of `sources` that import added under a label which is already in use. */
function uniquify(sources: SourceColumn[]): SourceColumn[] {
  const labels = deduplicateLabels(sources.map(({ label }) => label));
  return sources.map((source, index) =>
    source.origin === "cells" ? source : { ...source, label: labels[index] }
  );
}

/**
 * Finds Dr and Cr markers that were split off the amounts in `column`. They are in the next column, which either has
 * no header, or marks exactly the amounts that have a plus sign. A labelled column of sides is data in its own right.
 */
function findSideMarkers({ table, profiles }: DetectedTable, column: number): SourceColumn["sideMarkers"] {
  const [amounts, markers] = [profiles[column], profiles[column + 1]];
  if (!amounts || !markers || amounts.numbers.count === 0 || amounts.sides.Dr + amounts.sides.Cr > 0) {
    return undefined;
  }
  const { count } = markers.words;
  const words = new Set(markers.distinctWords.values().map((word) => word.toUpperCase()));
  const isSplitOff = (table.headerRows.length > 0 && !table.labels[column + 1]) ||
    (amounts.plusSigns === count && count < amounts.numbers.count);
  const pair = SIDE_MARKERS.find(({ Dr, Cr }) =>
    words.isSubsetOf(new Set([Dr, Cr])) && (Dr.length > 1 || words.size === 2)
  );
  if (!isSplitOff || !pair || count !== markers.nonEmptyCount - markers.whitespaceCount) return undefined;
  const share = count / Math.max(1, words.size);
  const negativeSide = chooseNegativeSide(amounts, {
    Dr: words.has(pair.Dr) ? share : 0,
    Cr: words.has(pair.Cr) ? share : 0,
  });
  return negativeSide && { column: column + 1, negativeSide, negativeMarker: pair[negativeSide] };
}

/** Whether spaces follow every delimiter or fill a fixed width. Spaces in only a few cells are content. */
function isPadded(profile: ColumnProfile, header: Cell | undefined): boolean {
  const { padded, indented, whitespaceCount, nonEmptyCount, commonLength = 0 } = profile;
  const isHeaderPadded = typeof header === "string" && header !== getCellLabel(header);
  const isAligned = indented === whitespaceCount || indented === padded;
  const isThroughout = padded === nonEmptyCount || commonLength > 3;
  return isHeaderPadded || (nonEmptyCount - whitespaceCount > 2 && isAligned && isThroughout);
}
