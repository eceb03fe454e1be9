/** Detects filters on text columns that are unlikely to mean what the caller intended. */
import { sql } from "../../db/sql.ts";
import { formatCount, formatValue, formatValueList } from "../../errors.ts";
import { CoercionError } from "../../values/mod.ts";
import { parseNumber } from "../../values/parsing/numbers.ts";
import type { Column } from "../catalog/sheet.ts";
import { isIndexed } from "../indexes/value_indexes.ts";
import type { SheetContext } from "../sheets/sheet_context.ts";
import { COMPARISONS, createOperatorError } from "./conditions.ts";
import type { Clause } from "./parse_where.ts";
import { findVariants, hasKeyTable, loadValueIndex, type RowSource } from "./row_source.ts";
import { withDetails } from "../warning_details.ts";

/** A longer list was not typed by hand, and checking all of it would cost more than the query. */
const MAX_DIAGNOSED_VALUES = 20;
/** A sheet of at most this many rows is indexed for the warning about variants. */
const MAX_SCANNED_ROWS = 100_000;
const MAX_SAMPLED_CELLS = 1000;
const MAX_NUMBER_LENGTH = 40;

export interface TextEquality {
  column: Column;
  values: string[];
  kind: "equal" | "not_equal" | "normalized";
}

/** Tests whether `findVariants` would have to read a large sheet. */
async function needsLongScan(source: RowSource, column: Column): Promise<boolean> {
  const { context, sheet, query } = source;
  if (sheet.view || (!query && isIndexed(context, sheet, column, "variants"))) return false;
  return (await context.getCounters(sheet.id)).rowCount > MAX_SCANNED_ROWS;
}

/**
 * Warns of stored variants that `equality` does not match and, if `matchCount` is 0, suggests similar values. Unless
 * `isExhaustive`, a large sheet is not read only to look for variants.
 */
export async function addEqualityDiagnostics(
  source: RowSource,
  target: SheetContext,
  { column, values, kind }: TextEquality,
  matchCount: number,
  isExhaustive: boolean,
): Promise<void> {
  const isKey = hasKeyTable(source, column);
  if (
    isKey && matchCount > 0 && values.length === 1 && kind === "equal" && !await source.mayHaveDuplicateKeys()
  ) return;
  // The cached index lacks uncommitted changes, and building another for each step of a batch would scan the sheet.
  if (!isKey && matchCount > 0 && source.context.touched?.has(source.sheet.id)) return;
  // A computed column has no cached index either.
  if (column.computed && (matchCount > 0 || values.length > 1)) return;
  const needsSuggestions = matchCount === 0 && kind !== "not_equal";
  if (!isKey && !isExhaustive && !needsSuggestions && await needsLongScan(source, column)) return;

  const listed = new Set(values);
  for (const value of values.slice(0, MAX_DIAGNOSED_VALUES)) {
    const variants = await findVariants(source, column, value);
    const missed = kind === "normalized" ? [] : variants.filter((variant) => !listed.has(variant.value));
    if (missed.length > 0) {
      const rowCount = missed.reduce((sum, variant) => sum + variant.rowCount, 0);
      const missedValues = missed.map((variant) => variant.value);
      target.warnings.push(
        withDetails(
          source.context.request,
          `${column.name} also holds ${formatValueList(missedValues)} (${formatCount(rowCount, "row")}), ` +
            `which this filter does not count as ${formatValue(value)}; normalized_eq does.`,
          { reason: "variants_not_matched", column, value, variants: missedValues, rowCount },
        ),
      );
    }
    const isStored = variants.length > missed.length;
    if (matchCount > 0 || kind === "not_equal" || isStored) continue;
    const similar = missed.length > 0
      ? missed
      : (await loadValueIndex(source, column, "names", [value])).resolve(value).candidates;
    target.suggestions.push(
      ...similar.map(({ value }) => value).filter((value) => !target.suggestions.includes(value)),
    );
  }
}

/**
 * Throws if `clause` compares the text `column` with a number, which would order "35.50" after "100". An operand that
 * is a string is accepted unless it is numeric and a sampled cell is ordered differently as text and as a number.
 */
export async function assertNotNumericComparison(
  source: RowSource,
  column: Column,
  clause: Clause,
): Promise<void> {
  const { operator, operand, isUnquoted } = clause;
  if (!(operator in COMPARISONS)) return;
  const bound = typeof operand === "string" ? tryParseNumber(operand) : operand;
  if (typeof bound !== "number") return;
  if (typeof operand === "string" && !isUnquoted) {
    const cell = source.getColumnSql(column);
    const sample = await source.fetchAll(
      sql<
        [string]
      >`SELECT ${cell} FROM ${source.from} WHERE length(${cell}) <= ${MAX_NUMBER_LENGTH} LIMIT ${MAX_SAMPLED_CELLS}`,
    );
    const isOrderedAlike = ([text]: [string]): boolean => {
      const number = tryParseNumber(text);
      return number === undefined || number === bound || (number < bound) === (text < operand);
    };
    if (sample.every(isOrderedAlike)) return;
  }
  throw createOperatorError(
    column,
    operator,
    `${formatValue(operand)} would compare as text, since the column is text. ` +
      'Change its type to "number" with update_column, or compare as text in run_sql',
    "numeric_comparison_on_text",
  );
}

function tryParseNumber(text: string): number | undefined {
  try {
    return parseNumber(text)?.value;
  } catch (error) {
    if (error instanceof CoercionError) return undefined;
    throw error;
  }
}
