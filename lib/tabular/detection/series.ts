/** Detects the layout of official time series: a row of series names, description rows, then one row per period. */
import type { GridRow } from "../grid.ts";
import {
  type CellKind,
  countNonEmptyCells,
  getCellKind,
  getCellLabel,
  getNonEmptyColumns,
  hasGap,
  isPeriod,
} from "./cells.ts";

const DESCRIPTION = new RegExp(
  "^(?:(?:pre)?units?|unit multiplier|multiplier|decimals|frequency|source|(?:important )?notes|comment|" +
    "(?:series|source|(?:source )?dataset|unique) ?(?:id|identifier(?: code)?|key|code|type|start|end)|mnemonic|cdid|idbank|" +
    "last updated?|(?:release|publication) date|next release|einheit|stand vom|unité|dernière mise à jour)\\W*$",
  "i",
);
const TIME_LABEL = /^(?:date|(?:time )?period|time|year)$/i;
const MAX_LEADING_ROWS = 25;
const MIN_PERIODS = 2;
const MIN_CONCLUSIVE_DESCRIPTIONS = 3;

/** Returns the indexes in `window` of the header and the first record, if it starts with a time series. */
export function findSeries(
  window: readonly GridRow[],
): { headerIndex: number; bodyIndex: number } | undefined {
  const bodyIndex = window.slice(0, MAX_LEADING_ROWS).findIndex(({ cells }) => isPeriod(cells[0]));
  const records = window.slice(bodyIndex, bodyIndex + MIN_PERIODS).filter(({ cells }) => isPeriod(cells[0]));
  if (bodyIndex < 2 || records.length < MIN_PERIODS) return undefined;

  const above = window.slice(0, bodyIndex);
  const headerIndex = above.findIndex((row) => countNonEmptyCells(row) > 1);
  const descriptions = above.slice(headerIndex + 1);
  if (headerIndex < 0 || !areDescriptions(descriptions)) return undefined;
  const labelsEveryColumn = ({ cells }: GridRow): boolean =>
    records.flatMap(getNonEmptyColumns).every((column) => column === 0 || getCellLabel(cells[column]) !== "");
  const last = above.at(-1)!;
  if (
    TIME_LABEL.test(getCellLabel(last.cells[0])) && labelsEveryColumn(last) && isDescriptionRow(above.at(-2)!)
  ) {
    return { headerIndex: bodyIndex - 1, bodyIndex };
  }
  const isContiguous = descriptions.every((row, index) =>
    !hasGap(above[headerIndex + index], row) || isDescriptionRow(above[headerIndex + index])
  );
  // A text row directly above the records that is not a description is an ordinary header under a preamble.
  const endsInHeader = !isDescriptionRow(last) &&
    last.cells.slice(1).some((cell) => getCellKind(cell) !== "blank");
  return labelsEveryColumn(above[headerIndex]) && isContiguous && !endsInHeader
    ? { headerIndex, bodyIndex }
    : undefined;
}

/**
 * Whether `rows` describe series. A list may have an item called "Notes", so a description must have text in place of
 * numbers.
 */
function areDescriptions(rows: readonly GridRow[]): boolean {
  const hasKind = ({ cells }: GridRow, kind: CellKind): boolean =>
    cells.slice(1).some((cell) => getCellKind(cell) === kind);
  const known = rows.filter(isDescriptionRow);
  if (!known.some((row) => hasKind(row, "text") && !hasKind(row, "number"))) return false;
  return known.length >= MIN_CONCLUSIVE_DESCRIPTIONS ||
    !rows.some((row) => !isDescriptionRow(row) && hasKind(row, "number"));
}

function isDescriptionRow({ cells }: GridRow): boolean {
  return DESCRIPTION.test(getCellLabel(cells[0]));
}
